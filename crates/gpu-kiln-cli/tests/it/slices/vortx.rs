//! All 125 kernels of a published crate, against the backend's own link.

use super::{MULTIPLE, differing_modules, linked, whole_link};
use crate::support::{Printed, Project, SHADER, copy_dir, disassemble, set_up, validate};

const CRATE: &str = "--features ml --shader-crate vortx";

#[test]
#[cfg_attr(not(feature = "test-backend"), ignore = "run by `cargo xtask test`")]
fn every_kernel_without_a_correction_equals_the_whole_links_and_some_give_the_same_results() {
    let project = Project::new();
    copy_dir(&set_up("real-crates"), project.root());
    let flags = &format!("--multimodule {CRATE}");
    assert_eq!(linked(&project, flags).len(), 125);
    let whole = whole_link(&project, CRATE, MULTIPLE);
    // Only a float function or a signed overflow is corrected before the link.
    let corrected = differing_modules(&project, &whole);
    assert!(corrected.len() < 50, "{corrected:?}");
    for name in corrected {
        let code = disassemble(&whole.join(&name));
        assert!(
            code.contains("OpExtInst ") || code.contains("OpLogicalEqual"),
            "{name}"
        );
    }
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
