//! A buffer whose layout the validator refuses.
//!
//! Its message names one member by number, in a struct that it also names by number. So the rules
//! are applied again here, to the declared types, which have the names.

mod repair;

use super::Advice;
use super::attributes::parameter;
use super::project::{Project, segments};
use super::raw::RawError;
use gpu_kiln_interface::{Resource, Type};
use repair::Repair;

/// The layout rules of one kind of buffer.
#[derive(Clone, Copy)]
struct Rules {
    /// Arrays and structs are aligned to 16 bytes.
    is_uniform: bool,
    /// A vector needs only its scalar's alignment, if it crosses no multiple of 16.
    is_relaxed: bool,
}

/// A broken rule.
struct Fault {
    /// The innermost struct and field that the user wrote. Without one, the parameter is at fault.
    field: Option<(String, String)>,
    what: String,
    rule: String,
}

impl Rules {
    fn alignment(self, ty: &Type) -> u32 {
        let least = if self.is_uniform { 16 } else { 1 };
        match ty {
            Type::Scalar { scalar } => scalar.size(),
            Type::Vector { scalar, length } => scalar.size() * length.next_power_of_two(),
            Type::Matrix { scalar, rows, .. } => {
                (scalar.size() * rows.next_power_of_two()).max(least)
            }
            Type::Array { element, .. } => self.alignment(element).max(least),
            Type::Struct { fields, .. } => (fields.iter())
                .map(|field| self.alignment(&field.ty))
                .fold(least, u32::max),
            _ => 1,
        }
    }

    /// The first fault in a `ty` that starts `offset` bytes into its buffer.
    fn check(self, ty: &Type, offset: u32, project: &Project) -> Option<Fault> {
        let alignment = self.alignment(ty);
        match ty {
            Type::Array {
                length,
                stride,
                element,
            } => {
                let indices = 0..length.unwrap_or(4).min(4);
                let element_at = |index: u32| offset.wrapping_add(stride.wrapping_mul(index));
                (self.check(element, offset, project))
                    .or_else(|| {
                        let what = format!("has elements that are {stride} bytes apart");
                        let rule = match alignment {
                            16 if self.is_uniform => "in a uniform buffer, the elements of an array must be a multiple of 16 bytes apart".to_owned(),
                            _ => format!("these elements are aligned to {alignment} bytes, so they must be a multiple of {alignment} bytes apart"),
                        };
                        (stride % alignment != 0).then_some(Fault { field: None, what, rule })
                    })
                    .or_else(|| indices.into_iter().find_map(|index| self.check(element, element_at(index), project)))
            }
            Type::Struct { name, fields } => {
                let mut fields: Vec<_> = fields.iter().collect();
                fields.sort_by_key(|field| field.offset);
                let mut free_from = 0;
                fields.into_iter().find_map(|field| {
                    let fault = self
                        .check_position(&field.ty, offset, field.offset, free_from)
                        .or_else(|| {
                            self.check(&field.ty, offset.wrapping_add(field.offset), project)
                        });
                    free_from = field.offset.saturating_add(field.ty.size());
                    if matches!(field.ty, Type::Array { .. } | Type::Struct { .. }) {
                        free_from = round_up(free_from, self.alignment(&field.ty));
                    }
                    let mut fault = fault?;
                    if fault.field.is_none() && is_own_struct(name, project) {
                        fault.field = Some((name.clone(), field.name.clone()));
                    } else if fault.field.is_none() {
                        fault.what = format!("has a field `{}` that {}", field.name, fault.what);
                    }
                    Some(fault)
                })
            }
            _ => None,
        }
    }

