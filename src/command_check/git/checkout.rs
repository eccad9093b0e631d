//! The commands that write another version over the index or the working tree.

use anyhow::Result;

use super::operation::{Operation, Overwrite, Source};
use super::reader::Reader;
use super::selection::Selection;
use crate::git::argv::Word;

impl Reader<'_> {
    pub(super) fn checkout(&self) -> Result<Operation> {
        let options = self.options;
        let names_branch = options.has_any(&["b", "B", "orphan", "detach", "track"]);
        let (revision, paths) = match options.operands.as_slice() {
            [revision] if names_branch => (Some(revision), &[][..]),
            // It may be a branch that only a remote has so far.
            [revision] if options.has("force") && options.separator.is_none() && !self.may_be_path(revision) => {
                (Some(revision), &[][..])
            }
            _ => self.revision_and_paths()?,
        };
        if paths.is_empty() && !options.has_any(&["pathspec-from-file", "patch"]) {
            return self.change_branch(revision, options.has("force"));
        }
        Ok(Operation::Overwrite(Overwrite {
            index: revision.is_some(),
            overlay: options.setting("overlay") != Some(false),
            ..self.overwrite(self.source(revision, Source::Index)?, self.select(paths))?
        }))
    }

    pub(super) fn switch(&self) -> Result<Operation> {
        self.change_branch(self.options.operands.first(), self.options.has_any(&["force", "discard-changes"]))
    }

    /// Without force, git itself refuses to overwrite work.
    fn change_branch(&self, revision: Option<&Word>, forced: bool) -> Result<Operation> {
        Ok(if forced {
            Operation::Overwrite(self.overwrite(self.source(revision, Source::Head)?, Selection::everything())?)
        } else if self.options.has_any(&["merge", "conflict"]) {
            Operation::Unforeseeable { untracked: false }
        } else {
            Operation::Other
        })
    }

    pub(super) fn restore(&self) -> Result<Operation> {
        let options = self.options;
        if options.operands.is_empty() && !options.has_any(&["pathspec-from-file", "patch"]) {
            return Ok(Operation::Other);
        }
        let index = options.has("staged");
        let revision = options.value("source").map(<[u8]>::to_vec);
        let source = self.source(revision.as_ref(), if index { Source::Head } else { Source::Index })?;
        Ok(Operation::Overwrite(Overwrite {
            index,
            disk: options.setting("worktree").unwrap_or(options.setting("staged").is_none()),
            overlay: options.has("overlay"),
            ..self.overwrite(source, self.select(&options.operands))?
        }))
    }

    pub(super) fn reset(&self) -> Result<Operation> {
        let mode = ["hard", "merge", "soft", "keep"].into_iter().find(|mode| self.options.has(mode));
        let (revision, paths) = match (mode, self.options.operands.as_slice()) {
            (Some("soft"), _) => return Ok(Operation::Other),
            (Some("merge"), _) if self.repo.unfinished()?.is_some() => {
                return Ok(Operation::Unforeseeable { untracked: false });
            }
            (Some("hard" | "merge" | "keep"), [revision]) if self.options.separator != Some(0) => {
                (Some(revision), &[][..])
            }
            _ => self.revision_and_paths()?,
        };
        // With paths, git refuses every mode that writes to the disk.
        Ok(Operation::Overwrite(Overwrite {
            disk: matches!(mode, Some("hard" | "merge")) && paths.is_empty(),
            spares_unstaged: mode == Some("merge"),
            ..self.overwrite(self.source(revision, Source::Head)?, self.select(paths))?
        }))
    }

    /// Of both the index and the disk.
    fn overwrite(&self, source: Source, selection: Selection) -> Result<Overwrite> {
        let submodules = match self.options.setting("recurse-submodules") {
            Some(given) => given,
            None => {
                self.repo.root().join(".gitmodules").exists() && self.settings.flag("submodule.recurse")? == Some(true)
            }
        };
        Ok(Overwrite { selection, source, index: true, disk: true, overlay: false, spares_unstaged: false, submodules })
    }

    fn source(&self, revision: Option<&Word>, default: Source) -> Result<Source> {
        Ok(match revision.map(Vec::as_slice) {
            None => default,
            Some(b"HEAD" | b"@") => Source::Head,
            Some(other) => self.commit_named(other)?.map_or(Source::Unknown, Source::Commit),
        })
    }
}
