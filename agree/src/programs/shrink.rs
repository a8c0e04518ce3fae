//! Shrinks a program that fails to a small one that still does.

use super::tree::Node;
use anyhow::Result;

/// This many candidates are built at once.
const AT_ONCE: usize = 40;

/// `fails` says for each of some programs whether it fails. One that does not compile does not.
pub fn shrink(
    mut program: Node,
    mut fails: impl FnMut(&[Node]) -> Result<Vec<bool>>,
) -> Result<Node> {
    // The steps before this one have been tried, on this program or on a larger one.
    let (mut next, mut has_shrunk) = (0, false);
    loop {
        let with = |steps: &[&(Vec<usize>, Node)]| {
            let mut simpler = program.clone();
            // A node's parts are replaced before the node, which may move them.
            (steps.iter().rev()).for_each(|(path, node)| simpler.replace(path, node));
            simpler
        };
        let mut steps = program.simplifications();
        steps.sort_by_key(|(path, _)| path.len());
        let steps = Vec::from_iter(steps.iter().skip(next).take(AT_ONCE));
        if steps.is_empty() && !has_shrunk {
            return Ok(program);
        } else if steps.is_empty() {
            (next, has_shrunk) = (0, false);
            continue;
        }
        let results = fails(&Vec::from_iter(steps.chunks(1).map(with)))?;
        let good = Vec::from_iter(steps.iter().zip(results).filter(|it| it.1).map(|it| *it.0));
        next += steps.len() - good.len();

        // Steps that work alone mostly work together.
        let together = Vec::from_iter((1..=good.len()).map(|count| with(&good[..count])));
        let results = if together.len() > 1 {
            fails(&together)?
        } else {
            Vec::new()
        };
        let best = results.iter().rposition(|it| *it).unwrap_or_default();
        if let Some(simpler) = together.into_iter().nth(best) {
            (program, has_shrunk) = (simpler, true);
        }
    }
}

#[cfg(test)]
mod tests {
    use crate::programs::Program;

    #[test]
    fn a_program_shrinks_to_little_more_than_what_fails() {
        let has_fault = |text: String| text.contains(".rotate_left(");
        let programs = (0..).map(|seed| Program::generate(seed).tree);
        for program in programs.filter(|it| has_fault(it.text())).take(10) {
            let small = super::shrink(program, |all| {
                Ok(all.iter().map(|it| has_fault(it.text())).collect())
            });
            let small = small.unwrap().text();
            assert_eq!(small.matches(".rotate_left(").count(), 1, "{small}");
            assert!(small.len() < 400, "{small}");
        }
    }
}
