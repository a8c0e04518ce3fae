//! Lists of settings and their values, for people.

use super::keys::{KEYS, Key, Kind, TABLES};
use crate::util::env;
use gpu_kiln_interface::BindingOptions;
use std::sync::OnceLock;

/// The names of all SPIR-V capabilities.
pub fn capability_names() -> &'static [String] {
    static NAMES: OnceLock<Vec<String>> = OnceLock::new();
    // Khronos hands out the values in blocks, all far below this bound.
    NAMES.get_or_init(|| {
        (0..1 << 15)
            .filter_map(spirv::Capability::from_u32)
            .map(|capability| format!("{capability:?}"))
            .collect()
    })
}

/// Every setting and environment variable, as Markdown tables.
pub fn settings_reference() -> String {
    let mut page = String::new();
    for table in TABLES {
        page += &format!(
            "## `{table}`\n\n| Key | Type | Default | Variable | Meaning |\n|---|---|---|---|---|\n"
        );
        for key in KEYS.iter().filter(|key| key.table == table) {
            let code = |text: Option<&str>| text.map(|it| format!("`{it}`")).unwrap_or_default();
            let default = code(Some(key.default).filter(|json| *json != "null"));
            let (kind, variable) = (type_of(key), code(key.variable));
            let Key { name, doc, .. } = key;
            page += &format!("| `{name}` | {kind} | {default} | {variable} | {doc} |\n");
        }
        for (name, doc) in BindingOptions::KEYS.iter().filter(|_| table == "bindings") {
            page += &format!("| `{name}` | | | | {doc} |\n");
        }
        page.push('\n');
    }
    page += "## Other variables\n\n| Variable | Meaning |\n|---|---|\n";
    for variable in env::ALL {
        page += &format!("| `{}` | {} |\n", variable.name, variable.doc);
    }
    page
}

fn type_of(key: &Key) -> String {
    match key.kind {
        Kind::Bool => "boolean".to_owned(),
        Kind::Text | Kind::NameOrPath | Kind::Target | Kind::PanicStrategy => "string".to_owned(),
        Kind::Path => "path".to_owned(),
        Kind::Choice(choices) => format!("`{}`", choices.join("`, `")),
        Kind::Choices(choices) => format!("list of `{}`", choices.join("`, `")),
        Kind::Paths => "list of paths".to_owned(),
        Kind::Names | Kind::Capabilities | Kind::Arguments | Kind::Texts | Kind::Stores => {
            "list".to_owned()
        }
    }
}
