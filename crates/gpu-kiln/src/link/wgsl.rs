//! WGSL: translating a module with naga, and finding the names that it gave the entry points.

use super::{EntryPoint, Module};
use crate::util::{Error, ErrorKind, Result};
use gpu_kiln_interface::Stage;

/// Adds validated WGSL to a module that has SPIR-V. The error is naga's own message.
pub(super) fn add_to(module: &mut Module) -> Result<()> {
    let Some(spirv) = &module.spirv else {
        return Ok(());
    };
    let text = translate(spirv)?;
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
fn translate(spirv: &[u8]) -> Result<String> {
    use naga::valid::{Capabilities, ValidationFlags, Validator};
    fn describe(error: &dyn std::error::Error) -> Error {
        let causes: Vec<String> = std::iter::successors(Some(error), |error| error.source())
            .map(ToString::to_string)
            .collect();
        Error::new(ErrorKind::Wgsl, causes.join(": "))
    }
    let validate = |module: &naga::Module| {
        Validator::new(ValidationFlags::all(), Capabilities::all())
            .validate(module)
            .map_err(|error| describe(&error))
    };
    let attempt = || {
        // wgpu does not flip SPIR-V either, so both forms draw the same picture.
        let options = naga::front::spv::Options {
            adjust_coordinate_space: false,
            strict_capabilities: false,
            ..Default::default()
        };
        let module =
            naga::front::spv::parse_u8_slice(spirv, &options).map_err(|error| describe(&error))?;
        let text = naga::back::wgsl::write_string(
            &module,
            &validate(&module)?,
            naga::back::wgsl::WriterFlags::empty(),
        )
        .map_err(|error| describe(&error))?;
        validate(&naga::front::wgsl::parse_str(&text).map_err(|error| describe(&error))?)?;
        Ok(text)
    };
    std::panic::catch_unwind(attempt)
        .unwrap_or_else(|_| Err(Error::new(ErrorKind::Wgsl, "naga panicked")))
}

#[cfg(not(feature = "wgsl"))]
fn translate(_: &[u8]) -> Result<String> {
    Err(Error::new(
        ErrorKind::Settings,
        "`emit` asks for WGSL, but gpu-kiln was built without it",
    )
    .with_help("enable the feature `wgsl` of the `gpu-kiln` dependency"))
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
