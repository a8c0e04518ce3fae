//! Compiles some of a crate's entry points, for a tool that runs or examines them.

use super::Engine;
use super::compile::dependencies::Dependencies;
use crate::compile::StateDir;
use crate::link::{self, Choose, CrateBuild, Shaders, Trace};
use crate::resolve::Plan;
use crate::util::{ErrorKind, Event, Result};

impl Engine {
    /// Compiles the plan, and links only the entry points that `choose` picks, each into a module of its own.
    /// `choose` gets the stage and name of all, and returns indices. A backend before 0.10 links all.
    ///
    /// Your own wgpu is to take the modules, so what only an older one would misread is not refused.
    pub fn compile_entry_points(&self, plan: &Plan, choose: Choose<'_>) -> Result<Shaders> {
        Ok(self.link_chosen(plan, choose, false)?.0)
    }

    /// The same, with a trace for each module. A backend before 0.10 gives none.
    pub fn trace_entry_points(
        &self,
        plan: &Plan,
        choose: Choose<'_>,
    ) -> Result<(Shaders, Vec<Trace>)> {
        self.link_chosen(plan, choose, true)
    }

    fn link_chosen(
        &self,
        plan: &Plan,
        choose: Choose<'_>,
        traces: bool,
    ) -> Result<(Shaders, Vec<Trace>)> {
        let (context, plan) = (
            &self.context,
            &plan.with_settings([("multimodule", true.into())])?,
        );
        let compile = || {
            link::check_settings(&plan.settings)?;
            let state = StateDir::lock(context, plan)?;
            let dependencies = Dependencies::get(context, plan, &state)?;
            if !dependencies.has_run_cargo {
                context.emit(Event::Status("Compiling", &plan.label()));
            }
            let mut build = CrateBuild::new(context, plan, &dependencies.prepared, &state)?;
            (build.choose, build.is_for_own_wgpu, build.traces) = (choose, true, traces);
            let built = link::build(&build, None);
            let read = dependencies.prepared.read_with(build.own_inputs());
            built
                .map(|it| (it.shaders, it.traces))
                .map_err(|it| it.attach(read))
        };
        compile().map_err(|error| match error.kind() {
            ErrorKind::NoEntryPoints => super::compile::no_entry_points(plan, &error),
            _ => self.explain_full_disk(plan, error),
        })
    }
}
