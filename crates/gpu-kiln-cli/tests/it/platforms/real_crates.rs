//! Published crates in a browser.

use super::refused_by_chromium;
use crate::support::{Printed, Project, copy_dir, set_up, validate};

/// Builds every kernel to WGSL in `out`, and returns what the build printed.
fn build(flags: &str, kernels: usize) -> (Project, String) {
    let project = Project::new();
    copy_dir(&set_up("real-crates"), project.root());
    let command = format!("build -o out --multimodule --emit spirv,wgsl {flags}");
    let printed = project.gpu(&command).assert().success().err();
    let mut modules = project.list("out");
    modules.retain(|name| name.ends_with(".spv"));
    assert_eq!(modules.len(), kernels);
    (modules.iter()).for_each(|name| validate(&project.path("out").join(name)));
    (project, printed)
}

#[test]
#[cfg_attr(not(feature = "test-backend"), ignore = "run by `cargo xtask test`")]
fn chromium_makes_a_pipeline_of_every_kernel_of_vortx() {
    let (project, printed) = build(
        "--shader-crate vortx --features ml --runs-on vulkan,wgpu,web",
        125,
    );
    assert!(
        printed.contains("warning: this needs 18128 bytes of workgroup memory"),
        "{printed}"
    );
    assert_eq!(refused_by_chromium(&project), []);
}
