//! Holds back the signals that would end guard, while it has something to clean up.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};

use anyhow::{Result, bail};
use rustix::process::Signal;
use signal_hook::flag;

const CAUGHT: [Signal; 4] = [Signal::HUP, Signal::INT, Signal::QUIT, Signal::TERM];

/// Signals are noted, and end guard only while it is [not holding](Self::release) them.
pub struct Interrupts {
    /// One more than the position in [`CAUGHT`].
    received: Arc<AtomicUsize>,
    fatal: Arc<AtomicBool>,
}

impl Interrupts {
    /// Handlers cannot be taken back, so a process makes one of these.
    pub fn new() -> Result<Self> {
        let interrupts = Self { received: Arc::default(), fatal: Arc::new(true.into()) };
        for (index, signal) in CAUGHT.into_iter().enumerate() {
            if signal != Signal::HUP || !ignores_hangups() {
                flag::register_conditional_default(signal.as_raw(), interrupts.fatal.clone())?;
                flag::register_usize(signal.as_raw(), interrupts.received.clone(), index + 1)?;
            }
        }
        Ok(interrupts)
    }

    pub fn hold(&self) {
        self.fatal.store(false, Ordering::SeqCst);
    }

    pub fn release(&self) {
        self.fatal.store(true, Ordering::SeqCst);
    }

    pub(super) fn received(&self) -> Option<Signal> {
        self.received.load(Ordering::SeqCst).checked_sub(1).map(|index| CAUGHT[index])
    }

    /// Fails once a signal has come.
    pub fn check(&self) -> Result<()> {
        match self.received() {
            Some(signal) => bail!("interrupted by {}", name(signal.as_raw())),
            None => Ok(()),
        }
    }
}

pub(super) fn name(signal: i32) -> &'static str {
    signal_hook::low_level::signal_name(signal).unwrap_or("a signal")
}

/// Whether guard runs under `nohup`, which a handler would undo. A child inherits that, and so survives a hangup.
fn ignores_hangups() -> bool {
    std::process::Command::new("/bin/sh").args(["-c", "kill -s HUP $$"]).status().is_ok_and(|status| status.success())
}
