//! Everything that a rule may look at.

use std::cell::OnceCell;
use std::collections::{HashMap, HashSet};

use anyhow::Result;
use jiff::Timestamp;

use super::approvals::Approvals;
use super::carried::{Carried, Origin};
use crate::git::Repo;
use crate::git::argv::Method;
use crate::history::{Authors, Portion};
use crate::install::Written;
use crate::model::{AgentName, Change, Finding, ObjectId, RepoPath, Severity, text};
use crate::ownership::claims::Claims;
use crate::ownership::{AtWork, Authorship, Declaration, Journal, Owners, People, Record, Stager};
use crate::policy::Policy;

/// Who asks for a check, and under which policies.
#[expect(clippy::struct_excessive_bools, reason = "each is a choice of its own")]
pub struct Check {
    /// The strictest result wins.
    pub policies: Vec<Policy>,
    /// Whether they came from `guard.toml`, which is then protected.
    pub from_repository: bool,
    pub committer: Stager,
    /// `Refuse` for an agent, a range and a policy given in place of the repository's, whatever the clone says.
    pub people: People,
    /// `GUARD_MODEL`, which takes the place of the models that runs recorded.
    pub author_model: Option<String>,
    /// `GUARD_REVIEW_MAX_AGE`, unparsed.
    pub review_max_age: Option<String>,
    /// What was declared on the command line or with `guard expect`.
    pub declared: Declaration,
    /// What counts as staged by name, whatever the journal says.
    pub named: HashSet<RepoPath>,
    /// Whether `--expect` was given, so that nothing else may change.
    pub exhaustive: bool,
    /// The options that repeat this check from the root, each after a space.
    pub options: String,
    /// Whether one of guard's hooks is asking, which shows that they are installed.
    pub in_own_hook: bool,
    /// Whether the review gate applies to a range too, as it does for a landing.
    pub gates_range: bool,
    pub now: Timestamp,
    /// Other agents whose lines the commit may take.
    pub with: Vec<AgentName>,
    /// The blobs that `guard commit --mine` made as the committer's shares.
    pub shares: HashMap<RepoPath, ObjectId>,
    /// The commit's, for a fix that commits anew.
    pub message: Option<Vec<u8>>,
}

#[derive(Clone, Copy)]
pub enum Subject<'a> {
    /// `is_watched` says that guard's hooks have seen whatever the committer staged.
    Commit {
        journal: &'a Journal,
        amends: bool,
        is_watched: bool,
        /// The swept paths that are the committer's own work, once a rule has asked.
        own_sweeps: &'a OnceCell<HashSet<RepoPath>>,
        /// Whose lines are staged, once a rule has asked.
        staged_work: &'a OnceCell<Result<Option<StagedWork>>>,
        /// What `guard init` wrote, once a rule has asked.
        written: &'a OnceCell<Written>,
    },
    Range {
        tip: &'a ObjectId,
        approvals: &'a Approvals,
    },
}

pub struct StagedWork {
    /// By file. `None` stands for changes that the history has not seen.
    pub portions: HashMap<RepoPath, Vec<Option<Portion>>>,
    pub at_work: AtWork,
}

pub struct CommitEvidence<'a> {
    pub check: &'a Check,
    pub repo: &'a Repo,
    pub policy: &'a Policy,
    /// What the changes are against. `None` for a first commit.
    pub base: Option<&'a ObjectId>,
    /// Sorted by path, carried ones included. Most rules want [`own_changes`](Self::own_changes).
    pub changes: &'a [Change],
    pub subject: Subject<'a>,
    pub claims: &'a Claims,
    pub carried: &'a Carried,
}

