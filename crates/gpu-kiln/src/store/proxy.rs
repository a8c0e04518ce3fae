//! Chooses the proxy for a URL by the rules of libcurl, which cargo uses.

use super::error;
use crate::util::Result;
use std::net::IpAddr;
use ureq::http::Uri;
use ureq::{Proxy, ProxyProtocol};

/// The proxy for `url`. `configured` beats the variables, and if it is empty there is none.
pub(super) fn choose(
    url: &Uri,
    configured: Option<&str>,
    variable: &dyn Fn(&str) -> Option<String>,
) -> Result<Option<Proxy>> {
    let first_set = |names: &[&'static str]| {
        let set = |name: &&'static str| Some((*name, variable(name).filter(|v| !v.is_empty())?));
        names.iter().find_map(set)
    };
    let exceptions = first_set(&["no_proxy", "NO_PROXY"]);
    if exceptions.is_some_and(|(_, list)| is_excepted(url.host().unwrap_or_default(), &list)) {
        return Ok(None);
    }
    let found = match (configured, url.scheme_str()) {
        (Some(""), _) => None,
        (Some(proxy), _) => Some(("http.proxy", proxy.to_owned())),
        (None, Some("https")) => {
            first_set(&["https_proxy", "HTTPS_PROXY", "all_proxy", "ALL_PROXY"])
        }
        // A CGI program gets a request's `Proxy` header as HTTP_PROXY, so libcurl ignores that.
        (None, _) => first_set(&["http_proxy", "all_proxy", "ALL_PROXY"]),
    };
    // The value is not quoted, because it may hold a password.
    let invalid = |name: &str| {
        error(format!("the proxy in `{name}` is invalid")).with_help(
            "write `SCHEME://HOST:PORT`, where the scheme is http, https, socks4, socks4a, socks5 or socks5h",
        )
    };
    (found.map(|(name, text)| parse(&text).ok_or_else(|| invalid(name)))).transpose()
}

/// Without a port, libcurl takes 1080 for a plain HTTP proxy too.
fn parse(text: &str) -> Option<Proxy> {
    let proxy = Proxy::new(text).ok()?;
    let authority = proxy.uri().authority()?;
    if proxy.protocol() == ProxyProtocol::Http && authority.port().is_none() {
        return Proxy::new(&format!("http://{authority}:1080")).ok();
    }
    Some(proxy)
}

/// Whether `list` names `host`, a domain that it is in, or a network that it is in.
fn is_excepted(host: &str, list: &str) -> bool {
    let normal = |name: &str| name.trim_matches(['.', '[', ']']).to_ascii_lowercase();
    let host = normal(host);
    let matches = |entry: &str| match host.parse::<IpAddr>() {
        Ok(address) => is_in_network(address, entry).unwrap_or(false),
        Err(_) => host == normal(entry) || host.ends_with(&format!(".{}", normal(entry))),
    };
    list == "*" || list.split([',', ' ', '\t']).any(matches)
}

/// `network` is an address, with `/BITS` or without.
fn is_in_network(address: IpAddr, network: &str) -> Option<bool> {
    let (base, bits) = network.split_once('/').unzip();
    let (difference, width) = match (address, base.unwrap_or(network).parse().ok()?) {
        (IpAddr::V4(a), IpAddr::V4(b)) => (u128::from(a.to_bits() ^ b.to_bits()), 32_u32),
        (IpAddr::V6(a), IpAddr::V6(b)) => (a.to_bits() ^ b.to_bits(), 128),
        _ => return None,
    };
    let ignored = width.checked_sub(bits.map_or(Ok(width), str::parse).ok()?)?;
    Some(difference.checked_shr(ignored).unwrap_or(0) == 0)
}

#[cfg(test)]
mod tests {
    use super::*;

    /// `variables` is a list of `NAME=VALUE`. The result is `HOST:PORT`, or empty for no proxy.
    fn chosen(url: &str, configured: Option<&str>, variables: &str) -> String {
        let variable = |name: &str| {
            let mut pairs = variables.split(' ').filter_map(|pair| pair.split_once('='));
            Some(pairs.find(|(key, _)| *key == name)?.1.to_owned())
        };
        match choose(&url.parse().unwrap(), configured, &variable) {
            Ok(Some(proxy)) => format!("{}:{}", proxy.host(), proxy.port()),
            Ok(None) => String::new(),
            Err(error) => error.to_string(),
        }
    }

    #[test]
    fn the_scheme_picks_the_variable_and_lower_case_wins() {
        let all = "ALL_PROXY=a:1 http_proxy=h:2 HTTPS_PROXY=s:3";
        for (url, configured, variables, expected) in [
            ("http://x.test", None, all, "h:2"),
            ("https://x.test", None, all, "s:3"),
            ("https://x.test", Some("c:4"), all, "c:4"),
            ("https://x.test", Some(""), all, ""),
            ("https://x.test", None, "http_proxy=h:2", ""),
            ("http://x.test", None, "HTTP_PROXY=h:2 https_proxy=s:3", ""),
            ("http://x.test", None, "http_proxy= all_proxy=a:1", "a:1"),
            ("http://x.test", None, "ALL_PROXY=b:2 all_proxy=a:1", "a:1"),
            ("http://x.test", Some("c:4"), "NO_PROXY=x.test", ""),
            ("http://x.test", Some("c:4"), "NO_PROXY=* no_proxy=y", "c:4"),
            ("http://x.test", Some("http://u:p@c/"), "", "c:1080"),
            ("http://x.test", Some("https://c"), "", "c:443"),
            ("http://x.test", Some("socks5h://c"), "", "c:1080"),
            (
                "http://x.test",
                None,
                "all_proxy=ftp://u:secret@c",
                "the proxy in `all_proxy` is invalid",
            ),
        ] {
            let found = chosen(url, configured, variables);
            assert_eq!(found, expected, "{url} {configured:?} {variables}");
        }
    }

    #[test]
    fn an_exception_is_a_host_a_domain_or_a_network() {
        for (host, list, expected) in [
            ("a.test", "*", true),
            ("a.test", "b.test,*", false),
            ("a.test", "b.test, A.test", true),
            ("www.a.test", "a.test", true),
            ("a.test.", ".a.test", true),
            ("banana.test", "a.test,", false),
            ("a.test.org", "a.test", false),
            ("10.1.2.3", "10.1.2.3", true),
            ("10.1.2.3", "2.3", false),
            ("10.1.2.3", "10.0.0.0/8", true),
            ("11.1.2.3", "10.0.0.0/8", false),
            ("10.1.2.3", "10.1.2.3/33", false),
            ("[::1]", "localhost,::1", true),
            ("[fd00::5]", "fc00::/7", true),
            ("[fe80::5]", "fc00::/7,10.0.0.0/8", false),
        ] {
            assert_eq!(is_excepted(host, list), expected, "{host} in {list}");
        }
    }
}
