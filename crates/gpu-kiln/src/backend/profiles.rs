//! The cargo profiles of the helper workspaces. They spare work that no shader gains from.
//!
//! Every crate of the backend is optimised, even one that never runs: the others may link to its
//! copy of a generic function.

/// The variable that makes cargo honour `hint-mostly-unused`. Before 1.90 it ignores both.
pub(super) const ENABLE_HINTS: &str = "CARGO_UNSTABLE_PROFILE_HINT_MOSTLY_UNUSED";

/// Large libraries of which the backend calls little or nothing. Only what is called is turned
/// into code, and that is optimised as usual.
const MOSTLY_UNUSED: &[&str] = &["libm", "linux-raw-sys", "rustix", "zerocopy"];

/// The same for the probe. The backend spends a quarter of a link in `rspirv`, so its own copy is
/// compiled whole.
const MOSTLY_UNUSED_BY_PROBE: &[&str] =
    &["icu_properties", "rspirv", "spirv", "toml_edit", "winnow"];

/// The rustc flag that binds the library to its own symbols. Without it, Linux looks up each of
/// them, and there are thousands, whenever rustc starts.
pub(super) const BIND_OWN_SYMBOLS: &str = "-Clink-arg=-Wl,-Bsymbolic";

/// The backend's `[profile]` table.
pub(super) fn of_backend() -> toml::Table {
    let packages = hints(MOSTLY_UNUSED);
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

/// Cargo only warns of a name that the workspace lacks.
fn hints(names: &[&str]) -> toml::Table {
    let hint = toml::toml! { hint-mostly-unused = true };
    let with_hint = |name: &&str| ((*name).to_owned(), hint.clone().into());
    names.iter().map(with_hint).collect()
}
