//! `cargo gpu build --watch`, whose watcher is also that of hot reload.

use crate::support::compiler::{commit_all, git, rust_gpu_checkout};
use crate::support::running::{GATE, Running, processes_in};
use crate::support::{Project, SHADER, has_constant, manifest, wait_until};
use std::time::Duration;

const IDLE: &str = "Watching for changes; press Ctrl-C to stop\n";

struct Watch<'a> {
    project: &'a Project,
    process: Running,
    /// How much of the log earlier steps have seen.
    seen: usize,
}

impl<'a> Watch<'a> {
    fn start(project: &'a Project, flags: &str) -> Self {
        let process = Running::start(&mut project.std_gpu(&format!("build --watch -v {flags}")));
        Self {
            project,
            process,
            seen: 0,
        }
    }

    /// Waits until the watcher is idle and `condition` holds, and returns what it said meanwhile.
    #[track_caller]
    fn settles(&mut self, what: &str, condition: impl Fn(&str) -> bool) -> String {
        let (seen, mut news) = (self.seen, String::new());
        self.process.until(what, |log| {
            log[seen..].clone_into(&mut news);
            news.ends_with(IDLE) && condition(&news)
        });
        self.seen += news.len();
        news
    }

    #[track_caller]
    fn builds(&mut self, value: f32) -> String {
        let module = self.project.path("shader.spv");
        self.settles(&format!("the module has {value}"), |news| {
            news.contains("Finished")
                && std::fs::read(&module).is_ok_and(|bytes| has_constant(&bytes, value))
        })
    }

    #[track_caller]
    fn reports(&mut self, text: &str) {
        self.settles(text, |news| news.contains(text));
    }
}

#[test]
#[cfg_attr(not(feature = "test-backend"), ignore = "run by `cargo xtask test`")]
fn it_follows_all_that_the_compiler_read_however_it_is_saved() {
    // A watcher listens to the parent folder too, and must be idle at the end.
    let project = Project::without_neighbours();
    let dependency = "helper = { path = \"helper\" }";
    let source = SHADER.replace("0.25", "include!(\"../data/factor.in\") * helper::VALUE");
    project
        .write("Cargo.toml", manifest("shader", dependency))
        .package("helper", "", "#![no_std]\npub const VALUE: f32 = 3.0;\n")
        .write("data/factor.in", "0.5")
        .write(".gitignore", "target\n*.spv\nmanifest.json\n")
        .write("src/lib.rs", source.clone() + "fn broken(");
    let mut watch = Watch::start(&project, "");
    watch.reports("unclosed delimiter");
    project.write("src/lib.rs", &source);
    watch.builds(1.5);
    commit_all(project.root());

    for (factor, value) in [("1.5", 4.5), ("2.5", 7.5)] {
        project.write("data/.factor.swp", factor);
        std::fs::rename(
            project.path("data/.factor.swp"),
            project.path("data/factor.in"),
        )
        .unwrap();
        let said = watch.builds(value);
        assert!(
            !said.contains("cargo ") && !said.contains("rustup "),
            "{said}"
        );
    }
    project.edit("helper/src/lib.rs", "3.0", "5.0");
    assert!(!watch.builds(12.5).contains(" metadata "));

    project.write(
        "src/lib.rs",
        SHADER.replace("0.25", "new::VALUE") + "mod new;",
    );
    watch.reports("file not found for module `new`");
    project.write("src/new/mod.rs", "pub const VALUE: f32 = 6.5;");
    watch.builds(6.5);
    project.remove("src/new");
    watch.reports("file not found for module `new`");
    project.write("src/new/mod.rs", "pub const VALUE: f32 = 8.5;");
    watch.builds(8.5);
    project.edit("src/new/mod.rs", "8.5", "9.5");
    watch.builds(9.5);

    git(project.root(), "checkout -- .");
    watch.builds(1.5);
    project.edit("Cargo.toml", "[package]", "[package");
    watch.reports("error");
    project.write(
        "Cargo.toml",
        project
            .text("Cargo.toml")
            .replace("[package\n", "[package]\n")
            + "[package.metadata.rust-gpu.build]\nmultimodule = true\n",
    );
    watch.settles("the manifest is followed", |_| {
        project.path("main_fs.spv").exists()
    });

    // Neither its own output nor a file that nothing reads is a change.
    let ticks = || {
        let stat = std::fs::read_to_string(format!("/proc/{}/stat", watch.process.id())).unwrap();
        stat.split(' ')
            .skip(13)
            .take(2)
            .map(|ticks| ticks.parse::<u64>().unwrap())
            .sum::<u64>()
    };
    project.write("notes.txt", "unread");
    std::thread::sleep(Duration::from_millis(500));
    let before = ticks();
    std::thread::sleep(Duration::from_secs(1));
    // Another test's file in a folder above may wake it for a moment, and that can round up to a tick.
    assert!(ticks() <= before + 1);
    assert_eq!(&watch.process.log()[watch.seen..], "");
}

