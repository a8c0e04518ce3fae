//! Finds items, fields and parameters in Rust source, for errors that come without a location.
//!
//! It reads tokens and brackets only, and expands no macro. A full parser would cost every build
//! script its compile time.

use super::render::from_json;
use cargo_metadata::diagnostic::DiagnosticSpan;
use serde_json::json;
use std::ops::Range;
use std::path::Path;

/// A file of the user's.
pub(crate) struct SourceFile {
    /// Its path, as rustc names it.
    pub name: String,
    pub text: String,
}

/// A word, a literal or one punctuation character.
#[derive(Clone, Copy)]
pub(super) struct Token<'a> {
    pub text: &'a str,
    pub start: usize,
}

/// A function, struct, enum or constant.
pub(super) struct Item<'a> {
    pub file: &'a SourceFile,
    pub keyword: &'a str,
    pub name: Token<'a>,
    /// What stands in the brackets of each attribute.
    pub attributes: Vec<Vec<Token<'a>>>,
    /// The same for the inline modules and `impl`s around it, and for its file.
    pub outer_attributes: Vec<Vec<Token<'a>>>,
    /// The inline modules around it, the outermost first.
    pub modules: Vec<&'a str>,
    /// The tokens after the name, up to the body.
    pub signature: Vec<Token<'a>>,
    /// The tokens between the braces.
    pub body: Vec<Token<'a>>,
}

/// A field of a struct, or a parameter of a function.
pub(super) struct Member<'a> {
    /// Its attributes, its visibility and its name.
    pub head: Vec<Token<'a>>,
    pub name: Token<'a>,
    pub ty: Vec<Token<'a>>,
}

impl SourceFile {
    pub(super) fn is_rust(&self) -> bool {
        self.name.ends_with(".rs")
    }

