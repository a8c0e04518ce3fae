//! `runs-on`: repairs the modules for wgpu and browsers, and reports what those would still refuse.
//!
//! | Step | Where |
//! |---|---|
//! | panics before a barrier or derivative are deferred | on a slice, before its link |
//! | all other repairs | [`repair`], on each linked module |
//! | checks of the code | [`check`], which also asks naga if that is compiled in |
//! | checks of the resources | [`limits`], on the interface |
//! | finding the Rust line of a refusal | [`check`], by linking that entry point again with its lines |

mod check;
mod limits;
mod repair;

use crate::config::settings::Settings;
use crate::resolve::Host;
use crate::util::{Context, Error, ErrorKind, Result};

/// Something that a platform refuses.
#[derive(Clone, Debug, PartialEq, serde::Serialize, serde::Deserialize)]
struct Refusal {
    /// The platform's name in `runs-on`.
    platform: String,
    entry_point: Option<String>,
    /// The entry point's parameter that is at fault.
    parameter: Option<String>,
    /// Its `file:line:column`.
    line: Option<String>,
    reason: String,
    help: String,
    /// Whether it is only a warning, even if `runs-on` names the platform.
    is_tolerated: bool,
}

/// The version of wgpu that the checks are for, if `runs-on` names it: the oldest that the host uses.
pub(crate) fn wgpu_version(context: &Context, settings: &Settings) -> Option<u32> {
    (settings.runs_on(crate::config::settings::Platform::Wgpu))
        .then(|| Host::around(&context.dir).oldest_wgpu())
}

/// Refuses settings under which a platform of `runs-on` could not take the modules.
pub(crate) fn check_settings(settings: &Settings) -> Result<()> {
    const UNCHECKED: [&str; 3] = [
        "skip-block-layout",
        "relax-logical-pointer",
        "relax-struct-store",
    ];
    let refuse = |platform: &str, reason: &str, help: &str| {
        let message = format!("`runs-on` names `{platform}`, but {reason}");
        Err(Error::new(ErrorKind::Settings, message).with_help(help))
    };
    if !settings.runs_on(crate::config::settings::Platform::Vulkan) {
        Ok(())
    } else if !settings.target.is_vulkan() {
        let reason = format!(
            "`{}` is not validated by Vulkan's rules",
            settings.target.triple()
        );
        refuse("vulkan", &reason, "set a target such as `vulkan1.2`")
    } else if !settings.emits(crate::config::settings::Format::Spirv) {
        refuse("vulkan", "no SPIR-V is emitted", "add `spirv` to `emit`")
    } else if let Some(name) = UNCHECKED.iter().find(|it| settings.value(it) == true) {
        let reason = format!("`{name}` lets through modules that Vulkan forbids");
        refuse("vulkan", &reason, &format!("remove `{name}`"))
    } else {
        Ok(())
    }
}
