//! The feature resolver, on metadata that is written here. No cargo runs.

use super::Graph;
use crate::config::settings::{Layer, SetValue, Settings};
use serde_json::{Value, json};

/// Makes cargo's metadata from one manifest for each package. Cargo has switched off the optional
/// dependencies that name no package.
fn graph(manifests: &toml::Table) -> Graph {
    let (mut packages, mut nodes) = (Vec::new(), Vec::new());
    for (name, manifest) in manifests {
        let manifest = serde_json::to_value(manifest).unwrap();
        let or = |value: &Value, default: Value| {
            if value.is_null() {
                default
            } else {
                value.clone()
            }
        };
        let (mut declared, mut edges) = (Vec::new(), Vec::new());
        for (key, entry) in manifest["deps"].as_object().into_iter().flatten() {
            let package = entry["package"].as_str().unwrap_or(key);
            declared.push(json!({
                "name": package, "req": "*", "kind": entry["kind"], "target": entry["target"],
                "rename": (package != key).then_some(key),
                "optional": entry["optional"] == true,
                "uses_default_features": entry["default-features"] != false,
                "features": or(&entry["features"], json!([])),
            }));
            let kinds = json!([{ "kind": entry["kind"], "target": entry["target"] }]);
            if manifests.contains_key(package) {
                edges.push(json!({ "name": key, "pkg": package, "dep_kinds": kinds }));
            }
        }
        let kind = [or(&manifest["kind"], json!("lib"))];
        packages.push(json!({
            "name": name, "id": name, "version": "1.0.0", "manifest_path": format!("/{name}/Cargo.toml"),
            "dependencies": declared, "features": or(&manifest["features"], json!({})),
            "targets": [{ "name": name, "kind": kind, "src_path": "lib.rs" }],
        }));
        nodes.push(json!({ "id": name, "deps": edges, "dependencies": [] }));
    }
    let metadata = json!({
        "packages": packages, "resolve": { "nodes": nodes }, "workspace_members": ["shader"],
        "workspace_root": "/", "target_directory": "/target", "version": 1,
    });
    Graph::new(serde_json::from_value(metadata).unwrap())
}

/// Asserts what `shader` reaches: the packages for SPIR-V, then those for the host alone, and a `?`
/// if a dependency is missing.
#[track_caller]
fn check(manifests: &str, settings: Value, expected: &str) {
    let graph = graph(&manifests.parse().unwrap());
    let set = |(key, value): (&String, &Value)| {
        (
            key.clone(),
            SetValue {
                value: value.clone(),
                origin: String::new(),
            },
        )
    };
    let layer: Layer = settings.as_object().unwrap().iter().map(set).collect();
    let reach = graph.reach(
        graph.members().next().unwrap(),
        &Settings::merge(&[&layer]).unwrap(),
    );
    let for_target: Vec<_> = reach.for_target().collect();
    let for_host = reach
        .packages()
        .into_iter()
        .filter(|id| !for_target.contains(id));
    let mut found: Vec<String> = for_target
        .iter()
        .map(|id| id.repr.clone())
        .filter(|id| id != "shader")
        .collect();
    found.extend(for_host.map(|id| format!("host:{id}")));
    found.extend(reach.is_incomplete.then(|| "?".to_owned()));
    assert_eq!(found.join(" "), expected);
}

#[test]
fn features_switch_optional_dependencies_on() {
    let manifests = r#"
        shader.features = { default = ["a"], a = ["dep:a"], both = ["a", "renamed/more"], weak = ["renamed?/more"], off = ["dep:off"] }
        shader.deps = { a.optional = true, renamed = { package = "b", optional = true }, off.optional = true }
        b = { features.more = ["dep:c"], deps.c.optional = true }
        a = {}
        c = {}
    "#;
    check(manifests, json!({}), "a");
    check(manifests, json!({ "default-features": false }), "");
    check(manifests, json!({ "features": ["shader/both"] }), "a b c");
    check(manifests, json!({ "features": ["weak"] }), "a");
    check(manifests, json!({ "all-features": true }), "a b c ?");
}

#[test]
fn the_hosts_features_do_not_reach_spirv() {
    let manifests = r#"
        shader.deps = { math.default-features = false, derive = {}, script.kind = "build", tests.kind = "dev" }
        derive = { kind = "proc-macro", deps.math = {} }
        script.deps.linux.target = "cfg(unix)"
        math = { features.default = ["dep:io"], deps.io.optional = true }
        io = {}
        linux = {}
        tests = {}
    "#;
    check(
        manifests,
        json!({}),
        "math host:derive host:io host:linux host:script",
    );
}

#[test]
fn a_feature_that_is_enabled_late_still_counts() {
    let manifests = r#"
        shader.deps = { a = {}, z = {} }
        z.deps.a.features = ["more"]
        a = { features.more = ["dep:b"], deps.b.optional = true }
        b = {}
    "#;
    check(manifests, json!({}), "a b z");
}

#[test]
fn platform_conditions_are_those_of_the_spirv_target() {
    let manifests = r#"
        shader.deps.gpu.target = 'cfg(target_arch = "spirv")'
        shader.deps.cpu.target = 'cfg(not(target_arch = "spirv"))'
        shader.deps.old.target = "spirv-unknown-vulkan1.0"
        shader.deps.bytes.target = 'cfg(target_feature = "Int8")'
        shader.deps.own.target = "cfg(own)"
        gpu = {}
        cpu = {}
        old = {}
        bytes = {}
        own = {}
    "#;
    check(manifests, json!({}), "gpu");
    check(
        manifests,
        json!({ "target": "spirv-unknown-vulkan1.0" }),
        "gpu old",
    );
    check(
        manifests,
        json!({ "capabilities": ["Int8"], "rustflags": ["--cfg", "own"] }),
        "bytes gpu own",
    );
}

#[test]
fn a_macro_counts_for_the_libraries_that_could_call_it() {
    let manifests = r#"
        shader.deps = { facade = {}, plain = {}, scripted = {} }
        facade.deps.tables = {}
        tables.kind = "proc-macro"
        plain.deps.own.package = "spirv-std-macros"
        spirv-std-macros = { kind = "proc-macro", deps.derive = {} }
        derive.kind = "proc-macro"
        scripted.deps = { facade.kind = "build", tables.kind = "dev" }
    "#;
    let graph = graph(&manifests.parse().unwrap());
    let reach = graph.reach(
        graph.members().next().unwrap(),
        &Settings::merge(&[]).unwrap(),
    );
    let found = Vec::from_iter(reach.with_macros().into_iter().map(|id| &id.repr));
    assert_eq!(
        found,
        ["derive", "facade", "shader", "spirv-std-macros", "tables"]
    );
}
