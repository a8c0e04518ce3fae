//! Builds the web example into the folder that the first argument names, or `target/web`.

use std::path::PathBuf;
use std::process::{Command, Stdio};

use anyhow::{Context, Result, ensure};
use wasm_bindgen_cli_support::Bindgen;

fn main() -> Result<()> {
    let site = PathBuf::from(std::env::args_os().nth(1).unwrap_or("target/web".into()));
    let built = Command::new(env!("CARGO"))
        .args(["build", "--package", "example-web"])
        .args(["--target", "wasm32-unknown-unknown"])
        .arg("--message-format=json-render-diagnostics")
        .stderr(Stdio::inherit())
        .output()?;
    ensure!(built.status.success(), "the example did not build");
    let module = String::from_utf8(built.stdout)?.lines().find_map(|line| {
        let message: serde_json::Value = serde_json::from_str(line).ok()?;
        let file = message["filenames"][0].as_str()?;
        file.ends_with(".wasm").then(|| PathBuf::from(file))
    });

    Bindgen::new()
        .input_path(module.context("cargo named no `.wasm` file")?)
        .web(true)?
        .omit_default_module_path(false)
        .generate(&site)?;
    std::fs::write(site.join("index.html"), include_str!("../../index.html"))?;
    println!("serve `{}` on localhost, and open it", site.display());
    Ok(())
}
