//! The formats of images.

use super::{Cell, Rows};
use gpu_kiln::interface::Scalar;

/// A format whose channels are whole bytes.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Format {
    /// SPIR-V's name, such as `Rgba8` or `R32f`.
    pub name: String,
    pub channels: usize,
    pub cell: Cell,
    /// WebGPU's name.
    pub web_name: String,
}

impl Format {
    /// The format that SPIR-V has this name for, unless its channels are packed.
    pub(crate) fn named(name: &str) -> Option<Self> {
        use Scalar::*;
        let (letters, rest) = name.split_at(name.find(|it: char| it.is_ascii_digit())?);
        let (bits, suffix) = rest.split_at(
            rest.find(|it: char| !it.is_ascii_digit())
                .unwrap_or(rest.len()),
        );
        let width = ["8", "16", "32"].iter().position(|it| *it == bits)?;
        let (cell, kind) = match suffix {
            "" => (Cell::Normalised(*[U8, U16].get(width)?), "unorm"),
            "Snorm" => (Cell::Normalised(*[I8, I16].get(width)?), "snorm"),
            "ui" => (Cell::Plain([U8, U16, U32][width]), "uint"),
            "i" => (Cell::Plain([I8, I16, I32][width]), "sint"),
            "f" => (Cell::Plain([None, Some(F16), Some(F32)][width]?), "float"),
            _ => return None,
        };
        Some(Self {
            name: name.to_owned(),
            channels: letters.len(),
            cell,
            web_name: format!("{}{bits}{kind}", letters.to_lowercase()),
        })
    }

    /// The format that holds `channels` numbers of the type `scalar` exactly, if there is one.
    pub(crate) fn holding(scalar: Scalar, channels: u32) -> Option<Self> {
        let letters = [None, Some("R"), Some("Rg"), None, Some("Rgba")]
            .get(channels as usize)
            .copied()??;
        let suffix = match scalar {
            Scalar::F32 => "f",
            Scalar::U32 => "ui",
            Scalar::I32 => "i",
            _ => return None,
        };
        Self::named(&format!("{letters}32{suffix}"))
    }

    pub(crate) fn rows(&self) -> Rows {
        Rows {
            count: None,
            stride: self.channels * self.cell.size(),
            cells: Vec::from_iter((0..self.channels).map(|it| (it * self.cell.size(), self.cell))),
        }
    }

    /// The type of a channel in WGSL.
    pub(crate) fn wgsl_scalar(&self) -> &'static str {
        match self.cell.scalar() {
            _ if self.cell.is_float() => "f32",
            Scalar::I8 | Scalar::I16 | Scalar::I32 => "i32",
            _ => "u32",
        }
    }
}
