//! Decides whether a bundle may be used instead of compiling.

use super::Bundle;
use super::source::Local;
use crate::fingerprint::{Input, Inputs};
use crate::resolve::Plan;
use crate::store::error;
use crate::store::signature::Trusted;
use crate::util::{Context, ErrorKind, Result};

/// How many differences a message names.
const NAMED: usize = 5;

/// Checks bundles against one plan.
pub(super) struct Verifier<'a> {
    context: &'a Context,
    plan: &'a Plan,
    pub local: Local,
    pub trusted: Trusted,
}

/// The bundle's inputs, if it matches the plan's source and is signed as the settings require.
pub(crate) fn verify(context: &Context, plan: &Plan, bundle: &Bundle) -> Result<Inputs> {
    let verifier = Verifier::new(context, plan)?;
    verifier.check(bundle).map_err(|cause| {
        let doing = format!("the bundle is refused for `{}`", plan.name());
        cause.context(ErrorKind::Prebuilt, doing)
    })?;
    Ok(verifier.inputs(bundle))
}

/// Checks that `rebuilt`, a new bundle of the same source, holds the same as `bundle`.
pub(crate) fn compare_with_rebuilt(plan: &Plan, bundle: &Bundle, rebuilt: &Bundle) -> Result<()> {
    let module = (rebuilt.modules.iter().chain(&bundle.modules))
        .find(|module| !rebuilt.modules.contains(module) || !bundle.modules.contains(module));
    let read = &bundle.manifest.discovered;
    let what = match module {
        Some(module) => format!("the module `{}`", module.name),
        None if rebuilt.interface != bundle.interface => "the interface".to_owned(),
        None if !read.covers(&rebuilt.manifest.discovered) => {
            "the list of files and variables that were read".to_owned()
        }
        None => return Ok(()),
    };
    let mismatch = error(format!(
        "a compile of `{}` does not give this bundle: {what} differs",
        plan.name()
    ));
    let tools = |bundle: &Bundle| {
        let tools = bundle.built_with();
        let spirv_tools = tools
            .spirv_tools
            .as_deref()
            .unwrap_or("its own SPIRV-Tools");
        format!(
            "{}, {spirv_tools} and gpu-kiln {}",
            tools.compiler, tools.tool
        )
    };
    Err(match [bundle, rebuilt].map(tools) {
            [theirs, ours] if theirs != ours => mismatch.with_help(format!(
                "it was made with {theirs}, and this compile with {ours}: compare with the same tools"
            )),
            _ => mismatch.with_help(
                "the tools are the same: either the bundle was altered, or a macro or build script reads something that `extra-inputs` should name",
            ),
        })
}

impl<'a> Verifier<'a> {
    pub(super) fn new(context: &'a Context, plan: &'a Plan) -> Result<Self> {
        Ok(Self {
            context,
            plan,
            trusted: Trusted::parse("public-keys", &plan.settings.prebuilt.public_keys)?,
            local: Local::read(context, plan)?,
        })
    }

    pub(super) fn check(&self, bundle: &Bundle) -> Result<()> {
        let (context, plan, manifest) = (self.context, self.plan, &bundle.manifest);
        if !self.trusted.is_empty() {
            self.trusted
                .check(bundle.as_bytes(), bundle.signature.as_ref())?;
        }
        let source = match plan.settings.platforms_implied_by() {
            Some(_) => &manifest.source.for_platforms(&plan.settings.runs_on),
            None => &manifest.source,
        };
        let mut differences = self.local.differences(context, source);
        if differences.is_empty() {
            differences = manifest.discovered.differences(context, plan, &self.local);
        }
        if differences.len() > NAMED {
            let rest = differences.split_off(NAMED).len();
            differences.push(format!("and {rest} more"));
        }
        if !differences.is_empty() {
            return Err(error(differences.join("; "))
                .with_help("make a bundle of this source with `cargo gpu bundle`"));
        }
        // A single module's name becomes that of a variable in the host's build.
        let name = plan.lib_name();
        if !plan.settings.multimodule && bundle.modules.iter().any(|module| module.name != name) {
            return Err(error(format!("its module is not named `{name}`")));
        }
        Ok(())
    }

    /// What a bundle that has passed [`check`](Self::check) was made from, on this machine.
    pub(super) fn inputs(&self, bundle: &Bundle) -> Inputs {
        let mut inputs = bundle.manifest.discovered.inputs(self.context, self.plan);
        inputs.add(self.local.paths.values().cloned().map(Input::File));
        let extra = &self.plan.settings.prebuilt.extra_inputs;
        inputs.add(extra.iter().cloned().map(Input::Path));
        inputs
    }
}
