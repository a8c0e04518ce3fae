//! Reads cases from a table.
//!
//! `[u32 i32]` starts a section, whose rows hold for each of those types as `T`. `U` and `S` are the
//! unsigned and signed integers of its width. A row is `(PARAMETERS) -> RESULT | OPTIONS: ITEM;; ITEM`.
//! An item is an expression in `a`, `b` and `c`, or names of methods of `a`. An option is the inputs'
//! [`Values`], `~RELATIVE+ABSOLUTE` for the precision, or `Vulkan` for code that has 8-bit integers inside.

use crate::case::{Case, Precision, Tier};
use crate::inputs::Values;
use crate::types::{Type, split};
use anyhow::{Context, Result};

pub(super) fn cases(table: &str) -> Result<Vec<Case>> {
    let (mut cases, mut section) = (Vec::new(), "");
    let table = table.replace("\n    ", " ");
    for row in table
        .lines()
        .filter(|it| !it.is_empty() && !it.starts_with('#'))
    {
        match row.strip_prefix('[').and_then(|it| it.strip_suffix(']')) {
            Some(types) => section = types,
            None => {
                for ty in section.split(' ') {
                    let own = of_row(&with_type(row, ty), ty);
                    cases.extend(own.with_context(|| format!("a row is malformed: {row}"))?);
                }
            }
        }
    }
    Ok(cases)
}

fn with_type(row: &str, ty: &str) -> String {
    let is_end = |c: char| !c.is_alphanumeric() && c != '_';
    let replaced = row.split_inclusive(is_end).map(|piece| {
        let word = piece.trim_end_matches(is_end);
        let new = match word {
            "T" => ty.to_owned(),
            "U" => format!("u{}", &ty[1..]),
            "S" => format!("i{}", &ty[1..]),
            _ => word.to_owned(),
        };
        new + &piece[word.len()..]
    });
    replaced.collect()
}

fn of_row(row: &str, ty: &str) -> Option<Vec<Case>> {
    let (head, items) = row.split_once(": ")?;
    let (signature, options) = head.split_once(" | ").unwrap_or((head, ""));
    let (parameters, result) = signature.strip_prefix('(')?.split_once(") -> ")?;
    let parameters: Vec<Type> = split(parameters)
        .into_iter()
        .map(Type::parse)
        .collect::<Option<_>>()?;
    let (mut values, mut precision, mut tier) = (Values::Edges, Precision::Exact, Tier::Web);
    for option in options.split_whitespace() {
        match option.strip_prefix('~').and_then(|it| it.split_once('+')) {
            Some((relative, absolute)) => {
                let (relative, absolute) = (relative.parse().ok()?, absolute.parse().ok()?);
                precision = Precision::Within { relative, absolute };
            }
            None if option == "Vulkan" => tier = Tier::Vulkan,
            None => values = serde_json::from_value(option.into()).ok()?,
        }
    }

    let arguments = ["b", "c", "d"]
        .get(..parameters.len().checked_sub(1)?)?
        .join(", ");
    let mut expressions = Vec::new();
    for item in items.split(";;").map(str::trim) {
        let is_method =
            |word: &str| word.len() > 2 && word.chars().all(|c| c.is_alphanumeric() || c == '_');
        match item.split(' ').all(is_method) {
            true => {
                expressions.extend(item.split(' ').map(|name| format!("a.{name}({arguments})")))
            }
            false => expressions.push(item.to_owned()),
        }
    }
    let case = |expression: String| {
        let name = format!("{ty}: {expression}");
        let case = Case::of_expression(name, &parameters, &Type::parse(result)?, &expression)?;
        Some(Case {
            values,
            precision,
            tier: tier.max(case.tier),
            ..case
        })
    };
    expressions.into_iter().map(case).collect()
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_row_gives_a_case_for_each_type_and_item() {
        let cases = super::cases("[u8 i64]\n(T, U) -> T: min max;;\n    a + b as T\n").unwrap();
        let names = Vec::from_iter(cases.iter().map(|it| it.name.as_str()));
        assert_eq!(
            names[..3],
            ["u8: a.min(b)", "u8: a.max(b)", "u8: a + b as u8"]
        );
        assert_eq!(names[5], "i64: a + b as i64");
    }
}
