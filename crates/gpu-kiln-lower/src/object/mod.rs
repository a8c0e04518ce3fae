//! Notes in an object's marks what lowering needs, and only the whole object shows.

pub(crate) mod literals;
pub(crate) mod wide;

use crate::source::{add_mark, reason};
use gpu_kiln_ir::{Binary, Error, Module, Section};
use std::borrow::Cow;
use std::collections::BTreeMap;

/// An unlinked module, with more exact marks. It is borrowed if it needs none.
pub fn annotate(object: &[u8]) -> Result<Cow<'_, [u8]>, Error> {
    let binary = Binary::head(object)?;
    if !wide::applies(&binary) && !literals::applies(&binary) {
        return Ok(Cow::Borrowed(object));
    }
    let mut module = Module::parse(object)?;
    let new = BTreeMap::from_iter(
        wide::new_marks(&module)
            .into_iter()
            .chain(literals::new_marks(&module)),
    );
    module.remove(Section::Decorations, |it| {
        new.contains_key(&it.arg(0)) && reason(it).is_some()
    });
    for (id, mark) in new {
        add_mark(&mut module, id, &mark);
    }
    module.to_bytes().map(Cow::Owned)
}
