//! Changes that must reach the module, the bundle and the host's build.

use crate::support::compiler::{commit_all, publish_locally};
use crate::support::host::add_app;
use crate::support::running::Running;
use crate::support::{Printed, Project, SHADER, has_constant, manifest, wait_until};

/// A shader that writes `helper::VALUE`. `helper` is a dependency in the folder of that name.
fn project(dependency: &str) -> Project {
    let project = Project::workspace(&["shader"], "exclude = [\"helper\"]");
    project
        .package(
            "shader",
            dependency,
            &SHADER.replace("0.25", "helper::VALUE"),
        )
        .package("helper", "[workspace]", &helper("1.5"));
    project
}

const AT_PATH: &str = "helper.path = \"../helper\"";

fn helper(value: &str) -> String {
    format!("#![no_std]\npub const VALUE: f32 = {value};\n")
}

/// Makes `helper::VALUE` the text that `expression` gives in a build script with these directives.
fn script(project: &Project, expression: &str, directives: &[&str]) {
    let lines: String = directives
        .iter()
        .map(|line| format!("println!(\"cargo::{line}\");\n"))
        .collect();
    let write = format!(
        "std::fs::write(std::env::var(\"OUT_DIR\").unwrap() + \"/value\", {expression}).unwrap();"
    );
    project
        .write(
            "helper/src/lib.rs",
            helper("include!(concat!(env!(\"OUT_DIR\"), \"/value\"))"),
        )
        .write(
            "helper/build.rs",
            format!("fn main() {{\n{lines}{write}\n}}\n"),
        );
}

#[track_caller]
fn builds(project: &Project, value: f32) {
    project.gpu("build -p shader -o out").assert().success();
    project.assert_constant("out/shader.spv", value);
}

/// Asserts that an edit of `file` that keeps its time reaches the module, and outdates a bundle.
#[track_caller]
fn follows(project: &Project, file: &str, content: impl Fn(&str) -> String) {
    project.write_keeping_time(file, content("2.5"));
    builds(project, 2.5);
    project
        .gpu("bundle -p shader -o old.kiln")
        .assert()
        .success();
    project.gpu("verify -p shader old.kiln").assert().success();
    let idle = project.gpu("build -v -p shader -o out").assert().success();
    idle.never_says("Running");

    project.write_keeping_time(file, content("3.5"));
    let refused = project.gpu("verify -p shader old.kiln").assert().failure();
    refused.says(&["differs"]);
    builds(project, 3.5);
}

#[test]
#[cfg_attr(not(feature = "test-backend"), ignore = "run by `cargo xtask test`")]
fn a_dependency_of_any_crate_type_is_followed() {
    for crate_type in ["dylib", "cdylib"] {
        let project = project(AT_PATH);
        let library = format!("[lib]\ncrate-type = [\"lib\", \"{crate_type}\"]\n[workspace]");
        let source = helper("include!(\"../../value.txt\")") + "use spirv_std as _;\n";
        project
            .package("helper", &library, &source)
            .write("value.txt", "1.5");
        let refused = project.gpu("build -p shader").assert().failure();
        refused
            .says(&["the dependency `helper`", "crate-type"])
            .never_says("`shader` has no");

        project.write(
            "helper/src/lib.rs",
            source + "#[spirv_std::spirv(fragment)]\npub fn own() {}\n",
        );
        follows(&project, "value.txt", str::to_owned);
    }
}

#[test]
#[cfg_attr(not(feature = "test-backend"), ignore = "run by `cargo xtask test`")]
fn a_build_scripts_own_sources_are_followed_and_cost_no_fast_path() {
    let project = project(AT_PATH);
    script(&project, "table::VALUE", &["rerun-if-changed=build.rs"]);
    project.edit(
        "helper/build.rs",
        "fn main",
        "#[path = \"../table.rs\"]\nmod table;\nfn main",
    );
    follows(&project, "table.rs", |value| {
        format!("pub const VALUE: &str = \"{value}\";")
    });

    project.write(
        "shader/build.rs",
        "fn main() { println!(\"cargo::rerun-if-changed=build.rs\"); }",
    );
    builds(&project, 3.5);
    project.edit("shader/src/lib.rs", "helper::VALUE", "helper::VALUE + 1.0");
    let edit = project.gpu("build -v -p shader -o out").assert().success();
    edit.never_says("cargo rustc");
    project.assert_constant("out/shader.spv", 4.5);
}

#[test]
#[cfg_attr(not(feature = "test-backend"), ignore = "run by `cargo xtask test`")]
fn a_declared_folder_counts_whole_from_before_it_exists() {
    let project = project(AT_PATH);
    let read = "[\"value.wgsl\", \".hidden/manifest.json\"].iter()\
                .find_map(|name| std::fs::read(format!(\"../data/{name}\")).ok()).unwrap_or(\"1.5\".into())";
    script(&project, read, &["rerun-if-changed=../data"]);
    builds(&project, 1.5);
    project
        .gpu("bundle -p shader -o without.kiln")
        .assert()
        .success();
    follows(&project, "data/.hidden/manifest.json", str::to_owned);
    project
        .gpu("verify -p shader without.kiln")
        .assert()
        .failure()
        .says(&["`data` is new"]);
    follows(&project, "data/value.wgsl", str::to_owned);
}

