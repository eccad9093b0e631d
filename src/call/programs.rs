//! What a program's name and arguments tell: that it only reads, which code it runs, and which paths it is given.

use std::path::PathBuf;

use bstr::ByteSlice;

use crate::platform::paths::real;
use crate::shell::{self, Command, Location, Options};
use crate::tool_call::touch::Touch;

/// Programs that write no file, except where their touches say so.
const READERS: &str = ": [ [[ ag basename cat cd cksum cmp column comm cut date df diff dirname du echo egrep exit export \
    false fgrep file grep head hexdump hostname id jq ls md5sum nl nproc od popd printenv printf ps pushd pwd read \
    readlink realpath rev rg seq set sha1sum sha256sum shasum sleep sort stat strings tac tail test tr true type uname \
    wc which whoami";

/// Programs whose first operand is a script. A version may follow the name.
const INTERPRETERS: [&str; 10] = ["bash", "bun", "dash", "node", "perl", "php", "python", "ruby", "sh", "zsh"];

pub enum Code {
    Inline(Vec<u8>),
    File(PathBuf),
}

pub fn code_of(command: &Command) -> Option<Code> {
    let name = command.program.trim_end_matches(|letter: char| letter.is_ascii_digit() || letter == '.');
    let of_file = |file: Location| match (command.written_earlier(&file), file) {
        (Some(text), _) => Some(Code::Inline(text.to_vec())),
        (None, Location::Exactly(path)) => Some(Code::File(path)),
        _ => None,
    };
    if !INTERPRETERS.contains(&name) {
        return command.location.clone().and_then(of_file);
    }
    let words = command.arguments();
    let (options, rest) = words.split_at(words.iter().position(|word| !word.starts_with(b"-")).unwrap_or(words.len()));
    let is_inline = |option: &Vec<u8>| {
        matches!(&option[..], b"-c" | b"--eval" | b"-r")
            || !name.ends_with("sh") && !option.starts_with(b"--") && option.ends_with(b"e")
    };
    match (rest.first(), options.last()) {
        (Some(text), Some(option)) if is_inline(option) => Some(Code::Inline(text.clone())),
        (Some(file), last) if last.is_none_or(|option| option != b"-") => of_file(command.directory.locate(file)),
        _ => command.input_file().map_or_else(|| command.input().map(Code::Inline), of_file),
    }
}

/// The words and quoted strings in some code that may be paths.
pub fn paths_in(code: &[u8]) -> impl Iterator<Item = &[u8]> {
    let is_in_path = |byte: &u8| byte.is_ascii_alphanumeric() || b"_-.+@~#/".contains(byte) || !byte.is_ascii();
    let words = code.split(move |byte| !is_in_path(byte)).filter(|word| word.find_byteset("./").is_some());
    let quoted = code
        .lines()
        .flat_map(|line| b"'\"".iter().flat_map(move |quote| line.split(move |it| it == quote).skip(1).step_by(2)));
    words.chain(quoted).filter(|word| (1..1000).contains(&word.len()))
}

/// The arguments that may be paths, as in `pytest a.py::test` and `--file=a.py`.
pub fn possible_paths(command: &Command) -> impl Iterator<Item = Vec<u8>> {
    command.plain_arguments().filter_map(|word| {
        let path = if word.starts_with(b"-") { word.split_once_str("=")?.1 } else { word };
        let path = path.strip_prefix(b":(literal)").unwrap_or(path).split_str("::").next()?;
        (shell::is_known(path) && (1..1000).contains(&path.len())).then(|| path.to_vec())
    })
}

/// The real paths of what `cp` copies, and of where each copy goes.
pub fn copies(command: &Command, touches: &[Touch]) -> Vec<(PathBuf, PathBuf)> {
    let operands =
        if command.program == "cp" { Options::parse(&command.arguments(), "t S").operands } else { Vec::new() };
    if operands.len() != touches.len() + 1 {
        return Vec::new();
    }
    let pair = |(source, touch): (&Vec<u8>, &Touch)| match (command.directory.locate(source), &touch.target) {
        (Location::Exactly(source), Location::Exactly(_)) => Some((real(&source), touch.real_path())),
        _ => None,
    };
    operands.iter().zip(touches).filter_map(pair).collect()
}

pub fn reads_only(command: &Command) -> bool {
    let any = |test: fn(&[u8]) -> bool| command.arguments().iter().any(|word| !shell::is_known(word) || test(word));
    match command.program.as_str() {
        _ if command.location.is_some() => false,
        // Its subcommand tells.
        "git" => true,
        // Their scripts can write and run things, so only the plainest count.
        "sed" | "awk" if Options::parse(&command.arguments(), "e f v F").has("f file") => false,
        "sed" => !any(|word| word.contains_str("w ") || word.ends_with(b"e") && word.starts_with(b"s")),
        "awk" => !any(|word| word.find_byteset(">|").is_some() || word.contains_str("system")),
        "find" => !any(|word| {
            ["-exec", "-ok", "-delete", "-fpr", "-fls"].iter().any(|action| word.starts_with(action.as_bytes()))
        }),
        "tree" => !any(|word| word == b"-o"),
        "uniq" => !any(|word| !word.starts_with(b"-")),
        program => READERS.split(' ').any(|reader| reader == program),
    }
}
