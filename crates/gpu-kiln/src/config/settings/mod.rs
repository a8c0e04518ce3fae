//! Settings, merged from flags, variables, the package and the workspace, in that order.

mod choices;
pub(crate) mod keys;
mod manifest;
pub(crate) mod reference;
mod value;

pub(crate) use choices::{DebugInfo, Format, Mode, PanicStrategy, Platform, SpirvTools, Target};
pub(crate) use manifest::Manifest;

use super::Request;
use crate::util::{Context, Error, ErrorKind, Result, env, text};
use gpu_kiln_interface::BindingOptions;
use keys::{KEYS, Key, Role};
use serde::{Deserialize, Serialize};
use serde_json::Value;
use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

/// The settings of one shader package. [`KEYS`] says what each means.
#[derive(Clone, Debug, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub(crate) struct Settings {
    pub shader: Option<bool>,
    pub output_dir: Option<PathBuf>,
    pub manifest_file: String,
    pub watch: bool,
    pub target: Target,
    pub emit: Vec<Format>,
    pub runs_on: Vec<Platform>,
    pub profile: String,
    pub features: Vec<String>,
    pub default_features: bool,
    pub all_features: bool,
    pub capabilities: Vec<String>,
    pub extensions: Vec<String>,
    pub deny_warnings: bool,
    pub multimodule: bool,
    pub strict_rust_gpu: bool,
    pub spirv_metadata: DebugInfo,
    pub shader_panic_strategy: PanicStrategy,
    pub extra_args: Vec<String>,
    pub rustflags: Vec<String>,
    pub cargo_flags: Vec<String>,
    pub target_dir_path: PathBuf,
    pub toolchain: Option<String>,
    pub backend: Option<PathBuf>,
    pub auto_install_rust_toolchain: bool,
    pub spirv_tools: SpirvTools,
    pub spirv_builder_source: Option<String>,
    pub spirv_builder_version: Option<String>,
    pub rebuild_codegen: bool,
    pub clear_target: bool,
    pub package: Option<String>,
    pub shader_crate: Option<PathBuf>,
    pub prebuilt: PrebuiltSettings,
    pub interface: Option<PathBuf>,
    pub bindings: BindingOptions,
    /// The values that are not defaults. All else is derived from these.
    #[serde(skip)]
    pub given: Layer,
}

/// The `prebuilt` table.
#[derive(Clone, Debug, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub(crate) struct PrebuiltSettings {
    pub store: Vec<String>,
    pub mode: Mode,
    pub optional: bool,
    pub public_keys: Vec<String>,
    pub backend_keys: Vec<String>,
    pub extra_inputs: Vec<PathBuf>,
    pub token_variable: Option<String>,
}

/// Checked values by key name. A key of [`BindingOptions`] starts with [`BINDINGS`].
pub(crate) type Layer = BTreeMap<String, SetValue>;

const BINDINGS: &str = "bindings.";
/// How the origin of a `runs-on` that nobody set begins.
const IMPLIED: &str = "implied by ";

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct SetValue {
    pub value: Value,
    /// Where it was given: `flag`, a variable's name, or a file and line.
    pub origin: String,
}

impl Settings {
    /// Merges `layers`, the strongest first. A null stands for the default.
    pub(crate) fn merge(layers: &[&Layer]) -> Result<Self> {
        let weakest_first = layers.iter().rev().copied();
        let mut given: Layer = weakest_first.flat_map(Layer::clone).collect();
        given.retain(|_, given| !given.value.is_null());
        let mut all = serde_json::json!({ "prebuilt": {}, "bindings": {} });
        for key in KEYS {
            let table = if key.table == "prebuilt" {
                &mut all["prebuilt"]
            } else {
                &mut all
            };
            table[key.name] = value_in(&given, key);
        }
        for (name, entry) in &given {
            if let Some(name) = name.strip_prefix(BINDINGS) {
                all["bindings"][name] = entry.value.clone();
            }
        }
        take_settings_from_extra_args(&mut all);
        let mut settings = Self::deserialize(&all)
            .map_err(|error| problem(format!("invalid settings: {error}")))?;
        if settings.target == Target::Wgsl {
            settings.emit = vec![Format::Wgsl];
        }
        Ok(Self { given, ..settings })
    }

    /// The value of the key `name`.
    pub(crate) fn value(&self, name: &str) -> Value {
        Key::find(name).map_or(Value::Null, |key| value_in(&self.given, key))
    }

