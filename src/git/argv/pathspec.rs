//! Which paths a command's pathspecs select.

use std::collections::HashSet;
use std::fs;
use std::path::Path;

use bstr::ByteSlice;
use globset::{GlobBuilder, GlobSet};
use unicode_normalization::{UnicodeNormalization, is_nfc};

use super::{Options, Word};
use crate::git::Repo;
use crate::model::{RepoPath, text};

/// How a pathspec is read, from git's global options and then its own magic.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct PathspecMode {
    /// Neither magic nor wildcards.
    pub literal: bool,
    /// `Some(true)`: wildcards stop at a slash. `Some(false)`: there are none.
    pub glob: Option<bool>,
    pub ignore_case: bool,
}

impl PathspecMode {
    /// Adds what git's variables say.
    pub fn with_variables(self, is_on: impl Fn(&str) -> bool) -> Self {
        let glob =
            [("GIT_GLOB_PATHSPECS", true), ("GIT_NOGLOB_PATHSPECS", false)].into_iter().find(|(name, _)| is_on(name));
        Self {
            literal: self.literal || is_on("GIT_LITERAL_PATHSPECS"),
            glob: self.glob.or(glob.map(|(_, glob)| glob)),
            ignore_case: self.ignore_case || is_on("GIT_ICASE_PATHSPECS"),
        }
    }
}

#[derive(Debug, Default)]
struct Matcher {
    /// Git tries every pathspec as a plain path first, so `[id].tsx` names the file of that name.
    paths: HashSet<RepoPath>,
    globs: Vec<GlobSet>,
    /// Whether it holds a pattern that guard cannot match, which may select anything.
    is_open: bool,
}

impl Matcher {
    fn matches(&self, path: &RepoPath) -> bool {
        self.is_open
            || path.containers().any(|container| self.paths.contains(container))
            || self.globs.iter().any(|glob| glob.is_match(path.as_path()))
    }
}

/// With no positive pathspec, everything is selected. Where guard cannot tell whether git selects a path, it is.
#[derive(Debug, Default)]
pub struct Pathspec {
    included: Matcher,
    excluded: Matcher,
    has_positive: bool,
    scopes: Vec<RepoPath>,
}

impl Pathspec {
    /// `prefix` is the directory that the command runs in. Pathspecs outside the repository select nothing.
    pub fn parse(words: &[Word], mode: PathspecMode, repo: &Repo, prefix: &RepoPath) -> Self {
        let mut pathspec = Self::default();
        for word in words {
            let magic = Magic::parse(word, mode);
            pathspec.has_positive |= !magic.exclude;
            let path = match magic.rest {
                rest if magic.top => RepoPath::default().join(rest),
                rest @ [b'/', ..] => rest.to_path().ok().and_then(|absolute| repo.relative(absolute)),
                rest => prefix.join(rest),
            };
            let Some(path) = path.filter(|_| !(magic.exclude && magic.by_attribute)) else { continue };
            pathspec.scopes.extend((!magic.exclude).then(|| magic.scope(&path)));
            let selection = if magic.exclude { &mut pathspec.excluded } else { &mut pathspec.included };
            match magic.globs(&path) {
                Some(globs) => selection.globs.push(globs),
                None => selection.is_open |= !magic.exclude,
            }
            selection.globs.pop_if(|globs| globs.is_empty());
            // On macOS git composes the names that it is given.
            selection.paths.extend(path.as_bytes().to_str().map(|name| RepoPath::new(name.nfc().collect::<String>())));
            selection.paths.insert(path);
        }
        pathspec
    }

    /// The pathspecs in `--pathspec-from-file`, else the operands. `None` where they cannot be read a second time.
    pub fn words_of(options: &Options, directory: &Path) -> Option<Vec<Word>> {
        let Some(name) = options.value("pathspec-from-file") else { return Some(options.operands.clone()) };
        let file = directory.join(name.to_path().ok()?);
        let list = fs::read(Some(file).filter(|file| name != b"-" && !is_stream(file) && file.is_file())?).ok()?;
        if options.has("pathspec-file-nul") {
            return Some(list.split_str("\0").filter(|word| !word.is_empty()).map(<[u8]>::to_vec).collect());
        }
        list.lines().map(text::git_unquoted).collect()
    }

    pub fn matches(&self, path: &RepoPath) -> bool {
        (!self.has_positive || self.included.matches(path)) && !self.excluded.matches(path)
    }

