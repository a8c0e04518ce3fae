//! Runs [`Code`] that has no input.

use crate::code::{BASE, Code, Op, mask};
use crate::fold::evaluate;
use crate::roots::{NO_ROOT, Root, Roots};
use std::collections::HashMap;

/// It gives up after this many blocks.
const MAX_STEPS: usize = 100_000;

/// The arguments with which the code reaches a block that has no edges. It is `None` if the code does
/// anything but compute with integers, locals and constants.
pub(crate) fn run(code: &Code, roots: &Roots) -> Option<Vec<u32>> {
    let mut values = Vec::from_iter((0..code.insts.len()).map(|it| code.known(it)));
    // By root and offset: each byte, and the tag of each word.
    let (mut bytes, mut tags) = (
        HashMap::<(u32, u32), u8>::new(),
        HashMap::<(u32, u32), u32>::new(),
    );
    let mut block = &code.blocks[0];
    for _ in 0..MAX_STEPS {
        for value in block.insts.iter().copied() {
            let inst = &code.insts[value];
            let args = Vec::from_iter(inst.args.iter().map(|it| values[*it]));
            if !inst.is_access() {
                let has_effect = matches!(
                    inst.op,
                    Op::Native(_)
                        | Op::Refused {
                            is_effect: true,
                            ..
                        }
                );
                values[value] = (!has_effect).then(|| evaluate(&inst.op, &args))?;
                continue;
            }
            let (root, offset) = (args[0]?, args[1]?.wrapping_sub(BASE));
            let image = match roots.get(root) {
                Root::Local(_) => None,
                Root::Constant(image)
                    if image.lost.is_empty() && matches!(inst.op, Op::Load(_) | Op::LoadTag) =>
                {
                    Some(image)
                }
                _ => return None,
            };
            let places = |count: u32| (0..count).map(move |it| offset.wrapping_add(it));
            let byte = |at: u32| match image {
                Some(image) => image
                    .words
                    .get(at as usize / 4)
                    .map_or(0, |it| it >> (at % 4 * 8) & mask(8)),
                None => bytes.get(&(root, at)).map_or(0, |it| u32::from(*it)),
            };
            match inst.op {
                Op::Load(count) => {
                    values[value] = Some(places(count).rev().fold(0, |all, at| all << 8 | byte(at)))
                }
                Op::LoadTag => {
                    let own = image.map_or(tags.get(&(root, offset)), |it| {
                        it.tags.get(&(offset as usize / 4))
                    });
                    values[value] = Some(own.copied().unwrap_or(NO_ROOT));
                }
                Op::Store(count) => bytes.extend(
                    places(count)
                        .map(|at| (root, at))
                        .zip(args[2]?.to_le_bytes()),
                ),
                Op::StoreTag => _ = tags.insert((root, offset), args[2]?),
                _ => return None,
            }
        }
        if block.edges.is_empty() {
            return block.params.iter().map(|it| values[*it]).collect();
        }
        let edge = &block.edges[block
            .selector
            .map_or(Some(0), |it| Some(block.edge_for(values[it]?)))?];
        let args = Vec::from_iter(edge.args.iter().map(|it| values[*it]));
        block = &code.blocks[edge.to];
        block
            .params
            .iter()
            .zip(args)
            .for_each(|(param, arg)| values[*param] = arg);
    }
    None
}
