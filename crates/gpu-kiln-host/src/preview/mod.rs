//! Shows a fragment shader, or the image that a compute shader writes.

mod controls;
mod scene;
mod server;

pub use scene::Scene;
pub use server::Server;

use crate::data::{FileKind, Format, Number, Size, Target, write_file};
use crate::device::{Gpu, Memory};
use crate::program::Program;
use crate::resources::{Assignment, Kind, Resources, Slot};
use crate::run::Run;
use anyhow::{Context, Result, ensure};
use controls::Control;
use gpu_kiln::interface::Stage;
use gpu_kiln_report::Reports;
use std::path::Path;

/// The stages that have a picture, the preferred one first.
pub const STAGES: &[Stage] = &[Stage::Fragment, Stage::Compute];

/// The size of a picture that no window and no flag decides.
const DEFAULT_SIZE: Size = Size([800, 450, 1]);

/// What the user chooses.
#[derive(Clone, Debug, Default)]
pub struct Options {
    /// The inputs, and the first values of controls.
    pub set: Vec<Assignment>,
    /// The picture's size. In a browser it is otherwise that of the window.
    pub size: Option<Size>,
    /// The first value of the time, in seconds.
    pub time: f64,
    /// Whether the shader's colours are linear, as for an sRGB surface.
    pub is_linear: bool,
}

/// An entry point's resources as the first frame has them.
struct FirstFrame {
    resources: Resources,
    controls: Vec<Control>,
    size: Size,
    /// Whether nothing but the window decides the size.
    follows_window: bool,
    /// The images that are as large as the picture, as indices of slots.
    resized: Vec<usize>,
    /// The image that a compute shader writes the picture to.
    output: Option<usize>,
}

impl FirstFrame {
    fn new(program: &Program, options: &Options) -> Result<Self> {
        let entry = &program.entry;
        ensure!(
            options.size.is_none_or(|it| it.0[2] == 1),
            "a picture has only a width and a height"
        );
        let mut resources = Resources::assigned(entry, &options.set, None)?;
        let is_picture =
            |it: &Slot| it.is_written() && matches!(it.kind, Kind::Image { rank: 2, .. });
        let output = (entry.stage == Stage::Compute).then(|| {
            resources.slots.iter().position(is_picture).with_context(|| {
                format!("`{}` writes no 2D storage image, so it has no picture\nhelp: `cargo gpu run` shows its buffers", entry.name)
            })
        });
        let output = output.transpose()?;
        // A compute shader's picture is otherwise as large as the image that it reads, as with `run`.
        let read = output.and(resources.image_size());
        let given = (output.and_then(|it| resources.slots[it].size))
            .or(options.size)
            .or(read.filter(|it| it.0[2] == 1));
        let size = given.unwrap_or(DEFAULT_SIZE);
        let mut resized = Vec::from_iter(0..resources.slots.len());
        resized.retain(|index| {
            is_picture(&resources.slots[*index]) && resources.slots[*index].size.is_none()
        });
        for slot in resources.slots.iter_mut().filter(|_| options.is_linear) {
            if let Kind::Image {
                format,
                access: None,
                ..
            } = &mut slot.kind
                && format.name == "Rgba8"
            {
                format.web_name += "-srgb";
            }
        }
        let controls = controls::fill(&mut resources, size, options.time)?;
        resources.threads = Some(size);
        Ok(Self {
            resources: resources.complete()?,
            controls,
            size,
            follows_window: given.is_none(),
            resized,
            output,
        })
    }
}

/// Renders the first frame into a PNG file, unless the shader panics. Returns its panics and prints, and the size.
pub fn render_png(
    gpu: &Gpu,
    program: &Program,
    options: &Options,
    path: &Path,
) -> Result<(Reports, Size)> {
    let FirstFrame {
        resources,
        size,
        output,
        ..
    } = FirstFrame::new(program, options)?;
    let (picture, reports) = match output {
        Some(index) => {
            let run = Run::new(gpu, program, resources)?;
            (run.read(index)?, run.reports)
        }
        None => {
            let memory = Memory::new(gpu, resources)?;
            (
                gpu.draw(program, &memory, size)?,
                memory.reports(gpu, &program.spirv)?,
            )
        }
    };
    if reports.panics.is_empty() {
        write_file(path, &as_png(&picture, options.is_linear)?)?;
    }
    Ok((reports, size))
}

/// The picture as the page shows it: opaque, with one channel as grey, and an integer as 0 to 255.
fn as_png(picture: &Slot, is_linear: bool) -> Result<Vec<u8>> {
    let (format, shown) = picture
        .format()
        .zip(Format::named("Rgba8"))
        .context("it is not an image")?;
    let rows = format.rows();
    let (mut numbers, mut bytes) = (rows.numbers(&picture.bytes), Vec::new());
    while let Some(red) = numbers.next() {
        let mut texel = [
            red,
            if format.channels == 1 {
                red
            } else {
                Number::Int(0)
            },
            Number::Int(0),
            red,
        ];
        texel[2] = texel[1];
        texel[1..format.channels]
            .iter_mut()
            .zip(&mut numbers)
            .for_each(|(own, number)| *own = number);
        bytes.extend(texel[..3].iter().map(|number| {
            let value = number.as_float() / if format.cell.is_float() { 1.0 } else { 255.0 };
            let encoded = match value {
                _ if !is_linear => value,
                ..0.003_130_8 => value * 12.92,
                _ => 1.055 * value.powf(1.0 / 2.4) - 0.055,
            };
            (encoded * 255.0).round() as u8
        }));
        bytes.push(u8::MAX);
    }
    FileKind::Png.encode(Target::Image(&shown, 2), &bytes, picture.size)
}
