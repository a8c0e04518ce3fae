//! Generates the Rust bindings of a shader crate.

use super::Engine;
use super::build_script::Built;
use super::overwrite::{Folder, with_checksum};
use crate::config::settings::Settings;
use crate::fingerprint::generated;
use crate::link::{Module, Shaders};
use crate::resolve::{Host, Plan};
use crate::util::{Context, Error, ErrorKind, Event, Result, files};
use gpu_kiln_interface::{BindingOptions, Interface, ModuleCode, limits};
use std::fmt;
use std::io::Read;
use std::path::{Path, PathBuf};

const REFRESH: &str = "run `cargo gpu bindings` in the shader's folder, with `--all-variants` if it has any, and commit the file";

impl Engine {
    /// The files that a project may commit: the bindings, if `rust` gives them a path, and the
    /// JSON that the `interface` setting names. It writes nothing.
    pub fn binding_files(
        &self,
        plan: &Plan,
        shaders: &Shaders,
        rust: Option<&Path>,
    ) -> Result<Vec<GeneratedFile>> {
        let file = |path, content, is_generated| GeneratedFile {
            path,
            content,
            is_generated,
            origin: (self.context.clone(), plan.clone()),
        };
        let mut generated = Vec::new();
        if let Some(path) = rust {
            let path = files::absolute(&self.context.dir, path);
            let options = self.binding_options(&plan.settings, &Host::around(files::parent(&path)));
            let Shaders {
                interface, modules, ..
            } = shaders;
            let rust = with_checksum(&source(plan.package_name(), &options, interface, modules)?);
            generated.push(file(path, rust, generated::is_bindings as _));
        }
        generated.extend(
            interface_file(plan, shaders).map(|(path, json)| file(path, json, is_interface)),
        );
        Ok(generated)
    }

    /// The shader's options, with the host's versions of wgpu and glam. It warns of a mismatch.
    fn binding_options(&self, settings: &Settings, host: &Host) -> BindingOptions {
        let mut options = settings.bindings.clone();
        for warning in host.choose_versions(&mut options) {
            self.context.emit(Event::Warning(&warning));
        }
        options
    }
}

/// The path and content of a generated file.
#[derive(Clone)]
pub struct GeneratedFile {
    path: PathBuf,
    content: String,
    /// Whether some content is a version of this file.
    is_generated: fn(&[u8]) -> bool,
    origin: (Context, Plan),
}

impl fmt::Debug for GeneratedFile {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("GeneratedFile").field(&self.path).finish()
    }
}

impl GeneratedFile {
    /// Where it belongs.
    pub fn path(&self) -> &Path {
        &self.path
    }

    /// Whether the file on disk is up to date, ignoring line endings.
    pub fn is_current(&self) -> bool {
        holds_text(&self.path, &self.content)
    }

    /// Writes it, unless a file that the user wrote or edited is in its place.
    pub fn write(&self) -> Result<()> {
        let ((context, plan), name) = (&self.origin, files::name(&self.path));
        let mut folder = Folder::lock(context, plan, files::parent(&self.path))?;
        folder.stage(
            name,
            self.content.as_bytes(),
            "choose another path",
            self.is_generated,
        )?;
        folder.commit()
    }
}

fn holds_text(path: &Path, text: &str) -> bool {
    fs_err::read_to_string(path).is_ok_and(|found| found.lines().eq(text.lines()))
}

/// Whether this is an interface's JSON, even one that a merge conflict has made invalid.
fn is_interface(content: &[u8]) -> bool {
    let text: String = String::from_utf8_lossy(content)
        .split_whitespace()
        .collect();
    text.starts_with(r#"{"format":"#) && text.contains(r#""entry_points":["#)
}

/// Writes `<name>.rs`, and the interface that hot reload compares with, to `out_dir`. Without
/// shaders, they are made from the committed interface.
pub(crate) fn write_for_build_script(
    engine: &Engine,
    built: &Built,
    host: &Host,
    out_dir: &Path,
) -> Result<()> {
    let [rust, json] = ["rs", "interface.json"]
        .map(|extension| out_dir.join(format!("{}.{extension}", built.name())));
    let (plan, shaders) = (built.plan.as_ref(), built.shaders());
    let committed;
    let (interface, modules) = match (shaders, &plan.and_then(Plan::interface_path)) {
        (Some(shaders), _) => (&shaders.interface, &shaders.modules[..]),
        (None, Some(path)) => {
            let doing = format!("cannot use the committed interface `{}`", path.display());
            committed = read_interface(path).map_err(|error| {
                error
                    .context(ErrorKind::Interface, doing)
                    .with_help(REFRESH)
            })?;
            (&committed, &[][..])
        }
        // The bindings of an earlier run are outdated.
        (None, None) if generated::is_bindings(&files::head(&rust, generated::HEAD_BYTES)) => {
            return Ok(files::remove(&rust).and(files::remove(&json))?);
        }
        (None, None) => return Ok(()),
    };
    let file = plan
        .zip(shaders)
        .and_then(|(plan, shaders)| interface_file(plan, shaders));
    if let Some((path, _)) = file.filter(|(path, json)| !holds_text(path, json)) {
        let warning = format!(
            "`{}` is not the shader's present interface: {REFRESH}",
            path.display()
        );
        engine.context.emit(Event::Warning(&warning));
    }
    files::write_if_changed(&json, interface.to_json().as_bytes())?;
    let options = engine.binding_options(&built.settings, host);
    files::write_if_changed(
        &rust,
        source(&built.package, &options, interface, modules)?.as_bytes(),
    )
}

/// Reads an interface's JSON from a file, and no more of the file than the limit allows.
pub fn read_interface(path: &Path) -> Result<Interface> {
    let bytes = read_at_most(path, limits::JSON_BYTES)?;
    Ok(Interface::from_json(&String::from_utf8_lossy(&bytes))?)
}

/// Reflects a SPIR-V file from any compiler, and reads no more of it than the limit allows.
pub fn reflect_file(path: &Path) -> Result<Interface> {
    let bytes = read_at_most(path, limits::MODULE_BYTES)?;
    Ok(Interface::reflect(&bytes)?)
}

/// One byte more than the limit is read, for the reader to refuse.
fn read_at_most(path: &Path, limit: usize) -> Result<Vec<u8>> {
    let mut bytes = Vec::new();
    fs_err::File::open(path)?
        .take(limit as u64 + 1)
        .read_to_end(&mut bytes)?;
    Ok(bytes)
}

/// The path and text of the committed interface. A downloaded package's folder is never written to.
fn interface_file(plan: &Plan, shaders: &Shaders) -> Option<(PathBuf, String)> {
    let path = plan
        .interface_path()
        .filter(|_| !plan.package.is_downloaded)?;
    // A debug build that reports its panics is compared with the same file as a release build.
    Some((path, shaders.interface.without_report_buffers().to_json()))
}

fn source(
    package: &str,
    options: &BindingOptions,
    interface: &Interface,
    modules: &[Module],
) -> Result<String> {
    let modules = modules.iter().map(|module| {
        let entry_points = module.entry_points.iter();
        let mut code = ModuleCode::default();
        code.name = &module.name;
        code.spirv = module.spirv.as_deref();
        code.wgsl = module.wgsl.as_deref();
        code.entry_points = entry_points
            .map(|entry| (entry.stage, &*entry.name, entry.wgsl_name.as_deref()))
            .collect();
        code
    });
    let doing = format!("no bindings for `{package}`");
    let rust = interface.to_rust(&modules.collect::<Vec<_>>(), options);
    rust.map_err(|error| Error::from(error).context(ErrorKind::Interface, doing))
}
