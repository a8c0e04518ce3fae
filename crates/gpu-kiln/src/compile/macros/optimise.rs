//! Compiles a proc macro and its dependencies again, optimised, from the calls that the shim recorded.

use crate::compile::replay;
use crate::shim::Call;
use crate::util::process::{self, Line};
use crate::util::{Context, Error, ErrorKind, Lock, Result, files, hash};
use std::path::{Path, PathBuf};

/// With the last flag, only what the macro calls becomes code. That is a small part of `syn`.
const FLAGS: [&str; 4] = [
    "-Copt-level=1",
    "-Ccodegen-units=1",
    "-Cdebuginfo=0",
    "-Zcross-crate-inline-threshold=always",
];

/// Lists the size and time of the files of a finished folder.
const SEAL: &str = "finished.json";

/// Makes copies of the units in one target directory.
pub(super) struct Optimiser {
    /// Has a folder for each unit.
    pub dir: PathBuf,
    pub cargo_dir: PathBuf,
}

impl Optimiser {
    /// The copy that rustc takes for the macro `library`, if it is finished and unchanged.
    pub(super) fn copy_of(&self, library: &Path) -> Option<PathBuf> {
        let dir = self.unit_dir(library).with_extension("copy");
        is_sealed(&dir).then(|| dir.join(files::name(library)))
    }

    /// The libraries that use a macro know it by a hash, which covers the flags that it was compiled
    /// with. So the copy gets the hash of the original.
    pub(super) fn make_copy(&self, context: &Context, library: &Path) -> Result<()> {
        if self.copy_of(library).is_some() {
            return Ok(());
        }
        self.compile(context, library)?;
        let (unit, call) = (self.unit_dir(library), self.call(library)?);
        let optimised = unit.join(files::name(library));
        let (wanted, own) = (
            crate_hash(context, &call, library)?,
            crate_hash(context, &call, &optimised)?,
        );
        let dir = unit.with_extension("copy");
        once(context, &dir, || {
            let mut bytes = fs_err::read(&optimised)?;
            let places = bytes.windows(own.len()).enumerate();
            let places = Vec::from_iter(places.filter(|it| it.1 == own).map(|it| it.0));
            let [place] = places[..] else {
                return Err(failure(library, "its hash is not where it is expected"));
            };
            bytes[place..][..wanted.len()].copy_from_slice(&wanted);
            files::write_atomic(&dir.join(files::name(library)), &bytes)
        })
    }

    /// Compiles the unit that made `file`, after its dependencies. Returns the folders of all of them.
    fn compile(&self, context: &Context, file: &Path) -> Result<Vec<PathBuf>> {
        let (dir, mut call) = (self.unit_dir(file), self.call(file)?);
        let mut dirs = Vec::new();
        for dependency in call.libraries() {
            // A macro that this one uses has done its work before this one runs.
            if files::name(&dependency).ends_with(std::env::consts::DLL_SUFFIX) {
                dirs.push(files::parent(&dependency).to_owned());
                continue;
            }
            dirs.extend(self.compile(context, &dependency)?);
            call.replace_dir(files::parent(&dependency), &self.unit_dir(&dependency));
        }
        dirs.sort();
        dirs.dedup();
        call.search_only(&dirs);
        // Unless it is told, rustc turns these on for unoptimised code alone.
        if !call.has_option("opt-level") && !call.has_option("debug-assertions") {
            call.args.push("-Cdebug-assertions=on".to_owned());
        }
        call.args.extend(FLAGS.map(String::from));
        once(context, &dir, || {
            let mut rustc = replay::command(context, &call, &[], &dir)?;
            let mut stderr = String::new();
            let status = process::stream(context, &mut rustc, |line| {
                let (Line::Out(line) | Line::Err(line)) = line;
                stderr += &(line + "\n");
            })?;
            match status.success() {
                true => Ok(()),
                false => Err(process::failure(&rustc, status, &stderr)),
            }
        })?;
        dirs.push(dir);
        Ok(dirs)
    }

    /// The call that made `file`. Another project may have run it, in a target directory of its own.
    fn call(&self, file: &Path) -> Result<Call> {
        let mut call =
            Call::of_output(file).ok_or_else(|| failure(file, "its call was not recorded"))?;
        let mut variables = call.variables.iter();
        if let Some((_, theirs)) = variables
            .find(|(name, _)| name == "CARGO_TARGET_DIR")
            .cloned()
        {
            call.replace_dir(Path::new(&theirs), &self.cargo_dir);
        }
        Ok(call)
    }

    /// Shared units keep their times, so each project finds the same folder.
    fn unit_dir(&self, file: &Path) -> PathBuf {
        let record = Call::path_beside(file);
        let key = (files::name(&record), files::size_and_time(&record), FLAGS);
        self.dir.join(&hash::key(&key)[..12])
    }
}

/// Fills `dir` with `make`, unless it is finished or another process finishes it meanwhile.
fn once(context: &Context, dir: &Path, make: impl FnOnce() -> Result<()>) -> Result<()> {
    let lock = dir.with_extension("lock");
    let _lock = Lock::exclusive(&context.silent(), &lock, "optimising a proc macro")?;
    if is_sealed(dir) {
        return Ok(());
    }
    files::remove(dir)?;
    make()?;
    files::write_sealed(&dir.join(SEAL), &listing(dir))
}

fn is_sealed(dir: &Path) -> bool {
    files::read_sealed(&dir.join(SEAL)) == Some(listing(dir))
}

fn listing(dir: &Path) -> Vec<Option<String>> {
    let all = files::list(dir)
        .into_iter()
        .filter(|it| !it.ends_with(SEAL));
    Vec::from_iter(all.map(|it| files::size_and_time(&it)))
}

/// The hash that rustc knows a `library` by, as its metadata has it.
fn crate_hash(context: &Context, call: &Call, library: &Path) -> Result<[u8; 16]> {
    let mut rustc = replay::compiler(context, call);
    let text = process::stdout(context, rustc.arg("-Zls=root").arg(library))?;
    let word = text
        .split_whitespace()
        .skip_while(|it| *it != "hash")
        .nth(1);
    let hash = word.and_then(|it| u128::from_str_radix(it, 16).ok());
    (hash.map(u128::to_le_bytes)).ok_or_else(|| failure(library, "rustc shows no hash for it"))
}

fn failure(file: &Path, reason: &str) -> Error {
    let message = format!("could not optimise `{}`: {reason}", files::name(file));
    Error::new(ErrorKind::Compile, message)
}
