use super::{line_of, project};
use crate::support::{Printed, disassemble};
use serde_json::Value;

#[test]
#[cfg_attr(not(feature = "test-backend"), ignore = "run by `cargo xtask test`")]
fn each_line_has_its_share_of_the_module_that_ships() {
    let project = project("");
    for flags in ["", "--runs-on wgpu"] {
        let printed = project
            .gpu(&format!("inspect --json {flags}"))
            .assert()
            .success()
            .out();
        let all = Vec::from_iter(
            printed
                .lines()
                .map(|it| serde_json::from_str::<Value>(it).unwrap()),
        );
        let total: u64 = all
            .iter()
            .map(|it| it["total"]["instructions"].as_u64().unwrap())
            .sum();
        project.gpu(&format!("build {flags}")).assert().success();
        let shipped = disassemble(&project.path("shader.spv"));
        let is_counted = |line: &&str| {
            ![
                "OpFunction",
                "OpLabel",
                "OpVariable",
                "Merge",
                "OpUnreachable",
            ]
            .iter()
            .any(|it| line.contains(it))
        };
        assert_eq!(
            total as usize,
            shipped[shipped.find(" = OpFunction ").unwrap()..]
                .lines()
                .filter(is_counted)
                .count()
        );

        let tally = all.iter().find(|it| it["entry_point"] == "tally").unwrap();
        let at = |comment| {
            tally["lines"]
                .as_array()
                .unwrap()
                .iter()
                .find(|it| it["line"] == line_of(comment))
                .unwrap()
        };
        let costs = |it: &Value| {
            ["bounds_checks", "other_checks", "workgroup_bytes"]
                .map(|key| it[key].as_u64().unwrap())
        };
        assert_eq!(costs(at("normalises")), [1, 0, 0], "{flags}");
        assert_eq!(costs(at("looks up")), [1, 0, 0]);
        assert_eq!(costs(at("shares")), [1, 0, 512]);
        assert_eq!(costs(at("divides")), [0, 1, 0]);
        assert_eq!(
            (&at("fills")["function"], &at("fills")["file"]),
            (&"shader::weigh".into(), &"src/lib.rs".into())
        );
        assert!((200..=204).contains(&tally["total"]["local_bytes"].as_u64().unwrap()));
        let lowered = all.iter().find(|it| it["entry_point"] == "total").unwrap();
        let checked = lowered["lines"]
            .as_array()
            .unwrap()
            .iter()
            .filter(|it| costs(it) != [0; 3]);
        assert_eq!(
            Vec::from_iter(checked.map(|it| (it["line"].clone(), costs(it)))),
            [(line_of("sums").into(), [1, 0, 0])]
        );
        // `get_mut` leaves no check that can panic.
        assert_eq!(
            costs(
                &all.iter()
                    .find(|it| it["entry_point"] == "advance")
                    .unwrap()["total"]
            ),
            [0; 3]
        );
    }

    let table = project
        .gpu("inspect tally --adapter llvmpipe")
        .assert()
        .success();
    assert!(
        table.out().contains("fn shader::weigh")
            && table.out().contains("table[by.x as usize] // looks up")
    );
    table.says(&["lacks VK_KHR_pipeline_executable_properties"]);
    project
        .gpu("inspect --show wgsl")
        .assert()
        .code(1)
        .says(&["name one of `advance`, "]);
    project
        .gpu("inspect none")
        .assert()
        .code(1)
        .says(&["there is no entry point `none`"]);

    // glam's one square root function serves two lines, and each gets its own.
    for (language, root, store) in [("spirv", "Sqrt", "OpUDiv"), ("wgsl", "sqrt(", " / select(")] {
        let listing = project
            .gpu(&format!("inspect tally --show {language}"))
            .assert()
            .success()
            .out();
        let lines_of = |code: &str| {
            let mut current = 0;
            Vec::from_iter(listing.lines().filter_map(|row| {
                let number = row
                    .strip_prefix("lib.rs:")
                    .and_then(|it| it.split(' ').next()?.parse().ok());
                current = number.unwrap_or(current);
                row.split_once('│')?.1.contains(code).then_some(current)
            }))
        };
        assert_eq!(
            lines_of(root),
            ["normalises", "fills"].map(line_of),
            "{listing}"
        );
        assert_eq!(lines_of(store), [line_of("divides")], "{listing}");
    }
}
