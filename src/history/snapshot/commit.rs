//! Makes a git commit of a snapshot: in the repository when someone asks for one, and else for this process alone.

use std::collections::BTreeMap;

use anyhow::{Result, ensure};

use super::{Source, supply};
use crate::git::{NewCommit, Objects, Repo};
use crate::history::drafts::{Draft, Drafts};
use crate::history::opening::History;
use crate::history::records::Place;
use crate::model::{Entry, Mode, ObjectId, text};

impl Source {
    /// What the snapshot left out is as in its parent, which is the commit that was checked out, if git still has that.
    pub fn commit(&self, repo: &Repo, objects: Objects) -> Result<ObjectId> {
        let Some(snapshot) = &self.snapshot else { return Ok(self.id.clone()) };
        let history = History::for_snapshots(repo, None)?;
        let parent =
            self.head().map(|head| repo.has_object(head).map(|has| has.then_some(head))).transpose()?.flatten();
        let (mut entries, mut drafts) = (BTreeMap::new(), BTreeMap::new());
        if parent.is_none() {
            entries.extend(self.committed(&history, &[])?.map(|(path, entry)| (path, Some(entry))));
        }
        for (path, version) in self.manifest.files.iter().filter(|(path, _)| !self.manifest.private.contains(*path)) {
            let Some(version) = version else {
                entries.insert(path.clone(), None);
                continue;
            };
            match &version.place {
                Place::Nowhere(_) if version.mode != Mode::Gitlink => {}
                Place::Store { bytes, .. } if bytes.is_none() || parent.is_none() => {
                    entries.remove(path);
                    drafts.insert(path.clone(), Draft::of(&history.store, version));
                }
                _ => _ = entries.insert(path.clone(), Some(Entry { mode: version.mode, id: version.id.clone() })),
            }
        }
        for (path, entry) in &entries {
            let Some(entry) = entry.as_ref().filter(|entry| entry.mode != Mode::Gitlink) else { continue };
            ensure!(
                supply(&history, objects, &entry.id)?,
                "git has pruned {path} as it was in the snapshot {0}; `guard restore --from {0}` gives the rest",
                self.id.short()
            );
        }
        let files = drafts.iter().map(|(path, draft)| (path.clone(), draft.mode)).collect();
        let drafts = Drafts::new(repo, drafts, None)?;
        let message = format!("guard snapshot: {}", text::printable(&snapshot.description.reason));
        let (directory, time) = (&drafts.make_all()?, snapshot.description.time);
        repo.store_commit(objects, NewCommit { parent, entries, files, directory, time, message })
    }
}