impl<'a> CommitEvidence<'a> {
    /// The changes that the committer adds on top of what is carried over from existing commits.
    pub fn own_changes(&self) -> impl Iterator<Item = &'a Change> {
        self.changes.iter().filter(|change| self.carried.origin_of(&change.path) < Some(Origin::StillProtected))
    }

    pub fn agent(&self) -> Option<&'a AgentName> {
        self.check.committer.agent.as_ref()
    }

    pub fn is_range(&self) -> bool {
        matches!(self.subject, Subject::Range { .. })
    }

    /// Only the delete forms cover a deletion. Either form covers the source of a rename.
    pub fn is_declared(&self, change: &Change) -> bool {
        let (declared, path) = (&self.check.declared, &change.path);
        let may_go = || declared.covers_deletion(path) || self.policy.deletions.always_expected.matches(path);
        !change.is_deletion() && declared.covers_edit(path) || change.removes_path() && may_go()
    }

    /// Declared, or staged by name.
    pub fn is_named(&self, change: &Change) -> bool {
        self.is_declared(change) || self.method(change) == Method::Named
    }

    pub fn record(&self, change: &Change) -> Option<&'a Record> {
        match self.subject {
            Subject::Commit { journal, .. } => journal.staging_of(change),
            Subject::Range { .. } => None,
        }
    }

    /// ` --agent=NAME` for a command that guard prints, if the committer has a name.
    pub fn agent_option(&self) -> String {
        self.agent().map(|agent| format!(" --agent={}", text::shell_word(agent.as_str()))).unwrap_or_default()
    }

    pub fn method(&self, change: &Change) -> Method {
        if self.is_range() && self.check.declared.is_empty()
            || self.carried.origin_of(&change.path) == Some(Origin::Conflicted)
            || self.check.named.contains(&change.path)
        {
            return Method::Named;
        }
        match self.record(change) {
            None => Method::Unknown,
            Some(record) if record.method != Method::Swept => record.method,
            Some(_) if self.is_inits(change) => Method::Named,
            Some(_) if !self.policy.staging.strict && self.is_own_sweep(change) => Method::Named,
            Some(_) => Method::Swept,
        }
    }

    /// For the rules that `guard.people` makes milder.
    pub fn milder_for_people(&self, finding: Finding) -> Finding {
        match self.check.people {
            People::Warn => Finding { severity: Severity::Warn, ..finding },
            People::Refuse => finding,
        }
    }

    /// Whether `guard.people` lets it in unnamed. It does not where an agent staged it, or the journal may have known so.
    pub fn is_left_to_person(&self, change: &Change) -> bool {
        let Subject::Commit { journal, .. } = self.subject else { return false };
        self.check.people == People::Warn
            && self.record(change).map_or(!journal.was_damaged, |record| !record.by.is_agent())
    }

    fn is_inits(&self, change: &Change) -> bool {
        let Subject::Commit { written, .. } = self.subject else { return false };
        written.get_or_init(|| Written::load(self.repo)).is_all_of(change)
    }

    /// For an agent's commit. It looks only at the staged files. `None` where there is no history that could tell.
    pub fn staged_work(&self) -> Option<&'a StagedWork> {
        self.read_staged_work()?.as_ref().ok()?.as_ref()
    }

    /// Why [`staged_work`](Self::staged_work) cannot tell, though a history is kept.
    pub fn history_failure(&self) -> Option<String> {
        self.read_staged_work()?.as_ref().err().map(|error| format!("{error:#}"))
    }

    fn read_staged_work(&self) -> Option<&'a Result<Option<StagedWork>>> {
        let (Subject::Commit { staged_work, .. }, Some(agent)) = (self.subject, self.agent()) else { return None };
        let find = || {
            let paths: Vec<_> = self.changes.iter().map(|change| change.path.clone()).collect();
            let Some(authorship) = Authorship::load(self.repo, self.check.committer.in_shell(), Some(&paths))? else {
                return Ok(None);
            };
            let (history, calls, mut portions) = (&authorship.history, authorship.calls()?, HashMap::new());
            let committer = Authors::written_by(agent);
            history.learn_conversions(&paths)?;
            // A share's text alone cannot tell its lines from a colleague's that read the same.
            let is_share = |change: &&Change| {
                change.new.as_ref().is_some_and(|entry| self.check.shares.get(&change.path) == Some(&entry.id))
            };
            for Change { path, old, new, .. } in self.changes.iter().filter(|change| !is_share(change)) {
                portions.insert(
                    path.clone(),
                    history.attributor().portions_staged(path, [old.as_ref(), new.as_ref()], &committer, &calls)?,
                );
            }
            anyhow::Ok(Some(StagedWork { portions, at_work: authorship.at_work }))
        };
        Some(staged_work.get_or_init(find))
    }

    /// Whether all that is staged for a file was written by the committer.
    pub fn is_written_by_committer(&self, change: &Change) -> bool {
        self.staged_work().is_some_and(|staged| {
            let is_own = |it: &Portion| !it.authors.is_probable && staged.at_work.is_own(self.agent(), &it.authors);
            let portions = staged.portions.get(&change.path).filter(|portions| !portions.is_empty());
            portions.is_some_and(|portions| portions.iter().all(|portion| portion.as_ref().is_some_and(is_own)))
        })
    }

    /// Only this scans the whole worktree, so a commit without a sweep never does. In doubt, nothing is the committer's own.
    fn is_own_sweep(&self, change: &Change) -> bool {
        let (Subject::Commit { own_sweeps, .. }, Some(_)) = (self.subject, self.agent()) else { return false };
        let find = || {
            let is_swept = |change: &&Change| self.record(change).is_some_and(|record| record.method == Method::Swept);
            let swept: Vec<_> = self.changes.iter().filter(is_swept).collect();
            let owners = Owners::load(self.repo, self.check.committer.in_shell());
            owners.sweepable(self.repo, self.agent(), &swept).unwrap_or_default()
        };
        own_sweeps.get_or_init(find).contains(&change.path)
    }
}
