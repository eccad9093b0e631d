//! Lets guard answer, and in time, whatever happens to its work. Hosts take silence or a signal for a pass.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::mpsc::{self, RecvTimeoutError};
use std::thread;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, bail, ensure};
use signal_hook::consts::{SIGABRT, SIGXCPU, SIGXFSZ};
use signal_hook::flag;

/// The hastiest host gives up on a hook after 30 seconds, unless told otherwise.
const PATIENCE: Duration = Duration::from_secs(25);
/// Room for the deepest nesting that a command line is allowed.
const STACK_BYTES: usize = 16 << 20;
const NAP: Duration = Duration::from_millis(100);

pub struct Deadline {
    started: Instant,
    fails_closed: Arc<AtomicBool>,
    is_out_of_processor_time: Arc<AtomicBool>,
}

impl Deadline {
    /// Running out of stack or memory, which would abort guard, now ends it with `exit_code`.
    pub fn start(exit_code: i32) -> Result<Self> {
        let (fails_closed, is_out_of_processor_time) = (Arc::new(AtomicBool::new(true)), Arc::default());
        flag::register_conditional_shutdown(SIGABRT, exit_code, fails_closed.clone())?;
        flag::register_conditional_shutdown(SIGABRT, 0, Arc::new(true.into()))?;
        flag::register(SIGXCPU, Arc::clone(&is_out_of_processor_time))?;
        // With any handler, a write past the limit on a file's size is a plain error.
        flag::register(SIGXFSZ, Arc::default())?;
        Ok(Self { started: Instant::now(), fails_closed, is_out_of_processor_time })
    }

    /// From now on, running out of stack or memory exits with 0.
    pub fn fail_open(&self) {
        self.fails_closed.store(false, Ordering::SeqCst);
    }

    /// Does the work on a thread of its own, which is abandoned if it takes too long.
    pub fn meet<T: Send + 'static>(&self, work: impl FnOnce() -> Result<T> + Send + 'static) -> Result<T> {
        let (sender, receiver) = mpsc::channel();
        let worker = thread::Builder::new().stack_size(STACK_BYTES).spawn(move || drop(sender.send(work())));
        worker.context("cannot start a thread; is memory limited?")?;
        while self.started.elapsed() < PATIENCE {
            match receiver.recv_timeout(NAP) {
                Ok(outcome) => return outcome,
                Err(RecvTimeoutError::Disconnected) => bail!("guard has a bug, and checked nothing"),
                Err(RecvTimeoutError::Timeout) => {}
            }
            ensure!(!self.is_out_of_processor_time.load(Ordering::SeqCst), "guard ran out of processor time");
        }
        bail!(
            "guard could not finish in {} seconds; split a long command up, or see whether `git status` hangs",
            PATIENCE.as_secs()
        )
    }
}
