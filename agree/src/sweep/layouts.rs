//! Cases that read and write a type in each kind of memory.

use crate::case::{Case, Entry, Precision, Tier};
use crate::inputs::Values;
use crate::types::{Scalar, Type};

/// No type here is larger.
const WORDS: usize = 64;

/// Each struct's name, alignment and fields. One may use those before it.
const STRUCTS: &[(&str, u32, &str)] = &[
    ("Padded", 16, "u32"),
    ("Gap", 4, "u32, Padded"),
    ("Tail", 4, "Padded, u32"),
    ("BeforeVec3A", 4, "f32, Vec3A"),
    ("AfterVec3A", 4, "Vec3A, f32"),
    ("BeforeMat2", 4, "f32, Mat2"),
    ("Transform", 4, "Affine2"),
    ("Plain", 4, "u32"),
    ("Both", 4, "[Plain; 4], [Padded; 2], Plain"),
    ("Pair", 8, "f32"),
    ("Pairs", 4, "u32, Pair, Pair"),
    ("Wide", 64, "Vec2, i32"),
    ("Deep", 4, "u32, Wide, [Gap; 2]"),
    ("Packed", 16, "Vec3, f32, Vec2"),
    ("Grid", 4, "[[Padded; 2]; 3], u32"),
    ("Rows", 4, "[[f32; 3]; 2], Vec4"),
    ("Vectors", 4, "[Vec3A; 2], UVec2"),
    ("Matrices", 4, "f32, Mat3A, Mat4, [Mat2; 2]"),
    ("Pose", 32, "Quat, Affine3A, f32"),
    ("Long", 4, "u32, u64, f64, i32"),
    ("Short", 8, "u8, u16, i8"),
];

/// Those that exceed the 64 bytes of push constants.
const LARGE: [&str; 4] = ["Deep", "Grid", "Matrices", "Pose"];

const ENUMS: &str = "
    #[derive(Clone, Copy)] #[repr(u32)] pub enum Flag { Off, On }
    #[derive(Clone, Copy)] #[repr(u32)] pub enum Number { Unsigned(u32), Signed(i32) }
    #[derive(Clone, Copy)] #[repr(u32)] pub enum Uneven { Short(u32), Long([u32; 5]) }
    #[derive(Clone, Copy)] #[repr(C)] pub struct Holder { pub first: u32, pub inner: Uneven, pub last: u32 }
    #[derive(Clone, Copy)] #[repr(C)] pub struct Tagged { pub flag: Flag, pub number: Number, pub last: u32 }";

/// What is done with each type, as a name, the entry point's memory, and its body.
#[rustfmt::skip]
const USES: [(&str, Memory, &str); 8] = [
    ("storage", Memory::Storage, "let v = &input[t]; let o = &mut output[t]; WRITE"),
    ("loaded", Memory::Storage, "let v = input[t]; let o = &mut output[t]; WRITE"),
    ("copied", Memory::Copy, "COPY"),
    ("made", Memory::Make, "let i = &input[t]; let v = READ; MAKE"),
    ("uniform", Memory::Uniform, "let v = input; let o = &mut output[t]; WRITE"),
    ("uniform array", Memory::UniformArray, "let v = &input[t % 4]; let o = &mut output[t]; WRITE"),
    ("push constant", Memory::PushConstant, "let v = input; let o = &mut output[t]; WRITE"),
    ("workgroup", Memory::Storage, "shared[t] = input[t]; barrier(); let v = &shared[t]; let o = &mut output[t]; WRITE"),
];

#[derive(Clone, Copy)]
pub(super) enum Memory {
    Storage,
    /// From a buffer of the type to another.
    Copy,
    /// From words to a buffer of the type.
    Make,
    Uniform,
    UniformArray,
    PushConstant,
}

