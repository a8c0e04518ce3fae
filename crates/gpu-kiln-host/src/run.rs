//! Dispatches a compute shader once.

use crate::data::{FileKind, Size, start_of, type_name, write_file};
use crate::device::{Gpu, Kernel, Memory};
use crate::program::Program;
use crate::resources::{Assignment, Resources, Slot};
use anyhow::{Context, Result, ensure};
use gpu_kiln_report::Reports;
use std::path::PathBuf;

/// How many texels of an image are shown.
const SHOWN_TEXELS: usize = 4;

/// A finished dispatch.
pub struct Run<'a> {
    gpu: &'a Gpu,
    memory: Memory,
    /// The threads that it had.
    pub threads: Size,
    /// Its panics and prints.
    pub reports: Reports,
}

/// One `--save NAME=FILE`, which is known to fit the resources.
pub struct Save {
    index: usize,
    kind: FileKind,
    size: Option<Size>,
    /// The file.
    pub path: PathBuf,
}

impl Save {
    /// Checks that the resource can be written to such a file, before any time is spent on the run.
    pub fn new(resources: &Resources, assignment: &Assignment) -> Result<Self> {
        let (name, path) = (&assignment.name, assignment.path());
        let index = resources.index_of(name)?;
        let slot = &resources.slots[index];
        let check = || {
            let kind =
                FileKind::of(&path).context("the file must be a `.npy`, `.png` or `.bin`")?;
            let rows = slot.target().context("a sampler holds nothing")?.rows();
            // A buffer takes a width and height from whatever else has as many elements.
            let sizes = (resources.slots.iter().map(|it| it.size)).chain([resources.threads()]);
            let fits = |it: &Size| it.0[1] > 1 && it.count() * rows.stride == slot.bytes.len();
            let own = slot
                .size
                .filter(|it| it.0[1] > 1 || slot.format().is_some());
            let size = own.or(sizes.flatten().find(fits));
            ensure!(
                kind != FileKind::Png || size.is_some(),
                "it has no width and height: give them, as in `--set {name}=zeros:640x480`"
            );
            Ok(Self {
                index,
                kind,
                size,
                path: path.clone(),
            })
        };
        check().with_context(|| format!("cannot save `{name}` as `{}`", path.display()))
    }
}

impl<'a> Run<'a> {
    /// Dispatches the program, and waits for it.
    pub fn new(gpu: &'a Gpu, program: &Program, resources: Resources) -> Result<Self> {
        let memory = Memory::new(gpu, resources)?;
        let kernel = Kernel::new(gpu, program, &memory)?;
        gpu.submit(|encoder| kernel.dispatch(encoder, None))?;
        let reports = memory.reports(gpu, &program.spirv)?;
        Ok(Self {
            gpu,
            memory,
            threads: kernel.threads,
            reports,
        })
    }

    pub(crate) fn read(&self, index: usize) -> Result<Slot> {
        self.memory.read(self.gpu, index)
    }

    /// All that the shader may have written.
    pub(crate) fn outputs(&self) -> Result<Vec<Slot>> {
        let slots = self.memory.resources.slots.iter().enumerate();
        (slots
            .filter(|(_, it)| it.is_written())
            .map(|(index, _)| self.read(index)))
        .collect()
    }

    /// The start of each output, as its Rust type.
    pub fn describe(&self) -> Result<Vec<String>> {
        Ok(Vec::from_iter(self.outputs()?.iter().map(describe)))
    }

    /// Writes one resource to its file.
    pub fn save(&self, save: &Save) -> Result<()> {
        let slot = self.read(save.index)?;
        let encoded = slot
            .target()
            .map(|it| save.kind.encode(it, &slot.bytes, save.size));
        let written = encoded
            .transpose()
            .and_then(|it| write_file(&save.path, &it.unwrap_or_default()));
        written.with_context(|| {
            format!(
                "could not save `{}` as `{}`",
                slot.name,
                save.path.display()
            )
        })
    }
}

fn describe(slot: &Slot) -> String {
    let (name, bytes) = (&slot.name, &slot.bytes);
    if let Some(ty) = slot.ty() {
        return format!("{name}: {} = {}", type_name(ty), start_of(ty, bytes));
    }
    let Some((format, size)) = slot.format().zip(slot.size) else {
        return name.clone();
    };
    let rows = format.rows();
    let mut texels = Vec::from_iter(bytes.chunks(rows.stride).take(SHOWN_TEXELS).map(|texel| {
        format!(
            "[{}]",
            Vec::from_iter(
                rows.cells
                    .iter()
                    .map(|(offset, cell)| cell.show(&texel[*offset..]))
            )
            .join(", ")
        )
    }));
    texels.extend((size.count() > SHOWN_TEXELS).then(|| format!("… {} in all", size.count())));
    format!(
        "{name}: {size} {} = [{}]",
        format.name.to_lowercase(),
        texels.join(", ")
    )
}
