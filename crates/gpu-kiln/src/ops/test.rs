//! Compiles a crate's `#[gpu_test]` functions, each into a module of its own.

use super::Engine;
use super::compile::dependencies::Dependencies;
use crate::compile::{StateDir, checks, cpu_tests};
use crate::diagnostics::SourceFile;
use crate::fingerprint::{Input, Inputs};
use crate::link::{self, CrateBuild};
use crate::resolve::Plan;
use crate::util::{Error, ErrorKind, Event, Result, files};
use serde_json::{Value, json};
use std::path::PathBuf;

const PACKAGE: &str = "gpu-kiln-test";
/// The macro exports each test as this, and then its module, name, kind, `ignore` and `should_panic`.
const SYMBOL: &str = "gpu-kiln-test\x1f";
/// The macro puts this before a test's name to name its entry point.
const ENTRY_POINT: &str = "__gpu_test_";

/// The GPU tests of one shader crate.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct GpuTests {
    /// All of them, by name.
    pub tests: Vec<GpuTest>,
    /// The program of `cargo test --lib`, if a wanted test is a comparison.
    pub cpu_program: Option<PathBuf>,
    /// What they were made from.
    pub inputs: Inputs,
}

/// A function that is marked `#[gpu_test]`.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct GpuTest {
    /// Its path in the crate, such as `tests::adds`.
    pub name: String,
    /// The reason of its `#[ignore]`, which may be empty.
    pub ignore: Option<String>,
    /// The text that its `#[should_panic]` expects, which may be empty.
    pub should_panic: Option<String>,
    /// Whether it takes an id.
    pub has_threads: bool,
    /// Whether it is a `#[gpu_test(agree)]`, whose results are compared with the CPU's.
    pub is_comparison: bool,
    /// The name of its compute shader.
    pub entry_point: String,
    /// Its module, if it was wanted.
    pub spirv: Option<Vec<u8>>,
}

impl Engine {
    /// Compiles the plan with `cfg(test)`, and links the tests whose names are `wanted`.
    ///
    /// Unless the request chooses a profile, overflow checks and debug assertions are on.
    pub fn compile_tests(
        &self,
        plan: &Plan,
        wanted: &(dyn Fn(&str) -> bool + Sync),
    ) -> Result<GpuTests> {
        if !has_tests(plan)? {
            return Ok(GpuTests::default());
        }
        let keeps_profile =
            ["profile", "release"].map(|key| self.request.settings.contains_key(key));
        let with_checks = keeps_profile == [false; 2];
        let for_gpu = &for_tests(plan, with_checks)?;
        let for_cpu = || cpu_tests::compile(&self.context, plan, with_checks);
        (self.link_tests(for_gpu, wanted, &for_cpu))
            .map_err(|error| self.explain_full_disk(for_gpu, error))
    }

    fn link_tests(
        &self,
        plan: &Plan,
        wanted: &(dyn Fn(&str) -> bool + Sync),
        for_cpu: &dyn Fn() -> Result<PathBuf>,
    ) -> Result<GpuTests> {
        let context = &self.context;
        let state = StateDir::lock(context, plan)?;
        let mut dependencies = Dependencies::get(context, plan, &state)?;
        let prepared = &mut dependencies.prepared;
        // What only a `#[test]` uses looks unused, since rustc drops those functions.
        let flags = ["--cfg=test", "-Adead_code", "-Aunused_imports"];
        prepared.call.args.extend(flags.map(String::from));
        context.emit(Event::Status(
            "Compiling",
            &format!("the GPU tests of {}", plan.label()),
        ));

        let choose = |all: &[(_, String)]| {
            let is_wanted =
                |index: &usize| test_name(&all[*index].1).is_some_and(|name| wanted(&name));
            Vec::from_iter((0..all.len()).filter(is_wanted))
        };
        let mut build = CrateBuild::new(context, plan, prepared, &state)?;
        (build.choose, build.is_for_own_wgpu) = (&choose, true);
        let built = link::build(&build, None);
        build.messages.finish(built.is_ok());
        let (read, inputs) = (prepared.read_with(build.own_inputs()), build.inputs());
        let tests = built.and_then(|built| {
            let mut symbols = Vec::new();
            for object in &built.objects {
                let found = gpu_kiln_spirv::exported_symbols(object, SYMBOL);
                symbols.extend(found.map_err(|it| Error::new(ErrorKind::Compile, it.to_string()))?);
            }
            let mut tests = Vec::from_iter(symbols.iter().filter_map(|symbol| parse(symbol)));
            tests.sort_by(|a, b| a.name.cmp(&b.name));
            for module in built.shaders.modules {
                let entry_point = module.entry_points.first().map_or("", |it| &it.name);
                let name = test_name(entry_point).unwrap_or_default();
                if let Some(test) = tests.iter_mut().find(|test| test.name == name) {
                    (test.entry_point, test.spirv) = (entry_point.to_owned(), module.spirv);
                }
            }
            Ok(tests)
        });
        let tests = match tests {
            Err(error) if error.kind() == ErrorKind::NoEntryPoints => Vec::new(),
            tests => tests.map_err(|error| explain_cfg_test(error).attach(read.clone()))?,
        };
        let compares = (tests.iter()).any(|test| test.is_comparison && test.spirv.is_some());
        let cpu_program = compares.then(for_cpu).transpose();
        Ok(GpuTests {
            cpu_program: cpu_program.map_err(|error| error.attach(read))?,
            tests,
            inputs,
        })
    }
}

