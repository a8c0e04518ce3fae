//! Chooses a host type for each of the shader's.

use std::collections::{BTreeSet, HashMap};

use super::layout::{GlamStruct, Sizes, glam_struct, glam_type, rust_align};
use super::text::{Case, Scope};
use crate::{BindingOptions, Error, Field, Interface, Scalar, Type};

/// The host types of one shader.
pub(super) struct Types<'a> {
    options: &'a BindingOptions,
    sizes: Sizes<'a>,
    /// For each short name, how many of the shader's structs would have it.
    short_names: HashMap<String, usize>,
    scope: Scope,
    /// The shader's name for each struct in `options.types`, and the host type's path.
    mapped: HashMap<&'a str, &'a str>,
    index: HashMap<Definition, usize>,
    pub definitions: Vec<(String, Definition)>,
}

/// A struct in the generated `types` module.
#[derive(Clone, PartialEq, Eq, Hash)]
pub(super) struct Definition {
    pub shader_name: String,
    pub size: u32,
    pub body: Body,
}

#[derive(Clone, PartialEq, Eq, Hash)]
pub(super) enum Body {
    Fields(Vec<HostField>),
    /// The user's own type.
    Mapped {
        path: String,
        ty: Type,
        /// Whether it is an array's element, so that its size is known.
        in_array: bool,
    },
}

#[derive(Clone, PartialEq, Eq, Hash)]
pub(super) struct HostField {
    pub name: String,
    pub shader_type: String,
    pub offset: u32,
    pub host: Host,
}

/// A type as the host writes it. `$` stands for the path to the `types` module.
#[derive(Clone, PartialEq, Eq, Hash)]
pub(super) struct Host {
    text: String,
    pub size: u32,
    /// Whether it holds a user's type, which need not be `Debug` or `PartialEq`.
    pub foreign: bool,
}

impl Host {
    fn new(text: String, size: u32) -> Self {
        Self {
            text,
            size,
            foreign: false,
        }
    }

    fn repeat(self, count: u32) -> Self {
        Self {
            text: format!("[{}; {count}]", self.text),
            size: self.size * count,
            ..self
        }
    }

    /// The type as written inside the `types` module.
    pub fn local(&self) -> String {
        self.text.replace('$', "")
    }

    /// The type as written where `types` is in scope.
    pub fn path(&self) -> String {
        self.text.replace('$', "types::")
    }
}

/// The space that a value has.
#[derive(Clone, Copy)]
struct Room {
    size: u32,
    /// The greatest alignment that its address is sure to have.
    align: u32,
}

impl Room {
    const ANY: Self = Self {
        size: u32::MAX,
        align: 16,
    };

    /// `size` bytes at any sum of multiples of `steps` within this.
    fn part(self, size: u32, steps: [u32; 2]) -> Self {
        let align = 1 << (self.align | steps[0] | steps[1]).trailing_zeros();
        Self { size, align }
    }
}

impl<'a> Types<'a> {
    pub fn new(interface: &'a Interface, options: &'a BindingOptions) -> Result<Self, Error> {
        let names = interface.structs().into_iter().filter_map(|ty| match ty {
            Type::Struct { name, .. } => Some(name.as_str()),
            _ => None,
        });
        let names: BTreeSet<_> = names.collect();
        let mut short_names = HashMap::new();
        for name in &names {
            *short_names.entry(without_paths(name)).or_default() += 1;
        }
        let mut mapped = HashMap::new();
        for (key, path) in &options.types {
            mapped.insert(mapped_struct(&names, key, path)?, path.as_str());
        }
        Ok(Self {
            options,
            sizes: Sizes::new(interface),
            short_names,
            scope: Scope::default(),
            mapped,
            index: HashMap::new(),
            definitions: Vec::new(),
        })
    }

