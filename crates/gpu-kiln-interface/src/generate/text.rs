//! Writing Rust. Every name from a shader passes through here, so that it stays text.

use std::collections::{HashMap, HashSet};

use crate::table::printable;

/// Source text that indents itself by its brackets.
#[derive(Default)]
pub(super) struct Source {
    text: String,
    depth: usize,
}

/// Adds formatted lines to a [`Source`].
macro_rules! emit {
    ($out:expr, $($format:tt)*) => { $out.lines(&format!($($format)*)) };
}
pub(super) use emit;

impl Source {
    pub fn lines(&mut self, lines: &str) {
        for line in lines.split('\n').map(str::trim) {
            if line.starts_with(['}', ']', ')']) {
                self.depth -= 1;
                self.text.truncate(self.text.trim_end().len());
                self.text.push('\n');
            }
            if !line.is_empty() {
                self.text.push_str(&"    ".repeat(self.depth));
                self.text.push_str(line);
            }
            self.text.push('\n');
            if line.ends_with(['{', '[', '(']) && !line.starts_with("//") {
                self.depth += 1;
            }
        }
    }

    /// Adds a line as it is, for the inside of a literal.
    pub fn verbatim(&mut self, line: &str) {
        self.text.push_str(line);
        self.text.push('\n');
    }

    pub fn finish(self) -> String {
        self.text
    }
}

/// A name as a code span in a comment.
pub(super) fn code(name: &str) -> String {
    match name {
        "" => "(unnamed)".into(),
        _ => format!("`{}`", printable(name).replace('`', "'")),
    }
}

/// The words of a name, split at punctuation and before each capital that follows a small letter.
fn words(name: &str) -> Vec<String> {
    let mut words = vec![String::new()];
    let mut after_small = false;
    for character in name.chars() {
        let in_word = unicode_ident::is_xid_start(character) || character.is_ascii_digit();
        if !in_word || (after_small && character.is_uppercase()) {
            words.push(String::new());
        }
        if let (true, Some(word)) = (in_word, words.last_mut()) {
            word.push(character);
        }
        after_small = character.is_lowercase();
    }
    words.retain(|word| !word.is_empty());
    words
}

/// The case of an identifier.
#[derive(Clone, Copy)]
pub(super) enum Case {
    Snake,
    Screaming,
    Camel,
}

impl Case {
    /// An identifier made of the name's words, or of `fallback` if it has none. It may be a keyword.
    pub fn apply(self, name: &str, fallback: &str) -> String {
        let mut words = words(name);
        if words
            .first()
            .is_none_or(|word| word.starts_with(|c: char| c.is_ascii_digit()))
        {
            words.insert(0, fallback.into());
        }
        match self {
            Self::Snake => words.join("_").to_lowercase(),
            Self::Screaming => words.join("_").to_uppercase(),
            Self::Camel => words.iter().flat_map(|word| capitalised(word)).collect(),
        }
    }
}

fn capitalised(word: &str) -> impl Iterator<Item = char> {
    let mut characters = word.chars();
    let first = characters.next().into_iter().flat_map(char::to_uppercase);
    first.chain(characters)
}

/// Hands out identifiers, each only once.
#[derive(Default)]
pub(super) struct Scope {
    taken: HashSet<String>,
    suffixes: HashMap<String, usize>,
}

impl Scope {
    pub fn name(&mut self, case: Case, name: &str, fallback: &str) -> String {
        let mut base = case.apply(name, fallback);
        if let Case::Snake = case {
            // Shaders mark padding and unused variables with it.
            if name.starts_with('_') {
                base.insert(0, '_');
            }
        }
        if ["self", "Self", "super", "crate"].contains(&&*base) {
            base.push('_');
        }
        let separator = if let Case::Camel = case { "" } else { "_" };
        let mut name = base.clone();
        while !self.taken.insert(name.clone()) {
            let suffix = self.suffixes.entry(base.clone()).or_insert(1);
            *suffix += 1;
            name = format!("{}{separator}{suffix}", base.trim_end_matches('_'));
        }
        raw(&name)
    }
}

/// How a field of the shader's own type is written in Rust, if it can be.
pub(super) fn member(name: &str) -> Option<String> {
    let mut characters = name.chars();
    let first = characters.next()?;
    let is_index = name.parse::<u16>().is_ok_and(|n| n.to_string() == name);
    let is_word = (first == '_' || unicode_ident::is_xid_start(first))
        && characters.all(unicode_ident::is_xid_continue)
        && !["_", "self", "Self", "super", "crate"].contains(&name);
    (is_index || is_word).then(|| raw(name))
}

fn raw(name: &str) -> String {
    const KEYWORDS: &str = "abstract as async await become box break const continue do dyn else \
        enum extern false final fn for gen if impl in let loop macro match mod move mut override \
        priv pub ref return static struct trait true try type typeof unsafe unsized use virtual \
        where while yield";
    match KEYWORDS.split(' ').any(|keyword| keyword == name) {
        true => format!("r#{name}"),
        false => name.into(),
    }
}
