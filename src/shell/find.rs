//! Works out the paths that a `find` may act on: at least those that it would.
//!
//! It follows `-name`, `-path`, `-type` and the depths. Any other test may hold, and parentheses are passed over.

use std::ffi::OsStr;
use std::fs::{DirEntry, Metadata};
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use bstr::ByteSlice;
use globset::GlobMatcher;

use super::glob;
use super::location::{self, Directory, Location, UNKNOWN, is_known};
use crate::platform::paths;

/// The tests that take no value. All others take one.
const BARE_TESTS: &str = "-depth -d -xdev -mount -follow -noleaf -daystart -readable -writable -executable -nouser \
    -nogroup -true -false -quit -ignore_readdir_race -nowarn -warn -empty -prune";

pub enum Action {
    Print,
    /// Prints something other than paths.
    Report,
    /// Prints to this file.
    Write(Vec<u8>),
    Delete,
    Run(Vec<Vec<u8>>),
}

/// The paths that may reach one action of a `find`.
#[derive(Clone, PartialEq)]
pub struct Search {
    roots: Vec<Vec<u8>>,
    directory: Directory,
    depths: (usize, usize),
    /// A path must pass all the tests of one of these.
    alternatives: Vec<Vec<Test>>,
    /// Whether it has something that is not followed.
    pub is_unusual: bool,
}

#[derive(Clone, PartialEq)]
struct Test {
    /// Such as `-name`.
    option: String,
    value: Vec<u8>,
    is_negated: bool,
}

impl Test {
    fn matcher(&self) -> Option<GlobMatcher> {
        glob::matcher(&self.value, self.option.starts_with("-i")).filter(|_| is_known(&self.value))
    }

    fn may_hold(&self, matcher: Option<&GlobMatcher>, path: &Path, found: &Metadata) -> bool {
        let Some(matcher) = matcher else { return true };
        let holds = match self.option.as_str() {
            "-type" => match &self.value[..] {
                b"f" => found.is_file(),
                b"d" => found.is_dir(),
                b"l" => found.is_symlink(),
                _ => return true,
            },
            "-name" | "-iname" => matcher.is_match(path.file_name().map_or(path, Path::new)),
            _ => matcher.is_match(path),
        };
        holds != self.is_negated
    }
}

impl Search {
    pub fn parse(words: &[Vec<u8>], directory: &Directory) -> Vec<(Action, Self)> {
        let is_leading = |word: &&Vec<u8>| matches!(word[..], [b'-', _] | [b'-', b'O', _]);
        let mut words = words.iter().skip_while(is_leading).cloned().peekable();
        let mut roots: Vec<_> =
            std::iter::from_fn(|| words.next_if(|word| !matches!(word[..], [b'-', ..] | [b'(' | b'!']))).collect();
        roots.extend(roots.is_empty().then(|| b".".to_vec()));
        let (directory, depths) = (directory.clone(), (0, usize::MAX));
        let mut whole = Self { roots, directory, depths, alternatives: vec![Vec::new()], is_unusual: false };
        let actions = whole.read_expression(words);
        let search = |(action, alternatives)| (action, Self { alternatives, ..whole.clone() });
        actions.into_iter().map(search).collect()
    }