    /// The settings that can change the modules and differ from their defaults. Leaving out the
    /// defaults keeps source keys the same when a later release adds a setting.
    pub(crate) fn output_fingerprint(&self) -> BTreeMap<String, String> {
        KEYS.iter()
            .filter(|key| key.role == Role::Output)
            .map(|key| (key, value_in(&self.given, key).to_string()))
            .filter(|(key, value)| value != key.default)
            .map(|(key, value)| (key.name.to_owned(), text::redact(&value)))
            .collect()
    }

    /// The JSON of each option of the generated bindings that is set.
    pub(crate) fn binding_values(&self) -> BTreeMap<String, String> {
        self.given
            .iter()
            .filter(|(name, _)| name.starts_with(BINDINGS))
            .map(|(name, given)| (name.clone(), given.value.to_string()))
            .collect()
    }

    /// The capabilities and extensions, as rustc names them.
    pub(crate) fn target_features(&self) -> Vec<String> {
        let printf = (self.shader_panic_strategy.prints())
            .then_some("ext:SPV_KHR_non_semantic_info".to_owned());
        let extensions = self.extensions.iter().map(|name| format!("ext:{name}"));
        (printf.into_iter())
            .chain(self.capabilities.iter().cloned())
            .chain(extensions)
            .collect()
    }

    /// Whether panics and prints go to the report buffer.
    pub(crate) fn reports(&self) -> bool {
        self.shader_panic_strategy == PanicStrategy::Report
    }

    /// The debug information that the modules may have. Without `spirv-metadata`, only a debug build
    /// has any: the `debug` of other profiles is meant for the host, and would embed the sources.
    pub(crate) fn debug_info(&self) -> DebugInfo {
        let asks = |flag: &String| flag == "-g" || flag.contains("debuginfo=");
        let is_debug_build =
            ["dev", "test"].contains(&&*self.profile) || self.rustflags.iter().any(asks);
        match self.spirv_metadata {
            DebugInfo::None if is_debug_build && !self.given.contains_key("spirv-metadata") => {
                DebugInfo::Full
            }
            asked => asked,
        }
    }

    pub(crate) fn emits(&self, format: Format) -> bool {
        self.emit.contains(&format)
    }

    pub(crate) fn runs_on(&self, platform: Platform) -> bool {
        self.runs_on.contains(&platform)
    }

    /// Takes the platforms of the package in the folder `host`, unless `runs-on` is set.
    pub(crate) fn imply_platforms(&mut self, platforms: Vec<Platform>, host: &Path) {
        if !self.sets_platforms() {
            let value = serde_json::json!(platforms);
            let origin = format!("{IMPLIED}{}", host.join("Cargo.toml").display());
            (self.given).insert("runs-on".to_owned(), SetValue { value, origin });
            self.runs_on = platforms;
        }
    }

    /// The manifest of the host that `runs-on` comes from.
    pub(crate) fn platforms_implied_by(&self) -> Option<&str> {
        self.given.get("runs-on")?.origin.strip_prefix(IMPLIED)
    }

    pub(crate) fn sets_platforms(&self) -> bool {
        self.given.contains_key("runs-on") && self.platforms_implied_by().is_none()
    }

    /// Whether the SPIR-V gets the repairs that WGSL always does.
    pub(crate) fn repairs_spirv(&self) -> bool {
        self.runs_on(Platform::Wgpu) || self.runs_on(Platform::Web)
    }

    /// Whether no output needs the modules as they are without repairs.
    pub(crate) fn repairs_all_modules(&self) -> bool {
        self.repairs_spirv() || !self.emits(Format::Spirv)
    }

    pub(crate) fn targets_wgsl(&self) -> bool {
        self.target == Target::Wgsl
    }
}

/// Serialises only the values that were set. The defaults are filled in again on reading.
pub(crate) mod as_given {
    use super::{Layer, Settings};
    use serde::{Deserialize, Deserializer, Serialize, Serializer};

    pub(crate) fn serialize<S: Serializer>(
        settings: &Settings,
        serializer: S,
    ) -> Result<S::Ok, S::Error> {
        settings.given.serialize(serializer)
    }

    pub(crate) fn deserialize<'de, D: Deserializer<'de>>(
        deserializer: D,
    ) -> Result<Settings, D::Error> {
        Settings::merge(&[&Layer::deserialize(deserializer)?]).map_err(serde::de::Error::custom)
    }
}

