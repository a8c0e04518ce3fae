//! Rewrites what wgpu or a browser would refuse in a linked module, and keeps its meaning.

mod capabilities;
mod constants;
mod guards;
mod indices;
mod operations;
mod panics;

use crate::edit::Editor;
use crate::{Result, markers};

/// The module with every repair. It gives effect to the markers of [`defer_panics`](crate::defer_panics)
/// and [`mark_lines`](crate::mark_lines), and leaves a module that needs no repair as it is.
pub fn repair(spirv: &[u8]) -> Result<Vec<u8>> {
    let mut module = Editor::parse(spirv)?;
    indices::run(&mut module);
    panics::run(&mut module);
    markers::remove(&mut module);
    constants::run(&mut module);
    operations::run(&mut module);
    capabilities::run(&mut module);
    module.remove_dangling_attachments();
    module.to_bytes()
}
