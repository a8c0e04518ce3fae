//! The few parts of `.cargo/config.toml` that the engine must know itself.
//!
//! `cargo-config2` does not serve here: the engine needs the list of files, absent ones included,
//! and the raw tables, in order to pass a filtered copy to cargo.

use crate::util::{Context, files};
use std::path::{Path, PathBuf};
use toml::{Table, Value};

/// The tables that say how to reach registries.
const REGISTRY_TABLES: &[&str] = &[
    "source",
    "registry",
    "registries",
    "http",
    "net",
    "credential-alias",
];

/// Cargo's configuration for one folder. A file that cargo would refuse is left for it to report.
#[derive(Default)]
pub(crate) struct Config {
    /// Every file that applies, or would if it existed.
    pub files: Vec<PathBuf>,
    /// The configuration in cargo's home.
    pub home: Table,
    /// The merged configuration of the folder and those above it.
    pub project: Table,
}

impl Config {
    pub(crate) fn load(context: &Context, dir: &Path) -> Self {
        let home = context.cargo_home();
        let mut config = Self::default();
        config.home = config.read_dir(&home);
        let above = dir.ancestors().map(|ancestor| ancestor.join(".cargo"));
        for ancestor in above.filter(|dir| *dir != home) {
            let table = config.read_dir(&ancestor);
            fill(&mut config.project, table);
        }
        config
    }

    fn read_dir(&mut self, dir: &Path) -> Table {
        // Where both exist, cargo reads the one without the extension.
        let (old, new) = (dir.join("config"), dir.join("config.toml"));
        let (used, other) = if old.is_file() {
            (old, new)
        } else {
            (new, old)
        };
        self.files.push(other);
        self.read_file(used)
    }

    fn read_file(&mut self, path: PathBuf) -> Table {
        if self.files.contains(&path) {
            return Table::new();
        }
        let mut table = files::read_toml(&path).unwrap_or_default();
        let dir = files::parent(&path).to_owned();
        self.files.push(path);
        make_paths_absolute(&mut table, files::parent(&dir));
        if let Some(Value::Array(includes)) = table.remove("include") {
            let paths = includes.iter().map(|it| it.get("path").unwrap_or(it));
            for path in paths.filter_map(Value::as_str).rev() {
                fill(&mut table, self.read_file(files::absolute(&dir, path)));
            }
        }
        table
    }

    /// The value at a path of keys.
    pub(crate) fn get(&self, keys: &[&str]) -> Option<&Value> {
        files::toml_at(&self.project, keys).or_else(|| files::toml_at(&self.home, keys))
    }

    /// The names in `[env]`.
    pub(crate) fn variable_names(&self) -> Vec<String> {
        let tables = [&self.project, &self.home]
            .into_iter()
            .filter_map(|table| table.get("env")?.as_table());
        tables.flat_map(|table| table.keys().cloned()).collect()
    }

    /// The value that a compiler under cargo sees for `name`, given the `inherited` one.
    pub(crate) fn variable(&self, name: &str, inherited: Option<String>) -> Option<String> {
        let Some(entry) = self.get(&["env", name]) else {
            return inherited;
        };
        let value = entry.get("value").unwrap_or(entry);
        let configured = value.as_str().map(str::to_owned);
        if entry.get("force").and_then(Value::as_bool) == Some(true) {
            configured
        } else {
            inherited.or(configured)
        }
    }

    /// This configuration without the `[env]` entries that describe an outer build, if it has any.
    pub(crate) fn without_outer_variables(&self) -> Option<Self> {
        let filter = |table: &Table| {
            let mut table = table.clone();
            if let Some(Value::Table(variables)) = table.get_mut("env") {
                variables.retain(|name, _| !super::Environment::is_set_for_build_scripts(name));
            }
            table
        };
        let (home, project) = (filter(&self.home), filter(&self.project));
        (home != self.home || project != self.project).then(|| Self {
            files: Vec::new(),
            home,
            project,
        })
    }

    /// The name and folder of the vendored source that replaces the default registry.
    pub(crate) fn vendored_source(&self) -> Option<(&str, &Path)> {
        let mut name = "crates-io";
        // Bounded, because replacements may form a cycle.
        for _ in 0..16 {
            match self.get(&["source", name, "replace-with"]) {
                Some(next) => name = next.as_str()?,
                None => break,
            }
        }
        let dir = self.get(&["source", name, "directory"])?.as_str()?;
        Some((name, Path::new(dir)))
    }
}

/// The part of `table` that says how to reach registries.
pub(crate) fn registry_part(table: &Table) -> Table {
    let mut part = table.clone();
    part.retain(|key, _| REGISTRY_TABLES.contains(&key));
    part
}

/// A program as cargo finds it: a bare name is on `PATH`, and a path starts at `base`.
pub(crate) fn program_path(base: &Path, program: &str) -> PathBuf {
    if program.contains(std::path::is_separator) {
        files::absolute(base, program)
    } else {
        program.into()
    }
}

/// Adds what `table` lacks from `weaker`.
fn fill(table: &mut Table, weaker: Table) {
    for (key, value) in weaker {
        match (table.get_mut(&key), value) {
            (Some(Value::Table(inner)), Value::Table(weaker)) => fill(inner, weaker),
            (Some(_), _) => {}
            (None, value) => drop(table.insert(key, value)),
        }
    }
}

fn make_paths_absolute(table: &mut Table, base: &Path) {
    let is_relative_variable = table.remove("relative") == Some(true.into());
    for (key, value) in table.iter_mut() {
        match value {
            Value::Table(inner) => make_paths_absolute(inner, base),
            Value::String(program) if key == "linker" => {
                *program = program_path(base, program).display().to_string();
            }
            Value::String(path)
                if [
                    "directory",
                    "local-registry",
                    "cainfo",
                    "path",
                    "lockfile-path",
                ]
                .contains(&key.as_str())
                    || (is_relative_variable && key == "value") =>
            {
                *path = files::absolute(base, &*path).display().to_string();
            }
            _ => {}
        }
    }
}
