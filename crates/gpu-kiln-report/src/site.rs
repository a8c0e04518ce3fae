//! The table of sites, as a module carries it: one line of text for each.

use gpu_kiln_ir::words;
use std::collections::HashMap;
use std::fmt::Write;

const OP_STRING: u32 = 7;
const OP_FUNCTION: u32 = 54;

/// A place in one entry point that panics or prints.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Site {
    /// The name of the entry point.
    pub entry_point: String,
    /// Whether its invocations are pixels rather than threads.
    pub is_fragment: bool,
    /// The format string of its `DebugPrintf`.
    pub format: String,
}

impl Site {
    /// What each line starts with. The number is the version of the line and of the buffer's layout.
    pub const MARK: &str = "gpu-kiln-site-1|";

    /// Whether the format is the backend's text for a panic.
    pub fn is_panic(&self) -> bool {
        self.format.starts_with("\n[Rust ")
    }

    /// Its line, which is printable ASCII, and so is safe in a WGSL comment too.
    pub fn to_line(&self) -> String {
        let stage = if self.is_fragment {
            "fragment"
        } else {
            "compute"
        };
        let (entry_point, format) = (escape(&self.entry_point), escape(&self.format));
        format!("{}{stage}|{entry_point}|{format}", Self::MARK)
    }

    fn from_line(line: &str) -> Option<Self> {
        let mut fields = line.strip_prefix(Self::MARK)?.split('|');
        Some(Self {
            is_fragment: fields.next()? == "fragment",
            entry_point: unescape(fields.next()?)?,
            format: unescape(fields.next()?)?,
        })
    }

    /// The FNV-1a hash of its line, and never 0. As it follows from the content, all modules and all
    /// versions of a shader can write to one buffer.
    pub fn id(&self) -> u32 {
        let step = |hash: u32, byte| (hash ^ u32::from(byte)).wrapping_mul(0x0100_0193);
        self.to_line().bytes().fold(0x811c_9dc5, step).max(1)
    }
}

/// Writes each byte that has a meaning in a line or in WGSL as `\` and two hexadecimal digits.
fn escape(text: &str) -> String {
    let mut escaped = String::new();
    for byte in text.bytes() {
        if (b' '..=b'~').contains(&byte) && !b"\\|@".contains(&byte) {
            escaped.push(byte.into());
        } else {
            let _ = write!(escaped, "\\{byte:02x}");
        }
    }
    escaped
}

fn unescape(text: &str) -> Option<String> {
    let mut pieces = text.split('\\');
    let mut bytes = Vec::from(pieces.next()?);
    for piece in pieces {
        let (digits, rest) = piece.split_at_checked(2)?;
        bytes.push(u8::from_str_radix(digits, 16).ok()?);
        bytes.extend(rest.bytes());
    }
    String::from_utf8(bytes).ok()
}

/// The texts of the panics and prints of some modules.
#[derive(Clone, Debug, Default)]
pub struct Sites(pub(crate) HashMap<u32, Site>);

impl Sites {
    /// Adds those of a SPIR-V module.
    pub fn add_spirv(&mut self, spirv: &[u32]) {
        let declarations = words::of_module(spirv).take_while(|it| it.opcode() != OP_FUNCTION);
        let strings = declarations.filter(|it| it.opcode() == OP_STRING);
        strings.for_each(|it| self.add_line(&it.string(2)));
    }

    /// Adds those of a WGSL module.
    pub fn add_wgsl(&mut self, wgsl: &str) {
        let comments = wgsl.lines().filter_map(|line| line.strip_prefix("// "));
        comments.for_each(|line| self.add_line(line));
    }

    fn add_line(&mut self, line: &str) {
        self.0
            .extend(Site::from_line(line).map(|site| (site.id(), site)));
    }
}
