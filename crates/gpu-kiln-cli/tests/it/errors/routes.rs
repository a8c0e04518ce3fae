//! The same error on every route, and in every format.

use super::{CASE, Case};
use crate::support::{Printed, Project, host};
use gpu_kiln::{Request, WatchEvent, Watcher};
use serde_json::{Value, json};
use std::time::Duration;

/// Fails in the backend's linker, with a location in `core`.
const IN_CORE: Case = Case {
    body: "values[i] = (i as u128).wrapping_add(1000) as u32;",
    ..CASE
};

/// Fails in the validator, with no location.
const IN_VALIDATOR: Case = Case {
    items: "#[repr(C)]\npub struct Params { pub weights: [u32; 4] }",
    parameters: "#[spirv(uniform, descriptor_set = 0, binding = 1)] params: &Params,",
    body: "values[i] = params.weights[i];",
    ..CASE
};

/// The diagnostics in cargo's JSON messages.
pub(super) fn diagnostics(output: &str) -> Vec<Value> {
    let messages = output
        .lines()
        .map(|line| serde_json::from_str::<Value>(line).unwrap());
    let messages = messages.filter(|message| message["reason"] == "compiler-message");
    messages.map(|message| message["message"].clone()).collect()
}

#[test]
#[cfg_attr(not(feature = "test-backend"), ignore = "run by `cargo xtask test`")]
fn one_module_many_modules_and_json_give_the_same_error() {
    let project = Project::shader();
    for (case, line) in [(IN_CORE, 14), (IN_VALIDATOR, 6)] {
        project.write("src/lib.rs", case.source());
        let expected = project.gpu("build -q").assert().failure().err();
        let as_text = "--message-format json-render-diagnostics";
        for flags in ["--multimodule", "--spirv-metadata full", as_text] {
            let failed = project.gpu(&format!("build -q {flags}")).assert().failure();
            assert_eq!(failed.err(), expected, "{flags}");
        }

        for flags in ["", "--multimodule"] {
            let json = project
                .gpu(&format!("build --message-format json {flags}"))
                .assert()
                .failure();
            json.says(&["due to 1 previous error"]);
            assert!(
                json.out()
                    .lines()
                    .last()
                    .unwrap()
                    .contains("build-finished")
            );
            let [error] = &diagnostics(&json.out())[..] else {
                panic!("{}", json.out())
            };
            assert!(
                expected.starts_with(error["rendered"].as_str().unwrap()),
                "{error:#}"
            );
            let span = &error["spans"][0];
            assert_eq!(
                (&span["file_name"], &span["line_start"]),
                (&"src/lib.rs".into(), &line.into())
            );
            let children = error["children"].as_array().unwrap();
            assert_eq!(children.last().unwrap()["level"], "help");
        }
    }
    project.write("src/lib.rs", IN_CORE.source());
    let short = project
        .gpu("build -q --message-format short")
        .assert()
        .failure();
    short.stderr_eq("src/lib.rs:14:29: error: rust-gpu drops [..]: help: make the number with [..]\nerror: could not compile [..]\n");

    // From another folder, a path that starts at the workspace would lead nowhere.
    let elsewhere = Project::new();
    let failed = elsewhere
        .gpu("build --shader-crate")
        .arg(project.root())
        .assert()
        .failure();
    failed.says(&[&format!(
        "--> {}:14:29",
        project.path("src").join("lib.rs").display()
    )]);
}

#[test]
#[cfg_attr(not(feature = "test-backend"), ignore = "run by `cargo xtask test`")]
fn an_error_without_a_rule_is_kept_beside_one_that_has_one() {
    let body = "values[0] = unsafe { core::ptr::read_volatile(&values[1]) } + (values[2] as u128 * 3) as u32;";
    let project = Project::shader();
    project.write("src/lib.rs", Case { body, ..CASE }.source());
    let failed = project.gpu("build").assert().failure();
    failed
        .says(&[
            "make the number with `u128::from`",
            "due to 2 previous errors",
            "error: volatile load is not supported yet\n  --> src/lib.rs:14:",
        ])
        .says(&["used from within `core::ptr::read_volatile"])
        .never_says(".rs>");
}

#[test]
#[cfg_attr(not(feature = "test-backend"), ignore = "run by `cargo xtask test`")]
fn a_build_script_and_hot_reload_give_the_error_of_the_command_line() {
    let project = host::app("remedies");
    project.write("shader/src/lib.rs", IN_CORE.source());
    let printed = project.gpu("build -q -p shader").assert().failure().err();
    let (expected, _) = printed.split_once("\n\n").unwrap();
    assert!(expected.contains("--> shader/src/lib.rs:14:29"));

    let lines = Vec::from_iter(expected.lines());
    project.cargo("build").assert().failure().says(&lines);

    // The runtime shows these diagnostics as `Reload::Failed`.
    let saved = json!({ "dir": project.path("shader"), "target_dir": project.path("target"), "variables": {} });
    let request = Request::from_json(&saved.to_string()).unwrap();
    let (sender, failures) = std::sync::mpsc::channel();
    let _watcher = Watcher::spawn(request, move |event| {
        if let WatchEvent::Failed(_, error) = event {
            drop(sender.send(error.diagnostics().to_owned()));
        }
    })
    .unwrap();
    let shown = failures.recv_timeout(Duration::from_secs(600)).unwrap();
    assert_eq!(shown.trim_end(), expected);
}
