//! Published crates with many kernels.

use super::Bench;
use super::measure::{compare, medians, report, time, usage};
use super::projects::{fetch, forget_slices, new_constant};
use super::watching::{Running, save};
use crate::shell::{outside_cargo, run};
use anyhow::{Result, ensure};
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::Duration;

/// A crate, and the end of a statement in a kernel of middling size.
struct Crate {
    folder: &'static str,
    file: &'static str,
    statement: &'static str,
}

const VORTX: Crate = Crate {
    folder: "vortx",
    file: "src/ml/silu.rs",
    statement: "rhs * swish(lhs, 1.0)",
};
const NEXUS: Crate = Crate {
    folder: "nexus",
    file: "src_rbd_shaders/dynamics/solver.rs",
    statement: ".linear += solver_vels_inc.at(idx).linear",
};

const SAMPLING: Duration = Duration::from_millis(20);

impl Crate {
    /// A new copy, in a folder called `name`.
    fn copy(&self, bench: &Bench, name: &str) -> Result<PathBuf> {
        fs_err::create_dir_all(&bench.dir)?;
        run(Command::new("cp")
            .arg("-R")
            .arg(crate::real_crates::download()?)
            .arg(bench.dir.join(name)))?;
        let dir = bench.dir.join(name).join(self.folder);
        fetch(&dir).map(|()| dir)
    }

    /// Multiplies the kernel's result by a new constant, on a new line. Returns the constant.
    fn edit(&self, dir: &Path) -> Result<f32> {
        let (path, constant) = (dir.join(self.file), new_constant());
        let source = fs_err::read_to_string(&path)?;
        let (before, after) = source.split_once(self.statement).unwrap_or_default();
        ensure!(!before.is_empty(), "`{}` has changed", self.file);
        let rest = after.find(';').map_or(after, |end| &after[end..]);
        let lines = "\n".repeat(constant as usize % 2 + 1);
        fs_err::write(
            path,
            format!("{before}{}{lines}* {constant}{rest}", self.statement),
        )?;
        Ok(constant)
    }

    /// Has an edit's `build` optimise the proc macros, as a later one would.
    fn optimise_macros(&self, dir: &Path, mut build: Command) -> Result<()> {
        self.edit(dir)?;
        time(build.env("GPU_KILN_OPTIMISE_MACROS_AFTER", "0")).map(drop)
    }
}

pub fn vortx(bench: &Bench) -> Result<()> {
    const BUILD: &str = "build --multimodule --features ml -o out";
    let (theirs, ours) = (VORTX.copy(bench, "theirs")?, VORTX.copy(bench, "ours")?);
    time(&mut bench.theirs(&theirs, BUILD))?;
    time(&mut bench.ours(&ours, BUILD))?;
    VORTX.optimise_macros(&ours, bench.ours(&ours, BUILD))?;
    let [their_time, our_time, everything] = medians(bench.runs, || {
        Ok([
            VORTX
                .edit(&theirs)
                .and_then(|_| time(&mut bench.theirs(&theirs, BUILD)))?,
            VORTX
                .edit(&ours)
                .and_then(|_| time(&mut bench.ours(&ours, BUILD)))?,
            forget_slices(&ours)
                .and_then(|()| VORTX.edit(&ours))
                .and_then(|_| time(&mut bench.ours(&ours, BUILD)))?,
        ])
    })?;
    compare("vortx: edit one kernel", their_time, our_time);
    compare("vortx: link everything", their_time, everything);

    let source = ours.join(VORTX.file);
    fs_err::write(
        &source,
        format!("// A comment.\n{}", fs_err::read_to_string(&source)?),
    )?;
    let log = bench.ours(&ours, &format!("{BUILD} -v")).output()?.stderr;
    report(
        "vortx: links after a comment is added",
        String::from_utf8_lossy(&log).matches(" Linking ").count(),
    );
    Ok(())
}

pub fn vortx_in_an_app(bench: &Bench) -> Result<()> {
    const BUILD: &str = "build --features ml -o out";
    let (theirs, ours) = (VORTX.copy(bench, "theirs")?, VORTX.copy(bench, "ours")?);
    time(&mut bench.theirs(&theirs, BUILD))?;
    VORTX.optimise_macros(&ours, bench.ours(&ours, BUILD))?;
    let mut app = outside_cargo(bench.app(&ours, "vortx_shaders", "ml")?);
    app.current_dir(&bench.dir);
    let app = Running::start(app)?;
    let reload = || save(&bench.dir.join("shader.spv"), || VORTX.edit(&ours));
    std::thread::sleep(Duration::from_secs(2));
    reload()?;
    let [their_time, our_time] = medians(bench.runs, || {
        Ok([
            VORTX
                .edit(&theirs)
                .and_then(|_| time(&mut bench.theirs(&theirs, BUILD)))?,
            reload()?,
        ])
    })?;
    compare(
        "vortx as one module: edit → running app has it",
        their_time,
        our_time,
    );
    drop(app);
    let [on_disk] = medians(bench.runs, || {
        Ok([VORTX
            .edit(&ours)
            .and_then(|_| time(&mut bench.ours(&ours, BUILD)))?])
    })?;
    compare("vortx as one module: edit → `.spv`", their_time, on_disk);
    Ok(())
}

/// Each tool links everything only once: for the incumbent that takes minutes, and 12 GB.
pub fn nexus(bench: &Bench) -> Result<()> {
    const BUILD: &str = "build --multimodule -o out";
    let (theirs, ours) = (NEXUS.copy(bench, "theirs")?, NEXUS.copy(bench, "ours")?);
    let (mut their_build, mut our_build) = (bench.theirs(&theirs, BUILD), bench.ours(&ours, BUILD));
    // gpu-kiln gives rustc this stack by itself. Without it, rustc crashes on this crate.
    their_build.env("RUST_MIN_STACK", (32 << 20).to_string());
    let link_everything = |dir: &Path, build: &mut Command| {
        // A build that fails in the last crate compiles only the dependencies.
        let (path, source) = (dir.join(NEXUS.file), fs_err::read(dir.join(NEXUS.file))?);
        fs_err::write(&path, "compile_error!(\"stop here\");")?;
        let log = build.output()?.stderr;
        ensure!(
            String::from_utf8_lossy(&log).contains("stop here"),
            "a dependency does not compile"
        );
        fs_err::write(path, source)?;
        usage(build, SAMPLING)
    };
    let their_usage = link_everything(&theirs, &mut their_build)?;
    let our_usage = link_everything(&ours, &mut our_build)?;
    NEXUS.optimise_macros(&ours, bench.ours(&ours, BUILD))?;
    let [edit] = medians(3, || {
        Ok([NEXUS.edit(&ours).and_then(|_| time(&mut our_build))?])
    })?;
    compare("nexus: edit a typical kernel", their_usage.seconds, edit);
    compare(
        "nexus: link everything",
        their_usage.seconds,
        our_usage.seconds,
    );
    let [theirs, ours] = [their_usage.total_memory, our_usage.total_memory];
    println!(
        "| nexus: peak memory of all processes | {theirs:.0} MB | {ours:.0} MB | {:.3} |",
        ours / theirs
    );
    report(
        "… of gpu-kiln itself",
        format_args!("{:.0} MB", our_usage.own_memory),
    );
    Ok(())
}
