//! Modules as WGSL, read as the tokens of each declaration, so that layout and comments mean nothing.

use std::collections::{HashMap, HashSet};

use super::ReadWrite;

/// Makes the variables in these slots readable and writable.
///
/// Other pipelines' variables share those slots. Any that a vertex shader uses stays as it is,
/// because a browser refuses a whole module whose vertex shader has a writable variable.
pub(super) fn widen(wgsl: &str, slots: &[ReadWrite]) -> String {
    let declarations = Vec::from_iter(declarations(wgsl));
    let vertex_names = names_in_vertex_shaders(&declarations);
    let (mut widened, mut copied) = (String::with_capacity(wgsl.len()), 0);
    for it in &declarations {
        let is_widened = |slot: &ReadWrite| {
            it.name_before(":")
                .is_some_and(|name| slot.in_vertex_stage || !vertex_names.contains(name))
                && it.has_attribute("group", &slot.set.to_string())
                && it.has_attribute("binding", &slot.binding.to_string())
        };
        let access = it.0.windows(3).find_map(|tokens| match *tokens {
            ["<", old @ "storage", ">"] => Some((old, "storage, read_write")),
            [",", old @ ("read" | "write"), ">" | ","] => Some((old, "read_write")),
            _ => None,
        });
        if let Some((old, new)) = access.filter(|_| slots.iter().any(is_widened)) {
            let start = old.as_ptr().addr() - wgsl.as_ptr().addr();
            widened.extend([&wgsl[copied..start], new]);
            copied = start + old.len();
        }
    }
    widened + &wgsl[copied..]
}

pub(super) fn reads_num_workgroups(wgsl: &str, entry_point: &str) -> bool {
    let own = declarations(wgsl).find(|it| it.function() == Some(entry_point));
    own.is_some_and(|it| it.has_attribute("builtin", "num_workgroups"))
}

pub(super) fn has_constant(wgsl: &str, id: u32) -> bool {
    declarations(wgsl).any(|it| it.has_attribute("id", &id.to_string()))
}

/// Every token in the vertex entry points and the functions that they call, but for fields' names.
fn names_in_vertex_shaders<'a>(declarations: &[Declaration<'a>]) -> HashSet<&'a str> {
    let functions = declarations
        .iter()
        .filter_map(|it| Some((it.function()?, it)));
    let (functions, mut names) = (HashMap::<_, _>::from_iter(functions), HashSet::new());
    let mut pending = Vec::from_iter(declarations.iter().filter(|it| it.has(&["@", "vertex"])));
    while let Some(function) = pending.pop() {
        let used = function.0.windows(2).filter(|pair| pair[0] != ".");
        let new = used.map(|pair| pair[1]).filter(|name| names.insert(*name));
        pending.extend(new.filter_map(|name| functions.get(name)));
    }
    names
}

/// The tokens of a declaration outside functions, from its attributes on.
struct Declaration<'a>(Vec<&'a str>);

impl<'a> Declaration<'a> {
    fn has(&self, tokens: &[&str]) -> bool {
        self.0.windows(tokens.len()).any(|it| it == tokens)
    }

    fn has_attribute(&self, name: &str, argument: &str) -> bool {
        self.has(&["@", name, "(", argument, ")"])
    }

    fn function(&self) -> Option<&'a str> {
        self.0.iter().copied().skip_while(|it| *it != "fn").nth(1)
    }

    fn name_before(&self, token: &str) -> Option<&'a str> {
        self.0.windows(2).find(|it| it[1] == token).map(|it| it[0])
    }
}

fn declarations(mut wgsl: &str) -> impl Iterator<Item = Declaration<'_>> {
    std::iter::from_fn(move || {
        let (mut tokens, mut depth) = (Vec::new(), 0);
        loop {
            let token = next_token(&mut wgsl)?;
            tokens.push(token);
            depth += i32::from(token == "{") - i32::from(token == "}");
            if depth == 0 && matches!(token, ";" | "}") {
                return Some(Declaration(tokens));
            }
        }
    })
}

/// Removes the next word or other character from `text`, and any comments before it.
fn next_token<'a>(text: &mut &'a str) -> Option<&'a str> {
    // Block comments nest.
    let mut depth = 0_usize;
    loop {
        let rest = text.trim_ascii_start();
        let ends_word = |it| !matches!(it, b'_' | b'0'..=b'9' | b'A'..=b'Z' | b'a'..=b'z' | 0x80..);
        let (length, new_depth, is_token) = match rest.as_bytes() {
            [] => return None,
            [b'/', b'/', ..] if depth == 0 => (rest.find(['\n', '\r'])?, 0, false),
            [b'/', b'*', ..] => (2, depth + 1, false),
            [b'*', b'/', ..] if depth > 0 => (2, depth - 1, false),
            _ => (rest.bytes().position(ends_word)?.max(1), depth, depth == 0),
        };
        (*text, depth) = (&rest[length..], new_depth);
        if is_token {
            return Some(&rest[..length]);
        }
    }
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

    #[test]
    fn layout_comments_and_fields_change_nothing() {
        let wgsl = |[buffer, image]: [&str; 2]| {
            format!(
                "@binding(1) @group(0) var<{buffer}> a: T;\r\n\
                 @group(0)\t@binding( 1 ) var 図: texture_storage_2d<r32float, {image}>;\
                 @group(0) @binding(1) var<storage> b: T; @id(7) override c: f32;\
                 @vertex fn vs() {{ if true {{\n}} /* /* a */ a }} */ inner(); }} // @id(8)\nfn \
                 inner() {{ let x = b.a; }} @compute @workgroup_size(1)\n\
                 fn cs(\n@builtin(num_workgroups) n: vec3<u32>) {{ let x = a; }}"
            )
        };
        let slot = ReadWrite {
            set: 0,
            binding: 1,
            in_vertex_stage: false,
        };
        let widened = |access| widen(&wgsl(access), std::slice::from_ref(&slot));
        let expected = wgsl(["storage, read_write", "read_write"]);
        assert_eq!(widened(["storage", "write"]), expected);
        assert_eq!(widened(["storage, read", "read"]), expected);
        assert_eq!([7, 8].map(|id| has_constant(&expected, id)), [true, false]);
        let reads = ["cs", "vs"].map(|name| reads_num_workgroups(&expected, name));
        assert_eq!(reads, [true, false]);
    }
}
