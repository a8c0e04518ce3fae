//! The index of a module: the same instructions, grouped so that one definition is one read.
//!
//! A library's module has millions of words, of which a shader uses a few thousand. Its index is
//! made once and kept in a file. It is these words:
//!
//! | Part | Holds |
//! |---|---|
//! | header | a checksum of all up to the items, and the [`Header`] fields |
//! | preamble | the capabilities, extensions, memory model and entry points |
//! | definitions | for each global or function, by id: the id, and its item's offset, length and checksum |
//! | exports, imports | for each symbol, by hash: the two halves of its name's hash, and its id |
//! | items | each definition, followed by the names and decorations of it and of its local ids |

use crate::{Error, Result, correct};
use gpu_kiln_ir::ops::PRIVATE_SET;
use gpu_kiln_ir::words::{HEADER_WORDS, Instruction, instructions};
use gpu_kiln_ir::{Binary, MAX_BOUND, Section};
use spirv::{Decoration, LinkageType, Op};
use std::ops::Range;

/// The end of that name is a hash of the set's schema. In this one, instructions 0 to 3 hold line
/// information and nothing else.
const KNOWN_SCHEMA: &str = ".27bf7c44931bdc5f7dac04afcc1229f2";

/// The start of an index.
#[derive(Clone, Copy)]
pub(crate) struct Header {
    pub version: u32,
    pub generator: u32,
    pub bound: u32,
    /// The id of the backend's private instruction set, or 0.
    pub private_set: u32,
    /// The words in the preamble, and in each of the three tables.
    lengths: [u32; 4],
}

const INDEX_HEADER_WORDS: usize = 9;

/// Makes the index of a module.
pub fn index(spirv: &[u8]) -> Result<Vec<u8>> {
    let spirv = correct::fmod::as_remainder(spirv)?;
    let spirv = gpu_kiln_lower::annotate(&spirv)?;
    let module = Binary::parse(&spirv)?;
    let (words, bound) = (module.words(), module.bound()?);
    let mut parts = Parts {
        owners: vec![0; bound],
        ..Parts::default()
    };
    parts.read(&module)?;

    for (target, _) in &mut parts.attachments {
        *target = parts
            .owners
            .get(*target as usize)
            .copied()
            .unwrap_or_default();
    }
    // The sorts are stable, so the definition stays before its attachments, and they in order.
    let mut pieces = parts.definitions;
    pieces.append(&mut parts.attachments);
    pieces.sort_by_key(|(id, _)| *id);
    let (mut table, mut items) = (Vec::new(), Vec::with_capacity(words.len()));
    for item in pieces
        .chunk_by(|a, b| a.0 == b.0)
        .filter(|item| item[0].0 != 0)
    {
        let start = items.len();
        item.iter()
            .for_each(|(_, range)| items.extend_from_slice(&words[range.clone()]));
        table.extend([
            item[0].0,
            start as u32,
            (items.len() - start) as u32,
            checksum(&items[start..]),
        ]);
    }

    parts.exports.sort_unstable();
    let tables = [
        &parts.preamble,
        &table,
        parts.exports.as_flattened(),
        parts.imports.as_flattened(),
    ];
    let mut head = vec![0, words[1], words[2], words[3], parts.private_set];
    head.extend(tables.map(|table| table.len() as u32));
    head.extend(tables.concat());
    head[0] = checksum(&head[1..]);
    Ok([
        bytemuck::cast_slice::<u32, u8>(&head),
        bytemuck::cast_slice(&items),
    ]
    .concat())
}

/// A module's instructions, sorted by their role.
#[derive(Default)]
struct Parts {
    preamble: Vec<u32>,
    /// The id and words of each global and function.
    definitions: Vec<(u32, Range<usize>)>,
    /// The target and words of each name, decoration, execution mode and source text.
    attachments: Vec<(u32, Range<usize>)>,
    /// For each id, that of the global or function which defines it.
    owners: Vec<u32>,
    exports: Vec<[u32; 3]>,
    imports: Vec<[u32; 3]>,
    private_set: u32,
}

