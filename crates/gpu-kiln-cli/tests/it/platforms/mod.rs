//! `runs-on`: the repairs are run on Vulkan, wgpu and Chromium, and Chromium judges the checks.

mod real_crates;
mod refusals;
mod repairs;

use crate::support::{Project, chromium};

/// Chromium's answer to each job: `MODULE ENTRY_POINT WORKGROUPS BUFFER...`, in the folder `out`.
/// Without buffers it only creates the pipeline, and answers nothing or an error.
fn in_chromium(project: &Project, jobs: &[String]) -> Vec<String> {
    project
        .write("out/jobs.txt", jobs.join("\n"))
        .write("out/page.html", include_str!("fixtures/page.html"));
    let answer = String::from_utf8(chromium::run(&project.path("out"), "page.html")).unwrap();
    let lines: Vec<String> = answer.lines().map(str::to_owned).collect();
    assert_eq!(lines.len(), jobs.len());
    lines
}

/// Each WGSL file in `out` that Chromium refuses or cannot make a pipeline of, with its message.
fn refused_by_chromium(project: &Project) -> Vec<(String, String)> {
    let files = project.list("out");
    let names: Vec<&str> = files
        .iter()
        .filter_map(|it| it.strip_suffix(".wgsl"))
        .collect();
    let jobs: Vec<String> = names.iter().map(|name| format!("{name} - 1")).collect();
    let answers = names.iter().zip(in_chromium(project, &jobs));
    let refused = answers.filter(|(_, answer)| !answer.is_empty());
    refused
        .map(|(name, answer)| (name.to_string(), answer))
        .collect()
}
