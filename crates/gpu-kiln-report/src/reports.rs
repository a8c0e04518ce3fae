//! What a shader reported, and how it is shown.

use std::fmt;

/// The panics and prints since the buffer was last cleared.
///
/// It displays as the prints and then the panics, worded as Rust's own. Each line is ended, so use
/// `eprint!`. If nothing happened, it displays as nothing.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Reports {
    /// One for each place that panicked, by entry point and line.
    pub panics: Vec<Panic>,
    /// Each print. Those of one invocation are in order.
    pub prints: Vec<Print>,
    /// The number of panics at further places, for which there was no room.
    pub dropped_panics: u32,
    /// The number of prints for which there was no room.
    pub dropped_prints: u32,
    /// Whether the buffer held something that none of the known shaders wrote.
    pub is_damaged: bool,
}

impl Reports {
    /// Whether nothing was reported.
    pub fn is_empty(&self) -> bool {
        *self == Self::default()
    }
}

/// The panics at one place.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Panic {
    /// The message, with the values that `invocation` had.
    pub message: String,
    /// The innermost line of the call chain that is not in `core`.
    pub location: Option<Location>,
    /// The call chain, innermost first.
    pub backtrace: Vec<Frame>,
    /// The entry point's name.
    pub entry_point: String,
    /// The first invocation that got to record this panic.
    pub invocation: Invocation,
    /// How many invocations panicked here. It stops at 2<sup>31</sup>.
    pub count: u32,
    /// The lowest x coordinate among them.
    pub lowest_x: u32,
}

/// The output of one `debug_printf!`.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Print {
    /// The text, with its values.
    pub text: String,
    /// The entry point's name.
    pub entry_point: String,
    /// Who printed it.
    pub invocation: Invocation,
}

/// One run of an entry point.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Invocation {
    /// A compute shader's global invocation id.
    Thread([u32; 3]),
    /// A fragment shader's pixel, from the top left.
    Pixel([u32; 2]),
}

/// A function in a call chain.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Frame {
    /// Its path.
    pub function: String,
    /// The place in it that panicked, or that called the next inner frame.
    pub location: Option<Location>,
}

/// A place in the source.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
#[non_exhaustive]
pub struct Location {
    /// The path, relative to the workspace. That of a dependency starts with its name and version.
    pub file: String,
    /// The line, from 1.
    pub line: u32,
    /// The column, from 1.
    pub column: u32,
}

impl fmt::Display for Reports {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        for print in &self.prints {
            writeln!(f, "{print}")?;
        }
        if self.dropped_prints > 0 {
            let count = self.dropped_prints;
            writeln!(f, "note: prints dropped for lack of room: {count}")?;
        }
        for panic in &self.panics {
            writeln!(f, "{panic}")?;
        }
        if self.dropped_panics > 0 {
            let count = self.dropped_panics;
            writeln!(
                f,
                "note: panics at other places, dropped for lack of room: {count}"
            )?;
        }
        if self.is_damaged {
            writeln!(
                f,
                "note: part of the report buffer is damaged, or is from another shader"
            )?;
        }
        Ok(())
    }
}

impl fmt::Display for Panic {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} of `{}` panicked", self.invocation, self.entry_point)?;
        if let Some(location) = &self.location {
            write!(f, " at {location}")?;
        }
        write!(f, ":\n{}", self.message)?;
        if self.backtrace.len() > 1 {
            write!(f, "\nstack backtrace:")?;
            for (index, frame) in self.backtrace.iter().enumerate() {
                write!(f, "\n{index:>4}: {}", frame.function)?;
                if let Some(location) = &frame.location {
                    write!(f, "\n             at {location}")?;
                }
            }
        }
        if self.count > 1 {
            write!(f, "\nnote: this panic happened {} times", self.count)?;
        }
        Ok(())
    }
}

impl fmt::Display for Print {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let text = self.text.strip_suffix('\n').unwrap_or(&self.text);
        write!(f, "[{} of `{}`] {text}", self.invocation, self.entry_point)
    }
}

impl fmt::Display for Invocation {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Thread([x, 0, 0]) => write!(f, "thread {x}"),
            Self::Thread([x, y, z]) => write!(f, "thread ({x}, {y}, {z})"),
            Self::Pixel([x, y]) => write!(f, "pixel ({x}, {y})"),
        }
    }
}

impl fmt::Display for Location {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}:{}:{}", self.file, self.line, self.column)
    }
}
