//! Set-up, tests and benchmarks of this repository. Run it as `cargo xtask`.

mod agree;
mod bench;
mod bevy;
mod checks;
mod cross;
mod incumbent;
mod mirror;
mod real_crates;
mod setup;
mod shell;
mod toolchain;
mod wine;

use anyhow::Result;
use clap::Parser;
use shell::{cargo, root, run};
use std::path::PathBuf;

#[derive(Parser)]
#[command(bin_name = "cargo xtask")]
enum Task {
    /// Get a toolchain, build the example shader, run it, and write a picture
    Demo {
        /// Where to write the picture
        #[arg(default_value = "target/demo.png")]
        picture: PathBuf,
    },
    /// Get all that the tests need, and run them
    Test {
        /// Also run the tests that need other toolchains and backends (the first run takes an hour)
        #[arg(long)]
        all: bool,
        /// Arguments for the test binaries, such as a name to filter by
        #[arg(last = true)]
        args: Vec<String>,
    },
    /// Compare the GPU with the CPU, on a sweep of operations and on random programs
    #[command(disable_help_flag = true)]
    Agree(agree::Options),
    /// Type-check and lint for Windows, macOS and the web
    Cross {
        /// Only the targets whose names contain this
        #[arg(default_value = "", hide_default_value = true)]
        filter: String,
    },
    /// Type-check with the oldest Rust that the manifests allow
    MinimumRust,
    /// Check the licences of the dependencies, and that none is banned
    Deny,
    /// Build for Windows, and run the unit tests and the commands that need no compiler under Wine
    Wine,
    /// Get all that the tests need, and nothing more
    Setup {
        /// Also what `test --all` needs
        #[arg(long)]
        all: bool,
    },
    /// Build a toolchain from Debian's packages, and register it
    Toolchain {
        /// The Rust release: 1.99 for spirv-std 0.11.0, or 1.96 for 0.10.0-alpha.1
        #[arg(default_value = setup::CURRENT.rust)]
        release: String,
    },
    /// Run the tests of gpu-kiln-bevy, which `test --all` runs too
    Bevy,
    /// Time this tool against Rust-GPU's cargo-gpu
    Bench(bench::Options),
    /// Write the pages of the reference that are made from the code
    Reference,
}

fn main() -> Result<()> {
    match Task::parse() {
        Task::Demo { picture } => demo(picture),
        Task::Agree(options) => agree::run(&options),
        Task::Cross { filter } => cross::lint(&filter),
        Task::MinimumRust => checks::minimum_rust(),
        Task::Deny => checks::dependencies(),
        Task::Wine => test_under_wine(),
        Task::Test { all: false, args } => test(false, &args),
        // Both run, whether or not the first fails.
        Task::Test { all: true, args } => test(true, &args).and(bevy::test(&args)),
        Task::Setup { all } => set_up(all).map(drop),
        Task::Toolchain { release } => {
            setup::register(&setup::Tool::build()?, &toolchain::build(&release)?)
        }
        Task::Bevy => bevy::test(&[]),
        Task::Bench(options) => bench::run(&options),
        Task::Reference => reference(),
    }
}

fn demo(picture: PathBuf) -> Result<()> {
    let tool = setup::Tool::build()?;
    setup::debian_packages(setup::VULKAN)?;
    setup::compiler(&tool, &setup::CURRENT)?;
    run(tool
        .command()
        .args([
            "build",
            "--package",
            "example-render-shader",
            "--output-dir",
        ])
        .arg(root().join("target/gpu/demo"))
        .current_dir(root()))?;
    let picture = std::path::absolute(picture)?;
    run(cargo()
        .args(["run", "--package", "example-render", "--"])
        .arg(&picture))
}

/// Returns a `PATH` with the programs that the tests run.
fn set_up(all: bool) -> Result<std::ffi::OsString> {
    let tool = setup::Tool::build()?;
    let path = setup::test_programs(all)?;
    let installed = setup::compiler(&tool, &setup::CURRENT)?;
    installed.add_clippy()?;
    real_crates::download()?;
    if cfg!(unix) {
        mirror::write(&installed.channel, &installed.toolchain)?;
    }
    if all {
        incumbent::Incumbent::install(&installed)?;
        setup::compiler(&tool, &setup::PREVIOUS)?;
        setup::compiler(&tool, &setup::OLDEST)?;
        if cfg!(target_os = "linux") {
            wine::set_up()?;
        }
    }
    Ok(path)
}

fn test(all: bool, args: &[String]) -> Result<()> {
    let path = set_up(all)?;
    prune_hosts()?;
    let feature = if all {
        "gpu-kiln-cli/test-extended"
    } else {
        "gpu-kiln-cli/test-backend"
    };
    let mut test = cargo_test(feature);
    test.arg("--features=gpu-kiln-runtime/ash,gpu-kiln-spirv/test-tools");
    test.arg("--features=gpu-kiln-agree/test-backend");
    test.args(["--workspace", "--"]).args(args);
    if cfg!(target_os = "linux") {
        test.env("GPU_KILN_TEST_RECENT_MESA", agree::recent_mesa()?);
    }
    // The web example is built by this compiler, if ours cannot have the standard library for it.
    if let Some(bin) = cross::standard_library(cross::WASM)? {
        test.env("GPU_KILN_TEST_WASM_RUSTC", bin.join("rustc"));
    }
    run(test.env("PATH", path))
}

/// Each version of the engine adds its own builds to the target directory of the tests' host programs.
fn prune_hosts() -> Result<()> {
    const MAX_MEGABYTES: f64 = 12_000.0;
    let dir = shell::work_dir().join("tests/host-target");
    if cfg!(unix) && dir.exists() && bench::disk_use(std::slice::from_ref(&dir))? > MAX_MEGABYTES {
        fs_err::remove_dir_all(dir)?;
    }
    Ok(())
}

fn cargo_test(feature: &str) -> std::process::Command {
    let mut test = cargo();
    test.args(["test", "--no-fail-fast", "--features", feature])
        .env("GPU_KILN_TEST_DIR", shell::work_dir())
        .env_remove("GPU_KILN_MODE");
    test
}

fn test_under_wine() -> Result<()> {
    setup::compiler(&setup::Tool::build()?, &setup::CURRENT)?;
    wine::set_up()?;
    wine::unit_tests()?;
    run(cargo_test("test-extended").args(["--package=gpu-kiln-cli", "--test=it", "wine::"]))
}

fn reference() -> Result<()> {
    let tool = setup::Tool::build()?;
    for page in ["cli", "settings"] {
        let text = shell::output(tool.command().args(["reference", page]))?;
        fs_err::write(root().join(format!("docs/{page}.md")), text + "\n")?;
    }
    Ok(())
}
