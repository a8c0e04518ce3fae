//! One shader crate: the edit loop, and a first build.

use super::Bench;
use super::baselines::Baseline;
use super::measure::{QUICK_RUNS, compare, disk_use, medians, report, seconds, time};
use super::projects::{edit, fetch, new_constant};
use crate::shell::{entries, outside_cargo};
use anyhow::{Context, Result};
use std::path::Path;
use std::process::Command;

pub fn edits(bench: &Bench) -> Result<()> {
    let (theirs, ours) = (bench.shader("theirs")?, bench.shader("ours")?);
    let build = || {
        Ok([
            time(&mut bench.theirs(&theirs, "build"))?,
            time(&mut bench.ours(&ours, "build"))?,
        ])
    };
    build()?;
    let [their_time, our_time] = medians(QUICK_RUNS, build)?;
    compare("Nothing changed", their_time, our_time);

    let [their_time, our_time] = medians(QUICK_RUNS, || {
        edit(&theirs)?;
        edit(&ours)?;
        build()
    })?;
    compare("Edit → `.spv`", their_time, our_time);

    compare_comment_edit(bench, &theirs, &ours)?;
    compare_dependency_edit(bench)?;

    // These two take turns by themselves: a call is quicker soon after one of its like.
    let mut rustc = bare_rustc(&ours)?;
    let [our_time, bare] = medians(2 * QUICK_RUNS, || {
        edit(&ours)?;
        Ok([time(&mut bench.ours(&ours, "build"))?, time(&mut rustc)?])
    })?;
    report(
        "… against the bare rustc call",
        format_args!("{:.2} × {}", our_time / bare, seconds(bare)),
    );
    Ok(())
}

fn compare_comment_edit(bench: &Bench, theirs: &Path, ours: &Path) -> Result<()> {
    let [their_time, our_time] = medians(QUICK_RUNS, || {
        for source in [theirs, ours].map(|dir| dir.join("src/lib.rs")) {
            fs_err::write(
                &source,
                format!("// A comment.\n{}", fs_err::read_to_string(&source)?),
            )?;
        }
        Ok([
            time(&mut bench.theirs(theirs, "build"))?,
            time(&mut bench.ours(ours, "build"))?,
        ])
    })?;
    compare("A comment added", their_time, our_time);
    Ok(())
}

/// The same edit to a function of the shader crate, and to one of a path dependency.
fn compare_dependency_edit(bench: &Bench) -> Result<()> {
    let dir = bench.shader("with-dependency")?;
    let (manifest, root) = (dir.join("Cargo.toml"), dir.join("src/lib.rs"));
    let dependencies = "[dependencies]\nshared.path = \"shared\"";
    fs_err::write(
        &manifest,
        fs_err::read_to_string(&manifest)?.replace("[dependencies]", dependencies),
    )?;
    fs_err::create_dir_all(dir.join("shared/src"))?;
    fs_err::write(
        dir.join("shared/Cargo.toml"),
        "[package]\nname = \"shared\"\nedition = \"2024\"",
    )?;
    let source = include_str!("shader.rs.txt").replace("EDIT", "shared::factor() * own::factor()");
    fs_err::write(root, source + "mod own;")?;
    let edit = |file: &str, head: &str| {
        let text = format!("{head}pub fn factor() -> f32 {{ {} }}", new_constant());
        fs_err::write(dir.join(file), text)
    };
    edit("shared/src/lib.rs", "#![no_std]\n")?;
    fetch(&dir)?;
    let [own, shared] = medians(QUICK_RUNS, || {
        edit("src/own.rs", "")?;
        let own = time(&mut bench.ours(&dir, "build"))?;
        edit("shared/src/lib.rs", "#![no_std]\n")?;
        Ok([own, time(&mut bench.ours(&dir, "build"))?])
    })?;
    let ratio = format_args!("{:.2} × {}", shared / own, seconds(own));
    report(
        "An edit to a path dependency, against one to the shader crate",
        ratio,
    );
    Ok(())
}

/// The call that cargo makes for the last crate, as the build in `dir` recorded it.
pub fn bare_rustc(dir: &Path) -> Result<Command> {
    let state = entries(&dir.join("target/gpu-kiln/shaders"), |_| true)?.pop();
    let recorded = fs_err::read_to_string(state.context("nothing was built")?.join("call"))?;
    let fields = |tag: char| {
        recorded
            .split('\0')
            .filter_map(move |field| field.strip_prefix(tag))
    };
    let mut args = fields('a');
    let mut rustc = outside_cargo(args.next().context("no call was recorded")?);
    rustc
        .args(args)
        .current_dir(dir)
        .envs(fields('e').filter_map(|pair| pair.split_once('=')));
    rustc.env_remove("CARGO_MAKEFLAGS");
    Ok(rustc)
}

pub fn new_project(bench: &Bench) -> Result<()> {
    let cache = bench.cache_with_backend()?;
    let build =
        |dir: &Path, args: &str| time(bench.ours(dir, args).env("GPU_KILN_CACHE_DIR", &cache));
    let first = build(&bench.shader("first")?, "build")?;
    let [
        their_new,
        our_new,
        their_option,
        our_option,
        capability,
        unseen,
    ] = medians(bench.runs, || {
        let (theirs, ours) = (bench.shader("theirs")?, bench.shader("ours")?);
        Ok([
            time(&mut bench.theirs(&theirs, "build"))?,
            build(&ours, "build")?,
            time(&mut bench.theirs(&theirs, "build --multimodule"))?,
            build(&ours, "build --multimodule")?,
            build(&ours, "build --capabilities Int8")?,
            keep_only_core(&cache).and_then(|()| build(&bench.shader("unseen")?, "build"))?,
        ])
    })?;
    bench.note(Baseline::NewProject, their_new)?;
    compare("One link option changed", their_option, our_option);
    report("One capability added", seconds(capability));
    compare("New project, dependencies seen before", their_new, our_new);
    compare("New project, no dependency seen before", their_new, unseen);
    compare("First project of a backend", their_new, first);
    Ok(())
}

/// Makes the cache forget every compiled dependency but the sysroot's. A unit's folder starts
/// with a tag of its owner.
fn keep_only_core(cache: &Path) -> Result<()> {
    let shared = entries(&cache.join("dependencies"), |_| true)?.pop();
    let units = entries(&shared.context("nothing was shared")?.join("units"), |_| {
        true
    })?;
    let owner = |unit: &Path| Some(unit.file_name()?.to_str()?.split('-').next()?.to_owned());
    let is_core = |unit: &&std::path::PathBuf| {
        fs_err::read_to_string(unit.join("unit.json")).is_ok_and(|files| files.contains("libcore-"))
    };
    let core = owner(
        units
            .iter()
            .find(is_core)
            .context("`core` was not shared")?,
    );
    Ok(units
        .iter()
        .filter(|unit| owner(unit) != core)
        .try_for_each(fs_err::remove_dir_all)?)
}

pub fn disk(bench: &Bench) -> Result<()> {
    let mut targets = Vec::new();
    for index in 0..10 {
        let dir = bench.shader(&format!("project-{index}"))?;
        time(&mut bench.ours(&dir, "build"))?;
        targets.push(dir.join("target"));
    }
    let (one, ten) = (disk_use(&targets[..1])?, disk_use(&targets)?);
    report(
        "Disk of ten projects, against one",
        format_args!("{:.2} × {one:.0} MB", ten / one),
    );
    Ok(())
}
