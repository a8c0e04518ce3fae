//! Every environment variable that the engine reads and that is not a setting. Those of
//! settings are in `config::settings::keys`.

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
    GPU_KILN_CACHE_DIR: "The cache. Default: `rust-gpu/kiln-v1` in the system's cache directory. Inside a shader's package it counts as source, unless its name starts with a dot.",
    GPU_KILN_NO_FAST_PATH: "If set, use no cache, as `--no-fast-path` does.",
    GPU_KILN_LINK_MEMORY: "The mebibytes that parallel links may use together. Default: half of the available memory on Linux, and 4096 elsewhere.",
    GPU_KILN_OPTIMISE_MACROS_AFTER: "The seconds that slow compiles spend on proc macros before a build stops to optimise those: 0 for at once, `inf` for never. Default: 20.",
    GPU_KILN_SIGNING_KEY: "The text of the minisign secret key that `bundle` and `publish` sign with.",
    GPU_KILN_SIGNING_PASSWORD: "The password of that key, or of the one that `--sign-key` names.",
    AWS_ACCESS_KEY_ID: "The access key for `s3://` stores. Without it, requests are anonymous.",
    AWS_SECRET_ACCESS_KEY: "Its secret.",
    AWS_SESSION_TOKEN: "Its session token, if it is temporary.",
    AWS_REGION: "The region of `s3://` stores. Default: `us-east-1`.",
    AWS_DEFAULT_REGION: "The same, with lower precedence.",
    AWS_ENDPOINT_URL_S3: "The server of `s3://` stores, if it is not Amazon's.",
    AWS_ENDPOINT_URL: "The same, with lower precedence.",
    CARGO_HTTP_TIMEOUT: "How many seconds a store may stay silent. Default: cargo's `http.timeout`, or 30.",
    CARGO_HTTP_PROXY: "The proxy for stores. Default: cargo's `http.proxy`, or the usual proxy variables.",
    CARGO_NET_RETRY: "How often a failed request to a store is repeated. Default: cargo's `net.retry`, or 3.",
    XDG_CACHE_HOME: "The system's cache directory, on every Unix.",
    LOCALAPPDATA: "The system's cache directory, on Windows.",
    CARGO: "The cargo that resolves the workspace. Cargo sets it for subcommands and build scripts.",
    CARGO_HOME: "Cargo's home: its configuration and downloads.",
    CARGO_TARGET_DIR: "The target directory. Shaders are built in its `gpu-kiln` folder.",
    CARGO_BUILD_TARGET_DIR: "The same, with lower precedence.",
    CARGO_MAKEFLAGS: "Cargo's job server, which limits the parallel links of a build script.",
    CARGO_NET_OFFLINE: "If `true`, the same as `--offline`.",
    CARGO_RESOLVER_LOCKFILE_PATH: "The lockfile, with cargo 1.97 or later.",
    RUSTUP_HOME: "Where rustup keeps its toolchains.",
    CXX: "The C++ compiler for the backend's SPIRV-Tools.",
    GLIBC_TUNABLES: "If set, even to nothing, it replaces the allocator settings that compilers get on Linux.",
    DOCS_RS: "If set, `mode` defaults to `skip`.",
}
