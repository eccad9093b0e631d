//! What a call will read, write and destroy. It is filled in as the call's line is read, which happens once.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use anyhow::Result;
use bstr::ByteSlice;

use super::programs::{self, Code};
use crate::arguments::Judged;
use crate::command_check::Worktree;
use crate::command_check::action::Action;
use crate::command_check::forecast::stashes;
use crate::command_check::git::Operation;
use crate::git::Repo;
use crate::git::argv::Commits;
use crate::history::{self, EXPLAINED_SIZE, Expected, Planned, Script, Words, Write};
use crate::model::writers::Writes;
use crate::model::{RepoPath, text};
use crate::platform::paths::{real, real_parent};
use crate::shell::{Command, Directory, Location};
use crate::tool_call::Request;
use crate::tool_call::touch::{Edit, Effect, Touch};

const LINE_LIMIT: usize = 2000;
/// A line with more arguments than this does not mean each of them.
const MOST_ARGUMENTS: usize = 5000;
/// A larger script is not one that an agent wrote.
const SCRIPT_SIZE: u64 = 256 << 10;

/// Its paths are absolute.
#[derive(Default)]
#[expect(clippy::struct_excessive_bools, reason = "each is a fact of its own about the call")]
pub struct Plan {
    /// Whether anything in it is not known only to read.
    pub may_write: bool,
    /// Where it runs or writes.
    pub places: BTreeSet<PathBuf>,
    /// The files whose content may be gone afterwards, from the disk or the index, and directories that go whole.
    pub destroys: BTreeSet<PathBuf>,
    writes: Vec<(PathBuf, Writing)>,
    /// Each word that may be a path, with where it is given.
    arguments: Vec<(Directory, Vec<u8>)>,
    code: Vec<(Directory, Code)>,
    /// The words of a file tool's edits.
    quoted: BTreeSet<u16>,
    unstashes: BTreeSet<PathBuf>,
    stashes: bool,
    borrows_work: bool,
    moves_head: bool,
    merges: bool,
    pushes: bool,
    /// Whether it runs a test runner, a linter or a type checker, and whether it runs anything else that may write.
    runs_checker: bool,
    runs_writer: bool,
    /// The names of the files that its package managers write.
    packages: BTreeSet<&'static str>,
    /// Whether it has written to a path that only running it would tell, such as a temporary file.
    has_unknown_output: bool,
}

enum Writing {
    Plain(Write),
    /// `None` for a source that is unknown.
    MoveOf(Option<PathBuf>),
    CopyOf(PathBuf),
}

impl Plan {
    pub fn enter(&mut self, directory: &Path) {
        (self.may_write, self.runs_writer) = (true, true);
        self.places.insert(real(directory));
    }

    pub fn destroy(&mut self, path: PathBuf) {
        self.enter(&path);
        self.destroys.insert(path);
    }

    /// `line` is where the command stands. What a glob or a loop comes up with is no argument of the agent's.
    pub fn add_arguments(&mut self, command: &Command, line: &[u8]) {
        let room = MOST_ARGUMENTS.saturating_sub(self.arguments.len());
        let paths = programs::possible_paths(command).take(room).filter(|word| is_spelt_in(line, word));
        self.arguments.extend(paths.map(|word| (command.directory.clone(), word)));
    }

    /// For a command that is not git's.
    pub fn add_command(&mut self, command: &Command) {
        if !programs::reads_only(command) {
            let (arguments, ran_writer) = (command.arguments(), self.runs_writer);
            let words = std::iter::once(command.program.as_bytes()).chain(arguments.iter().map(Vec::as_slice));
            self.enter(&command.directory.path);
            match Writes::of(&words.collect::<Vec<_>>()) {
                Writes::Nothing => (self.runs_checker, self.runs_writer) = (true, ran_writer),
                Writes::Packages(names) => self.packages.extend(names),
                Writes::Anything => {}
            }
            self.code.extend(programs::code_of(command).map(|code| (command.directory.clone(), code)));
        }
    }

    pub fn add_copies(&mut self, command: &Command, touches: &[Touch]) {
        let copies = programs::copies(command, touches).into_iter();
        self.writes.extend(copies.map(|(from, to)| (to, Writing::CopyOf(from))));
    }

