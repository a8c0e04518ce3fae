//! Links an entry point twice more, to learn which Rust line each of its instructions is from.

use super::crate_build::Stop;
use super::description::Link;
use super::shaders::Module;
use super::slices::{Group, Slicer};
use super::{finish, wgsl};
use crate::config::settings::PanicStrategy;
use crate::util::{Error, ErrorKind};
use std::path::PathBuf;

/// Other links of one entry point, which say where the code of its module comes from.
///
/// Their file names are read with `gpu_kiln_spirv::origin_of`.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Trace {
    /// The module with line information. Its instructions are nearly always the very same.
    pub with_lines: Vec<u8>,
    /// The module with a print for each panic that optimisation has left. It is empty if the panic
    /// strategy is `unreachable`, which leaves none.
    pub with_panics: Vec<u8>,
    /// For each line of the module's WGSL, the byte offset of its instruction in the SPIR-V, if that is known.
    pub wgsl_origins: Vec<Option<usize>>,
    /// The folder that relative file names start from.
    pub source_dir: PathBuf,
}

/// The trace of each of the `modules`, which have one of the `groups` each.
pub(super) fn of(
    slicer: &Slicer<'_>,
    link: &Link,
    groups: &[Group],
    modules: &[Module],
) -> Result<Vec<Trace>, Stop> {
    let (build, settings) = (slicer.build, &slicer.build.plan.settings);
    let link_all = |link: Link| -> Result<Vec<Vec<u8>>, Stop> {
        let each = slicer.link(&link, groups)?.into_iter().map(|mut outcome| {
            let file = outcome.files.pop().ok_or_else(|| {
                let cause = outcome
                    .output
                    .diagnostics
                    .first()
                    .map_or("", |it| &it.message);
                Error::new(
                    ErrorKind::Compile,
                    format!("could not link the shader with its lines: {cause}"),
                )
            })?;
            Ok(file.content)
        });
        each.collect()
    };
    let with_lines = link_all(link.marking_origins())?;
    let with_panics = match settings.shader_panic_strategy {
        PanicStrategy::Unreachable => vec![Vec::new(); groups.len()],
        _ => link_all(link.marking_origins().printing_panics())?,
    };
    let mut traces = Vec::new();
    for module in modules {
        let is_own = |group: &Group| {
            (module.entry_points.iter()).any(|it| {
                (it.stage, &it.name) == (slicer.stages[group[0]], &slicer.names[group[0]])
            })
        };
        let index = groups.iter().position(is_own).unwrap_or_default();
        traces.push(Trace {
            with_lines: match settings.repairs_all_modules() {
                true => finish::repaired(build, &with_lines[index])?,
                false => with_lines[index].clone(),
            },
            with_panics: with_panics[index].clone(),
            wgsl_origins: wgsl::origins(module),
            source_dir: build.prepared.call.dir.clone(),
        });
    }
    Ok(traces)
}
