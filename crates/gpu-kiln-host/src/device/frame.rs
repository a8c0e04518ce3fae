//! Draws a fragment shader over a whole picture.

use super::pipeline::Parts;
use super::upload::texture_descriptor;
use super::{Gpu, Memory};
use crate::data::{Format, Size, type_name};
use crate::program::Program;
use crate::resources::Slot;
use anyhow::{Context, Result, bail};
use gpu_kiln::interface::{EntryPoint, Scalar, Type, Varying};

fn numbers(varying: &Varying) -> Option<(Scalar, u32)> {
    match varying.ty {
        Type::Scalar { scalar } => Some((scalar, 1)),
        Type::Vector { scalar, length } => Some((scalar, length)),
        _ => None,
    }
}

/// The location of a fragment shader's first output, and a format that holds it exactly.
pub(crate) fn output_format(entry: &EntryPoint) -> Result<(u32, Format)> {
    let name = &entry.name;
    let output = (entry.outputs.first()).with_context(|| {
        format!("`{name}` has no colour output\nhelp: give it a parameter `colour: &mut Vec4`")
    })?;
    let format = numbers(output).and_then(|(scalar, length)| Format::holding(scalar, length));
    let format = format.with_context(|| {
        format!(
            "no picture holds `{}`, which is a `{}`\nhelp: make it a `Vec4`",
            output.name,
            type_name(&output.ty)
        )
    })?;
    Ok((output.location, format))
}

/// The WGSL of a vertex shader `main` that covers the picture with one triangle. Each of the fragment
/// shader's float inputs gets `(u, v, 0, 1)`, from `(0, 0)` at the top left to `(1, 1)`. An integer is 0.
pub(crate) fn triangle(entry: &EntryPoint) -> Result<String> {
    let (mut fields, mut values) = (String::new(), String::new());
    for input in &entry.inputs {
        let Some((scalar @ (Scalar::F32 | Scalar::U32 | Scalar::I32), length)) = numbers(input)
        else {
            bail!(
                "the input `{}` is a `{}`, but the full-screen triangle has only numbers and vectors",
                input.name,
                type_name(&input.ty)
            );
        };
        let has = |decoration| input.decorations.contains(decoration);
        let kind = if has("NoPerspective") {
            "linear"
        } else {
            "perspective"
        };
        let interpolation = match () {
            () if has("Flat") || scalar != Scalar::F32 => "flat".to_owned(),
            () if has("Centroid") => format!("{kind}, centroid"),
            () if has("Sample") => format!("{kind}, sample"),
            () => format!("{kind}, center"),
        };
        let ty = if length == 1 {
            scalar.to_string()
        } else {
            format!("vec{length}<{scalar}>")
        };
        fields += &format!(
            "@location({0}) @interpolate({interpolation}) at_{0}: {ty}, ",
            input.location
        );
        values += &match scalar {
            Scalar::F32 => format!(", vec4f(uv, 0.0, 1.0).{}", &"xyzw"[..length as usize]),
            _ => format!(", {ty}()"),
        };
    }
    Ok(format!(
        "struct Corner {{ @builtin(position) position: vec4f, {fields}}}\n\
         @vertex fn main(@builtin(vertex_index) index: u32) -> Corner {{\n\
         let uv = vec2f(f32(index & 1), f32(index >> 1)) * 2.0;\n\
         return Corner(vec4f(uv.x * 2.0 - 1.0, 1.0 - uv.y * 2.0, 0.0, 1.0){values});\n}}"
    ))
}

impl Gpu {
    /// The picture that a fragment shader draws.
    pub(crate) fn draw(&self, program: &Program, memory: &Memory, size: Size) -> Result<Slot> {
        let (entry, parts) = (&program.entry, Parts::new(self, program, memory)?);
        let ((location, format), source) = (output_format(entry)?, triangle(entry)?);
        let descriptor =
            texture_descriptor(&format, size, 2, wgpu::TextureUsages::RENDER_ATTACHMENT)?;
        let (texture, pipeline) = self.checked(|| {
            let source = wgpu::ShaderSource::Wgsl(source.into());
            let vertex = (self.device).create_shader_module(wgpu::ShaderModuleDescriptor {
                label: None,
                source,
            });
            let pipeline = self
                .device
                .create_render_pipeline(&wgpu::RenderPipelineDescriptor {
                    label: Some(&entry.name),
                    layout: Some(&parts.layout),
                    vertex: wgpu::VertexState {
                        module: &vertex,
                        entry_point: None,
                        compilation_options: Default::default(),
                        buffers: &[],
                    },
                    fragment: Some(wgpu::FragmentState {
                        module: &parts.module,
                        entry_point: Some(&entry.name),
                        compilation_options: Default::default(),
                        targets: &only_at(location, descriptor.format.into()),
                    }),
                    primitive: Default::default(),
                    depth_stencil: None,
                    multisample: Default::default(),
                    multiview_mask: None,
                    cache: None,
                });
            (self.device.create_texture(&descriptor), pipeline)
        })?;
        self.submit(|encoder| {
            let view = &texture.create_view(&Default::default());
            let attachment = wgpu::RenderPassColorAttachment {
                view,
                depth_slice: None,
                resolve_target: None,
                ops: Default::default(),
            };
            let mut pass = encoder.begin_render_pass(&wgpu::RenderPassDescriptor {
                color_attachments: &only_at(location, attachment),
                ..Default::default()
            });
            pass.set_pipeline(&pipeline);
            for (number, group) in &parts.groups {
                pass.set_bind_group(*number, group, &[]);
            }
            if !parts.immediates.is_empty() {
                pass.set_immediates(0, &parts.immediates);
            }
            pass.draw(0..3, 0..1);
        })?;
        Ok(Slot::of_picture(
            &entry.name,
            format,
            size,
            self.read_texture(&texture)?,
        ))
    }
}

/// A list of colour targets that has only `value`.
fn only_at<T>(location: u32, value: T) -> Vec<Option<T>> {
    Vec::from_iter((0..location.min(32)).map(|_| None).chain([Some(value)]))
}
