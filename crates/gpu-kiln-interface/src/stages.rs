//! How the variables of one stage meet those of the next.

use crate::{EntryPoint, Scalar, Stage, Type, Varying};

/// More locations than any device has. Flattening stops here.
pub(crate) const MAX_SLOTS: usize = 256;

/// A scalar or vector inside an input or output.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Slot {
    pub location: u32,
    /// Bytes from the start of the variable.
    pub offset: u32,
    pub scalar: Scalar,
    pub length: u32,
}

impl Varying {
    /// How many locations there are up to the last that `varyings` take.
    #[doc(hidden)]
    pub fn locations_of(varyings: &[Self]) -> u32 {
        let slots = varyings.iter().flat_map(|it| slots(&it.ty, it.location));
        let last = slots.map(|slot| slot.location).max();
        last.map_or(0, |last| last.saturating_add(1))
    }
}

impl EntryPoint {
    /// The variables between the vertex and fragment stages, as WebGPU counts them.
    #[doc(hidden)]
    pub fn inter_stage_variables(&self) -> u32 {
        let varyings = match self.stage {
            Stage::Vertex => &self.outputs,
            Stage::Fragment => &self.inputs,
            _ => return 0,
        };
        Varying::locations_of(varyings).saturating_add(self.usage.built_in_variables)
    }
}

/// Splits a type that starts at `location` into its scalars and vectors.
pub(crate) fn slots(ty: &Type, location: u32) -> Vec<Slot> {
    fn add(ty: &Type, offset: u32, next: &mut u32, out: &mut Vec<Slot>) {
        let mut repeat = |element: &Type, count: u32, stride: u32| {
            for index in 0..count {
                let before = out.len();
                let start = offset.saturating_add(index.saturating_mul(stride));
                add(element, start, next, out);
                if out.len() == before {
                    break;
                }
            }
        };
        let (scalar, length) = match *ty {
            Type::Scalar { scalar } => (scalar, 1),
            Type::Vector { scalar, length } => (scalar, length),
            Type::Matrix {
                scalar,
                columns,
                rows: length,
                stride,
                ..
            } => return repeat(&Type::Vector { scalar, length }, columns, stride),
            Type::Array {
                ref element,
                length,
                stride,
            } => return repeat(element, length.unwrap_or(0), stride),
            Type::Struct { ref fields, .. } => {
                for field in fields {
                    add(&field.ty, offset.saturating_add(field.offset), next, out);
                }
                return;
            }
        };
        if out.len() < MAX_SLOTS {
            out.push(Slot {
                location: *next,
                offset,
                scalar,
                length,
            });
            *next = next.saturating_add((scalar.size() * length).div_ceil(16));
        }
    }
    let mut out = Vec::new();
    add(ty, 0, &mut { location }, &mut out);
    out
}

/// Whether the outputs of `producer` can go straight to `consumer`.
pub(crate) fn precedes(producer: Stage, consumer: Stage) -> bool {
    use Stage::*;
    matches!(
        (producer, consumer),
        (Vertex, TessellationControl)
            | (TessellationControl, TessellationEvaluation)
            | (Vertex | TessellationEvaluation, Geometry)
            | (Vertex | TessellationEvaluation | Geometry | Mesh, Fragment)
    )
}

/// All inputs, or all outputs, of an entry point, in the form in which Vulkan matches them.
#[derive(Debug, PartialEq)]
pub(crate) struct Side(Vec<(Slot, Vec<String>)>);

impl Side {
    pub fn inputs(entry: &EntryPoint) -> Self {
        use Stage::*;
        let arrayed = [TessellationControl, TessellationEvaluation, Geometry];
        Self::new(&entry.inputs, arrayed.contains(&entry.stage))
    }

    pub fn outputs(entry: &EntryPoint) -> Self {
        let arrayed = [Stage::TessellationControl, Stage::Mesh];
        Self::new(&entry.outputs, arrayed.contains(&entry.stage))
    }

    /// An `arrayed` stage has an outer array, with an element for each vertex.
    fn new(varyings: &[Varying], arrayed: bool) -> Self {
        let mut side = Vec::new();
        for varying in varyings.iter().take(MAX_SLOTS) {
            let has = |decoration| varying.decorations.contains(decoration);
            let ty = match &varying.ty {
                Type::Array { element, .. } if arrayed && !has("Patch") || has("PerVertexKHR") => {
                    element
                }
                other => other,
            };
            // Interpolation is the business of the fragment shader alone.
            let matched = |d: &&String| d.starts_with("Component") || d.starts_with("PerPrim");
            let decorations = varying.decorations.iter().filter(matched);
            let decorations: Vec<_> = decorations.take(2).cloned().collect();
            for slot in slots(ty, varying.location) {
                side.push((Slot { offset: 0, ..slot }, decorations.clone()));
            }
            side.truncate(MAX_SLOTS);
        }
        Self(side)
    }

    /// Whether these outputs give each of the `inputs`. Some devices accept an output vector that
    /// is longer than the input, and `exactly` rules that out.
    pub fn supplies(&self, inputs: &Side, exactly: bool) -> bool {
        inputs.0.iter().all(|(input, wanted)| {
            self.0.iter().any(|(output, given)| {
                (output.location, output.scalar, given) == (input.location, input.scalar, wanted)
                    && (output.length == input.length || !exactly && output.length > input.length)
            })
        })
    }
}
