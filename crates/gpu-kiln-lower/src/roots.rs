//! What pointers point into. A *root* is a local, a constant or a variable of the module, and a tag is
//! its index.

use crate::code::{Binary, Code, Value};
use crate::reasons::{LOST_DATA, UNKNOWN_ROOT};
use gpu_kiln_ir::Id;
use std::collections::BTreeMap;
use std::ops::Range;
use std::rc::Rc;

/// The tag of a number, and of a pointer that is null or dangles.
pub(crate) const NO_ROOT: u32 = 0;
/// The tag of a number that was computed from an address.
pub(crate) const LOST: u32 = 1;

#[derive(Clone, Debug)]
pub(crate) enum Root {
    /// A variable of a function, or a large value, with this many bytes.
    Local(u32),
    Constant(Rc<Image>),
    /// A variable of a function, with this type. Only its own instructions read and write it.
    RayQuery(Id),
    /// A variable that keeps its declaration, such as a buffer.
    Declared {
        id: Id,
        is_writable: bool,
    },
    /// Memory whose contents the backend has not kept, for this reason.
    Refused(Rc<str>),
}

/// The bytes of a constant.
#[derive(Debug, Default)]
pub(crate) struct Image {
    pub words: Vec<u32>,
    /// The tag of each word that is a pointer.
    pub tags: BTreeMap<usize, u32>,
    /// The bits of each word that the backend may have dropped.
    pub lost: BTreeMap<usize, u32>,
}

impl Image {
    /// Says whether the `bytes` are lost.
    pub(crate) fn set_lost(&mut self, bytes: Range<u32>, is_lost: bool) {
        for at in bytes {
            let (index, own) = (at as usize / 4, 0xff << (at % 4 * 8));
            let others = self.lost.remove(&index).unwrap_or(0) & !own;
            self.lost
                .extend(Some((index, others | (own * u32::from(is_lost)))).filter(|it| it.1 != 0));
        }
    }

    /// The word with this `index`. It is an error to use a bit that is lost.
    pub(crate) fn word(&self, code: &mut Code, index: usize) -> Value {
        let kept = code.constant(self.words.get(index).copied().unwrap_or_default());
        let Some(lost) = self.lost.get(&index) else {
            return kept;
        };
        let unknown = code.refuse(LOST_DATA, false);
        let unknown = code.binary(Binary::And, unknown, *lost);
        code.binary(Binary::Or, unknown, kept)
    }

    pub(crate) fn tag(&self, index: usize) -> u32 {
        let other = if self.lost.contains_key(&index) {
            LOST
        } else {
            NO_ROOT
        };
        self.tags.get(&index).copied().unwrap_or(other)
    }
}

pub(crate) struct Roots(Vec<Root>);

impl Roots {
    pub(crate) fn new() -> Self {
        Self(vec![Root::Refused(UNKNOWN_ROOT.into()); 2])
    }

    /// Returns the tag of `root`.
    pub(crate) fn add(&mut self, root: Root) -> u32 {
        self.0.push(root);
        self.0.len() as u32 - 1
    }

    pub(crate) fn replace(&mut self, tag: u32, root: Root) {
        self.0[tag as usize] = root;
    }

    pub(crate) fn get(&self, tag: u32) -> &Root {
        self.0.get(tag as usize).unwrap_or(&self.0[LOST as usize])
    }

    pub(crate) fn is_writable(&self, tag: u32) -> bool {
        matches!(
            self.get(tag),
            Root::Local(_)
                | Root::Declared {
                    is_writable: true,
                    ..
                }
        )
    }

    pub(crate) fn iter(&self) -> impl Iterator<Item = (u32, &Root)> {
        (0..).zip(&self.0)
    }
}
