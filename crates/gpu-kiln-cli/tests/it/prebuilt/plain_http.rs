//! Stores without TLS. `store.test` stands for another machine: only the test's own proxy knows it.

use super::http::published;
use super::proxies::fetch;
use super::server::{Request, Server, send, send_file};
use super::{BUNDLE, Fixture, KEY, VARIANT, git, json, make_key};
use crate::support::Printed;
use std::io::{self, Write};
use std::net::TcpStream;

const SECRET: &str = "hunter2";
const NO_SECRET: &str = "no token, password or query is sent";
const NO_PROOF: &str = "need a signature or a pinned hash";

/// A proxy that answers every request itself, also one in a tunnel.
fn proxy(
    answer: impl Fn(&Request, &mut TcpStream) -> io::Result<()> + Send + Sync + 'static,
) -> Server {
    Server::start(move |request, stream| {
        let mut request = request.clone();
        if request.method == "CONNECT" {
            stream.write_all(b"HTTP/1.1 200 Connected\r\n\r\n")?;
            request = super::server::read(stream).ok_or(io::ErrorKind::UnexpectedEof)?;
        }
        request.path = request.path.replace("http://store.test", "");
        answer(&request, stream)
    })
}

fn serving_files(fixture: &Fixture) -> Server {
    let root = fixture.outside.root().to_owned();
    proxy(move |request, stream| send_file(&root, request, stream))
}

/// The hash that `publish` prints for the fixture's bundle.
fn pin(fixture: &Fixture) -> String {
    let publish = fixture.gpu("publish @/shader.kiln --store @/store --json");
    let printed = json(&publish.assert().success());
    printed["file"]["hash"].as_str().unwrap().to_owned()
}

#[test]
fn no_secret_is_sent_and_nothing_is_taken_without_proof() {
    let fixture = Fixture::new();
    let (pin, proxy) = (pin(&fixture), serving_files(&fixture));
    let refuse = |store: &str, more: &[(&str, &str)], why: &str| {
        let variables = [&[("http_proxy", &*proxy.url), ("TOKEN", SECRET)], more].concat();
        let refused = fetch(&fixture, store, &variables).assert().failure();
        refused.says(&[why]).never_says(SECRET);
        assert_eq!(proxy.count(), 0, "{store}");
    };
    let s3 = "s3://store?endpoint=http://store.test";
    for store in ["http://store.test/store", "git+http://store.test/a.git"] {
        refuse(store, &[], NO_PROOF);
        refuse(
            &format!("{store}#{pin} --token-variable TOKEN"),
            &[],
            NO_SECRET,
        );
        let login = store.replace("://", &format!("://me:{SECRET}@"));
        refuse(&format!("{login}#{pin}"), &[], NO_SECRET);
    }
    refuse(
        &format!("http://store.test?sig={SECRET}#{pin}"),
        &[],
        NO_SECRET,
    );
    refuse("http://store.test/shader.kiln", &[], NO_PROOF);
    refuse(s3, &[], NO_PROOF);
    let endpoint = ("AWS_ENDPOINT_URL", "HTTP://store.test");
    refuse("s3://store", &[endpoint], NO_PROOF);
    let keys = [
        ("AWS_ACCESS_KEY_ID", "id"),
        ("AWS_SECRET_ACCESS_KEY", SECRET),
    ];
    refuse(&format!("{s3}#{pin}"), &keys, NO_SECRET);

    // Git is not let near such a URL by another spelling either.
    let rewrite = "[url \"http://store.test\"]\ninsteadOf = https://127.0.0.1:1\n";
    fixture.outside.write("gitconfig", rewrite);
    for store in [
        "git+https://127.0.0.1:1/a.git",
        "git+http::http://store.test/a.git",
    ] {
        refuse(store, &[], "transport 'http' not allowed");
    }
}

#[test]
fn a_pinned_hash_admits_that_bundle_alone_also_from_the_cache() {
    let fixture = Fixture::new();
    let (pin, proxy) = (pin(&fixture), serving_files(&fixture));
    let variables = [("http_proxy", &*proxy.url)];
    let store = "http://store.test/store";
    let stores = [
        store,
        "http://store.test/shader.kiln",
        "s3://store?endpoint=http://store.test",
    ];
    for store in stores {
        let fetched = fetch(
            &fixture,
            &format!("{store}#{pin} -o @/got.kiln"),
            &variables,
        );
        fetched.assert().success();
        assert!(fixture.outside.bytes("got.kiln") == *BUNDLE);
        let cached = |end: &str| {
            fixture
                .build_from(&format!("{store}{end} --offline"))
                .assert()
        };
        cached(&format!("#{pin}")).success();
        cached("").failure();
        cached("#sha256-other").failure();
    }
    let other = fixture.variant("other");
    fixture
        .outside
        .write(format!("store/key/{KEY}/shader.kiln"), other);
    let swapped = fetch(&fixture, &format!("{store}#{pin}"), &variables);
    let refused = swapped.env(VARIANT, "other").assert().failure();
    refused.says(&["not the one that is pinned"]);
}

