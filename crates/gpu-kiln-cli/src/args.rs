//! The flags that several commands share, and how they become a request.

use crate::ui::Ui;
use anyhow::{Result, bail};
use clap::{ArgAction, Args, ColorChoice};
use gpu_kiln::{Engine, Plan, Request};
use std::path::PathBuf;
use std::sync::Arc;

/// Flags of every command.
#[derive(Args)]
#[command(next_help_heading = "General", next_display_order = 900)]
pub struct Global {
    /// Print only errors and the compiler's messages
    #[arg(short, long, global = true, conflicts_with = "verbose")]
    quiet: bool,
    /// Show each command, and why something is rebuilt (-vv: cargo's too)
    #[arg(short, long, global = true, action = ArgAction::Count)]
    verbose: u8,
    /// When to use colours
    #[arg(long, global = true, value_name = "WHEN")]
    color: Option<ColorChoice>,
    /// Fail rather than change Cargo.lock
    #[arg(long, global = true)]
    locked: bool,
    /// Do not use the network
    #[arg(long, global = true)]
    offline: bool,
    /// Both --locked and --offline
    #[arg(long, global = true)]
    frozen: bool,
    /// The cache of backends and compiled dependencies [env: GPU_KILN_CACHE_DIR]
    #[arg(long, global = true, value_name = "DIR")]
    cache_dir: Option<PathBuf>,
}

/// What every command works with.
pub struct Context {
    global: Global,
    pub ui: Arc<Ui>,
}

impl Context {
    pub fn new(global: Global) -> Self {
        Self {
            ui: Arc::new(Ui::new(global.quiet, global.verbose > 0, global.color)),
            global,
        }
    }

    /// A request in the current folder, with the general flags.
    pub fn request(&self) -> Request {
        let global = &self.global;
        let mut request = Request::new(".");
        request.locked = global.locked || global.frozen;
        request.offline = global.offline || global.frozen;
        request.cache_dir.clone_from(&global.cache_dir);
        request.verbosity = global.verbose.saturating_sub(1);
        request.colour = self.ui.has_colour();
        request
    }

    /// The engine for `request`, and the plan of the one package that it selects.
    pub fn resolve_one(&self, request: Request) -> Result<(Engine, Plan)> {
        let (engine, mut plans) = self.resolve_variants(request)?;
        if plans.len() > 1 {
            let names: Vec<&str> = plans.iter().filter_map(Plan::variant).collect();
            bail!(
                "this command works on one variant; choose one with `--variant`: {}",
                names.join(", ")
            );
        }
        Ok((engine, plans.remove(0)))
    }

    /// The engine for `request`, and a plan for each variant of the one package that it selects.
    pub fn resolve_variants(&self, request: Request) -> Result<(Engine, Vec<Plan>)> {
        let engine = self.engine(request)?;
        let plans = engine.resolve()?;
        let mut names: Vec<&str> = plans.iter().map(Plan::package_name).collect();
        names.dedup();
        if names.len() > 1 {
            bail!(
                "this command works on one shader crate; choose one with `-p`: {}",
                names.join(", ")
            );
        }
        Ok((engine, plans))
    }

    /// An engine that reports to the terminal, and asks there if there is one.
    pub fn engine(&self, request: Request) -> Result<Engine> {
        let (reporter, asker) = (self.ui.clone(), self.ui.clone());
        let engine = Engine::new(request)?.on_event(move |event| reporter.event(event));
        Ok(if self.ui.can_ask() {
            engine.on_prompt(move |question| asker.ask(question))
        } else {
            engine
        })
    }
}

/// Which shader crates to work on, and with which settings.
#[derive(Args)]
pub struct ShaderArgs {
    #[command(flatten)]
    selection: Selection,
    #[command(flatten)]
    options: Options,
    #[command(flatten)]
    compiler: CompilerOptions,
    #[command(flatten)]
    advanced: Advanced,
}

impl ShaderArgs {
    pub fn request(&self, context: &Context) -> Request {
        let mut request = context.request();
        self.selection.apply(&mut request);
        self.options.apply(&mut request);
        self.compiler.apply(&mut request);
        self.advanced.apply(&mut request);
        request
    }

