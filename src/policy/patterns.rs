//! Lists of patterns that mean what they mean in `.gitignore`, and may offer choices in braces.

use std::borrow::Cow;
use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;

use bstr::ByteSlice;
use ignore::gitignore::{Gitignore, GitignoreBuilder};
use unicode_normalization::UnicodeNormalization;

use crate::git::Repo;
use crate::model::RepoPath;

/// Whether the repository's `core.ignoreCase` is set.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Case {
    Sensitive,
    Ignored,
}

impl Case {
    pub fn of(repo: &Repo) -> anyhow::Result<Self> {
        Ok(if repo.config_flag("core.ignorecase")? { Self::Ignored } else { Self::Sensitive })
    }

    /// Whether `path` is `container` or lies below it, however either is spelt.
    pub fn contains(self, container: &RepoPath, path: &RepoPath) -> bool {
        let (container, path) = (self.fold(container.as_bytes()), self.fold(path.as_bytes()));
        container.is_empty() || path.strip_prefix(&*container).is_some_and(|rest| matches!(rest, [] | [b'/', ..]))
    }

    /// The spelling in which equal names have equal bytes: composed, and lower case where case is ignored.
    pub fn fold(self, bytes: &[u8]) -> Cow<'_, [u8]> {
        if self == Self::Sensitive && bytes.is_ascii() {
            return Cow::Borrowed(bytes);
        }
        let mut folded = Vec::with_capacity(bytes.len());
        for chunk in ByteSlice::utf8_chunks(bytes) {
            let composed: String = chunk.valid().nfc().collect();
            folded.extend(if self == Self::Ignored { composed.to_lowercase() } else { composed }.bytes());
            folded.extend(chunk.invalid());
        }
        Cow::Owned(folded)
    }
}

/// The pattern at `index` in its list cannot be used.
#[derive(Debug)]
pub struct BadPattern {
    pub index: usize,
    pub message: String,
}

#[derive(Clone, Debug)]
pub struct Patterns {
    written: Vec<String>,
    /// `None` for an empty list, which is the common case and costs nothing to build.
    matcher: Option<Gitignore>,
    case: Case,
}

impl Patterns {
    pub fn new(written: Vec<String>, case: Case) -> Result<Self, BadPattern> {
        let mut builder = GitignoreBuilder::new(".");
        for (index, pattern) in written.iter().enumerate() {
            let bad = |cause: &str| BadPattern { index, message: format!("bad pattern {pattern:?}: {cause}") };
            let line = to_glob(&case.fold(pattern.as_bytes()).to_str_lossy()).map_err(bad)?;
            builder.add_line(None, &line).map_err(|error| bad(&error.to_string()))?;
        }
        let matcher = (!written.is_empty()).then(|| builder.build()).transpose();
        let matcher = matcher.map_err(|error| BadPattern { index: 0, message: error.to_string() })?;
        Ok(Self { written, matcher, case })
    }

    pub fn written(&self) -> &[String] {
        &self.written
    }

    pub fn matches(&self, file: &RepoPath) -> bool {
        self.matches_as(file, false)
    }

    /// As in git, nothing below a matched directory can be taken back with `!`.
    pub fn matches_as(&self, path: &RepoPath, is_directory: bool) -> bool {
        let Some(matcher) = &self.matcher else { return false };
        let path = self.case.fold(path.as_bytes());
        let hit = |path: &[u8], is_directory| matcher.matched(OsStr::from_bytes(path), is_directory).is_ignore();
        path.find_iter("/").any(|end| hit(&path[..end], true)) || hit(&path, is_directory)
    }
}

/// The patterns that `*.{txt,pdf}` stands for. Braces with no comma between them, or after a backslash, are plain.
pub fn with_each_choice(pattern: &str) -> Vec<String> {
    let mut groups = pattern.match_indices('{').filter(|(open, _)| !pattern[..*open].ends_with('\\'));
    let choice = |(open, _)| {
        let (choices, rest) = pattern[open + 1..].split_once('}')?;
        (choices.contains(',') && !choices.contains('{')).then_some((&pattern[..open], choices, rest))
    };
    let Some((start, choices, rest)) = groups.find_map(choice) else { return vec![pattern.to_owned()] };
    choices.split(',').flat_map(|choice| with_each_choice(&format!("{start}{}{rest}", choice.trim()))).collect()
}

/// Rewrites the few things that git and globset read differently, and rejects what could never match.
fn to_glob(pattern: &str) -> Result<String, &'static str> {
    let (negation, body) = pattern.strip_prefix('!').map_or(("", pattern), |body| ("!", body));
    let body = body.strip_prefix('.').filter(|rest| rest.starts_with('/')).unwrap_or(body);
    if body.trim().trim_matches('/').is_empty() {
        return Err("it names nothing; write \"*\" for everything");
    } else if pattern.starts_with('#') {
        return Err("a leading # starts a comment; write \\# for a name that begins with it");
    } else if body.starts_with(char::is_whitespace) || body.contains(['\n', '\r', '\t', '\u{8}', '\u{c}']) {
        return Err(
            "it holds stray white space or a backslash escape; write one pattern a string, with / between directories",
        );
    } else if body.contains("//") || body.split('/').any(|part| matches!(part, "." | "..")) {
        return Err("no tracked path holds //, . or ..; write it from the repository's root");
    }
    let mut glob = negation.to_owned();
    // Said outright, because the slash that `to_class` adds would otherwise anchor the pattern.
    if !body.trim_end().trim_end_matches('/').contains('/') {
        glob.push_str("**/");
    }
    let mut rest = body;
    while let Some(character) = take(&mut rest) {
        match character {
            '\\' => match take(&mut rest) {
                Some(next) if !next.is_alphanumeric() && next != '/' => glob.extend(['\\', next]),
                _ => return Err("a backslash only escapes a special character; write / between directories"),
            },
            '{' | '}' => glob.extend(['\\', character]),
            '[' => glob.push_str(&to_class(&mut rest)?),
            _ => glob.push(character),
        }
    }
    Ok(glob)
}

fn take(rest: &mut &str) -> Option<char> {
    let character = rest.chars().next()?;
    *rest = &rest[character.len_utf8()..];
    Some(character)
}

/// Consumes a class after its `[`. Git's know `[:digit:]` and never match a slash.
fn to_class(rest: &mut &str) -> Result<String, &'static str> {
    const NAMED: [(&str, &str); 6] = [
        ("[:alnum:]", "a-zA-Z0-9"),
        ("[:alpha:]", "a-zA-Z"),
        ("[:digit:]", "0-9"),
        ("[:lower:]", "a-z"),
        ("[:upper:]", "A-Z"),
        ("[:xdigit:]", "0-9a-fA-F"),
    ];
    let negated = rest.starts_with(['!', '^']) && take(rest).is_some();
    let mut members = String::new();
    loop {
        if let Some((name, range)) = NAMED.iter().find(|(name, _)| rest.starts_with(name)) {
            members.push_str(range);
            *rest = &rest[name.len()..];
            continue;
        }
        match take(rest).ok_or("its [ is never closed; write \\[ for a bracket")? {
            ']' if !members.is_empty() => break,
            '[' if rest.starts_with(':') => return Err("guard does not know that character class"),
            '\\' | '/' => return Err("a class cannot hold \\ or /"),
            member => members.push(member),
        }
    }
    Ok(match (negated, members.strip_suffix('-')) {
        (false, _) => format!("[{members}]"),
        (true, Some(others)) => format!("[!{others}/-]"),
        (true, None) => format!("[!{members}/]"),
    })
}
