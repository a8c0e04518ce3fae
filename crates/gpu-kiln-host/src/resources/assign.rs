//! Carries out `--set NAME=VALUE`.

use super::names::{self, Part};
use super::{Kind, Resources, Slot};
use crate::data::{Format, Source, Target};
use anyhow::{Context, Result, anyhow, bail, ensure};
use std::path::PathBuf;

/// One `NAME=VALUE`.
#[derive(Clone, Debug)]
pub struct Assignment {
    /// A binding, the push constants, a specialisation constant, or a field of one of them.
    pub name: String,
    /// A literal, `zeros:N`, `random:N` or a file.
    pub value: String,
    /// The folder that a file's path starts from.
    pub dir: PathBuf,
}

impl std::str::FromStr for Assignment {
    type Err = anyhow::Error;

    fn from_str(text: &str) -> Result<Self> {
        let (name, value) = text.split_once('=').context("it must be `NAME=VALUE`")?;
        Ok(Self {
            name: name.trim().to_owned(),
            value: value.trim().to_owned(),
            dir: PathBuf::new(),
        })
    }
}

impl Assignment {
    /// The file that the value names, if it names one.
    pub(crate) fn path(&self) -> PathBuf {
        // A shell does not expand the `~` in `NAME=~/file`.
        let home = std::env::home_dir().zip(self.value.strip_prefix("~/"));
        home.map_or_else(
            || self.dir.join(&self.value),
            |(home, rest)| home.join(rest),
        )
    }
}

impl Resources {
    /// A field's value wins over that of the whole, and else the later.
    pub(super) fn assign_all(&mut self, assignments: &[Assignment]) -> Result<()> {
        let starts = assignments
            .iter()
            .map(|it| Ok((names::start(&self.slots, &it.name)?, it)));
        let mut all = starts.collect::<Result<Vec<_>>>()?;
        all.sort_by_key(|((_, part, steps), _)| part.path.matches('.').count() + steps.len());
        for ((index, part, steps), assignment) in all {
            let part = names::follow(&self.slots[index], part, &steps)?;
            assign(&mut self.slots[index], &part, assignment).map_err(|error| {
                let advice = self.advice(&self.slots[index], &part);
                anyhow!(
                    "`{:.60}` does not fit `{}`: {error:#}{advice}",
                    assignment.value,
                    part.path
                )
            })?;
        }
        Ok(())
    }

    /// The index of the whole slot that is called `name`.
    pub(crate) fn index_of(&self, name: &str) -> Result<usize> {
        let (index, part, steps) = names::start(&self.slots, name)?;
        let whole = &self.slots[index].name;
        ensure!(
            part.path == *whole && steps.is_empty(),
            "`{name}` is only a part of `{whole}`\nhelp: name `{whole}`"
        );
        Ok(index)
    }
}

fn assign(slot: &mut Slot, part: &Part, assignment: &Assignment) -> Result<()> {
    if let Kind::Sampler {
        is_nearest,
        is_clamped,
    } = &mut slot.kind
    {
        for word in assignment.value.split(',').map(str::trim) {
            match word {
                "nearest" | "linear" => *is_nearest = word == "nearest",
                "clamp" | "repeat" => *is_clamped = word == "clamp",
                _ => bail!("a sampler is `linear` or `nearest`, and `repeat` or `clamp`"),
            }
        }
        return Ok(());
    }
    let source = Source::parse(&assignment.value, assignment.path())?;
    // Every device filters this format, and it is a quarter of the size.
    if let Kind::Image {
        format,
        is_any_format: true,
        ..
    } = &mut slot.kind
        && format.cell.is_float()
    {
        let name = if source.is_plain_png() {
            "Rgba8"
        } else {
            "Rgba32f"
        };
        *format = Format::named(name).context("that format is unknown")?;
    }
    let target = part.ty.as_ref().map(Target::Value).or(slot.target());
    let filled = source.fill(target.context("it takes no value")?, &part.path)?;
    if let (Kind::Image { rank, .. }, Some(size)) = (&slot.kind, filled.size) {
        ensure!(
            size.dimensions().len() <= *rank,
            "{size} has more dimensions than the image"
        );
    }
    if part.path == slot.name {
        slot.given.push(0..filled.bytes.len());
        (slot.bytes, slot.size) = (filled.bytes, filled.size);
    } else {
        slot.set(part.offset, &filled.bytes);
    }
    Ok(())
}
