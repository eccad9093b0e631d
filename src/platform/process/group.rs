//! A command and everything that it starts, as one process group.

use std::fmt;
use std::io::{self, PipeReader};
use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::process::{Child, Command, ExitStatus, Stdio};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::thread;
use std::time::{Duration, Instant};

use anyhow::{Context, Result};
use jiff::SignedDuration;
use rustix::process::{Pid, Signal, kill_process_group, test_kill_process_group};

use super::{Interrupts, Pipe, interrupts};
use crate::model::time;

/// How long a group has to end by itself after a signal, before it is killed.
const GRACE: Duration = Duration::from_secs(2);
/// How long what a command leaves behind may go on, so that a `tee` can finish writing.
const LINGER: Duration = Duration::from_millis(500);
const LONGEST_NAP: Duration = Duration::from_millis(20);

#[derive(Clone, Copy, Debug)]
pub enum Ending {
    Exited(ExitStatus),
    TimedOut(SignedDuration),
    Interrupted(Signal),
}

impl Ending {
    pub fn code(self) -> Option<i32> {
        if let Self::Exited(status) = self { status.code() } else { None }
    }

    /// Whether something else ended it, such as the clock or a lack of memory. A shell passes a kill on as 137.
    pub fn was_cut_short(self) -> bool {
        let Self::Exited(status) = self else { return true };
        status.signal() == Some(Signal::KILL.as_raw()) || status.code() == Some(137)
    }
}

impl fmt::Display for Ending {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match *self {
            Self::Exited(status) => match status.signal() {
                Some(signal) => write!(formatter, "was ended by {}", interrupts::name(signal)),
                None => write!(formatter, "exited with {}", status.code().unwrap_or_default()),
            },
            Self::TimedOut(limit) if limit.as_secs() == 0 => write!(formatter, "timed out after {limit:#}"),
            Self::TimedOut(limit) => write!(formatter, "timed out after {}", time::rounded(limit)),
            Self::Interrupted(signal) => write!(formatter, "was interrupted by {}", interrupts::name(signal.as_raw())),
        }
    }
}

/// Dropping it kills whatever is left of the group.
pub struct Group {
    leader: Child,
    /// Kills the group when its input closes, which only guard's death does.
    watchdog: Option<Child>,
    ended: Arc<AtomicBool>,
}

impl Group {
    /// Takes the command, so that guard holds no writing end of the pipes in it.
    pub fn spawn(mut command: Command) -> Result<Self> {
        let program = command.get_program().display().to_string();
        let leader = command.process_group(0).spawn().with_context(|| format!("cannot run `{program}`"))?;
        let mut group = Self { leader, watchdog: None, ended: Arc::default() };
        let mut watchdog = Command::new("/bin/sh");
        watchdog.args(["-c", &format!("read _; kill -s KILL -- -{}", group.leader.id())]).process_group(0);
        let watchdog = watchdog.stdin(Stdio::piped()).stdout(Stdio::null()).stderr(Stdio::null()).spawn();
        group.watchdog = Some(watchdog.context("cannot run /bin/sh")?);
        Ok(group)
    }

    /// Output of this group, to be read on another thread.
    pub fn output(&self, reader: PipeReader) -> Pipe {
        Pipe::new(reader, self.ended.clone())
    }

    /// Waits for the command, then ends the rest of its group.
    pub fn wait(mut self, timeout: SignedDuration, interrupts: &Interrupts) -> io::Result<Ending> {
        let ended = self.wait_until(timeout.unsigned_abs(), |_, exited| exited || interrupts.received().is_some())?;
        let (ending, signal) = if let Some(signal) = interrupts.received() {
            (Ending::Interrupted(signal), signal)
        } else if ended {
            self.wait_until(LINGER, Self::is_empty)?;
            (Ending::Exited(self.leader.wait()?), Signal::TERM)
        } else {
            (Ending::TimedOut(timeout), Signal::TERM)
        };
        self.signal(signal);
        // A stopped process handles no signal.
        self.signal(Signal::CONT);
        self.wait_until(GRACE, Self::is_empty)?;
        Ok(ending)
    }

    /// `condition` is told whether the leader has exited. False if time ran out first.
    fn wait_until(&mut self, patience: Duration, condition: impl Fn(&Self, bool) -> bool) -> io::Result<bool> {
        let started = Instant::now();
        loop {
            let exited = self.leader.try_wait()?.is_some();
            if condition(self, exited) {
                return Ok(true);
            } else if started.elapsed() >= patience {
                return Ok(false);
            }
            thread::sleep((started.elapsed() / 8).clamp(Duration::from_micros(200), LONGEST_NAP));
        }
    }

    fn is_empty(&self, leader_exited: bool) -> bool {
        leader_exited && test_kill_process_group(Pid::from_child(&self.leader)).is_err()
    }

    fn signal(&self, signal: Signal) {
        // It fails only when nobody is left to hear it.
        let _ = kill_process_group(Pid::from_child(&self.leader), signal);
    }
}

impl Drop for Group {
    fn drop(&mut self) {
        self.signal(Signal::KILL);
        for child in self.watchdog.iter_mut().chain([&mut self.leader]) {
            let _ = child.kill().and_then(|()| child.wait());
        }
        self.ended.store(true, Ordering::SeqCst);
    }
}
