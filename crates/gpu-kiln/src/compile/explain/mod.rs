//! Has [`diagnostics`] explain a compile, with paths that the user can open.

mod project;

use crate::diagnostics::{self, Notice, SourceFile, Style};
use crate::fingerprint::Input;
use crate::resolve::Plan;
use crate::shim::Call;
use crate::util::{Context, files};
use cargo_metadata::diagnostic::Diagnostic;
use std::path::{Path, PathBuf};

/// Rewrites the diagnostics of one plan's compiles.
pub(crate) struct Explainer<'a> {
    context: &'a Context,
    plan: &'a Plan,
    /// The folder that rustc's relative paths start from.
    root: PathBuf,
    /// Whether the user is outside that folder, and so could not open such a path.
    needs_absolute_paths: bool,
}

/// The crate that a compile failed on.
pub(super) struct FailedCrate<'a> {
    pub package: &'a str,
    pub root_file: &'a Path,
    /// Its unlinked modules, if it got as far as the link.
    pub objects: &'a [Vec<u8>],
    /// What was printed that is no diagnostic.
    pub output: &'a str,
}

impl<'a> Explainer<'a> {
    pub(crate) fn new(context: &'a Context, plan: &'a Plan) -> Self {
        let root = files::real(&plan.workspace_root);
        Self {
            context,
            plan,
            needs_absolute_paths: !files::real(&context.dir).starts_with(&root),
            root,
        }
    }

    /// `diagnostic`, with paths that the user can open.
    pub(super) fn with_usable_paths(&self, mut diagnostic: Diagnostic) -> Diagnostic {
        let root = self.needs_absolute_paths.then_some(&*self.root);
        diagnostics::fix_paths(&mut diagnostic, root);
        diagnostic
    }

    /// What to show for the diagnostics of one crate. Files are read only if there is an error.
    pub(super) fn explain(&self, failed: &FailedCrate<'_>, raw: &[Diagnostic]) -> Vec<Diagnostic> {
        let mut all = raw.to_vec();
        if all.iter().any(diagnostics::is_error) {
            (all.iter_mut()).for_each(|diagnostic| diagnostics::fix_paths(diagnostic, None));
            all = diagnostics::explain(&all, &self.project(failed, &all));
        }
        all.into_iter()
            .map(|diagnostic| self.with_usable_paths(diagnostic))
            .collect()
    }

    /// Warnings for the entry points that the shader crate's `call` read and that are not `linked`.
    pub(crate) fn left_out<'i>(
        &self,
        call: &Call,
        read: impl IntoIterator<Item = &'i Input>,
        linked: &[&str],
    ) -> Vec<Diagnostic> {
        let paths = read.into_iter().filter_map(Input::path);
        let sources: Vec<SourceFile> = (paths.filter(|path| is_rust(path)))
            .filter_map(|path| self.read(path))
            .collect();
        let cfgs = call.args.windows(2).filter(|pair| pair[0] == "--cfg");
        let cfgs: Vec<&str> = cfgs.map(|pair| &*pair[1]).collect();
        let warnings = diagnostics::left_out(&sources, &cfgs, linked, self.style());
        warnings
            .into_iter()
            .map(|it| self.with_usable_paths(it))
            .collect()
    }

    pub(super) fn notice(&self, notice: &Notice<'_>) -> Diagnostic {
        self.with_usable_paths(notice.diagnostic(|file| self.read(Path::new(file)), self.style()))
    }

    /// Colours are removed later, where they are not wanted.
    fn style(&self) -> Style {
        Style {
            has_colour: true,
            is_short: self.context.options.message_format.is_short(),
        }
    }

    /// The name that rustc has for a file.
    fn name(&self, path: &Path) -> String {
        let relative =
            (path.strip_prefix(&self.root)).or(path.strip_prefix(&self.plan.workspace_root));
        relative.unwrap_or(path).display().to_string()
    }

    fn read(&self, path: &Path) -> Option<SourceFile> {
        let text = std::fs::read_to_string(self.root.join(path)).ok()?;
        Some(SourceFile::new(self.name(path), text))
    }
}

fn is_rust(path: &Path) -> bool {
    path.extension().is_some_and(|extension| extension == "rs")
}

/// The root of the crate that `call` compiles.
pub(super) fn root_file(call: &Call) -> PathBuf {
    let file = call.args.iter().find(|arg| is_rust(Path::new(arg)));
    call.dir.join(file.map_or("", String::as_str))
}
