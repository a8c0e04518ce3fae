//! A git repository as a store.

use super::server::{Request, Server, send};
use super::{BUNDLE, Fixture, KEY, VARIANT, files_in};
use crate::support::Printed;
use crate::support::compiler::{commit_all, git};
use std::io::{self, Write};
use std::net::TcpStream;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

const TOKEN: &str = "t0ken-of-the-store";
/// `x-access-token:` and the token, as HTTP sends them.
const LOGIN: &str = "Basic eC1hY2Nlc3MtdG9rZW46dDBrZW4tb2YtdGhlLXN0b3Jl";

/// Makes the empty, bare repository `store.git`.
pub fn bare(fixture: &Fixture) -> PathBuf {
    git(fixture.outside.root(), "init --bare -b trunk store.git");
    fixture.outside.path("store.git")
}

/// Answers as git's own HTTP backend does, and returns the size of the answer.
pub fn serve(root: &Path, request: &Request, stream: &mut TcpStream) -> io::Result<usize> {
    let header = |name: &str| request.headers.get(name).cloned().unwrap_or_default();
    let mut backend = Command::new("git")
        .arg("http-backend")
        .env("GIT_PROJECT_ROOT", root)
        .envs([("GIT_HTTP_EXPORT_ALL", "1"), ("REMOTE_USER", "test")])
        .env("REQUEST_METHOD", &request.method)
        .env("PATH_INFO", &request.path)
        .env("QUERY_STRING", &request.query)
        .env("CONTENT_TYPE", header("content-type"))
        .env("HTTP_CONTENT_ENCODING", header("content-encoding"))
        .env("GIT_PROTOCOL", header("git-protocol"))
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .spawn()?;
    backend.stdin.take().unwrap().write_all(&request.body)?;
    let output = backend.wait_with_output()?.stdout;
    let end = output
        .windows(4)
        .position(|four| four == b"\r\n\r\n")
        .unwrap();
    let headers = String::from_utf8_lossy(&output[..end + 2]);
    send(stream, 200, &headers, &output[end + 4..]).map(|()| output.len())
}

#[test]
fn a_branch_of_a_bare_repository_is_a_store() {
    let fixture = Fixture::new();
    let repository = bare(&fixture);
    fixture.check_store("git+file://@/store.git?branch=shaders/v1", &[]);
    // One commit for each bundle, and none lost to a forced push.
    assert_eq!(git(&repository, "rev-list --count --all"), "5");
    assert_eq!(git(&repository, "branch"), "shaders/v1");
    git(&repository, "fsck --strict");
    assert_eq!(fixture.outside.list("tmp"), [".keep"]);
}

#[test]
fn a_push_that_loses_a_race_is_made_again_on_top() {
    let fixture = Fixture::new();
    let (repository, outside) = (bare(&fixture), &fixture.outside);
    let theirs = fixture.variant("theirs");
    outside.write(format!("rival/key/{KEY}/shader.kiln"), &theirs);
    commit_all(&outside.path("rival"));
    // The rival's push lands while ours is under way.
    let hook = "rm hooks/pre-receive; unset $(env | grep -o '^GIT_[A-Z_]*')\n\
                git -C ../rival push --quiet ../store.git main";
    outside.script("store.git/hooks/pre-receive", hook);

    let publish = "publish @/shader.kiln --store git+@/store.git --json";
    let published = super::json(&fixture.gpu(publish).assert().success());
    assert_eq!(
        published["file"]["path"],
        format!("key/{KEY}/shader.1.kiln")
    );
    assert_eq!(
        git(&repository, "log --format=%s main"),
        "Add shader\nchange"
    );
    let fetch = fixture.gpu("fetch -p shader --store git+@/store.git -o @/got.kiln");
    fetch.env(VARIANT, "theirs").assert().success();
    assert!(outside.bytes("got.kiln") == theirs);

    outside.script(
        "store.git/hooks/pre-receive",
        "echo protected branch; exit 1",
    );
    fixture.variant("late");
    let refused = fixture.gpu("publish @/late.kiln --store git+@/store.git");
    refused
        .env(VARIANT, "late")
        .assert()
        .failure()
        .says(&["protected branch"]);
}

