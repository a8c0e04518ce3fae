//! `cargo gpu`: flags, progress and hints around the engine.

#![allow(
    rustdoc::broken_intra_doc_links,
    rustdoc::invalid_html_tags,
    reason = "the doc comments of flags are the text of `--help`"
)]

mod args;
mod commands;
mod own_source;
mod timings;
mod ui;

use clap::Parser;
use std::process::ExitCode;

fn main() -> ExitCode {
    // Cargo passes the subcommand's name first. Any later `gpu` is a value.
    let args = std::env::args_os()
        .enumerate()
        .filter(|(index, arg)| *index != 1 || arg != "gpu");
    let cli = commands::Cli::parse_from(args.map(|(_, arg)| arg));
    let context = args::Context::new(cli.global);
    let result = cli.command.run(&context);
    context.ui.end_progress();
    result.unwrap_or_else(|error| {
        context.ui.error(&error);
        ExitCode::FAILURE
    })
}