#[test]
#[cfg_attr(not(feature = "test-backend"), ignore = "run by `cargo xtask test`")]
fn a_save_cancels_the_build_and_ctrl_c_leaves_no_child() {
    let project = Project::shader();
    project.write("build.rs", GATE).write("gate", "0");
    let mut watch = Watch::start(&project, "");
    watch.builds(0.25);
    let held_by = || std::fs::read_to_string(project.path("target/held")).unwrap_or_default();

    project.write("target/hold", "").write("gate", "1");
    wait_until("the build is held", || !held_by().is_empty());
    let first = held_by();
    for step in 1..=20 {
        project.write("src/lib.rs", SHADER.replace("0.25", &format!("{step}.5")));
    }
    wait_until("the build has restarted", || {
        !["", &first].contains(&held_by().as_str())
    });
    project.remove("target/hold");
    assert_eq!(watch.builds(20.5).matches("Finished").count(), 1);

    project
        .remove("target/held")
        .write("target/hold", "")
        .write("gate", "2");
    wait_until("the build is held", || !held_by().is_empty());
    assert!(processes_in(&project) > 1);
    watch.process.interrupt();
    wait_until("its children have ended", || processes_in(&project) == 0);
}

#[test]
#[cfg_attr(not(feature = "test-backend"), ignore = "run by `cargo xtask test`")]
fn a_manifest_edit_can_move_to_another_spirv_std() {
    let checkout = rust_gpu_checkout("rust-gpu-with-a-flag", crate::toolchains::add_a_flag);
    let project = Project::kept("watch-moves");
    project
        .remove("shader.spv")
        .write(
            "Cargo.toml",
            crate::support::manifest("shader", "[workspace]"),
        )
        .write(
            "src/lib.rs",
            SHADER.replace("0.25", "if cfg!(from_the_recipe) { 0.75 } else { 0.25 }"),
        );
    let backend = &crate::support::compiler::INSTALLED.backend;
    let mut watch = Watch::start(&project, &format!("--backend {}", backend.display()));
    watch.builds(0.25);
    let by_path = format!("{{ path = {:?} }}", checkout.path("crates/spirv-std"));
    project.edit("Cargo.toml", "\"0.11.0\"", &by_path);
    watch.builds(0.75);
}

#[test]
#[cfg_attr(not(feature = "test-backend"), ignore = "run by `cargo xtask test`")]
fn its_own_log_in_a_scripted_package_does_not_keep_it_building() {
    let project = Project::without_neighbours();
    project
        .write("Cargo.toml", manifest("shader", ""))
        .write("src/lib.rs", SHADER)
        .write("build.rs", "fn main() {}");
    let mut shell = crate::support::std_command("sh", project.root());
    let _watch = Running::start(
        shell
            .args(["-c", "exec \"$0\" build --watch 2>build.log"])
            .arg(crate::support::binary()),
    );
    let log = || std::fs::read_to_string(project.path("build.log")).unwrap_or_default();
    wait_until("the log is recognised", || {
        log().contains("taken for a log")
    });
    project.edit("src/lib.rs", "0.25", "0.75");
    wait_until("the edit is built", || {
        has_constant(&project.bytes("shader.spv"), 0.75) && log().ends_with(IDLE)
    });
    let builds = log().matches("Finished").count();
    std::thread::sleep(Duration::from_secs(3));
    assert_eq!(log().matches("Finished").count(), builds, "{}", log());
}
