use crate::layout::*;
use crate::printf::{Floats, render};
use crate::{Site, Sites};
use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed};

const UNWRAP: &str = "
[Rust panicked at library/core/src/option.rs:9:5]
 100%% of %u
 failed
      in core::unwrap
        called at src/a.rs:3:7
      by blur
        called at src/lib.rs:1:1
      by blur()
";

fn site(format: &str) -> Site {
    Site {
        entry_point: "blur".to_owned(),
        is_fragment: false,
        format: format.to_owned(),
    }
}

fn sites(formats: &[&str]) -> Sites {
    let mut sites = Sites::default();
    for format in formats {
        sites.add_wgsl(&format!("fn main() {{}}\n// {}\n", site(format).to_line()));
    }
    sites
}

/// A buffer with each run of words at its offset.
fn buffer(runs: &[(u32, &[u32])]) -> Vec<u8> {
    let mut bytes = vec![0; BUFFER_BYTES];
    for (start, words) in runs {
        for (index, word) in words.iter().enumerate() {
            bytes[(*start as usize + index) * 4..][..4].copy_from_slice(&word.to_le_bytes());
        }
    }
    bytes
}

#[test]
fn a_panic_in_core_is_shown_at_the_callers_line_and_its_slots_are_merged() {
    let id = site(UNWRAP).id();
    let reports = sites(&[UNWRAP]).decode(&buffer(&[
        (DROPPED_PANICS, &[2]),
        (SLOTS_START, &[id, 3, !5, 63, 0, 0, 7]),
        (SLOTS_START + SLOT_WORDS, &[id, 1, !4, 4, 0, 0, 8]),
    ]));
    let expected = "\
thread 63 of `blur` panicked at src/a.rs:3:7:
100% of 7
failed
stack backtrace:
   0: core::unwrap
             at library/core/src/option.rs:9:5
   1: blur
             at src/a.rs:3:7
note: this panic happened 4 times
note: panics at other places, dropped for lack of room: 2
";
    assert_eq!(reports.to_string(), expected);
    assert_eq!(reports.panics[0].lowest_x, 4);
}

#[test]
fn prints_are_read_up_to_the_first_damaged_record() {
    let format = "a|\\@ é\u{2028} %i\n";
    let log = [site(format).id(), 1, 1, 2, 3, -4i32 as u32, 99, 0, 0, 0, 0];
    let decode = |length| sites(&[format]).decode(&buffer(&[(0, &[length]), (LOG_START, &log)]));
    let line = "[thread (1, 2, 3) of `blur`] a|\\@ é\u{2028} -4\n";
    assert_eq!(decode(6).to_string(), line);
    assert!(decode(11).is_damaged && decode(11).prints.len() == 1);
    assert!(decode(0).is_empty());
    assert!(sites(&[]).decode(&[0; 8]).is_damaged);
}

#[test]
fn every_specifier_of_debug_printf_is_filled_in() {
    let [half, three] = [0.5f32, 3.0].map(f32::to_bits);
    let cases: &[(&str, &[u32], &str)] = &[
        ("%u %d %x %X %o", &[7, !0, 255, 255, 8], "7 -1 ff FF 10"),
        ("%f %1.2f %g %1.1e", &[half; 4], "0.500000 0.50 0.5 5.0e-1"),
        (
            "(%1.1v2f) %v3u",
            &[half, three, 1, 2, 3],
            "(0.5, 3.0) 1, 2, 3",
        ),
        ("%lu %ul %lx", &[0, 1, 2, 0, 0, 1], "4294967296 2 100000000"),
        (
            "%4u|%04d|%08x",
            &[7, -7i32 as u32, 255],
            "   7|-007|000000ff",
        ),
        ("%% %u %", &[], "% ? "),
    ];
    for (format, values, expected) in cases {
        assert_eq!(render(format, values, Floats::AsInC), *expected);
    }
    assert_eq!(render("%f", &[half], Floats::AsInRust), "0.5");
}

proptest! {
    #![proptest_config(Config { rng_seed: RngSeed::Fixed(16), failure_persistence: None, ..Config::with_cases(200) })]

    #[test]
    fn no_buffer_or_table_panics_the_decoder(
        format in prop::collection::vec(prop::sample::select(vec![
            "\n[Rust ", "]\n ", "\n      in ", "called at ", " at ", ":", "%", "v", "9", ".", "l", "u", "f", "é", "\\",
        ]), 0..20),
        words in prop::collection::vec(prop::option::of(prop_oneof![0..9u32, any::<u32>()]), 0..80),
    ) {
        let format = format.concat();
        let words = Vec::from_iter(words.iter().map(|word| word.unwrap_or(site(&format).id())));
        let mut sites = sites(&[&format]);
        prop_assert_eq!(sites.0.len(), 1);
        sites.add_spirv(&words);
        sites.add_wgsl(&format!("// {}compute|a|{format}", Site::MARK));
        sites.decode(&buffer(&[(0, &words), (LOG_START, &words)])).to_string();
    }
}
