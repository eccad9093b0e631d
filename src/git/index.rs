//! The real index: how the disk differs from it, and the few writes that guard makes to it.

use std::collections::{HashMap, HashSet};
use std::os::unix::fs::MetadataExt;
use std::time::{Duration, Instant};
use std::{fs, thread};

use anyhow::{Result, ensure};

use super::Repo;
use super::diff::parse_paths;
use super::scratch::{IndexEntry, nul_terminated};
use crate::model::{Change, Entry, Mode, RepoPath};

const LOCK_PATIENCE: Duration = Duration::from_secs(10);

impl Repo {
    /// Waits for whoever is writing the index. False if they do not finish.
    pub fn await_index(&self) -> bool {
        let (lock, started) = (self.git_dir().join("index.lock"), Instant::now());
        while lock.exists() {
            if started.elapsed() > LOCK_PATIENCE {
                return false;
            }
            thread::sleep(Duration::from_millis(5));
        }
        true
    }

    /// Puts in these entries, and takes out the paths with none. Files that git was told not to look at stay so.
    pub fn set_index_entries<'p>(
        &self,
        entries: impl IntoIterator<Item = (&'p RepoPath, Option<&'p Entry>)>,
    ) -> Result<()> {
        let entries: Vec<_> = entries.into_iter().collect();
        let kept: HashSet<_> = entries.iter().filter_map(|(path, entry)| entry.and(Some(*path))).collect();
        let mut marked = self.index_entries(|record| !record.starts_with(b"H"))?;
        marked.retain(|line| kept.contains(&line.path));
        self.write_index("--index-info", &self.index_info(entries)?)?;
        let paths = |is_marked: fn(&&IndexEntry) -> bool| {
            nul_terminated(marked.iter().filter(is_marked).map(|line| &line.path))
        };
        self.write_index("--skip-worktree --stdin", &paths(|line| line.skip_worktree))?;
        self.write_index("--assume-unchanged --stdin", &paths(|line| line.assume_unchanged))
    }

    fn write_index(&self, options: &str, input: &[u8]) -> Result<()> {
        let started = Instant::now();
        while !input.is_empty() {
            ensure!(
                self.await_index(),
                "another git command is holding {}/index.lock; try again, or delete that file if no git is running",
                self.git_dir().display()
            );
            let git = self.git_without_hooks(["update-index", "-z"]).args(options.split(' '));
            match git.input(input).outliving_guard().output() {
                // Someone else was quicker to take the lock.
                Err(error) if error.to_string().contains("File exists") && started.elapsed() < LOCK_PATIENCE => {}
                other => return other.map(drop),
            }
        }
        Ok(())
    }

    /// Tells git again which files are unchanged, as `git merge --abort` needs. If it fails, `git status` does it.
    pub fn refresh_index(&self) {
        let _ = self.git_without_hooks(["update-index", "-q", "--unmerged", "--refresh"]).outliving_guard().output();
    }

    /// The tracked files that git leaves off the disk.
    pub fn outside_sparse_checkout(&self) -> Result<HashSet<RepoPath>> {
        let marked = self.index_entries(|record| record.starts_with(b"S"))?.into_iter().map(|entry| entry.path);
        Ok(marked.filter(|path| !self.is_file_on_disk(path)).collect())
    }

    /// The paths that `git add -N` has put in the index.
    pub fn intents_to_add(&self) -> Result<Vec<RepoPath>> {
        let base = self.head()?.map_or_else(|| self.empty_tree(), Ok)?;
        let added = |visibility| {
            let git = self.git(["diff-index", "--cached", "--name-only", "-z", "--diff-filter=A", visibility]);
            anyhow::Ok(parse_paths(&git.args([base.as_str(), "--"]).output()?))
        };
        let staged: HashSet<_> = added("--ita-invisible-in-index")?.into_iter().collect();
        Ok(added("--ita-visible-in-index")?.into_iter().filter(|path| !staged.contains(path)).collect())
    }

    fn index_entries(&self, wanted: impl Fn(&[u8]) -> bool) -> Result<Vec<IndexEntry>> {
        IndexEntry::parse_all(&self.git(["ls-files", "-z", "-v", "--stage"]).output()?, wanted)
    }

    /// Those of the paths at which the disk does not hold the entry. It reads them, whatever the index says of them.
    pub fn differing_on_disk<'p>(
        &self,
        files: impl IntoIterator<Item = (&'p RepoPath, &'p Entry)>,
    ) -> Result<HashSet<RepoPath>> {
        let files: HashMap<_, _> = files.into_iter().filter(|(_, entry)| entry.mode != Mode::Gitlink).collect();
        let ids = self.hash_on_disk(files.keys().copied().filter(|path| self.is_file_on_disk(path)))?;
        let has_modes = !files.is_empty() && self.config_flag("core.filemode")?;
        let mut differing = HashSet::new();
        for (path, entry) in files {
            let is_same = match self.look_at(path)?.filter(|_| self.is_file_on_disk(path)) {
                Some(link) if link.is_symlink() => {
                    entry.mode == Mode::Symlink
                        && fs::read_link(self.on_disk(path))?.as_os_str().as_encoded_bytes() == self.blob(&entry.id)?
                }
                Some(file) => {
                    ids.get(path) == Some(&entry.id) && (!has_modes || Mode::from_bits(file.mode()) == Some(entry.mode))
                }
                None => false,
            };
            differing.extend((!is_same).then(|| path.clone()));
        }
        Ok(differing)
    }

    /// The paths for which the index does not vouch by size and times. An entry that a patch has just made has none.
    pub fn entries_without_times(&self) -> Result<HashSet<RepoPath>> {
        let listing = self.git(["diff-files", "-z", "--name-only", "--ignore-submodules=dirty"]).output()?;
        let unwatched = self.index_entries(|record| !record.starts_with(b"H"))?.into_iter().map(|line| line.path);
        Ok(parse_paths(&listing).into_iter().chain(unwatched).collect())
    }

    /// The deletions that staging every tracked file would add.
    pub fn missing_files(&self) -> Result<Vec<Change>> {
        let listing = self.git(["ls-files", "-z", "-v", "--stage", "--deleted"]).output()?;
        let missing = IndexEntry::parse_all(&listing, |record| record.starts_with(b"R"))?.into_iter();
        Ok(missing.filter(|line| line.stage == 0).map(|line| Change::new(line.path, Some(line.entry), None)).collect())
    }

    /// Tracked paths at or below `places` that have nothing on disk.
    pub fn missing_below(&self, places: &[RepoPath]) -> Result<Vec<RepoPath>> {
        if places.is_empty() {
            return Ok(Vec::new());
        }
        let mut missing =
            parse_paths(&self.git(["ls-files", "-z", "--deleted", "--deduplicate"]).within(places).output()?);
        let places = places.iter().cloned().collect();
        missing.retain(|path| path.is_within(&places));
        Ok(missing)
    }
}
