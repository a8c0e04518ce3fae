//! The right side of `--set`, and the files of `--save`.

use super::literal::Literal;
use super::number::range;
use super::{Cell, Format, MAX_BYTES, Number, Rows, Size, npy, picture};
use anyhow::{Context, Result, bail, ensure};
use gpu_kiln::interface::Type;
use std::path::{Path, PathBuf};

/// Where a value comes from.
#[derive(Clone, Debug)]
pub(crate) enum Source {
    Literal(Literal),
    Zeros(Option<Size>),
    /// With the ends of a range, if one is given.
    Random(Option<Size>, Option<(String, String)>),
    File(FileKind, PathBuf),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum FileKind {
    Npy,
    Png,
    /// The bytes as the shader sees them.
    Bin,
}

/// What is filled or saved.
#[derive(Clone, Copy)]
pub(crate) enum Target<'a> {
    Value(&'a Type),
    /// An image with this many dimensions.
    Image(&'a Format, usize),
}

pub(crate) struct Filled {
    pub bytes: Vec<u8>,
    /// The width and height that the source had, if it had any.
    pub size: Option<Size>,
}

impl Target<'_> {
    pub(crate) fn rows(self) -> Rows {
        match self {
            Self::Value(ty) => Rows::of(ty),
            Self::Image(format, _) => format.rows(),
        }
    }
}

impl FileKind {
    pub(crate) fn of(path: &Path) -> Option<Self> {
        match &*path.extension()?.to_str()?.to_lowercase() {
            "npy" => Some(Self::Npy),
            "png" => Some(Self::Png),
            "bin" => Some(Self::Bin),
            _ => None,
        }
    }

    /// The file that holds `bytes`. `size` is their width and height, if they have any.
    pub(crate) fn encode(
        self,
        target: Target<'_>,
        bytes: &[u8],
        size: Option<Size>,
    ) -> Result<Vec<u8>> {
        match self {
            Self::Npy => npy::write(target, bytes, size),
            Self::Png => picture::write(target, bytes, size),
            Self::Bin => Ok(bytes.to_vec()),
        }
    }
}

impl Source {
    /// `path` is the file that `text` would name.
    pub(crate) fn parse(text: &str, path: PathBuf) -> Result<Self> {
        if let Some(kind) = FileKind::of(&path) {
            return Ok(Self::File(kind, path));
        }
        let mut words = Vec::from_iter(text.split(':').map(str::trim));
        let ends = words
            .pop_if(|it| it.contains(".."))
            .and_then(|it| it.split_once(".."));
        let size = || words.get(1).map(|it| it.parse()).transpose();
        match (&words[..], ends) {
            (["zeros"] | ["zeros", _], None) => Ok(Self::Zeros(size()?)),
            (["random"] | ["random", _], _) => Ok(Self::Random(
                size()?,
                ends.map(|(a, b)| (a.into(), b.into())),
            )),
            _ if text.parse::<f64>().is_err() && path.is_file() => {
                bail!("a file must be a `.npy`, `.png` or `.bin`")
            }
            _ => Literal::parse(text).map(Self::Literal),
        }
    }

    /// Random numbers follow from `seed` alone.
    pub(crate) fn fill(&self, target: Target<'_>, seed: &str) -> Result<Filled> {
        let rows = target.rows();
        let count = |size: &Option<Size>| {
            (size.map(Size::count).or(rows.count))
                .context("it needs a size, as in `zeros:1024` or `random:64x64`")
        };
        let (bytes, size) = match (self, target) {
            (Self::Zeros(size), _) => (rows.zeros(count(size)?)?, *size),
            (Self::Random(size, ends), _) => {
                (random(&rows, count(size)?, ends.as_ref(), seed)?, *size)
            }
            (Self::Literal(literal), Target::Value(ty)) => (literal.to_bytes(ty)?, None),
            (Self::File(FileKind::Npy, path), _) => return npy::read(&read(path)?, target),
            (Self::File(FileKind::Png, path), _) => return picture::read(&read(path)?, target),
            (Self::File(FileKind::Bin, path), Target::Value(_)) => (raw(read(path)?, &rows)?, None),
            (_, Target::Image(..)) => {
                bail!("an image comes from a `.png` or `.npy` file, `zeros:WxH` or `random:WxH`")
            }
        };
        Ok(Filled { bytes, size })
    }

    /// Whether this is a PNG file with 8 bits or fewer in a channel.
    pub(crate) fn is_plain_png(&self) -> bool {
        matches!(self, Self::File(FileKind::Png, path) if picture::is_8_bit(path))
    }
}

fn read(path: &Path) -> Result<Vec<u8>> {
    let is_small = fs_err::metadata(path)?.len() <= 2 * MAX_BYTES as u64;
    ensure!(
        is_small,
        "the file is larger than the limit of {} GiB",
        MAX_BYTES >> 29
    );
    Ok(fs_err::read(path)?)
}

fn raw(mut bytes: Vec<u8>, rows: &Rows) -> Result<Vec<u8>> {
    let (length, stride) = (bytes.len(), rows.stride);
    match rows.count.map(|count| count * stride) {
        // The interface does not have a struct's padding at its end, and a host's file may.
        Some(size) => ensure!(
            (size..=size.next_multiple_of(16)).contains(&length),
            "it has {size} bytes, and the file {length}"
        ),
        None => ensure!(
            length.is_multiple_of(stride),
            "an element has {stride} bytes, and the file's {length} are no multiple of that"
        ),
    }
    bytes.truncate(rows.zeros(rows.count.unwrap_or(length / stride))?.len());
    Ok(bytes)
}

fn random(
    rows: &Rows,
    count: usize,
    ends: Option<&(String, String)>,
    seed: &str,
) -> Result<Vec<u8>> {
    let seed = seed
        .bytes()
        .fold(0_u64, |seed, byte| seed.rotate_left(7) ^ u64::from(byte));
    let mut generator = fastrand::Rng::with_seed(seed);
    let parse = |text: &String| Number::parse(text, Cell::Plain(gpu_kiln::interface::Scalar::I64));
    let ends = ends
        .map(|(low, high)| anyhow::Ok((parse(low)?, parse(high)?)))
        .transpose()?;
    rows.fill(count, |cell| {
        if let Some(all) = range(cell.scalar()).filter(|_| !cell.is_float()) {
            let whole = |number| match number {
                Number::Int(value) => value,
                Number::Float(value) => value.ceil() as i128,
            };
            let wanted = ends.map_or(*all.start()..all.end() + 1, |(low, high)| {
                whole(low)..whole(high)
            });
            ensure!(!wanted.is_empty(), "the range has no integer");
            return Ok(Number::Int(generator.i128(wanted)));
        }
        let (low, high) = ends.map_or((0.0, 1.0), |(low, high)| (low.as_float(), high.as_float()));
        ensure!(low < high, "the range is empty");
        Ok(Number::Float(
            low + (high - low) * f64::from(generator.f32()),
        ))
    })
}
