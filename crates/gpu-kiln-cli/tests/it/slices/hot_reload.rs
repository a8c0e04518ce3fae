//! The engine's watcher, as the runtime uses it.

use super::project;
use crate::support::{Printed, Project, has_constant, validate, wait_until};
use gpu_kiln::{Engine, Event, Request, WatchEvent, Watcher};
use std::sync::mpsc;
use std::time::Duration;

/// A request with these variables, as a build script saves it.
fn request(project: &Project, variables: serde_json::Value) -> Request {
    let saved = serde_json::json!({ "dir": project.root(), "target_dir": project.path("target"), "variables": variables });
    Request::from_json(&saved.to_string()).unwrap()
}

#[test]
#[cfg_attr(not(feature = "test-backend"), ignore = "run by `cargo xtask test`")]
fn one_module_is_merged_from_the_kernel_that_changed_as_a_clean_build_does_it() {
    let project = project(8, "");
    project.gpu("build").assert().success();
    let request = request(&project, serde_json::json!({}));
    let ((link_sender, links), (sender, builds)) = (mpsc::channel(), mpsc::channel());
    let engine = Engine::new(request).unwrap().on_event(move |event| {
        if let Event::Linked(name, ..) = event {
            link_sender.send(name.to_owned()).unwrap();
        }
    });
    let watcher = Watcher::with_engine(engine, move |event| match event {
        WatchEvent::Built(_, shaders) => drop(sender.send(Some(shaders))),
        WatchEvent::Idle => drop(sender.send(None)),
        _ => {}
    });
    let next = || builds.recv_timeout(Duration::from_secs(600)).unwrap();
    let embedded = next().unwrap();
    assert_eq!(embedded.modules[0].spirv, Some(project.bytes("shader.spv")));
    assert!(next().is_none());

    // This kernel now needs lowering, and the others do not.
    let lowered = "out[2..].iter().sum::<f32>() * 3.625";
    project.edit("src/lib.rs", "3.125", lowered);
    let reloaded = std::iter::repeat_with(next).flatten().next().unwrap();
    drop(watcher);
    assert_eq!(links.try_iter().collect::<Vec<_>>(), ["k3"]);
    assert_eq!(reloaded.interface, embedded.interface);
    let [module] = &reloaded.modules[..] else {
        panic!()
    };
    let merged = module.spirv.as_ref().unwrap();
    assert!(
        [0.125, 3.625, 7.125]
            .iter()
            .all(|value| has_constant(merged, *value))
    );
    validate(&project.write("merged.spv", merged).path("merged.spv"));

    project.gpu("build --no-fast-path").assert().success();
    assert!(project.bytes("shader.spv") == *merged);

    // It has the instructions of a whole link, and no more of any.
    project.edit("src/lib.rs", lowered, "3.625");
    assert_eq!(super::linked(&project, ""), ["k3"]);
    let count = |module: &std::path::Path| {
        let text = crate::support::disassemble(module);
        let mut all = Vec::from_iter(
            text.split_whitespace()
                .filter(|it| it.starts_with("Op"))
                .map(String::from),
        );
        all.sort();
        all
    };
    assert_eq!(
        count(&project.path("out/shader.spv")),
        count(&super::whole_link(&project, "", ""))
    );

    let renamed = "threads(1), entry_point_name = \"k0\"))]\npub fn k1";
    project.edit("src/lib.rs", "threads(1)))]\npub fn k1", renamed);
    (project.gpu("build").assert().failure()).says(&["two compute entry points are called `k0`"]);
}

#[test]
fn dropping_a_watcher_ends_a_short_command_that_hangs() {
    let project = Project::shader();
    let started = project.path("started");
    let cargo = project.script(
        "cargo",
        &format!("echo $$ >{}\nexec sleep 100000", started.display()),
    );
    let mut request = request(&project, serde_json::json!({ "CARGO": cargo }));
    request.cache_dir = Some(project.path("cache"));
    let watcher = Watcher::spawn(request, |_| {}).unwrap();
    wait_until("cargo runs", || {
        std::fs::read_to_string(&started).is_ok_and(|id| id.ends_with('\n'))
    });
    let dropping = std::thread::spawn(move || drop(watcher));
    wait_until("the watcher has stopped", || dropping.is_finished());
    assert!(!std::path::Path::new(&format!("/proc/{}", project.text("started").trim())).exists());
}

#[test]
#[cfg_attr(not(feature = "test-backend"), ignore = "run by `cargo xtask test`")]
fn a_slow_module_is_delivered_unoptimised_first() {
    // Each level calls the one below twice, so inlining makes 4,096 copies of the lowest.
    let level = |index: usize| {
        format!(
            "fn f{}(x: f32) -> f32 {{ f{index}(x) + f{index}(x * 0.5) }}\n",
            index + 1
        )
    };
    let terms = ["x * 1.25"; 12].join(" + ");
    let levels: String = (0..12).map(level).collect();
    let project = project(2, "");
    let source = project.text("src/lib.rs").replace("x * 77.0", "f12(x)");
    project.write(
        "src/lib.rs",
        format!("{source}fn f0(x: f32) -> f32 {{ {terms} }}\n{levels}"),
    );
    let mut request = request(&project, serde_json::json!({}));
    request.set("multimodule", true).jobs = Some(2);
    let (sender, builds) = mpsc::channel();
    let _watcher = Watcher::spawn(request, move |event| match event {
        WatchEvent::Unoptimised(_, shaders) => drop(sender.send(("unoptimised", shaders.modules))),
        WatchEvent::Built(_, shaders) => drop(sender.send(("built", shaders.modules))),
        _ => {}
    });
    let next = || builds.recv_timeout(Duration::from_secs(600)).unwrap();
    let (stage, early) = next();
    assert_eq!(stage, "unoptimised");
    validate(
        &project
            .write("early.spv", early[0].spirv.as_ref().unwrap())
            .path("early.spv"),
    );
    let (stage, last) = next();
    assert_eq!(stage, "built");
    assert!(early[0] != last[0] && early[1] == last[1]);
    project.gpu("build --multimodule").assert().success();
    assert!(Some(project.bytes("k0.spv")) == last[0].spirv);
}
