//! The passes on damaged modules. Every run tries the same cases.

use super::linked::MODULE;
use super::repairs::{kernel, repeat, when};
use super::slices::{CRATE, LIBRARY};
use super::{assemble, canonical};
use gpu_kiln_ir::to_bytes;
use proptest::prelude::*;
use proptest::sample::Index;
use proptest::test_runner::RngSeed;

/// Small numbers are ids and enumerants, and the others often opcodes with a length.
fn any_word() -> impl Strategy<Value = u32> {
    prop_oneof![4 => 0..35_u32, 2 => (0..8_u32, 0..400_u32).prop_map(|(length, op)| length << 16 | op), 1 => any::<u32>()]
}

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 3000,
        rng_seed: RngSeed::Fixed(13),
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    #[test]
    fn no_repair_panics(changes in prop::collection::vec((any::<Index>(), any_word()), 1..4)) {
        let body = repeat(&format!("{} | Store %14 %8", when(3, "%21", "PANIC")), "%23") + " | BARRIER";
        let mut words = bytemuck::pod_collect_to_vec::<u8, u32>(&assemble(&kernel(&body)));
        for (place, word) in changes {
            *place.get_mut(&mut words) = word;
        }
        crate::fuzz(&to_bytes(&words));
    }

    #[test]
    fn no_pass_panics_and_a_canonical_form_is_final(
        text in prop::sample::select(vec![MODULE, CRATE, LIBRARY]),
        changes in prop::collection::vec((any::<Index>(), any_word()), 0..4),
    ) {
        let mut words = bytemuck::pod_collect_to_vec::<u8, u32>(&assemble(&text.replace("\"helper\" 1", "\"helper\" 0")));
        for (place, word) in changes {
            *place.get_mut(&mut words) = word;
        }
        let bytes = to_bytes(&words);
        crate::fuzz(&bytes);
        if let Ok(Ok(twice)) = canonical(&bytes).map(|once| canonical(&once)) {
            prop_assert_eq!(canonical(&twice), Ok(twice));
        }
    }
}

#[test]
#[cfg_attr(not(feature = "test-tools"), ignore = "run by `cargo xtask test`")]
fn lowering_does_not_panic_whichever_word_is_wrong() {
    let (spirv, _) =
        super::snapshots::assemble(include_str!("../../tests/passes/lower.spvasm"), "lower");
    let words = bytemuck::pod_collect_to_vec::<u8, u32>(&spirv);
    let options = crate::Passes {
        lower: Some(crate::Lowering::All),
        ..Default::default()
    };
    for (index, word) in
        (0..words.len()).flat_map(|index| (0..40).chain([1 << 31]).map(move |it| (index, it)))
    {
        let damaged = [&words[..index], &[word], &words[index + 1..]].concat();
        let _ = options.run(crate::Stage::BeforeLink, &to_bytes(&damaged));
    }
}
