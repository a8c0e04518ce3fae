//! A tool of your own on the engine: it says what compiles a shader crate, has cargo list the
//! crate's dependencies for SPIR-V, and builds it.

use gpu_kiln::{Engine, Event, Request};

fn main() -> gpu_kiln::Result<()> {
    let dir = std::env::args_os().nth(1).unwrap_or_else(|| ".".into());
    let engine = Engine::new(Request::new(dir))?.on_event(|event| match event {
        Event::Status(verb, what) | Event::Slow(verb, what) => eprintln!("{verb} {what}"),
        Event::Diagnostic(message) | Event::Warning(message) => eprintln!("{message}"),
        _ => {}
    });
    for plan in engine.resolve()? {
        // The cache keeps the backend for as long as this value lives.
        let compiler = engine.install(&plan)?;
        println!("compiler: {}", compiler.toolchain().description());
        println!("backend: {}", compiler.backend().display());
        let status = compiler.command("tree")?.arg("--depth=1").status()?;
        println!("cargo tree: {status}");

        for module in engine.compile(&plan)?.modules {
            for entry in &module.entry_points {
                println!("{}: {} shader `{}`", module.name, entry.stage, entry.name);
            }
        }
    }
    Ok(())
}
