//! Whose the uncommitted work in one version of a file is, as it is stored and as it is read.

use std::collections::BTreeMap;

use anyhow::Result;
use bstr::ByteSlice;
use serde::{Deserialize, Serialize};

use super::Attributor;
use crate::edits::{self, Manner, StoredLines};
use crate::git::{BlobHasher, Conversion};
use crate::history::opening::History;
use crate::history::records::{Authors, CallStates, Candidate, Lines, Portion, Recorded, Version, Versions, are_same};
use crate::model::{Entry, ObjectId, RepoPath};

/// How many of a file's changes are gone through again, where an earlier format did not store its lines.
const CHANGES_REPLAYED: u32 = 200;

#[derive(Clone, Default)]
pub struct Work {
    /// Of all of it together.
    pub authors: Authors,
    /// `None` for a file that has one owner: a deletion, a symlink, or one that is binary or very large.
    pub lines: Option<Lines>,
    /// Who changed its mode or its name.
    pub of_file: Authors,
    /// Where HEAD has the file, and as what, if it was renamed while it held another's lines. The lines are then
    /// those of that file.
    pub renamed_from: Option<(RepoPath, Version)>,
}

/// What a file with one author does not need.
#[derive(Serialize, Deserialize)]
struct Detail {
    lines: StoredLines<Authors>,
    of_file: Authors,
    renamed_from: Option<(RepoPath, Version)>,
}

impl Work {
    pub fn whole(authors: Authors) -> Self {
        Self { authors, ..Self::default() }
    }

    /// What each author has changed. One that has changed no line has an empty portion.
    pub fn portions(&self) -> Vec<Portion> {
        let mut portions = self.lines.as_ref().map(Lines::portions).unwrap_or_default();
        let rest = if portions.is_empty() && self.of_file.is_empty() { &self.authors } else { &self.of_file };
        if !rest.is_empty() && portions.iter().all(|portion| portion.authors != *rest) {
            portions.push(Portion { authors: rest.clone(), ..Portion::default() });
        }
        portions
    }

    pub fn with_authors(self, update: impl Fn(Authors) -> Result<Authors>) -> Result<Self> {
        let unless_empty = |authors: Authors| if authors.is_empty() { Ok(authors) } else { update(authors) };
        Ok(Self {
            authors: unless_empty(self.authors)?,
            lines: self.lines.map(|lines| lines.with_authors(&update)).transpose()?,
            of_file: unless_empty(self.of_file)?,
            ..self
        })
    }

    pub fn resolved(self, states: &impl CallStates) -> Result<Self> {
        self.with_authors(|authors| authors.resolved(states))
    }
}

