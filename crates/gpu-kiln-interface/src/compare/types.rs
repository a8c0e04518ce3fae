//! Changes to the layout of data that the app supplies.

use super::pairing::{Pair, pair};
use super::{Place, Report};
use crate::{Field, Type};

impl Report {
    pub(super) fn types(&mut self, at: &Place, old: &Type, new: &Type) {
        match (old, new) {
            _ if old == new => {}
            (Type::Struct { fields: was, .. }, Type::Struct { name, fields: now }) => {
                // A name that the app knows for another struct is no renaming.
                let renamed = !name.is_empty() && *name != old.to_string();
                if renamed && self.struct_names.contains(name) {
                    return self.add("a type changed", at, old, new);
                }
                let before = self.found.len();
                self.fields(at, was, now, old.size() != new.size());
                if self.found.len() == before && old.size() != new.size() {
                    let [was, now] = [old, new].map(|ty| format!("{} bytes", ty.size()));
                    self.add("a struct's size changed", at, was, now);
                }
            }
            (
                Type::Array {
                    length,
                    stride: was,
                    element: old_element,
                },
                Type::Array {
                    length: new_length,
                    stride: now,
                    element,
                },
            ) if length == new_length => {
                self.types(&at.join("[]"), old_element, element);
                if was != now {
                    let [was, now] = [was, now].map(|stride| format!("{stride} bytes"));
                    self.add("an array's stride changed", at, was, now);
                }
            }
            _ => self.add("a type changed", at, describe(old), describe(new)),
        }
    }

    fn fields(&mut self, at: &Place, old: &[Field], new: &[Field], resized: bool) {
        let at = |field: &Field| at.join(&format!(".{}", field.name));
        let placed = |field: &Field| format!("{} at offset {}", field.ty, field.offset);
        for pair in pair(old, new, |field| (&field.name, (field.offset, 0))) {
            match pair {
                Pair::Kept(old, new) => self.types(&at(new), &old.ty, &new.ty),
                Pair::Moved(old, new) if old.ty.is_empty() && new.ty.is_empty() => {}
                Pair::Moved(old, new) => {
                    self.add("a field moved", &at(new), placed(old), placed(new));
                }
                Pair::Added(field) if !field.ty.is_empty() => {
                    self.add("a field was added", &at(field), "absent", placed(field));
                }
                // A field that leaves only padding behind is just no longer read.
                Pair::Removed(field) if resized && !field.ty.is_empty() => {
                    self.add("a field was removed", &at(field), placed(field), "absent");
                }
                Pair::Added(_) | Pair::Removed(_) => {}
            }
        }
    }
}

fn describe(ty: &Type) -> String {
    match ty {
        Type::Matrix {
            stride, row_major, ..
        } => {
            let order = if *row_major { "row" } else { "column" };
            format!("{ty}, {order}-major with stride {stride}")
        }
        _ => ty.to_string(),
    }
}
