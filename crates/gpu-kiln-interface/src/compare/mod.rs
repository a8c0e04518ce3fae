//! Whether an app that was built against one interface can run a shader that has another.

mod links;
mod pairing;
mod types;

use std::collections::HashSet;
use std::fmt;

use self::pairing::{Pair, pair};
use crate::table::{decorated, printable};
use crate::{
    Binding, Block, Count, EntryPoint, Interface, Resource, SpecConstant, Stage, Type, Usage,
    Varying,
};

impl Interface {
    /// Why an app that was built against `self` cannot take a shader that has the interface
    /// `new`. An empty list means that it can.
    pub fn incompatibilities(&self, new: &Interface) -> Vec<Incompatibility> {
        let structs = self.structs().into_iter();
        let mut report = Report {
            found: Vec::new(),
            entry: None,
            struct_names: structs.map(Type::to_string).collect(),
        };
        for old in &self.entry_points {
            report.entry = Some((old.stage, old.name.clone()));
            match new.entry_point(old.stage, &old.name) {
                Some(new) if new == old => {}
                Some(new) => report.entry_point(old, new),
                None => report.missing(old, new),
            }
        }
        report.links(self, new);

        report.entry = None;
        let allowed = &self.capabilities | &self.configured_capabilities;
        for capability in new.capabilities.difference(&allowed) {
            let summary = "a new capability is needed";
            report.add(summary, &Place::default(), "not needed", capability);
        }
        report.found
    }
}

/// One change that would make an app's buffers, layouts, pipelines or dispatches wrong.
/// It displays like a compiler error.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Incompatibility {
    /// The change in a few words, such as `a field was added`.
    pub summary: String,
    /// The stage and name of the entry point, unless the whole shader is meant.
    pub entry_point: Option<(Stage, String)>,
    /// Where the variable is bound, such as `set 0, binding 1`; or empty.
    pub slot: String,
    /// The variable and the field within it, such as `lights[].colour`; or empty.
    pub path: String,
    /// What the app was built against.
    pub was: String,
    /// What the shader has now.
    pub now: String,
}

impl fmt::Display for Incompatibility {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut place = Vec::new();
        if let Some((stage, name)) = &self.entry_point {
            place.push(format!("{stage} entry point `{name}`"));
        }
        if !self.slot.is_empty() {
            place.push(self.slot.clone());
        }
        if !self.path.is_empty() {
            place.push(format!("`{}`", self.path));
        }
        writeln!(f, "error: {}", self.summary)?;
        if !place.is_empty() {
            writeln!(f, "  --> {}", printable(&place.join(", ")))?;
        }
        writeln!(f, "   = was: {}", printable(&self.was))?;
        writeln!(f, "   = now: {}", printable(&self.now))?;
        write!(f, "   = help: rebuild the app")
    }
}

#[derive(Default)]
struct Place {
    slot: String,
    path: String,
}

impl Place {
    fn new(slot: impl Into<String>, path: &str) -> Self {
        Self {
            slot: slot.into(),
            path: path.into(),
        }
    }

    fn join(&self, step: &str) -> Self {
        Self::new(&self.slot, &format!("{}{step}", self.path))
    }
}

struct Report {
    found: Vec<Incompatibility>,
    entry: Option<(Stage, String)>,
    /// The names of the old interface's structs.
    struct_names: HashSet<String>,
}

impl Report {
    fn add(&mut self, summary: &str, at: &Place, was: impl fmt::Display, now: impl fmt::Display) {
        self.found.push(Incompatibility {
            summary: summary.into(),
            entry_point: self.entry.clone(),
            slot: at.slot.clone(),
            path: at.path.clone(),
            was: was.to_string(),
            now: now.to_string(),
        });
    }

    fn missing(&mut self, old: &EntryPoint, new: &Interface) {
        let at = &Place::default();
        match new.entry_points.iter().find(|new| new.name == old.name) {
            Some(new) => self.add("an entry point's stage changed", at, old.stage, new.stage),
            None => self.add("an entry point was removed", at, "present", "absent"),
        }
    }

    fn entry_point(&mut self, old: &EntryPoint, new: &EntryPoint) {
        let at = &Place::default();
        if old.workgroup_size != new.workgroup_size {
            let [was, now] = [old, new].map(|entry| match entry.workgroup_size {
                Some([x, y, z]) => format!("{x} x {y} x {z}"),
                None => "none".into(),
            });
            self.add("the workgroup size changed", at, was, now);
        }
        let [was, now] = [old, new].map(|entry| {
            let mut modes = entry.modes.iter().map(String::as_str);
            let primitive = modes.find(|mode| mode.starts_with("Input") || *mode == "Triangles");
            primitive.unwrap_or("none")
        });
        if old.stage == Stage::Geometry && was != now {
            self.add("the input primitive changed", at, was, now);
        }

        self.bindings(old, new);
        self.block("push constants", &old.push_constants, &new.push_constants);
        self.block("shader record", &old.shader_record, &new.shader_record);
        self.constants(&old.spec_constants, &new.spec_constants);
        match old.stage {
            Stage::Vertex => self.varyings("vertex input", &old.inputs, &new.inputs),
            Stage::Fragment => self.varyings("colour output", &old.outputs, &new.outputs),
            _ => {}
        }
    }

