//! Compiles a library from a copy with a few edits. Each edit keeps its line, and the copy goes by the
//! original's name.

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::{fs, io};

/// A file, a text in it, and what replaces that.
type Edit = (&'static str, &'static str, &'static str);

/// These functions use intrinsics that the backend crashes on, or whose operands it drops. No shader could
/// call them.
const CORE: &[Edit] = &[
    (
        "array/equality.rs",
        "unsafe { crate::intrinsics::raw_eq(a, crate::mem::transmute(b)) }",
        "a[..] == b[..]",
    ),
    (
        "slice/cmp.rs",
        "compare_bytes(lhs as _, rhs as _, size) == 0",
        "let mut at = 0; while at < len && *lhs.add(at) == *rhs.add(at) { at += 1; } at == len",
    ),
    (
        "slice/cmp.rs",
        "compare_bytes(left, right, len) as isize",
        "let ([a, b], mut at, mut gap): ([*const u8; 2], _, _) = ([left, right], 0, 0); \
         while at < len && gap == 0 { gap = *a.add(at) as isize - *b.add(at) as isize; at += 1; } gap",
    ),
    (
        "ptr/const_ptr.rs",
        "pub const unsafe fn offset_from(self, origin: *const T) -> isize",
        "#[rustc_allow_const_fn_unstable(const_eval_select)] \
         pub const unsafe fn offset_from(self, origin: *const T) -> isize",
    ),
    (
        "ptr/const_ptr.rs",
        "unsafe { intrinsics::ptr_offset_from(self, origin) }",
        "#[rustc_const_stable_indirect] const fn early<T>(a: *const T, b: *const T) -> isize \
         { unsafe { intrinsics::ptr_offset_from(a, b) } } \
         fn late<T>(a: *const T, b: *const T) -> isize { (a as usize - b as usize) as isize / size_of::<T>() as isize } \
         intrinsics::const_eval_select((self, origin), early, late)",
    ),
    (
        "str/iter.rs",
        "[false; CHUNK_SIZE]",
        "crate::array::from_fn::<_, CHUNK_SIZE, _>(|_| false)",
    ),
    // The backend drops the value of a 128-bit constant. The lowering learns the common ones from this call.
    (
        "convert/num.rs",
        "macro_rules! impl_from {",
        "const WIDE: [u128; 131] = { let (mut all, mut at) = ([!0; 131], 0); \
         while at < 129 { all[at] = at as u128; at += 1; } all[129] >>= 64; all }; \
         const SIGNED: [i128; 131] = unsafe { crate::mem::transmute(WIDE) }; \
         #[inline] const fn wide_constants(_: &[u128; 131], _: &[i128; 131]) {} macro_rules! impl_from {",
    ),
    (
        "convert/num.rs",
        "small as Self",
        "if const { size_of::<Self>() == 16 } { wide_constants(&WIDE, &SIGNED) } small as Self",
    ),
    // The lowering knows `fill_bytes` by its name.
    (
        "ptr/mod.rs",
        "crate::intrinsics::write_bytes(dst, val, count)",
        "#[inline] #[rustc_const_stable_indirect] const fn fill_bytes(to: *mut u8, byte: u8, count: usize) \
         { unsafe { crate::intrinsics::write_bytes(to, byte, count) } } \
         fill_bytes(dst as *mut u8, val, count * size_of::<T>())",
    ),
];

/// `half` leaves these out for SPIR-V, and crates such as `fixed` then do not compile.
/// The constant takes the `cfg` that does so.
const HALF: &[Edit] = &[
    (
        "binary16.rs",
        "impl Display for f16 {",
        "const _: () = (); impl core::fmt::Display for f16 { #[inline] fn fmt(&self, f: &mut core::fmt::Formatter<'_>) \
         -> core::fmt::Result { core::fmt::Display::fmt(&self.to_f32(), f) } } #[cfg(any())] impl Display for f16 {",
    ),
    (
        "bfloat.rs",
        "impl Display for bf16 {",
        "const _: () = (); impl core::fmt::Display for bf16 { #[inline] fn fmt(&self, f: &mut core::fmt::Formatter<'_>) \
         -> core::fmt::Result { core::fmt::Display::fmt(&self.to_f32(), f) } } #[cfg(any())] impl Display for bf16 {",
    ),
];

/// The edited sources. They are removed when this is dropped.
pub struct Copy {
    original: PathBuf,
    dir: PathBuf,
    edits: &'static [Edit],
}

impl Copy {
    /// If the `package` has edits, copies the sources of the rustc call `flags` into `dir`, and makes the
    /// call compile those.
    pub fn of(package: &str, flags: &mut Vec<OsString>, dir: PathBuf) -> io::Result<Option<Self>> {
        let edits = match package {
            "core" => CORE,
            "half" => HALF,
            _ => return Ok(None),
        };
        let Some(root) = flags
            .iter_mut()
            .find(|it| Path::new(it).ends_with("src/lib.rs"))
        else {
            return Ok(None);
        };
        let original = Path::new(root)
            .parent()
            .map(Path::to_owned)
            .unwrap_or_default();
        let copy = Self {
            original,
            dir,
            edits,
        };
        *root = copy.dir.join("lib.rs").into();
        copy.write(Path::new(""))?;
        let names = format!("{}={}", copy.dir.display(), copy.original.display());
        flags.push(format!("--remap-path-prefix={names}").into());
        Ok(Some(copy))
    }

    fn write(&self, folder: &Path) -> io::Result<()> {
        fs::create_dir_all(self.dir.join(folder))?;
        for entry in fs::read_dir(self.original.join(folder))? {
            let file = folder.join(entry?.file_name());
            if self.original.join(&file).is_dir() {
                self.write(&file)?;
                continue;
            }
            let mut text = fs::read_to_string(self.original.join(&file))?;
            for (_, old, new) in self
                .edits
                .iter()
                .filter(|(name, ..)| Path::new(name) == file)
            {
                text = text.replace(old, new);
            }
            // The first files of `core` take modules from the folders beside it.
            if folder == Path::new("") {
                let beside = format!("{:?}", self.original.join("../../"));
                text = text.replace("\"../../", beside.trim_end_matches('"'));
            }
            fs::write(self.dir.join(&file), text)?;
        }
        Ok(())
    }

    /// Names the original files in the dep-info at `path`, since the copy does not stay.
    pub fn rename_in(&self, path: &Path) -> io::Result<()> {
        let [old, new] =
            [&self.dir, &self.original].map(|it| it.display().to_string().replace(' ', "\\ "));
        fs::write(path, fs::read_to_string(path)?.replace(&old, &new))
    }
}

impl Drop for Copy {
    fn drop(&mut self) {
        let _ = fs::remove_dir_all(&self.dir);
    }
}
