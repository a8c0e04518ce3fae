//! Types and values as Rust text.

use super::{Cell, Rows, parts};
use gpu_kiln::interface::{Scalar, Type};

/// About as many numbers of a buffer are shown.
const SHOWN_NUMBERS: usize = 32;
/// An example of a larger value is `zeros`.
const EXAMPLE_NUMBERS: usize = 12;

/// The type's name in Rust, without the modules.
pub(crate) fn type_name(ty: &Type) -> String {
    match ty {
        Type::Vector { scalar, length } => match scalar {
            Scalar::F32 => format!("Vec{length}"),
            Scalar::F64 => format!("DVec{length}"),
            Scalar::U32 => format!("UVec{length}"),
            Scalar::I32 => format!("IVec{length}"),
            _ => format!("{}Vec{length}", scalar.to_string().to_uppercase()),
        },
        Type::Array {
            length: Some(length),
            element,
            ..
        } => format!("[{}; {length}]", type_name(element)),
        Type::Array { element, .. } => format!("[{}]", type_name(element)),
        Type::Struct { name, .. } if !name.is_empty() => {
            let pieces = name.split_inclusive(['<', '(', '[', ',', ' ']);
            pieces
                .map(|piece| piece.rsplit("::").next().unwrap_or(piece))
                .collect()
        }
        _ => ty.to_string(),
    }
}

/// The start of a value, as `Debug` would show it. It reads back as a literal, unless it is cut short.
pub(crate) fn start_of(ty: &Type, bytes: &[u8]) -> String {
    value(ty, bytes, &mut { SHOWN_NUMBERS }, true)
}

/// `room` is how many more numbers are wanted.
fn value(ty: &Type, bytes: &[u8], room: &mut usize, is_outermost: bool) -> String {
    let mut each =
        |show: fn(&str, String) -> String| {
            let all = parts(ty).into_iter();
            Vec::from_iter(all.map(|(name, offset, part)| {
                show(&name, value(&part, &bytes[offset..], room, false))
            }))
            .join(", ")
        };
    match ty {
        Type::Scalar { scalar } => {
            *room = room.saturating_sub(1);
            Cell::Plain(*scalar).show(bytes)
        }
        Type::Array {
            length,
            stride,
            element,
        } => {
            let stride = (*stride as usize).max(1);
            let length = length.map_or(bytes.len() / stride, |it| it as usize);
            let mut items = Vec::new();
            while items.len() < length && (*room > 0 || items.is_empty()) {
                items.push(value(element, &bytes[items.len() * stride..], room, false));
            }
            items.extend((items.len() < length).then(|| format!("… {length} in all")));
            match is_outermost && matches!(**element, Type::Struct { .. } | Type::Array { .. }) {
                true => format!("[\n    {},\n]", items.join(",\n    ")),
                false => format!("[{}]", items.join(", ")),
            }
        }
        Type::Struct { name, .. } if name.starts_with('(') => {
            format!("({})", each(|_, value| value))
        }
        Type::Struct { .. } => format!(
            "{} {{ {} }}",
            type_name(ty),
            each(|name, value| format!("{name}: {value}"))
        ),
        _ => format!("{}({})", type_name(ty), each(|_, value| value)),
    }
}

/// A value that `ty` takes. A slice gets `length` elements.
pub(crate) fn example(ty: &Type, length: usize) -> String {
    let rows = Rows::of(ty);
    match rows.count {
        None if !rows.stride.is_multiple_of(4) => format!("zeros:{}", length.next_multiple_of(4)),
        None => format!("zeros:{length}"),
        Some(count) if count * rows.cells.len() > EXAMPLE_NUMBERS => "zeros".to_owned(),
        Some(_) => ones(ty),
    }
}

fn ones(ty: &Type) -> String {
    let parts = parts(ty).into_iter();
    match ty {
        Type::Scalar { scalar } if Cell::Plain(*scalar).is_float() => "1.0".to_owned(),
        Type::Scalar { .. } => "1".to_owned(),
        Type::Struct { .. } => {
            format!(
                "{{{}}}",
                Vec::from_iter(parts.map(|(name, _, part)| format!("{name}: {}", ones(&part))))
                    .join(", ")
            )
        }
        _ => format!(
            "[{}]",
            Vec::from_iter(parts.map(|(.., part)| ones(&part))).join(", ")
        ),
    }
}
