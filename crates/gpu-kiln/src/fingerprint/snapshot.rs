//! The state of a set of inputs, kept in order to tell later whether any has changed.

use super::{Input, InputSet};
use crate::util::Context;
use serde::{Deserialize, Serialize};
use std::collections::BTreeMap;
use std::time::SystemTime;

/// Inputs, each with the digest of its state. `None` is an unknown state, which equals no other.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Snapshot(Vec<(Input, Option<String>)>);

/// A cache of digests, for several snapshots that are taken at one time.
#[derive(Default)]
pub(crate) struct Digests(BTreeMap<Input, Option<String>>);

impl Snapshot {
    /// The inputs as they are now.
    pub(crate) fn take(context: &Context, inputs: impl IntoIterator<Item = Input>) -> Self {
        Self::take_once(context, inputs, &mut Digests::default())
    }

    /// Like [`take`](Self::take), but an input that `seen` has is not read again.
    pub(crate) fn take_once(
        context: &Context,
        inputs: impl IntoIterator<Item = Input>,
        seen: &mut Digests,
    ) -> Self {
        let mut snapshot = Self::default();
        for input in InputSet::from_iter(inputs) {
            let known = seen.0.entry(input.clone());
            let digest = known.or_insert_with(|| input.digest(context));
            snapshot.0.push((input, digest.clone()));
        }
        snapshot
    }

    /// The inputs of a step that began at `start`. The step may have read either version of a file
    /// that was edited since then, so the state of such a file is unknown.
    pub(crate) fn since(
        context: &Context,
        start: SystemTime,
        inputs: impl IntoIterator<Item = Input>,
    ) -> Self {
        let mut snapshot = Self::take(context, inputs);
        for (input, digest) in &mut snapshot.0 {
            digest.take_if(|_| input.edited_since(start));
        }
        snapshot
    }

    /// The first input that differs now, or whose state is unknown.
    pub(crate) fn changed(&self, context: &Context) -> Option<&Input> {
        let differs = |(input, digest): &&(Input, Option<String>)| {
            digest.is_none() || input.digest(context) != *digest
        };
        self.0.iter().find(differs).map(|(input, _)| input)
    }

    pub(crate) fn inputs(&self) -> impl Iterator<Item = &Input> {
        self.0.iter().map(|(input, _)| input)
    }

    /// The part with the inputs that are `wanted`.
    pub(crate) fn only(&self, wanted: impl Fn(&Input) -> bool) -> Self {
        Self(Vec::from_iter(
            self.0.iter().filter(|it| wanted(&it.0)).cloned(),
        ))
    }

    /// Adds the inputs of `other`. One that the two saw in different states becomes unknown.
    pub(crate) fn merge(&mut self, mut other: Self) {
        other.compare_with(self);
        let merged: BTreeMap<_, _> = self.0.drain(..).chain(other.0).collect();
        self.0 = merged.into_iter().collect();
    }

    /// Marks as unknown each input that `earlier` saw in another state.
    pub(super) fn compare_with(&mut self, earlier: &Self) {
        for (input, digest) in &mut self.0 {
            let found = earlier.0.binary_search_by(|(other, _)| other.cmp(input));
            if found.is_ok_and(|index| earlier.0[index].1 != *digest) {
                *digest = None;
            }
        }
    }

    /// Whether the state of every input is known.
    pub(super) fn is_known(&self) -> bool {
        self.0.iter().all(|(_, digest)| digest.is_some())
    }
}
