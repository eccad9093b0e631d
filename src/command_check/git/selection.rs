//! The paths that a git command's pathspecs select, where some of them may be unknown.

use bstr::ByteSlice;

use super::reader::Reader;
use crate::git::argv::{Pathspec, PathspecMode, Word};
use crate::model::RepoPath;
use crate::shell::{self, UNKNOWN};

pub struct Selection {
    pathspec: Pathspec,
    /// Every selected path lies at or below one of these.
    pub scopes: Vec<RepoPath>,
    pub is_known: bool,
    /// Whether the command has any pathspec.
    pub is_given: bool,
    /// Whether no pathspec narrows it to part of the tree.
    pub is_everything: bool,
}

impl Selection {
    pub fn everything() -> Self {
        Self {
            pathspec: Pathspec::default(),
            scopes: vec![RepoPath::default()],
            is_known: true,
            is_given: false,
            is_everything: true,
        }
    }

    pub fn matches(&self, path: &RepoPath) -> bool {
        self.pathspec.matches(path)
    }

    /// Whether it is unknown only for its magic, and so is taken for all that it could select.
    pub fn is_vague(&self) -> bool {
        self.pathspec.is_vague()
    }

    pub fn names(&self, path: &RepoPath) -> bool {
        self.pathspec.names(path)
    }
}

impl Reader<'_> {
    /// From `--pathspec-from-file`, else from `operands`.
    pub(super) fn select(&self, operands: &[Word]) -> Selection {
        if !self.options.has("pathspec-from-file") {
            return self.select_words(operands);
        }
        let listed = Pathspec::words_of(self.options, &self.directory().path);
        self.select_words(&listed.unwrap_or_else(|| vec![UNKNOWN.into()]))
    }

    pub(super) fn select_words(&self, words: &[Word]) -> Selection {
        let is_anywhere = |word: &Word| word.starts_with(UNKNOWN.as_bytes());
        if words.is_empty() {
            return Selection::everything();
        } else if !self.directory().known || words.iter().any(is_anywhere) {
            return Selection { is_known: false, is_given: true, ..Selection::everything() };
        }
        let is_known = words.iter().all(|word| shell::is_known(word));
        let widened =
            |word: &Word| word.find(UNKNOWN).map_or_else(|| word.clone(), |end| [&word[..end], b"*"].concat());
        let words: Vec<_> = words.iter().map(widened).collect();
        // The star that stands for an unknown part must not be taken literally.
        let is_widened = !is_known && self.command.pathspec_mode == PathspecMode::Literal;
        let mode = if is_widened { PathspecMode::Plain } else { self.command.pathspec_mode };
        let prefix = self.prefix();
        let pathspec = Pathspec::parse(&words, mode, self.repo, &prefix);
        Selection {
            // No file has this name, so only what matches anything matches it.
            is_everything: pathspec.matches(&RepoPath::new(UNKNOWN)) || self.launch.has_star() && prefix.is_root(),
            scopes: pathspec.scopes(),
            is_known: is_known && !pathspec.is_vague(),
            pathspec,
            is_given: true,
        }
    }
}
