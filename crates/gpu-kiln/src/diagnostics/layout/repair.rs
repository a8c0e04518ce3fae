//! Writes a layout that works.
//!
//! It follows the strict rules, which WGSL has too, and makes all padding explicit. So the result
//! does not depend on the alignment that Rust gives to glam's types.

use super::super::project::{Project, segments};
use super::super::source::Member;
use super::{Rules, is_own_struct, round_up};
use gpu_kiln_interface::{Field, Scalar, Type};

/// The edits for one buffer.
pub(super) struct Repair<'a> {
    rules: Rules,
    project: &'a Project,
    /// The new definition of each struct that changes.
    structs: Vec<String>,
    /// How to index the arrays that were packed. Each remark starts a new line.
    remarks: String,
}

/// A type as it should be.
struct Fixed {
    /// Its new spelling, if it must be replaced.
    text: Option<String>,
    size: u32,
}

impl<'a> Repair<'a> {
    /// The help for the parameter `name`, whose type is `written` so. `None` if a type that must
    /// change is not the user's.
    pub(super) fn describe(
        name: &str,
        written: &str,
        ty: &Type,
        rules: Rules,
        project: &'a Project,
    ) -> Option<String> {
        let mut repair = Self {
            rules,
            project,
            structs: Vec::new(),
            remarks: String::new(),
        };
        let borrow = if written.starts_with("&mut") {
            "&mut "
        } else {
            "&"
        };
        let fixed = repair.fix(name, "", ty, false)?;
        let parameter = fixed.text.map(|text| format!("{name}: {borrow}{text}"));
        let code: Vec<String> = repair.structs.into_iter().chain(parameter).collect();
        let remarks = repair.remarks;
        (!code.is_empty()).then(|| format!("this layout works:\n{}{remarks}", code.join("\n")))
    }

    /// A struct that `is_nested` is padded to its alignment.
    fn fix(&mut self, name: &str, written: &str, ty: &Type, is_nested: bool) -> Option<Fixed> {
        let (text, size) = match ty {
            Type::Vector { .. } if written.ends_with("3A") => (None, 16),
            Type::Array {
                length,
                stride,
                element,
            } => return self.fix_array(name, *length, *stride, element),
            Type::Struct { name, fields } if is_own_struct(name, self.project) => {
                let alignment = if is_nested {
                    self.rules.alignment(ty)
                } else {
                    1
                };
                (None, self.fix_struct(name, fields, alignment)?)
            }
            Type::Struct { name, .. } if self.rules.check(ty, 0, self.project).is_some() => {
                match segments(name).pop()?.as_str() {
                    "Mat3" => (Some("Mat3A".to_owned()), 48),
                    "Affine3" => (Some("Affine3A".to_owned()), 64),
                    _ => return None,
                }
            }
            Type::Struct { .. } => {
                let natural = Rules {
                    is_uniform: false,
                    ..self.rules
                };
                (None, round_up(ty.size(), natural.alignment(ty)))
            }
            _ => (None, ty.size()),
        };
        Some(Fixed { text, size })
    }

    fn fix_array(
        &mut self,
        name: &str,
        mut length: Option<u32>,
        stride: u32,
        element: &Type,
    ) -> Option<Fixed> {
        let alignment =
            self.rules
                .alignment(element)
                .max(if self.rules.is_uniform { 16 } else { 1 });
        let fixed = match element {
            Type::Scalar { .. } | Type::Vector { .. } if stride.is_multiple_of(alignment) => {
                Fixed {
                    text: None,
                    size: stride,
                }
            }
            Type::Scalar { scalar } if scalar.size() == 4 => {
                length = length.map(|length| length.div_ceil(4));
                self.remarks +=
                    &format!("\nand `{name}[i]` becomes `{name}[i / 4].to_array()[i % 4]`");
                Fixed {
                    text: Some(vector_of_4(*scalar)?),
                    size: 16,
                }
            }
            Type::Vector { scalar, .. } => Fixed {
                text: Some(vector_of_4(*scalar)?),
                size: scalar.size() * 4,
            },
            _ => self.fix(&format!("{name}[_]"), "", element, true)?,
        };
        (fixed.size % alignment == 0).then(|| Fixed {
            text: fixed.text.map(|element| match length {
                Some(length) => format!("[{element}; {length}]"),
                None => format!("[{element}]"),
            }),
            size: fixed.size.saturating_mul(length.unwrap_or(0)),
        })
    }

    /// Returns the new size, which is a multiple of `alignment`.
    fn fix_struct(&mut self, name: &str, fields: &[Field], alignment: u32) -> Option<u32> {
        let item = self.project.item("struct", name)?;
        let members = Some(item.members()).filter(|members| !members.is_empty())?;
        let (mut lines, mut end, mut has_changed) = (Vec::new(), 0, false);
        let visibility = |member: &Member<'_>| {
            let keyword = member.head.iter().find(|token| token.text == "pub");
            &item.file.text[keyword.unwrap_or(member.name).bytes.start..member.name.bytes.start]
        };
        let mut names = (0..).map(|index| format!("_pad{index}"));
        let mut pad = |lines: &mut Vec<String>, from: u32, to: u32| {
            let unused = names
                .by_ref()
                .filter(|name| members.iter().all(|member| member.name.text != *name));
            let count = to.saturating_sub(round_up(from, 4)) / 4;
            for name in unused.take(count as usize) {
                lines.push(format!("{}{name}: u32", visibility(&members[0])));
            }
            count > 0
        };
        let mut free_from = 0;
        for member in &members {
            let written = item.file.text_of(member.ty);
            let mut text = written.to_owned();
            if let Some(field) = fields.iter().find(|field| field.name == member.name.text) {
                let fixed = self.fix(&field.name, written, &field.ty, true)?;
                let own_alignment = self.rules.alignment(&field.ty);
                let offset = round_up(free_from, own_alignment);
                pad(&mut lines, end, offset);
                has_changed |= offset != field.offset || fixed.text.is_some();
                text = fixed.text.unwrap_or(text);
                end = offset.saturating_add(fixed.size);
                free_from = match field.ty {
                    Type::Struct { .. } => round_up(end, own_alignment),
                    _ => end,
                };
            }
            let name = &member.name.text;
            lines.push(format!("{}{name}: {text}", visibility(member)));
        }
        let size = round_up(end, alignment);
        has_changed |= pad(&mut lines, end, size);

        let last = item.signature.last().unwrap_or(item.name);
        let header = &item.file.text[item.name.bytes.start..last.bytes.end];
        let body: String = lines.iter().map(|line| format!("    {line},\n")).collect();
        let definition = format!("#[repr(C)]\npub struct {header} {{\n{body}}}");
        if has_changed && !self.structs.contains(&definition) {
            self.structs.push(definition);
        }
        Some(size)
    }
}

fn vector_of_4(scalar: Scalar) -> Option<String> {
    let prefix = match scalar {
        Scalar::F32 => "",
        Scalar::F64 => "D",
        Scalar::I32 => "I",
        Scalar::U32 => "U",
        _ => return None,
    };
    Some(format!("{prefix}Vec4"))
}
