//! An inspection as tables and listings.

use super::{Cost, Inspection, Origin};
use anyhow::{Context, Result, anyhow};
use gpu_kiln_ir::Binary;
use gpu_kiln_ir::words::HEADER_WORDS;
use rspirv::binary::Disassemble;
use std::collections::HashMap;
use std::path::Path;

const HEADINGS: &str = "instructions  bounds checks  other checks  local bytes  workgroup bytes";
/// The width of the Rust beside a listing.
const SOURCE_WIDTH: usize = 64;

/// What the Rust is shown beside.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Language {
    /// The disassembled module.
    Spirv,
    /// Its translation.
    Wgsl,
}

/// The text of source files, each read once.
struct Sources<'a>(&'a Path, HashMap<String, Vec<String>>);

impl Sources<'_> {
    /// `file:line`, and that line's text.
    fn line(&mut self, origin: &Origin) -> (String, &str) {
        let lines = self.1.entry(origin.file.clone()).or_insert_with(|| {
            let text = std::fs::read_to_string(self.0.join(&origin.file)).unwrap_or_default();
            Vec::from_iter(
                text.lines()
                    .map(|it| it.replace(char::is_control, " ").trim().to_owned()),
            )
        });
        let name = Path::new(&origin.file)
            .file_name()
            .unwrap_or_default()
            .display();
        match origin.line.checked_sub(1) {
            Some(index) => (
                format!("{name}:{}", origin.line),
                lines.get(index as usize).map_or("", String::as_str),
            ),
            None => (String::new(), "(no line)"),
        }
    }
}

/// The numbers under [`HEADINGS`]. A zero is left out.
fn row(cost: &Cost) -> String {
    let counts = [cost.instructions, cost.bounds_checks, cost.other_checks].map(|it| it as u64);
    let numbers = counts
        .into_iter()
        .chain([cost.local_bytes, cost.workgroup_bytes]);
    let cell = |(heading, number): (&str, u64)| {
        format!(
            "{:>1$}",
            if number == 0 {
                String::new()
            } else {
                number.to_string()
            },
            heading.len()
        )
    };
    Vec::from_iter(HEADINGS.split("  ").zip(numbers).map(cell)).join("  ")
}

impl Inspection {
    /// A table with a row for each of `all`.
    pub fn summary(all: &[Self]) -> String {
        let rows = all.iter().map(|it| {
            format!(
                "\n{}  {} {}",
                row(&it.total()),
                it.program.entry.stage,
                it.program.entry.name
            )
        });
        format!("{HEADINGS}{}", String::from_iter(rows))
    }

    /// A table with a row for each function, the largest first, and under it one for each of its lines.
    pub fn table(&self) -> String {
        let (mut text, mut sources) = (
            Self::summary(std::slice::from_ref(self)),
            Sources(&self.source_dir, HashMap::new()),
        );
        let lines = Vec::from_iter(&self.lines);
        let functions = lines.chunk_by(|a, b| a.0.function == b.0.function);
        let mut functions = Vec::from_iter(
            functions.map(|lines| (lines.iter().map(|it| it.1).sum::<Cost>(), lines)),
        );
        functions.sort_by_key(|(cost, _)| std::cmp::Reverse(cost.instructions));
        for (cost, lines) in functions {
            text += &format!("\n\n{}  fn {}", row(&cost), lines[0].0.function);
            for (origin, cost) in lines {
                let (place, source) = sources.line(origin);
                text += &format!("\n{}    {place}  {source}", row(cost));
            }
        }
        text
    }

    /// The module, with each line of Rust beside the first of its instructions.
    pub fn listing(&self, language: Language) -> Result<String> {
        let lines = match language {
            Language::Spirv => self.spirv_lines()?,
            Language::Wgsl => {
                let (_, wgsl) = self.program.wgsl.as_ref().context("it has no WGSL")?;
                let origins = self
                    .wgsl_origins
                    .iter()
                    .copied()
                    .chain(std::iter::repeat(None));
                Vec::from_iter(wgsl.lines().map(str::to_owned).zip(origins))
            }
        };
        let (mut sources, mut last) = (Sources(&self.source_dir, HashMap::new()), None);
        let beside = |(code, offset): (String, Option<usize>)| {
            let origin = offset
                .and_then(|it| self.origins.get(&it))
                .filter(|it| last.replace(*it) != Some(*it));
            let rust = origin
                .map(|it| sources.line(it))
                .map(|(place, source)| format!("{place}  {source}"));
            format!(
                "{:SOURCE_WIDTH$.SOURCE_WIDTH$} │ {code}",
                rust.unwrap_or_default()
            )
            .trim_end()
            .to_owned()
        };
        Ok(Vec::from_iter(lines.into_iter().map(beside)).join("\n"))
    }

    /// The text and byte offset of each instruction.
    fn spirv_lines(&self) -> Result<Vec<(String, Option<usize>)>> {
        let spirv = &self.program.spirv;
        let module = rspirv::dr::load_bytes(spirv)
            .map_err(|error| anyhow!("could not disassemble the module: {error}"))?;
        let binary = Binary::parse(spirv).map_err(gpu_kiln_spirv::Error::from)?;
        let offsets = binary.instructions().scan(HEADER_WORDS * 4, |end, it| {
            Some(std::mem::replace(end, *end + it.0.len() * 4))
        });
        let offsets = Vec::from_iter(offsets);
        // Functions come last, and each of their instructions has one line.
        let text = module.disassemble();
        let offsets = offsets
            .into_iter()
            .rev()
            .map(Some)
            .chain(std::iter::repeat(None));
        let mut lines = Vec::from_iter(text.lines().rev().map(str::to_owned).zip(offsets));
        lines.reverse();
        Ok(lines)
    }
}
