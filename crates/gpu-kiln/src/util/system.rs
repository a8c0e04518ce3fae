//! What differs between operating systems, as functions that any of them can test.

use std::io;
use std::path::Path;
use std::time::Duration;

/// An operating system.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum System {
    Windows,
    MacOs,
    Other,
}

/// The longest path that Microsoft's linker and C++ compiler open.
const WINDOWS_PATH: usize = 259;
/// The most that gpu-kiln, cargo and rustc add to the cache's path, for a file that is linked.
const BELOW_CACHE: usize = 195;
/// The same for the target directory, with proc macros whose names have up to 20 characters.
const BELOW_TARGET_DIR: usize = 166;

/// Windows takes a command line of 32,767 characters, with the program and the quotes.
const ARGUMENT_BYTES: usize = 30_000;

/// The pauses between attempts at a file that is held. Together they take about 2.5 s.
const PAUSES_MS: [u64; 8] = [10, 20, 40, 80, 160, 320, 640, 1280];

impl System {
    pub(crate) const CURRENT: Self = if cfg!(windows) {
        Self::Windows
    } else if cfg!(target_os = "macos") {
        Self::MacOs
    } else {
        Self::Other
    };

    /// Whether a program or dynamic library may be a hard link. macOS at times kills a process that
    /// was started from one. Windows cannot replace a file while any of its names is loaded.
    pub(crate) fn may_hard_link_programs(self) -> bool {
        self == Self::Other
    }

    /// Whether a dynamic library still loads once bytes of it are changed. macOS checks its signature.
    pub(crate) fn may_edit_programs(self) -> bool {
        self != Self::MacOs
    }

    /// Whether `error` may only mean that a virus scanner, an indexer or an editor has the file open.
    pub(crate) fn is_held(self, error: &io::Error) -> bool {
        // ERROR_ACCESS_DENIED, _SHARING_VIOLATION, _LOCK_VIOLATION and _DIR_NOT_EMPTY.
        self == Self::Windows && matches!(error.raw_os_error(), Some(5 | 32 | 33 | 145))
    }

    /// Repeats `attempt`, which must return the system's own error, while the file [is held](Self::is_held).
    pub(crate) fn retry<T>(
        self,
        mut sleep: impl FnMut(Duration),
        mut attempt: impl FnMut() -> io::Result<T>,
    ) -> io::Result<T> {
        for pause in PAUSES_MS {
            match attempt() {
                Err(error) if self.is_held(&error) => sleep(Duration::from_millis(pause)),
                result => return result,
            }
        }
        attempt()
    }

    /// A warning, if the linker could not open the backend's files in this cache.
    pub(crate) fn check_cache_dir(self, dir: &Path) -> Option<String> {
        self.check_length(dir, BELOW_CACHE, "GPU_KILN_CACHE_DIR")
    }

    /// A warning, if the linker may not open a proc macro's files in this target directory.
    pub(crate) fn check_target_dir(self, dir: &Path) -> Option<String> {
        self.check_length(dir, BELOW_TARGET_DIR, "CARGO_TARGET_DIR")
    }

    fn check_length(self, dir: &Path, added: usize, variable: &str) -> Option<String> {
        let (dir, most) = (dir.to_string_lossy(), WINDOWS_PATH - added);
        (self == Self::Windows && dir.encode_utf16().count() > most).then(|| {
            format!(
                "`{dir}` is longer than {most} characters, so Windows' linker may not find the files in it; \
                 if it fails, name a shorter folder with {variable}"
            )
        })
    }
}

/// The content of a file for rustc's `@FILE`, if `args` are too long for Windows. Other systems
/// get the same, so that their tests cover it.
pub(crate) fn argument_file(args: &[String]) -> Option<String> {
    // Each may get a space, quotes, and a backslash before each quote or backslash of its own.
    let quoted = |arg: &String| arg.len() + 3 + arg.matches(['"', '\\']).count();
    let is_long = args.iter().map(quoted).sum::<usize>() > ARGUMENT_BYTES;
    (is_long && !args.iter().any(|arg| arg.contains('\n'))).then(|| args.join("\n") + "\n")
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The number of attempts, and whether the last succeeded, if the first `failures` fail with `code`.
    fn attempts(system: System, code: i32, failures: usize) -> (usize, bool) {
        let mut count = 0;
        let result = system.retry(drop, || {
            count += 1;
            (count > failures)
                .then_some(())
                .ok_or(io::Error::from_raw_os_error(code))
        });
        (count, result.is_ok())
    }

    #[test]
    fn only_a_held_file_on_windows_is_tried_again_and_not_for_ever() {
        assert_eq!(attempts(System::Windows, 32, 3), (4, true));
        assert_eq!(attempts(System::Windows, 5, 100), (9, false));
        assert_eq!(attempts(System::Windows, 2, 3), (1, false));
        assert_eq!(attempts(System::MacOs, 5, 3), (1, false));
    }

    #[test]
    fn the_default_cache_of_a_long_user_name_is_within_the_budget() {
        let cache = |user: usize| {
            let path = format!(
                r"C:\Users\{}\AppData\Local\rust-gpu\kiln-v1",
                "é".repeat(user)
            );
            System::Windows.check_cache_dir(Path::new(&path))
        };
        assert_eq!(cache(20), None);
        assert!(cache(25).unwrap().contains("longer than 64 characters"));
        let deep = "d".repeat(95);
        assert!(System::Windows.check_target_dir(Path::new(&deep)).is_some());
        assert_eq!(System::Other.check_target_dir(Path::new(&deep)), None);
    }

    #[test]
    fn arguments_go_in_a_file_before_quoting_makes_them_too_long() {
        let args = |arg: &str, count: usize| argument_file(&vec![arg.to_owned(); count]);
        assert_eq!(args("--cfg", 1000), None);
        assert_eq!(args("a=\"b\"", 3500), Some("a=\"b\"\n".repeat(3500)));
        assert_eq!(args("a\nb", 10_000), None);
    }
}
