//! A program as a tree of text, and the simpler trees that one step makes of it.

#[derive(Clone)]
pub struct Node {
    pub parts: Vec<Part>,
    /// An expression's type, or what kind of statement it is. A part of the same kind can take its place.
    pub kind: &'static str,
    /// The simplest text that can take its place, if any can.
    pub simplest: Option<String>,
}

#[derive(Clone)]
pub enum Part {
    Text(String),
    Node(Node),
}

impl Node {
    /// A node that only its own parts can simplify.
    pub fn fixed(parts: Vec<Part>) -> Self {
        Self {
            parts,
            kind: "",
            simplest: None,
        }
    }

    /// A statement or an item, which may be left out.
    pub fn optional(parts: Vec<Part>) -> Self {
        Self {
            parts,
            kind: "statement",
            simplest: Some(String::new()),
        }
    }

    pub fn text(&self) -> String {
        let text = |part: &Part| match part {
            Part::Text(text) => text.clone(),
            Part::Node(node) => node.text(),
        };
        self.parts.iter().map(text).collect()
    }

    fn children(&self) -> impl Iterator<Item = (usize, &Self)> {
        self.parts
            .iter()
            .enumerate()
            .filter_map(|(index, part)| match part {
                Part::Node(node) => Some((index, node)),
                Part::Text(_) => None,
            })
    }

    /// Each way to replace one node with a shorter one, as the path to that node and its replacement.
    pub fn simplifications(&self) -> Vec<(Vec<usize>, Self)> {
        let shorter = self
            .simplest
            .clone()
            .filter(|it| it.len() < self.text().len());
        let leaf = shorter.map(|text| Self {
            parts: vec![Part::Text(text)],
            kind: self.kind,
            simplest: None,
        });
        let alike = self
            .children()
            .map(|(_, it)| it)
            .filter(|it| it.kind == self.kind && !it.kind.is_empty());
        let alike = alike.filter(|it| !it.text().is_empty()).cloned();
        let mut all = Vec::from_iter(leaf.into_iter().chain(alike).map(|it| (Vec::new(), it)));
        for (index, child) in self.children() {
            let below = child.simplifications().into_iter();
            all.extend(below.map(|(path, node)| ([vec![index], path].concat(), node)));
        }
        all
    }

    /// Replaces the node at `path`, if it is still there.
    pub fn replace(&mut self, path: &[usize], new: &Self) {
        match path {
            [] => self.clone_from(new),
            [index, rest @ ..] => {
                if let Some(Part::Node(child)) = self.parts.get_mut(*index) {
                    child.replace(rest, new);
                }
            }
        }
    }
}
