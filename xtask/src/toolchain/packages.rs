//! Downloads Debian's Rust with a private apt state, and unpacks it without installing anything.

use super::{Layout, Suite};
use crate::setup;
use crate::shell::{entries, output, run};
use anyhow::{Context, Result};
use std::path::Path;
use std::process::Command;

pub const KEYRING: &str = "/usr/share/keyrings/debian-archive-keyring.gpg";

pub fn unpack(suite: &Suite, layout: &Layout) -> Result<()> {
    setup::debian_packages(&["patchelf", "gcc"])?;
    let _ = fs_err::remove_dir_all(&layout.dir);
    let apt = layout.scratch.join("apt");
    download(suite, &apt)?;
    for package in entries(&apt.join("archives"), |name| name.ends_with(".deb"))? {
        run(Command::new("dpkg")
            .arg("--extract")
            .arg(package)
            .arg(&layout.dir))?;
    }
    fs_err::remove_dir_all(&apt)?;
    relocate(layout)?;
    Ok(fs_err::rename(
        layout.program("rustc"),
        layout.program("rustc-stock"),
    )?)
}

fn download(suite: &Suite, apt: &Path) -> Result<()> {
    for dir in ["lists/partial", "archives/partial", "parts"] {
        fs_err::create_dir_all(apt.join(dir))?;
    }
    // With nothing installed, apt downloads every library that is needed.
    fs_err::write(apt.join("status"), "")?;
    let line = |(archive, name): (&str, &str)| {
        mirror(archive).map(|url| format!("deb [signed-by={KEYRING}] {url} {name} main\n"))
    };
    fs_err::write(
        apt.join("sources.list"),
        line(suite.base)? + &line(suite.suite)?,
    )?;

    let user = output(Command::new("id").arg("-un"))?;
    let places = [
        ("Etc::SourceList", "sources.list"),
        ("Etc::SourceParts", "parts"),
        ("State::Lists", "lists"),
        ("State::status", "status"),
        ("Cache", ""),
    ];
    let apt_get = || {
        let mut command = Command::new("apt-get");
        command.args(
            places.map(|(option, path)| format!("-oDir::{option}={}", apt.join(path).display())),
        );
        command
            .args(["-qq", &format!("-oAPT::Sandbox::User={user}")])
            .current_dir(apt.join("archives"));
        command
    };
    run(apt_get().arg("update"))?;
    run(apt_get()
        .args([
            "install",
            "--yes",
            "--download-only",
            "--no-install-recommends",
            "-t",
            suite.suite.1,
        ])
        .args(suite.libraries))?;
    run(apt_get()
        .args(["download", "-t", suite.suite.1])
        .args(suite.tools))
}

/// The address at which this machine reaches one of Debian's archives.
fn mirror(archive: &str) -> Result<String> {
    let find = || -> Result<Option<String>> {
        let known =
            output(Command::new("apt-get").args(["indextargets", "--format", "$(REPO_URI)"]))?;
        Ok(known
            .lines()
            .find(|url| url.ends_with(&format!("/{archive}/")))
            .map(str::to_owned))
    };
    if let Some(url) = find()? {
        return Ok(url);
    }
    setup::update_package_lists()?;
    find()?.with_context(|| format!("apt has no source for the archive `{archive}`"))
}

/// Makes the programs run on the unpacked libraries, which may be newer than the machine's.
fn relocate(layout: &Layout) -> Result<()> {
    let dirs = [&layout.sysroot, &layout.dir].map(|root| root.join("lib/x86_64-linux-gnu"));
    let search_path = std::env::join_paths(&dirs)?;
    let loader = dirs
        .iter()
        .map(|dir| dir.join("ld-linux-x86-64.so.2"))
        .find(|path| path.is_file())
        .context("the packages hold no loader")?;
    let set_search_path = |file: &Path| {
        run(Command::new("patchelf")
            .args(["--force-rpath", "--set-rpath"])
            .arg(&search_path)
            .arg(file))
    };
    for llvm in entries(&dirs[0], |name| name.starts_with("libLLVM.so."))? {
        set_search_path(&fs_err::canonicalize(llvm)?)?;
    }
    for program in ["rustc", "rustdoc", "cargo", "cargo-clippy", "clippy-driver"]
        .map(|name| layout.program(name))
    {
        run(Command::new("patchelf")
            .arg("--set-interpreter")
            .arg(&loader)
            .arg(&program))?;
        set_search_path(&program)?;
    }
    Ok(())
}
