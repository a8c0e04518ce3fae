//! Any web server as a store that is only read, and the client that S3 shares.

use super::network::{Network, scrub};
use super::{Store, archive, encode_path, error};
use crate::config::location::Url;
use crate::util::{Context, Error, Event, Result};
use base64::prelude::{BASE64_STANDARD, Engine as _};
use std::io::{self, Read};
use std::sync::Arc;
use std::time::{Duration, Instant};
use ureq::config::RedirectAuthHeaders;
use ureq::http::{HeaderMap, Method, Request, StatusCode};
use ureq::tls::{RootCerts, TlsConfig};
use ureq::{Agent, Proxy};

const REDIRECTS: u32 = 10;
/// Once the timeout has passed, a download must have averaged this many bytes a second.
const SLOWEST: f64 = 1024.0;
/// How much of an error's page is read.
const PAGE_BYTES: u64 = 4096;

pub(super) struct Http {
    client: Client,
    url: Url,
    authorization: Option<String>,
}

impl Http {
    pub(super) fn open(context: &Context, network: Network, url: &Url) -> Result<Self> {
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
        Ok(Self {
            client: Client::new(context, network, REDIRECTS, secrets)?,
            url: url.clone(),
            authorization,
        })
    }
}

impl Store for Http {
    fn get(&mut self, path: &str, limit: u64) -> Result<Option<Vec<u8>>> {
        let mut url = format!("{}/{}", self.url.base, encode_path(path));
        url.extend(self.url.query.iter().flat_map(|query| ["?", query]));
        let header = (self.authorization.as_deref()).map(|value| ("authorization", value));
        let reply = self.client.send(&url, header, None, limit)?;
        match reply.status.as_u16() {
            200 => Ok(Some(reply.body)),
            404 | 410 => Ok(None),
            401 | 403 => Err(reply.error().with_help(self.client.network.token_help())),
            _ => Err(reply.error()),
        }
    }

    fn create(&mut self, _: &str, _: &[u8]) -> Result<bool> {
        Err(error("it can only be read"))
    }

    fn url(&self, path: &str) -> Option<String> {
        Some(format!("{}/{}", self.url.base, encode_path(path)))
    }
}

pub(super) struct Client {
    context: Context,
    network: Network,
    agent: Agent,
    secrets: Vec<String>,
}

pub(super) struct Reply {
    pub status: StatusCode,
    #[cfg_attr(not(feature = "s3"), allow(dead_code))]
    pub headers: HeaderMap,
    /// All of it after a success, and otherwise its beginning.
    pub body: Vec<u8>,
}

impl Reply {
    pub(super) fn error(&self) -> Error {
        error(format!("it answered {}", self.status))
    }
}

