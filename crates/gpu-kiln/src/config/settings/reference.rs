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
            let default = if key.default == "null" {
                String::new()
            } else {
                format!("`{}`", key.default)
            };
            let variable = key
                .variable
                .map(|name| format!("`{name}`"))
                .unwrap_or_default();
            page += &format!(
                "| `{}` | {} | {default} | {variable} | {} |\n",
                key.name,
                type_of(key),
                key.doc
            );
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
