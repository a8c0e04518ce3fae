//! Gives a watcher a valid module while spirv-opt is still at work on the real one.

use super::crate_build::Stop;
use super::description::Link;
use super::linker::Outcome;
use super::slices::{Group, Slicer};

/// From this `cost` on, spirv-opt takes seconds.
const SLOW_COST: u64 = 500_000;

/// Links the `groups`. If slow ones leave cores idle, it links those a second time without
/// optimising, and passes that result to `deliver` while the real links go on.
pub(super) fn link_first(
    slicer: &Slicer<'_>,
    link: &Link,
    groups: &[Group],
    deliver: impl FnOnce(Vec<Outcome>),
) -> Result<Vec<Outcome>, Stop> {
    let slices = slicer.cut(link, groups)?;
    let is_slow = slices.are_new_and_cost(SLOW_COST);
    let [quick, slow] = [false, true].map(|wanted| {
        let picked = groups.iter().zip(&is_slow).filter(|it| *it.1 == wanted);
        Vec::from_iter(picked.map(|(group, _)| group.clone()))
    });
    if slow.is_empty() || slow.len() * 2 > slicer.build.context.jobs() || !link.optimises() {
        return slices.link();
    }
    let quick = slicer.link(link, &quick)?;
    std::thread::scope(|scope| {
        let optimised = scope.spawn(|| slices.link());
        if let Ok(slow) = slicer.link(&link.unoptimised(), &slow) {
            let mut parts = [quick.into_iter(), slow.into_iter()];
            let next = |is_slow: &bool| parts[usize::from(*is_slow)].next();
            let all = Vec::from_iter(is_slow.iter().filter_map(next));
            if all.iter().all(|outcome| !outcome.files.is_empty()) && !optimised.is_finished() {
                deliver(all);
            }
        }
        (optimised.join()).unwrap_or_else(|panic| std::panic::resume_unwind(panic))
    })
}
