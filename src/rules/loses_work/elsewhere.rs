//! Work in a linked worktree that has since been committed elsewhere, and so is not lost with that worktree.

use std::collections::{HashMap, HashSet};
use std::os::unix::fs::MetadataExt;

use anyhow::Result;

use crate::command_check::CommandEvidence;
use crate::command_check::forecast::{Content, File};
use crate::git::{PathQuery, Repo};
use crate::model::{Entry, Mode, RepoPath};

/// Takes out each file whose versions, on disk and staged, are all in commits that `destroyed` does not have yet.
pub fn drop_committed(evidence: &CommandEvidence, destroyed: &Repo, files: &mut Vec<(&RepoPath, &File)>) -> Result<()> {
    let paths: Vec<_> = files.iter().filter(|(_, file)| !file.is_repository).map(|(path, _)| (*path).clone()).collect();
    let Some(head) = destroyed.head()?.filter(|_| !paths.is_empty()) else { return Ok(()) };
    let commits = destroyed.commits_changing(&paths, &evidence.tips()?.all(), &head)?;
    let (mut query, mut committed) = (PathQuery::new(&paths), HashMap::<_, Vec<Entry>>::new());
    for commit in commits {
        for (path, entry) in query.advance(destroyed, &destroyed.commit(&commit)?.tree)? {
            committed.entry(path).or_default().extend(entry);
        }
    }
    let on_disk = destroyed.hash_on_disk(committed.keys().copied())?;
    let has_modes = destroyed.config_flag("core.filemode")?;
    let is_kept = |path: &RepoPath, content: &Content| {
        let versions = committed.get(path).map_or(&[][..], Vec::as_slice);
        match content {
            Content::Work { stored: Some(staged), .. } => versions.contains(staged),
            Content::Work { origin, stored: None } => {
                let mode = destroyed.on_disk(origin).metadata().ok().and_then(|found| Mode::from_bits(found.mode()));
                let is_same =
                    |kept: &Entry| on_disk.get(origin) == Some(&kept.id) && (!has_modes || mode == Some(kept.mode));
                versions.iter().any(is_same)
            }
            Content::Committed | Content::Written => true,
        }
    };
    let is_safe = |path, file: &File| file.disk.iter().chain(&file.index).all(|content| is_kept(path, content));
    let safe: HashSet<_> = files.iter().filter(|(path, file)| is_safe(path, file)).map(|(path, _)| *path).collect();
    files.retain(|(path, file)| file.is_repository || !safe.contains(path));
    Ok(())
}
