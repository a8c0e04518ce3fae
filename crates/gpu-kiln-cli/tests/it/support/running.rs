//! Commands that run beside the test.

use super::{Project, wait_until};
use std::process::{Child, Command, ExitStatus, Stdio};

/// A build script that holds the build for as long as the file `target/hold` exists, and makes
/// `target/held` to show that it does. It runs again when the file `gate` changes.
pub const GATE: &str = r#"fn main() {
    println!("cargo::rerun-if-changed=gate");
    while std::fs::exists("target/hold").unwrap() {
        std::fs::write("target/held", std::process::id().to_string()).unwrap();
        std::thread::sleep(std::time::Duration::from_millis(20));
    }
}
"#;

/// A child process, which is killed when this is dropped.
pub struct Running {
    child: Child,
    log: tempfile::NamedTempFile,
}

impl Running {
    pub fn start(command: &mut Command) -> Self {
        Self::spawn(command, false)
    }

    /// The log has its standard output too.
    pub fn with_output(command: &mut Command) -> Self {
        Self::spawn(command, true)
    }

    fn spawn(command: &mut Command, logs_output: bool) -> Self {
        let log = tempfile::NamedTempFile::new().unwrap();
        let file = log.reopen().unwrap();
        let output = if logs_output {
            file.try_clone().unwrap().into()
        } else {
            Stdio::null()
        };
        #[cfg(unix)]
        heed_ctrl_c(command);
        let command = command.stdin(Stdio::null()).stdout(output);
        let child = command.stderr(file).spawn().unwrap();
        Self { child, log }
    }

    pub fn id(&self) -> u32 {
        self.child.id()
    }

    /// Its standard error so far.
    pub fn log(&self) -> String {
        String::from_utf8_lossy(&std::fs::read(self.log.path()).unwrap()).into_owned()
    }

    pub fn has_ended(&mut self) -> bool {
        self.child.try_wait().unwrap().is_some()
    }

    pub fn wait(&mut self) -> ExitStatus {
        self.child.wait().unwrap()
    }

    /// Waits until `condition` holds for its log. It must keep running meanwhile.
    #[track_caller]
    pub fn until(&mut self, what: &str, mut condition: impl FnMut(&str) -> bool) {
        wait_until(what, || {
            assert!(!self.has_ended(), "it ended before {what}");
            condition(&self.log())
        });
    }

    /// Sends what Ctrl-C sends.
    pub fn interrupt(&mut self) {
        let kill = format!("kill -INT {}", self.id());
        assert!(
            Command::new("sh")
                .args(["-c", &kill])
                .status()
                .unwrap()
                .success()
        );
        self.wait();
    }
}

impl Drop for Running {
    fn drop(&mut self) {
        let _ = self.child.kill();
        let _ = self.child.wait();
        if std::thread::panicking() {
            eprintln!("the child printed:\n{}", self.log());
        }
    }
}

/// Tests that a script runs in the background ignore Ctrl-C, and their children would too.
#[cfg(unix)]
fn heed_ctrl_c(command: &mut Command) {
    use std::os::unix::process::CommandExt;
    let reset = || {
        // SAFETY: it installs no handler.
        unsafe { libc::signal(libc::SIGINT, libc::SIG_DFL) };
        Ok(())
    };
    // SAFETY: `signal` may be called between fork and exec.
    unsafe { command.pre_exec(reset) };
}

/// How many processes have their current folder in the project. Linux only.
pub fn processes_in(project: &Project) -> usize {
    let all = std::fs::read_dir("/proc").unwrap().flatten();
    all.filter_map(|process| process.path().join("cwd").read_link().ok())
        .filter(|dir| dir.starts_with(project.root()))
        .count()
}
