//! `cargo gpu new`

use crate::args::Context;
use crate::own_source::OwnSource;
use anyhow::{Result, ensure};
use std::path::PathBuf;
use std::process::ExitCode;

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
    pub fn run(self, context: &Context) -> Result<ExitCode> {
        let path = std::path::absolute(&self.path)?;
        let name = self.name.unwrap_or_else(|| {
            path.file_name()
                .unwrap_or_default()
                .to_string_lossy()
                .into_owned()
        });
        let is_valid = name.starts_with(|c: char| c.is_ascii_alphabetic())
            && name
                .chars()
                .all(|c| c.is_ascii_alphanumeric() || "-_".contains(c));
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
        context.ui.status(
            "Created",
            format_args!(
                "`{name}`, and its shader in `{}`",
                self.path.join("shader").display()
            ),
        );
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
        Ok(ExitCode::SUCCESS)
    }
}
