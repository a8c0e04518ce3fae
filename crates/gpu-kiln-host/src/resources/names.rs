//! Finds what a name such as `params.lights[2].x` stands for.

use super::Slot;
use crate::data::parts;
use anyhow::{Context, Result, bail, ensure};
use gpu_kiln::interface::Type;

/// A slot, or a field or element in one.
#[derive(Clone, Debug)]
pub(crate) struct Part {
    /// Its full name.
    pub path: String,
    pub offset: usize,
    /// An image and a sampler have none.
    pub ty: Option<Type>,
}

impl Part {
    pub(crate) fn whole(slot: &Slot) -> Self {
        Self {
            path: slot.name.clone(),
            offset: 0,
            ty: slot.ty().cloned(),
        }
    }

    pub(crate) fn child(&self, name: &str, offset: usize, ty: Type) -> Self {
        Self {
            path: match self.ty {
                Some(Type::Array { .. }) => format!("{}[{name}]", self.path),
                _ => format!("{}.{name}", self.path),
            },
            offset: self.offset + offset,
            ty: Some(ty),
        }
    }

    /// Its fields, components or elements.
    pub(crate) fn children(&self) -> Vec<Self> {
        let all = self.ty.iter().flat_map(parts);
        Vec::from_iter(all.map(|(name, offset, ty)| self.child(&name, offset, ty)))
    }

    /// Itself, its fields, and theirs.
    fn with_fields(self) -> Vec<Self> {
        let fields = if matches!(self.ty, Some(Type::Struct { .. })) {
            self.children()
        } else {
            Vec::new()
        };
        Vec::from_iter(
            [self]
                .into_iter()
                .chain(fields.into_iter().flat_map(Self::with_fields)),
        )
    }

    /// The part that `name` names in this one, in a slot of `size` bytes.
    fn step(&self, name: &str, size: usize) -> Result<Self> {
        let path = &self.path;
        if let Some(Type::Array {
            length,
            stride,
            element,
        }) = &self.ty
        {
            let (stride, index) = (*stride as usize, name.parse::<usize>().ok());
            let index = index.with_context(|| {
                format!("`{path}` is an array, so an index must follow it, as in `{path}[0]`")
            })?;
            let length = length.map_or(size / stride.max(1), |it| it as usize);
            ensure!(
                index < length,
                "`{path}` has {length} elements, so there is no `{path}[{index}]`"
            );
            return Ok(self.child(name, index * stride, (**element).clone()));
        }
        let children = self.children();
        let found = children
            .iter()
            .find(|it| it.path == format!("{path}.{name}"));
        found
            .cloned()
            .with_context(|| format!("`{path}` has no field `{name}`{}", choices(&children)))
    }
}

fn choices(parts: &[Part]) -> String {
    let names = Vec::from_iter(parts.iter().map(|it| format!("`{}`", it.path)));
    match names.is_empty() {
        true => String::new(),
        false => format!("\nhelp: name one of {}", names.join(", ")),
    }
}

/// The index of the slot that `name` is in, the part at which it starts, and its other steps.
/// A field's name will do without its slot's, if no other field has it.
pub(super) fn start<'n>(slots: &[Slot], name: &'n str) -> Result<(usize, Part, Vec<&'n str>)> {
    let steps = |rest: &'n str| {
        Vec::from_iter(
            rest.split(['.', '[', ']'])
                .map(str::trim)
                .filter(|it| !it.is_empty()),
        )
    };
    for (index, slot) in slots.iter().enumerate() {
        if let Some(rest) = name
            .strip_prefix(&slot.name)
            .filter(|it| it.is_empty() || it.starts_with(['.', '[']))
        {
            return Ok((index, Part::whole(slot), steps(rest)));
        }
    }
    let all = Vec::from_iter(slots.iter().enumerate().flat_map(|(index, slot)| {
        Part::whole(slot)
            .with_fields()
            .into_iter()
            .map(move |part| (index, part))
    }));
    let mut steps = steps(name);
    let ending = format!(".{}", steps.first().unwrap_or(&""));
    let (found, others): (Vec<_>, Vec<_>) = all
        .into_iter()
        .partition(|(_, part)| part.path.ends_with(&ending));
    let parts =
        |all: Vec<(usize, Part)>| choices(&Vec::from_iter(all.into_iter().map(|(_, part)| part)));
    match &found[..] {
        [(index, part)] => Ok((*index, part.clone(), steps.split_off(1))),
        [] => bail!(
            "the entry point has no binding, constant or field `{name}`{}",
            parts(others)
        ),
        _ => bail!("several fields are called `{name}`{}", parts(found)),
    }
}

/// The part that the `steps` lead to from `part`.
pub(super) fn follow(slot: &Slot, part: Part, steps: &[&str]) -> Result<Part> {
    steps
        .iter()
        .try_fold(part, |part, name| part.step(name, slot.bytes.len()))
}
