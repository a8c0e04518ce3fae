//! The place of the buffer that `shader-panic-strategy = "report"` adds to an interface.

use gpu_kiln_report::{BINDING_NAME, layout};

use crate::{Access, Binding, Count, EntryPoint, Error, Interface, Resource, Scalar, Stage, Type};

/// The highest binding number that WebGPU and wgpu allow by default, and so the least likely to be taken.
const LAST_BINDING: u32 = 999;

impl Interface {
    /// Gives each compute and fragment shader the report buffer, whether it can panic or not, so that an
    /// edit never changes the layout. The buffer joins the entry point's first set, which the host binds
    /// anyway.
    #[doc(hidden)]
    pub fn add_report_buffers(&mut self) -> Result<(), Error> {
        let all = self.entry_points.iter().flat_map(|entry| &entry.bindings);
        let taken: Vec<u32> = all.map(|binding| binding.binding).collect();
        let Some(binding) = (0..=LAST_BINDING).rfind(|number| !taken.contains(number)) else {
            return Err(Error::Unsupported(format!(
                "the report buffer: every binding number up to {LAST_BINDING} is taken"
            )));
        };
        // A fragment shader with no set of its own joins that of the vertex shaders.
        let vertex = (self.entry_points.iter()).filter(|entry| entry.stage == Stage::Vertex);
        let vertex_set = vertex.filter_map(first_set).min();
        for entry in &mut self.entry_points {
            entry.usage.debug_printf = false;
            let set = match entry.stage {
                Stage::Compute => first_set(entry),
                Stage::Fragment => first_set(entry).or(vertex_set),
                _ => continue,
            };
            entry.bindings.push(buffer(set.unwrap_or(0), binding));
            entry.bindings.sort_by_key(|it| (it.set, it.binding));
        }
        self.extensions.remove("SPV_KHR_non_semantic_info");
        Ok(())
    }

    /// The interface as the source declares it, without report buffers.
    #[doc(hidden)]
    pub fn without_report_buffers(&self) -> Self {
        let mut declared = self.clone();
        for entry in &mut declared.entry_points {
            entry.bindings.retain(|it| !it.is_report_buffer());
        }
        declared
    }
}

impl Binding {
    /// Whether this is the buffer that `shader-panic-strategy = "report"` adds.
    pub fn is_report_buffer(&self) -> bool {
        self.name == BINDING_NAME && *self == buffer(self.set, self.binding)
    }
}

fn first_set(entry: &EntryPoint) -> Option<u32> {
    entry.bindings.iter().map(|binding| binding.set).min()
}

fn buffer(set: u32, binding: u32) -> Binding {
    Binding {
        set,
        binding,
        name: BINDING_NAME.to_owned(),
        count: Count::Single,
        resource: Resource::StorageBuffer {
            access: Access::ReadWrite,
            ty: Type::Array {
                length: Some(layout::WORDS),
                stride: 4,
                element: Box::new(Type::Scalar {
                    scalar: Scalar::U32,
                }),
            },
        },
    }
}
