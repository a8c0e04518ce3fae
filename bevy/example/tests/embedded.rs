//! The example as it ships, on a Vulkan driver.

#![cfg(not(feature = "hot-reload"))]

mod support;

use example_bevy::shader::{SHADER, entry_points, pipelines};
use std::io::Cursor;
use std::process::Command;

#[test]
fn the_program_draws_what_the_cpu_does_with_nothing_beside_it() {
    let dir = tempfile::tempdir().unwrap();
    let program = env!("CARGO_BIN_EXE_example-bevy");
    // With no `PATH` it could find no compiler.
    let mut run = Command::new(program);
    run.arg("out.png").current_dir(&dir).env("PATH", "");
    let output = run.output().unwrap();
    let log = String::from_utf8_lossy(&output.stderr);
    assert!(output.status.success(), "{log}");

    let file = std::fs::read(dir.path().join("out.png")).unwrap();
    let mut reader = png::Decoder::new(Cursor::new(file)).read_info().unwrap();
    let mut picture = vec![0; reader.output_buffer_size().unwrap()];
    reader.next_frame(&mut picture).unwrap();
    support::assert_scene(&picture, 0.0, [1.0; 4]);
}

#[test]
fn only_a_kernel_of_the_layout_is_a_compute_pipeline() {
    for (layout, entry) in [
        (pipelines::ball::LAYOUT, entry_points::BALL),
        (pipelines::ball::LAYOUT, entry_points::DRAW_WAVES),
    ] {
        let error = gpu_kiln_bevy::compute_pipeline(&SHADER, &layout, &entry).unwrap_err();
        assert!(
            error
                .to_string()
                .contains("not a compute shader of this layout")
        );
    }
}
