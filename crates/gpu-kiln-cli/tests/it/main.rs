//! End-to-end tests: each builds a small project and runs the real binary or the real cargo.
//!
//! Those that need the backend are ignored by plain `cargo test`; `cargo xtask test` runs them.

mod build;
mod support;
