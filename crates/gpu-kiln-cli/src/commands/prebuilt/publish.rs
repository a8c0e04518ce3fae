//! `cargo gpu publish`

use super::StoreArgs;
use crate::args::{Context, ShaderArgs};
use anyhow::{Context as _, Result};
use gpu_kiln::prebuilt::{Bundle, Link, PublishOptions, Published, SigningKey};
use gpu_kiln::{Plan, Request};
use std::path::PathBuf;

pub const EXAMPLES: &str = "\
Examples:
  cargo gpu publish --store git+https://example.org/shaders.git
  cargo gpu publish --store s3://bucket/shaders blur.kiln
  cargo gpu publish --store /mnt/team --backend --sign-key minisign.key";

#[derive(clap::Args)]
// Here `--backend` says what to publish, and a library from elsewhere could not be published.
#[command(mut_arg("backend", |arg| arg.long("backend-library").hide(true)))]
pub struct Publish {
    /// Bundles to publish [default: compile the selected packages]
    #[arg(value_name = "FILE")]
    files: Vec<PathBuf>,
    #[command(flatten)]
    store: StoreArgs,
    /// Publish the built backend instead of shaders; needs a signing key
    #[arg(long = "backend", conflicts_with_all = ["files", "require_rev"])]
    is_backend: bool,
    /// Sign with this minisign secret key [env: GPU_KILN_SIGNING_KEY]
    #[arg(long, value_name = "FILE")]
    sign_key: Option<PathBuf>,
    /// Fail unless the tree is clean, so that the bundle is also filed under rev/<commit>
    #[arg(long)]
    require_rev: bool,
    /// The URL at which the store is served, for the URLs that are printed
    #[arg(long, value_name = "URL")]
    public_url: Option<String>,
    /// Print a line of JSON for each package, instead of Nix
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    shader: ShaderArgs,
}

impl Publish {
    pub fn run(self, context: &Context) -> Result<()> {
        let request = self.store.apply(self.shader.request(context));
        let key = (context.engine(request.clone())?).signing_key(self.sign_key.as_deref())?;
        let mut options = PublishOptions::default();
        options.require_rev = self.require_rev;
        options.public_url.clone_from(&self.public_url);
        if self.is_backend {
            return self.backends(context, request, key, &options);
        }

        let mut jobs = Vec::new();
        for file in &self.files {
            let bundle = Bundle::read(file)?;
            let (engine, plan) = super::resolve_for(context, request.clone(), &bundle)?;
            jobs.push((engine, plan, bundle));
        }
        if self.files.is_empty() {
            let engine = context.engine(request)?;
            let plans = engine.resolve()?;
            for plan in &plans {
                engine.store_to_publish_to(plan)?;
            }
            let bundles = super::bundles(&engine, plans)?.into_iter();
            jobs.extend(bundles.map(|(plan, bundle)| (engine.clone(), plan, bundle)));
        }
        for (engine, plan, mut bundle) in jobs {
            if let Some(key) = &key {
                bundle.sign(key)?;
            }
            let published = engine.publish(&plan, &bundle, &options)?;
            self.report(context, Some(&plan), &published)?;
        }
        Ok(())
    }

    fn backends(
        &self,
        context: &Context,
        request: Request,
        key: Option<SigningKey>,
        options: &PublishOptions,
    ) -> Result<()> {
        let key = key.context(
            "a backend is native code, so it must be signed: make a key with `minisign -G`, and give it with `--sign-key` or GPU_KILN_SIGNING_KEY",
        )?;
        let engine = context.engine(request)?;
        let mut done = Vec::new();
        for plan in engine.resolve()? {
            let store = engine.store_to_publish_to(&plan)?;
            let job = (store, engine.install(&plan)?.backend().to_owned());
            if !done.contains(&job) {
                let published = engine.publish_backend(&plan, &key, options)?;
                self.report(context, None, &published)?;
                done.push(job);
            }
            // The backend serves without them.
            let published = engine
                .publish_dependencies(&plan, &key, options)
                .unwrap_or_else(|error| {
                    context
                        .ui
                        .warn(format_args!("`core` is not published: {error}"));
                    Vec::new()
                });
            if let Some(new) = published.iter().find(|it| it.is_new) {
                let what = format_args!(
                    "`core` and the dependencies of {} to {}",
                    plan.name(),
                    new.store
                );
                context.ui.status("Published", what);
            }
        }
        Ok(())
    }

    /// Without a plan, it was the backend that was published.
    fn report(&self, context: &Context, plan: Option<&Plan>, published: &Published) -> Result<()> {
        let what = plan.map_or_else(|| "the backend".to_owned(), Plan::name);
        let (ui, store) = (&context.ui, &published.store);
        if published.is_new {
            ui.status("Published", format_args!("{what} to {store}"));
        } else {
            ui.status("Fresh", format_args!("{what} is already in {store}"));
        }
        if self.json {
            let mut json = serde_json::to_value(published)?;
            json["package"] = plan.map(Plan::package_name).into();
            if let Some(variant) = plan.and_then(Plan::variant) {
                json["variant"] = variant.into();
            }
            ui.print(json);
        } else if !self.is_backend {
            let links = std::iter::once(&published.file).chain(&published.signature);
            links.for_each(|link| ui.print(fetchurl(link)));
            if published.file.url.is_none() {
                let note = "this git host's download URL is unknown: give it with `--public-url`";
                ui.status("Note", note);
            }
        }
        Ok(())
    }
}

/// The Nix expression that downloads a file.
fn fetchurl(link: &Link) -> String {
    let url = (link.url.clone()).unwrap_or_else(|| format!("<public URL>/{}", link.path));
    let url = (url.replace('\\', "\\\\").replace('"', "\\\"")).replace("${", "\\${");
    let hash = &link.hash;
    format!("fetchurl {{\n  url = \"{url}\";\n  hash = \"{hash}\";\n}}")
}
