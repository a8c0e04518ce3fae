//! Finds the roots that each tag may name, and the offsets that each address may have.

use super::graph::Graph;
use crate::code::{BASE, Code, Inst, Op, Value};
use crate::roots::{LOST, NO_ROOT, Root, Roots};
use std::collections::{BTreeMap, BTreeSet, HashMap};

/// Offsets in a root: `residue`, plus any multiple of `modulus`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Offsets {
    /// It is 0 if there is only one offset.
    pub modulus: u32,
    pub residue: i64,
    /// None is below this.
    pub lowest: i64,
}

impl Offsets {
    pub(crate) const ANY: Self = Self {
        modulus: 1,
        residue: 0,
        lowest: 0,
    };

    fn new(modulus: u32, residue: i64, lowest: i64) -> Self {
        Self {
            modulus,
            residue: residue
                .checked_rem_euclid(modulus.into())
                .unwrap_or(residue),
            lowest: lowest.max(0),
        }
    }

    fn exactly(offset: i64) -> Self {
        Self::new(0, offset, offset)
    }

    pub(crate) fn only(self) -> Option<u32> {
        (self.modulus == 0).then(|| u32::try_from(self.residue).ok())?
    }

    pub(crate) fn union(self, other: Self) -> Self {
        let distance = u32::try_from(self.residue.abs_diff(other.residue)).unwrap_or(1);
        let modulus = gcd(gcd(self.modulus, other.modulus), distance);
        Self::new(modulus, self.residue, self.lowest.min(other.lowest))
    }

    /// Whether the two may have a word in common.
    fn overlap(self, other: Self) -> bool {
        let (modulus, distance) = (
            i64::from(gcd(self.modulus, other.modulus)),
            self.residue - other.residue,
        );
        let distance = distance
            .checked_rem_euclid(modulus)
            .unwrap_or(distance.abs());
        distance < 4 || (modulus > 0 && modulus - distance < 4)
    }
}

pub(crate) fn gcd(a: u32, b: u32) -> u32 {
    if b == 0 { a } else { gcd(b, a % b) }
}

/// What a word may be. A number, or a null pointer, has neither roots nor offsets.
#[derive(Clone, Default, PartialEq)]
struct Fact {
    roots: BTreeSet<u32>,
    offsets: Option<Offsets>,
}

impl Fact {
    /// Returns whether it has grown. With `is_late`, the lowest offset falls to 0 if it falls at all, so
    /// that a loop which counts down need not be followed to its end.
    fn add(&mut self, roots: &BTreeSet<u32>, offsets: Option<Offsets>, is_late: bool) -> bool {
        let (count, old) = (self.roots.len(), self.offsets);
        self.roots.extend(roots);
        self.offsets = [old, offsets].into_iter().flatten().reduce(Offsets::union);
        if let (Some(old), Some(new), true) = (old, &mut self.offsets, is_late) {
            new.lowest *= i64::from(new.lowest == old.lowest);
        }
        (count, old) != (self.roots.len(), self.offsets)
    }
}

pub(crate) struct Pointers {
    facts: Vec<Fact>,
    /// For each root, the pointers that are stored in it, by the modulus and residue of where.
    contents: HashMap<u32, BTreeMap<(u32, i64), Fact>>,
}

impl Pointers {
    pub(crate) fn of(code: &Code, graph: &Graph, roots: &Roots) -> Self {
        let mut it = Self {
            facts: vec![Fact::default(); code.insts.len()],
            contents: HashMap::new(),
        };
        for (tag, root) in roots.iter() {
            if let Root::Constant(image) = root {
                let pointer = |word: &usize| {
                    let (roots, offsets) = ([image.tag(*word)].into(), Some(Offsets::exactly(0)));
                    ((0, *word as i64 * 4), Fact { roots, offsets })
                };
                it.contents.insert(
                    tag,
                    image
                        .tags
                        .keys()
                        .chain(image.lost.keys())
                        .map(pointer)
                        .collect(),
                );
            }
        }
        let is_tag = tags(code, graph);
        for (value, fact) in it.facts.iter_mut().enumerate() {
            if let Some(constant) = code.as_constant(value) {
                fact.roots
                    .extend((is_tag[value] && constant != NO_ROOT).then_some(constant));
                fact.offsets = constant
                    .checked_sub(BASE)
                    .map(|it| Offsets::exactly(it.into()));
            }
        }
        for round in 0.. {
            let mut has_grown = false;
            for block in graph.order.iter().map(|it| &code.blocks[*it]) {
                for value in &block.insts {
                    has_grown |= it.follow(code, roots, *value, is_tag[*value], round > 1);
                }
                for edge in &block.edges {
                    for (param, arg) in code.blocks[edge.to].params.iter().zip(&edge.args) {
                        has_grown |= it.copy(*param, *arg, is_tag[*param], round > 1);
                    }
                }
            }
            if !has_grown {
                break;
            }
        }
        it
    }

