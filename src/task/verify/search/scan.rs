//! Reads many files on all cores, with as few system calls as each allows.

use std::borrow::Cow;
use std::fs::{File, Metadata};
use std::io::{self, BufRead, BufReader, Read};
use std::num::NonZero;
use std::os::fd::OwnedFd;
use std::os::unix::fs::MetadataExt;
use std::path::Path;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::thread;

use anyhow::{Context, Result};
use bstr::ByteSlice;
use encoding_rs::Encoding;
use regex::bytes::Regex;
use rustix::fs::{CWD, Mode, OFlags, openat};
use rustix::io::Errno;

use crate::model::RepoPath;
use crate::task::verify::contract::Search;
use crate::task::verify::verdict::Leftover;

const FILES_PER_BATCH: usize = 256;
const BUFFER: usize = 256 << 10;
/// A larger file is searched in pieces of whole lines.
const PIECE: u64 = 8 << 20;

/// What one search found.
#[derive(Clone, Default)]
pub struct Tally {
    pub files: usize,
    pub lines: usize,
    pub first: Vec<Leftover>,
}

impl Tally {
    pub fn add(&mut self, other: Self) {
        self.files += other.files;
        self.lines += other.lines;
        self.first.extend(other.first);
        self.first.sort_unstable();
        self.first.truncate(Leftover::LIMIT);
    }
}

pub fn scan(root: &Path, files: &[RepoPath], searches: &[Search], skipped: &[Metadata]) -> Result<Vec<Tally>> {
    let next = AtomicUsize::new(0);
    let work = || {
        let mut scanner = Scanner::new(root, searches, skipped);
        loop {
            let start = next.fetch_add(FILES_PER_BATCH, Ordering::Relaxed);
            if start >= files.len() {
                return anyhow::Ok(scanner.tallies);
            }
            for path in files[start..].iter().take(FILES_PER_BATCH) {
                scanner.scan(path).with_context(|| format!("cannot read {path}"))?;
            }
        }
    };
    let workers = thread::available_parallelism().map_or(1, NonZero::get).min(files.len().div_ceil(FILES_PER_BATCH));
    thread::scope(|scope| {
        let mut totals = vec![Tally::default(); searches.len()];
        for worker in (0..workers).map(|_| scope.spawn(work)).collect::<Vec<_>>() {
            for (total, part) in totals.iter_mut().zip(worker.join().expect("a search does not panic")?) {
                total.add(part);
            }
        }
        Ok(totals)
    })
}

struct Scanner<'a> {
    root: &'a Path,
    searches: &'a [Search],
    skipped: &'a [Metadata],
    /// Threads that share a regex contend for its cache.
    patterns: Vec<Regex>,
    tallies: Vec<Tally>,
    /// The directory of the previous file, which saves the kernel walking to it again.
    directory: Option<(&'a Path, OwnedFd)>,
    buffer: Vec<u8>,
}

impl<'a> Scanner<'a> {
    fn new(root: &'a Path, searches: &'a [Search], skipped: &'a [Metadata]) -> Self {
        let patterns = searches.iter().map(|search| search.pattern.clone()).collect();
        let tallies = vec![Tally::default(); searches.len()];
        Self { root, searches, skipped, patterns, tallies, directory: None, buffer: vec![0; BUFFER] }
    }

    fn scan(&mut self, path: &'a RepoPath) -> io::Result<()> {
        let concerned: Vec<_> = (0..self.searches.len()).filter(|&it| self.searches[it].within.covers(path)).collect();
        if concerned.is_empty() {
            return Ok(());
        }
        let opened = self.open(path.as_path()).and_then(|file| Ok((rustix::io::read(&file, &mut self.buffer)?, file)));
        let (length, file) = match opened {
            // Deleted, a symlink, a nested repository or no regular file.
            Err(Errno::NOENT | Errno::NOTDIR | Errno::LOOP | Errno::ISDIR | Errno::AGAIN | Errno::NXIO) => {
                return Ok(());
            }
            other => other?,
        };
        for &search in &concerned {
            self.tallies[search].files += 1;
        }
        let buffer = std::mem::take(&mut self.buffer);
        let outcome = self.scan_content(path, &concerned, &buffer[..length], &file);
        self.buffer = buffer;
        outcome
    }

