//! Values that are written out, as in Rust: `2.5`, `[1, 2, 3]`, `[0; 64]`, `vec2(1, 2)` or `{ scale: 2 }`.

use super::{Cell, Number, Rows, is_padding, parts, type_name};
use anyhow::{Context, Result, bail, ensure};
use gpu_kiln::interface::Type;

/// No type nests more deeply.
const MAX_DEPTH: usize = 40;
const PUNCTUATION: &[char] = &['[', ']', '(', ')', '{', '}', ',', ';', ':', '='];

#[derive(Clone, Debug)]
pub(crate) enum Literal {
    Number(String),
    List(Vec<Literal>),
    Repeat(Box<Literal>, usize),
    Fields(Vec<(String, Literal)>),
}

/// The text that has not been read yet.
struct Parser<'a>(&'a str);

impl<'a> Parser<'a> {
    fn eats(&mut self, any_of: &[char]) -> bool {
        self.0 = self.0.trim_start();
        self.0
            .strip_prefix(any_of)
            .map(|rest| self.0 = rest)
            .is_some()
    }

    fn word(&mut self) -> &'a str {
        let text = self.0.trim_start();
        let end = text.find(|it: char| it.is_whitespace() || PUNCTUATION.contains(&it));
        let word;
        (word, self.0) = text.split_at(end.unwrap_or(text.len()));
        word
    }

    fn unexpected(&self, wanted: &str) -> anyhow::Error {
        match self.0.trim() {
            "" => anyhow::anyhow!("{wanted} is missing at its end"),
            rest => anyhow::anyhow!("{wanted} is missing before `{rest:.20}`"),
        }
    }

    /// The name of a type or function before a bracket is skipped.
    fn value(&mut self, depth: usize) -> Result<Literal> {
        ensure!(depth < MAX_DEPTH, "it nests too deeply");
        let mut word = self.word();
        while let Some(rest) = self.0.strip_prefix("::") {
            self.0 = rest;
            word = self.word();
        }
        if self.eats(&['{']) {
            let field = |parser: &mut Self| {
                let name = parser.word().trim_matches('"').to_owned();
                match parser.eats(&[':', '=']) {
                    true => Ok((name, parser.value(depth + 1)?)),
                    false => Err(parser.unexpected("`:`")),
                }
            };
            return self.items(Some('}'), field).map(Literal::Fields);
        }
        for (open, close) in [('[', ']'), ('(', ')')] {
            if self.eats(&[open]) {
                return self.list(Some(close), depth);
            }
        }
        match word {
            "" => Err(self.unexpected("a value")),
            _ => Ok(Literal::Number(word.to_owned())),
        }
    }

    fn list(&mut self, close: Option<char>, depth: usize) -> Result<Literal> {
        let mut count = None;
        let mut items = self.items(close, |parser| {
            let value = parser.value(depth + 1)?;
            if parser.eats(&[';']) {
                count = Some(
                    parser
                        .word()
                        .replace('_', "")
                        .parse()
                        .context("a length must follow `;`")?,
                );
            }
            Ok(value)
        })?;
        match (count, items.len()) {
            (None, _) => Ok(Literal::List(items)),
            (Some(count), 1) => Ok(Literal::Repeat(Box::new(items.remove(0)), count)),
            _ => bail!("`;` must follow a single value"),
        }
    }

    /// Items with commas between, up to `close` or else the end.
    fn items<T>(
        &mut self,
        close: Option<char>,
        mut item: impl FnMut(&mut Self) -> Result<T>,
    ) -> Result<Vec<T>> {
        let has_ended = |parser: &mut Self| match close {
            Some(close) => parser.eats(&[close]),
            None => parser.0.trim().is_empty(),
        };
        let mut items = Vec::new();
        while !has_ended(self) {
            items.push(item(self)?);
            if !self.eats(&[',']) {
                let wanted = close.map_or("`,`".to_owned(), |close| format!("`,` or `{close}`"));
                return if has_ended(self) {
                    Ok(items)
                } else {
                    Err(self.unexpected(&wanted))
                };
            }
        }
        Ok(items)
    }
}

