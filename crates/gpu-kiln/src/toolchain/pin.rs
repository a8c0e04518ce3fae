//! The compiler that a rust-gpu release pins.

use serde::{Deserialize, Serialize};

/// A pinned nightly.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Pin {
    /// Such as `nightly-2026-08-15`.
    pub channel: String,
    pub components: Vec<String>,
    /// The commit of that nightly's rustc.
    pub commit: Option<String>,
}

impl Pin {
    /// Reads the copy of `rust-toolchain.toml` in the backend's `build.rs`.
    pub(crate) fn parse(build_script: &str) -> Option<Self> {
        let value = |key: &str| build_script.lines().find_map(|line| line.strip_prefix(key));
        let quoted = |text: &str| {
            let parts = text.split('"').skip(1).step_by(2);
            parts.map(str::to_owned).collect::<Vec<_>>()
        };
        let is_name = |name: &String| {
            name.starts_with(char::is_alphanumeric)
                && name
                    .chars()
                    .all(|c| c.is_ascii_alphanumeric() || ".-".contains(c))
        };
        let channel = value("channel = ")?.split('"').nth(1);
        let channel = channel.map(str::to_owned).filter(is_name)?;
        let listed = value("components = ")
            .and_then(|rest| rest.split(']').next())
            .map(quoted);
        let components =
            listed.unwrap_or_else(|| vec!["rust-src".to_owned(), "rustc-dev".to_owned()]);
        let commit = value("# commit_hash = ")
            .map(|rest| rest.chars().take_while(char::is_ascii_hexdigit).collect());
        Some(Self {
            channel,
            components: components.into_iter().filter(is_name).collect(),
            commit,
        })
    }

    /// The `N` of the stable Rust 1.N that this nightly became.
    ///
    /// Rust 1.5 came out on 2015-12-10, and there has been a release every six weeks since. Each
    /// branches from the nightlies on the Friday before its predecessor's release.
    pub(crate) fn stable_minor(&self) -> Option<u64> {
        let Some(date) = self.channel.strip_prefix("nightly-") else {
            return self.channel.split('.').nth(1)?.parse().ok();
        };
        let parts: Vec<u64> = date
            .split('-')
            .map(|part| part.parse().ok())
            .collect::<Option<_>>()?;
        let [year @ 2016..10_000, month @ 1..=12, day @ 1..=31] = parts[..] else {
            return None;
        };
        let last_nightly_of_1_6 = day_number(2015, 12, 5);
        Some(6 + (day_number(year, month, day) - last_nightly_of_1_6).div_ceil(42))
    }
}

/// Counts days in years that begin in March, so that a leap day comes last.
fn day_number(year: u64, month: u64, day: u64) -> u64 {
    let (year, month) = if month < 3 {
        (year - 1, month + 9)
    } else {
        (year, month - 3)
    };
    year * 365 + year / 4 - year / 100 + year / 400 + (153 * month + 2) / 5 + day
}

#[cfg(test)]
mod tests {
    use super::Pin;

    #[test]
    fn each_nightly_maps_to_the_release_that_branched_from_it() {
        for (date, minor) in [
            ("2023-05-27", 71),
            ("2023-05-28", 72),
            ("2026-04-11", 96),
            ("2026-07-03", 98),
            ("2026-08-15", 99),
        ] {
            let pin = Pin::parse(&format!("channel = \"nightly-{date}\"")).unwrap();
            assert_eq!(pin.stable_minor(), Some(minor), "{date}");
        }
    }

    #[test]
    fn the_pin_is_read_from_a_string_literal() {
        let source = "/// see `channel = \"x\"`\nconst T: &str = r#\"[toolchain]\nchannel = \"nightly-2030-01-02\"\n\
                      components = [\"rust-src\", \"llvm-tools\"]\n# commit_hash = 12ab\"#;";
        let pin = Pin::parse(source).unwrap();
        assert_eq!(pin.channel, "nightly-2030-01-02");
        assert_eq!(pin.components, ["rust-src", "llvm-tools"]);
        assert_eq!(pin.commit.as_deref(), Some("12ab"));
        assert_eq!(Pin::parse("channel = \"--force\""), None);
    }
}
