//! One request of a build script. `BuildScript` and `gpu-kiln-compat` are both built on it.

use super::directives::{Reporter, directive, rerun_if_changed};
use super::{Built, OuterCargo, records, shipped};
use crate::bundle::PortableRequest;
use crate::config::settings::{Mode, Settings};
use crate::config::{Request, settings};
use crate::fingerprint::Input;
use crate::ops::Engine;
use crate::ops::build::Provided;
use crate::resolve::{Host, Plan};
use crate::toolchain;
use crate::util::{Error, ErrorKind, Event, Result, env, files, hash};
use std::path::PathBuf;
use std::time::SystemTime;

/// Which directives a [`Script`] prints.
#[derive(Clone, Copy, Debug)]
pub struct Printing {
    /// `rerun-if-changed` and `rerun-if-env-changed`.
    pub inputs: bool,
    /// `warning`, in place of lines on standard error.
    pub warnings: bool,
    /// Whether the compiler's messages keep their colours.
    pub colour: bool,
}

/// A request for one shader crate. It also works in a program that is not a build script.
pub struct Script {
    pub(super) engine: Engine,
    /// `OUT_DIR`, if this is a build script.
    out_dir: Option<PathBuf>,
    pub(super) portable: PortableRequest,
    pub(super) host: Host,
    pub(super) printing: Printing,
}

impl Script {
    /// In a build script, the request starts in the script's package and uses its target directory.
    pub fn new(mut request: Request, printing: Printing) -> Result<Self> {
        let (mut out_dir, mut host) = (None, Host::default());
        if let Some(outer) = OuterCargo::find() {
            request.target_dir = Some(outer.target_dir());
            host = Host::around(&outer.package);
            request.host_platforms = Some(OuterCargo::platforms(&host));
            request.dir = outer.package;
            out_dir = Some(outer.out_dir);
        }
        if printing.inputs {
            let others = [env::GPU_KILN_CACHE_DIR, env::GPU_KILN_NO_FAST_PATH];
            (settings::variables().chain(others))
                .for_each(|name| directive("rerun-if-env-changed", name));
            (host.manifests.iter().filter_map(|path| path.to_str()))
                .for_each(|path| directive("rerun-if-changed", path));
        }
        let (portable, reporter) = (PortableRequest::of(&request), Reporter::new(printing));
        Ok(Self {
            engine: Engine::new(request)?.on_event(move |event| reporter.report(event)),
            out_dir,
            portable,
            host,
            printing,
        })
    }

    /// The engine, which reports as this script does.
    pub fn engine(&self) -> &Engine {
        &self.engine
    }

    /// Gets each requested variant: from the shaders that a published crate ships, from a bundle, or
    /// by compiling.
    pub fn build(&self) -> Result<Vec<Built>> {
        if let Some(out_dir) = &self.out_dir {
            if let Some(built) = shipped::take(self, out_dir)? {
                return Ok(built);
            }
            records::write(out_dir, &self.engine.request, &self.portable)?;
        }
        let began = SystemTime::now();
        let plans = match self.plans() {
            // Docs.rs has no network, and may lack what resolving needs.
            Err(error) if self.overridden_mode()? == Mode::Skip => {
                let warning = format!("no shader bindings are generated: {error}");
                self.engine.context.emit(Event::Warning(&warning));
                return Ok(Vec::new());
            }
            plans => plans?,
        };
        plans
            .into_iter()
            .map(|plan| self.provide(plan, began))
            .collect()
    }