    /// What a command does to a file, at its real path.
    pub fn add_touch(&mut self, touch: &Touch, path: &Path, line: &[u8]) {
        if path.starts_with("/dev") && !path.starts_with("/dev/shm") {
            return;
        }
        self.may_write = true;
        self.places.insert(path.to_owned());
        let is_exact = matches!(touch.target, Location::Exactly(_));
        if let Effect::MoveTo(Location::Exactly(to)) = &touch.effect {
            let is_written = |(written, _): &(PathBuf, _)| written == path;
            let is_made = if is_exact {
                path.symlink_metadata().is_err() || self.writes.iter().any(is_written)
            } else {
                self.has_unknown_output
            };
            let source = is_exact.then(|| path.to_owned());
            self.writes.extend((!is_made).then(|| (real_parent(to), Writing::MoveOf(source))));
        }
        if !is_exact {
            self.has_unknown_output |= !touch.effect.removes();
            self.runs_writer = true;
            return;
        }
        self.destroys.extend(touch.effect.destroys().then(|| path.to_owned()));
        self.writes.push((path.to_owned(), Writing::Plain(write_of(&touch.effect))));
        if self.arguments.len() < MOST_ARGUMENTS && is_spelt_in(line, path.as_os_str().as_encoded_bytes()) {
            self.arguments.push((Directory::at(Path::new("/")), path.as_os_str().as_encoded_bytes().to_vec()));
        }
    }

    /// What a host's file tool does.
    pub fn add_tool(&mut self, touch: &Touch) {
        let path = touch.real_path();
        self.add_touch(touch, &path, b"");
        if let Effect::Edit(Some(Edit::Replace { old, new, .. } | Edit::Lines { removed: old, added: new })) =
            &touch.effect
        {
            self.quoted.extend([old, new].into_iter().flat_map(|text| history::vocabulary(text)));
        }
        self.writes.push((path.clone(), Writing::Plain(Write::Tool(expected(&touch.effect, &path)))));
    }

    /// Adds what takes the repository to tell, such as which files a pathspec or a stash means.
    pub fn add_action(&mut self, worktree: &Worktree, action: &Action) -> Result<()> {
        let repo = &worktree.repo;
        for path in worktree.work_at_risk(action)?.iter().map(|path| repo.on_disk(path)) {
            // A nested repository's work is saved in its own history.
            if path.join(".git").exists() { self.enter(&path) } else { _ = self.destroys.insert(path) }
        }
        self.moves_head |= action.is_commit() || action.guard_if(|it| matches!(it, Judged::Land(_))).is_some();
        let Some(call) = action.git() else { return Ok(()) };
        self.enter(repo.root());
        self.merges |= call.command.is(&["merge", "pull", "rebase"]);
        self.moves_head |= self.merges
            || call.command.commits() != Commits::Never
            || call.command.is(&["checkout", "switch", "reset", "update-ref", "bisect"]);
        call.removes_ignored().iter().for_each(|path| self.destroy(repo.on_disk(path)));
        let is_named = matches!(call.operation, Operation::RemoveWorktree { location: Location::Exactly(_), .. });
        for removed in worktree.removed_by(call)? {
            self.enter(removed.root());
            self.destroys.extend(is_named.then(|| removed.root().to_owned()));
        }
        self.pushes |= call.command.is(&["push"]);
        let is_stash = |word: &Vec<u8>| word.starts_with(b"stash") || word.contains_str("=stash");
        if call.command.is(&["checkout", "restore"]) && call.command.args.iter().any(is_stash) {
            for stash in stashes::list(repo)? {
                self.unstashes.extend(stash.files(repo)?.iter().map(|(path, _)| repo.on_disk(path)));
            }
        }
        match &call.operation {
            _ if call.options.has("cached") => {}
            Operation::Edit { touches, .. } => touches.iter().for_each(|it| self.add_touch(it, &it.real_path(), b"")),
            Operation::StashPush(_) => self.stashes = true,
            Operation::StashTake { which, applies: true, .. } => {
                self.borrows_work |= self.stashes;
                for (_, stash) in stashes::chosen(&stashes::list(repo)?, *which) {
                    self.unstashes.extend(stash.files(repo)?.iter().map(|(path, _)| repo.on_disk(path)));
                }
            }
            _ => {
                let written =
                    action.touches.iter().map(|it| (repo.on_disk(&it.path), Writing::Plain(write_of(&it.effect))));
                self.writes.extend(written);
            }
        }
        Ok(())
    }

