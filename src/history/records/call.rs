//! One tool call, and how well its plan explains a change to a file.

use std::collections::{BTreeMap, BTreeSet};

use bstr::ByteSlice;
use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::authors::Basis;
use crate::edits::PUNCTUATION;
use crate::model::{AgentName, RepoPath, digest};

/// Every subset of a file's open edits is tried, so only this many count.
const EDITS_COMBINED: usize = 12;

#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub struct Call {
    /// The same at both of its events.
    pub key: String,
    pub agent: AgentName,
    /// The shell line, or what to call another tool's work. It is only ever shown.
    pub command: String,
    pub kind: CallKind,
    pub plan: Planned,
    pub started: Timestamp,
}

#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum CallKind {
    /// A shell line, or a tool that guard cannot see into.
    Program,
    /// One of those that has had its second event, and runs on.
    Background,
    /// A file tool, which changes only the paths that it is given.
    Files,
    /// A `guard run`, for as long as its process lives.
    Run,
}

/// The part of a call's plan that lies in one worktree.
#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
#[expect(clippy::struct_excessive_bools, reason = "each is a fact of its own about the call")]
pub struct Planned {
    /// Files and directories that are recorded even if git ignores them.
    pub destroys: BTreeSet<RepoPath>,
    pub writes: BTreeMap<RepoPath, Vec<Write>>,
    /// The paths that it gives to programs.
    pub arguments: BTreeSet<RepoPath>,
    /// The paths in its inline code, and in the scripts that its agent wrote.
    pub scripted: BTreeSet<RepoPath>,
    /// The words of its inline code or its edits, which tell apart two calls that explain a change equally well.
    #[serde(skip_serializing_if = "BTreeSet::is_empty")]
    pub vocabulary: BTreeSet<u16>,
    /// The files in the stashes that it applies.
    pub unstashes: BTreeSet<RepoPath>,
    pub stashes: bool,
    /// Whether it means to pop what it stashes.
    pub borrows_work: bool,
    pub moves_head: bool,
    /// Whether it merges, pulls or rebases.
    pub merges: bool,
    pub pushes: bool,
    /// Whether it runs test runners, linters or type checkers, and no other program that writes.
    pub only_checks: bool,
    /// The names of the files that its package managers write.
    pub packages: BTreeSet<String>,
    /// The roots of the other worktrees in which it is open, quoted as paths are.
    pub elsewhere: Vec<String>,
}

/// What a call does at a path.
#[derive(Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Write {
    Tool(Expected),
    Content,
    /// It writes the file whole.
    Overwrite,
    Removal,
    /// It creates the file or sets its mode, and changes nothing in it.
    Attributes,
    CopyOf(RepoPath),
    MoveOf(RepoPath),
    /// It moves something here from where the history cannot see.
    MoveIn,
}

/// What a file tool's input says of the result.
#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Expected {
    Anything,
    NoFile,
    Content(Words),
    /// What the file held, with these words more.
    Change(Words),
}

/// What became of a file.
#[derive(Clone, Copy, PartialEq)]
pub enum Outcome {
    Added,
    Edited,
    ModeChanged,
    Removed,
}

impl Planned {
    /// The writes at this path and at the directories above it, each with the rest of the path.
    fn writes_over<'a>(&'a self, path: &'a RepoPath) -> impl Iterator<Item = (&'a Write, &'a [u8])> {
        path.containers().filter(|container| !container.is_empty()).flat_map(|container| {
            let rest = &path.as_bytes()[container.len()..];
            self.writes.get(container).into_iter().flatten().map(move |write| (write, rest))
        })
    }

    /// For a call that is no file tool.
    pub fn basis(&self, path: &RepoPath, outcome: Outcome) -> Basis {
        let basis = |(write, rest): (&Write, &[u8])| match (write, outcome) {
            (Write::Removal, Outcome::Removed) => Basis::Command,
            (Write::Attributes, Outcome::Added | Outcome::ModeChanged) if rest.is_empty() => Basis::Command,
            (Write::Removal | Write::Attributes, _) | (_, Outcome::Removed) => Basis::Running,
            (Write::MoveIn, _) => Basis::Argument,
            _ if rest.is_empty() || outcome == Outcome::Added => Basis::Command,
            _ => Basis::Running,
        };
        if self.moves_in(path) && outcome != Outcome::Removed {
            return Basis::Argument;
        }
        let named = [(&self.scripted, Basis::Script), (&self.arguments, Basis::Argument)];
        let named = named.into_iter().filter_map(|(paths, basis)| paths.contains(path).then_some(basis));
        let is_package = self.packages.iter().any(|name| path.as_path().ends_with(name));
        let named = named.chain(is_package.then_some(Basis::Script));
        self.writes_over(path).map(basis).chain(named).max().unwrap_or_default()
    }

    /// Whether it has this very path, and not only a directory above it or a pattern.
    pub fn names(&self, path: &RepoPath) -> bool {
        self.arguments.contains(path) || self.scripted.contains(path)
    }

    /// Whether it writes this very file whole, whatever that held.
    pub fn overwrites(&self, path: &RepoPath) -> bool {
        self.writes.get(path).is_some_and(|writes| writes.contains(&Write::Overwrite))
    }

    pub fn moves_in(&self, path: &RepoPath) -> bool {
        self.writes_over(path).any(|(write, _)| *write == Write::MoveIn)
    }

    /// The file that it copies or moves to this path, as a write of that file.
    pub fn source_of(&self, path: &RepoPath) -> Option<Write> {
        self.writes_over(path).find_map(|(write, rest)| match write {
            Write::CopyOf(source) => source.join(rest).map(Write::CopyOf),
            Write::MoveOf(source) => source.join(rest).map(Write::MoveOf),
            _ => None,
        })
    }

    /// For a file tool. One that writes a path twice may leave anything there.
    pub fn expected(&self, path: &RepoPath) -> Option<Expected> {
        let writes = self.writes.get(path)?.iter();
        let all = writes.filter_map(|write| if let Write::Tool(expected) = write { Some(*expected) } else { None });
        all.reduce(|_, _| Expected::Anything)
    }
}

