//! A download server for the real rustup, as a folder. It serves a toolchain that is already here
//! under the pinned nightly's name: each component holds only launchers for the real programs.

use crate::shell::{output, run, work_dir};
use anyhow::{Context, Result};
use sha2::{Digest, Sha256};
use std::path::{Path, PathBuf};
use std::process::Command;

/// Each component, with its programs. The first three are rustup's minimal profile.
const COMPONENTS: [(&str, &[&str]); 7] = [
    ("rustc", &["rustc", "rustdoc"]),
    ("cargo", &["cargo"]),
    ("rust-std", &[]),
    ("clippy-preview", &["cargo-clippy", "clippy-driver"]),
    ("llvm-tools-preview", &[]),
    ("rustc-dev", &[]),
    ("rust-src", &[]),
];

/// Writes the mirror of `channel`, and returns the value for `RUSTUP_DIST_SERVER`.
pub fn write(channel: &str, toolchain: &Path) -> Result<String> {
    let root = work_dir().join("tests/mirror");
    let date = channel.trim_start_matches("nightly-");
    let day = root.join("dist").join(date);
    let version = output(Command::new(toolchain.join("bin/rustc")).arg("-vV"))?;
    let host = version.lines().find_map(|line| line.strip_prefix("host: "));
    let host = host.context("rustc printed no host")?;

    let mut manifest = format!("manifest-version = \"2\"\ndate = \"{date}\"\n");
    let (mut members, mut source) = (String::new(), String::new());
    for (index, (name, programs)) in COMPONENTS.into_iter().enumerate() {
        let archive = pack(&day, name, programs, toolchain)?;
        let target = if name == "rust-src" { "*" } else { host };
        let (url, hash) = (archive.display(), sha256(&fs_err::read(&archive)?));
        source = format!("available = true\nurl = \"file://{url}\"\nhash = \"{hash}\"\n");
        manifest += &format!(
            "[pkg.{name}]\nversion = \"{channel}\"\n[pkg.{name}.target.\"{target}\"]\n{source}"
        );
        let kind = if index < 3 {
            "components"
        } else {
            "extensions"
        };
        members += &format!(
            "[[pkg.rust.target.{host}.{kind}]]\npkg = \"{name}\"\ntarget = \"{target}\"\n"
        );
    }
    manifest += &format!(
        "[pkg.rust]\nversion = \"{channel}\"\n[pkg.rust.target.{host}]\n{source}{members}"
    );
    manifest += "[renames]\nclippy.to = \"clippy-preview\"\nllvm-tools.to = \"llvm-tools-preview\"\n[profiles]\n";
    for profile in ["minimal", "default", "complete"] {
        manifest += &format!("{profile} = [\"rustc\", \"cargo\", \"rust-std\"]\n");
    }
    let name = "channel-rust-nightly.toml";
    fs_err::write(
        day.join(format!("{name}.sha256")),
        format!("{}  {name}\n", sha256(manifest.as_bytes())),
    )?;
    fs_err::write(day.join(name), manifest)?;
    Ok(format!("file://{}", root.display()))
}

/// Packs one component as rust-installer would.
fn pack(day: &Path, name: &str, programs: &[&str], toolchain: &Path) -> Result<PathBuf> {
    let top = day.join(name);
    let mut files = vec![(format!("share/mirror/{name}"), String::new())];
    for program in programs {
        let real = toolchain.join("bin").join(program);
        let launcher = format!(
            "#!/bin/sh\nexport RUSTC_BOOTSTRAP=1 RUSTGPU_SKIP_TOOLCHAIN_CHECK=1\nexec '{}' \"$@\"\n",
            real.display()
        );
        files.push((format!("bin/{program}"), launcher));
    }
    for dir in ["bin", "share/mirror"] {
        fs_err::create_dir_all(top.join(name).join(dir))?;
    }
    let mut listing = String::new();
    for (path, text) in files {
        listing += &format!("file:{path}\n");
        fs_err::write(top.join(name).join(path), text)?;
    }
    fs_err::write(top.join(name).join("manifest.in"), listing)?;
    fs_err::write(top.join("components"), format!("{name}\n"))?;
    fs_err::write(top.join("rust-installer-version"), "3\n")?;
    run(Command::new("chmod").args(["-R", "755"]).arg(&top))?;
    let archive = day.join(format!("{name}.tar.gz"));
    run(Command::new("tar")
        .arg("-czf")
        .arg(&archive)
        .arg(name)
        .current_dir(day))?;
    Ok(archive)
}

fn sha256(bytes: &[u8]) -> String {
    Sha256::digest(bytes)
        .iter()
        .map(|byte| format!("{byte:02x}"))
        .collect()
}
