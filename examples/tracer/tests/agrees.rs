//! Runs the example, which fails if the GPU and the CPU differ.

#[test]
fn the_gpu_agrees_with_the_cpu() {
    let program = env!("CARGO_BIN_EXE_example-tracer");
    let output = std::process::Command::new(program).output().unwrap();
    let [stdout, stderr] =
        [&output.stdout, &output.stderr].map(|text| String::from_utf8_lossy(text));
    assert!(output.status.success(), "{stdout}{stderr}");
    assert!(stdout.contains(" of 11520 pixels agree"), "{stdout}");
}
