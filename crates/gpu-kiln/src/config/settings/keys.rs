//! Every setting: its table, type, variable, default and meaning.

use super::{DebugInfo, Format, Mode, Platform, SpirvTools};

/// A key of `[package.metadata.rust-gpu.<table>]`. No two tables share a name.
pub(crate) struct Key {
    pub table: &'static str,
    pub name: &'static str,
    pub kind: Kind,
    /// The default, as JSON.
    pub default: &'static str,
    pub variable: Option<&'static str>,
    pub role: Role,
    pub doc: &'static str,
}

#[derive(Clone, Copy)]
pub(crate) enum Kind {
    Bool,
    Text,
    Choice(&'static [&'static str]),
    /// Relative to the manifest, or to the current folder for a flag or variable.
    Path,
    /// A path if it has a separator, and otherwise a name.
    NameOrPath,
    Target,
    PanicStrategy,
    /// A list in which an item may hold several names, separated by commas or spaces.
    Names,
    Choices(&'static [&'static str]),
    Capabilities,
    /// A list. As one string, it is split at white space.
    Arguments,
    Texts,
    Paths,
    /// A list of URLs and paths.
    Stores,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Role {
    /// It can change the modules, so it is part of the source key.
    Output,
    /// It is the user's to choose: the manifest of a downloaded package cannot set it.
    User,
    Other,
}

const fn key(
    table: &'static str,
    name: &'static str,
    kind: Kind,
    default: &'static str,
    role: Role,
    doc: &'static str,
) -> Key {
    Key {
        table,
        name,
        kind,
        default,
        variable: None,
        role,
        doc,
    }
}

impl Key {
    const fn or(mut self, variable: &'static str) -> Self {
        self.variable = Some(variable);
        self
    }

    /// Finds a key in kebab-case or snake_case.
    pub(crate) fn find(name: &str) -> Option<&'static Self> {
        let name = name.replace('_', "-");
        KEYS.iter().find(|key| key.name == name)
    }
}

pub(crate) const TABLES: [&str; 4] = ["build", "install", "prebuilt", "bindings"];

/// Keys that the incumbent reads only because they are fields of its types. It overwrites most.
pub(crate) const IGNORED: &[&str] = &[
    "allow-no-artifacts",
    "build-script",
    "cargo-cmd",
    "cargo-cmd-like-rustc",
    "path-to-crate",
    "rustc-codegen-spirv-location",
    "toolchain-overwrite",
    "toolchain-rustc-version",
];

use Kind::*;
use Role::*;

