//! The shortcuts: that they are taken, and that they give what cargo alone would.

use crate::support::{Printed, Project, SHADER, has_constant, manifest};

#[test]
#[cfg_attr(not(feature = "test-backend"), ignore = "run by `cargo xtask test`")]
fn only_the_needed_programs_run() {
    let project = Project::shader();
    let programs = |flags: &str| -> Vec<String> {
        let said = project
            .gpu(&format!("build -v {flags}"))
            .assert()
            .success()
            .err();
        let commands = said
            .lines()
            .filter_map(|line| line.trim().strip_prefix("Running "));
        let name = |command: &str| {
            let program = std::path::Path::new(command.split(' ').next().unwrap());
            program.file_stem().unwrap().to_string_lossy().into_owned()
        };
        commands.map(name).collect()
    };
    programs("");
    let times = || ["shader.spv", "manifest.json"].map(|file| project.modified(file));
    let before = times();
    assert_eq!(programs(""), [""; 0]);
    assert_eq!(times(), before);
    project.edit("src/lib.rs", "0.25", "0.75");
    assert_eq!(programs(""), ["rustc"]);
    // New flags are resolved once, by `cargo metadata`.
    programs("--multimodule");
    assert_eq!(programs(""), ["rustc"]);
    assert_eq!(programs("--multimodule"), ["rustc"]);

    project.remove("target");
    project
        .gpu("build")
        .assert()
        .success()
        .says(&["Compiling shader"])
        .never_says("Compiling core")
        .never_says("Compiling glam");
}

#[test]
#[cfg_attr(not(feature = "test-backend"), ignore = "run by `cargo xtask test`")]
fn same_named_path_crates_of_two_workspaces_stay_apart() {
    let shared = Project::new();
    let projects = [1.5, 2.5].map(|value: f32| {
        let project = Project::shader_with("helper = { path = \"helper\" }");
        project
            .package(
                "helper",
                "",
                &format!("#![no_std]\npub fn value() -> f32 {{ {value} }}\n"),
            )
            .edit("src/lib.rs", "0.25", "helper::value()");
        (project, value)
    });
    for round in 0..2 {
        for (project, value) in &projects {
            project.write(
                "src/lib.rs",
                format!("{}// {round}\n", project.text("src/lib.rs")),
            );
            project
                .gpu("build --target-dir")
                .arg(shared.root())
                .assert()
                .success();
            project.assert_constant("shader.spv", *value);
        }
    }
}

#[test]
#[cfg_attr(not(feature = "test-backend"), ignore = "run by `cargo xtask test`")]
fn a_capability_rebuilds_dependencies_only_if_they_could_notice_it() {
    const FLAGS: &str = "--capabilities Int8,Int16 --extensions SPV_KHR_shader_clock";
    let (fast, plain) = (Project::new(), Project::kept("plain-capabilities"));
    // Without the capability, the backend refuses the helper's byte.
    let helper = "#![no_std]\npub fn scale(x: f32) -> f32 { f32::from(x as u8) * if cfg!(told) { 4.5 } else { 3.5 } }\n";
    for project in [&fast, &plain] {
        project
            .write("Cargo.toml", manifest("shader", "helper.path = \"helper\""))
            .write(
                "src/lib.rs",
                SHADER.replace("0.25", "helper::scale(colour.x)"),
            )
            .package("helper", "", helper)
            .remove("helper/build.rs");
    }
    let build = |constant: f32| {
        let built = fast.gpu(&format!("build {FLAGS}")).assert().success();
        let reference = plain.gpu(&format!("build --no-fast-path {FLAGS}"));
        reference.assert().success();
        assert!(fast.bytes("shader.spv") == plain.bytes("shader.spv"));
        fast.assert_constant("shader.spv", constant);
        built
    };
    let refused = fast.gpu("build").assert().failure();
    refused.says(&["Compiling helper", "Int8"]);
    build(3.5).never_says("Compiling helper");

    let script = r#"fn main() {
        if std::env::var("CARGO_ENCODED_RUSTFLAGS").unwrap().contains("+Int8") {
            println!("cargo::rustc-cfg=told");
        }
    }"#;
    for project in [&fast, &plain] {
        project.write("helper/build.rs", script);
    }
    build(4.5);
}

/// What a project holds. Each field reaches the module as a constant of its own.
#[derive(Clone, Debug)]
struct State {
    source: u32,
    dependency: u32,
    feature: bool,
    version: u32,
    opt_level: u32,
    configured: u32,
    variable: u32,
}

