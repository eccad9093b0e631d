//! Finds the JSON in a host's output: a line each, one indented object or an array, with any text around it.

use std::io::{self, BufRead, BufReader, Read};

use serde::de::DeserializeSeed;
use serde_json::{Deserializer, Value};

use super::events::Events;
use super::excerpt::{Excerpt, LINE_LIMIT};
use crate::hosts::account::MESSAGE_LIMIT;
use crate::hosts::host::Host;

/// Longer lines are parsed as they arrive, which is slower but does not hold them.
const BUFFERED_LINE: u64 = 1 << 20;
const FRAGMENT_LIMIT: usize = 2048;

pub struct Scan {
    pub text: Excerpt,
    /// JSON that could not be read, after the last event that was known.
    pub unreadable: Option<Fragment>,
}

pub struct Fragment {
    /// Without white space or the `[` of an array.
    start: String,
    pub cause: String,
}

impl Fragment {
    /// Whether it was part of a result, rather than something else that looks like JSON.
    pub fn spoils(&self, is_expected: bool) -> bool {
        let Some(fields) = self.start.strip_prefix('{') else { return self.start.is_empty() };
        let begins = |opening: &&str| opening.starts_with(fields) || fields.contains(opening);
        (is_expected && fields.starts_with('"'))
            || fields.contains("\"agentId\"")
            || Host::all().iter().flat_map(|host| host.result_openings).any(begins)
    }
}

/// Hands each object to `note`, which says whether it knows it.
pub fn scan(output: impl Read, note: &mut dyn FnMut(&Value) -> bool) -> io::Result<Scan> {
    let mut text = Excerpt::new(MESSAGE_LIMIT);
    let mut unreadable: Option<Fragment> = None;
    let mut input = BufReader::with_capacity(64 << 10, text.tap(output));
    let mut line = Vec::new();
    skip_while(&mut input, |byte| byte.is_ascii_whitespace() || "\u{feff}".as_bytes().contains(&byte))?;
    while skip_to_bracket(&mut input)? {
        line.clear();
        input.by_ref().take(BUFFERED_LINE).read_until(b'\n', &mut line)?;
        // Gemini CLI puts this before a fatal error.
        let json = line.strip_prefix(b"[ERROR]").unwrap_or(&line).trim_ascii_start();
        let fragment = match json.trim_ascii_end() {
            [b'{', ..] | [b'[', b'{' | b' ', ..] | [b'['] => read_json(json, &mut input, &mut |event| {
                if note(&event) {
                    unreadable = None;
                }
            })?,
            _ => None,
        };
        if fragment.is_some() && !unreadable.as_ref().is_some_and(|earlier| earlier.spoils(false)) {
            unreadable = fragment;
        }
    }
    drop(input);
    Ok(Scan { text, unreadable })
}

/// Reads the JSON that starts with `line` and may go on in `rest`.
fn read_json(line: &[u8], rest: &mut impl BufRead, note: &mut dyn FnMut(Value)) -> io::Result<Option<Fragment>> {
    let mut start = Excerpt::new(FRAGMENT_LIMIT);
    let parsed = if line.starts_with(b"{\"") && line.trim_ascii_end().ends_with(b"}") && line.ends_with(b"\n") {
        let parsed = Events(note).deserialize(&mut Deserializer::from_slice(line));
        if parsed.is_err() {
            io::copy(&mut start.tap(line), &mut io::sink())?;
        }
        parsed
    } else {
        // One line at a time, so that buffering takes nothing from what follows the value.
        let source = BufReader::new(start.tap(line.chain(ByLine(rest)).take(LINE_LIMIT)));
        Events(note).deserialize(&mut Deserializer::from_reader(source))
    };
    match parsed {
        Ok(()) => Ok(None),
        Err(error) if error.is_io() => Err(error.into()),
        Err(error) => {
            let compact: String = start.head().split_whitespace().collect();
            let cause = if start.has_line_at_limit() { "a line is over 64 MiB".to_owned() } else { error.to_string() };
            Ok(Some(Fragment { start: compact.strip_prefix('[').unwrap_or(&compact).to_owned(), cause }))
        }
    }
}

struct ByLine<R>(R);

impl<R: BufRead> Read for ByLine<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let available = self.0.fill_buf()?;
        let available = &available[..available.len().min(buffer.len())];
        let length = memchr::memchr(b'\n', available).map_or(available.len(), |end| end + 1);
        self.0.read(&mut buffer[..length])
    }
}

fn skip_while(input: &mut impl BufRead, is_skipped: impl Fn(u8) -> bool) -> io::Result<()> {
    loop {
        match input.fill_buf()?.iter().take_while(|&&byte| is_skipped(byte)).count() {
            0 => return Ok(()),
            length => input.consume(length),
        }
    }
}

/// From the start of a line, moves to the next line that starts with `{` or `[`. False at the end.
fn skip_to_bracket(input: &mut impl BufRead) -> io::Result<bool> {
    let mut previous = b'\n';
    loop {
        let chunk = input.fill_buf()?;
        let Some(&last) = chunk.last() else { return Ok(false) };
        let starts_line = |&at: &usize| at.checked_sub(1).map_or(previous, |before| chunk[before]) == b'\n';
        let found = memchr::memchr2_iter(b'{', b'[', chunk).find(starts_line);
        let length = found.unwrap_or(chunk.len());
        input.consume(length);
        if found.is_some() {
            return Ok(true);
        }
        previous = last;
    }
}
