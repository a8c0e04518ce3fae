//! The one way from an entry point's interface and the user's values to all that it binds.
//!
//! The result is plain bytes, which a device uploads and the preview sends to the browser.

mod assign;
mod names;
mod slot;
#[cfg(test)]
pub(crate) mod tests;

pub use assign::Assignment;
pub(crate) use names::Part;
pub(crate) use slot::{Kind, Place, Slot};

use crate::data::{Size, example, type_name};
use anyhow::{Result, bail, ensure};
use gpu_kiln::interface::EntryPoint;

/// An example's length, where nothing suggests one.
const SOME_LENGTH: usize = 1024;

/// All that one entry point binds.
#[derive(Clone, Debug, PartialEq)]
pub struct Resources {
    pub(crate) slots: Vec<Slot>,
    /// The set and binding of the report buffer.
    pub(crate) report: Option<(u32, u32)>,
    /// The threads or pixels that it is run for, if that is known.
    pub(crate) threads: Option<Size>,
    /// Whether a workgroup has more than one row.
    has_rows: bool,
}

impl Resources {
    /// The resources with their values. It fails if an input has none.
    pub fn new(
        entry: &EntryPoint,
        assignments: &[Assignment],
        threads: Option<Size>,
    ) -> Result<Self> {
        Self::assigned(entry, assignments, threads)?.complete()
    }

    /// The resources with those values that are given.
    pub(crate) fn assigned(
        entry: &EntryPoint,
        assignments: &[Assignment],
        threads: Option<Size>,
    ) -> Result<Self> {
        let (reports, bindings): (Vec<_>, Vec<_>) =
            entry.bindings.iter().partition(|it| it.is_report_buffer());
        let mut slots = (bindings.into_iter().map(Slot::of_binding)).collect::<Result<Vec<_>>>()?;
        slots.extend(entry.push_constants.iter().map(Slot::of_push_constants));
        slots.extend(entry.spec_constants.iter().map(Slot::of_constant));
        let report = reports.first().map(|it| (it.set, it.binding));
        let mut resources = Self {
            slots,
            report,
            threads,
            has_rows: entry.workgroup_size.is_some_and(|it| it[1] > 1),
        };
        resources.assign_all(assignments)?;
        Ok(resources)
    }

    /// The size of the first image that has one.
    pub(crate) fn image_size(&self) -> Option<Size> {
        let mut images = self.slots.iter().filter(|it| it.format().is_some());
        images.find_map(|it| it.size)
    }

    /// Gives outputs of a known size zeros, and fails if anything else has no value.
    pub(crate) fn complete(mut self) -> Result<Self> {
        // An image that is written is as large as the dispatch, or else as an image that is read.
        let read = self.image_size();
        let mut problems = Vec::new();
        for index in 0..self.slots.len() {
            self.slots[index].zero_output(self.threads.or(read))?;
            let slot = &self.slots[index];
            if let Some(part) = slot.missing_part() {
                problems.push(format!(
                    "`{}` is not set{}",
                    part.path,
                    self.advice(slot, &part)
                ));
            }
            let is_whole =
                !slot.ty().is_some_and(|it| it.is_unsized()) || slot.bytes.len().is_multiple_of(4);
            ensure!(
                is_whole,
                "`{}` has {} bytes, but a buffer's size must be a multiple of 4",
                slot.name,
                slot.bytes.len()
            );
        }
        if !problems.is_empty() {
            bail!("{}", problems.join("\n\nerror: "));
        }
        Ok(self)
    }

    /// The threads that were asked for, or else one for each texel or element of the first output.
    pub fn threads(&self) -> Option<Size> {
        let outputs = || self.slots.iter().filter(|it| it.is_written());
        let of_image = outputs()
            .find(|it| it.format().is_some())
            .and_then(|it| it.size);
        let of_slice = outputs().find_map(|slot| {
            let rows = slot
                .target()
                .filter(|_| slot.ty().is_some_and(|it| it.is_unsized()))?
                .rows();
            let length = Size([(slot.bytes.len() / rows.stride) as u32, 1, 1]);
            Some(slot.size.filter(|_| self.has_rows).unwrap_or(length))
        });
        self.threads.or(of_image).or(of_slice)
    }

    /// The lines that say what `part` of `slot` is, and what it would take.
    fn advice(&self, slot: &Slot, part: &names::Part) -> String {
        let length = self.threads.map(Size::count).unwrap_or_else(|| {
            let lengths = self
                .slots
                .iter()
                .filter(|it| it.ty().is_some_and(|ty| ty.is_unsized()));
            let lengths =
                lengths.filter_map(|it| Some(it.bytes.len() / it.target()?.rows().stride));
            lengths.max().filter(|it| *it > 0).unwrap_or(SOME_LENGTH)
        });
        let example = match (&part.ty, &slot.kind) {
            (Some(ty), _) => example(ty, length),
            (_, Kind::Sampler { .. }) => "nearest,clamp".to_owned(),
            (_, Kind::Image { rank, .. }) => format!("zeros:{}", ["64"; 3][..*rank].join("x")),
            _ => "zeros".to_owned(),
        };
        let assignment = format!("{}={example}", part.path);
        let quote = if assignment.contains([' ', '[', '{']) {
            "'"
        } else {
            ""
        };
        let whole = match (&part.ty, part.path == slot.name) {
            (Some(ty), false) => format!("`{}` has the type `{}`, in ", part.path, type_name(ty)),
            _ => format!("`{}` is ", slot.name),
        };
        format!(
            "\nnote: {whole}{}\nhelp: for example, `--set {quote}{assignment}{quote}`",
            slot.description()
        )
    }
}
