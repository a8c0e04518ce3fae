//! Crates that cannot be compiled to SPIR-V as they are: they need `std`, or are too new.

use super::project::{Package, Project};
use super::raw::{RawError, quoted};
use super::{Advice, is_error};
use cargo_metadata::diagnostic::DiagnosticSpan;
use cargo_metadata::semver::Version;

/// What only `std` and `alloc` have in their prelude.
const STD_PRELUDE: &str =
    "Box String ToOwned ToString Vec dbg eprint eprintln format print println thread_local vec";

/// What `core` has in its prelude. Without `#![no_std]`, a crate loses these too.
const CORE_PRELUDE: &str = "AsMut AsRef Clone Copy Debug Default DoubleEndedIterator Drop Eq Err \
    ExactSizeIterator Extend Fn FnMut FnOnce From FromIterator Hash Into IntoIterator Iterator None \
    Ok Option Ord PartialEq PartialOrd Result Send Sized Some Sync TryFrom TryInto Unpin align_of \
    assert assert_eq assert_ne cfg concat debug_assert debug_assert_eq debug_assert_ne derive drop \
    env include include_bytes include_str matches panic size_of stringify todo unimplemented \
    unreachable write writeln";

const HOST_ONLY: &str = "`[target.'cfg(not(target_arch = \"spirv\"))'.dependencies]`";

fn lacks_std(error: &RawError<'_>) -> bool {
    error.code() == "E0463" && matches!(quoted(error.message), Some("std" | "alloc"))
}

fn is_unresolved_name(error: &RawError<'_>) -> bool {
    let starts = [
        "cannot find ",
        "cannot resolve ",
        "failed to resolve",
        "unresolved import",
    ];
    is_error(error.diagnostic) && starts.iter().any(|start| error.message.starts_with(start))
}

fn names_one_of(error: &RawError<'_>, names: &str) -> bool {
    let name = quoted(error.message).unwrap_or_default();
    is_unresolved_name(error) && names.split(' ').any(|it| it == name)
}

/// Whether the error arises only because `std` is missing, or because glam or libm is too new.
pub(super) fn is_follow_on(error: &RawError<'_>, all: &[RawError<'_>], project: &Project) -> bool {
    let is_downloaded =
        (project.find_package(&project.package)).is_some_and(|package| package.manifest.is_none());
    let follows_from_std = error.message == "cannot resolve a prelude import"
        || error
            .message
            .starts_with("`#[panic_handler]` function required")
        || names_one_of(error, STD_PRELUDE)
        || names_one_of(error, CORE_PRELUDE)
        || is_downloaded && is_unresolved_name(error);
    if follows_from_std && all.iter().any(lacks_std) {
        return true;
    }
    // The backend asks for the name of each function in libm, and crashes on one that has none.
    if project.package == "libm" && error.message.contains("item_name: no name for") {
        return all.iter().any(|it| too_new_libm(it, project).is_some());
    }
    is_unresolved_name(error)
        && too_new_glam(error, project).is_none()
        && all
            .iter()
            .any(|other| too_new_glam(other, project).is_some())
}

pub(super) fn advise(error: &RawError<'_>, project: &Project) -> Option<Advice> {
    if lacks_std(error) {
        return Some(without_std(error, project).for_crate());
    }
    if names_one_of(error, STD_PRELUDE) || names_one_of(error, "std alloc") {
        let name = quoted(error.message)?;
        let help = match name {
            "std" => {
                "write `core::` for `std::`; the methods of floats are in `spirv_std::num_traits::Float`"
            }
            "dbg" | "eprint" | "eprintln" | "print" | "println" => {
                "write the value to a buffer, or use `spirv_std::macros::debug_printf!`"
            }
            _ => "use an array, or a buffer that the host allocates",
        };
        let title = format!("`{name}` is not available, because shaders have only `core`");
        return Some(Advice::new(title).with_help(help));
    }
    too_new_glam(error, project)
        .or_else(|| too_new_libm(error, project))
        .or_else(|| two_glams(error, project))
}

