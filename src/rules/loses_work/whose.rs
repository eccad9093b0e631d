//! Whether the work that a command would take is its caller's to take.

use anyhow::Result;

use crate::command_check::CommandEvidence;
use crate::command_check::forecast::{Content, File};
use crate::command_check::git::Operation;
use crate::history::{History, Names, Query, Step, StepChange};
use crate::model::{ObjectId, RepoPath};
use crate::ownership::{Owner, Standing};

/// How many of the caller's steps are searched for the one that made a stash.
const STEPS_SEARCHED: usize = 200;

#[derive(Default)]
pub struct Whose {
    /// Whose the part is that is not even probably the caller's, if there is one.
    foreign: Option<Owner>,
    /// Whether a part is only probably the caller's, and the command does not name it.
    is_doubtful: bool,
}

impl Whose {
    fn new(owner: Owner, standing: Standing, is_named: bool) -> Self {
        let is_doubtful = matches!(standing, Standing::Probable { .. }) && !is_named;
        Self { foreign: (standing == Standing::Foreign).then_some(owner), is_doubtful }
    }

    pub fn together(parts: impl IntoIterator<Item = Self>) -> Self {
        let mut whole = Self::default();
        for part in parts {
            whole.is_doubtful |= part.is_doubtful;
            whole.foreign = whole.foreign.into_iter().chain(part.foreign).reduce(Owner::and);
        }
        whole
    }

    pub fn may_take(&self) -> bool {
        self.foreign.is_none() && !self.is_doubtful
    }

    pub fn is_probably_callers(&self) -> bool {
        self.foreign.is_none() && self.is_doubtful
    }

    /// Ends a sentence about the work. It is empty without a history.
    pub fn clause(&self, evidence: &CommandEvidence) -> String {
        let part = if self.is_doubtful { "some of it" } else { "it" };
        match &self.foreign {
            _ if self.may_take() || !evidence.worktree.owners().has_history => String::new(),
            None => "; it changed while your commands ran, but may be a person's".to_owned(),
            Some(owner) if owner.agents.is_empty() => {
                format!("; no agent is known to have made {part}, so it may be a person's")
            }
            Some(owner) => format!("; {part} is {}", owner.possessive(evidence.caller.agent.as_ref())),
        }
    }
}

/// One answer for each file, about what it holds on disk and, unless that is spared, in the index.
pub fn of_files(evidence: &CommandEvidence, files: &[(&RepoPath, &File)], spares_index: bool) -> Result<Vec<Whose>> {
    let (worktree, caller) = (evidence.worktree, evidence.caller.agent.as_ref());
    let (owners, names) = (worktree.owners(), Names::in_line(&worktree.line));
    let root = worktree.repo.root().as_os_str().as_encoded_bytes();
    let is_named = |path: &RepoPath| is_argument(evidence, path) && names.include(root, path);
    let mut parts: Vec<Vec<Whose>> = Vec::new();
    let (mut versions, mut places) = (Vec::new(), Vec::new());
    let present = worktree.present(&files.iter().map(|(path, _)| (*path).clone()).collect::<Vec<_>>())?;
    for (position, &(path, file)) in files.iter().enumerate() {
        let on_disk = |origin| Whose::new(owners.of(origin), owners.standing(caller, origin), is_named(path));
        let is_deleted_now = present.files.get(path).is_some_and(|now| now.disk.is_none());
        let mut found = Vec::from_iter((!file.has_work() && is_deleted_now).then(|| on_disk(path)));
        for content in file.disk.iter().chain(file.index.iter().filter(|_| !spares_index)) {
            let Content::Work { origin, stored } = content else { continue };
            match stored
                .as_ref()
                .filter(|_| present.files.get(origin).is_none_or(|now| now.disk.as_ref() != Some(content)))
            {
                Some(entry) => {
                    versions.push((origin, Some(&entry.id)));
                    places.push(position);
                }
                None => found.push(on_disk(origin)),
            }
        }
        parts.push(found);
    }
    for ((owner, standing), position) in owners.of_version(&worktree.repo, caller, &versions).into_iter().zip(places) {
        parts[position].push(Whose::new(owner, standing, is_named(files[position].0)));
    }
    Ok(parts.into_iter().map(Whose::together).collect())
}

/// Whether the command is given exactly this path, and does not merely reach it.
fn is_argument(evidence: &CommandEvidence, path: &RepoPath) -> bool {
    match evidence.action.operation() {
        Some(Operation::Overwrite(overwrite)) => overwrite.selection.names(path),
        Some(Operation::Clean(clean)) => clean.selection.names(path),
        Some(Operation::Remove { selection, .. }) => selection.names(path),
        _ => evidence.action.touches.iter().any(|touch| touch.exact && touch.path == *path),
    }
}

/// For the versions in a stash, which are the caller's to drop only if it also stashed them.
pub fn of_stashed(evidence: &CommandEvidence, versions: &[(&RepoPath, &ObjectId)]) -> Whose {
    let (repo, caller) = (&evidence.worktree.repo, evidence.caller.agent.as_ref());
    let paths: Vec<_> = versions.iter().map(|(path, _)| (*path).clone()).take(1).collect();
    let query = Query { paths: &paths, by: caller, ..Query::default() };
    // Without a history that can be read, the stash is nobody's.
    let history = caller.and_then(|_| History::recorded(repo).ok()?);
    let mut steps = history.and_then(|history| history.steps(&query, STEPS_SEARCHED).ok()).unwrap_or_default();
    steps.retain(|step| {
        caller.is_some_and(|caller| step.is_only_by(caller))
            && step.command.as_ref().is_some_and(|line| line.contains("stash"))
    });
    let holds = |change: &StepChange| {
        change.record.before.as_ref().is_some_and(|before| versions.contains(&(&change.path, &before.id)))
    };
    let making = steps.iter().map(Step::changes).find(|changes| changes.iter().any(holds));
    let asked: Vec<_> = versions.iter().map(|&(path, id)| (path, Some(id))).collect();
    let answers = evidence.worktree.owners().of_version(repo, caller, &asked).into_iter().zip(versions);
    Whose::together(answers.map(|((owner, standing), (path, _))| {
        let change = making.iter().flatten().find(|change| change.path == **path);
        Whose::new(
            owner,
            if making.is_some() { standing } else { Standing::Foreign },
            change.is_some_and(|change| change.record.is_named),
        )
    }))
}
