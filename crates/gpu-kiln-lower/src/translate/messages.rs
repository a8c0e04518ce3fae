//! The messages of the panics in `core` whose text the backend cannot see: `expect`, `unwrap` and `assert_eq!`.

use super::{Data, Translator, Word};
use crate::code::{BASE, Native, Operand, Value};
use crate::roots::Root;
use crate::source::layout::Shape;
use gpu_kiln_ir::{Id, Inst};

/// A number in a message: its place in the format, its type and its value.
type Number = (&'static str, Id, Value);

impl Translator<'_> {
    /// Adds `abort` with a better message, if one of the calls that lead to it gives one.
    pub(super) fn abort_with_message(&mut self, abort: &Inst) -> Option<Data> {
        let (name, params) = self.frames.iter().rev().find_map(|frame| {
            let name = self.source.name(frame.function).split("::<").next()?;
            let name = name
                .strip_prefix("core::")
                .filter(|it| it.ends_with("_failed"))?;
            let params = self.source.functions[&frame.function].params.iter();
            let first = |it: &Inst| Some((it.ty, *frame.values.get(&it.id)?.words().first()?));
            Some((name, Vec::from_iter(params.map_while(first))))
        })?;
        let (format, numbers) = match (name, &params[..]) {
            ("option::expect_failed" | "result::unwrap_failed", [(_, start), (_, length), ..]) => {
                (self.text(*start, *length)?.replace('%', "%%"), Vec::new())
            }
            ("panicking::assert_failed", [(_, kind), left, right, ..]) => {
                let test = ["==", "!="].get(self.code.known(kind.bits)? as usize)?;
                let head = format!("assertion `left {test} right` failed");
                match self.number_behind(*left).zip(self.number_behind(*right)) {
                    Some((a, b)) => (
                        format!("{head}\n  left: {}\n right: {}", a.0, b.0),
                        vec![a, b],
                    ),
                    None => (head, Vec::new()),
                }
            }
            _ => return None,
        };
        let fixed = [
            abort.arg(0),
            abort.arg(1),
            abort.arg(2),
            self.module.add_string(&format),
        ];
        let data = numbers.iter().map(|it| Operand::Data(it.1, 1));
        let native = Native {
            op: abort.op,
            ty: abort.ty,
            operands: fixed.map(Operand::Fixed).into_iter().chain(data).collect(),
            parts: Vec::new(),
            is_pure: false,
            original: 0,
        };
        self.code
            .native(native, &Vec::from_iter(numbers.iter().map(|it| it.2)));
        Some(Data::Words(Vec::new()))
    }

    /// The `&str` with these two words, if it is a constant.
    fn text(&self, start: Word, length: Word) -> Option<String> {
        let Root::Constant(image) = self.roots.get(self.code.known(start.tag)?) else {
            return None;
        };
        let (offset, length) = (
            self.code.known(start.bits)?.checked_sub(BASE)?,
            self.code.known(length.bits)?,
        );
        let bytes = image.words.iter().flat_map(|it| it.to_le_bytes());
        let text =
            String::from_utf8(bytes.skip(offset as usize).take(length as usize).collect()).ok()?;
        Some(text.replace('\0', "\\0"))
    }

    /// What a pointer of the type `ty` leads to, if a message can show that.
    fn number_behind(&mut self, (ty, pointer): (Id, Word)) -> Option<Number> {
        let pointee = self.source.layouts.pointee(ty);
        let shape = self.source.layouts.shape(pointee);
        let is_small = matches!(
            shape,
            Shape::Pointer(_) | Shape::Float { bits: 32 } | Shape::Integer { bits: ..=32, .. }
        );
        let word = is_small.then(|| self.load(pointer, pointee))?.words()[0];
        match *shape {
            Shape::Integer { bits, is_signed } => {
                let narrow = super::integers::Integer {
                    words: vec![word.bits],
                    bits,
                    is_signed,
                };
                let ty = self
                    .module
                    .intern(spirv::Op::TypeInt, 0, &[32, is_signed.into()]);
                Some((
                    if is_signed { "%i" } else { "%u" },
                    ty,
                    self.resize(&narrow, 32, is_signed).words[0],
                ))
            }
            Shape::Pointer(_) => self.number_behind((pointee, word)),
            _ => Some(("%f", pointee, word.bits)),
        }
    }
}