    /// The contents of a buffer or block: a value, a slice, or a header with a tail.
    pub fn contents(&mut self, ty: &Type) -> Result<Host, Error> {
        match ty {
            Type::Array {
                element,
                length: None,
                stride,
            } => {
                let element = self.element(element, *stride, Room::ANY)?;
                Ok(Host::new(format!("[{}]", element.text), 0))
            }
            Type::Struct { name, fields } if ty.is_unsized() => {
                let (last, head) = fields.split_last().ok_or_else(|| cannot(ty, "is empty"))?;
                let Type::Array {
                    element, stride, ..
                } = &last.ty
                else {
                    return Err(cannot(ty, "has its runtime-sized array in an inner struct"));
                };
                let header = self.structure(name, head, last.offset, Room::ANY)?.text;
                let element = self.element(element, *stride, Room::ANY)?.text;
                Ok(Host::new(format!("rt::Tail<{header}, {element}>"), 0))
            }
            _ => self.host(ty, Room::ANY),
        }
    }

    /// A struct with these fields one after another, and the offset of each.
    pub fn packed(
        &mut self,
        name: &str,
        members: &[(&str, &Type)],
    ) -> Result<(Host, Vec<u32>), Error> {
        let (mut end, mut most) = (0_u32, 4);
        let mut fields = Vec::new();
        for &(member, ty) in members {
            let align = match rust_align(ty) {
                16 if !self.options.glam => 4,
                align => align.max(4),
            };
            let offset = end.next_multiple_of(align);
            (end, most) = (offset + self.sizes.padded(ty), most.max(align));
            crate::limits::check("a vertex's size in bytes", end as usize, 1 << 16)?;
            fields.push(Field {
                name: member.into(),
                offset,
                ty: ty.clone(),
            });
        }
        let host = self.structure(name, &fields, end.next_multiple_of(most), Room::ANY)?;
        Ok((host, fields.iter().map(|field| field.offset).collect()))
    }

    fn host(&mut self, ty: &Type, room: Room) -> Result<Host, Error> {
        if ty.is_unsized() {
            let why = "is runtime-sized, but not at the end of a buffer";
            return Err(cannot(ty, why));
        }
        if ty.size() > room.size {
            return Err(cannot(ty, "overlaps what follows it"));
        }
        let known = glam_struct(ty).filter(|known| known.size() <= room.size);
        let is_glam = known.is_some() || matches!(ty, Type::Vector { .. });
        let glam = glam_type(ty).filter(|(_, align)| *align <= room.align);
        if let Some((name, _)) = glam.filter(|_| self.options.glam && is_glam) {
            let size = known.map_or(ty.size(), GlamStruct::size);
            return Ok(Host::new(format!("rt::glam::{name}"), size));
        }
        if let Some(known) = known {
            let column = number(known.scalar, room).repeat(known.stride);
            return Ok(match known.columns {
                1 => column,
                columns => column.repeat(columns),
            });
        }
        Ok(match ty {
            _ if ty.is_empty() => Host::new("()".into(), 0),
            Type::Scalar { scalar } => number(*scalar, room),
            Type::Vector { scalar, length } => number(*scalar, room).repeat(*length),
            Type::Matrix { scalar, stride, .. } => {
                if !stride.is_multiple_of(scalar.size()) {
                    return Err(cannot(ty, "has a stride that splits a number"));
                }
                let line = number(*scalar, room).repeat(stride / scalar.size());
                line.repeat(ty.size() / stride)
            }
            Type::Array {
                element,
                length,
                stride,
            } => self
                .element(element, *stride, room)?
                .repeat(length.unwrap_or(0)),
            Type::Struct { name, fields } => {
                let size = self.sizes.padded(ty).min(room.size);
                match self.mapped.get(name.as_str()) {
                    Some(path) => {
                        let (path, ty) = ((*path).to_owned(), ty.clone());
                        let in_array = self.sizes.has_stride(&ty);
                        self.define(name, size, Body::Mapped { path, ty, in_array })
                    }
                    None => self.structure(name, fields, size, room)?,
                }
            }
        })
    }

    /// An array's element, in a struct that pads it if it is smaller than the stride.
    fn element(&mut self, ty: &Type, stride: u32, room: Room) -> Result<Host, Error> {
        let room = room.part(stride, [stride, 0]);
        let host = self.host(ty, room)?;
        if host.size == stride {
            return Ok(host);
        }
        if host.text == "rt::glam::Vec3" && stride == 16 && room.align == 16 {
            return Ok(Host::new("rt::glam::Vec3A".into(), 16));
        }
        let value = Field {
            name: "value".into(),
            offset: 0,
            ty: ty.clone(),
        };
        let name = format!("{} padded to {stride}", without_paths(&ty.to_string()));
        self.structure(&name, &[value], stride, room)
    }

