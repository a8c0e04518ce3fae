//! Tests that need more toolchains or backends than CI has time for.

mod compat;
mod git_revision;
mod incumbent;
mod installation;
mod linker;
mod releases;
mod sources;
mod wine;

use crate::support::set_up;
