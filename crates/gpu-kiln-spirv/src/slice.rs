//! Cuts out what some entry points reach, and writes it as one module.
//!
//! Invariant: the module is a function of what the digest covers. Its ids and its order come from
//! a walk from the entry points, and never from the objects. So two slices with one digest are the
//! same input to the linker, whatever else their programs held.

use crate::Result;
use crate::node::REFERENCE;
use crate::program::{NodeId, Program};
use gpu_kiln_ir::words::{Instruction, string_words};
use gpu_kiln_ir::{Section, push, to_bytes};
use sha2::{Digest, Sha256};
use spirv::{Decoration, MAGIC_NUMBER, Op};
use std::collections::hash_map::Entry;
use std::collections::{HashMap, VecDeque};

/// All that some entry points of a [`Program`] reach.
pub struct Slice {
    /// A hash of the module that [`Program::assemble`] gives.
    pub digest: [u8; 32],
    /// The number of words in its functions once every call is inlined. The linker's time and
    /// memory grow with it.
    pub cost: u64,
    /// Whether it has a barrier, a derivative, or a sample that takes one.
    pub has_collective_operation: bool,
    /// The nodes, each global after those that it refers to.
    order: Vec<NodeId>,
    /// For each node in turn: the index in `order` of each of its references, and then a number for
    /// its location, or 0.
    links: Vec<u32>,
}

/// A walk over the nodes of a program.
#[derive(Default)]
pub(crate) struct Walk {
    order: Vec<NodeId>,
    /// The index in `order` of each node that has been reached. It is set once the node is placed.
    positions: HashMap<NodeId, u32>,
    functions: VecDeque<NodeId>,
}

impl Walk {
    /// Adds `root`, and all that it reaches.
    pub(crate) fn add(&mut self, program: &mut Program<'_>, root: NodeId) -> Result<()> {
        self.visit(program, root);
        while let Some(function) = self.functions.pop_front() {
            program.read_function(function)?;
            self.place(program, function);
        }
        Ok(())
    }

    fn visit(&mut self, program: &Program<'_>, first: NodeId) {
        // Each node, with whether its references have been visited.
        let mut stack = vec![(first, false)];
        while let Some((node, is_ready)) = stack.pop() {
            if is_ready {
                self.push(node);
            } else if let Entry::Vacant(position) = self.positions.entry(node) {
                position.insert(0);
                if program.nodes[node].is_function {
                    self.functions.push_back(node);
                } else {
                    stack.push((node, true));
                    stack.extend(
                        program.nodes[node]
                            .references
                            .iter()
                            .rev()
                            .map(|node| (*node, false)),
                    );
                }
            }
        }
    }

    fn place(&mut self, program: &Program<'_>, function: NodeId) {
        program.nodes[function]
            .references
            .iter()
            .for_each(|node| self.visit(program, *node));
        self.push(function);
    }

    fn push(&mut self, node: NodeId) {
        self.positions.insert(node, self.order.len() as u32);
        self.order.push(node);
    }

    pub(crate) fn finish(self, program: &Program<'_>) -> Slice {
        let mut hasher = Sha256::new_with_prefix(bytemuck::cast_slice(&program.version));
        program
            .preamble
            .iter()
            .for_each(|words| hasher.update(bytemuck::cast_slice(words)));
        let (mut links, mut locations) = (Vec::new(), HashMap::new());
        for node in self.order.iter().map(|node| &program.nodes[*node]) {
            hasher.update(node.digest);
            links.extend(node.references.iter().map(|node| self.positions[node]));
            let next = locations.len() as u32 + 1;
            links.push(
                node.template
                    .location
                    .as_ref()
                    .map_or(0, |location| *locations.entry(location).or_insert(next)),
            );
        }
        hasher.update(bytemuck::cast_slice(&links));
        Slice {
            digest: hasher.finalize().into(),
            cost: self.cost(program),
            has_collective_operation: (self.order.iter())
                .any(|node| program.nodes[*node].template.has_collective_operation),
            order: self.order,
            links,
        }
    }

    /// The inlined size of the functions that entry points name.
    fn cost(&self, program: &Program<'_>) -> u64 {
        let callees = |function: NodeId| {
            let node = &program.nodes[function];
            node.template
                .calls
                .iter()
                .filter_map(|call| node.references.get(*call as usize).copied())
        };
        let is_entry = |node: &&NodeId| program.nodes[**node].template.id_count == 0;
        let entries = self
            .order
            .iter()
            .filter(is_entry)
            .filter_map(|entry| program.nodes[*entry].references.first());
        let mut stack: Vec<(NodeId, bool)> =
            entries.clone().map(|function| (*function, false)).collect();
        // A function counts 0 while it is being summed, so recursion ends.
        let mut costs: HashMap<NodeId, u64> = HashMap::new();
        while let Some((function, is_ready)) = stack.pop() {
            if is_ready {
                let own = program.nodes[function].template.words.len() as u64;
                costs.insert(
                    function,
                    callees(function)
                        .map(|callee| costs[&callee])
                        .fold(own, u64::saturating_add),
                );
            } else if let Entry::Vacant(cost) = costs.entry(function) {
                cost.insert(0);
                stack.push((function, true));
                stack.extend(callees(function).map(|callee| (callee, false)));
            }
        }
        entries
            .map(|function| costs[function])
            .fold(0, u64::saturating_add)
    }
}

impl Program<'_> {
    /// The slice of the entry points with these indices. After an error, the program is unusable.
    pub fn slice(&mut self, entry_points: impl IntoIterator<Item = usize>) -> Result<Slice> {
        let mut walk = Walk::default();
        for index in entry_points {
            let entry = self.entry(index)?;
            walk.add(self, entry)?;
        }
        Ok(walk.finish(self))
    }

    /// The module of one of this program's slices.
    pub fn assemble(&self, slice: &Slice) -> Vec<u8> {
        let mut sections: [Vec<u32>; Section::COUNT] = Default::default();
        for words in &self.preamble {
            sections[Section::of(Instruction(words)) as usize].extend(*words);
        }
        let nodes = slice.order.iter().map(|node| &self.nodes[*node]);
        let (mut first_ids, mut bound) = (Vec::new(), 1);
        for node in nodes.clone() {
            first_ids.push(bound);
            bound += node.template.id_count;
        }

        let mut links = &slice.links[..];
        for (node, first_id) in nodes.zip(&first_ids) {
            let (own, rest) = links.split_at(node.references.len() + 1);
            links = rest;
            node.template.write(&mut sections, |number| {
                match number.checked_sub(REFERENCE) {
                    Some(reference) => first_ids[own[reference as usize] as usize],
                    None => first_id + number,
                }
            });
            if let Some(location @ 1..) = own.last() {
                // The file does not exist, so the linker leaves the location out of its messages.
                let text = string_words(&format!("L?:{location}:0-{location}:0"));
                let target = [*first_id, Decoration::UserTypeGOOGLE as u32];
                let decorations = &mut sections[Section::Decorations as usize];
                let _ = push(decorations, Op::DecorateString, &[&target, &text]);
            }
        }
        let header = [MAGIC_NUMBER, self.version[0], self.version[1], bound, 0];
        to_bytes(&[&header[..], &sections.concat()].concat())
    }
}