impl Attributor<'_> {
    /// Keeps it for as long as the file holds it, and then for as long as the latest step.
    pub fn remember(&self, versions: Versions, work: &Work) -> Result<()> {
        let Work { authors, lines, of_file, renamed_from } = work;
        let says_more = |lines: &&Lines| lines.authors() != std::slice::from_ref(authors) || !of_file.is_empty();
        let detail = |lines: &Lines| Detail {
            lines: lines.stored(),
            of_file: of_file.clone(),
            renamed_from: renamed_from.clone(),
        };
        self.history.store.remember(
            self.history.worktree,
            versions,
            authors,
            lines.as_ref().filter(says_more).map(detail),
        )
    }

    /// The lines of a version whose work, all together, is by `authors`.
    pub fn work(&self, versions: Versions, authors: &Authors) -> Result<Work> {
        let Versions { now, head, .. } = versions;
        let detail = self.history.store.detail(self.history.worktree, versions)?;
        let mut work = Work::whole(authors.clone());
        if let Some(Detail { lines, of_file, renamed_from }) = detail.filter(|_| !authors.is_empty()) {
            let head = renamed_from.as_ref().map(|(_, version)| version).or(head);
            // They no longer fit if git's conversion of the file has changed, and it then has one owner.
            let texts = self.history.texts(Versions { head, ..versions })?;
            if let Some(lines) = texts.and_then(|[head, text]| lines.with_text(&head, &text).ok()) {
                return self.with_rename_followed(Work { lines: Some(lines), of_file, renamed_from, ..work });
            }
        }
        let Some([committed, text]) = self.history.texts(versions)?.filter(|_| now.is_some() || head.is_none()) else {
            return Ok(work);
        };
        let is_mixed = authors.are_several() || authors.is_named && authors.is_probable;
        let replayed = is_mixed.then(|| self.replayed(versions, authors)).transpose()?.flatten();
        work.lines = Some(replayed.map_or_else(|| Lines::all_by(&committed, &text, authors), Ok)?);
        if now.zip(head).is_some_and(|(now, head)| now.mode != head.mode) {
            work.of_file = authors.clone();
        }
        Ok(work)
    }

    /// HEAD may have changed the file under its old name since.
    fn with_rename_followed(&self, mut work: Work) -> Result<Work> {
        let (Some((path, version)), Some(lines)) = (&work.renamed_from, &mut work.lines) else { return Ok(work) };
        let head = self.history.versions_at(self.history.repo.head()?.as_ref(), [path])?.remove(path);
        if head.as_ref() != Some(version) {
            let texts =
                self.history.texts(Versions { path, now: None, head: head.as_ref() })?.filter(|_| head.is_some());
            match &texts {
                Some([committed, _]) => drop(lines.rebase(committed, &|_| false, &Authors::nobody())?),
                None => *lines = lines.clone().copied_by(&work.of_file),
            }
            work.authors = lines.authors().iter().chain([&work.of_file]).collect();
            work.renamed_from = texts.and(head).map(|head| (path.clone(), head));
        }
        Ok(work)
    }

    /// Splits a file by going through its steps again, if they lead from HEAD's version to this one and to its authors.
    fn replayed(&self, versions: Versions, authors: &Authors) -> Result<Option<Lines>> {
        let latest = self.history.store.latest_changes(self.history.worktree, versions.path, CHANGES_REPLAYED)?;
        let (mut chain, mut version) = (Vec::new(), versions.now);
        for change in latest.iter().skip_while(|change| !are_same(change.record.after.as_ref(), versions.now)) {
            if are_same(version, versions.head) || !are_same(change.record.after.as_ref(), version) {
                break;
            }
            version = change.record.before.as_ref();
            chain.push(change);
        }
        let Some([head, _]) = self.history.texts(versions)?.filter(|_| are_same(version, versions.head)) else {
            return Ok(None);
        };
        let (mut texts, states) = (Vec::new(), self.history.calls(None)?);
        for change in chain.into_iter().rev() {
            let Some([_, text]) = self.history.texts(Versions { now: change.record.after.as_ref(), ..versions })?
            else {
                return Ok(None);
            };
            let (step, basis) = (self.history.step(change.step)?, change.record.basis());
            let candidate = |agent: &crate::model::AgentName| Candidate { call: None, agent: agent.clone(), basis };
            let candidates = step.authors.agents.iter().filter(|_| step.agent.is_some()).map(candidate);
            let by = Authors::among(candidates.collect(), step.time).resolved(&states)?;
            let manner = if basis.is_written() || by.nobody { Manner::Written } else { Manner::Generated };
            texts.push(Ok((text, by, manner)));
        }
        let (lines, known) = (edits::replay(&head, texts)?, authors.clone().resolved(&states)?);
        let found: Authors = lines.authors().iter().collect();
        let is_as_sure = found.is_probable >= (known.is_probable && !known.nobody);
        Ok((found.are_same(&known) && is_as_sure).then_some(lines))
    }

    /// As things stand, of a file as the last scan found it. `own` is the key of the call in which guard runs.
    pub fn work_in(&self, path: &RepoPath, states: &impl CallStates) -> Result<Option<Work>> {
        let Some(file) = self.history.store.file(self.history.worktree, path)?.filter(Recorded::is_uncommitted) else {
            return Ok(None);
        };
        let versions = Versions { path, now: file.version.as_ref(), head: file.head.as_ref() };
        self.work(versions, &file.owner())?.resolved(states).map(Some)
    }

    /// Whose each uncommitted file was at the last scan.
    pub fn authors(&self, states: &impl CallStates) -> Result<BTreeMap<RepoPath, Authors>> {
        let files =
            self.history.store.files(self.history.worktree)?.into_iter().filter(|(_, file)| file.is_uncommitted());
        files.map(|(path, file)| Ok((path, file.owner().resolved(states)?))).collect()
    }

    /// Whose work a blob of git's was when this path last held it. `None` stands for the path's deletion.
    pub fn authors_of(&self, path: &RepoPath, blob: Option<&ObjectId>, states: &impl CallStates) -> Result<Authors> {
        let History { repo, store, worktree, .. } = self.history;
        let mut authors = store.last_owner(*worktree, path, blob)?;
        if let Some(blob) = blob.filter(|_| authors.is_none()) {
            // The history knows a file by its bytes on disk, and git may have converted those.
            let bytes = match self.history.conversion(path)? {
                Conversion::None => None,
                Conversion::LineEndings => Some(repo.blob(blob)?.replace("\n", "\r\n")),
                other @ Conversion::Other { .. } => Some(repo.blob_as_checked_out(blob, path, &other)?),
            };
            if let Some(bytes) = bytes {
                let mut hasher = BlobHasher::new(blob, bytes.len() as u64);
                hasher.update(&bytes);
                authors = store.last_owner(*worktree, path, Some(&hasher.finish()))?;
            }
        }
        authors.unwrap_or_default().resolved(states)
    }

    /// Of an earlier version. `None` where the history does not remember it.
    pub fn work_then(&self, versions: Versions, states: &impl CallStates) -> Result<Option<Work>> {
        self.history
            .store
            .remembered(self.history.worktree, versions)?
            .map(|authors| self.work(versions, &authors)?.resolved(states))
            .transpose()
    }

    /// Whose changes an entry of the index holds. `None` stands for those that the history has not seen.
    pub fn portions_staged(
        &self,
        path: &RepoPath,
        [head, staged]: [Option<&Entry>; 2],
        committer: &Authors,
        states: &impl CallStates,
    ) -> Result<Vec<Option<Portion>>> {
        let [head, staged] = [head, staged].map(|entry| entry.and_then(Version::committed));
        let versions = Versions { path, now: staged.as_ref(), head: head.as_ref() };
        let on_disk = self.work_in(path, states)?;
        let is_on_disk = self
            .history
            .store
            .file(self.history.worktree, path)?
            .is_some_and(|file| are_same(file.version.as_ref(), versions.now));
        let earlier = if is_on_disk { None } else { self.work_then(versions, states)? };
        let Some(work) = earlier.as_ref().or(on_disk.as_ref()) else { return Ok(vec![None]) };
        if is_on_disk || earlier.is_some() {
            return Ok(work.portions().into_iter().map(Some).collect());
        }
        match (&work.lines, self.history.texts(versions)?.filter(|_| staged.is_some())) {
            (Some(lines), Some([_, text])) => lines.portions_in(&text, &|by| !by.go_beyond(committer)),
            // Git may have converted what it staged.
            _ if staged.is_some()
                && self.history.repo.hash_on_disk([path])?.get(path) == staged.as_ref().map(|it| &it.id) =>
            {
                Ok(work.portions().into_iter().map(Some).collect())
            }
            _ => Ok(vec![None]),
        }
    }
}
