//! Getting a backend or shaders onto a machine that has none.

use super::Bench;
use super::baselines::Baseline;
use super::measure::{QUICK_RUNS, compare, medians, seconds, time};
use super::one_crate::bare_rustc;
use super::projects::fetch;
use crate::incumbent;
use crate::setup::{self, CURRENT};
use crate::shell::{cargo, entries, output, root, run, status};
use anyhow::{Context, Result};
use std::io::{BufRead, BufReader, Write};
use std::net::TcpListener;
use std::path::{Path, PathBuf};
use std::process::Command;

const LIBRARY: &str = "librustc_codegen_spirv.so";

impl Bench {
    /// `cargo gpu install` with an empty cache.
    fn cold_install(&self, dir: &Path) -> Command {
        let cache = self.dir.join("cold-cache");
        let _ = fs_err::remove_dir_all(&cache);
        let mut install = self.ours(dir, "install --toolchain");
        install
            .arg(&self.installed.toolchain)
            .env("GPU_KILN_CACHE_DIR", cache);
        install
    }
}

pub fn cold_incumbent(bench: &Bench) -> Result<()> {
    let cache = bench.dir.join("cold-cache");
    let mut install = bench.theirs(&bench.shader("cold")?, "install");
    let elapsed = time(install.env("XDG_CACHE_HOME", &cache))?;
    let library = incumbent::backend_dir(&cache).join(LIBRARY);
    fs_err::copy(library, bench.baseline_path(Baseline::Backend))?;
    status("Installed", format_args!("in {}", seconds(elapsed)));
    bench.note(Baseline::ColdInstall, elapsed)
}

pub fn cold(bench: &Bench) -> Result<()> {
    let elapsed = time(&mut bench.cold_install(&bench.shader("cold")?))?;
    bench.compare_with(Baseline::ColdInstall, "Cold backend, from source", elapsed);

    // A quicker install must not have made a slower backend.
    let theirs = bench.baseline_path(Baseline::Backend);
    if !theirs.exists() {
        return Ok(());
    }
    let cache = bench.dir.join("cold-cache");
    let ours = entries(&cache.join("backends"), |_| true)?.pop();
    let ours = ours.context("no backend was installed")?.join(LIBRARY);
    let build_with = |name: &str, library: &Path| {
        let dir = bench.shader(name)?;
        let mut build = bench.ours(&dir, "build --toolchain");
        build.arg(&bench.installed.toolchain);
        build.arg("--backend").arg(library);
        time(build.env("GPU_KILN_CACHE_DIR", &cache))?;
        bare_rustc(&dir)
    };
    let mut calls = [build_with("theirs", &theirs)?, build_with("ours", &ours)?];
    let [theirs, ours] = medians(4 * QUICK_RUNS, || {
        Ok([time(&mut calls[0])?, time(&mut calls[1])?])
    })?;
    compare("… the bare rustc call, with each backend", theirs, ours);
    Ok(())
}

pub fn cold_with_installed_tools(bench: &Bench) -> Result<()> {
    let tools = setup::conda_packages("spirv-tools", &["spirv-tools"])?;
    let path = format!("{}:{}", tools.display(), std::env::var("PATH")?);
    let mut install = bench.cold_install(&bench.shader("cold")?);
    let elapsed = time(install.arg("--spirv-tools=installed").env("PATH", path))?;
    let work = "Cold backend, with installed SPIRV-Tools";
    bench.compare_with(Baseline::ColdInstall, work, elapsed);
    Ok(())
}

