//! The spheres, and their hierarchy.

use example_tracer_shader::Material::{self, Glass, Lamp, Matte, Metal};
use example_tracer_shader::bvh::{Node, Sphere};
use gpu_kiln_runtime::glam::{Vec2, Vec3, vec3};

const GROUND_RADIUS: f32 = 60.0;
const COLOURS: [[u8; 3]; 5] = [
    [225, 70, 40],
    [240, 180, 60],
    [40, 130, 170],
    [230, 225, 215],
    [60, 150, 110],
];

/// Three large spheres in a spiral of small ones.
pub fn spheres() -> Vec<Sphere> {
    let ground = vec3(0.0, -GROUND_RADIUS - 0.6, 0.0);
    let sphere = |centre, radius, colour, material: Material| Sphere {
        centre,
        radius,
        colour,
        material: material as u8,
        padding: [0; 3],
    };
    let resting = |at: Vec2, radius: f32, colour, material| {
        let up = vec3(at.x, GROUND_RADIUS, at.y).normalize();
        sphere(
            ground + up * (GROUND_RADIUS + radius),
            radius,
            colour,
            material,
        )
    };
    let mut all = vec![
        sphere(ground, GROUND_RADIUS, [150, 150, 155], Matte),
        resting(Vec2::ZERO, 1.0, [255; 3], Glass),
        resting(Vec2::new(-2.1, -0.5), 1.0, [235, 200, 140], Metal),
        resting(Vec2::new(2.1, -0.5), 1.0, COLOURS[0], Matte),
    ];
    for index in 8..400 {
        let at = Vec2::from_angle(index as f32 * 2.399_963) * (index as f32).sqrt() * 0.48;
        let material = [Matte, Metal, Matte, Glass, Matte, Matte, Lamp][index % 7];
        let new = resting(
            at,
            0.13 + 0.04 * (index % 3) as f32,
            COLOURS[index % 5],
            material,
        );
        if all[1..4]
            .iter()
            .all(|it| it.centre.distance(new.centre) > 1.25)
        {
            all.push(new);
        }
    }
    all
}

/// Halves the spheres along their longest side, again and again. That changes their order.
pub fn hierarchy(spheres: &mut [Sphere]) -> Vec<Node> {
    let around = |spheres: &[Sphere], first: usize| Node {
        min: spheres
            .iter()
            .fold(Vec3::MAX, |min, it| min.min(it.centre - it.radius)),
        max: spheres
            .iter()
            .fold(Vec3::MIN, |max, it| max.max(it.centre + it.radius)),
        first: first as u32,
        count: spheres.len() as u32,
    };
    let (mut nodes, mut next) = (vec![around(spheres, 0)], 0);
    while let Some(node) = nodes.get(next).copied() {
        if node.count > 3 {
            let (first, axis) = (node.first as usize, (node.max - node.min).max_position());
            let own = &mut spheres[first..][..node.count as usize];
            own.sort_by(|a, b| a.centre[axis].total_cmp(&b.centre[axis]));
            let (low, high) = own.split_at(own.len() / 2);
            (nodes[next].first, nodes[next].count) = (nodes.len() as u32, 0);
            nodes.extend([around(low, first), around(high, first + low.len())]);
        }
        next += 1;
    }
    nodes
}
