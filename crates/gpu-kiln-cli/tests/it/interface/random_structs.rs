//! Writes a shader with randomly shaped structs, and a host that passes every field through it.

use std::fmt::Write;

const SCALARS: &[&str] = &[
    "u8", "i8", "u16", "i16", "u32", "i32", "f32", "u64", "i64", "f64",
];
/// glam's types, with the type and the paths of the numbers in each.
const COMPOSITES: &[(&str, &str, &[&str])] = &[
    ("Vec2", "f32", &[".x", ".y"]),
    ("Vec3", "f32", &[".x", ".y", ".z"]),
    ("Vec3A", "f32", &[".x", ".y", ".z"]),
    ("Vec4", "f32", &[".x", ".y", ".z", ".w"]),
    ("UVec3", "u32", &[".x", ".y", ".z"]),
    ("IVec4", "i32", &[".x", ".y", ".z", ".w"]),
    ("DVec2", "f64", &[".x", ".y"]),
    ("Mat2", "f32", &[".x_axis.x", ".y_axis.y"]),
    ("Mat3", "f32", &[".x_axis.x", ".y_axis.z", ".z_axis.z"]),
    ("Mat3A", "f32", &[".x_axis.x", ".y_axis.z", ".z_axis.z"]),
    ("Mat4", "f32", &[".x_axis.x", ".z_axis.y", ".w_axis.w"]),
];
const FIELDS: &[&str] = &["a", "r#type", "b", "r#fn", "größe", "c"];

/// A type, and the path and type of each number inside it.
#[derive(Clone)]
struct Shape {
    name: String,
    numbers: Vec<(String, &'static str)>,
}

impl Shape {
    fn within(&self, step: String) -> impl Iterator<Item = (String, &'static str)> {
        let numbers = self.numbers.iter();
        numbers.map(move |(path, ty)| (format!("{step}{path}"), *ty))
    }
}

/// The shader's source, and a block of the host's that uses `vulkan` and `shader`.
pub fn sources(seed: u64, count: usize) -> (String, String) {
    let mut random = fastrand::Rng::with_seed(seed);
    let mut shader = String::from("#![no_std]\nuse spirv_std::{glam::*, spirv};\n");
    let mut host = String::from("{\n");
    let mut structs = Vec::new();
    for index in 0..count {
        let name = format!("S{index}");
        let layouts = ["#[repr(C)]", "#[repr(C)]", "#[repr(C, align(32))]", ""];
        let layout = layouts[random.usize(..layouts.len())];
        writeln!(shader, "{layout} pub struct {name} {{").unwrap();
        let mut numbers = Vec::new();
        for field in &FIELDS[..random.usize(2..=FIELDS.len())] {
            let shape = field_type(&mut random, &structs);
            writeln!(shader, "    {field}: {},", shape.name).unwrap();
            numbers.extend(shape.within(format!(".{field}")));
        }
        // The compiler leaves the fields of a pair unnamed if the struct has an empty third.
        if numbers.len() > 2 && random.u8(..8) == 0 {
            shader += "    _marker: core::marker::PhantomData<u8>,\n";
        }
        shader += "}\n";
        let shape = Shape { name, numbers };
        shader += &entry_point(&shape);
        host += &check(&shape);
        structs.push(shape);
    }
    (shader, host + "}\n")
}

fn field_type(random: &mut fastrand::Rng, structs: &[Shape]) -> Shape {
    let small = structs.iter().filter(|shape| shape.numbers.len() <= 12);
    let small: Vec<_> = small.collect();
    match random.u8(..10) {
        0..2 if !small.is_empty() => small[random.usize(..small.len())].clone(),
        2..4 => {
            let (element, length) = (field_type(random, structs), random.usize(1..=3));
            let numbers = (0..length).flat_map(|index| element.within(format!("[{index}]")));
            Shape {
                name: format!("[{}; {length}]", element.name),
                numbers: numbers.collect(),
            }
        }
        4..6 => {
            let (name, ty, paths) = COMPOSITES[random.usize(..COMPOSITES.len())];
            Shape {
                name: name.into(),
                numbers: paths.iter().map(|path| (path.to_string(), ty)).collect(),
            }
        }
        _ => {
            let ty = SCALARS[random.usize(..SCALARS.len())];
            Shape {
                name: ty.into(),
                numbers: vec![(String::new(), ty)],
            }
        }
    }
}

/// Reports each number that it is given, and then overwrites it.
fn entry_point(Shape { name, numbers }: &Shape) -> String {
    let mut text = format!(
        "#[spirv(compute(threads(1)))]
        pub fn {}(
            #[spirv(storage_buffer, descriptor_set = 1, binding = 0)] values: &mut [{name}],
            #[spirv(storage_buffer, descriptor_set = 1, binding = 1)] seen: &mut [u32],
            #[spirv(push_constant)] index: &u32,
        ) {{
            let value = &mut values[*index as usize];\n",
        name.to_lowercase()
    );
    for (index, (path, ty)) in numbers.iter().enumerate() {
        let (_, answer) = values(index);
        writeln!(
            text,
            "seen[{index}] = value{path} as u32; value{path} = {answer}{ty};"
        )
        .unwrap();
    }
    text + "}\n"
}

fn check(Shape { name, numbers }: &Shape) -> String {
    let (mut fill, mut compare) = (String::new(), String::new());
    for (index, (path, ty)) in numbers.iter().enumerate() {
        let (question, answer) = values(index);
        writeln!(fill, "values[1]{path} = {question}{ty};").unwrap();
        let found = format!("(seen[{index}], values[1]{path})");
        writeln!(
            compare,
            "assert_eq!({found}, ({question}, {answer}{ty}), \"{name}{path}\");"
        )
        .unwrap();
    }
    format!(
        "let (mut values, mut seen) = ([shader::types::{name}::default(); 3], [0_u32; {}]);
        {fill}
        vulkan.run(&shader::SHADER, &shader::pipelines::{}::LAYOUT, 1, &mut values, &mut seen);
        {compare}
        assert_eq!([values[0], values[2]], [Default::default(); 2]);\n",
        numbers.len(),
        name.to_lowercase()
    )
}

/// What the host writes to a number, and what the shader writes. Both fit in an `i8`.
fn values(index: usize) -> (usize, usize) {
    (1 + index % 127, 127 - index % 113)
}
