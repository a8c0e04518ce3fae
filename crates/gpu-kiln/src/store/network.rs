//! The timeout, retries and proxy for stores. They come from cargo's configuration.

use crate::cargo::config::Config;
use crate::resolve::Plan;
use crate::util::{Context, Error, ErrorKind, Result, env, text};
use std::time::Duration;

/// A whole transfer may take this many times the timeout.
const TRANSFER_TIMEOUTS: u32 = 20;

#[cfg_attr(not(feature = "http"), allow(dead_code))]
pub(super) struct Network {
    pub is_offline: bool,
    /// How long a server may stay silent.
    pub timeout: Duration,
    pub retries: u64,
    pub proxy: Option<String>,
    /// The value of the variable that `token-variable` names.
    pub token: Option<String>,
    token_variable: Option<String>,
    /// Whether what is read needs no protection on the way, because it is checked on arrival.
    pub is_vouched_for: bool,
}

impl Network {
    pub(super) fn of(context: &Context, plan: &Plan, is_vouched_for: bool) -> Result<Self> {
        let config = Config::load(context, &plan.config_dir);
        let variable = |name: &str| context.non_empty_variable(name);
        let number = |name: &str, keys: &[&str]| {
            let configured = || config.get(keys)?.as_integer()?.try_into().ok();
            let given = variable(name).and_then(|value| value.parse::<u64>().ok());
            given.or_else(configured)
        };
        let is_configured_offline = variable(env::CARGO_NET_OFFLINE).is_none()
            && config.get(&["net", "offline"]) == Some(&true.into());
        let timeout = number(env::CARGO_HTTP_TIMEOUT, &["http", "timeout"]).unwrap_or(30);
        let proxy = || Some(config.get(&["http", "proxy"])?.as_str()?.to_owned());

        let token_variable = plan.settings.prebuilt.token_variable.clone();
        let token = token_variable.as_deref().and_then(variable);
        let token = token.map(|token| token.trim().to_owned());
        if token.iter().any(|token| token.contains(char::is_control)) {
            let message = "the store's token has a line break or another control character";
            return Err(Error::new(ErrorKind::Settings, message));
        }
        Ok(Self {
            is_offline: context.options.offline || is_configured_offline,
            timeout: Duration::from_secs(timeout.clamp(1, 24 * 60 * 60)),
            retries: number(env::CARGO_NET_RETRY, &["net", "retry"]).unwrap_or(3),
            proxy: variable(env::CARGO_HTTP_PROXY).or_else(proxy),
            token,
            token_variable,
            is_vouched_for,
        })
    }

    pub(super) fn transfer_timeout(&self) -> Duration {
        self.timeout * TRANSFER_TIMEOUTS
    }

    /// What to do about a server that wants credentials. The variable is not named, in case the
    /// token itself was given as its name.
    pub(super) fn token_help(&self) -> &'static str {
        match (&self.token_variable, &self.token) {
            (None, _) => "if it needs a token, name its variable with `token-variable`",
            (Some(_), None) => "the variable that `token-variable` names is not set",
            (Some(_), Some(_)) => "check that the token is valid, and has access",
        }
    }
}

/// `text` from a server or a tool, without any of `secrets` and fit for a terminal.
pub(super) fn scrub(text: &str, secrets: &[String]) -> String {
    let secrets = secrets.iter().filter(|secret| !secret.is_empty());
    let text = secrets.fold(text::redact(text), |text, secret| {
        text.replace(secret, "***")
    });
    let lines: Vec<&str> = text.trim().lines().collect();
    let last = lines[lines.len().saturating_sub(12)..].iter();
    let printable = last.map(|line| text::printable(line.trim_end()));
    printable.collect::<Vec<_>>().join("\n")
}