    /// The engine, and the plans of the selected packages.
    pub fn resolve(&self, context: &Context) -> Result<(Engine, Vec<Plan>)> {
        let engine = context.engine(self.request(context))?;
        let plans = engine.resolve()?;
        Ok((engine, plans))
    }

    /// The engine, and the plan of the one selected package.
    pub fn resolve_one(&self, context: &Context) -> Result<(Engine, Plan)> {
        context.resolve_one(self.request(context))
    }
}

#[derive(Args)]
#[command(next_help_heading = "Packages")]
struct Selection {
    /// A member or dependency to work on; may be repeated, and may be a glob
    #[arg(short, long, value_name = "SPEC")]
    package: Vec<String>,
    /// Work on every shader crate of the workspace
    #[arg(long, alias = "all", conflicts_with = "package")]
    workspace: bool,
    /// Leave a package out of --workspace
    #[arg(long, value_name = "SPEC", requires = "workspace")]
    exclude: Vec<String>,
    /// A variant to work on in place of the plain build; may be repeated
    #[arg(long, value_name = "NAME", value_delimiter = ',')]
    variant: Vec<String>,
    /// Work on the plain build and on every variant
    #[arg(long, conflicts_with = "variant")]
    all_variants: bool,
    /// The folder of the shader crate
    #[arg(long, value_name = "DIR", conflicts_with = "manifest_path")]
    shader_crate: Option<PathBuf>,
    /// The Cargo.toml to start from
    #[arg(long, value_name = "PATH")]
    manifest_path: Option<PathBuf>,
}

impl Selection {
    fn apply(&self, request: &mut Request) {
        request.packages.clone_from(&self.package);
        request.workspace = self.workspace;
        request.exclude.clone_from(&self.exclude);
        request.variants.clone_from(&self.variant);
        request.all_variants = self.all_variants;
        request.manifest_path = self.shader_crate.clone().or(self.manifest_path.clone());
    }
}

/// Sets each setting whose flag was given. The field has the key's name.
macro_rules! set_given {
    ($flags:ident, $request:ident: $($field:ident),*) => {$(
        if let Some(value) = &$flags.$field {
            $request.set(stringify!($field), value);
        }
    )*};
}

/// Clap's derive calls this as it calls `Arg`'s own methods.
trait Switch {
    /// A switch that can also be turned off, as `--name=false`, to override the manifest.
    fn switch(self) -> Self;
}

impl Switch for clap::Arg {
    fn switch(self) -> Self {
        self.num_args(0..=1)
            .require_equals(true)
            .default_missing_value("true")
            .value_name("BOOL")
            .hide_possible_values(true)
    }
}

#[derive(Args)]
#[command(next_help_heading = "Shader")]
struct Options {
    /// The SPIR-V target [default: spirv-unknown-vulkan1.2]
    #[arg(long, value_name = "TARGET")]
    target: Option<String>,
    /// The formats to produce: spirv, wgsl, or both with a comma [default: spirv]
    #[arg(long, value_name = "FORMATS")]
    emit: Option<Vec<String>>,
    /// The platforms that must accept the shaders: vulkan, wgpu or web, with commas
    #[arg(long, value_name = "PLATFORMS")]
    runs_on: Option<Vec<String>>,
    /// Produce one module for each entry point
    #[arg(long, switch())]
    multimodule: Option<bool>,
    /// SPIR-V capabilities to enable; `show capabilities` lists them
    #[arg(long, value_name = "NAMES")]
    capabilities: Option<Vec<String>>,
    /// SPIR-V extensions to enable
    #[arg(long, value_name = "NAMES")]
    extensions: Option<Vec<String>>,
    /// Features of the shader crate to enable
    #[arg(short = 'F', long, value_name = "NAMES")]
    features: Option<Vec<String>>,
    /// Enable all its features
    #[arg(long, switch())]
    all_features: Option<bool>,
    /// Do not enable its default features
    #[arg(long, switch())]
    no_default_features: Option<bool>,
    /// Use the dev profile instead of release
    #[arg(long, conflicts_with_all = ["release", "profile"])]
    debug: bool,
    /// Use the release profile, which is the default
    #[arg(short, long, conflicts_with = "profile", hide_short_help = true)]
    release: bool,
    /// Use this cargo profile
    #[arg(long, value_name = "NAME")]
    profile: Option<String>,
    /// Treat warnings in local crates as errors
    #[arg(long, switch())]
    deny_warnings: Option<bool>,
    /// Refuse the Rust that plain rust-gpu refuses
    #[arg(long, switch())]
    strict_rust_gpu: Option<bool>,
    /// Debug information to keep: none, name-variables or full [default: none]
    #[arg(long, value_name = "LEVEL")]
    spirv_metadata: Option<String>,
}

