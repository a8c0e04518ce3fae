//! An S3 bucket as a store.

use super::server::{Server, free_ports, send};
use super::{BUNDLE, Fixture, KEY, VARIANT, json};
use crate::support::running::Running;
use crate::support::{Printed, Project, std_command};
use std::collections::BTreeMap;
use std::sync::Mutex;
use std::sync::atomic::{AtomicUsize, Ordering};

const SECRET: &str = "secret-of-the-bucket";
const CREDENTIALS: [(&str, &str); 2] = [
    ("AWS_ACCESS_KEY_ID", "publisher"),
    ("AWS_SECRET_ACCESS_KEY", SECRET),
];

struct Seaweed {
    _server: Running,
    /// It makes these whatever its flags say.
    sockets: Vec<String>,
}

impl Drop for Seaweed {
    fn drop(&mut self) {
        for socket in &self.sockets {
            let _ = std::fs::remove_file(socket);
        }
    }
}

/// Starts SeaweedFS on loopback, and returns its endpoint. Anyone may read the bucket `public`.
fn seaweed(data: &Project) -> (Seaweed, String) {
    let identities = serde_json::json!({ "identities": [
        { "name": "anonymous", "actions": ["Read:public"] },
        {
            "name": "publisher",
            "actions": ["Admin"],
            "credentials": [{ "accessKey": "publisher", "secretKey": SECRET }],
        },
    ]});
    data.write("s3.json", identities.to_string());
    let mut weed = std_command("weed", data.root());
    let fixed = "server -dir=. -ip=127.0.0.1 -ip.bind=127.0.0.1 -master.telemetry=false \
                 -master.peers=none -master.volumeSizeLimitMB=16 -volume.max=64 -volume.minFreeSpace=0 \
                 -filer -filer.localSocket=filer.sock \
                 -s3 -s3.config=s3.json -s3.localSocket=s3.sock -s3.port.iceberg=0";
    weed.args(fixed.split_whitespace());
    let (ports, mut sockets) = (free_ports::<8>(), Vec::new());
    for (part, pair) in ["s3", "master", "volume", "filer"]
        .iter()
        .zip(ports.chunks(2))
    {
        weed.arg(format!("-{part}.port={}", pair[0]))
            .arg(format!("-{part}.port.grpc={}", pair[1]));
        sockets.push(format!("/tmp/seaweedfs-{part}-grpc-{}.sock", pair[1]));
    }
    let mut server = Running::start(&mut weed);
    let listens = |_: &str| std::net::TcpStream::connect(("127.0.0.1", ports[0])).is_ok();
    server.until("it listens", listens);
    let _server = server;
    (
        Seaweed { _server, sockets },
        format!("http://127.0.0.1:{}", ports[0]),
    )
}

#[test]
#[cfg_attr(not(feature = "test-backend"), ignore = "run by `cargo xtask test`")]
fn a_bucket_of_seaweedfs_is_a_store() {
    let data = Project::new();
    let (_server, endpoint) = seaweed(&data);
    let fixture = Fixture::new();
    for bucket in ["private", "public"] {
        let create = format!(
            "--fail --silent --noproxy * -X PUT --aws-sigv4 aws:amz:us-east-1:s3 --user publisher:{SECRET} {endpoint}/{bucket}"
        );
        data.run("curl", &create).assert().success();
    }
    let private = format!("s3://private/a/prefix?endpoint={endpoint}");
    fixture.check_store(&private, &CREDENTIALS);

    let fetch = || fixture.gpu(&format!("fetch -v -p shader --store {private}"));
    fetch()
        .assert()
        .failure()
        .says(&["403", "set AWS_ACCESS_KEY_ID"]);
    let wrong = fetch()
        .envs(CREDENTIALS)
        .env("AWS_SECRET_ACCESS_KEY", "wrong");
    wrong
        .assert()
        .failure()
        .says(&["SignatureDoesNotMatch"])
        .never_says("X-Amz");

    let gpu = |args: &str| fixture.gpu(args).env("AWS_ENDPOINT_URL", &endpoint);
    let absent = gpu("publish @/shader.kiln --store s3://absent").envs(CREDENTIALS);
    absent.assert().failure().says(&["NoSuchBucket"]);
    let publish = gpu("publish -v @/shader.kiln --json --store s3://public").envs(CREDENTIALS);
    let published = json(publish.assert().success().never_says(SECRET));
    gpu("fetch -p shader --store s3://public")
        .assert()
        .success();
    // The bucket and the printed URL also serve those who speak only HTTP.
    for store in [
        &format!("{endpoint}/public"),
        published["file"]["url"].as_str().unwrap(),
    ] {
        fixture.build_from(store).assert().success();
    }
    fixture.never_stored(SECRET);
}

