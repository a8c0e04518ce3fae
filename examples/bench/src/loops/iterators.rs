//! The loops as they would be written for a CPU.

use super::SPAN;
use crate::{THREADS, TILE};

/// The sum of a span.
pub fn total(input: &[f32], start: usize) -> f32 {
    input[start..start + SPAN].iter().sum()
}

/// The dot product of the spans at `a` and `b`.
pub fn dot(input: &[f32], a: usize, b: usize, length: usize) -> f32 {
    let pairs = input[a..a + length].iter().zip(&input[b..b + length]);
    pairs.map(|(a, b)| a * b).sum()
}

/// The largest second difference in a span.
pub fn bend(input: &[f32], start: usize) -> f32 {
    let windows = input[start..start + SPAN].windows(3);
    windows.fold(0.0, |most, w| most.max(w[0] - 2.0 * w[1] + w[2]))
}

/// The row `y` of the first tile times the column `x` of the second.
pub fn row_by_column([left, right]: &[[f32; THREADS]; 2], x: usize, y: usize) -> f32 {
    let pairs = left[y * TILE..][..TILE]
        .iter()
        .zip(right.chunks_exact(TILE));
    pairs.map(|(a, row)| a * row[x]).sum()
}

/// The sum of the squares of a span's running sums.
pub fn running_sums(input: &[f32], start: usize) -> f32 {
    let (mut sums, mut last) = ([0.0; SPAN], 0.0);
    for (sum, value) in sums.iter_mut().zip(&input[start..start + SPAN]) {
        last += value;
        *sum = last;
    }
    sums.iter().map(|it| it * it).sum()
}
