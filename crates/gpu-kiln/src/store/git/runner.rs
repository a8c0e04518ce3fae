//! Runs `git` in a private repository that has the store as its remote.

use crate::config::location::Url;
use crate::store::network::{Network, scrub};
use crate::store::transport::Transport;
use crate::store::{Purpose, error};
use crate::util::{Context, Result, files, process};
use std::path::Path;
use std::process::Command;
use std::time::Duration;
use tempfile::TempDir;

pub(super) const REMOTE: &str = "gpu-kiln-store";

/// These point at another repository when we are run from a hook.
const REPOSITORY_VARIABLES: &[&str] = &[
    "GIT_ALTERNATE_OBJECT_DIRECTORIES",
    "GIT_COMMON_DIR",
    "GIT_DIR",
    "GIT_GRAFT_FILE",
    "GIT_INDEX_FILE",
    "GIT_NAMESPACE",
    "GIT_OBJECT_DIRECTORY",
    "GIT_PREFIX",
    "GIT_QUARANTINE_PATH",
    "GIT_SHALLOW_FILE",
    "GIT_WORK_TREE",
];

/// A credential helper that answers from its environment, and stores nothing.
const HELPER: &str = r#"!f() { test "$1" != get || printf 'username=%s\npassword=%s\n' "$GPU_KILN_GIT_USER" "$GPU_KILN_GIT_TOKEN"; }; f"#;

/// Turns off git's own prompt, and the window of Git Credential Manager.
const NO_PROMPTS: [(&str, &str); 2] = [("GIT_TERMINAL_PROMPT", "0"), ("GCM_INTERACTIVE", "never")];

/// Turns off the programs that editors and desktops supply to ask for a password. An empty
/// GIT_ASKPASS also overrides `core.askPass`. ssh is made to ask `false`, and not the terminal,
/// which leaves the user's own ssh command as it is.
const NO_ASKPASS: [(&str, &str); 3] = [
    ("GIT_ASKPASS", ""),
    ("SSH_ASKPASS", "false"),
    ("SSH_ASKPASS_REQUIRE", "force"),
];

/// These lead git to the user's configuration files, and those below hold more of it.
const USER_FILES: [&str; 4] = ["HOME", "XDG_CONFIG_HOME", "GIT_CONFIG_GLOBAL", "NETRC"];
const USER_SETTINGS: [&str; 2] = ["GIT_CONFIG_COUNT", "GIT_CONFIG_PARAMETERS"];

/// Hosts take any name with a token, apart from GitHub's apps, which need this one.
const TOKEN_USER: &str = "x-access-token";

