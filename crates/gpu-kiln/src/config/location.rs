//! Parses the path or URL of a store.

use super::settings::Settings;
use crate::util::text::{percent_decoded, printable};
use crate::util::{Error, ErrorKind, Result, files};
use serde_json::Value;
use std::fmt;
use std::path::{Path, PathBuf};

/// A store or a single bundle. It is displayed without its credentials.
#[derive(Clone)]
pub(crate) enum Location {
    Path(PathBuf),
    Git { url: Url, branch: Option<String> },
    Http(Url),
    S3(Url),
}

/// A URL, split into what may be shown and what may not. Git's may also be a path or `host:path`.
#[derive(Clone, Default)]
pub(crate) struct Url {
    /// All but the credentials and the query.
    pub base: String,
    pub user: Option<String>,
    pub password: Option<String>,
    pub query: Option<String>,
    /// The fragment `sha256-BASE64`, which a bundle from here must hash to.
    pub pin: Option<String>,
}

impl Location {
    /// The configured stores, in order.
    pub(crate) fn all(settings: &Settings) -> Result<Vec<Self>> {
        let stores = settings.prebuilt.store.iter();
        stores.map(|store| Self::parse(store)).collect()
    }

    fn parse(text: &str) -> Result<Self> {
        if text.contains(char::is_control) {
            return Err(invalid("has a control character"));
        }
        if let Some(remote) = text.strip_prefix("git+") {
            return Self::git(remote);
        }
        let Some((scheme, rest)) = text.split_once("://") else {
            return Ok(Self::Path(text.into()));
        };
        match scheme {
            "file" => file_path(rest).map(Self::Path),
            "http" | "https" => Url::parse(text).map(Self::Http),
            "s3" => {
                let url = Url::parse(text)?;
                url.check_parameters(&["endpoint", "region"])?;
                let endpoint = url.parameter("endpoint").unwrap_or_default();
                if url.user.is_some() || endpoint.contains('@') {
                    return Err(invalid("has credentials, which S3 does not take there")
                        .with_help("use AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY"));
                }
                Ok(Self::S3(url))
            }
            _ => Err(
                invalid(&format!("has the unknown scheme `{}`", printable(scheme))).with_help(
                    "use a path, `file://`, `http(s)://` or `s3://`, or put `git+` before a git remote",
                ),
            ),
        }
    }

    fn git(remote: &str) -> Result<Self> {
        let mut url = Url::parse(remote)?;
        let (remote, fragment) = split(remote, '#');
        let fragment = fragment.filter(|_| url.pin.is_none());
        url.check_parameters(&["branch"])?;
        let branch = url.parameter("branch").or(fragment.map(percent_decoded));
        url.query = None;
        if !url.is_http() {
            if url.password.is_some() {
                return Err(invalid("has a password, which git takes only for HTTP"));
            }
            // Here the user is part of the address, as in `ssh://git@host/`.
            url.user = None;
            url.base = remote.split('?').next().unwrap_or(remote).to_owned();
        }
        // Git would parse such a remote as an option.
        if url.base.is_empty() || url.base.starts_with('-') {
            return Err(invalid("is not a git remote"));
        }
        if let Some(branch) = branch.as_ref().filter(|branch| !is_branch(branch)) {
            let branch = printable(branch);
            return Err(invalid(&format!("has the invalid branch name `{branch}`")));
        }
        Ok(Self::Git { url, branch })
    }

    /// Whether it can be read with no network.
    pub(crate) fn is_local(&self) -> bool {
        match self {
            Self::Path(_) => true,
            Self::Git { url, .. } => url.base.starts_with("file://") || url.is_path(),
            Self::Http(_) | Self::S3(_) => false,
        }
    }

    pub(crate) fn is_writable(&self) -> bool {
        !matches!(self, Self::Http(_)) && self.as_file().is_none()
    }

    pub(crate) fn path(&self) -> Option<&Path> {
        match self {
            Self::Path(path) => Some(path),
            _ => None,
        }
    }

    pub(crate) fn url(&self) -> Option<&Url> {
        match self {
            Self::Path(_) => None,
            Self::Git { url, .. } | Self::Http(url) | Self::S3(url) => Some(url),
        }
    }

    /// For a single bundle: its folder, and its name.
    pub(crate) fn as_file(&self) -> Option<(Self, String)> {
        match self {
            Self::Path(path) if !path.is_dir() => {
                let name = files::name(path);
                let folder = Self::Path(files::parent(path).to_owned());
                (path.exists() || name.ends_with(".kiln")).then(|| (folder, name.to_owned()))
            }
            Self::Http(url) if url.base.ends_with(".kiln") => {
                let (base, name) = url.base.rsplit_once('/')?;
                let folder = Url {
                    base: base.to_owned(),
                    ..url.clone()
                };
                Some((Self::Http(folder), percent_decoded(name)))
            }
            _ => None,
        }
    }

    fn has_secret(&self) -> bool {
        match self {
            Self::Git { url, .. } | Self::Http(url) => url.user.is_some() || url.query.is_some(),
            Self::Path(_) | Self::S3(_) => false,
        }
    }
}

