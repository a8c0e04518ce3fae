//! The commit that a source is checked out from.

use super::source::{Local, shown};
use super::store::git_command;
use super::{Bundle, error};
use crate::{Engine, Error, ErrorKind, Plan, Result, files, process};
use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

/// The commit of the plan's workspace.
pub(super) fn head(engine: &Engine, plan: &Plan) -> Result<String> {
    let commit = git(
        engine,
        &plan.workspace_root,
        &["rev-parse", "--verify", "HEAD"],
    );
    let commit = commit.map_err(|cause| match cause.kind() {
        ErrorKind::Cancelled => cause,
        _ => error("the source is not a git checkout with a commit"),
    })?;
    full_commit(commit.trim())
}

/// That commit, if a fresh checkout of it has the source that `bundle` was made from.
pub(super) fn clean_head(engine: &Engine, plan: &Plan, bundle: &Bundle) -> Result<String> {
    let commit = head(engine, plan)?;
    let root = git(
        engine,
        &plan.workspace_root,
        &["rev-parse", "--show-toplevel"],
    )?;
    let root = files::real(Path::new(root.trim_end_matches('\n')));
    let dirty = |path: &Path, how: &str| {
        error(format!(
            "the tree is dirty: `{}` {how}",
            shown(engine, path)
        ))
    };

    let status = ["status", "--porcelain", "-z", "--untracked-files=no"];
    if let Some(line) = git(engine, &root, &status)?.split_terminator('\0').next() {
        let path = root.join(line.get(3..).unwrap_or_default());
        return Err(dirty(&path, "has uncommitted changes"));
    }
    // Untracked files matter only where the shader is made from them, ignored or not.
    let listed = git(engine, &root, &["ls-files", "-z", "--recurse-submodules"])?;
    let tracked: BTreeSet<PathBuf> = listed.split('\0').map(|name| root.join(name)).collect();
    let read = bundle.manifest.discovered.inputs(engine, plan).files;
    for path in Local::read(engine, plan)?.paths.into_values().chain(read) {
        let real = files::real(&path);
        if real.starts_with(&root) && real.exists() && !tracked.contains(&real) {
            return Err(dirty(&path, "is not committed"));
        }
    }
    Ok(commit)
}

/// A commit as it is spelt in a store.
pub(super) fn full_commit(commit: &str) -> Result<String> {
    if ![40, 64].contains(&commit.len()) || !commit.bytes().all(|byte| byte.is_ascii_hexdigit()) {
        let message = format!("`{}` is not a full commit hash", super::printable(commit));
        return Err(Error::new(ErrorKind::Settings, message)
            .with_help("give all of its digits, as `git rev-parse` prints them"));
    }
    Ok(commit.to_ascii_lowercase())
}

fn git(engine: &Engine, dir: &Path, args: &[&str]) -> Result<String> {
    // Otherwise `status` takes the index's lock, which would outlive a killed process.
    process::stdout(
        engine,
        git_command(dir).arg("--no-optional-locks").args(args),
    )
}
