//! Reading a group's output.

use std::io::{self, PipeReader, Read, Write};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use rustix::event::{PollFd, PollFlags, Timespec, poll};
use rustix::io::{Errno, ioctl_fionread};

const NAP: Timespec = Timespec { tv_sec: 0, tv_nsec: 50_000_000 };

/// Ends with its group, even if a daemon that left the group still holds the writing end.
pub struct Pipe {
    reader: io::Take<PipeReader>,
    /// `None` once the end has been seen, and only what was written by then is left.
    group_ended: Option<Arc<AtomicBool>>,
}

impl Pipe {
    pub(super) fn new(reader: PipeReader, group_ended: Arc<AtomicBool>) -> Self {
        Self { reader: reader.take(u64::MAX), group_ended: Some(group_ended) }
    }
}

impl Read for Pipe {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        while let Some(ended) = &self.group_ended {
            if ended.load(Ordering::SeqCst) {
                self.reader.set_limit(ioctl_fionread(self.reader.get_ref())?);
                self.group_ended = None;
                break;
            }
            match poll(&mut [PollFd::new(self.reader.get_ref(), PollFlags::IN)], Some(&NAP)) {
                Ok(0) | Err(Errno::INTR) => {}
                Ok(_) => break,
                Err(error) => return Err(error.into()),
            }
        }
        self.reader.read(buffer)
    }
}

/// The end of whatever is written to it.
#[derive(Default)]
pub struct Tail(Vec<u8>);

impl Tail {
    const KEPT: usize = 256 << 10;

    /// Without colour codes.
    pub fn text(&self) -> String {
        anstream::adapter::strip_str(&String::from_utf8_lossy(&self.0)).to_string()
    }

    /// The last `count` lines that are not blank.
    pub fn last_lines(&self, count: usize) -> Vec<String> {
        let text = self.text();
        let lines: Vec<_> = text.lines().filter(|line| !line.trim().is_empty()).collect();
        lines[lines.len().saturating_sub(count)..].iter().map(|line| line.trim_end().to_owned()).collect()
    }
}

impl Write for Tail {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.0.extend(bytes);
        if self.0.len() > 2 * Self::KEPT {
            self.0.drain(..self.0.len() - Self::KEPT);
        }
        Ok(bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}
