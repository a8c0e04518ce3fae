//! Ends a loop that only a deferred panic keeps going.
//!
//! A thread that has panicked leaves every loop that it may leave alone. That is not enough for two kinds
//! of loop, which get a check after each [`PATIENCE`] rounds. It needs a word of workgroup memory.

use super::panics::Decisions;
use crate::flow::{Cause, Causes, Uniformity};
use gpu_kiln_ir::ops::is_access_chain;
use gpu_kiln_ir::words::string_words;
use gpu_kiln_ir::{Builder, Function, Id, Inst, Module, Section, reachable};
use spirv::{MemorySemantics, Op, Scope, StorageClass};
use std::collections::{BTreeMap, HashMap, HashSet};

/// The name of the variable in which threads vote to leave a loop. Each load of it gives all threads the same value,
/// which WGSL must be told.
pub const VOTE_VARIABLE: &str = "gpu_kiln_any_alive";

/// A power of two.
const PATIENCE: u32 = 4096;

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Watch {
    /// A loop with a barrier, whose end relies on a check that may have failed in every thread. The
    /// threads vote, and return together if none is alive.
    Abandoned,
    /// A loop whose end depends on workgroup memory, which a thread that panicked did not write. The
    /// threads in it count as having panicked too.
    Starved,
}

/// The loops to watch, by the index of their header.
pub(super) fn choose(
    function: &Function,
    decisions: &Decisions,
    uniformity: &Uniformity,
    causes: &Causes,
) -> BTreeMap<usize, Watch> {
    let (blocks, structure) = (&function.blocks, &decisions.structure);
    if !function.insts().any(|it| it.op == Op::ControlBarrier) {
        return BTreeMap::new();
    }
    let values = HashMap::from_iter(function.insts().map(|it| (it.id, it)));
    let watch = |header: usize| {
        let after = (structure.header_of.iter()).position(|it| *it == Some(header))?;
        let mut exits = Vec::new();
        for from in &structure.predecessors[after] {
            exits.extend(blocks[*from].condition());
            exits.extend(
                structure
                    .around(*from)
                    .take_while(|it| *it != header)
                    .filter_map(|it| blocks[it].condition()),
            );
        }
        let reads = reads_of(function, decisions, &values, exits);
        if !decisions.stays_uniform.contains(&blocks[header].label) {
            let is_shared =
                |it: &Vec<Id>| causes.of_variable(it[0]) == Some(Cause::WorkgroupMemory);
            return reads.iter().any(is_shared).then_some(Watch::Starved);
        }
        let flags =
            |it: &usize| (blocks[*it].insts.iter()).any(|it| decisions.flagging.contains(&it.id));
        let checks = (0..header)
            .filter(flags)
            .filter_map(|it| blocks[structure.parent[it]?].condition());
        let relies_on_check =
            !reads_of(function, decisions, &values, checks.collect()).is_disjoint(&reads);
        let is_endless = structure.predecessors[after].is_empty();
        let is_uniform = uniformity.is_uniform(blocks[header].label);
        (is_uniform && (relies_on_check || is_endless)).then_some(Watch::Abandoned)
    };
    let headers = (0..blocks.len()).filter(|it| blocks[*it].is_loop_header());
    headers
        .filter(|it| decisions.may_have_panicked.contains(it))
        .filter_map(|header| Some((header, watch(header)?)))
        .collect()
}

/// The places in memory from which `ids` are computed: each a variable, and then its indices.
fn reads_of(
    function: &Function,
    decisions: &Decisions,
    values: &HashMap<Id, &Inst>,
    ids: Vec<Id>,
) -> HashSet<Vec<Id>> {
    let (blocks, structure) = (&function.blocks, &decisions.structure);
    let is_read = |inst: &Inst| matches!(inst.op, Op::Load | Op::AtomicLoad | Op::ArrayLength);
    // Which value a phi takes is decided by the selection that ends at its block.
    let mut choices = HashMap::new();
    for (block, header) in blocks.iter().zip(&structure.header_of) {
        let condition = header.and_then(|it| blocks[it].condition());
        let phis = block.insts.iter().filter(|it| it.op == Op::Phi);
        choices.extend(phis.filter_map(|phi| Some((phi.id, condition?))));
    }
    let sources = |id: Id| {
        let inst = values.get(&id).filter(|it| id != 0 && !is_read(it));
        (inst.into_iter().flat_map(|it| it.operands())).chain(choices.get(&id).copied())
    };
    let reads = reachable(ids, sources).filter_map(|id| values.get(&id).filter(|it| is_read(it)));
    let place = |read: &&Inst| match values.get(&read.arg(0)) {
        Some(chain) if is_access_chain(chain.op) => [&[chain.arg(0)], chain.args_from(1)].concat(),
        _ => vec![read.arg(0)],
    };
    reads.map(place).collect()
}

/// The variables of one function's checks.
#[derive(Default)]
pub(super) struct Watchdog {
    /// For each kind in use, the word in workgroup memory and the thread's own count of rounds.
    variables: BTreeMap<Watch, (Id, Id)>,
}

