//! What the engine reports while it works. It never prints.

/// A report from the engine.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub enum Event<'a> {
    /// A step begins, worded as cargo would: `Compiling`, `my-shader v0.1.0`.
    Status(&'a str, &'a str),
    /// Like `Status`, for a step that takes long enough that the user must be told why.
    Slow(&'a str, &'a str),
    /// The named step has finished this many crates of that many. It is over when they are equal.
    Progress(&'a str, usize, usize),
    /// This entry point has been linked, and with it this many of that many that had to be.
    Linked(&'a str, usize, usize),
    /// A phase of a build took this long. The second text names the package or entry point.
    Timing(&'a str, &'a str, std::time::Duration),
    /// A line that cargo or rustup wrote to its standard error.
    ToolOutput(&'a str),
    /// A compiler message as rustc renders it, with ANSI colours.
    Diagnostic(&'a str),
    /// A line of cargo's JSON, when [`Request::message_format`](crate::Request) asks for it.
    CargoMessage(&'a str),
    /// Something is wrong, but the work goes on.
    Warning(&'a str),
    /// A command that is run, or the reason for a rebuild.
    Detail(&'a str, &'a str),
}
