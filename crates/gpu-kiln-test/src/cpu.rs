//! What `#[gpu_test]` expands to under `cargo test`.

/// Calls `test` with each id in turn.
pub fn run_threads(threads: u32, test: fn(u32)) {
    struct Current(u32);

    impl Drop for Current {
        fn drop(&mut self) {
            if std::thread::panicking() {
                std::eprintln!("note: the first failing id is {}", self.0);
            }
        }
    }

    for current in (0..threads).map(Current) {
        test(current.0);
    }
}

/// Keeps the first of two groups of items. A `cfg` in the user's crate would need to be declared there.
#[doc(hidden)]
#[macro_export]
macro_rules! by_target {
    ({ $($cpu:tt)* } $gpu:tt) => { $($cpu)* };
}
