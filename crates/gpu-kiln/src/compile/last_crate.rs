//! Compiles the shader crate with all that makes an edit quick, and without if rustc fails for that.

use super::StateDir;
use super::incremental::{self, Incremental};
use super::macros::Macros;
use super::prepare::Prepared;
use super::replay::{self, RustcOutput};
use crate::diagnostics::is_error;
use crate::util::{Context, Event, Result};
use std::path::Path;

/// The recorded call of one shader crate, with rustc's incremental cache and optimised proc macros.
pub(crate) struct LastCrate<'a> {
    prepared: &'a Prepared,
    incremental: Incremental,
    macros: Option<Macros>,
}

impl<'a> LastCrate<'a> {
    /// It may take a while, to optimise the macros.
    pub(crate) fn new(context: &Context, prepared: &'a Prepared, state: &StateDir) -> Self {
        Self {
            prepared,
            incremental: Incremental::of(state),
            macros: (!context.options.no_fast_path).then(|| Macros::get(context, prepared)),
        }
    }

    /// As [`replay::run`], with the same result.
    pub(crate) fn compile(
        self,
        context: &Context,
        flags: &[String],
        out_dir: &Path,
    ) -> Result<RustcOutput> {
        let prepared = self.prepared;
        let plainly = || replay::run(context, &prepared.call, flags, out_dir);
        let Some(macros) = self.macros else {
            return plainly();
        };
        let mut call = prepared.call.clone();
        macros.add_to(&mut call);
        let is_incremental = incremental::suits(&call);
        let mut output = match is_incremental {
            true => (self.incremental).run(
                context,
                &prepared.ignored.generated,
                &call,
                flags,
                out_dir,
            )?,
            false => replay::run(context, &call, flags, out_dir)?,
        };
        if is_about_the_source(&output) || !(is_incremental || macros.has_copies()) {
            macros.count(context, prepared, &mut output);
            return Ok(output);
        }
        let again = plainly()?;
        if again.status.success() {
            let why = "without the incremental cache and optimised macros, with which rustc failed";
            context.emit(Event::Detail("Recompiled", why));
            self.incremental.remove()?;
            if output.is_about_a_library() {
                macros.distrust();
            }
        }
        Ok(again)
    }
}

/// Whether rustc succeeded, or found an error that has a code. Another may be about the cache, or come
/// from the backend, which with the cache also gets small functions that nothing calls.
fn is_about_the_source(output: &RustcOutput) -> bool {
    let mut errors = output.diagnostics.iter().filter(|it| is_error(it));
    output.status.success()
        || (!output.has_stopped_early()
            && !output.is_about_a_library()
            && errors.any(|it| it.code.is_some()))
}
