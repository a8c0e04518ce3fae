//! WGSL: translating a module with naga, and finding the names that it gave the entry points.

#[cfg(feature = "wgsl")]
mod translate;
#[cfg(feature = "wgsl")]
mod uniform_inputs;

use super::{EntryPoint, Module};
use crate::util::{Error, ErrorKind, Result, files};
use gpu_kiln_interface::Stage;
use gpu_kiln_spirv::{Platform, Refusal};

/// Why naga refuses a module.
#[cfg(feature = "wgsl")]
struct Failure {
    message: String,
    /// Where in the SPIR-V, in bytes.
    offset: Option<usize>,
}

/// Tells this program's naga from that of another, which may have another version or none.
pub(super) fn translator() -> impl serde::Serialize + std::fmt::Debug {
    let program = std::env::current_exe().ok();
    program.and_then(|path| files::size_and_time(&path))
}

/// Adds validated WGSL to a module that has SPIR-V. The error is naga's own message.
pub(super) fn add_to(module: &mut Module, for_browsers: bool) -> Result<()> {
    let Some(spirv) = &module.spirv else {
        return Ok(());
    };
    let text = text_of(spirv, for_browsers)?;
    let names: Vec<String> = module
        .entry_points
        .iter()
        .map(|entry| entry.name.clone())
        .collect();
    module.entry_points = entry_points(&text, &names)?;
    module.wgsl = Some(text + &gpu_kiln_spirv::sites_as_comments(spirv).unwrap_or_default());
    Ok(())
}

#[cfg(feature = "wgsl")]
fn text_of(spirv: &[u8], for_browsers: bool) -> Result<String> {
    translate::to_wgsl(spirv, for_browsers)
        .map_err(|failure| Error::new(ErrorKind::Wgsl, failure.message))
}

#[cfg(not(feature = "wgsl"))]
fn text_of(_: &[u8], _: bool) -> Result<String> {
    Err(Error::new(
        ErrorKind::Settings,
        "`emit` asks for WGSL, but gpu-kiln was built without it",
    )
    .with_help("enable the feature `wgsl` of the `gpu-kiln` dependency"))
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
        Platform::Web => translate::to_wgsl(spirv, true).err()?,
        Platform::Wgpu(_) => translate::accept(spirv).err()?,
    };
    let line = failure
        .offset
        .and_then(|it| gpu_kiln_spirv::line_at(spirv, it));
    let first = gpu_kiln_interface::entry_points(spirv)
        .ok()?
        .into_iter()
        .next();
    Some(Refusal {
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

/// Pairs `names` with the entry functions of naga's `text`, which keeps their order.
pub(super) fn entry_points(text: &str, names: &[String]) -> Result<Vec<EntryPoint>> {
    let stages = [
        ("@vertex", Stage::Vertex),
        ("@fragment", Stage::Fragment),
        ("@compute", Stage::Compute),
        ("@task", Stage::Task),
        ("@mesh", Stage::Mesh),
    ];
    let mut found = Vec::new();
    let mut stage = None;
    for word in text
        .split(|c: char| c.is_whitespace() || c == '(')
        .filter(|word| !word.is_empty())
        .collect::<Vec<_>>()
        .windows(2)
    {
        stage = stages
            .iter()
            .find(|(attribute, _)| *attribute == word[0])
            .map(|(_, stage)| *stage)
            .or(stage);
        if word[0] == "fn" {
            found.extend(stage.take().map(|stage| (stage, word[1].to_owned())));
        }
    }
    if found.len() != names.len() {
        return Err(Error::new(
            ErrorKind::Wgsl,
            format!(
                "the WGSL has {} entry points instead of {}",
                found.len(),
                names.len()
            ),
        ));
    }
    Ok(found
        .into_iter()
        .zip(names)
        .map(|((stage, wgsl_name), name)| EntryPoint {
            name: name.clone(),
            stage,
            wgsl_name: Some(wgsl_name),
        })
        .collect())
}
