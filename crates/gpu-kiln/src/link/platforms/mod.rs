//! `runs-on`: reports what wgpu and browsers would refuse in the repaired modules.
//!
//! [`check`] looks at the code, and asks naga if that is compiled in. [`limits`] looks at the interface.

mod check;
mod limits;
mod refusal;

pub(super) use check::check;
pub(crate) use check::wgpu_version;

use crate::config::settings::{Format, Platform, Settings};
use crate::util::{Error, ErrorKind, Result};

/// Refuses settings under which a platform of `runs-on` could not take the modules.
pub(crate) fn check_settings(settings: &Settings) -> Result<()> {
    const UNCHECKED: [&str; 3] = [
        "skip-block-layout",
        "relax-logical-pointer",
        "relax-struct-store",
    ];
    let refuse = |reason: &str, help: &str| {
        let message = format!("`runs-on` names `vulkan`, but {reason}");
        Err(Error::new(ErrorKind::Settings, message).with_help(help))
    };
    if !settings.runs_on(Platform::Vulkan) {
        Ok(())
    } else if !settings.target.is_vulkan() {
        let reason = format!(
            "`{}` is not validated by Vulkan's rules",
            settings.target.triple()
        );
        refuse(&reason, "set a target such as `vulkan1.2`")
    } else if !settings.emits(Format::Spirv) {
        refuse("no SPIR-V is emitted", "add `spirv` to `emit`")
    } else if let Some(name) = UNCHECKED.iter().find(|it| settings.value(it) == true) {
        let reason = format!("`{name}` lets through modules that Vulkan forbids");
        refuse(&reason, &format!("remove `{name}`"))
    } else {
        Ok(())
    }
}
