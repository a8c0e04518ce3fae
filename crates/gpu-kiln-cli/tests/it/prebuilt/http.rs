//! Web servers as stores, good and bad.

use super::server::{Server, free_ports, send, send_file, send_head};
use super::{BUNDLE, Fixture, KEY, VARIANT, module};
use crate::support::Printed;
use std::io::{self, Write};
use std::net::TcpStream;
use std::sync::OnceLock;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::{Duration, Instant};

/// A fixture whose bundle is in the outside folder `store`, and whose dependencies cargo has.
pub fn published() -> Fixture {
    let fixture = Fixture::new();
    let publish = fixture.gpu("publish @/shader.kiln --store @/store");
    publish.assert().success();
    fixture
}

#[test]
fn the_bundle_that_verifies_is_found_on_a_host_that_cannot_list() {
    let fixture = published();
    for name in ["a", "b"] {
        fixture.variant(name);
        let publish = fixture.gpu(&format!("publish @/{name}.kiln --store @/store"));
        publish.env(VARIANT, name).assert().success();
    }
    let server = Server::of_folder(fixture.outside.root());
    let store = format!("{}/store/", server.url);
    fixture
        .build_from(&store)
        .env(VARIANT, "a")
        .assert()
        .success();
    let paths = Vec::from_iter(server.take_requests().into_iter().map(|one| one.path));
    let expected = ["kiln", "1.kiln"].map(|end| format!("/store/key/{KEY}/shader.{end}"));
    assert_eq!(paths, expected);

    fixture
        .build_from(&store)
        .env(VARIANT, "c")
        .assert()
        .failure()
        .says(&[
            "shader.kiln` in",
            "shader.2.kiln` in",
            "FIXTURE_VARIANT has another value",
        ]);
    let one_file = format!("{}/shader.kiln", server.url);
    fixture.build_from(&one_file).assert().success();
    assert_eq!(fixture.outside.bytes("out/shader.spv"), module());
}

#[test]
fn a_bad_answer_never_yields_a_shader_and_is_asked_for_a_bounded_number_of_times() {
    fn forever(stream: &mut TcpStream, piece: &[u8], pause: u64) -> io::Result<()> {
        loop {
            stream.write_all(piece)?;
            std::thread::sleep(Duration::from_millis(pause));
        }
    }
    type Answer = fn(&mut TcpStream) -> io::Result<()>;
    let cases: [(Answer, &str, usize); 13] = [
        (
            |s| send(s, 403, "", *BUNDLE),
            "it answered 403 Forbidden",
            2,
        ),
        (
            |s| send(s, 404, "", *BUNDLE),
            "it has no bundle for the source key",
            2,
        ),
        (|s| send(s, 500, "", *BUNDLE), "it answered 500", 2),
        (
            |s| send(s, 200, "", b"<html>Sign in</html>"),
            "it is not a gzip file",
            6,
        ),
        (
            |s| send(s, 200, "", &BUNDLE[..BUNDLE.len() - 1]),
            "it is damaged",
            6,
        ),
        (
            |s| send(s, 302, "Location: /again\r\n", b""),
            "too many redirects",
            11,
        ),
        (|s| s.write_all(b"not HTTP\r\n\r\n"), "not valid HTTP", 1),
        (
            |s| send_head(s, 200, "Content-Length: 9\r\n"),
            "cannot be reached",
            2,
        ),
        (
            |s| send_head(s, 200, "Content-Length: 9000000000\r\n"),
            "limit of 64 MiB",
            1,
        ),
        (
            |s| send_head(s, 200, "").and(forever(s, &[0; 1 << 16], 0)),
            "limit of 64 MiB",
            1,
        ),
        (
            |s| send_head(s, 200, "").and(forever(s, &[0], 100)),
            "too slow",
            1,
        ),
        (
            |s| s.write_all(b"HTTP/1.1 200 ").and(forever(s, b"O", 100)),
            "too slow",
            1,
        ),
        (|s| io::copy(s, &mut io::sink()).map(drop), "too slow", 1),
    ];
    let fixture = published();
    for (answer, reason, requests) in cases {
        let server = Server::start(move |_, stream| answer(stream));
        let timeout = if reason == "too slow" { "1" } else { "60" };
        let build = fixture.build_from(&server.url).env("CARGO_NET_RETRY", "1");
        let refused = build.env("CARGO_HTTP_TIMEOUT", timeout).assert().failure();
        refused.says(&["no prebuilt bundle matches", reason]);
        crate::support::wait_until("the requests are logged", || server.count() >= requests);
        assert_eq!(server.count(), requests, "{reason}");
        assert!(fixture.outside.list("out").is_empty());
        assert!(fixture.outside.list("cache/bundles").is_empty());
    }
}

#[test]
fn a_fault_that_passes_is_outlasted() {
    let fixture = published();
    let (root, count) = (fixture.outside.path("store"), AtomicUsize::new(0));
    let flaky = Server::start(
        move |request, stream| match count.fetch_add(1, Ordering::SeqCst) {
            0 => send(stream, 503, "", b""),
            1 => Ok(()),
            _ => send_file(&root, request, stream),
        },
    );
    fixture.build_from(&flaky.url).assert().success();
    assert_eq!(flaky.count(), 3);
}

