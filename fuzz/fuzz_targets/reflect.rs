#![no_main]

use gpu_kiln::interface::Interface;

libfuzzer_sys::fuzz_target!(|spirv: &[u8]| {
    let _ = Interface::declared(&[spirv], &[]);
    if let Ok(interface) = Interface::reflect(spirv) {
        assert_eq!(Interface::from_json(&interface.to_json()).ok(), Some(interface));
    }
});