impl Options {
    fn apply(&self, request: &mut Request) {
        set_given!(self, request: target, emit, runs_on, multimodule, capabilities, extensions, features, all_features, profile, deny_warnings, strict_rust_gpu, spirv_metadata);
        if let Some(is_off) = self.no_default_features {
            request.set("default-features", !is_off);
        }
        if self.debug || self.release {
            request.set("release", self.release);
        }
    }
}

#[derive(Args)]
#[command(next_help_heading = "Compiler")]
struct CompilerOptions {
    /// Let rustup install the pinned nightly without asking [env: GPU_KILN_AUTO_INSTALL]
    #[arg(long, switch())]
    auto_install_rust_toolchain: Option<bool>,
    /// A rustup toolchain or sysroot to use instead [env: GPU_KILN_TOOLCHAIN]
    #[arg(long, value_name = "NAME|PATH")]
    toolchain: Option<String>,
    /// A bundle file or a store to take prebuilt shaders from [env: GPU_KILN_PREBUILT]
    #[arg(long, value_name = "STORE")]
    prebuilt: Option<Vec<String>>,
    /// auto (a matching bundle, else compile), compile, prebuilt or skip [env: GPU_KILN_MODE]
    #[arg(long, value_name = "MODE")]
    mode: Option<String>,
    /// A backend library that was built elsewhere [env: GPU_KILN_BACKEND]
    #[arg(long, value_name = "FILE", hide_short_help = true)]
    backend: Option<PathBuf>,
    /// bundled, or installed to use those on PATH and compile no C++ [env: GPU_KILN_SPIRV_TOOLS]
    #[arg(long, value_name = "ORIGIN", hide_short_help = true)]
    spirv_tools: Option<String>,
    /// A git URL to take the backend from, instead of spirv-std's source
    #[arg(long, value_name = "URL", hide_short_help = true)]
    spirv_builder_source: Option<String>,
    /// The backend's version, or its git revision
    #[arg(long, value_name = "VERSION|REV", hide_short_help = true)]
    spirv_builder_version: Option<String>,
    /// Build the backend again
    #[arg(long, hide_short_help = true, switch())]
    rebuild_codegen: Option<bool>,
    /// Delete the backend's intermediate files once it is built
    #[arg(long, hide_short_help = true, switch())]
    clear_target: Option<bool>,
    /// Keep them, which is the default
    #[arg(long, hide_short_help = true, conflicts_with = "clear_target")]
    no_clear_target: bool,
    /// Has no effect: your lockfile is never overwritten
    #[arg(long, hide_short_help = true)]
    force_overwrite_lockfiles_v4_to_v3: bool,
}

impl CompilerOptions {
    fn apply(&self, request: &mut Request) {
        set_given!(self, request: auto_install_rust_toolchain, toolchain, mode, backend, spirv_tools, spirv_builder_source, spirv_builder_version, rebuild_codegen, clear_target);
        if let Some(stores) = &self.prebuilt {
            request.set("store", stores);
        }
        if self.no_clear_target {
            request.set("clear-target", false);
        }
    }
}

