//! A child with its descendants, which end when it is dropped or when this process dies in any way.

use std::io;
use std::process::{Child, Command};

#[cfg(unix)]
use unix::Guard;
#[cfg(windows)]
use windows::Guard;

/// A running command.
pub(super) struct Group {
    pub child: Child,
    guard: Option<Guard>,
}

impl Group {
    pub(super) fn spawn(command: &mut Command) -> io::Result<Self> {
        let (child, guard) = Guard::spawn(command)?;
        Ok(Self { child, guard })
    }

    /// Starts a command that may ask for a password on the terminal. On Unix it must stay in our
    /// process group for that, so only the child itself is ended.
    pub(super) fn spawn_in_foreground(command: &mut Command) -> io::Result<Self> {
        if cfg!(windows) {
            return Self::spawn(command);
        }
        let child = command.spawn()?;
        Ok(Self { child, guard: None })
    }
}

impl Drop for Group {
    fn drop(&mut self) {
        // The Microsoft linker starts a server that other builds share, so what a finished command
        // left running is spared, as cargo spares it.
        #[cfg(windows)]
        if let (Some(guard), Ok(Some(_))) = (&self.guard, self.child.try_wait()) {
            guard.spare();
        }
        drop(self.guard.take());
        let _ = self.child.kill();
        let _ = self.child.wait();
    }
}

#[cfg(unix)]
mod unix {
    use std::io;
    use std::os::unix::process::CommandExt;
    use std::process::{Child, Command, Stdio};

    /// A shell that leads the process group, and kills it once its input closes. The system
    /// closes that pipe however this process dies, which no signal handler could promise.
    pub(super) struct Guard(Child);

    impl Guard {
        pub(super) fn spawn(command: &mut Command) -> io::Result<(Child, Option<Self>)> {
            let shell = Command::new("/bin/sh")
                .args(["-c", "read line; kill -s KILL 0"])
                .process_group(0)
                .stdin(Stdio::piped())
                .stdout(Stdio::null())
                .stderr(Stdio::null())
                .spawn();
            let guard = shell.ok().map(Self);
            if let Some(guard) = &guard {
                command.process_group(guard.0.id().cast_signed());
            }
            Ok((command.spawn()?, guard))
        }
    }

    impl Drop for Guard {
        fn drop(&mut self) {
            // Waiting closes its input first.
            let _ = self.0.wait();
        }
    }
}

#[cfg(windows)]
mod windows {
    use std::os::windows::io::{AsRawHandle, HandleOrNull, OwnedHandle};
    use std::process::{Child, Command};
    use std::{io, ptr};
    use windows_sys::Win32::System::JobObjects::{
        AssignProcessToJobObject, CreateJobObjectW, JOB_OBJECT_LIMIT,
        JOB_OBJECT_LIMIT_KILL_ON_JOB_CLOSE, JOBOBJECT_EXTENDED_LIMIT_INFORMATION,
        JobObjectExtendedLimitInformation, SetInformationJobObject,
    };

    /// A job object that kills its processes once it is closed. The system closes it however this
    /// process dies.
    pub(super) struct Guard(OwnedHandle);

    impl Guard {
        /// The child joins the job just after it has started. This process cannot be in the job
        /// instead, because it may be the user's app.
        pub(super) fn spawn(command: &mut Command) -> io::Result<(Child, Option<Self>)> {
            // SAFETY: both arguments may be null, and the result is null or a handle that is ours.
            let job = unsafe {
                HandleOrNull::from_raw_handle(CreateJobObjectW(ptr::null(), ptr::null()))
            };
            let guard = OwnedHandle::try_from(job).ok().map(Self);
            let child = command.spawn()?;
            if let Some(guard) = &guard {
                guard.set_limits(JOB_OBJECT_LIMIT_KILL_ON_JOB_CLOSE);
                // SAFETY: both handles are open.
                unsafe { AssignProcessToJobObject(guard.0.as_raw_handle(), child.as_raw_handle()) };
            }
            Ok((child, guard))
        }

        /// Lets the job's processes outlive it.
        pub(super) fn spare(&self) {
            self.set_limits(0);
        }

        fn set_limits(&self, flags: JOB_OBJECT_LIMIT) {
            let mut limits = JOBOBJECT_EXTENDED_LIMIT_INFORMATION::default();
            limits.BasicLimitInformation.LimitFlags = flags;
            // SAFETY: the handle is open, and `limits` has the type and size that are named.
            unsafe {
                SetInformationJobObject(
                    self.0.as_raw_handle(),
                    JobObjectExtendedLimitInformation,
                    (&raw const limits).cast(),
                    size_of_val(&limits) as u32,
                )
            };
        }
    }
}

#[cfg(test)]
mod tests;
