//! Compiles a plan, doing no more than its changes need.
//!
//! | What changed | What runs |
//! |---|---|
//! | nothing | nothing |
//! | the last crate's sources or variables, or a link option | its recorded rustc call, and a link of each slice that changed |
//! | the sources of a library at a path | its recorded call, those of the libraries that use it, and then the same |
//! | anything else | cargo for the dependencies, then that call |

pub(super) mod dependencies;
mod stamp;
mod stored;

use super::Engine;
use crate::compile::prepare::Prepared;
use crate::compile::{Explainer, Messages, StateDir};
use crate::fingerprint::{InputSet, Snapshot};
pub(super) use crate::link::OnUnoptimised;
use crate::link::{self, CrateBuild, Origin, Shaders};
use crate::resolve::Plan;
use crate::util::{Context, Error, ErrorKind, Event, Result};
use dependencies::Dependencies;
use stamp::Stamp;
use std::time::SystemTime;

impl Engine {
    /// Compiles the plan, whatever its `mode` is.
    pub fn compile(&self, plan: &Plan) -> Result<Shaders> {
        self.compile_with(plan, None)
    }

    /// Like [`compile`](Self::compile). If spirv-opt is slow, `on_unoptimised` gets valid shaders sooner.
    pub(super) fn compile_with(
        &self,
        plan: &Plan,
        on_unoptimised: OnUnoptimised<'_>,
    ) -> Result<Shaders> {
        shaders(&self.context, plan, on_unoptimised).map_err(|error| match error.kind() {
            ErrorKind::NoEntryPoints => no_entry_points(plan, &error),
            _ => self.explain_full_disk(plan, error),
        })
    }
}

pub(super) fn no_entry_points(plan: &Plan, error: &Error) -> Error {
    let message = format!("`{}` has no entry point", plan.package.name);
    let read = InputSet::from_iter(error.attached::<InputSet>().flatten().cloned());
    Error::new(ErrorKind::NoEntryPoints, message)
        .with_help("mark a public function with a stage, such as `#[spirv(fragment)]`; those of a dependency are linked once it is used, as in `use dependency as _;`")
        .attach(read)
}

/// Compiles the plan, or returns the last result if nothing has changed.
fn shaders(context: &Context, plan: &Plan, on_unoptimised: OnUnoptimised<'_>) -> Result<Shaders> {
    link::check_settings(&plan.settings)?;
    let state = &StateDir::lock(context, plan)?;
    loop {
        let dependencies = Dependencies::get(context, plan, state)?;
        let prepared = &dependencies.prepared;
        let reused =
            (dependencies.is_unchanged).then(|| Stamp::reuse(context, plan, state, prepared));
        let result = match reused.flatten() {
            Some(result) => result,
            None => {
                if !dependencies.has_run_cargo {
                    let subject = format!("{} ({})", plan.label(), plan.package.dir.display());
                    context.emit(Event::Status("Compiling", &subject));
                }
                let result = compile(context, plan, state, prepared, on_unoptimised);
                // Another build in this target directory may have replaced a library meanwhile.
                if prepared.tools.changed(context).is_some() {
                    continue;
                }
                result
            }
        };
        let messages = Messages::new(context, plan, prepared);
        if let (Ok(shaders), true) = (&result, context.options.message_format.has_json()) {
            let listing = stored::write_listing(state, plan, shaders)?;
            messages.show_artifact(&listing, shaders.origin == Origin::Fresh);
        }
        messages.finish(result.is_ok());
        return result;
    }
}

/// Repeats the recorded call, and stamps its result.
fn compile(
    context: &Context,
    plan: &Plan,
    state: &StateDir,
    prepared: &Prepared,
    on_unoptimised: OnUnoptimised<'_>,
) -> Result<Shaders> {
    let build = CrateBuild::new(context, plan, prepared, state)?;
    let began = SystemTime::now();
    let result = link::build(&build, on_unoptimised);
    let own = Snapshot::since(context, began, build.own_inputs().iter().cloned());
    let read = prepared.read_with(own.inputs());
    let shaders = match &result {
        Ok(built) => Some(&built.shaders),
        Err(error) if error.kind() == ErrorKind::NoEntryPoints => None,
        Err(_) => return result.map(|it| it.shaders).map_err(|it| it.attach(read)),
    };

    let modules = shaders.iter().flat_map(|shaders| &shaders.modules);
    let linked = Vec::from_iter(modules.flat_map(|it| &it.entry_points).map(|it| &*it.name));
    let left_out = Explainer::new(context, plan).left_out(&prepared.call, own.inputs(), &linked);
    left_out.into_iter().for_each(|it| build.messages.show(it));
    let warnings = build.messages.shown().clone();
    Stamp::write(context, plan, state, prepared, own, warnings, shaders)?;
    result.map(|it| it.shaders).map_err(|it| it.attach(read))
}