#[test]
fn a_request_is_repeated_no_sooner_than_the_server_asks() {
    let fixture = published();
    let (root, first) = (fixture.outside.path("store"), OnceLock::new());
    let busy = Server::start(move |request, stream| {
        if first.get_or_init(Instant::now).elapsed() < Duration::from_secs(1) {
            return send(stream, 429, "Retry-After: 1\r\n", b"");
        }
        send_file(&root, request, stream)
    });
    let built = fixture.build_from(&busy.url).assert().success();
    built.says(&["Waiting 1 s"]);
    assert_eq!(busy.count(), 2);

    let closed = Server::start(|_, stream| send(stream, 503, "Retry-After: 3600\r\n", b""));
    let refused = fixture.build_from(&closed.url).assert().failure();
    refused.says(&["asks to wait 3600 s"]);
    assert_eq!(closed.count(), 1);
}

#[test]
fn a_host_that_answers_403_for_a_missing_file_is_searched_to_the_end() {
    let fixture = Fixture::new();
    let server = Server::start(|request, stream| match &*request.path {
        "/shader.kiln" | "/b/shader.kiln" => send(stream, 200, "", *BUNDLE),
        _ => send(stream, 403, "", b"<Error><Code>AccessDenied</Code></Error>"),
    });
    for store in [&server.url, &format!("s3://b?endpoint={}", server.url)] {
        fixture.build_from(store).assert().success();
        let other = fixture.build_from(store).env(VARIANT, "other").assert();
        other
            .failure()
            .says(&["FIXTURE_VARIANT"])
            .never_says("Forbidden");
    }
}

#[test]
fn credentials_go_to_the_store_and_not_where_it_redirects_nor_into_a_log() {
    const SECRET: &str = "hunter2";
    let fixture = published();
    let files = Server::of_folder(fixture.at("store"));
    let target = files.url.clone();
    let front = Server::start(move |request, stream| {
        let location = format!("Location: {target}{}?signed={SECRET}\r\n", request.path);
        send(stream, 302, &location, b"")
    });
    let (url, address) = (&front.url, &front.address);
    for (store, authorization, query) in [
        (
            format!("{url} --token-variable TOKEN"),
            Some("Bearer hunter2"),
            "",
        ),
        (
            format!("http://me:{SECRET}@{address}"),
            Some("Basic bWU6aHVudGVyMg=="),
            "",
        ),
        (format!("{url}?sig={SECRET}"), None, "sig=hunter2"),
    ] {
        let fetch = fixture.gpu(&format!("fetch -v -p shader --store {store}"));
        let fetched = fetch.env("TOKEN", SECRET).assert().success();
        fetched.says(&["Requesting GET"]).never_says(SECRET);
        let asked = front.take_requests().remove(0);
        assert_eq!(
            asked.headers.get("authorization").map(String::as_str),
            authorization
        );
        assert_eq!(asked.query, query);
        assert!(
            !files.take_requests()[0]
                .headers
                .contains_key("authorization")
        );
    }
    let [closed] = free_ports();
    let store = format!("http://me:{SECRET}@127.0.0.1:{closed}/?sig={SECRET}");
    let failed = fixture
        .build_from(&format!("{store} -v"))
        .env("CARGO_NET_RETRY", "0");
    failed
        .assert()
        .failure()
        .says(&["cannot be reached"])
        .never_says(SECRET);
    let explain = fixture
        .gpu("explain -p shader --json")
        .env("GPU_KILN_PREBUILT", &store);
    let explained = explain.assert().success().out();
    assert!(explained.contains("127.0.0.1") && !explained.contains(SECRET));
    fixture.never_stored(SECRET);
}

#[test]
#[cfg(target_os = "linux")]
#[cfg_attr(not(feature = "test-backend"), ignore = "run by `cargo xtask test`")]
fn https_needs_a_certificate_that_the_system_trusts() {
    use crate::support::{running::Running, std_command};
    let fixture = published();
    let (outside, [port]) = (&fixture.outside, free_ports());
    for args in [
        "-subj /CN=authority -keyout ca.key -out ca.pem",
        "-subj /CN=store -keyout tls.key -out tls.pem -CA ca.pem -CAkey ca.key \
         -addext subjectAltName=IP:127.0.0.1 -addext basicConstraints=CA:FALSE",
    ] {
        let request = "req -x509 -nodes -newkey ec -pkeyopt ec_paramgen_curve:P-256";
        outside
            .run("openssl", &format!("{request} {args}"))
            .assert()
            .success();
    }
    let serve = format!("s_server -WWW -accept 127.0.0.1:{port} -cert tls.pem -key tls.key");
    let mut server = Running::start(std_command("openssl", outside.root()).args(serve.split(' ')));
    server.until("it listens", |_| {
        TcpStream::connect(("127.0.0.1", port)).is_ok()
    });

    let build = || fixture.build_from(&format!("https://127.0.0.1:{port}/store"));
    build().assert().failure().says(&["certificate"]);
    build()
        .env("SSL_CERT_FILE", fixture.at("ca.pem"))
        .assert()
        .success();
    assert_eq!(outside.bytes("out/shader.spv"), module());
}
