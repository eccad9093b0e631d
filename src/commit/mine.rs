//! What `guard commit --mine` takes of each uncommitted file.

use std::collections::BTreeMap;

use anyhow::Result;
use jiff::Timestamp;

use super::{Request, StagedShare};
use crate::checkout::share::{mode_of, uncommitted};
use crate::git::{Repo, Sides};
use crate::history::{Authors, Version, Versions};
use crate::model::{Change, Entry, ObjectId, RepoPath};
use crate::ownership::{self, Authorship, Journal, Part, Share, Taker};

#[derive(Clone, Default)]
pub struct Mine {
    pub request: Request,
    /// The files that the agent has a part in and cannot commit, each with whose lines must go first. That is empty
    /// where it is only unsure whether the change is the agent's.
    pub left: BTreeMap<RepoPath, Authors>,
    /// The files of which it takes lines that are no longer on disk, with who rewrote those.
    pub rewritten: BTreeMap<RepoPath, Authors>,
    /// Others' imports that its lines seem to need, each with its number on disk.
    pub missing_imports: Vec<(RepoPath, usize, Vec<u8>)>,
}

impl Mine {
    /// `is_given` says that the command names a path, which is then taken as it is on disk.
    pub fn find(authorship: &Authorship, taker: &Taker, is_given: impl Fn(&RepoPath) -> bool) -> Result<Self> {
        let repo = authorship.history.repo;
        let uncommitted = uncommitted(repo, &[])?;
        let staged = repo.staged_changes()?;
        let shares = authorship.shares(taker, uncommitted.keys().filter(|it| !is_given(it)).cloned())?;
        let journal = Journal::load(repo, &staged, Timestamp::now())?;
        let mut mine = Self { left: Self::left_of(&shares), ..Self::default() };
        for (path, share) in shares {
            let head = uncommitted.get(&path).and_then(Option::as_ref);
            match share {
                Share::Whole if repo.is_file_on_disk(&path) => mine.request.files.push(path),
                Share::Whole if head.is_some() => mine.request.deletions.push(path),
                Share::Whole => drop(mine.left.insert(path, Authors::default())),
                Share::Doubtful | Share::Blocked(_) => {}
                Share::Part(part) => {
                    let is_callers = |change: &&Change| {
                        let agent = journal.staging_of(change).and_then(|record| record.by.agent.as_ref());
                        agent.is_some_and(|agent| taker.agent.includes(agent))
                    };
                    let others = Change::find(&staged, &path).filter(|change| !is_callers(change));
                    let in_index = others.map(|staged| with_share(authorship, staged, &part)).transpose()?;
                    let committed =
                        Entry { mode: mode_of(repo, &path, head, &part)?, id: repo.store_blob(part.text.clone())? };
                    let missing = part.work.lines.iter().flat_map(|lines| lines.missing_imports(&|by| part.takes(by)));
                    mine.missing_imports.extend(missing.map(|(number, text)| (path.clone(), number, text)));
                    mine.rewritten.extend((!part.rewriters.is_empty()).then(|| (path.clone(), part.rewriters.clone())));
                    mine.request
                        .shares
                        .insert(path, StagedShare { in_index: in_index.unwrap_or(Some(committed.clone())), committed });
                }
            }
        }
        Ok(mine)
    }

    /// Whether any file is left because it needs someone else's lines.
    pub fn is_blocked(&self) -> bool {
        self.left.values().any(|first| !first.is_empty())
    }

    pub fn left_of(shares: &BTreeMap<RepoPath, Share>) -> BTreeMap<RepoPath, Authors> {
        let first = |share: &Share| match share {
            Share::Blocked(by) => Some(by.clone()),
            Share::Doubtful => Some(Authors::default()),
            Share::Whole | Share::Part(_) => None,
        };
        shares.iter().filter_map(|(path, share)| Some((path.clone(), first(share)?))).collect()
    }

    /// After the commit: what a colleague had staged of a shared file is still that colleague's staging.
    pub fn keep_stagers(&self, repo: &Repo, commit: &ObjectId) -> Result<()> {
        if self.request.shares.is_empty() {
            return Ok(());
        }
        let mut staged = repo.staged_without_renames(Some(commit))?;
        staged.retain(|change| self.request.shares.contains_key(&change.path));
        ownership::restaged(repo, &staged)
    }
}

/// Each file as HEAD has it, and as a commit of these shares would.
pub fn sides(
    authorship: &Authorship,
    shares: BTreeMap<RepoPath, Share>,
    committed: &BTreeMap<RepoPath, Option<Entry>>,
) -> Result<BTreeMap<RepoPath, Sides>> {
    let (repo, mut files) = (authorship.history.repo, BTreeMap::new());
    for (path, share) in shares {
        let head = committed.get(&path).and_then(Option::as_ref);
        let after = match share {
            Share::Whole => authorship.history.as_git_would_store(&path, head)?,
            Share::Part(part) => Some((mode_of(repo, &path, head, &part)?, part.text)),
            Share::Blocked(_) | Share::Doubtful => continue,
        };
        files.insert(path, [head.map(|head| anyhow::Ok((head.mode, repo.blob(&head.id)?))).transpose()?, after]);
    }
    Ok(files)
}

/// What someone else has staged gains the committed lines, or their commit would revert them.
fn with_share(authorship: &Authorship, staged: &Change, part: &Part) -> Result<Option<Entry>> {
    let (history, version) = (&authorship.history, staged.new.as_ref().and_then(Version::committed));
    let texts = history.texts(Versions { path: &staged.path, now: version.as_ref(), head: None })?;
    let (Some(entry), Some([_, text]), Some(lines)) = (&staged.new, texts, &part.work.lines) else {
        return Ok(staged.new.clone());
    };
    let text = lines.with_share(&text, &|authors| part.takes(authors))?;
    Ok(Some(Entry { mode: entry.mode, id: history.repo.store_blob(text)? }))
}
