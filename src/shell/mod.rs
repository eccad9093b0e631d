//! Reads a shell line into the steps that it would take, without running any part of it.
//!
//! Both sides of every condition count. What only running could tell is marked [unknown](is_known) in its word.

mod braces;
mod builtins;
mod escapes;
mod expand;
mod find;
mod glob;
mod options;
mod output;
mod redirect;
mod scope;
#[cfg(test)]
mod tests;
mod walk;
mod word;
mod wrappers;

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::rc::Rc;

use anyhow::{Result, ensure};

pub use options::Options;
use scope::Scope;
use walk::Walker;
use word::Word;
pub use word::{Directory, Location, UNKNOWN, is_known, shown};

const SIZE_LIMIT: usize = 1 << 20;

/// The variables that a line hands to a command.
pub type Environment = Rc<BTreeMap<String, Vec<u8>>>;

/// What is known of the shell that would run the line.
#[derive(Clone)]
pub struct Start {
    pub directory: PathBuf,
    pub home: Option<PathBuf>,
    pub temporary: PathBuf,
}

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
    words: Vec<Word>,
    pub directory: Directory,
    pub environment: Environment,
    input: Option<Word>,
    /// False where a condition decides whether it runs.
    pub certain: bool,
    depth: usize,
}

pub struct Redirection {
    pub target: Location,
    pub appends: bool,
    /// What is written, where all of it is known.
    pub content: Option<Vec<u8>>,
}

pub fn read(line: &str, start: &Start) -> Result<Vec<Step>> {
    ensure!(line.len() <= SIZE_LIMIT, "the command is longer than the limit of 1 MiB; put it in a script file");
    let mut walker = Walker::new(start, Scope::new(start));
    walker.script(line.as_bytes(), None)?;
    Ok(walker.steps)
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

    /// The steps of a script that this command hands to `sh -c` in `directory`, as git does for an alias.
    pub fn hands_over(
        &self,
        script: &[u8],
        arguments: &[Vec<u8>],
        directory: Directory,
        start: &Start,
    ) -> Result<Vec<Step>> {
        let mut scope = Scope::new(start);
        scope.directory = directory;
        scope.positional = Some(arguments.iter().map(Word::new).collect());
        scope.import(&self.environment);
        let mut walker = Walker::new(start, scope);
        (walker.depth, walker.certain) = (self.depth, self.certain);
        walker.nested(|walker| walker.script(script, self.input.as_ref()))?;
        Ok(walker.steps)
    }
}
