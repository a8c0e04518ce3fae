//! The cases under `[package.metadata.rust-gpu.bench]`.

use crate::data::Size;
use crate::resources::Assignment;
use anyhow::{Context, Result, bail};
use std::path::Path;
use toml::{Table, Value};

/// An entry point with its inputs.
#[derive(Clone, Debug)]
pub struct Case {
    /// What its results and baselines are called.
    pub name: String,
    /// The entry point. Without one, the crate must have only one compute shader.
    pub entry: Option<String>,
    /// The size of the dispatch.
    pub threads: Option<Size>,
    /// The inputs.
    pub set: Vec<Assignment>,
}

impl Case {
    /// The cases of the package in `dir`.
    pub fn all_in(dir: &Path) -> Result<Vec<Self>> {
        let path = dir.join("Cargo.toml");
        Self::all_of(&fs_err::read_to_string(&path)?, dir)
            .with_context(|| format!("in `{}`", path.display()))
    }

    fn all_of(manifest: &str, dir: &Path) -> Result<Vec<Self>> {
        let manifest = Value::Table(manifest.parse()?);
        let keys = ["package", "metadata", "rust-gpu", "bench"];
        let Some(cases) = keys.iter().try_fold(&manifest, |table, key| table.get(key)) else {
            return Ok(Vec::new());
        };
        let case = |(name, keys): (&String, &Value)| {
            let keys = keys.as_table().context("each case is a table of its own");
            (keys.and_then(|keys| Self::of(name, keys, dir)))
                .with_context(|| format!("`[package.metadata.rust-gpu.bench.{name}]`"))
        };
        cases
            .as_table()
            .context("`bench` must be a table")?
            .iter()
            .map(case)
            .collect()
    }

    fn of(name: &str, keys: &Table, dir: &Path) -> Result<Self> {
        let mut case = Self {
            name: name.to_owned(),
            entry: Some(name.to_owned()),
            threads: None,
            set: Vec::new(),
        };
        for (key, value) in keys {
            match (&**key, value) {
                ("entry", Value::String(entry)) => case.entry = Some(entry.clone()),
                ("threads", Value::Array(all)) => {
                    case.threads = Some(Vec::from_iter(all.iter().map(text)).join("x").parse()?)
                }
                ("threads", _) => case.threads = Some(text(value).parse()?),
                ("set", Value::Table(values)) => add_assignments("", values, dir, &mut case.set),
                ("entry", _) => bail!("`entry` must be a string"),
                ("set", _) => bail!("`set` must be a table, as in `set.values = \"zeros:1024\"`"),
                _ => bail!("unknown key `{key}`\nhelp: a case has `entry`, `threads` and `set`"),
            }
        }
        Ok(case)
    }
}

/// A number or an array in TOML is also a literal.
fn text(value: &Value) -> String {
    value
        .as_str()
        .map_or_else(|| value.to_string(), str::to_owned)
}

fn add_assignments(prefix: &str, values: &Table, dir: &Path, all: &mut Vec<Assignment>) {
    for (name, value) in values {
        let name = format!("{prefix}{name}");
        match value {
            Value::Table(fields) => add_assignments(&format!("{name}."), fields, dir, all),
            _ => all.push(Assignment {
                name,
                value: text(value),
                dir: dir.to_owned(),
            }),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn cases(keys: &str) -> Result<Vec<Case>> {
        Case::all_of(
            &format!("[package.metadata.rust-gpu.bench.blur]\r\n{keys}"),
            Path::new("shader"),
        )
    }

    #[test]
    fn a_case_has_the_keys_of_run_in_any_of_tomls_spellings() {
        for threads in ["\"64x32\"", "[64, 32]"] {
            let case = cases(&format!(
                "threads = {threads}\nset.params.gain = 2.5\nset.taps = [1, 2]\nset.input = 'a.png'"
            ))
            .unwrap()
            .remove(0);
            assert_eq!(
                (case.entry.as_deref(), case.threads),
                (Some("blur"), Some(Size([64, 32, 1])))
            );
            let mut set = Vec::from_iter(
                case.set
                    .iter()
                    .map(|it| format!("{}={}", it.name, it.value)),
            );
            set.sort();
            assert_eq!(set, ["input=a.png", "params.gain=2.5", "taps=[1, 2]"]);
        }
    }

    #[test]
    fn a_mistake_names_its_case() {
        for (keys, cause) in [
            ("thread = 1", "unknown key `thread`"),
            ("threads = 0", "is empty"),
            ("set = 'a=1'", "must be a table"),
        ] {
            let error = format!("{:#}", cases(keys).unwrap_err());
            assert!(
                error.contains("bench.blur]`") && error.contains(cause),
                "{error}"
            );
        }
    }
}
