//! The reader: SPIR-V as a flat list of words.

/// The words before a module's first instruction.
pub const HEADER_WORDS: usize = 5;

/// One instruction, with the word that holds its length and opcode.
#[derive(Clone, Copy)]
pub struct Instruction<'a>(pub &'a [u32]);

/// The instructions in `words`, up to the first that is empty or does not fit.
pub fn instructions(mut words: &[u32]) -> impl Iterator<Item = Instruction<'_>> + Clone {
    // Slice patterns and casts need no calls, which matters in an unoptimised build script.
    std::iter::from_fn(move || match *words {
        [head @ (0x1_0000..), ..] if (head >> 16) as usize <= words.len() => {
            let first;
            (first, words) = words.split_at((head >> 16) as usize);
            Some(Instruction(first))
        }
        _ => None,
    })
}

/// The instructions after a module's header.
pub fn of_module(module: &[u32]) -> impl Iterator<Item = Instruction<'_>> + Clone {
    instructions(module.get(HEADER_WORDS..).unwrap_or_default())
}

impl<'a> Instruction<'a> {
    /// The number of its operation.
    pub fn opcode(self) -> u32 {
        self.0[0] & 0xffff
    }

    /// The words from `index` on. The first operand has index 1.
    pub fn from(self, index: usize) -> &'a [u32] {
        self.0.get(index..).unwrap_or_default()
    }

    /// The word at `index`, or 0, which is no id, if the instruction is shorter.
    pub fn word(self, index: usize) -> u32 {
        self.0.get(index).copied().unwrap_or_default()
    }

    /// The string that starts at `index`.
    pub fn string(self, index: usize) -> String {
        let bytes = self.from(index).iter().flat_map(|word| word.to_le_bytes());
        String::from_utf8_lossy(&Vec::from_iter(bytes.take_while(|&byte| byte != 0))).into_owned()
    }

    /// The words after the string that starts at `index`.
    pub fn after_string(self, index: usize) -> &'a [u32] {
        let last = self.from(index).iter().position(|word| word >> 24 == 0);
        last.map_or(&[], |last| self.from(index + last + 1))
    }
}

/// A string as an operand.
pub fn string_words(text: &str) -> Vec<u32> {
    let mut bytes = text.as_bytes().to_vec();
    bytes.resize(bytes.len() / 4 * 4 + 4, 0);
    Vec::from_iter(bytes.as_chunks().0.iter().copied().map(u32::from_le_bytes))
}
