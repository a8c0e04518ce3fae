//! Projects on disk, and commands that run in them.

#![allow(dead_code, reason = "some helpers serve only the tests of one system")]

#[cfg(target_os = "linux")]
pub mod chromium;
pub mod compiler;
pub mod host;
#[cfg(target_os = "linux")]
pub mod page;
mod project;
pub mod running;

pub use project::Project;
use snapbox::cmd::{Command, OutputAssert};
use std::path::{Path, PathBuf};

/// A fragment shader with one entry point, `main_fs`.
pub const SHADER: &str = r#"#![no_std]
use spirv_std::{glam::Vec4, spirv};

#[spirv(fragment)]
pub fn main_fs(colour: &mut Vec4) {
    *colour = Vec4::splat(0.25);
}
"#;

/// The manifest of a package that depends on spirv-std. `more` goes on in `[dependencies]`.
pub fn manifest(name: &str, more: &str) -> String {
    format!(
        "[package]\nname = \"{name}\"\nversion = \"0.1.0\"\nedition = \"2024\"\n\n[lints.rust]\nunexpected_cfgs = \"allow\"\n\n\
         [dependencies]\nspirv-std = \"0.11.0\"\n{more}\n"
    )
}

/// The repository.
pub fn checkout() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR"))
        .ancestors()
        .nth(2)
        .unwrap()
        .to_owned()
}

/// A folder that outlives the test run, for what is slow to compile.
pub fn kept_dir(name: &str) -> PathBuf {
    let base = std::env::var_os("GPU_KILN_TEST_DIR")
        .map_or_else(|| env!("CARGO_TARGET_TMPDIR").into(), PathBuf::from);
    let dir = base.join("tests").join(name);
    std::fs::create_dir_all(&dir).unwrap();
    dir
}

/// A path in the folder that `cargo xtask` sets things up in.
pub fn set_up(path: &str) -> PathBuf {
    PathBuf::from(std::env::var_os("GPU_KILN_TEST_DIR").unwrap()).join(path)
}

/// `program` in `dir`, without the settings of whoever runs the tests.
pub fn std_command(program: impl AsRef<std::ffi::OsStr>, dir: &Path) -> std::process::Command {
    let mut command = std::process::Command::new(program);
    let prefixes = [
        "CARGO_PKG_",
        "CARGO_MANIFEST_",
        "CARGO_TARGET_",
        "CARGO_BUILD_",
        "CARGO_TERM_",
        "CARGO_BIN_",
        "RUSTGPU_",
        "GPU_KILN_MODE",
        "GPU_KILN_PREBUILT",
        "RUST_BACKTRACE",
    ];
    for (name, _) in std::env::vars_os().filter(|(name, _)| {
        prefixes
            .iter()
            .any(|prefix| name.to_string_lossy().starts_with(prefix))
    }) {
        command.env_remove(name);
    }
    command.current_dir(dir);
    command
}

/// The real binary.
pub fn binary() -> &'static Path {
    Path::new(env!("CARGO_BIN_EXE_cargo-gpu"))
}

/// What a command printed.
pub trait Printed {
    fn out(&self) -> String;
    fn err(&self) -> String;

    /// Asserts that standard error has each of `parts`.
    #[track_caller]
    fn says(&self, parts: &[&str]) -> &Self {
        let text = self.err();
        parts
            .iter()
            .for_each(|part| assert!(text.contains(part), "`{part}` is not in:\n{text}"));
        self
    }

    /// Asserts that standard error does not have `part`.
    #[track_caller]
    fn never_says(&self, part: &str) -> &Self {
        assert!(
            !self.err().contains(part),
            "`{part}` is in:\n{}",
            self.err()
        );
        self
    }
}

impl Printed for OutputAssert {
    fn out(&self) -> String {
        String::from_utf8_lossy(&self.get_output().stdout).into_owned()
    }

    fn err(&self) -> String {
        String::from_utf8_lossy(&self.get_output().stderr).into_owned()
    }
}

/// Asserts that Khronos's validator accepts the module.
#[track_caller]
pub fn validate(module: &Path) {
    Command::new("spirv-val")
        .args(["--target-env", "vulkan1.2"])
        .arg(module)
        .assert()
        .success();
}

/// The module as text.
pub fn disassemble(module: &Path) -> String {
    Command::new("spirv-dis")
        .arg(module)
        .assert()
        .success()
        .out()
}

/// Whether `value` is among the module's words.
pub fn has_constant(module: &[u8], value: f32) -> bool {
    module.chunks(4).any(|word| word == value.to_le_bytes())
}

/// Copies a folder, apart from its build outputs.
pub fn copy_dir(from: &Path, to: &Path) {
    std::fs::create_dir_all(to).unwrap();
    for entry in std::fs::read_dir(from).unwrap().map(Result::unwrap) {
        if !entry.path().is_dir() {
            std::fs::copy(entry.path(), to.join(entry.file_name())).unwrap();
        } else if !entry.path().join("CACHEDIR.TAG").exists() && entry.file_name() != ".git" {
            copy_dir(&entry.path(), &to.join(entry.file_name()));
        }
    }
}

/// Polls until `condition` holds. The limit only ends a hung test.
#[track_caller]
pub fn wait_until(what: &str, mut condition: impl FnMut() -> bool) {
    let began = std::time::Instant::now();
    while !condition() {
        assert!(
            began.elapsed().as_secs() < 600,
            "gave up waiting until {what}"
        );
        std::thread::sleep(std::time::Duration::from_millis(20));
    }
}
