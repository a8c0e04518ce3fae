//! Spheres in a bounding volume hierarchy.

use crate::Ray;
use arrayvec::ArrayVec;
use bytemuck::{Pod, Zeroable};
use spirv_std::glam::Vec3;
#[cfg(target_arch = "spirv")]
use spirv_std::num_traits::Float;

/// A ray ignores what is nearer than this, and so the surface that it leaves.
const GAP: f32 = 0.01;

/// A sphere, and what it is made of.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub struct Sphere {
    /// Where it is.
    pub centre: Vec3,
    /// How large it is.
    pub radius: f32,
    /// Red, green and blue.
    pub colour: [u8; 3],
    /// A [`Material`](crate::Material), as a number.
    pub material: u8,
    /// Fills it to 32 bytes.
    pub padding: [u32; 3],
}

/// A box around some spheres.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub struct Node {
    /// Its lowest corner.
    pub min: Vec3,
    /// Its first sphere, or the first of its two children.
    pub first: u32,
    /// Its highest corner.
    pub max: Vec3,
    /// How many spheres it has, or 0 if it has children.
    pub count: u32,
}

/// All that a ray can hit.
#[derive(Clone, Copy)]
pub struct Scene<'a> {
    /// The first is the root.
    pub nodes: &'a [Node],
    /// Those of one node are side by side.
    pub spheres: &'a [Sphere],
}

/// Where a ray meets a sphere.
pub struct Hit<'a> {
    /// How far along the ray that is.
    pub distance: f32,
    /// The sphere, where it is in its buffer.
    pub sphere: &'a Sphere,
}

impl Sphere {
    fn hit(&self, ray: &Ray) -> Option<Hit<'_>> {
        let towards = self.centre - ray.origin;
        let middle = towards.dot(ray.direction);
        let square =
            self.radius * self.radius - (towards - ray.direction * middle).length_squared();
        let half = (square > 0.0).then(|| square.sqrt())?;
        let distance = [middle - half, middle + half]
            .into_iter()
            .find(|it| *it > GAP)?;
        Some(Hit {
            distance,
            sphere: self,
        })
    }
}

impl Node {
    fn is_crossed_by(&self, ray: &Ray, reach: f32) -> bool {
        let [a, b] = [self.min, self.max].map(|corner| (corner - ray.origin) / ray.direction);
        a.min(b).max_element().max(0.0) <= a.max(b).min_element().min(reach)
    }
}

impl<'a> Scene<'a> {
    /// The first sphere in the way of `ray`.
    pub fn hit(self, ray: &Ray) -> Option<Hit<'a>> {
        let (mut open, mut nearest) = (ArrayVec::<&Node, 16>::new(), None::<Hit<'a>>);
        open.push(self.nodes.first()?);
        while let Some(node) = open.pop() {
            if !node.is_crossed_by(ray, nearest.as_ref().map_or(f32::MAX, |it| it.distance)) {
                continue;
            }
            let first = node.first as usize;
            if node.count == 0 {
                open.extend(&self.nodes[first..first + 2]);
                continue;
            }
            let spheres = self.spheres[first..][..node.count as usize].iter();
            let hits = spheres.filter_map(|sphere| sphere.hit(ray)).chain(nearest);
            nearest = hits.min_by(|a, b| a.distance.total_cmp(&b.distance));
        }
        nearest
    }
}
