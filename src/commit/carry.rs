//! Carries a change that was made elsewhere into the real files and the index, beside others' uncommitted lines.

use std::collections::BTreeMap;

use anyhow::Result;

use crate::edits::merge;
use crate::git::Repo;
use crate::history::OnDisk;
use crate::history::drafts::{Content, Draft, Drafts};
use crate::history::stamp::Stamp;
use crate::history::{Skip, Written};
use crate::model::{Change, Entry, Mode, RepoPath};

/// Reads a blob as a checkout would write it at a path.
pub type Reader<'a> = dyn Fn(&RepoPath, &Entry) -> Result<Vec<u8>> + 'a;

#[derive(Default)]
pub struct Plan {
    /// The new mode and content of each file, or `None` to delete it.
    files: BTreeMap<RepoPath, Option<(Mode, Vec<u8>)>>,
    stamps: BTreeMap<RepoPath, Option<Stamp>>,
    /// The files that cannot take the change without a change to someone's uncommitted lines.
    pub in_the_way: Vec<RepoPath>,
}

impl Plan {
    pub fn make(repo: &Repo, changes: &[&Change], read: &Reader) -> Result<Self> {
        // Taken first, so that a write from now on is noticed.
        let stamp = |path| OnDisk::stamp_at(repo, path).filter(|_| repo.is_file_on_disk(path));
        let stamps = changes.iter().map(|change| (change.path.clone(), stamp(&change.path)));
        let mut plan = Self { stamps: stamps.collect(), ..Self::default() };
        let edited = repo.differing_on_disk(changes.iter().copied().filter_map(Change::old_file))?;
        for Change { path, old, new, .. } in changes.iter().copied() {
            let wanted = new.as_ref().map(|entry| read(path, entry).map(|text| (entry.mode, text))).transpose()?;
            let is_untouched = if old.is_some() { !edited.contains(path) } else { !repo.is_file_on_disk(path) };
            if is_untouched {
                plan.files.insert(path.clone(), wanted);
                continue;
            }
            let found = repo.read_file(path)?;
            let merged = match (old, &wanted, &found) {
                _ if wanted == found => continue,
                (Some(old), Some((mode, text)), Some((found_mode, found)))
                    if [old.mode, *mode, *found_mode].into_iter().all(Mode::is_file) =>
                {
                    let mode = if *mode == old.mode { *found_mode } else { *mode };
                    merge(&read(path, old)?, text, found)?.map(|text| (mode, text))
                }
                _ => None,
            };
            match merged {
                None => plan.in_the_way.push(path.clone()),
                Some(_) if merged == found => {}
                Some(_) => drop(plan.files.insert(path.clone(), merged)),
            }
        }
        Ok(plan)
    }

    pub fn write(mut self, repo: &Repo) -> Result<Written> {
        self.stamps.retain(|path, _| self.files.contains_key(path));
        let draft =
            |(path, wanted): (_, Option<_>)| wanted.map(|(mode, text)| (path, Draft::new(Content::Bytes(text), mode)));
        let drafts = Drafts::new(repo, self.files.into_iter().filter_map(draft).collect(), None)?;
        let mut written = drafts.place(self.stamps, |_| ());
        let clash = |path| Skip::failure(path, "someone has changed the same lines".to_owned());
        written.skipped.extend(self.in_the_way.iter().map(clash));
        Ok(written)
    }
}

/// Another version, such as what someone has staged, with the change made to it too. `None` if they clash.
#[expect(clippy::option_option, reason = "an index may hold nothing at a path")]
pub fn with_change(repo: &Repo, change: &Change, other: Option<&Entry>) -> Result<Option<Option<Entry>>> {
    if other == change.old.as_ref() || other == change.new.as_ref() {
        return Ok(Some(change.new.clone()));
    }
    let (Some(old), Some(new), Some(other)) = (&change.old, &change.new, other) else { return Ok(None) };
    if ![old, new, other].iter().all(|entry| entry.mode.is_file()) {
        return Ok(None);
    }
    let Some(text) = merge(&repo.blob(&old.id)?, &repo.blob(&new.id)?, &repo.blob(&other.id)?)? else {
        return Ok(None);
    };
    let mode = if new.mode == old.mode { other.mode } else { new.mode };
    Ok(Some(Some(Entry { mode, id: repo.store_blob(text)? })))
}