    fn structure(
        &mut self,
        name: &str,
        fields: &[Field],
        size: u32,
        room: Room,
    ) -> Result<Host, Error> {
        let mut fields: Vec<_> = fields.iter().filter(|f| !f.ty.is_empty()).collect();
        fields.sort_by_key(|field| field.offset);
        let mut hosts = Vec::new();
        for (index, field) in fields.iter().enumerate() {
            let end = fields.get(index + 1).map_or(size, |next| next.offset);
            let room = room.part(end.saturating_sub(field.offset), [field.offset, size]);
            hosts.push(HostField {
                name: field.name.clone(),
                shader_type: field.ty.to_string(),
                offset: field.offset,
                host: self.host(&field.ty, room)?,
            });
        }
        Ok(self.define(name, size, Body::Fields(hosts)))
    }

    fn define(&mut self, shader_name: &str, size: u32, body: Body) -> Host {
        let foreign = match &body {
            Body::Fields(fields) => fields.iter().any(|field| field.host.foreign),
            Body::Mapped { .. } => true,
        };
        let definition = Definition {
            shader_name: shader_name.into(),
            size,
            body,
        };
        let index = *self.index.entry(definition.clone()).or_insert_with(|| {
            let short = without_paths(shader_name);
            let shared = self.short_names.get(&short).is_some_and(|&count| count > 1);
            let name = if shared { shader_name } else { &short };
            let tuple = if name.starts_with('(') { "Tuple " } else { "" };
            let name = self
                .scope
                .name(Case::Camel, &format!("{tuple}{name}"), "Struct");
            self.definitions.push((name, definition));
            self.definitions.len() - 1
        });
        Host {
            text: format!("${}", self.definitions[index].0),
            size,
            foreign,
        }
    }
}

/// Stable Rust has no `f16`, and `bool` has invalid bit patterns.
pub(super) fn stand_in(scalar: Scalar) -> Scalar {
    match scalar {
        Scalar::F16 => Scalar::U16,
        Scalar::Bool => Scalar::U8,
        _ => scalar,
    }
}

/// A number that is not aligned can only be bytes.
fn number(scalar: Scalar, room: Room) -> Host {
    match scalar.size() {
        size if size > room.align => Host::new(format!("[u8; {size}]"), size),
        size => Host::new(stand_in(scalar).to_string(), size),
    }
}

fn cannot(ty: &Type, why: &str) -> Error {
    Error::Generate(format!("{:?} {why}", ty.to_string()))
}

/// `Pair<Light, f32>` for `util::Pair<scene::Light, f32>`.
fn without_paths(name: &str) -> String {
    let mut out = String::new();
    for (index, piece) in name.split("::").enumerate() {
        if index > 0 {
            out.truncate(out.trim_end_matches(unicode_ident::is_xid_continue).len());
        }
        out.push_str(piece);
    }
    out
}

/// The shader's struct that a key of the `types` setting names.
fn mapped_struct<'a>(names: &BTreeSet<&'a str>, key: &str, path: &str) -> Result<&'a str, Error> {
    let error = |problem| Error::Setting {
        key: "types",
        problem,
    };
    let in_path = |c| unicode_ident::is_xid_continue(c) || ":<>, #".contains(c);
    if path.is_empty() || !path.chars().all(in_path) {
        let problem = format!("{path:?} is not a path such as \"my_shader::Params\"");
        return Err(error(problem));
    }
    if let Some(name) = names.get(key) {
        return Ok(name);
    }
    let found: Vec<_> = names.iter().filter(|n| without_paths(n) == key).collect();
    match found[..] {
        [name] => Ok(name),
        [] => Err(error(format!(
            "the shader's interface has no struct {key:?}; it has {names:?}"
        ))),
        _ => Err(error(format!("{key:?} could be any of {found:?}"))),
    }
}
