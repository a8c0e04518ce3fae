//! NumPy's files.

use super::{Cell, Filled, Number, Size, Target};
use anyhow::{Context, Result, bail, ensure};
use gpu_kiln::interface::Scalar;
use npyz::{DType, NpyFile, Order, TypeChar, WriterBuilder};

/// Reads the numbers into `target`, whatever their type in the file is.
pub(super) fn read(bytes: &[u8], target: Target<'_>) -> Result<Filled> {
    let file = NpyFile::new(bytes).context("it is not a NumPy file")?;
    let (shape, rows) = (file.shape().to_vec(), target.rows());
    let total = (shape.iter()).try_fold(1_u64, |total, it| total.checked_mul(*it));
    let total = total
        .filter(|it| *it <= bytes.len() as u64)
        .context("the file is cut short")? as usize;
    // The dimensions before those of one element or texel.
    let rank = match target {
        Target::Image(_, rank) => {
            Some(rank).filter(|rank| (*rank..=rank + 1).contains(&shape.len()))
        }
        Target::Value(_) => (0..=shape.len())
            .rfind(|it| shape[*it..].iter().product::<u64>() == rows.cells.len() as u64),
    };
    let (given, wanted) = match (rank, target) {
        (Some(rank), _) => (
            shape[rank..].iter().product::<u64>() as usize,
            rows.cells.len(),
        ),
        (None, Target::Value(_)) if shape.len() <= 1 => (rows.cells.len(), rows.cells.len()),
        (None, Target::Value(_)) => bail!(
            "an element has {} numbers, which must be the last axis of the shape {shape:?}",
            rows.cells.len()
        ),
        (None, Target::Image(_, rank)) => bail!(
            "the image has {rank} dimensions and its channels, but the file has the shape {shape:?}"
        ),
    };
    ensure!(
        given == wanted || (wanted == 4 && [1, 3].contains(&given)),
        "a texel has {wanted} channels, but the file's have {given}"
    );
    let count = if given == wanted {
        rows.count_for(total)?
    } else {
        total / given
    };

    let is_bytes = matches!(target, Target::Image(..)) && file.dtype().descr().ends_with("u1'");
    let strides = (file.order() == Order::Fortran).then(|| file.strides().to_vec());
    let (number, mut index) = (numbers(file)?, 0);
    let bytes = rows.fill(count, |cell| {
        let (row, channel) = (index / wanted, index % wanted);
        index += 1;
        if channel == 3 && given < wanted {
            return Ok(Number::Int(1));
        }
        let position = row * given + channel % given;
        let number = number(
            strides
                .as_ref()
                .map_or(position, |it| place_in_file(position, &shape, it)),
        );
        Ok(if is_bytes && cell.is_float() {
            Number::Float(number.as_float() / 255.0)
        } else {
            number
        })
    })?;
    let size = rank.and_then(|rank| Size::of_shape(&shape[..rank]));
    Ok(Filled { bytes, size })
}

/// Where a file with these `strides` has the number that comes at `position` in row-major order.
fn place_in_file(mut position: usize, shape: &[u64], strides: &[u64]) -> usize {
    let mut place = 0;
    for (length, stride) in shape.iter().zip(strides).rev() {
        place += position % *length as usize * *stride as usize;
        position /= *length as usize;
    }
    place
}

/// A function that gives the file's number at an index.
fn numbers(file: NpyFile<&[u8]>) -> Result<Box<dyn Fn(usize) -> Number>> {
    let kind = match file.dtype() {
        DType::Plain(plain) => Some((plain.type_char(), plain.size_field())),
        _ => None,
    };
    macro_rules! read {
        ($ty:ty, $variant:ident) => {{
            let all = file.into_vec::<$ty>().context("the file is cut short")?;
            Box::new(move |index| Number::$variant(all[index].into()))
        }};
    }
    Ok(match kind {
        Some((TypeChar::Float, 2)) => read!(half::f16, Float),
        Some((TypeChar::Float, 4)) => read!(f32, Float),
        Some((TypeChar::Float, 8)) => read!(f64, Float),
        Some((TypeChar::Bool, _)) => read!(bool, Int),
        Some((TypeChar::Int, 1)) => read!(i8, Int),
        Some((TypeChar::Int, 2)) => read!(i16, Int),
        Some((TypeChar::Int, 4)) => read!(i32, Int),
        Some((TypeChar::Int, 8)) => read!(i64, Int),
        Some((TypeChar::Uint, 1)) => read!(u8, Int),
        Some((TypeChar::Uint, 2)) => read!(u16, Int),
        Some((TypeChar::Uint, 4)) => read!(u32, Int),
        Some((TypeChar::Uint, 8)) => read!(u64, Int),
        _ => bail!(
            "the file holds {}, and not plain numbers: save a plain array, or its `tofile` as a `.bin`",
            file.dtype().descr()
        ),
    })
}

/// An array with an axis for the numbers of an element. It is of `f64` if those differ in type.
pub(super) fn write(target: Target<'_>, bytes: &[u8], size: Option<Size>) -> Result<Vec<u8>> {
    let rows = target.rows();
    let mut shape = match (size, target) {
        (Some(size), Target::Image(_, rank)) => size.0[..rank].to_vec(),
        (Some(size), _) => size.dimensions().to_vec(),
        _ if rows.count == Some(1) => Vec::new(),
        _ => vec![(bytes.len() / rows.stride) as u32],
    };
    shape.reverse();
    shape.extend((rows.cells.len() != 1).then_some(rows.cells.len() as u32));
    let shape = Vec::from_iter(shape.into_iter().map(u64::from));

    let mut cells = rows.cells.iter().map(|(_, cell)| *cell);
    let first = cells.next().context("it holds no number")?;
    let common = cells.all(|it| it == first).then_some(first);
    let has_wide_integer = rows
        .cells
        .iter()
        .any(|(_, it)| !it.is_float() && it.size() == 8);
    ensure!(
        common.is_some() || !has_wide_integer,
        "no one type of NumPy's holds all its fields: save it as a `.bin`"
    );
    let mut file = Vec::new();
    macro_rules! write {
        ($ty:ty) => {{
            let options = npyz::WriteOptions::<$ty>::new()
                .default_dtype()
                .shape(&shape);
            let mut writer = options.writer(&mut file).begin_nd()?;
            writer.extend(rows.numbers(bytes).map(|number| match number {
                Number::Int(value) => value as $ty,
                Number::Float(value) => value as $ty,
            }))?;
            writer.finish()?
        }};
    }
    match common {
        Some(Cell::Normalised(_) | Cell::Plain(Scalar::F16 | Scalar::F32)) => write!(f32),
        Some(Cell::Plain(Scalar::U8)) => write!(u8),
        Some(Cell::Plain(Scalar::U16)) => write!(u16),
        Some(Cell::Plain(Scalar::U32)) => write!(u32),
        Some(Cell::Plain(Scalar::U64)) => write!(u64),
        Some(Cell::Plain(Scalar::I8)) => write!(i8),
        Some(Cell::Plain(Scalar::I16)) => write!(i16),
        Some(Cell::Plain(Scalar::I32)) => write!(i32),
        Some(Cell::Plain(Scalar::I64)) => write!(i64),
        _ => write!(f64),
    }
    Ok(file)
}
