//! Reads the `metadata.rust-gpu` tables of a manifest, keeping their lines for messages.

use super::keys::{IGNORED, Key, Role, TABLES};
use super::{BINDINGS, Layer, insert, located, problem, unknown};
use crate::util::{Context, Error, Result, files};
use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use toml::Table;
use toml::de::{DeTable, DeValue};

/// The table that holds a table of `build` keys for each variant.
const VARIANTS: &str = "variants";

/// The table of cases that `cargo gpu bench` reads. No build does.
const BENCH: &str = "bench";

/// A `Cargo.toml`.
pub(crate) struct Manifest {
    pub path: PathBuf,
    pub table: Table,
    text: String,
}

impl Manifest {
    pub(crate) fn read(path: &Path) -> Result<Self> {
        Ok(Self {
            path: path.to_owned(),
            table: files::read_toml(path)?,
            text: fs_err::read_to_string(path)?,
        })
    }

    pub(crate) fn dir(&self) -> &Path {
        files::parent(&self.path)
    }

    /// The settings under `section`, which is `package` or `workspace`.
    pub(crate) fn settings(
        &self,
        context: &Context,
        section: &str,
        is_downloaded: bool,
        warnings: &mut Vec<String>,
    ) -> Result<Layer> {
        let mut layer = Layer::new();
        let metadata =
            files::toml_at(&self.table, &[section, "metadata"]).and_then(toml::Value::as_table);
        for name in metadata.into_iter().flat_map(Table::keys) {
            if name != "rust-gpu" && name.replace(['-', '_'], "").eq_ignore_ascii_case("rustgpu") {
                let place = self.place(&[section, "metadata", name]);
                warnings.push(format!("`[{section}.metadata.{name}]` is ignored: spell it `[{section}.metadata.rust-gpu]`{place}"));
            }
        }
        let Some(root) = metadata.and_then(|metadata| metadata.get("rust-gpu")) else {
            return Ok(layer);
        };

        for (table, keys) in self.as_table(root, &[section, "metadata", "rust-gpu"])? {
            let path = [section, "metadata", "rust-gpu", table];
            if table == VARIANTS || (table == BENCH && section == "package") {
                continue;
            }
            if !TABLES.contains(&table.as_str()) {
                let known = TABLES
                    .into_iter()
                    .chain([VARIANTS])
                    .chain((section == "package").then_some(BENCH));
                let problem =
                    misplaced(table, section).unwrap_or_else(|| unknown("table", table, known));
                return Err(self.error(problem, &path));
            }
            layer.extend(self.keys(context, keys, &path, table, is_downloaded, warnings)?);
        }
        Ok(layer)
    }

    /// The keys of each variant under `section`.
    pub(crate) fn variants(
        &self,
        context: &Context,
        section: &str,
        is_downloaded: bool,
        warnings: &mut Vec<String>,
    ) -> Result<BTreeMap<String, Layer>> {
        let path = [section, "metadata", "rust-gpu", VARIANTS];
        let Some(tables) = files::toml_at(&self.table, &path) else {
            return Ok(BTreeMap::new());
        };
        let mut variants = BTreeMap::new();
        for (name, keys) in self.as_table(tables, &path)? {
            let path = [&path[..], &[name]].concat();
            if !is_variant_name(name) {
                let problem = problem(format!("`{name}` cannot name a variant")).with_help(
                    "it becomes part of file names: use a lower-case letter, and then such letters, digits, `-` or `_`",
                );
                return Err(self.error(problem, &path));
            }
            let layer = self.keys(context, keys, &path, "build", is_downloaded, warnings)?;
            variants.insert(name.clone(), layer);
        }
        Ok(variants)
    }

    /// Checks `keys`, which are at `path` and must be keys of `table`.
    fn keys(
        &self,
        context: &Context,
        keys: &toml::Value,
        path: &[&str],
        table: &str,
        is_downloaded: bool,
        warnings: &mut Vec<String>,
    ) -> Result<Layer> {
        let (section, mut layer) = (path[0], Layer::new());
        for (name, value) in self.as_table(keys, path)? {
            let path = [path, &[name]].concat();
            let key = Key::find(name).filter(|key| key.table == table);
            if IGNORED.contains(&name.replace('_', "-").as_str()) {
                warnings.push(format!("`{name}` has no effect{}", self.place(&path)));
                continue;
            }
            if is_downloaded && key.is_some_and(|key| key.role == Role::User) {
                continue;
            }
            if let Some(problem) =
                misplaced(name, section).filter(|_| key.is_none() && table != "bindings")
            {
                return Err(self.error(problem, &path));
            }
            // The incumbent takes this one key from the current folder.
            let is_from_current =
                section == "workspace" && key.is_some_and(|key| key.name == "output-dir");
            let base = if is_from_current {
                &context.dir
            } else {
                self.dir()
            };
            let name = if table == "bindings" {
                format!("{BINDINGS}{name}")
            } else {
                name.clone()
            };
            let origin = format!("{}:{}", self.path.display(), self.line_of(&path));
            let value = serde_json::to_value(value).unwrap_or_default();
            insert(&mut layer, &name, value, &origin, base)
                .map_err(|problem| self.error(problem, &path))?;
        }
        Ok(layer)
    }

    fn as_table<'a>(&self, value: &'a toml::Value, path: &[&str]) -> Result<&'a Table> {
        value.as_table().ok_or_else(|| {
            let message = format!("`{}` must be a table", path.join("."));
            self.error(problem(message), path)
        })
    }

    fn error(&self, problem: Error, path: &[&str]) -> Error {
        located(&problem, &self.place(path)).with_files([self.path.clone()])
    }

    /// The file and line of a key, laid out as in a compiler's message.
    fn place(&self, path: &[&str]) -> String {
        let number = self.line_of(path);
        let line = crate::util::text::redact(self.text.lines().nth(number - 1).unwrap_or_default());
        let margin = " ".repeat(number.to_string().len());
        format!(
            "\n{margin}--> {}:{number}\n{margin} |\n{number} | {line}\n{margin} |",
            self.path.display()
        )
    }

    fn line_of(&self, path: &[&str]) -> usize {
        let Ok(document) = DeTable::parse(&self.text) else {
            return 1;
        };
        let (mut table, mut offset) = (Some(document.get_ref()), 0);
        for name in path {
            let entry = table.and_then(|table| table.iter().find(|(key, _)| key.get_ref() == name));
            offset = entry.map_or(offset, |(key, _)| key.span().start);
            table = entry.and_then(|(_, value)| DeValue::as_table(value.get_ref()));
        }
        let before = self.text.bytes().take(offset);
        before.filter(|&byte| byte == b'\n').count() + 1
    }
}

/// The problem with `name`, if it is a key that belongs in another table.
fn misplaced(name: &str, section: &str) -> Option<Error> {
    let table = Key::find(name)?.table;
    let help = format!("move it to `[{section}.metadata.rust-gpu.{table}]`");
    Some(problem(format!("`{name}` is in the wrong table")).with_help(help))
}

/// A name that starts with a digit would look like the number of a slot in a store, and two that differ
/// in letter case would be one file on some systems.
fn is_variant_name(name: &str) -> bool {
    name.starts_with(|c: char| c.is_ascii_lowercase())
        && (name.chars()).all(|c| c.is_ascii_lowercase() || c.is_ascii_digit() || "-_".contains(c))
}
