//! What may cross a network without TLS or SSH, where others can read it and change it.

use super::error;
use crate::util::Result;
use std::net::IpAddr;

/// How the traffic to a URL is protected.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Transport {
    /// By TLS or SSH, or it is a path.
    Secure,
    /// It stays on this machine, unless a proxy takes it elsewhere.
    Loopback,
    Plain,
}

impl Transport {
    /// Git's protocols without protection, of which stores of other kinds know only the first.
    pub(super) const PLAIN_SCHEMES: [&str; 3] = ["http", "git", "ftp"];

    pub(super) fn of(url: &str) -> Self {
        let (scheme, rest) = url.split_once("://").unwrap_or_default();
        if !Self::PLAIN_SCHEMES.contains(&&*scheme.to_lowercase()) {
            return Self::Secure;
        }
        let authority = rest.split(['/', '?', '#']).next().unwrap_or_default();
        match authority.rsplit_once(':') {
            Some((host, port)) if port.parse::<u16>().is_ok() && is_loopback(host) => {
                Self::Loopback
            }
            _ if is_loopback(authority) => Self::Loopback,
            _ => Self::Plain,
        }
    }

    /// Refuses a plain request if it has a secret, or if no signature or pin vouches for the answer.
    pub(super) fn permit(self, has_secret: bool, is_vouched_for: bool) -> Result<()> {
        match self {
            Self::Plain if has_secret => Err(error(
                "it is reached without encryption, so no token, password or query is sent to it",
            )
            .with_help("use `https://`, or leave out its credentials")),
            Self::Plain if !is_vouched_for => Err(error(
                "it is reached without encryption, so its bundles need a signature or a pinned hash",
            )
            .with_help("use `https://`, set `public-keys`, or end its URL with `#` and the `sha256-…` that `cargo gpu publish` prints")),
            _ => Ok(()),
        }
    }
}

pub(super) fn is_loopback(host: &str) -> bool {
    let address = host.trim_matches(['[', ']']).parse::<IpAddr>();
    host.eq_ignore_ascii_case("localhost") || address.is_ok_and(|address| address.is_loopback())
}

#[cfg(test)]
mod tests {
    use super::Transport::{self, Loopback, Plain, Secure};

    #[test]
    fn only_this_machine_is_loopback() {
        for (url, expected) in [
            ("https://a.test/b", Secure),
            ("ssh://git@a.test/b", Secure),
            ("git@a.test:b", Secure),
            ("/a/b", Secure),
            ("http://LocalHost", Loopback),
            ("http://127.8.9.1:80/a?b", Loopback),
            ("http://[::1]", Loopback),
            ("git://[::1]:9418/a", Loopback),
            ("HTTP://a.test", Plain),
            ("git://a.test/b", Plain),
            ("ftp://a.test/b", Plain),
            ("http://localhost.a.test", Plain),
            ("http://127.0.0.1.a.test:80", Plain),
            ("http://localhost:80@a.test", Plain),
            ("http://a.test/@localhost", Plain),
            ("http://a.test#@localhost", Plain),
            ("http://10.0.0.1", Plain),
            ("http://[fd00::1]:80", Plain),
        ] {
            assert_eq!(Transport::of(url), expected, "{url}");
        }
    }
}
