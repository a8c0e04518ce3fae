//! The shim as the C++ compiler of `spirv-tools-sys`.
//!
//! Most of the time that SPIRV-Tools takes goes into the same headers and templates, once per
//! file. Compiling its files in batches, with unchanged flags, avoids that. Objects are kept, so
//! an interrupted build resumes and another backend reuses them.

use super::{short_hash, status, value_of, variable};
use std::collections::BTreeSet;
use std::ffi::OsString;
use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::{self, Command, Stdio};
use std::{env, fs, io};

/// Larger batches save little more, and leave cores idle.
const BATCH_SIZE: usize = 16;

/// Runs the compiler call in `args`.
pub fn run(args: &[OsString]) -> io::Result<i32> {
    // Only a downloaded package cannot change under the same name and version.
    let downloaded = [".cargo-ok", ".cargo-checksum.json"]
        .iter()
        .any(|marker| Path::new(marker).exists());
    let is_spirv_tools = env::var("CARGO_PKG_NAME").as_deref() == Ok("spirv-tools-sys");
    let (source, object) = match (value_of(args, "-c"), value_of(args, "-o")) {
        (Some(source), Some(object))
            if downloaded && is_spirv_tools && Path::new(source).is_relative() =>
        {
            (source, object)
        }
        _ => return status(compiler()?.args(args)),
    };
    let flags: Vec<&OsString> = args
        .iter()
        .filter(|arg| ![source, object].contains(arg) && *arg != "-c" && *arg != "-o")
        .collect();
    let (source, object) = (Path::new(source), Path::new(object));

    let mut files = batch_of(source)?;
    if files.len() > 1 && !claim(&files[0], source, object)? {
        files.clear();
    }
    let identity = format!(
        "{:?} {:?} {flags:?} {files:?}",
        variable("GPU_KILN_SHIM_CXX_VERSION")?,
        variable("CARGO_PKG_VERSION")?
    );
    let kept = Path::new(&variable("GPU_KILN_SHIM_OBJECTS")?)
        .join(format!("{}.o", short_hash(identity.as_bytes())));
    if !kept.exists() {
        let staged = kept.with_extension(format!("{}.tmp", process::id()));
        let code = compile(&flags, &files, object, &staged)?;
        if code != 0 {
            return Ok(code);
        }
        fs::rename(staged, &kept)?;
    }
    fs::copy(kept, object).map(|_| 0)
}

fn compiler() -> io::Result<Command> {
    let line = variable("GPU_KILN_SHIM_CXX")?;
    if Path::new(&line).is_file() {
        return Ok(Command::new(line));
    }
    let line = line.to_string_lossy();
    let mut words = line.split_whitespace();
    let mut command = Command::new(words.next().unwrap_or("c++"));
    command.args(words);
    Ok(command)
}

/// Compiles `files` into the one object `output`. Scratch files are named after `scratch`.
fn compile(
    flags: &[&OsString],
    files: &[PathBuf],
    scratch: &Path,
    output: &Path,
) -> io::Result<i32> {
    let call = |source: &Path, output: &Path| -> io::Result<Command> {
        let mut command = compiler()?;
        command
            .args(flags)
            .arg("-o")
            .arg(output)
            .arg("-c")
            .arg(source);
        Ok(command)
    };
    if let [file] = files {
        return status(&mut call(file, output)?);
    }
    let unit = scratch.with_extension("batch.cpp");
    let includes: String = files
        .iter()
        .map(|file| format!("#include {file:?}\n"))
        .collect();
    fs::write(&unit, includes)?;
    if status(
        call(&unit, output)?
            .args(["-w", "-iquote", "."])
            .stderr(Stdio::null()),
    )? == 0
    {
        return Ok(0);
    }

    // The files clash in a way that `private_names` did not foresee.
    let mut merge = compiler()?;
    merge.args(["-r", "-nostdlib", "-o"]).arg(output);
    for (index, file) in files.iter().enumerate() {
        let part = scratch.with_extension(format!("{index}.part"));
        let code = status(&mut call(file, &part)?)?;
        if code != 0 {
            return Ok(code);
        }
        merge.arg(part);
    }
    status(&mut merge)
}

/// Whether `source`'s object is the one that holds its whole batch. The others stay empty.
fn claim(first: &Path, source: &Path, object: &Path) -> io::Result<bool> {
    let name = source.to_string_lossy();
    let own = object.with_extension("claim");
    fs::File::create(&own)?.write_all(name.as_bytes())?;
    let shared = object.with_file_name(short_hash(first.to_string_lossy().as_bytes()));
    match fs::hard_link(own, &shared) {
        Err(error) if error.kind() != io::ErrorKind::AlreadyExists => Err(error),
        _ => Ok(fs::read_to_string(shared)? == name),
    }
}

/// The files that are compiled together with `source`: neighbours that share no private name.
fn batch_of(source: &Path) -> io::Result<Vec<PathBuf>> {
    let dir = source.parent().unwrap_or(source);
    // Only where the build script takes a whole directory is every neighbour meant to be built.
    let script = fs::read_to_string("build.rs").unwrap_or_default();
    if !script.contains(&format!("_glob(build, {dir:?})")) {
        return Ok(vec![source.to_owned()]);
    }
    let mut files = Vec::new();
    for entry in fs::read_dir(dir)? {
        files.push(entry?.path());
    }
    files.retain(|file| file.extension().is_some_and(|extension| extension == "cpp"));
    files.sort();

    let mut batches: Vec<(Vec<PathBuf>, BTreeSet<String>)> = Vec::new();
    for file in files {
        let names = private_names(&String::from_utf8_lossy(&fs::read(&file)?));
        let fits = |batch: &&mut (Vec<PathBuf>, BTreeSet<String>)| {
            batch.0.len() < BATCH_SIZE && batch.1.is_disjoint(&names)
        };
        match batches.iter_mut().find(fits) {
            Some(batch) => {
                batch.0.push(file);
                batch.1.extend(names);
            }
            None => batches.push((vec![file], names)),
        }
    }
    let batch = batches
        .into_iter()
        .find(|batch| batch.0.iter().any(|file| file == source));
    Ok(batch.map_or_else(|| vec![source.to_owned()], |batch| batch.0))
}

/// The unqualified names that a file declares outside any class or function. SPIRV-Tools does
/// not indent namespaces, so these start in the first column.
fn private_names(source: &str) -> BTreeSet<String> {
    source
        .lines()
        .map(|line| line.strip_prefix("#define ").unwrap_or(line))
        .filter(|line| line.starts_with(|first: char| first.is_ascii_alphabetic()))
        .filter(|line| !line.starts_with("namespace") && !line.starts_with("template"))
        .filter_map(|line| {
            let head = line
                .split(['(', '=', '{', ';', '['])
                .next()?
                .split(" : ")
                .next()?;
            let name = head
                .split_whitespace()
                .last()?
                .trim_start_matches(['*', '&']);
            let is_plain = name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_');
            is_plain.then(|| name.to_owned())
        })
        .collect()
}

#[cfg(test)]
mod tests {
    #[test]
    fn private_names_are_those_that_could_clash() {
        let source = "namespace {\nconstexpr uint32_t kIndex = 0;\nbool IsLoad(Op op) {\n  int local = 1;\n}\n\
                      class Walker : public Base {\n};\n}\nStatus Pass::Process() {\n}\n";
        let names: Vec<String> = super::private_names(source).into_iter().collect();
        assert_eq!(names, ["IsLoad", "Walker", "kIndex"]);
    }
}
