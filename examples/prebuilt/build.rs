//! Takes the shader from `shader.kiln`, or compiles it if its source has changed.

fn main() -> gpu_kiln::Result<()> {
    gpu_kiln::BuildScript::new("example-prebuilt-shader").run()
}
