//! Compiles a plan, doing no more than its changes need.
//!
//! | What changed | What runs |
//! |---|---|
//! | nothing | nothing |
//! | the last crate's sources or variables, or a link option | its recorded rustc call, and a link of each slice that changed |
//! | anything else | cargo for the dependencies, then that call |
//!
//! With `--no-fast-path`, cargo runs every time and compiles the last crate itself.

use super::Engine;
use super::stamp::{Stamp, Stored};
use crate::compile::prepare::{self, Prepared};
use crate::compile::{Compiler, Explainer, StateDir, flags, shader_variables};

use crate::fingerprint::{Input, InputSet, Inputs, LockedPackage, Snapshot};
use crate::link::{self, Link, Linked, Shaders};
use crate::resolve::Plan;
use crate::util::{Context, Error, ErrorKind, Event, Lock, Result, TOOL_ID, files};
use std::collections::BTreeSet;
use std::fmt;

use std::time::SystemTime;

pub(super) type OnUnoptimised<'a> = Option<&'a dyn Fn(Shaders)>;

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
        let shaders = shaders(&self.context, plan, on_unoptimised)
            .map_err(|error| self.explain_full_disk(plan, error))?;
        self.warn_of_embedded_sources(plan, &shaders);
        Ok(shaders)
    }
}

/// Fills the slice cache for hot reload, so that the first edit is as quick as later ones. `shaders`
/// came from a build that linked the module whole. Any error is left for that edit to report.
#[cfg(feature = "watch")]
pub(super) fn link_ahead(context: &Context, plan: &Plan, shaders: &Shaders) {
    let entry_points = shaders
        .modules
        .iter()
        .map(|module| module.entry_points.len())
        .sum();
    let context = &context.silent();
    if shaders.origin == crate::link::Origin::Fresh
        && crate::link::is_merged_for_hot_reload(&plan.settings, &context.options, entry_points)
        && let Ok(state) = StateDir::lock(context, plan)
        && let Some(prepared) = files::read_sealed::<Prepared>(&state.dir.join("prepared.json"))
    {
        let _ = Link::new(context, plan, &prepared, &state).run(&mut Vec::new(), None);
    }
}

/// Compiles the plan, or returns the last result if nothing has changed.
fn shaders(context: &Context, plan: &Plan, on_unoptimised: OnUnoptimised<'_>) -> Result<Shaders> {
    link::check_settings(&plan.settings)?;
    let state = StateDir::lock(context, plan)?;
    let result = if context.options.no_fast_path || context.options.wants_json() {
        through_cargo(context, plan, &state)
    } else {
        fast(context, plan, &state, on_unoptimised)
    };
    result.map_err(|error| match error.kind() {
        ErrorKind::NoEntryPoints => Error::new(ErrorKind::NoEntryPoints, format!("`{}` has no entry point", plan.package.name))
            .with_help("mark a public function with a stage, such as `#[spirv(fragment)]`; those of a dependency are linked once it is used, as in `use dependency as _;`").attach(error.attached::<InputSet>().flatten().cloned().collect::<InputSet>()),
        _ => error,
    })
}

fn fast(
    context: &Context,
    plan: &Plan,
    state: &StateDir,
    on_unoptimised: OnUnoptimised<'_>,
) -> Result<Shaders> {
    let report = |reason: Reason<'_>| {
        context.emit(Event::Detail(
            "Dirty",
            &format!("{}: {reason}", plan.label()),
        ))
    };
    let (kept, leases) = last_prepared(context, state)?;
    match kept
        .as_ref()
        .map(|prepared| (prepared, needs_cargo(context, plan, prepared)))
    {
        None => report(Reason::NeverBuilt),
        Some((_, Some(reason))) => report(reason),
        Some((prepared, None)) => {
            prepared
                .warnings
                .iter()
                .for_each(|text| context.emit(Event::Diagnostic(text)));
            if let Some(shaders) = reuse(context, plan, state, prepared, &report) {
                return shaders;
            }
            context.emit(Event::Status(
                "Compiling",
                &format!("{} ({})", plan.label(), plan.package.dir.display()),
            ));
            let result = relink(context, plan, state, prepared, on_unoptimised);
            // Another build in this target directory may have replaced a library meanwhile.
            match prepared.tools.changed(context) {
                None => return result,
                Some(input) => report(Reason::Changed(input)),
            }
        }
    }
    drop(leases);

    loop {
        let compiler = Compiler::for_modules(context, plan)?;
        let prepared = prepare_anew(&compiler, state)?;
        let result = relink(context, plan, state, &prepared, on_unoptimised);
        match prepared.tools.changed(context) {
            None => return result,
            Some(input) => report(Reason::Changed(input)),
        }
    }
}