/// A sum over the words of a text, so that an edit can be added to it without the text. Hosts mend line endings and
/// run formatters as they write, so layout and the punctuation that formatters change do not count.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Words(u64);

impl Words {
    pub fn of(text: &[u8]) -> Self {
        let is_letter = |byte: &u8| byte.is_ascii_alphanumeric() || *byte == b'_' || !byte.is_ascii();
        let text = text.strip_prefix("\u{feff}".as_bytes()).unwrap_or(text);
        let words = text.chunk_by(|one, next| is_letter(one) && is_letter(next));
        let words = words.filter(|word| !word[0].is_ascii_whitespace() && !PUNCTUATION.contains(&word[0]));
        Self(words.map(digest).fold(0, u64::wrapping_add))
    }

    pub fn and(self, other: Self) -> Self {
        Self(self.0.wrapping_add(other.0))
    }

    /// What turns one text into the other.
    pub fn between(before: &[u8], after: &[u8]) -> Self {
        let plain = |text: &[u8]| Self::of(&text.replace("\u{feff}", "")).0;
        Self(plain(after).wrapping_sub(plain(before)))
    }
}

/// Short digests of a text's words, which give none of it away. A line end that code spells as `\n` parts words too.
pub fn vocabulary(text: &[u8]) -> BTreeSet<u16> {
    let text = text.replace("\\n", " ").replace("\\t", " ");
    let short = |word| digest(word).to_le_bytes().first_chunk().copied().map(u16::from_le_bytes);
    text.fields_with(|it| !it.is_alphanumeric()).filter_map(short).collect()
}

/// Which of a file's open edits, taken in order, have made it what it is. Hosts may begin a batch of edits before they
/// make the first. `now` is `None` for no file. Empty if none explain it.
pub fn explaining(edits: &[Expected], before: Words, now: Option<Words>) -> Vec<usize> {
    let fits = |chosen: &[usize]| {
        let result = chosen.iter().try_fold(Some(before), |file, at| match edits[*at] {
            Expected::Anything => None,
            Expected::NoFile => Some(None),
            Expected::Content(words) => Some(Some(words)),
            Expected::Change(more) => Some(Some(file.unwrap_or_default().and(more))),
        });
        result.is_none_or(|result| result == now)
    };
    let alone: Vec<_> = (0..edits.len()).filter(|at| fits(&[*at])).collect();
    let all: Vec<_> = (0..edits.len()).collect();
    let subset = |bits: usize| all.iter().copied().filter(|at| *at < EDITS_COMBINED && bits >> at & 1 == 1).collect();
    let mut subsets = (1..1 << edits.len().min(EDITS_COMBINED)).map(subset).chain([all.clone()]);
    if alone.is_empty() { subsets.find(|chosen: &Vec<_>| fits(chosen)).unwrap_or_default() } else { alone }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn explained(edits: &[(&str, &str)], before: &str, now: &str) -> Vec<usize> {
        let change = |(old, new): &(&str, &str)| Expected::Change(Words::between(old.as_bytes(), new.as_bytes()));
        let edits: Vec<_> = edits.iter().map(change).collect();
        explaining(&edits, Words::of(before.as_bytes()), Some(Words::of(now.as_bytes())))
    }

    #[test]
    fn a_batch_or_a_formatted_edit_is_explained_and_a_persons_save_is_not() {
        let edits = [("a", "x"), ("b", "f(y,z)"), ("x", "w")];
        assert_eq!(explained(&edits, "a\nb\n", "x\nb\n"), [0]);
        assert_eq!(explained(&edits, "a\nb\n", "w\r\nf(\n  y,\n  z,\n)\r\n"), [0, 1, 2]);
        assert_eq!(explained(&edits, "a\nb\n", "x\nb\nperson\n"), [0; 0]);
        assert_eq!(explained(&edits, "a\nb + 1\n", "x\nb - 1\n"), [0; 0]);
    }

    #[test]
    fn a_command_explains_only_what_it_can_do() {
        let writes = [("old", Write::Removal), ("new", Write::MoveOf(RepoPath::new("old"))), ("in", Write::MoveIn)];
        let writes = writes.map(|(path, write)| (RepoPath::new(path), vec![write])).into();
        let plan = Planned { writes, arguments: [RepoPath::new("a.py")].into(), ..Planned::default() };
        for (path, outcome, basis) in [
            ("old/a", Outcome::Removed, Basis::Command),
            ("old/a", Outcome::Edited, Basis::Running),
            ("new/a", Outcome::Added, Basis::Command),
            ("in/a", Outcome::Added, Basis::Argument),
            ("a.py", Outcome::Edited, Basis::Argument),
            ("docs/a.py", Outcome::Edited, Basis::Running),
        ] {
            assert_eq!(plan.basis(&RepoPath::new(path), outcome), basis, "{path}");
        }
    }
}
