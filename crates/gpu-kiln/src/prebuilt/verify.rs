//! Decides whether a bundle may stand in for a compile.

use super::signature::Trusted;
use super::source::Local;
use super::{Bundle, error};
use crate::{Engine, ErrorKind, Plan, Result, Shaders};

/// How many differences a message names.
const NAMED: usize = 5;

/// Checks bundles against one plan.
pub(super) struct Verifier<'a> {
    engine: &'a Engine,
    plan: &'a Plan,
    pub local: Local,
    pub trusted: Trusted,
}

impl Engine {
    /// The bundle's shaders, if it was made from the plan's source as that is now, and is signed
    /// by one of the `public-keys` where there are any. The error names what differs.
    pub fn verify(&self, plan: &Plan, bundle: &Bundle) -> Result<Shaders> {
        let verifier = Verifier::new(self, plan)?;
        verifier.check(bundle).map_err(|cause| {
            let doing = format!("the bundle is refused for `{}`", plan.package_name());
            cause.context(ErrorKind::Prebuilt, doing)
        })?;
        Ok(verifier.shaders(bundle))
    }

    /// Like [`verify`](Self::verify), but also compiles the plan and compares the result. Only
    /// this shows that the modules are what the source gives.
    pub fn verify_by_rebuilding(&self, plan: &Plan, bundle: &Bundle) -> Result<Shaders> {
        let shaders = self.verify(plan, bundle)?;
        let rebuilt = self.bundle(plan)?;
        let module = (rebuilt.modules.iter().chain(&bundle.modules))
            .find(|module| !rebuilt.modules.contains(module) || !bundle.modules.contains(module));
        let what = match module {
            Some(module) => format!("the module `{}`", module.name),
            None if rebuilt.interface != bundle.interface => "the interface".to_owned(),
            None if !rebuilt
                .manifest
                .discovered
                .reads_as(&bundle.manifest.discovered) =>
            {
                "the list of files and variables that were read".to_owned()
            }
            None => return Ok(shaders),
        };
        let mismatch = error(format!(
            "a compile of `{}` does not give this bundle: {what} differs",
            plan.package_name()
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
        Err(match [bundle, &rebuilt].map(tools) {
            [theirs, ours] if theirs != ours => mismatch.with_help(format!(
                "it was made with {theirs}, and this compile with {ours}: compare with the same tools"
            )),
            _ => mismatch.with_help(
                "the tools are the same: either the bundle was altered, or a macro or build script reads something that `extra-inputs` should name",
            ),
        })
    }
}

impl<'a> Verifier<'a> {
    pub(super) fn new(engine: &'a Engine, plan: &'a Plan) -> Result<Self> {
        Ok(Self {
            engine,
            plan,
            trusted: Trusted::parse("public-keys", &plan.settings.prebuilt.public_keys)?,
            local: Local::read(engine, plan)?,
        })
    }

    pub(super) fn check(&self, bundle: &Bundle) -> Result<()> {
        let (engine, plan, manifest) = (self.engine, self.plan, &bundle.manifest);
        if !self.trusted.is_empty() {
            self.trusted
                .check(bundle.as_bytes(), bundle.signature.as_ref())?;
        }
        let mut differences = self.local.differences(engine, &manifest.source);
        if differences.is_empty() {
            differences = manifest.discovered.differences(engine, plan, &self.local);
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

    /// The shaders of a bundle that has passed [`check`](Self::check).
    pub(super) fn shaders(&self, bundle: &Bundle) -> Shaders {
        let mut inputs = bundle.manifest.discovered.inputs(self.engine, self.plan);
        inputs.files.extend(self.local.paths.values().cloned());
        let extra = self.plan.settings.prebuilt.extra_inputs.iter();
        inputs
            .dirs
            .extend(extra.filter(|path| path.is_dir()).cloned());
        bundle.shaders(inputs)
    }
}