#[test]
fn neither_the_history_nor_other_files_are_downloaded() {
    let fixture = Fixture::new();
    let (repository, outside) = (bare(&fixture), &fixture.outside);
    let mut random = fastrand::Rng::with_seed(6);
    for _ in 0..4 {
        let noise: Vec<u8> = (0..200_000).map(|_| random.u8(..)).collect();
        outside.write("work/large", noise);
        commit_all(&outside.path("work"));
    }
    git(&outside.path("work"), "push ../store.git main:trunk");
    let (root, sent) = (outside.root().to_owned(), Arc::new(AtomicUsize::new(0)));
    let counter = sent.clone();
    let server = Server::start(move |request, stream| {
        counter.fetch_add(serve(&root, request, stream)?, Ordering::SeqCst);
        Ok(())
    });
    let downloaded = |args: &str| {
        let args = format!("{args} --store git+{}/store.git", server.url);
        fixture.gpu(&args).assert().success();
        sent.swap(0, Ordering::SeqCst)
    };

    git(&repository, "config uploadpack.allowFilter true");
    assert!(downloaded("publish @/shader.kiln") < 20_000);
    assert!(downloaded("fetch -p shader") < 20_000);
    let files = git(&repository, "ls-tree -r --name-only trunk");
    assert_eq!(files, format!("key/{KEY}/shader.kiln\nlarge"));
    // With no filters, the server sends one commit's files.
    git(&repository, "config uploadpack.allowFilter false");
    assert!((200_000..250_000).contains(&downloaded("fetch -p shader")));
}

#[test]
fn a_token_reaches_the_server_and_no_output_argument_or_file() {
    let fixture = Fixture::new();
    let outside = &fixture.outside;
    bare(&fixture);
    let root = outside.root().to_owned();
    let server = Server::start(move |request, stream| {
        if request
            .headers
            .get("authorization")
            .is_some_and(|login| login == LOGIN)
        {
            return serve(&root, request, stream).map(drop);
        }
        send(
            stream,
            401,
            "WWW-Authenticate: Basic realm=\"store\"\r\n",
            b"",
        )
    });
    // This helper would write down any credentials that work, and the trace has the arguments of
    // every process that git starts.
    let saved = fixture.at("credentials");
    outside.write(
        "gitconfig",
        format!("[credential]\nhelper = store --file {saved}\n"),
    );
    let gpu = |args: &str, token: &str| {
        let command = fixture.gpu(&format!("{args} -v")).env("STORE_TOKEN", token);
        let output = command.env("GIT_TRACE", fixture.at("trace")).assert();
        assert!(!(output.out() + &output.err()).contains(TOKEN));
        output
    };
    let store = format!("--store git+{}/store.git", server.url);
    let publish = format!("publish @/shader.kiln {store} --token-variable STORE_TOKEN");
    gpu(&publish, "")
        .failure()
        .says(&["`token-variable` names is not set"]);
    gpu(&publish, &format!("{TOKEN}-expired"))
        .failure()
        .says(&["check that the token is valid"]);
    gpu(&publish, TOKEN).success();
    let url = format!("http://x-access-token:{TOKEN}@{}", server.address);
    gpu(&format!("fetch -p shader --store git+{url}/store.git"), "").success();
    assert!(outside.text("trace").contains("remote-http"));
    fixture.never_stored(TOKEN);

    // With no token of ours, the user's own credentials are used.
    outside.write("credentials", format!("{url}\n"));
    gpu(&format!("fetch -p shader {store}"), "").success();
}

