//! Edits a copy of the shader under a running app.

mod support;

use example_bevy::{headless::Headless, shader::SHADER};
use gpu_kiln_runtime::{LiveShader, Reload};
use std::path::Path;
use support::assert_scene;

const SOURCE: &str = include_str!("../shader/src/lib.rs");
const INTERFACE: &str = include_str!(concat!(
    env!("OUT_DIR"),
    "/example_bevy_shader.interface.json"
));

/// As the generated `live()`, but for a copy in `dir`.
fn watch_copy(dir: &Path) -> LiveShader {
    let manifest = include_str!("../shader/Cargo.toml")
        .replace("edition.workspace = true", "edition = \"2024\"")
        .replace("license.workspace = true", "")
        .replace("[lints]\nworkspace = true", "[workspace]");
    std::fs::create_dir(dir.join("src")).unwrap();
    std::fs::write(dir.join("Cargo.toml"), manifest).unwrap();
    std::fs::write(dir.join("src/lib.rs"), SOURCE).unwrap();
    let request = format!("{{ \"dir\": {dir:?}, \"variables\": {{}} }}");
    LiveShader::watch(&SHADER, &request, INTERFACE)
}

#[test]
fn edits_that_fit_are_drawn_and_all_others_leave_the_picture_alone() {
    let dir = tempfile::tempdir().unwrap();
    let mut app = Headless::new(watch_copy(dir.path()));
    assert_scene(&app.picture(), 0.0, [1.0; 4]);
    // The watcher's first build may count as an update, so `is_outcome` tells which is this edit's.
    let mut edit = |edits: &[(&str, &str)], is_outcome: &dyn Fn(&Reload) -> bool| {
        let source = edits.iter().fold(SOURCE.to_owned(), |source, (old, new)| {
            assert!(source.contains(old), "{old}");
            source.replace(old, new)
        });
        std::fs::write(dir.path().join("src/lib.rs"), source).unwrap();
        let mut outcome = app.next_reload();
        if matches!(outcome, Reload::Updated(_)) && !is_outcome(&outcome) {
            outcome = app.next_reload();
        }
        assert!(is_outcome(&outcome), "{outcome}");
        app.picture()
    };
    let failed =
        |text| move |outcome: &Reload| matches!(outcome, Reload::Failed(all) if all.contains(text));
    let updated = |outcome: &Reload| matches!(outcome, Reload::Updated(_));
    let shift = ("- self.phase", "- self.phase - 2.0");
    let tint = (
        "world_normal);",
        "world_normal) * vec4(0.5, 1.0, 0.25, 1.0);",
    );

    let overflow = (
        "point_at(id.xy())",
        "point_at(uvec2(id.x.saturating_mul(id.y), 0))",
    );
    let picture = edit(&[overflow], &failed("wrapping_mul"));
    assert_scene(&picture, 0.0, [1.0; 4]);

    // One edit changes the kernel and a material.
    let edited = edit(&[shift, tint], &updated);
    assert_scene(&edited, 2.0, [0.5, 1.0, 0.25, 1.0]);

    for (change, reason) in [
        (
            (
                "pub crest: Vec4,",
                "pub crest: Vec4,\n/** */ pub rim: Vec4,",
            ),
            "palette.rim",
        ),
        (
            (
                "descriptor_set = 0, binding = 1",
                "descriptor_set = 0, binding = 2",
            ),
            "draw_waves",
        ),
        (
            (
                "world_normal: Vec3,",
                "#[spirv(location = 5)] world_normal: Vec3,",
            ),
            "`ball`",
        ),
    ] {
        let is_refusal = |outcome: &Reload| {
            matches!(outcome, Reload::Incompatible(_)) && outcome.to_string().contains(reason)
        };
        assert!(edit(&[change], &is_refusal) == edited, "{reason}");
    }

    assert_scene(&edit(&[], &updated), 0.0, [1.0; 4]);
}
