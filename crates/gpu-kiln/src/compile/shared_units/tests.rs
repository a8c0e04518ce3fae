use super::folder::{Seeded, UnitFolder, may_link};
use crate::util::{System, files};
use std::path::Path;

const CORE: &str = "00000000000000aa";
const GLAM: &str = "00000000000000bb";

fn project(root: &Path, name: &str) -> UnitFolder {
    UnitFolder {
        dir: root.join("cache"),
        target_dir: root.join(name),
    }
}

/// Writes what cargo would for a unit, and returns the unit's name.
fn build(project: &UnitFolder, hash: &str, code: &str) -> String {
    for path in [
        "deps/libx-HASH.rlib",
        "deps/x-HASH.0.rcgu.o",
        ".fingerprint/x-HASH/lib-x",
    ] {
        let path = project.target_dir.join(path.replace("HASH", hash));
        files::write_atomic(&path, code.as_bytes()).unwrap();
    }
    format!("owner-variant-{hash}")
}

fn contents(project: &UnitFolder) -> Vec<String> {
    let found = files::walk(&project.target_dir, &|_| true);
    found
        .iter()
        .map(|path| std::fs::read_to_string(path).unwrap())
        .collect()
}

#[test]
fn a_new_project_gets_the_wanted_units_with_their_times() {
    let root = tempfile::tempdir().unwrap();
    let (first, second) = (project(root.path(), "a"), project(root.path(), "b"));
    let shared = [build(&first, CORE, "core"), build(&first, GLAM, "glam")];
    build(&first, "00000000000000cc", "a path package");
    first.publish(&shared).unwrap();

    assert_eq!(
        second.seed(|name| name.ends_with(CORE)).unwrap(),
        Seeded::All
    );
    assert_eq!(contents(&second), ["core", "core"]);
    assert_eq!(second.seed(|_| true).unwrap(), Seeded::All);
    assert_eq!(contents(&second), ["core", "glam", "core", "glam"]);
    let fingerprint = format!(".fingerprint/x-{CORE}/lib-x");
    let state = |project: &UnitFolder| files::size_and_time(&project.target_dir.join(&fingerprint));
    assert_eq!(state(&first), state(&second));

    // Cargo overwrites a fingerprint in place.
    std::fs::write(second.target_dir.join(&fingerprint), "dirty").unwrap();
    assert_eq!(
        project(root.path(), "c").seed(|_| true).unwrap(),
        Seeded::All
    );
}

#[test]
fn a_project_with_its_own_copy_of_a_unit_shares_nothing() {
    let root = tempfile::tempdir().unwrap();
    let (first, second) = (project(root.path(), "a"), project(root.path(), "b"));
    first.publish(&[build(&first, CORE, "core")]).unwrap();
    let own = [
        build(&second, CORE, "another core"),
        build(&second, GLAM, "glam"),
    ];
    assert!(matches!(second.seed(|_| true).unwrap(), Seeded::Differs(_)));
    second.publish(&own).unwrap();
    assert_eq!(second.names(), own[..1]);
}

#[test]
fn a_damaged_unit_is_not_used_and_its_links_are_removed() {
    let root = tempfile::tempdir().unwrap();
    let (first, second) = (project(root.path(), "a"), project(root.path(), "b"));
    first.publish(&[build(&first, CORE, "core")]).unwrap();
    second.seed(|_| true).unwrap();
    std::fs::write(second.target_dir.join(format!("deps/libx-{CORE}.rlib")), "").unwrap();
    assert_eq!(second.seed(|_| true).unwrap(), Seeded::Damaged);
    assert_eq!(contents(&second), [""; 0]);
}

#[test]
fn programs_are_hard_linked_on_neither_macos_nor_windows() {
    for (path, elsewhere, there) in [
        ("deps/libx-HASH.rlib", true, true),
        ("build/x/HASH/out/libx-HASH.rmeta", true, true),
        ("build/x-HASH/build-script-build", true, false),
        ("deps/libx-HASH.dylib", true, false),
        ("deps/x-HASH.dll", true, false),
        ("build/x-HASH/out/libgenerated.rlib", false, false),
        (".fingerprint/x-HASH/lib-x", false, false),
    ] {
        let path = path.replace("HASH", CORE);
        let found = [System::Other, System::MacOs, System::Windows]
            .map(|system| may_link(system, Path::new(&path), 1 << 20));
        assert_eq!(found, [elsewhere, there, there], "{path}");
    }
}