pub(super) fn cases() -> Vec<Case> {
    let (mut declarations, mut types, mut cases) = (String::new(), Vec::new(), Vec::new());
    for (name, align, fields) in STRUCTS {
        let fields = crate::types::split(fields);
        let list = String::from_iter(
            fields
                .iter()
                .enumerate()
                .map(|(index, ty)| format!("pub f{index}: {ty}, ")),
        );
        declarations += &format!(
            "#[derive(Clone, Copy)] #[repr(C, align({align}))] pub struct {name} {{ {list} }} "
        );
        let parts = (fields.iter().enumerate())
            .filter_map(|(index, ty)| Some((format!(".f{index}"), parse(ty, &types)?)));
        let ty = Type::record(&format!("{name} {{"), "}", parts.collect());
        cases.extend(
            USES.iter()
                .filter_map(|usage| of_struct(name, &ty, &declarations, usage)),
        );
        types.push((*name, ty));
    }
    for name in ["Vec3A", "Mat2", "Mat3A", "Mat4", "Affine2", "Affine3A"] {
        cases.extend(
            USES.iter()
                .filter_map(|usage| of_struct(name, &Type::parse(name)?, "", usage)),
        );
    }
    cases.extend(of_enums());
    cases
}

/// Those that have been wrong, and the atomics that have.
pub(super) fn faults() -> Vec<Case> {
    const NAMES: [&str; 9] = [
        "Gap: storage",
        "Padded: uniform array",
        "Tail: uniform",
        "AfterVec3A: push constant",
        "BeforeMat2: made",
        "Affine2: copied",
        "Both: workgroup",
        "Uneven: copied",
        "Holder: copied",
    ];
    let mut cases = cases();
    cases.retain(|it| NAMES.contains(&it.name.as_str()));
    let atomics = "let o = &mut output[t][0];
        #[cfg(not(target_arch = \"spirv\"))] { if input[t] == 1 { *o = 7; } output[t][1] = UNWRITTEN + input[t]; }
        #[cfg(target_arch = \"spirv\")] unsafe {
            let read = spirv_std::arch::atomic_load::<_, 5, 0>(&input[t]);
            let old = spirv_std::arch::atomic_compare_exchange::<_, 5, 0, 0>(o, 7, UNWRITTEN + read - 1);
            output[t][1] = old + read;
        }";
    cases.push(case(
        "u32",
        "atomics",
        "",
        Memory::Storage,
        atomics,
        Values::Tags,
    ));
    cases
}

/// A type that may use the `known` structs.
fn parse(text: &str, known: &[(&str, Type)]) -> Option<Type> {
    let array = text
        .strip_prefix('[')
        .and_then(|it| it.strip_suffix(']')?.rsplit_once("; "));
    match (array, known.iter().find(|(name, _)| *name == text)) {
        (Some((element, length)), _) => {
            Some(Type::array(&parse(element, known)?, length.parse().ok()?))
        }
        (_, Some((_, ty))) => Some(ty.clone()),
        _ => Type::parse(text),
    }
}

fn of_struct(
    name: &str,
    ty: &Type,
    items: &str,
    (usage, memory, body): &(&str, Memory, &str),
) -> Option<Case> {
    // The CPU copies field by field, so that it leaves the padding alone.
    let assign = |from: &str| {
        let leaves = ty
            .leaves()
            .into_iter()
            .map(|leaf| format!("output[t]{leaf} = {from}{leaf}; "));
        format!(
            "#[cfg(target_arch = \"spirv\")] {{ output[t] = {from}; }} #[cfg(not(target_arch = \"spirv\"))] {{ {} }}",
            String::from_iter(leaves)
        )
    };
    if matches!(memory, Memory::PushConstant) && LARGE.contains(&name) {
        return None;
    }
    let mut scalars = Vec::new();
    let body = (body.replace("WRITE", &ty.write("v", &mut scalars)))
        .replace("READ", &ty.read(&mut Vec::new())?)
        .replace("COPY", &assign("input[t]"))
        .replace("MAKE", &assign("v"));
    Some(Case {
        tier: scalars.iter().map(|it| Tier::of(*it)).max()?,
        ..case(name, usage, items, *memory, &body, Values::Moderate)
    })
}

