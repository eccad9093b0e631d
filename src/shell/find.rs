//! Works out which paths a `find` would act on. A test that is not worked out, such as `-mtime`, may hold.

use std::cell::OnceCell;
use std::ffi::OsStr;
use std::fs;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::rc::Rc;

use bstr::ByteSlice;
use globset::GlobMatcher;

use super::glob;
use super::location::{self, Directory, Location, UNKNOWN, is_known};
use crate::platform::paths;

const GROUP_LIMIT: usize = 32;
/// The tests that take no value. All others take one.
const BARE_TESTS: &str = "-depth -d -xdev -mount -follow -noleaf -daystart -readable -writable -executable -nouser \
    -nogroup -true -false -quit -ignore_readdir_race -nowarn -warn";

pub enum Action {
    Print,
    /// Prints something other than paths.
    Report,
    /// Prints to this file.
    Write(Vec<u8>),
    Delete,
    Run(Vec<Vec<u8>>),
}

/// The paths that reach one action of a `find`.
pub struct Search {
    query: Rc<Query>,
    action: usize,
}

impl PartialEq for Search {
    fn eq(&self, other: &Self) -> bool {
        Rc::ptr_eq(&self.query, &other.query) && self.action == other.action
    }
}

struct Query {
    roots: Vec<Vec<u8>>,
    directory: Directory,
    depths: (usize, usize),
    test: Test,
}

enum Test {
    All(Vec<Test>),
    Any(Vec<Test>),
    Not(Box<Test>),
    Matches { pattern: Vec<u8>, whole_path: bool, ignore_case: bool, compiled: OnceCell<Option<GlobMatcher>> },
    Type(Vec<u8>),
    Empty,
    Prune,
    Action(usize),
    Maybe,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Truth {
    No,
    Maybe,
    Yes,
}

struct Reader<'a> {
    rest: &'a [Vec<u8>],
    actions: Vec<Action>,
    depths: (usize, usize),
}

impl Reader<'_> {
    fn next(&mut self) -> Vec<u8> {
        self.rest.split_off_first().cloned().unwrap_or_default()
    }

    fn at(&self, names: &[&str]) -> bool {
        self.rest.first().is_some_and(|word| names.iter().any(|name| word == name.as_bytes()))
    }

    fn alternatives(&mut self, depth: usize) -> Test {
        let mut alternatives = Vec::new();
        loop {
            let mut all = Vec::new();
            while !self.rest.is_empty() && !self.at(&["-o", "-or", ")"]) {
                all.push(self.test(depth));
            }
            alternatives.push(Test::All(all));
            if !self.next().starts_with(b"-o") {
                return Test::Any(alternatives);
            }
        }
    }

    fn test(&mut self, depth: usize) -> Test {
        let name = self.next().to_str_lossy().into_owned();
        let action = match name.as_str() {
            "(" | "!" | "-not" if depth > GROUP_LIMIT => return Test::Maybe,
            "(" => return self.alternatives(depth + 1),
            "!" | "-not" => return Test::Not(Box::new(self.test(depth + 1))),
            "-a" | "-and" => return Test::All(Vec::new()),
            "-name" | "-iname" | "-path" | "-ipath" | "-wholename" => {
                let (whole_path, ignore_case) = (!matches!(&*name, "-name" | "-iname"), name.starts_with("-i"));
                return Test::Matches { pattern: self.next(), whole_path, ignore_case, compiled: OnceCell::new() };
            }
            "-type" => return Test::Type(self.next()),
            "-empty" => return Test::Empty,
            "-prune" => return Test::Prune,
            "-mindepth" | "-maxdepth" => {
                let limit = self.next().to_str_lossy().parse().ok();
                let bound = if name == "-mindepth" { &mut self.depths.0 } else { &mut self.depths.1 };
                *bound = limit.unwrap_or(*bound);
                return Test::All(Vec::new());
            }
            "-print" | "-print0" => Action::Print,
            "-ls" => Action::Report,
            "-printf" => {
                self.next();
                Action::Report
            }
            "-fprint" | "-fprint0" | "-fls" | "-fprintf" => {
                let file = self.next();
                if name == "-fprintf" {
                    self.next();
                }
                Action::Write(file)
            }
            "-delete" => Action::Delete,
            "-exec" | "-execdir" | "-ok" | "-okdir" => {
                let end = self.rest.iter().position(|word| word == b";" || word == b"+").unwrap_or(self.rest.len());
                let command = self.rest[..end].to_vec();
                self.rest = self.rest.get(end + 1..).unwrap_or_default();
                Action::Run(command)
            }
            _ => {
                if name.starts_with('-') && !BARE_TESTS.split(' ').any(|bare| bare == name) {
                    self.next();
                }
                return Test::Maybe;
            }
        };
        self.actions.push(action);
        Test::Action(self.actions.len() - 1)
    }
}

impl Search {
    pub fn parse(words: &[Vec<u8>], directory: &Directory) -> Vec<(Action, Self)> {
        let mut reader = Reader { rest: words, actions: Vec::new(), depths: (0, usize::MAX) };
        while reader.at(&["-H", "-L", "-P", "-E", "-X", "-d", "-s", "-x", "-f", "-D", "-O0", "-O1", "-O2", "-O3", "--"])
        {
            if reader.next() == b"-D" {
                reader.next();
            }
        }
        let count = reader.rest.iter().take_while(|word| !matches!(word[..], [b'-', ..] | [b'(' | b'!'])).count();
        let roots = if count == 0 { vec![b".".to_vec()] } else { reader.rest[..count].to_vec() };
        reader.rest = &reader.rest[count..];
        let mut test = reader.alternatives(0);
        if reader.actions.is_empty() {
            reader.actions.push(Action::Print);
            test = Test::All(vec![test, Test::Action(0)]);
        }
        let query = Rc::new(Query { roots, directory: directory.clone(), depths: reader.depths, test });
        let search = |(index, action)| (action, Self { query: Rc::clone(&query), action: index });
        reader.actions.into_iter().enumerate().map(search).collect()
    }

