//! `cargo gpu completions`, and the pages of the reference. Both are made from the flags.

use super::Cli;
use crate::args::Context;
use anyhow::Result;
use clap::{Arg, Command, CommandFactory};
use std::collections::BTreeMap;

#[derive(clap::Args)]
pub struct Completions {
    /// The shell
    shell: clap_complete::Shell,
}

impl Completions {
    pub fn run(self, context: &Context) -> Result<()> {
        let mut script = Vec::new();
        clap_complete::generate(self.shell, &mut Cli::command(), "cargo-gpu", &mut script);
        context.ui.print(String::from_utf8(script)?.trim_end());
        Ok(())
    }
}

#[derive(clap::Args)]
pub struct Reference {
    page: Page,
}

#[derive(Clone, clap::ValueEnum)]
enum Page {
    Cli,
    Settings,
}

const GENERATED: &str = "<!-- Made from the code by `cargo xtask reference`. -->";

impl Reference {
    pub fn run(self, context: &Context) -> Result<()> {
        let page = match self.page {
            Page::Cli => cli_page(),
            Page::Settings => format!(
                "# Settings\n\n{GENERATED}\n\n{}\n{}",
                include_str!("settings-preface.md"),
                gpu_kiln::settings_reference()
            ),
        };
        context.ui.print(page.trim_end());
        Ok(())
    }
}

/// Each command with its own flags, and then each group of shared flags once.
fn cli_page() -> String {
    let root = Cli::command();
    let mut page = format!(
        "# Commands\n\n{GENERATED}\n\nA switch shown with `[=BOOL]` can be given as `--name=false` to override the manifest.\n"
    );
    let general = root.get_arguments().map(row).collect();
    let mut groups = BTreeMap::from([("General".to_owned(), general)]);
    for command in root.get_subcommands() {
        describe(command, "cargo gpu", &mut page, &mut groups);
    }
    for (heading, rows) in groups {
        page += &format!("\n## {heading} flags\n\n{}", table(&rows));
    }
    page
}

fn describe(
    command: &Command,
    parent: &str,
    page: &mut String,
    groups: &mut BTreeMap<String, Vec<String>>,
) {
    let name = format!("{parent} {}", command.get_name());
    if command.has_subcommands() {
        return command
            .get_subcommands()
            .for_each(|inner| describe(inner, &name, page, groups));
    }
    if command.is_hide_set() {
        return;
    }
    let (mut own, mut shared) = (Vec::new(), Vec::new());
    for arg in command.get_arguments().filter(|arg| !arg.is_hide_set()) {
        let Some(heading) = arg.get_help_heading() else {
            own.push(row(arg));
            continue;
        };
        let link = format!("[{heading}](#{}-flags)", heading.to_lowercase());
        for (list, item) in [
            (groups.entry(heading.to_owned()).or_default(), row(arg)),
            (&mut shared, link),
        ] {
            if !list.contains(&item) {
                list.push(item);
            }
        }
    }
    let about = command.get_about().unwrap_or_default();
    *page += &format!("\n## `{name}`\n\n{about}.\n");
    if !own.is_empty() {
        *page += &format!("\n{}", table(&own));
    }
    if !shared.is_empty() {
        *page += &format!("\nShared flags: {}.\n", shared.join(", "));
    }
}

fn table(rows: &[String]) -> String {
    format!("| Argument | Meaning |\n|---|---|\n{}\n", rows.join("\n"))
}

fn row(arg: &Arg) -> String {
    let value = arg.get_value_names().and_then(<[_]>::first);
    let value = value.map(ToString::to_string).unwrap_or_default();
    let short = arg
        .get_short()
        .map_or(String::new(), |it| format!("-{it}, "));
    let usage = match arg.get_long() {
        None if arg.is_last_set() => format!("-- {value}"),
        None => value,
        Some(long) if arg.is_require_equals_set() => format!("{short}--{long}[={value}]"),
        Some(long) if arg.get_action().takes_values() => format!("{short}--{long} {value}"),
        Some(long) => format!("{short}--{long}"),
    };
    let help = arg.get_help().map(ToString::to_string).unwrap_or_default();
    let help = help.replace('|', "\\|").replace('<', "&lt;");
    format!("| `{}` | {help} |", usage.replace('|', "\\|"))
}
