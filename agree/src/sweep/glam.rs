//! A case for each method of glam's types whose parameters and result a case can have.
//!
//! The signatures are read from glam's source, so a new version brings its new methods.

use crate::case::{Case, Precision};
use crate::inputs::Values;
use crate::types::{Scalar, Type, split};
use anyhow::Result;
use std::path::Path;

/// The folders below `src`, and the types in each. A type's file has its name.
const TYPES: [(&str, &str); 5] = [
    ("f32", "Vec2 Vec3 Mat3 Affine2 Affine3A"),
    ("f32/scalar", "Vec3A Vec4 Mat2 Mat3A Mat4 Quat"),
    ("f64", "DVec3 DQuat"),
    ("i32", "IVec2 IVec3 IVec4"),
    ("u32", "UVec2 UVec3 UVec4"),
];

/// The methods that only compare, round, cast or move floats, by the start of their names.
const EXACT: &str = "abs as_ ceil cmp col copysign extend floor from_array from_cols from_xyzw is_finite is_nan \
    is_negative new round row select signum splat to_array to_cols transpose trunc with_";

/// The vectors for which glam has other code on the CPU. Its `%` floors there, and its rounding loses the
/// sign of a zero.
const HAS_SIMD: [&str; 2] = ["Vec3A", "Vec4"];

pub(super) fn cases(glam: &Path) -> Result<Vec<Case>> {
    let mut cases = Vec::new();
    for (folder, ty) in TYPES
        .iter()
        .flat_map(|(folder, all)| all.split(' ').map(move |ty| (folder, ty)))
    {
        let source =
            fs_err::read_to_string(glam.join(format!("src/{folder}/{}.rs", ty.to_lowercase())))?;
        let source = source
            .replace("pub const fn ", "pub fn ")
            .replace("Self", ty);
        let signatures = source
            .split("\n    pub fn ")
            .skip(1)
            .filter_map(|it| it.split(" {").next());
        cases.extend(signatures.filter_map(|signature| of_method(ty, signature)));

        let operators = match ty {
            _ if HAS_SIMD.contains(&ty) => "a + b;a - b;a * b;a / b",
            _ if ty.contains("Vec") => "a + b;a - b;a * b;a / b;a % b",
            _ if ty.contains("Affine") => "a * b",
            _ => "a + b;a - b;a * b",
        };
        let own = Vec::from_iter(Type::parse(ty).into_iter().cycle().take(2));
        let case = |it: &str| Case::of_expression(format!("{ty}: {it}"), &own, own.first()?, it);
        cases.extend(operators.split(';').filter_map(case).map(approximate));
    }
    Ok(cases)
}

fn of_method(ty: &str, signature: &str) -> Option<Case> {
    let (name, rest) = signature.split_once('(')?;
    let (list, result) = rest.split_once(") -> ")?;
    let (mut parameters, mut arguments) = (Vec::new(), Vec::new());
    for (parameter, variable) in split(list).into_iter().zip('a'..='h') {
        let own = parameter.replace("self", &format!("self: {ty}"));
        let is_borrowed = own.contains('&');
        parameters.push(Type::parse(
            own.split_once(": ")?.1.trim_start_matches('&'),
        )?);
        arguments.push(format!("{}{variable}", if is_borrowed { "&" } else { "" }));
    }
    let call = format!("{ty}::{name}({})", arguments.join(", "));
    let case = Case::of_expression(
        format!("{ty}::{name}"),
        &parameters,
        &Type::parse(result)?,
        &call,
    )?;
    let is_exact = EXACT.split(' ').any(|start| name.starts_with(start))
        && name != "abs_diff_eq"
        && !name.contains("_mul_");
    let has_floats = case.inputs.iter().any(|it| matches!(it, Scalar::Float(_)));
    let rounds = ["round", "floor", "ceil", "trunc"].contains(&name);
    Some(match case {
        case if has_floats && !is_exact => approximate(case),
        case if rounds && HAS_SIMD.contains(&ty) => Case {
            precision: Precision::BUT_FOR_ZEROS,
            ..case
        },
        case => case,
    })
}

/// A formula may be reordered and fused, so it gets inputs for which that changes little. A sine may be
/// off by 2^-11, before it is multiplied by two inputs.
fn approximate(case: Case) -> Case {
    let precision = Precision::Within {
        relative: 2e-3,
        absolute: 8e-3,
    };
    Case {
        values: Values::Tame,
        precision,
        ..case
    }
}
