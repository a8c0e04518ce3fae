//! A project is changed at random. After each change, its build must equal a clean one.

use crate::support::running::Running;
use crate::support::{Project, has_constant, manifest};
use std::collections::BTreeMap;

/// The places that a change can be made in. Each reaches a module as a constant of its own.
const PLACES: [&str; 15] = [
    "source",
    "dependency",
    "feature",
    "version",
    "profile",
    "config",
    "variable",
    "script-module",
    "declared-file",
    "declared-folder",
    "extra-input",
    "passed-variable",
    "macro",
    "macro-include",
    "dylib-include",
];

/// A digit for each place.
#[derive(Clone, Debug, Default)]
struct State(BTreeMap<&'static str, u32>);

const SHADER: &str = r#"#![no_std]
use helper::digit;
use spirv_std::spirv;

#[spirv(compute(threads(1)))]
pub fn own(#[spirv(storage_buffer, descriptor_set = 0, binding = 0)] out: &mut [f32; 5]) {
    *out = const { [
        {source},
        digit(env!("CARGO_PKG_VERSION_PATCH"), 400.5),
        digit(env!("KILN_VARIABLE"), 700.5),
        macros::value!(),
        macros::included!(),
    ] };
}

#[spirv(compute(threads(1)))]
pub fn others(#[spirv(storage_buffer, descriptor_set = 0, binding = 0)] out: &mut [f32; 10]) {
    *out = const { helper::values(linked::VALUE) };
}
"#;

const HELPER: &str = r#"#![no_std]
pub const fn digit(text: &str, base: f32) -> f32 { base + (text.as_bytes()[0] - b'0') as f32 }
pub const fn values(last: f32) -> [f32; 10] {
    let [module, file, folder, extra] = include!(concat!(env!("OUT_DIR"), "/values"));
    [
        {dependency},
        if cfg!(feature = "on") { 301.5 } else { 300.5 },
        digit(env!("LEVEL"), 498.5),
        digit(env!("KILN_CONFIGURED"), 600.5),
        digit(env!("KILN_PASSED"), 1200.5),
        module, file, folder, extra, last,
    ]
}
"#;

const SCRIPT: &str = r#"#[path = "../table.rs"]
mod table;
fn main() {
    let variable = |name| std::env::var(name).unwrap();
    println!("cargo::rustc-env=LEVEL={}", variable("OPT_LEVEL"));
    println!("cargo::rerun-if-env-changed=KILN_PASSED\ncargo::rustc-env=KILN_PASSED={}", variable("KILN_PASSED"));
    println!("cargo::rerun-if-changed=../declared.txt\ncargo::rerun-if-changed=../data");
    let read = |path| std::fs::read_to_string(path).unwrap_or("1000.5".to_owned());
    let values = [table::VALUE.to_owned(), read("../declared.txt"), read("../data/.in/value.wgsl"), read("../extra.txt")];
    std::fs::write(variable("OUT_DIR") + "/values", format!("[{}]", values.join(","))).unwrap();
}
"#;

const MACROS: &str = r#"use proc_macro::TokenStream;
#[proc_macro]
pub fn value(_: TokenStream) -> TokenStream { "{macro}".parse().unwrap() }
#[proc_macro]
pub fn included(_: TokenStream) -> TokenStream { include_str!("../../macro.txt").parse().unwrap() }
"#;

const LINKED: &str = r#"#![no_std]
pub const VALUE: f32 = include!("../../linked.txt");
#[spirv_std::spirv(fragment)]
pub fn linked() {}
"#;

impl State {
    fn digit(&self, place: &str) -> u32 {
        self.0.get(place).copied().unwrap_or_default()
    }

    fn constant(&self, place: &str) -> f32 {
        let index = PLACES.iter().position(|known| *known == place).unwrap();
        (100 * (index as u32 + 1) + self.digit(place)) as f32 + 0.5
    }

    fn change(&mut self, place: &'static str) {
        let count = if ["feature", "profile"].contains(&place) {
            2
        } else {
            10
        };
        self.0.insert(place, (self.digit(place) + 1) % count);
    }

    fn files(&self) -> Vec<(&str, String)> {
        let value = |place: &str| self.constant(place).to_string();
        let fill =
            |template: &str, place: &str| template.replace(&format!("{{{place}}}"), &value(place));
        let features = if self.digit("feature") == 1 {
            "\"on\""
        } else {
            ""
        };
        let more = format!(
            "helper = {{ path = \"helper\", features = [{features}] }}\nmacros.path = \"macros\"\nlinked.path = \"linked\"\n\
             [package.metadata.rust-gpu]\nbuild.multimodule = true\nprebuilt.extra-inputs = [\"extra.txt\"]\n\
             [workspace]\n[profile.release.package.helper]\nopt-level = {}",
            2 + self.digit("profile")
        );
        let package = |name: &str, more: &str| {
            format!("[package]\nname = \"{name}\"\nedition = \"2024\"\n{more}\n")
        };
        let version = format!("0.1.{}", self.digit("version"));
        let mut files = vec![
            (
                "Cargo.toml",
                manifest("shader", &more).replace("0.1.0", &version),
            ),
            (
                ".cargo/config.toml",
                format!("[env]\nKILN_CONFIGURED = \"{}\"\n", self.digit("config")),
            ),
            ("src/lib.rs", fill(SHADER, "source")),
            (
                "helper/Cargo.toml",
                package("helper", "[features]\non = []"),
            ),
            ("helper/src/lib.rs", fill(HELPER, "dependency")),
            ("helper/build.rs", SCRIPT.to_owned()),
            (
                "table.rs",
                format!("pub const VALUE: &str = \"{}\";", value("script-module")),
            ),
            ("declared.txt", value("declared-file")),
            ("extra.txt", value("extra-input")),
            (
                "macros/Cargo.toml",
                package("macros", "[lib]\nproc-macro = true"),
            ),
            ("macros/src/lib.rs", fill(MACROS, "macro")),
            ("macro.txt", value("macro-include")),
            (
                "linked/Cargo.toml",
                manifest("linked", "[lib]\ncrate-type = [\"lib\", \"dylib\"]"),
            ),
            ("linked/src/lib.rs", LINKED.to_owned()),
            ("linked.txt", value("dylib-include")),
        ];
        // The declared folder does not exist at first.
        files.extend(
            (self.digit("declared-folder") > 0)
                .then(|| ("data/.in/value.wgsl", value("declared-folder"))),
        );
        files
    }

    fn write(&self, project: &Project, keeps_times: bool) {
        if self.digit("declared-folder") == 0 {
            project.remove("data");
        }
        for (path, text) in self.files() {
            if keeps_times {
                project.write_keeping_time(path, text);
            } else {
                project.write(path, text);
            }
        }
    }

    fn command(&self, project: &Project, args: &str) -> std::process::Command {
        let mut command = project.std_gpu(args);
        command
            .env("KILN_VARIABLE", self.digit("variable").to_string())
            .env("KILN_PASSED", self.digit("passed-variable").to_string());
        command
    }

    /// Builds, and returns the modules.
    fn build(&self, project: &Project, flags: &str) -> Vec<u8> {
        let command = self.command(project, &format!("build -o out {flags}"));
        snapbox::cmd::Command::from_std(command).assert().success();
        ["own", "others", "linked"]
            .map(|name| project.bytes(&format!("out/{name}.spv")))
            .concat()
    }
}

#[test]
#[cfg_attr(not(feature = "test-backend"), ignore = "run by `cargo xtask test`")]
fn after_random_changes_a_build_equals_a_clean_one() {
    let (edited, clean) = (Project::new(), Project::kept("random-changes"));
    let mut random = fastrand::Rng::with_seed(7);
    let mut changes = [
        &PLACES[..],
        &["output", "result", "undone-command", "undone-kill"],
    ]
    .concat();
    changes.extend(random.choose_multiple(changes.clone(), 3));
    random.shuffle(&mut changes);

    let (mut state, mut stale) = (State::default(), Vec::new());
    for change in ["nothing"].into_iter().chain(changes) {
        let keeps_times = random.bool() || change.starts_with("undone-");
        match change {
            "nothing" => {}
            "output" => drop(edited.remove("out/own.spv")),
            "result" => {
                for dir in edited.list("target/gpu-kiln/shaders") {
                    edited.remove(&format!("target/gpu-kiln/shaders/{dir}/result"));
                }
            }
            // Another state is compiled, at least in part, and then the files are restored.
            "undone-command" | "undone-kill" => {
                let mut other = state.clone();
                other.change("dependency");
                let time = edited.modified("helper/src/lib.rs");
                other.write(&edited, false);
                if change == "undone-command" {
                    assert!(
                        other
                            .command(&edited, "cargo -q -- build")
                            .output()
                            .unwrap()
                            .status
                            .success()
                    );
                } else {
                    let mut build =
                        Running::start(&mut other.command(&edited, "build -o out --watch"));
                    build.until("cargo is under way", |log| log.contains("Compiling shader"));
                }
                let file = std::fs::File::options()
                    .write(true)
                    .open(edited.path("helper/src/lib.rs"));
                file.unwrap().set_modified(time).unwrap();
                state.change("source");
            }
            place => state.change(place),
        }
        state.write(&edited, keeps_times);
        let modules = state.build(&edited, "-j2");
        let missing = PLACES
            .iter()
            .filter(|place| !has_constant(&modules, state.constant(place)));
        stale.extend(missing.map(|place| format!("{place} after {change}")));

        // New files make cargo compile the local crates again, whatever gpu-kiln makes of them.
        state
            .files()
            .iter()
            .for_each(|(path, _)| _ = clean.remove(path));
        state.write(&clean, false);
        if modules != state.build(&clean, "--no-fast-path") {
            stale.push(format!("other bytes after {change}"));
        }
    }
    assert_eq!(stale, [""; 0]);
}
