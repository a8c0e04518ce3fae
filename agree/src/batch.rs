//! Cases that are built as one crate, and what comes of that: modules, and the CPU's results.

use crate::case::{Case, Entry, LANES, Tier, UNWRITTEN};
use crate::inputs;
use crate::types::{self, Scalar};
use anyhow::Result;
use serde::{Deserialize, Serialize};
use std::ops::Range;
use std::path::Path;

/// How the crate is compiled.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Profile {
    Release,
    Unoptimised,
    OverflowChecks,
}

/// The cases all have one tier, and one kind of entry point.
#[derive(Clone, Serialize, Deserialize)]
pub struct Batch {
    pub cases: Vec<Case>,
    pub profile: Profile,
    /// The workgroups of each case.
    pub groups: usize,
    /// How many cases share an entry point.
    pub per_kernel: usize,
}

/// One entry point. A workgroup's `x` chooses its case.
pub struct Kernel {
    pub name: String,
    pub cases: Range<usize>,
}

const PRELUDE: &str = include_str!("prelude.rs.txt");

impl Batch {
    pub fn tier(&self) -> Tier {
        self.cases.first().map_or(Tier::Web, |it| it.tier)
    }

    pub fn threads(&self) -> usize {
        self.groups * LANES
    }

    /// The words that each thread reads, and those that it writes.
    pub fn strides(&self) -> [usize; 2] {
        let most = |of: fn(&Case) -> &[Scalar]| {
            (self.cases.iter().map(|it| types::words(of(it)))).fold(1, usize::max)
        };
        [most(|it| &it.inputs), most(|it| &it.outputs)]
    }

    /// The same batch with other cases.
    pub fn with(&self, cases: Vec<Case>) -> Self {
        Self { cases, ..*self }
    }

    pub fn kernels(&self) -> Vec<Kernel> {
        let kernel = |first: usize| Kernel {
            name: match self.cases[first].entry {
                Entry::Shared => format!("kernel{first}"),
                Entry::Own => format!("case{first}::main"),
            },
            cases: first..self.cases.len().min(first + self.per_kernel),
        };
        (0..self.cases.len())
            .step_by(self.per_kernel)
            .map(kernel)
            .collect()
    }

    /// The input buffers of all cases, one after the other.
    pub fn input(&self) -> Vec<u32> {
        let [stride, _] = self.strides();
        let of_case = |case| inputs::words(case, self.threads(), stride);
        Vec::from_iter(self.cases.iter().map(of_case)).concat()
    }

    /// The case that is on this line of the source. Lines count from 1.
    pub fn case_on(&self, line: usize) -> Option<usize> {
        let index = line.checked_sub(PRELUDE.lines().count() + 1)?;
        (index < self.cases.len()).then_some(index)
    }

    /// The crate's source, for both sides.
    pub fn source(&self) -> String {
        let [input, output] = self.strides();
        let mut lines = vec![PRELUDE.trim_end().to_owned()];
        let mut on_cpu = Vec::new();
        for (index, case) in self.cases.iter().enumerate() {
            let source = case.source.replace('\n', " ");
            lines.push(format!("pub mod case{index} {{ use super::*; {source} }}"));
            on_cpu.push(match case.entry {
                Entry::Shared => format!("|t, i, o| cpu::shared(case{index}::run, t, i, o)"),
                Entry::Own => format!("case{index}::cpu"),
            });
        }
        for Kernel { name, cases } in self.kernels() {
            if self.cases[cases.start].entry == Entry::Shared {
                let arm = |(x, index)| format!("{x} => case{index}, ");
                let arms = String::from_iter(cases.enumerate().map(arm));
                lines.push(format!("kernel!({name}: {arms});"));
            }
        }
        lines.push(format!(
            "const GROUPS: u32 = {}; const IN: usize = {input}; const OUT: usize = {output}; \
             const UNWRITTEN: u32 = {UNWRITTEN};",
            self.groups
        ));
        lines.push(format!(
            "#[cfg(not(target_arch = \"spirv\"))] fn main() {{ cpu::main(&[{}]) }}\n",
            on_cpu.join(", ")
        ));
        lines.join("\n")
    }
}

/// The code of one kernel.
#[derive(Serialize, Deserialize)]
pub struct Module {
    pub spirv: Vec<u32>,
    /// The text, and the entry point's name in it.
    pub wgsl: Option<(String, String)>,
}

/// All that is needed to run a batch, also on a machine without a compiler.
#[derive(Serialize, Deserialize)]
pub struct Built {
    pub batch: Batch,
    /// One for each kernel.
    pub modules: Vec<Module>,
    /// The output buffers of all cases, as the CPU left them.
    #[serde(skip)]
    pub expected: Vec<u32>,
}

impl Built {
    /// Writes the file `path`, and one beside it.
    pub fn save(&self, path: &Path) -> Result<()> {
        fs_err::write(path, serde_json::to_vec(self)?)?;
        fs_err::write(
            path.with_extension("bin"),
            bytemuck::cast_slice(&self.expected),
        )?;
        Ok(())
    }

    pub fn load(path: &Path) -> Result<Self> {
        Ok(Self {
            expected: bytemuck::pod_collect_to_vec(&fs_err::read(path.with_extension("bin"))?),
            ..serde_json::from_slice(&fs_err::read(path)?)?
        })
    }
}
