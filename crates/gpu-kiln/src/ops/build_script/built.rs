//! One build's result, whether it has a plan or was shipped in a published crate.

use crate::config::settings::Settings;
use crate::fingerprint::generated;
use crate::link::Shaders;
use crate::ops::output;
use crate::resolve::{Plan, qualified};
use crate::util::{Result, files};
use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

/// The key of [`Built::identity`] that tells crates apart.
pub(super) const PACKAGE: &str = "package";

/// What a [`Script`](super::Script) got for one variant of a shader crate.
#[derive(Debug)]
pub struct Built {
    pub(crate) package: String,
    pub(crate) lib_name: String,
    pub(crate) variant: Option<String>,
    pub(crate) settings: Settings,
    pub(crate) shaders: Option<Shaders>,
    /// Shipped shaders have none.
    pub(crate) plan: Option<Plan>,
}

impl Built {
    /// The result of `plan`.
    pub fn new(plan: Plan, shaders: Option<Shaders>) -> Self {
        Self {
            package: plan.package.name.clone(),
            lib_name: plan.package.lib_name.clone(),
            variant: plan.variant().map(str::to_owned),
            settings: plan.settings.clone(),
            shaders,
            plan: Some(plan),
        }
    }

    /// There are none in mode `skip`, or if they are optional and cannot be had.
    pub fn shaders(&self) -> Option<&Shaders> {
        self.shaders.as_ref()
    }

    /// `lib_name`, or `lib_name.variant`.
    pub fn name(&self) -> String {
        qualified(&self.lib_name, self.variant.as_deref())
    }

    /// Makes `dir` hold these modules and no others. Returns the first file of each.
    pub fn write_modules(&self, dir: &Path) -> Result<Vec<PathBuf>> {
        let modules = self.shaders.iter().flat_map(|shaders| &shaders.modules);
        let contents: Vec<_> = modules
            .map(|module| output::files_of(&self.settings, module))
            .collect();
        for old in files::list(dir) {
            let is_current = (contents.iter().flatten()).any(|(name, _)| name == files::name(&old));
            if !is_current
                && std::fs::read(&old).is_ok_and(|content| generated::is_module(&content))
            {
                files::remove(&old)?;
            }
        }
        for (name, content) in contents.iter().flatten() {
            files::write_if_changed(&dir.join(name), content)?;
        }
        let first = contents.iter().filter_map(|files| files.first());
        Ok(first.map(|(name, _)| dir.join(name)).collect())
    }

    /// All that decides the content of its modules and bindings, apart from the source.
    pub(super) fn identity(&self) -> BTreeMap<String, String> {
        let mut identity = self.settings.output_fingerprint();
        identity.extend(self.settings.binding_values());
        let package = self
            .plan
            .as_ref()
            .map_or(&self.package, |plan| &plan.package.id);
        identity.insert(PACKAGE.to_owned(), package.clone());
        identity
    }
}