impl Literal {
    /// A list needs no brackets around it.
    pub(crate) fn parse(text: &str) -> Result<Self> {
        match Parser(text).list(None, 0)? {
            Self::List(items) if items.is_empty() => bail!("it is empty"),
            Self::List(mut items) if items.len() == 1 => Ok(items.remove(0)),
            list => Ok(list),
        }
    }

    /// The bytes of this as a value of `ty`.
    pub(crate) fn to_bytes(&self, ty: &Type) -> Result<Vec<u8>> {
        let rows = Rows::of(ty);
        let (is_array, is_vector) = (
            matches!(ty, Type::Array { .. }),
            matches!(ty, Type::Vector { .. }),
        );
        let number = |literal: &Self, cell: Cell| match literal {
            Self::Number(text) => Number::parse(text, cell),
            _ => bail!("a number is expected"),
        };
        match (self, ty) {
            // One number stands for all components of a vector, as with `splat`.
            (Self::Number(_), _) if is_vector => rows.fill(1, |cell| number(self, cell)),
            (Self::Number(_), _) => rows.fill(rows.count_for(1)?, |cell| number(self, cell)),
            (Self::List(one), _) if is_vector && one.len() == 1 => one[0].to_bytes(ty),
            (Self::List(items), _) if items.iter().all(|it| matches!(it, Self::Number(_))) => {
                let mut each = items.iter();
                rows.fill(rows.count_for(items.len())?, |cell| {
                    number(each.next().unwrap_or(self), cell)
                })
            }
            (Self::List(items), Type::Array { element, .. }) => {
                let mut bytes = rows.zeros(items.len())?;
                for (item, row) in items.iter().zip(bytes.chunks_mut(rows.stride)) {
                    copy(&item.to_bytes(element)?, row);
                }
                Ok(bytes)
            }
            (Self::Repeat(item, count), Type::Array { element, .. }) => {
                let (mut bytes, one) = (rows.zeros(*count)?, item.to_bytes(element)?);
                bytes
                    .chunks_mut(rows.stride)
                    .for_each(|row| copy(&one, row));
                Ok(bytes)
            }
            (Self::Repeat(item, count @ ..=4), _) => {
                Self::List(vec![(**item).clone(); *count]).to_bytes(ty)
            }
            (Self::List(items), _) => {
                let names = Vec::from_iter(parts(ty).into_iter().map(|(name, ..)| name));
                ensure!(
                    items.len() == names.len(),
                    "`{}` has {} parts, not {}",
                    type_name(ty),
                    names.len(),
                    items.len()
                );
                Self::Fields(Vec::from_iter(names.into_iter().zip(items.clone()))).to_bytes(ty)
            }
            (Self::Fields(given), _) if !is_array => fields(given, ty),
            _ => bail!("that is not a value of `{}`", type_name(ty)),
        }
    }
}

fn fields(given: &[(String, Literal)], ty: &Type) -> Result<Vec<u8>> {
    let (mut bytes, parts) = (vec![0; ty.size() as usize], parts(ty));
    for (name, _) in given {
        let is_known = is_padding(name) || parts.iter().any(|it| it.0 == *name);
        ensure!(is_known, "`{}` has no field `{name}`", type_name(ty));
    }
    for (name, offset, part) in &parts {
        let (_, value) = (given.iter().rfind(|it| it.0 == *name))
            .with_context(|| format!("the field `{name}` is missing"))?;
        copy(
            &value
                .to_bytes(part)
                .with_context(|| format!("in `{name}`"))?,
            &mut bytes[*offset..],
        );
    }
    Ok(bytes)
}

fn copy(from: &[u8], to: &mut [u8]) {
    to[..from.len()].copy_from_slice(from);
}
