use super::{line_of, project, read_png, write_photo};
use crate::support::Printed;

#[test]
#[cfg_attr(not(feature = "test-backend"), ignore = "run by `cargo xtask test`")]
fn a_kernel_runs_on_literals_and_files_and_its_results_are_shown_or_saved() {
    let project = project("");
    let advance = |more: &str| {
        project
            .gpu(&format!(
                "run advance --set gravity=0,-10,0 --set drag=0.5 --set seconds=2 {more}"
            ))
            .assert()
    };
    advance("--set bodies=1,2,3,4,5,6,7,8 --set steps=5")
        .success()
        .says(&["`advance` with 2 threads"]);
    advance("--set bodies=1,2,3,4,5,6,7,8 --save bodies=out/a.npy --save bodies=a.bin")
        .success()
        .stdout_eq("");
    assert_eq!(
        project.bytes("a.bin")[..16],
        [
            0.5_f32.to_bits(),
            (-9.0_f32).to_bits(),
            1.5_f32.to_bits(),
            5
        ]
        .map(u32::to_le_bytes)
        .concat()
    );
    for file in ["out/a.npy", "a.bin"] {
        advance(&format!("--set bodies={file} --set steps=5")).success().stdout_eq(
            "bodies: [Body] = [\n    Body { speed: Vec3(0.25, -14.5, 0.75), age: 10 },\n    Body { speed: Vec3(1.25, -13.5, 1.75), age: 14 },\n]\n",
        );
    }

    write_photo(&project);
    project
        .gpu("run invert --set photo=photo.png --save negative=negative.png")
        .assert()
        .success();
    let expected = [
        245, 235, 255, 255, 225, 215, 204, 255, 205, 195, 153, 255, 185, 175, 0, 255,
    ];
    assert_eq!(read_png(&project, "negative.png"), (2, expected.to_vec()));

    // Each example that an error gives works.
    let missing = project.gpu("run advance").assert().code(1);
    missing.says(&[
        "`bodies` is not set",
        "`bodies` is a storage buffer of `[Body]`, at set 2, binding 1",
    ]);
    let log = missing.err();
    let examples = log
        .lines()
        .filter_map(|it| it.strip_prefix("help: for example, `--set "));
    let examples = examples.map(|it| format!("--set={}", it.trim_matches(['`', '\''])));
    project.gpu("run advance").args(examples).assert().success();

    for (args, cause) in [
        (
            "",
            "name one of `advance`, `churn`, `invert`, `shift`, `tally`, `total`",
        ),
        ("picture", "there is no compute entry point `picture`"),
        (
            "churn --set times=1 --set values=zeros:64 --save values=a.csv",
            "must be a `.npy`, `.png` or `.bin`",
        ),
        (
            "churn --set times=1 --set values=zeros:64 --save values=a.png",
            "it has no width and height",
        ),
        (
            "churn --set times=1 --set values=zeros:64 --threads 4000000000",
            "help: spread them over rows",
        ),
        (
            "churn --set times=10000 --set values=zeros:64 --adapter llvmpipe",
            "the driver ended a loop early",
        ),
    ] {
        project
            .gpu(&format!("run {args}"))
            .assert()
            .code(1)
            .stdout_eq("")
            .says(&[cause]);
    }
}

#[test]
#[cfg_attr(not(feature = "test-backend"), ignore = "run by `cargo xtask test`")]
fn a_panic_and_a_print_are_shown_and_no_file_is_replaced() {
    let project = project("");
    let shift = |more: &str| {
        project
            .gpu(&format!(
                "run shift --set input=1,2,3,4 --set output=zeros:4 -F prints {more}"
            ))
            .assert()
    };
    let place = format!(
        "thread 3 of `shift` panicked at src/lib.rs:{}:",
        line_of("shifts")
    );
    let ran = shift("")
        .code(101)
        .stdout_eq("output: [f32] = [2.0, 3.0, 4.0, 0.0]\n");
    ran.says(&[
        "[thread 2 of `shift`] at 2",
        &place,
        "the len is 4 but the index is 4",
    ]);
    project.write("kept.bin", "mine");
    shift("--save output=kept.bin")
        .code(101)
        .says(&["nothing is saved"]);
    assert_eq!(project.text("kept.bin"), "mine");
}
