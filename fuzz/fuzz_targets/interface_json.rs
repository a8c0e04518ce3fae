#![no_main]

use gpu_kiln::interface::{BindingOptions, Interface};

libfuzzer_sys::fuzz_target!(|json: &str| {
    if let Ok(interface) = Interface::from_json(json) {
        assert!(interface.incompatibilities(&interface).is_empty());
        let _ = interface.to_rust(&[], &BindingOptions::default());
    }
});
