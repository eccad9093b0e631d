//! Has git write a patch between contents that it does not hold, and that stay out of its objects.

use std::collections::BTreeMap;

use anyhow::Result;

use super::{Repo, ScratchIndex, Source, Tree, hunks};
use crate::model::{Mode, RepoPath};

/// A file before and after. `None` is no file.
pub type Sides = [Option<(Mode, Vec<u8>)>; 2];

/// How many lines are added, and how many removed. A binary file has none.
pub fn changed_lines(sides: &Sides) -> Result<[usize; 2]> {
    let [old, new] = sides.each_ref().map(|side| side.as_ref().map_or(&[][..], |(_, text)| text));
    let hunks = if old.contains(&0) || new.contains(&0) { Vec::new() } else { hunks(old, new)? };
    Ok(hunks.iter().fold([0, 0], |[added, removed], hunk| [added + hunk.new.len(), removed + hunk.old.len()]))
}

impl Repo {
    /// In the form that `git apply` takes, binary files included.
    pub fn patch(&self, files: &BTreeMap<RepoPath, Sides>) -> Result<Vec<u8>> {
        let objects = self.workspace()?;
        let tree = |side: usize| {
            let text = |(path, sides): (&RepoPath, &Sides)| {
                sides[side].clone().map(|(mode, text)| (path.clone(), Source::Text(mode, text)))
            };
            self.store_tree(&Tree::default().with(files.iter().filter_map(text)), Some(objects.path()))
        };
        let index = ScratchIndex::empty(self, objects.path().join("no-index")).storing_in(Some(objects.path()));
        // Away from the project's attributes, text is shown as text although they say `-diff`.
        let index = index.of_files_in(objects.path());
        let git = index.git(["diff-tree", "-p", "--binary", "--no-renames", "--no-ext-diff", "--no-textconv"]);
        git.args(["--no-color", "--src-prefix=a/", "--dst-prefix=b/", tree(0)?.as_str(), tree(1)?.as_str()]).output()
    }
}
