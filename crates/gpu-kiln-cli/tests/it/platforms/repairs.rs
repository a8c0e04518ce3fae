//! Each repaired kernel gives what its source means.

use super::in_chromium;
use crate::support::{Printed, Project, SHADER, disassemble, validate};

/// A dispatch, and the buffers before and after it.
struct Case {
    entry_point: &'static str,
    workgroups: &'static str,
    before: Vec<Vec<u32>>,
    after: Vec<Vec<u32>>,
}

/// What a buffer holds where no thread wrote.
const UNWRITTEN: u32 = 999;

fn compute_cases() -> Vec<Case> {
    // Each changes only its second buffer, unless it says otherwise.
    let case = |entry_point, workgroups, before: Vec<Vec<u32>>, written: Vec<u32>| {
        let mut after = before.clone();
        after[1] = written;
        Case {
            entry_point,
            workgroups,
            before,
            after,
        }
    };
    let data = |length: u32| {
        (0..length)
            .map(|index| index * 3 + 10)
            .collect::<Vec<u32>>()
    };
    let unwritten = |length| vec![UNWRITTEN; length];

    let mirrored = |index: usize| data(100).get(index ^ 63).copied().unwrap_or(7);
    let reversed = (0..100).map(mirrored).chain(unwritten(92)).collect();

    // The third workgroup runs past `data`, the fourth past `counts`, and the last returns.
    let sum = |length| data(length).iter().sum::<u32>();
    let sums = vec![sum(64), 0, sum(100), 0, 0];

    let next = [1, 1, 0].into_iter().chain(2..21).collect();
    let steps = (0..20).chain(unwritten(44)).collect();

    let kind = |lane: u32| match lane / 16 {
        0 => (lane.is_multiple_of(2) && lane != 10 && lane != 12).then_some(lane / 2),
        1 => 60_u32.checked_div(lane % 4),
        2 => [10, 9, 9, 10].get(lane as usize % 8).copied(),
        _ => (!lane.is_multiple_of(3)).then_some(lane),
    };
    let results = (0..64)
        .map(|lane| kind(lane).unwrap_or(UNWRITTEN))
        .collect();
    let mut kinds = case("kinds", "1", vec![unwritten(64); 2], results);
    kinds.after[0] = (0..64)
        .map(|lane| 1 + u32::from(kind(lane).is_some()))
        .collect();

    let bits = |values: &[f32]| {
        values
            .iter()
            .map(|value| value.to_bits())
            .collect::<Vec<u32>>()
    };
    let (infinity, max) = (f32::INFINITY, f32::MAX);
    let inputs = [0.0, 0.0, 0.0, 0.0, 0.0, 2.0, -3.0, 5.0, 0.0, -4.0, infinity];
    let edges = [
        infinity,
        -infinity,
        max,
        -max,
        f32::NAN,
        infinity,
        -1.0,
        1.0,
        0.0,
        -1.0,
        0.0,
    ];
    vec![
        case("reverse", "3", vec![data(100), unwritten(192)], reversed),
        case(
            "rounds",
            "5",
            vec![data(100), vec![0; 5], vec![1, 0, 3]],
            sums,
        ),
        case("chase", "1", vec![next, unwritten(64)], steps),
        case(
            "abandoned",
            "2",
            vec![vec![1000], unwritten(128), vec![0, 5000]],
            [unwritten(64), vec![5000; 5], unwritten(59)].concat(),
        ),
        case(
            "starved",
            "2",
            vec![vec![2], unwritten(128)],
            [vec![10_000; 64], unwritten(64)].concat(),
        ),
        case(
            "waits",
            "1",
            vec![vec![100], unwritten(64), vec![20]],
            (120..184).rev().collect(),
        ),
        kinds,
        case(
            "floats",
            "1",
            vec![bits(&inputs), unwritten(11)],
            bits(&edges),
        ),
    ]
}

fn lists(buffers: &[Vec<u32>]) -> String {
    let list = |words: &Vec<u32>| Vec::from_iter(words.iter().map(u32::to_string)).join(",");
    Vec::from_iter(buffers.iter().map(list)).join(" ")
}

fn jobs(cases: &[Case]) -> Vec<String> {
    let job = |it: &Case| {
        format!(
            "shader {} {} {}",
            it.entry_point,
            it.workgroups,
            lists(&it.before)
        )
    };
    cases.iter().map(job).collect()
}

#[track_caller]
fn assert_results(cases: &[Case], answers: &[String], platform: &str) {
    assert_eq!(cases.len(), answers.len());
    for (case, answer) in cases.iter().zip(answers) {
        assert_eq!(
            *answer,
            lists(&case.after),
            "{} on {platform}",
            case.entry_point
        );
    }
}

fn project() -> Project {
    let project = Project::shader();
    project.write("src/lib.rs", include_str!("fixtures/repaired.rs"));
    project
}

