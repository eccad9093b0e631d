//! Git's own options, which come before the subcommand.

use std::fmt;

use bstr::ByteSlice;

use super::options::{Options, Word};
use super::pathspec::PathspecMode;
use super::subcommands::{Commits, Subcommand};
use crate::model::text;

/// `git [global options] NAME [args]`. Aliases are not expanded.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct GitCommand {
    /// Each `-C`, in order.
    pub directories: Vec<Word>,
    /// Each `-c`, as `key=value`.
    pub settings: Vec<Word>,
    /// Each `--config-env`, as `key=VARIABLE`.
    pub settings_from_variables: Vec<Word>,
    pub git_dir: Option<Word>,
    pub work_tree: Option<Word>,
    pub pathspec_mode: PathspecMode,
    pub name: String,
    pub args: Vec<Word>,
}

impl GitCommand {
    /// Reads the words after `git`. `None` where no subcommand would run, as with `git --version`.
    pub fn parse(words: &[Word]) -> Option<Self> {
        let mut command = Self::default();
        let mut rest = words.iter();
        loop {
            let word = rest.next()?;
            if !word.starts_with(b"-") {
                command.name = word.to_str_lossy().into_owned();
                command.args = rest.cloned().collect();
                return Some(command);
            }
            let (option, attached) = word.split_once_str("=").map_or((&word[..], None), |(one, two)| (one, Some(two)));
            let mut value = || attached.map(<[u8]>::to_vec).or_else(|| rest.next().cloned());
            match option {
                b"-C" => command.directories.push(value()?),
                b"-c" => command.settings.push(value()?),
                b"--config-env" => command.settings_from_variables.push(value()?),
                b"--git-dir" => command.git_dir = Some(value()?),
                b"--work-tree" => command.work_tree = Some(value()?),
                b"--namespace" | b"--attr-source" | b"--super-prefix" | b"--shallow-file" => drop(value()?),
                b"--literal-pathspecs" => command.pathspec_mode = command.pathspec_mode.max(PathspecMode::Literal),
                b"--noglob-pathspecs" | b"--glob-pathspecs" | b"--icase-pathspecs" => {
                    command.pathspec_mode = PathspecMode::Unusual;
                }
                b"-h" | b"--help" | b"-v" | b"--version" => return None,
                _ => {}
            }
        }
    }

    /// Reads a whole argument vector, if its program is `git` or a dashed form such as `git-add`.
    pub fn from_arguments(arguments: &[Word]) -> Option<Self> {
        let (program, rest) = arguments.split_first()?;
        match program.rsplit_str("/").next()?.strip_prefix(b"git")? {
            [] => Self::parse(rest),
            [b'-', name @ ..] => Self::parse(&[&[name.to_vec()], rest].concat()),
            _ => None,
        }
    }

    pub fn is(&self, names: &[&str]) -> bool {
        names.contains(&self.name.as_str())
    }

    pub fn options(&self) -> Options {
        Options::parse(Subcommand::named(&self.name).map_or("", |known| known.options), &self.args)
    }

    pub fn commits(&self) -> Commits {
        let verb_is = |verb: &str| self.options().operands.first().is_some_and(|word| word == verb.as_bytes());
        match self.name.as_str() {
            // Alone among its siblings, it takes what is staged.
            "history" if verb_is("fixup") => Commits::Unchecked,
            "hash-object" if !self.reads_only() => Commits::Unchecked,
            name => Subcommand::named(name).map_or(Commits::Never, |known| known.commits),
        }
    }
}

/// The command without its global options, on one printable line.
impl fmt::Display for GitCommand {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let words = [b"git", self.name.as_bytes()].into_iter().chain(self.args.iter().map(Vec::as_slice));
        formatter.write_str(&text::abridged(&text::shell_words(words.take(80)), 80))
    }
}
