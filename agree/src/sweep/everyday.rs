//! Reads the cases of everyday Rust.
//!
//! A line that starts with `+` is an item that all cases see. `[TYPE]` starts the cases whose `input` is a
//! storage buffer of that type, and may name other memory after it. A case is `NAME: BODY`. In it, `t` is the
//! thread, `n` a number below 11, `v` the thread's 16 inputs, and `o` its output.

use super::layouts::{Memory, case};
use crate::case::Case;
use crate::inputs::Values;
use anyhow::{Context, Result, bail};

pub(super) fn cases() -> Result<Vec<Case>> {
    let table = include_str!("everyday.txt").replace("\n    ", " ");
    let items = String::from_iter(table.lines().filter_map(|it| it.strip_prefix('+')));
    let (mut cases, mut section) = (Vec::new(), "");
    for row in table
        .lines()
        .filter(|it| !it.is_empty() && !it.starts_with(['#', '+']))
    {
        if let Some(header) = row.strip_prefix('[').and_then(|it| it.strip_suffix(']')) {
            section = header;
            continue;
        }
        let (name, body) = row
            .split_once(": ")
            .with_context(|| format!("a row has no name: {row}"))?;
        let (ty, memories) = section.split_once(' ').unwrap_or((section, "storage"));
        for memory in memories.split(' ') {
            let (class, inputs) = match memory {
                "storage" | "workgroup" => (Memory::Storage, "let v = &input[t * 4..][..16];"),
                "uniform" => (Memory::Uniform, ""),
                "push" => (Memory::PushConstant, ""),
                _ => bail!("`{memory}` is no kind of memory"),
            };
            // Only 0 and 1 are valid in every field of every type.
            let values = if ty == "u32" {
                Values::Moderate
            } else {
                Values::Tags
            };
            let body = format!("let (n, o) = (t % 11, &mut output[t]); {inputs} {body}");
            cases.push(case(
                ty,
                &format!("{name}, in {memory}"),
                &items,
                class,
                &body,
                values,
            ));
        }
    }
    Ok(cases)
}
