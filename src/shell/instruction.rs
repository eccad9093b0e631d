//! What a line is read into.

use std::rc::Rc;

use bstr::ByteSlice;

use super::glob;
use super::location::{Directory, Location, is_known};
use super::scope::Environment;
use super::word::Word;

pub enum Instruction {
    Run(Command),
    Redirect(Redirection),
    /// A variable of this name is set, for one command or for the shell.
    Assign(String, Directory),
    /// Shell code that does not parse, or that only running would reveal.
    Unread(String, Directory),
}

/// A program with its arguments, after wrappers such as `env` and `xargs` are taken off.
#[derive(Clone)]
pub struct Command {
    /// Without its directory.
    pub program: String,
    /// Where the program is, if the line gives a directory that is not the system's. It may then do anything.
    pub location: Option<Location>,
    pub(super) words: Vec<Word>,
    pub directory: Directory,
    pub environment: Environment,
    pub(super) input: Option<Word>,
    /// False where a condition decides whether it runs.
    pub certain: bool,
    pub(super) awaited: Option<Rc<Command>>,
    /// Those of the files that it names which the line has written, with what they hold.
    pub(super) written: Vec<(Location, Vec<u8>)>,
    pub(super) depth: usize,
}

pub struct Redirection {
    pub target: Location,
    pub appends: bool,
    /// What is written, where all of it is known.
    pub content: Option<Vec<u8>>,
}

/// What an argument stands for, as far as that takes no walk through a tree.
pub enum Operand {
    Word(Vec<u8>),
    /// The directory of `DIR/*`.
    EntriesOf(Vec<u8>),
    /// Where a `find` starts that may come up with any file.
    FilesBelow(Vec<u8>),
}

impl Command {
    pub fn operands(&self) -> Vec<Operand> {
        let operand = |word: &Word| match word {
            Word::Found(search) => search.whole_roots().iter().cloned().map(Operand::FilesBelow).collect(),
            Word::Glob(pattern) => {
                let entries = pattern.strip_suffix(b"/").unwrap_or(pattern);
                let directory = entries.strip_suffix(b"**").or(entries.strip_suffix(b"*"));
                match directory.filter(|rest| matches!(rest, [] | [.., b'/']) && rest.find_byteset("*?[").is_none()) {
                    Some(directory) => vec![Operand::EntriesOf([&glob::unescaped(directory)[..], b"./"].concat())],
                    None => word.expand(&self.directory).into_iter().map(Operand::Word).collect(),
                }
            }
            _ => vec![Operand::Word(word.text())],
        };
        self.words.iter().flat_map(operand).collect()
    }

    /// Whether its directory and every argument are known without running anything.
    pub fn is_known(&self) -> bool {
        self.directory.known && self.words.iter().all(|word| is_known(&word.text()))
    }

    /// The commands that must all succeed for this one to run, the nearest first.
    pub fn awaited(&self) -> impl Iterator<Item = &Self> {
        std::iter::successors(self.awaited.as_deref(), |command| command.awaited.as_deref())
    }

    /// Globs and `find` read the disk only here, so that a harmless command costs nothing.
    pub fn arguments(&self) -> Vec<Vec<u8>> {
        self.words.iter().flat_map(|word| word.expand(&self.directory)).collect()
    }

    /// Those that are no glob and no result of a search.
    pub fn plain_arguments(&self) -> impl Iterator<Item = &[u8]> {
        self.words.iter().filter_map(|word| if let Word::Text(text) = word { Some(text.as_slice()) } else { None })
    }

    /// Whether a pattern or a search comes up with any of its arguments.
    pub fn has_matches(&self) -> bool {
        self.plain_arguments().count() < self.words.len()
    }

    /// Whether it is given what a `find` comes up with, of which guard knows only the most that it could be.
    pub fn has_unusual_search(&self) -> bool {
        self.words.iter().any(|word| matches!(word, Word::Found(search) if search.is_unusual))
    }

    /// Whether an argument is the bare glob for everything here.
    pub fn has_star(&self) -> bool {
        self.words.iter().any(|word| matches!(word, Word::Glob(pattern) if pattern == b"*" || pattern == b"./*"))
    }

    /// What a pipe or redirection feeds it.
    pub fn input(&self) -> Option<Vec<u8>> {
        self.input.as_ref().map(Word::text)
    }

    /// What the line itself has written to a file that this command names.
    pub fn written_earlier(&self, file: &Location) -> Option<&[u8]> {
        self.written.iter().find(|(location, _)| location == file).map(|(_, content)| content.as_slice())
    }

    /// The file on disk that it is fed, if it is one.
    pub fn input_file(&self) -> Option<Location> {
        if let Some(Word::Content(file)) = &self.input { Some(file.clone()) } else { None }
    }
}
