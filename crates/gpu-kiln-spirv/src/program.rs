//! The definitions of several objects as one graph, which is read only as far as it is reached.

use crate::node::{self, Reader, Template};
use crate::object::{Object, linkage};
use crate::{Error, Result};
use gpu_kiln_ir::words::{Instruction, instructions};
use sha2::{Digest, Sha256};
use spirv::Op;
use std::collections::{BTreeSet, HashMap};

/// How deeply types and constants may nest. A cycle exceeds this too.
const MAX_DEPTH: usize = 200;
const UNRESOLVED: Error = Error::Unsupported("a symbol that is not defined exactly once");

/// Whether slices hold source text and line numbers. Without them, the linker's messages have no
/// locations.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Lines {
    /// They do, so a moved line changes a slice.
    Keep,
    /// They have line numbers but no text, so an edit changes only the slices whose code it changes or moves.
    Numbers,
    /// They say which file each instruction is from, and every line is line 1. The linker numbers the
    /// files before it strips them, so only this gives the very ids that a whole link does.
    FilesOnly,
    /// They do not.
    Strip,
}

/// An index into [`Program::nodes`].
pub(crate) type NodeId = usize;

/// A global, a function or an entry point.
#[derive(Default)]
pub(crate) struct Node {
    pub template: Template,
    /// The node for each of the template's references.
    pub references: Vec<NodeId>,
    /// A hash of the template, and of the globals that it refers to.
    pub digest: [u8; 32],
    pub is_function: bool,
    /// For a function that has not been read yet: its object and id.
    unread: Option<(usize, u32)>,
}

/// Unlinked modules, from which slices can be cut.
pub struct Program<'a> {
    readers: Vec<Reader<'a>>,
    pub(crate) nodes: Vec<Node>,
    /// The node for each object and id that has been reached.
    reached: HashMap<(usize, u32), NodeId>,
    /// The types, constants and strings by content, so that a slice has each only once.
    distinct: Option<HashMap<Content, NodeId>>,
    /// The objects whose equal variables are one, and each such variable with the objects that have it.
    sharing: (Vec<bool>, HashMap<Content, Vec<SharedVariable>>),
    /// The object and instruction of each entry point.
    entries: Vec<(usize, Instruction<'a>)>,
    names: Vec<String>,
    /// The capabilities and extensions of all objects, as the linker unites them, and the memory model.
    pub(crate) preamble: BTreeSet<&'a [u32]>,
    /// The words of a module's header that give its version and generator.
    pub(crate) version: [u32; 2],
}

/// A global's digest, references and location.
type Content = ([u8; 32], Vec<NodeId>, Option<Vec<u32>>);

/// A variable, and the objects that have it.
type SharedVariable = (NodeId, BTreeSet<usize>);

/// The first of the `equal` variables that `object` does not have yet, or else `next`.
fn share(equal: &mut Vec<SharedVariable>, object: usize, next: NodeId) -> NodeId {
    let found = equal
        .iter_mut()
        .find_map(|(node, users)| users.insert(object).then_some(*node));
    found.unwrap_or_else(|| {
        equal.push((next, BTreeSet::from([object])));
        next
    })
}

impl<'a> Program<'a> {
    /// The program of `objects`, which are in the linker's order.
    pub fn new(objects: &[&'a Object<'a>], lines: Lines) -> Result<Self> {
        let header = objects
            .first()
            .ok_or(Error::Unsupported("no object"))?
            .header;
        let (mut entries, mut preamble) = (Vec::new(), BTreeSet::new());
        for (index, object) in objects.iter().enumerate() {
            if object.header.version != header.version {
                return Err(Error::Unsupported("objects of different SPIR-V versions"));
            }
            for instruction in object.preamble() {
                if instruction.is(Op::EntryPoint) {
                    entries.push((index, instruction));
                } else {
                    preamble.insert(instruction.0);
                }
            }
        }
        let is_model = |words: &&&[u32]| Instruction(words).is(Op::MemoryModel);
        if preamble.iter().filter(is_model).count() > 1 {
            return Err(Error::Unsupported("objects with different memory models"));
        }
        Ok(Self {
            readers: objects
                .iter()
                .map(|object| Reader::new(object, lines))
                .collect(),
            nodes: Vec::new(),
            reached: HashMap::new(),
            distinct: Some(HashMap::new()),
            sharing: Default::default(),
            names: entries.iter().map(|(_, entry)| entry.string(3)).collect(),
            entries,
            preamble,
            version: [header.version, header.generator],
        })
    }

    /// Keeps equal types and constants apart.
    pub(crate) fn keep_duplicates(&mut self) {
        self.distinct = None;
    }

