//! Publishes bundles and backends, and fetches bundles.

use super::Engine;
use crate::bundle::{self, Bundle, Fetched, commit};
use crate::resolve::Plan;
use crate::store::slots::Slots;
use crate::store::upload::{PublishOptions, Published, Upload, destination};
use crate::util::{ErrorKind, Event, Result};
#[cfg(feature = "sign")]
use {
    crate::backend,
    crate::compile::{Compiler, StateDir, prepare},
    crate::store::signing::SigningKey,
    crate::util::{env, files},
    std::path::Path,
};

impl Engine {
    /// Verifies the bundle, and adds it to the first of the plan's stores that can be written to.
    ///
    /// It is filed under its source key and, if the tree is clean, under the commit. Nothing in
    /// the store is replaced, and what is there already is not added again.
    pub fn publish(
        &self,
        plan: &Plan,
        bundle: &Bundle,
        options: &PublishOptions,
    ) -> Result<Published> {
        let location = destination(&self.context, plan)?;
        self.verify(plan, bundle)?;
        let (name, key) = (&plan.name(), bundle.source_key());
        let commit = match commit::clean_head(&self.context, plan, bundle) {
            Ok(commit) => Some(commit),
            Err(cause) => {
                let doing = format!("`{name}` is not filed under `rev/<commit>`");
                let cause = cause.context(ErrorKind::Prebuilt, doing);
                if options.require_rev || cause.kind() == ErrorKind::Cancelled {
                    return Err(cause.with_help("publish from a clean checkout of a commit"));
                }
                self.context.emit(Event::Warning(&cause.to_string()));
                None
            }
        };
        let mut all_slots = vec![Slots::by_key(key, plan.package_name())];
        all_slots.extend(commit.iter().map(|commit| Slots::by_commit(commit, name)));
        let upload = Upload {
            key,
            what: match &commit {
                Some(commit) => format!("{name} at {commit:.12}"),
                None => name.to_owned(),
            },
            commit,
            all_slots,
            content: bundle.as_bytes(),
            signature: bundle.signature.as_ref(),
        };
        upload.send(&self.context, plan, &location, options)
    }

    /// The store that [`publish`](Self::publish) would write to, without credentials. Asking
    /// first saves a compile when there is none.
    pub fn store_to_publish_to(&self, plan: &Plan) -> Result<String> {
        Ok(destination(&self.context, plan)?.to_string())
    }

    /// Takes the best bundle that verifies from the plan's stores, and keeps it in the cache for
    /// builds with no network. With a `commit`, it looks under that instead of the source key.
    pub fn fetch(&self, plan: &Plan, commit: Option<&str>) -> Result<Fetched> {
        bundle::fetch(&self.context, plan, commit)
    }
}

#[cfg(feature = "sign")]
impl Engine {
    /// The secret key in `file`, or else that in `GPU_KILN_SIGNING_KEY` if it is set.
    /// `GPU_KILN_SIGNING_PASSWORD` unlocks it.
    pub fn signing_key(&self, file: Option<&Path>) -> Result<Option<SigningKey>> {
        let text = match file {
            Some(file) => fs_err::read_to_string(files::absolute(&self.context.dir, file))?,
            None => match self.context.variable(env::GPU_KILN_SIGNING_KEY) {
                Some(text) if !text.is_empty() => text,
                _ => return Ok(None),
            },
        };
        SigningKey::new(&text, self.context.variable(env::GPU_KILN_SIGNING_PASSWORD)).map(Some)
    }

    /// Gets the plan's backend, and adds it with its recipes to the first store that can be
    /// written to. Only the very same compiler on the same kind of host will find it.
    pub fn publish_backend(
        &self,
        plan: &Plan,
        signing_key: &SigningKey,
        options: &PublishOptions,
    ) -> Result<Published> {
        let location = destination(&self.context, plan)?;
        let compiler = self.install(plan)?;
        let (key, packed, what) =
            backend::published::pack(&compiler.backend, &compiler.toolchain, &compiler.release)?;
        let upload = Upload {
            key,
            commit: None,
            all_slots: vec![Slots::of_backend(key)],
            content: &packed,
            signature: Some(&signing_key.sign(&packed, &what)?),
            what,
        };
        upload.send(&self.context, plan, &location, options)
    }

    /// Compiles the plan's `core` and downloaded dependencies, and adds them to the same store. A machine
    /// that takes the backend from there takes them too, if it has them at the same paths.
    pub fn publish_dependencies(
        &self,
        plan: &Plan,
        signing_key: &SigningKey,
        options: &PublishOptions,
    ) -> Result<Vec<Published>> {
        let context = &self.context;
        let location = destination(context, plan)?;
        let archives = prepare::pack(
            &Compiler::for_modules(context, plan)?,
            &StateDir::lock(context, plan)?,
        )?;
        let what = format!("the compiled dependencies of {}", plan.name());
        let publish = |(key, packed): &(String, Vec<u8>)| {
            let upload = Upload {
                key,
                commit: None,
                all_slots: vec![Slots::of_dependencies(key)],
                content: packed,
                signature: Some(&signing_key.sign(packed, &what)?),
                what: what.clone(),
            };
            upload.send(context, plan, &location, options)
        };
        archives.iter().map(publish).collect()
    }
}
