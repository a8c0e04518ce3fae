//! Where this program was installed from. A new project takes gpu-kiln's libraries from the same place,
//! because a registry may not have them at that version.

use std::path::{Path, PathBuf};

/// The source of this program.
#[derive(Debug, PartialEq)]
pub enum OwnSource {
    /// A registry, which has the libraries too.
    Registry,
    /// A commit of a repository.
    Git { url: String, commit: String },
    /// The `crates` folder of a checkout.
    Checkout(PathBuf),
    /// The same, but it is gone.
    Lost(PathBuf),
}

const LIBRARIES: [&str; 3] = ["gpu-kiln", "gpu-kiln-runtime", "gpu-kiln-test"];

impl OwnSource {
    /// Cargo tells a build only the package's folder. The URL is in the list of installed programs that
    /// `cargo install` keeps beside `bin`.
    pub fn find() -> Self {
        let installed = || {
            let program = fs_err::canonicalize(std::env::current_exe().ok()?).ok()?;
            fs_err::read_to_string(program.parent()?.parent()?.join(".crates2.json")).ok()
        };
        let package = Path::new(env!("CARGO_MANIFEST_DIR"));
        Self::of(package, &installed().unwrap_or_default())
    }

    fn of(package: &Path, installed: &str) -> Self {
        let crates = package.parent().unwrap_or(package);
        // A crate that came out of `cargo package` has its version in its folder's name.
        if !package.ends_with(env!("CARGO_PKG_NAME")) {
            return Self::Registry;
        }
        let installed: serde_json::Value = serde_json::from_str(installed).unwrap_or_default();
        let ids = installed["installs"].as_object().into_iter().flatten();
        // Cargo names its checkout after the commit. Any other entry is that of an older program.
        let checkout = crates.parent().and_then(|dir| dir.file_name()?.to_str());
        let git = ids
            .filter_map(|(id, _)| git_source(id))
            .find(|(_, commit)| checkout.is_some_and(|name| commit.starts_with(name)));
        let has = |name: &&str| crates.join(name).join("Cargo.toml").is_file();
        match git {
            Some((url, commit)) => Self::Git { url, commit },
            None if LIBRARIES.iter().all(has) => Self::Checkout(crates.to_owned()),
            None => Self::Lost(crates.to_owned()),
        }
    }

    /// The line of a manifest that takes the library `name` from here.
    pub fn dependency(&self, name: &str) -> String {
        // A JSON string is also one in TOML.
        let quoted = |text: &str| serde_json::Value::from(text).to_string();
        let source = match self {
            Self::Git { url, commit } => format!("git = {}, rev = \"{commit}\"", quoted(url)),
            // Cargo fails on a path that is gone. With no path it would take a stranger's crate.
            Self::Checkout(crates) | Self::Lost(crates) => {
                format!("path = {}", quoted(&crates.join(name).to_string_lossy()))
            }
            Self::Registry => return format!("{name} = \"{}\"", env!("CARGO_PKG_VERSION")),
        };
        format!("{name} = {{ {source} }}")
    }

    /// The table that makes a workspace take the libraries from here. It may be empty.
    pub fn patch(&self) -> String {
        if *self == Self::Registry {
            return String::new();
        }
        format!(
            "\n# cargo-gpu was built from this source. Keep the table: these crates are in no registry yet.\n\
             [patch.crates-io]\n{}\n",
            LIBRARIES.map(|name| self.dependency(name)).join("\n")
        )
    }
}

/// The URL and commit in an id such as `gpu-kiln-cli 0.1.0 (git+URL?branch=main#COMMIT)`.
fn git_source(id: &str) -> Option<(String, String)> {
    let own = concat!(env!("CARGO_PKG_NAME"), " ", env!("CARGO_PKG_VERSION"));
    let source = id.strip_prefix(own)?.strip_prefix(" (git+")?;
    let (url, commit) = source.strip_suffix(')')?.rsplit_once('#')?;
    let (scheme, rest) = url.split('?').next()?.split_once("://")?;
    // A token must not reach a manifest that will be committed. SSH needs its user's name.
    let authority = rest.split('/').next()?;
    let credentials = authority.rfind('@').filter(|_| scheme.starts_with("http"));
    let rest = credentials.map_or(rest, |at| &rest[at + 1..]);
    Some((format!("{scheme}://{rest}"), commit.to_owned()))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn source(package: &str, recorded: &str) -> OwnSource {
        let id = format!("gpu-kiln-cli {} ({recorded})", env!("CARGO_PKG_VERSION"));
        let installed = serde_json::json!({ "installs": { "other 1.0.0 (git+file:///o#1f2e3d4c)": {}, id: {} } });
        OwnSource::of(Path::new(package), &installed.to_string())
    }

    #[test]
    fn a_git_install_gives_its_url_without_reference_or_token() {
        for (recorded, url) in [
            ("file:///a@b/kiln", "file:///a@b/kiln"),
            ("https://example.org/k?branch=a", "https://example.org/k"),
            ("https://me:t@example.org/a@b", "https://example.org/a@b"),
            ("ssh://git@example.org/k", "ssh://git@example.org/k"),
        ] {
            let package = "/gone/1f2e3d4/crates/gpu-kiln-cli";
            let patch = source(package, &format!("git+{recorded}#1f2e3d4c")).patch();
            let line = format!("\ngpu-kiln = {{ git = \"{url}\", rev = \"1f2e3d4c\" }}\n");
            assert!(patch.contains(&line), "{patch}");
        }
    }

    #[test]
    fn the_record_of_another_program_is_not_taken() {
        let git = "git+file:///kiln#1f2e3d4c";
        let lost = source("/gone/0000000/crates/gpu-kiln-cli", git);
        assert_eq!(lost, OwnSource::Lost("/gone/0000000/crates".into()));
        let packaged = source("/gone/gpu-kiln-cli-0.1.0", git);
        assert_eq!(packaged, OwnSource::Registry);
        assert!(lost.patch().contains("gpu-kiln = { path = "));
        assert_eq!(packaged.patch(), "");
    }
}