impl Parts {
    fn read(&mut self, module: &Binary<'_>) -> Result<()> {
        // `start` is where the next definition begins, with the `OpLine` before it if it has one.
        let (mut start, mut end, mut function) = (HEADER_WORDS, HEADER_WORDS, 0);
        for instruction in module.instructions() {
            let range = end..end + instruction.0.len();
            end = range.end;
            let (id, _) = instruction.result();
            if function != 0 || instruction.is(Op::Function) {
                function = if function == 0 { id } else { function };
                self.define(id, function)?;
                if instruction.is(Op::FunctionEnd) {
                    self.definitions
                        .push((std::mem::take(&mut function), start..end));
                    start = end;
                }
                continue;
            }
            match (instruction.op(), Section::of(instruction)) {
                (Some(Op::Line | Op::NoLine), _) => continue,
                (Some(Op::Source), _) => self.attachments.push((instruction.word(3), range)),
                (Some(Op::SourceContinued), _) => {
                    let file = self.attachments.last().map_or(0, |(file, _)| *file);
                    self.attachments.push((file, range));
                }
                (_, section) if section <= Section::EntryPoints && section != Section::Imports => {
                    self.preamble.extend(instruction.0);
                }
                (Some(Op::TypeForwardPointer), _)
                | (_, Section::ExecutionModes | Section::Names | Section::Decorations) => {
                    self.add_symbol(instruction);
                    self.attachments.push((instruction.word(1), range));
                }
                _ if id != 0 && !instruction.is(Op::DecorationGroup) => {
                    self.check_instruction_set(instruction)?;
                    self.define(id, id)?;
                    self.definitions.push((id, start..end));
                }
                _ => {
                    return Err(Error::Unsupported(
                        "an unknown instruction outside functions",
                    ));
                }
            }
            start = end;
        }
        if function != 0 {
            return Err(Error::Malformed("a function has no end"));
        }
        Ok(())
    }

    fn define(&mut self, id: u32, owner: u32) -> Result<()> {
        match self.owners.get_mut(id as usize) {
            _ if id == 0 => {}
            Some(slot @ 0) => *slot = owner,
            _ => return Err(Error::Malformed("an id is out of bounds, or defined twice")),
        }
        Ok(())
    }

    fn add_symbol(&mut self, instruction: Instruction<'_>) {
        if let Some((name, is_import)) = linkage(instruction) {
            let [high, low] = name_hash(name);
            let table = if is_import {
                &mut self.imports
            } else {
                &mut self.exports
            };
            table.push([high, low, instruction.word(1)]);
        }
    }

    fn check_instruction_set(&mut self, instruction: Instruction<'_>) -> Result<()> {
        if instruction.is(Op::ExtInstImport) && instruction.string(2).starts_with(PRIVATE_SET) {
            if !instruction.string(2).ends_with(KNOWN_SCHEMA) {
                return Err(Error::UnknownBackend);
            }
            self.private_set = instruction.word(1);
        }
        Ok(())
    }
}

/// For a linkage decoration: the words of the symbol's name, and whether it is an import.
pub(crate) fn linkage(instruction: Instruction<'_>) -> Option<(&[u32], bool)> {
    if !instruction.is(Op::Decorate) || instruction.word(2) != Decoration::LinkageAttributes as u32
    {
        return None;
    }
    let (kind, name) = instruction.from(3).split_last()?;
    Some((name, *kind == LinkageType::Import as u32))
}

/// FNV-1a over words.
fn hash(words: &[u32]) -> u64 {
    let mut hash = 0xcbf2_9ce4_8422_2325_u64;
    for word in words {
        hash = (hash ^ u64::from(*word)).wrapping_mul(0x0100_0000_01b3);
    }
    hash
}

fn checksum(words: &[u32]) -> u32 {
    let [high, low] = name_hash(words);
    high ^ low
}

fn name_hash(name: &[u32]) -> [u32; 2] {
    let hash = hash(name);
    [(hash >> 32) as u32, hash as u32]
}

/// Fills a buffer from an offset in an index, and returns whether it could.
type Read<'a> = dyn Fn(usize, &mut [u8]) -> bool + Send + Sync + 'a;

/// An open [`index`]. Its tables are in memory, and each item is read when it is needed.
pub struct Object<'a> {
    pub(crate) header: Header,
    /// The header, the preamble and the tables.
    head: Vec<u32>,
    size: usize,
    read: Box<Read<'a>>,
}