    /// The items at the top of the file, in its inline modules and in its `impl`s.
    pub(super) fn items(&self) -> Vec<Item<'_>> {
        let mut items = Vec::new();
        self.add_items(&tokens(&self.text), &[], Vec::new(), &mut items);
        items
    }

    fn add_items<'a>(
        &'a self,
        mut rest: &[Token<'a>],
        modules: &[&'a str],
        mut outer_attributes: Vec<Vec<Token<'a>>>,
        items: &mut Vec<Item<'a>>,
    ) {
        let (mut attributes, mut header) = (Vec::new(), Vec::<Token<'a>>::new());
        while let Some(first) = rest.first() {
            let (tree, after) = rest.split_at(tree_length(rest));
            rest = after;
            let inside = tree.get(1..tree.len() - 1).unwrap_or_default();
            let words: Vec<&str> = header.iter().take(3).map(|token| token.text).collect();
            match (first.text, &words[..]) {
                ("[", ["#"]) => attributes.push(inside.to_vec()),
                ("[", ["#", "!"]) => outer_attributes.push(inside.to_vec()),
                ("{" | ";", _) => {
                    let attributes = std::mem::take(&mut attributes);
                    let position = |word| header.iter().position(|token| token.text == word);
                    let keyword = ["fn", "struct", "enum", "mod", "impl"]
                        .into_iter()
                        .filter_map(position)
                        .min();
                    match &header[keyword.or(position("const")).unwrap_or(header.len())..] {
                        [keyword, name, ..] if ["mod", "impl"].contains(&keyword.text) => {
                            let mut modules = modules.to_vec();
                            modules.extend((keyword.text == "mod").then_some(name.text));
                            let outer = [outer_attributes.clone(), attributes].concat();
                            self.add_items(inside, &modules, outer, items);
                        }
                        [keyword, name, signature @ ..] => items.push(Item {
                            file: self,
                            keyword: keyword.text,
                            name: *name,
                            attributes,
                            outer_attributes: outer_attributes.clone(),
                            modules: modules.to_vec(),
                            signature: signature.to_vec(),
                            body: inside.to_vec(),
                        }),
                        _ => {}
                    }
                }
                _ => {
                    header.extend(tree);
                    continue;
                }
            }
            header.clear();
        }
    }

    /// The text from the first of `tokens` to the last.
    pub(super) fn text_of(&self, tokens: &[Token<'_>]) -> &str {
        &self.text[range(tokens)]
    }

    pub(super) fn span_of(&self, tokens: &[Token<'_>]) -> DiagnosticSpan {
        self.span(range(tokens))
    }

    /// The span from a line and column, which start at 1, to the end of that line's code.
    pub(super) fn span_from(&self, line: usize, column: usize) -> Option<DiagnosticSpan> {
        let mut lines = self.text.split_inclusive('\n');
        let start: usize = lines
            .by_ref()
            .take(line.checked_sub(1)?)
            .map(str::len)
            .sum();
        let text = lines.next()?.split(" // ").next()?.trim_end();
        let (offset, _) = text.char_indices().nth(column.saturating_sub(1))?;
        Some(self.span(start + offset..start + text.len()))
    }

    /// The first `name` that a colon follows, from `line` on.
    pub(super) fn declaration_after(&self, line: usize, name: &str) -> Option<DiagnosticSpan> {
        let (start, tokens) = (
            self.span_from(line, 1)?.byte_start as usize,
            tokens(&self.text),
        );
        let is_wanted =
            |it: &&[Token<'_>]| it[0].start >= start && it[0].text == name && it[1].text == ":";
        Some(self.span_of(&tokens.windows(2).find(is_wanted)?[..1]))
    }

    /// The first word that has one of `parts`, in `line` or the few lines after it.
    pub(super) fn next_word(&self, line: usize, parts: &[&str]) -> Option<DiagnosticSpan> {
        let start_of = |line: usize| {
            self.text
                .split_inclusive('\n')
                .take(line.saturating_sub(1))
                .map(str::len)
                .sum()
        };
        let near: Range<usize> = start_of(line)..start_of(line + 10);
        let is_wanted = |token: &Token<'_>| {
            near.contains(&token.start) && parts.iter().any(|part| token.text.contains(part))
        };
        let word = tokens(&self.text).into_iter().find(is_wanted)?;
        Some(self.span_of(&[word]))
    }

    /// The span of `bytes`, cut off at the end of their first line.
    pub(super) fn span(&self, bytes: Range<usize>) -> DiagnosticSpan {
        let before = &self.text[..bytes.start];
        let line_start = before.rfind('\n').map_or(0, |index| index + 1);
        let text = self.text[line_start..].lines().next().unwrap_or_default();
        let end = bytes.end.min(line_start + text.len()).max(bytes.start);
        let [first, last] =
            [bytes.start, end].map(|end| self.text[line_start..end].chars().count() + 1);
        let line = before.matches('\n').count() + 1;
        from_json(json!({
            "file_name": self.name, "is_primary": true,
            "byte_start": bytes.start, "byte_end": end,
            "line_start": line, "line_end": line,
            "column_start": first, "column_end": last,
            "text": [{ "text": text, "highlight_start": first, "highlight_end": last }],
        }))
    }
}

impl<'a> Item<'a> {
    pub(super) fn span(&self) -> DiagnosticSpan {
        self.file.span_of(&[self.name])
    }

    /// The modules that it is in, as far as its file's name and its inline modules tell.
    pub(super) fn module_path(&self) -> Vec<&'a str> {
        let path = Path::new(&self.file.name);
        let module = match path.file_stem().and_then(|stem| stem.to_str()) {
            Some("lib") => None,
            Some("mod") => path.parent().and_then(|dir| dir.file_name()?.to_str()),
            stem => stem,
        };
        module.into_iter().chain(self.modules.clone()).collect()
    }

    /// The named fields of a struct, or the parameters of a function.
    pub(super) fn members(&self) -> Vec<Member<'a>> {
        let open = self.signature.iter().position(|token| token.text == "(");
        let mut rest = match open.map(|open| &self.signature[open..]) {
            Some(list) if self.keyword == "fn" => list.get(1..tree_length(list) - 1),
            _ => Some(&self.body[..]),
        }
        .unwrap_or_default();
        let mut members = Vec::new();
        while !rest.is_empty() {
            let (mut end, mut colon, mut angles) = (0, None, 0);
            while let Some(token) = rest.get(end).filter(|t| t.text != "," || angles > 0) {
                angles += i32::from(token.text == "<") - i32::from(token.text == ">");
                colon = colon.or((token.text == ":").then_some(end));
                end += tree_length(&rest[end..]);
            }
            members.extend(colon.filter(|colon| *colon > 0).map(|colon| Member {
                head: rest[..colon].to_vec(),
                name: rest[colon - 1],
                ty: rest[colon + 1..end].to_vec(),
            }));
            rest = rest.get(end + 1..).unwrap_or_default();
        }
        members
    }
}

impl Member<'_> {
    /// Its attributes, its name and its type.
    pub(super) fn range(&self) -> Range<usize> {
        range(&[&self.head[..], &self.ty].concat())
    }

    /// The span of its name and type.
    pub(super) fn span(&self, file: &SourceFile) -> DiagnosticSpan {
        file.span(self.name.start..self.range().end)
    }
}

