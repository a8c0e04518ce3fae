//! This test program runs itself as an engine, its child and its grandchild.

use super::Group;
use std::io::{BufRead, BufReader, Read};
use std::process::{ChildStdout, Command, Stdio};
use std::time::Duration;

const ROLE: &str = "GPU_KILN_TEST_ROLE";

fn command(role: &str) -> Command {
    let mut command = Command::new(std::env::current_exe().unwrap());
    let test = "util::group::tests::descendants_end_with_the_group_and_with_its_owner";
    command
        .args([test, "--exact", "--nocapture"])
        .env(ROLE, role);
    command
}

/// Calls `end` once the grandchild runs. The pipe closes only when no process is left to hold it.
#[track_caller]
fn assert_all_end(pipe: Option<ChildStdout>, end: impl FnOnce()) {
    let mut pipe = BufReader::new(pipe.unwrap());
    assert!(
        (&mut pipe)
            .lines()
            .any(|line| line.unwrap().ends_with("started"))
    );
    end();
    let mut rest = String::new();
    pipe.read_to_string(&mut rest).unwrap();
    assert!(!rest.contains("survived"));
}

#[test]
fn descendants_end_with_the_group_and_with_its_owner() {
    match std::env::var(ROLE).as_deref() {
        Ok("engine") => drop(Group::spawn(&mut command("child")).unwrap().child.wait()),
        Ok("child") => drop(command("grandchild").status()),
        Ok(_) => {
            println!("started");
            std::thread::sleep(Duration::from_secs(60));
            println!("survived");
        }
        Err(_) => {
            let mut group = Group::spawn(command("child").stdout(Stdio::piped())).unwrap();
            assert_all_end(group.child.stdout.take(), || drop(group));

            let mut engine = command("engine").stdout(Stdio::piped()).spawn().unwrap();
            assert_all_end(engine.stdout.take(), || engine.kill().unwrap());
            engine.wait().unwrap();
        }
    }
}
