//! The parts of manifests that can change a shader. Their layout and all else is left out.

use super::Map;
use crate::cargo::config::Config;
use crate::resolve::Plan;
use crate::util::{Context, Result, files, hash};
use std::collections::BTreeSet;
use std::path::Path;
use toml::{Table, Value};

const DEPENDENCY_TABLES: [&str; 3] = ["dependencies", "build-dependencies", "build_dependencies"];

/// Keys of a profile that affect only what runs on the host, and that packagers often change.
const HOST_PROFILE_KEYS: &[&str] = &[
    "build-override",
    "incremental",
    "rpath",
    "split-debuginfo",
    "strip",
];

/// The hash of the manifest at `path`, and that of each key which it inherits from `root`.
pub(super) fn package(plan: &Plan, path: &Path, root: Option<&Path>) -> Result<(String, Map)> {
    let manifest = files::read_toml(path)?;
    let root = root.map(files::read_toml).transpose()?.unwrap_or_default();
    let shared = |value: &Value, table: &str, name: &str| {
        let inherits = value.get("workspace").and_then(Value::as_bool) == Some(true);
        files::toml_at(&root, &["workspace", table, name]).filter(|_| inherits)
    };
    let (mut own, mut inherited) = (Map::new(), Map::new());
    let mut add = |key: &str, value: &Value, from: Option<(&str, &str)>| {
        flatten(key, value, &mut own);
        let Some((table, name)) = from else { return };
        if let Some(value) = shared(value, table, name) {
            let mut flat = Map::new();
            flatten("", value, &mut flat);
            inherited.insert(format!("workspace.{table}.{name}"), digest(&flat));
        }
    };

    for (name, value) in entries(manifest.get("package")) {
        if name == "metadata" {
            // The `rust-gpu` keys enter the source key as settings, if they can change the modules.
            entries(Some(value))
                .filter(|(tool, _)| *tool != "rust-gpu")
                .for_each(|(tool, value)| add(&format!("package.metadata.{tool}"), value, None));
        } else {
            add(&format!("package.{name}"), value, Some(("package", name)));
        }
    }
    for name in ["cargo-features", "features", "lib"] {
        if let Some(value) = manifest.get(name) {
            add(name, value, None);
        }
    }
    let reached = reached(plan);
    let whole = Value::Table(manifest.clone());
    let platforms = entries(manifest.get("target")).map(|(cfg, table)| (cfg.as_str(), table));
    for (platform, table) in platforms.chain([("", &whole)]) {
        for kind in DEPENDENCY_TABLES {
            for (name, value) in entries(table.get(kind)) {
                let declared = shared(value, "dependencies", name).unwrap_or(value);
                let package = declared.get("package").and_then(Value::as_str);
                if reached.contains(package.unwrap_or(name)) {
                    let key = format!("{platform}.{kind}.{name}");
                    add(&key, value, Some(("dependencies", name)));
                }
            }
        }
    }
    Ok((digest(&own), inherited))
}

/// What the root manifest and cargo's configuration set in the plan's profile and its parents.
pub(super) fn profile(context: &Context, plan: &Plan) -> Result<Map> {
    let root = files::read_toml(&plan.workspace_root.join("Cargo.toml"))?;
    let config = Config::load(context, &plan.config_dir);
    let reached = reached(plan);
    let (mut flat, mut seen) = (Map::new(), BTreeSet::new());
    let mut name = plan.settings.profile.clone();
    while seen.insert(name.clone()) {
        // The weakest comes first.
        for table in [&root, &config.home, &config.project] {
            for (key, value) in entries(files::toml_at(table, &["profile", &name])) {
                if key == "package" {
                    for (spec, value) in entries(Some(value)) {
                        let package = spec.split(['@', ':']).next().unwrap_or(spec);
                        if spec.contains(['*', '/']) || is_std(package) || reached.contains(package)
                        {
                            flatten(&format!("profile.{name}.package.{spec}"), value, &mut flat);
                        }
                    }
                } else if !HOST_PROFILE_KEYS.contains(&key.as_str()) {
                    flatten(&format!("profile.{name}.{key}"), value, &mut flat);
                }
            }
        }
        name = match (flat.get(&format!("profile.{name}.inherits")), name.as_str()) {
            (Some(parent), _) => parent.trim_matches('"').to_owned(),
            (None, "test") => "dev".to_owned(),
            (None, "bench") => "release".to_owned(),
            (None, _) => break,
        };
    }
    Ok(flat)
}

fn is_std(package: &str) -> bool {
    ["alloc", "compiler_builtins", "core"].contains(&package)
}

/// The names of the packages that the SPIR-V build can reach.
fn reached(plan: &Plan) -> BTreeSet<&str> {
    let local = plan.local_packages.iter().map(|package| &package.name);
    let downloaded = plan.dependencies.iter().map(|package| &package.locked.name);
    local.chain(downloaded).map(String::as_str).collect()
}

fn entries(table: Option<&Value>) -> impl Iterator<Item = (&String, &Value)> {
    table
        .and_then(Value::as_table)
        .into_iter()
        .flat_map(Table::iter)
}

/// Adds each value under its dotted key. A table's own order depends on the features of `toml`,
/// which any other build dependency of the user's can turn on.
fn flatten(key: &str, value: &Value, flat: &mut Map) {
    let text = match value {
        Value::Table(table) if !table.is_empty() => {
            let each = |(name, value)| flatten(&format!("{key}.{name}"), value, flat);
            return table.iter().for_each(each);
        }
        Value::Array(items) if !items.is_empty() => {
            let each = |(index, item)| flatten(&format!("{key}[{index}]"), item, flat);
            return items.iter().enumerate().for_each(each);
        }
        Value::Table(_) | Value::Array(_) => String::new(),
        Value::String(text) => format!("\"{}\"", text.replace("\r\n", "\n")),
        Value::Integer(number) => number.to_string(),
        Value::Float(number) => number.to_string(),
        Value::Boolean(flag) => flag.to_string(),
        Value::Datetime(time) => time.to_string(),
    };
    flat.insert(key.to_owned(), text);
}

fn digest(flat: &Map) -> String {
    hash::bytes(&serde_json::to_vec(flat).unwrap_or_default())
}