#[rustfmt::skip]
pub(crate) const KEYS: &[Key] = &[
    key("build", "shader", Bool, "null", Other,
        "Whether `--workspace` builds this package. Without it, the package's contents decide."),
    key("build", "output-dir", Path, "null", User,
        "Where `cargo gpu build` writes. Default: the current folder for one package, `target/gpu/<package>` for several. The workspace's key is relative to the current folder."),
    key("build", "manifest-file", Text, r#""manifest.json""#, User, "The name of the manifest in the output folder."),
    key("build", "watch", Bool, "false", User, "Make `cargo gpu build` rebuild on every change."),
    key("build", "target", Target, r#""spirv-unknown-vulkan1.2""#, Output, "The target, with or without `spirv-unknown-`."),
    key("build", "emit", Choices(Format::NAMES), r#"["spirv"]"#, Output, "The formats to produce."),
    key("build", "runs-on", Choices(Platform::NAMES), "[]", Output,
        "The platforms that must accept the shaders. The build repairs what they would refuse, and reports the rest. Unless it is set, [the host implies them](platforms.md#the-default)."),
    key("build", "profile", Text, r#""release""#, Output, "The cargo profile."),
    key("build", "release", Bool, "true", Other, "`false` means the `dev` profile."),
    key("build", "features", Names, "[]", Output, "Features of the shader crate."),
    key("build", "default-features", Bool, "true", Output, "Enable its default features."),
    key("build", "all-features", Bool, "false", Output, "Enable all its features."),
    key("build", "capabilities", Capabilities, "[]", Output, "SPIR-V capabilities, in any letter case."),
    key("build", "extensions", Names, "[]", Output, "SPIR-V extensions."),
    key("build", "deny-warnings", Bool, "false", Other, "Treat warnings in local crates as errors."),
    key("build", "strict-rust-gpu", Bool, "false", Other,
        "Refuse the [Rust](rust-in-shaders.md) that plain rust-gpu refuses. Wrong results are still corrected."),
    key("build", "multimodule", Bool, "false", Output, "Produce one module for each entry point."),
    key("build", "preserve-bindings", Bool, "false", Output, "Keep unused bindings in the module."),
    key("build", "spirv-metadata", Choice(DebugInfo::NAMES), r#""none""#, Output,
        "The debug information to keep. `full` embeds the sources."),
    key("build", "shader-panic-strategy", PanicStrategy, r#""silent-exit""#, Output,
        "What a panic does: `silent-exit`, [`report`](debugging.md), `debug-printf` (with `+inputs` or `+backtrace` appended, or both), or the unsound `unreachable`. spirv-builder's spellings work too."),
    key("build", "relax-struct-store", Bool, "false", Output, "Validation: allow a store between structs of compatible layout."),
    key("build", "relax-logical-pointer", Bool, "false", Output, "Validation: allow pointer variables and returned pointers."),
    key("build", "relax-block-layout", Bool, "false", Output, "Validation: assume `VK_KHR_relaxed_block_layout`."),
    key("build", "uniform-buffer-standard-layout", Bool, "false", Output, "Validation: assume `VK_KHR_uniform_buffer_standard_layout`."),
    key("build", "scalar-block-layout", Bool, "false", Output, "Validation: assume `VK_EXT_scalar_block_layout`."),
    key("build", "skip-block-layout", Bool, "false", Output, "Validation: do not check buffer layouts."),
    key("build", "extra-args", Arguments, "[]", Output, "More arguments for the backend.").or("RUSTGPU_CODEGEN_ARGS"),
    key("build", "rustflags", Arguments, "[]", Output, "More flags for every rustc call for the SPIR-V target.").or("RUSTGPU_RUSTFLAGS"),
    key("build", "cargo-flags", Arguments, "[]", Output, "More flags for the cargo that builds the shader.").or("RUSTGPU_CARGOFLAGS"),
    key("build", "target-dir-path", Text, r#""gpu-kiln""#, User, "The folder to compile in, relative to cargo's target directory."),

    key("install", "toolchain", NameOrPath, "null", User, "A rustup toolchain or a sysroot to use instead of the pinned nightly.").or("GPU_KILN_TOOLCHAIN"),
    key("install", "backend", Path, "null", User, "A backend library that was built elsewhere.").or("GPU_KILN_BACKEND"),
    key("install", "auto-install-rust-toolchain", Bool, "false", User, "Let rustup install the pinned nightly without asking.").or("GPU_KILN_AUTO_INSTALL"),
    key("install", "spirv-tools", Choice(SpirvTools::NAMES), r#""bundled""#, User,
        "`installed` builds a backend that runs `spirv-opt` and `spirv-val` from `PATH`, and compiles no C++. Their version then decides the result.").or("GPU_KILN_SPIRV_TOOLS"),
    key("install", "spirv-builder-source", Text, "null", Output, "A git URL to take the backend from, instead of `spirv-std`'s source."),
    key("install", "spirv-builder-version", Text, "null", Output, "The backend's version, or its git revision with `spirv-builder-source`."),
    key("install", "rebuild-codegen", Bool, "false", User, "Build the backend again."),
    key("install", "clear-target", Bool, "false", User, "Delete the backend's intermediate files once it is built, rather than keep them for the next one."),
    key("install", "package", Text, "null", User, "The package to build when the command names none."),
    key("install", "shader-crate", Path, "null", User, "The folder of the package to build when the command names none."),
    key("install", "force-overwrite-lockfiles-v4-to-v3", Bool, "false", Other, "Has no effect: an old cargo gets a private copy of the lockfile."),

    key("prebuilt", "store", Stores, "[]", User, "Bundle files and stores to look in: a folder, `git+URL`, `http(s)://` or `s3://`.").or("GPU_KILN_PREBUILT"),
    key("prebuilt", "mode", Choice(Mode::NAMES), r#""auto""#, Other,
        "`auto` takes a matching bundle, or else compiles. `skip` does neither.").or("GPU_KILN_MODE"),
    key("prebuilt", "optional", Bool, "false", Other, "With neither a bundle nor a compiler, warn and go on without shaders.").or("GPU_KILN_OPTIONAL"),
    key("prebuilt", "public-keys", Texts, "[]", User, "Minisign public keys. With any, only bundles that one of them signed are accepted.").or("GPU_KILN_PUBLIC_KEY"),
    key("prebuilt", "backend-keys", Texts, "[]", User, "Minisign public keys whose signed backends may be installed from a store. Only the variable counts: all projects share a backend, so none may choose whom to trust.").or("GPU_KILN_BACKEND_KEY"),
    key("prebuilt", "extra-inputs", Paths, "[]", Other, "Files and folders that a proc macro or build script reads without declaring them."),
    key("prebuilt", "token-variable", Text, "null", User, "The name of the variable that holds the store's token."),

    key("bindings", "interface", Path, "null", Other, "The committed interface JSON, from which mode `skip` generates bindings."),
];
