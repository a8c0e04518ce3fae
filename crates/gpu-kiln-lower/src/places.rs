//! Where in the source each instruction is from, with the calls that led there.

use crate::code::PlaceId;
use gpu_kiln_ir::Id;
use std::collections::HashMap;

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub(crate) struct Place {
    /// The operands of the backend's instruction that sets a location. They may be missing.
    pub location: Vec<Id>,
    pub function: Id,
    /// The call of that function.
    pub caller: Option<PlaceId>,
}

#[derive(Default)]
pub(crate) struct Places {
    all: Vec<Place>,
    ids: HashMap<Place, PlaceId>,
}

impl Places {
    pub(crate) fn add(&mut self, place: Place) -> PlaceId {
        *self.ids.entry(place).or_insert_with_key(|place| {
            self.all.push(place.clone());
            self.all.len() - 1
        })
    }

    /// `place`, and then each call that led to it.
    pub(crate) fn stack(&self, place: PlaceId) -> impl Iterator<Item = &Place> {
        std::iter::successors(self.all.get(place), |it| self.all.get(it.caller?))
    }
}
