//! What a build would use, found without installing anything.

use super::Engine;
use crate::backend::Release;
use crate::config::hide_secrets;
use crate::config::settings::keys::KEYS;
use crate::resolve::{Plan, Source};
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
        let mut settings = BTreeMap::new();
        let mut add = |name: &str, mut value: serde_json::Value, origin: Option<String>| {
            if value.is_null() {
                return;
            }
            if name == "store" {
                value = hide_secrets(&value);
            }
            let value = serde_json::from_str(&text::redact(&value.to_string())).unwrap_or_default();
            settings.insert(name.to_owned(), SettingValue { value, origin });
        };
        for key in KEYS.iter().filter(|key| key.name != "release") {
            add(key.name, plan.settings.value(key.name), None);
        }
        for (name, given) in &plan.settings.given {
            add(name, given.value.clone(), Some(given.origin.clone()));
        }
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
            settings,
        })
    }
}

impl Plan {
    /// The source of its `spirv-std` as Rust-GPU's cargo-gpu prints it: a version, `URL+COMMIT`,
    /// or `CHECKOUT+VERSION`.
    pub fn spirv_source(&self) -> String {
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