#[test]
fn a_build_opens_no_dialog_for_credentials() {
    let fixture = Fixture::new();
    let outside = &fixture.outside;
    let server = Server::start(|_, stream| {
        send(stream, 401, "WWW-Authenticate: Basic realm=\"a\"\r\n", b"")
    });
    let opened = fixture.at("opened");
    let dialog = outside.script("dialog", &format!("touch {opened}; echo secret"));
    // These two do as Git Credential Manager does, and as ssh does for a key's passphrase.
    let manager = format!("test \"$GCM_INTERACTIVE\" = never || touch {opened}");
    let ssh =
        format!("test \"$SSH_ASKPASS_REQUIRE\" = force || touch {opened}; $SSH_ASKPASS; exit 1");
    let (manager, ssh) = (
        outside.script("manager", &manager),
        outside.script("ssh", &ssh),
    );
    let config = format!(
        "[core]\naskPass = {dialog:?}\nsshCommand = {ssh:?}\n[credential]\nhelper = {manager:?}\n"
    );
    outside.write("gitconfig", config);
    let variables = [("GIT_ASKPASS", &dialog), ("SSH_ASKPASS", &dialog)];

    let over_http = format!("git+{}/store.git", server.url);
    for store in [
        &over_http,
        &format!("git+ssh://{}/store.git", server.address),
    ] {
        let refused = fixture.build_from(store).envs(variables).assert();
        refused.failure().says(&["`git ls-remote` failed"]);
        assert!(!outside.path("opened").exists(), "{store}");
    }
    // Some CI systems hand over credentials in this way, so a command for the store still uses it.
    let fetch = fixture.gpu(&format!("fetch -p shader --store {over_http}"));
    fetch.envs(variables).assert().failure();
    assert!(outside.path("opened").exists());
}

#[test]
fn no_name_becomes_an_option_and_no_link_is_followed() {
    let fixture = Fixture::new();
    let (repository, outside) = (bare(&fixture), &fixture.outside);
    let publish = |store: String| {
        fixture
            .gpu("publish @/shader.kiln --store")
            .arg(store)
            .assert()
    };
    let (path, marker) = (fixture.at("store.git"), fixture.at("ran"));
    publish(format!("git+--upload-pack=touch {marker}"))
        .failure()
        .says(&["not a git remote"]);
    for branch in ["--force", "a..b", "a:b", "a%0Ab", "*", ""] {
        let refused = publish(format!("git+{path}?branch={branch}")).failure();
        refused.says(&["invalid branch name"]);
    }
    let odd = "a\"b'$(c);é";
    publish(format!("git+{path}#{odd}")).success();
    assert_eq!(git(&repository, "branch"), odd);
    assert!(!outside.path("ran").exists());

    let link = outside.path(format!("work/key/{KEY}/shader.kiln"));
    std::fs::create_dir_all(link.parent().unwrap()).unwrap();
    std::os::unix::fs::symlink(fixture.at("shader.kiln"), link).unwrap();
    commit_all(&outside.path("work"));
    let build = fixture.build_from("git+@/work").assert();
    build.failure().says(&["it has no bundle"]);
    assert!(outside.bytes("shader.kiln") == *BUNDLE);
}

#[test]
fn run_from_a_hook_it_leaves_the_users_repository_alone() {
    let fixture = Fixture::new();
    bare(&fixture);
    fixture.commit();
    let own = fixture.source.path(".git");
    let state = || {
        let read = |path: PathBuf| (std::fs::read(&path).unwrap(), path);
        files_in(&own).into_iter().map(read).collect::<Vec<_>>()
    };
    let before = state();
    let publish = fixture.gpu("publish @/shader.kiln --require-rev --store git+@/store.git");
    let publish = publish
        .env("GIT_DIR", &own)
        .env("GIT_INDEX_FILE", own.join("index"));
    publish.assert().success();
    assert!(before == state());
}

#[test]
fn a_server_that_never_answers_is_given_up() {
    let fixture = Fixture::new();
    fixture.key();
    let silent = Server::start(|_, stream| io::copy(stream, &mut io::sink()).map(drop));
    let build = fixture.build_from(&format!("git+{}/store.git", silent.url));
    let refused = build.env("CARGO_HTTP_TIMEOUT", "1").assert().failure();
    refused.says(&["no prebuilt bundle matches", "`git ls-remote`"]);
}
