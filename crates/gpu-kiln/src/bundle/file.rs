//! The bundle file. `docs/bundle-format.md` describes it.

use super::discovered::Discovered;
use super::shipped::Shipped;
use super::source::Source;
use crate::compile::BuiltWith;
use crate::fingerprint::generated;
use crate::link::{EntryPoint, Module, Shaders};
use crate::store::archive::{Entries, SizeLimits};
use crate::store::signature::Signature;
use crate::store::{archive, error, limits, read_file};
use crate::util::text::printable;
use crate::util::{Error, ErrorKind, Result, files, hash};
use gpu_kiln_interface::{Interface, entry_points};
use serde::{Deserialize, Serialize};
use std::collections::{BTreeMap, BTreeSet};
use std::fmt;
use std::path::Path;

const FORMAT: u64 = 1;
const MANIFEST: &str = "bundle.json";
const INTERFACE: &str = "interface.json";
pub(crate) const SIZE_LIMITS: SizeLimits = SizeLimits {
    entry: limits::ENTRY_BYTES,
    total: limits::UNPACKED_BYTES,
};

/// One shader crate's modules and interface, with a record of all that they were made from.
///
/// A value of this type is complete and undamaged. [`Engine::verify`](crate::Engine::verify) checks
/// that it matches a source, and returns its modules.
#[derive(Clone)]
pub struct Bundle {
    bytes: Vec<u8>,
    pub(crate) manifest: Manifest,
    pub(super) modules: Vec<Module>,
    pub(crate) interface: Interface,
    pub(crate) signature: Option<Signature>,
}

/// `bundle.json`
#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct Manifest {
    format: u64,
    key: String,
    /// The revision of the passes that made the modules. It is not part of the key.
    #[serde(default)]
    pub revision: u32,
    #[serde(flatten)]
    pub labels: Labels,
    pub source: Source,
    pub discovered: Discovered,
    built_with: BuiltWith,
    modules: Vec<ListedModule>,
    /// The hash of every other entry.
    hashes: BTreeMap<String, String>,
}

/// What a bundle is for. Neither is part of the source key.
#[derive(Clone, Default, Serialize, Deserialize)]
pub(crate) struct Labels {
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub variant: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub shipped: Option<Shipped>,
}

#[derive(Clone, Serialize, Deserialize)]
struct ListedModule {
    name: String,
    entry_points: Vec<EntryPoint>,
}

impl Bundle {
    /// Reads a bundle, and its signature if `<path>.minisig` exists.
    pub fn read(path: &Path) -> Result<Self> {
        let read = || {
            let bytes = read_file(path, limits::BUNDLE_BYTES)?;
            let mut bundle = Self::from_bytes(bytes.ok_or_else(|| error("it does not exist"))?)?;
            bundle.signature =
                read_file(&generated::signature_path(path), limits::SIGNATURE_BYTES)?
                    .map(Signature::new);
            Ok(bundle)
        };
        read().map_err(|cause: Error| {
            let doing = format!("`{}` cannot be read as a bundle", path.display());
            cause.context(ErrorKind::Prebuilt, doing)
        })
    }

    /// Reads a bundle that this or an earlier release made.
    pub fn from_bytes(bytes: Vec<u8>) -> Result<Self> {
        if bytes.len() as u64 > limits::BUNDLE_BYTES {
            let size = archive::over(limits::BUNDLE_BYTES);
            return Err(error(format!("it is {size}")));
        }
        let entries = archive::unpack(&bytes, SIZE_LIMITS)?;
        Self::from_entries(bytes, entries)
    }

    /// Writes the bundle, and its signature to `<path>.minisig`. A file at `path` that is not a
    /// bundle is left alone.
    pub fn write(&self, path: &Path) -> Result<()> {
        let is_free = |path: &Path| path.metadata().map_or(true, |metadata| metadata.len() == 0);
        let head = |path: &Path| files::head(path, generated::HEAD_BYTES);
        // A bundle that was packed again by another tool has lost its mark.
        if !is_free(path) && !generated::is_archive(&head(path)) && Self::read(path).is_err() {
            let message = format!("`{}` is not a bundle, so it is left alone", path.display());
            return Err(Error::new(ErrorKind::Output, message)
                .with_help("choose another path, or remove that file"));
        }
        if let Some(signature) = &self.signature {
            let path = generated::signature_path(path);
            if !is_free(&path) && !head(&path).starts_with(b"untrusted comment:") {
                return Err(Error::not_ours(&path, "choose another path"));
            }
            files::write_atomic(&path, &signature.text)?;
        }
        files::write_if_changed(path, &self.bytes)
    }

