//! What random programs are made of.
//!
//! In a template, `$u32` is an expression of that type, `$T` one of the template's own type, `$I` one of
//! any integer type and `$F` one of any float type. `$A` and `$B` have the types that the program chose for
//! its fields. `T`, `A` and `B` after a `%` are the names of those types. `&u32` is a variable that may be
//! assigned. `@u32` declares a variable for the next `$block`, or `$body` of a loop. `#` is a number of its own.
//!
//! Every result is exact, so floats are computed only where no rounding happens.

/// The types that a program may declare, by name.
pub const DECLARATIONS: [(&str, &str); 7] = [
    (
        "Record",
        "#[derive(Clone, Copy)]\nstruct Record { a: %A, b: %B, row: [u32; 3] }",
    ),
    (
        "Mode",
        "#[derive(Clone, Copy, PartialEq)]\n#[repr(u32)]\nenum Mode { Off, Low = 5, High = 0x8000_0000 }",
    ),
    (
        "Shape",
        "#[derive(Clone, Copy)]\n#[repr(u32)]\nenum Shape { Dot, Line(u32), Ring(i32) }",
    ),
    ("Maybe", "type Maybe = Option<u32>;"),
    ("Row", "type Row = [%A; 4];"),
    ("Both", "type Both = (%A, %B);"),
    ("UVec3", ""),
];

/// For any type.
pub const ANY: &[&str] = &[
    "(if $bool { $T } else { $T })",
    "(match $u32 & 7 { 0 => $T, 1 | 5 => $T, _ => $T })",
];

pub const INTEGER: &[&str] = &[
    "($T + $T)",
    "($T - $T)",
    "($T * $T)",
    "$T.wrapping_add($T)",
    "$T.wrapping_sub($T)",
    "$T.wrapping_mul($T)",
    "$T.wrapping_neg()",
    "($T / ($T | 1))",
    "($T % ($T | 1))",
    "($T % $T)",
    "$T.rem_euclid($T & 63 | 2)",
    "$T.checked_div($T).unwrap_or($T)",
    "$T.checked_add($T).unwrap_or($T)",
    "$T.checked_sub($T).unwrap_or($T)",
    "($T & $T)",
    "($T | $T)",
    "($T ^ $T)",
    "(!$T)",
    "($T << ($u32 & 7))",
    "($T >> ($I & 7))",
    "$T.wrapping_shl($u32)",
    "$T.wrapping_shr($u32)",
    "$T.rotate_left($u32)",
    "$T.rotate_right($u32)",
    "$T.swap_bytes()",
    "$T.reverse_bits()",
    "$T.min($T)",
    "$T.max($T)",
    "($I as %T)",
    "($I as %T)",
    "($F as %T)",
    "($bool as %T)",
    "($I.leading_zeros() as %T)",
    "($I.trailing_zeros() as %T)",
    "($I.count_ones() as %T)",
    "($T.abs_diff($T) as %T)",
    "(match $T { 0 => $T, 1..=9 => $T, %T::MAX => $T, x if x & 1 == 0 => x, _ => $T })",
    "({ let y = $T; let f = move |x: %T| x ^ y; f($T).wrapping_add(f(3)) })",
];

pub const FLOAT: &[&str] = &[
    "($I as %T)",
    "($F as %T)",
    "(-$T)",
    "$T.abs()",
    "$T.floor()",
    "$T.ceil()",
    "$T.round()",
    "$T.trunc()",
    "$T.min($T)",
    "Float::max($T, $T)",
    "(($u32 & 255) as %T * 0.25 - ($u32 & 63) as %T)",
    "((($u32 & 15) as %T - 7.0).powi(($u32 & 3) as i32))",
    "((($u32 & 255) as %T - 99.0) % (($u32 & 7) as %T))",
];

pub const BOOL: &[&str] = &[
    "($u32 & 1 == 0)",
    "($u32 & 6 != 0)",
    "($A < $A)",
    "($A >= $A)",
    "($A == $A)",
    "($B > $B)",
    "($B <= $B)",
    "($B != $B)",
    "($bool && $bool)",
    "($bool || $bool)",
    "($bool ^ $bool)",
    "(!$bool)",
    "$F.is_nan()",
    "$F.is_finite()",
    "$A.overflowing_add($A).1",
    "$A.overflowing_sub($A).1",
];

