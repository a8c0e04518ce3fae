//! Watches a shader, and lets through only versions that fit the app.

use std::collections::VecDeque;
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, Mutex, PoisonError};

use gpu_kiln::interface::Interface;
use gpu_kiln::{Request, Shaders, WatchEvent, Watcher};

use crate::{EntryPoint, Module, Reload, Shader};

/// Receives reloads on the app's thread. Dropping it stops the watcher.
#[derive(Debug)]
pub(crate) struct Reloader {
    mailbox: Mailbox,
    _watcher: Option<Watcher>,
}

impl Reloader {
    /// `request` and `interface` are what the build script saved.
    pub fn start(embedded: &Shader, request: &str, interface: &str) -> Self {
        let mailbox = Mailbox::default();
        let start = || -> gpu_kiln::Result<Watcher> {
            let mut filter = UpdateFilter {
                frozen: Interface::from_json(interface)?,
                good: embedded.clone(),
                problem: None,
                mailbox: mailbox.clone(),
            };
            Watcher::spawn(Request::from_json(request)?, move |event| match event {
                WatchEvent::Built(_, shaders) | WatchEvent::Unoptimised(_, shaders) => {
                    filter.built(shaders)
                }
                WatchEvent::Failed(_, error) => {
                    let message = format!("{}error: {error:?}", error.diagnostics());
                    filter.refuse(Reload::Failed(message));
                }
                _ => {}
            })
        };
        let watcher = start().inspect_err(|error| {
            let message = format!("error: cannot watch the shader: {error:?}");
            mailbox.post(Reload::Failed(message));
        });
        Self {
            _watcher: watcher.ok(),
            mailbox,
        }
    }

    pub fn poll(&self) -> Option<Reload> {
        // If the watcher is posting just now, the next poll gets it.
        self.mailbox.0.try_lock().ok()?.pop_front()
    }
}

/// Holds at most the last good version and a problem that came after it.
#[derive(Clone, Debug, Default)]
struct Mailbox(Arc<Mutex<VecDeque<Reload>>>);

impl Mailbox {
    fn post(&self, reload: Reload) {
        let is_good = |reload: &Reload| matches!(reload, Reload::Updated(_));
        let mut waiting = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        waiting.retain(|earlier| is_good(earlier) && !is_good(&reload));
        waiting.push_back(reload);
    }
}

/// Checks each build on the watcher's thread, and posts those that change something.
struct UpdateFilter {
    frozen: Interface,
    good: Shader,
    /// The last problem, until a good build.
    problem: Option<String>,
    mailbox: Mailbox,
}

impl UpdateFilter {
    fn built(&mut self, shaders: Shaders) {
        let found = self.frozen.incompatibilities(&shaders.interface);
        if !found.is_empty() {
            let reasons = found.iter().map(ToString::to_string);
            return self.refuse(Reload::Incompatible(reasons.collect()));
        }
        let new = Reloaded::new(shaders);
        if self.problem.take().is_some() || new.modules() != self.good.modules() {
            self.good.reloaded = Some(Arc::new(new));
            self.mailbox.post(Reload::Updated(self.good.clone()));
        }
    }

    fn refuse(&mut self, reload: Reload) {
        let problem = Some(reload.to_string());
        if self.problem != problem {
            self.problem = problem;
            self.mailbox.post(reload);
        }
    }
}

/// The code of a version that is not in the binary.
pub(crate) struct Reloaded {
    pub version: u64,
    /// Each module, with its SPIR-V taken out and turned into words.
    modules: Vec<(gpu_kiln::Module, Option<Vec<u32>>)>,
}

impl Reloaded {
    fn new(shaders: Shaders) -> Self {
        static NEXT_VERSION: AtomicU64 = AtomicU64::new(1);
        let words = |bytes: Vec<u8>| {
            let words = bytes.as_chunks().0.iter();
            words.map(|word| u32::from_le_bytes(*word)).collect()
        };
        let modules = shaders.modules.into_iter().map(|mut module| {
            let spirv = module.spirv.take().map(words);
            (module, spirv)
        });
        Self {
            version: NEXT_VERSION.fetch_add(1, Ordering::Relaxed),
            modules: modules.collect(),
        }
    }

    pub fn modules(&self) -> Vec<Module<'_>> {
        let modules = self.modules.iter().map(|(module, spirv)| Module {
            name: &module.name,
            spirv: spirv.as_deref(),
            wgsl: module.wgsl.as_deref(),
        });
        modules.collect()
    }

    /// The module that holds an entry point, and its name in the WGSL.
    pub fn find(&self, entry: &EntryPoint) -> Option<(Module<'_>, Option<&str>)> {
        // An app has the engine's `Stage` only with this feature, so the runtime has a copy of it.
        let stage = format!("{:?}", entry.stage);
        let mut modules = self.modules.iter().zip(self.modules());
        modules.find_map(|((built, _), module)| {
            let mut entries = built.entry_points.iter();
            let found =
                entries.find(|e| e.name == entry.name && format!("{:?}", e.stage) == stage)?;
            Some((module, found.wgsl_name.as_deref()))
        })
    }
}
