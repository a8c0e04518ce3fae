//! Checks repaired modules, and finds the Rust line of each refusal.

use super::limits;
use super::refusal::{self, Refusal, Severity};
use crate::compile::Messages;
use crate::config::settings::{Format, Platform, Settings};
use crate::link::crate_build::CrateBuild;
use crate::link::description::Link;
use crate::link::shaders::Module;
use crate::link::slices::Slicer;
use crate::link::{finish, wgsl};
use crate::resolve::Host;
use crate::util::{Context, Result, hash};
use gpu_kiln_interface::Interface;
use gpu_kiln_spirv::{Concern, Platform as Rules};

/// The version of wgpu that the checks are for, if `runs-on` names it: the oldest that the host uses.
pub(crate) fn wgpu_version(context: &Context, settings: &Settings) -> Option<u32> {
    (settings.runs_on(Platform::Wgpu)).then(|| Host::around(&context.dir).oldest_wgpu())
}

/// Fails if a platform of `runs-on` would refuse the repaired `modules`. For WGSL that is not meant
/// for the web, it only warns of what a browser would refuse. Without a `relinker`, it shows no lines.
pub(in crate::link) fn check(
    build: &CrateBuild<'_>,
    relinker: Option<(&Slicer<'_>, &Link)>,
    modules: &[Module],
    interface: &Interface,
    messages: &Messages<'_>,
) -> Result<()> {
    let settings = &build.plan.settings;
    let is_for_web = settings.runs_on(Platform::Web) || settings.emits(Format::Wgsl);
    let wgpu = wgpu_version(build.context, settings).map(Rules::Wgpu);
    let rules = Vec::from_iter(wgpu.into_iter().chain(is_for_web.then_some(Rules::Web)));
    let checker = Checker { build, rules };

    let mut refusals = Vec::new();
    let key = (
        wgsl::translator(),
        &settings.runs_on,
        &settings.emit,
        build.is_for_own_wgpu,
    );
    let key = format!("check {key:?} {:?}", checker.rules);
    for module in modules {
        let spirv = module.spirv.as_deref().unwrap_or_default();
        let check = || checker.refusals_of(spirv).map(|own| (own, Vec::new()));
        let (own, _) = (build.cache).get_or_make(&(&key, hash::bytes(spirv)), check)?;
        refusals.extend(own.into_iter().map(|refusal| (refusal, Some(module))));
    }
    if is_for_web {
        let entry_points = interface.entry_points.iter();
        refusals.extend((entry_points.clone().flat_map(limits::check)).map(|it| (it, None)));
        let undeclared =
            entry_points.filter(|it| it.usage.subgroups && !settings.runs_on(Platform::Web));
        refusals.extend(undeclared.take(1).map(|entry| {
            let refusal = Refusal {
                platform: Platform::Web,
                entry_point: Some(entry.name.clone()),
                parameter: None,
                line: None,
                reason: "a browser needs `enable subgroups;` in this WGSL, which naga refuses"
                    .to_owned(),
                help: "add `web` to `runs-on` to have it written".to_owned(),
                severity: Severity::Never,
            };
            (refusal, None)
        }));
    }
    let refusals = match relinker.filter(|_| !refusals.is_empty()) {
        Some((slicer, link)) => checker.with_lines(slicer, link, refusals)?,
        None => refusals.into_iter().map(|(refusal, _)| refusal).collect(),
    };
    refusal::show(&refusals, build.plan, messages)
}

struct Checker<'a> {
    build: &'a CrateBuild<'a>,
    rules: Vec<Rules>,
}

impl Checker<'_> {
    /// The refusals of one module's code. A later kind of check runs only if the earlier ones pass.
    fn refusals_of(&self, spirv: &[u8]) -> Result<Vec<Refusal>> {
        let settings = &self.build.plan.settings;
        let failed = |error| finish::failure(self.build, error);
        let mut all = Vec::new();
        for &rules in &self.rules {
            let mut found = gpu_kiln_spirv::check(spirv, rules).map_err(failed)?;
            if settings.emits(Format::Wgsl) || self.build.is_for_own_wgpu {
                found.retain(|it| it.concern != Concern::ChangedWithoutWgsl);
            }
            let mut platform = Platform::Web;
            if let Rules::Wgpu(version) = rules {
                platform = Platform::Wgpu;
                if found.is_empty() && settings.emits(Format::Spirv) {
                    found = gpu_kiln_spirv::check_declarations(spirv, version).map_err(failed)?;
                }
            }
            if found.is_empty() && settings.runs_on(platform) {
                found.extend(wgsl::refusal(spirv, rules));
            }
            all.extend(found.into_iter().map(|refusal| Refusal {
                platform,
                entry_point: refusal.entry_point,
                parameter: None,
                line: refusal.line,
                reason: refusal.reason,
                help: refusal.help,
                severity: match refusal.concern {
                    Concern::Refused => Severity::IfNamed,
                    Concern::Changed | Concern::ChangedWithoutWgsl => Severity::Always,
                },
            }));
        }
        Ok(all)
    }

    /// Links the entry points of the refusals again, apart and with their lines, and finds each
    /// refusal there. One of a whole module is looked for in all its entry points.
    fn with_lines(
        &self,
        slicer: &Slicer<'_>,
        link: &Link,
        refusals: Vec<(Refusal, Option<&Module>)>,
    ) -> Result<Vec<Refusal>> {
        let concerns = |(refusal, module): &(Refusal, Option<&Module>), name: &str| match &refusal
            .entry_point
        {
            Some(own) => own == name,
            None => module.is_some_and(|module| module.has_entry_point(name)),
        };
        let groups = slicer.apart(|name| refusals.iter().any(|it| concerns(it, name)));
        let mut located = Vec::new();
        for file in slicer.link_again(&link.marking_lines(), &groups)? {
            let spirv = finish::repaired(self.build, &file.content)?;
            for (_, name) in gpu_kiln_interface::entry_points(&spirv)? {
                let start = gpu_kiln_spirv::line_of_entry_point(&spirv, &name);
                located.push((name, start, self.refusals_of(&spirv)?));
            }
        }
        located.sort_by(|a, b| a.0.cmp(&b.0));

        let mut all = Vec::new();
        for item in &refusals {
            let (refusal, before) = (&item.0, all.len());
            for (name, start, found) in located.iter().filter(|it| concerns(item, &it.0)) {
                let same = found.iter().find(|it| {
                    (it.platform, &it.help) == (refusal.platform, &refusal.help)
                        && (it.reason == refusal.reason || refusal.entry_point.is_none())
                });
                let own = match same {
                    _ if refusal.entry_point.is_some() => refusal,
                    Some(same) if same.line.is_some() => same,
                    _ => continue,
                };
                all.push(Refusal {
                    entry_point: Some(name.clone()),
                    line: same.and_then(|it| it.line.clone()).or(start.clone()),
                    ..own.clone()
                });
            }
            all.extend((all.len() == before).then(|| refusal.clone()));
        }
        Ok(all)
    }
}
