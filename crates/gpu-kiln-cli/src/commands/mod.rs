//! The commands. Each file parses its flags and calls the engine.

mod analyse;
mod build;
mod cache;
mod cargo;
mod doctor;
mod explain;
#[cfg(feature = "test-runner")]
mod host;
mod install;
mod interface;
mod new;
mod prebuilt;
mod reference;
mod show;
mod test;
mod toolchain;

use crate::args::{Context, Global, ShaderArgs};
use anyhow::Result;
use clap::{Parser, Subcommand};
use gpu_kiln::Analysis;
use std::process::ExitCode;

const EXAMPLES: &str = "\
Examples:
  cargo gpu new my-app               Start a project
  cargo gpu build                    Build the shader crate in this folder
  cargo gpu build -p blur -o assets  Build one package into a folder
  cargo gpu preview                  Show its picture in the browser
  cargo gpu explain                  Show which compiler a shader needs";

/// Build rust-gpu shaders from stable Rust
#[derive(Parser)]
#[command(name = "cargo-gpu", bin_name = "cargo gpu", version, styles = clap_cargo::style::CLAP_STYLING, after_help = EXAMPLES)]
#[command(args_override_self = true, max_term_width = 110)]
pub struct Cli {
    #[command(subcommand)]
    pub command: Command,
    #[command(flatten)]
    pub global: Global,
}

#[derive(Subcommand)]
pub enum Command {
    /// Compile shader crates to SPIR-V or WGSL
    #[command(alias = "b", after_help = build::EXAMPLES)]
    Build(build::Build),
    /// Run a shader crate's tests on the GPU
    #[command(alias = "t", after_help = test::EXAMPLES)]
    Test(test::Test),
    /// Dispatch a compute shader on your data, with no host code
    #[cfg(feature = "test-runner")]
    #[command(alias = "r", after_help = host::run::EXAMPLES)]
    Run(host::run::Run),
    /// Time compute shaders, against their last run or each other
    #[cfg(feature = "test-runner")]
    #[command(after_help = host::bench::EXAMPLES)]
    Bench(host::bench::Bench),
    /// Show what each Rust line became: instructions, bounds checks and memory
    #[cfg(feature = "test-runner")]
    #[command(after_help = host::inspect::EXAMPLES)]
    Inspect(host::inspect::Inspect),
    /// Show a shader's picture in the browser, and follow each save
    #[cfg(feature = "test-runner")]
    #[command(after_help = host::preview::EXAMPLES)]
    Preview(host::preview::Preview),
    /// Run `cargo check` for the SPIR-V target
    #[command(alias = "c")]
    Check(analyse::Check),
    /// Run `cargo clippy` for the SPIR-V target
    #[command(after_help = "Example:\n  cargo gpu clippy -- -D warnings")]
    Clippy(analyse::Clippy),
    /// Run `cargo doc` for the SPIR-V target
    Doc(analyse::Doc),
    /// Print a shader crate with its macros expanded
    Expand(ShaderArgs),
    /// Run any cargo subcommand for the SPIR-V target
    #[command(after_help = "Example:\n  cargo gpu cargo -- tree --depth 1")]
    Cargo(cargo::Cargo),
    /// Compile a shader crate into one file, which then stands in for the compiler
    Bundle(prebuilt::Bundle),
    /// Bundle the shaders that build scripts ask for, to ship in a crate or for a packager
    #[command(after_help = prebuilt::PREBUILD_EXAMPLES)]
    Prebuild(prebuilt::Prebuild),
    /// Check that a bundle was made from this source
    Verify(prebuilt::Verify),
    /// Add a bundle, or the backend, to a store
    #[command(after_help = prebuilt::EXAMPLES)]
    Publish(prebuilt::Publish),
    /// Download the bundle of this source from a store
    Fetch(prebuilt::Fetch),
    /// Show how spirv-std leads to a backend and compiler; installs nothing
    Explain(explain::Explain),
    /// Print the interface of a shader crate or a SPIR-V file
    Reflect(interface::Reflect),
    /// Say whether an app built for one interface can take a shader with another
    #[command(after_help = "Exits with 0 if it can, 1 if it cannot, and 2 on an error.")]
    Diff(interface::Diff),
    /// Write or check the Rust bindings and interface that a project commits
    #[command(after_help = "Example:\n  cargo gpu bindings -o src/shader.rs --check")]
    Bindings(interface::Bindings),
    /// Create a workspace with a host program and a shader crate
    #[command(visible_alias = "generate")]
    New(new::New),
    /// Get the toolchain and backend, and nothing more
    Install(ShaderArgs),
    /// Vendor the sources that a machine with no network needs
    Vendor(install::Vendor),
    /// List, add or remove toolchains
    #[command(subcommand)]
    Toolchain(toolchain::Toolchain),
    /// List or prune the cache
    #[command(subcommand)]
    Cache(cache::Cache),
    /// Check this machine, and print the fix for each fault
    Doctor(ShaderArgs),
    /// Print one piece of information
    #[command(subcommand)]
    Show(show::Show),
    /// Print a completion script for a shell
    Completions(reference::Completions),
    /// Print a page of the reference, as Markdown
    #[command(hide = true)]
    Reference(reference::Reference),
    /// Hold the device for `test`
    #[command(hide = true)]
    TestWorker(test::Serve),
}

impl Command {
    pub fn run(self, context: &Context) -> Result<ExitCode> {
        match self {
            // These choose their exit code.
            Self::Build(command) => return command.run(context),
            Self::Check(command) => return command.run(context, Analysis::Check, Vec::new()),
            Self::Test(command) => return command.run(context),
            #[cfg(feature = "test-runner")]
            Self::Run(command) => return command.run(context),
            #[cfg(feature = "test-runner")]
            Self::Bench(command) => return command.run(context),
            #[cfg(feature = "test-runner")]
            Self::Preview(command) => return command.run(context),
            Self::Clippy(command) => return command.run(context),
            Self::Doc(command) => return command.run(context),
            Self::Cargo(command) => return command.run(context),
            Self::Fetch(command) => return command.run(context),
            Self::Diff(command) => return command.run(context),
            Self::Doctor(shader) => return doctor::run(&shader, context),

            #[cfg(feature = "test-runner")]
            Self::Inspect(command) => command.run(context)?,
            Self::TestWorker(command) => command.run()?,
            Self::Expand(shader) => analyse::expand(&shader, context)?,
            Self::Install(shader) => install::install(&shader, context)?,
            Self::Bundle(command) => command.run(context)?,
            Self::Prebuild(command) => command.run(context)?,
            Self::Verify(command) => command.run(context)?,
            Self::Publish(command) => command.run(context)?,
            Self::Explain(command) => command.run(context)?,
            Self::Reflect(command) => command.run(context)?,
            Self::Bindings(command) => command.run(context)?,
            Self::New(command) => command.run(context)?,
            Self::Vendor(command) => command.run(context)?,
            Self::Toolchain(command) => command.run(context)?,
            Self::Cache(command) => command.run(context)?,
            Self::Show(command) => command.run(context)?,
            Self::Completions(command) => command.run(context)?,
            Self::Reference(command) => command.run(context)?,
        }
        Ok(ExitCode::SUCCESS)
    }
}
