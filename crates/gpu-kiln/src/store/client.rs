//! The HTTP client of web and S3 stores: proxies, redirects, retries and time limits.

use super::network::{Network, scrub};
use super::transport::{Transport, is_loopback};
use super::{archive, error, git, headers, proxy};
use crate::util::{Context, Error, Event, Result};
use std::collections::HashMap;
use std::io::{self, Read};
use std::sync::Arc;
use std::time::{Duration, Instant};
use ureq::http::{HeaderMap, Method, Request, StatusCode, Uri};
use ureq::tls::{RootCerts, TlsConfig};
use ureq::{Agent, Proxy};

/// Once the timeout has passed, a download must have averaged this many bytes a second.
const SLOWEST: f64 = 1024.0;
/// How much of an error's page is read.
const PAGE_BYTES: u64 = 4096;

pub(super) struct Client {
    pub context: Context,
    pub network: Network,
    /// One for each proxy that has been used, with its open connections.
    agents: HashMap<Option<Proxy>, Agent>,
    secrets: Vec<String>,
}

pub(super) struct Reply {
    pub status: StatusCode,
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
    pub(super) fn new(context: &Context, mut network: Network, secrets: Vec<String>) -> Self {
        network.proxy = network.proxy.or_else(|| git::proxy(context));
        Self {
            context: context.clone(),
            agents: HashMap::new(),
            network,
            secrets,
        }
    }

    /// Every request passes here, also one that a redirect asks for.
    fn agent_for(&mut self, url: &Uri, has_login: bool) -> Result<Agent> {
        let has_secret = has_login
            || url.query().is_some()
            || url.authority().is_some_and(|it| it.as_str().contains('@'));
        let transport = Transport::of(&url.to_string());
        transport.permit(has_secret, self.network.is_vouched_for)?;
        let variable = |name: &str| self.context.variable(name);
        let proxy = proxy::choose(url, self.network.proxy.as_deref(), &variable)?.filter(|proxy| {
            transport != Transport::Loopback || !has_secret && is_loopback(proxy.host())
        });
        let agent = self.agents.entry(proxy);
        Ok((agent.or_insert_with_key(|proxy| Self::agent(&self.network, proxy.clone()))).clone())
    }

    fn agent(network: &Network, proxy: Option<Proxy>) -> Agent {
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
            .max_redirects(0)
            .proxy(proxy)
            .tls_config(tls.build())
            .timeout_resolve(timeout)
            .timeout_connect(timeout)
            .timeout_recv_response(timeout)
            .timeout_per_read(timeout)
            .timeout_per_write(timeout)
            .timeout_global(Some(network.transfer_timeout()));
        config.build().new_agent()
    }

    /// A GET, or with `content` a PUT, repeated after faults that tend to pass. A timeout is not
    /// one of them: a build that can compile instead should not wait again. No redirect is
    /// followed.
    pub(super) fn send(
        &mut self,
        url: &str,
        header: Option<(&str, &str)>,
        content: Option<&[u8]>,
        limit: u64,
    ) -> Result<Reply> {
        let method = content.map_or(Method::GET, |_| Method::PUT);
        let shown = self.scrub(url.split('?').next().unwrap_or_default());
        let shown = format!("{method} {shown}");
        let parsed = url.parse().map_err(|_| error("its URL is invalid"))?;
        let agent = self.agent_for(&parsed, header.is_some_and(|it| it.0 == "authorization"))?;
        let mut retries = 0;
        loop {
            self.context.check_cancelled()?;
            self.context.emit(Event::Detail("Requesting", &shown));
            let mut request = Request::builder().method(&method).uri(url);
            if let Some((name, value)) = header {
                request = request.header(name, value);
            }
            let result = self.attempt(&agent, request, content, limit);
            let may_pass = match &result {
                // S3 answers 409 to one of two conditional writes that overlap.
                Ok(reply) => [408, 409, 429, 500, 502, 503, 504].contains(&reply.status.as_u16()),
                Err(ureq::Error::Io(cause)) => cause.kind() != io::ErrorKind::InvalidData,
                Err(cause) => matches!(cause, ureq::Error::ConnectionFailed),
            };
            if !may_pass || retries == self.network.retries {
                return result.map_err(|cause| self.explain(cause));
            }
            let pause = Duration::from_millis(200 << retries.min(5));
            let asked = result.ok().map(|reply| self.asked_pause(&reply));
            self.sleep(pause.max(asked.transpose()?.unwrap_or_default()))?;
            retries += 1;
        }
    }

    /// How long the server asks us to wait. More than the timeout is an error.
    fn asked_pause(&self, reply: &Reply) -> Result<Duration> {
        let pause = headers::retry_after(&reply.headers).unwrap_or_default();
        let seconds = pause.as_secs();
        if pause > self.network.timeout {
            let message = format!("{}, and asks to wait {seconds} s", reply.error());
            return Err(error(message)
                .with_help("try again then, or allow that long with CARGO_HTTP_TIMEOUT"));
        }
        if seconds > 0 {
            let what = format!("{seconds} s, because a store answered {}", reply.status);
            self.context.emit(Event::Slow("Waiting", &what));
        }
        Ok(pause)
    }

    fn sleep(&self, pause: Duration) -> Result<()> {
        let began = Instant::now();
        while began.elapsed() < pause {
            self.context.check_cancelled()?;
            std::thread::sleep(Duration::from_millis(20));
        }
        Ok(())
    }

    fn attempt(
        &self,
        agent: &Agent,
        request: ureq::http::request::Builder,
        content: Option<&[u8]>,
        limit: u64,
    ) -> Result<Reply, ureq::Error> {
        let response = match content {
            Some(content) => agent.run(request.body(content)?)?,
            None => agent.run(request.body(())?)?,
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
