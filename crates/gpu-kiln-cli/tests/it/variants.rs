//! Variants: one crate, built with several sets of settings.

use crate::support::host::{app, build_dependency};
use crate::support::{Printed, Project, SHADER, checkout, disassemble, has_constant, manifest};

const VARIANTS: &str = r#"
[features]
bright = ["helper/bright"]

[package.metadata.rust-gpu.build]
capabilities = ["ImageQuery"]

[package.metadata.rust-gpu.variants.bright]
features = ["bright"]

[package.metadata.rust-gpu.variants.split]
multimodule = true

[package.metadata.rust-gpu.variants.wide]
capabilities = ["DerivativeControl"]
"#;

/// Adds `shader`, whose constant is 0.25, or 0.75 in the variant `bright`. Only that variant reads
/// the file `helper/src/bright.rs`.
fn add_shader(project: &Project) {
    let helper = "#![no_std]\n#[cfg(feature = \"bright\")]\ninclude!(\"bright.rs\");\n\
                  #[cfg(not(feature = \"bright\"))]\npub const LEVEL: f32 = 0.25;\n";
    project
        .package(
            "shader",
            &format!("helper = {{ path = \"../helper\" }}\n{VARIANTS}"),
            &SHADER.replace("0.25", "helper::LEVEL"),
        )
        .package("helper", "[features]\nbright = []", helper)
        .write("helper/src/bright.rs", "pub const LEVEL: f32 = 0.75;");
}

fn workspace() -> Project {
    let project = Project::workspace(&["shader"], "");
    add_shader(&project);
    project
}

#[test]
fn a_variant_is_laid_over_build_and_under_flags() {
    let shared = "[workspace.metadata.rust-gpu.variants.a]\ntarget = \"vulkan1.1\"\nprofile = \"dev\"\n\
                  [workspace.metadata.rust-gpu.variants.b]\n";
    let own = "[package.metadata.rust-gpu.build]\ntarget = \"vulkan1.0\"\nmultimodule = true\n\
               [package.metadata.rust-gpu.variants.a]\nprofile = \"test\"\n\
               [package.metadata.rust-gpu.variants.only-one]";
    let project = Project::workspace(&["one", "two"], shared);
    project
        .package("one", own, SHADER)
        .package("two", "", SHADER);
    let keys = |args: &str| {
        project
            .gpu(&format!("show key {args}"))
            .assert()
            .success()
            .out()
    };
    let by_flags = "--target vulkan1.1 --profile test --multimodule";
    assert_eq!(
        keys("-p one --variant a"),
        keys(&format!("-p one {by_flags}"))
    );
    assert_eq!(
        keys("-p one --variant a --target vulkan1.0 --release"),
        keys("-p one")
    );

    let names = |args: &str| {
        let lines = keys(args);
        Vec::from_iter(lines.lines().map(|line| line[66..].to_owned())).join(" ")
    };
    assert_eq!(names("--workspace"), "one two");
    assert_eq!(
        names("--workspace --all-variants"),
        "one one.a one.b one.only-one two two.a two.b"
    );
    assert_eq!(
        names("--workspace --variant only-one,b"),
        "one.b one.only-one two.b"
    );

    let in_two = || project.gpu("show key -p two --variant late").assert();
    in_two().failure();
    project.write(
        "two/Cargo.toml",
        manifest("two", "[package.metadata.rust-gpu.variants.late]"),
    );
    in_two().success();
}

#[test]
fn a_wrong_variant_names_its_fix() {
    let refuses = |table: &str, args: &str, parts: &[&str]| {
        let project = Project::shader_with(&format!("[package.metadata.rust-gpu.{table}"));
        project.gpu(args).assert().failure().says(parts);
    };
    refuses(
        "variants.fast]",
        "build --variant fsat",
        &["has the variant `fsat`", "did you mean `fast`?"],
    );
    refuses("variant.fast]", "build", &["did you mean `variants`?"]);
    refuses(
        "variants.fast]\nfeature = []",
        "build",
        &["did you mean `features`?", "Cargo.toml:12"],
    );
    refuses(
        "variants.fast]\nmode = \"skip\"",
        "build",
        &["`mode` is in the wrong table"],
    );
    refuses(
        "variants]\nfeatures = []",
        "build",
        &["variants.features` must be a table"],
    );
    refuses(
        "variants.fast]",
        "expand --all-variants",
        &["choose one with `--variant`: fast"],
    );
    for name in ["1", "Fast", "\"a.b\"", "\"../a\"", "\"\""] {
        refuses(
            &format!("variants.{name}]"),
            "build",
            &["cannot name a variant"],
        );
    }
}

