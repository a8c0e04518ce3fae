//! Web stores behind HTTP and SOCKS proxies. Each proxy leads only to the test's own server.

use super::Fixture;
use super::http::published;
use super::server::{Server, send};
use crate::support::Printed;
use snapbox::cmd::Command;
use std::io::{self, Read, Write};
use std::net::{SocketAddrV4, TcpListener, TcpStream};
use std::sync::mpsc::{self, Receiver};

/// `cargo gpu fetch` with no proxy settings but `variables`.
pub fn fetch(fixture: &Fixture, store: &str, variables: &[(&str, &str)]) -> Command {
    let mut fetch = fixture.std_gpu(&format!("fetch -p shader --store {store}"));
    for name in ["no", "all", "http", "https", "cargo_http"].map(|kind| format!("{kind}_proxy")) {
        fetch.env_remove(&name).env_remove(name.to_uppercase());
    }
    fetch.envs(variables.iter().copied());
    fetch.into()
}

fn tunnel(client: &mut TcpStream, address: &str) -> io::Result<()> {
    let mut upstream = TcpStream::connect(address)?;
    let (mut from, mut to) = (client.try_clone()?, upstream.try_clone()?);
    std::thread::spawn(move || io::copy(&mut from, &mut to));
    io::copy(&mut upstream, client).map(drop)
}

fn http_proxy(only: &Server) -> Server {
    let only = only.address.clone();
    Server::start(move |request, client| {
        if request.method != "CONNECT" || request.path != only {
            return send(client, 403, "", b"");
        }
        client.write_all(b"HTTP/1.1 200 Connected\r\n\r\n")?;
        tunnel(client, &only)
    })
}

/// A SOCKS5 proxy that wants a login. Returns its address, and each `USER:PASSWORD@HOST` asked for.
fn socks_proxy(only: &Server) -> (String, Receiver<String>) {
    fn take(client: &mut TcpStream, count: usize) -> io::Result<Vec<u8>> {
        let mut bytes = vec![0; count];
        client.read_exact(&mut bytes).map(|()| bytes)
    }
    /// Reads a length, and that many bytes.
    fn field(client: &mut TcpStream) -> io::Result<String> {
        let length = take(client, 1)?[0].into();
        Ok(String::from_utf8_lossy(&take(client, length)?).into_owned())
    }
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let address = listener.local_addr().unwrap().to_string();
    let (only, (log, asked)) = (only.address.clone(), mpsc::channel());
    let serve = move |client: &mut TcpStream| {
        take(client, 1).and(field(client))?;
        client.write_all(&[5, 2]).and(take(client, 1))?;
        let login = format!("{}:{}", field(client)?, field(client)?);
        client.write_all(&[1, 0])?;
        let host = match take(client, 4)?[3] {
            1 => format!("{:?}", take(client, 4)?),
            _ => field(client)?,
        };
        take(client, 2)?;
        let _ = log.send(format!("{login}@{host}"));
        client.write_all(&[5, 0, 0, 1, 0, 0, 0, 0, 0, 0])?;
        tunnel(client, &only)
    };
    std::thread::spawn(move || {
        for mut client in listener.incoming().flatten() {
            let _ = serve(&mut client);
        }
    });
    (address, asked)
}

/// The server's URL, with its host spelt `localhost`.
fn by_name(server: &Server) -> String {
    let address: SocketAddrV4 = server.address.parse().unwrap();
    format!("http://localhost:{}", address.port())
}

#[test]
fn a_proxy_is_taken_from_where_cargo_takes_it_unless_the_host_is_excepted() {
    let fixture = published();
    let server = Server::of_folder(fixture.at("store"));
    let proxy = http_proxy(&server);
    let is_used = |variables: &[(&str, &str)]| {
        fetch(&fixture, &server.url, variables).assert().success();
        !proxy.take_requests().is_empty()
    };
    for name in ["all_proxy", "ALL_PROXY", "http_proxy", "CARGO_HTTP_PROXY"] {
        assert!(is_used(&[(name, &proxy.url)]), "{name}");
        let exceptions = ("NO_PROXY", "a.test, 127.0.0.0/8");
        assert!(!is_used(&[(name, &proxy.url), exceptions]), "{name}");
    }
    assert!(!is_used(&[("https_proxy", &proxy.url)]));
    let config = format!("[http]\nproxy = {}\n", proxy.url);
    fixture.outside.write("gitconfig", config);
    assert!(is_used(&[]));
}

#[test]
fn a_redirect_gets_the_proxy_of_its_own_host() {
    let fixture = published();
    let files = Server::of_folder(fixture.at("store"));
    let (proxy, target) = (http_proxy(&files), files.url.clone());
    let front = Server::start(move |request, stream| {
        let location = format!("Location: {target}{}\r\n", request.path);
        send(stream, 307, &location, b"")
    });
    let variables = [("http_proxy", &*proxy.url), ("no_proxy", "localhost")];
    let fetched = fetch(&fixture, &by_name(&front), &variables);
    fetched.assert().success();
    assert_eq!(proxy.count(), files.count());
}

#[test]
fn socks_proxies_work_and_a_wrong_one_is_named_without_its_password() {
    let fixture = published();
    let server = Server::of_folder(fixture.at("store"));
    let (address, asked) = socks_proxy(&server);
    for (variable, scheme, store, host) in [
        ("CARGO_HTTP_PROXY", "socks5", &server.url, "[127, 0, 0, 1]"),
        ("all_proxy", "socks5h", &by_name(&server), "localhost"),
    ] {
        let proxy = format!("{scheme}://me:p%40ss@{address}");
        let fetched = fetch(&fixture, store, &[(variable, &proxy)]);
        fetched.assert().success();
        assert_eq!(asked.try_iter().last().unwrap(), format!("me:p@ss@{host}"));
    }
    let proxy = format!("gopher://me:hunter2@{address}");
    let refused = fetch(&fixture, &server.url, &[("all_proxy", &proxy)]).assert();
    refused
        .failure()
        .says(&["the proxy in `all_proxy` is invalid"])
        .never_says("hunter2");
}
