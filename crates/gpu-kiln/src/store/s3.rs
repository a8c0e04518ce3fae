//! An S3-compatible bucket as a store.
//!
//! Credentials come from variables alone. No file is read and no metadata service is asked.

use super::client::{Client, Reply};
use super::denials::Denials;
use super::network::Network;
use super::{Store, error, limits};
use crate::config::location::Url;
use crate::util::{Context, Error, Event, Result, env};
use rusty_s3::{Bucket, Credentials, S3Action, UrlStyle};
use std::time::Duration;

/// How long a request's signature holds. It has to outlast the retries.
const VALIDITY: Duration = Duration::from_secs(60 * 60);
/// The server refuses a write with this header if the object exists.
const IF_ABSENT: (&str, &str) = ("if-none-match", "*");

pub(super) struct S3 {
    client: Client,
    bucket: Bucket,
    /// Empty, or a path that ends in a slash.
    prefix: String,
    credentials: Option<Credentials>,
    denials: Denials,
    /// Whether the server takes [`IF_ABSENT`], as far as is known.
    takes_condition: bool,
}

impl S3 {
    pub(super) fn open(context: &Context, network: Network, url: &Url) -> Result<Self> {
        let variable = |name: &str| context.non_empty_variable(name);
        let setting = |parameter: &str, names: [&str; 2]| {
            (url.parameter(parameter)).or_else(|| names.into_iter().find_map(variable))
        };
        let region = setting("region", [env::AWS_REGION, env::AWS_DEFAULT_REGION]);
        let endpoint = setting(
            "endpoint",
            [env::AWS_ENDPOINT_URL_S3, env::AWS_ENDPOINT_URL],
        );
        let (bucket, prefix) = address(&url.base, endpoint, region)?;

        let secret = variable(env::AWS_SECRET_ACCESS_KEY);
        let token = variable(env::AWS_SESSION_TOKEN);
        let secrets = secret.iter().chain(&token).cloned().collect();
        let credentials = match (variable(env::AWS_ACCESS_KEY_ID), secret, token) {
            (Some(key), Some(secret), None) => Some(Credentials::new(key, secret)),
            (Some(key), Some(secret), Some(token)) => {
                Some(Credentials::new_with_token(key, secret, token))
            }
            (None, None, _) => None,
            _ => {
                return Err(error(
                    "only one of AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY is set",
                ));
            }
        };
        Ok(Self {
            // A signature holds for one host, so a redirect is reported rather than followed.
            client: Client::new(context, network, secrets),
            bucket,
            prefix,
            credentials,
            denials: Denials::default(),
            takes_condition: true,
        })
    }

    fn put(&mut self, path: &str, content: &[u8], header: Option<(&str, &str)>) -> Result<Reply> {
        let object = format!("{}{path}", self.prefix);
        let mut put = self.bucket.put_object(self.credentials.as_ref(), &object);
        if let Some((name, value)) = header {
            put.headers_mut().insert(name, value);
        }
        let url = put.sign(VALIDITY);
        self.client.send(url.as_str(), header, Some(content), 0)
    }

    /// Writes to a server that has no conditional write, and returns whether the file is ours.
    /// The caller has just found `path` absent.
    fn create_unconditionally(&mut self, path: &str, content: &[u8]) -> Result<bool> {
        if let Some(denial) = self.denial() {
            return Err(error(format!(
                "it refuses `If-None-Match`, and does not show whether `{path}` exists: {denial}"
            ))
            .with_help(
                "give the key s3:GetObject and s3:ListBucket, so that no file is replaced",
            ));
        }
        let reply = self.put(path, content, None)?;
        if reply.status != 200 {
            return Err(self.error(&reply));
        }
        let found = self.get(path, limits::BACKEND_BYTES)?;
        Ok(found.is_none_or(|found| found == content))
    }

    fn error(&self, reply: &Reply) -> Error {
        let code = element(reply, "Code").map(|code| format!(" ({})", self.client.scrub(&code)));
        let failure = error(format!("{}{}", reply.error(), code.unwrap_or_default()));
        let header = reply.headers.get("x-amz-bucket-region");
        let region = (header
            .and_then(|value| value.to_str().ok())
            .map(str::to_owned))
        .or_else(|| element(reply, "Region"))
        .filter(|region| region != self.bucket.region());
        match (region, reply.status.as_u16(), &self.credentials) {
            (Some(region), ..) => failure.with_help(format!(
                "add `region={}` to its URL's query",
                self.client.scrub(&region)
            )),
            (None, 403, None) => failure.with_help(
                "set AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY; a public bucket that may not be listed also answers so for what it does not have",
            ),
            (None, 403, Some(_)) => failure.with_help(
                "check the key: it needs s3:GetObject, and s3:PutObject to publish; without s3:ListBucket, this is also the answer for what the bucket does not have",
            ),
            _ => failure,
        }
    }
}

