//! Every environment variable that the engine reads and that is not a setting. Those of
//! settings are in [`crate::settings::keys`].

/// An environment variable.
pub(crate) struct Variable {
    pub name: &'static str,
    pub doc: &'static str,
}

macro_rules! variables {
    ($($name:ident: $doc:literal,)*) => {
        $(pub(crate) const $name: &str = stringify!($name);)*

        /// All of them, for the reference.
        pub(crate) const ALL: &[Variable] = &[$(Variable { name: $name, doc: $doc }),*];
    };
}

variables! {
    GPU_KILN_CACHE_DIR: "The cache. Default: `rust-gpu/kiln-v1` in the system's cache directory.",
    GPU_KILN_NO_FAST_PATH: "If set, leave every decision to cargo, as `--no-fast-path` does.",
    XDG_CACHE_HOME: "The system's cache directory, on every Unix.",
    LOCALAPPDATA: "The system's cache directory, on Windows.",
    CARGO: "The cargo that resolves the workspace. Cargo sets it for subcommands and build scripts.",
    CARGO_HOME: "Cargo's home: its configuration and downloads.",
    CARGO_TARGET_DIR: "The target directory. Shaders are built in its `gpu-kiln` folder.",
    CARGO_BUILD_TARGET_DIR: "The same, with lower precedence.",
    CARGO_NET_OFFLINE: "If `true`, the same as `--offline`.",
    RUSTUP_HOME: "Where rustup keeps its toolchains.",
    CXX: "The C++ compiler for the backend's SPIRV-Tools.",
    DOCS_RS: "If set, `mode` defaults to `skip`.",
}
