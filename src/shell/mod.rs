//! Reads a shell line into the instructions that it would carry out, without running any part of it.
//!
//! Both sides of every condition count. What only running could tell is marked [unknown](is_known) in its word.

mod braces;
mod builtins;
mod escapes;
mod expand;
mod find;
mod glob;
mod instruction;
mod location;
mod options;
mod output;
mod redirect;
mod scope;
#[cfg(test)]
mod tests;
mod walk;
mod word;
mod wrappers;

use std::collections::BTreeSet;

use anyhow::{Result, ensure};

pub use instruction::{Command, Instruction, Operand, Redirection};
pub use location::{Directory, Location, TRACKED_PATHS, UNKNOWN, entries, is_known, shown};
pub use options::Options;
use scope::Scope;
pub use scope::Start;
use walk::Walker;
use word::Word;

const SIZE_LIMIT: usize = 1 << 20;

pub fn read(line: &str, start: &Start) -> Result<Vec<Instruction>> {
    ensure!(line.len() <= SIZE_LIMIT, "the command is longer than the limit of 1 MiB; put it in a script file");
    let mut walker = Walker::new(start, Scope::new(start));
    walker.script(line.as_bytes(), None)?;
    Ok(walker.instructions)
}

/// What a line does if every variable that it neither sets nor tests is empty, bar `spared`, and those variables.
pub fn read_with_empty_variables(
    line: &str,
    start: &Start,
    spared: Option<&str>,
) -> Result<(Vec<Instruction>, BTreeSet<String>)> {
    let mut walker = Walker::new(start, Scope::new(start));
    walker.scope.assume_empty(true);
    walker.spared = spared;
    walker.script(line.as_bytes(), None)?;
    Ok((walker.instructions, walker.taken_for_empty))
}

impl Command {
    /// The instructions of a script that this command hands to `sh -c` in `directory`, as git does for an alias.
    pub fn hands_over(
        &self,
        script: &[u8],
        arguments: &[Vec<u8>],
        directory: Directory,
        start: &Start,
    ) -> Result<Vec<Instruction>> {
        let mut scope = Scope::new(start);
        scope.directory = directory;
        scope.positional = Some(arguments.iter().map(Word::new).collect());
        scope.import(&self.environment);
        let mut walker = Walker::new(start, scope);
        (walker.depth, walker.certain, walker.awaited) = (self.depth, self.certain, self.awaited.clone());
        walker.nested(|walker| walker.script(script, self.input.as_ref()))?;
        Ok(walker.instructions)
    }
}