/// Moves the backend arguments that have a setting of their own to that setting, where passes see them.
fn take_settings_from_extra_args(all: &mut Value) {
    let arguments = Vec::<String>::deserialize(&all["extra-args"]).unwrap_or_default();
    let (mut arguments, mut others) = (arguments.iter().flat_map(|it| it.split(' ')), Vec::new());
    while let Some(argument) = arguments.next() {
        let (name, joined) = argument.split_once('=').unzip();
        let mut value = || joined.or_else(|| arguments.next()).unwrap_or_default();
        match name.unwrap_or(argument) {
            "--module-output" => match value() {
                output @ ("single" | "multiple") => {
                    all["multimodule"] = (output != "single").into()
                }
                unknown => others.extend(["--module-output", unknown]),
            },
            "--spirv-metadata" => all["spirv-metadata"] = value().into(),
            "--abort-strategy" => all["shader-panic-strategy"] = value().into(),
            _ => others.push(argument),
        }
    }
    all["extra-args"] = others.into();
}

fn value_in(layer: &Layer, key: &Key) -> Value {
    layer.get(key.name).map_or_else(
        || serde_json::from_str(key.default).unwrap_or_default(),
        |given| given.value.clone(),
    )
}

/// The names of the variables that feed [`overrides`].
pub(crate) fn variables() -> impl Iterator<Item = &'static str> {
    KEYS.iter()
        .filter_map(|key| key.variable)
        .chain([env::DOCS_RS])
}

/// The settings of the request and of variables. They override every manifest.
pub(crate) fn overrides(context: &Context, request: &Request) -> Result<Layer> {
    let dir = &context.dir;
    let invalid = |origin: &str, problem: Error| located(&problem, &format!(" ({origin})"));
    let mut layer = Layer::new();
    if context.variable(env::DOCS_RS).is_some() {
        insert(&mut layer, "mode", "skip".into(), env::DOCS_RS, dir)
            .map_err(|problem| invalid(env::DOCS_RS, problem))?;
    }
    for (key, name) in KEYS.iter().filter_map(|key| Some((key, key.variable?))) {
        // An empty list of arguments is a value: it replaces the manifest's.
        let is_set =
            |value: &String| !value.is_empty() || matches!(key.kind, keys::Kind::Arguments);
        if let Some(value) = context.variable(name).filter(is_set) {
            insert(&mut layer, key.name, value.into(), name, dir)
                .map_err(|problem| invalid(&format!("from {name}"), problem))?;
        }
    }
    for (name, value) in &request.settings {
        insert(&mut layer, name, value.clone(), "flag", dir)?;
    }
    Ok(layer)
}

/// What is wrong with a key or value.
fn problem(message: String) -> Error {
    Error::new(ErrorKind::Settings, message)
}

fn unknown<'a>(what: &str, name: &str, known: impl IntoIterator<Item = &'a str>) -> Error {
    let error = problem(format!("unknown {what} `{name}`"));
    match text::nearest(name, known) {
        Some(nearest) => error.with_help(format!("did you mean `{nearest}`?")),
        None => error,
    }
}

/// The same problem, with `place` after its message.
fn located(cause: &Error, place: &str) -> Error {
    let error = problem(format!("{cause}{place}"));
    cause.help().iter().fold(error, Error::with_help)
}

/// Checks one value and adds it to `layer`. Paths are relative to `base`.
fn insert(layer: &mut Layer, name: &str, value: Value, origin: &str, base: &Path) -> Result<()> {
    let origin = origin.to_owned();
    if let Some(option) = name
        .strip_prefix(BINDINGS)
        .filter(|option| *option != "interface")
    {
        let option = option.replace('_', "-");
        let known = BindingOptions::KEYS.iter().map(|(key, _)| *key);
        if !known.clone().any(|key| key == option) {
            return Err(unknown("key", &option, known.chain(["interface"])));
        }
        BindingOptions::deserialize(&serde_json::json!({ &option: value }))
            .map_err(|error| problem(format!("invalid value for `{option}`: {error}")))?;
        layer.insert(format!("{BINDINGS}{option}"), SetValue { value, origin });
        return Ok(());
    }
    let name = name.trim_start_matches(BINDINGS);
    let key =
        Key::find(name).ok_or_else(|| unknown("key", name, KEYS.iter().map(|key| key.name)))?;
    let value = match value {
        Value::Null => value,
        _ => value::check(key, &value, base)?,
    };
    if key.name == "release" {
        let profile = if value == false { "dev" } else { "release" };
        layer.entry("profile".to_owned()).or_insert(SetValue {
            value: profile.into(),
            origin,
        });
    } else {
        layer.insert(key.name.to_owned(), SetValue { value, origin });
    }
    Ok(())
}