/// What the last cargo run left, and leases on the cache entries that it needs.
fn last_prepared(context: &Context, state: &StateDir) -> Result<(Option<Prepared>, Vec<Lock>)> {
    let kept = files::read_sealed::<Prepared>(&state.dir.join("prepared.json"))
        .filter(|prepared| prepared.tool == TOOL_ID);
    let leases = kept
        .iter()
        .flat_map(|prepared| &prepared.entries)
        .map(|entry| entry.lease(context))
        .collect::<Result<Vec<_>>>()?;
    Ok((kept, leases))
}

fn prepare_anew(compiler: &Compiler, state: &StateDir) -> Result<Prepared> {
    files::remove(&state.dir.join("prepared.json"))?;
    let prepared = prepare::deferred(compiler, state)?;
    files::write_sealed(&state.dir.join("prepared.json"), &prepared)?;
    Ok(prepared)
}

/// A recorded call that is up to date, and the leases to hold while it is used.
pub(super) fn prepared(
    context: &Context,
    plan: &Plan,
    state: &StateDir,
) -> Result<(Prepared, Vec<Lock>)> {
    if let (Some(kept), leases) = last_prepared(context, state)?
        && needs_cargo(context, plan, &kept).is_none()
    {
        return Ok((kept, leases));
    }
    let compiler = Compiler::for_modules(context, plan)?;
    let prepared = prepare_anew(&compiler, state)?;
    Ok((prepared, last_prepared(context, state)?.1))
}

/// Why a shader is built again.
enum Reason<'a> {
    NeverBuilt,
    Asked,
    Manifests,
    LinkOptions,
    Damaged,
    Changed(&'a Input),
}

impl fmt::Display for Reason<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::NeverBuilt => f.write_str("it has no finished build with these settings"),
            Self::Asked => f.write_str("`rebuild-codegen` is set"),
            Self::Manifests => {
                f.write_str("a manifest, the lockfile or cargo's configuration changed")
            }
            Self::LinkOptions => f.write_str("a link option changed"),
            Self::Damaged => f.write_str("its last result is missing or damaged"),
            Self::Changed(input) => write!(f, "{input} changed"),
        }
    }
}

fn needs_cargo<'a>(context: &Context, plan: &Plan, prepared: &'a Prepared) -> Option<Reason<'a>> {
    if plan.settings.rebuild_codegen {
        return Some(Reason::Asked);
    }
    if prepared.manifests_digest != plan.manifests_digest {
        return Some(Reason::Manifests);
    }
    prepared
        .inputs
        .changed(context)
        .or_else(|| prepared.tools.changed(context))
        .map(Reason::Changed)
}

fn link_options(context: &Context, plan: &Plan) -> Vec<String> {
    [
        flags::link_arguments(&plan.settings),
        vec![format!(
            "{:?}",
            (&plan.settings.emit, &plan.settings.runs_on)
        )],
        Vec::from_iter(link::wgpu_version(context, &plan.settings).map(|it| it.to_string())),
        vec![plan.settings.debug_info().to_string()],
    ]
    .concat()
}

/// The last result, if it still holds.
fn reuse(
    context: &Context,
    plan: &Plan,
    state: &StateDir,
    prepared: &Prepared,
    report: &dyn Fn(Reason<'_>),
) -> Option<Result<Shaders>> {
    let dirty = |reason: Reason<'_>| {
        report(reason);
        None
    };
    let Some(stamp) = files::read_sealed::<Stamp>(&state.dir.join("stamp.json"))
        .filter(|stamp| stamp.prepared == prepared.id)
    else {
        return dirty(Reason::NeverBuilt);
    };
    if stamp.options != link_options(context, plan) {
        return dirty(Reason::LinkOptions);
    }
    if let Some(input) = stamp.inputs.changed(context) {
        return dirty(Reason::Changed(input));
    }
    let Some(stored) = stamp.shaders else {
        let read: InputSet = prepared
            .inputs
            .inputs()
            .chain(stamp.inputs.inputs())
            .cloned()
            .collect();
        return Some(Err(Error::new(ErrorKind::NoEntryPoints, "").attach(read)));
    };
    let read = prepared.inputs.inputs().chain(stamp.inputs.inputs());
    let inputs = inputs_of(context, plan, read, &prepared.packages);
    let Some(shaders) = stored.read(state, inputs, prepared.built_with.clone()) else {
        return dirty(Reason::Damaged);
    };
    stamp
        .warnings
        .iter()
        .for_each(|text| context.emit(Event::Diagnostic(text)));
    Some(Ok(shaders))
}

