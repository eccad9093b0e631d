//! A scan for a snapshot, which says what is there and not what has changed.

use std::collections::BTreeSet;

use anyhow::Result;

use super::Scanner;
use super::listing::{AtStake, Listed, Listing};
use super::reading::Reader;
use crate::git::Repo;
use crate::history::placing::{is_in_nested_repository, is_reserved};
use crate::history::records::{Manifest, Place, Unsaved, Version};
use crate::model::{Mode, RepoPath};

impl Scanner<'_> {
    /// Every file whose bytes HEAD does not have. Of those that are ignored or skipped, only the `named` ones, and the
    /// ignored ones in a named directory. The caller holds the lock.
    pub fn list_uncommitted(&self, named: &[RepoPath]) -> Result<Listing> {
        let (repo, store, worktree) = (self.history.repo, &self.history.store, self.history.worktree);
        repo.require_working_tree()?;
        let directories: Vec<_> = named.iter().filter(|path| repo.on_disk(path).is_dir()).cloned().collect();
        let mut at_stake = AtStake::default();
        at_stake.add(AtStake::default(), &directories);
        let mut listing =
            self.list_all(store.last_scan(worktree)?.as_ref(), &store.last_view(worktree)?, &at_stake, "")?;
        listing.paths.retain(|path, it| it.kept.is_none() || directories.iter().any(|it| it.contains(path)));
        listing.passed_over.append(&mut listing.unfinished);
        if let Some((_, view)) = &listing.whole {
            let is_named = |path: &&RepoPath| directories.iter().any(|it| it.contains(path));
            let repositories = view.unseen.iter().filter(is_named).filter(|it| repo.on_disk(it).join(".git").exists());
            let unseen = directories.iter().filter(|it| view.hides(it)).chain(repositories);
            listing.passed_over.extend(unseen.map(|path| (path.clone(), Unsaved::NotRecorded)));
        }

        let (converted, named): (_, BTreeSet<_>) = (repo.converted_files()?, named.iter().cloned().collect());
        let skipped = listing.passed_over.extract_if(.., |(path, why)| {
            *why == Unsaved::NotRecorded && named.contains(path) && !directories.contains(path)
        });
        let skipped: BTreeSet<_> = skipped.map(|(path, _)| path).collect();
        let unlisted =
            converted.union(&named).filter(|path| !listing.paths.contains_key(*path) && repo.is_file_on_disk(path));
        let unlisted: Vec<_> = unlisted.filter(|path| named.contains(*path) || !self.history.skips(path)).collect();
        let mut committed = self.history.versions_at(listing.head.as_ref(), unlisted.iter().copied())?;
        for path in unlisted {
            let head = committed.remove(path);
            let is_clean = head.is_some() && !skipped.contains(path);
            if is_in_nested_repository(repo, path) {
                listing.passed_over.push((path.clone(), Unsaved::Repository));
            } else if !is_reserved(path) && (!is_clean || converted.contains(path)) {
                listing.paths.insert(path.clone(), Listed { head, is_clean, ..Listed::default() });
            }
        }
        Ok(listing)
    }

    /// Saves what is listed for the `named` paths, within the caller's transaction.
    pub fn capture(&self, mut listing: Listing, named: &[RepoPath]) -> Result<Manifest> {
        let repo = self.history.repo;
        let mut private: BTreeSet<_> =
            listing.paths.iter().filter(|(_, it)| it.kept.is_some()).map(|(path, _)| path.clone()).collect();
        for place in named {
            if private.iter().any(|path| place.contains(path)) && repo.is_ignored(place)? {
                private.retain(|path| !place.contains(path));
            }
        }
        let files = self.files(&mut listing, BTreeSet::new())?;
        let (mut reader, total) = (Reader::new(self.history, &listing, &files)?, files.len());
        let mut manifest = Manifest { head: listing.head, private, ..Manifest::default() };
        for (done, mut file) in files.into_iter().enumerate() {
            (self.history.progress)(done, total);
            let (version, _) = reader.read(&mut file)?;
            if version != file.head {
                manifest.files.insert(file.path, version);
            }
        }
        let passed_over: BTreeSet<_> = listing.passed_over.iter().map(|(path, _)| path).collect();
        for (path, (entry, _)) in listing.staged {
            if let Some(entry) = entry.as_ref().filter(|_| !passed_over.contains(&path))
                && reader.save_blob(&entry.id)?.is_none()
            {
                manifest.blobs.insert((path.clone(), entry.id.clone()));
            }
            manifest.staged.insert(path, entry);
        }
        for (path, why) in listing.passed_over {
            let version = repo.exists_on_disk(&path).then(|| Version::nowhere(reader.saver.id_of(b""), why));
            manifest.files.insert(path, version);
        }
        manifest.files.extend(submodules(repo)?);
        Ok(manifest)
    }
}

/// Those that are at another commit than HEAD says, or hold uncommitted work. No other scan looks into them.
fn submodules(repo: &Repo) -> Result<Vec<(RepoPath, Option<Version>)>> {
    let mut versions = Vec::new();
    let changed = if repo.root().join(".gitmodules").exists() { repo.uncommitted(&[])? } else { Vec::new() };
    for found in changed.into_iter().filter(|found| found.is_repository && found.index.is_some()) {
        let own = Repo::containing(&repo.on_disk(&found.path))?.filter(|own| own.root() != repo.root());
        let id = own.map(|own| own.head()).transpose()?.flatten();
        let place = if found.holds_work { Place::Nowhere(Unsaved::Repository) } else { Place::Git };
        versions.push((found.path, id.map(|id| Version { id, mode: Mode::Gitlink, place })));
    }
    Ok(versions)
}
