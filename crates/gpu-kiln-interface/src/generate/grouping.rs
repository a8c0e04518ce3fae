//! Which entry points share a pipeline layout, and what that layout holds.

use std::collections::{BTreeMap, BTreeSet};

use crate::stages::Side;
use crate::{Access, Binding, BindingOptions, EntryPoint, Error, Interface, Resource, Stage};

/// Entry points that share a pipeline layout.
#[derive(Clone)]
pub(super) struct Pipeline<'a> {
    pub name: &'a str,
    /// In the order of their stages.
    pub entries: Vec<&'a EntryPoint>,
    /// By set, and then binding.
    pub sets: BTreeMap<u32, BTreeMap<u32, Shared<'a>>>,
}

/// A binding, with the widest access that any of a pipeline's entry points has.
#[derive(Clone)]
pub(super) struct Shared<'a> {
    pub binding: Binding,
    /// Each entry point that declares it, and under what name.
    pub users: Vec<(&'a EntryPoint, &'a str)>,
}

impl Shared<'_> {
    /// Whether some entry point compares depths with it.
    pub fn is_compared(&self) -> bool {
        let mut usages = self.users.iter().map(|(entry, _)| &entry.usage);
        usages.any(|usage| usage.comparison.contains(&self.binding.slot()))
    }

    /// Gives a storage image the widest access of the entry points that use it, if any does.
    fn ignore_unused(&mut self) {
        let slot = self.binding.slot();
        let entries = self.users.iter().map(|(entry, _)| entry);
        let users = entries.filter(|entry| !entry.usage.unused.contains(&slot));
        let widest = users
            .filter_map(|entry| entry.access_at(slot))
            .reduce(Access::union);
        if let (Resource::StorageImage { access, .. }, Some(widest)) =
            (&mut self.binding.resource, widest)
        {
            *access = widest;
        }
    }
}

impl<'a> Pipeline<'a> {
    /// Fails with a description if two entry points put different things in one slot.
    fn new(name: &'a str, mut entries: Vec<&'a EntryPoint>) -> Result<Self, String> {
        entries.sort_by_key(|entry| entry.stage);
        let mut sets = BTreeMap::<_, BTreeMap<_, Shared>>::new();
        for &entry in &entries {
            for binding in &entry.bindings {
                let set = sets.entry(binding.set).or_default();
                let shared = set.entry(binding.binding).or_insert_with(|| Shared {
                    binding: binding.clone(),
                    users: Vec::new(),
                });
                shared.users.push((entry, &binding.name));
                let (first, _) = shared.users[0];
                // One entry point may view a descriptor in several ways; the first gives its type.
                if !merge(&mut shared.binding, binding) && !std::ptr::eq(first, entry) {
                    return Err(format!(
                        "{:?} and {:?} have different things at set {}, binding {}",
                        first.name, entry.name, binding.set, binding.binding
                    ));
                }
            }
        }
        sets.values_mut()
            .flat_map(BTreeMap::values_mut)
            .for_each(Shared::ignore_unused);
        Ok(Self {
            name,
            entries,
            sets,
        })
    }

    /// What the app binds: all but the report buffer, and no set that has only that.
    pub fn without_report_buffers(&self) -> Self {
        let mut bound = self.clone();
        bound.sets.retain(|_, set| {
            set.retain(|_, shared| !shared.binding.is_report_buffer());
            !set.is_empty()
        });
        bound
    }

    pub fn entry(&self, stage: Stage) -> Option<&'a EntryPoint> {
        self.entries.iter().copied().find(|e| e.stage == stage)
    }
}

/// Widens the access of `shared`, and says whether the two are otherwise the same.
fn merge(shared: &mut Binding, other: &Binding) -> bool {
    let (ours, theirs) = (&mut shared.resource, &other.resource);
    if let Resource::StorageBuffer { access, .. } | Resource::StorageImage { access, .. } = ours {
        *access = access.union(theirs.access());
    }
    shared.count == other.count
        && ours.to_string() == theirs.to_string()
        && ours.buffer_type() == theirs.buffer_type()
}

/// The pipelines of the `pipelines` setting, and then one for each entry point that is in none.
pub(super) fn group<'a>(
    interface: &'a Interface,
    options: &'a BindingOptions,
) -> Result<Vec<Pipeline<'a>>, Error> {
    let all = &interface.entry_points;
    let error = |problem| Error::Setting {
        key: "pipelines",
        problem,
    };
    let mut pipelines = Vec::new();
    for (name, members) in &options.pipelines {
        let entries: Vec<_> = all.iter().filter(|e| members.contains(&e.name)).collect();
        let is_known = |name: &String| entries.iter().any(|entry| entry.name == *name);
        if members.is_empty() || !members.iter().all(is_known) {
            let known: Vec<_> = all.iter().map(|entry| &entry.name).collect();
            let problem = format!("{name:?} lists {members:?}, but the entry points are {known:?}");
            return Err(error(problem));
        }
        pipelines.push(Pipeline::new(name, entries).map_err(error)?);
    }

    let key = |entry: &'a EntryPoint| (entry.stage, &entry.name);
    let listed = pipelines.iter().flat_map(|pipeline| &pipeline.entries);
    let mut placed: BTreeSet<_> = listed.map(|entry| key(entry)).collect();
    let free: Vec<_> = all.iter().filter(|e| !placed.contains(&key(e))).collect();

    let is_source = |entry: &&EntryPoint| matches!(entry.stage, Stage::Vertex | Stage::Mesh);
    let sources = all.iter().filter(is_source);
    let sources: Vec<_> = sources.map(|entry| (entry, Side::outputs(entry))).collect();
    let mut groups = Vec::new();
    for &fragment in free.iter().filter(|entry| entry.stage == Stage::Fragment) {
        if let Some(source) = partner(fragment, &sources) {
            groups.push((fragment.name.as_str(), vec![source, fragment]));
        }
    }
    let rays = free.iter().filter(|entry| entry.stage.is_ray_tracing());
    groups.push(("ray_tracing", rays.copied().collect()));
    for (name, entries) in groups.into_iter().filter(|group| !group.1.is_empty()) {
        // Entry points that turn out not to fit together get a layout each.
        if let Ok(pipeline) = Pipeline::new(name, entries) {
            placed.extend(pipeline.entries.iter().map(|entry| key(entry)));
            pipelines.push(pipeline);
        }
    }
    for entry in free.into_iter().filter(|e| !placed.contains(&key(e))) {
        pipelines.push(Pipeline::new(&entry.name, vec![entry]).map_err(Error::Generate)?);
    }
    Ok(pipelines)
}

/// Of the vertex and mesh shaders whose outputs fit, the one whose name is most like the
/// fragment shader's. A tie gives none.
fn partner<'a>(
    fragment: &EntryPoint,
    sources: &[(&'a EntryPoint, Side)],
) -> Option<&'a EntryPoint> {
    let inputs = Side::inputs(fragment);
    let likeness = |name: &str| {
        let same = |(a, b): &(u8, u8)| a == b;
        let start = name.bytes().zip(fragment.name.bytes()).take_while(same);
        let end = name.bytes().rev().zip(fragment.name.bytes().rev());
        (start.count(), end.take_while(same).count())
    };
    let mut fitting: Vec<_> = sources
        .iter()
        .filter(|(_, outputs)| outputs.supplies(&inputs, false))
        .map(|(source, _)| (likeness(&source.name), *source))
        .collect();
    fitting.sort_by_key(|(likeness, _)| *likeness);
    match fitting[..] {
        [.., (second, _), (best, _)] if second == best => None,
        [.., (_, best)] => Some(best),
        [] => None,
    }
}
