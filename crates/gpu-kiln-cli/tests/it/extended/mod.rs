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
use gpu_kiln_spirv::{Passes, Stage};

/// The form that gpu-kiln gives the modules of `multimodule`.
fn canonical(spirv: &[u8]) -> Vec<u8> {
    let passes = Passes {
        canonical: true,
        ..Passes::default()
    };
    passes.run(Stage::AfterLink, spirv).unwrap().into_owned()
}
