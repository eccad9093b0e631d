//! Branches, tags and stashes, and which commits only they hold.

use anyhow::Result;
use bstr::ByteSlice;

use super::Repo;
use crate::model::ObjectId;

pub struct Stash {
    pub id: ObjectId,
    /// The branch that it was made on.
    pub branch: Option<String>,
}

impl Repo {
    /// The object that a revision names, of whatever type.
    pub fn find_object(&self, revision: &str) -> Result<Option<ObjectId>> {
        match self.git(["rev-parse", "--quiet", "--verify", "--end-of-options", revision]).answer() {
            // Git fails outright on an upstream or a reflog entry that is not there, and on a path outside the tree.
            Err(_) if revision.contains("@{") || revision.contains([':', '\0']) => Ok(None),
            found => Ok(found?.and_then(|id| ObjectId::parse(id).ok())),
        }
    }

    /// Newest first.
    pub fn stashes(&self) -> Result<Vec<Stash>> {
        let listing = self.git(["stash", "list", "--no-show-signature", "--format=%H %gs"]).output()?;
        let stashes = listing.lines().filter_map(|line| line.split_once_str(" ")).map(|(id, subject)| {
            let rest = subject.strip_prefix(b"WIP on ").or(subject.strip_prefix(b"On "));
            let branch =
                rest.and_then(|rest| rest.split_once_str(": ")).map(|(name, _)| name.to_str_lossy().into_owned());
            Ok(Stash { id: ObjectId::parse(id)?, branch })
        });
        stashes.collect()
    }

    /// Branches, tags and remote branches, by their full names.
    pub fn lasting_refs(&self) -> Result<Vec<(String, ObjectId)>> {
        let format = "--format=%(if)%(symref)%(then)%(else)%(objectname) %(refname)%(end)";
        let listing = self.git(["for-each-ref", format, "refs/heads", "refs/tags", "refs/remotes"]).output()?;
        let refs = listing.lines().filter_map(|line| line.split_once_str(" "));
        refs.map(|(id, name)| Ok((name.to_str_lossy().into_owned(), ObjectId::parse(id)?))).collect()
    }

    /// How many commits `tips` reach that `kept` do not.
    pub fn count_only_in<'a>(
        &self,
        tips: impl IntoIterator<Item = &'a ObjectId>,
        kept: impl IntoIterator<Item = &'a ObjectId>,
    ) -> Result<usize> {
        let lines = tips.into_iter().map(|id| format!("{id}\n")).chain(kept.into_iter().map(|id| format!("^{id}\n")));
        let count = self.git(["rev-list", "--count", "--stdin"]).input(lines.collect::<String>()).line()?;
        Ok(count.to_str()?.parse()?)
    }

    /// The last value of a setting.
    pub fn last_setting(&self, key: &str) -> Result<Option<Vec<u8>>> {
        self.git(["config", "--get", key]).answer()
    }
}