    /// The content of its file.
    pub fn as_bytes(&self) -> &[u8] {
        &self.bytes
    }

    /// The name of the package that it was made from.
    pub fn package_name(&self) -> &str {
        &self.manifest.source.package
    }

    /// The variant of that package, unless it was the plain build.
    pub fn variant(&self) -> Option<&str> {
        self.manifest.labels.variant.as_deref()
    }

    /// The key of the source that it was made from.
    pub fn source_key(&self) -> &str {
        &self.manifest.key
    }

    /// The tools that made it.
    pub fn built_with(&self) -> &BuiltWith {
        &self.manifest.built_with
    }

    pub(crate) fn pack(
        labels: Labels,
        source: Source,
        discovered: Discovered,
        shaders: &Shaders,
    ) -> Result<Self> {
        let interface = shaders.interface.to_json();
        let mut entries = vec![(INTERFACE.to_owned(), interface.as_bytes())];
        for (index, module) in shaders.modules.iter().enumerate() {
            let [spirv, wgsl] = entry_names(index);
            entries.extend(module.spirv.as_deref().map(|bytes| (spirv, bytes)));
            entries.extend(module.wgsl.as_ref().map(|text| (wgsl, text.as_bytes())));
        }
        let listed = |module: &Module| ListedModule {
            name: module.name.clone(),
            entry_points: module.entry_points.clone(),
        };
        let hashed = |(name, content): &(String, &[u8])| (name.clone(), hash::bytes(content));
        let manifest = Manifest {
            format: FORMAT,
            key: source.key(),
            revision: gpu_kiln_spirv::REVISION,
            labels,
            source,
            discovered,
            built_with: shaders.built_with.clone(),
            modules: shaders.modules.iter().map(listed).collect(),
            hashes: entries.iter().map(hashed).collect(),
        };
        let manifest = serde_json::to_string_pretty(&manifest).unwrap_or_default() + "\n";
        entries.insert(0, (MANIFEST.to_owned(), manifest.as_bytes()));
        // Reading it back applies the limits, so no bundle is written that a reader would refuse.
        Self::from_bytes(archive::pack(&entries)?)
            .map_err(|cause| cause.context(ErrorKind::Prebuilt, "the bundle would be refused"))
    }

    fn from_entries(bytes: Vec<u8>, mut entries: Entries) -> Result<Self> {
        let lacks = |name: &str| error(format!("it has no `{}`", printable(name)));
        let manifest = Manifest::parse(&entries.remove(MANIFEST).ok_or_else(|| lacks(MANIFEST))?)?;
        for (name, hash) in &manifest.hashes {
            if hash::bytes(entries.get(name).ok_or_else(|| lacks(name))?) != *hash {
                let name = printable(name);
                return Err(error(format!("its `{name}` does not have the listed hash")));
            }
        }
        let stray = |name: &String| error(format!("it has a stray entry `{}`", printable(name)));
        let is_unlisted = |name: &&String| !manifest.hashes.contains_key(*name);
        if let Some(name) = entries.keys().find(is_unlisted) {
            return Err(stray(name));
        }

        let interface = entries.remove(INTERFACE).ok_or_else(|| lacks(INTERFACE))?;
        let interface = Interface::from_json(&String::from_utf8_lossy(&interface))
            .map_err(|cause| invalid(INTERFACE, cause))?;
        let modules = (manifest.modules.iter().enumerate())
            .map(|(index, listed)| listed.take(index, &mut entries))
            .collect::<Result<Vec<_>>>()?;
        if let Some(name) = entries.keys().next() {
            return Err(stray(name));
        }
        Ok(Self {
            bytes,
            manifest,
            modules,
            interface,
            signature: None,
        })
    }
}

impl fmt::Debug for Bundle {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Bundle")
            .field("package", &self.package_name())
            .field("source_key", &self.source_key())
            .finish_non_exhaustive()
    }
}