impl Watchdog {
    /// Declares the words in workgroup memory, for the entry points of `function`.
    pub(super) fn new(
        module: &mut Module,
        function: Id,
        kinds: impl Iterator<Item = Watch>,
    ) -> Self {
        let mut variables = BTreeMap::new();
        for kind in kinds {
            variables.entry(kind).or_insert_with(|| {
                let (word, class) = (module.u32_type(), StorageClass::Workgroup as u32);
                let pointer = module.intern(Op::TypePointer, 0, &[class, word]);
                let shared = module.add_global(Op::Variable, pointer, &[class]);
                if kind == Watch::Abandoned {
                    let name = [vec![shared], string_words(VOTE_VARIABLE)].concat();
                    module.push(Section::Names, Inst::new(Op::Name, &name));
                }
                let listed = (module.version() >= (1, 4)).then_some(shared);
                module.edit(Section::EntryPoints, |all| {
                    let own = all.iter_mut().filter(|it| it.arg(1) == function);
                    own.for_each(|entry| entry.args.extend(listed));
                });
                (shared, module.new_id())
            });
        }
        Self { variables }
    }

    /// Declares the counts at the start of `function`, and clears the word that a panic sets.
    pub(super) fn begin(&self, module: &mut Module, function: &mut Function) {
        let mut code = Builder {
            module,
            blocks: Vec::new(),
        };
        code.start(0);
        for (_, rounds) in self.variables.values() {
            let (word, class) = (code.module.u32_type(), StorageClass::Function as u32);
            let pointer = code.module.intern(Op::TypePointer, 0, &[class, word]);
            let args = [class, code.module.u32_constant(0)];
            let variable = Inst::with_result(Op::Variable, pointer, *rounds, &args);
            function.blocks[0].insts.insert(0, variable);
        }
        if let Some((has_panicked, _)) = self.variables.get(&Watch::Starved) {
            store_atomically(&mut code, *has_panicked, 0);
            barrier(&mut code);
            function.prepend(std::mem::take(&mut code.block().insts));
        }
    }

    /// Tells the other threads that this one has panicked, if any loop asks.
    pub(super) fn note_panic(&self, code: &mut Builder<'_>) {
        if let Some((has_panicked, _)) = self.variables.get(&Watch::Starved) {
            store_atomically(code, *has_panicked, 1);
        }
    }

    /// Adds the check at the start of a round. `alive` is the thread's own flag.
    pub(super) fn check(&self, code: &mut Builder<'_>, kind: Watch, alive: Id) {
        let (shared, rounds) = self.variables[&kind];
        let (word, boolean) = (code.module.u32_type(), code.module.bool_type());
        let [zero, one, mask] = [0, 1, PATIENCE - 1].map(|it| code.module.u32_constant(it));
        let count = code.emit(Op::Load, word, &[rounds]);
        let count = code.emit(Op::IAdd, word, &[count, one]);
        code.push(Op::Store, &[rounds, count]);
        let rest = code.emit(Op::BitwiseAnd, word, &[count, mask]);
        let is_due = code.emit(Op::IEqual, boolean, &[rest, zero]);
        when(code, is_due, |code| match kind {
            Watch::Abandoned => {
                code.push(Op::Store, &[shared, zero]);
                barrier(code);
                let is_alive = code.emit(Op::Load, boolean, &[alive]);
                when(code, is_alive, |code| code.push(Op::Store, &[shared, one]));
                barrier(code);
                let any_alive = code.emit(Op::Load, word, &[shared]);
                barrier(code);
                let is_over = code.emit(Op::IEqual, boolean, &[any_alive, zero]);
                when(code, is_over, |code| code.push(Op::Return, &[]));
            }
            Watch::Starved => {
                let scope = code.module.u32_constant(Scope::Workgroup as u32);
                let flag = code.emit(Op::AtomicLoad, word, &[shared, scope, zero]);
                let has_panicked = code.emit(Op::INotEqual, boolean, &[flag, zero]);
                let no = code.module.intern(Op::ConstantFalse, boolean, &[]);
                when(code, has_panicked, |code| {
                    code.push(Op::Store, &[alive, no])
                });
            }
        });
    }
}

/// Adds `if condition { then }`.
pub(super) fn when(code: &mut Builder<'_>, condition: Id, then: impl FnOnce(&mut Builder<'_>)) {
    let (body, after) = (code.module.new_id(), code.module.new_id());
    code.push(Op::SelectionMerge, &[after, 0]);
    code.end(Op::BranchConditional, &[condition, body, after], body);
    then(code);
    if !code.block().ends_with(Op::Return) {
        code.push(Op::Branch, &[after]);
    }
    code.start(after);
}

fn store_atomically(code: &mut Builder<'_>, variable: Id, value: u32) {
    let args = [Scope::Workgroup as u32, 0, value].map(|it| code.module.u32_constant(it));
    code.push(Op::AtomicStore, &[variable, args[0], args[1], args[2]]);
}

fn barrier(code: &mut Builder<'_>) {
    let memory = MemorySemantics::ACQUIRE_RELEASE | MemorySemantics::WORKGROUP_MEMORY;
    let args = [
        Scope::Workgroup as u32,
        Scope::Workgroup as u32,
        memory.bits(),
    ];
    let args = args.map(|it| code.module.u32_constant(it));
    code.push(Op::ControlBarrier, &args);
}
