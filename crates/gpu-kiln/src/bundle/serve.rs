//! Makes [`Shaders`] of a bundle that matches the source.
//!
//! Such a bundle is *outdated* if a compile would now give other modules: it comes from another
//! revision of the passes, or was made for other platforms than the host implies. It still serves.

use super::Bundle;
use crate::config::settings::{DebugInfo, Platform, Settings};
use crate::fingerprint::Inputs;
use crate::link::{Origin, Shaders};
use gpu_kiln_spirv::{Passes, REVISION, Stage, Strip};

/// The remedy for an outdated bundle.
pub(crate) const RENEW: &str = "make a new one with `cargo gpu bundle` or `prebuild`; `cargo gpu publish` adds it beside the old one";

/// The first revision of the passes that corrected the backend's wrong results.
const CORRECTED_FROM: u32 = 2;

impl Bundle {
    /// The `runs-on` that it was made with.
    pub(crate) fn platforms(&self) -> Vec<Platform> {
        let json = self.manifest.source.settings.get("runs-on");
        (json.and_then(|json| serde_json::from_str(json).ok())).unwrap_or_default()
    }

    /// Of two bundles that match, the one with the higher rank serves.
    pub(super) fn rank(&self, settings: &Settings) -> (bool, bool, u32) {
        let revision = self.manifest.revision;
        (
            revision == REVISION,
            self.platforms() == settings.runs_on,
            revision,
        )
    }

    /// Why it is outdated, if it is.
    pub(crate) fn outdated(&self, settings: &Settings) -> Option<String> {
        let made = match self.rank(settings) {
            (true, true, _) => return None,
            (true, ..) => format!("not made with `runs-on = {}`", settings.value("runs-on")),
            (.., other) => format!(
                "made by revision {other} of gpu-kiln's passes, and this is revision {REVISION}"
            ),
        };
        Some(format!(
            "the bundle of `{}` was {made}",
            self.package_name()
        ))
    }

    /// Its shaders, without sources that `settings` do not ask for, and with those of the missing
    /// corrections and repairs that need no compiler.
    pub(crate) fn shaders(&self, settings: &Settings, inputs: Inputs) -> Shaders {
        let is_repaired = self.platforms().iter().any(|it| *it != Platform::Vulkan);
        let repair = settings.repairs_spirv() && !is_repaired;
        let passes = Passes {
            is_uncorrected: self.manifest.revision < CORRECTED_FROM,
            strip: match settings.debug_info() {
                DebugInfo::None => Strip::All,
                DebugInfo::Names => Strip::Sources,
                DebugInfo::Full => Strip::Nothing,
            },
            repair,
            // WGSL cannot be translated again here, and must keep agreeing with the interface.
            narrow_images: repair && self.modules.iter().all(|module| module.wgsl.is_none()),
            ..Passes::default()
        };
        let (mut modules, mut interface) = (self.modules.clone(), self.interface.clone());
        let lacks_usage = self.manifest.revision == 0
            && (interface.entry_points.iter()).all(|it| it.usage == Default::default());
        for spirv in modules.iter_mut().filter_map(|it| it.spirv.as_mut()) {
            // A module that a pass cannot read is as good as it was when it was bundled.
            for stage in [Stage::AfterLink, Stage::Finish] {
                if let Ok(passed) = passes.run(stage, spirv) {
                    *spirv = passed.into_owned();
                }
            }
            if lacks_usage || passes.narrow_images {
                interface.add_usage(spirv);
            }
        }
        if passes.narrow_images {
            interface.narrow_unused_images();
        }
        Shaders {
            modules,
            interface,
            inputs,
            built_with: self.built_with().clone(),
            origin: Origin::Prebuilt,
        }
    }
}