    pub fn destroyed_in(&self, repo: &Repo) -> BTreeSet<RepoPath> {
        let place =
            |path: &PathBuf| if repo.root().starts_with(path) { Some(RepoPath::default()) } else { inside(repo, path) };
        self.destroys.iter().filter_map(place).collect()
    }

    /// The uncommitted files among those, apart from the ones that git ignores.
    pub fn work_destroyed_in(&self, repo: &Repo) -> Result<Vec<RepoPath>> {
        let destroyed = self.destroyed_in(repo);
        if destroyed.is_empty() || repo.is_bare() {
            return Ok(Vec::new());
        }
        let present = repo.uncommitted(&Vec::from_iter(destroyed.clone()))?;
        let files = present.into_iter().filter(|found| !found.is_repository).map(|found| found.path);
        Ok(files.filter(|path| path.containers().any(|container| destroyed.contains(container))).collect())
    }

    /// The part that the history of one worktree keeps with the call.
    pub fn within(&self, repo: &Repo) -> Result<Planned> {
        let (mut writes, mut destroys) = (BTreeMap::<_, Vec<_>>::new(), self.destroyed_in(repo));
        let is_in_view = |path: &RepoPath| anyhow::Ok(!repo.is_ignored(path)? || repo.entry_in_head(path)?.is_some());
        for (path, writing) in &self.writes {
            let Some(path) = inside(repo, path) else { continue };
            let write = match writing {
                Writing::Plain(write) => Some(write.clone()),
                Writing::CopyOf(source) => inside(repo, source).map(Write::CopyOf),
                Writing::MoveOf(source) => Some(match source.as_deref().and_then(|source| inside(repo, source)) {
                    Some(source) if is_in_view(&source)? => Write::MoveOf(source),
                    source => {
                        // Undo writes the replaced file back, so the ignored one must come back to its own place.
                        destroys.extend(source.filter(|_| repo.is_file_on_disk(&path)));
                        Write::MoveIn
                    }
                }),
            };
            // A file tool's path is recorded even if git ignores it.
            destroys.extend(matches!(write, Some(Write::Tool(_))).then(|| path.clone()));
            writes.entry(path).or_default().extend(write);
        }
        let inline = self
            .code
            .iter()
            .filter_map(|(directory, code)| if let Code::Inline(text) = code { Some((directory, text)) } else { None });
        Ok(Planned {
            destroys,
            writes,
            arguments: self.arguments.iter().filter_map(|(directory, word)| placed(repo, directory, word)).collect(),
            vocabulary: inline
                .clone()
                .flat_map(|(_, text)| history::vocabulary(text))
                .chain(self.quoted.clone())
                .collect(),
            scripted: inline.flat_map(|(directory, text)| paths_in(repo, directory, text)).collect(),
            unstashes: self.unstashes.iter().filter_map(|path| inside(repo, path)).collect(),
            stashes: self.stashes,
            borrows_work: self.borrows_work,
            moves_head: self.moves_head,
            merges: self.merges,
            pushes: self.pushes,
            only_checks: self.runs_checker && !self.runs_writer,
            packages: self.packages.iter().map(|name| (*name).to_owned()).collect(),
            elsewhere: Vec::new(),
        })
    }

    /// The scripts in a worktree that it runs. One that cannot be read holds no path that could explain a change.
    pub fn scripts_in(&self, repo: &Repo) -> Vec<Script> {
        let script = |(directory, code): &(Directory, Code)| {
            let Code::File(file) = code else { return None };
            let path = inside(repo, &real(file))?;
            Some((path, paths_in(repo, directory, &read_small(file, SCRIPT_SIZE)?)))
        };
        self.code.iter().filter_map(script).collect()
    }
}

/// For a real path.
fn inside(repo: &Repo, path: &Path) -> Option<RepoPath> {
    RepoPath::default().join(path.strip_prefix(repo.root()).ok()?.as_os_str().as_encoded_bytes())
}

fn placed(repo: &Repo, directory: &Directory, word: &[u8]) -> Option<RepoPath> {
    let Location::Exactly(path) = directory.locate(word) else { return None };
    repo.relative(&path).filter(|path| !path.is_root())
}

