//! Another linker gets a `core` of its own, which takes too long for CI.

use crate::crashes::linker;
use crate::support::{Project, validate};

#[test]
#[cfg_attr(
    not(feature = "test-extended"),
    ignore = "run by `cargo xtask test --all`"
)]
fn proc_macros_are_linked_by_the_linker_in_cargos_variable_within_windows_path_limit() {
    let project = Project::shader_with("twenty-letters-macro = { path = \"macro\" }");
    let manifest =
        "[package]\nname = \"twenty-letters-macro\"\nedition = \"2021\"\n[lib]\nproc-macro = true";
    project
        .write("macro/Cargo.toml", manifest)
        .write("macro/src/lib.rs", "");
    let (path, host) = (linker::install(&project), linker::host(&project));
    let variable = format!(
        "CARGO_TARGET_{}_LINKER",
        host.to_uppercase().replace('-', "_")
    );
    let build = project.gpu("build").env("PATH", path);
    build.env(variable, linker::LINKER).assert().success();
    validate(&project.path("shader.spv"));
    assert!(project.text("linked").contains("libtwenty_letters_macro"));
    let longest = linker::longest_below(&project, &project.path("target"));
    assert!(longest <= 166, "{longest}");
}
