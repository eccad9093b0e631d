//! What a line is read into.

use super::location::{Directory, Location};
use super::scope::Environment;
use super::word::Word;

pub enum Step {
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
    pub(super) words: Vec<Word>,
    pub directory: Directory,
    pub environment: Environment,
    pub(super) input: Option<Word>,
    /// False where a condition decides whether it runs.
    pub certain: bool,
    pub(super) depth: usize,
}

pub struct Redirection {
    pub target: Location,
    pub appends: bool,
    /// What is written, where all of it is known.
    pub content: Option<Vec<u8>>,
}

impl Command {
    /// Globs and `find` read the disk only here, so that a harmless command costs nothing.
    pub fn arguments(&self) -> Vec<Vec<u8>> {
        self.words.iter().flat_map(|word| word.expand(&self.directory)).collect()
    }

    /// Whether an argument is the bare glob for everything here.
    pub fn has_star(&self) -> bool {
        self.words.iter().any(|word| matches!(word, Word::Glob(pattern) if pattern == b"*" || pattern == b"./*"))
    }

    /// What a pipe or redirection feeds it.
    pub fn input(&self) -> Option<Vec<u8>> {
        self.input.as_ref().map(Word::text)
    }

    /// The file on disk that it is fed, if it is one.
    pub fn input_file(&self) -> Option<Location> {
        if let Some(Word::Content(file)) = &self.input { Some(file.clone()) } else { None }
    }
}
