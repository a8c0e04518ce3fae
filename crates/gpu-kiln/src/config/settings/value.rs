//! Checks a setting's value, and brings it into its one canonical spelling.

use super::keys::{Key, Kind};
use super::reference::capability_names;
use super::{PanicStrategy, problem, unknown};
use crate::util::{Result, files};
use serde_json::Value;
use std::path::Path;

const TARGET_PREFIX: &str = "spirv-unknown-";

/// The canonical form of `value`. Paths are made absolute from `base`.
pub(super) fn check(key: &Key, value: &Value, base: &Path) -> Result<Value> {
    let invalid =
        |expected: &str| problem(format!("`{}` must be {expected}, but is {value}", key.name));
    let text = || {
        value
            .as_str()
            .filter(|text| !text.is_empty())
            .ok_or_else(|| invalid("a string that is not empty"))
    };
    let items = || -> Result<Vec<&str>> {
        let list = value
            .as_array()
            .map_or(std::slice::from_ref(value), Vec::as_slice);
        list.iter()
            .map(|item| item.as_str().ok_or_else(|| invalid("a list of strings")))
            .collect()
    };
    let names = || -> Result<Vec<&str>> {
        let names = items()?.into_iter().flat_map(|item| item.split([',', ' ']));
        Ok(names.filter(|name| !name.is_empty()).collect())
    };
    let path = |path: &str| Value::from(files::absolute(base, path).display().to_string());
    let what = format!("value for `{}`:", key.name);

    Ok(match key.kind {
        Kind::Bool => match (value, value.as_str()) {
            (Value::Bool(_), _) => value.clone(),
            (_, Some("true" | "1")) => true.into(),
            (_, Some("false" | "0")) => false.into(),
            _ => return Err(invalid("`true` or `false`")),
        },
        Kind::Text => text()?.into(),
        Kind::Choice(choices) => choose(&what, text()?, choices)?.into(),
        Kind::Path => path(text()?),
        Kind::NameOrPath
            if text()?.contains(std::path::is_separator) || text()?.starts_with('.') =>
        {
            path(text()?)
        }
        Kind::NameOrPath => text()?.into(),
        Kind::Target => {
            // Only the backend knows which targets exist, but the name becomes a file name.
            let environment = text()?.trim_start_matches(TARGET_PREFIX);
            let is_allowed = |c: char| c.is_ascii_alphanumeric() || ".-_".contains(c);
            if !environment.chars().all(is_allowed) || environment.contains("-unknown") {
                return Err(invalid("a SPIR-V target such as `spirv-unknown-vulkan1.2`"));
            }
            format!("{TARGET_PREFIX}{environment}").into()
        }
        Kind::PanicStrategy => panic_strategy(&what, value)?.into(),
        Kind::Names => unique(names()?).into(),
        Kind::Choices(_) if names()?.is_empty() && key.default != "[]" => {
            return Err(invalid("a list that is not empty"));
        }
        Kind::Choices(choices) => {
            let mut chosen = names()?
                .into_iter()
                .map(|name| choose(&what, name, choices))
                .collect::<Result<Vec<_>, _>>()?;
            chosen.sort_unstable();
            unique(chosen).into()
        }
        Kind::Capabilities => {
            let capabilities = names()?.into_iter().map(capability);
            unique(capabilities.collect::<Result<_>>()?).into()
        }
        Kind::Arguments if value.is_string() => items()?[0].split_whitespace().collect(),
        Kind::Arguments | Kind::Texts => items()?.into(),
        Kind::Paths => items()?.into_iter().map(path).collect(),
        Kind::Stores => {
            let is_url = |store: &str| store.contains("://") || store.starts_with("git+");
            let resolve = |store| {
                if is_url(store) {
                    store.into()
                } else {
                    path(store)
                }
            };
            items()?.into_iter().map(resolve).collect()
        }
    })
}

/// Whether two names are the same in any letter case and with any separators.
fn alike(a: &str, b: &str) -> bool {
    let fold = |name: &str| name.replace(['-', '_'], "").to_lowercase();
    fold(a) == fold(b)
}

fn choose(what: &str, name: &str, choices: &[&'static str]) -> Result<&'static str> {
    let found = choices.iter().copied().find(|choice| alike(choice, name));
    found.ok_or_else(|| {
        problem(format!("unknown {what} `{name}`"))
            .with_help(format!("use one of: {}", choices.join(", ")))
    })
}

fn capability(name: &str) -> Result<String> {
    // Parsing also knows the aliases that extensions gave to a capability.
    if let Ok(capability) = name.parse::<spirv::Capability>() {
        return Ok(format!("{capability:?}"));
    }
    let known = capability_names();
    let found = known.iter().find(|known| alike(known, name)).cloned();
    found.ok_or_else(|| unknown("capability", name, known.iter().map(String::as_str)))
}

/// The backend's name for a strategy, from that name or from spirv-builder's enum.
fn panic_strategy(what: &str, value: &Value) -> Result<String> {
    const NAMES: &[&str] = PanicStrategy::NAMES;
    const FIELDS: &[&str] = &["print-inputs", "print-backtrace"];
    match value {
        Value::String(name)
            if alike(name, "UNSOUND_DO_NOT_USE_UndefinedBehaviorViaUnreachable") =>
        {
            Ok("unreachable".to_owned())
        }
        Value::String(name) => choose(what, name, NAMES).map(str::to_owned),
        _ => {
            let Some((variant, Value::Object(fields))) =
                value.as_object().and_then(|object| object.iter().next())
            else {
                return choose(what, &value.to_string(), NAMES).map(str::to_owned);
            };
            choose(what, variant, &["DebugPrintfThenExit"])?;
            let mut enabled = Vec::new();
            for (field, value) in fields {
                let field = choose("field", field, FIELDS)?;
                let not_bool = || {
                    problem(format!(
                        "`{field}` must be `true` or `false`, but is {value}"
                    ))
                };
                enabled.extend(value.as_bool().ok_or_else(not_bool)?.then_some(field));
            }
            let mut name = "debug-printf".to_owned();
            for field in FIELDS.iter().filter(|field| enabled.contains(field)) {
                name += &field.replace("print-", "+");
            }
            Ok(name)
        }
    }
}

fn unique<T: PartialEq>(items: Vec<T>) -> Vec<T> {
    let mut kept = Vec::new();
    for item in items {
        if !kept.contains(&item) {
            kept.push(item);
        }
    }
    kept
}