    /// Gives the objects that are `chosen` one variable where each has an equal one. Two variables of one
    /// object stay apart.
    pub(crate) fn share_variables(&mut self, chosen: Vec<bool>) {
        self.sharing.0 = chosen;
    }

    /// The names of the entry points, in the linker's order.
    pub fn entry_points(&self) -> &[String] {
        &self.names
    }

    /// The execution model of each.
    pub fn execution_models(&self) -> Vec<u32> {
        Vec::from_iter(self.entries.iter().map(|(_, entry)| entry.word(1)))
    }

    /// Fails if a symbol of the first `count` objects is undefined or defined twice. The linker
    /// reports that even for code that no entry point reaches, and so that no slice holds.
    pub fn check_symbols(&self, count: usize) -> Result<()> {
        let definitions = |hash: [u32; 2]| -> usize {
            self.readers
                .iter()
                .map(|reader| reader.object.exports_by_hash(hash).count())
                .sum()
        };
        let mut symbols = self
            .readers
            .iter()
            .take(count)
            .flat_map(|reader| reader.object.symbols())
            .flatten();
        if symbols.any(|hash| definitions(hash) != 1) {
            return Err(UNRESOLVED);
        }
        Ok(())
    }

    /// The node of an entry point. Its first reference is the function.
    pub(crate) fn entry(&mut self, index: usize) -> Result<NodeId> {
        let (object, instruction) = *self
            .entries
            .get(index)
            .ok_or(Error::Malformed("no such entry point"))?;
        let node = self.read(object, instruction.0, 0)?;
        Ok(self.add(node))
    }

    /// The node of a global or function. An import gives that of the export.
    pub(crate) fn node(&mut self, object: usize, id: u32, depth: usize) -> Result<NodeId> {
        if let Some(node) = self.reached.get(&(object, id)) {
            return Ok(*node);
        }
        if depth > MAX_DEPTH {
            return Err(Error::Unsupported("a recursive type or constant"));
        }
        let item = self.readers[object].item(id)?;
        let definition = node::definition(&item)?;
        let node = if let Some((name, true)) = instructions(&item).find_map(linkage) {
            let (object, id) = self.export(name)?;
            self.node(object, id, depth + 1)?
        } else if definition.is(Op::Function) {
            // Calls may nest to any depth, so a function is read later, by `read_function`.
            self.add(Node {
                is_function: true,
                unread: Some((object, id)),
                ..Node::default()
            })
        } else {
            let node = self.read(object, &item, depth)?;
            let next = self.nodes.len();
            let first = match &mut self.distinct {
                Some(distinct) if !definition.is(Op::Variable) => {
                    let location = node.template.location.clone();
                    let content = (node.digest, node.references.clone(), location);
                    *distinct.entry(content).or_insert(next)
                }
                _ if self.sharing.0.get(object) == Some(&true) => {
                    let content = (node.digest, node.references.clone(), None);
                    share(self.sharing.1.entry(content).or_default(), object, next)
                }
                _ => next,
            };
            if first == next { self.add(node) } else { first }
        };
        self.reached.insert((object, id), node);
        Ok(node)
    }

    /// Reads a function's body, unless that has been done.
    pub(crate) fn read_function(&mut self, function: NodeId) -> Result<()> {
        if let Some((object, id)) = self.nodes[function].unread {
            let item = self.readers[object].item(id)?;
            self.nodes[function] = Node {
                is_function: true,
                ..self.read(object, &item, 0)?
            };
        }
        Ok(())
    }

    fn read(&mut self, object: usize, item: &[u32], depth: usize) -> Result<Node> {
        let template = self.readers[object].template(item)?;
        let mut hasher = Sha256::new_with_prefix(bytemuck::cast_slice(&template.words));
        let mut references = Vec::with_capacity(template.references.len());
        for id in &template.references {
            let node = self.node(object, *id, depth + 1)?;
            if !self.nodes[node].is_function {
                hasher.update(self.nodes[node].digest);
            }
            references.push(node);
        }
        Ok(Node {
            template,
            references,
            digest: hasher.finalize().into(),
            ..Node::default()
        })
    }

    fn add(&mut self, node: Node) -> NodeId {
        self.nodes.push(node);
        self.nodes.len() - 1
    }

    fn export(&self, name: &[u32]) -> Result<(usize, u32)> {
        let mut found = Vec::new();
        for (index, reader) in self.readers.iter().enumerate() {
            found.extend(reader.object.export(name)?.map(|id| (index, id)));
        }
        match found[..] {
            [only] => Ok(only),
            _ => Err(UNRESOLVED),
        }
    }
}
