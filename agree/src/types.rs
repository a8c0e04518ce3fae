//! The types that cases take and return, and the Rust that moves them from and to words.

use serde::{Deserialize, Serialize};

/// A number or a `bool`. One of 64 bits takes two words, and any other one.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Scalar {
    Bool,
    Unsigned(u32),
    Signed(u32),
    Float(u32),
    /// A small `usize`, so that its width does not matter.
    Index,
}

impl Scalar {
    pub fn named(name: &str) -> Option<Self> {
        let bits = name.get(1..)?.parse().ok().filter(|bits| *bits <= 64);
        match (name, bits) {
            ("bool", _) => Some(Self::Bool),
            ("usize", _) => Some(Self::Index),
            (_, Some(bits)) if name.starts_with('u') => Some(Self::Unsigned(bits)),
            (_, Some(bits)) if name.starts_with('i') => Some(Self::Signed(bits)),
            (_, Some(bits)) if name.starts_with('f') => Some(Self::Float(bits)),
            _ => None,
        }
    }

    pub fn bits(self) -> u32 {
        match self {
            Self::Unsigned(bits) | Self::Signed(bits) | Self::Float(bits) => bits,
            Self::Bool | Self::Index => 32,
        }
    }

    pub fn words(self) -> usize {
        self.bits().div_ceil(32) as usize
    }

    /// The value that has these bits, as Rust shows it.
    pub fn show(self, bits: u64) -> String {
        match self {
            Self::Float(32) => format!("{:?}", f32::from_bits(bits as u32)),
            Self::Float(_) => format!("{:?}", f64::from_bits(bits)),
            Self::Signed(width) => ((bits << (64 - width)) as i64 >> (64 - width)).to_string(),
            _ if bits < 1000 => bits.to_string(),
            _ => format!("{bits:#x}"),
        }
    }

    fn read(self, at: usize) -> String {
        let bits = match self.words() {
            1 => format!("i[{at}]"),
            _ => format!("(i[{at}] as u64 | (i[{}] as u64) << 32)", at + 1),
        };
        match self {
            Self::Bool => format!("({bits} != 0)"),
            Self::Unsigned(width) => format!("({bits} as u{width})"),
            Self::Signed(width) => format!("({bits} as i{width})"),
            Self::Float(width) => format!("f{width}::from_bits({bits})"),
            Self::Index => format!("({bits} as usize)"),
        }
    }

    fn write(self, value: &str, at: usize) -> String {
        let bits = match self {
            Self::Float(_) => format!("{value}.to_bits()"),
            _ => value.to_owned(),
        };
        match self.words() {
            1 => format!("o[{at}] = {bits} as u32;"),
            _ => format!(
                "o[{at}] = {bits} as u32; o[{}] = ({bits} >> 32) as u32;",
                at + 1
            ),
        }
    }
}

/// How many words these scalars take.
pub fn words(scalars: &[Scalar]) -> usize {
    scalars.iter().map(|it| it.words()).sum()
}

#[derive(Clone, Debug)]
pub enum Type {
    Scalar(Scalar),
    /// A tuple, array, vector, matrix or struct. `open` and `close` go around its parts to make one, and
    /// each part has the text that selects it.
    Record {
        open: String,
        close: &'static str,
        parts: Vec<(String, Type)>,
    },
    /// Only as a result.
    Optional(Box<Type>),
}

impl Type {
    /// The type that Rust writes so, if cases can take it.
    pub fn parse(text: &str) -> Option<Self> {
        let text = text.trim().trim_start_matches("crate::");
        let inside = |open: &str, close: &str| text.strip_prefix(open)?.strip_suffix(close);
        if let Some(inner) = inside("Option<", ">") {
            return Some(Self::Optional(Box::new(Self::parse(inner)?)));
        }
        if let Some((element, length)) = inside("[", "]").and_then(|it| it.rsplit_once(';')) {
            return Some(Self::array(
                &Self::parse(element)?,
                length.trim().parse().ok()?,
            ));
        }
        if let Some(list) = inside("(", ")") {
            let part = |(index, part)| Some((format!(".{index}"), Self::parse(part)?));
            let parts = split(list).into_iter().enumerate().map(part);
            return Some(Self::record("(", ")", parts.collect::<Option<_>>()?));
        }
        Scalar::named(text)
            .map(Self::Scalar)
            .or_else(|| Self::of_glam(text))
    }

