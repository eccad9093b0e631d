//! Which paths a command's pathspecs select.

use std::collections::HashSet;
use std::fs;
use std::path::Path;

use bstr::ByteSlice;
use globset::{Glob, GlobSet};
use unicode_normalization::{UnicodeNormalization, is_nfc};

use super::{Options, Word};
use crate::git::Repo;
use crate::model::{RepoPath, text};

/// How pathspecs are read, by git's global options and variables.
#[derive(Clone, Copy, Debug, Default, PartialEq, PartialOrd, Eq, Ord)]
pub enum PathspecMode {
    #[default]
    Plain,
    /// Neither magic nor wildcards.
    Literal,
    /// One that guard does not follow, so that a pathspec may select anything.
    Unusual,
}

impl PathspecMode {
    /// Adds what git's variables say.
    pub fn with_variables(self, is_on: impl Fn(&str) -> bool) -> Self {
        if ["GIT_GLOB_PATHSPECS", "GIT_NOGLOB_PATHSPECS", "GIT_ICASE_PATHSPECS"].into_iter().any(&is_on) {
            return Self::Unusual;
        }
        if is_on("GIT_LITERAL_PATHSPECS") { self.max(Self::Literal) } else { self }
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
            // Leaving out what guard cannot follow would spare too much.
            let Some(path) = path.filter(|_| !(magic.exclude && magic.is_unusual)) else { continue };
            pathspec.scopes.extend((!magic.exclude).then(|| magic.scope(&path)));
            let selection = if magic.exclude { &mut pathspec.excluded } else { &mut pathspec.included };
            if magic.is_unusual || magic.is_wild() {
                let glob = glob(&path).filter(|_| !magic.is_unusual);
                selection.is_open |= glob.is_none() && !magic.exclude;
                selection.globs.extend(glob);
            }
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

    /// Whether it selects more than git would, because guard cannot follow it.
    pub fn is_vague(&self) -> bool {
        self.included.is_open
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

#[expect(clippy::struct_excessive_bools, reason = "each is a word of git's")]
struct Magic<'a> {
    top: bool,
    exclude: bool,
    literal: bool,
    /// Such as `icase`, `glob` and `attr`.
    is_unusual: bool,
    rest: &'a [u8],
}

impl<'a> Magic<'a> {
    fn parse(word: &'a [u8], mode: PathspecMode) -> Self {
        let (literal, is_unusual) = (mode == PathspecMode::Literal, mode == PathspecMode::Unusual);
        let mut magic = Self { top: false, exclude: false, literal, is_unusual, rest: word };
        let Some(body) = word.strip_prefix(b":").filter(|_| !literal) else { return magic };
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
                b"literal" => magic.literal = true,
                // Git adds this to what it hands to its own subcommands.
                _ if word.starts_with(b"prefix:") => {}
                _ => magic.is_unusual = true,
            }
        }
        magic
    }

    fn is_wild(&self) -> bool {
        !self.literal && self.rest.find_byteset(r"*?[\").is_some()
    }

    /// The start of `path` that holds no wildcard, and that git cannot spell differently by case or by composing.
    fn scope(&self, path: &RepoPath) -> RepoPath {
        let is_fixed =
            |start: &&[u8]| !self.is_unusual && start.find_byteset(r"*?[\").is_none() && is_nfc(&start.to_str_lossy());
        path.containers().filter(is_fixed).last().map(RepoPath::new).unwrap_or_default()
    }
}

/// Git's wildcards match slashes too. `None` for a pattern that globset would misread.
fn glob(path: &RepoPath) -> Option<GlobSet> {
    let pattern = path.as_bytes().to_str().ok().filter(|pattern| !pattern.contains("[:"))?;
    let pattern = pattern.replace('{', r"\{").replace('}', r"\}").replace("**", "*");
    // A set reports a pattern that is too large, where a single matcher would panic.
    GlobSet::new([Glob::new(&pattern).ok()?]).ok()
}