    fn bindings(&mut self, old: &EntryPoint, new: &EntryPoint) {
        let usages = [&old.usage, &new.usage];
        let slot = |b: &Binding| format!("set {}, binding {}", b.set, b.binding);
        let at = |b: &Binding| Place::new(slot(b), &b.name);
        for pair in pair(&old.bindings, &new.bindings, |b| {
            (&b.name, (b.set, b.binding))
        }) {
            match pair {
                Pair::Removed(_) => {}
                Pair::Added(b) => self.add("a binding was added", &at(b), "absent", &b.resource),
                Pair::Moved(old, new) => {
                    self.add("a binding moved", &at(new), slot(old), slot(new));
                }
                Pair::Kept(old, new) => self.binding(&at(new), old, new, usages),
            }
        }
    }

    fn binding(&mut self, at: &Place, old: &Binding, new: &Binding, usages: [&Usage; 2]) {
        let is_used = !usages[1].unused.contains(&new.slot());
        // The other way round, the old interface may be one that records no usage.
        if usages.map(|usage| usage.comparison.contains(&new.slot())) == [true, false]
            && is_used
            && new.resource == Resource::Sampler
        {
            self.add("a sampler's use changed", at, "compares depths", "samples");
        }
        if old.count != new.count {
            let [was, now] = [old, new].map(|binding| match binding.count {
                Count::Single => "one descriptor".into(),
                Count::Array(length) => format!("an array of {length}"),
                Count::Unbounded => "a runtime-sized array".into(),
            });
            self.add("the number of descriptors changed", at, was, now);
        }
        let (old, new) = (&old.resource, &new.resource);
        match (old.buffer_type(), new.buffer_type()) {
            (Some(was), Some(now)) if old.kind() == new.kind() => self.types(at, was, now),
            _ if old.to_string() == new.to_string() => {}
            _ => return self.add("a binding's type changed", at, old, new),
        }
        let (was, now) = (old.access(), new.access());
        if is_used && was.union(now) != was {
            self.add("a binding's access widened", at, was, now);
        }
    }

    fn block(&mut self, what: &str, old: &Option<Block>, new: &Option<Block>) {
        let summary = format!("the {what} changed");
        let at = |block: &Block| Place::new(what, &block.name);
        match (old, new) {
            (Some(old), Some(new)) => self.types(&at(new), &old.ty, &new.ty),
            (Some(old), None) => self.add(&summary, &at(old), &old.ty, "absent"),
            (None, Some(new)) => self.add(&summary, &at(new), "absent", &new.ty),
            (None, None) => {}
        }
    }

    fn constants(&mut self, old: &[SpecConstant], new: &[SpecConstant]) {
        let id = |c: &SpecConstant| format!("id {}", c.id);
        for pair in pair(old, new, |c| (&c.name, (c.id, 0))) {
            let (change, constant, was, now) = match pair {
                Pair::Removed(c) => (" was removed", c, c.ty.to_string(), "absent".into()),
                Pair::Added(c) => (" was added", c, "absent".into(), c.ty.to_string()),
                Pair::Moved(old, new) => ("'s id changed", new, id(old), id(new)),
                Pair::Kept(old, new) if old.ty == new.ty => continue,
                Pair::Kept(old, c) => ("'s type changed", c, old.ty.to_string(), c.ty.to_string()),
            };
            let at = Place::new(id(constant), &constant.name);
            self.add(&format!("a specialisation constant{change}"), &at, was, now);
        }
    }

    /// Vertex inputs and colour outputs, which the app's pipeline describes.
    fn varyings(&mut self, what: &str, old: &[Varying], new: &[Varying]) {
        let slot = |v: &Varying| format!("location {}", v.location);
        let at = |v: &Varying| Place::new(slot(v), &v.name);
        for pair in pair(old, new, |v| (&v.name, (v.location, 0))) {
            let (change, varying, was, now) = match pair {
                Pair::Removed(v) => ("was removed", v, decorated(v), "absent".into()),
                Pair::Added(v) => ("was added", v, "absent".into(), decorated(v)),
                Pair::Moved(old, new) => ("moved", new, slot(old), slot(new)),
                Pair::Kept(old, new) if old.decorations != new.decorations => {
                    ("changed", new, decorated(old), decorated(new))
                }
                Pair::Kept(old, new) => {
                    self.types(&at(new), &old.ty, &new.ty);
                    continue;
                }
            };
            self.add(&format!("a {what} {change}"), &at(varying), was, now);
        }
    }
}
