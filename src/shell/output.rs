//! What the few programs print whose output lines commonly build on.

use std::os::unix::ffi::OsStrExt;

use bstr::ByteSlice;

use super::location::{Location, TRACKED_PATHS, UNKNOWN, is_known};
use super::walk::{Input, Walker};
use super::word::Word;
use super::{Options, escapes};

impl Walker<'_> {
    pub fn output(&mut self, program: &str, words: &[Word], texts: &[Vec<u8>], input: Input) -> Word {
        let line = |text: &[u8]| Word::new([text, b"\n"].concat());
        let is_plain = words.iter().all(|word| matches!(word, Word::Text(_) | Word::Match(_)));
        let known = match (program, texts) {
            ("echo", [_]) if matches!(words[0], Word::Glob(_)) => Some(words[0].clone()),
            ("echo", _) if is_plain => Some(echo(texts)),
            ("printf", [format, values @ ..]) if is_plain => printf(format, values),
            ("cat" | "sort", []) => input.cloned(),
            ("cat", [path]) if path == b"-" => input.cloned(),
            ("cat", [path]) => Some(self.reading(path)),
            ("tee", _) => {
                for path in texts.iter().filter(|_| input.is_some()) {
                    if let Location::Exactly(path) = self.scope.directory.locate(path) {
                        self.written.insert(path, input.map(Word::text).unwrap_or_default());
                    }
                    if self.spend(input.map_or(0, Word::size)).is_err() {
                        break;
                    }
                }
                input.cloned()
            }
            ("pwd", _) => Some(Word::of_directory(&self.scope.directory)),
            ("which", [name]) => Some(line(name)),
            ("dirname", [path]) if is_plain && is_known(path) => Some(line(
                path.trim_end_with(|last| last == '/').rsplit_once_str("/").map_or(b".", |(parent, _)| parent),
            )),
            ("realpath", [path]) if is_plain => Some(Word::of_directory(&self.scope.directory.enter(path))),
            ("mktemp", _) => Some(self.temporary(texts)),
            ("git", [verb, question @ ..]) if verb == b"rev-parse" => self.repository_path(&bstr::join(" ", question)),
            // Whatever these print, it is paths, and so no option.
            ("git", [verb, rest @ ..])
                if verb == b"ls-files" || verb == b"diff" && rest.iter().any(|word| word == b"--name-only") =>
            {
                let leaves = rest
                    .iter()
                    .any(|word| word.starts_with(b"/") || word.starts_with(b":") || word.contains_str("../"));
                let paths = if verb == b"diff" { TRACKED_PATHS.to_owned() } else { format!("./{UNKNOWN}") };
                (!leaves && !rest.iter().any(|word| word == b"..")).then(|| Word::new(paths))
            }
            ("mkdir" | "touch" | "chmod" | "sleep", _) => Some(Word::new("")),
            _ => None,
        };
        known.unwrap_or_else(Word::unknown)
    }

    /// A name that nothing has yet, where `mktemp` would put it.
    fn temporary(&mut self, texts: &[Vec<u8>]) -> Word {
        let options = Options::parse(texts, "p suffix");
        let parent = match (options.value("p tmpdir"), options.operands.first()) {
            (Some(parent), _) => parent,
            (None, Some(template)) if !options.has("t tmpdir") => {
                template.rsplit_once_str("/").map_or(&b"."[..], |(parent, _)| parent)
            }
            _ => self.start.temporary.as_os_str().as_bytes(),
        };
        let name = format!("tmp.made-by-step-{}", self.instructions.len());
        self.mentioned.insert(name.clone().into());
        Word::new([parent, b"/", name.as_bytes()].concat())
    }

    fn repository_path(&self, question: &[u8]) -> Option<Word> {
        let directory = Some(&self.scope.directory).filter(|directory| directory.known)?;
        let root = directory.path.ancestors().find(|ancestor| ancestor.join(".git").exists())?;
        let path = match question {
            b"--show-toplevel" => root.to_owned(),
            b"--git-dir" | b"--git-common-dir" => Some(root.join(".git")).filter(|path| path.is_dir())?,
            b"--git-path hooks" => Some(root.join(".git/hooks")).filter(|path| path.is_dir())?,
            _ => return None,
        };
        Some(Word::new(path.as_os_str().as_bytes()))
    }
}

fn echo(texts: &[Vec<u8>]) -> Word {
    let is_flag = |text: &&Vec<u8>| matches!(&text[..], [b'-', letters @ ..] if !letters.is_empty() && letters.find_not_byteset("neE").is_none());
    let (flags, rest) = texts.split_at(texts.iter().take_while(is_flag).count());
    let has = |letter| flags.iter().any(|flag| flag.contains(letter));
    let mut text = bstr::join(" ", rest);
    text.extend((!has(&b'n')).then_some(b'\n'));
    Word::Text(if has(&b'e') { escapes::ansi_c(&text) } else { text })
}

/// Knows `%s` alone.
fn printf(format: &[u8], values: &[Vec<u8>]) -> Option<Word> {
    let format = escapes::ansi_c(format);
    let pieces: Vec<_> = format.split_str("%s").collect();
    if format.starts_with(b"-")
        || pieces.iter().any(|piece| piece.contains(&b'%'))
        || format.len() * values.len() > 1 << 20
    {
        return None;
    }
    let mut values = values.iter().peekable();
    let mut text = Vec::new();
    loop {
        for (index, piece) in pieces.iter().enumerate() {
            text.extend(values.next_if(|_| index > 0).into_iter().flatten());
            text.extend(*piece);
        }
        if pieces.len() == 1 || values.peek().is_none() {
            return Some(Word::Text(text));
        }
    }
}
