//! Reads the `.d` files in which rustc lists what it read.

use std::path::PathBuf;

/// What one rustc call read.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub(crate) struct DepInfo {
    pub files: Vec<PathBuf>,
    /// The variables of `env!` and `option_env!`.
    pub variables: Vec<String>,
}

impl DepInfo {
    /// That of the one rustc call which wrote to `out_dir`.
    pub(crate) fn read_in(out_dir: &std::path::Path) -> Option<Self> {
        let mut paths = crate::util::files::list(out_dir).into_iter();
        let path = paths.find(|path| path.extension().is_some_and(|it| it == "d"))?;
        Some(Self::parse(&std::fs::read_to_string(path).ok()?))
    }

    /// Any text can be read: a line that makes no sense is skipped.
    pub(crate) fn parse(text: &str) -> Self {
        let mut info = Self::default();
        for line in text.lines() {
            if let Some(variable) = line.strip_prefix("# env-dep:") {
                info.variables
                    .extend(variable.split('=').next().map(str::to_owned));
            } else if let Some(file) = line.strip_suffix(':').filter(|_| !line.starts_with("# ")) {
                // Each file also has a rule to itself, which is unambiguous. Only spaces are escaped.
                info.files.push(file.replace("\\ ", " ").into());
            }
        }
        info
    }
}

#[cfg(test)]
mod tests {
    use super::DepInfo;
    use proptest::prelude::*;

    fn seeded() -> ProptestConfig {
        ProptestConfig {
            rng_seed: proptest::test_runner::RngSeed::Fixed(8),
            failure_persistence: None,
            ..ProptestConfig::default()
        }
    }

    proptest! {
        #![proptest_config(seeded())]

        #[test]
        fn any_file_name_comes_back(names in prop::collection::vec("[a-zé,:#/][a-zé ,:#/.]{0,12}", 1..5), value in "[a-z=: ]{0,8}") {
            let escaped: Vec<String> = names.iter().map(|name| name.replace(' ', "\\ ")).collect();
            let rules: String = escaped.iter().map(|name| format!("{name}:\r\n")).collect();
            let text = format!("out.d: {} last.rs\n\n{rules}\n# env-dep:SET={value}\n# env-dep:UNSET\n", escaped.join(" "));
            let expected = DepInfo { files: names.iter().map(Into::into).collect(), variables: vec!["SET".into(), "UNSET".into()] };
            prop_assert_eq!(DepInfo::parse(&text), expected);
        }

        #[test]
        fn any_text_yields_at_most_an_item_a_line(text in "(# env-dep:|[\\\\ :=\n]|\\PC){0,60}") {
            let info = DepInfo::parse(&text);
            prop_assert!(info.files.len() + info.variables.len() <= text.lines().count());
        }
    }
}