fn paths_in(repo: &Repo, directory: &Directory, code: &[u8]) -> Vec<RepoPath> {
    let words: BTreeSet<_> = programs::paths_in(code).collect();
    words.into_iter().take(MOST_ARGUMENTS).filter_map(|word| placed(repo, directory, word)).collect()
}

/// Whether the file's own name stands in a line, which has no backslashes.
fn is_spelt_in(line: &[u8], path: &[u8]) -> bool {
    path.rsplit_str("/").find(|name| !name.is_empty()).is_some_and(|name| line.contains_str(name))
}

fn write_of(effect: &Effect) -> Write {
    match effect {
        _ if effect.removes() => Write::Removal,
        Effect::Create | Effect::SetMode { .. } => Write::Attributes,
        Effect::Overwrite(_) => Write::Overwrite,
        _ => Write::Content,
    }
}

/// What a file holds, which is nothing if it is missing. `None` if that is too much, or cannot be told.
fn read_small(path: &Path, limit: u64) -> Option<Vec<u8>> {
    match path.metadata() {
        Ok(found) if found.is_file() && found.len() <= limit => std::fs::read(path).ok(),
        Err(error) if error.kind() == std::io::ErrorKind::NotFound => Some(Vec::new()),
        _ => None,
    }
}

fn expected(effect: &Effect, file: &Path) -> Expected {
    // Hosts match an edit's text whatever the file's line endings are.
    let plain = |text: &[u8]| text.replace("\r\n", "\n");
    match (effect, (!effect.removes()).then(|| read_small(file, EXPLAINED_SIZE))) {
        (_, None) => Expected::NoFile,
        (Effect::Overwrite(Some(text)), _) if text.len() as u64 <= EXPLAINED_SIZE => Expected::Content(Words::of(text)),
        (Effect::Edit(Some(Edit::Lines { removed, added })), Some(Some(_))) => {
            Expected::Change(Words::between(removed, added))
        }
        (Effect::Edit(Some(Edit::Replace { old, new, everywhere })), Some(Some(before))) if !old.is_empty() => {
            let (before, old, new) = (plain(&before), plain(old), plain(new));
            // An earlier edit of the same batch may be what puts the old text there.
            let before = if before.contains_str(&old) { before } else { old.clone() };
            Expected::Change(Words::between(
                &before,
                &before.replacen(old, new, if *everywhere { usize::MAX } else { 1 }),
            ))
        }
        _ => Expected::Anything,
    }
}

/// What to call a request in the history.
pub fn title(request: &Request, home: Option<&Repo>) -> String {
    let describe = |touch: &Touch| {
        let verb = match touch.effect {
            Effect::Overwrite(_) => "write",
            Effect::MoveTo(_) => "move",
            Effect::Delete | Effect::DeleteTree => "delete",
            _ => "edit",
        };
        let path = touch.real_path();
        let inside = home.and_then(|home| path.strip_prefix(home.root()).ok());
        format!("{verb} {}", inside.unwrap_or(&path).display())
    };
    match request {
        Request::Shell(line) | Request::Opaque(line) | Request::Program(line) => {
            text::abridged(line.trim(), LINE_LIMIT)
        }
        Request::RemoveWorktree => "remove the worktree".to_owned(),
        Request::Files(touches) => touches.iter().map(describe).collect::<Vec<_>>().join(", "),
    }
}

/// The same at both of a call's events, and different for a call with another input.
pub fn digest(request: &Request) -> String {
    let mut hasher = blake3::Hasher::new();
    match request {
        Request::Shell(line) | Request::Opaque(line) | Request::Program(line) => _ = hasher.update(line.as_bytes()),
        Request::RemoveWorktree => {}
        Request::Files(touches) => {
            for touch in touches {
                let texts: [&[u8]; 2] = match &touch.effect {
                    Effect::Overwrite(Some(text)) => [text, b""],
                    Effect::Edit(Some(Edit::Replace { old, new, .. } | Edit::Lines { removed: old, added: new })) => {
                        [old, new]
                    }
                    _ => [b"", b""],
                };
                hasher.update(touch.real_path().as_os_str().as_encoded_bytes()).update(texts[0]).update(texts[1]);
            }
        }
    }
    hasher.finalize().to_hex().to_string()
}
