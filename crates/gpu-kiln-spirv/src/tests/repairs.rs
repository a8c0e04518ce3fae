//! The repairs and the uniformity analysis, on kernels of a few blocks.

use super::{assemble, repair};
use crate::{Platform, check};
use gpu_kiln_ir::Module;
use spirv::Op;

/// A kernel with `body` after its first instructions. `%21` is true in some threads and `%23` in some
/// workgroups, and `%14` is a word of workgroup memory.
pub(super) fn kernel(body: &str) -> String {
    let body = (body.replace("BARRIER", "ControlBarrier %8 %8 %8"))
        .replace("PANIC", "ExtInst %3 %90 %2 1 %15")
        .replace(" | ", "\n");
    format!(
        r#"Capability 1
        Extension "SPV_KHR_non_semantic_info"
        ExtInstImport %2 "NonSemantic.DebugPrintf"
        MemoryModel 0 1
        EntryPoint 5 %1 "main" %11 %12 %14
        String %15 "gpu-kiln:panic:"
        Decorate %11 11 29
        Decorate %12 11 38
        TypeVoid %3
        TypeFunction %4 %3
        TypeBool %5
        TypeInt %6 32 0
        Constant %6 %8 2
        TypePointer %10 1 %6
        Variable %10 %11 1
        Variable %10 %12 1
        TypePointer %13 4 %6
        Variable %13 %14 4
        Function %3 %1 0 %4
        Label %19
        Load %6 %20 %11
        ULessThan %5 %21 %20 %8
        Load %6 %22 %12
        ULessThan %5 %23 %22 %8
        {body}
        Return
        FunctionEnd"#
    )
}

/// `if condition { then }`, in the blocks `%N0` and `%N1`.
pub(super) fn when(n: u32, condition: &str, then: &str) -> String {
    let onward = if then.ends_with("Return") {
        String::new()
    } else {
        format!(" | Branch %{n}1")
    };
    format!(
        "SelectionMerge %{n}1 0 | BranchConditional {condition} %{n}0 %{n}1 | Label %{n}0 | {then}{onward} | Label %{n}1"
    )
}

/// `do { body } while condition`.
pub(super) fn repeat(body: &str, condition: &str) -> String {
    format!(
        "Branch %70 | Label %70 | LoopMerge %73 %72 0 | Branch %71 | Label %71 | {body} | Branch %72 | \
         Label %72 | BranchConditional {condition} %70 %73 | Label %73"
    )
}

#[track_caller]
fn assert_uniform(body: &str, expected: bool) {
    let repaired = repair(&assemble(&kernel(body))).unwrap();
    let refusals = check(&repaired, Platform::Web).unwrap();
    assert_eq!(refusals.is_empty(), expected, "{body}: {refusals:?}");
}

/// The repaired kernel's instructions after its first, but for labels and branches.
fn repaired(body: &str) -> Vec<Op> {
    let module = Module::parse(&repair(&assemble(&kernel(body))).unwrap()).unwrap();
    let ops = module.functions[0].insts().map(|inst| inst.op);
    let is_shown = |op: &Op| !matches!(op, Op::Branch | Op::BranchConditional | Op::ULessThan);
    ops.filter(is_shown)
        .filter(|op| ![Op::Load, Op::Variable].contains(op))
        .collect()
}

#[test]
fn a_barrier_is_uniform_where_all_threads_meet() {
    let (store, after) = ("Store %14 %8", |before: String| before + " | BARRIER");
    assert_uniform(&when(3, "%23", "BARRIER"), true);
    assert_uniform(&when(3, "%21", "BARRIER"), false);
    assert_uniform(&after(when(3, "%21", store)), true);
    assert_uniform(&after(when(3, "%21", "Return")), false);
    assert_uniform(&after(when(3, "%23", "Return")), true);
    assert_uniform(&after(when(3, "%23", &when(4, "%21", "Return"))), false);
    assert_uniform(&repeat("BARRIER", "%23"), true);
    assert_uniform(&repeat("BARRIER", "%21"), false);
    assert_uniform(&after(repeat(store, "%21")), true);

    let shared = "Load %6 %24 %14 | ULessThan %5 %25 %24 %8";
    assert_uniform(&format!("{shared} | {}", when(3, "%25", "BARRIER")), false);
    let chosen = format!("{} | Phi %5 %25 %23 %30 %23 %19", when(3, "%21", store));
    assert_uniform(&format!("{chosen} | {}", when(4, "%25", "BARRIER")), false);
}

#[test]
fn a_panic_returns_unless_it_would_split_the_threads_before_a_barrier() {
    use Op::{ControlBarrier as Barrier, Return, SelectionMerge as If, Store};
    let body = |condition| format!("{} | BARRIER | Store %14 %8", when(3, condition, "PANIC"));
    assert_eq!(
        repaired(&body("%21")),
        [If, Store, Barrier, If, Store, Return]
    );
    assert_eq!(repaired(&body("%23")), [If, Return, Barrier, Store, Return]);
    let last = format!("BARRIER | {} | Store %14 %8", when(3, "%21", "PANIC"));
    assert_eq!(repaired(&last), [Barrier, If, Return, Store, Return]);
    assert_uniform(&body("%21"), true);
}

#[test]
fn a_thread_that_has_panicked_leaves_only_loops_without_a_barrier() {
    let panic = when(3, "%21", "PANIC");
    let with_barrier = repeat(&format!("BARRIER | {panic}"), "%23");
    assert!(!repaired(&with_barrier).contains(&Op::LogicalAnd));
    assert_uniform(&with_barrier, true);
    let without = format!("{} | BARRIER", repeat(&panic, "%23"));
    assert!(repaired(&without).contains(&Op::LogicalAnd));
    assert_uniform(&without, true);
}
