//! The commands that supply a shader's host.

pub mod bench;
pub mod inspect;
pub mod preview;
pub mod run;

use anyhow::Result;
use gpu_kiln_host::device::Gpu;
use std::process::ExitCode;

/// The exit status of a Rust program that panics.
const PANICKED: u8 = 101;

/// Which device to use.
#[derive(Clone, clap::Args)]
pub struct Adapter {
    /// Use the adapter that has this in its name or backend [env: WGPU_ADAPTER_NAME]
    #[arg(long, value_name = "NAME")]
    adapter: Option<String>,
}

impl Adapter {
    fn name(&self) -> Option<String> {
        (self.adapter.clone()).or_else(|| std::env::var("WGPU_ADAPTER_NAME").ok())
    }

    fn open(&self) -> Result<Gpu> {
        Gpu::open(self.name().as_deref())
    }

    /// Opens the device during `compile`, whose error comes first.
    fn open_during<T>(&self, compile: impl FnOnce() -> Result<T>) -> Result<(T, Gpu)> {
        std::thread::scope(|scope| {
            let (gpu, compiled) = (scope.spawn(|| self.open()), compile());
            let gpu = gpu
                .join()
                .unwrap_or_else(|panic| std::panic::resume_unwind(panic));
            Ok((compiled?, gpu?))
        })
    }
}

/// Shows a shader's panics and prints, and returns the exit status if it has panicked.
fn show_reports(ui: &crate::ui::Ui, reports: &gpu_kiln_report::Reports) -> Option<ExitCode> {
    if !reports.is_empty() {
        ui.event(gpu_kiln::Event::Diagnostic(&reports.to_string()));
    }
    (!reports.panics.is_empty()).then_some(PANICKED.into())
}