#[test]
#[cfg_attr(not(feature = "test-backend"), ignore = "run by `cargo xtask test`")]
fn a_signature_admits_a_bundle() {
    let fixture = published();
    let (key, proxy) = (make_key(&fixture.outside, "ours"), serving_files(&fixture));
    let variables = [("http_proxy", &*proxy.url), ("GPU_KILN_PUBLIC_KEY", &key)];
    let fetched = || fetch(&fixture, "http://store.test/store", &variables).assert();
    fetched().failure().says(&["it is not signed"]);
    let sign = "publish @/shader.kiln --store @/store --sign-key @/ours.key";
    fixture.gpu(sign).assert().success();
    fetched().success();
}

#[test]
fn a_redirect_is_held_to_the_same_rules() {
    let fixture = Fixture::new();
    let (pin, proxy) = (pin(&fixture), serving_files(&fixture));
    let variables = [("http_proxy", &*proxy.url), ("no_proxy", "127.0.0.1")];
    let pinned = format!("#{pin}");
    for (target, end, why) in [
        ("store.test/shader.kiln", "", Some(NO_PROOF)),
        ("store.test/shader.kiln?sig=1", &pinned, Some(NO_SECRET)),
        ("me:pw@store.test/shader.kiln", &pinned, Some(NO_SECRET)),
        ("store.test/shader.kiln", &pinned, None),
    ] {
        let location = format!("Location: http://{target}\r\n");
        let front = Server::start(move |_, stream| send(stream, 302, &location, b""));
        let store = format!("{}/shader.kiln{end}", front.url);
        let fetched = fetch(&fixture, &store, &variables).assert();
        assert_eq!(fetched.get_output().status.success(), why.is_none());
        fetched.says(why.as_slice());
        assert_eq!(proxy.count() > 0, why.is_none(), "{target}");
    }
}

#[test]
fn a_token_for_loopback_goes_through_no_proxy() {
    let fixture = published();
    git::bare(&fixture);
    let publish = fixture.gpu("publish @/shader.kiln --store git+@/store.git");
    publish.assert().success();
    let root = fixture.outside.root().to_owned();
    let server = Server::start(
        move |request, stream| match request.path.contains(".git/") {
            true => git::serve(&root, request, stream).map(drop),
            false => send_file(&root, request, stream),
        },
    );
    let proxy = serving_files(&fixture);
    for store in ["{}/store", "git+{}/store.git"] {
        let store = store.replace("{}", &server.url) + " --token-variable TOKEN";
        let variables = [("http_proxy", &*proxy.url), ("TOKEN", SECRET)];
        fetch(&fixture, &store, &variables).assert().success();
        assert_eq!(proxy.count(), 0, "{store}");
    }
}

#[test]
fn git_sends_none_of_the_users_own_credentials() {
    let fixture = Fixture::new();
    let (outside, pin) = (&fixture.outside, pin(&fixture));
    git::bare(&fixture);
    let publish = fixture.gpu("publish @/shader.kiln --store git+@/store.git");
    publish.assert().success();
    let root = outside.root().to_owned();
    let proxy = proxy(
        move |request, stream| match request.path.contains("private") {
            true => send(stream, 401, "WWW-Authenticate: Basic realm=\"a\"\r\n", b""),
            false => git::serve(&root, request, stream).map(drop),
        },
    );
    let helper = outside.script("helper", "echo username=me; echo password=secret");
    let config = format!(
        "[credential]\nhelper = {helper:?}\n[http]\nproxy = {}\n\
         [http \"http://store.test\"]\nextraHeader = Authorization: secret\n",
        proxy.url
    );
    outside
        .write("gitconfig", config)
        .write(".netrc", "machine store.test login me password secret\n");
    let home = std::env::home_dir().unwrap();
    let [cargo, rustup] =
        [("CARGO_HOME", ".cargo"), ("RUSTUP_HOME", ".rustup")].map(|(name, default)| {
            std::env::var(name).unwrap_or(format!("{}/{default}", home.display()))
        });
    let variables = [
        ("HOME", &*fixture.at("")),
        ("CARGO_HOME", &cargo),
        ("RUSTUP_HOME", &rustup),
        ("GIT_ASKPASS", helper.to_str().unwrap()),
        ("GIT_CONFIG_COUNT", "1"),
        ("GIT_CONFIG_KEY_0", "http.extraHeader"),
        ("GIT_CONFIG_VALUE_0", "Authorization: secret"),
        // No request can miss the proxy.
        ("all_proxy", &proxy.url),
    ];
    let fetched = |name: &str| {
        let store = format!("git+http://store.test/{name}.git#{pin}");
        fetch(&fixture, &store, &variables).assert()
    };
    fetched("store").success();
    fetched("private")
        .failure()
        .says(&["`git ls-remote` failed"]);
    let requests = proxy.take_requests();
    assert!(requests.iter().any(|it| it.path.contains("private")));
    assert!(
        requests
            .iter()
            .all(|it| !it.headers.contains_key("authorization"))
    );
}
