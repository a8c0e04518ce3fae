//! Headless Chromium, with WebGPU on its software adapter.

use super::running::Running;
use crate::prebuilt::server::Server;
use std::io::Write;
use std::path::Path;
use std::process::Command;

const FLAGS: &str = include_str!("../../../../../agree/src/routes/chromium-flags.txt");

/// Without a GPU, a WebGPU canvas works only if the compositor uses the software driver too.
pub const CANVAS_FLAGS: &[&str] = &[
    "--enable-features=Vulkan",
    "--use-vulkan=swiftshader",
    "--use-angle=swiftshader",
];

/// Opens `page` of the folder `root`, and returns the body of the first `POST` that the page sends.
///
/// The folder is served on loopback, which counts as the secure context that WebGPU needs.
#[track_caller]
pub fn run(root: &Path, page: &str) -> Vec<u8> {
    run_with(root, page, &[])
}

/// The same, with more flags.
#[track_caller]
pub fn run_with(root: &Path, page: &str, flags: &[&str]) -> Vec<u8> {
    let root = root.to_owned();
    let server = Server::start(move |request, stream| {
        let file = std::fs::read(root.join(&request.path[1..]));
        let status = if file.is_ok() { 200 } else { 404 };
        let kind = match request.path.rsplit('.').next() {
            Some("html") => "text/html",
            Some("js" | "mjs") => "text/javascript",
            Some("wasm") => "application/wasm",
            _ => "text/plain",
        };
        let body = file.unwrap_or_default();
        let length = body.len();
        write!(
            stream,
            "HTTP/1.1 {status} \r\nContent-Type: {kind}\r\nContent-Length: {length}\r\nConnection: close\r\n\r\n"
        )?;
        stream.write_all(&body)
    });

    let profile = tempfile::tempdir().unwrap();
    let mut chromium = command(profile.path(), flags);
    let mut browser = Running::start(chromium.arg(format!("{}/{page}", server.url)));
    let mut posted = None;
    browser.until("the page posted its result", |log| {
        assert!(!log.contains("Uncaught"), "the page failed");
        let mut requests = server.take_requests().into_iter();
        posted = requests.find(|request| request.method == "POST");
        posted.is_some()
    });
    browser.interrupt();
    posted.unwrap().body
}

/// Chromium with more `flags`, which keeps its files in `profile`.
pub fn command(profile: &Path, flags: &[&str]) -> Command {
    let mut chromium = Command::new("chromium");
    chromium
        .args(flags)
        .args(FLAGS.lines().filter(|line| line.starts_with("--")))
        .arg("--enable-logging=stderr")
        .arg(format!("--user-data-dir={}", profile.display()));
    // SAFETY: it only reads the process's user.
    if unsafe { libc::geteuid() } == 0 {
        // As root, Chromium refuses to start with its sandbox.
        chromium.arg("--no-sandbox");
    }
    chromium
}
