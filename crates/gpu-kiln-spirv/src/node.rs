//! One definition, in a form that does not depend on the ids that its module gave it.

use crate::object::{Object, linkage};
use crate::{Error, Lines, Result};
use gpu_kiln_ir::ops::SET_LOCATION;
use gpu_kiln_ir::words::{Instruction, instructions};
use gpu_kiln_ir::{Section, ops, push};
use spirv::{Decoration, Op};

/// In an id operand of a [`Template`], this bit marks an index into `references`.
pub(crate) const REFERENCE: u32 = 1 << 31;

/// The last of the backend's private instructions that hold line information.
const LAST_LINE_INSTRUCTION: u32 = 3;

/// A global, a function or an entry point, with its names and decorations.
#[derive(Default)]
pub(crate) struct Template {
    /// Its instructions. An id that it defines is numbered from 0, and any other is a [`REFERENCE`].
    pub words: Vec<u32>,
    /// How many of `words` are the definition. The attachments follow.
    pub definition_words: usize,
    /// Which of `words` are ids.
    pub id_positions: Vec<u32>,
    /// How many ids it defines.
    pub id_count: u32,
    /// The ids that it uses from the rest of its module.
    pub references: Vec<u32>,
    /// For each call, the callee's index in `references`.
    pub calls: Vec<u32>,
    /// Whether it has a barrier or derivative.
    pub has_collective_operation: bool,
    /// The source location that the backend decorated a global with, if lines are stripped. The
    /// linker merges globals that are equal, so it matters which have the same location.
    pub location: Option<Vec<u32>>,
}

/// The instruction that an item defines its id with.
pub(crate) fn definition(item: &[u32]) -> Result<Instruction<'_>> {
    let found = instructions(item).find(|it| !it.is(Op::Line) && !it.is(Op::NoLine));
    found.ok_or(Error::Malformed("an item has no definition"))
}

/// Makes the templates of one object.
pub(crate) struct Reader<'a> {
    pub object: &'a Object<'a>,
    lines: Lines,
    /// For each id, one more than its number in the current template, or 0.
    numbers: Vec<u32>,
}

impl<'a> Reader<'a> {
    pub(crate) fn new(object: &'a Object<'a>, lines: Lines) -> Self {
        Self {
            object,
            lines,
            numbers: vec![0; object.header.bound as usize + 2],
        }
    }

    /// The item of `id`. The two ids after the object's own are `u32` and its constant 1.
    pub(crate) fn item(&self, id: u32) -> Result<Vec<u32>> {
        let mut words = Vec::new();
        match id.checked_sub(self.object.header.bound) {
            Some(0) => push(&mut words, Op::TypeInt, &[&[id, 32, 0]])?,
            Some(1) => push(&mut words, Op::Constant, &[&[id - 1, id, 1]])?,
            _ => words = self.object.item(id)?,
        }
        Ok(words)
    }

    /// The item with every line and column set to 1, and without the locations that then repeat.
    fn with_files_only(&self, item: &[u32]) -> Vec<u32> {
        let (mut words, mut file) = (Vec::with_capacity(item.len()), None);
        for instruction in instructions(item) {
            let private = self.private_number(instruction);
            let (kept, one) = match private {
                Some(SET_LOCATION) if file.replace(instruction.word(5)) == file => continue,
                Some(SET_LOCATION) => (6, self.object.header.bound + 1),
                _ if instruction.is(Op::Line) => (2, 1),
                _ => (instruction.0.len(), 0),
            };
            file.take_if(|_| {
                instruction.is(Op::Label) || private.is_some_and(|number| number != SET_LOCATION)
            });
            let start = words.len();
            words.extend_from_slice(instruction.0);
            words[start..]
                .iter_mut()
                .skip(kept)
                .for_each(|word| *word = one);
        }
        words
    }

    /// The number of one of the backend's private instructions.
    fn private_number(&self, instruction: Instruction<'_>) -> Option<u32> {
        (instruction.is(Op::ExtInst) && instruction.word(3) == self.object.header.private_set)
            .then(|| instruction.word(4))
    }

