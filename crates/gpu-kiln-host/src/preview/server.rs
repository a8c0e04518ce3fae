//! Serves the page, and tells it of each build.
//!
//! Invariant: it listens on loopback, and answers only a request that has its secret path, its own host
//! name, and no other page as its origin. It serves what is in memory, and never opens a file.

use super::Scene;
use anyhow::{Context, Result, anyhow};
use serde_json::json;
use std::net::{Ipv4Addr, TcpListener};
use std::sync::{Arc, Condvar, Mutex, MutexGuard, PoisonError};
use std::time::Duration;
use tiny_http::{Header, Method, Request, Response};

/// The page's files, with their names and types.
const FILES: [(&str, &str, &str); 6] = [
    ("", "text/html", include_str!("page/index.html")),
    ("style.css", "text/css", include_str!("page/style.css")),
    ("main.js", "text/javascript", include_str!("page/main.js")),
    (
        "controls.js",
        "text/javascript",
        include_str!("page/controls.js"),
    ),
    (
        "shader.js",
        "text/javascript",
        include_str!("page/shader.js"),
    ),
    (
        "screen.js",
        "text/javascript",
        include_str!("page/screen.js"),
    ),
];
const HEADERS: [(&str, &str); 5] = [
    (
        "Content-Security-Policy",
        "default-src 'none'; script-src 'self'; style-src 'self'; connect-src 'self'; img-src data:; frame-ancestors 'none'",
    ),
    ("Cross-Origin-Resource-Policy", "same-origin"),
    ("Referrer-Policy", "no-referrer"),
    ("X-Content-Type-Options", "nosniff"),
    ("Cache-Control", "no-store"),
];
/// How long the page's question for a new build is held, before it must ask again.
const POLL_TIME: Duration = Duration::from_secs(25);

#[derive(Default)]
struct State {
    /// Rises with each build.
    version: u64,
    /// The last good build, with its version.
    scene: Option<(u64, Scene)>,
    /// What is wrong with the last build.
    error: Option<String>,
    /// The last version that a page has drawn.
    shown: u64,
}

struct Shared {
    state: Mutex<State>,
    changed: Condvar,
    port: u16,
    secret: String,
    on_shown: Box<dyn Fn() + Send + Sync>,
}

/// The server. It runs until the process ends.
#[derive(Clone)]
pub struct Server(Arc<Shared>);

impl Server {
    /// Listens on `port`, or on any if that is 0. `on_shown` is called when a page has drawn a new build.
    pub fn start(port: u16, on_shown: impl Fn() + Send + Sync + 'static) -> Result<Self> {
        let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, port)).with_context(|| {
            format!("cannot listen on port {port}: choose another, or leave out `--port`")
        })?;
        let mut secret = [0; 16];
        getrandom::fill(&mut secret)
            .map_err(|error| anyhow!("the system gives no random numbers: {error}"))?;
        let server = Self(Arc::new(Shared {
            state: Mutex::default(),
            changed: Condvar::new(),
            port: listener.local_addr()?.port(),
            secret: format!("{:032x}", u128::from_le_bytes(secret)),
            on_shown: Box::new(on_shown),
        }));
        let (http, shared) = (
            tiny_http::Server::from_listener(listener, None).map_err(|it| anyhow!(it))?,
            server.0.clone(),
        );
        std::thread::spawn(move || {
            for request in http.incoming_requests() {
                let shared = shared.clone();
                std::thread::spawn(move || shared.answer(request));
            }
        });
        Ok(server)
    }

    /// The page's address.
    pub fn url(&self) -> String {
        format!("http://127.0.0.1:{}/{}/", self.0.port, self.0.secret)
    }

    /// Has the page show a new build, or its error over the last good one.
    pub fn update(&self, build: Result<Scene, String>) {
        let mut state = self.0.state();
        state.version += 1;
        match build {
            Ok(scene) => (state.scene, state.error) = (Some((state.version, scene)), None),
            Err(error) => state.error = Some(error),
        }
        self.0.changed.notify_all();
    }
}

impl Shared {
    fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn answer(&self, request: Request) {
        let (status, (kind, body)) = match self.own_path(&request) {
            None => (
                403,
                (
                    "text/plain",
                    b"Open the address that `cargo gpu preview` printed.\n".to_vec(),
                ),
            ),
            Some(path) => self.content(path).map_or(
                (404, ("text/plain", b"There is no such page.\n".to_vec())),
                |it| (200, it),
            ),
        };
        let mut response = Response::from_data(body).with_status_code(status);
        let kind = format!("{kind}; charset=utf-8");
        for (name, value) in HEADERS.into_iter().chain([("Content-Type", &*kind)]) {
            Header::from_bytes(name, value)
                .into_iter()
                .for_each(|it| response.add_header(it));
        }
        // A page that has gone needs no answer.
        let _ = request.respond(response);
    }

    /// The path after the secret, if the request is from our page or the address bar.
    fn own_path<'r>(&self, request: &'r Request) -> Option<&'r str> {
        let header = |name| {
            request
                .headers()
                .iter()
                .find(|it| it.field.equiv(name))
                .map(|it| it.value.as_str())
        };
        // With another host name, a site could point that name at this machine and read the answers.
        let host = header("Host").filter(|it| {
            ["127.0.0.1", "localhost"]
                .iter()
                .any(|name| *it == format!("{name}:{}", self.port))
        })?;
        let is_own = header("Origin").is_none_or(|it| it == format!("http://{host}"))
            && (header("Sec-Fetch-Site").is_none_or(|it| ["same-origin", "none"].contains(&it))
                || header("Sec-Fetch-Dest") == Some("document"));
        let path = request
            .url()
            .strip_prefix('/')?
            .strip_prefix(&self.secret)?
            .strip_prefix('/');
        path.filter(|_| is_own && *request.method() == Method::Get)
    }

    fn content(&self, path: &str) -> Option<(&'static str, Vec<u8>)> {
        match Vec::from_iter(path.split('/'))[..] {
            ["state", seen, shown] => Some((
                "application/json",
                self.next_state(seen.parse().ok()?, shown.parse().ok()?)
                    .into(),
            )),
            ["content", name] => Some((
                "application/octet-stream",
                self.state().scene.as_ref()?.1.contents.get(name)?.clone(),
            )),
            _ => FILES
                .iter()
                .find(|it| it.0 == path)
                .map(|(_, kind, text)| (*kind, text.as_bytes().to_vec())),
        }
    }

    /// Waits for a build after the version that the page has `seen`. It has drawn the version `shown`.
    fn next_state(&self, seen: u64, shown: u64) -> String {
        let mut state = self.state();
        if shown == state.version && std::mem::replace(&mut state.shown, shown) < shown {
            (self.on_shown)();
        }
        let waited = self
            .changed
            .wait_timeout_while(state, POLL_TIME, |it| it.version == seen);
        let (state, _) = waited.unwrap_or_else(PoisonError::into_inner);
        let new = (state.scene.as_ref()).filter(|(version, _)| *version > seen);
        let scene = new.map(
            |(version, scene)| json!({ "version": version, "description": scene.description }),
        );
        json!({ "version": state.version, "error": state.error, "scene": scene }).to_string()
    }
}
