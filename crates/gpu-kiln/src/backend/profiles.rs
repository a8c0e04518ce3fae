//! The cargo profiles of the helper workspaces. They spare work that no shader gains from.

use crate::resolve::{RustGpu, Source};

/// The variable that makes cargo honour `hint-mostly-unused`. Before 1.90 it ignores both.
pub(super) const ENABLE_HINTS: &str = "CARGO_UNSTABLE_PROFILE_HINT_MOSTLY_UNUSED";

/// Dependencies of the backend that are not optimised. They read native object files, so they
/// never run for a SPIR-V target.
const NEVER_RUN: &[&str] = &[
    "adler2",
    "crc32fast",
    "flate2",
    "gimli",
    "miniz_oxide",
    "object",
    "ruzstd",
    "simd-adler32",
    "thorin-dwp",
    "wasmparser",
];

/// The same for one release, which uses these only to disassemble. A later one may compile with
/// them.
const NEVER_RUN_IN: (&str, &[&str]) = ("0.11.0", &["rspirv2", "rspirv2-types"]);

/// Large libraries of which the backend calls little or nothing. Only what is called is turned
/// into code, and that is optimised as usual.
const MOSTLY_UNUSED: &[&str] = &["libm", "linux-raw-sys", "rustix", "zerocopy"];

/// The same for the probe. The backend spends a quarter of a link in `rspirv`, so its own copy is
/// compiled whole.
const MOSTLY_UNUSED_BY_PROBE: &[&str] =
    &["icu_properties", "rspirv", "spirv", "toml_edit", "winnow"];

/// The rustc flag that binds the library to its own symbols. Without it, Linux looks up each of
/// them whenever rustc starts, and crates that are not optimised have thousands.
pub(super) const BIND_OWN_SYMBOLS: &str = "-Clink-arg=-Wl,-Bsymbolic";

/// The backend's `[profile]` table.
pub(super) fn of_backend(rust_gpu: &RustGpu) -> toml::Table {
    let (version, more) = NEVER_RUN_IN;
    let is_that_release = rust_gpu.version.to_string() == version
        && rust_gpu.source == Source::Registry { index: None };
    let more = more.iter().filter(|_| is_that_release);
    let mut packages = hints(MOSTLY_UNUSED);
    packages.extend(each(
        NEVER_RUN.iter().chain(more),
        toml::toml! { opt-level = 0 },
    ));
    toml::toml! { release.package = packages }
}

/// The probe's `[profile]` table.
pub(super) fn of_probe() -> toml::Table {
    let packages = hints(MOSTLY_UNUSED_BY_PROBE);
    toml::toml! {
        [dev]
        debug = false
        package = packages
    }
}

fn hints(names: &[&str]) -> toml::Table {
    each(names.iter(), toml::toml! { hint-mostly-unused = true })
}

/// Cargo only warns of a name that the workspace lacks.
fn each<'a>(names: impl Iterator<Item = &'a &'a str>, settings: toml::Table) -> toml::Table {
    let with_settings = |name: &&str| ((*name).to_owned(), settings.clone().into());
    names.map(with_settings).collect()
}
