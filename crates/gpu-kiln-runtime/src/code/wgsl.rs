//! Modules as the WGSL that naga writes, where a declaration's attributes have a line of their own.

use std::collections::{HashMap, HashSet};

use super::ReadWrite;

/// Makes the variables in these slots readable and writable.
///
/// Other pipelines' variables share those slots. Any that a vertex shader uses stays as it is,
/// because a browser refuses a whole module whose vertex shader has a writable variable.
pub(super) fn widen(wgsl: &str, slots: &[ReadWrite]) -> String {
    let vertex_names = names_in_vertex_shaders(wgsl);
    let mut widened = String::with_capacity(wgsl.len());
    let mut slot: Option<&ReadWrite> = None;
    for line in wgsl.split_inclusive('\n') {
        let name = line
            .split(':')
            .next()
            .and_then(|start| start.rsplit(' ').next());
        let is_kept = |slot: &ReadWrite| {
            !slot.in_vertex_stage && name.is_some_and(|name| vertex_names.contains(name))
        };
        if slot.is_some_and(|slot| !is_kept(slot)) {
            widened += &line
                .replace("var<storage>", "var<storage, read_write>")
                .replace(",read>", ",read_write>")
                .replace(",write>", ",read_write>");
        } else {
            widened += line;
        }
        slot = slots
            .iter()
            .filter(|_| line.starts_with("@group("))
            .find(|slot| {
                line.starts_with(&format!("@group({}) @binding({})", slot.set, slot.binding))
            });
    }
    widened
}

pub(super) fn reads_num_workgroups(wgsl: &str, entry_point: &str) -> bool {
    let start = format!("fn {entry_point}(");
    wgsl.lines()
        .any(|line| line.starts_with(&start) && line.contains("@builtin(num_workgroups)"))
}

/// Every word in the vertex entry points and the functions that they call.
fn names_in_vertex_shaders(wgsl: &str) -> HashSet<&str> {
    let (mut bodies, mut pending) = (HashMap::new(), Vec::new());
    let mut functions = wgsl.split("\nfn ");
    let mut before = functions.next().unwrap_or_default();
    for function in functions {
        let body = function.split("\n}").next().unwrap_or_default();
        if before.trim_end().ends_with("@vertex") {
            pending.push(body);
        }
        bodies.insert(function.split('(').next().unwrap_or_default(), body);
        before = function;
    }
    let mut names = HashSet::new();
    while let Some(body) = pending.pop() {
        let words = body.split(|c: char| !c.is_alphanumeric() && c != '_');
        pending.extend(
            words
                .filter(|word| names.insert(*word))
                .filter_map(|word| bodies.get(word)),
        );
    }
    names
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_vertex_shaders_variables_stay_read_only() {
        let wgsl = |access: [&str; 2]| {
            format!(
                "@group(0) @binding(1) \nvar<storage{}> global: T;\n\
                 @group(0) @binding(1) \nvar<storage{}> global_1: T;\n\
                 @group(0) @binding(10) \nvar<storage> global_2: T;\n\n\
                 fn inner() {{\n    let a = global_1.x;\n}}\n\n\
                 @vertex \nfn vs() {{\n    inner();\n}}\n\n\
                 @compute @workgroup_size(1, 1, 1) \nfn cs() {{\n    let a = global.x;\n}}\n",
                access[0], access[1]
            )
        };
        let widened = |in_vertex_stage| {
            widen(
                &wgsl([""; 2]),
                &[ReadWrite {
                    set: 0,
                    binding: 1,
                    in_vertex_stage,
                }],
            )
        };
        assert_eq!(widened(false), wgsl([", read_write", ""]));
        assert_eq!(widened(true), wgsl([", read_write"; 2]));
    }
}