impl State {
    fn files(&self) -> [(&str, String); 6] {
        let Self {
            source,
            dependency,
            version,
            opt_level,
            configured,
            ..
        } = self;
        let features = if self.feature { "\"on\"" } else { "" };
        let more = format!(
            "helper = {{ path = \"helper\", features = [{features}] }}\n[workspace]\n\
             [profile.release.package.helper]\nopt-level = {opt_level}"
        );
        let shader = format!(
            "#![no_std]\nuse spirv_std::spirv;\n#[spirv(compute(threads(1)))]\n\
             pub fn main(#[spirv(storage_buffer, descriptor_set = 0, binding = 0)] out: &mut [f32; 7]) {{\n\
             *out = const {{ [{source}.5, helper::VALUE, helper::FEATURE, helper::digit(env!(\"CARGO_PKG_VERSION_PATCH\"), 400.5), \
             helper::OPT_LEVEL, helper::CONFIGURED, helper::digit(env!(\"KILN_VARIABLE\"), 700.5)] }};\n}}\n"
        );
        let helper = format!(
            "#![no_std]\npub const fn digit(text: &str, base: f32) -> f32 {{ base + (text.as_bytes()[0] - b'0') as f32 }}\n\
             pub const VALUE: f32 = {dependency}.5;\n\
             pub const FEATURE: f32 = if cfg!(feature = \"on\") {{ 301.5 }} else {{ 300.5 }};\n\
             pub const OPT_LEVEL: f32 = digit(env!(\"LEVEL\"), 500.5);\n\
             pub const CONFIGURED: f32 = digit(env!(\"KILN_CONFIGURED\"), 600.5);\n"
        );
        let script = "fn main() { println!(\"cargo::rustc-env=LEVEL={}\", std::env::var(\"OPT_LEVEL\").unwrap()); }";
        [
            (
                "Cargo.toml",
                manifest("shader", &more).replace("0.1.0", &format!("0.1.{version}")),
            ),
            ("src/lib.rs", shader),
            (
                "helper/Cargo.toml",
                "[package]\nname = \"helper\"\nedition = \"2024\"\n[features]\non = []\n"
                    .to_owned(),
            ),
            ("helper/src/lib.rs", helper),
            ("helper/build.rs", script.to_owned()),
            (
                ".cargo/config.toml",
                format!("[env]\nKILN_CONFIGURED = \"{configured}\"\n"),
            ),
        ]
    }

    fn constants(&self) -> [u32; 7] {
        [
            self.source,
            self.dependency,
            300 + u32::from(self.feature),
            400 + self.version,
            500 + self.opt_level,
            600 + self.configured,
            700 + self.variable,
        ]
    }

    fn build(&self, project: &Project, flags: &str) -> Vec<u8> {
        let build = project.gpu(&format!("build {flags}"));
        build
            .env("KILN_VARIABLE", self.variable.to_string())
            .assert()
            .success();
        project.bytes("shader.spv")
    }
}

#[test]
#[cfg_attr(not(feature = "test-backend"), ignore = "run by `cargo xtask test`")]
fn after_random_changes_the_fast_route_gives_what_the_plain_one_does() {
    let mut state = State {
        source: 100,
        dependency: 200,
        feature: false,
        version: 0,
        opt_level: 3,
        configured: 0,
        variable: 0,
    };
    let (fast, plain) = (Project::new(), Project::kept("plain-route"));
    let mut random = fastrand::Rng::with_seed(7);
    let mut changes: Vec<&str> = "source hidden-source dependency hidden-dependency feature manifest profile config variable output result"
        .split(' ')
        .collect();
    changes.extend(random.choose_multiple(changes.clone(), 5));
    random.shuffle(&mut changes);

    for change in ["nothing"].into_iter().chain(changes) {
        match change.trim_start_matches("hidden-") {
            "source" => state.source += 1,
            "dependency" => state.dependency += 1,
            "feature" => state.feature ^= true,
            "manifest" => state.version += 1,
            "profile" => state.opt_level = 5 - state.opt_level,
            "config" => state.configured += 1,
            "variable" => state.variable += 1,
            "output" => drop(fast.remove("shader.spv")),
            "result" => {
                for dir in fast.list("target/gpu-kiln/shaders") {
                    fast.remove(&format!("target/gpu-kiln/shaders/{dir}/result"));
                }
            }
            _ => {}
        }
        for (path, text) in state.files() {
            // A hidden edit keeps both size and time.
            let time = change.starts_with("hidden-").then(|| fast.modified(path));
            fast.write(path, &text);
            if let Some(time) = time {
                let file = std::fs::File::options().write(true).open(fast.path(path));
                file.unwrap().set_modified(time).unwrap();
            }
            // New files make cargo compile the local crates again, whatever it makes of their times.
            plain.remove(path).write(path, &text);
        }
        let module = state.build(&fast, "");
        for constant in state.constants() {
            assert!(
                has_constant(&module, constant as f32 + 0.5),
                "no {constant} after {change}: {state:?}"
            );
        }
        assert!(
            module == state.build(&plain, "--no-fast-path"),
            "after {change}: {state:?}"
        );
    }
}
