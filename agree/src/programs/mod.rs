//! Random programs, in the manner of Csmith. A seed gives a program, and how it is built.

mod everyday;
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

/// What a program is made of, and how it is built.
#[derive(Clone, Copy)]
struct Style {
    tier: Tier,
    profile: Profile,
    has_barriers: bool,
    /// Whether it has the Rust that must be lowered, and integers that its tier lacks.
    is_everyday: bool,
}

/// The style of each run of seeds in turn. All ten come first without everyday Rust, and then with it.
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

fn style(seed: u64) -> Style {
    let run = (seed / RUN) as usize;
    let (tier, profile, has_barriers) = STYLES[run % STYLES.len()];
    Style {
        tier,
        profile,
        has_barriers,
        is_everyday: run / STYLES.len() % 2 == 1,
    }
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
        generator::generate(seed, style(seed))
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
            tier: style(self.seed).tier,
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
    let profile = style(seeds.start).profile;
    let cases = seeds.map(Program::generate).map(|it| it.case(&it.tree));
    Batch {
        cases: cases.collect(),
        profile,
        groups: 2,
        per_kernel: 4,
    }
}
