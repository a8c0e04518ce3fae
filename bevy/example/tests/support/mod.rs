//! The picture as the CPU draws it, with the shader's own functions.

use bevy::color::{ColorToComponents, ColorToPacked, LinearRgba, Srgba};
use example_bevy::scene::{BACKDROP, BALLS, RADIUS};
use example_bevy::{shader::types, waves::WAVES};
use example_bevy_shader::glam::{UVec2, Vec2, Vec4, uvec2};
use example_bevy_shader::{PIXELS, Palette, Waves, point_at};

fn palette(colours: types::Palette) -> Palette {
    Palette {
        trough: colours.trough.into(),
        crest: colours.crest.into(),
    }
}

/// The linear colour of a pixel. `None` at the edge of a ball, where the mesh is not a sphere.
fn colour_at(pixel: UVec2, waves: &Waves, tint: Vec4) -> Option<Vec4> {
    let point = point_at(pixel);
    let height = (waves.height(point) * 255.0).round() / 255.0;
    for (x, colours) in BALLS {
        let offset = (point - Vec2::new(x, 0.0)) / RADIUS;
        if offset.length() < 1.02 {
            let normal = offset.extend((1.0 - offset.length_squared()).sqrt());
            return (offset.length() < 0.95).then(|| palette(colours).lit(height, normal) * tint);
        }
    }
    let backdrop = palette(BACKDROP);
    Some(backdrop.trough.lerp(backdrop.crest, height))
}

/// Checks a picture whose kernel adds `phase`, and whose balls are multiplied by `tint`.
#[track_caller]
pub fn assert_scene(picture: &[u8], phase: f32, tint: [f32; 4]) {
    assert_eq!(picture.len() as u32, PIXELS.element_product() * 4);
    let waves = Waves {
        source: WAVES.source.into(),
        frequency: WAVES.frequency,
        phase: WAVES.phase + phase,
    };
    let (mut compared, mut worst) = (0, 0);
    for (index, found) in (0..).zip(picture.chunks(4)) {
        let pixel = uvec2(index % PIXELS.x, index / PIXELS.x);
        let Some(colour) = colour_at(pixel, &waves, tint.into()) else {
            continue;
        };
        let expected = Srgba::from(LinearRgba::from_f32_array(colour.into())).to_u8_array();
        for (a, b) in found.iter().zip(expected) {
            worst = worst.max(a.abs_diff(b));
        }
        assert!(worst <= 3, "{pixel} is {found:?}, and not {expected:?}");
        compared += 1;
    }
    println!("{compared} pixels differ by at most {worst} of 255");
    assert!(compared > PIXELS.element_product() * 9 / 10);
}
