//! A call that the shim recorded, and the edits that repeating it elsewhere needs.

use super::program;
use crate::cargo;
use crate::util::{Result, files};
use std::path::{MAIN_SEPARATOR, Path, PathBuf};
use std::process::Command;

/// A call that the shim recorded.
#[derive(Clone, Debug, Default, serde::Serialize, serde::Deserialize)]
pub(crate) struct Call {
    pub dir: PathBuf,
    pub args: Vec<String>,
    /// The variables that differ from those that [`Call::expect`] was given.
    pub variables: Vec<(String, String)>,
}

impl Call {
    /// Makes the shim under `command` record its call in `path`, apart from `inherited`.
    pub(crate) fn expect(
        command: &mut Command,
        path: &Path,
        inherited: &cargo::Environment,
    ) -> Result<()> {
        files::remove(path)?;
        fs_err::create_dir_all(files::parent(path))?;
        Self::expect_units(command.env(program::RECORD, path), inherited);
        Ok(())
    }

    /// Makes the shim under `command` record the calls that may be repeated, each beside its outputs.
    pub(crate) fn expect_units(command: &mut Command, inherited: &cargo::Environment) {
        let hashes = inherited.iter().map(|(name, value)| {
            program::short_hash(format!("{}={}", name.display(), value.display()).as_bytes())
        });
        command.env(program::INHERITED, hashes.collect::<Vec<_>>().join(" "));
    }

    /// The record of the call that made the library `output`.
    pub(crate) fn path_beside(output: &Path) -> PathBuf {
        let name = files::name(output);
        let is_dll = name.ends_with(".dll");
        let stem = name.strip_prefix("lib").filter(|_| !is_dll).unwrap_or(name);
        output
            .with_file_name(stem)
            .with_extension(program::UNIT_RECORD)
    }

    /// The call that made the library `output`. There is none where cargo puts all units in one
    /// folder, as it did before Rust 1.99, because rustc could not be given another copy of one.
    pub(crate) fn of_output(output: &Path) -> Option<Self> {
        Self::read(&Self::path_beside(output)).filter(|_| files::parent(output).ends_with("out"))
    }

    pub(crate) fn read(path: &Path) -> Option<Self> {
        let mut call = Self::default();
        for field in std::fs::read_to_string(path).ok()?.split('\0') {
            match field.split_at_checked(1)? {
                ("d", dir) => call.dir = dir.into(),
                ("a", arg) => call.args.push(arg.to_owned()),
                (_, pair) => call.variables.extend(
                    pair.split_once('=')
                        .map(|(name, value)| (name.to_owned(), value.to_owned())),
                ),
            }
        }
        Some(call)
    }

    /// Removes `flag` and its value, in either spelling, and returns the value.
    pub(crate) fn take(&mut self, flag: &str) -> Option<String> {
        let joined = format!("{flag}=");
        let index = self
            .args
            .iter()
            .position(|arg| arg == flag || arg.starts_with(&joined))?;
        match self.args.remove(index).strip_prefix(&joined) {
            Some(value) => Some(value.to_owned()),
            None => (index < self.args.len()).then(|| self.args.remove(index)),
        }
    }

    /// Whether a codegen option such as `opt-level` is given.
    pub(crate) fn has_option(&self, name: &str) -> bool {
        (self.args.iter()).any(|arg| arg.trim_start_matches("-C").split('=').next() == Some(name))
    }

    /// The files of `--extern`.
    pub(crate) fn libraries(&self) -> Vec<PathBuf> {
        let pairs = self.args.windows(2).filter(|pair| pair[0] == "--extern");
        Vec::from_iter(pairs.filter_map(|pair| Some(pair[1].split_once('=')?.1.into())))
    }

    /// Makes rustc look for the dependencies of those files in `dirs`, and in no other folders.
    pub(crate) fn search_only(&mut self, dirs: &[PathBuf]) {
        let is_search = |pair: &[String]| pair[0] == "-L" && pair[1].starts_with("dependency=");
        while let Some(index) = self.args.windows(2).position(is_search) {
            self.args.drain(index..index + 2);
        }
        (self.args).extend(
            dirs.iter()
                .map(|dir| format!("-Ldependency={}", dir.display())),
        );
    }

    /// Names `new` wherever an argument or a variable names `old`, or a file in it.
    pub(crate) fn replace_dir(&mut self, old: &Path, new: &Path) {
        let (old, new) = (old.to_string_lossy(), new.to_string_lossy());
        let values = self.variables.iter_mut().map(|(_, value)| value);
        for text in self.args.iter_mut().chain(values) {
            if let Some((before, after)) = text.split_once(&*old)
                && (before.is_empty() || before.ends_with('='))
                && (after.is_empty() || after.starts_with(MAIN_SEPARATOR))
            {
                *text = format!("{before}{new}{after}");
            }
        }
    }
}

#[cfg(all(test, unix))]
mod tests {
    use super::*;

    #[test]
    fn a_folder_is_replaced_only_where_it_is_named_whole() {
        let args = "/t/1 -L dependency=/t/1 --extern a=/t/1/a.rlib --extern b=/t/10/b.rlib /u/t/1";
        let mut call = Call {
            args: Vec::from_iter(args.split(' ').map(String::from)),
            ..Call::default()
        };
        call.replace_dir(Path::new("/t/1"), Path::new("/n"));
        assert_eq!(
            call.libraries(),
            ["/n/a.rlib", "/t/10/b.rlib"].map(PathBuf::from)
        );
        call.search_only(&["/s".into()]);
        assert_eq!(
            call.args.join(" "),
            "/n --extern a=/n/a.rlib --extern b=/t/10/b.rlib /u/t/1 -Ldependency=/s"
        );
    }
}
