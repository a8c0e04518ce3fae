//! Sizes that SPIR-V does not record, and glam's types.

use std::collections::HashMap;

use crate::stages::slots;
use crate::{Interface, Scalar, Type};

/// Decides how much tail padding each struct gets.
pub(super) struct Sizes<'a> {
    strides: HashMap<&'a Type, u32>,
}

impl<'a> Sizes<'a> {
    pub fn new(interface: &'a Interface) -> Self {
        let mut strides = HashMap::new();
        interface.visit_types(&mut |ty| {
            if let Type::Array {
                element, stride, ..
            } = ty
            {
                strides.entry(&**element).or_insert(*stride);
            }
        });
        Self { strides }
    }

    pub fn has_stride(&self, ty: &Type) -> bool {
        self.strides.contains_key(ty)
    }

    /// The size of a type with its tail padding. A struct's is its stride in an array if it is in
    /// one, and otherwise what Rust would round it up to.
    pub fn padded(&self, ty: &Type) -> u32 {
        let Type::Struct { fields, .. } = ty else {
            return ty.size();
        };
        let size = self.strides.get(ty).copied().unwrap_or_else(|| {
            let ends = fields.iter().map(|f| f.offset + self.padded(&f.ty));
            ends.max().unwrap_or(0).next_multiple_of(rust_align(ty))
        });
        size.max(ty.size()).min(crate::limits::TYPE_BYTES as u32)
    }
}

/// The alignment that the type has in a shader that uses glam.
pub(super) fn rust_align(ty: &Type) -> u32 {
    if let Some((_, align)) = glam_type(ty) {
        return align;
    }
    match ty {
        Type::Scalar { scalar } | Type::Vector { scalar, .. } | Type::Matrix { scalar, .. } => {
            scalar.size()
        }
        Type::Array { element, .. } => rust_align(element),
        Type::Struct { fields, .. } => fields.iter().map(|f| rust_align(&f.ty)).max().unwrap_or(1),
    }
}

/// The fewest bytes that WebGPU accepts for a buffer of this type: its size under WGSL's
/// alignment, with one element in a runtime-sized array.
pub(super) fn binding_size(ty: &Type) -> u32 {
    /// A part that is not where WGSL would put it is in a buffer of words.
    fn align_at(offset: u32, align: u64) -> u64 {
        match u64::from(offset).is_multiple_of(align) {
            true => align,
            false => 4,
        }
    }
    fn size_and_align(ty: &Type) -> (u64, u64) {
        let align = |scalar: &Scalar, length: &u32| scalar.size() * length.next_power_of_two();
        match ty {
            Type::Scalar { scalar } => (ty.size().into(), scalar.size().into()),
            Type::Vector { scalar, length } => (ty.size().into(), align(scalar, length).into()),
            Type::Matrix { scalar, rows, .. } => (ty.size().into(), align(scalar, rows).into()),
            Type::Array {
                element, stride, ..
            } => (
                ty.size().max(*stride).into(),
                align_at(*stride, size_and_align(element).1),
            ),
            Type::Struct { fields, .. } => {
                let (end, align) = fields.iter().fold((0, 1), |(end, most), field| {
                    let (size, align) = size_and_align(&field.ty);
                    (
                        end.max(u64::from(field.offset) + size),
                        most.max(align_at(field.offset, align)),
                    )
                });
                (end.next_multiple_of(align), align)
            }
        }
    }
    let (size, align) = size_and_align(ty);
    u32::try_from(size.next_multiple_of(align)).unwrap_or(u32::MAX)
}

/// The name and alignment of glam's type of this layout.
pub(super) fn glam_type(ty: &Type) -> Option<(String, u32)> {
    if let Type::Vector { scalar, length } = *ty {
        let prefix = match scalar {
            _ if length > 4 => return None,
            Scalar::Bool | Scalar::F16 => return None,
            Scalar::F32 if length == 4 => return Some(("Vec4".into(), 16)),
            Scalar::F32 => String::new(),
            Scalar::F64 => "D".into(),
            Scalar::U32 => "U".into(),
            Scalar::I32 => "I".into(),
            _ => scalar.to_string().to_uppercase(),
        };
        return Some((format!("{prefix}Vec{length}"), scalar.size()));
    }
    let known = glam_struct(ty)?;
    Some((known.name.into(), known.align))
}

/// One of glam's types that a shader has as a struct: a matrix, or `Vec3A`.
#[derive(Clone, Copy)]
pub(super) struct GlamStruct {
    name: &'static str,
    align: u32,
    pub scalar: Scalar,
    pub columns: u32,
    /// Scalars from one column to the next.
    pub stride: u32,
}

impl GlamStruct {
    pub fn size(self) -> u32 {
        self.columns * self.stride * self.scalar.size()
    }
}

pub(super) fn glam_struct(ty: &Type) -> Option<GlamStruct> {
    let Type::Struct { name, fields } = ty else {
        return None;
    };
    let (path, last) = name.rsplit_once("::")?;
    let (name, align, scalar, columns, stride) = match last {
        _ if !path.split("::").any(|step| step.starts_with("glam")) => return None,
        "Vec3A" => ("Vec3A", 16, Scalar::F32, 1, 4),
        "Mat2" => ("Mat2", 16, Scalar::F32, 2, 2),
        "Mat3" => ("Mat3", 4, Scalar::F32, 3, 3),
        "Mat3A" => ("Mat3A", 16, Scalar::F32, 3, 4),
        "Mat4" => ("Mat4", 16, Scalar::F32, 4, 4),
        "DMat2" => ("DMat2", 8, Scalar::F64, 2, 2),
        "DMat3" => ("DMat3", 8, Scalar::F64, 3, 3),
        "DMat4" => ("DMat4", 8, Scalar::F64, 4, 4),
        _ => return None,
    };
    let known = GlamStruct {
        name,
        align,
        scalar,
        columns,
        stride,
    };
    // The name alone is not trusted. Some releases of glam leave out the last `Vec3A`'s padding.
    let step = if columns == 1 { 1 } else { stride } * scalar.size();
    let regular = (0..)
        .zip(fields)
        .all(|(index, field)| u64::from(field.offset) == index * u64::from(step));
    let fits = (known.size() - 4..=known.size()).contains(&ty.size());
    (regular && fits && slots(ty, 0).iter().all(|slot| slot.scalar == scalar)).then_some(known)
}
