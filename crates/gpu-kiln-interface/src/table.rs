//! An interface as text for people.

use std::fmt;

use crate::{Count, EntryPoint, Interface, Resource, Type, Varying};

/// A table of each entry point's variables, and then the layout of each struct.
impl fmt::Display for Interface {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let lists = [
            ("capabilities", &self.capabilities),
            ("extensions", &self.extensions),
        ];
        for (title, names) in lists.into_iter().filter(|(_, names)| !names.is_empty()) {
            let names: Vec<_> = names.iter().map(|name| printable(name)).collect();
            writeln!(f, "{title}: {}", names.join(", "))?;
        }
        for entry in &self.entry_points {
            write!(f, "\n{} {}", entry.stage, printable(&entry.name))?;
            if let Some([x, y, z]) = entry.workgroup_size {
                write!(f, ", workgroup size {x} x {y} x {z}")?;
            }
            writeln!(f)?;
            table(f, variables(entry))?;
        }
        for ty in self.structs().into_iter().filter(|ty| !ty.is_empty()) {
            let Type::Struct { name, fields } = ty else {
                continue;
            };
            let title = format!("struct {}", printable(name));
            writeln!(f, "\n{}, {} bytes", title.trim_end(), ty.size())?;
            let rows = fields.iter().map(|field| {
                let offset = format!("offset {}", field.offset);
                [offset, field.name.clone(), with_stride(&field.ty)]
            });
            table(f, rows.collect())?;
        }
        Ok(())
    }
}

fn variables(entry: &EntryPoint) -> Vec<[String; 3]> {
    let mut rows = Vec::new();
    let mut row = |place: String, name: &str, what| rows.push([place, name.to_owned(), what]);
    for binding in &entry.bindings {
        let resource = &binding.resource;
        let count = match binding.count {
            Count::Single => String::new(),
            Count::Array(length) => format!("{length} x "),
            Count::Unbounded => "any number x ".into(),
        };
        let access = match resource {
            Resource::StorageBuffer { access, .. } | Resource::StorageImage { access, .. } => {
                format!("{access} ")
            }
            _ => String::new(),
        };
        let what = match resource.buffer_type() {
            Some(ty) => format!("{} of {}", resource.kind(), with_stride(ty)),
            None => resource.to_string(),
        };
        let place = format!("set {}, binding {}", binding.set, binding.binding);
        row(place, &binding.name, format!("{count}{access}{what}"));
    }
    let blocks = [
        ("push constants", &entry.push_constants),
        ("shader record", &entry.shader_record),
    ];
    for (place, block) in blocks {
        if let Some(block) = block {
            row(place.into(), &block.name, with_stride(&block.ty));
        }
    }
    for constant in &entry.spec_constants {
        let default = constant.ty.format_bits(constant.default);
        let what = format!("{} = {default}", constant.ty);
        row(format!("constant {}", constant.id), &constant.name, what);
    }
    for (place, varyings) in [("input", &entry.inputs), ("output", &entry.outputs)] {
        for varying in varyings {
            let place = format!("{place} {}", varying.location);
            row(place, &varying.name, decorated(varying));
        }
    }
    for payload in &entry.payloads {
        let what = payload.ty.to_string();
        row(payload.kind.to_string(), &payload.name, what);
    }
    rows
}

pub(crate) fn decorated(varying: &Varying) -> String {
    let decorations = varying.decorations.iter();
    decorations.fold(varying.ty.to_string(), |text, d| text + ", " + d)
}

fn with_stride(ty: &Type) -> String {
    match ty {
        Type::Array { stride, .. } | Type::Matrix { stride, .. } => {
            format!("{ty}, stride {stride}")
        }
        _ => ty.to_string(),
    }
}

fn table(f: &mut fmt::Formatter<'_>, mut rows: Vec<[String; 3]>) -> fmt::Result {
    for cell in rows.iter_mut().flatten() {
        *cell = printable(cell);
    }
    let width = |column: usize| {
        let widths = rows.iter().map(|row| row[column].chars().count());
        widths.max().unwrap_or(0).min(40)
    };
    let (first, second) = (width(0), width(1));
    for [place, name, what] in &rows {
        writeln!(f, "  {place:first$}  {name:second$}  {what}")?;
    }
    Ok(())
}

/// The text with anything escaped that would act on a terminal or end a line.
pub(crate) fn printable(text: &str) -> String {
    let mut out = String::new();
    for character in text.chars() {
        match character {
            '\'' | '"' | '\\' => out.push(character),
            _ => out.extend(character.escape_debug()),
        }
    }
    out
}