    /// Gets the compiler, and returns the backend and a name or path for the toolchain. Where a bundle
    /// may make the compiler needless, this gets nothing, and leaves it to [`build`](Self::build).
    pub fn install(&self) -> Result<Option<(PathBuf, String)>> {
        if self.out_dir.is_some() && shipped::may_be_used(self)? {
            return Ok(None);
        }
        let plan = self.engine.resolve()?.remove(0);
        let prebuilt = &plan.settings.prebuilt;
        if prebuilt.mode != Mode::Compile
            && (prebuilt.mode != Mode::Auto || !prebuilt.store.is_empty())
        {
            return Ok(None);
        }
        let compiler = self.engine.install(&plan)?;
        let (root, channel) = (&compiler.toolchain.root, &compiler.release.info.pin.channel);
        let rustup_home = files::real(&self.engine.context.home_of(env::RUSTUP_HOME, ".rustup"));
        let is_rustups = root.starts_with(rustup_home) && files::name(root).starts_with(channel);
        let toolchain = if is_rustups {
            channel.clone()
        } else {
            root.display().to_string()
        };
        Ok(Some((compiler.backend().to_owned(), toolchain)))
    }

    /// A folder for the modules of `built`, which no request with other settings gets.
    pub fn private_dir(&self, built: &Built) -> PathBuf {
        let in_target = || Some(built.plan.as_ref()?.build_dir().join("modules"));
        let parent = self.out_dir.clone().or_else(in_target).unwrap_or_default();
        let key = hash::key(&built.identity());
        parent.join(format!("{}-{key:.10}", built.name()))
    }

    /// The plans of the one selected package.
    fn plans(&self) -> Result<Vec<Plan>> {
        let plans = self.engine.resolve()?;
        if plans.iter().any(|it| it.package.id != plans[0].package.id) {
            let message = "a `BuildScript` builds one shader crate, but several were selected";
            return Err(Error::new(ErrorKind::Resolve, message));
        }
        Ok(plans)
    }

    /// The mode, as far as the request and variables give it.
    pub(super) fn overridden_mode(&self) -> Result<Mode> {
        let overrides = settings::overrides(&self.engine.context, &self.engine.request)?;
        Ok(Settings::merge(&[&overrides])?.prebuilt.mode)
    }

    fn provide(&self, plan: Plan, began: SystemTime) -> Result<Built> {
        let (shaders, mut inputs) = match self.engine.provide(&plan)? {
            Provided::Shaders(shaders) => {
                let inputs = shaders.inputs.clone();
                (Some(*shaders), inputs)
            }
            Provided::Nothing(mut inputs) => {
                // A toolchain that is added later makes optional shaders possible.
                inputs.add([Input::File(toolchain::list_path(&self.engine.context))]);
                (None, inputs)
            }
        };
        let settings = (plan.manifests.iter().cloned())
            .chain(plan.interface_path())
            .chain(plan.settings.backend.clone());
        inputs.add(settings.map(Input::File));
        if self.printing.inputs {
            let out_dir = self.out_dir.as_ref().unwrap_or(&plan.target_dir);
            rerun_if_changed(&plan, &inputs, out_dir, began);
        }
        Ok(Built::new(plan, shaders))
    }

    /// The request for `built` alone and with this build's variables, so that hot reload repeats the
    /// same build. Shipped shaders cannot be edited, and have an empty one.
    pub(super) fn request_for_hot_reload(&self, built: &Built) -> String {
        if built.plan.is_none() {
            return String::new();
        }
        let engine = &self.engine;
        let mut request = Request::clone(&engine.request);
        request.variants = Vec::from_iter(built.variant.clone());
        request.all_variants = false;
        request.cache_dir = Some(engine.cache_dir().to_owned());
        let read = (built.shaders.iter())
            .flat_map(|shaders| shaders.inputs.variables.keys())
            .map(String::as_str);
        // A store's URL may hold a token, and this text is compiled into the app.
        let own = settings::variables()
            .filter(|name| *name != "GPU_KILN_PREBUILT")
            .chain([env::CARGO, env::CARGO_HOME, env::RUSTUP_HOME]);
        let with_value = |name: &str| (name.to_owned(), engine.context.variable(name));
        request.variables = own.map(with_value).chain(read.map(with_value)).collect();
        request.settings.remove("store");
        serde_json::to_string(&request).unwrap_or_default()
    }
}
