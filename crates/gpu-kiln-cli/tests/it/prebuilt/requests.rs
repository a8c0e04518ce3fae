//! When a remote store is asked, and how many requests a search may take.

use super::bundles::compiling;
use super::server::{Server, send};
use super::{BUNDLE, Fixture, KEY, VARIANT, edited};
use crate::support::Printed;
use std::sync::atomic::{AtomicUsize, Ordering};

/// A bundle of another source.
fn foreign(number: usize) -> Vec<u8> {
    edited(*BUNDLE, |manifest, _| {
        manifest["source"]["files"]["shader/src/lib.rs"] = format!("{number:064}").into();
        let fields = "package rust_gpu settings profile inherited files extra_inputs".split(' ');
        let fields = fields.map(|name| format!("{name:?}:{}", manifest["source"][name]));
        let source = format!("{{{}}}", Vec::from_iter(fields).join(","));
        manifest["key"] = super::sha256(source.as_bytes()).into();
    })
}

#[test]
fn a_store_that_answers_every_path_with_a_wrong_bundle_is_soon_given_up() {
    let fixture = Fixture::new();
    let refuse = |server: &Server, why: &str| {
        let build = fixture.build_from(&server.url).env(VARIANT, "ours");
        build.assert().failure().says(&[why]);
        server.take_requests().len()
    };
    // In each of two folders: the bundle, and three repeats with their signatures.
    let same = Server::start(|_, stream| send(stream, 200, "", *BUNDLE));
    assert_eq!(refuse(&same, VARIANT), 2 * (1 + 3 * 2));
    let count = AtomicUsize::new(0);
    let changing = Server::start(move |_, stream| {
        send(
            stream,
            200,
            "",
            &foreign(count.fetch_add(1, Ordering::SeqCst)),
        )
    });
    assert_eq!(refuse(&changing, "`shader/src/lib.rs` differs"), 6);
}

#[test]
fn a_match_is_found_after_many_bundles_that_a_publisher_could_have_left() {
    let fixture = Fixture::new();
    let (outside, other) = (&fixture.outside, fixture.variant("other"));
    for (number, place) in ["", ".1", ".2", ".3", ".4"].iter().enumerate() {
        let signed = format!("signers/key/{KEY}/shader{place}.kiln");
        outside
            .write(
                format!("{signed}.minisig"),
                format!("untrusted comment: {number}"),
            )
            .write(signed, &other)
            .write(format!("commit/shader{place}.kiln"), foreign(number));
    }
    outside
        .write(format!("signers/key/{KEY}/shader.5.kiln"), *BUNDLE)
        .write("commit/shader.5.kiln", *BUNDLE);
    for store in ["@/signers", "@/commit"] {
        fixture.build_from(store).assert().success();
    }
}

#[test]
#[cfg_attr(not(feature = "test-backend"), ignore = "run by `cargo xtask test`")]
fn auto_asks_at_the_first_build_and_after_a_checkout_but_not_after_an_edit() {
    let fixture = Fixture::new();
    let (source, outside) = (&fixture.source, &fixture.outside);
    outside.write(format!("store/key/{KEY}/shader.kiln"), *BUNDLE);
    let server = Server::of_folder(fixture.at("store"));
    let args = format!("build -p shader -o @/out --prebuilt {}", server.url);
    let asks = |value: f32| {
        compiling(&fixture, &args).assert().success();
        outside.assert_constant("out/shader.spv", value);
        !server.take_requests().is_empty()
    };
    assert!(asks(0.25));
    source.edit("shader/src/lib.rs", "0.25", "0.26");
    assert!(!asks(0.26));

    fixture.commit();
    assert!(asks(0.26));
    assert!(!asks(0.26));
    source.edit("shader/src/lib.rs", "0.26", "0.27");
    fixture.commit();
    source.edit("shader/src/lib.rs", "0.27", "0.28");
    assert!(!asks(0.28));

    // This cache has no compiler, so the store is the only hope.
    let without = fixture.gpu(&format!("{args} --toolchain @/none")).assert();
    without.failure().says(&["it has no bundle"]);
}
