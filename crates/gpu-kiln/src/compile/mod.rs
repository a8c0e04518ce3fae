//! Compiles a plan, doing no more than its changes need.
//!
//! | What changed | What runs |
//! |---|---|
//! | nothing | nothing |
//! | the last crate's sources or variables, or a link option | its recorded rustc call |
//! | anything else | cargo for the dependencies, then that call |
//!
//! With `--no-fast-path`, cargo runs every time and compiles the last crate itself.

mod analysis;
mod collect;
mod compiler;
pub(crate) mod dep_info;
mod features;
mod finish;
mod flags;
mod ledger;
mod link;
mod paths;
mod pool;
mod prepare;
mod run;
mod stamp;
mod units;
mod wgsl;

pub use analysis::Analysis;
pub use compiler::Compiler;

use crate::cache::lock::Lock;
use crate::cargo::Environment;
use crate::cargo::config::Config;
use crate::snapshot::{Input, Snapshot};
use crate::{Engine, Error, ErrorKind, Event, Plan, Result, Shaders, env, files, hash, shim};
use collect::Written;
use dep_info::DepInfo;
use finish::Finish;
use prepare::Prepared;
use stamp::{Stamp, Stored};
use std::collections::BTreeMap;
use std::fmt;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

/// Compiles the plan, or returns the last result if nothing has changed.
pub(crate) fn shaders(engine: &Engine, plan: &Plan) -> Result<Shaders> {
    let state = State::lock(engine, plan)?;
    let result = if engine.request.no_fast_path || engine.request.wants_json() {
        through_cargo(engine, plan, &state)
    } else {
        fast(engine, plan, &state)
    };
    result.map_err(|error| match error.kind() {
        ErrorKind::NoEntryPoints => Error::new(ErrorKind::NoEntryPoints, format!("`{}` has no entry point", plan.package.name))
            .with_help("mark a public function with a stage, such as `#[spirv(fragment)]`; those of a dependency are linked once it is used, as in `use dependency as _;`"),
        _ => error,
    })
}

fn fast(engine: &Engine, plan: &Plan, state: &State) -> Result<Shaders> {
    let say = |reason: Reason<'_>| {
        engine.emit(Event::Detail(
            "Dirty",
            &format!("{}: {reason}", plan.label()),
        ))
    };
    let kept = files::read_sealed::<Prepared>(&state.dir.join("prepared.json"));
    let leases = kept
        .iter()
        .flat_map(|prepared| &prepared.entries)
        .map(|entry| entry.lease(engine))
        .collect::<Result<Vec<_>>>()?;
    match kept
        .as_ref()
        .map(|prepared| (prepared, needs_cargo(engine, plan, prepared)))
    {
        None => say(Reason::NeverBuilt),
        Some((_, Some(reason))) => say(reason),
        Some((prepared, None)) => {
            prepared
                .warnings
                .iter()
                .for_each(|text| engine.emit(Event::Diagnostic(text)));
            if let Some(shaders) = reuse(engine, plan, state, prepared, &say) {
                return shaders;
            }
            engine.emit(Event::Status(
                "Compiling",
                &format!("{} ({})", plan.label(), plan.package.dir.display()),
            ));
            let result = relink(engine, plan, state, prepared);
            // Another build in this target directory may have replaced a library meanwhile.
            match prepared.tools.changed(engine) {
                None => return result,
                Some(input) => say(Reason::Changed(input)),
            }
        }
    }
    drop(leases);

    loop {
        let compiler = Compiler::for_modules(engine, plan)?;
        files::remove(&state.dir.join("prepared.json"))?;
        let prepared = prepare::deferred(&compiler, state)?;
        files::write_sealed(&state.dir.join("prepared.json"), &prepared)?;
        let result = relink(engine, plan, state, &prepared);
        match prepared.tools.changed(engine) {
            None => return result,
            Some(input) => say(Reason::Changed(input)),
        }
    }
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

fn needs_cargo<'a>(engine: &Engine, plan: &Plan, prepared: &'a Prepared) -> Option<Reason<'a>> {
    if plan.settings.rebuild_codegen {
        return Some(Reason::Asked);
    }
    if prepared.manifests_digest != plan.manifests_digest {
        return Some(Reason::Manifests);
    }
    prepared
        .sources
        .changed(engine)
        .or_else(|| prepared.tools.changed(engine))
        .map(Reason::Changed)
}

fn link_options(plan: &Plan) -> Vec<String> {
    [
        flags::link_arguments(&plan.settings),
        plan.settings.emit.clone(),
    ]
    .concat()
}

/// The last result, if it still holds.
fn reuse(
    engine: &Engine,
    plan: &Plan,
    state: &State,
    prepared: &Prepared,
    say: &dyn Fn(Reason<'_>),
) -> Option<Result<Shaders>> {
    let dirty = |reason: Reason<'_>| {
        say(reason);
        None
    };
    let Some(stamp) = files::read_sealed::<Stamp>(&state.dir.join("stamp.json"))
        .filter(|stamp| stamp.prepared == prepared.id)
    else {
        return dirty(Reason::NeverBuilt);
    };
    if stamp.options != link_options(plan) {
        return dirty(Reason::LinkOptions);
    }
    if let Some(input) = stamp.sources.changed(engine) {
        return dirty(Reason::Changed(input));
    }
    let Some(stored) = stamp.shaders else {
        return Some(Err(Error::new(ErrorKind::NoEntryPoints, "")));
    };
    let Some(shaders) = stored.read(state) else {
        return dirty(Reason::Damaged);
    };
    stamp
        .warnings
        .iter()
        .for_each(|text| engine.emit(Event::Diagnostic(text)));
    Some(Ok(shaders))
}

