//! Refuses a local array that is beyond the limit.
//!
//! Each slice is checked before its link. But rustc first writes the array element by element, which for
//! millions takes minutes. So while a compile is unusually slow, a second rustc looks at the crate's MIR.

use super::crate_build::CrateBuild;
use crate::compile::due_to;
use crate::compile::replay::{self, RustcOutput};
use crate::diagnostics::Notice;
use crate::util::{Context, Error, ErrorKind, Result, files};
use gpu_kiln_spirv::{LongArray, MAX_ARRAY_LENGTH};
use std::sync::mpsc::{self, RecvTimeoutError};
use std::time::{Duration, Instant};

/// From this length on, an array is worth ending a compile for.
const SLOW_LENGTH: u32 = 1 << 18;

pub(super) fn refuse(build: &CrateBuild<'_>, array: &LongArray, notes: &[String]) -> Error {
    let length = array.length;
    let text = build.messages.show_notice(&Notice {
        is_error: true,
        title: &format!("this array has {length} elements, but one outside a buffer may have at most {MAX_ARRAY_LENGTH}"),
        line: array.line.as_deref(),
        parameter: None,
        notes,
        help: "each thread has a copy of its own: make it shorter, or keep the data in a `storage_buffer`",
    });
    let package = &build.plan.package.name;
    let message = format!("could not compile `{package}` (lib) {}", due_to(1));
    Error::new(ErrorKind::Compile, message).with_diagnostics(&[text])
}

/// Runs `compile`, and ends it if it is slow because of a long array.
pub(super) fn watch(
    build: &CrateBuild<'_>,
    compile: impl FnOnce(&Context) -> Result<RustcOutput>,
) -> Result<RustcOutput> {
    let record = build.scratch.with_file_name("compile-time");
    let usual = files::read_sealed(&record).unwrap_or(Duration::from_secs(1));
    let patience = usual * 3 / 2 + Duration::from_secs(1);
    let (compiling, looking) = (&build.context.nested(), &build.context.nested());
    let (began, (finish, finished)) = (Instant::now(), mpsc::channel::<()>());
    let (output, array) = std::thread::scope(|scope| {
        let look = scope.spawn(move || {
            (finished.recv_timeout(patience) == Err(RecvTimeoutError::Timeout)).then_some(())?;
            let flags = ["-Zunpretty=mir", "-Zmir-include-spans=yes"].map(str::to_owned);
            let mir = replay::run(
                looking,
                &build.prepared.call,
                &flags,
                &build.scratch.join("mir"),
            );
            let array = mir.ok()?.stdout.lines().find_map(slow_array);
            array.inspect(|_| compiling.cancel())
        });
        let output = compile(compiling);
        drop(finish);
        looking.cancel();
        (output, look.join().ok().flatten())
    });
    if let Some(array) = array {
        return Err(refuse(build, &array, &[]));
    }
    if began.elapsed().abs_diff(usual) > Duration::from_secs(1) {
        files::write_sealed(&record, &began.elapsed())?;
    }
    output
}

/// Reads a statement such as `_4 = [const 1_u32; 16777216]; // scope 1 at src/lib.rs:9:19: 9:32`.
fn slow_array(statement: &str) -> Option<LongArray> {
    let (code, comment) = statement.split_once("];")?;
    let (_, repeated) = code.split_once(" = [")?;
    let length = repeated.rsplit_once("; ")?.1.parse().ok()?;
    let (_, span) = comment.split_once(" at ")?;
    let line = Some(span.rsplit_once(": ")?.0.to_owned());
    (length >= SLOW_LENGTH).then_some(LongArray { length, line })
}
