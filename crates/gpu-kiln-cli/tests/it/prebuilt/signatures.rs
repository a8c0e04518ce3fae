//! Signed bundles, against the `minisign` program.

use super::server::Server;
use super::{BUNDLE, Fixture, KEY, edited, json, make_key};
use crate::support::Printed;

#[test]
#[cfg_attr(not(feature = "test-backend"), ignore = "run by `cargo xtask test`")]
fn with_a_public_key_only_what_it_signed_is_accepted() {
    let fixture = Fixture::new();
    let outside = &fixture.outside;
    let (ours, theirs) = (make_key(outside, "ours"), make_key(outside, "theirs"));
    let publish = |more: &str| {
        fixture.gpu(&format!(
            "publish @/shader.kiln --store @/store --json {more}"
        ))
    };
    let server = Server::of_folder(fixture.at("store"));
    let build = |keys: &str| {
        fixture
            .build_from(&server.url)
            .env("GPU_KILN_PUBLIC_KEY", keys)
    };

    publish("").assert().success();
    // This leaves the unsigned bundle in the cache.
    fixture.build_from(&server.url).assert().success();
    build(&ours).assert().failure().says(&["it is not signed"]);
    publish("--sign-key @/theirs.key")
        .assert()
        .success()
        .says(&["Published"]);
    build(&ours)
        .assert()
        .failure()
        .says(&["not valid for any of `public-keys`"]);
    build(&format!("{ours},{theirs}")).assert().success();

    // A second signer gets a place of its own, once.
    let from_variable = || publish("").env("GPU_KILN_SIGNING_KEY", outside.text("ours.key"));
    let published = json(&from_variable().assert().success());
    let path = format!("key/{KEY}/shader.1.kiln");
    assert_eq!(published["signature"]["path"], format!("{path}.minisig"));
    let again = json(from_variable().assert().success().says(&["is already in"]));
    assert_eq!(again["signature"], published["signature"]);
    let check = format!("-V -p ours.pub -m store/{path}");
    outside.run("minisign", &check).assert().success();

    let settings =
        format!("[workspace.metadata.rust-gpu.prebuilt]\npublic-keys = [{ours:?}]\n[profile");
    fixture.source.edit("Cargo.toml", "[profile", &settings);
    fixture
        .gpu("fetch -p shader --store @/store -o @/got.kiln")
        .assert()
        .success();
    fixture.gpu("verify @/got.kiln").assert().success();
    let altered = edited(*BUNDLE, |_, all| {
        all.get_mut("modules/0.wgsl").unwrap().push(b' ')
    });
    outside.write("got.kiln", altered);
    fixture
        .gpu("verify @/got.kiln")
        .assert()
        .failure()
        .says(&["not valid"]);
    publish("").assert().failure().says(&["it is not signed"]);
}

#[test]
#[cfg_attr(not(feature = "test-backend"), ignore = "run by `cargo xtask test`")]
fn a_signature_by_minisign_is_accepted_and_mixed_up_keys_are_explained() {
    let fixture = Fixture::new();
    let outside = &fixture.outside;
    make_key(outside, "ours");
    outside
        .run("minisign", "-S -s ours.key -m shader.kiln")
        .assert()
        .success();
    fixture
        .gpu("publish @/shader.kiln --store @/store")
        .assert()
        .success();
    let build = |key: &str| {
        fixture
            .build_from("@/store")
            .env("GPU_KILN_PUBLIC_KEY", key)
            .assert()
    };
    build(&outside.text("ours.pub")).success();

    let secret = outside.text("ours.key");
    for wrong in [&secret, " "] {
        let refused = build(wrong).failure();
        refused
            .says(&["not a minisign public key"])
            .never_says(secret.lines().nth(1).unwrap());
    }
    let publish = fixture.gpu("publish @/shader.kiln --store @/store --sign-key @/ours.pub");
    publish
        .assert()
        .failure()
        .says(&["not a minisign secret key"]);
}
