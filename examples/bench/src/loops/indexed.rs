//! The loops as plain rust-gpu takes them.

#![expect(
    clippy::needless_range_loop,
    reason = "they are what iterators are timed against"
)]

use super::SPAN;
use crate::{THREADS, TILE};

/// The sum of a span.
pub fn total(input: &[f32], start: usize) -> f32 {
    let mut sum = 0.0;
    for i in 0..SPAN {
        sum += input[start + i];
    }
    sum
}

/// The dot product of the spans at `a` and `b`.
pub fn dot(input: &[f32], a: usize, b: usize, length: usize) -> f32 {
    let mut sum = 0.0;
    for i in 0..length {
        sum += input[a + i] * input[b + i];
    }
    sum
}

/// The largest second difference in a span.
pub fn bend(input: &[f32], start: usize) -> f32 {
    let mut most = 0.0_f32;
    for i in 0..SPAN - 2 {
        let at = start + i;
        most = most.max(input[at] - 2.0 * input[at + 1] + input[at + 2]);
    }
    most
}

/// The row `y` of the first tile times the column `x` of the second.
pub fn row_by_column(tiles: &[[f32; THREADS]; 2], x: usize, y: usize) -> f32 {
    let mut sum = 0.0;
    for k in 0..TILE {
        sum += tiles[0][y * TILE + k] * tiles[1][k * TILE + x];
    }
    sum
}

/// The sum of the squares of a span's running sums.
pub fn running_sums(input: &[f32], start: usize) -> f32 {
    let (mut sums, mut last, mut squares) = ([0.0; SPAN], 0.0, 0.0);
    for i in 0..SPAN {
        last += input[start + i];
        sums[i] = last;
    }
    for i in 0..SPAN {
        squares += sums[i] * sums[i];
    }
    squares
}