    /// Checks a field at `offset` in a struct that starts at `base`.
    fn check_position(self, ty: &Type, base: u32, offset: u32, free_from: u32) -> Option<Fault> {
        let (alignment, in_buffer) = (self.alignment(ty), base.wrapping_add(offset));
        let within = if self.is_uniform {
            "in a uniform buffer, "
        } else {
            ""
        };
        let rule = match ty {
            _ if offset < free_from => {
                format!("{within}the struct or array before it is padded up to offset {free_from}")
            }
            Type::Vector { .. } if self.is_relaxed => {
                let crosses = in_buffer % 16 != 0 && in_buffer % 16 + ty.size() > 16;
                crosses.then(|| format!(
                    "a vector must not cross a multiple of 16 bytes, and this one takes bytes {in_buffer} to {} of the buffer",
                    in_buffer.saturating_add(ty.size() - 1)
                ))?
            }
            _ if offset.is_multiple_of(alignment) => return None,
            Type::Array { .. } => {
                format!("{within}this array must start at a multiple of {alignment} bytes")
            }
            Type::Struct { .. } => {
                format!("{within}this struct must start at a multiple of {alignment} bytes")
            }
            _ => format!("it must start at a multiple of {alignment} bytes"),
        };
        let what = format!("is at offset {offset}");
        Some(Fault {
            field: None,
            what,
            rule,
        })
    }
}

fn round_up(size: u32, alignment: u32) -> u32 {
    size.checked_next_multiple_of(alignment).unwrap_or(size)
}

fn is_own_struct(name: &str, project: &Project) -> bool {
    !name.starts_with("glam::") && project.item("struct", name).is_some()
}

/// Advice for each buffer of the kind that `error` is about whose layout is wrong.
pub(super) fn advise(error: &RawError<'_>, project: &Project) -> Vec<Advice> {
    let says = |text: &str| error.message.contains(text);
    if !says("buffer layout rules") || says("follow scalar") {
        return Vec::new();
    }
    let rules = Rules {
        is_uniform: says("uniform buffer layout"),
        is_relaxed: says("follow relaxed"),
    };
    let is_in = |class: &str| says(&format!("in {class} storage"));
    let mut advice = Vec::new();
    for entry_point in &project.entry_points {
        let bound = entry_point.bindings.iter();
        let bound = bound.filter_map(|it| match &it.resource {
            Resource::UniformBuffer { ty } if is_in("Uniform") => Some((&it.name, ty)),
            Resource::StorageBuffer { ty, .. } if is_in("StorageBuffer") => Some((&it.name, ty)),
            _ => None,
        });
        let pushed = (entry_point.push_constants.iter()).filter(|_| is_in("PushConstant"));
        for (name, ty) in bound.chain(pushed.map(|block| (&block.name, &block.ty))) {
            advice.extend(for_buffer(&entry_point.name, name, ty, rules, project));
        }
    }
    advice
}

fn for_buffer(
    entry_point: &str,
    name: &str,
    ty: &Type,
    rules: Rules,
    project: &Project,
) -> Option<Advice> {
    let fault = rules.check(ty, 0, project)?;
    let parameter = parameter(project, Some(entry_point), name);
    let mut span = (parameter.as_ref()).map(|(function, member)| member.span(function.file));
    let mut subject = format!("`{name}`");
    if let Some((owner, field)) = &fault.field {
        let item = project.item("struct", owner)?;
        let member = (item.members().into_iter()).find(|member| member.name.text == *field);
        span = Some(member.map_or_else(|| item.span(), |member| member.span(item.file)));
        subject = format!("the field `{field}` of `{}`", segments(owner).pop()?);
    }
    let title = format!("{subject} {}, which its buffer does not allow", fault.what);
    let mut advice = Advice::new(title).at(span).with_note(fault.rule);
    if fault.field.is_some() {
        advice = advice.with_note(format!(
            "the buffer is `{name}` of the entry point `{entry_point}`"
        ));
    }
    let written =
        (parameter.as_ref()).map_or("", |(function, member)| function.file.text_of(member.ty));
    let layout = Repair::describe(name, written, ty, rules, project).unwrap_or_else(|| {
        "use vectors of 4, and fields of padding, so that everything starts at a multiple of 16 bytes".to_owned()
    });
    Some(advice.with_help(layout).with_help(format!(
        "or, for Vulkan devices with `scalarBlockLayout` only, set `scalar-block-layout = true` {}",
        project.settings_table()
    )))
}