#[test]
#[cfg_attr(not(feature = "test-backend"), ignore = "run by `cargo xtask test`")]
fn variants_have_their_own_outputs_and_share_dependencies_and_slices() {
    let project = workspace();
    let unchanging =
        "#[spirv(fragment)]\npub fn plain_fs(colour: &mut Vec4) { *colour = Vec4::ONE; }\n";
    project.write(
        "shader/src/lib.rs",
        project.text("shader/src/lib.rs") + unchanging,
    );
    let build = |args: &str| {
        project
            .gpu(&format!("build -p shader {args}"))
            .assert()
            .success()
    };
    build("-o out --multimodule");
    build("-o out --multimodule -v --variant bright")
        .says(&["Slices 1 of 2", "Linking main_fs"])
        .never_says("Compiling spirv-std")
        .never_says("Compiling core");

    let all = || build("-o out --all-variants").err();
    all();
    assert_eq!(
        project.list("out"),
        ["bright", "manifest.json", "shader.spv", "split", "wide"]
    );
    assert_eq!(
        project.list("out/split"),
        ["main_fs.spv", "manifest.json", "plain_fs.spv"]
    );
    project
        .assert_constant("out/shader.spv", 0.25)
        .assert_constant("out/bright/shader.spv", 0.75);
    let [bright, wide] =
        ["bright", "wide"].map(|name| disassemble(&project.path(format!("out/{name}/shader.spv"))));
    assert!(bright.contains("Capability ImageQuery") && !bright.contains("DerivativeControl"));
    assert!(wide.contains("Capability DerivativeControl") && !wide.contains("ImageQuery"));
    assert_eq!(all().matches("unchanged").count(), 4);

    project.write_keeping_time("helper/src/bright.rs", "pub const LEVEL: f32 = 0.5;");
    all();
    project
        .assert_constant("out/shader.spv", 0.25)
        .assert_constant("out/bright/shader.spv", 0.5);
    assert_eq!(all().matches("unchanged").count(), 4);
}

#[test]
#[cfg_attr(not(feature = "test-backend"), ignore = "run by `cargo xtask test`")]
fn two_variants_cannot_write_one_file() {
    let tables = "[package.metadata.rust-gpu.variants.a]\noutput-dir = \"out\"\n\
                  [package.metadata.rust-gpu.variants.b]\noutput-dir = \"out\"\ncapabilities = [\"ImageQuery\"]";
    let project = Project::shader_with(tables);
    project.gpu("build --variant a").assert().success();
    let first = project.bytes("out/shader.spv");
    for args in ["build --variant b", "build -o out"] {
        let refused = project.gpu(args).assert().failure();
        refused.says(&["was written for `shader.a`", "its own `output-dir`"]);
    }
    assert!(project.bytes("out/shader.spv") == first);

    project.edit("Cargo.toml", "variants.a]", "variants.renamed]");
    project.gpu("build --variant renamed").assert().success();
}

#[test]
#[cfg_attr(not(feature = "test-backend"), ignore = "run by `cargo xtask test`")]
fn each_variant_has_its_bundle_and_committed_files() {
    let project = workspace();
    let interface = "[package.metadata.rust-gpu.bindings]\ninterface = \"api.json\"\n[features]";
    project.edit("shader/Cargo.toml", "[features]", interface);
    let gpu = |args: &str| project.gpu(&format!("{args} -p shader")).assert();
    gpu("bundle --variant bright,split -o bundles").success();
    assert_eq!(
        project.list("bundles"),
        ["shader.bright.kiln", "shader.split.kiln"]
    );

    // None of these files is part of the source key.
    let bindings = "bindings --variant bright,split -o shader/out.rs";
    gpu(bindings).success();
    gpu(&format!("{bindings} --check")).success();
    let files = project.list("shader").join(" ");
    assert_eq!(
        files,
        "Cargo.toml api.bright.json api.split.json out.bright.rs out.split.rs src"
    );

    gpu("verify bundles/shader.bright.kiln")
        .success()
        .says(&["of shader.bright"]);
    gpu("verify bundles/shader.bright.kiln --variant split")
        .failure()
        .says(&["the setting `features`"]);
    crate::support::compiler::commit_all(project.root());
    gpu("publish bundles/shader.bright.kiln bundles/shader.split.kiln --store store").success();
    let commit = &project.list("store/rev")[0];
    assert_eq!(
        project.list(&format!("store/rev/{commit}")),
        project.list("bundles")
    );

    for store in ["bundles", "store"] {
        let build = format!("build -o out --mode prebuilt --prebuilt {store}");
        project.remove("out");
        gpu(&format!("{build} --variant bright,split")).success();
        project
            .assert_constant("out/bright/shader.spv", 0.75)
            .assert_constant("out/split/main_fs.spv", 0.25);
        gpu(&build).failure().says(&["no prebuilt bundle matches"]);
    }
}

