//! How git converts a file between its objects and the disk, and checking files out whatever has become of the
//! attributes there.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::fs;
use std::path::Path;

use anyhow::Result;
use bstr::ByteSlice;

use super::scratch::nul_terminated;
use super::{Git, Repo, ScratchIndex};
use crate::model::{Entry, ObjectId, RepoPath};

const ASKED: [&str; 6] = ["filter", "ident", "working-tree-encoding", "text", "eol", "crlf"];

#[derive(Clone, Debug, PartialEq)]
pub enum Conversion {
    None,
    LineEndings,
    /// A filter, an encoding or `$Id$`.
    Other {
        filter: Option<String>,
    },
}

impl Conversion {
    /// Git LFS gives back exactly what it took, and its files are too large to read for nothing.
    pub fn is_lfs(&self) -> bool {
        matches!(self, Self::Other { filter: Some(name) } if name == "lfs")
    }
}

impl Repo {
    /// By the attributes on disk. The index is not read, which in a large repository would take longest.
    pub fn conversions(&self, paths: &[&RepoPath]) -> Result<Vec<Conversion>> {
        self.ask_attributes(self.git(["check-attr"]).env("GIT_INDEX_FILE", self.git_dir().join("no-index")), paths)
    }

    /// By a commit's attributes. `index` is a free path.
    pub fn conversions_in(&self, commit: &ObjectId, paths: &[&RepoPath], index: &Path) -> Result<Vec<Conversion>> {
        let index = ScratchIndex::empty(self, index.to_owned());
        index.set(self.attribute_files(commit, paths)?.iter().map(|(path, entry)| (path, Some(entry))))?;
        self.ask_attributes(index.git(["check-attr", "--cached"]), paths)
    }

    fn ask_attributes(&self, check_attr: Git, paths: &[&RepoPath]) -> Result<Vec<Conversion>> {
        if paths.is_empty() {
            return Ok(Vec::new());
        }
        let listing =
            check_attr.args(["-z", "--stdin"]).args(ASKED).input(nul_terminated(paths.iter().copied())).output()?;
        // `input` is a value too, and no boolean.
        let has_autocrlf = self.config_flag("core.autocrlf").unwrap_or(true);
        let values: Vec<_> = listing.split_str("\0").skip(2).step_by(3).collect();
        let conversion = |values: &[&[u8]]| {
            let is_set = |value: &&[u8]| !matches!(*value, b"unspecified" | b"unset");
            if values[..3].iter().any(is_set) {
                Conversion::Other { filter: is_set(&values[0]).then(|| values[0].to_str_lossy().into_owned()) }
            } else if values[3] != b"unset" && (has_autocrlf || values[3..].iter().any(is_set)) {
                Conversion::LineEndings
            } else {
                Conversion::None
            }
        };
        Ok(values.chunks_exact(ASKED.len()).map(conversion).collect())
    }

    /// The paths for which the project's attributes rule out git's own merge of lines, each with what they say.
    pub(super) fn merge_drivers<'p>(
        &self,
        paths: impl IntoIterator<Item = &'p RepoPath>,
    ) -> Result<Vec<(RepoPath, Vec<u8>)>> {
        let input = nul_terminated(paths);
        if input.is_empty() {
            return Ok(Vec::new());
        }
        let listing = self.git(["check-attr", "-z", "--stdin", "merge"]).input(input).output()?;
        let fields: Vec<_> = listing.split_str("\0").collect();
        let special = fields.chunks_exact(3).filter(|answer| !matches!(answer[2], b"unspecified" | b"set" | b"text"));
        Ok(special.map(|answer| (RepoPath::new(answer[0]), answer[2].to_vec())).collect())
    }

    /// The commit's `.gitattributes` in the directories above these paths.
    fn attribute_files(&self, commit: &ObjectId, paths: &[&RepoPath]) -> Result<BTreeMap<RepoPath, Entry>> {
        let directories: BTreeSet<_> = paths.iter().flat_map(|path| path.directories()).chain([&b""[..]]).collect();
        let files: Vec<_> = directories.iter().filter_map(|it| RepoPath::new(*it).join(b".gitattributes")).collect();
        Ok(self.entries_at(commit, &files)?.into_iter().map(|(path, entry)| (path.clone(), entry)).collect())
    }

    /// Writes the entries below `workspace/files` as a checkout of `commit` would. Returns why it could not, for each
    /// that a filter failed on. Git itself would write that one as it is stored, which may be a pointer or ciphertext.
    pub fn check_out(
        &self,
        entries: &BTreeMap<&RepoPath, Entry>,
        commit: Option<&ObjectId>,
        workspace: &Path,
    ) -> Result<HashMap<RepoPath, String>> {
        let (paths, mut failures): (Vec<_>, _) = (entries.keys().copied().collect(), HashMap::new());
        if paths.is_empty() {
            return Ok(failures);
        }
        let attributes = commit.map(|commit| self.attribute_files(commit, &paths)).transpose()?.unwrap_or_default();
        let mut index = ScratchIndex::empty(self, workspace.join("checkout"));
        index.set(
            attributes.iter().chain(entries.iter().map(|(path, entry)| (*path, entry))).map(|(a, b)| (a, Some(b))),
        )?;
        // Git prefers the attributes on disk to the index's, so where those differ it is shown an empty directory.
        let empty = workspace.join("empty");
        if !self.differing_on_disk(&attributes)?.is_empty() {
            fs::create_dir_all(&empty)?;
            index = index.of_files_in(&empty);
        }
        let git = |settings: &[String], subcommand: &str| {
            index.git(settings.iter().flat_map(|setting| ["-c", setting])).arg(subcommand)
        };
        let write = |settings: &[String], paths: &[&RepoPath]| {
            let git = git(settings, "checkout-index").args(["-z", "--stdin", "--prefix"]).arg(workspace.join("files/"));
            git.input(nul_terminated(paths.iter().copied())).output().map(drop)
        };
        let mut plain = Vec::new();
        for (path, conversion) in paths.iter().zip(self.ask_attributes(git(&[], "check-attr"), &paths)?) {
            let Conversion::Other { filter: Some(name) } = conversion else {
                plain.push(*path);
                continue;
            };
            let program = |way| self.config_text(&format!("filter.{name}.{way}"));
            if program("smudge")?.or(program("process")?).is_none() {
                plain.push(*path);
            } else if let Err(error) = write(&[format!("filter.{name}.required=true")], &[path]) {
                failures.insert((*path).clone(), format!("git's filter {name} could not write it: {error:#}"));
            }
        }
        write(&[], &plain).map(|()| failures)
    }
}