/// The plan with the settings that the runner relies on.
fn for_tests(plan: &Plan, with_checks: bool) -> Result<Plan> {
    let mut cargo_flags = plan.settings.cargo_flags.clone();
    if with_checks {
        cargo_flags.extend(checks::cargo_flags(plan));
    }
    let mut values = vec![
        ("shader-panic-strategy", json!("report")),
        ("multimodule", json!(true)),
        ("runs-on", json!(["wgpu"])),
        ("emit", Value::Null),
        ("cargo-flags", json!(cargo_flags)),
    ];
    values.extend((!plan.settings.target.is_vulkan()).then_some(("target", Value::Null)));
    plan.with_settings(values)
}

/// Whether the crate may have GPU tests. Fails if it has some, but lacks the library for them.
fn has_tests(plan: &Plan) -> Result<bool> {
    let (name, dir) = (&plan.package.name, &plan.package.dir);
    let library = format!("{PACKAGE}@");
    let mut dependents = plan.dependents.iter();
    let dependent = dependents.find(|(package, _)| package.starts_with(&library));
    if dependent.is_some_and(|(_, dependent)| dependent.as_ref() == Some(name)) {
        return Ok(true);
    }
    let has_test = |path: &PathBuf| {
        let text = std::fs::read_to_string(path).unwrap_or_default();
        SourceFile::new(path.display().to_string(), text).has_attribute("gpu_test")
    };
    let mut sources = Input::Package(dir.clone()).paths();
    sources.retain(|path| path.extension().is_some_and(|it| it == "rs"));
    let manifest = files::read_toml(&dir.join("Cargo.toml")).unwrap_or_default();
    let is_in = |table| files::toml_at(&manifest, &[table, PACKAGE]).is_some();
    match sources.iter().find(|path| has_test(path)) {
        // Another crate may have the library, and a macro that makes tests.
        None => Ok(dependent.is_some()),
        // It is optional and off. The compiler knows whether the tests are off too.
        Some(_) if is_in("dependencies") => Ok(true),
        Some(_) if is_in("dev-dependencies") => Err(Error::new(
            ErrorKind::Settings,
            format!("`{PACKAGE}` is a dev-dependency of `{name}`, and those are not compiled for the GPU"),
        )
        .with_help("move it to `[dependencies]`; it adds nothing to a normal build's modules")),
        Some(path) => Err(Error::new(
            ErrorKind::NoTestDependency,
            format!("`{name}` has a `#[gpu_test]` in `{}`, but does not depend on `{PACKAGE}`", path.display()),
        )
        .with_help("add it to `[dependencies]`")
        .with_files([path.clone()])),
    }
}

/// Code for CPU tests is the likely cause when a name is not found.
fn explain_cfg_test(error: Error) -> Error {
    let codes = ["E0432", "E0433", "E0463", "cannot find macro"];
    if !codes.iter().any(|code| error.diagnostics().contains(code)) {
        return error;
    }
    error.with_help(
        "`cfg(test)` is set for GPU tests, but `std` and dev-dependencies are not there; \
         put what needs them under `#[cfg(not(target_arch = \"spirv\"))]`",
    )
}

/// `a::b` for the entry point `a::__gpu_test_b`.
fn test_name(entry_point: &str) -> Option<String> {
    let (module, name) = entry_point.rsplit_once(ENTRY_POINT)?;
    Some(format!("{}{name}", module.replace("r#", "")))
}

fn parse(symbol: &str) -> Option<GpuTest> {
    let mut fields = symbol.strip_prefix(SYMBOL)?.splitn(5, '\x1f');
    let modules = fields.next()?.replace("r#", "");
    let path: Vec<&str> = modules.split("::").skip(1).chain(fields.next()).collect();
    let kind = fields.next()?;
    let mut attribute = || fields.next()?.strip_prefix('=').map(str::to_owned);
    Some(GpuTest {
        name: path.join("::"),
        ignore: attribute(),
        should_panic: attribute(),
        has_threads: kind == "threads",
        is_comparison: kind == "agree",
        entry_point: String::new(),
        spirv: None,
    })
}
