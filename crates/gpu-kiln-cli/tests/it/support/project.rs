use super::{SHADER, binary, checkout, kept_dir, manifest, std_command};
use snapbox::cmd::Command;
use std::path::{Path, PathBuf};

/// A folder of files that a test writes.
pub struct Project {
    root: PathBuf,
    _temporary: Option<tempfile::TempDir>,
}

impl Project {
    /// An empty, temporary project.
    pub fn new() -> Self {
        let temporary = tempfile::Builder::new().prefix("kiln-").tempdir().unwrap();
        let root = if cfg!(windows) {
            temporary.path().to_owned()
        } else {
            temporary.path().canonicalize().unwrap()
        };
        Self {
            root,
            _temporary: Some(temporary),
        }
    }

    /// The same, in a parent folder where no other test comes and goes.
    pub fn without_neighbours() -> Self {
        let mut project = Self::new();
        project.root.push("project");
        std::fs::create_dir(&project.root).unwrap();
        project
    }

    /// A project at a fixed path, so that what is built from it stays cached between runs.
    pub fn kept(name: &str) -> Self {
        Self {
            root: kept_dir(name),
            _temporary: None,
        }
    }

    /// A project that is the one package `shader`, with [`SHADER`] as its source.
    pub fn shader() -> Self {
        Self::shader_with("")
    }

    /// The same, with `more` at the end of the manifest.
    pub fn shader_with(more: &str) -> Self {
        let project = Self::new();
        project
            .write("Cargo.toml", manifest("shader", more))
            .write("src/lib.rs", SHADER);
        project
    }

    /// A workspace of `members`. `more` goes on in `[workspace]`.
    pub fn workspace(members: &[&str], more: &str) -> Self {
        let project = Self::new();
        project.write(
            "Cargo.toml",
            format!("[workspace]\nresolver = \"3\"\nmembers = {members:?}\n{more}\n"),
        );
        project
    }

    /// Adds a package that depends on spirv-std, in a folder of its name.
    pub fn package(&self, name: &str, more: &str, source: &str) -> &Self {
        self.write(format!("{name}/Cargo.toml"), manifest(name, more))
            .write(format!("{name}/src/lib.rs"), source)
    }

    /// Starts from the repository's lockfile, so that a host program compiles the versions that
    /// [`cargo`](Self::cargo)'s target directory already has.
    pub fn with_our_lockfile(&self) -> &Self {
        self.write(
            "Cargo.lock",
            std::fs::read(checkout().join("Cargo.lock")).unwrap(),
        )
    }

    pub fn root(&self) -> &Path {
        &self.root
    }

    pub fn path(&self, relative: impl AsRef<Path>) -> PathBuf {
        self.root.join(relative)
    }

    /// Writes a file. One that would not change keeps its time.
    pub fn write(&self, relative: impl AsRef<Path>, content: impl AsRef<[u8]>) -> &Self {
        let path = self.path(relative);
        std::fs::create_dir_all(path.parent().unwrap()).unwrap();
        if std::fs::read(&path).ok().as_deref() != Some(content.as_ref()) {
            std::fs::write(path, content).unwrap();
        }
        self
    }

    /// Writes a file, and gives it back its old time if it had one. Cargo misses such an edit.
    pub fn write_keeping_time(&self, relative: &str, content: impl AsRef<[u8]>) -> &Self {
        let time = self
            .path(relative)
            .exists()
            .then(|| self.modified(relative));
        self.write(relative, content);
        if let Some(time) = time {
            let file = std::fs::File::options()
                .write(true)
                .open(self.path(relative));
            file.unwrap().set_modified(time).unwrap();
        }
        self
    }

    /// Replaces `old`, which must be there, in a file.
    #[track_caller]
    pub fn edit(&self, relative: &str, old: &str, new: &str) -> &Self {
        let text = self.text(relative);
        assert!(text.contains(old), "`{old}` is not in {relative}");
        self.write(relative, text.replace(old, new))
    }

