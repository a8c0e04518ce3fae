//! Small changes to text that is shown to the user.

/// Removes ANSI colour and hyperlink sequences.
pub(crate) fn strip_colour(text: &str) -> String {
    anstream::adapter::strip_str(text).to_string()
}

/// Hides the user name and password of every URL in `text`.
pub(crate) fn redact(text: &str) -> String {
    let mut parts = text.split("://");
    let mut result = parts.next().unwrap_or_default().to_owned();
    for part in parts {
        let authority = part.split(|c: char| c == '/' || c.is_whitespace()).next();
        result += "://";
        match authority.and_then(|authority| authority.rfind('@')) {
            Some(at) if &part[..at] != "git" => result += &format!("***{}", &part[at..]),
            _ => result += part,
        }
    }
    result
}

/// Untrusted text, shortened and with its control characters escaped.
pub(crate) fn printable(text: &str) -> String {
    const MAX: usize = 300;
    let mut line = String::new();
    for c in text.chars().take(MAX) {
        if c.is_control() {
            line.extend(c.escape_default());
        } else {
            line.push(c);
        }
    }
    line.extend(text.chars().nth(MAX).map(|_| '…'));
    line
}

/// A tool's `output` from the first `word` on, or all of it if it has none.
pub(crate) fn from_first<'a>(word: &str, output: &'a str) -> &'a str {
    &output[output.find(word).unwrap_or(0)..]
}

/// `text` with its `%XX` escapes decoded.
pub(crate) fn percent_decoded(text: &str) -> String {
    percent_encoding::percent_decode_str(text)
        .decode_utf8_lossy()
        .into_owned()
}

/// The candidate that `wrong` is most likely a misspelling of.
pub(crate) fn nearest<'a>(
    wrong: &str,
    candidates: impl IntoIterator<Item = &'a str>,
) -> Option<&'a str> {
    let wrong = wrong.to_lowercase();
    candidates
        .into_iter()
        .min_by_key(|candidate| strsim::damerau_levenshtein(&wrong, &candidate.to_lowercase()))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn credentials_in_urls_are_hidden() {
        let text = "fetch https://me:s3cr@t@example.test/a@b and ssh://git@example.test/x failed";
        let hidden = "fetch https://***@example.test/a@b and ssh://git@example.test/x failed";
        assert_eq!(redact(text), hidden);
    }

    #[test]
    fn colours_and_links_are_removed() {
        let text = "\x1b[1;31merror\x1b[0m: \x1b]8;;file:///a\x1b\\a\x1b]8;;\x1b\\";
        assert_eq!(strip_colour(text), "error: a");
    }
}
