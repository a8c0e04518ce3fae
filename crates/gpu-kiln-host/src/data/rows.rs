//! Where the numbers of a type are.

use super::{Cell, MAX_BYTES, Number};
use anyhow::{Result, bail, ensure};
use gpu_kiln::interface::Type;

/// A value as equal rows of numbers: the elements of an array, or the texels of an image. Any other value is one row.
#[derive(Clone, Debug)]
pub(crate) struct Rows {
    /// The number of rows, if the type decides it.
    pub count: Option<usize>,
    pub stride: usize,
    /// The offset and kind of each number in a row, without padding.
    pub cells: Vec<(usize, Cell)>,
}

/// Whether a field of this name only fills a gap.
pub(crate) fn is_padding(name: &str) -> bool {
    name.starts_with("_pad") || name == "_"
}

/// The name, offset and type of each field, component or element of `ty`, apart from padding.
pub(crate) fn parts(ty: &Type) -> Vec<(String, usize, Type)> {
    let indexed = |count: u32, stride: u32, ty: Type| {
        Vec::from_iter((0..count).map(|it| (it.to_string(), (it * stride) as usize, ty.clone())))
    };
    match *ty {
        Type::Vector { scalar, length } => {
            let components = indexed(length, scalar.size(), Type::Scalar { scalar }).into_iter();
            Vec::from_iter(
                components
                    .zip(["x", "y", "z", "w"])
                    .map(|((_, offset, ty), name)| (name.to_owned(), offset, ty)),
            )
        }
        Type::Matrix {
            scalar,
            columns,
            rows,
            stride,
            ..
        } => indexed(
            columns,
            stride,
            Type::Vector {
                scalar,
                length: rows,
            },
        ),
        Type::Array {
            length,
            stride,
            ref element,
        } => indexed(length.unwrap_or(0), stride, (**element).clone()),
        Type::Struct { ref fields, .. } => {
            let own = (fields.iter().enumerate())
                .filter(|(_, it)| !is_padding(&it.name) && it.ty.size() > 0);
            Vec::from_iter(own.map(|(index, field)| {
                let name = if field.name.is_empty() {
                    index.to_string()
                } else {
                    field.name.clone()
                };
                (name, field.offset as usize, field.ty.clone())
            }))
        }
        _ => Vec::new(),
    }
}

fn add_cells(ty: &Type, offset: usize, cells: &mut Vec<(usize, Cell)>) {
    match ty {
        Type::Scalar { scalar } => cells.push((offset, Cell::Plain(*scalar))),
        _ => (parts(ty).iter()).for_each(|(_, at, part)| add_cells(part, offset + at, cells)),
    }
}

impl Rows {
    pub(crate) fn of(ty: &Type) -> Self {
        let (count, stride, row) = match ty {
            Type::Array {
                length,
                stride,
                element,
            } => (*length, *stride, &**element),
            _ => (Some(1), ty.size(), ty),
        };
        let mut cells = Vec::new();
        add_cells(row, 0, &mut cells);
        Self {
            count: count.map(|it| it as usize),
            stride: stride.max(1) as usize,
            cells,
        }
    }

    /// The bytes of `count` rows of zeros.
    pub(crate) fn zeros(&self, count: usize) -> Result<Vec<u8>> {
        match self.count {
            Some(1) if count != 1 => bail!("it takes one value, not {count}"),
            Some(wanted) => ensure!(count == wanted, "it has {wanted} elements, not {count}"),
            None => ensure!(count > 0, "a buffer cannot be empty"),
        }
        let size = count.saturating_mul(self.stride);
        ensure!(
            size <= MAX_BYTES,
            "{count} elements take more than the limit of {} GiB",
            MAX_BYTES >> 30
        );
        Ok(vec![0; size])
    }

    /// `count` rows, each of whose numbers comes from `next` in turn.
    pub(crate) fn fill(
        &self,
        count: usize,
        mut next: impl FnMut(Cell) -> Result<Number>,
    ) -> Result<Vec<u8>> {
        let mut bytes = self.zeros(count)?;
        for row in bytes.chunks_mut(self.stride) {
            for (offset, cell) in &self.cells {
                cell.write(next(*cell)?, &mut row[*offset..])?;
            }
        }
        Ok(bytes)
    }

    /// The number of rows that `numbers` numbers make.
    pub(crate) fn count_for(&self, numbers: usize) -> Result<usize> {
        let width = self.cells.len().max(1);
        match self.count {
            Some(count) => ensure!(
                numbers == count * width,
                "it has {} numbers, not {numbers}",
                count * width
            ),
            None => ensure!(
                numbers.is_multiple_of(width),
                "an element has {width} numbers, and {numbers} are no multiple of that"
            ),
        }
        Ok(numbers / width)
    }

    /// Each number in `bytes`, row by row.
    pub(crate) fn numbers<'a>(&'a self, bytes: &'a [u8]) -> impl Iterator<Item = Number> + 'a {
        let rows = bytes.chunks_exact(self.stride);
        rows.flat_map(|row| (self.cells.iter()).map(|(offset, cell)| cell.read(&row[*offset..])))
    }
}