    pub fn array(element: &Self, length: usize) -> Self {
        let parts = (0..length).map(|index| (format!("[{index}]"), element.clone()));
        Self::record("[", "]", parts.collect())
    }

    pub fn record(open: &str, close: &'static str, parts: Vec<(String, Self)>) -> Self {
        let open = open.to_owned();
        Self::Record { open, close, parts }
    }

    fn of_glam(name: &str) -> Option<Self> {
        let (kind, size) = name.split_at(
            name.find(|c: char| c.is_ascii_digit())
                .unwrap_or(name.len()),
        );
        let count: usize = size.trim_end_matches('A').parse().unwrap_or(4);
        let scalar = match kind.chars().next()? {
            'B' => "bool",
            'D' => "f64",
            'I' => "i32",
            'U' => "u32",
            _ => "f32",
        };
        let prefix = if scalar == "f64" { "D" } else { "" };
        let (lane, column) = (Self::parse(scalar)?, || {
            Self::parse(&format!("{prefix}Vec{size}"))
        });
        let each = |part: Self, select: &dyn Fn(usize, char) -> String| {
            let axes = "xyzw".chars().take(count).enumerate();
            Vec::from_iter(axes.map(|(index, axis)| (select(index, axis), part.clone())))
        };
        let (constructor, parts) = match kind {
            _ if count > 4 => return None,
            "BVec" => ("new", each(lane, &|index, _| format!(".test({index})"))),
            "Vec" | "DVec" | "IVec" | "UVec" => ("new", each(lane, &|_, axis| format!(".{axis}"))),
            "Quat" | "DQuat" => ("from_xyzw", each(lane, &|_, axis| format!(".{axis}"))),
            "Mat" | "DMat" => (
                "from_cols",
                each(column()?, &|_, axis| format!(".{axis}_axis")),
            ),
            "Affine" | "DAffine" => {
                let mut parts = each(column()?, &|_, axis| format!(".matrix{count}.{axis}_axis"));
                parts.push((".translation".to_owned(), column()?));
                ("from_cols", parts)
            }
            _ => return None,
        };
        Some(Self::record(&format!("{name}::{constructor}("), ")", parts))
    }

    /// An expression that makes one from the words `i`, after the scalars in `read`, to which it adds.
    pub fn read(&self, read: &mut Vec<Scalar>) -> Option<String> {
        match self {
            Self::Scalar(scalar) => {
                let at = words(read);
                read.push(*scalar);
                Some(scalar.read(at))
            }
            Self::Record { open, close, parts } => {
                let part = |(select, part): &(String, Self)| {
                    // A struct's literal names its fields.
                    let field = select.get(1..).filter(|_| *close == "}");
                    Some(field.map(|it| format!("{it}: ")).unwrap_or_default() + &part.read(read)?)
                };
                let parts: Vec<String> = parts.iter().map(part).collect::<Option<_>>()?;
                Some(format!("{open}{}{close}", parts.join(", ")))
            }
            Self::Optional(_) => None,
        }
    }

    /// Statements that put `value` into the words `o`, after the scalars in `written`, to which it adds.
    pub fn write(&self, value: &str, written: &mut Vec<Scalar>) -> String {
        match self {
            Self::Scalar(scalar) => {
                let at = words(written);
                written.push(*scalar);
                scalar.write(value, at)
            }
            Self::Record { parts, .. } => (parts.iter())
                .map(|(select, part)| part.write(&format!("{value}{select}"), written))
                .collect(),
            Self::Optional(inner) => {
                let flag = Self::Scalar(Scalar::Bool).write("true", written);
                format!(
                    "if let Some(v) = {value} {{ {flag} {} }}",
                    inner.write("v", written)
                )
            }
        }
    }

    /// The text that selects each of its scalars.
    pub fn leaves(&self) -> Vec<String> {
        let Self::Record { parts, .. } = self else {
            return vec![String::new()];
        };
        let of_part = |(select, part): &(String, Self)| {
            Vec::from_iter(part.leaves().iter().map(|leaf| format!("{select}{leaf}")))
        };
        parts.iter().flat_map(of_part).collect()
    }
}

/// The items of a list, which are parted by commas outside brackets.
pub fn split(list: &str) -> Vec<&str> {
    let mut depth = 0;
    let items = list.split(|c| {
        depth += i32::from("([<".contains(c)) - i32::from(")]>".contains(c));
        c == ',' && depth == 0
    });
    items.map(str::trim).filter(|it| !it.is_empty()).collect()
}