    /// The template of an item, or of an `OpEntryPoint`. After an error, the reader is unusable.
    pub(crate) fn template(&mut self, item: &[u32]) -> Result<Template> {
        let mut template = Template::default();
        let edited = (self.lines == Lines::FilesOnly).then(|| self.with_files_only(item));
        let item = edited.as_deref().unwrap_or(item);
        let first = definition(item)?;
        let is_function = first.is(Op::Function);
        // Each id that the item defines, with its type.
        let mut defined = Vec::new();
        let mut kept = Vec::new();
        for instruction in instructions(item) {
            if !is_function && self.lines != Lines::Keep && is_location(instruction) {
                template.location = Some(instruction.from(3).to_vec());
            }
            if self.is_dropped(instruction) {
                continue;
            }
            if instruction.is(Op::TypeForwardPointer) {
                return Err(Error::Unsupported("a recursive type"));
            }
            let (id, type_id) = instruction.result();
            if id != 0 {
                defined.push((id, type_id));
                *self.number(id)? = defined.len() as u32;
            }
            kept.push(instruction);
        }
        template.id_count = defined.len() as u32;

        let mut positions = Vec::new();
        for instruction in kept {
            let start = template.words.len();
            template.words.extend_from_slice(instruction.0);
            let case_words = if instruction.is(Op::Switch) {
                self.case_words(instruction.word(1), &defined)?
            } else {
                1
            };
            positions.clear();
            instruction.find_ids(case_words, &mut positions)?;
            for position in &positions {
                let id = instruction.0[*position];
                let number = self.number(id)?;
                if *number == 0 {
                    template.references.push(id);
                    *number = REFERENCE + template.references.len() as u32;
                }
                template.words[start + position] = *number - 1;
                template.id_positions.push((start + position) as u32);
            }
            template.has_collective_operation |=
                instruction.op().is_some_and(ops::needs_all_threads);
            if instruction.is(Op::FunctionCall) {
                let callee = template
                    .words
                    .get(start + 3)
                    .and_then(|callee| callee.checked_sub(REFERENCE));
                template.calls.extend(callee);
            }
            let is_last = if is_function {
                instruction.is(Op::FunctionEnd)
            } else {
                std::ptr::eq(instruction.0, first.0)
            };
            if is_last {
                template.definition_words = template.words.len();
            }
        }
        for id in defined.iter().map(|(id, _)| id).chain(&template.references) {
            self.numbers[*id as usize] = 0;
        }
        Ok(template)
    }

    fn number(&mut self, id: u32) -> Result<&mut u32> {
        (self.numbers.get_mut(id as usize)).ok_or(Error::Malformed("an id is out of bounds"))
    }

    /// Symbols are dropped because a slice has its imports resolved.
    fn is_dropped(&self, instruction: Instruction<'_>) -> bool {
        let (keeps_text, keeps_files) = (self.lines == Lines::Keep, self.lines != Lines::Strip);
        match instruction.op() {
            Some(Op::Decorate) => linkage(instruction).is_some(),
            Some(Op::Source | Op::SourceContinued) => !keeps_text,
            Some(Op::DecorateString) => !keeps_text && is_location(instruction),
            Some(Op::Line | Op::NoLine) => !keeps_files,
            Some(Op::ExtInst) => {
                !keeps_files
                    && self
                        .private_number(instruction)
                        .is_some_and(|number| number <= LAST_LINE_INSTRUCTION)
            }
            _ => false,
        }
    }

    /// How many words a literal of the selector's type has.
    fn case_words(&mut self, selector: u32, defined: &[(u32, u32)]) -> Result<usize> {
        let local = self
            .number(selector)?
            .checked_sub(1)
            .and_then(|index| defined.get(index as usize));
        let type_id = match local {
            Some((_, type_id)) => *type_id,
            None => definition(&self.object.item(selector)?)?.result().1,
        };
        let bits = definition(&self.object.item(type_id)?)?.word(2);
        Ok(bits.div_ceil(32).max(1) as usize)
    }
}

/// Whether this is the backend's decoration with a source location, whose text starts with `L`.
fn is_location(instruction: Instruction<'_>) -> bool {
    instruction.is(Op::DecorateString)
        && instruction.word(2) == Decoration::UserTypeGOOGLE as u32
        && instruction.word(3) & 0xff == u32::from(b'L')
}

impl Template {
    /// Appends its instructions to their sections, with each id passed through `id_of`.
    pub(crate) fn write(
        &self,
        sections: &mut [Vec<u32>; Section::COUNT],
        id_of: impl Fn(u32) -> u32,
    ) {
        let mut words = self.words.clone();
        for position in &self.id_positions {
            words[*position as usize] = id_of(words[*position as usize]);
        }
        let (own, attachments) = words.split_at(self.definition_words);
        let section = definition(own).map_or(Section::Globals, Section::of);
        sections[section as usize].extend(own);
        for instruction in instructions(attachments) {
            sections[Section::of(instruction) as usize].extend(instruction.0);
        }
    }
}
