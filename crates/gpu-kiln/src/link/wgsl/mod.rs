//! WGSL: translating a module with naga, and finding the names that it gave the entry points.

#[cfg(feature = "wgsl")]
mod origins;
#[cfg(feature = "wgsl")]
mod strong_exchange;
#[cfg(feature = "wgsl")]
mod translate;
#[cfg(feature = "wgsl")]
mod uniform_inputs;

use super::cache::LinkCache;
use super::shaders::{EntryPoint, Module};
use crate::util::{Error, ErrorKind, Result, files, hash};
use gpu_kiln_spirv::{Platform, Refusal};

/// Tells this program's naga from that of another, which may have another version or none.
pub(super) fn translator() -> impl serde::Serialize + std::fmt::Debug {
    let program = std::env::current_exe().ok();
    program.and_then(|path| files::size_and_time(&path))
}

/// Adds validated WGSL to a module that has SPIR-V. The error is naga's own message.
pub(super) fn add_to(module: &mut Module, cache: &LinkCache) -> Result<()> {
    let spirv = module.spirv.as_deref().unwrap_or_default();
    let key = ("wgsl", translator(), hash::bytes(spirv));
    let (named, text) = cache.get_or_make(&key, || {
        let text = text_of(spirv)?;
        let named = entry_points(&text, &module.entry_points)?;
        let sites = gpu_kiln_spirv::sites_as_comments(spirv).unwrap_or_default();
        Result::<_>::Ok((named, (text + &sites).into_bytes()))
    })?;
    (module.entry_points, module.wgsl) = (named, String::from_utf8(text).ok());
    Ok(())
}

#[cfg(feature = "wgsl")]
fn text_of(spirv: &[u8]) -> Result<String> {
    translate::to_wgsl(spirv).map_err(|failure| Error::new(ErrorKind::Wgsl, failure.message))
}

#[cfg(not(feature = "wgsl"))]
fn text_of(_: &[u8]) -> Result<String> {
    Err(Error::new(
        ErrorKind::Settings,
        "the settings ask for WGSL, but gpu-kiln was built without it",
    )
    .with_help("enable the feature `wgsl` of the `gpu-kiln` dependency"))
}

/// For each line of a module's WGSL, the byte offset of its instruction in the module's SPIR-V.
#[cfg(feature = "wgsl")]
pub(super) fn origins(module: &Module) -> Vec<Option<usize>> {
    let of_lines = |(spirv, text): (&Vec<u8>, &String)| {
        let spans = origins::of_lines(&translate::for_browsers(spirv).ok()?, text);
        let base = span_base(spirv);
        Some(Vec::from_iter(
            spans.into_iter().map(|it| Some(it? + base?)),
        ))
    };
    (module
        .spirv
        .as_ref()
        .zip(module.wgsl.as_ref())
        .and_then(of_lines))
    .unwrap_or_default()
}

/// The place in `spirv` that naga's spans count from.
#[cfg(feature = "wgsl")]
fn span_base(spirv: &[u8]) -> Option<usize> {
    gpu_kiln_spirv::bytes_that_naga_skips(spirv).ok()
}

#[cfg(not(feature = "wgsl"))]
pub(super) fn origins(_: &Module) -> Vec<Option<usize>> {
    Vec::new()
}

/// Adds the directives that a browser needs for subgroup operations. naga refuses them, so WGSL has
/// them only if `runs-on` names the web, and the runtime removes them again for native wgpu.
pub(super) fn enable_subgroups(wgsl: &mut String) {
    wgsl.insert_str(
        0,
        "enable subgroups;\ndiagnostic(off, subgroup_uniformity);\n",
    );
}

/// naga's reason to refuse a module on the way to `platform`.
#[cfg(feature = "wgsl")]
pub(super) fn refusal(spirv: &[u8], platform: Platform) -> Option<Refusal> {
    let failure = match platform {
        Platform::Web => translate::to_wgsl(spirv).err()?,
        Platform::Wgpu(_) => translate::accept(spirv).err()?,
    };
    let line =
        (failure.offset).and_then(|it| gpu_kiln_spirv::line_at(spirv, it + span_base(spirv)?));
    let first = gpu_kiln_interface::entry_points(spirv)
        .ok()?
        .into_iter()
        .next();
    Some(Refusal {
        concern: gpu_kiln_spirv::Concern::Refused,
        entry_point: None,
        line: line.or_else(|| gpu_kiln_spirv::line_of_entry_point(spirv, &first?.1)),
        reason: format!(
            "naga, wgpu's shader translator, refuses this: {}",
            failure.message
        ),
        help: "write it another way, or put it behind a cargo feature".to_owned(),
    })
}

#[cfg(not(feature = "wgsl"))]
pub(super) fn refusal(_: &[u8], _: Platform) -> Option<Refusal> {
    None
}

/// `declared`, with the names of the entry functions in naga's `text`, which keeps their order.
fn entry_points(text: &str, declared: &[EntryPoint]) -> Result<Vec<EntryPoint>> {
    const STAGES: [&str; 5] = ["@vertex", "@fragment", "@compute", "@task", "@mesh"];
    let words = text.split(|c: char| c.is_whitespace() || c == '(');
    let (mut words, mut found) = (words.filter(|word| !word.is_empty()), Vec::new());
    while words.any(|word| STAGES.contains(&word)) {
        found.extend(words.find(|word| *word == "fn").and(words.next()));
    }
    if found.len() != declared.len() {
        let (found, declared) = (found.len(), declared.len());
        let message = format!("the WGSL has {found} entry points instead of {declared}");
        return Err(Error::new(ErrorKind::Wgsl, message));
    }
    let named = |(entry, name): (&EntryPoint, &str)| EntryPoint {
        wgsl_name: Some(name.to_owned()),
        ..entry.clone()
    };
    Ok(declared.iter().zip(found).map(named).collect())
}
