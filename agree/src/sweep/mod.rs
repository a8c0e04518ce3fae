//! The sweep: one case for each operation and for each kind of buffer.

mod everyday;
mod glam;
mod layouts;
mod table;

use crate::batch::{Batch, Profile};
use crate::case::{Case, Entry, Tier};
use anyhow::Result;
use std::path::Path;

/// The cases of a batch.
const BATCH: usize = 192;

#[derive(Clone, Copy, PartialEq, Eq, clap::ValueEnum)]
pub enum Part {
    /// What has once been wrong
    Faults,
    /// The operators, casts and methods of the integer and float types, and `Float`
    Numbers,
    /// The methods of glam's vectors, matrices and quaternions
    Glam,
    /// Structs, arrays, matrices and enums in each kind of memory
    Layouts,
    /// Iterators, slices, references, enums and the rest of what must be lowered
    Everyday,
}

impl Part {
    /// `glam` is the folder of that crate's source.
    pub fn cases(self, glam: &Path) -> Result<Vec<Case>> {
        let mut cases = match self {
            Self::Faults => [table::cases(include_str!("faults.txt"))?, layouts::faults()].concat(),
            Self::Numbers => table::cases(include_str!("numbers.txt"))?,
            Self::Glam => glam::cases(glam)?,
            Self::Layouts => layouts::cases(),
            Self::Everyday => everyday::cases()?,
        };
        // A browser has every integer too, by lowering.
        let is_lowered = |it: &&Case| {
            let has_f64 =
                it.source.contains("f64") || it.name.contains("DVec") || it.name.contains("DQuat");
            it.tier != Tier::Web && !has_f64
        };
        let for_web = |it: &Case| Case {
            name: format!("{}, lowered", it.name),
            tier: Tier::Web,
            ..it.clone()
        };
        let lowered = Vec::from_iter(cases.iter().filter(is_lowered).map(for_web));
        cases.extend(lowered);
        Ok(cases)
    }
}

/// Sorts cases into batches.
pub fn batches(mut cases: Vec<Case>) -> Vec<Batch> {
    // Few inputs get each pair of edge values. Many would make that a large buffer.
    let kind = |case: &Case| (case.entry == Entry::Own, case.tier, case.inputs.len() > 3);
    cases.sort_by_key(kind);
    let batch = |cases: &[Case]| {
        let (groups, per_kernel) = match kind(&cases[0]) {
            (true, ..) => (1, 1),
            (.., true) => (4, 12),
            (.., false) => (20, 24),
        };
        Batch {
            cases: cases.to_vec(),
            profile: Profile::Release,
            groups,
            per_kernel,
        }
    };
    let alike = cases.chunk_by(|a, b| kind(a) == kind(b));
    alike.flat_map(|it| it.chunks(BATCH)).map(batch).collect()
}
