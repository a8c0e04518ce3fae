//! A web server on loopback, whose answers a test decides.

use std::collections::BTreeMap;
use std::io::{self, BufRead, BufReader, Read, Write};
use std::net::{TcpListener, TcpStream};
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};

#[derive(Clone, Debug)]
pub struct Request {
    pub method: String,
    pub path: String,
    pub query: String,
    /// By their names in lower case.
    pub headers: BTreeMap<String, String>,
    pub body: Vec<u8>,
}

pub struct Server {
    /// `127.0.0.1:<port>`
    pub address: String,
    pub url: String,
    requests: Arc<Mutex<Vec<Request>>>,
}

impl Server {
    /// Serves until the tests end. Each connection carries one request.
    pub fn start(
        answer: impl Fn(&Request, &mut TcpStream) -> io::Result<()> + Send + Sync + 'static,
    ) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let address = listener.local_addr().unwrap().to_string();
        let requests = Arc::new(Mutex::new(Vec::new()));
        let (answer, log) = (Arc::new(answer), requests.clone());
        std::thread::spawn(move || {
            for mut stream in listener.incoming().flatten() {
                let (answer, log) = (answer.clone(), log.clone());
                std::thread::spawn(move || {
                    let request = read(&stream)?;
                    log.lock().unwrap().push(request.clone());
                    answer(&request, &mut stream).ok()
                });
            }
        });
        Self {
            url: format!("http://{address}"),
            address,
            requests,
        }
    }

    /// Serves the files in `root`, and lists no folder.
    pub fn of_folder(root: impl Into<PathBuf>) -> Self {
        let root = root.into();
        Self::start(move |request, stream| send_file(&root, request, stream))
    }

    /// How many requests [`take_requests`](Self::take_requests) would return.
    pub fn count(&self) -> usize {
        self.requests.lock().unwrap().len()
    }

    /// The requests since the last call.
    pub fn take_requests(&self) -> Vec<Request> {
        std::mem::take(&mut self.requests.lock().unwrap())
    }
}

pub fn send_file(root: &Path, request: &Request, stream: &mut TcpStream) -> io::Result<()> {
    match std::fs::read(root.join(&request.path[1..])) {
        Ok(content) => send(stream, 200, "", &content),
        Err(_) => send(stream, 404, "", b"no such file"),
    }
}

/// Each of `headers` ends in CRLF.
pub fn send(stream: &mut TcpStream, status: u16, headers: &str, body: &[u8]) -> io::Result<()> {
    let length = body.len();
    send_head(
        stream,
        status,
        &format!("Content-Length: {length}\r\n{headers}"),
    )?;
    stream.write_all(body)
}

pub fn send_head(stream: &mut TcpStream, status: u16, headers: &str) -> io::Result<()> {
    let head = format!("HTTP/1.1 {status} Status\r\nConnection: close\r\n{headers}\r\n");
    stream.write_all(head.as_bytes())
}

/// `N` different ports on which nothing listens.
pub fn free_ports<const N: usize>() -> [u16; N] {
    let listeners = [(); N].map(|()| TcpListener::bind("127.0.0.1:0").unwrap());
    listeners
        .each_ref()
        .map(|one| one.local_addr().unwrap().port())
}

pub fn read(stream: &TcpStream) -> Option<Request> {
    let mut reader = BufReader::new(stream);
    let mut lines = (&mut reader).lines().map_while(Result::ok);
    let first = lines.next()?;
    let (method, target) = first.rsplit_once(' ')?.0.split_once(' ')?;
    let (path, query) = target.split_once('?').unwrap_or((target, ""));
    let header = |line: String| {
        let (name, value) = line.split_once(": ")?;
        Some((name.to_lowercase(), value.to_owned()))
    };
    let headers: BTreeMap<String, String> = lines.map_while(header).collect();
    let length = headers.get("content-length").map_or(Ok(0), |n| n.parse());
    let mut body = vec![0; length.ok()?];
    reader.read_exact(&mut body).ok()?;
    Some(Request {
        method: method.to_owned(),
        path: path.to_owned(),
        query: query.to_owned(),
        headers,
        body,
    })
}
