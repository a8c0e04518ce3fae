//! Finds items, fields and parameters in Rust source, for errors that come without a location.
//!
//! It reads proc-macro2's token trees, and expands no macro. syn's parser of items would cost every
//! build script seconds to compile.

use super::render::from_json;
use cargo_metadata::diagnostic::DiagnosticSpan;
use proc_macro2::{TokenStream, TokenTree};
use serde_json::json;
use std::cell::OnceCell;
use std::ops::Range;
use std::path::Path;

const BYTE_ORDER_MARK: char = '\u{feff}';

/// A file of the user's.
pub(crate) struct SourceFile {
    /// Its path, as rustc names it.
    pub name: String,
    pub text: String,
    tokens: OnceCell<Vec<Token>>,
}

/// A word, a literal, one punctuation character, or a pair of brackets with what is in them.
pub(super) struct Token {
    /// Of brackets, only the opening one.
    pub text: String,
    pub bytes: Range<usize>,
    pub inner: Vec<Token>,
}

/// A function, struct, enum or constant.
pub(super) struct Item<'a> {
    pub file: &'a SourceFile,
    pub keyword: &'a str,
    pub name: &'a Token,
    /// What stands in the brackets of each attribute.
    pub attributes: Vec<&'a [Token]>,
    /// The same for the inline modules and `impl`s around it, and for its file.
    pub outer_attributes: Vec<&'a [Token]>,
    /// The inline modules around it, the outermost first.
    pub modules: Vec<&'a str>,
    /// The tokens after the name, up to the body.
    pub signature: &'a [Token],
    /// The tokens between the braces.
    pub body: &'a [Token],
}

/// A field of a struct, or a parameter of a function.
pub(super) struct Member<'a> {
    /// Its attributes, its visibility and its name.
    pub head: &'a [Token],
    pub name: &'a Token,
    pub ty: &'a [Token],
}

impl SourceFile {
    pub(crate) fn new(name: String, text: String) -> Self {
        let tokens = OnceCell::new();
        Self { name, text, tokens }
    }

    /// Whether an attribute anywhere in it, even in a macro, has the word `name`.
    pub(crate) fn has_attribute(&self, name: &str) -> bool {
        let is_it = |pair: &[&Token]| {
            pair[0].text == "#" && flat(&pair[1].inner).iter().any(|it| it.text == name)
        };
        self.text.contains(name) && flat(self.tokens()).windows(2).any(is_it)
    }

    /// None, if it is not Rust or its brackets or quotes do not balance. rustc has a line for those errors.
    fn tokens(&self) -> &[Token] {
        match self.name.ends_with(".rs") {
            true => self.tokens.get_or_init(|| lex(&self.text)),
            false => &[],
        }
    }

    /// The items at the top of the file, in its inline modules and in its `impl`s.
    pub(super) fn items(&self) -> Vec<Item<'_>> {
        self.items_in(self.tokens(), &[], Vec::new())
    }

    fn items_in<'a>(
        &'a self,
        tokens: &'a [Token],
        modules: &[&'a str],
        mut outer_attributes: Vec<&'a [Token]>,
    ) -> Vec<Item<'a>> {
        let mut items = Vec::new();
        for item in tokens.split_inclusive(|token| token.text == "{" || token.text == ";") {
            let [header @ .., end] = item else { continue };
            let mut attributes = Vec::new();
            for (index, list) in header.iter().enumerate().filter(|(_, it)| it.text == "[") {
                match &header[..index] {
                    [.., hash] if hash.text == "#" => attributes.push(&list.inner[..]),
                    [.., hash, _] if hash.text == "#" => outer_attributes.push(&list.inner),
                    _ => {}
                }
            }
            let find = |words: &[&str]| header.iter().position(|it| words.contains(&&*it.text));
            let start = find(&["fn", "struct", "enum", "mod", "impl"]).or(find(&["const"]));
            match &header[start.unwrap_or(header.len())..] {
                [keyword, name, ..] if keyword.text == "mod" || keyword.text == "impl" => {
                    let mut modules = modules.to_vec();
                    modules.extend((keyword.text == "mod").then_some(&*name.text));
                    let outer = [outer_attributes.clone(), attributes].concat();
                    items.extend(self.items_in(&end.inner, &modules, outer));
                }
                [keyword, name, signature @ ..] => items.push(Item {
                    file: self,
                    keyword: &keyword.text,
                    name,
                    attributes,
                    outer_attributes: outer_attributes.clone(),
                    modules: modules.to_vec(),
                    signature,
                    body: &end.inner,
                }),
                _ => {}
            }
        }
        items
    }

    /// The text from the first of `tokens` to the last.
    pub(super) fn text_of(&self, tokens: &[Token]) -> &str {
        &self.text[range(tokens)]
    }

    /// Each line, and the offset of its first column.
    fn lines(&self) -> impl Iterator<Item = (usize, &str)> {
        let text = self.text.trim_start_matches(BYTE_ORDER_MARK);
        let mut next = self.text.len() - text.len();
        text.split('\n').map(move |line| {
            next += line.len() + 1;
            (next - line.len() - 1, line.trim_end_matches('\r'))
        })
    }

    /// The span from a line and column, which start at 1, to the end of that line's code.
    pub(super) fn span_from(&self, line: usize, column: usize) -> Option<DiagnosticSpan> {
        let (start, text) = self.lines().nth(line.checked_sub(1)?)?;
        let text = text.split(" // ").next()?.trim_end();
        let (offset, _) = text.char_indices().nth(column.saturating_sub(1))?;
        Some(self.span(start + offset..start + text.len()))
    }

    /// The first `name` that a colon follows, from `line` on.
    pub(super) fn declaration_after(&self, line: usize, name: &str) -> Option<DiagnosticSpan> {
        let tokens = self.tokens_from(line);
        let pair = (tokens.windows(2)).find(|it| it[0].text == name && it[1].text == ":")?;
        Some(self.span_of(pair[0]))
    }

    /// The first word that has one of `parts`, in `line` or the few lines after it.
    pub(super) fn next_word(&self, line: usize, parts: &[&str]) -> Option<DiagnosticSpan> {
        let is_wanted = |token: &&Token| parts.iter().any(|part| token.text.contains(part));
        let word = self.tokens_from(line).into_iter().find(is_wanted)?;
        Some(self.span_of(word)).filter(|span| span.line_start < line + 10)
    }

    /// The first token that is `word`.
    pub(super) fn word(&self, word: &str) -> Option<DiagnosticSpan> {
        let token = self.tokens_from(1).into_iter().find(|it| it.text == word);
        token.map(|token| self.span_of(token))
    }

    fn tokens_from(&self, line: usize) -> Vec<&Token> {
        let line = self.lines().nth(line.saturating_sub(1));
        let mut tokens = flat(self.tokens());
        tokens.retain(|token| line.is_some_and(|(start, _)| token.bytes.start >= start));
        tokens
    }

    pub(super) fn span_of(&self, token: &Token) -> DiagnosticSpan {
        self.span(token.bytes.clone())
    }

    /// The span of `bytes`, cut down to their first line.
    pub(super) fn span(&self, bytes: Range<usize>) -> DiagnosticSpan {
        let line = self.text[..bytes.start].matches('\n').count() + 1;
        let (offset, text) = self.lines().nth(line - 1).unwrap_or_default();
        let [start, end] = [bytes.start, bytes.end].map(|it| it.clamp(offset, offset + text.len()));
        let [first, last] = [start, end].map(|it| self.text[offset..it].chars().count() + 1);
        from_json(json!({
            "file_name": self.name, "is_primary": true,
            "byte_start": start, "byte_end": end,
            "line_start": line, "line_end": line,
            "column_start": first, "column_end": last,
            "text": [{ "text": text, "highlight_start": first, "highlight_end": last }],
        }))
    }
}

