//! Bundles that match the source, but were made by other passes or for other platforms.

use super::bundles::compiling;
use super::server::Server;
use super::{Fixture, REVISION, edited, json, module, of_revision, unpack};
use crate::support::host::add_app;
use crate::support::{Printed, disassemble, validate};
use gpu_kiln::{Engine, Request};

const OLD: &str = "made by revision 0 of gpu-kiln's passes";

#[test]
fn every_stored_bundle_is_found_and_serves_but_no_compile_confirms_it() {
    for (folder, file, value) in [
        ("format-1", "shader.spv", 0.25),
        ("declared-folder", "shade.spv", 1.0),
        ("revision-0", "shader.spv", 0.25),
    ] {
        let fixture = Fixture::of(folder);
        let manifest = &unpack(&fixture.outside.bytes("shader.kiln"))["bundle.json"];
        let manifest: serde_json::Value = serde_json::from_slice(manifest).unwrap();
        let path = format!(
            "store/key/{}/shader.kiln",
            manifest["key"].as_str().unwrap()
        );
        fixture
            .outside
            .write(path, fixture.outside.bytes("shader.kiln"));
        for mode in ["auto", "prebuilt"] {
            let build = format!("build -p shader -o @/{mode} --prebuilt @/store --mode {mode}");
            fixture
                .gpu(&build)
                .assert()
                .success()
                .says(&[OLD, "prebuilt"]);
            fixture
                .outside
                .assert_constant(&format!("{mode}/{file}"), value);
        }
        let rebuilt = fixture
            .gpu("verify --rebuild @/shader.kiln")
            .assert()
            .failure();
        rebuilt
            .says(&[OLD, "cargo gpu publish"])
            .never_says("altered");
        assert!(!fixture.outside.path("cache/releases").exists());
    }
}

#[test]
fn a_bundle_without_whole_folders_still_notices_a_new_file_in_one() {
    let fixture = Fixture::of("declared-folder");
    fixture.source.write("data/more.txt", "");
    let refused = fixture.gpu("verify @/shader.kiln").assert().failure();
    refused.says(&["`data/more.txt` is new"]);
}

#[test]
fn sources_that_the_settings_do_not_ask_for_are_stripped() {
    let fixture = Fixture::of("revision-0");
    let has_source = |spirv: &[u8]| String::from_utf8_lossy(spirv).contains("wgpu refuses");
    assert!(has_source(
        &unpack(&fixture.outside.bytes("shader.kiln"))["modules/0.spv"]
    ));
    fixture.build_from("@/shader.kiln").assert().success();
    assert!(!has_source(&fixture.outside.bytes("out/shader.spv")));
}

#[test]
fn our_revision_wins_from_any_slot_or_store_and_else_the_latest() {
    let fixture = Fixture::of("format-1");
    let outside = &fixture.outside;
    let publish = |revision: u32, store: &str| {
        let marked = edited(&outside.bytes("shader.kiln"), |_, entries| {
            entries.insert("modules/0.wgsl".to_owned(), format!("// {revision}").into());
        });
        outside.write("new.kiln", of_revision(&marked, revision));
        let publish = fixture.gpu(&format!("publish @/new.kiln --store @/{store}"));
        publish.assert().success().says(&["Published"]);
    };
    let serves = |args: &str, revision: u32| {
        let build = format!("build -p shader -o @/{revision} --prebuilt {args}");
        fixture.gpu(&build).assert().success();
        assert!(
            outside
                .text(&format!("{revision}/shader.wgsl"))
                .contains(&format!("// {revision}"))
        );
        assert!(outside.bytes(&format!("{revision}/shader.spv")) == module());
        outside.remove(&revision.to_string());
    };
    let server = Server::of_folder(fixture.at("a"));
    publish(0, "a");
    serves(&server.url, 0);
    publish(REVISION + 1, "a");
    serves("@/a", REVISION + 1);
    publish(REVISION, "b");
    serves("@/a --prebuilt @/b --mode prebuilt", REVISION);

    // The cache has the oldest by now.
    publish(REVISION, "a");
    serves(&format!("{} --offline", server.url), 0);
    serves(&server.url, REVISION);
    server.take_requests();
    serves(&server.url, REVISION);
    assert_eq!(server.count(), 0);
}