#[test]
#[cfg_attr(not(feature = "test-backend"), ignore = "run by `cargo xtask test`")]
fn repaired_kernels_give_the_cpus_results_on_every_platform() {
    let project = project();
    let runner = crate::interface::host(
        "run-jobs",
        "unused",
        "",
        [SHADER, include_str!("fixtures/host.rs")],
    );
    for profile in ["release", "dev"] {
        let build =
            format!("build -o out --runs-on vulkan,wgpu,web --emit spirv,wgsl --profile {profile}");
        project.gpu(&build).assert().success().never_says("warning");
        validate(&project.path("out/shader.spv"));
        assert!(!project.text("out/shader.wgsl").contains("diagnostic("));

        let mut cases = compute_cases();
        project.write("out/jobs.txt", jobs(&cases).join("\n"));
        for platform in ["vulkan", "wgpu"] {
            let run = runner
                .cargo("run -q --")
                .arg(project.path("out"))
                .arg(platform);
            let answers = run.assert().success().out();
            assert_results(
                &cases,
                &Vec::from_iter(answers.lines().map(str::to_owned)),
                platform,
            );
        }
        cases.push(Case {
            entry_point: "tinted",
            workgroups: "draw",
            before: vec![vec![1, 2, 3], vec![UNWRITTEN; 8]],
            after: vec![vec![1, 2, 3], [101, 102, 103, UNWRITTEN].repeat(2)],
        });
        cases.push(Case {
            entry_point: "killed",
            workgroups: "draw",
            // Chromium's software adapter lets a killed fragment store its sum, which is 0.
            before: vec![vec![3, 0, 7, 0], vec![0; 8]],
            after: vec![vec![3, 0, 7, 0], [12, 0, 14, 0].repeat(2)],
        });
        assert_results(&cases, &in_chromium(&project, &jobs(&cases)), "web");
    }
}

#[test]
#[cfg_attr(not(feature = "test-backend"), ignore = "run by `cargo xtask test`")]
fn a_compare_exchange_stays_strong_in_wgsl() {
    let source = "#![no_std]
        use spirv_std::{arch::atomic_compare_exchange, spirv};
        #[spirv(compute(threads(64)))]
        pub fn claim(
            #[spirv(local_invocation_index)] lane: u32,
            #[spirv(storage_buffer, descriptor_set = 0, binding = 0)] slots: &mut [u32],
            #[spirv(storage_buffer, descriptor_set = 0, binding = 1)] old: &mut [u32],
        ) {
            let slot = &mut slots[lane as usize];
            old[lane as usize] = unsafe { atomic_compare_exchange::<_, 5, 0, 0>(slot, 9, 1) };
        }";
    let project = Project::shader();
    project.write("src/lib.rs", source);
    let build = project.gpu("build -o out --runs-on wgpu,web --emit wgsl");
    build.assert().success();
    let wgsl = project.text("out/shader.wgsl");
    assert!(
        wgsl.contains("loop {") && wgsl.contains(".exchanged"),
        "{wgsl}"
    );
    let jobs = ["shader claim 1 1,2,1 0,0,0".to_owned()];
    assert_eq!(in_chromium(&project, &jobs), ["9,2,9 1,2,1"]);
}

#[test]
#[cfg_attr(not(feature = "test-backend"), ignore = "run by `cargo xtask test`")]
fn wgsl_is_always_repaired_and_spirv_only_when_asked_on_every_route() {
    let project = project();
    let build = |flags: &str| {
        project
            .gpu(&format!("build -o out {flags}"))
            .assert()
            .success();
        ["out/shader.spv", "out/shader.wgsl"].map(|file| std::fs::read(project.path(file)).ok())
    };
    let [plain, _] = build("");
    assert!(disassemble(&project.path("out/shader.spv")).contains("0x1p+128"));
    let [repaired, wgsl] = build("--runs-on wgpu --emit spirv,wgsl");
    assert!(!disassemble(&project.path("out/shader.spv")).contains("0x1p+128"));

    assert!(build("--runs-on vulkan --emit spirv,wgsl") == [plain, wgsl.clone()]);
    assert!(build("--runs-on web --emit spirv,wgsl --no-fast-path") == [repaired, wgsl.clone()]);
    assert!(build("--emit wgsl")[1] == wgsl);
}

#[test]
#[cfg_attr(not(feature = "test-backend"), ignore = "run by `cargo xtask test`")]
fn a_browser_takes_subgroups_push_constants_and_samples_in_a_branch() {
    let project = Project::shader();
    let source = include_str!("fixtures/repaired.rs")
        .replace(
            "    *colour = image.sample(*sampler, at.xy());",
            "    if at.x > 1.0 { *colour = image.sample(*sampler, at.xy()); }",
        )
        .replace(
            "    barrier();\n    out[i] = tile[63 - lane];",
            "    if lane > 3 { out[i] = spirv_std::arch::subgroup_i_add(tile[63 - lane]); }",
        )
        .replace(
            "    #[spirv(num_workgroups)] groups: UVec3,",
            "    #[spirv(push_constant)] groups: &UVec4,",
        );
    project.write("src/lib.rs", source);
    let build =
        "build -o out --runs-on wgpu,web --emit wgsl --capabilities GroupNonUniformArithmetic";
    project.gpu(build).assert().success();
    let jobs = ["shader tinted draw", "shader reverse 1", "shader rounds 1"].map(str::to_owned);
    assert_eq!(in_chromium(&project, &jobs), [""; 3]);
}
