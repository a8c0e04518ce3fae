//! Runs kernels in one headless Chromium, whose page fetches them from a server on loopback.
//!
//! Each of the page's requests carries the last result, and is answered with the next kernel.

use super::{Dispatch, PUSH_CONSTANT_BYTES, UNIFORM_BYTES};
use crate::case::UNWRITTEN;
use anyhow::{Context, Result, bail};
use std::io::{BufRead, BufReader, Read, Write};
use std::net::{TcpListener, TcpStream};
use std::process::{Child, Command, Stdio};
use std::sync::mpsc::{self, Receiver, Sender};
use std::time::Duration;

/// No kernel takes nearly as long, even on a busy machine.
const PATIENCE: Duration = Duration::from_secs(300);

struct Request {
    path: String,
    body: Vec<u8>,
    stream: TcpStream,
}

pub(super) struct Chromium {
    browser: Child,
    requests: Receiver<Request>,
    /// The request that waits for the next kernel.
    waiting: Option<TcpStream>,
    _profile: tempfile::TempDir,
}

impl Chromium {
    pub(super) fn start() -> Result<Self> {
        let (server, profile) = (TcpListener::bind("127.0.0.1:0")?, tempfile::tempdir()?);
        let mut chromium = Command::new("chromium");
        chromium
            .args(
                include_str!("chromium-flags.txt")
                    .lines()
                    .filter(|it| it.starts_with("--")),
            )
            .arg(format!("--user-data-dir={}", profile.path().display()));
        // As root, Chromium refuses to start with its sandbox.
        #[cfg(unix)]
        if std::os::unix::fs::MetadataExt::uid(&profile.path().metadata()?) == 0 {
            chromium.arg("--no-sandbox");
        }
        chromium.arg(format!("http://{}/", server.local_addr()?));
        let browser = chromium.stdout(Stdio::null()).stderr(Stdio::null()).spawn();
        let (sender, requests) = mpsc::channel();
        std::thread::spawn(move || {
            for stream in server.incoming().flatten() {
                let sender = sender.clone();
                // The browser opens some connections that it never uses.
                std::thread::spawn(move || serve(stream, &sender));
            }
        });
        Ok(Self {
            browser: browser.context("could not start `chromium`")?,
            requests,
            waiting: None,
            _profile: profile,
        })
    }

    pub(super) fn run(&mut self, dispatch: &Dispatch<'_>) -> Result<Vec<u32>> {
        let (code, entry_point) = dispatch.module.wgsl.as_ref().context("it has no WGSL")?;
        let job = serde_json::json!({
            "code": code,
            "entryPoint": entry_point,
            "workgroups": dispatch.workgroups,
            "outputWords": dispatch.output_words,
            "unwritten": UNWRITTEN,
            "uniformBytes": UNIFORM_BYTES,
            "immediateSize": if code.contains("var<immediate>") { PUSH_CONSTANT_BYTES } else { 0 },
        });
        let stream = match self.waiting.take() {
            Some(stream) => stream,
            None => self.next_request()?.stream,
        };
        let job = format!("{job}\n");
        respond(
            stream,
            "application/octet-stream",
            &[job.as_bytes(), bytemuck::cast_slice(dispatch.input)].concat(),
        )?;
        let Request { path, body, stream } = self.next_request()?;
        self.waiting = Some(stream);
        match path.as_str() {
            "/output" => Ok(bytemuck::pod_collect_to_vec(&body)),
            _ => bail!("{}", String::from_utf8_lossy(&body)),
        }
    }

    fn next_request(&self) -> Result<Request> {
        (self.requests.recv_timeout(PATIENCE)).context("Chromium does not answer")
    }
}

impl Drop for Chromium {
    fn drop(&mut self) {
        let _ = self.browser.kill().and_then(|()| self.browser.wait());
    }
}

/// Passes a `POST` on, and answers any other request with the page.
fn serve(stream: TcpStream, posts: &Sender<Request>) -> Result<()> {
    let mut reader = BufReader::new(stream);
    let lines = (&mut reader).lines().map_while(Result::ok);
    let head = Vec::from_iter(lines.take_while(|line| !line.is_empty()));
    let posted = head
        .first()
        .and_then(|it| it.strip_prefix("POST ")?.split(' ').next());
    let Some(path) = posted.map(str::to_owned) else {
        return respond(
            reader.into_inner(),
            "text/html",
            include_bytes!("page.html"),
        );
    };
    let length = head
        .iter()
        .find_map(|it| it.strip_prefix("Content-Length: "));
    let mut body = vec![0; length.unwrap_or("0").parse()?];
    reader.read_exact(&mut body)?;
    let stream = reader.into_inner();
    Ok(posts.send(Request { path, body, stream })?)
}

fn respond(mut stream: TcpStream, kind: &str, body: &[u8]) -> Result<()> {
    let head = format!(
        "HTTP/1.1 200 \r\nContent-Type: {kind}\r\nContent-Length: {}\r\nConnection: close\r\n\r\n",
        body.len()
    );
    Ok(stream.write_all(&[head.as_bytes(), body].concat())?)
}
