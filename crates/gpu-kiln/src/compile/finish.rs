//! From the backend's files to [`Shaders`], the same on the fast and the plain route.

use super::collect::Written;
use super::flags::link_arguments;
use super::prepare::Prepared;
use super::{State, link, units, wgsl};
use crate::cargo::Environment;
use crate::cargo::config::Config;
use crate::snapshot::{Input, Snapshot};
use crate::{Engine, Error, ErrorKind, Inputs, Module, Origin, Plan, Result, Shaders};
use gpu_kiln_interface::Interface;
use std::collections::BTreeSet;
use std::time::SystemTime;

pub(super) struct Finish<'a> {
    pub engine: &'a Engine,
    pub plan: &'a Plan,
    pub prepared: &'a Prepared,
    pub state: &'a State,
}

impl Finish<'_> {
    /// What the last crate read in a compile that began at `began`.
    pub(super) fn sources(&self, info: super::dep_info::DepInfo, began: SystemTime) -> Snapshot {
        let prepared = self.prepared;
        let files = info.files.iter().filter_map(|file| {
            units::source_input(
                &prepared.source_root.join(file),
                &prepared.cargo_dir,
                &prepared.tool_paths,
            )
        });
        let configured = Config::load(self.engine, &self.plan.config_dir).variable_names();
        let is_set_by_cargo = |name: &String| {
            prepared.call.variables.iter().any(|(set, _)| set == name) && !configured.contains(name)
        };
        let variables = info
            .variables
            .into_iter()
            .filter(|name| !Environment::controls(name) && !is_set_by_cargo(name));
        Snapshot::since(
            self.engine,
            began,
            files.chain(variables.map(Input::Variable)),
        )
    }

    pub(super) fn shaders(&self, written: &Written, sources: &Snapshot) -> Result<Shaders> {
        let mut shaders = Shaders {
            modules: written.modules(self.plan, self.prepared)?,
            interface: Interface::default(),
            inputs: self.inputs(sources),
            built_with: self.prepared.built_with.clone(),
            origin: Origin::Compiled,
        };
        let reflected = written.interface(&shaders.modules, self.prepared);
        let settings = &self.plan.settings;
        if settings.emits("wgsl") {
            let mut translated = shaders.modules.clone();
            for module in &mut translated {
                wgsl::add_to(module)
                    .map_err(|error| self.blame(module, error).with_partial(shaders.clone()))?;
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
                .with_partial(shaders)),
        }
    }

    fn inputs(&self, own: &Snapshot) -> Inputs {
        let (plan, prepared) = (self.plan, self.prepared);
        let mut inputs = Inputs {
            packages: prepared.packages.clone(),
            ..Inputs::default()
        };
        let mut variables: BTreeSet<&String> = prepared.variables.iter().collect();
        for input in prepared.sources.inputs().chain(own.inputs()) {
            inputs.files.extend(input.files());
            if let Input::Tree(dir) = input {
                inputs.dirs.insert(dir.clone());
            }
        }
        variables.extend(own.inputs().filter_map(|input| {
            if let Input::Variable(name) = input {
                Some(name)
            } else {
                None
            }
        }));
        if plan.package.source.is_some() {
            inputs
                .files
                .retain(|file| !file.starts_with(&plan.package.dir));
        }
        inputs.variables = super::shader_variables(self.engine, plan, variables);
        inputs
    }

    /// Names the entry points that naga fails on. It reads a module as a whole, so a module with
    /// several is linked again, into one for each.
    fn blame(&self, module: &Module, error: Error) -> Error {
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
            let quiet = self.engine.clone().on_event(|_| {});
            let linking = link::link(
                &quiet,
                self.plan,
                &prepared_call,
                &arguments,
                &self.state.dir.join("scratch"),
            )?;
            let mut modules = Written::read(&linking.result)?.modules(self.plan, self.prepared)?;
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
