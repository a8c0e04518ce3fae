//! The settings that name variables.

use super::grouping::Shared;
use crate::{BindingOptions, Count, EntryPoint, Error, Interface, Resource, Stage};

/// Whether `key` names this variable, alone or after its entry point.
pub(super) fn selects(key: &str, entry: &EntryPoint, variable: &str) -> bool {
    key == variable || key.rsplit_once("::") == Some((&entry.name, variable))
}

impl Shared<'_> {
    pub fn is(&self, key: &str) -> bool {
        let mut users = self.users.iter();
        users.any(|(entry, name)| selects(key, entry, name))
    }

    pub fn is_in(&self, keys: &[String]) -> bool {
        keys.iter().any(|key| self.is(key))
    }
}

/// Refuses a setting that names nothing that it could apply to.
pub(super) fn check(interface: &Interface, options: &BindingOptions) -> Result<(), Error> {
    let entries = || interface.entry_points.iter();
    let bindings = |applies: fn(&Resource, Count) -> bool| {
        let all = entries().flat_map(|entry| entry.bindings.iter().map(move |b| (entry, b)));
        let fitting = all.filter(|(_, b)| applies(&b.resource, b.count));
        fitting.map(|(entry, b)| (entry, &b.name)).collect()
    };
    let inputs = entries()
        .filter(|entry| entry.stage == Stage::Vertex)
        .flat_map(|entry| entry.inputs.iter().map(move |input| (entry, &input.name)));
    let arrays: Vec<_> = options.array_lengths.keys().cloned().collect();
    let settings: [(_, _, _, Vec<_>); 5] = [
        (
            "dynamic-offsets",
            &options.dynamic_offsets,
            "single buffers",
            bindings(|resource, count| resource.buffer_type().is_some() && count == Count::Single),
        ),
        (
            "non-filtering",
            &options.non_filtering,
            "sampled images and samplers",
            bindings(|r, _| matches!(r, Resource::SampledImage { .. } | Resource::Sampler)),
        ),
        (
            "comparison-samplers",
            &options.comparison_samplers,
            "samplers",
            bindings(|resource, _| *resource == Resource::Sampler),
        ),
        (
            "array-lengths",
            &arrays,
            "runtime-sized arrays of descriptors",
            bindings(|_, count| count == Count::Unbounded),
        ),
        (
            "instance-inputs",
            &options.instance_inputs,
            "vertex inputs",
            inputs.collect(),
        ),
    ];
    for (key, names, what, variables) in settings {
        for name in names {
            if !variables.iter().any(|(entry, it)| selects(name, entry, it)) {
                let mut known: Vec<_> = variables.iter().map(|(_, name)| name).collect();
                known.sort();
                known.dedup();
                let problem = format!("{name:?} is not one of the shader's {what}: {known:?}");
                return Err(Error::Setting { key, problem });
            }
        }
    }
    for (name, length) in &options.array_lengths {
        if *length == 0 {
            let key = "array-lengths";
            let problem = format!("the length of {name:?} must be at least 1");
            return Err(Error::Setting { key, problem });
        }
    }
    Ok(())
}
