//! Fills the [grammar](super::grammar)'s templates.

use super::grammar::*;
use super::tree::{Node, Part};
use super::{Program, Style, everyday};
use crate::batch::Profile;
use crate::case::Tier;
use crate::inputs::{self, Values};
use crate::types::{Scalar, Type};
use fastrand::Rng;

type Name = &'static str;

/// The words that statements write on the way, and that show how far a thread came before it panicked.
const TRACE_WORDS: usize = 3;

struct Variable {
    name: String,
    ty: Name,
    is_mutable: bool,
}

struct Generator {
    rng: Rng,
    is_everyday: bool,
    checks_overflow: bool,
    /// The program's types. The first three are `u32`, `A` and `B`.
    types: Vec<Name>,
    /// Templates for this program alone: its calls, by their result.
    calls: Vec<(Name, String)>,
    /// Templates for the current place alone: its ways out, and its writes to the output.
    statements: Vec<String>,
    variables: Vec<Variable>,
    /// How many more statements the current function may have.
    budget: u32,
    numbers: u32,
}

pub(super) fn generate(seed: u64, style: Style) -> Program {
    let mut rng = Rng::with_seed(seed);
    let (integers, others): (&[Name], &[Name]) = match style.tier {
        Tier::Web if style.is_everyday => (
            &["u8", "i8", "u16", "i16", "u32", "i32", "u64", "i64"],
            &["i8", "u16", "i32", "u64", "i64", "f32", "f32"],
        ),
        Tier::Web => (&["u32", "i32", "i32"], &["i32", "f32", "f32"]),
        Tier::Wgpu => (&["u64", "i64"], &["i32", "i64", "f32", "f64"]),
        Tier::Vulkan => (
            &["u8", "i8", "u16", "i16"],
            &["i8", "u16", "i32", "u64", "i64", "f32", "f64"],
        ),
    };
    let mut types = vec![
        "u32",
        integers[rng.usize(..integers.len())],
        others[rng.usize(..others.len())],
        "bool",
    ];
    types.extend(
        DECLARATIONS
            .iter()
            .map(|it| it.0)
            .filter(|_| rng.u8(..4) == 0),
    );
    let everyday = everyday::DECLARATIONS.iter().filter(|_| style.is_everyday);
    types.extend(everyday.map(|it| it.0).filter(|_| rng.u8(..5) < 2));
    let mut it = Generator {
        rng,
        is_everyday: style.is_everyday,
        checks_overflow: matches!(style.profile, Profile::OverflowChecks),
        types,
        calls: Vec::new(),
        statements: Vec::new(),
        variables: Vec::new(),
        budget: 0,
        numbers: 0,
    };

    let declared = Vec::from_iter(
        (DECLARATIONS.iter().chain(&everyday::DECLARATIONS))
            .filter(|(name, _)| it.types.contains(name)),
    );
    let mut parts = Vec::from_iter(declared.iter().map(|(_, text)| line(it.with_types(text))));
    for number in 0..it.rng.u32(..5) / 2 {
        parts.push(it.function(number));
    }
    let (mut inputs, mut outputs) = (Vec::new(), vec![Scalar::Unsigned(32); TRACE_WORDS]);
    parts.push(Part::Text(
        "pub fn run(i: &In, o: &mut Out, group: u32) {\n".into(),
    ));
    parts.extend(it.main(style.has_barriers, &mut inputs, &mut outputs));
    parts.push(Part::Text("}\n".into()));
    Program {
        seed,
        tree: Node::fixed(parts),
        inputs,
        outputs,
    }
}

/// A line that may be left out.
fn line(text: String) -> Part {
    Part::Node(Node::optional(vec![Part::Text(text + "\n")]))
}

fn is_integer(ty: &str) -> bool {
    matches!(
        Scalar::named(ty),
        Some(Scalar::Unsigned(_) | Scalar::Signed(_))
    )
}

/// The name at the start of `text`.
fn word(text: &str) -> &str {
    text.split(|c: char| !c.is_alphanumeric())
        .next()
        .unwrap_or_default()
}

impl Generator {
    fn pick<T: Clone>(&mut self, items: &[T]) -> T {
        items[self.rng.usize(..items.len())].clone()
    }

