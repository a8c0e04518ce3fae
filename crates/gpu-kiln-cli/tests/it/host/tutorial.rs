//! Follows docs/tutorial.md, block by block.

use super::preview::serve;
use crate::support::page::Page;
use crate::support::{Printed, Project, checkout, kept_dir};
use std::path::PathBuf;

/// The language and the text of each block of code.
fn blocks(page: &str) -> impl Iterator<Item = (&str, &str)> {
    page.split("```")
        .skip(1)
        .step_by(2)
        .map(|block| block.split_once('\n').unwrap())
}

/// Runs one line of a shell in `dir`, and returns what it printed.
fn run(project: &Project, dir: &mut PathBuf, line: &str) -> String {
    let line = line
        .split(" #")
        .next()
        .unwrap()
        .trim()
        .replace("$PWD", dir.to_str().unwrap());
    if let Some(folder) = line.strip_prefix("cd ") {
        *dir = dir.join(folder).canonicalize().unwrap();
        return String::new();
    }
    let (variables, args) = line.split_once("cargo ").unwrap();
    let mut command = args
        .strip_prefix("gpu ")
        .map_or_else(|| project.std_cargo(args), |args| project.std_gpu(args));
    command.current_dir(&dir).envs(
        variables
            .split_whitespace()
            .map(|it| it.split_once('=').unwrap()),
    );
    if args == "gpu preview" {
        let (_server, url) = serve(&mut command);
        let mut page = Page::open(&url, "");
        page.until("clock", "frame");
        return page.until("controls", "frame.");
    }
    let ran = snapbox::cmd::Command::from_std(command).assert().success();
    if let Some(name) = args.strip_prefix("gpu new ") {
        // With these, the app shares its compiled dependencies with those of the other tests.
        let manifest = format!("{name}/Cargo.toml");
        project.write(
            &manifest,
            project.text(&manifest) + &crate::interface::shared_dependencies(),
        );
        std::fs::copy(
            checkout().join("Cargo.lock"),
            dir.join(name).join("Cargo.lock"),
        )
        .unwrap();
    }
    ran.never_says("warning: unused").err() + &ran.out()
}

#[test]
#[cfg_attr(not(feature = "test-backend"), ignore = "run by `cargo xtask test`")]
fn each_step_works_and_prints_what_the_page_shows() {
    std::fs::remove_dir_all(kept_dir("tutorial")).unwrap();
    let (project, page) = (
        Project::kept("tutorial"),
        std::fs::read_to_string(checkout().join("docs/tutorial.md")).unwrap(),
    );
    let (mut dir, mut printed) = (project.root().to_owned(), String::new());
    for (language, text) in blocks(&page) {
        match language {
            "sh" => {
                printed = String::from_iter(text.lines().map(|line| run(&project, &mut dir, line)))
            }
            "text" => {
                for part in text.split(['\n', '…']).map(str::trim) {
                    assert!(printed.contains(part), "`{part}` is not in:\n{printed}");
                }
            }
            _ => {
                let file = text
                    .lines()
                    .next()
                    .unwrap()
                    .split_once(" Add to ")
                    .unwrap()
                    .1;
                let file = format!("glow/{file}");
                project.write(&file, format!("{}\n{text}", project.text(&file)));
            }
        }
    }
    // The page's picture is the one that its shader draws.
    let (width, drawn) = super::read_png(&project, "glow/rings.png");
    project.write(
        "shown.png",
        std::fs::read(checkout().join("docs/images/rings.png")).unwrap(),
    );
    let (shown_width, shown) = super::read_png(&project, "shown.png");
    assert!(width == shown_width && drawn.iter().zip(shown).all(|(a, b)| a.abs_diff(b) <= 2));
    assert!(project.path("glow/glow.kiln").exists());
}
