//! The commands for prebuilt shaders, and what they share.

mod bundle;
mod fetch;
mod prebuild;
mod publish;
mod verify;

pub use bundle::Bundle;
pub use fetch::Fetch;
pub use prebuild::{PREBUILD_EXAMPLES, Prebuild};
pub use publish::{EXAMPLES, Publish};
pub use verify::Verify;

use crate::args::Context;
use anyhow::{Result, bail};
use gpu_kiln::{Engine, ErrorKind, Plan, Request, prebuilt};
use std::path::{Path, PathBuf};

#[derive(clap::Args)]
struct StoreArgs {
    /// A folder, git+URL[?branch=NAME], s3://BUCKET[/PREFIX] or http(s):// [default: the `store` setting]
    #[arg(long, value_name = "STORE")]
    store: Option<String>,
    /// The name of the variable that holds the store's token
    #[arg(long, value_name = "NAME")]
    token_variable: Option<String>,
}

impl StoreArgs {
    fn apply(&self, mut request: Request) -> Request {
        if let Some(store) = &self.store {
            request.set("store", store);
        }
        if let Some(name) = &self.token_variable {
            request.set("token-variable", name);
        }
        request
    }
}

/// The engine and plan for the package that `bundle` was made from. Where the request selects no
/// package itself, that may be any member or dependency of the workspace. The same goes for its variant.
fn resolve_for(
    context: &Context,
    mut request: Request,
    bundle: &prebuilt::Bundle,
) -> Result<(Engine, Plan)> {
    let name = bundle.package_name();
    request.all_variants |= request.variants.is_empty() && bundle.variant().is_some();
    let own = |plans: &[Plan]| {
        let of_package = plans.iter().filter(|plan| plan.package_name() == name);
        of_package
            .min_by_key(|plan| plan.variant() != bundle.variant())
            .cloned()
    };
    let engine = context.engine(request.clone())?;
    let selected = engine.resolve();
    if let Some(plan) = selected.as_deref().ok().and_then(own) {
        return Ok((engine, plan));
    }
    if request.packages.is_empty() && !request.workspace {
        request.packages.push(name.to_owned());
        let engine = context.engine(request)?;
        if let Some(plan) = engine.resolve().ok().and_then(|plans| own(&plans)) {
            return Ok((engine, plan));
        }
    }
    Ok((engine, selected?.remove(0)))
}

/// A bundle of each plan. Of several, those that turn out to have no entry point are left out.
fn bundles(engine: &Engine, plans: Vec<Plan>) -> Result<Vec<(Plan, prebuilt::Bundle)>> {
    let (is_many, mut made) = (plans.len() > 1, Vec::new());
    for plan in plans {
        match engine.bundle(&plan) {
            Err(error) if is_many && error.kind() == ErrorKind::NoEntryPoints => {}
            bundle => made.push((plan, bundle?)),
        }
    }
    if made.is_empty() {
        bail!("none of the selected packages has an entry point");
    }
    Ok(made)
}

/// Where `--output` puts a plan's bundle: in that file, or in that folder.
fn output_path(output: &Path, plan: &Plan, is_many: bool) -> PathBuf {
    let is_spelt_as_folder = output.to_string_lossy().ends_with(std::path::is_separator);
    if is_many || is_spelt_as_folder || output.is_dir() {
        output.join(format!("{}.kiln", plan.name()))
    } else {
        output.to_owned()
    }
}
