//! `shader-panic-strategy = "report"`: makes linked modules write their panics and prints to a buffer.

use super::Module;
use super::assemble::Link;
use crate::compile::Explainer;
use crate::diagnostics::Notice;
use crate::util::{Error, ErrorKind, Result};
use gpu_kiln_interface::{Interface, Stage};

impl Link<'_> {
    /// If the settings ask for it, adds the report buffer to `interface` and to the modules.
    pub(super) fn add_reports<'m>(
        &self,
        modules: impl Iterator<Item = &'m mut Module>,
        interface: &mut Interface,
        shown: &mut Vec<String>,
    ) -> Result<()> {
        if !self.plan.settings.reports() {
            return Ok(());
        }
        let failed = |error: &dyn std::fmt::Display| {
            Error::new(
                ErrorKind::Compile,
                format!("the shader cannot report its panics: {error}"),
            )
        };
        interface
            .add_report_buffers()
            .map_err(|error| failed(&error))?;
        let slot = |name: &str, is_fragment| {
            let stage = if is_fragment {
                Stage::Fragment
            } else {
                Stage::Compute
            };
            let entry = interface.entry_point(stage, name).into_iter();
            let buffer = entry
                .flat_map(|it| &it.bindings)
                .find(|it| it.is_report_buffer());
            buffer.map_or((0, 0), |buffer| (buffer.set, buffer.binding))
        };
        let mut silent = std::collections::BTreeSet::new();
        for spirv in modules.filter_map(|it| it.spirv.as_mut()) {
            let reporting =
                gpu_kiln_spirv::add_reports(spirv, slot).map_err(|error| failed(&error))?;
            *spirv = reporting.spirv;
            silent.extend(reporting.silent_entry_points);
        }
        if !silent.is_empty() {
            let names = Vec::from_iter(silent).join("`, `");
            let notice = Notice {
                is_error: false,
                title: &format!("the panics and prints of `{names}` are not reported"),
                line: None,
                parameter: None,
                notes: &["only compute and fragment shaders write to the report buffer".to_owned()],
                help: "to see such a panic, call the same function from a `#[gpu_test]`",
            };
            shown.push(Explainer::new(self.context, self.plan).show(&self.prepared.call, &notice));
        }
        Ok(())
    }
}
