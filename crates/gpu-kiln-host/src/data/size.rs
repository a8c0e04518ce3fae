//! A length, or a width with a height and a depth.

use anyhow::{Context, Result, ensure};
use serde::{Deserialize, Serialize};

/// A size of up to three dimensions, written `1024`, `640x480` or `64x64x64`. None is 0.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Size(pub [u32; 3]);

impl Size {
    /// The product of its dimensions.
    pub fn count(self) -> usize {
        (self.0.iter()).fold(1, |count, it| count.saturating_mul(*it as usize))
    }

    /// The size of a row-major array of this shape, if it has at most three dimensions and is not empty.
    pub(crate) fn of_shape(shape: &[u64]) -> Option<Self> {
        let mut size = [1; 3];
        for (index, length) in shape.iter().rev().enumerate() {
            *size.get_mut(index)? = u32::try_from(*length).ok().filter(|it| *it > 0)?;
        }
        Some(Self(size))
    }

    /// The dimensions up to the last that is not 1.
    pub(crate) fn dimensions(&self) -> &[u32] {
        &self.0[..=self.0.iter().rposition(|it| *it != 1).unwrap_or(0)]
    }
}

impl std::str::FromStr for Size {
    type Err = anyhow::Error;

    fn from_str(text: &str) -> Result<Self> {
        let problem = || format!("`{text}` is not a size such as `1024`, `640x480` or `64x64x64`");
        let mut size = [1; 3];
        for (index, part) in text.split(['x', 'X', '×']).enumerate() {
            let length = part
                .trim()
                .replace('_', "")
                .parse()
                .ok()
                .with_context(problem)?;
            ensure!(
                length > 0,
                "`{text}` is empty: each dimension must be at least 1"
            );
            *size.get_mut(index).with_context(problem)? = length;
        }
        Ok(Self(size))
    }
}

impl std::fmt::Display for Size {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str(&Vec::from_iter(self.dimensions().iter().map(u32::to_string)).join("x"))
    }
}