impl fmt::Display for Location {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Path(path) => write!(f, "{}", path.display()),
            Self::Git { url, branch } => match branch {
                Some(branch) => write!(f, "git+{}?branch={branch}", url.base),
                None => write!(f, "git+{}", url.base),
            },
            Self::S3(url) => match &url.query {
                Some(query) => write!(f, "{}?{query}", url.base),
                None => f.write_str(&url.base),
            },
            Self::Http(url) => f.write_str(&url.base),
        }
    }
}

/// The value of the `store` setting, without the credentials and queries of its URLs.
pub(crate) fn hide_secrets(stores: &Value) -> Value {
    let hide = |store: &Value| match Location::parse(store.as_str().unwrap_or_default()) {
        Ok(location) if location.has_secret() => location.to_string().into(),
        Ok(_) => store.clone(),
        Err(_) => "(invalid)".into(),
    };
    stores.as_array().into_iter().flatten().map(hide).collect()
}

impl Url {
    fn parse(text: &str) -> Result<Self> {
        let (text, fragment) = split(text, '#');
        let (base, query) = split(text, '?');
        let url = Self {
            base: base.to_owned(),
            query: query.map(str::to_owned),
            pin: (fragment.filter(|text| text.starts_with("sha256"))).map(percent_decoded),
            ..Self::default()
        };
        let Some((scheme, rest)) = base.split_once("://") else {
            return Ok(url);
        };
        let (authority, path) = rest.split_at(rest.find('/').unwrap_or(rest.len()));
        let (login, host) = match authority.rsplit_once('@') {
            Some((login, host)) => (Some(login), host),
            None => (None, authority),
        };
        let port = host.rsplit(']').next().and_then(|end| end.split_once(':'));
        if port.is_some_and(|(_, port)| port.parse::<u16>().is_err()) && scheme != "file" {
            return Err(invalid("has a port that is not a number")
                .with_help("in a password, write `/` as `%2F`, `?` as `%3F` and `#` as `%23`"));
        }
        if host.is_empty() && scheme != "file" {
            return Err(invalid("has no host"));
        }
        let (user, password) = login.map(|login| split(login, ':')).unzip();
        Ok(Self {
            base: format!("{scheme}://{host}{}", path.trim_end_matches('/')),
            user: user.map(percent_decoded),
            password: password.flatten().map(percent_decoded),
            ..url
        })
    }

    pub(crate) fn is_http(&self) -> bool {
        self.base.starts_with("http://") || self.base.starts_with("https://")
    }

    /// Git takes a remote for `host:path` if it has a colon before any slash.
    pub(crate) fn is_path(&self) -> bool {
        let head = self.base.split('/').next().unwrap_or_default();
        !head.contains(':') || Path::new(&self.base).is_absolute()
    }

    pub(crate) fn parameter(&self, name: &str) -> Option<String> {
        let found = self.parameters().find(|(key, _)| *key == name);
        found.map(|(_, value)| percent_decoded(value.unwrap_or_default()))
    }

    fn parameters(&self) -> impl Iterator<Item = (&str, Option<&str>)> {
        let pairs = self.query.iter().flat_map(|query| query.split('&'));
        pairs.map(|pair| split(pair, '='))
    }

    fn check_parameters(&self, known: &[&str]) -> Result<()> {
        if self.parameters().any(|(key, _)| !known.contains(&key)) {
            return Err(invalid("has an unknown parameter")
                .with_help(format!("this kind of store takes: {}", known.join(", "))));
        }
        Ok(())
    }
}

/// The rules of `git check-ref-format --branch`.
pub(crate) fn is_branch(name: &str) -> bool {
    let is_part =
        |part: &str| !(part.is_empty() || part.starts_with('.') || part.ends_with(".lock"));
    name.split('/').all(is_part)
        && !name.starts_with('-')
        && !name.ends_with('.')
        && !name.contains(|c: char| c.is_control() || " ~^:?*[\\".contains(c))
        && !["..", "@{"].iter().any(|pair| name.contains(pair))
}

/// The path of a `file://` URL.
fn file_path(rest: &str) -> Result<PathBuf> {
    let path = percent_decoded(rest.strip_prefix("localhost").unwrap_or(rest));
    let on_drive = path.strip_prefix('/').filter(|_| cfg!(windows));
    Some(PathBuf::from(on_drive.unwrap_or(&path)))
        .filter(|path| path.is_absolute())
        .ok_or_else(|| invalid("has no absolute path").with_help("write `file:///PATH`"))
}

/// The text before `separator`, and that after it if it is there.
fn split(text: &str, separator: char) -> (&str, Option<&str>) {
    text.split_once(separator)
        .map_or((text, None), |(head, tail)| (head, Some(tail)))
}

/// The URL is not quoted, because there is no telling which part of it is the secret.
fn invalid(why: &str) -> Error {
    Error::new(ErrorKind::Settings, format!("a store's URL {why}"))
}
