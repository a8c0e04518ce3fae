//! PNG files.
//!
//! A float holds a channel as 0 to 1, and an integer as the file has it. A buffer of `u32` holds a whole
//! pixel in each, with red in the lowest byte.

use super::{Cell, Filled, Number, Rows, Size, Target};
use anyhow::{Context, Result, ensure};
use gpu_kiln::interface::Scalar;
use std::io::{BufReader, Cursor};
use std::path::Path;

/// The rows of `target`, with a packed pixel as its four bytes.
fn channels(target: Target<'_>) -> Result<Rows> {
    let mut rows = target.rows();
    if let (Target::Value(_), [(offset, Cell::Plain(Scalar::U32))]) = (target, &rows.cells[..]) {
        rows.cells = Vec::from_iter((0..4).map(|byte| (offset + byte, Cell::Plain(Scalar::U8))));
    }
    let count = rows.cells.len();
    ensure!(
        (1..=4).contains(&count),
        "a pixel has up to 4 numbers, but an element has {count}"
    );
    Ok(rows)
}

pub(super) fn is_8_bit(path: &Path) -> bool {
    let depth = |file| {
        Some(
            png::Decoder::new(BufReader::new(file))
                .read_header_info()
                .ok()?
                .bit_depth,
        )
    };
    (std::fs::File::open(path).ok().and_then(depth)).is_some_and(|it| it != png::BitDepth::Sixteen)
}

pub(super) fn read(bytes: &[u8], target: Target<'_>) -> Result<Filled> {
    let rows = channels(target)?;
    let mut decoder = png::Decoder::new(Cursor::new(bytes));
    decoder.set_transformations(png::Transformations::EXPAND);
    let mut reader = decoder.read_info().context("it is not a PNG file")?;
    let size = Size([reader.info().width, reader.info().height, 1]);
    // That refuses a huge picture before it is decoded.
    drop(rows.zeros(size.count())?);
    let mut samples = vec![0; reader.output_buffer_size().context("it is too large")?];
    let frame = reader
        .next_frame(&mut samples)
        .context("the PNG file is damaged")?;
    let (given, is_wide) = (
        frame.color_type.samples(),
        frame.bit_depth == png::BitDepth::Sixteen,
    );
    let greatest = if is_wide { u16::MAX } else { 255 };
    let sample = |pixel: usize, channel: usize| {
        let channel = match (given, channel) {
            (1 | 3, 3) => return greatest,
            (2, 3) => 1,
            (1 | 2, _) => 0,
            _ => channel,
        };
        match pixel * given + channel {
            at if is_wide => u16::from_be_bytes([samples[2 * at], samples[2 * at + 1]]),
            at => samples[at].into(),
        }
    };
    let (wanted, mut index) = (rows.cells.len(), 0);
    let bytes = rows.fill(size.count(), |cell| {
        let (pixel, channel) = (index / wanted, index % wanted);
        index += 1;
        let value = sample(pixel, channel);
        let is_grey = || [1, 2].iter().all(|other| sample(pixel, *other) == value);
        ensure!(
            wanted > 1 || is_grey(),
            "the picture has colours, but an element has one number: make it grey"
        );
        Ok(match cell {
            _ if cell.is_float() => Number::Float(f64::from(value) / f64::from(greatest)),
            _ if is_wide && cell.size() == 1 => {
                Number::Int(((u32::from(value) + 128) / 257).into())
            }
            _ => Number::Int(value.into()),
        })
    })?;
    Ok(Filled {
        bytes,
        size: Some(size),
    })
}

/// A PNG file of 8 bits. What is out of range is clamped.
pub(super) fn write(target: Target<'_>, bytes: &[u8], size: Option<Size>) -> Result<Vec<u8>> {
    let rows = channels(target)?;
    let size = size
        .filter(|it| it.0[2] == 1)
        .context("it has no width and height: give them, as in `zeros:640x480`")?;
    let mut samples = Vec::new();
    for (index, number) in rows.numbers(bytes).enumerate() {
        samples.push(match number {
            Number::Int(value) => value.clamp(0, 255) as u8,
            Number::Float(value) => (value * 255.0).round() as u8,
        });
        // Two channels are red and green.
        samples.extend((rows.cells.len() == 2 && index % 2 == 1).then_some(0));
    }
    let mut file = Vec::new();
    let mut encoder = png::Encoder::new(&mut file, size.0[0], size.0[1]);
    encoder.set_color(match rows.cells.len() {
        1 => png::ColorType::Grayscale,
        4 => png::ColorType::Rgba,
        _ => png::ColorType::Rgb,
    });
    let mut writer = encoder.write_header()?;
    writer.write_image_data(&samples)?;
    writer.finish()?;
    Ok(file)
}
