//! What a build would use, found without installing anything.

use super::Engine;
use crate::backend::Release;
use crate::config::settings::keys::KEYS;
use crate::resolve::Plan;
use crate::toolchain;
use crate::util::{Result, text};
use serde::Serialize;
use std::collections::BTreeMap;
use std::path::PathBuf;

/// How a shader's `spirv-std` leads to its backend and compiler.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Explanation {
    /// The shader package.
    pub package: String,
    /// Its variant, unless this is the plain build.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub variant: Option<String>,
    /// The packages that lead from it to `spirv-std`, both included.
    pub route: Vec<String>,
    /// The version and source of `spirv-std`.
    pub spirv_std: String,
    /// The version and source of `rustc_codegen_spirv`.
    pub backend: String,
    /// The nightly that the backend pins.
    pub channel: String,
    /// The stable Rust that can stand in for it, such as `1.99`.
    pub stable: Option<String>,
    /// The toolchain that a build would use, if there is one already.
    pub toolchain: Option<PathBuf>,
    /// Every setting that has a value.
    pub settings: BTreeMap<String, SettingValue>,
}

/// A setting's value.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct SettingValue {
    /// The value, as JSON.
    pub value: serde_json::Value,
    /// `flag`, a variable's name, or a file and line. A default has none.
    pub origin: Option<String>,
}

impl Engine {
    /// Explains a plan. It may download the backend's source, to read which nightly that pins.
    pub fn explain(&self, plan: &Plan) -> Result<Explanation> {
        let release = Release::get(&self.context, plan)?;
        let pin = &release.info.pin;
        let defaults = KEYS
            .iter()
            .filter(|key| key.name != "release")
            .map(|key| (key.name.to_owned(), plan.settings.value(key.name), None));
        let given = plan.settings.given.iter().map(|(name, given)| {
            (
                name.clone(),
                given.value.clone(),
                Some(given.origin.clone()),
            )
        });
        let settings = defaults
            .chain(given)
            .filter(|(_, value, _)| !value.is_null())
            .map(|(name, value, origin)| {
                let value = if name == "store" {
                    crate::config::hide_secrets(&value)
                } else {
                    value
                };
                let value =
                    serde_json::from_str(&text::redact(&value.to_string())).unwrap_or_default();
                (name, SettingValue { value, origin })
            });
        Ok(Explanation {
            package: plan.package.name.clone(),
            variant: plan.variant().map(str::to_owned),
            route: plan.route.clone(),
            spirv_std: plan.spirv_std.to_string(),
            backend: plan.rust_gpu.to_string().replacen(
                &plan.rust_gpu.version.to_string(),
                &release.info.version,
                1,
            ),
            channel: pin.channel.clone(),
            stable: pin.stable_minor().map(|minor| format!("1.{minor}")),
            toolchain: toolchain::find(&self.context, plan, pin)?.map(|toolchain| toolchain.root),
            settings: settings.collect(),
        })
    }
}

impl Plan {
    /// The source of its `spirv-std` as Rust-GPU's cargo-gpu prints it: a version, `URL+COMMIT`,
    /// or `CHECKOUT+VERSION`.
    pub fn spirv_source(&self) -> String {
        use crate::resolve::Source;
        let version = &self.spirv_std.version;
        match &self.spirv_std.source {
            Source::Registry { .. } => version.to_string(),
            Source::Git { url, commit } => format!("{}+{commit:.8}", text::redact(url)),
            Source::Path(dir) => format!(
                "{}+{version}",
                dir.ancestors().nth(2).unwrap_or(dir).display()
            ),
        }
    }
}
