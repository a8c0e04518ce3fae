#![no_main]

libfuzzer_sys::fuzz_target!(|text: &str| gpu_kiln::fuzzing::dep_info(text));