#[test]
#[cfg_attr(not(feature = "test-backend"), ignore = "run by `cargo xtask test`")]
fn a_script_that_declares_nothing_reads_its_package_whatever_the_names() {
    use std::os::unix::ffi::OsStrExt;
    let project = project(AT_PATH);
    script(&project, "std::fs::read(\"value.wgsl\").unwrap()", &[]);
    project.write(
        std::ffi::OsStr::from_bytes(b"helper/caf\xe9.txt"),
        "not UTF-8",
    );
    follows(&project, "helper/value.wgsl", str::to_owned);
}

#[test]
#[cfg_attr(not(feature = "test-backend"), ignore = "run by `cargo xtask test`")]
fn an_extra_input_reaches_a_dependencys_build_script() {
    let project = project(&format!(
        "{AT_PATH}\n[package.metadata.rust-gpu.prebuilt]\nextra-inputs = [\"../data\"]"
    ));
    script(
        &project,
        "std::fs::read(\"../data/value.wgsl\").unwrap()",
        &["rerun-if-changed=build.rs"],
    );
    follows(&project, "data/value.wgsl", str::to_owned);
}

#[test]
#[cfg_attr(not(feature = "test-backend"), ignore = "run by `cargo xtask test`")]
fn git_and_registry_packages_may_read_files_of_this_machine() {
    let (data, source) = (Project::new(), Project::new());
    let file = data.path("value.txt").display().to_string();
    script(
        &source,
        &format!("std::fs::read({file:?}).unwrap()"),
        &[&format!("rerun-if-changed={file}")],
    );
    let package = Project::new();
    package
        .write("Cargo.toml", manifest("helper", ""))
        .write("build.rs", source.bytes("helper/build.rs"))
        .write("src/lib.rs", source.bytes("helper/src/lib.rs"));
    commit_all(package.root());
    let from_git = format!("helper.git = \"file://{}\"", package.root().display());
    let index = publish_locally(&package, "helper");
    for dependency in [
        &from_git,
        "helper = { version = \"0.1\", registry = \"own\" }",
    ] {
        let project = project(dependency);
        project.write(
            ".cargo/config.toml",
            format!("[registries.own]\nindex = \"{index}\"\n"),
        );
        follows(&project, &file, str::to_owned);
    }
}

#[test]
#[cfg_attr(not(feature = "test-backend"), ignore = "run by `cargo xtask test`")]
fn a_variable_that_a_script_passes_on_is_followed() {
    let project = project(AT_PATH);
    let passing = "fn main() {\nprintln!(\"cargo::rerun-if-env-changed=GAIN\");\n\
                   println!(\"cargo::rustc-env=GAIN={}\", std::env::var(\"GAIN\").unwrap());\n}";
    project
        .write(
            "helper/src/lib.rs",
            helper("env!(\"GAIN\").len() as f32 + 0.5"),
        )
        .write("helper/build.rs", passing);
    for (gain, value) in [("a", 1.5), ("ab", 2.5)] {
        project
            .gpu("build -p shader -o out")
            .env("GAIN", gain)
            .assert()
            .success();
        project.assert_constant("out/shader.spv", value);
    }
}

#[test]
#[cfg_attr(not(feature = "test-backend"), ignore = "run by `cargo xtask test`")]
fn a_backup_is_noticed_after_another_command_or_a_kill() {
    let project = project(AT_PATH);
    let gate = "fn main() {\nprintln!(\"cargo::rerun-if-changed=build.rs\");\n\
                while std::fs::exists(\"../hold\").unwrap() { std::fs::write(\"../held\", \"\").unwrap(); \
                std::thread::sleep(std::time::Duration::from_millis(20)); }\n}";
    // The script runs after `helper` is built for the host, and so after its change is compiled.
    project
        .package(
            "shader",
            &format!("{AT_PATH}\n[build-dependencies]\n{AT_PATH}"),
            &project.text("shader/src/lib.rs"),
        )
        .write(
            "helper/Cargo.toml",
            "[package]\nname = \"helper\"\nedition = \"2024\"\n[workspace]\n",
        )
        .write("shader/build.rs", gate);
    let commands: [&dyn Fn(); 2] = [
        &|| {
            drop(
                project
                    .gpu("cargo -p shader -- build --release --offline")
                    .assert()
                    .success(),
            )
        },
        &|| {
            project.write("hold", "");
            let build = Running::start(&mut project.std_gpu("build -p shader -o out"));
            wait_until("the script runs", || project.path("held").exists());
            drop(build);
            project.remove("hold");
        },
    ];
    for command in commands {
        builds(&project, 1.5);
        let time = project.modified("helper/src/lib.rs");
        project.write("helper/src/lib.rs", helper("2.5"));
        command();
        project.write("helper/src/lib.rs", helper("1.5"));
        let file = std::fs::File::options()
            .write(true)
            .open(project.path("helper/src/lib.rs"));
        file.unwrap().set_modified(time).unwrap();
        project.write(
            "shader/src/lib.rs",
            project.text("shader/src/lib.rs") + "// edited\n",
        );
        builds(&project, 1.5);
    }
}

