//! From the backend's files to [`Shaders`], the same on every route.

use super::collect::BackendOutput;
use super::{Module, Origin, Shaders, wgsl};
use crate::compile::flags::link_arguments;
use crate::compile::prepare::Prepared;
use crate::compile::{StateDir, replay};
use crate::fingerprint::Inputs;
use crate::resolve::Plan;
use crate::util::{Context, Error, ErrorKind, Result};
use gpu_kiln_interface::Interface;

/// One link of one shader crate.
pub(crate) struct Link<'a> {
    pub context: &'a Context,
    pub plan: &'a Plan,
    pub prepared: &'a Prepared,
    pub state: &'a StateDir,
}

impl Link<'_> {
    /// Reads the modules, and adds their interface and WGSL.
    pub(crate) fn shaders(&self, output: &BackendOutput, inputs: Inputs) -> Result<Shaders> {
        let mut shaders = Shaders {
            modules: output.modules(self.plan, self.prepared)?,
            interface: Interface::default(),
            inputs,
            built_with: self.prepared.built_with.clone(),
            origin: Origin::Compiled,
        };
        let settings = &self.plan.settings;
        if settings.strips_debug_info() && !self.context.options.as_first_release {
            shaders
                .modules
                .iter_mut()
                .for_each(Module::strip_debug_info);
        }
        let reflected = output.interface(&shaders.modules, self.prepared);
        if settings.emits("wgsl") {
            let mut translated = shaders.modules.clone();
            for module in &mut translated {
                wgsl::add_to(module).map_err(|error| {
                    self.name_failing_entry_points(module, error)
                        .attach(shaders.clone())
                })?;
                module.spirv = module.spirv.take().filter(|_| settings.emits("spirv"));
            }
            shaders.modules = translated;
        }
        match reflected {
            Ok(interface) => Ok(Shaders {
                interface,
                ..shaders
            }),
            Err(error) => Err(error
                .context(
                    ErrorKind::Interface,
                    "could not read the shader's interface",
                )
                .attach(shaders)),
        }
    }

    /// Names the entry points that naga fails on. It reads a module as a whole, so a module with
    /// several is linked again, into one for each.
    fn name_failing_entry_points(&self, module: &Module, error: Error) -> Error {
        if error.kind() != ErrorKind::Wgsl {
            return error;
        }
        let split = || -> Result<Vec<Module>> {
            let arguments = [
                link_arguments(&self.plan.settings),
                vec!["--module-output=multiple".to_owned()],
            ]
            .concat();
            let mut prepared_call = self.prepared.clone();
            prepared_call
                .call
                .args
                .retain(|arg| !arg.starts_with("-Cllvm-args="));
            let quiet = self.context.silent();
            let linking = replay::link(
                &quiet,
                self.plan,
                &prepared_call,
                &arguments,
                &self.state.dir.join("scratch"),
            )?;
            let mut modules =
                BackendOutput::read(&linking.result)?.modules(self.plan, self.prepared)?;
            modules.retain_mut(|module| wgsl::add_to(module).is_err());
            Ok(modules)
        };
        let failing = (module.entry_points.len() > 1)
            .then(split)
            .and_then(Result::ok)
            .filter(|modules| !modules.is_empty());
        let entries = failing
            .as_deref()
            .unwrap_or(std::slice::from_ref(module))
            .iter()
            .flat_map(|module| &module.entry_points);
        let names: Vec<String> = entries.map(|entry| format!("`{}`", entry.name)).collect();
        let noun = if names.len() == 1 {
            "entry point"
        } else {
            "entry points"
        };
        error
            .context(ErrorKind::Wgsl, format!("could not translate the {noun} {} to WGSL", names.join(", ")))
            .with_help("the SPIR-V was built; WGSL lacks some of its stages and features, so put such code behind a cargo feature or in another crate")
    }
}
