//! Which variants of a package a request means.

use crate::config::Request;
use crate::config::settings::Layer;
use crate::util::{Error, ErrorKind, text};
use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

/// The keys of each `variants.NAME` table.
pub(super) type Variants = BTreeMap<String, Layer>;

/// The variants of a package, which are laid over those of its workspace.
pub(super) fn merge(own: Variants, shared: &Variants) -> Variants {
    let mut merged = shared.clone();
    for (name, layer) in own {
        merged.entry(name).or_default().extend(layer);
    }
    merged
}

/// The requested ones among `declared`. `None` is the build with no variant.
pub(super) fn select<'a>(request: &Request, declared: &'a Variants) -> Vec<Option<&'a str>> {
    let has_plain = request.all_variants || request.variants.is_empty();
    let named = (declared.keys())
        .filter(|name| request.all_variants || request.variants.contains(name))
        .map(|name| Some(name.as_str()));
    has_plain.then_some(None).into_iter().chain(named).collect()
}

/// The error for a requested variant that no selected package declares.
pub(super) fn unknown(name: &str, declared: &BTreeSet<String>) -> Error {
    let message = format!("no selected shader crate has the variant `{name}`");
    let names = || declared.iter().map(String::as_str);
    let error = Error::new(ErrorKind::Settings, message);
    let error = match text::nearest(name, names()) {
        Some(nearest) => error.with_help(format!("did you mean `{nearest}`?")),
        None if declared.is_empty() => error,
        None => error.with_help(format!(
            "use one of: {}",
            Vec::from_iter(names()).join(", ")
        )),
    };
    error.with_help(format!(
        "declare it as `[package.metadata.rust-gpu.variants.{name}]` in the shader's manifest"
    ))
}

/// `name`, or `name.variant`. Each file of a variant is named in this way.
pub(crate) fn qualified(name: &str, variant: Option<&str>) -> String {
    variant.map_or_else(|| name.to_owned(), |variant| format!("{name}.{variant}"))
}

/// `path` with the variant before its extension.
pub(crate) fn qualified_path(path: &Path, variant: Option<&str>) -> PathBuf {
    match (variant, path.extension()) {
        (None, _) => path.to_owned(),
        (Some(variant), None) => path.with_added_extension(variant),
        (Some(variant), Some(old)) => path.with_extension(variant).with_added_extension(old),
    }
}