pub fn from_stores(bench: &Bench) -> Result<()> {
    setup::debian_packages(&["minisign"])?;
    let (dir, store) = (bench.shader("stored")?, bench.dir.join("store"));
    let (secret, public) = (bench.dir.join("secret.key"), bench.dir.join("public.key"));
    output(
        Command::new("minisign")
            .args(["-G", "-W", "-s"])
            .arg(&secret)
            .arg("-p")
            .arg(&public),
    )?;
    let key = fs_err::read_to_string(public)?;
    let key = key.lines().last().context("minisign wrote no key")?;
    let mut publish = bench.ours(&dir, "publish --quiet --backend --store");
    publish.arg(&store).arg("--sign-key").arg(secret);
    // Compiled dependencies serve only a cache at the same path.
    output(publish.env("GPU_KILN_CACHE_DIR", bench.cache_with_backend()?))?;
    let url = serve(store)?;
    let [their_time, our_time] = medians(bench.runs, || {
        let mut build = bench.ours(&bench.shader("ours")?, "build --prebuilt");
        build.arg(&url).env("GPU_KILN_BACKEND_KEY", key);
        Ok([
            time(&mut bench.theirs(&bench.shader("theirs")?, "build"))?,
            time(build.env("GPU_KILN_CACHE_DIR", bench.cache_with_backend()?))?,
        ])
    })?;
    compare(
        "First project of a backend, with a store on loopback",
        their_time,
        our_time,
    );
    let [elapsed] = medians(bench.runs, || {
        let mut install = bench.cold_install(&dir);
        Ok([time(
            install
                .args(["--prebuilt", &url])
                .env("GPU_KILN_BACKEND_KEY", key),
        )?])
    })?;
    let work = "Cold backend, from a store on loopback";
    bench.compare_with(Baseline::ColdInstall, work, elapsed);

    let bundle = bench.dir.join("shader.bundle");
    run(bench.ours(&dir, "bundle --quiet -o").arg(&bundle))?;
    let [elapsed] = medians(QUICK_RUNS, || {
        let cache = bench.dir.join("cold-cache");
        let _ = fs_err::remove_dir_all(&cache);
        let _ = fs_err::remove_dir_all(dir.join("target"));
        let mut build = bench.ours(&dir, "build --mode prebuilt --prebuilt");
        Ok([time(build.arg(&bundle).env("GPU_KILN_CACHE_DIR", cache))?])
    })?;
    let work = "Shaders from a bundle, no toolchain";
    bench.compare_with(Baseline::NewProject, work, elapsed);
    Ok(())
}

/// Serves a folder on loopback for as long as this process lives, and returns its URL.
fn serve(dir: PathBuf) -> Result<String> {
    let listener = TcpListener::bind("127.0.0.1:0")?;
    let url = format!("http://{}", listener.local_addr()?);
    std::thread::spawn(move || {
        for mut stream in listener.incoming().flatten() {
            let lines = BufReader::new(&stream).lines().map_while(Result::ok);
            let head: Vec<String> = lines.take_while(|line| !line.is_empty()).collect();
            let path = head
                .first()
                .and_then(|line| line.split(' ').nth(1)?.strip_prefix('/'));
            let body = path.and_then(|path| std::fs::read(dir.join(path)).ok());
            let status = if body.is_some() {
                "200 OK"
            } else {
                "404 Not Found"
            };
            let body = body.unwrap_or_default();
            let head = format!(
                "HTTP/1.1 {status}\r\nContent-Length: {}\r\nConnection: close\r\n\r\n",
                body.len()
            );
            let _ = stream.write_all(&[head.as_bytes(), &body].concat());
        }
    });
    Ok(url)
}

/// Compiles each tool's library as the build dependency of an empty package.
pub fn build_dependency(bench: &Bench) -> Result<()> {
    let compile = |dependency: &str| {
        let dir = bench.dir.join("app");
        let _ = fs_err::remove_dir_all(&dir);
        fs_err::create_dir_all(dir.join("src"))?;
        fs_err::write(dir.join("src/lib.rs"), "")?;
        fs_err::write(dir.join("build.rs"), "fn main() {}")?;
        let manifest =
            "[workspace]\n[package]\nname = \"app\"\nedition = \"2024\"\n[build-dependencies]\n";
        fs_err::write(dir.join("Cargo.toml"), [manifest, dependency].concat())?;
        fetch(&dir)?;
        // Cargo compiles no registry package incrementally.
        time(
            cargo()
                .args(["build", "--target-dir", "target"])
                .env("CARGO_INCREMENTAL", "0")
                .current_dir(dir),
        )
    };
    let theirs = format!("cargo-gpu-install = \"={}\"", CURRENT.spirv_std);
    let ours = format!(
        "gpu-kiln = {{ path = {:?} }}",
        root().join("crates/gpu-kiln")
    );
    let [theirs, ours] = medians(bench.runs, || Ok([compile(&theirs)?, compile(&ours)?]))?;
    compare("Compiling the build-script dependency", theirs, ours);
    Ok(())
}