impl Manifest {
    fn parse(json: &[u8]) -> Result<Self> {
        #[derive(Deserialize)]
        struct Header {
            format: u64,
        }
        if json.len() as u64 > limits::MANIFEST_BYTES {
            let size = archive::over(limits::MANIFEST_BYTES);
            return Err(error(format!("its `{MANIFEST}` is {size}")));
        }
        let Header { format } =
            serde_json::from_slice(json).map_err(|cause| invalid(MANIFEST, cause))?;
        if format != FORMAT {
            return Err(error(format!(
                "it has format {format}, which needs a newer gpu-kiln"
            )));
        }
        let manifest: Self =
            serde_json::from_slice(json).map_err(|cause| invalid(MANIFEST, cause))?;
        manifest.check().map_err(|cause| invalid(MANIFEST, cause))?;
        Ok(manifest)
    }

    /// Refuses what could do harm as a file name, in a directive to cargo or on a terminal.
    fn check(&self) -> Result<(), String> {
        if self.key != self.source.key() {
            return Err("`key` is not the hash of `source`".to_owned());
        }
        if self.modules.is_empty() {
            return Err("it lists no module".to_owned());
        }
        let mut names = BTreeSet::new();
        let check_file_name = |name: &String| {
            let is_bad = |c: char| c.is_control() || "/\\:".contains(c);
            if name.is_empty() || name.len() > limits::NAME_BYTES || name.contains(is_bad) {
                return Err(format!("`{name}` cannot name a module's file"));
            }
            Ok(())
        };
        let lib_name = self.labels.shipped.iter().map(|shipped| &shipped.lib_name);
        lib_name
            .chain(&self.labels.variant)
            .try_for_each(check_file_name)?;
        for ListedModule { name, .. } in &self.modules {
            check_file_name(name)?;
            if !names.insert(name) {
                return Err(format!("two modules are named `{name}`"));
            }
        }
        let tools = &self.built_with;
        let mut texts = vec![
            &self.source.package,
            &tools.tool,
            &tools.compiler,
            &tools.backend,
        ];
        texts.extend(tools.spirv_tools.iter().chain(self.discovered.names()));
        match texts.iter().find(|text| text.contains(char::is_control)) {
            Some(text) => Err(format!("`{text}` has a control character")),
            None => Ok(()),
        }
    }
}

impl ListedModule {
    fn take(&self, index: usize, entries: &mut Entries) -> Result<Module> {
        let [spirv_name, wgsl_name] = entry_names(index);
        let spirv = entries.remove(&spirv_name);
        let wgsl = entries.remove(&wgsl_name).map(String::from_utf8);
        let wgsl = wgsl
            .transpose()
            .map_err(|cause| invalid(&wgsl_name, cause))?;
        if let Some(spirv) = &spirv {
            let found = entry_points(spirv).map_err(|cause| invalid(&spirv_name, cause))?;
            let listed = self.entry_points.iter();
            if !listed.map(|it| (it.stage, it.name.clone())).eq(found) {
                let why = "it has other entry points than listed";
                return Err(invalid(&spirv_name, why));
            }
        } else if wgsl.is_none() {
            return Err(error(format!("it has no `{spirv_name}`")));
        }
        Ok(Module {
            name: self.name.clone(),
            spirv,
            wgsl,
            entry_points: self.entry_points.clone(),
        })
    }
}

/// Entries are numbered, so that no name from a shader is a path in the archive.
fn entry_names(index: usize) -> [String; 2] {
    ["spv", "wgsl"].map(|extension| format!("modules/{index}.{extension}"))
}

fn invalid(entry: &str, cause: impl fmt::Display) -> Error {
    let cause = printable(&cause.to_string());
    error(format!("its `{entry}` is invalid: {cause}"))
}

/// A fuzzer seldom gets past gzip's checksum or tar's, so the bytes are tried at each layer.
#[cfg(any(test, fuzzing))]
pub(crate) fn fuzz(bytes: &[u8]) {
    let _ = Bundle::from_bytes(bytes.to_vec());
    let _ =
        archive::read_tar(bytes, SIZE_LIMITS).and_then(|all| Bundle::from_entries(Vec::new(), all));
    let _ = Manifest::parse(bytes);
}

#[cfg(feature = "sign")]
impl Bundle {
    /// Signs the bundle. The signature is written and published beside it.
    pub fn sign(&mut self, key: &crate::store::signing::SigningKey) -> Result<()> {
        let comment = format!("bundle of {} {}", self.package_name(), self.source_key());
        self.signature = Some(key.sign(self.as_bytes(), &comment)?);
        Ok(())
    }
}
