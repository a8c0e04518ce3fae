//! SPIR-V types to the model's.

use spirv::{Decoration, Dim, ImageFormat, Op};

use super::module::{Indexed, Target};
use crate::limits::{self, Budget};
use crate::{Dimension, Error, Field, Image, Scalar, Type};

/// Reads the interface out of one module.
pub(super) struct Reader<'a> {
    pub module: &'a Indexed<'a>,
    pub budget: &'a mut Budget,
}

impl Reader<'_> {
    /// The contents of a buffer, without the nameless `Block` struct that rust-gpu wraps them in.
    pub fn block(&mut self, id: u32) -> Result<Type, Error> {
        Ok(match self.data(id)? {
            Type::Struct { name, mut fields }
                if name.is_empty()
                    && matches!(&fields[..], [only] if only.name.is_empty() && only.offset == 0) =>
            {
                fields.remove(0).ty
            }
            other => other,
        })
    }

    pub fn data(&mut self, id: u32) -> Result<Type, Error> {
        self.nested(id, id.into(), 0)
    }

    /// `member` is the innermost struct member around the type, which holds a matrix's layout.
    fn nested(&mut self, id: u32, member: Target, depth: usize) -> Result<Type, Error> {
        // One more level than the model allows, for the `Block` wrapper.
        let what = "the nesting of types";
        limits::check(what, depth.saturating_sub(1), limits::TYPE_DEPTH)?;
        let module = self.module;
        let it = module.global(id)?;
        Ok(match it.op {
            Op::TypeVector => Type::Vector {
                scalar: self.scalar(it.get(0)?)?,
                length: it.get(1)?,
            },
            Op::TypeMatrix => {
                let column = module.global(it.get(0)?)?;
                let scalar = self.scalar(column.get(0)?)?;
                let rows = column.get(1)?;
                let stride = module.number(member, Decoration::MatrixStride);
                Type::Matrix {
                    scalar,
                    columns: it.get(1)?,
                    rows,
                    stride: stride.unwrap_or(scalar.size().saturating_mul(rows)),
                    row_major: module.has(member, Decoration::RowMajor),
                }
            }
            Op::TypeArray | Op::TypeRuntimeArray => {
                self.budget.spend("")?;
                let element = self.nested(it.get(0)?, member, depth + 1)?;
                let stride = module.number(id, Decoration::ArrayStride);
                Type::Array {
                    length: match it.op {
                        Op::TypeArray => Some(module.constant(it.get(1)?)?),
                        _ => None,
                    },
                    stride: stride.unwrap_or_else(|| element.size()),
                    element: Box::new(element),
                }
            }
            Op::TypeStruct => {
                let name = module.name(id)?;
                self.budget.spend(&name)?;
                let mut fields = Vec::new();
                // The inputs and outputs of a stage have no offsets of their own.
                let mut end = 0;
                for (index, &ty) in (0..).zip(&it.args) {
                    let member = Target(id, Some(index));
                    let name = module.name(member)?;
                    self.budget.spend(&name)?;
                    let ty = self.nested(ty, member, depth + 1)?;
                    let offset = module.number(member, Decoration::Offset).unwrap_or(end);
                    end = offset.saturating_add(ty.size());
                    fields.push(Field { name, offset, ty });
                }
                Type::Struct { name, fields }
            }
            _ => Type::Scalar {
                scalar: self.scalar(id)?,
            },
        })
    }

    pub fn scalar(&self, id: u32) -> Result<Scalar, Error> {
        let it = self.module.global(id)?;
        Ok(match (it.op, it.get(0).ok(), it.get(1).ok()) {
            (Op::TypeBool, ..) => Scalar::Bool,
            (Op::TypeInt, Some(8), Some(0)) => Scalar::U8,
            (Op::TypeInt, Some(16), Some(0)) => Scalar::U16,
            (Op::TypeInt, Some(32), Some(0)) => Scalar::U32,
            (Op::TypeInt, Some(64), Some(0)) | (Op::TypePointer, ..) => Scalar::U64,
            (Op::TypeInt, Some(8), _) => Scalar::I8,
            (Op::TypeInt, Some(16), _) => Scalar::I16,
            (Op::TypeInt, Some(32), _) => Scalar::I32,
            (Op::TypeInt, Some(64), _) => Scalar::I64,
            (Op::TypeFloat, Some(16), None) => Scalar::F16,
            (Op::TypeFloat, Some(32), None) => Scalar::F32,
            (Op::TypeFloat, Some(64), None) => Scalar::F64,
            (op, ..) => return Err(Error::Unsupported(format!("the type %{id} (Op{op:?})"))),
        })
    }

    pub fn image(&self, id: u32) -> Result<Image, Error> {
        let it = self.module.global(id)?;
        let dimension = match Dim::from_u32(it.get(1)?) {
            Some(Dim::Dim1D) => Dimension::D1,
            Some(Dim::Dim2D) => Dimension::D2,
            Some(Dim::Dim3D) => Dimension::D3,
            Some(Dim::DimCube) => Dimension::Cube,
            Some(Dim::DimRect) => Dimension::Rect,
            Some(Dim::DimBuffer) => Dimension::Buffer,
            Some(Dim::DimSubpassData) => Dimension::Subpass,
            _ => return Err(Error::Unsupported(format!("the image type %{id}"))),
        };
        Ok(Image {
            dimension,
            scalar: self.scalar(it.get(0)?)?,
            depth: it.get(2)? == 1,
            arrayed: it.get(3)? == 1,
            multisampled: it.get(4)? == 1,
            format: ImageFormat::from_u32(it.get(6)?)
                .filter(|format| *format != ImageFormat::Unknown)
                .map(|format| format!("{format:?}")),
        })
    }
}