    fn copy(&mut self, to: Value, from: Value, is_tag: bool, is_late: bool) -> bool {
        let Ok([to, from]) = self.facts.get_disjoint_mut([to, from]) else {
            return false;
        };
        to.add(
            if is_tag {
                &from.roots
            } else {
                const { &BTreeSet::new() }
            },
            from.offsets,
            is_late,
        )
    }

    /// Returns whether anything has grown.
    fn follow(
        &mut self,
        code: &Code,
        roots: &Roots,
        value: Value,
        is_tag: bool,
        is_late: bool,
    ) -> bool {
        let (Inst { op, args, .. }, mut new) = (&code.insts[value], Fact::default());
        match (op, &args[..]) {
            (Op::Select, &[_, a, b]) => {
                return self.copy(value, a, is_tag, is_late) | self.copy(value, b, is_tag, is_late);
            }
            (Op::Offset, &[base, bytes]) => {
                new.offsets = self.facts[base]
                    .offsets
                    .map(|it| match code.insts[bytes].op {
                        Op::Const(bytes) => {
                            let bytes = i64::from(bytes.cast_signed());
                            Offsets::new(it.modulus, it.residue + bytes, it.lowest + bytes)
                        }
                        Op::Scale { stride, is_signed } => Offsets::new(
                            gcd(it.modulus, stride),
                            it.residue,
                            it.lowest * i64::from(!is_signed),
                        ),
                        _ => Offsets::ANY,
                    });
            }
            (Op::Mixed, _) if args.iter().any(|it| !self.roots(*it).is_empty()) => {
                new.roots.insert(LOST);
            }
            (Op::Load(4) | Op::LoadTag, &[tag, address]) => {
                let (Some(at), is_tag) = (self.facts[address].offsets, matches!(op, Op::LoadTag))
                else {
                    return false;
                };
                for root in self.roots(tag) {
                    let is_refused = is_tag && matches!(roots.get(*root), Root::Refused(_));
                    new.roots.extend(is_refused.then_some(root));
                    let Some(contents) = self.contents.get(root) else {
                        continue;
                    };
                    // Of the cells with one offset, only those nearby can overlap another such.
                    let near = if at.modulus == 0 {
                        at.residue - 3..=at.residue + 3
                    } else {
                        i64::MIN..=i64::MAX
                    };
                    let cells = (contents.range((0, *near.start())..=(0, *near.end())))
                        .chain(contents.range((1, 0)..));
                    for (_, held) in cells.filter(|((modulus, residue), _)| {
                        at.overlap(Offsets::new(*modulus, *residue, 0))
                    }) {
                        match is_tag {
                            true => new.roots.extend(&held.roots),
                            false => _ = new.add(&BTreeSet::new(), held.offsets, false),
                        }
                    }
                }
            }
            (Op::StoreTag, &[tag, address, target, bits]) if !self.roots(target).is_empty() => {
                let (Some(at), mut has_grown) = (self.facts[address].offsets, false) else {
                    return false;
                };
                for root in &self.facts[tag].roots {
                    let cell = self
                        .contents
                        .entry(*root)
                        .or_default()
                        .entry((at.modulus, at.residue));
                    has_grown |= cell.or_default().add(
                        &self.facts[target].roots,
                        self.facts[bits].offsets,
                        is_late,
                    );
                }
                return has_grown;
            }
            _ => return false,
        }
        self.facts[value].add(&new.roots, new.offsets, is_late)
    }

    pub(crate) fn roots(&self, tag: Value) -> &BTreeSet<u32> {
        &self.facts[tag].roots
    }

    /// `None` for a value that is never the address of anything.
    pub(crate) fn offsets(&self, address: Value) -> Option<Offsets> {
        self.facts[address].offsets
    }

    /// The roots that an access may go to. Without any, it goes to the one that is an error.
    pub(crate) fn targets(&self, access: &Inst, roots: &Roots) -> Vec<u32> {
        let mut all = Vec::from_iter(self.roots(access.args[0]).iter().copied());
        let writes = matches!(access.op, Op::Store(_) | Op::StoreTag);
        if writes && all.iter().any(|it| roots.is_writable(*it)) {
            all.retain(|it| roots.is_writable(*it) || matches!(roots.get(*it), Root::Refused(_)));
        }
        all.extend(all.is_empty().then_some(NO_ROOT));
        all
    }
}

/// Which values are used as tags. A constant may be a number too.
fn tags(code: &Code, graph: &Graph) -> Vec<bool> {
    let (mut is_tag, mut open) = (vec![false; code.insts.len()], Vec::new());
    for value in graph.order.iter().flat_map(|it| &code.blocks[*it].insts) {
        let inst = &code.insts[*value];
        open.extend(inst.is_access().then(|| inst.args[0]));
        match inst.op {
            Op::StoreTag => open.push(inst.args[2]),
            Op::SameRoot | Op::Mixed => open.extend(&inst.args),
            _ => {}
        }
    }
    let sources = super::sources(code, graph);
    while let Some(value) = open.pop() {
        if !std::mem::replace(&mut is_tag[value], true) {
            match code.insts[value].op {
                Op::Select => open.extend(&code.insts[value].args[1..]),
                _ => open.extend(&sources[value]),
            }
        }
    }
    is_tag
}
