//! Compiles the shader and generates its bindings.

fn main() -> gpu_kiln::Result<()> {
    gpu_kiln::BuildScript::new("example-tracer-shader").run()
}
