//! Opens the libraries that the shader crate is linked with, through their cached indexes.

use super::cache::LinkCache;
use super::crate_build::{CrateBuild, Stop};
use crate::fingerprint::dep_info::DepInfo;
use crate::util::{Error, ErrorKind, Result, files};
use gpu_kiln_spirv::Object;
use std::io::{Read, Seek, SeekFrom};
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, PoisonError};

/// The objects of one rlib.
pub(super) struct Library {
    path: PathBuf,
    pub objects: Vec<Object<'static>>,
}

/// The rlibs that rustc loaded, in the linker's order. A dependency that cargo built but that the
/// code never names is not among them, and neither are its entry points.
pub(super) fn open(build: &CrateBuild<'_>, dep_info: &DepInfo) -> Result<Vec<Library>, Stop> {
    let open = |path: &PathBuf| {
        Ok(Library {
            objects: objects(build, path)?,
            path: path.clone(),
        })
    };
    let mut libraries = rlibs(dep_info)
        .map(open)
        .collect::<Result<Vec<_>, Stop>>()?;
    // Only the order of entry points shows in a module.
    let with_entry_points = libraries
        .iter()
        .filter(|library| library.objects.iter().any(Object::has_entry_points));
    if with_entry_points.count() > 1 {
        let mut postorder = Vec::new();
        let all: Vec<&PathBuf> = rlibs(dep_info).collect();
        all.iter()
            .try_for_each(|rlib| add_after_dependencies(rlib, &all, &mut postorder))?;
        libraries.sort_by_key(|library| {
            std::cmp::Reverse(postorder.iter().position(|path| *path == library.path))
        });
    }
    Ok(libraries)
}

/// Removes the indexes of these libraries, so that the next build makes them anew.
pub(super) fn forget(build: &CrateBuild<'_>, dep_info: &DepInfo) {
    for (_, path) in rlibs(dep_info).flat_map(|rlib| index_paths(build, rlib)) {
        let _ = files::remove(&path);
    }
}

/// The content of each object file in an rlib.
pub(super) fn read_members(rlib: &Path) -> Result<Vec<Vec<u8>>> {
    let (mut archive, mut members) = (ar::Archive::new(fs_err::File::open(rlib)?), Vec::new());
    while let Some(mut member) = archive.next_entry().transpose()? {
        if member.header().identifier().ends_with(b".o") {
            let mut bytes = vec![0; member.header().size() as usize];
            member.read_exact(&mut bytes)?;
            members.push(gpu_kiln_spirv::without_long_constants(bytes));
        }
    }
    Ok(members)
}

/// With `-Zbinary-dep-depinfo`, rustc lists the libraries in the order that it loaded them.
fn rlibs(dep_info: &DepInfo) -> impl Iterator<Item = &PathBuf> {
    dep_info
        .files
        .iter()
        .filter(|path| files::name(path).ends_with(".rlib"))
}

/// rustc hands the linker its libraries in the reverse of this order.
fn add_after_dependencies(
    rlib: &Path,
    all: &[&PathBuf],
    postorder: &mut Vec<PathBuf>,
) -> Result<()> {
    if postorder.iter().any(|path| path == rlib) {
        return Ok(());
    }
    let name = files::name(rlib).strip_prefix("lib").unwrap_or_default();
    let own = DepInfo::parse(&fs_err::read_to_string(
        rlib.with_file_name(name).with_extension("d"),
    )?);
    // A shared library's dep-info has the paths of the project that built it, so only names are compared.
    let is_library = |path: &&PathBuf| {
        path.extension()
            .is_some_and(|ending| ending == "rlib" || ending == "rmeta")
    };
    for file in own.files.iter().filter(is_library) {
        if let Some(dependency) = all
            .iter()
            .find(|other| other.file_stem() == file.file_stem())
        {
            add_after_dependencies(dependency, all, postorder)?;
        }
    }
    postorder.push(rlib.to_owned());
    Ok(())
}

/// Where a library's index may be kept, the best place first. `core`'s has 50 MB, so projects share it.
fn index_paths<'a>(build: &'a CrateBuild<'_>, rlib: &Path) -> Vec<(&'a LinkCache, PathBuf)> {
    let is_shared = build
        .prepared
        .shared_libraries
        .iter()
        .any(|shared| shared.file_name() == rlib.file_name());
    let key = ("index", files::name(rlib), files::size_and_time(rlib));
    let caches = is_shared
        .then_some(&build.shared_cache)
        .into_iter()
        .chain([&build.cache]);
    caches.map(|cache| (cache, cache.path(&key))).collect()
}

fn objects(build: &CrateBuild<'_>, rlib: &Path) -> Result<Vec<Object<'static>>, Stop> {
    let (state, places) = (files::size_and_time(rlib), index_paths(build, rlib));
    let open = || {
        places
            .iter()
            .find_map(|(cache, path)| open_indexes(cache, path))
    };
    if let Some(objects) = open() {
        return Ok(objects);
    }
    // The file is the index of each object after its length, and then a length of 0.
    let mut content = Vec::new();
    for member in read_members(rlib)? {
        let index = gpu_kiln_spirv::index(&member).map_err(Stop::Unreadable)?;
        content.extend((index.len() as u64).to_le_bytes());
        content.extend_from_slice(&index);
    }
    content.extend(0_u64.to_le_bytes());
    // Another build in this target directory may have replaced the library meanwhile.
    if state != files::size_and_time(rlib) {
        let message = format!("`{}` changed during the build", rlib.display());
        return Err(Error::new(ErrorKind::Compile, message).into());
    }
    // The shared cache may be read-only.
    let mut written = places
        .iter()
        .map(|(cache, path)| cache.write(path, &content));
    if let Some(Err(error)) = written.next() {
        written.next().unwrap_or(Err(error))?;
    }
    open().ok_or(Stop::Unreadable(gpu_kiln_spirv::Error::DamagedIndex))
}

fn open_indexes(cache: &LinkCache, path: &Path) -> Option<Vec<Object<'static>>> {
    let file = cache.open(path)?;
    let size = file.metadata().ok()?.len();
    let file = Arc::new(Mutex::new(file));
    let read = move |offset: u64, buffer: &mut [u8]| {
        let mut file = file.lock().unwrap_or_else(PoisonError::into_inner);
        file.seek(SeekFrom::Start(offset))
            .and_then(|_| file.read_exact(buffer))
            .is_ok()
    };
    let (mut start, mut objects) = (0, Vec::new());
    loop {
        let mut length = [0; 8];
        let length = read(start, &mut length)
            .then(|| u64::from_le_bytes(length))
            .filter(|length| *length < size)?;
        start += 8;
        if length == 0 {
            return (start == size).then_some(objects);
        }
        let read = read.clone();
        objects.push(
            Object::open(length as usize, move |offset, buffer| {
                read(start + offset as u64, buffer)
            })
            .ok()?,
        );
        start += length;
    }
}