#[test]
#[cfg_attr(not(feature = "test-backend"), ignore = "run by `cargo xtask test`")]
fn a_build_script_builds_variants_and_refuses_to_overwrite() {
    let project = app("with-variants");
    add_shader(&project);
    let script = |second: &str| {
        format!(
            "use gpu_kiln::BuildScript;\nfn main() -> gpu_kiln::Result<()> {{\n\
             BuildScript::new(\"shader\").run()?;\nBuildScript::new(\"shader\"){second}.run()\n}}"
        )
    };
    let main = r#"fn main() {
        let module: &[u8] = match std::env::args().len() {
            1 => include_bytes!(env!("shader.spv")),
            _ => include_bytes!(env!("shader.bright.spv")),
        };
        std::io::Write::write_all(&mut std::io::stdout(), module).unwrap();
    }"#;
    // The plain build comes twice, which is harmless.
    project
        .write("src/main.rs", main)
        .write("build.rs", script(".all_variants()"));
    for (args, value) in [("run", 0.25), ("run -- bright", 0.75)] {
        let ran = project.cargo(args).assert().success();
        assert!(has_constant(&ran.get_output().stdout, value), "{args}");
    }
    project
        .cargo("build -v")
        .assert()
        .success()
        .never_says("Running");

    project.write("build.rs", script(".set(\"features\", \"bright\")"));
    let refused = project.cargo("build").assert().failure();
    refused.says(&[
        "two builds that differ in `features` would both write `shader.rs`",
        ".variant(",
    ]);
}

#[test]
#[cfg_attr(not(feature = "test-backend"), ignore = "run by `cargo xtask test`")]
fn each_variant_has_bindings_and_is_reloaded_with_its_own_settings() {
    let project = app("reloads-variants");
    add_shader(&project);
    let runtime = checkout().join("crates/gpu-kiln-runtime");
    let host = format!(
        "[package]\nname = \"reloads-variants\"\nedition = \"2024\"\n{}[dependencies]\n\
         gpu-kiln-runtime = {{ path = {runtime:?}, features = [\"hot-reload\"] }}\n[workspace]\nmembers = [\"shader\"]",
        build_dependency()
    );
    let main = r#"
        gpu_kiln_runtime::include_shader!(mod plain = "shader");
        gpu_kiln_runtime::include_shader!(mod bright = "shader.bright");

        fn has(shader: &gpu_kiln_runtime::Shader, value: f32) -> bool {
            shader.modules()[0].spirv.unwrap().contains(&value.to_bits())
        }

        fn main() {
            assert!(has(&plain::SHADER, 0.25) && has(&bright::SHADER, 0.75));
            let watched = [(plain::live(), 0.75), (bright::live(), 2.25)];
            let source = std::fs::read_to_string("shader/src/lib.rs").unwrap();
            std::fs::write("shader/src/lib.rs", source.replace("LEVEL", "LEVEL * 3.0")).unwrap();
            for (mut live, value) in watched {
                let began = std::time::Instant::now();
                while live.poll().is_none() {
                    assert!(began.elapsed().as_secs() < 600, "the watcher hangs");
                    std::thread::sleep(std::time::Duration::from_millis(20));
                }
                assert!(has(live.shader(), value), "{value}");
            }
        }"#;
    project
        .write("Cargo.toml", host)
        .write("src/main.rs", main)
        .edit(
            "build.rs",
            ".run()",
            ".run()?;\n    gpu_kiln::BuildScript::new(\"shader\").variant(\"bright\").run()",
        );
    project.cargo("run").assert().success();
}