#[test]
#[cfg_attr(not(feature = "test-backend"), ignore = "run by `cargo xtask test`")]
fn auto_compiles_in_place_of_another_revision_until_a_new_bundle_is_published() {
    let fixture = Fixture::of("format-1");
    let run = |args: &str| compiling(&fixture, args).assert().success();
    let build = |more: &str| {
        run(&format!(
            "build -p shader -o @/out --prebuilt @/store {more}"
        ))
    };
    run("publish @/shader.kiln --store @/store");
    build("--mode prebuilt").says(&[OLD, ", prebuilt"]);
    build("")
        .says(&[OLD, "Compiling shader"])
        .never_says(", prebuilt");
    let published = json(&run("publish -p shader --store @/store --json"));
    assert!(
        published["file"]["path"]
            .as_str()
            .unwrap()
            .ends_with("/shader.1.kiln")
    );
    build("").says(&[", prebuilt"]).never_says("revision");
}

#[test]
#[cfg_attr(not(feature = "test-backend"), ignore = "run by `cargo xtask test`")]
fn a_host_with_wgpu_gets_a_repaired_module_from_an_old_bundle_a_new_one_or_a_compile() {
    let fixture = Fixture::of("revision-0");
    let (source, outside) = (&fixture.source, &fixture.outside);
    // Another constant tells the bundle's module from a compiled one.
    let marked = edited(&outside.bytes("shader.kiln"), |_, entries| {
        for word in entries.get_mut("modules/0.spv").unwrap().as_chunks_mut().0 {
            if *word == 0.25_f32.to_le_bytes() {
                *word = 0.75_f32.to_le_bytes();
            }
        }
    });
    outside.write("shader.kiln", marked);
    let publish = fixture.gpu("publish @/shader.kiln --store @/store");
    publish.assert().success();
    // Only the package's name matters.
    add_app(
        source,
        "app",
        "implying-app",
        "shader",
        "gpu = { package = \"wgpu\", path = \"../wgpu\" }",
    );
    source
        .write(
            "wgpu/Cargo.toml",
            "[package]\nname = \"wgpu\"\nversion = \"31.0.0\"\nedition = \"2024\"",
        )
        .write("wgpu/src/lib.rs", "")
        .edit("Cargo.toml", "\"shader\"]", "\"shader\", \"app\"]");
    // Returns the app's module, and the interface and request that hot reload gets.
    let host = |mode: &str| {
        let cargo = |args: &str| {
            let cargo = source.cargo(args).env("GPU_KILN_MODE", mode);
            cargo
                .env("GPU_KILN_PREBUILT", fixture.at("store"))
                .assert()
                .success()
        };
        let module = cargo("run -p implying-app").get_output().stdout.clone();
        let messages = cargo("build -p implying-app --message-format json").out();
        let script = messages
            .lines()
            .find(|line| line.contains("shader.spv"))
            .unwrap();
        let script: serde_json::Value = serde_json::from_str(script).unwrap();
        let read = |end: &str| {
            std::fs::read_to_string(format!(
                "{}/shader.{end}",
                script["out_dir"].as_str().unwrap()
            ))
        };
        (
            module,
            read("interface.json").unwrap(),
            read("request").unwrap(),
        )
    };

    let (repaired, frozen, request) = host("prebuilt");
    assert!(!has_infinity(&fixture, &repaired));
    outside.write("repaired.spv", &repaired);
    validate(&outside.path("repaired.spv"));
    assert!(disassemble(&outside.path("repaired.spv")).contains("NonReadable"));
    let reload = Engine::new(Request::from_json(&request).unwrap()).unwrap();
    let explained = reload.explain(&reload.resolve().unwrap()[0]).unwrap();
    assert_eq!(
        explained.settings["runs-on"].value,
        serde_json::json!(["wgpu"])
    );

    let gpu = |args: &str| compiling(&fixture, args).assert().success();
    let explained = gpu("explain -p shader").out();
    assert!(
        explained.contains("runs-on = [\"wgpu\"] (implied by")
            && explained.contains("app/Cargo.toml")
    );
    gpu("build -p shader -o @/out --runs-on wgpu");
    let compiled = outside.bytes("out/shader.spv");
    let (module, interface, _) = host("auto");
    assert!(module == compiled);
    assert!(module != repaired);
    assert_eq!(interface, frozen);

    gpu("bundle -p shader -o @/new.kiln");
    gpu("verify --rebuild @/new.kiln");
    gpu("publish @/new.kiln --store @/store");
    assert!(host("prebuilt").0 == compiled);

    let table = "[package.metadata.rust-gpu.build]\nruns-on = []\n[lints";
    source.edit("shader/Cargo.toml", "[lints", table);
    assert!(has_infinity(&fixture, &host("prebuilt").0));
}

/// Whether the module has infinity as a constant of a float type.
fn has_infinity(fixture: &Fixture, module: &[u8]) -> bool {
    fixture.outside.write("any.spv", module);
    disassemble(&fixture.outside.path("any.spv")).contains("0x1p+128")
}
