//! Cargo's other subcommands, for the SPIR-V target.

use super::Engine;
use crate::compile::{Compiler, Messages, StateDir, inputs_of, prepare, replay, run};
use crate::fingerprint::Inputs;
use crate::resolve::Plan;
use crate::util::Result;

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
        let run = Compiler::install(&self.context, plan, components).and_then(|compiler| {
            run::run(&compiler, subcommand, |cargo| {
                cargo.args(args);
                Ok(())
            })
        });
        let run = run.map_err(|error| self.explain_full_disk(plan, error))?;
        Ok(inputs_of(
            &self.context,
            plan,
            run.inputs.inputs(),
            &run.units.packages,
        ))
    }

    /// The plan's library with its macros expanded, as the SPIR-V target sees it.
    pub fn expand(&self, plan: &Plan) -> Result<String> {
        let state = StateDir::lock(&self.context, plan)?;
        let prepared = prepare::run(&Compiler::for_modules(&self.context, plan)?, &state)?;
        let messages = Messages::new(&self.context, plan, &prepared);
        let expanded = replay::expand(&messages, &state);
        messages.finish(expanded.is_ok());
        expanded
    }
}