    /// `text` with the names of the types that the program chose.
    fn with_types(&self, text: &str) -> String {
        text.replace("%A", self.types[1])
            .replace("%B", self.types[2])
    }

    /// The `more` templates, if the program has everyday Rust.
    fn everyday<T>(&self, more: &'static [T]) -> &'static [T] {
        if self.is_everyday { more } else { &[] }
    }

    fn declare(&mut self, ty: Name, is_mutable: bool) -> String {
        self.numbers += 1;
        let name = format!("v{}", self.numbers);
        self.variables.push(Variable {
            name: name.clone(),
            ty,
            is_mutable,
        });
        name
    }

    /// Declares a function that may return early, and may change a variable of its caller.
    fn function(&mut self, number: u32) -> Part {
        let types = self.types.clone();
        let (result, parameter) = (self.pick(&types), self.pick(&types));
        let attribute = self.pick(&["", "#[inline]\n", "#[inline(never)]\n"]);
        self.variables.clear();
        let (first, second) = (self.declare("u32", true), self.declare(parameter, true));
        let mut head =
            format!("{attribute}fn f{number}(mut {first}: u32, mut {second}: {parameter}");
        let mut call = format!("f{number}($u32, ${parameter}");
        if self.rng.u8(..3) == 0 {
            self.variables.push(Variable {
                name: "(*r)".into(),
                ty: "u32",
                is_mutable: true,
            });
            (head, call) = (head + ", r: &mut u32", call + ", &mut &u32");
        }
        self.statements = vec![format!("if $bool {{ return ${result}; }}")];
        self.statements
            .extend((result == "Maybe").then(|| "&u32 ^= $Maybe?;".to_owned()));
        self.budget = 2;
        let body = self.fill(
            &format!(") -> {result} {{\n$block ${result}\n}}\n"),
            result,
            1,
        );
        self.calls.push((result, call + ")"));
        Part::Node(Node::optional([vec![Part::Text(head)], body].concat()))
    }

    /// Reads the scalar variables, makes the others, runs some statements, and writes all variables.
    fn main(
        &mut self,
        has_barriers: bool,
        inputs: &mut Vec<Scalar>,
        outputs: &mut Vec<Scalar>,
    ) -> Vec<Part> {
        let (mut parts, mut ending) = (Vec::new(), Vec::new());
        self.variables.clear();
        for ty in [&self.types[..2], &self.types].concat() {
            let value = match Scalar::named(ty).and_then(|it| Type::Scalar(it).read(inputs)) {
                Some(read) => Part::Text(read),
                None => Part::Node(self.expression(ty, 1)),
            };
            let name = self.declare(ty, true);
            let declaration = vec![
                Part::Text(format!("let mut {name}: {ty} = ")),
                value,
                Part::Text(";\n".into()),
            ];
            parts.push(Part::Node(Node::optional(declaration)));
            let (value, ty) = self.flattened(ty);
            let writes = Type::parse(&ty)
                .map(|it| it.write("r", outputs))
                .unwrap_or_default();
            ending.push(line(format!(
                "let r = {}; {writes}",
                value.replacen(
                    '_',
                    &name,
                    if value.starts_with('(') {
                        usize::MAX
                    } else {
                        1
                    }
                )
            )));
        }
        self.statements =
            Vec::from_iter((0..TRACE_WORDS).map(|word| format!("o[{word}] ^= $u32;")));
        self.statements
            .extend((!has_barriers).then(|| "if $u32 % 7 == 1 { return; }".to_owned()));
        let with_buffers = self.everyday(&everyday::WITH_BUFFERS).iter();
        self.statements
            .extend(with_buffers.map(ToString::to_string));
        self.budget = 7;
        while self.budget > 0 {
            parts.push(Part::Node(self.statement(3)));
            if has_barriers && self.rng.bool() {
                let template = format!("{}\n", self.pick(BARRIERS));
                parts.push(Part::Node(Node::optional(self.fill(&template, "", 2))));
            }
        }
        [parts, ending].concat()
    }

    /// An expression for all of the variable `_`, and its type in terms of scalars.
    fn flattened(&self, ty: Name) -> (&'static str, String) {
        let (a, b) = (self.types[1], self.types[2]);
        match ty {
            "Record" => (
                "(_.a, _.b, _.row[0] ^ _.row[1] ^ _.row[2])",
                format!("({a}, {b}, u32)"),
            ),
            "Mode" => ("_ as u32", "u32".into()),
            "Shape" => (
                "match _ { Shape::Dot => 9, Shape::Line(x) => x, Shape::Ring(x) => !x as u32 }",
                "u32".into(),
            ),
            "Maybe" => ("_", "Option<u32>".into()),
            "Row" => ("_", format!("[{a}; 4]")),
            "Both" => ("_", format!("({a}, {b})")),
            _ => match everyday::VALUES.iter().find(|it| it.0 == ty) {
                Some((_, _, value, scalars)) => (value, self.with_types(scalars)),
                None => ("_", ty.into()),
            },
        }
    }

    fn statement(&mut self, depth: u32) -> Node {
        self.budget = self.budget.saturating_sub(1);
        let own = self.statements.clone();
        let templates = match self.rng.u8(..10) {
            0..4 if depth > 0 && self.budget > 0 => [
                COMPOUND_STATEMENTS,
                self.everyday(everyday::COMPOUND_STATEMENTS),
            ]
            .concat(),
            4..7 => own.iter().map(String::as_str).collect(),
            _ => [SIMPLE_STATEMENTS, self.everyday(everyday::STATEMENTS)].concat(),
        };
        let template = format!("{}\n", self.choose(templates, ""));
        Node::optional(self.fill(&template, "", depth))
    }

    fn expression(&mut self, ty: Name, depth: u32) -> Node {
        let variables = self.variables.iter().filter(|it| it.ty == ty);
        let variables = Vec::from_iter(variables.map(|it| it.name.clone()));
        let parts = match (depth, self.rng.u8(..8)) {
            (0, 1..) | (1.., 0) if !variables.is_empty() => vec![Part::Text(self.pick(&variables))],
            (0, _) => vec![Part::Text(self.literal(ty, true))],
            _ => {
                let calls = self.calls.clone();
                let calls = calls.iter().map(|(result, call)| (*result, call.as_str()));
                let others = (OTHERS
                    .iter()
                    .chain(self.everyday(everyday::OTHERS))
                    .copied())
                .chain(calls.flat_map(|it| [it; 3]));
                let others = others.filter(|(result, _)| self.resolve(result, "") == Some(ty));
                let own = match ty {
                    "bool" => BOOL,
                    "f32" | "f64" => FLOAT,
                    _ if is_integer(ty) => INTEGER,
                    _ => &[],
                };
                let more = self.everyday(if is_integer(ty) {
                    everyday::INTEGER
                } else {
                    &[]
                });
                let templates = Vec::from_iter(
                    [ANY, own, more]
                        .concat()
                        .into_iter()
                        .chain(others.map(|it| it.1)),
                );
                let template = self.choose(templates, ty);
                self.fill(&template, ty, depth - 1)
            }
        };
        Node {
            parts,
            kind: ty,
            simplest: Some(self.literal(ty, false)),
        }
    }

    fn literal(&mut self, ty: Name, is_random: bool) -> String {
        let [a, b] = [self.types[1], self.types[2]];
        let Some(scalar) = Scalar::named(ty) else {
            return match ty {
                "Record" => format!("(Record {{ a: 1, b: 2{b}, row: [3; 3] }})"),
                "Mode" => "Mode::Off".into(),
                "Shape" => "Shape::Dot".into(),
                "Maybe" => "None::<u32>".into(),
                "Row" => format!("[1{a}, 2, 3, 4]"),
                "Both" => format!("(1{a}, 2{b})"),
                _ => match everyday::VALUES.iter().find(|it| it.0 == ty) {
                    Some((_, value, ..)) => self.with_types(value),
                    None => "UVec3::X".into(),
                },
            };
        };
        let edge = Some(if is_random { self.rng.usize(..32) } else { 2 });
        let bits = inputs::value(scalar, Values::Edges, edge, &mut self.rng.fork());
        match scalar.show(bits).as_str() {
            _ if ty == "bool" => (is_random && bits == 1).to_string(),
            "NaN" => format!("{ty}::NAN"),
            "inf" => format!("{ty}::INFINITY"),
            "-inf" => format!("{ty}::NEG_INFINITY"),
            negative if negative.starts_with('-') => format!("({negative}{ty})"),
            positive => format!("{positive}{ty}"),
        }
    }

    /// The type that a template calls `name`, if the program has it.
    fn resolve(&self, name: &str, own: Name) -> Option<Name> {
        let mut types = self.types.iter().copied();
        match name {
            "T" => Some(own),
            "A" => types.nth(1),
            "B" => types.nth(2),
            "I" => types
                .filter(|it| is_integer(it))
                .cycle()
                .nth(self.rng.clone().usize(..6)),
            "F" => types.find(|it| it.starts_with('f')),
            _ => types.find(|it| *it == name),
        }
    }

    /// One of the `templates` for whose holes the program has the types and variables.
    fn choose(&mut self, mut templates: Vec<&str>, own: Name) -> String {
        let fits = |template: &&str| {
            template.match_indices(['$', '&']).all(|(at, sigil)| {
                let name = word(&template[at + 1..]);
                let ty = self.resolve(name, own);
                match sigil {
                    _ if ["", "mut", "block", "body"].contains(&name) => true,
                    "$" => ty.is_some(),
                    _ => self
                        .variables
                        .iter()
                        .any(|it| it.is_mutable && Some(it.ty) == ty),
                }
            })
        };
        templates.retain(fits);
        match self.pick(&templates) {
            // The backend leaves no product to check if it is unused or constant.
            "($T * $T)" if self.checks_overflow => "product($T, $T)".to_owned(),
            template => template.to_owned(),
        }
    }

    fn fill(&mut self, template: &str, own: Name, depth: u32) -> Vec<Part> {
        self.numbers += 1;
        let number = self.numbers;
        let template = template.replace('#', &number.to_string());
        let (mut parts, mut rest, mut declared) = (Vec::new(), template.as_str(), None);
        while let Some(at) = rest.find(['$', '&', '@', '%']) {
            let (sigil, name) = (&rest[at..=at], word(&rest[at + 1..]));
            parts.push(Part::Text(rest[..at].to_owned()));
            rest = &rest[at + 1 + name.len()..];
            let ty = self.resolve(name, own).or((name == "i32").then_some("i32"));
            parts.push(match (sigil, ty) {
                // The depth of a statement's expressions does not depend on its own.
                ("$", Some(ty)) if own.is_empty() => {
                    let depth = self.pick(&[0, 1, 1, 1, 2]);
                    Part::Node(self.expression(ty, depth))
                }
                ("$", Some(ty)) => Part::Node(self.expression(ty, depth)),
                ("$", None) => {
                    let label = (name == "body").then_some(number);
                    parts.extend(self.block(declared.take(), label, depth).map(Part::Node));
                    continue;
                }
                ("&", Some(ty)) => {
                    let mutable = self
                        .variables
                        .iter()
                        .filter(|it| it.is_mutable && it.ty == ty);
                    Part::Text(self.pick(&Vec::from_iter(mutable.map(|it| it.name.clone()))))
                }
                ("@", Some(ty)) => {
                    let name = self.declare(ty, false);
                    declared = self.variables.pop();
                    Part::Text(name)
                }
                ("%", Some(ty)) => Part::Text(ty.to_owned()),
                _ => Part::Text(format!("{sigil}{name}")),
            });
        }
        parts.push(Part::Text(rest.to_owned()));
        parts
    }

    /// Some statements that see `variable`, and that may leave the loop with this `label`.
    fn block(
        &mut self,
        variable: Option<Variable>,
        label: Option<u32>,
        depth: u32,
    ) -> impl Iterator<Item = Node> + use<> {
        let outside = (self.variables.len(), self.statements.len());
        self.variables.extend(variable);
        let exits = label
            .map(|it| ["break", "continue"].map(|exit| format!("if $bool {{ {exit} 'l{it}; }}")));
        self.statements.extend(exits.into_iter().flatten());
        let count = self.rng.u32(1..=3).min(self.budget.max(1));
        let statements =
            Vec::from_iter((0..count).map(|_| self.statement(depth.saturating_sub(1))));
        self.variables.truncate(outside.0);
        self.statements.truncate(outside.1);
        statements.into_iter()
    }
}
