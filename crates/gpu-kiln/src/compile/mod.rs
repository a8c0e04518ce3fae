//! Runs cargo and rustc for the SPIR-V target.
//!
//! A compile has two halves. In [`prepare`], cargo builds the dependencies, and the shim records
//! the rustc call for the shader crate instead of running it. [`replay`] runs that call, as often
//! as the shader crate is edited.

pub(crate) mod checks;
mod compiler;
pub(crate) mod cpu_tests;
mod explain;
mod failure;
mod features;
pub(crate) mod flags;
mod incremental;
mod last_crate;
mod macros;
mod messages;
pub(crate) mod path_libraries;
pub(crate) mod prepare;
mod relay;
pub(crate) mod replay;
pub(crate) mod run;
mod shared_units;
mod state_dir;
mod units;
pub(crate) mod vendored;

pub use compiler::{BuiltWith, Compiler};
pub(crate) use explain::Explainer;
pub(crate) use failure::due_to;
pub(crate) use last_crate::LastCrate;
pub(crate) use messages::Messages;
pub(crate) use state_dir::StateDir;

use crate::cargo::Environment;
use crate::cargo::config::Config;
use crate::fingerprint::{Input, Inputs, LockedPackage};
use crate::resolve::Plan;
use crate::util::Context;
use std::collections::{BTreeMap, BTreeSet};

/// The value that `env!` has for each of `names` in the plan's crates.
pub(crate) fn shader_variables<'a>(
    context: &Context,
    plan: &Plan,
    names: impl IntoIterator<Item = &'a String>,
) -> BTreeMap<String, Option<String>> {
    let config = Config::load(context, &plan.config_dir);
    let environment = Environment::new(context);
    let with_value = |name: &String| (name.clone(), config.variable(name, environment.get(name)));
    names.into_iter().map(with_value).collect()
}

/// The public view of what a compile `read`.
pub(crate) fn inputs_of<'a>(
    context: &Context,
    plan: &Plan,
    read: impl IntoIterator<Item = &'a Input>,
    packages: &BTreeSet<LockedPackage>,
) -> Inputs {
    let (mut inputs, mut variables) = (Inputs::default(), Vec::new());
    for input in read {
        match input {
            Input::Variable(name) => variables.push(name),
            _ => inputs.add([input.clone()]),
        }
    }
    inputs.variables = shader_variables(context, plan, variables);
    inputs.packages.clone_from(packages);
    inputs
}