    /// Every selected path lies at or below one of these.
    pub fn scopes(&self) -> Vec<RepoPath> {
        if self.scopes.is_empty() { vec![RepoPath::default()] } else { self.scopes.clone() }
    }

    /// Whether a pathspec is exactly this path.
    pub fn names(&self, path: &RepoPath) -> bool {
        self.included.paths.contains(path)
    }

    /// Whether a pathspec is this path or a directory above it, other than the root.
    pub fn names_container_of(&self, path: &RepoPath) -> bool {
        path.containers().skip(1).any(|container| self.included.paths.contains(container))
    }
}

/// These name something else in every process.
fn is_stream(file: &Path) -> bool {
    ["/dev/stdin", "/dev/fd", "/proc"].iter().any(|place| file.starts_with(place))
}

struct Magic<'a> {
    mode: PathspecMode,
    top: bool,
    exclude: bool,
    by_attribute: bool,
    rest: &'a [u8],
}

impl<'a> Magic<'a> {
    fn parse(word: &'a [u8], mode: PathspecMode) -> Self {
        let mut magic = Self { mode, top: false, exclude: false, by_attribute: false, rest: word };
        let Some(body) = word.strip_prefix(b":").filter(|_| !mode.literal) else { return magic };
        let long_form = body.strip_prefix(b"(").and_then(|long| long.split_once_str(")"));
        let (words, rest): (Vec<_>, _) = if let Some((long, rest)) = long_form {
            (long.split_str(",").collect(), rest)
        } else {
            let (short, rest) = body.split_at(body.find_not_byteset("/!^").unwrap_or(body.len()));
            (short.chunks(1).collect(), rest.strip_prefix(b":").unwrap_or(rest))
        };
        magic.rest = rest;
        for word in words {
            match word {
                b"top" | b"/" => magic.top = true,
                b"exclude" | b"!" | b"^" => magic.exclude = true,
                b"literal" => magic.mode.glob = Some(false),
                b"glob" => magic.mode.glob = Some(true),
                b"icase" => magic.mode.ignore_case = true,
                _ => magic.by_attribute |= word.starts_with(b"attr:"),
            }
        }
        magic
    }

    /// The start of `path` that holds no wildcard, and that git cannot spell differently by case or by composing.
    fn scope(&self, path: &RepoPath) -> RepoPath {
        let is_fixed = |start: &&[u8]| {
            !self.mode.ignore_case && start.find_byteset(r"*?[\").is_none() && is_nfc(&start.to_str_lossy())
        };
        path.containers().filter(is_fixed).last().map(RepoPath::new).unwrap_or_default()
    }

    /// `None` for a pattern that globset would misread.
    fn globs(&self, path: &RepoPath) -> Option<GlobSet> {
        let text = path.as_bytes().to_str_lossy();
        let is_wild = !self.mode.literal && self.mode.glob != Some(false) && self.rest.find_byteset(r"*?[\").is_some();
        // Git takes the plain start off a pattern, so that the stars of `S**` stand alone and match slashes.
        let stars_stand_alone = text
            .find(['*', '?', '[', '\\'])
            .is_some_and(|first| text[first..].starts_with("**") && first > 0 && !text[..first].ends_with('/'));
        let stops_at_slash = self.mode.glob == Some(true) && (self.exclude || !stars_stand_alone);
        let mut patterns = Vec::new();
        if is_wild {
            let pattern = text.replace('{', r"\{").replace('}', r"\}");
            if pattern.contains("[:") || !path.as_bytes().is_utf8() {
                return None;
            }
            patterns.extend((self.mode.glob == Some(true) && !stops_at_slash).then(|| pattern.replacen("**/", "", 1)));
            patterns.push(if stops_at_slash { pattern } else { pattern.replace("**", "*") });
        }
        if self.mode.ignore_case {
            patterns.extend([globset::escape(&text), format!("{}/**", globset::escape(&text))]);
        }
        let build = |pattern: &String| {
            GlobBuilder::new(pattern).literal_separator(stops_at_slash).case_insensitive(self.mode.ignore_case).build()
        };
        // A set reports a pattern that is too large, where a single matcher would panic.
        GlobSet::new(patterns.iter().map(build).collect::<Result<Vec<_>, _>>().ok()?).ok()
    }
}
