//! Freshness, on text and temporary files. No compiler runs.

use super::dep_info::DepInfo;
use super::reads::{Ignored, PackageReads};
use super::{Generations, Input, InputSet, Snapshot, TrackedPackage};
use crate::util::{Context, files};
use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

/// Asserts the inputs of the package `/ws/p` for a record of rustc's or of its build script's.
#[track_caller]
fn check(is_local: bool, from_rustc: bool, record: Option<&str>, expected: &[&str]) {
    let ignored = Ignored {
        generated: "/ws/target".into(),
        tools: vec!["/usr".into()],
        downloads: vec!["/home/git".into()],
    };
    let (dir, rustc_dir) = (Path::new("/ws/p"), Path::new("/ws"));
    let reads = PackageReads {
        name: "p",
        dir,
        is_local,
        rustc_dir,
        ignored: &ignored,
    };
    let is_set = |name: &str| name == "OUT_DIR";
    let inputs = if from_rustc {
        reads.of_rustc(record.map(DepInfo::parse), is_set)
    } else {
        reads.of_script(record.map(str::as_bytes), is_set)
    };
    let show = |input: &Input| format!("{input:?}").replace("\\\\", "/").replace('"', "");
    assert_eq!(inputs.iter().map(show).collect::<Vec<_>>(), expected);
}

#[test]
fn a_rustc_call_reads_its_files_and_variables() {
    let record = "p/src/lib.rs:\np/../table.rs:\n/ws/target/out/made.rs:\n/usr/lib/libcore.rlib:\n/usr/src/own.rs:\n\
                  /home/git/x/a.md:\n# env-dep:GAIN=2\n# env-dep:OUT_DIR=/ws/target/out\n";
    let outside = [
        "Path(/usr/src/own.rs)",
        "Path(/ws/table.rs)",
        "Variable(GAIN)",
    ];
    check(false, true, Some(record), &outside);
    let [usr, table, gain] = outside;
    check(
        false,
        true,
        Some("/other/target/libcore.rlib:\n/other/target/out/made.rs:"),
        &[],
    );
    check(
        true,
        true,
        Some(record),
        &[
            "Path(/home/git/x/a.md)",
            usr,
            "Path(/ws/p/src/lib.rs)",
            table,
            gain,
        ],
    );
}

#[test]
fn a_build_script_reads_what_it_declares() {
    let record = "cargo::rerun-if-changed=build.rs\r\n cargo:rerun-if-changed=../a=b\ncargo:rerun-if-env-changed=GAIN\n\
                  cargo::rustc-env=GAIN=2\nrerun-if-changed=noise";
    check(
        true,
        false,
        Some(record),
        &["Path(/ws/a=b)", "Path(/ws/p/build.rs)", "Variable(GAIN)"],
    );
    check(
        false,
        false,
        Some(record),
        &["Path(/ws/a=b)", "Variable(GAIN)"],
    );
    check(
        true,
        false,
        Some("cargo::rerun-if-env-changed=OUT_DIR"),
        &[],
    );
    check(true, false, Some("cargo::rustc-cfg=x"), &["Package(/ws/p)"]);
    check(false, false, Some("cargo::rustc-cfg=x"), &[]);
}

#[test]
fn a_missing_record_is_not_guessed() {
    for (is_local, from_rustc) in [(true, true), (true, false), (false, true), (false, false)] {
        check(is_local, from_rustc, None, &["Unknown(p)"]);
    }
    let disk = Disk::new();
    let unknown = Snapshot::take(&disk.context, [Input::Unknown("p".to_owned())]);
    assert!(unknown.changed(&disk.context).is_some());
}

struct Disk {
    context: Context,
    _dir: tempfile::TempDir,
}

impl Disk {
    fn new() -> Self {
        let dir = tempfile::tempdir().unwrap();
        Self {
            context: Context::new(dir.path().into(), dir.path().into()),
            _dir: dir,
        }
    }

    fn path(&self, name: &str) -> PathBuf {
        self.context.dir.join(name)
    }

    /// Writes a file with the same old time, so that only its content shows a change.
    fn write(&self, name: impl AsRef<Path>, content: impl AsRef<[u8]>) {
        let path = self.context.dir.join(name);
        files::write_atomic(&path, content.as_ref()).unwrap();
        files::set_modified(&path, SystemTime::UNIX_EPOCH + Duration::from_secs(1 << 30)).unwrap();
    }

    fn notices(&self, input: Input, change: impl FnOnce()) -> bool {
        let before = Snapshot::take(&self.context, [input]);
        assert_eq!(before.changed(&self.context), None);
        change();
        before.changed(&self.context).is_some()
    }

    /// One cargo run in which the package `p` reads `read`. Returns its generation, and whether
    /// cargo must run again. A run with no `read` is killed.
    fn build(
        &self,
        is_local: bool,
        extra: &[&str],
        read: Option<&[&str]>,
        meanwhile: impl FnOnce(),
    ) -> (String, bool) {
        let set = |names: &[&str]| -> InputSet {
            names
                .iter()
                .map(|name| Input::Path(self.path(name)))
                .collect()
        };
        let dirs = vec![self.path("p")];
        let packages = BTreeMap::from([("p".to_owned(), TrackedPackage { dirs, is_local })]);
        let generations =
            Generations::begin(&self.context, self.path("target/g"), &packages, set(extra))
                .unwrap();
        let generation = generations
            .current()
            .map(|(_, generation)| generation)
            .collect();
        meanwhile();
        let sets = read.map(|read| BTreeMap::from([("p".to_owned(), set(read))]));
        let recorded = sets.map(|sets| generations.finish(&self.context, &sets).unwrap());
        (
            generation,
            recorded.is_some_and(|recorded| recorded.needs_another_run),
        )
    }

