//! A branch of a git repository as a store, through the user's own `git`.
//!
//! Each use makes a private, bare repository, and fetches the last commit without its files. Git
//! then downloads a file when it is read. Nothing is checked out, so no name or link in the
//! repository ever reaches the disk, and nothing is kept, so a killed run leaves no lock behind.

mod runner;

pub(crate) use runner::git_command;
#[cfg(feature = "http")]
pub(super) use runner::proxy;

use super::network::Network;
use super::{Purpose, Store, archive, encode_path, error};
use crate::config::location::{Url, is_branch};
use crate::util::{Context, Result};
use runner::{REMOTE, Runner};
use std::collections::BTreeMap;

/// The branch that is used where none is named and the remote has no default yet.
const FIRST_BRANCH: &str = "main";
/// A lock that outlasts this many attempts is not that of another push.
const LOCK_WAITS: u32 = 8;
const PLAIN_FILE: &str = "100644";

pub(super) struct Git {
    git: Runner,
    url: String,
    branch: String,
    /// The branch's commit, unless the branch does not exist yet.
    tip: Option<String>,
    /// The id of each plain file in that commit, by path.
    files: BTreeMap<String, String>,
    /// The same for the files that wait for [`Store::commit`].
    created: BTreeMap<String, String>,
    /// How many pushes in a row found the branch locked, but unmoved.
    times_locked: u32,
}

impl Git {
    pub(super) fn open(
        context: &Context,
        network: Network,
        url: &Url,
        branch: Option<&str>,
        purpose: Purpose,
    ) -> Result<Self> {
        let git = Runner::new(context, network, url, purpose)?;
        let wanted = format!("refs/heads/{}", branch.unwrap_or(FIRST_BRANCH));
        let listing = git.ask(&["ls-remote", "--symref", REMOTE, "HEAD", &wanted])?;
        let default = (listing.lines())
            .find_map(|line| {
                line.strip_prefix("ref: refs/heads/")?
                    .strip_suffix("\tHEAD")
            })
            .filter(|name| is_branch(name));
        let exists = id_of(&listing, &wanted).is_some() || branch.is_none() && default.is_some();

        let mut ids = listing.lines().filter_map(|line| line.split('\t').next());
        let is_sha256 = ids.any(|id| id.len() == 64 && !id.starts_with("ref:"));
        let format = if is_sha256 { "sha256" } else { "sha1" };
        let format = format!("--object-format={format}");
        git.run(&["init", "--quiet", "--bare", "--template=", &format])?;
        let mut store = Self {
            git,
            url: url.base.clone(),
            branch: branch.or(default).unwrap_or(FIRST_BRANCH).to_owned(),
            tip: None,
            files: BTreeMap::new(),
            created: BTreeMap::new(),
            times_locked: 0,
        };
        if exists {
            store.fetch()?;
        }
        Ok(store)
    }

    fn reference(&self) -> String {
        format!("refs/heads/{}", self.branch)
    }

    fn fetch(&mut self) -> Result<()> {
        let refspec = format!("+{}:refs/kiln/tip", self.reference());
        // A server without filter support warns, and sends the files of that one commit.
        self.git.run(&[
            "fetch",
            "--quiet",
            "--depth=1",
            "--filter=blob:none",
            "--no-tags",
            "--no-recurse-submodules",
            REMOTE,
            &refspec,
        ])?;
        let tip = self.git.run(&["rev-parse", "--verify", "refs/kiln/tip"])?;
        let listing = self.git.run(&["ls-tree", "-r", "-z", &tip])?;
        let file = |line: &str| {
            let (info, path) = line.split_once('\t')?;
            let id = info.rsplit(' ').next()?;
            // Links are 120000, and submodules 160000.
            (info.starts_with("100")).then(|| (path.to_owned(), id.to_owned()))
        };
        self.files = listing.split('\0').filter_map(file).collect();
        self.tip = Some(tip);
        Ok(())
    }

    /// A commit of the created files on top of the tip. It needs none of the other files.
    fn make_commit(&self, message: &str) -> Result<String> {
        let git = &self.git;
        git.run(&["read-tree", self.tip.as_deref().unwrap_or("--empty")])?;
        for (path, id) in &self.created {
            let entry = format!("{PLAIN_FILE},{id},{path}");
            git.run(&["update-index", "--add", "--cacheinfo", &entry])?;
        }
        let tree = git.run(&["write-tree", "--missing-ok"])?;
        let mut args = Vec::new();
        // CI machines seldom have an identity.
        if git.run(&["var", "GIT_COMMITTER_IDENT"]).is_err() {
            args.extend(["-c", "user.name=gpu-kiln"]);
            args.extend(["-c", "user.email=gpu-kiln@localhost"]);
        }
        args.extend(["commit-tree", "-m", message, &tree]);
        args.extend(self.tip.iter().flat_map(|tip| ["-p", tip]));
        git.run(&args)
    }
}

