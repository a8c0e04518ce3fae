//! The operations of the public API, one to a file. [`Engine`] is their front.

mod analyse;
mod bindings;
mod build;
mod build_script;
mod bundle;
mod compile;
mod doctor;
mod engine;
mod entry_points;
mod explain;
mod gc;
mod output;
mod overwrite;
mod prebuild;
mod publish;
mod test;
mod toolchains;
mod vendor;
#[cfg(feature = "watch")]
mod watch;

pub use analyse::Analysis;
pub use bindings::{GeneratedFile, read_interface, reflect_file};
pub use build_script::{BuildScript, Built, Printing, Script};
pub use doctor::Check;
pub use engine::Engine;
pub use explain::{Explanation, SettingValue};
pub use output::Outputs;
pub use test::{GpuTest, GpuTests};
#[cfg(feature = "watch")]
pub use watch::{WatchEvent, Watcher};