/// The bytes from the first of `tokens` to the last.
pub(super) fn range(tokens: &[Token<'_>]) -> Range<usize> {
    match (tokens.first(), tokens.last()) {
        (Some(first), Some(last)) => first.start..last.start + last.text.len(),
        _ => 0..0,
    }
}

/// 1, or the number of tokens up to and with the bracket that closes the first.
fn tree_length(tokens: &[Token<'_>]) -> usize {
    let mut depth = 0;
    let closing = tokens.iter().position(|token| {
        match token.text {
            "(" | "[" | "{" => depth += 1,
            ")" | "]" | "}" => depth -= 1,
            _ => {}
        }
        depth <= 0
    });
    closing.map_or(tokens.len(), |index| index + 1)
}

/// The tokens of `source`, without its comments.
fn tokens(source: &str) -> Vec<Token<'_>> {
    let (mut tokens, mut rest) = (Vec::new(), source.trim_start());
    while let Some(first) = rest.chars().next() {
        let is_word = |c: char| c.is_alphanumeric() || c == '_';
        let word = rest.find(|c| !is_word(c)).unwrap_or(rest.len());
        let after = |start: usize, end: &str| {
            (rest[start..].find(end)).map_or(rest.len(), |index| start + index + end.len())
        };
        let hashes = rest[word..].bytes().take_while(|c| *c == b'#').count();
        let is_raw_string =
            matches!(&rest[..word], "r" | "br" | "cr") && rest[word + hashes..].starts_with('"');
        let (length, is_comment) = match first {
            '/' if rest.starts_with("//") => (after(0, "\n"), true),
            '/' if rest.starts_with("/*") => (block_comment_length(rest), true),
            '"' => (quoted_length(rest), false),
            // Otherwise it starts a lifetime.
            '\'' if rest.starts_with("'\\") || rest.chars().nth(2) == Some('\'') => {
                (quoted_length(rest), false)
            }
            _ if is_raw_string => {
                let end = format!("\"{}", "#".repeat(hashes));
                (after(word + hashes + 1, &end), false)
            }
            _ => (word.max(first.len_utf8()), false),
        };
        let (text, start) = (&rest[..length], source.len() - rest.len());
        tokens.extend((!is_comment).then_some(Token { text, start }));
        rest = rest[length..].trim_start();
    }
    tokens
}

fn quoted_length(text: &str) -> usize {
    let (bytes, mut index) = (text.as_bytes(), 1);
    while index < bytes.len() && bytes[index] != bytes[0] {
        index += if bytes[index] == b'\\' { 2 } else { 1 };
    }
    text.len().min(index + 1)
}

fn block_comment_length(text: &str) -> usize {
    let (mut depth, mut index) = (1, 2);
    while depth > 0 && index < text.len() {
        let change = match text.as_bytes().get(index..index + 2) {
            Some(b"/*") => 1,
            Some(b"*/") => -1,
            _ => 0,
        };
        depth += change;
        index += if change == 0 { 1 } else { 2 };
    }
    index
}