impl Store for Git {
    fn get(&mut self, path: &str, limit: u64) -> Result<Option<Vec<u8>>> {
        let Some(id) = self.created.get(path).or(self.files.get(path)) else {
            return Ok(None);
        };
        let size = self.git.run(&["cat-file", "-s", id])?;
        if !size.parse().is_ok_and(|size: u64| size <= limit) {
            return Err(error(format!("`{path}` is {}", archive::over(limit))));
        }
        self.git.bytes(&["cat-file", "blob", id], &[]).map(Some)
    }

    fn create(&mut self, path: &str, content: &[u8]) -> Result<bool> {
        if self.files.contains_key(path) || self.created.contains_key(path) {
            return Ok(false);
        }
        let args = ["hash-object", "-w", "--no-filters", "--stdin"];
        let id = String::from_utf8_lossy(&self.git.bytes(&args, content)?).into_owned();
        self.created.insert(path.to_owned(), id.trim().to_owned());
        Ok(true)
    }

    fn commit(&mut self, message: &str) -> Result<bool> {
        if self.created.is_empty() {
            return Ok(true);
        }
        let reference = self.reference();
        let refspec = format!("{}:{reference}", self.make_commit(message)?);
        self.created.clear();
        // A thin pack would download files to compress against. Hooks are for the user's projects.
        let push = [
            "push",
            "--quiet",
            "--no-thin",
            "--no-verify",
            REMOTE,
            &refspec,
        ];
        let Err(refusal) = self.git.run(&push) else {
            return Ok(true);
        };
        // Servers report a lost race in many ways, so check whether the branch has moved.
        let listing = self.git.ask(&["ls-remote", REMOTE, &reference]);
        let listing = listing.map_err(|_| refusal.clone())?;
        if id_of(&listing, &reference) != self.tip.as_deref() {
            self.times_locked = 0;
            self.fetch()?;
        } else if refusal.to_string().contains("cannot lock ref") && self.times_locked < LOCK_WAITS
        {
            self.times_locked += 1;
        } else {
            return Err(refusal);
        }
        Ok(false)
    }

    fn url(&self, path: &str) -> Option<String> {
        raw_url(&self.url, &self.branch, path)
    }
}

/// The commit of `reference` in the output of `ls-remote`, whose patterns match any ending.
fn id_of<'a>(listing: &'a str, reference: &str) -> Option<&'a str> {
    let mut lines = listing.lines().filter_map(|line| line.split_once('\t'));
    let found = lines.find(|(id, name)| *name == reference && !id.starts_with("ref:"));
    found.map(|(id, _)| id)
}

/// The download URL of a file, on the hosts whose scheme for that is known.
fn raw_url(remote: &str, branch: &str, path: &str) -> Option<String> {
    let address = remote.split_once("://").map_or(remote, |(_, rest)| rest);
    let (host, repository) = address.split_once(['/', ':'])?;
    let repository = repository.trim_end_matches(".git");
    let file = encode_path(&format!("{branch}/{path}"));
    Some(match host.rsplit('@').next()? {
        "github.com" => format!("https://raw.githubusercontent.com/{repository}/refs/heads/{file}"),
        "gitlab.com" => format!("https://gitlab.com/{repository}/-/raw/{file}"),
        "codeberg.org" => format!("https://codeberg.org/{repository}/raw/branch/{file}"),
        _ => return None,
    })
}

#[cfg(test)]
mod tests {
    use super::raw_url;

    #[test]
    fn known_hosts_have_a_download_url_however_the_remote_is_spelt() {
        let url = "https://raw.githubusercontent.com/o/r/refs/heads/a/b/rev/1/s.kiln";
        for remote in [
            "https://github.com/o/r",
            "https://github.com/o/r.git",
            "ssh://git@github.com/o/r.git",
            "git@github.com:o/r.git",
        ] {
            assert_eq!(raw_url(remote, "a/b", "rev/1/s.kiln").unwrap(), url);
        }
        assert_eq!(raw_url("https://example.test/o/r", "main", "s.kiln"), None);
    }
}
