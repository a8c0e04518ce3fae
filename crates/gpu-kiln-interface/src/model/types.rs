//! Data types and their layout.

use std::fmt;

use serde::{Deserialize, Serialize};

/// A data type with its layout in memory.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(tag = "kind", rename_all = "snake_case")]
#[non_exhaustive]
pub enum Type {
    /// One number. A buffer device address is a `u64`.
    Scalar {
        /// Its type.
        scalar: Scalar,
    },
    /// Numbers side by side.
    Vector {
        /// The type of each.
        scalar: Scalar,
        /// How many.
        length: u32,
    },
    /// A SPIR-V matrix. glam's matrices are not these, but structs of vectors.
    Matrix {
        /// The type of each element.
        scalar: Scalar,
        /// The number of columns.
        columns: u32,
        /// The number of rows.
        rows: u32,
        /// Bytes from one column to the next, or one row to the next if `row_major`.
        stride: u32,
        /// Whether it is stored as rows.
        row_major: bool,
    },
    /// An array.
    Array {
        /// The number of elements; `None` if the buffer's size decides it.
        length: Option<u32>,
        /// Bytes from one element to the next.
        stride: u32,
        /// The type of each element.
        element: Box<Type>,
    },
    /// A struct or tuple.
    Struct {
        /// Its path, with any generic arguments.
        name: String,
        /// Its fields, in the module's order.
        fields: Vec<Field>,
    },
}

impl Type {
    /// Bytes up to the end of the last field or element. SPIR-V does not record a struct's tail
    /// padding, so that is not counted, and a runtime-sized array counts as empty.
    pub fn size(&self) -> u32 {
        match self {
            Self::Scalar { scalar } => scalar.size(),
            Self::Vector { scalar, length } => scalar.size().saturating_mul(*length),
            Self::Matrix {
                columns,
                rows,
                stride,
                row_major,
                ..
            } => stride.saturating_mul(if *row_major { *rows } else { *columns }),
            Self::Array { length, stride, .. } => stride.saturating_mul(length.unwrap_or(0)),
            Self::Struct { fields, .. } => fields
                .iter()
                .map(|field| field.offset.saturating_add(field.ty.size()))
                .max()
                .unwrap_or(0),
        }
    }

    /// Whether the type is, or ends in, a runtime-sized array.
    pub fn is_unsized(&self) -> bool {
        match self {
            Self::Array { length, .. } => length.is_none(),
            Self::Struct { fields, .. } => fields.last().is_some_and(|last| last.ty.is_unsized()),
            _ => false,
        }
    }

    /// Whether the type holds nothing, as `PhantomData` does.
    pub(crate) fn is_empty(&self) -> bool {
        self.size() == 0 && !self.is_unsized()
    }

    pub(crate) fn visit<'a>(&'a self, visit: &mut dyn FnMut(&'a Type)) {
        match self {
            Self::Array { element, .. } => element.visit(visit),
            Self::Struct { fields, .. } => fields.iter().for_each(|field| field.ty.visit(visit)),
            _ => {}
        }
        visit(self);
    }
}

impl fmt::Display for Type {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Scalar { scalar } => write!(f, "{scalar}"),
            Self::Vector { scalar, length } => write!(f, "vec{length}<{scalar}>"),
            Self::Matrix {
                scalar,
                columns,
                rows,
                ..
            } => write!(f, "mat{columns}x{rows}<{scalar}>"),
            Self::Array {
                length, element, ..
            } => match length {
                Some(length) => write!(f, "[{element}; {length}]"),
                None => write!(f, "[{element}]"),
            },
            Self::Struct { name, .. } if name.is_empty() => f.write_str("struct"),
            Self::Struct { name, .. } => f.write_str(name),
        }
    }
}

/// A field of a struct.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Field {
    /// Its name.
    pub name: String,
    /// Bytes from the start of the struct.
    pub offset: u32,
    /// Its type.
    #[serde(rename = "type")]
    pub ty: Type,
}

/// A number type. A shader's `usize` is `U32`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
#[expect(missing_docs, reason = "the variants are Rust's primitives")]
pub enum Scalar {
    Bool,
    U8,
    U16,
    U32,
    U64,
    I8,
    I16,
    I32,
    I64,
    F16,
    F32,
    F64,
}

impl Scalar {
    /// Its size in bytes.
    pub fn size(self) -> u32 {
        match self {
            Self::Bool | Self::U8 | Self::I8 => 1,
            Self::U16 | Self::I16 | Self::F16 => 2,
            Self::U32 | Self::I32 | Self::F32 => 4,
            Self::U64 | Self::I64 | Self::F64 => 8,
        }
    }

    /// The value that has these bits, as text. An `F16` is shown as its bits.
    pub fn format_bits(self, bits: u64) -> String {
        match self {
            Self::Bool => (bits != 0).to_string(),
            Self::U8 => (bits as u8).to_string(),
            Self::U16 => (bits as u16).to_string(),
            Self::U32 => (bits as u32).to_string(),
            Self::U64 => bits.to_string(),
            Self::I8 => (bits as i8).to_string(),
            Self::I16 => (bits as i16).to_string(),
            Self::I32 => (bits as i32).to_string(),
            Self::I64 => (bits as i64).to_string(),
            Self::F16 => format!("{:#06x}", bits as u16),
            Self::F32 => format!("{:?}", f32::from_bits(bits as u32)),
            Self::F64 => format!("{:?}", f64::from_bits(bits)),
        }
    }
}

impl fmt::Display for Scalar {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&format!("{self:?}").to_lowercase())
    }
}
