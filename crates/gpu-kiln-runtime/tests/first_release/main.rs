//! Bindings that the first release generated still compile, and describe the same shaders.

#![cfg(all(feature = "wgpu", feature = "glam"))]

mod compute {
    include!("compute.rs.txt");
}
mod render {
    include!("render.rs.txt");
}

#[test]
fn their_layouts_give_the_same_device_requirements() {
    assert_eq!(compute::SHADER.pipelines()[0].name, "simulate");
    assert!(
        compute::SHADER
            .wgpu_device_descriptor()
            .required_limits
            .max_immediate_size
            >= 4
    );
    assert!(
        compute::SHADER
            .wgpu_features()
            .contains(gpu_kiln_runtime::wgpu::raw::Features::IMMEDIATES)
    );
    assert!(!render::SHADER.pipelines().is_empty());
}
