//! The one place that starts processes. It logs each, and quotes it on failure.

use super::disk;
use super::group::Group;
use super::{Context, Error, ErrorKind, Event, Result, text};
use std::io::{self, BufRead, BufReader, Read, Seek, Write};
use std::path::{Path, PathBuf};
use std::process::{Command, ExitStatus, Output, Stdio};
use std::sync::mpsc::{self, RecvTimeoutError};
use std::thread;
use std::time::Duration;

/// Runs a short command that must succeed, and returns its standard output.
pub(crate) fn stdout(context: &Context, command: &mut Command) -> Result<String> {
    let output = output(context, command)?;
    if !output.status.success() {
        let stderr = String::from_utf8_lossy(&output.stderr);
        return Err(failure(command, output.status, &stderr));
    }
    Ok(String::from_utf8_lossy(&output.stdout).into_owned())
}

/// Runs a short command, and kills it if the build is cancelled. It stays in the terminal's
/// foreground, so it may ask for a password.
pub(crate) fn output(context: &Context, command: &mut Command) -> Result<Output> {
    let (mut stdout, mut stderr) = (Vec::new(), Vec::new());
    let spawn = Group::spawn_in_foreground;
    let status = read_lines(context, command, spawn, |line| match line {
        Line::Out(line) => stdout.extend(line),
        Line::Err(line) => stderr.extend(line),
    })?;
    Ok(Output {
        status,
        stdout,
        stderr,
    })
}

/// Like [`output`], with `input` on its standard input. A command that takes longer than `limit`
/// is ended, and has no output.
pub(crate) fn output_within(
    context: &Context,
    command: &mut Command,
    input: &[u8],
    limit: Duration,
) -> Result<Option<Output>> {
    context.emit(Event::Detail("Running", &describe(command)));
    // Files rather than pipes, which a grandchild could hold open after the child has ended.
    let mut stdin = tempfile::tempfile()?;
    let (stdout, stderr) = (tempfile::tempfile()?, tempfile::tempfile()?);
    stdin.write_all(input).and_then(|()| stdin.rewind())?;
    command
        .stdin(stdin)
        .stdout(stdout.try_clone()?)
        .stderr(stderr.try_clone()?);
    let mut group =
        Group::spawn_in_foreground(command).map_err(|error| cannot_start(command, error))?;
    let began = std::time::Instant::now();
    let status = loop {
        context.check_cancelled()?;
        match group.child.try_wait()? {
            Some(status) => break status,
            None if began.elapsed() > limit => return Ok(None),
            None => thread::sleep(Duration::from_millis(2)),
        }
    };
    let read = |mut file: std::fs::File| {
        let mut bytes = Vec::new();
        file.rewind()?;
        file.read_to_end(&mut bytes).map(|_| bytes)
    };
    Ok(Some(Output {
        status,
        stdout: read(stdout)?,
        stderr: read(stderr)?,
    }))
}

/// A line from a child.
pub(crate) enum Line<T = String> {
    Out(T),
    Err(T),
}

/// Runs a long command and hands over each line as it comes. The command and all that it started
/// end when the build is cancelled, or when this process ends in any way.
pub(crate) fn stream(
    context: &Context,
    command: &mut Command,
    mut on_line: impl FnMut(Line),
) -> Result<ExitStatus> {
    let text = |line: Vec<u8>| {
        let line = String::from_utf8_lossy(&line);
        line.trim_end_matches(['\r', '\n']).to_owned()
    };
    read_lines(context, command, Group::spawn, |line| match line {
        Line::Out(line) => on_line(Line::Out(text(line))),
        Line::Err(line) => on_line(Line::Err(text(line))),
    })
}

/// Starts `command` with `spawn`, and passes on its lines until it ends or is cancelled.
fn read_lines(
    context: &Context,
    command: &mut Command,
    spawn: impl FnOnce(&mut Command) -> io::Result<Group>,
    mut on_line: impl FnMut(Line<Vec<u8>>),
) -> Result<ExitStatus> {
    context.check_cancelled()?;
    context.emit(Event::Detail("Running", &describe(command)));
    command
        .stdin(Stdio::null())
        .stdout(Stdio::piped())
        .stderr(Stdio::piped());
    let mut group = spawn(command).map_err(|error| cannot_start(command, error))?;
    let (sender, lines) = mpsc::channel();
    forward(group.child.stdout.take(), Line::Out, sender.clone())?;
    forward(group.child.stderr.take(), Line::Err, sender)?;
    loop {
        context.check_cancelled()?;
        match lines.recv_timeout(Duration::from_millis(10)) {
            Ok(line) => on_line(line),
            Err(RecvTimeoutError::Timeout) => {}
            Err(RecvTimeoutError::Disconnected) => return Ok(group.child.wait()?),
        }
    }
}

/// Sends each line of `reader` from a new thread. Nobody joins the thread: after a cancellation, a
/// grandchild may keep the pipe open for a long time.
fn forward(
    reader: Option<impl Read + Send + 'static>,
    as_line: fn(Vec<u8>) -> Line<Vec<u8>>,
    sender: mpsc::Sender<Line<Vec<u8>>>,
) -> io::Result<()> {
    let Some(mut reader) = reader.map(BufReader::new) else {
        return Ok(());
    };
    let read = move || {
        let mut line = Vec::new();
        while reader
            .read_until(b'\n', &mut line)
            .is_ok_and(|count| count > 0)
            && sender.send(as_line(std::mem::take(&mut line))).is_ok()
        {}
    };
    thread::Builder::new().spawn(read).map(drop)
}

/// The error for a command that failed, with the end of what it printed.
pub(crate) fn failure(command: &Command, status: ExitStatus, stderr: &str) -> Error {
    let stderr = text::redact(&text::strip_colour(stderr.trim_end()));
    let lines: Vec<&str> = stderr.lines().collect();
    let tail = lines[lines.len().saturating_sub(40)..].join("\n");
    let message = format!("`{}` failed ({status})\n{tail}", describe(command));
    let error = Error::new(ErrorKind::Io, message);
    if disk::is_reported_full(&stderr) {
        error.with_help(disk::FULL)
    } else {
        error
    }
}

fn cannot_start(command: &Command, error: io::Error) -> Error {
    let program = command.get_program().display();
    let message = format!("could not run `{program}`: {error}");
    Error::new(ErrorKind::Io, message).with_source(error)
}

/// The command line, without its environment or any credentials.
pub(crate) fn describe(command: &Command) -> String {
    let words = std::iter::once(command.get_program())
        .chain(command.get_args())
        .map(|word| {
            let word = word.to_string_lossy();
            if word.contains(char::is_whitespace) {
                format!("'{word}'")
            } else {
                word.into_owned()
            }
        });
    text::redact(&words.collect::<Vec<_>>().join(" "))
}

/// Adds `args` to a rustc call. If they are too long for a command line, they go in `file`.
pub(crate) fn add_rustc_args(rustc: &mut Command, args: &[String], file: &Path) -> Result<()> {
    match super::system::argument_file(args) {
        Some(text) => {
            fs_err::write(file, text)?;
            rustc.arg(format!("@{}", file.display()))
        }
        None => rustc.args(args),
    };
    Ok(())
}

/// Finds a program on `PATH`.
pub(crate) fn find(context: &Context, program: &str) -> Option<PathBuf> {
    let mut found = which::which_in_global(program, context.variable("PATH")).ok()?;
    // A relative entry would mean another folder for each nested command.
    found.find(|path| path.is_absolute())
}

/// The file name of a program.
pub(crate) fn executable(program: &str) -> String {
    format!("{program}{}", std::env::consts::EXE_SUFFIX)
}
