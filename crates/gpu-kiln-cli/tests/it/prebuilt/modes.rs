//! When a bundle is taken, when the compiler runs, and when a store is contacted.

use super::bundles::compiling;
use super::server::{Server, send};
use super::{BUNDLE, Fixture, KEY, VARIANT, module};
use crate::support::Printed;
use crate::support::host::add_app;

fn with_settings(settings: &str) -> Fixture {
    let fixture = Fixture::new();
    let table = format!("[package.metadata.rust-gpu.prebuilt]\n{settings}\n[lints");
    fixture.source.edit("shader/Cargo.toml", "[lints", &table);
    fixture
}

#[test]
fn prebuilt_installs_nothing_and_gives_a_reason_for_each_store() {
    let fixture = Fixture::new();
    fixture.outside.write("empty/file", "");
    fixture.source.edit("shader/src/lib.rs", "0.25", "0.26");
    let stores =
        "@/absent --prebuilt @/empty --prebuilt @/shader.kiln --auto-install-rust-toolchain";
    fixture.build_from(stores).assert().failure().says(&[
        "no prebuilt bundle matches `shader`",
        "absent`: it does not exist",
        "empty`: it has no bundle for the source key",
        "shader.kiln`: `shader/src/lib.rs` differs",
    ]);
    assert_eq!(fixture.outside.list("cache"), ["memos"]);
    let none = fixture.gpu("build -p shader --mode prebuilt").assert();
    none.failure().says(&["no store is set"]);
}

#[test]
fn auto_takes_the_first_bundle_that_matches_and_needs_no_compiler() {
    let fixture = with_settings("store = [\"absent\", \"other.kiln\", \"bundles\"]");
    let source = &fixture.source;
    source
        .write("shader/other.kiln", fixture.variant("other"))
        .write("shader/bundles/shader.kiln", *BUNDLE);
    let built = fixture.gpu("build -p shader -o @/out").assert().success();
    built.says(&["prebuilt"]);
    assert_eq!(fixture.outside.bytes("out/shader.spv"), module());
}

#[test]
#[cfg_attr(not(feature = "test-backend"), ignore = "run by `cargo xtask test`")]
fn auto_compiles_an_edit_and_when_the_store_is_down_and_hides_no_compile_error() {
    let down = Server::start(|_, stream| send(stream, 503, "", b""));
    let fixture = with_settings("optional = true");
    let build = |store: &str| {
        let args = format!("build -p shader -o @/out --prebuilt {store}");
        compiling(&fixture, &args).assert()
    };
    fixture.source.edit("shader/src/lib.rs", "0.25", "0.26");
    build("@/shader.kiln")
        .success()
        .says(&["`shader/src/lib.rs` differs", "Compiling shader"]);
    fixture.outside.assert_constant("out/shader.spv", 0.26);

    fixture.source.edit("shader/src/lib.rs", "0.26", "0.27");
    build(&down.url).success().says(&["it answered 503"]);
    fixture.outside.assert_constant("out/shader.spv", 0.27);

    fixture.source.edit("shader/src/lib.rs", "0.27", "oops");
    build("@/shader.kiln")
        .failure()
        .says(&["`oops`"])
        .never_says("optional");
}

#[test]
fn optional_shaders_are_left_out_with_a_warning_unless_the_user_insists() {
    let fixture = with_settings("optional = true\nstore = \"absent.kiln\"");
    let build = || fixture.gpu("build -p shader -o @/out --toolchain @/none");
    build().assert().success().says(&[
        "warning: building without the optional shaders of `shader`",
        "absent.kiln`: it does not exist",
        "cannot be compiled",
    ]);
    assert!(fixture.outside.list("out").is_empty());
    let insisting = build().env("GPU_KILN_OPTIONAL", "false").assert();
    insisting.failure().says(&["no prebuilt bundle matches"]);
}

