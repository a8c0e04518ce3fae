//! Has cargo build the dependencies and record the last crate's call, unless nothing has changed.

use crate::compile::prepare::{self, Prepared};
use crate::compile::{Compiler, StateDir, path_libraries};
use crate::resolve::Plan;
use crate::util::{Context, Event, Lock, Result, TOOL_ID, files};

const FILE: &str = "prepared.json";

/// A recorded call that is up to date.
pub(in crate::ops) struct Dependencies {
    pub prepared: Prepared,
    /// Whether it is the call that the last build used.
    pub is_unchanged: bool,
    pub has_run_cargo: bool,
    /// While these are held, the cache keeps what the call needs.
    _leases: Vec<Lock>,
}

impl Dependencies {
    pub(in crate::ops) fn get(context: &Context, plan: &Plan, state: &StateDir) -> Result<Self> {
        let new = |prepared: Prepared, is_unchanged, has_run_cargo| -> Result<Self> {
            let leases = prepared.entries.iter().map(|entry| entry.lease(context));
            Ok(Self {
                _leases: leases.collect::<Result<_>>()?,
                prepared,
                is_unchanged,
                has_run_cargo,
            })
        };
        let path = state.dir.join(FILE);
        let has_json = context.options.message_format.has_json();
        let mut kept = (last(state).map(|prepared| new(prepared, true, has_json))).transpose()?;
        if let Some(reason) = why_outdated(context, plan, kept.as_ref().map(|it| &it.prepared)) {
            report_dirty(context, plan, &reason);
            let outdated = kept.take().filter(|it| {
                !has_json
                    && needs_cargo(context, plan, &it.prepared).is_none()
                    && path_libraries::suffice(context, &it.prepared)
            });
            if let Some(outdated) = outdated {
                files::remove(&path)?;
                if let Some(prepared) =
                    path_libraries::recompile(context, plan, state, outdated.prepared)?
                {
                    files::write_sealed(&path, &prepared)?;
                    kept = Some(new(prepared, false, false)?);
                }
            }
        }
        if let Some(kept) = kept.take_if(|_| !has_json) {
            let warnings = kept.prepared.warnings.iter();
            warnings.for_each(|text| context.emit(Event::Diagnostic(text)));
            return Ok(kept);
        }

        // With JSON messages cargo always runs, because the messages of dependencies are its own.
        let compiler = Compiler::for_modules(context, plan)?;
        files::remove(&path)?;
        let prepared = prepare::run(&compiler, state)?;
        let dependencies = match kept.filter(|it| it.prepared.tools.changed(context).is_none()) {
            Some(kept) => kept,
            None => new(prepared, false, true)?,
        };
        files::write_sealed(&path, &dependencies.prepared)?;
        Ok(dependencies)
    }
}

/// What the last cargo run left.
fn last(state: &StateDir) -> Option<Prepared> {
    files::read_sealed::<Prepared>(&state.dir.join(FILE)).filter(|it| it.tool == TOOL_ID)
}

/// Why the last call is out of date, if it is.
fn why_outdated(context: &Context, plan: &Plan, last: Option<&Prepared>) -> Option<String> {
    let Some(last) = last else {
        return Some("it has no finished build with these settings".to_owned());
    };
    needs_cargo(context, plan, last)
        .map(str::to_owned)
        .or_else(|| {
            let changed = (last.inputs.changed(context)).or_else(|| last.tools.changed(context));
            changed.map(|input| format!("{input} changed"))
        })
}

/// Why cargo must run, whichever sources have changed.
fn needs_cargo(context: &Context, plan: &Plan, last: &Prepared) -> Option<&'static str> {
    if context.options.no_fast_path {
        Some("`--no-fast-path` is given")
    } else if plan.settings.rebuild_codegen {
        Some("`rebuild-codegen` is set")
    } else {
        (last.manifests_digest != plan.manifests_digest)
            .then_some("a manifest, the lockfile or cargo's configuration changed")
    }
}

/// Says why the shader is built again.
pub(super) fn report_dirty(context: &Context, plan: &Plan, reason: &str) {
    let text = format!("{}: {reason}", plan.label());
    context.emit(Event::Detail("Dirty", &text));
}
