//! Finds the SPIR-V instruction that each line of naga's WGSL stands for.
//!
//! naga keeps an instruction's place with each expression and statement. It names a value `_eN` after
//! the expression's index, and writes functions and stores in their order.

use naga::{Block, Expression, Function, Span, Statement};

/// For each line of `text`, which was written from `module`, the start of its span.
pub(super) fn of_lines(module: &naga::Module, text: &str) -> Vec<Option<usize>> {
    let lines = Vec::from_iter(text.lines().map(str::trim));
    let mut origins = vec![None; lines.len()];
    let starts = Vec::from_iter((0..lines.len()).filter(|index| lines[*index].starts_with("fn ")));
    let functions = (module.functions.iter().map(|(_, function)| function))
        .chain(module.entry_points.iter().map(|entry| &entry.function));
    for (number, (function, start)) in functions.zip(&starts).enumerate() {
        let own = *start..starts.get(number + 1).copied().unwrap_or(lines.len());
        let spans = Vec::from_iter(
            function
                .expressions
                .iter()
                .map(|(it, _)| function.expressions.get_span(it)),
        );
        for index in own.clone() {
            let value =
                (lines[index].strip_prefix("let _e")).and_then(|it| it.split([' ', ':']).next());
            let span = value.and_then(|it| spans.get(it.parse::<usize>().ok()?));
            origins[index] = span.and_then(|it| offset(*it));
        }
        let mut stores = Vec::new();
        add_stores(function, &function.body, &mut stores);
        let assignments = Vec::from_iter(own.filter(|index| is_store(lines[*index])));
        if assignments.len() == stores.len() {
            (assignments.into_iter().zip(stores))
                .for_each(|(index, span)| origins[index] = offset(span));
        }
    }
    origins
}

fn offset(span: Span) -> Option<usize> {
    span.to_range().map(|range| range.start)
}

fn is_store(line: &str) -> bool {
    let is_declaration = ["let ", "var ", "const ", "//"]
        .iter()
        .any(|it| line.starts_with(it));
    (line.contains(" = ") && !is_declaration)
        || line.starts_with("atomicStore(")
        || line.starts_with("textureStore(")
}

fn add_stores(function: &Function, block: &Block, stores: &mut Vec<Span>) {
    for (statement, span) in block.span_iter() {
        match statement {
            // The store of a phi has no instruction, but its value may have.
            Statement::Store { value, .. } if !span.is_defined() => {
                let is_constant = matches!(function.expressions[*value], Expression::Constant(_));
                stores.push(if is_constant {
                    *span
                } else {
                    function.expressions.get_span(*value)
                });
            }
            Statement::Store { .. } | Statement::ImageStore { .. } => stores.push(*span),
            Statement::Block(inner) => add_stores(function, inner, stores),
            Statement::If {
                accept: first,
                reject: second,
                ..
            }
            | Statement::Loop {
                body: first,
                continuing: second,
                ..
            } => {
                add_stores(function, first, stores);
                add_stores(function, second, stores);
            }
            Statement::Switch { cases, .. } => cases
                .iter()
                .for_each(|it| add_stores(function, &it.body, stores)),
            _ => {}
        }
    }
}
