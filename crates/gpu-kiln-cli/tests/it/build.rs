//! `cargo gpu build` on one package.

use crate::support::{Printed, Project, validate};
use snapbox::str;

#[test]
#[cfg_attr(not(feature = "test-backend"), ignore = "run by `cargo xtask test`")]
fn a_manifest_with_only_spirv_std_gives_valid_spirv() {
    let project = Project::shader();
    project
        .gpu("build")
        .assert()
        .success()
        .stdout_eq("")
        .says(&["Finished shader → shader.spv (1 entry point)"]);
    validate(&project.path("shader.spv"));
    snapbox::assert_data_eq!(
        project.text("manifest.json"),
        str![[r#"
[
  {
    "source_path": "shader.spv",
    "entry_point": "main_fs",
    "wgsl_entry_point": "main_fs"
  }
]
"#]]
    );
}