impl<'a> Item<'a> {
    pub(super) fn span(&self) -> DiagnosticSpan {
        self.file.span_of(self.name)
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
        let list = match self.signature.iter().find(|token| token.text == "(") {
            Some(parameters) if self.keyword == "fn" => &parameters.inner,
            _ => self.body,
        };
        let mut angles = 0;
        let members = list.split(|token| {
            angles += i32::from(token.text == "<") - i32::from(token.text == ">");
            token.text == "," && angles <= 0
        });
        let member = |tokens: &'a [Token]| {
            let colon = tokens.iter().position(|token| token.text == ":")?;
            let (head, ty) = (&tokens[..colon], &tokens[colon + 1..]);
            let name = head.last()?;
            Some(Member { head, name, ty })
        };
        members.filter_map(member).collect()
    }
}

impl Member<'_> {
    /// Its attributes, its name and its type.
    pub(super) fn range(&self) -> Range<usize> {
        range(self.head).start..self.ty.last().unwrap_or(self.name).bytes.end
    }

    /// The span of its name and type.
    pub(super) fn span(&self, file: &SourceFile) -> DiagnosticSpan {
        file.span(self.name.bytes.start..self.range().end)
    }
}

/// The bytes from the first of `tokens` to the last.
pub(super) fn range(tokens: &[Token]) -> Range<usize> {
    let ends = tokens.first().zip(tokens.last());
    ends.map_or(0..0, |(first, last)| first.bytes.start..last.bytes.end)
}

/// `tokens` and all that is in their brackets, in the order of the text.
pub(super) fn flat(tokens: &[Token]) -> Vec<&Token> {
    let with_inner = tokens.iter().map(|it| [vec![it], flat(&it.inner)].concat());
    with_inner.flatten().collect()
}

fn lex(text: &str) -> Vec<Token> {
    // A shebang need not be made of tokens. Spaces keep the offsets.
    let shebang = (text.trim_start_matches(BYTE_ORDER_MARK).strip_prefix("#!"))
        .filter(|rest| !rest.trim_start().starts_with('['));
    let skipped = shebang.and_then(|_| text.find('\n')).unwrap_or(0);
    let text = &(" ".repeat(skipped) + &text[skipped..]);
    // proc-macro2 keeps each text for as long as its thread lives, and a watcher's lives for hours.
    let lex = || Some(convert(text.parse().ok()?, text));
    std::thread::scope(|scope| scope.spawn(lex).join().ok().flatten()).unwrap_or_default()
}

fn convert(stream: TokenStream, source: &str) -> Vec<Token> {
    let token = |tree: TokenTree| {
        let bytes = tree.span().byte_range();
        let (text, inner) = match (source.get(bytes.clone())?, tree) {
            // A doc comment comes as the tokens of an attribute, each with the comment's span.
            (text, _) if text.starts_with("//") || text.starts_with("/*") => return None,
            (text, TokenTree::Group(group)) => (text.get(..1)?, convert(group.stream(), source)),
            (text, _) => (text, Vec::new()),
        };
        let text = text.to_owned();
        Some(Token { text, bytes, inner })
    };
    stream.into_iter().filter_map(token).collect()
}