impl Client {
    pub(super) fn new(
        context: &Context,
        network: Network,
        redirects: u32,
        secrets: Vec<String>,
    ) -> Result<Self> {
        let proxy = match network.proxy.as_deref() {
            Some("") => None,
            Some(proxy) => {
                Some(Proxy::new(proxy).map_err(|_| error("cargo's `http.proxy` is invalid"))?)
            }
            None => Proxy::try_from_env(),
        };
        #[allow(
            deprecated,
            reason = "the other provider adds minutes of C to the builds of users"
        )]
        let provider = Arc::new(rustls::crypto::ring::default_provider());
        let tls = TlsConfig::builder()
            .root_certs(RootCerts::PlatformVerifier)
            .unversioned_rustls_crypto_provider(provider);
        let timeout = Some(network.timeout);
        let config = Agent::config_builder()
            .user_agent(concat!("gpu-kiln/", env!("CARGO_PKG_VERSION")))
            .http_status_as_error(false)
            .max_redirects(redirects)
            .redirect_auth_headers(RedirectAuthHeaders::Never)
            .proxy(proxy)
            .tls_config(tls.build())
            .timeout_resolve(timeout)
            .timeout_connect(timeout)
            .timeout_recv_response(timeout)
            .timeout_per_read(timeout)
            .timeout_per_write(timeout)
            .timeout_global(Some(network.transfer_timeout()));
        Ok(Self {
            context: context.clone(),
            agent: config.build().new_agent(),
            network,
            secrets,
        })
    }

    /// A GET, or with `content` a PUT, repeated after faults that tend to pass. A timeout is not
    /// one of them: a build that can compile instead should not wait again.
    pub(super) fn send(
        &self,
        url: &str,
        header: Option<(&str, &str)>,
        content: Option<&[u8]>,
        limit: u64,
    ) -> Result<Reply> {
        let method = content.map_or(Method::GET, |_| Method::PUT);
        let shown = format!("{method} {}", url.split('?').next().unwrap_or_default());
        let mut retries = 0;
        loop {
            self.context.check_cancelled()?;
            self.context.emit(Event::Detail("Requesting", &shown));
            let mut request = Request::builder().method(&method).uri(url);
            if let Some((name, value)) = header {
                request = request.header(name, value);
            }
            let result = self.attempt(request, content, limit);
            let may_pass = match &result {
                // S3 answers 409 to one of two conditional writes that overlap.
                Ok(reply) => [408, 409, 429, 500, 502, 503, 504].contains(&reply.status.as_u16()),
                Err(ureq::Error::Io(cause)) => cause.kind() != io::ErrorKind::InvalidData,
                Err(cause) => matches!(cause, ureq::Error::ConnectionFailed),
            };
            if !may_pass || retries == self.network.retries {
                return result.map_err(|cause| self.explain(cause));
            }
            std::thread::sleep(Duration::from_millis(200 << retries.min(5)));
            retries += 1;
        }
    }

    fn attempt(
        &self,
        request: ureq::http::request::Builder,
        content: Option<&[u8]>,
        limit: u64,
    ) -> Result<Reply, ureq::Error> {
        let response = match content {
            Some(content) => self.agent.run(request.body(content)?)?,
            None => self.agent.run(request.body(())?)?,
        };
        let (head, body) = response.into_parts();
        let is_wanted = head.status.is_success() && content.is_none();
        if is_wanted && body.content_length().is_some_and(|length| length > limit) {
            return Err(ureq::Error::BodyExceedsLimit(limit));
        }
        let most = if is_wanted { limit + 1 } else { PAGE_BYTES };
        let body = match self.read(body.into_reader().take(most)) {
            Ok(body) if is_wanted && body.len() as u64 > limit => {
                return Err(ureq::Error::BodyExceedsLimit(limit));
            }
            Err(cause) if is_wanted => return Err(cause),
            body => body.unwrap_or_default(),
        };
        Ok(Reply {
            status: head.status,
            headers: head.headers,
            body,
        })
    }

    fn read(&self, mut reader: impl Read) -> Result<Vec<u8>, ureq::Error> {
        let (began, mut body, mut buffer) = (Instant::now(), Vec::new(), vec![0; 64 << 10]);
        loop {
            match reader.read(&mut buffer)? {
                0 => return Ok(body),
                count => body.extend_from_slice(&buffer[..count]),
            }
            let elapsed = began.elapsed();
            let is_slow = (body.len() as f64) < SLOWEST * elapsed.as_secs_f64();
            if is_slow && elapsed > self.network.timeout || self.context.check_cancelled().is_err()
            {
                return Err(ureq::Error::Timeout(ureq::Timeout::RecvBody));
            }
        }
    }

    fn explain(&self, cause: ureq::Error) -> Error {
        match cause {
            ureq::Error::Timeout(_) => self.context.check_cancelled().err().unwrap_or_else(|| {
                error("it is too slow to answer").with_help("allow more with CARGO_HTTP_TIMEOUT")
            }),
            ureq::Error::BodyExceedsLimit(limit) => {
                error(format!("its answer is {}", archive::over(limit)))
            }
            // These quote a URL, which may be a signed one that a redirect gave.
            ureq::Error::BadUri(_) | ureq::Error::Http(_) => error("its URL or token is invalid"),
            ureq::Error::Protocol(_) => error("its answer is not valid HTTP"),
            other => error(format!(
                "it cannot be reached: {}",
                self.scrub(&other.to_string())
            )),
        }
    }

    pub(super) fn scrub(&self, text: &str) -> String {
        scrub(text, &self.secrets)
    }
}