/// Each type with an expression of it. `A` and `B` stand for the program's choice.
pub const OTHERS: &[(&str, &str)] = &[
    ("Record", "(Record { a: $A, b: $B, row: [$u32, $u32, 7] })"),
    ("Record", "(Record { a: $A, ..$Record })"),
    ("A", "$Record.a"),
    ("B", "$Record.b"),
    ("u32", "$Record.row[($u32 % 3) as usize]"),
    ("Mode", "(if $bool { Mode::High } else { Mode::Low })"),
    ("u32", "($Mode as u32)"),
    ("bool", "($Mode == $Mode)"),
    ("Shape", "Shape::Line($u32)"),
    ("Shape", "Shape::Ring($I as i32)"),
    (
        "u32",
        "(match $Shape { Shape::Dot => $u32, Shape::Line(x) => x, Shape::Ring(x) => (x >> 3) as u32 })",
    ),
    ("Maybe", "Some($u32)"),
    ("Maybe", "$u32.checked_sub($u32)"),
    ("Maybe", "$Maybe.map(|x| x >> 1)"),
    ("Maybe", "$Maybe.or($Maybe)"),
    ("u32", "$Maybe.unwrap_or($u32)"),
    ("u32", "$Maybe.or($u32.checked_sub(1)).unwrap()"),
    ("bool", "$Maybe.is_some()"),
    ("Row", "[$A, $A, 1, 2]"),
    ("Row", "[$A; 4]"),
    ("A", "$Row[($u32 & 3) as usize]"),
    ("A", "$Row[($u32 % 17 / 4) as usize]"),
    ("Both", "($A, $B)"),
    ("A", "$Both.0"),
    ("B", "$Both.1"),
    ("UVec3", "UVec3::new($u32, $u32, 3)"),
    ("UVec3", "($UVec3 ^ $UVec3)"),
    ("UVec3", "($UVec3 >> ($u32 & 31))"),
    ("UVec3", "$UVec3.min($UVec3)"),
    ("u32", "$UVec3.y"),
];

pub const SIMPLE_STATEMENTS: &[&str] = &[
    "&u32 ^= $u32;",
    "&u32 = $u32;",
    "&A = $A;",
    "&B = $B;",
    "&bool = $bool;",
    "&Record = $Record;",
    "&Record.b = $B;",
    "&Record.row[($u32 % 3) as usize] = $u32;",
    "&Mode = $Mode;",
    "&Shape = $Shape;",
    "&Maybe = $Maybe;",
    "&Row[($u32 & 3) as usize] = $A;",
    "&Row = $Row;",
    "&Both.0 = $A;",
    "&UVec3 = $UVec3;",
    "&UVec3.z = $u32;",
    "assert!($u32 % 13 != 5);",
];

pub const COMPOUND_STATEMENTS: &[&str] = &[
    "if $bool {\n$block}",
    "if $bool {\n$block} else {\n$block}",
    "if $bool {\n$block} else if $bool {\n$block}",
    "if $u32 % 11 == 2 {\n$block panic!();\n}",
    "match $A {\n0 | 3 => {\n$block}\n1 => {}\n7 => {\n$block}\n_ => {\n$block}\n}",
    "match $Shape {\nShape::Line(@u32) => {\n$block}\nShape::Dot => {\n$block}\n_ => {}\n}",
    "match $Mode {\nMode::Off => {}\nMode::Low => {\n$block}\nMode::High => {\n$block}\n}",
    "if let Some(@u32) = $Maybe {\n$block}",
    "'l#: for @u32 in 0..$u32 % 4 {\n$body}",
    "'l#: for @u32 in (1..$u32 % 5).rev() {\n$body}",
    "'l#: for @i32 in (-2..=$I as i32 % 4).step_by(2) {\n$body}",
    "{\nlet mut n# = 0u32;\n'l#: while n# < 3 && $bool {\nn# += 1;\n$body}\n}",
    "{\nlet mut n# = 0u32;\nif $bool { &u32 = $u32; }\n'l#: loop {\nn# += 1;\nif n# > 3 { break; }\n$body}\n}",
];

/// Every thread of a workgroup reaches these barriers, unless it panics.
pub const BARRIERS: &[&str] = &[
    "barrier();",
    "if group == 0 {\n$block barrier();\n}",
    "for @u32 in 0..group + 1 {\n$block barrier();\n$block}",
];
