//! Cargo's other subcommands, for the SPIR-V target.

use super::{Compiler, link, prepare, run};
use crate::snapshot::Input;
use crate::{Engine, Inputs, Plan, Result};

/// A cargo subcommand that looks at a shader crate without making modules.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Analysis {
    /// `cargo check`.
    Check,
    /// `cargo clippy`.
    Clippy,
    /// `cargo doc`.
    Doc,
}

impl Engine {
    /// Runs `analysis` on the plan's library, with `args` after the engine's own. Returns the
    /// files that it read.
    pub fn analyse(&self, plan: &Plan, analysis: Analysis, args: &[String]) -> Result<Inputs> {
        let (subcommand, components): (_, &[&str]) = match analysis {
            Analysis::Check => ("check", &[]),
            Analysis::Clippy => ("clippy", &["clippy"]),
            Analysis::Doc => ("doc", &[]),
        };
        let compiler = Compiler::install(self, plan, components)?;
        let run = run::run(&compiler, subcommand, |cargo| {
            cargo.args(args);
            Ok(())
        })?;
        Ok(Inputs {
            files: run.sources.inputs().flat_map(Input::files).collect(),
            packages: run.units.packages,
            ..Inputs::default()
        })
    }

    /// The plan's library with its macros expanded, as the SPIR-V target sees it.
    pub fn expand(&self, plan: &Plan) -> Result<String> {
        let state = super::State::lock(self, plan)?;
        let prepared = prepare::deferred(&Compiler::for_modules(self, plan)?, &state)?;
        link::expand(self, plan, &prepared, &state)
    }
}
