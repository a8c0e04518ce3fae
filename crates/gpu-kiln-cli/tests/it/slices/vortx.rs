//! All 125 kernels of a published crate, against the backend's own link.

use super::{MULTIPLE, assert_modules_equal, linked, whole_link};
use crate::support::{Printed, Project, SHADER, copy_dir, set_up, validate};

const CRATE: &str = "--features ml --shader-crate vortx";

#[test]
#[cfg_attr(not(feature = "test-backend"), ignore = "run by `cargo xtask test`")]
fn every_kernel_equals_the_whole_links_and_some_give_the_same_results() {
    let project = Project::new();
    copy_dir(&set_up("real-crates"), project.root());
    let flags = &format!("--multimodule {CRATE}");
    assert_eq!(linked(&project, flags).len(), 125);
    let whole = whole_link(&project, CRATE, MULTIPLE);
    assert_modules_equal(&project, &whole);
    for name in project.list("out").iter().filter(|it| it.ends_with(".spv")) {
        validate(&project.path("out").join(name));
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
        let [theirs, ours] = [&whole, &project.path("out")].map(|dir| {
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
    assert_eq!(linked(&project, flags), ["ml::silu::silu"]);
}
