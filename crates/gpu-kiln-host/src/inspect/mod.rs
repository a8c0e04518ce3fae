//! Says what an entry point became, by Rust function and line.

mod code;
mod driver;
mod memory;
mod text;

pub use driver::{Statistic, driver_statistics};
pub use text::Language;

use crate::program::{Program, Purpose, Wanted};
use anyhow::{Result, ensure};
use code::Code;
use gpu_kiln::interface::Stage;
use gpu_kiln::{Engine, Plan, Trace};
use gpu_kiln_ir::Module;
use serde::Serialize;
use std::collections::BTreeMap;
use std::path::PathBuf;
use std::sync::OnceLock;

/// A line of Rust.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize)]
pub struct Origin {
    /// The function that it is in.
    pub function: String,
    /// Its file.
    pub file: String,
    /// Its number. 0 is for code that has no line.
    pub line: u32,
}

/// What some code became.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize)]
pub struct Cost {
    /// SPIR-V instructions, without declarations and labels.
    pub instructions: usize,
    /// Checks of an index or a range that can still fail.
    pub bounds_checks: usize,
    /// Other checks that can, such as that of a divisor or an `unwrap`.
    pub other_checks: usize,
    /// Bytes of each thread's variables that are not plain values, such as an array with a variable index.
    pub local_bytes: u64,
    /// Bytes of workgroup memory.
    pub workgroup_bytes: u64,
}

impl<'a> std::iter::Sum<&'a Self> for Cost {
    fn sum<I: Iterator<Item = &'a Self>>(costs: I) -> Self {
        costs.fold(Self::default(), |sum, it| Self {
            instructions: sum.instructions + it.instructions,
            bounds_checks: sum.bounds_checks + it.bounds_checks,
            other_checks: sum.other_checks + it.other_checks,
            local_bytes: sum.local_bytes + it.local_bytes,
            workgroup_bytes: sum.workgroup_bytes + it.workgroup_bytes,
        })
    }
}

/// One entry point, as it ships.
pub struct Inspection {
    /// Its module.
    pub program: Program,
    /// What each line became. A line has the library code that it calls, and memory counts where it is first used.
    pub lines: BTreeMap<Origin, Cost>,
    /// The line of the instruction at each byte offset.
    origins: BTreeMap<usize, Origin>,
    wgsl_origins: Vec<Option<usize>>,
    source_dir: PathBuf,
}

/// Compiles and examines the entry point `name`, or else all.
pub fn inspect(
    engine: &Engine,
    plan: &Plan,
    name: Option<&str>,
    language: Option<Language>,
) -> Result<Vec<Inspection>> {
    let plan = Purpose::Read {
        has_wgsl: language == Some(Language::Wgsl),
    }
    .plan(plan)?;
    let choose = |all: &[(Stage, String)]| match name {
        Some(_) => Wanted { name, stages: &[] }
            .find(all)
            .map(|index| vec![index]),
        None => Ok(Vec::from_iter(0..all.len())),
    };
    let seen = OnceLock::new();
    let (shaders, traces) = engine.trace_entry_points(&plan, &|all| {
        choose(seen.get_or_init(|| all.to_vec())).unwrap_or_default()
    })?;
    seen.get().map(|all| choose(all)).transpose()?;
    ensure!(
        !traces.is_empty(),
        "`inspect` needs a crate that is linked by slices, and so rust-gpu 0.10 or later"
    );
    let entries = shaders.modules.iter().flat_map(|it| &it.entry_points);
    (entries.zip(traces).map(|(entry, trace)| {
        Inspection::new(Program::of(&shaders, entry.stage, &entry.name)?, trace)
    }))
    .collect()
}

fn parse(spirv: &[u8]) -> Result<Module> {
    Ok(Module::parse(spirv).map_err(gpu_kiln_spirv::Error::from)?)
}

impl Inspection {
    fn new(program: Program, trace: Trace) -> Result<Self> {
        let (shipped, with_lines) = (parse(&program.spirv)?, parse(&trace.with_lines)?);
        let unknown = Origin {
            function: program.entry.name.clone(),
            ..Origin::default()
        };
        let code = Code::of(&shipped).with_origins_of(&Code::of(&with_lines), &unknown);
        let mut lines = BTreeMap::<Origin, Cost>::new();
        for (_, origin) in code.iter().filter(|(inst, _)| code::is_executed(inst)) {
            lines.entry(origin.clone()).or_default().instructions += 1;
        }
        memory::add_variables(&shipped, &code, &mut lines);
        if !trace.with_panics.is_empty() {
            for check in code::checks(&parse(&trace.with_panics)?) {
                let cost = lines
                    .entry(check.origin.unwrap_or_else(|| unknown.clone()))
                    .or_default();
                match check.is_of_bounds {
                    true => cost.bounds_checks += 1,
                    false => cost.other_checks += 1,
                }
            }
        }
        let offsets = code::offsets(&program.spirv, &shipped);
        Ok(Self {
            origins: BTreeMap::from_iter(
                offsets
                    .into_iter()
                    .zip(code.into_iter().map(|(_, origin)| origin)),
            ),
            wgsl_origins: trace.wgsl_origins,
            source_dir: trace.source_dir,
            program,
            lines,
        })
    }

    /// What all of it became.
    pub fn total(&self) -> Cost {
        self.lines.values().sum()
    }

    /// All of it as JSON.
    pub fn to_json(&self) -> serde_json::Value {
        #[derive(Serialize)]
        struct Line<'a> {
            #[serde(flatten)]
            origin: &'a Origin,
            #[serde(flatten)]
            cost: &'a Cost,
        }
        let lines = Vec::from_iter(
            self.lines
                .iter()
                .map(|(origin, cost)| Line { origin, cost }),
        );
        let entry = &self.program.entry;
        serde_json::json!({ "entry_point": entry.name, "stage": entry.stage, "total": self.total(), "lines": lines })
    }
}