    #[track_caller]
    pub fn bytes(&self, relative: &str) -> Vec<u8> {
        std::fs::read(self.path(relative)).unwrap_or_else(|error| panic!("{relative}: {error}"))
    }

    #[track_caller]
    pub fn text(&self, relative: &str) -> String {
        String::from_utf8(self.bytes(relative)).unwrap()
    }

    #[track_caller]
    pub fn json(&self, relative: &str) -> serde_json::Value {
        serde_json::from_slice(&self.bytes(relative)).unwrap()
    }

    /// Asserts that the module has the constant `value`.
    #[track_caller]
    pub fn assert_constant(&self, module: &str, value: f32) -> &Self {
        let is_there = super::has_constant(&self.bytes(module), value);
        assert!(is_there, "{module} lacks the constant {value}");
        self
    }

    pub fn modified(&self, relative: &str) -> std::time::SystemTime {
        self.path(relative).metadata().unwrap().modified().unwrap()
    }

    pub fn remove(&self, relative: &str) -> &Self {
        let path = self.path(relative);
        let _ = std::fs::remove_file(&path).or_else(|_| std::fs::remove_dir_all(&path));
        assert!(!path.exists());
        self
    }

    /// Writes a shell script that can be run.
    #[cfg(unix)]
    pub fn script(&self, relative: &str, body: &str) -> PathBuf {
        // A file that this process has open for writing may be inherited by another test's child,
        // and could not be run until that child has started.
        self.write(format!("{relative}.txt"), format!("#!/bin/sh\n{body}\n"));
        let install = format!("-m 755 {relative}.txt {relative}");
        self.run("install", &install).assert().success();
        self.path(relative)
    }

    /// `cargo gpu`, with mounts that a shell command makes for it alone. Linux only.
    pub fn gpu_after_mounting(&self, mounts: &str, args: &str) -> Command {
        self.run("unshare", "--map-root-user --mount sh -ec")
            .arg(format!("{mounts}\ncd \"$PWD\"; exec \"$0\" {args}"))
            .arg(binary())
    }

    /// The names in a folder, sorted.
    pub fn list(&self, relative: &str) -> Vec<String> {
        let entries = std::fs::read_dir(self.path(relative)).into_iter().flatten();
        let mut names: Vec<String> = entries
            .map(|entry| entry.unwrap().file_name().into_string().unwrap())
            .collect();
        names.sort();
        names
    }

    /// `cargo gpu`, with `args` split at spaces. Snapshots show the project as `[ROOT]`.
    pub fn gpu(&self, args: &str) -> Command {
        self.wrap(self.std_gpu(args))
    }

    pub fn std_gpu(&self, args: &str) -> std::process::Command {
        let mut command = std_command(binary(), &self.root);
        command.args(args.split_whitespace());
        command
    }

    /// The stable cargo. All host programs share one target directory, so give each package a
    /// name that no other test uses.
    pub fn cargo(&self, args: &str) -> Command {
        self.wrap(self.std_cargo(args))
    }

    pub fn std_cargo(&self, args: &str) -> std::process::Command {
        let mut command = std_command(env!("CARGO"), &self.root);
        command
            .env("CARGO_TARGET_DIR", kept_dir("host-target"))
            .env("CARGO_INCREMENTAL", "0")
            .env("CARGO_PROFILE_DEV_DEBUG", "false")
            .args(args.split_whitespace());
        command
    }

    /// Any program, in the project's folder.
    pub fn run(&self, program: impl AsRef<std::ffi::OsStr>, args: &str) -> Command {
        self.wrap(std_command(program, &self.root))
            .args(args.split_whitespace())
    }

    fn wrap(&self, command: std::process::Command) -> Command {
        let mut redactions = snapbox::Redactions::new();
        redactions.insert("[ROOT]", self.root.clone()).unwrap();
        Command::from_std(command).with_assert(
            snapbox::Assert::new()
                .action_env("SNAPSHOTS")
                .redact_with(redactions),
        )
    }
}
