//! The module's constants and variables.

use super::{Data, MAX_SMALL_BYTES, Translator, Word};
use crate::code::{BASE, Native, Operand};
use crate::object::wide::recovered;
use crate::reasons::{DOUBTFUL_SLICE, LOST_DATA};
use crate::roots::{Image, Root};
use crate::source::layout::Shape;
use crate::{Result, reasons};
use gpu_kiln_ir::{Id, Inst};
use spirv::{Op, StorageClass};
use std::rc::Rc;

/// The backend's marks on a `static` whose pointer may have lost its offset. The second replaces the first.
const OFFSET_MARKS: [&str; 2] = ["const_ptr_byte_offset", "const_bitcast"];
/// The most bytes in a constant.
const MAX_BYTES: u32 = 1 << 24;

impl Translator<'_> {
    pub(super) fn global(&mut self, id: Id) -> Result<Data> {
        let inst = self.module.global(id).ok_or(reasons::INSTRUCTION)?.clone();
        let layouts = &self.source.layouts;
        if is_specialised(&inst) {
            let native = Native {
                op: Op::CopyObject,
                ty: inst.ty,
                operands: vec![Operand::Fixed(id)],
                parts: layouts.word_bits(inst.ty),
                is_pure: true,
                original: 0,
            };
            let words = self.code.native(native, &[]);
            return Ok(self.numbers(words));
        }
        if inst.op == Op::Undef
            && self.reason_of_undefined(&inst).is_none()
            && !self.is_dangling(&inst)
        {
            return Ok(self.undefined(inst.ty));
        }
        if layouts.size(inst.ty) > MAX_SMALL_BYTES {
            let tag = self.root_of(id, id);
            return Ok(Data::Large(self.start_of(tag)));
        }
        let image = match self.image(id) {
            Ok(image) => image,
            Err(reason) => return Ok(self.refused(inst.ty, &reason)),
        };
        let word = |index: usize| Word {
            bits: image.word(&mut self.code, index),
            tag: self.code.constant(image.tag(index)),
        };
        Ok(Data::Words((0..image.words.len()).map(word).collect()))
    }

    /// The tag of the memory that `id` names, which holds the constant `contents`.
    fn root_of(&mut self, id: Id, contents: Id) -> u32 {
        if let Some(tag) = self.tags.get(&id) {
            return *tag;
        }
        let tag = self.roots.add(Root::Declared {
            id,
            is_writable: !self.source.read_only.contains(&id),
        });
        self.tags.insert(id, tag);
        if contents != 0 {
            let root = match self.image(contents) {
                _ if OFFSET_MARKS.contains(&self.source.mark(id)) => {
                    Root::Refused(LOST_DATA.into())
                }
                _ if self.source.doubtful_slices.contains(&id) => {
                    Root::Refused(DOUBTFUL_SLICE.into())
                }
                Ok(image) => Root::Constant(Rc::new(image)),
                Err(reason) => Root::Refused(reason.into()),
            };
            self.roots.replace(tag, root);
        }
        tag
    }

    /// The bytes of a constant, or why the backend has not kept them.
    fn image(&mut self, id: Id) -> std::result::Result<Image, String> {
        let (layouts, mut image) = (&self.source.layouts, Image::default());
        image.words = vec![
            0;
            layouts
                .words(self.source.type_of(id))
                .min(MAX_BYTES as usize)
        ];
        let mut open = vec![(id, 0_u32)];
        while let Some((id, offset)) = open.pop() {
            let inst = self.module.global(id).ok_or(LOST_DATA)?.clone();
            let bytes = offset..offset.saturating_add(layouts.size(inst.ty));
            let value = match inst.op {
                _ if offset > MAX_BYTES => return Err("this constant is too large".to_owned()),
                Op::ConstantComposite => {
                    // Its members are the bytes that are kept.
                    if layouts.hidden.contains_key(&inst.ty) && !self.is_only_tag(&inst) {
                        image.set_lost(bytes, true);
                    }
                    for (index, part) in (0..).zip(&inst.args) {
                        let (start, _) = layouts.part(inst.ty, index).ok_or(LOST_DATA)?;
                        open.push((*part, offset.saturating_add(start)));
                    }
                    continue;
                }
                Op::Constant => u128::from(inst.arg(1)) << 32 | u128::from(inst.arg(0)),
                Op::ConstantTrue => 1,
                Op::ConstantFalse | Op::ConstantNull => 0,
                Op::Undef if self.is_dangling(&inst) => BASE.into(),
                Op::Undef => match self.reason_of_undefined(&inst) {
                    Some(reason) if reason.ends_with(" uninitialized bytes") => {
                        image.set_lost(bytes, true);
                        continue;
                    }
                    Some(reason) => recovered(&reason).ok_or(reason)?,
                    None => 0,
                },
                Op::Variable => {
                    let is_constant = inst.arg(0) == StorageClass::Private as u32;
                    let tag = self.root_of(id, if is_constant { inst.arg(1) } else { 0 });
                    image.tags.insert(offset as usize / 4, tag);
                    BASE.into()
                }
                _ => return Err(LOST_DATA.to_owned()),
            };
            if !image.lost.is_empty() {
                image.set_lost(bytes.clone(), false);
            }
            for (at, byte) in bytes.zip(value.to_le_bytes()) {
                let index = at as usize / 4;
                image.words.resize(image.words.len().max(index + 1), 0);
                image.words[index] |= u32::from(byte) << (at % 4 * 8);
            }
        }
        Ok(image)
    }

    /// Whether a constant of an enum is a variant without fields, and so has lost none.
    fn is_only_tag(&self, constant: &Inst) -> bool {
        let mut fields = constant.args.clone();
        let index = self.source.layouts.enums[&constant.ty] as usize;
        let tag = (index < fields.len()).then(|| fields.remove(index));
        let is_outside_niche = match (
            tag.and_then(|it| self.module.global(it)),
            self.source.niches.get(&constant.ty),
        ) {
            (Some(tag), Some(known)) if tag.op == Op::Constant => {
                // The niche of an enum inside this one looks like its own.
                !known.is_empty()
                    && known
                        .iter()
                        .all(|it| it.as_ref().is_some_and(|it| it.contains(&tag.arg(0))))
            }
            (tag, _) => tag.is_some_and(|it| matches!(it.op, Op::Constant | Op::ConstantNull)),
        };
        let parts = |id| {
            self.module
                .global_of(Op::ConstantComposite, id)
                .map(|it| it.args.clone())
                .unwrap_or_default()
        };
        let mut all = gpu_kiln_ir::reachable(fields, parts).filter_map(|id| self.module.global(id));
        is_outside_niche && all.all(|it| matches!(it.op, Op::ConstantComposite | Op::Undef))
    }

    /// The backend drops the address of a pointer such as an empty slice's, which is only not null.
    fn is_dangling(&self, inst: &Inst) -> bool {
        self.source.mark(inst.id) == "pointer has non-null integer address"
    }

    /// The backend writes `OpUndef` for what it cannot compute too, and marks that.
    fn reason_of_undefined(&self, inst: &Inst) -> Option<String> {
        match self.source.mark(inst.id) {
            _ if *self.source.layouts.shape(inst.ty) == Shape::Other => Some(LOST_DATA.to_owned()),
            // Every undefined `bool` shares this mark. `operations` knows where it is the flag.
            "" | super::operations::PRODUCT_FLAG => None,
            _ if self.is_dangling(inst) => None,
            reason => Some(reason.to_owned()),
        }
    }
}

fn is_specialised(inst: &Inst) -> bool {
    (Op::SpecConstantTrue as u32..=Op::SpecConstantOp as u32).contains(&(inst.op as u32))
}