#[test]
fn a_stand_in_for_amazons_conflicts_and_redirects() {
    let fixture = Fixture::new();
    let count = AtomicUsize::new(0);
    // Another publisher's write of the same bundle overlaps with ours, and wins.
    let racing = Server::start(
        move |_, stream| match count.fetch_add(1, Ordering::SeqCst) {
            0 => send(stream, 404, "", b"<Error><Code>NoSuchKey</Code></Error>"),
            1 => send(
                stream,
                409,
                "",
                b"<Error><Code>ConditionalRequestConflict</Code></Error>",
            ),
            2 => send(
                stream,
                412,
                "",
                b"<Error><Code>PreconditionFailed</Code></Error>",
            ),
            _ => send(stream, 200, "", *BUNDLE),
        },
    );
    let publish = |server: &Server| {
        let args = format!(
            "publish -v @/shader.kiln --store s3://b?endpoint={}",
            server.url
        );
        let publish = fixture.gpu(&args).envs(CREDENTIALS);
        publish.env("AWS_SESSION_TOKEN", "session-token").assert()
    };
    publish(&racing)
        .success()
        .says(&["is already in"])
        .never_says("session-token");
    let put = racing.take_requests().remove(1);
    assert_eq!(
        (&*put.method, put.path),
        ("PUT", format!("/b/key/{KEY}/shader.kiln"))
    );
    assert_eq!(put.headers["if-none-match"], "*");
    for part in [
        "SignedHeaders=host%3Bif-none-match",
        "Security-Token=session-token",
    ] {
        assert!(put.query.contains(part), "{}", put.query);
    }

    let moved = Server::start(|_, stream| {
        let page = b"<Error><Code>PermanentRedirect</Code></Error>";
        send(stream, 301, "x-amz-bucket-region: eu-west-1\r\n", page)
    });
    publish(&moved)
        .failure()
        .says(&["PermanentRedirect", "region=eu-west-1"]);
}

/// A bucket in memory. It refuses `If-None-Match` with `refusal`, or honours it. It answers for a
/// missing file with `missing`.
fn stand_in(refusal: Option<u16>, missing: u16) -> Server {
    let files = Mutex::new(BTreeMap::<String, Vec<u8>>::new());
    Server::start(move |request, stream| {
        let mut files = files.lock().unwrap();
        let is_conditional = request.headers.contains_key("if-none-match");
        match (&*request.method, files.get(&request.path), refusal) {
            ("GET", Some(file), _) => send(stream, 200, "", file),
            ("GET", None, _) => send(stream, missing, "", b""),
            (_, _, Some(status)) if is_conditional => {
                send(stream, status, "", b"<Code>NotImplemented</Code>")
            }
            (_, Some(_), None) if is_conditional => send(stream, 412, "", b""),
            _ => {
                files.insert(request.path.clone(), request.body.clone());
                send(stream, 200, "", b"")
            }
        }
    })
}

#[test]
fn a_bucket_that_may_not_be_listed_is_a_store() {
    let server = stand_in(None, 403);
    Fixture::new().check_store(&format!("s3://b?endpoint={}", server.url), &CREDENTIALS);
}

#[test]
fn a_server_that_refuses_conditional_writes_is_published_to_if_it_shows_what_it_has() {
    let fixture = Fixture::new();
    fixture.variant("a");
    let gpu = |args: &str, server: &Server| {
        let command = fixture.gpu(&format!("{args} --store s3://b?endpoint={}", server.url));
        command.envs(CREDENTIALS)
    };
    for status in [501, 400] {
        let server = stand_in(Some(status), 404);
        let first = gpu("publish @/shader.kiln", &server).assert().success();
        first.says(&["refuses `If-None-Match`", "Published"]);
        let second = gpu("publish @/a.kiln --json", &server).env(VARIANT, "a");
        let path = &json(&second.assert().success())["file"]["path"];
        assert_eq!(*path, format!("key/{KEY}/shader.1.kiln"));
        gpu("fetch -p shader", &server).assert().success();
    }
    // A key that may not read would replace files unawares.
    let blind = stand_in(Some(501), 403);
    let refused = gpu("publish @/shader.kiln", &blind).assert().failure();
    refused.says(&["s3:ListBucket"]);
    assert_eq!(blind.count(), 2);
}
