//! Which new variable or field succeeds which old one.

use std::collections::{HashMap, HashSet, VecDeque};

pub(super) enum Pair<'a, T> {
    /// In the same place, perhaps under a new name.
    Kept(&'a T, &'a T),
    /// The same name in another place.
    Moved(&'a T, &'a T),
    Added(&'a T),
    Removed(&'a T),
}

/// A set and binding, or a location, id or offset and zero.
type Place = (u32, u32);

/// Pairs items by name where a name survives, and the rest by place.
pub(super) fn pair<'a, T>(
    old: &'a [T],
    new: &'a [T],
    key: fn(&T) -> (&String, Place),
) -> Vec<Pair<'a, T>> {
    let mut old_of_new = vec![None; new.len()];
    let mut taken = HashSet::new();
    // A name that is not recorded says nothing about where an item went.
    let name = |item: &'a T| Some(key(item).0).filter(|name| !name.is_empty());
    let passes: [&dyn Fn(&'a T) -> Option<_>; 3] = [
        &|item| Some((name(item), Some(key(item).1))),
        &|item| Some((Some(name(item)?), None)),
        &|item| Some((None, Some(key(item).1))),
    ];
    for pass in passes {
        let mut free = HashMap::<_, VecDeque<usize>>::new();
        for (index, item) in old.iter().enumerate() {
            if let Some(key) = pass(item).filter(|_| !taken.contains(&index)) {
                free.entry(key).or_default().push_back(index);
            }
        }
        for (item, found) in new.iter().zip(&mut old_of_new) {
            if found.is_none() {
                *found = pass(item).and_then(|key| free.get_mut(&key)?.pop_front());
                taken.extend(*found);
            }
        }
    }

    let pairs = new.iter().zip(old_of_new).map(|(new, found)| match found {
        Some(index) if key(&old[index]).1 == key(new).1 => Pair::Kept(&old[index], new),
        Some(index) => Pair::Moved(&old[index], new),
        None => Pair::Added(new),
    });
    let removed = (0..old.len()).filter(|index| !taken.contains(index));
    pairs
        .chain(removed.map(|index| Pair::Removed(&old[index])))
        .collect()
}