/// Repeats the recorded call, and stamps its result.
fn relink(
    context: &Context,
    plan: &Plan,
    state: &StateDir,
    prepared: &Prepared,
    on_unoptimised: OnUnoptimised<'_>,
) -> Result<Shaders> {
    let (link, began, mut warnings) = (
        Link::new(context, plan, prepared, state),
        SystemTime::now(),
        Vec::new(),
    );
    let deliver = |linked: Linked| {
        let own = prepared.call_inputs(context, plan, link.dep_info());
        let inputs = inputs_of(
            context,
            plan,
            prepared.inputs.inputs().chain(&own),
            &prepared.packages,
        );
        // Any error is reported for the optimised modules, if it holds for them too.
        if let (Some(deliver), Ok(shaders)) = (
            on_unoptimised,
            link.shaders(linked, inputs, &mut Vec::new()),
        ) {
            deliver(shaders);
        }
    };
    let linked = link.run(&mut warnings, on_unoptimised.and(Some(&deliver)));
    let own = Snapshot::since(
        context,
        began,
        prepared.call_inputs(context, plan, link.dep_info()),
    );
    let read: InputSet = prepared
        .inputs
        .inputs()
        .chain(own.inputs())
        .cloned()
        .collect();

    let is_merged = linked.as_ref().is_ok_and(|linked| linked.is_merged);
    let result = linked.and_then(|linked| {
        link.shaders(
            linked,
            inputs_of(context, plan, &read, &prepared.packages),
            &mut warnings,
        )
    });
    if let Some(linked) = entry_point_names(&result) {
        let explainer = Explainer::new(context, plan);
        warnings.extend(explainer.warn_of_left_out(&prepared.call, own.inputs(), &linked));
    }
    let shaders = match &result {
        // A merged module is not stamped, because other builds must get the one that is linked whole.
        Ok(_) if is_merged => return result,
        Ok(shaders) => Some(Stored::write(state, shaders)?),
        Err(error) if error.kind() == ErrorKind::NoEntryPoints => None,
        Err(_) => return result.map_err(|error| error.attach(read)),
    };
    let stamp = Stamp {
        prepared: prepared.id.clone(),
        options: link_options(context, plan),
        inputs: own,
        warnings,
        shaders,
    };
    files::write_sealed(&state.dir.join("stamp.json"), &stamp)?;
    result.map_err(|error| error.attach(read))
}

/// The plain route: cargo compiles the shader crate too.
fn through_cargo(context: &Context, plan: &Plan, state: &StateDir) -> Result<Shaders> {
    let compiler = Compiler::for_modules(context, plan)?;
    let cargo = || {
        prepare::cargo_rustc(
            &compiler,
            state,
            Some(&flags::link_arguments(&plan.settings)),
        )
    };
    let run = context.timed("cargo", &plan.package.name, cargo)?;
    let prepared = &prepare::describe(&compiler, state, &run);
    let result = run
        .units
        .result
        .as_ref()
        .ok_or_else(|| Error::new(ErrorKind::Compile, "cargo reported no module"))?;
    let inputs = inputs_of(context, plan, prepared.inputs.inputs(), &prepared.packages);
    let link = Link::new(context, plan, prepared, state);
    let shaders = link.shaders(link.read(result)?, inputs, &mut Vec::new());
    if let Some(linked) = entry_point_names(&shaders) {
        let own = run
            .units
            .inputs
            .get(&plan.package.name)
            .into_iter()
            .flatten();
        Explainer::new(context, plan).warn_of_left_out(&prepared.call, own, &linked);
    }
    shaders
}

/// The entry points that were linked, if the crate compiled.
fn entry_point_names(result: &Result<Shaders>) -> Option<Vec<&str>> {
    match result {
        Ok(shaders) => {
            let entry_points = shaders
                .modules
                .iter()
                .flat_map(|module| &module.entry_points);
            Some(entry_points.map(|entry_point| &*entry_point.name).collect())
        }
        Err(error) => (error.kind() == ErrorKind::NoEntryPoints).then(Vec::new),
    }
}

/// The public view of what a compile `read`.
pub(super) fn inputs_of<'a>(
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
