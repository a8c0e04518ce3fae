//! Compile errors: each leads with the user's line, comes once, and has a remedy that compiles.

mod buffers;
mod crashes;
mod crates;
mod features;
mod language;
mod routes;

use crate::support::{Printed, Project, manifest};

/// A compute shader that fails with one error. `values` is its buffer, and `i` an index.
#[derive(Clone, Copy)]
struct Case {
    items: &'static str,
    /// The type of the elements of `values`.
    element: &'static str,
    /// More parameters.
    parameters: &'static str,
    body: &'static str,
    /// The error points at the first line that has this text.
    at: &'static str,
    says: &'static [&'static str],
    /// Each of these alone makes it compile.
    fixes: &'static [Fix],
}

const CASE: Case = Case {
    items: "",
    element: "u32",
    parameters: "",
    body: "",
    at: "",
    says: &[],
    fixes: &[],
};

enum Fix {
    /// Replaces each first text by the second. What stands between two `§` is quoted from the error.
    Edit(&'static [(&'static str, &'static str)]),
    /// Adds the settings that the error gives to the manifest.
    Setting,
    /// Replaces the items by the structs that the error gives, and then edits.
    Layout(&'static [(&'static str, &'static str)]),
}

impl Case {
    fn source(&self) -> String {
        let Self {
            items,
            element,
            parameters,
            body,
            ..
        } = self;
        format!(
            "#![no_std]\n#![allow(unused)]\nuse spirv_std::{{glam::*, spirv}};\n\n{items}\n\n\
             #[spirv(compute(threads(64)))]\npub fn main(\n\
             \x20   #[spirv(global_invocation_id)] id: UVec3,\n\
             \x20   #[spirv(storage_buffer, descriptor_set = 0, binding = 0)] values: &mut [{element}],\n\
             \x20   {parameters}\n) {{\n    let i = id.x as usize;\n    {body}\n}}\n"
        )
    }
}

/// Runs the cases in one project, and reports all that fail.
fn check(cases: &[Case]) {
    let project = Project::shader();
    let faults: Vec<String> = (cases.iter())
        .filter_map(|case| {
            Some(format!(
                "{}\n{}",
                case.body,
                check_one(&project, case).err()?
            ))
        })
        .collect();
    assert!(faults.is_empty(), "{}", faults.join("\n----------\n"));
}

fn check_one(project: &Project, case: &Case) -> Result<(), String> {
    let build = |source: &str, settings: &str| {
        let table = format!("[package.metadata.rust-gpu.build]\n{settings}");
        project
            .write("Cargo.toml", manifest("shader", &table))
            .write("src/lib.rs", source);
        let built = project.gpu("build -q").assert();
        (built.get_output().status.success(), built.err())
    };
    let source = case.source();
    let (_, error) = build(&source, "");
    let line = 1 + source
        .lines()
        .position(|line| line.contains(case.at))
        .unwrap();
    let place = format!("--> src/lib.rs:{line}:");
    let headlines = error
        .lines()
        .filter(|line| line.starts_with("error") || line.starts_with("warning"));
    if !error
        .lines()
        .nth(1)
        .is_some_and(|second| second.contains(&place))
        || headlines.count() != 2
        || !error.ends_with("due to 1 previous error\n")
    {
        return Err(format!("expected one error at line {line}:\n{error}"));
    }
    let require = |part: &str| {
        error
            .contains(part)
            .then_some(())
            .ok_or_else(|| format!("`{part}` is not in:\n{error}"))
    };
    case.says.iter().try_for_each(|part| require(part))?;

    assert!(!case.fixes.is_empty());
    for fix in case.fixes {
        let (mut fixed, edits, settings) = match fix {
            Fix::Edit(edits) => (source.clone(), *edits, String::new()),
            Fix::Setting => (source.clone(), &[][..], settings_in(&error)),
            Fix::Layout(edits) => (
                source.replace(case.items, &structs_in(&error)),
                *edits,
                String::new(),
            ),
        };
        for (old, new) in edits {
            assert!(fixed.contains(old), "`{old}` is not in:\n{fixed}");
            new.split('§').skip(1).step_by(2).try_for_each(require)?;
            fixed = fixed.replace(old, &new.replace('§', ""));
        }
        let (compiles, output) = build(&fixed, &settings);
        if !compiles || !output.is_empty() {
            return Err(format!(
                "{error}\nthe remedy\n{settings}\n{fixed}\ngives:\n{output}"
            ));
        }
    }
    Ok(())
}

/// The lines of TOML that the help says to put under `[package.metadata.rust-gpu.build]`.
fn settings_in(error: &str) -> String {
    let help = error.lines().filter_map(|line| {
        line.split_once(" under `[package.metadata.rust-gpu.build]` in Cargo.toml")
    });
    let quoted = help.flat_map(|(before, _)| before.split('`').skip(1).step_by(2));
    quoted
        .filter(|text| text.contains(" = "))
        .collect::<Vec<_>>()
        .join("\n")
}

fn structs_in(error: &str) -> String {
    let start = error.find("#[repr(C)]\n").unwrap_or(0);
    error[start..error.rfind("}\n").map_or(start, |end| end + 1)].to_owned()
}
