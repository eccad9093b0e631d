//! Reads a guard command that an agent is about to run, with the parser that would run it.

use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;

use clap::CommandFactory;
use clap::parser::ValueSource;

use crate::command_check::action::GuardLine;
use crate::shell;

/// Errors are passed over, because a word that the shell has yet to expand may turn out to be valid.
pub fn read(words: &[Vec<u8>]) -> Option<GuardLine> {
    let parse = |parser: clap::Command| {
        parser.no_binary_name(true).try_get_matches_from(words.iter().map(|word| OsStr::from_bytes(word)))
    };
    let lenient = super::Cli::command().mut_arg("format", |format| format.value_parser(clap::value_parser!(String)));
    let all = parse(lenient.ignore_errors(true)).ok()?;
    let is_partly_read = !words.iter().all(|word| shell::is_known(word)) && parse(super::Cli::command()).is_err();
    let (subcommand, own) = all.subcommand()?;
    let given = [&all, own].into_iter().flat_map(|matches| {
        let names = matches.ids().map(clap::Id::as_str);
        names.filter(|name| matches.value_source(name) == Some(ValueSource::CommandLine)).map(|name| {
            let values = matches.get_raw(name).into_iter().flatten();
            (name.to_owned(), values.map(|value| value.as_bytes().to_vec()).collect())
        })
    });
    Some(GuardLine { subcommand: subcommand.to_owned(), given: given.collect(), is_partly_read })
}
