//! Times are compared only where one kernel has 200 times the work of the other.

use super::project;
use crate::support::running::Running;
use crate::support::{Printed, Project};
use serde_json::Value;

const TABLES: &str = r#"
[package.metadata.rust-gpu.variants]
slow.features = ["slow"]
wgpu.runs-on = ["wgpu"]

[package.metadata.rust-gpu.bench.small]
entry = "churn"
set = { values = "random:4096", times = 1 }

[package.metadata.rust-gpu.bench.advance]
threads = 1000
set = { world.gravity = [0, -10, 0], world.drag = 0.5, bodies = "random:1000", seconds = 2, steps = 3 }
"#;

fn bench(project: &Project, args: &str) -> Vec<Value> {
    let timed = project
        .gpu(&format!(
            "bench --json --time 50ms --adapter llvmpipe {args}"
        ))
        .assert()
        .success();
    let lines = timed.says(&["this adapter is a software one"]).out();
    Vec::from_iter(lines.lines().map(|it| serde_json::from_str(it).unwrap()))
}

#[test]
#[cfg_attr(not(feature = "test-backend"), ignore = "run by `cargo xtask test`")]
fn cases_are_timed_against_their_last_run_a_baseline_and_variants() {
    let project = project(TABLES);
    let first = bench(&project, "--save-baseline a/b");
    let summary = |it: &Value| {
        format!(
            "{} {} {} {}",
            it["case"], it["entry_point"], it["threads"], it["against_baseline"]
        )
    };
    assert_eq!(
        Vec::from_iter(first.iter().map(summary)),
        [
            r#""advance" "advance" 1000 null"#,
            r#""small" "churn" 4096 null"#
        ]
    );
    let number = |value: &Value| value.as_f64().unwrap();
    let (median, quartiles) = (number(&first[1]["median"]), &first[1]["quartiles"]);
    assert!(
        0.0 < number(&quartiles[0])
            && number(&quartiles[0]) <= median
            && median <= number(&quartiles[1])
    );
    assert!((number(&first[1]["threads_per_second"]) * median - 4096.0).abs() < 0.01);

    // The old module runs again, though its source is gone.
    project.edit("src/lib.rs", "else { 10 }", "else { 2001 }");
    let verdict = |args: &str| bench(&project, args)[0]["against_baseline"]["verdict"].clone();
    assert_eq!(verdict("small"), "slower");
    assert_eq!(verdict("small --baseline a/b"), "slower");
    project.edit("src/lib.rs", "else { 2001 }", "else { 10 }");
    assert_eq!(verdict("small"), "faster");

    let variants = bench(&project, "small advance --all-variants");
    let differing = variants
        .iter()
        .map(|it| format!("{} {}", it["variant"], it["results_differ"]));
    // The plain build goes to the driver as it is, and `wgpu` through naga.
    let expected = [
        "null false",
        "\"slow\" true",
        "\"wgpu\" false",
        "null false",
        "\"slow\" false",
        "\"wgpu\" false",
    ];
    assert_eq!(Vec::from_iter(differing), expected);
    assert_eq!(variants[1]["against_first"]["verdict"], "slower");

    for (args, cause) in [
        ("small --baseline other", "has no baseline `other`"),
        (
            "shift --set input=zeros:8 --set output=zeros:8",
            "the kernel panics, so its time would mean nothing",
        ),
        (
            "small --set values=1.5",
            "in the case `small`: `1.5` does not fit `values`",
        ),
        ("smal", "there is no compute entry point `smal`"),
    ] {
        project
            .gpu(&format!("bench {args}"))
            .assert()
            .code(1)
            .stdout_eq("")
            .says(&[cause]);
    }
}

#[test]
#[cfg_attr(not(feature = "test-backend"), ignore = "run by `cargo xtask test`")]
fn a_watcher_times_each_save() {
    let project = project(TABLES);
    let mut command =
        project.std_gpu("bench churn --set values=zeros:4096 --set times=1 --time 50ms --watch");
    let mut watcher = Running::with_output(&mut command);
    watcher.until("the first run", |log| {
        log.contains("threads/s") && log.contains("Watching")
    });
    project.edit("src/lib.rs", "else { 10 }", "else { ten }");
    watcher.until("the error", |log| log.contains("cannot find value `ten`"));
    project.edit("src/lib.rs", "else { ten }", "else { 2001 }");
    watcher.until("the second run", |log| {
        log.contains("against the last run: slower")
    });
}
