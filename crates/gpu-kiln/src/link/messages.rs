//! Gets the linker's messages for all slices, as a link of the whole crate would give them.

use super::crate_build::Stop;
use super::description::Link;
use super::linker::Outcome;
use super::slices::{Group, Slicer};
use crate::compile::replay::RustcOutput;
use std::collections::BTreeSet;

/// What the links of the `groups` printed, as one output. It has failed if any link has.
///
/// A slice may have no lines, and several may report the same code. So those with diagnostics are
/// linked once more, together and with lines, but only as far as the linker's own checks. What
/// SPIRV-Tools reports is taken from the slices.
pub(super) fn of_all(
    slicer: &Slicer<'_>,
    link: &Link,
    groups: &[Group],
    outcomes: &[Outcome],
) -> Result<RustcOutput, Stop> {
    let each = || groups.iter().zip(outcomes.iter().map(|it| &it.output));
    let mut all = RustcOutput::default();
    if let Some((group, output)) = each().find(|(_, output)| output.has_stopped_early()) {
        all.add(output);
        if output.has_crashed() {
            all.mark_crash(crashing_entry_point(slicer, link, group)?);
        }
        return Ok(all);
    }
    let reporting = each().filter(|(_, output)| !output.diagnostics.is_empty());
    let reporting: Group = reporting.flat_map(|(group, _)| group.clone()).collect();
    if !reporting.is_empty() {
        for outcome in slicer.link(&link.for_messages(false), &[reporting])? {
            all = outcome.output;
        }
        if !all.status.success() {
            return Ok(all);
        }
        all.stderr.clear();
    }

    // The line of a validator's error is read from the refused module, so that is made again with lines.
    let mut errors = BTreeSet::new();
    let refused = each().filter(|(_, output)| {
        let error = output.diagnostics.last().map(|last| &last.message);
        !output.status.success() && errors.insert(error)
    });
    let refused = Vec::from_iter(refused.map(|(group, _)| group.clone()));
    let mut with_lines = Vec::new();
    if !refused.is_empty() {
        with_lines = slicer.link(&link.for_messages(true), &refused)?;
    }
    let is_reproduced = with_lines.iter().all(|it| it.files.is_empty());
    let kept = (outcomes.iter()).filter(|it| !it.files.is_empty() || !is_reproduced);
    (with_lines.iter().chain(kept)).for_each(|outcome| all.add(&outcome.output));
    Ok(all)
}

/// The first entry point of `group` on which the linker crashes alone, or else an empty name.
fn crashing_entry_point<'a>(
    slicer: &'a Slicer<'_>,
    link: &Link,
    group: &Group,
) -> Result<&'a str, Stop> {
    for &index in group {
        if group.len() == 1 || slicer.link(link, &[vec![index]])?[0].output.has_crashed() {
            return Ok(&slicer.names[index]);
        }
    }
    Ok("")
}
