//! Writes the `types` module.

use super::layout::{glam_struct, rust_align};
use super::text::{Case, Scope, Source, code, emit, member};
use super::types::{Body, Definition, HostField, Types, stand_in};
use crate::{Scalar, Type};

pub(super) fn write(out: &mut Source, types: &Types) {
    out.lines(
        "/// The shader's structs, laid out as the shader has them.
        pub mod types {
        use super::rt;
        ",
    );
    for (name, definition) in &types.definitions {
        match &definition.body {
            Body::Fields(fields) => generated(out, name, definition, fields),
            Body::Mapped { path, ty, in_array } => {
                let sizes = match *in_array || lacks_names(ty) {
                    true => format!("{0}..={0}", definition.size),
                    false => format!("{}..=usize::MAX", ty.size()),
                };
                let shader_name = code(&definition.shader_name);
                emit!(out, "/// The host's own type for {shader_name}.");
                emit!(out, "pub type {name} = {path};\n\nrt::shared_struct! {{");
                emit!(out, "{name} as {path:?}, size {sizes};");
                assertions(out, ty, "", 0);
                out.lines("}\n");
            }
        }
    }
    out.lines("}\n");
}

/// A field of a generated struct, or the padding after one.
struct Member<'a> {
    name: String,
    ty: String,
    offset: u32,
    size: u32,
    field: Option<&'a HostField>,
}

fn members(fields: &[HostField], size: u32) -> Vec<Member<'_>> {
    let mut scope = Scope::default();
    let mut members = Vec::new();
    for (index, field) in fields.iter().enumerate() {
        members.push(Member {
            name: match &*field.name {
                "" => scope.name(Case::Snake, &index.to_string(), "field"),
                name => scope.name(Case::Snake, name, "field"),
            },
            ty: field.host.local(),
            offset: field.offset,
            size: field.host.size,
            field: Some(field),
        });
    }
    let ends = fields.iter().map(|field| field.offset + field.host.size);
    let starts = fields.iter().map(|field| field.offset).chain([size]);
    for (offset, next) in [0].into_iter().chain(ends).zip(starts) {
        if next > offset {
            members.push(Member {
                name: scope.name(Case::Snake, &format!("_pad{offset}"), ""),
                ty: format!("[u8; {}]", next - offset),
                offset,
                size: next - offset,
                field: None,
            });
        }
    }
    members.sort_by_key(|member| member.offset);
    members
}

fn generated(out: &mut Source, name: &str, definition: &Definition, fields: &[HostField]) {
    let (size, members) = (definition.size, members(fields, definition.size));
    let foreign = fields.iter().any(|field| field.host.foreign);
    let derives = if foreign { "" } else { ", Debug, PartialEq" };
    emit!(out, "/// {}: {size} bytes.", code(&definition.shader_name));
    emit!(
        out,
        "#[repr(C)]\n#[derive(Clone, Copy{derives})]\npub struct {name} {{"
    );
    for member in &members {
        let offset = member.offset;
        match member.field {
            Some(field) => emit!(out, "/// {} at offset {offset}.", code(&field.shader_type)),
            None => out.lines("/// Padding."),
        }
        emit!(out, "pub {}: {},", member.name, member.ty);
    }
    out.lines("}\n");

    emit!(
        out,
        "impl {name} {{\n/// A value whose padding is zero.\npub const fn new("
    );
    for member in members.iter().filter(|member| member.field.is_some()) {
        emit!(out, "{}: {},", member.name, member.ty);
    }
    out.lines(") -> Self {\nSelf {");
    for member in &members {
        match member.field {
            Some(_) => emit!(out, "{},", member.name),
            None => emit!(out, "{}: [0; {}],", member.name, member.size),
        }
    }
    out.lines("}\n}\n}\n");

    out.lines("rt::plain_struct! {");
    emit!(out, "{name}, size {size};");
    for member in &members {
        let (offset, size) = (member.offset, member.size);
        emit!(out, "{}: offset {offset}, size {size};", member.name);
    }
    out.lines("}\n");
}

/// rust-gpu records no field names for a pair of numbers that has an empty third field, so only
/// the size of such a struct can be checked.
fn lacks_names(ty: &Type) -> bool {
    matches!(ty, Type::Struct { fields, .. } if fields.iter().any(|field| field.name.is_empty()))
}

/// What a host makes this number, vector or matrix of.
fn number(ty: &Type) -> Option<Scalar> {
    match ty {
        Type::Scalar { scalar } | Type::Vector { scalar, .. } | Type::Matrix { scalar, .. } => {
            Some(stand_in(*scalar))
        }
        _ => glam_struct(ty).map(|known| known.scalar),
    }
}

/// Lists every number, vector and array inside the shader's type, for the host's to be checked.
fn assertions(out: &mut Source, ty: &Type, path: &str, offset: u32) {
    match ty {
        _ if ty.is_empty() => {}
        _ if lacks_names(ty) && path.is_empty() => {}
        // On the host, some of glam's types have no fields to name.
        Type::Struct { fields, .. } if glam_struct(ty).is_none() && !lacks_names(ty) => {
            for field in fields {
                if let Some(member) = member(&field.name) {
                    let path = format!("{path}.{member}");
                    assertions(out, &field.ty, &path, offset + field.offset);
                }
            }
        }
        _ => {
            let size = glam_struct(ty).map_or(ty.size(), |known| known.size());
            // A vector of three may be a `Vec3A`, whose padding SPIR-V does not show.
            let most = match ty {
                Type::Vector { scalar, length: 3 } => size + scalar.size(),
                _ if lacks_names(ty) => size.next_multiple_of(rust_align(ty)),
                _ => size,
            };
            let number = number(ty).map_or(String::new(), |number| format!(", of \"{number}\""));
            emit!(
                out,
                "({path}): offset {offset}, size {size}..={most}{number};"
            );
            if let Type::Array { element, .. } = ty {
                assertions(out, element, &format!("{path}[0]"), offset);
            }
        }
    }
}
