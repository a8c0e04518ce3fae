//! All 125 kernels of a published crate, against the backend's own link.

use super::{WHOLE, build, linked, outputs};
use crate::support::{Printed, Project, SHADER, copy_dir, set_up, validate};
use std::path::{Path, PathBuf};

const FLAGS: &str = "--multimodule --features ml --shader-crate vortx";

/// The folder that the backend itself wrote the modules to.
fn backend_output(dir: &Path) -> Option<PathBuf> {
    let mut dirs = std::fs::read_dir(dir)
        .ok()?
        .map(|entry| entry.unwrap().path());
    dirs.find_map(|path| {
        if path.ends_with("vortx_shaders.spvs") {
            Some(path)
        } else {
            backend_output(&path)
        }
    })
}

#[test]
#[cfg_attr(not(feature = "test-backend"), ignore = "run by `cargo xtask test`")]
fn every_kernel_equals_the_whole_links_and_some_give_the_same_results() {
    let project = Project::new();
    copy_dir(&set_up("real-crates"), project.root());
    assert_eq!(linked(&project, FLAGS).len(), 125);
    let sliced = outputs(&project);
    build(&project, &format!("{FLAGS} {WHOLE}")).success();
    let whole = backend_output(&project.path("vortx/target")).unwrap();
    for (name, bytes) in sliced.iter().filter(|(name, _)| name.ends_with(".spv")) {
        let original = std::fs::read(whole.join(name)).unwrap();
        assert_eq!(original.len(), bytes.len(), "{name}");
        assert!(
            gpu_kiln_spirv::canonical(&original).unwrap() == *bytes,
            "{name}"
        );
        validate(
            &project
                .write(format!("sliced/{name}"), bytes)
                .path(format!("sliced/{name}")),
        );
    }

    let runner = crate::interface::host(
        "run-kernel",
        "unused",
        "",
        [SHADER, include_str!("run_kernel.rs.txt")],
    );
    for (name, bindings) in [
        ("ml-silu-silu", "ssff"),
        ("ml-softmax-softmax", "sf"),
        ("linalg-gemm-gemm_tiled", "uuufff"),
    ] {
        let [theirs, ours] = [&whole, &project.path("sliced")].map(|dir| {
            let run = runner
                .cargo("run -q --")
                .arg(dir.join(format!("{name}.spv")))
                .arg(bindings);
            run.assert().success().out()
        });
        assert_eq!(theirs, ours, "{name}");
    }

    project.edit(
        "vortx/src/ml/silu.rs",
        "swish(lhs, 1.0)",
        "\nswish(lhs, 2.0)",
    );
    assert_eq!(linked(&project, FLAGS), ["ml::silu::silu"]);
}
