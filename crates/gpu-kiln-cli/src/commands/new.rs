//! `cargo gpu new`

use crate::args::Context;
use crate::own_source::OwnSource;
use anyhow::{Result, ensure};
use std::path::PathBuf;

/// A template is not named `Cargo.toml`, because `cargo package` would leave its folder out.
const FILES: &[(&str, &str)] = &[
    (".gitignore", "/target\n"),
    (
        "Cargo.toml",
        include_str!("../../templates/workspace.toml.in"),
    ),
    ("build.rs", include_str!("../../templates/build.rs.in")),
    ("src/main.rs", include_str!("../../templates/main.rs.in")),
    (
        "shader/Cargo.toml",
        include_str!("../../templates/shader.toml.in"),
    ),
    (
        "shader/src/lib.rs",
        include_str!("../../templates/shader.rs.in"),
    ),
];

/// Cargo refuses a binary that is named like one of its own folders.
const RESERVED: &[&str] = &["build", "deps", "examples", "incremental"];

#[derive(clap::Args)]
pub struct New {
    /// The folder to create
    #[arg(value_name = "NAME")]
    path: PathBuf,
    /// The package's name [default: the folder's]
    #[arg(long)]
    name: Option<String>,
    /// The major version of wgpu, from 27 to 31
    #[arg(long, value_name = "VERSION", default_value_t = 31, value_parser = clap::value_parser!(u32).range(27..=31))]
    wgpu: u32,
}

impl New {
    pub fn run(self, context: &Context) -> Result<()> {
        let path = std::path::absolute(&self.path)?;
        let last = path.file_name().unwrap_or_default();
        let name = self.name.unwrap_or_else(|| last.display().to_string());
        let is_allowed = |c: char| c.is_ascii_alphanumeric() || "-_".contains(c);
        let is_valid =
            name.starts_with(|c: char| c.is_ascii_alphabetic()) && name.chars().all(is_allowed);
        ensure!(
            is_valid,
            "{name:?} cannot name a package: give `--name` a letter, and then letters, digits, `-` or `_`"
        );
        ensure!(
            !RESERVED.contains(&&*name),
            "cargo keeps the name `{name}` for itself: choose another with `--name`"
        );
        let folder = self.path.display();
        let is_free = !path.exists()
            || fs_err::read_dir(&path)?
                .all(|entry| entry.is_ok_and(|entry| entry.file_name() == ".git"));
        ensure!(
            is_free,
            "`{folder}` already exists and is not empty: choose another folder"
        );

        let source = OwnSource::find();
        let patch = source.patch();
        for (file, template) in FILES {
            let text = template
                .replace("{{name}}", &name)
                .replace("{{lib_name}}", &name.replace('-', "_"))
                .replace("{{version}}", env!("CARGO_PKG_VERSION"))
                .replace("{{wgpu}}", &self.wgpu.to_string())
                .replace("{{patch}}", &patch);
            let file = path.join(file);
            fs_err::create_dir_all(file.parent().unwrap_or(&path))?;
            fs_err::write(file, text)?;
        }
        let shader = self.path.join("shader");
        let created = format!("`{name}`, and its shader in `{}`", shader.display());
        context.ui.status("Created", created);
        if let OwnSource::Lost(checkout) = source {
            context.ui.warn(format_args!(
                "cargo-gpu was built from `{}`, which is gone, so the project will not build yet: \
                 point `[patch.crates-io]` in its Cargo.toml at a clone or at gpu-kiln's repository",
                checkout.display()
            ));
        }
        context.ui.status(
            "Next",
            format_args!(
                "in `{folder}`, run `cargo gpu install -p {name}-shader` and then `cargo run` or `cargo gpu test -p {name}-shader`"
            ),
        );
        Ok(())
    }
}