pub(super) struct Runner {
    context: Context,
    network: Network,
    dir: TempDir,
    /// Git's own options, which it hands on to the fetches that it starts by itself.
    options: Vec<String>,
    variables: Vec<(&'static str, String)>,
    secrets: Vec<String>,
    is_http: bool,
}

/// `git` for the repository at or above `dir`.
pub(crate) fn git_command(dir: &Path) -> Command {
    let mut git = Command::new("git");
    for name in REPOSITORY_VARIABLES {
        git.env_remove(name);
    }
    git.current_dir(dir);
    git
}

/// Git's `http.proxy`, which cargo takes if it has none of its own.
pub(crate) fn proxy(context: &Context) -> Option<String> {
    let mut git = git_command(crate::cargo::neutral_dir(context));
    let proxy = process::stdout(context, git.args(["config", "--get", "http.proxy"])).ok()?;
    Some(proxy.trim().to_owned())
}

impl Runner {
    pub(super) fn new(
        context: &Context,
        network: Network,
        url: &Url,
        purpose: Purpose,
    ) -> Result<Self> {
        if process::find(context, "git").is_none() {
            return Err(error("`git` is not on PATH").with_help("install it"));
        }
        let address = if url.is_path() {
            let path = files::absolute(&context.dir, &url.base);
            path.display().to_string()
        } else {
            url.base.clone()
        };
        let mut config = vec![
            format!("remote.{REMOTE}.url={address}"),
            "gc.auto=0".to_owned(),
            "maintenance.auto=false".to_owned(),
            // Earlier versions let a server refuse to send a single file.
            "protocol.version=2".to_owned(),
        ];
        if url.is_path() || address.starts_with("file://") {
            // Filters are off unless the serving side allows them, and here that side is ours.
            let serve = "git -c uploadpack.allowFilter=true upload-pack";
            config.push(format!("remote.{REMOTE}.uploadpack={serve}"));
        }

        let (mut options, mut variables) = (Vec::new(), Vec::new());
        let token = (url.password.clone().or(network.token.clone())).filter(|_| url.is_http());
        let mut credentials = url.user.iter().chain(&token);
        if credentials.any(|text| text.contains(char::is_control)) {
            return Err(error("its credentials have a control character"));
        }
        let dir = tempfile::Builder::new().prefix("gpu-kiln-git-").tempdir()?;
        let transport = Transport::of(&address);
        let has_secret = url.user.is_some() || token.is_some();
        transport.permit(has_secret, network.is_vouched_for)?;
        match transport {
            // Neither a redirect nor `insteadOf` may lead to a plain URL.
            Transport::Secure => config
                .extend(Transport::PLAIN_SCHEMES.map(|it| format!("protocol.{it}.allow=never"))),
            Transport::Loopback => config.extend([
                format!("remote.{REMOTE}.proxy="),
                "http.followRedirects=false".to_owned(),
            ]),
            // Git would find credentials in helpers, extra headers, cookies and `.netrc`.
            Transport::Plain => {
                let empty = dir.path().join("home").display().to_string();
                variables.extend(USER_FILES.map(|name| (name, empty.clone())));
                variables.extend(USER_SETTINGS.map(|name| (name, String::new())));
                variables.push(("GIT_CONFIG_NOSYSTEM", "1".to_owned()));
                variables.extend(proxy(context).map(|proxy| ("http_proxy", proxy)));
            }
        }
        if let Some(token) = &token {
            // The empty value drops the user's helpers, which would write the token to a file.
            // Ours answers only for this host, should the server redirect to another.
            let host = address.splitn(4, '/').take(3).collect::<Vec<_>>().join("/");
            config.push("credential.helper=".to_owned());
            config.push(format!("credential.{host}.helper={HELPER}"));
            variables.push(("GPU_KILN_GIT_TOKEN", token.clone()));
        } else if url.user.is_some() {
            options.push("--config-env=credential.username=GPU_KILN_GIT_USER".to_owned());
        }
        let user = url.user.as_deref().unwrap_or(TOKEN_USER);
        variables.push(("GPU_KILN_GIT_USER", user.to_owned()));
        options.extend(config.into_iter().flat_map(|pair| ["-c".to_owned(), pair]));

        let owned = |(name, value): (&'static str, &str)| (name, value.to_owned());
        // A build must not stop at a prompt that cargo hides.
        let is_plain = transport == Transport::Plain;
        if is_plain || !context.can_ask() || token.is_some() {
            variables.extend(NO_PROMPTS.map(owned));
        }
        if is_plain || !context.can_ask() && matches!(purpose, Purpose::Build | Purpose::Backend) {
            variables.extend(NO_ASKPASS.map(owned));
        }
        variables.extend([
            ("GIT_HTTP_LOW_SPEED_LIMIT", "100".to_owned()),
            (
                "GIT_HTTP_LOW_SPEED_TIME",
                network.timeout.as_secs().to_string(),
            ),
            ("GIT_NO_LAZY_FETCH", "0".to_owned()),
            // Some of its messages are read.
            ("LANGUAGE", "en".to_owned()),
        ]);
        Ok(Self {
            context: context.clone(),
            dir,
            secrets: token.into_iter().collect(),
            is_http: url.is_http(),
            network,
            options,
            variables,
        })
    }

    /// Runs a command that transfers next to nothing, so that a dead server is soon given up.
    pub(super) fn ask(&self, args: &[&str]) -> Result<String> {
        self.output(args, &[], self.network.timeout * 2).map(text)
    }

    /// Runs a command, and returns what it printed, without the last line end.
    pub(super) fn run(&self, args: &[&str]) -> Result<String> {
        self.bytes(args, &[]).map(text)
    }

    pub(super) fn bytes(&self, args: &[&str], input: &[u8]) -> Result<Vec<u8>> {
        self.output(args, input, self.network.transfer_timeout())
    }

    fn output(&self, args: &[&str], input: &[u8], limit: Duration) -> Result<Vec<u8>> {
        let mut git = git_command(self.dir.path());
        git.env("GIT_DIR", self.dir.path().join("repository"))
            .envs(self.variables.iter().cloned())
            .args(&self.options)
            .args(args);
        let Some(output) = process::output_within(&self.context, &mut git, input, limit)? else {
            let seconds = limit.as_secs();
            return Err(error(format!("`git {}` took over {seconds} s", args[0]))
                .with_help("allow more with CARGO_HTTP_TIMEOUT"));
        };
        if output.status.success() {
            return Ok(output.stdout);
        }
        let stderr = scrub(&String::from_utf8_lossy(&output.stderr), &self.secrets);
        let is_denied = ["Authentication", "Username", "Password", "403"]
            .iter()
            .any(|word| self.is_http && stderr.contains(word));
        let failure = error(format!("`git {}` failed: {stderr}", args[0]));
        Err(if is_denied {
            failure.with_help(self.network.token_help())
        } else {
            failure
        })
    }
}

fn text(bytes: Vec<u8>) -> String {
    String::from_utf8_lossy(&bytes).trim_end().to_owned()
}
