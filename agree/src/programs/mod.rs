//! Random programs, in the manner of Csmith. A seed gives a program, and how it is built.

mod generator;
mod grammar;
pub mod shrink;
pub mod tree;

use crate::batch::{Batch, Profile};
use crate::case::{Case, Entry, Precision, Tier};
use crate::inputs::Values;
use crate::types::Scalar;
use std::ops::Range;
use tree::Node;

/// Seeds that differ only in their remainder by this are built alike, and so can share a batch.
pub const RUN: u64 = 100;

/// The tier and profile of each run of seeds in turn, and whether its programs have barriers.
const STYLES: [(Tier, Profile, bool); 10] = [
    (Tier::Web, Profile::Release, false),
    (Tier::Web, Profile::Release, true),
    (Tier::Wgpu, Profile::Release, false),
    (Tier::Vulkan, Profile::Release, false),
    (Tier::Web, Profile::OverflowChecks, false),
    (Tier::Web, Profile::Unoptimised, false),
    (Tier::Web, Profile::Release, false),
    (Tier::Vulkan, Profile::OverflowChecks, false),
    (Tier::Wgpu, Profile::Release, true),
    (Tier::Web, Profile::Release, false),
];

fn style(seed: u64) -> (Tier, Profile, bool) {
    STYLES[(seed / RUN) as usize % STYLES.len()]
}

#[derive(Clone)]
pub struct Program {
    pub seed: u64,
    pub tree: Node,
    inputs: Vec<Scalar>,
    outputs: Vec<Scalar>,
}

impl Program {
    pub fn generate(seed: u64) -> Self {
        let (tier, _, has_barriers) = style(seed);
        generator::generate(seed, tier, has_barriers)
    }

    /// The program of the case with this name, if it is a random one.
    pub fn named(name: &str) -> Option<Self> {
        Some(Self::generate(name.strip_prefix("program ")?.parse().ok()?))
    }

    /// Its case, with `tree` in place of its own.
    pub fn case(&self, tree: &Node) -> Case {
        Case {
            name: format!("program {}", self.seed),
            source: tree.text(),
            entry: Entry::Shared,
            tier: style(self.seed).0,
            inputs: self.inputs.clone(),
            values: Values::Edges,
            outputs: self.outputs.clone(),
            // `min` and `max` may give either zero.
            precision: Precision::BUT_FOR_ZEROS,
        }
    }
}

/// The batch of `seeds`, which are in one run.
pub fn batch(seeds: Range<u64>) -> Batch {
    let profile = style(seeds.start).1;
    let cases = seeds.map(Program::generate).map(|it| it.case(&it.tree));
    Batch {
        cases: cases.collect(),
        profile,
        groups: 2,
        per_kernel: 4,
    }
}
