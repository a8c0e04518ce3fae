//! Gets a plan's shaders, from a bundle or by compiling.

use super::Engine;
use crate::backend;
use crate::bundle::{self, Bundle, Lookup, RENEW};
use crate::config::settings::{Mode, Settings};
use crate::fingerprint::Inputs;
use crate::link::Shaders;
use crate::resolve::Plan;
use crate::util::{Error, ErrorKind, Event, Result};
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Mutex, PoisonError};

/// The outcome of [`Engine::provide`].
pub(super) enum Provided {
    Shaders(Box<Shaders>),
    /// No shaders, and no failure. A change to one of these inputs could make a bundle match.
    Nothing(Inputs),
}

impl Engine {
    /// Gets the plan's shaders as its `mode` says: from a bundle, or by compiling.
    ///
    /// `None` means that there are none, and that is no error: the mode is `skip`, the shaders are `optional`
    /// and no compiler is available, or a whole workspace was requested and this member has no
    /// entry point.
    pub fn build(&self, plan: &Plan) -> Result<Option<Shaders>> {
        Ok(match self.provide(plan)? {
            Provided::Shaders(shaders) => Some(*shaders),
            Provided::Nothing(_) => None,
        })
    }

    /// Builds several plans at once, and hands each result to `finished` as it comes. When that
    /// returns `false`, no further plan is started.
    pub fn build_each(
        &self,
        plans: &[Plan],
        finished: impl FnMut(&Plan, Result<Option<Shaders>>) -> bool + Send,
    ) {
        let next = AtomicUsize::new(0);
        let finished = Mutex::new(finished);
        let work = || {
            while let Some(plan) = plans.get(next.fetch_add(1, Ordering::SeqCst)) {
                let result = self.build(plan);
                if !finished.lock().unwrap_or_else(PoisonError::into_inner)(plan, result) {
                    next.store(plans.len(), Ordering::SeqCst);
                }
            }
        };
        std::thread::scope(|scope| {
            for _ in 1..self.context.jobs().min(plans.len()) {
                scope.spawn(work);
            }
            work();
        });
    }

    pub(super) fn provide(&self, plan: &Plan) -> Result<Provided> {
        let settings = &plan.settings.prebuilt;
        let name = plan.package_name();
        let (reasons, watch) = match settings.mode {
            Mode::Skip => return Ok(Provided::Nothing(Inputs::default())),
            Mode::Compile => Default::default(),
            Mode::Auto if settings.store.is_empty() => Default::default(),
            Mode::Auto | Mode::Prebuilt => match bundle::find(&self.context, plan)? {
                Lookup::Found(bundle, inputs) => {
                    let shaders =
                        self.serve(&bundle, &plan.settings, inputs, || Some(plan.clone()));
                    return Ok(Provided::Shaders(Box::new(shaders?)));
                }
                Lookup::Missing { reasons, watch } => (reasons, watch),
            },
        };
        let reasons: String = reasons
            .iter()
            .map(|reason| format!("\n  - {reason}"))
            .collect();
        let no_bundle = format!("no prebuilt bundle matches `{name}`{reasons}");

        let result = if settings.mode == Mode::Prebuilt {
            Err(Error::new(ErrorKind::Prebuilt, &no_bundle)
                .with_help("publish a bundle of this source with `cargo gpu publish`, or allow compiling with mode `auto`"))
        } else {
            if !reasons.is_empty() {
                self.context.emit(Event::Status("Note", &no_bundle));
            }
            self.compile(plan)
        };
        match result {
            Ok(shaders) => Ok(Provided::Shaders(Box::new(shaders))),
            Err(mut error) => match error.kind() {
                ErrorKind::NoEntryPoints if !plan.is_required => Ok(Provided::Nothing(watch)),
                kind @ (ErrorKind::Toolchain | ErrorKind::Backend | ErrorKind::Prebuilt) => {
                    if kind != ErrorKind::Prebuilt && !reasons.is_empty() {
                        let doing = format!("{no_bundle}\nand it cannot be compiled");
                        error = error.context(kind, doing);
                    }
                    if !settings.optional {
                        return Err(error);
                    }
                    self.context.emit(Event::Warning(&format!(
                        "building without the optional shaders of `{name}`: {error:?}"
                    )));
                    Ok(Provided::Nothing(watch))
                }
                _ => Err(error),
            },
        }
    }

    /// The shaders of a bundle that matches. In place of an outdated one, mode `auto` compiles `plan`
    /// if its compiler is installed.
    pub(super) fn serve(
        &self,
        bundle: &Bundle,
        settings: &Settings,
        inputs: Inputs,
        plan: impl FnOnce() -> Option<Plan>,
    ) -> Result<Shaders> {
        if let Some(why) = bundle.outdated(settings) {
            let context = &self.context;
            context.emit(Event::Status("Note", &format!("{why}: {RENEW}")));
            let plan = plan().filter(|plan| {
                plan.settings.prebuilt.mode == Mode::Auto && backend::is_installed(context, plan)
            });
            match plan.map(|plan| self.compile(&plan)) {
                // This source did compile once. A build script may lack the feature `wgsl`, say.
                Some(Err(cause)) if cause.kind() != ErrorKind::Cancelled => context.emit(
                    Event::Warning(&format!("{why}, but is used all the same: {cause:?}")),
                ),
                Some(compiled) => return compiled,
                None => {}
            }
        }
        Ok(bundle.shaders(settings, inputs))
    }
}
