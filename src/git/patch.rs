//! Has git write a patch between contents that it does not hold, and that stay out of its objects.

use std::collections::BTreeMap;
use std::fs;
use std::os::unix::ffi::OsStrExt;
use std::path::Path;

use anyhow::Result;
use bstr::ByteSlice;

use super::{Repo, ScratchIndex, hunks};
use crate::model::{Entry, Mode, ObjectId, RepoPath, text};

/// A file before and after. `None` is no file.
pub type Sides = [Option<(Mode, Vec<u8>)>; 2];

/// How many lines are added, and how many removed. A binary file has none.
pub fn changed_lines(sides: &Sides) -> Result<[usize; 2]> {
    let [old, new] = sides.each_ref().map(|side| side.as_ref().map_or(&[][..], |(_, text)| text));
    let hunks = if old.contains(&0) || new.contains(&0) { Vec::new() } else { hunks(old, new)? };
    Ok(hunks.iter().fold([0, 0], |[added, removed], hunk| [added + hunk.new.len(), removed + hunk.old.len()]))
}

impl Repo {
    /// In the form that `git apply` takes, binary files included. `workspace` is an empty directory.
    pub fn patch(&self, files: &BTreeMap<RepoPath, Sides>, workspace: &Path) -> Result<Vec<u8>> {
        let (objects, mut trees) = (workspace.join("objects"), Vec::new());
        fs::create_dir(&objects)?;
        for side in 0..2 {
            let index = ScratchIndex::empty(self, workspace.join(format!("index-{side}")));
            let git = |args: &[&str]| index.git(args).env("GIT_OBJECT_DIRECTORY", &objects);
            let present: Vec<_> =
                files.iter().filter_map(|(path, sides)| Some((path, sides[side].as_ref()?))).collect();
            let mut names = String::new();
            for (number, (_, (_, content))) in present.iter().enumerate() {
                let file = workspace.join(number.to_string());
                fs::write(&file, content)?;
                names += &(text::git_quoted(file.as_os_str().as_bytes()) + "\n");
            }
            let ids = git(&["hash-object", "-w", "--no-filters", "--stdin-paths"]).input(names).output()?;
            let entry =
                |(id, (_, (mode, _))): (&[u8], &(_, &(Mode, _)))| Ok(Entry { mode: *mode, id: ObjectId::parse(id)? });
            let entries = ids.lines().zip(&present).map(entry).collect::<Result<Vec<_>>>()?;
            let listing = self.index_info(present.iter().map(|(path, _)| *path).zip(entries.iter().map(Some)))?;
            git(&["update-index", "-z", "--index-info"]).input(listing).output()?;
            trees.push(git(&["write-tree"]).line()?.to_str()?.to_owned());
        }
        let git =
            self.git(["diff-tree", "-p", "--binary", "--no-renames", "--no-ext-diff", "--no-textconv", "--no-color"]);
        let git = git.env("GIT_OBJECT_DIRECTORY", &objects).env("GIT_INDEX_FILE", workspace.join("index-1"));
        git.args(["--src-prefix=a/", "--dst-prefix=b/"]).args(trees).output()
    }
}