#[test]
#[cfg_attr(not(feature = "test-backend"), ignore = "run by `cargo xtask test`")]
fn the_hosts_build_script_reruns_for_a_folder_that_appears() {
    let project = project(AT_PATH);
    script(
        &project,
        "std::fs::read(\"data/value.wgsl\").unwrap_or(\"1.5\".into())",
        &["rerun-if-changed=data"],
    );
    add_app(&project, "app", "appearing", "shader", "");
    project
        .edit("Cargo.toml", "\"shader\"", "\"shader\", \"app\"")
        .with_our_lockfile();
    let embeds = |value: f32| {
        let ran = project.cargo("run -p appearing").assert().success();
        assert!(
            has_constant(&ran.get_output().stdout, value),
            "{}",
            ran.err()
        );
    };
    embeds(1.5);
    for value in [2.5, 3.5] {
        project.write("helper/data/value.wgsl", value.to_string());
        embeds(value);
    }
    project
        .cargo("build -v -p appearing")
        .assert()
        .success()
        .never_says("Running");
}

/// Adds `macros::read!("FILE")`, which expands to that file of the calling package, undeclared.
fn with_macro() -> Project {
    let project = project(AT_PATH);
    let source = r#"#[proc_macro]
        pub fn read(name: proc_macro::TokenStream) -> proc_macro::TokenStream {
            let dir = std::env::var("CARGO_MANIFEST_DIR").unwrap();
            let path = format!("{dir}/{}", name.to_string().trim_matches('"'));
            std::fs::read_to_string(path).unwrap().parse().unwrap()
        }"#;
    project
        .write(
            "macros/Cargo.toml",
            "[package]\nname = \"macros\"\nedition = \"2024\"\n[lib]\nproc-macro = true\n",
        )
        .write("macros/src/lib.rs", source)
        .package(
            "helper",
            "macros.path = \"../macros\"\n[workspace]",
            &(helper("1.5") + "pub use macros::read;\n"),
        );
    project
}

#[test]
#[cfg_attr(not(feature = "test-backend"), ignore = "run by `cargo xtask test`")]
fn a_file_that_a_macro_reads_in_its_callers_package_is_followed() {
    let project = with_macro();
    project.edit("helper/src/lib.rs", "1.5", "read!(\"value.wgsl\")");
    follows(&project, "helper/value.wgsl", str::to_owned);
    project.edit(
        "shader/src/lib.rs",
        "helper::VALUE",
        "helper::read!(\"data/value\")",
    );
    follows(&project, "shader/data/value", str::to_owned);
    // A large file is known by its size and times.
    follows(&project, "shader/data/value", |value| {
        value.to_owned() + &" ".repeat(1 << 19)
    });

    // Neither the outputs nor the host's sources count, and an edit runs no cargo.
    let build = || {
        project
            .gpu("build -v -p shader -o shader/out")
            .assert()
            .success()
    };
    build();
    project.write("shader/tests/host.rs", "");
    build().says(&["unchanged"]);
    project.write("shader/data/value", "4.5");
    build().never_says("cargo rustc");

    let mut watch = Running::start(&mut project.std_gpu("build --watch -p shader -o shader/out"));
    watch.until("it is idle", |log| log.contains("Watching"));
    project.write("shader/data/value", "5.5");
    watch.until("the edit is built", |_| {
        has_constant(&project.bytes("shader/out/shader.spv"), 5.5)
    });
}

#[test]
#[cfg_attr(not(feature = "test-backend"), ignore = "run by `cargo xtask test`")]
fn the_hosts_build_script_reruns_for_a_file_that_a_macro_reads_and_not_for_its_own() {
    let project = with_macro();
    add_app(&project, "shader/app", "macro-reads", "shader", "");
    project
        .edit(
            "shader/src/lib.rs",
            "helper::VALUE",
            "helper::read!(\"value\")",
        )
        .edit(
            "shader/app/build.rs",
            "{\n",
            "{\nstd::fs::write(\"log\", \"\").unwrap();\n",
        )
        .edit("Cargo.toml", "\"shader\"", "\"shader\", \"shader/app\"")
        .with_our_lockfile();
    for value in [2.5, 3.5] {
        project.write("shader/value", value.to_string());
        let ran = project.cargo("run -p macro-reads").assert().success();
        assert!(
            has_constant(&ran.get_output().stdout, value),
            "{}",
            ran.err()
        );
    }
    let idle = project.cargo("build -v -p macro-reads").assert().success();
    idle.never_says("Running");
}
