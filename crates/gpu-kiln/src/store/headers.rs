//! Reads the two response headers that say what to request next.

use std::time::{Duration, SystemTime};
use ureq::http::{HeaderMap, Uri};

/// How long `Retry-After` asks a client to wait. A date in it is measured by the server's clock.
pub(super) fn retry_after(headers: &HeaderMap) -> Option<Duration> {
    let text = |name: &str| Some(headers.get(name)?.to_str().ok()?.trim());
    let date = |name: &str| httpdate::parse_http_date(text(name)?).ok();
    if let Ok(seconds) = text("retry-after")?.parse() {
        return Some(Duration::from_secs(seconds));
    }
    let now = date("date").unwrap_or_else(SystemTime::now);
    Some(date("retry-after")?.duration_since(now).unwrap_or_default())
}

/// The URL that a `Location` header refers to, in the answer for `base`. See RFC 3986, 5.2.
pub(super) fn location(base: &Uri, reference: &str) -> Option<Uri> {
    let reference = reference.split('#').next()?;
    let (scheme, authority) = (base.scheme_str()?, base.authority()?);
    let (path, query) = reference.split_at(reference.find('?').unwrap_or(reference.len()));
    if path.starts_with("//") {
        return format!("{scheme}:{reference}").parse().ok();
    }
    if path.split('/').next()?.contains(':') {
        return reference.parse().ok();
    }
    let joined = match path.chars().next() {
        None => base.path().to_owned(),
        Some('/') => path.to_owned(),
        Some(_) => format!("{}/{path}", base.path().rsplit_once('/')?.0),
    };
    let mut segments = Vec::new();
    for segment in joined.split('/').skip(1) {
        match segment {
            "." => {}
            ".." => drop(segments.pop()),
            _ => segments.push(segment),
        }
    }
    let path = segments.join("/");
    format!("{scheme}://{authority}/{path}{query}").parse().ok()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn retry_after_is_seconds_or_a_date_on_the_servers_clock() {
        let wait = |value: &'static str| {
            let mut headers = HeaderMap::new();
            headers.insert("date", "Sun, 06 Nov 1994 08:49:37 GMT".parse().unwrap());
            headers.insert("retry-after", value.parse().unwrap());
            retry_after(&headers).map(|wait| wait.as_secs())
        };
        assert_eq!(wait("120"), Some(120));
        assert_eq!(wait("Sun, 06 Nov 1994 08:49:40 GMT"), Some(3));
        assert_eq!(wait("Sun, 06 Nov 1994 08:00:00 GMT"), Some(0));
        assert_eq!(wait("-1"), None);
        assert_eq!(wait("soon"), None);
    }

    #[test]
    fn a_location_may_be_relative() {
        let base = "https://a.test:8/b/c/d?old".parse().unwrap();
        for (reference, expected) in [
            ("http://x.test/y?z#part", "http://x.test/y?z"),
            ("//x.test/y", "https://x.test/y"),
            ("/y?to=http://z", "https://a.test:8/y?to=http://z"),
            ("e", "https://a.test:8/b/c/e"),
            ("./../../../e", "https://a.test:8/e"),
            ("?new", "https://a.test:8/b/c/d?new"),
        ] {
            assert_eq!(location(&base, reference).unwrap().to_string(), expected);
        }
        assert_eq!(location(&base, "http://a b"), None);
    }
}