impl<'a> Object<'a> {
    /// Opens an index of `size` bytes. `read` fills a buffer from an offset, and returns whether it could.
    pub fn open(
        size: usize,
        read: impl Fn(usize, &mut [u8]) -> bool + Send + Sync + 'a,
    ) -> Result<Self> {
        let start = read_words(&read, size, 0, INDEX_HEADER_WORDS)?;
        let header = Header {
            version: start[1],
            generator: start[2],
            bound: start[3],
            private_set: start[4],
            lengths: [start[5], start[6], start[7], start[8]],
        };
        let length = header
            .lengths
            .iter()
            .fold(INDEX_HEADER_WORDS, |sum, length| {
                sum.saturating_add(*length as usize)
            });
        let head = read_words(&read, size, 0, length)?;
        if checksum(&head[1..]) != head[0] || header.bound as usize > MAX_BOUND.max(size) {
            return Err(Error::DamagedIndex);
        }
        Ok(Self {
            header,
            head,
            size,
            read: Box::new(read),
        })
    }

    /// Opens an index in memory.
    pub fn from_bytes(index: &'a [u8]) -> Result<Self> {
        Self::open(index.len(), move |offset, buffer| {
            buffer.copy_from_slice(&index[offset..offset + buffer.len()]);
            true
        })
    }

    /// Whether the module declares an entry point.
    pub fn has_entry_points(&self) -> bool {
        self.preamble()
            .any(|instruction| instruction.is(Op::EntryPoint))
    }

    fn part(&self, index: usize) -> &[u32] {
        let lengths = self.header.lengths.map(|length| length as usize);
        let start = INDEX_HEADER_WORDS + lengths[..index].iter().sum::<usize>();
        &self.head[start..start + lengths[index]]
    }

    pub(crate) fn preamble(&self) -> impl Iterator<Item = Instruction<'_>> {
        instructions(self.part(0))
    }

    /// The ids of its globals and functions.
    pub(crate) fn ids(&self) -> impl Iterator<Item = u32> {
        self.part(1).iter().step_by(4).copied()
    }

    /// The definition of the global or function `id`, followed by its attachments.
    pub(crate) fn item(&self, id: u32) -> Result<Vec<u32>> {
        let table = self.part(1).as_chunks::<4>().0;
        let found = table.binary_search_by_key(&id, |row| row[0]);
        let [_, offset, length, sum] =
            table[found.map_err(|_| Error::Malformed("an id is not defined"))?];
        let words = read_words(
            &self.read,
            self.size,
            self.head.len() + offset as usize,
            length as usize,
        )?;
        if checksum(&words) != sum {
            return Err(Error::DamagedIndex);
        }
        Ok(words)
    }

    /// The hashes of the names that it exports, and of those that it imports.
    pub(crate) fn symbols(&self) -> [impl Iterator<Item = [u32; 2]>; 2] {
        [2, 3].map(|part| {
            self.part(part)
                .as_chunks::<3>()
                .0
                .iter()
                .map(|row| [row[0], row[1]])
        })
    }

    /// The ids that it exports under a name with this hash.
    pub(crate) fn exports_by_hash(&self, hash: [u32; 2]) -> impl Iterator<Item = u32> {
        let table = self.part(2).as_chunks::<3>().0;
        let first = table.partition_point(|row| [row[0], row[1]] < hash);
        table[first..]
            .iter()
            .take_while(move |row| [row[0], row[1]] == hash)
            .map(|row| row[2])
    }

    /// The id that it exports as `name`.
    pub(crate) fn export(&self, name: &[u32]) -> Result<Option<u32>> {
        for id in self.exports_by_hash(name_hash(name)) {
            if instructions(&self.item(id)?).any(|it| linkage(it) == Some((name, false))) {
                return Ok(Some(id));
            }
        }
        Ok(None)
    }
}

fn read_words(read: &Read<'_>, size: usize, offset: usize, length: usize) -> Result<Vec<u32>> {
    if offset.saturating_add(length) > size / 4 {
        return Err(Error::DamagedIndex);
    }
    let mut words = vec![0; length];
    if !read(offset * 4, bytemuck::cast_slice_mut(&mut words)) {
        return Err(Error::DamagedIndex);
    }
    Ok(words)
}