    fn generation(&self, extra: &[&str], read: &[&str]) -> String {
        self.build(true, extra, Some(read), || ()).0
    }
}

#[test]
fn a_declared_folder_counts_whole() {
    let disk = Disk::new();
    let data = || Input::Path(disk.path("data"));
    assert!(disk.notices(data(), || std::fs::create_dir(disk.path("data")).unwrap()));
    for name in [
        "a.wgsl",
        "a.spv",
        "manifest.json",
        "Cargo.lock",
        ".hidden/a",
        "inner/Cargo.toml",
        "inner/a",
    ] {
        for content in ["1", "2"] {
            assert!(
                disk.notices(data(), || disk.write(format!("data/{name}"), content)),
                "{name}"
            );
        }
    }
    assert!(disk.notices(data(), || files::remove(&disk.path("data/a.spv")).unwrap()));
    assert!(!disk.notices(data(), || disk.write("data/target/CACHEDIR.TAG", "")));
}

#[test]
#[cfg(target_os = "linux")]
fn links_and_names_that_are_not_utf8_count() {
    use std::os::unix::ffi::OsStrExt;
    let disk = Disk::new();
    disk.write("elsewhere/a", "1");
    disk.write("p/a", "1");
    files::link(&disk.path("elsewhere"), &disk.path("p/link")).unwrap();
    files::link(&disk.path("p"), &disk.path("p/loop")).unwrap();
    for (content, input) in [
        ("2", Input::Path(disk.path("p"))),
        ("3", Input::Package(disk.path("p"))),
    ] {
        assert!(disk.notices(input.clone(), || disk.write("elsewhere/a", content)));
        assert!(disk.notices(input, || {
            disk.write(std::ffi::OsStr::from_bytes(b"p/caf\xe9"), content)
        }));
    }
}

#[test]
fn a_package_counts_without_what_a_build_writes_into_it() {
    let disk = Disk::new();
    disk.write("p/Cargo.toml", "");
    let package = || Input::Package(disk.path("p"));
    assert!(!disk.notices(package(), || {
        disk.write(
            "p/out/manifest.json",
            r#"[{ "source_path": "out/a.spv", "wgsl_path": "out/a.wgsl" }]"#,
        );
        for name in [
            "out/a.spv",
            "out/a.wgsl",
            "Cargo.lock",
            ".a.swp",
            "inner/Cargo.toml",
        ] {
            disk.write(format!("p/{name}"), "1");
        }
    }));
    for name in ["out/own.wgsl", "own.spv", "manifest.json"] {
        assert!(
            disk.notices(package(), || disk.write(format!("p/{name}"), "1")),
            "{name}"
        );
    }
}

#[test]
fn a_generation_lasts_until_an_input_changes() {
    let disk = Disk::new();
    disk.write("a", "1");
    disk.write("b", "1");
    let first = disk.generation(&[], &["a"]);
    // Other features make the package read another file, in the same generation.
    assert_eq!(disk.generation(&[], &["b"]), first);
    disk.write("unrelated", "1");
    assert_eq!(disk.generation(&[], &["b"]), first);
    disk.write("a", "2");
    let second = disk.generation(&[], &["b"]);
    assert_ne!(second, first);
    disk.write("a", "1");
    assert_eq!(disk.generation(&[], &["b"]), second);
}

#[test]
fn a_run_that_is_killed_or_overtaken_by_an_edit_ends_its_generation() {
    let disk = Disk::new();
    disk.write("a", "1");
    let first = disk.generation(&[], &["a"]);
    assert_eq!(disk.build(true, &[], None, || ()).0, first);
    let second = disk.generation(&[], &["a"]);
    assert_ne!(second, first);
    assert_eq!(
        disk.build(true, &[], Some(&["a"]), || disk.write("a", "2"))
            .0,
        second
    );
    assert_ne!(disk.generation(&[], &["a"]), second);
}

#[test]
fn another_build_of_the_tool_trusts_no_generation() {
    let disk = Disk::new();
    let first = disk.generation(&[], &[]);
    let path = disk.path("target/g");
    let (tool, records): (String, serde_json::Value) = files::read_sealed(&path).unwrap();
    assert_ne!(tool, env!("CARGO_PKG_VERSION"));
    files::write_sealed(&path, &(tool + "1", records)).unwrap();
    assert_ne!(disk.generation(&[], &[]), first);
}

#[test]
fn extra_inputs_of_every_shader_count_for_a_shared_package() {
    let disk = Disk::new();
    disk.write("a", "1");
    disk.write("b", "1");
    let first = disk.generation(&["a"], &[]);
    let both = disk.generation(&["b"], &[]);
    assert_ne!(both, first);
    assert_eq!(disk.generation(&["a"], &[]), both);
    disk.write("a", "2");
    let third = disk.generation(&["b"], &[]);
    assert_ne!(third, both);
    disk.write("a", "3");
    assert_ne!(disk.generation(&["a"], &[]), third);
}

#[test]
fn a_downloaded_package_gets_a_generation_once_it_reads_a_file() {
    let disk = Disk::new();
    disk.write("a", "1");
    let build = |read: &[&str]| disk.build(false, &[], Some(read), || ());
    assert_eq!(build(&[]), (String::new(), false));
    assert_eq!(build(&["a"]), (String::new(), true));
    let (generation, needs_another_run) = build(&["a"]);
    assert!(!generation.is_empty() && !needs_another_run);
    assert_eq!(build(&["a"]).0, generation);
    disk.write("a", "2");
    assert_ne!(build(&["a"]).0, generation);
}
