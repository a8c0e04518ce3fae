//! Crashes, concurrency, damage and full disks. The next run must succeed unaided.

mod installing;
pub mod linker;
mod stand_in;

use crate::support::running::{GATE, Running, processes_in};
use crate::support::{Printed, Project, SHADER, has_constant, validate, wait_until};
use std::process::Command;
use std::time::Duration;

/// Kills the command `count` times. Each point is a seeded number of lines of its `-v` output and
/// a seeded delay after that, up to `span`. `prepare` and `check` run around each attempt.
pub fn kill_at_seeded_points(
    count: usize,
    span: (usize, Duration),
    mut prepare: impl FnMut(&mut fastrand::Rng) -> Command,
    mut check: impl FnMut(),
) {
    let (mut random, mut killed) = (fastrand::Rng::with_seed(8), 0);
    for _ in 0..count * 10 {
        let mut process = Running::start(&mut prepare(&mut random));
        let (lines, delay) = (random.usize(..=span.0), span.1.mul_f64(random.f64()));
        wait_until("the point is reached", || {
            process.has_ended() || process.log().lines().count() >= lines
        });
        std::thread::sleep(delay);
        killed += usize::from(!process.has_ended());
        drop(process);
        check();
        if killed == count {
            return;
        }
    }
    panic!("only {killed} of {count} kills came before the command had ended");
}

#[test]
#[cfg_attr(not(feature = "test-backend"), ignore = "run by `cargo xtask test`")]
fn a_killed_compile_leaves_whole_outputs_and_the_next_one_is_right() {
    let project = Project::shader_with("helper = { path = \"helper\" }");
    project.edit("src/lib.rs", "0.25", "helper::value()");
    let value = std::cell::Cell::new(0.5_f32);
    let edit = || {
        value.set(value.get() + 1.0);
        project.package(
            "helper",
            "",
            &format!("#![no_std]\npub fn value() -> f32 {{ {} }}\n", value.get()),
        );
    };
    edit();
    project.gpu("build").assert().success();
    let prepare = |random: &mut fastrand::Rng| {
        edit();
        if random.usize(..3) == 0 {
            project.remove("target");
        }
        project.std_gpu("build -v")
    };
    let check = || {
        let left = project.bytes("shader.spv");
        assert!(has_constant(&left, value.get()) || has_constant(&left, value.get() - 1.0));
        validate(&project.path("shader.spv"));
        project.gpu("build").assert().success();
        project.assert_constant("shader.spv", value.get());
    };
    kill_at_seeded_points(12, (4, Duration::from_millis(400)), prepare, check);
}

#[test]
#[cfg_attr(not(feature = "test-backend"), ignore = "run by `cargo xtask test`")]
fn ctrl_c_stops_the_children() {
    let project = Project::shader();
    project.write("build.rs", GATE).write("target/hold", "");
    let mut build = Running::start(&mut project.std_gpu("build"));
    build.until("the build is held", |_| {
        project.path("target/held").exists()
    });
    build.interrupt();
    wait_until("its children have ended", || processes_in(&project) == 0);
}

#[test]
#[cfg_attr(not(feature = "test-backend"), ignore = "run by `cargo xtask test`")]
fn damaged_stamps_and_results_are_never_trusted() {
    let project = Project::shader();
    project.gpu("build").assert().success();
    let expected = project.bytes("shader.spv");
    let state = format!(
        "target/gpu-kiln/shaders/{}",
        project.list("target/gpu-kiln/shaders")[0]
    );
    let results = project
        .list(&format!("{state}/result"))
        .into_iter()
        .map(|name| format!("result/{name}"));
    for file in results.chain(["stamp.json".to_owned(), "prepared.json".to_owned()]) {
        let path = format!("{state}/{file}");
        let bytes = project.bytes(&path);
        project
            .write(path, &bytes[..bytes.len() / 2])
            .write("shader.spv", "damaged");
        project
            .gpu("build")
            .assert()
            .success()
            .says(&["Compiling shader"]);
        assert!(project.bytes("shader.spv") == expected, "{file}");
    }
}

#[test]
#[cfg_attr(not(feature = "test-backend"), ignore = "run by `cargo xtask test`")]
fn a_full_disk_gives_one_error_and_keeps_the_outputs() {
    let project = Project::shader();
    project.gpu("build -o out").assert().success();
    project
        .write("small/mount-point", "")
        .write("src/lib.rs", SHADER.replace("0.25", "0.5"));
    let full_target = project.gpu_after_mounting(
        "mount -t tmpfs -o size=64k none small",
        "build -o out --target-dir small",
    );
    let said = full_target
        .assert()
        .failure()
        .says(&["the disk is full"])
        .err();
    assert_eq!(
        said.lines()
            .filter(|line| line.starts_with("error"))
            .count(),
        1,
        "{said}"
    );
    project.assert_constant("out/shader.spv", 0.25);

    // The folder lasts as long as its namespace, so it is copied out before that ends.
    let fill =
        "mount -t tmpfs -o size=64k none small; cp out/* small; cat /dev/zero >small/filler || true
                \"$0\" build -o small || { rm small/filler; cp -r small after; exit 1; }";
    project
        .gpu_after_mounting(fill, "--version")
        .assert()
        .failure()
        .says(&["the disk is full"]);
    assert_eq!(project.list("after"), ["manifest.json", "shader.spv"]);
    project.assert_constant("after/shader.spv", 0.25);
}

#[test]
fn an_unwritable_cache_is_named_with_the_way_out() {
    let project = Project::shader();
    project.write("file", "");
    let build = project
        .gpu("build --cache-dir file/cache")
        .assert()
        .failure();
    build.says(&["file/cache", "GPU_KILN_CACHE_DIR"]);
}
