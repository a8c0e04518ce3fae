//! Bundles the shaders that build scripts ask for, with the options that the scripts give.

use super::Engine;
use super::build_script::records::{self, Record};
use super::build_script::shipped;
use crate::bundle::{Bundle, PortableRequest, Shipped};
use crate::cargo::messages::{self, CargoLine};
use crate::config::Request;
use crate::resolve::{self, Plan};
use crate::store::error;
use crate::store::slots::Slots;
use crate::util::{Error, ErrorKind, Event, Result, env, files, hash};
use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};
use std::process::Command;

impl Engine {
    /// Runs the build scripts of the requested packages through `cargo check`, which gets `cargo_args`
    /// too, and writes the shaders of each workspace member to its `prebuilt-shaders` folder. Once the
    /// member is published, its build script takes them from there. Returns the files.
    ///
    /// Bundles that are there already, such as those for other features, are brought up to date too.
    pub fn prebuild_for_publishing(&self, cargo_args: &[String]) -> Result<Vec<PathBuf>> {
        let members = shipped::members(&self.context, &resolve::find_start(&self.request)?)?;
        let dirs = Vec::from_iter(members.iter().map(|it| files::real(resolve::dir_of(it))));
        let mut libraries: BTreeMap<PathBuf, Vec<Record>> = BTreeMap::new();
        for record in self.run_build_scripts(cargo_args)? {
            let dir = record.request.dir.clone();
            if dirs.contains(&dir) {
                libraries.entry(dir).or_default().push(record);
            }
        }
        if libraries.is_empty() {
            return Err(no_script());
        }
        let mut written = Vec::new();
        for (dir, records) in &libraries {
            written.extend(self.ship(dir, records)?);
        }
        Ok(written)
    }

    /// Runs build scripts in the same way, and returns a bundle of all that they and those of their
    /// dependencies ask for. Each has the file name under which a folder serves as a store.
    pub fn prebuild(&self, cargo_args: &[String]) -> Result<Vec<(String, Bundle)>> {
        let mut made: Vec<(String, Bundle)> = Vec::new();
        for record in self.run_build_scripts(cargo_args)? {
            let engine = self.for_request(record.request)?;
            for plan in engine.resolve()? {
                let bundle = engine.bundle(&plan)?;
                if made
                    .iter()
                    .any(|(_, other)| other.as_bytes() == bundle.as_bytes())
                {
                    continue;
                }
                let slots = Slots::at_top(&plan.name());
                let name = slots
                    .paths()
                    .find(|name| made.iter().all(|(taken, _)| taken != name));
                let name = name
                    .ok_or_else(|| error(format!("`{}` is built in too many ways", plan.name())))?;
                made.push((name, bundle));
            }
        }
        if made.is_empty() {
            return Err(no_script());
        }
        Ok(made)
    }

    fn ship(&self, dir: &Path, records: &[Record]) -> Result<Vec<PathBuf>> {
        let earlier = shipped::read(dir).map_err(|cause| cause.with_help("delete that file"))?;
        let mut bundles = BTreeMap::new();
        let mut add = |request: Request, portable: &PortableRequest| -> Result<()> {
            let engine = self.for_request(request)?;
            for plan in engine.resolve()? {
                let ship = |inputs: &_| Shipped::new(portable, dir, &plan, inputs).map(Some);
                let bundle = engine.bundle_with(&plan, ship)?;
                bundles.insert(shipped_path(dir, &plan, portable), bundle);
            }
            Ok(())
        };
        for record in records {
            add(record.request.clone(), &record.portable)?;
        }
        let mut done: Vec<_> = records.iter().map(|record| &record.portable).collect();
        for file in &earlier {
            let portable = &file.shipped.request;
            if !done.contains(&portable) {
                done.push(portable);
                let request = portable.at(dir, &records[0].request, &file.bundle);
                add(request, portable).map_err(|cause| {
                    let doing = format!("`{}` cannot be brought up to date", file.path.display());
                    (cause.context(ErrorKind::Prebuilt, doing))
                        .with_help("delete it if no feature of the library asks for it any more")
                })?;
            }
        }
        for (path, bundle) in &bundles {
            bundle.write(path)?;
        }
        // What is left is of a variant or package that the same request no longer gives.
        for file in earlier.iter().filter(|it| !bundles.contains_key(&it.path)) {
            files::remove(&file.path)?;
        }
        Ok(bundles.into_keys().collect())
    }

    /// An engine for a script's request, which reports and prompts as this one does.
    fn for_request(&self, mut request: Request) -> Result<Self> {
        request.cache_dir = Some(self.context.cache_dir.clone());
        (request.locked, request.offline) = (self.request.locked, self.request.offline);
        // The script may have an engine that implies no platform.
        request.host_platforms.get_or_insert_default();
        let mut engine = Self::new(request)?;
        engine.context.sink = self.context.sink.clone();
        engine.context.prompt = self.context.prompt.clone();
        Ok(engine)
    }

    fn run_build_scripts(&self, cargo_args: &[String]) -> Result<Vec<Record>> {
        let (context, request) = (&self.context, &self.request);
        // This is the user's own build, so it keeps their variables and configuration.
        let mut cargo = Command::new(crate::cargo::host(context)?.get_program());
        cargo
            .current_dir(&context.dir)
            .args(["check", "--message-format=json-render-diagnostics"])
            .arg("--manifest-path")
            .arg(resolve::find_start(request)?)
            .args(request.packages.iter().map(|it| format!("--package={it}")))
            .args(request.workspace.then_some("--workspace"))
            .args(request.locked.then_some("--locked"))
            .args(cargo_args)
            // In mode `prebuilt`, the scripts would fail for want of the bundles that are being made.
            .env("GPU_KILN_MODE", "auto");
        if request.cache_dir.is_some() {
            cargo.env(env::GPU_KILN_CACHE_DIR, &context.cache_dir);
        }
        crate::cargo::add_common_flags(context, &mut cargo);
        let report = messages::run(context, &mut cargo, |line, _| {
            if let CargoLine::Text(line) = line {
                context.emit(Event::ToolOutput(line));
            }
        })?;
        if !report.status.success() {
            return Err(Error::new(
                ErrorKind::Compile,
                "`cargo check` failed, so the options of the build scripts are not known",
            ));
        }
        let out_dirs = BTreeSet::from_iter(report.scripts.iter().map(|script| &script.out_dir));
        let mut found: Vec<Record> = out_dirs
            .iter()
            .flat_map(|dir| records::read(dir.as_std_path()))
            .collect();
        // The order decides the numbers in file names, so it must not depend on the target directory.
        found.sort_by_cached_key(|record| hash::key(&record.portable));
        Ok(found)
    }
}

fn shipped_path(dir: &Path, plan: &Plan, request: &PortableRequest) -> PathBuf {
    let name = format!("{}-{:.8}.kiln", plan.name(), hash::key(request));
    dir.join(shipped::FOLDER).join(name)
}

fn no_script() -> Error {
    Error::new(
        ErrorKind::Resolve,
        "no build script of the selected packages builds a shader with gpu-kiln",
    )
    .with_help("name the package that has the `build.rs` with `-p`, and not the shader crate")
    .with_help("if the script builds shaders only with a feature, turn that on with `--features`")
}
