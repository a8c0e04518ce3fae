//! The result of the last crate's last compile, kept with all that it depended on.

use super::dependencies::report_dirty;
use super::stored::Stored;
use crate::compile::prepare::Prepared;
use crate::compile::{Messages, StateDir, flags};
use crate::fingerprint::Snapshot;
use crate::link::{self, Shaders};
use crate::resolve::Plan;
use crate::util::{Context, Error, ErrorKind, Result, files, hash};
use cargo_metadata::diagnostic::Diagnostic;
use serde::{Deserialize, Serialize};

const FILE: &str = "stamp.json";

/// The stamp of the last crate. That of its dependencies is [`Prepared`].
#[derive(Serialize, Deserialize)]
pub(super) struct Stamp {
    /// The id of the cargo run that it builds on.
    prepared: String,
    /// A hash of the settings that cargo does not see.
    link_options: String,
    /// The inputs of the shader crate's own rustc call.
    inputs: Snapshot,
    warnings: Vec<Diagnostic>,
    /// A crate with no entry point has none.
    shaders: Option<Stored>,
}

impl Stamp {
    pub(super) fn write(
        context: &Context,
        plan: &Plan,
        state: &StateDir,
        prepared: &Prepared,
        inputs: Snapshot,
        warnings: Vec<Diagnostic>,
        shaders: Option<&Shaders>,
    ) -> Result<()> {
        let stamp = Self {
            prepared: prepared.id.clone(),
            link_options: link_options(context, plan),
            inputs,
            warnings,
            shaders: shaders.map(|it| Stored::write(state, it)).transpose()?,
        };
        files::write_sealed(&state.dir.join(FILE), &stamp)
    }

    /// The last result, if it still holds. It shows that build's warnings again.
    pub(super) fn reuse(
        context: &Context,
        plan: &Plan,
        state: &StateDir,
        prepared: &Prepared,
    ) -> Option<Result<Shaders>> {
        let dirty = |reason: &str| {
            report_dirty(context, plan, reason);
            None
        };
        let stamp = files::read_sealed::<Self>(&state.dir.join(FILE));
        let Some(stamp) = stamp.filter(|stamp| stamp.prepared == prepared.id) else {
            return dirty("it has no finished build with these settings");
        };
        if stamp.link_options != link_options(context, plan) {
            return dirty("a link option changed");
        }
        if let Some(input) = stamp.inputs.changed(context) {
            return dirty(&format!("{input} changed"));
        }
        let Some(stored) = stamp.shaders else {
            let read = prepared.read_with(stamp.inputs.inputs());
            return Some(Err(Error::new(ErrorKind::NoEntryPoints, "").attach(read)));
        };
        let inputs = prepared.inputs_with(context, plan, stamp.inputs.inputs());
        let Some(shaders) = stored.read(state, inputs, prepared.built_with.clone()) else {
            return dirty("its last result is missing or damaged");
        };
        let messages = Messages::new(context, plan, prepared);
        stamp.warnings.into_iter().for_each(|it| messages.show(it));
        Some(Ok(shaders))
    }
}

fn link_options(context: &Context, plan: &Plan) -> String {
    let settings = &plan.settings;
    let platforms = (&settings.runs_on, link::wgpu_version(context, settings));
    let arguments = flags::link_arguments(settings);
    hash::key(&(arguments, &settings.emit, settings.debug_info(), platforms))
}