fn without_std(error: &RawError<'_>, project: &Project) -> Advice {
    let name = &project.package;
    let needed = quoted(error.message).unwrap_or("std");
    let route = project.route(name);
    let package = route.last();
    let is_own = package.is_none_or(|package| package.manifest.is_some());
    let root = project.file(&project.crate_root);
    let is_implicit = error.diagnostic.spans.is_empty();
    let features = package.map_or(&[][..], |package| &package.features);
    let has_switch = route.len() > 1 && features.iter().any(|feature| feature == needed);

    let title = format!("`{name}` needs `{needed}`, which shaders do not have");
    let mut advice = Advice::new(title);
    if route.len() > 1 {
        let names = Vec::from_iter(route.iter().map(|package| &*package.name)).join(" -> ");
        advice = advice.with_note(format!("the shader depends on it through {names}"));
    }
    if is_own && !has_switch {
        return if is_implicit {
            let first_line = root.map(|root| root.span(0..root.text.len()));
            advice.at(first_line).with_help(
                "add `#![no_std]` at the top of this file, or `#![cfg_attr(target_arch = \"spirv\", no_std)]` to keep `std` on the host",
            )
        } else {
            advice.with_help("use only `core`, or put `#[cfg(not(target_arch = \"spirv\"))]` on this and on the code that needs it")
        };
    }

    let Some((direct, line)) = users_edge(name, project) else {
        return advice;
    };
    let advice = advice.at(line);
    let for_host = format!("if only the host uses `{direct}`, move it to {HOST_ONLY}");
    if direct != name {
        advice
            .with_help(format!("set `default-features = false` for `{direct}`, if a feature of it brings in `{needed}`"))
            .with_help(for_host)
    } else if has_switch {
        let libm = features.iter().any(|feature| feature == "libm");
        let libm = if libm { ", features = [\"libm\"]" } else { "" };
        advice
            .with_help(format!("turn off its `{needed}` feature with `default-features = false{libm}`, here and in every other crate that the shader uses"))
            .with_help(format!("or, {for_host}"))
    } else {
        advice.with_help(format!(
            "{for_host}; the shader needs a `no_std` crate in its place"
        ))
    }
}

/// The last dependency on the way to `name` that a manifest of the user's declares, and its line there.
fn users_edge<'a>(name: &str, project: &'a Project) -> Option<(&'a str, Option<DiagnosticSpan>)> {
    let route = project.route(name);
    let edge = (route.windows(2).rev()).find(|edge| edge[0].manifest.is_some())?;
    Some((&edge[1].name, declaration(edge[0], &edge[1].name, project)))
}

/// The line of `dependent`'s manifest that declares the dependency `name`.
fn declaration(dependent: &Package, name: &str, project: &Project) -> Option<DiagnosticSpan> {
    let manifest = project.file(dependent.manifest.as_ref()?)?;
    let mut table = "";
    let index = manifest.text.lines().map(str::trim).position(|line| {
        if line.starts_with('[') {
            table = line;
        }
        let key = line.split(['=', '.']).next().unwrap_or_default();
        let is_for_shader = table.contains("dependencies")
            && !["dev-", "build-", "[workspace", "not(target_arch"]
                .iter()
                .any(|part| table.contains(part));
        is_for_shader
            && (key.trim().trim_matches('"') == name
                || line.ends_with(&format!("dependencies.{name}]"))
                || line.contains(&format!("package = \"{name}\"")))
    })?;
    manifest.span_from(index + 1, 1)
}

/// The advice to lock `name` to `newest`, if the shader has a later version.
fn downgrade(name: &str, newest: &str, project: &Project) -> Option<Advice> {
    let spirv_std = &project.find_package("spirv-std")?.version;
    let locked = project.versions(name).into_iter().max()?;
    let title = format!("{name} {locked} is too new for spirv-std {spirv_std}");
    let command = format!("cargo update {name}@{locked} --precise {newest}");
    let line = users_edge("spirv-std", project).and_then(|(_, line)| line);
    let advice = Advice::new(title).for_crate().at(line);
    (*locked > Version::parse(newest).ok()?)
        .then(|| advice.with_help(format!("run `{command}`, or move to a newer spirv-std")))
}

/// 0.10.0-alpha.1 accepts every glam from 0.30.8 on, but 0.33 put the integer vectors behind features.
fn too_new_glam(error: &RawError<'_>, project: &Project) -> Option<Advice> {
    let is_alpha = project.find_package("spirv-std")?.version.to_string() == "0.10.0-alpha.1";
    let is_about_glam = is_unresolved_name(error) && error.message.contains("glam");
    if !(is_alpha && project.package == "spirv-std" && is_about_glam) {
        return None;
    }
    downgrade("glam", "0.32.1", project)
}

/// The backend replaces libm's functions by name, and fails on those that were added after its release.
fn too_new_libm(error: &RawError<'_>, project: &Project) -> Option<Advice> {
    let (_, function) =
        (error.message.strip_prefix("missing libm intrinsic")?).split_once("which is ")?;
    let spirv_std = &project.find_package("spirv-std")?.version;
    let newest = if (spirv_std.major, spirv_std.minor) < (0, 10) {
        "0.2.8"
    } else {
        "0.2.16"
    };
    let otherwise = Advice::new(format!("rust-gpu has no instruction for `{function}`"))
        .with_help("compute it with the methods of `spirv_std::num_traits::Float`");
    downgrade("libm", newest, project).or(Some(otherwise))
}

fn two_glams(error: &RawError<'_>, project: &Project) -> Option<Advice> {
    let mut notes = error.diagnostic.children.iter().map(|child| &child.message);
    let is_meant = notes.any(|note| note.contains("different versions of crate `glam`"));
    let versions = Vec::from_iter(project.versions("glam").iter().map(ToString::to_string));
    is_meant.then(|| {
        Advice::new(format!("the shader mixes the types of glam {}", versions.join(" and ")))
            .with_help("use `spirv_std::glam` everywhere")
            .with_help("or choose spirv-std's glam to match yours, as in `default-features = false, features = [\"glam_0_32\"]`")
    })
}
