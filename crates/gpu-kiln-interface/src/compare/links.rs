//! Changes to what stages pass to one another.
//!
//! An interface does not say which entry points the app puts into one pipeline, so every two that
//! agreed must still agree. One that agreed with none has its partner in another shader, which is
//! not reloaded with it, and so may not change.

use super::pairing::{Pair, pair};
use super::{Place, Report};
use crate::stages::{MAX_SLOTS, Side, precedes};
use crate::{EntryPoint, Interface, PayloadKind, Stage, Type};

/// A way from one stage to another.
#[derive(Clone, Copy)]
enum Route {
    Varyings,
    /// The kinds of payload at the sending and the receiving end.
    Payload(PayloadKind, PayloadKind),
}

const ROUTES: [Route; 5] = [
    Route::Varyings,
    Route::Payload(PayloadKind::Task, PayloadKind::Task),
    Route::Payload(PayloadKind::Ray, PayloadKind::IncomingRay),
    Route::Payload(PayloadKind::HitAttribute, PayloadKind::HitAttribute),
    Route::Payload(PayloadKind::Callable, PayloadKind::IncomingCallable),
];

/// What an entry point sends or receives on a route, without names.
#[derive(PartialEq)]
enum Data {
    Varyings(Side),
    Payloads(Vec<Type>),
}

impl Data {
    fn supplies(&self, received: &Data, exactly: bool) -> bool {
        match (self, received) {
            (Data::Varyings(sent), Data::Varyings(received)) => sent.supplies(received, exactly),
            (Data::Payloads(sent), Data::Payloads(received)) => {
                received.iter().all(|ty| sent.contains(ty))
            }
            _ => false,
        }
    }
}

/// One end of a route, before and after.
struct End<'a> {
    sends: bool,
    entries: [&'a EntryPoint; 2],
    was: Data,
    now: Data,
}

impl End<'_> {
    /// The old and new location of each input or output whose name survives.
    fn survivors(&self) -> Vec<(u32, u32)> {
        let Data::Varyings(_) = self.was else {
            return Vec::new();
        };
        let [old, new] = self.entries.map(|entry| match self.sends {
            true => &entry.outputs[..entry.outputs.len().min(MAX_SLOTS)],
            false => &entry.inputs[..entry.inputs.len().min(MAX_SLOTS)],
        });
        let pairs = pair(old, new, |v| (&v.name, (v.location, 0))).into_iter();
        let survivors = pairs.filter_map(|pair| match pair {
            Pair::Kept(old, new) | Pair::Moved(old, new) if old.name == new.name => {
                Some((old.location, new.location))
            }
            _ => None,
        });
        survivors.collect()
    }
}

impl Report {
    pub(super) fn links(&mut self, old: &Interface, new: &Interface) {
        let successor = |entry| {
            let old: &EntryPoint = entry;
            Some([old, new.entry_point(old.stage, &old.name)?])
        };
        let entries: Vec<_> = old.entry_points.iter().filter_map(successor).collect();
        for route in ROUTES {
            let mut ends = Vec::new();
            for (&entries, sends) in entries.iter().flat_map(|e| [(e, true), (e, false)]) {
                if route.has_end(entries[0].stage, sends) {
                    let [was, now] = entries.map(|entry| route.data(entry, sends));
                    ends.push(End {
                        sends,
                        entries,
                        was,
                        now,
                    });
                }
            }
            for end in &ends {
                if end.was != end.now || end.survivors().iter().any(|(old, new)| old != new) {
                    self.changed_end(route, end, &ends);
                }
            }
        }
    }

    fn changed_end(&mut self, route: Route, end: &End, ends: &[End]) {
        let mut problem = Some("the other side is not in this shader".to_owned());
        let ours = end.survivors();
        for other in ends.iter().filter(|other| other.sends != end.sends) {
            let (sender, receiver) = if end.sends {
                (end, other)
            } else {
                (other, end)
            };
            let connected = match route {
                Route::Varyings => precedes(sender.entries[0].stage, receiver.entries[0].stage),
                // An entry point that never had such a payload is no partner.
                Route::Payload(..) => {
                    other.was != Data::Payloads(Vec::new()) || other.was != other.now
                }
            };
            if !connected || !sender.was.supplies(&receiver.was, false) {
                continue;
            }
            let theirs = other.survivors();
            let parted = |&(from, to): &(u32, u32)| {
                from != to && theirs.iter().any(|&(old, new)| old == from && new != to)
            };
            if !sender.now.supplies(&receiver.now, true) || ours.iter().any(parted) {
                let other = other.entries[1];
                let has = route.describe(other, !end.sends);
                problem = Some(format!("`{}` has {has}", other.name));
                break;
            }
            problem = None;
        }
        if let Some(problem) = problem {
            let slot = match (route, end.sends) {
                (Route::Varyings, true) => "outputs".into(),
                (Route::Varyings, false) => "inputs".into(),
                (Route::Payload(kind, _), true) | (Route::Payload(_, kind), false) => {
                    kind.to_string()
                }
            };
            let [was, now] = end.entries.map(|entry| route.describe(entry, end.sends));
            self.entry = Some((end.entries[0].stage, end.entries[0].name.clone()));
            let summary = "two stages no longer agree on what they pass";
            let now = format!("{now}, but {problem}");
            self.add(summary, &Place::new(slot, ""), was, now);
        }
    }
}

impl Route {
    fn has_end(self, stage: Stage, sends: bool) -> bool {
        match self {
            // Vertex inputs and colour outputs face the app, and are compared elsewhere.
            Self::Varyings if sends => stage != Stage::Fragment,
            Self::Varyings => stage != Stage::Vertex,
            Self::Payload(PayloadKind::Task, _) => (stage == Stage::Task) == sends,
            Self::Payload(PayloadKind::HitAttribute, _) => (stage == Stage::Intersection) == sends,
            Self::Payload(..) => true,
        }
    }

    fn data(self, entry: &EntryPoint, sends: bool) -> Data {
        match (self, sends) {
            (Self::Varyings, true) => Data::Varyings(Side::outputs(entry)),
            (Self::Varyings, false) => Data::Varyings(Side::inputs(entry)),
            (Self::Payload(kind, _), true) | (Self::Payload(_, kind), false) => {
                let payloads = entry.payloads.iter().filter(|p| p.kind == kind);
                Data::Payloads(payloads.map(|p| nameless(p.ty.clone())).collect())
            }
        }
    }

    fn describe(self, entry: &EntryPoint, sends: bool) -> String {
        let items: Vec<_> = match (self, sends) {
            (Self::Varyings, _) => {
                let varyings = if sends { &entry.outputs } else { &entry.inputs };
                let items = varyings.iter();
                let items = items.map(|v| format!("{}: {} at {}", v.name, v.ty, v.location));
                items.take(32).collect()
            }
            (Self::Payload(kind, _), true) | (Self::Payload(_, kind), false) => {
                let payloads = entry.payloads.iter().filter(|p| p.kind == kind);
                let items =
                    payloads.map(|p| format!("{}: {} of {} bytes", p.name, p.ty, p.ty.size()));
                items.take(32).collect()
            }
        };
        format!("({})", items.join(", "))
    }
}

fn nameless(mut ty: Type) -> Type {
    fn clear(ty: &mut Type) {
        match ty {
            Type::Array { element, .. } => clear(element),
            Type::Struct { name, fields } => {
                name.clear();
                for field in fields {
                    field.name.clear();
                    clear(&mut field.ty);
                }
            }
            _ => {}
        }
    }
    clear(&mut ty);
    ty
}