/// Repeats the recorded call, and stamps its result.
fn relink(engine: &Engine, plan: &Plan, state: &State, prepared: &Prepared) -> Result<Shaders> {
    let finish = Finish {
        engine,
        plan,
        prepared,
        state,
    };
    let (out_dir, began) = (state.dir.join("out"), SystemTime::now());
    let linked = link::link(
        engine,
        plan,
        prepared,
        &flags::link_arguments(&plan.settings),
        &out_dir,
    );
    // Rustc writes this before it generates code, so a failed call often has one too.
    let dep_info = files::list(&out_dir)
        .into_iter()
        .find(|path| files::name(path).ends_with(".d"))
        .map(fs_err::read_to_string)
        .transpose()?;
    let sources = dep_info.map(|text| finish.sources(DepInfo::parse(&text), began));
    let read: Vec<PathBuf> = sources
        .iter()
        .chain([&prepared.sources])
        .flat_map(Snapshot::inputs)
        .flat_map(Input::files)
        .collect();

    let warnings = linked
        .as_ref()
        .map(|linking| linking.warnings.clone())
        .unwrap_or_default();
    let result = linked.and_then(|linking| {
        finish.shaders(
            &Written::read(&linking.result)?,
            &sources.clone().unwrap_or_default(),
        )
    });
    let shaders = match &result {
        Ok(shaders) => Some(Stored::write(state, shaders)?),
        Err(error) if error.kind() == ErrorKind::NoEntryPoints => None,
        Err(_) => return result.map_err(|error| error.with_files(read)),
    };
    if let Some(sources) = sources {
        files::write_sealed(
            &state.dir.join("stamp.json"),
            &Stamp {
                prepared: prepared.id.clone(),
                options: link_options(plan),
                sources,
                warnings,
                shaders,
            },
        )?;
    }
    result
}

/// The plain route.
fn through_cargo(engine: &Engine, plan: &Plan, state: &State) -> Result<Shaders> {
    let compiler = Compiler::for_modules(engine, plan)?;
    let began = SystemTime::now();
    let mut run = prepare::cargo_rustc(
        &compiler,
        state,
        Some(&flags::link_arguments(&plan.settings)),
    )?;
    let prepared = prepare::describe(&compiler, state, &run);
    let result = run
        .units
        .result
        .as_ref()
        .ok_or_else(|| Error::new(ErrorKind::Compile, "cargo reported no module"))?;
    let written = Written::read(result)?;
    let finish = Finish {
        engine,
        plan,
        prepared: &prepared,
        state,
    };
    let sources = finish.sources(written.dep_info()?, began);
    run.ledger.note(&plan.package.name, sources.clone())?;
    finish.shaders(&written, &sources)
}

/// The folder of one package's stamps and outputs, for one set of compile settings.
struct State {
    dir: PathBuf,
    _lock: Lock,
}

impl State {
    fn lock(engine: &Engine, plan: &Plan) -> Result<Self> {
        let settings = &plan.settings;
        let mut shaping = settings.output_fingerprint();
        shaping.retain(|name, _| !flags::is_link_setting(name));
        let tools = (
            &settings.toolchain,
            &settings.backend,
            &settings.spirv_tools,
            engine.cache_dir(),
        );
        let homes = [(env::CARGO_HOME, ".cargo"), (env::RUSTUP_HOME, ".rustup")]
            .map(|(name, default)| engine.home_of(name, default));
        let is_short = engine.request.message_format.as_deref() == Some("short");
        let others = (
            settings.deny_warnings,
            &settings.prebuilt.extra_inputs,
            is_short,
            &plan.shadow,
        );
        let key = hash::key(&(
            shim::TOOL_ID,
            &plan.package.dir,
            shaping,
            tools,
            homes,
            others,
        ));
        create_target_dir(&plan.target_dir)?;
        let dir =
            plan.build_dir()
                .join("shaders")
                .join(format!("{}-{}", plan.package.name, &key[..10]));
        let lock = Lock::exclusive(
            engine,
            &dir.join("lock"),
            &format!("building `{}`", plan.package.name),
        )?;
        Ok(Self { dir, _lock: lock })
    }

    /// Where the shim records the last crate's call.
    fn call(&self) -> PathBuf {
        self.dir.join("call")
    }
}

/// Creates cargo's target directory with the tag that cargo, backups and our walks know it by.
pub(crate) fn create_target_dir(dir: &Path) -> Result<()> {
    if dir.exists() {
        return Ok(());
    }
    files::write_atomic(
        &dir.join("CACHEDIR.TAG"),
        b"Signature: 8a477f597d28d172789f06886806bc55\n",
    )
}

/// The value that `env!` has for each of `names` in the plan's crates.
pub(crate) fn shader_variables<'a>(
    engine: &Engine,
    plan: &Plan,
    names: impl IntoIterator<Item = &'a String>,
) -> BTreeMap<String, Option<String>> {
    let (config, environment) = (
        Config::load(engine, &plan.config_dir),
        Environment::new(engine),
    );
    let with_value = |name: &String| (name.clone(), config.variable(name, environment.get(name)));
    names.into_iter().map(with_value).collect()
}
