//! The CPU's side of `#[gpu_test(agree)]`. `cargo gpu test` starts the test, and talks to it in lines of JSON.

use crate::Words;
use core::fmt::Debug;
use core::ops::{Bound, RangeBounds};
use std::panic::{AssertUnwindSafe, catch_unwind, set_hook};
use std::string::{String, ToString};
use std::sync::Mutex;
use std::vec::Vec;
use std::{format, println};

/// Describes a parameter of the type `T`.
pub fn parameter<T: Words<P>, P>(name: &str, range: impl RangeBounds<T::Number>) -> String
where
    T::Number: Debug,
{
    let [start, end] = [range.start_bound(), range.end_bound()].map(|bound| match bound {
        Bound::Included(value) => format!(r#"{{"Included": "{value:?}"}}"#),
        Bound::Excluded(value) => format!(r#"{{"Excluded": "{value:?}"}}"#),
        Bound::Unbounded => r#""Unbounded""#.into(),
    });
    let (name, shape) = (name.as_bytes(), T::shape());
    format!(r#"{{"name": {name:?}, "shape": {shape}, "range": [{start}, {end}]}}"#)
}

/// A function that both sides run.
pub struct Function<'a> {
    /// Each from [`parameter`].
    pub parameters: &'a [String],
    /// The shape of its result.
    pub result: String,
    pub tolerance: f64,
    pub inputs: u32,
    /// The words of one call: the arguments, the result, and one that is set when it returns.
    pub stride: usize,
    /// Makes the call whose words start at this index.
    pub call: fn(&mut [u32], usize),
}

impl Function<'_> {
    /// Describes the function, and then answers each line of words with those words after the calls.
    pub fn serve(&self) {
        static LAST_PANIC: Mutex<String> = Mutex::new(String::new());
        let is_asked = std::env::var_os("GPU_KILN_AGREE").is_some();
        assert!(
            is_asked,
            "this test needs a GPU; run it with `cargo gpu test`"
        );
        set_hook(std::boxed::Box::new(|panic| {
            let _ = LAST_PANIC.lock().map(|mut last| *last = panic.to_string());
        }));
        println!(
            r#"gpu-kiln-reply {{"parameters": [{}], "result": {}, "tolerance": {:?}, "inputs": {}}}"#,
            self.parameters.join(", "),
            self.result,
            self.tolerance.min(f64::MAX),
            self.inputs,
        );
        for line in std::io::stdin().lines().map_while(Result::ok) {
            let mut words = Vec::from_iter(line.split(['[', ',', ']']).flat_map(str::parse::<u32>));
            for at in (0..words.len()).step_by(self.stride) {
                let _ = catch_unwind(AssertUnwindSafe(|| (self.call)(&mut words, at)));
            }
            let panic = LAST_PANIC
                .lock()
                .map(|mut last| core::mem::take(&mut *last));
            let panic = panic.unwrap_or_default().into_bytes();
            println!(r#"gpu-kiln-reply {{"words": {words:?}, "panic": {panic:?}}}"#);
        }
    }
}