impl Store for S3 {
    fn get(&mut self, path: &str, limit: u64) -> Result<Option<Vec<u8>>> {
        let object = format!("{}{path}", self.prefix);
        let url = (self.bucket.get_object(self.credentials.as_ref(), &object)).sign(VALIDITY);
        let reply = self.client.send(url.as_str(), None, None, limit)?;
        match (reply.status.as_u16(), element(&reply, "Code").as_deref()) {
            (200, _) => Ok(self.denials.allowed(Some(reply.body))),
            (404, code) if code != Some("NoSuchBucket") => Ok(self.denials.allowed(None)),
            // Any other code says that the credentials are wrong.
            (403, None | Some("AccessDenied")) => Ok(self.denials.denied(self.error(&reply))),
            _ => Err(self.error(&reply)),
        }
    }

    fn denial(&self) -> Option<Error> {
        self.denials.if_total()
    }

    fn create(&mut self, path: &str, content: &[u8]) -> Result<bool> {
        if self.takes_condition {
            let reply = self.put(path, content, Some(IF_ABSENT))?;
            match (reply.status.as_u16(), element(&reply, "Code").as_deref()) {
                (200, _) => return Ok(true),
                (412, _) => return Ok(false),
                (501, _) | (400, Some("NotImplemented" | "InvalidArgument" | "InvalidRequest")) => {
                }
                _ => return Err(self.error(&reply)),
            }
            self.takes_condition = false;
            self.client.context.emit(Event::Status(
                "Note",
                "the S3 server refuses `If-None-Match`, so do not publish to it from two machines at once",
            ));
        }
        self.create_unconditionally(path, content)
    }

    fn url(&self, path: &str) -> Option<String> {
        let object = format!("{}{path}", self.prefix);
        Some(self.bucket.object_url(&object).into())
    }
}

/// The bucket of `s3://NAME/PREFIX`, and its prefix.
fn address(
    url: &str,
    endpoint: Option<String>,
    region: Option<String>,
) -> Result<(Bucket, String)> {
    let mut parts = url.trim_start_matches("s3://").split('/');
    let name = parts.next().unwrap_or_default();
    let parts: Vec<&str> = parts.filter(|part| !part.is_empty()).collect();
    let region = region.unwrap_or_else(|| "us-east-1".to_owned());
    // Each becomes part of a host's name or of a path, where it must not mean anything else.
    let is_plain =
        |text: &str| (text.chars()).all(|c| c.is_ascii_alphanumeric() || "-._".contains(c));
    let is_dots = |part: &&str| [".", ".."].contains(part);
    if !is_plain(name) || !is_plain(&region) || parts.iter().chain([&name]).any(is_dots) {
        return Err(error("its bucket, prefix or region is invalid"));
    }
    // Amazon's certificate does not cover a name with dots, and most other servers want a path.
    let style = if endpoint.is_some() || name.contains('.') {
        UrlStyle::Path
    } else {
        UrlStyle::VirtualHost
    };
    let country = if region.starts_with("cn-") { ".cn" } else { "" };
    let endpoint =
        endpoint.unwrap_or_else(|| format!("https://s3.{region}.amazonaws.com{country}"));
    let bucket = (endpoint.parse().ok())
        .and_then(|endpoint| Bucket::new(endpoint, style, name.to_owned(), region).ok())
        .ok_or_else(|| error("its endpoint is not an `http(s)://` URL"))?;
    let prefix = parts.iter().map(|part| format!("{part}/")).collect();
    Ok((bucket, prefix))
}

/// The text of an element of S3's error document.
fn element(reply: &Reply, name: &str) -> Option<String> {
    let page = String::from_utf8_lossy(&reply.body);
    let (_, rest) = page.split_once(&format!("<{name}>"))?;
    Some(rest.split_once('<')?.0.to_owned())
}

#[cfg(test)]
mod tests {
    fn url(store: &str, endpoint: Option<&str>, region: Option<&str>) -> Option<String> {
        let (endpoint, region) = (endpoint.map(str::to_owned), region.map(str::to_owned));
        let (bucket, prefix) = super::address(store, endpoint, region).ok()?;
        Some(bucket.object_url(&format!("{prefix}f")).into())
    }

    #[test]
    fn a_bucket_is_addressed_as_its_server_expects() {
        let virtual_host = "https://b.s3.eu-west-1.amazonaws.com/p/q/f";
        assert_eq!(
            url("s3://b/p/q", None, Some("eu-west-1")).unwrap(),
            virtual_host
        );
        let dotted = "https://s3.us-east-1.amazonaws.com/a.b/f";
        assert_eq!(url("s3://a.b", None, None).unwrap(), dotted);
        let own = Some("http://127.0.0.1:9");
        assert_eq!(url("s3://b", own, None).unwrap(), "http://127.0.0.1:9/b/f");
        assert_eq!(url("s3://b/../c", own, None), None);
        assert_eq!(url("s3://b", None, Some("example.test/")), None);
    }
}
