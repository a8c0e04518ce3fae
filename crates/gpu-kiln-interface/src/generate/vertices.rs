//! Writes a pipeline's vertex and instance structs, and the layouts of their buffers.

use std::collections::BTreeSet;

use super::Generator;
use super::pipeline::Declared;
use super::settings::selects;
use super::text::{Case, emit};
use crate::stages::slots;
use crate::{EntryPoint, Error, Stage, Varying};

/// One of a pipeline's vertex buffers.
pub(super) struct VertexBuffer {
    /// The name of its element in the pipeline's module: `Vertex` or `Instance`.
    pub alias: &'static str,
    /// Whether other vertex shaders have inputs of the same types.
    pub is_shared: bool,
}

impl Generator<'_> {
    /// Returns the elements of the layout's `vertex_buffers`.
    pub fn vertex_buffers(
        &mut self,
        entry: &EntryPoint,
        declared: &mut Declared,
    ) -> Result<String, Error> {
        let mut layout = String::new();
        for (alias, per_instance) in [("Vertex", false), ("Instance", true)] {
            let inputs = self.inputs(entry, per_instance);
            if inputs.is_empty() {
                continue;
            }
            let members: Vec<_> = inputs.iter().map(|i| (i.name.as_str(), &i.ty)).collect();
            let name = format!("{} {alias}", entry.name.replace("::", " "));
            let (host, offsets) = self
                .types
                .packed(&Case::Camel.apply(&name, "Entry"), &members)?;
            emit!(self.out, "/// The inputs for one {}.", alias.to_lowercase());
            emit!(self.out, "pub type {alias} = {};\n", host.path());
            let is_shared = self.share(&inputs, per_instance, host.path());
            declared
                .vertex_buffers
                .push(VertexBuffer { alias, is_shared });

            let stride = host.size;
            layout += &format!(
                "\nrt::VertexLayout {{\nstride: {stride},\nper_instance: {per_instance},\nattributes: &[\n"
            );
            for (input, start) in inputs.iter().zip(offsets) {
                for slot in slots(&input.ty, input.location) {
                    let (location, scalar, length) = (slot.location, slot.scalar, slot.length);
                    let offset = start + slot.offset;
                    layout += &format!(
                        "rt::VertexAttribute {{ location: {location}, offset: {offset}, \
                         scalar: rt::Scalar::{scalar:?}, length: {length} }},\n"
                    );
                }
            }
            layout += "],\n},";
        }
        Ok(if layout.is_empty() {
            layout
        } else {
            layout + "\n"
        })
    }

    fn inputs<'e>(&self, entry: &'e EntryPoint, per_instance: bool) -> Vec<&'e Varying> {
        let keys = &self.options.instance_inputs;
        let is_instance = |input: &Varying| keys.iter().any(|key| selects(key, entry, &input.name));
        entry
            .inputs
            .iter()
            .filter(|input| is_instance(input) == per_instance)
            .collect()
    }

    /// If several vertex shaders have inputs of these types, marks the struct at `path` as having
    /// their layout, and returns true.
    ///
    /// Each vertex shader keeps a struct of its own, because a host may implement a trait for each.
    fn share(&mut self, inputs: &[&Varying], per_instance: bool, path: String) -> bool {
        let entries = self.interface.entry_points.iter().enumerate();
        let vertex_shaders = entries.filter(|(_, other)| other.stage == Stage::Vertex);
        let mut alike = vertex_shaders.filter(|(_, other)| {
            let theirs = self.inputs(other, per_instance).into_iter();
            theirs.map(|it| &it.ty).eq(inputs.iter().map(|it| &it.ty))
        });
        let (Some((first, _)), Some(_)) = (alike.next(), alike.next()) else {
            return false;
        };
        let (layout, marked) = self
            .vertex_layouts
            .entry((first, per_instance))
            .or_insert_with(|| (path.clone(), BTreeSet::new()));
        if marked.insert(path.clone()) {
            emit!(
                self.out,
                "impl rt::VertexInputs for {path} {{\ntype Layout = {layout};\n}}\n"
            );
        }
        true
    }
}
