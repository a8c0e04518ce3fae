//! Shows diagnostics as text or as cargo's JSON messages.
//!
//! Cargo prints the JSON messages of the dependencies. It never compiles the last crate, so that
//! crate's messages are made here.

use super::explain::Explainer;
use super::prepare::Prepared;
use crate::diagnostics::Notice;
use crate::resolve::Plan;
use crate::util::{Context, Event, MessageFormat, text};
use cargo_metadata::diagnostic::Diagnostic;
use serde_json::{Value, json};
use std::path::Path;
use std::sync::{Mutex, MutexGuard, PoisonError};

/// The messages of one build of the last crate.
pub(crate) struct Messages<'a> {
    pub(super) context: &'a Context,
    pub(super) plan: &'a Plan,
    pub(super) prepared: &'a Prepared,
    shown: Mutex<Vec<Diagnostic>>,
}

impl<'a> Messages<'a> {
    pub(crate) fn new(context: &'a Context, plan: &'a Plan, prepared: &'a Prepared) -> Self {
        Self {
            context,
            plan,
            prepared,
            shown: Mutex::default(),
        }
    }

    /// All that has been shown.
    pub(crate) fn shown(&self) -> MutexGuard<'_, Vec<Diagnostic>> {
        self.shown.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Shows a diagnostic, unless it has been shown already.
    pub(crate) fn show(&self, diagnostic: Diagnostic) {
        let mut shown = self.shown();
        if shown.iter().all(|it| it.rendered != diagnostic.rendered) {
            let artifact = &self.prepared.artifact;
            let envelope = json!({
                "reason": "compiler-message",
                "package_id": artifact["package_id"],
                "manifest_path": artifact["manifest_path"],
                "target": artifact["target"],
            });
            show(self.context, envelope, &diagnostic);
            shown.push(diagnostic);
        }
    }

    /// Shows a notice, and returns it as text.
    pub(crate) fn show_notice(&self, notice: &Notice<'_>) -> String {
        let diagnostic = Explainer::new(self.context, self.plan).notice(notice);
        let text = diagnostic.rendered.clone().unwrap_or_default();
        self.show(diagnostic);
        text
    }

    /// Prints the JSON message for the finished crate. `file` lists its modules.
    pub(crate) fn show_artifact(&self, file: &Path, is_fresh: bool) {
        let mut artifact = self.prepared.artifact.clone();
        (artifact["filenames"], artifact["fresh"]) = (json!([file]), is_fresh.into());
        (self.context).emit(Event::CargoMessage(&artifact.to_string()));
    }

    /// Ends the JSON messages, if they were asked for.
    pub(crate) fn finish(&self, success: bool) {
        if self.context.options.message_format.has_json() {
            let message = json!({ "reason": "build-finished", "success": success });
            self.context.emit(Event::CargoMessage(&message.to_string()));
        }
    }
}

/// Shows `diagnostic`. As JSON, it goes into cargo's message `envelope`.
pub(super) fn show(context: &Context, mut envelope: Value, diagnostic: &Diagnostic) {
    let rendered = diagnostic.rendered.as_deref();
    let MessageFormat::Json { has_colour, .. } = context.options.message_format else {
        return (rendered.into_iter()).for_each(|text| context.emit(Event::Diagnostic(text)));
    };
    envelope["message"] = json!(diagnostic);
    envelope["message"]["$message_type"] = "diagnostic".into();
    if !has_colour {
        envelope["message"]["rendered"] = rendered.map(text::strip_colour).into();
    }
    context.emit(Event::CargoMessage(&envelope.to_string()));
}
