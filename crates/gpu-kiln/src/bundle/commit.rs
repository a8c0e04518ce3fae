//! The commit that a source is checked out from.

use super::Bundle;
use super::source::{Local, shown};
use crate::resolve::Plan;
use crate::store::{error, git_command};
use crate::util::{Context, Error, ErrorKind, Result, files, process, text};
use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

/// The commit of the plan's workspace.
pub(crate) fn head(context: &Context, plan: &Plan) -> Result<String> {
    let dir = &plan.workspace_root;
    let commit = git(context, dir, &["rev-parse", "--verify", "HEAD"]);
    let commit = commit.map_err(|cause| match cause.kind() {
        ErrorKind::Cancelled => cause,
        _ => error("the source is not a git checkout with a commit"),
    })?;
    full_commit(commit.trim())
}

/// That commit, unless a tracked file of the shader's packages differs from it.
pub(super) fn head_if_unedited(context: &Context, plan: &Plan) -> Option<String> {
    let mut status = vec![
        "status",
        "--porcelain=v2",
        "--branch",
        "--no-ahead-behind",
        "--untracked-files=no",
        "--",
    ];
    let dirs = plan.local_packages.iter().map(|package| &package.dir);
    let inside = dirs.filter(|dir| dir.starts_with(&plan.workspace_root));
    status.extend(inside.filter_map(|dir| dir.to_str()));
    let status = git(context, &plan.workspace_root, &status).ok()?;
    let commit = (status.lines()).find_map(|line| line.strip_prefix("# branch.oid "))?;
    (status.lines().all(|line| line.starts_with('#'))).then(|| commit.to_owned())
}

/// That commit, if a fresh checkout of it has the source that `bundle` was made from.
pub(crate) fn clean_head(context: &Context, plan: &Plan, bundle: &Bundle) -> Result<String> {
    let commit = head(context, plan)?;
    let dir = &plan.workspace_root;
    let root = git(context, dir, &["rev-parse", "--show-toplevel"])?;
    let root = files::real(Path::new(root.trim_end_matches('\n')));
    let dirty = |path: &Path, how: &str| {
        let path = shown(context, path);
        error(format!("the tree is dirty: `{path}` {how}"))
    };

    let status = ["status", "--porcelain", "-z", "--untracked-files=no"];
    if let Some(line) = git(context, &root, &status)?.split_terminator('\0').next() {
        let path = root.join(line.get(3..).unwrap_or_default());
        return Err(dirty(&path, "has uncommitted changes"));
    }
    // Untracked files matter only where the shader is made from them, ignored or not.
    let listed = git(context, &root, &["ls-files", "-z", "--recurse-submodules"])?;
    let tracked: BTreeSet<PathBuf> = listed.split('\0').map(|name| root.join(name)).collect();
    let read = bundle.manifest.discovered.paths(plan);
    for path in Local::read(context, plan)?.paths.into_values().chain(read) {
        let real = files::real(&path);
        if real.starts_with(&root) && real.exists() && !tracked.contains(&real) {
            return Err(dirty(&path, "is not committed"));
        }
    }
    Ok(commit)
}

/// A commit as it is spelt in a store.
pub(crate) fn full_commit(commit: &str) -> Result<String> {
    if ![40, 64].contains(&commit.len()) || !commit.bytes().all(|byte| byte.is_ascii_hexdigit()) {
        let message = format!("`{}` is not a full commit hash", text::printable(commit));
        return Err(Error::new(ErrorKind::Settings, message)
            .with_help("give all of its digits, as `git rev-parse` prints them"));
    }
    Ok(commit.to_ascii_lowercase())
}

fn git(context: &Context, dir: &Path, args: &[&str]) -> Result<String> {
    // Otherwise `status` takes the index's lock, which would outlive a killed process.
    process::stdout(
        context,
        git_command(dir).arg("--no-optional-locks").args(args),
    )
}