#[test]
fn offline_only_local_stores_and_what_was_fetched_are_used() {
    let fixture = Fixture::new();
    let path = format!("a store/key/{KEY}/shader.kiln");
    fixture.outside.write(path, *BUNDLE);
    let server = Server::of_folder(fixture.at("a store"));
    let (url, address) = (&server.url, &server.address);
    let offline = |store: &str| fixture.build_from(&format!("{store} --offline")).assert();
    // Cargo itself may need the network once.
    fixture.key();

    for store in [
        url,
        &format!("git+{url}"),
        &format!("s3://b?endpoint=http://{address}"),
    ] {
        offline(store)
            .failure()
            .says(&["not contacted in offline mode"]);
    }
    let publish = format!("publish @/shader.kiln --offline --store git+{url}");
    fixture
        .gpu(&publish)
        .assert()
        .failure()
        .says(&["offline mode"]);
    fixture
        .source
        .write(".cargo/config.toml", "net.offline = true\n");
    fixture
        .build_from(url)
        .assert()
        .failure()
        .says(&["offline mode"]);
    fixture.source.remove(".cargo");
    let skipped = format!("build -p shader --mode skip --prebuilt {url}");
    fixture.gpu(&skipped).assert().success();
    offline("file://@/a%20store").success();
    assert!(server.take_requests().is_empty());

    let fetch = format!("fetch -p shader --store {url}");
    let fetched = fixture.gpu(&fetch).assert().success().out();
    assert!(std::fs::read(fetched.trim()).unwrap() == *BUNDLE);
    server.take_requests();
    offline(url).success();
    fixture.build_from(url).assert().success();
    fixture
        .gpu("build -p shader -o @/out --mode prebuilt")
        .assert()
        .success();
    // What one store gave never stands in for another.
    offline(&format!("{url}/other")).failure();
    assert!(server.take_requests().is_empty());

    std::fs::write(fetched.trim(), &BUNDLE[..100]).unwrap();
    fixture
        .build_from(url)
        .assert()
        .success()
        .says(&["Fetched"]);
    assert!(std::fs::read(fetched.trim()).unwrap() == *BUNDLE);
}

#[test]
fn a_store_that_is_spelt_wrongly_is_an_error_that_shows_no_secret() {
    let fixture = Fixture::new();
    for (store, cause) in [
        ("ftp://me:hunter2@127.0.0.1/", "unknown scheme `ftp`"),
        ("http://me:hunter2/x@127.0.0.1/", "write `/` as `%2F`"),
        (
            "s3://me:hunter2@bucket?endpoint=http://127.0.0.1:1",
            "AWS_ACCESS_KEY_ID",
        ),
        ("git+file:///none?token=hunter2", "unknown parameter"),
        ("file://hunter2", "no absolute path"),
    ] {
        let refused = fixture.build_from(store).assert().failure();
        refused.says(&[cause]).never_says("hunter2");
    }
    fixture.never_stored("hunter2");
    let read_only = "publish @/shader.kiln --store http://127.0.0.1:1";
    fixture
        .gpu(read_only)
        .assert()
        .failure()
        .says(&["can only be read"]);
    fixture
        .gpu("publish -p shader")
        .assert()
        .failure()
        .says(&["no store is set"]);
}

#[test]
fn a_build_script_that_went_without_shaders_runs_again_once_a_bundle_matches() {
    let fixture = with_settings("optional = true");
    let source = &fixture.source;
    add_app(source, "app", "prebuilt-app", "shader", "");
    source.edit("Cargo.toml", "\"helper\"", "\"helper\", \"app\"");
    fixture
        .outside
        .write(format!("store/key/{KEY}/shader.kiln"), *BUNDLE);
    let server = Server::of_folder(fixture.at("store"));
    // The app prints its module, if it has one.
    let run = |variant: Option<&str>| {
        let mut run = source.std_cargo("run -p prebuilt-app");
        run.env("GPU_KILN_CACHE_DIR", fixture.at("cache"))
            .envs([
                ("GPU_KILN_MODE", "prebuilt"),
                ("GPU_KILN_PREBUILT", &server.url),
            ])
            .envs(variant.map(|value| (VARIANT, value)));
        snapbox::cmd::Command::from_std(run).assert().success()
    };
    run(None)
        .stdout_eq("")
        .says(&["without its feature `http`", "cargo gpu fetch"]);
    assert_eq!(server.count(), 0);

    let fetch = format!("fetch -p shader --store {}", server.url);
    fixture.gpu(&fetch).assert().success();
    assert!(run(None).get_output().stdout == module());
    run(Some("other")).stdout_eq("");
    assert!(run(None).get_output().stdout == module());
}
