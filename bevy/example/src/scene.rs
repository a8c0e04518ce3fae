//! Three balls before a backdrop, each with a material that is written in Rust.

use crate::shader::{SHADER, entry_points, types::Palette};
use crate::waves::{Heights, WavesPlugin};
use bevy::camera::ScalingMode;
use bevy::core_pipeline::tonemapping::{DebandDither, Tonemapping};
use bevy::prelude::*;
use bevy::render::render_resource::AsBindGroup;
use bevy::shader::ShaderRef;
use gpu_kiln_bevy::{Uniform, shader_handle};

/// The x coordinate and the colours of each ball.
pub const BALLS: [(f32, Palette); 3] = [
    (-1.9, palette([0.45, 0.02, 0.01], [1.0, 0.65, 0.1])),
    (0.0, palette([0.0, 0.12, 0.1], [0.3, 1.0, 0.6])),
    (1.9, palette([0.08, 0.02, 0.4], [0.9, 0.5, 1.0])),
];

/// The radius of a ball.
pub const RADIUS: f32 = 0.85;

/// The colours of the backdrop.
pub const BACKDROP: Palette = palette([0.002, 0.004, 0.012], [0.03, 0.06, 0.14]);

const fn palette(trough: [f32; 3], crest: [f32; 3]) -> Palette {
    Palette {
        trough: [trough[0], trough[1], trough[2], 1.0],
        crest: [crest[0], crest[1], crest[2], 1.0],
    }
}

/// Bevy's vertex shader, and a fragment shader in Rust.
#[derive(Asset, TypePath, AsBindGroup, Clone)]
struct Ball {
    #[uniform(0)]
    palette: Uniform<Palette>,
    #[texture(1)]
    #[sampler(2)]
    heights: Handle<Image>,
}

impl Material for Ball {
    fn fragment_shader() -> ShaderRef {
        shader_handle(&SHADER, &entry_points::BALL).into()
    }
}

/// Both stages in Rust.
#[derive(Asset, TypePath, AsBindGroup, Clone)]
struct Backdrop {
    #[uniform(0)]
    palette: Uniform<Palette>,
    #[texture(1)]
    #[sampler(2)]
    heights: Handle<Image>,
}

impl Material for Backdrop {
    fn vertex_shader() -> ShaderRef {
        shader_handle(&SHADER, &entry_points::BACKDROP_VS).into()
    }

    fn fragment_shader() -> ShaderRef {
        shader_handle(&SHADER, &entry_points::BACKDROP_FS).into()
    }
}

/// Adds the scene and its camera.
pub fn plugin(app: &mut App) {
    app.add_plugins((
        WavesPlugin,
        MaterialPlugin::<Ball>::default(),
        MaterialPlugin::<Backdrop>::default(),
    ))
    .add_systems(Startup, spawn);
}

fn spawn(
    mut commands: Commands,
    heights: Res<Heights>,
    mut meshes: ResMut<Assets<Mesh>>,
    mut balls: ResMut<Assets<Ball>>,
    mut backdrops: ResMut<Assets<Backdrop>>,
) {
    let sphere = meshes.add(Sphere::new(RADIUS).mesh().uv(128, 64));
    for (x, palette) in BALLS {
        commands.spawn((
            Mesh3d(sphere.clone()),
            MeshMaterial3d(balls.add(Ball {
                palette: Uniform(palette),
                heights: heights.0.clone(),
            })),
            Transform::from_xyz(x, 0.0, 0.0),
        ));
    }
    commands.spawn((
        Mesh3d(meshes.add(Rectangle::new(2.0, 2.0))),
        MeshMaterial3d(backdrops.add(Backdrop {
            palette: Uniform(BACKDROP),
            heights: heights.0.clone(),
        })),
    ));
    commands.spawn((
        Camera3d::default(),
        Projection::from(OrthographicProjection {
            scaling_mode: ScalingMode::FixedHorizontal {
                viewport_width: 6.0,
            },
            ..OrthographicProjection::default_3d()
        }),
        Tonemapping::None,
        DebandDither::Disabled,
        Transform::from_xyz(0.0, 0.0, 5.0),
    ));
}