    /// A word that stands for any of the paths.
    pub fn somewhere(&self) -> Vec<u8> {
        match &self.query.roots[..] {
            [root] => [root, &b"/"[..], UNKNOWN.as_bytes()].concat(),
            _ => UNKNOWN.into(),
        }
    }

    /// Where it starts, if no test of a name holds it back, so that it may reach any file there.
    pub fn whole_roots(&self) -> &[Vec<u8>] {
        let reaches = |kind| {
            let path = Path::new(UNKNOWN);
            let mut visit = Visit { path, kind, is_empty: &|| false, action: self.action, hit: false, pruned: false };
            visit.test(&self.query.test, Truth::Yes);
            visit.hit
        };
        if reaches(b'f') || reaches(b'd') { &self.query.roots } else { &[] }
    }

    pub fn paths(&self) -> Vec<Vec<u8>> {
        self.paths_within(glob::ENTRY_LIMIT)
    }

    /// Past the limit, the paths in the repository that `find` runs in, and a word for all the others.
    pub(super) fn paths_within(&self, limit: usize) -> Vec<Vec<u8>> {
        let Query { roots, directory, depths, test } = &*self.query;
        let near = directory.path.ancestors().find(|top| top.join(".git").exists()).map(paths::real);
        // Each path comes with where it really is, and its depth.
        let (mut found, mut pending) = (Vec::new(), Vec::new());
        for root in roots {
            match directory.locate(root) {
                Location::Exactly(path) => {
                    pending.push((PathBuf::from(OsStr::from_bytes(root)), paths::real(&path), 0));
                }
                _ => found.push(([root, UNKNOWN.as_bytes()].concat(), true)),
            }
        }
        let leads_near = |real: &Path| near.as_ref().is_some_and(|near| near.starts_with(real));
        pending.sort_by_key(|(_, real, _)| leads_near(real));
        for _ in 0..limit {
            let Some((path, real, depth)) = pending.pop() else {
                return found.into_iter().map(|(path, _)| path).collect();
            };
            let on_disk = directory.path.join(&path);
            let Ok(metadata) = on_disk.symlink_metadata() else { continue };
            let kinds = [(b'f', metadata.is_file()), (b'd', metadata.is_dir()), (b'l', metadata.is_symlink())];
            let kind = kinds.iter().find(|(_, is)| *is).map_or(0, |(letter, _)| *letter);
            let is_empty = &|| match kind {
                b'd' => location::entries(&on_disk).is_none_or(|entries| entries.is_empty()),
                _ => metadata.len() == 0,
            };
            let mut visit = Visit { path: &path, kind, is_empty, action: self.action, hit: false, pruned: false };
            if depth >= depths.0 {
                visit.test(test, Truth::Yes);
            }
            if kind == b'd' && !visit.pruned && depth < depths.1 {
                let Some(entries) = location::entries(&on_disk) else { break };
                let first = pending.len();
                let names = entries.iter().map(fs::DirEntry::file_name);
                pending.extend(names.map(|name| (path.join(&name), real.join(&name), depth + 1)));
                pending[first..].sort_by_key(|(_, real, _)| leads_near(real));
            }
            let is_near = near.as_ref().is_some_and(|near| real.starts_with(near));
            found.extend(visit.hit.then(|| (path.as_os_str().as_bytes().to_vec(), is_near)));
        }
        let rest = roots.iter().map(|root| [root, &b"/"[..], UNKNOWN.as_bytes()].concat());
        found.into_iter().filter(|(_, is_near)| *is_near).map(|(path, _)| path).chain(rest).collect()
    }
}

struct Visit<'a> {
    path: &'a Path,
    /// Its letter for `-type`.
    kind: u8,
    is_empty: &'a dyn Fn() -> bool,
    action: usize,
    hit: bool,
    pruned: bool,
}

impl Visit<'_> {
    /// `reached` says whether `find` gets as far as this test.
    fn test(&mut self, test: &Test, reached: Truth) -> Truth {
        let truth = |holds| if holds { Truth::Yes } else { Truth::No };
        let not = |value| if value == Truth::Maybe { value } else { truth(value == Truth::No) };
        match test {
            _ if reached == Truth::No => Truth::Maybe,
            Test::All(tests) => {
                tests.iter().fold(Truth::Yes, |so_far, test| so_far.min(self.test(test, reached.min(so_far))))
            }
            Test::Any(tests) => {
                tests.iter().fold(Truth::No, |so_far, test| so_far.max(self.test(test, reached.min(not(so_far)))))
            }
            Test::Not(test) => not(self.test(test, reached)),
            Test::Matches { pattern, whole_path, ignore_case, compiled } => {
                let matcher =
                    compiled.get_or_init(|| glob::matcher(pattern, *ignore_case).filter(|_| is_known(pattern)));
                let name = self.path.file_name().filter(|_| !whole_path).map_or(self.path, Path::new);
                matcher.as_ref().map_or(Truth::Maybe, |matcher| truth(matcher.is_match(name)))
            }
            Test::Type(letters) => truth(letters.contains(&self.kind)),
            Test::Empty => truth((self.is_empty)()),
            Test::Prune => {
                self.pruned |= reached == Truth::Yes;
                Truth::Yes
            }
            Test::Action(index) => {
                self.hit |= *index == self.action;
                Truth::Maybe
            }
            Test::Maybe => Truth::Maybe,
        }
    }
}
