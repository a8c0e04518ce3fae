//! SIGKILL at 20 seeded points of `publish` and `fetch`.

use super::server::{Server, send_head};
use super::{BUNDLE, Fixture, VARIANT, files_in};
use crate::crashes::kill_at_seeded_points;
use crate::support::compiler::git;
use std::cell::RefCell;
use std::io::Write;
use std::time::Duration;

/// Asserts that each bundle under the outside folder `dir` is one of `whole`.
fn assert_whole(fixture: &Fixture, dir: &str, whole: &[Vec<u8>]) {
    for path in files_in(&fixture.outside.path(dir)) {
        if path.extension().is_some_and(|ending| ending == "kiln") {
            let bytes = std::fs::read(&path).unwrap();
            assert!(whole.contains(&bytes), "{} is not whole", path.display());
        }
    }
}

/// Kills the publishing of a new bundle `count` times, and returns how many were published.
fn kill_publish(fixture: &Fixture, store: &str, count: usize, lines: usize) -> usize {
    fixture.commit();
    fixture.key();
    let bundles = RefCell::new(Vec::new());
    let command = |args: &str| {
        let mut command = fixture.std_gpu(&format!("{args} -v --store {store}"));
        command.env(VARIANT, bundles.borrow().len().to_string());
        command
    };
    let publish = || command(&format!("publish @/{}.kiln", bundles.borrow().len()));
    let prepare = |_: &mut fastrand::Rng| {
        let name = (bundles.borrow().len() + 1).to_string();
        bundles.borrow_mut().push(fixture.variant(&name));
        publish()
    };
    let check = || {
        assert_whole(fixture, "store", &bundles.borrow());
        for next in [publish(), command("fetch -p shader -o @/got.kiln")] {
            snapbox::cmd::Command::from_std(next).assert().success();
        }
        assert!(Some(&fixture.outside.bytes("got.kiln")) == bundles.borrow().last());
    };
    kill_at_seeded_points(count, (lines, Duration::from_millis(10)), prepare, check);
    bundles.take().len()
}

fn kill_fetch(fixture: &Fixture, store: &str, count: usize, span: (usize, Duration)) {
    let fetch = format!("fetch -v -p shader -o @/got/ --store {store}");
    let prepare = |_: &mut fastrand::Rng| {
        fixture.outside.remove("got").remove("cache/bundles");
        fixture.std_gpu(&fetch)
    };
    let check = || {
        for dir in ["got", "cache"] {
            assert_whole(fixture, dir, &[BUNDLE.to_vec()]);
        }
        fixture.build_from(store).assert().success();
        assert_eq!(fixture.outside.bytes("out/shader.spv"), super::module());
        fixture.gpu(&fetch).assert().success();
        assert!(fixture.outside.bytes("got/shader.kiln") == *BUNDLE);
    };
    kill_at_seeded_points(count, span, prepare, check);
}

#[test]
fn a_killed_publish_to_git_is_finished_by_the_next() {
    let fixture = Fixture::new();
    let repository = super::git::bare(&fixture);
    let published = kill_publish(&fixture, "git+@/store.git", 7, 22);
    git(&repository, "fsck --strict");
    assert_eq!(
        git(&repository, "rev-list --count main"),
        published.to_string()
    );
}

#[test]
fn a_killed_publish_to_a_folder_is_finished_by_the_next() {
    kill_publish(&Fixture::new(), "@/store", 5, 4);
}

#[test]
fn a_killed_fetch_from_git_leaves_no_half_of_a_bundle() {
    let fixture = Fixture::new();
    super::git::bare(&fixture);
    let publish = fixture.gpu("publish @/shader.kiln --store git+@/store.git");
    publish.assert().success();
    kill_fetch(
        &fixture,
        "git+@/store.git",
        4,
        (8, Duration::from_millis(10)),
    );
}

#[test]
fn a_killed_download_leaves_no_half_of_a_bundle() {
    let fixture = Fixture::new();
    fixture.key();
    let server = Server::start(|request, stream| {
        if !request.path.ends_with(".kiln") {
            return send_head(stream, 404, "");
        }
        send_head(stream, 200, "")?;
        BUNDLE.chunks(BUNDLE.len() / 8).try_for_each(|piece| {
            std::thread::sleep(Duration::from_millis(10));
            stream.write_all(piece)
        })
    });
    kill_fetch(&fixture, &server.url, 4, (1, Duration::from_millis(100)));
}
