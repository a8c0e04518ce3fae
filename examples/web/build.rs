//! Compiles the render example's shader to WGSL, and generates its bindings.

fn main() -> gpu_kiln::Result<()> {
    gpu_kiln::BuildScript::new("example-render-shader")
        .set("emit", ["wgsl"])
        .run()
}