#[derive(Args)]
#[command(next_help_heading = "Advanced")]
struct Advanced {
    /// Cargo's target directory
    #[arg(long, value_name = "DIR", hide_short_help = true)]
    target_dir: Option<PathBuf>,
    /// How many jobs to run at once
    #[arg(
        short,
        long,
        value_name = "N",
        allow_negative_numbers = true,
        hide_short_help = true
    )]
    jobs: Option<i32>,
    /// After a failure, go on with what does not depend on it
    #[arg(long, hide_short_help = true)]
    keep_going: bool,
    /// Reuse no stamp, incremental cache, linked slice or shared dependency [env: GPU_KILN_NO_FAST_PATH]
    #[arg(long, hide_short_help = true)]
    no_fast_path: bool,
    /// What a panic does: silent-exit, report, debug-printf[+inputs][+backtrace] or unreachable
    #[arg(
        long,
        alias = "panic-strategy",
        value_name = "STRATEGY",
        hide_short_help = true
    )]
    shader_panic_strategy: Option<String>,
    /// An argument for the backend; may be repeated [env: RUSTGPU_CODEGEN_ARGS]
    #[arg(
        long,
        alias = "extra-arg",
        value_name = "ARG",
        allow_hyphen_values = true,
        hide_short_help = true
    )]
    extra_args: Option<Vec<String>>,
    /// Keep unused bindings in the module
    #[arg(long, hide_short_help = true, switch())]
    preserve_bindings: Option<bool>,
    /// Validation: allow a store between structs of compatible layout
    #[arg(long, hide_short_help = true, switch())]
    relax_struct_store: Option<bool>,
    /// Validation: allow pointer variables and returned pointers
    #[arg(long, hide_short_help = true, switch())]
    relax_logical_pointer: Option<bool>,
    /// Validation: assume VK_KHR_relaxed_block_layout
    #[arg(long, value_name = "BOOL", num_args = 0..=1, default_missing_value = "true", hide_short_help = true)]
    relax_block_layout: Option<bool>,
    /// Validation: assume VK_KHR_uniform_buffer_standard_layout
    #[arg(long, hide_short_help = true, switch())]
    uniform_buffer_standard_layout: Option<bool>,
    /// Validation: assume VK_EXT_scalar_block_layout
    #[arg(long, hide_short_help = true, switch())]
    scalar_block_layout: Option<bool>,
    /// Validation: do not check buffer layouts
    #[arg(long, hide_short_help = true, switch())]
    skip_block_layout: Option<bool>,
}

impl Advanced {
    fn apply(&self, request: &mut Request) {
        request.target_dir.clone_from(&self.target_dir);
        request.jobs = self.jobs;
        request.keep_going = self.keep_going;
        request.no_fast_path = self.no_fast_path;
        set_given!(self, request: shader_panic_strategy, extra_args, preserve_bindings, relax_struct_store, relax_logical_pointer, relax_block_layout, uniform_buffer_standard_layout, scalar_block_layout, skip_block_layout);
    }
}

/// The flags of `build`. `check` and `clippy` take them too, as the incumbent's do.
#[derive(Args)]
pub struct BuildArgs {
    /// Where to write [default: here; for several packages, target/gpu/<package>]
    #[arg(short, long, value_name = "DIR")]
    output_dir: Option<PathBuf>,
    /// The name of the list of entry points [default: manifest.json]
    #[arg(short, long, value_name = "NAME")]
    manifest_file: Option<String>,
    /// Run again after every change
    #[arg(short, long, switch())]
    pub watch: Option<bool>,
    /// human, short, or one of cargo's JSON formats
    #[arg(long, value_name = "FORMAT", value_parser = message_format)]
    message_format: Option<String>,
    #[command(flatten)]
    shader: ShaderArgs,
}

impl BuildArgs {
    pub fn request(&self, context: &Context) -> Request {
        let mut request = self.shader.request(context);
        request.message_format.clone_from(&self.message_format);
        set_given!(self, request: output_dir, manifest_file, watch);
        request
    }
}

fn message_format(format: &str) -> Result<String, &'static str> {
    const JSON: [&str; 4] = [
        "",
        "-diagnostic-short",
        "-diagnostic-rendered-ansi",
        "-render-diagnostics",
    ];
    let is_json = |part: &str| {
        part.strip_prefix("json")
            .is_some_and(|rest| JSON.contains(&rest))
    };
    let is_known = ["human", "short"].contains(&format) || format.split(',').all(is_json);
    is_known
        .then(|| format.to_owned())
        .ok_or("use human, short or json")
}
