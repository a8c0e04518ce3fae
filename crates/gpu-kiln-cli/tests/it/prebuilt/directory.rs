//! A folder as a store, and the alias by commit.

use super::{BUNDLE, Fixture, KEY, json};
use crate::support::Printed;
use crate::support::compiler::git;

#[test]
fn a_folder_is_a_store() {
    let fixture = Fixture::new();
    fixture.check_store("@/store", &[]);
    let names = ["1.kiln", "2.kiln", "3.kiln", "4.kiln", "kiln"].map(|end| format!("shader.{end}"));
    assert_eq!(fixture.outside.list(&format!("store/key/{KEY}")), names);
    // A packager may be handed the folder of one commit.
    let commit = fixture.outside.list("store/rev").remove(0);
    let build = fixture.build_from(&format!("@/store/rev/{commit}"));
    build.assert().success();
}

#[test]
fn the_alias_by_commit_is_refused_for_a_dirty_tree() {
    let fixture = Fixture::new();
    let (source, outside) = (&fixture.source, &fixture.outside);
    let publish = |more: &str| {
        let args = format!("publish @/shader.kiln --store @/store --json {more}");
        fixture.gpu(&args).assert()
    };
    let refused = |why: &str| {
        outside.remove("store");
        publish("--require-rev").failure().says(&[why]);
        assert!(outside.list("store").is_empty());
        let published = publish("").success();
        assert!(json(published.says(&["warning:", why]))["commit"].is_null());
        assert_eq!(outside.list("store"), ["key"]);
    };
    refused("not a git checkout");

    source
        .write("README", "one")
        .write(".gitignore", "target\nshared\n");
    fixture.commit();
    refused("`shared/level.txt` is not committed");
    git(source.root(), "add --force shared");
    let commit = fixture.commit();
    source.write("README", "two");
    refused("`README` has uncommitted changes");

    source.write("README", "one").write("untracked", "");
    assert_eq!(json(&publish("--require-rev").success())["commit"], commit);
    assert_eq!(outside.list("store/rev"), [commit]);
    let short = fixture
        .gpu("fetch -p shader --store @/store --rev ../key")
        .assert();
    short.failure().says(&["not a full commit hash"]);
}

#[test]
fn a_stale_bundle_is_not_published_and_a_damaged_one_is_not_replaced() {
    let fixture = Fixture::new();
    let publish = || {
        fixture
            .gpu("publish @/shader.kiln --store @/store --json")
            .assert()
    };
    fixture.source.edit("shader/src/lib.rs", "0.25", "0.26");
    publish().failure().says(&["`shader/src/lib.rs` differs"]);
    assert!(fixture.outside.list("store").is_empty());

    fixture.source.edit("shader/src/lib.rs", "0.26", "0.25");
    let first = format!("store/key/{KEY}/shader.kiln");
    fixture.outside.write(&first, &BUNDLE[..100]);
    let url = format!("file://{}", fixture.at(&first.replace(".kiln", ".1.kiln")));
    assert_eq!(json(&publish().success())["file"]["url"], url);
    assert_eq!(fixture.outside.bytes(&first).len(), 100);
    fixture.build_from("@/store").assert().success();
}

#[test]
fn nothing_is_published_through_a_link() {
    for link in ["key".to_owned(), format!("key/{KEY}/shader.kiln")] {
        let fixture = Fixture::new();
        let link = fixture.outside.path("store").join(link);
        std::fs::create_dir_all(link.parent().unwrap()).unwrap();
        std::os::unix::fs::symlink(fixture.at("elsewhere"), link).unwrap();
        let publish = fixture
            .gpu("publish @/shader.kiln --store @/store")
            .assert();
        publish.failure().says(&["is a link"]);
        assert!(!fixture.outside.path("elsewhere").exists());
    }
}