    fn open(&mut self, path: &'a Path) -> Result<File, Errno> {
        let (parent, name) = (path.parent().unwrap_or(path), path.file_name().unwrap_or_default());
        let flags = OFlags::RDONLY | OFlags::CLOEXEC | OFlags::NONBLOCK;
        let directory = match self.directory.take().filter(|(open, _)| open.as_os_str() == parent.as_os_str()) {
            Some(same) => same,
            None => (parent, openat(CWD, self.root.join(parent), flags | OFlags::DIRECTORY, Mode::empty())?),
        };
        openat(&self.directory.insert(directory).1, name, flags | OFlags::NOFOLLOW, Mode::empty()).map(File::from)
    }

    fn scan_content(&mut self, path: &RepoPath, concerned: &[usize], start: &[u8], file: &File) -> io::Result<()> {
        if start.len() < BUFFER {
            return self.scan_piece((path, 1), concerned, start, file);
        }
        let (mut content, mut piece, mut line) = (BufReader::new(start.chain(file)), Vec::new(), 1);
        while content.by_ref().take(PIECE).read_to_end(&mut piece)? > 0 && !is_binary(&decoded(&piece)) {
            content.by_ref().take(PIECE).read_until(b'\n', &mut piece)?;
            self.scan_piece((path, line), concerned, &piece, file)?;
            line += piece.find_iter("\n").count();
            piece.clear();
        }
        Ok(())
    }

    fn scan_piece(
        &mut self,
        (path, first_line): (&RepoPath, usize),
        concerned: &[usize],
        piece: &[u8],
        file: &File,
    ) -> io::Result<()> {
        let text = decoded(piece);
        for &search in concerned {
            let (pattern, tally) = (&self.patterns[search], &mut self.tallies[search]);
            if !pattern.is_match(&text) || is_binary(&text) {
                continue;
            }
            let found = file.metadata()?;
            if self.skipped.iter().any(|other| (other.dev(), other.ino()) == (found.dev(), found.ino())) {
                break;
            }
            let lines = matching_lines(pattern, &text);
            tally.lines += lines.len();
            let room = Leftover::LIMIT - tally.first.len();
            tally.first.extend(
                lines.into_iter().take(room).map(|line| Leftover { path: path.clone(), line: Some(first_line + line) }),
            );
        }
        Ok(())
    }
}

fn decoded(bytes: &[u8]) -> Cow<'_, [u8]> {
    match Encoding::for_bom(bytes) {
        Some((encoding, _)) => encoding.decode(bytes).0.into_owned().into_bytes().into(),
        None => bytes.into(),
    }
}

/// A stray NUL does not hide a source file, as it would from git.
fn is_binary(bytes: &[u8]) -> bool {
    bytes.contains(&0) && !bytes.is_utf8()
}

/// Counted from 0. As in grep, a match lies within one line, unless the pattern asks for more.
fn matching_lines(pattern: &Regex, text: &[u8]) -> Vec<usize> {
    if !["\n", r"\n", "(?s", r"\A", r"\z"].iter().any(|sign| pattern.as_str().contains(sign)) {
        return ByteSlice::lines(text)
            .enumerate()
            .filter(|(_, line)| pattern.is_match(line))
            .map(|(number, _)| number)
            .collect();
    }
    let (mut line, mut counted) = (0, 0);
    let starts = pattern.find_iter(text).map(|found| {
        line += text[counted..found.start()].find_iter("\n").count();
        counted = found.start();
        line
    });
    let mut lines: Vec<_> = starts.collect();
    lines.dedup();
    lines
}