    /// Returns each action, with the alternatives that lead up to it.
    fn read_expression(&mut self, mut words: impl Iterator<Item = Vec<u8>>) -> Vec<(Action, Vec<Vec<Test>>)> {
        let (mut actions, mut open_groups, mut is_negated, mut is_followed) = (Vec::new(), 0, false, true);
        // What stands before an `-o` outside all parentheses does not lead to the actions after it.
        let mut first_alternative = 0;
        while let Some(option) = words.next().map(|word| word.to_str_lossy().into_owned()) {
            let mut value = || words.next().unwrap_or_default();
            let mut action = None;
            match option.as_str() {
                "!" | "-not" | "-a" | "-and" => {}
                "-name" | "-iname" | "-path" | "-ipath" | "-wholename" | "-type" => {
                    let (test, last) =
                        (Test { option: option.clone(), value: value(), is_negated }, self.alternatives.len() - 1);
                    self.alternatives[last].extend(is_followed.then_some(test));
                }
                "-mindepth" => self.depths.0 = value().to_str_lossy().parse().unwrap_or(0),
                "-maxdepth" => self.depths.1 = value().to_str_lossy().parse().unwrap_or(usize::MAX),
                "-print" | "-print0" => action = Some(Action::Print),
                "-ls" | "-printf" => action = Some(Action::Report),
                "-fprint" | "-fprint0" | "-fls" | "-fprintf" => action = Some(Action::Write(value())),
                "-delete" => action = Some(Action::Delete),
                "-exec" | "-execdir" | "-ok" | "-okdir" => {
                    action =
                        Some(Action::Run(words.by_ref().take_while(|word| word != b";" && word != b"+").collect()));
                }
                "(" => {
                    open_groups += 1;
                    is_followed &= !is_negated;
                }
                ")" => open_groups -= 1,
                "-o" | "-or" | "," => {
                    self.is_unusual = true;
                    first_alternative = if open_groups == 0 { self.alternatives.len() } else { first_alternative };
                    self.alternatives.push(Vec::new());
                }
                _ if option.starts_with('-') => {
                    self.is_unusual = true;
                    if !BARE_TESTS.split(' ').any(|bare| bare == option) {
                        value();
                    }
                }
                _ => {}
            }
            self.is_unusual |= !is_followed;
            is_negated = matches!(option.as_str(), "!" | "-not") && !is_negated;
            actions.extend(action.map(|action| (action, self.alternatives[first_alternative..].to_vec())));
        }
        if actions.is_empty() { vec![(Action::Print, self.alternatives.clone())] } else { actions }
    }

    /// A word that stands for any of the paths.
    pub fn somewhere(&self) -> Vec<u8> {
        match &self.roots[..] {
            [root] => [root, &b"/"[..], UNKNOWN.as_bytes()].concat(),
            _ => UNKNOWN.into(),
        }
    }

    /// Where it starts, if no test of a name holds it back, so that it may reach any file there.
    pub fn whole_roots(&self) -> &[Vec<u8>] {
        let narrows = |test: &Test| {
            let is_broad = test.value.iter().all(|byte| *byte == b'*') || !is_known(&test.value);
            !test.is_negated && if test.option == "-type" { test.value == b"l" } else { !is_broad }
        };
        if self.alternatives.iter().all(|tests| tests.iter().any(narrows)) { &[] } else { &self.roots }
    }

    /// Past the limit, a word stands for the rest. The repository that `find` runs in is searched first.
    pub fn paths(&self) -> Vec<Vec<u8>> {
        let compile =
            |tests: &'_ Vec<Test>| tests.iter().map(|test| (test.clone(), test.matcher())).collect::<Vec<_>>();
        let alternatives: Vec<_> = self.alternatives.iter().map(compile).collect();
        let here = paths::real(&self.directory.path);
        // Each path comes with where it really is, and its depth.
        let (mut found, mut pending) = (Vec::new(), Vec::new());
        for root in &self.roots {
            match self.directory.locate(root) {
                Location::Exactly(path) => {
                    pending.push((PathBuf::from(OsStr::from_bytes(root)), paths::real(&path), 0));
                }
                _ => found.push([root, UNKNOWN.as_bytes()].concat()),
            }
        }
        pending.sort_by_key(|(_, real, _)| here.starts_with(real));
        for _ in 0..glob::ENTRY_LIMIT {
            let Some((path, real, depth)) = pending.pop() else { return found };
            let Ok(file) = self.directory.path.join(&path).symlink_metadata() else { continue };
            let passes = |(test, matcher): &(Test, Option<_>)| test.may_hold(matcher.as_ref(), &path, &file);
            if depth >= self.depths.0 && alternatives.iter().any(|tests| tests.iter().all(passes)) {
                found.push(path.as_os_str().as_bytes().to_vec());
            }
            if file.is_dir() && depth < self.depths.1 {
                let Some(entries) = location::entries(&real) else { break };
                let mut names: Vec<_> = entries.iter().map(DirEntry::file_name).collect();
                names.sort_by_cached_key(|name| here.starts_with(real.join(name)));
                pending.extend(names.iter().map(|name| (path.join(name), real.join(name), depth + 1)));
            }
        }
        found.extend(self.roots.iter().map(|root| [root, &b"/"[..], UNKNOWN.as_bytes()].concat()));
        found
    }
}
