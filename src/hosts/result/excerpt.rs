//! The two ends of a stream of any length.

use std::borrow::Cow;
use std::io::{self, Read};

pub const LINE_LIMIT: u64 = 64 << 20;
const TAIL: usize = 4096;

pub struct Excerpt {
    head: Vec<u8>,
    head_limit: usize,
    tail: Vec<u8>,
    line_length: u64,
    longest_line: u64,
}

impl Excerpt {
    pub fn new(head_limit: usize) -> Self {
        Self { head: Vec::new(), head_limit, tail: Vec::new(), line_length: 0, longest_line: 0 }
    }

    /// The start, without a byte-order mark.
    pub fn head(&self) -> Cow<'_, str> {
        encoding_rs::UTF_8.decode_with_bom_removal(&self.head).0
    }

    pub fn tail(&self) -> Cow<'_, str> {
        String::from_utf8_lossy(&self.tail)
    }

    pub fn has_oversized_line(&self) -> bool {
        self.longest_line > LINE_LIMIT
    }

    pub fn has_line_at_limit(&self) -> bool {
        self.longest_line >= LINE_LIMIT
    }

    pub fn is_utf16(&self) -> bool {
        matches!(self.head[..], [0xff, 0xfe, ..] | [0xfe, 0xff, ..] | [0, _, ..] | [_, 0, ..])
    }

    fn record(&mut self, bytes: &[u8]) {
        let wanted = if self.head.is_empty() { bytes.trim_ascii_start() } else { bytes };
        self.head.extend(&wanted[..wanted.len().min(self.head_limit - self.head.len())]);
        if self.tail.len() > 2 * TAIL {
            self.tail.drain(..self.tail.len() - TAIL);
        }
        self.tail.extend(&bytes[bytes.len().saturating_sub(TAIL)..]);
        // A line that starts and ends within one read is far below the limit.
        self.line_length += memchr::memchr(b'\n', bytes).unwrap_or(bytes.len()) as u64;
        self.longest_line = self.longest_line.max(self.line_length);
        if let Some(end) = memchr::memrchr(b'\n', bytes) {
            self.line_length = (bytes.len() - end - 1) as u64;
        }
    }

    /// A reader that records what passes through it.
    pub fn tap<R: Read>(&mut self, source: R) -> impl Read {
        Tap { source, excerpt: self }
    }
}

struct Tap<'a, R> {
    source: R,
    excerpt: &'a mut Excerpt,
}

impl<R: Read> Read for Tap<'_, R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let length = self.source.read(buffer)?;
        self.excerpt.record(&buffer[..length]);
        Ok(length)
    }
}
