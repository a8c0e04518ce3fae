//! Checks repaired modules, and shows each refusal at its Rust line.

use super::{Refusal, limits, wgpu_version};
use crate::compile::Explainer;
use crate::diagnostics::Notice;
use crate::link::assemble::{Link, Linked};
use crate::link::jobs::Panics;
use crate::link::{Module, wgsl};
use crate::util::{Error, ErrorKind, Result, hash};
use gpu_kiln_interface::Interface;
use gpu_kiln_spirv::Platform;
use std::collections::BTreeSet;

impl Link<'_> {
    /// Fails if a platform of `runs-on` would refuse the repaired `modules`. For WGSL that is not meant
    /// for the web, it only warns of what a browser would refuse. The warnings are added to `shown`.
    pub(in crate::link) fn check_platforms(
        &self,
        linked: &Linked,
        modules: &[Module],
        interface: &Interface,
        shown: &mut Vec<String>,
    ) -> Result<()> {
        let settings = &self.plan.settings;
        let mut refusals = Vec::new();
        for module in modules {
            let spirv = module.spirv.as_deref().unwrap_or_default();
            let key = (
                wgsl::translator(),
                self.platforms(),
                &settings.runs_on,
                &settings.emit,
                hash::bytes(spirv),
            );
            let key = format!("check {key:?}");
            let own = match self.cache.get(&key) {
                Some((own, _)) => own,
                None => {
                    let own = self.refusals_of(spirv)?;
                    self.cache.put(&key, &own, b"")?;
                    own
                }
            };
            refusals.extend(own.into_iter().map(|refusal| (refusal, Some(module))));
        }
        if self.platforms().contains(&Platform::Web) {
            let of_resources = interface.entry_points.iter().flat_map(limits::check);
            let with_subgroups = interface.entry_points.iter().filter(|it| {
                it.usage.subgroups && !settings.runs_on(crate::config::settings::Platform::Web)
            });
            let of_resources = of_resources.chain(with_subgroups.take(1).map(|entry| {
                Refusal {
                    platform: "web".to_owned(),
                    entry_point: Some(entry.name.clone()),
                    parameter: None,
                    line: None,
                    reason: "a browser needs `enable subgroups;` in this WGSL, which naga refuses"
                        .to_owned(),
                    help: "add `web` to `runs-on` to have it written".to_owned(),
                    is_tolerated: true,
                }
            }));
            refusals.extend(of_resources.map(|refusal| (refusal, None)));
        }
        if refusals.is_empty() {
            return Ok(());
        }
        let refusals = self.with_lines(linked, refusals)?;
        self.show(&refusals, shown)
    }

    fn platforms(&self) -> Vec<Platform> {
        let settings = &self.plan.settings;
        let wgpu = wgpu_version(self.context, settings).map(Platform::Wgpu);
        let web = (settings.runs_on(crate::config::settings::Platform::Web)
            || settings.emits(crate::config::settings::Format::Wgsl))
        .then_some(Platform::Web);
        wgpu.into_iter().chain(web).collect()
    }

    /// The refusals of one module's code. A later kind of check runs only if the earlier ones pass.
    fn refusals_of(&self, spirv: &[u8]) -> Result<Vec<Refusal>> {
        let settings = &self.plan.settings;
        let unreadable =
            |error: gpu_kiln_spirv::Error| Error::new(ErrorKind::Compile, error.to_string());
        let mut all = Vec::new();
        for platform in self.platforms() {
            let name = if platform == Platform::Web {
                "web"
            } else {
                "wgpu"
            };
            let mut found = gpu_kiln_spirv::check(spirv, platform).map_err(unreadable)?;
            if let (Platform::Wgpu(version), [], true) = (
                platform,
                &found[..],
                settings.emits(crate::config::settings::Format::Spirv),
            ) {
                found = gpu_kiln_spirv::check_declarations(spirv, version).map_err(unreadable)?;
            }
            if found.is_empty() && settings.runs_on.iter().any(|it| it.to_string() == name) {
                found.extend(wgsl::refusal(spirv, platform));
            }
            all.extend(found.into_iter().map(|refusal| Refusal {
                platform: name.to_owned(),
                entry_point: refusal.entry_point,
                parameter: None,
                line: refusal.line,
                reason: refusal.reason,
                help: refusal.help,
                is_tolerated: false,
            }));
        }
        Ok(all)
    }

    /// Links the entry points of the refusals again, apart and with their lines, and finds each
    /// refusal there. One of a whole module is looked for in all its entry points.
    fn with_lines(
        &self,
        linked: &Linked,
        refusals: Vec<(Refusal, Option<&Module>)>,
    ) -> Result<Vec<Refusal>> {
        let mut names = BTreeSet::new();
        for (refusal, module) in &refusals {
            let all = module
                .iter()
                .flat_map(|it| &it.entry_points)
                .map(|it| &it.name);
            match &refusal.entry_point {
                Some(name) => names.extend([name.clone()]),
                None => names.extend(all.cloned()),
            }
        }
        let mut located = Vec::new();
        for file in self
            .link_again(linked, Panics::DeferWithLines(names))?
            .unwrap_or_default()
        {
            let spirv = self.repair(&file.content)?;
            let name = file.entry_points.concat();
            let start = gpu_kiln_spirv::line_of_entry_point(&spirv, &name);
            located.push((name, start, self.refusals_of(&spirv)?));
        }

        let mut all = Vec::new();
        for (refusal, module) in refusals {
            let before = all.len();
            for (name, start, found) in &located {
                let in_module = || {
                    module
                        .iter()
                        .flat_map(|it| &it.entry_points)
                        .any(|it| it.name == *name)
                };
                let same = (found.iter()).find(|it| {
                    it.platform == refusal.platform
                        && it.help == refusal.help
                        && (it.reason == refusal.reason || refusal.entry_point.is_none())
                });
                let line = same.and_then(|it| it.line.clone());
                let own = match &refusal.entry_point {
                    Some(own) if own == name => refusal.clone(),
                    None if line.is_some() && in_module() => same.unwrap_or(&refusal).clone(),
                    _ => continue,
                };
                all.push(Refusal {
                    entry_point: Some(name.clone()),
                    line: line.or(start.clone()),
                    ..own
                });
            }
            all.extend((all.len() == before).then_some(refusal));
        }
        Ok(all)
    }

    /// Shows one diagnostic for each line and remedy, whichever entry points and platforms share it.
    fn show(&self, refusals: &[Refusal], shown: &mut Vec<String>) -> Result<()> {
        let settings = &self.plan.settings;
        let explainer = Explainer::new(self.context, self.plan);
        let (mut errors, mut seen) = (Vec::new(), BTreeSet::new());
        let place = |it: &Refusal| (it.line.clone(), it.parameter.clone(), it.help.clone());
        for refusal in refusals.iter().filter(|it| seen.insert(place(it))) {
            let alike = || refusals.iter().filter(|it| place(it) == place(refusal));
            let names: BTreeSet<&str> =
                alike().filter_map(|it| it.entry_point.as_deref()).collect();
            let mut notes = Vec::from_iter((!names.is_empty()).then(|| {
                let first = names.first().unwrap_or(&"");
                match names.len() - 1 {
                    0 => format!("in the entry point `{first}`"),
                    more => format!("in the entry point `{first}`, and {more} more"),
                }
            }));
            let mut named: Vec<&str> = alike().map(|it| &*it.platform).collect();
            named.retain(|platform| {
                settings
                    .runs_on
                    .iter()
                    .any(|it| it.to_string() == *platform)
            });
            named.sort_unstable();
            named.dedup();
            notes.push(match &named[..] {
                [] => "the WGSL is written, but a browser would refuse it".to_owned(),
                _ => format!("`runs-on` names `{}`", named.join("` and `")),
            });
            let notice = Notice {
                is_error: !named.is_empty() && !refusal.is_tolerated,
                title: &refusal.reason,
                line: refusal.line.as_deref(),
                parameter: refusal.parameter.as_deref(),
                notes: &notes,
                help: &refusal.help,
            };
            let text = explainer.show(&self.prepared.call, &notice);
            if notice.is_error {
                &mut errors
            } else {
                &mut *shown
            }
            .push(text);
        }
        if errors.is_empty() {
            return Ok(());
        }
        let message = format!(
            "`{}` would not run on every platform of `runs-on`, {}",
            self.plan.package.name,
            crate::compile::due_to(errors.len())
        );
        Err(Error::new(ErrorKind::Compile, message).with_diagnostics(&errors))
    }
}
