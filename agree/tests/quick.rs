//! The part of `cargo xtask agree` that is quick enough for every commit.

use std::path::Path;
use std::process::Command;

fn agree(args: &str) -> String {
    let program = Path::new(env!("CARGO_BIN_EXE_gpu-kiln-agree"));
    let tool = format!("cargo-gpu{}", std::env::consts::EXE_SUFFIX);
    let dir = std::env::var_os("GPU_KILN_TEST_DIR").expect("run by `cargo xtask test`");
    let mut agree = Command::new(program);
    agree.arg("--tool").arg(program.with_file_name(tool));
    agree.arg("--dir").arg(Path::new(&dir).join("agree"));
    let driver = std::env::var_os("GPU_KILN_TEST_RECENT_MESA");
    agree.envs(driver.map(|path| ("VK_DRIVER_FILES", path)));
    let output = agree.args(args.split(' ')).output().unwrap();
    let text = String::from_utf8([output.stdout, output.stderr].concat()).unwrap();
    assert!(output.status.success(), "{text}");
    text
}

#[test]
#[cfg_attr(not(feature = "test-backend"), ignore = "run by `cargo xtask test`")]
fn known_faults_and_seeded_programs_give_what_the_cpu_gives_on_every_route() {
    // The seeds from 1,000 on have everyday Rust, and those from 1,100 on have barriers too.
    for (seed, sweep) in [(84, "faults"), (1084, "everyday")] {
        check(&agree(&format!(
            "--sweep {sweep} --programs 32 --seed {seed} --shrink 0"
        )));
    }
}

fn check(text: &str) {
    assert_eq!(
        text.matches("0 differ, and 0 more were refused").count(),
        2,
        "{text}"
    );
    let routes = "32 on Vulkan, 32 on WgpuSpirv, 32 on WgpuWgsl, 32 on Chromium";
    assert!(text.contains(routes), "{text}");
}
