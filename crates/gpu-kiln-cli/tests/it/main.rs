//! End-to-end tests: each builds a small project and runs the real binary or the real cargo.
//!
//! Those that need the backend are ignored by plain `cargo test`; `cargo xtask test` runs them.

mod analysis;
mod build;
mod build_script;
mod compat;
#[cfg(target_os = "linux")]
mod crashes;
#[cfg(unix)]
mod environment;
mod errors;
#[cfg(target_os = "linux")]
mod extended;
mod fast_path;
#[cfg(target_os = "linux")]
mod freshness;
#[cfg(all(target_os = "linux", feature = "test-runner"))]
mod host;
mod incremental;
mod interface;
mod lowering;
#[cfg(target_os = "linux")]
mod matrix;
#[cfg(target_os = "linux")]
mod ordinary_files;
mod pipeline;
#[cfg(target_os = "linux")]
mod platforms;
#[cfg(unix)]
mod prebuilt;
#[cfg(target_os = "linux")]
mod published;
#[cfg(target_os = "linux")]
mod random_changes;
mod report;
mod resolve;
mod settings;
#[cfg(target_os = "linux")]
mod slices;
mod support;
#[cfg(unix)]
mod toolchains;
mod upkeep;
#[cfg(unix)]
mod user_files;
mod variants;
#[cfg(target_os = "linux")]
mod watch;
mod wgsl;
mod workspaces;