fn of_enums() -> Vec<Case> {
    let number = |it: &str| {
        format!("match {it} {{ Number::Unsigned(x) => x + 2, Number::Signed(x) => x as u32 + 4 }}")
    };
    let make = "let i = &input[t]; let number = if i[0] == 0 { Number::Unsigned(i[1]) } else { Number::Signed(i[2] as i32) };";
    let reads = [
        ("Flag", "o[0] = *v as u32;".to_owned()),
        (
            "Option<u32>",
            "o[0] = match *v { Some(x) => x, None => 9 };".to_owned(),
        ),
        ("Number", format!("o[0] = {};", number("*v"))),
        (
            "Tagged",
            format!(
                "o[0] = v.flag as u32; o[1] = {}; o[2] = v.last;",
                number("v.number")
            ),
        ),
        (
            "Holder",
            "o[0] = v.first; o[1] = v.last; if let Uneven::Short(x) = v.inner { o[2] = x; }"
                .to_owned(),
        ),
    ];
    let mut cases = Vec::new();
    let mut add = |ty: &str, usage: &str, memory, body: &str| {
        cases.push(case(ty, usage, ENUMS, memory, body, Values::Tags))
    };
    for (ty, read) in reads {
        for (usage, memory, body) in USES
            .iter()
            .filter(|it| it.2.contains("WRITE") && it.0 != "loaded")
        {
            add(ty, usage, *memory, &body.replace("WRITE", &read));
        }
    }
    for ty in [
        "Flag",
        "Number",
        "Uneven",
        "Holder",
        "Tagged",
        "[Uneven; 2]",
    ] {
        add(ty, "copied", Memory::Copy, "output[t] = input[t];");
    }
    add(
        "Number",
        "made",
        Memory::Make,
        &format!("{make} output[t] = number;"),
    );
    add(
        "Tagged",
        "made",
        Memory::Make,
        &format!("{make} output[t] = Tagged {{ flag: Flag::On, number, last: i[3] }};"),
    );
    cases
}

/// A case in which the thread `t` runs `body`.
pub(super) fn case(
    ty: &str,
    usage: &str,
    items: &str,
    memory: Memory,
    body: &str,
    values: Values,
) -> Case {
    const STORAGE: &str = "storage_buffer, descriptor_set = 0, binding = 0";
    const UNIFORM: &str = "uniform, descriptor_set = 0, binding = 2";
    let (class, input, output) = match memory {
        Memory::Storage => (STORAGE, "[T]", "Out"),
        Memory::Copy => (STORAGE, "[T]", "T"),
        Memory::Make => (STORAGE, "[In]", "T"),
        Memory::Uniform => (UNIFORM, "T", "Out"),
        Memory::UniformArray => (UNIFORM, "[T; 4]", "Out"),
        Memory::PushConstant => ("push_constant", "T", "Out"),
    };
    let view = if class == STORAGE {
        "cpu::view(input)"
    } else {
        "&cpu::view(input)[0]"
    };
    let (shared, memory) = match body.contains("shared") {
        true => (
            "#[spirv(workgroup)] shared: &mut [T; 64]",
            "&mut [cpu::view(input)[0]; 64]",
        ),
        false => ("", ""),
    };
    let source = format!(
        "{items} pub type T = {ty};
        #[spirv(compute(threads(64)))]
        pub fn main(
            #[spirv(local_invocation_id)] lane: UVec3,
            #[spirv({class})] input: &{input},
            #[spirv(storage_buffer, descriptor_set = 0, binding = 1)] output: &mut [{output}],
            {shared}
        ) {{ let t = lane.x as usize; {body} }}
        #[cfg(not(target_arch = \"spirv\"))]
        pub fn cpu(t: usize, input: &[u32], output: &mut [u32]) {{
            main(UVec3::splat(t as u32), {view}, cpu::view_mut(output), {memory})
        }}"
    );
    Case {
        name: format!("{ty}: {usage}"),
        source,
        entry: Entry::Own,
        tier: Tier::Web,
        inputs: vec![Scalar::Float(32); WORDS],
        values,
        outputs: vec![Scalar::Unsigned(32); WORDS],
        precision: if output == "T" {
            Precision::WhereWritten
        } else {
            Precision::Exact
        },
    }
}
