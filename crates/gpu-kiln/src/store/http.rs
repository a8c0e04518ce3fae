//! Any web server as a store that is only read.

use super::client::{Client, Reply};
use super::denials::Denials;
use super::network::Network;
use super::{Store, error, headers, url_of};
use crate::config::location::Url;
use crate::util::{Context, Error, Result};
use base64::prelude::{BASE64_STANDARD, Engine as _};

const REDIRECTS: u32 = 10;

pub(super) struct Http {
    client: Client,
    url: Url,
    authorization: Option<String>,
    denials: Denials,
}

impl Http {
    pub(super) fn open(context: &Context, network: Network, url: &Url) -> Self {
        let password = url.password.as_ref().or(network.token.as_ref());
        let authorization = match &url.user {
            Some(user) => {
                let login = format!("{user}:{}", password.map_or("", String::as_str));
                Some(format!("Basic {}", BASE64_STANDARD.encode(login)))
            }
            None => password.map(|token| format!("Bearer {token}")),
        };
        let secrets = [password, url.query.as_ref()].into_iter().flatten();
        let secrets = secrets.cloned().collect();
        Self {
            client: Client::new(context, network, secrets),
            url: url.clone(),
            authorization,
            denials: Denials::default(),
        }
    }

    /// Gets `url`, or where it redirects to. Only the first request has the credentials, and each
    /// has the proxy for its own host.
    fn follow(&mut self, url: &str, limit: u64) -> Result<Reply> {
        let mut url = url.to_owned();
        let mut header = (self.authorization.as_deref()).map(|value| ("authorization", value));
        for _ in 0..=REDIRECTS {
            let reply = self.client.send(&url, header.take(), None, limit)?;
            if ![301, 302, 303, 307, 308].contains(&reply.status.as_u16()) {
                return Ok(reply);
            }
            let next = || {
                let reference = reply.headers.get("location")?.to_str().ok()?;
                headers::location(&url.parse().ok()?, reference)
            };
            url = (next().ok_or_else(|| error("it redirects to no valid URL"))?).to_string();
        }
        Err(error("it answered with too many redirects"))
    }
}

impl Store for Http {
    fn get(&mut self, path: &str, limit: u64) -> Result<Option<Vec<u8>>> {
        let mut url = url_of(&self.url.base, path);
        url.extend(self.url.query.iter().flat_map(|query| ["?", query]));
        let reply = self.follow(&url, limit)?;
        let denied = || reply.error().with_help(self.client.network.token_help());
        match reply.status.as_u16() {
            200 => Ok(self.denials.allowed(Some(reply.body))),
            404 | 410 => Ok(self.denials.allowed(None)),
            403 => Ok(self.denials.denied(denied())),
            401 => Err(denied()),
            _ => Err(reply.error()),
        }
    }

    fn denial(&self) -> Option<Error> {
        self.denials.if_total()
    }

    fn create(&mut self, _: &str, _: &[u8]) -> Result<bool> {
        Err(error("it can only be read"))
    }

    fn url(&self, path: &str) -> Option<String> {
        Some(url_of(&self.url.base, path))
    }
}
