//! The few writes that guard makes to the real index and the working tree.

use std::thread;
use std::time::{Duration, Instant};

use anyhow::{Result, ensure};

use super::Repo;
use super::diff::parse_paths;
use super::scratch::nul_terminated;
use crate::model::{Entry, RepoPath};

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

    /// Input for `git update-index -z --index-info`, which takes out the paths that have no entry.
    pub(super) fn index_info<'p>(
        &self,
        entries: impl IntoIterator<Item = (&'p RepoPath, Option<&'p Entry>)>,
    ) -> Result<Vec<u8>> {
        let mut lines = Vec::new();
        let mut nothing = None;
        for (path, entry) in entries {
            let (mode, id) = match (entry, &mut nothing) {
                (Some(entry), _) => (entry.mode.octal(), &entry.id),
                (None, Some(id)) => ("0", &*id),
                (None, unknown) => ("0", &*unknown.insert(self.empty_tree()?)),
            };
            lines.extend([format!("{mode} {id}\t").as_bytes(), path.as_bytes(), b"\0"].concat());
        }
        Ok(lines)
    }

    pub fn set_index_entries<'p>(
        &self,
        entries: impl IntoIterator<Item = (&'p RepoPath, Option<&'p Entry>)>,
    ) -> Result<()> {
        self.write_index(&["update-index", "-z", "--index-info"], self.index_info(entries)?)
    }

    /// Writes these files from the index, over whatever is there.
    pub fn check_out(&self, paths: &[RepoPath]) -> Result<()> {
        self.write_index(&["checkout-index", "--force", "--index", "-z", "--stdin"], nul_terminated(paths))
    }

    fn write_index(&self, args: &[&str], input: Vec<u8>) -> Result<()> {
        if !input.is_empty() {
            ensure!(self.await_index(), "another git command is holding {}/index.lock", self.git_dir().display());
            self.git_without_hooks(args).input(input).outliving_guard().output()?;
        }
        Ok(())
    }

    /// Tracked paths whose file is missing or differs from the index.
    pub fn unstaged_paths(&self) -> Result<Vec<RepoPath>> {
        Ok(parse_paths(&self.git(["ls-files", "-z", "--modified"]).output()?))
    }

    /// Tracked paths at or below `places` that have nothing on disk.
    pub fn missing_below(&self, places: &[RepoPath]) -> Result<Vec<RepoPath>> {
        if places.is_empty() {
            return Ok(Vec::new());
        }
        let places = places.iter().map(|place| if place.is_root() { ".".as_ref() } else { place.as_path() });
        Ok(parse_paths(&self.git(["ls-files", "-z", "--deleted", "--deduplicate", "--"]).args(places).output()?))
    }
}
