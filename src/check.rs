//! The commit check: it gathers the evidence about a commit or a range, and has the rules judge it.

use std::cell::OnceCell;
use std::collections::BTreeSet;

use anyhow::{Result, ensure};

use crate::commit_check::remedy::{self, Remedy};
use crate::commit_check::{Approvals, Carried, Check, CommitEvidence, NEEDS_A_PERSON, Subject, approvals};
use crate::git::{Callers, Repo, Staged};
use crate::model::{Change, Finding, ObjectId, group_by_directory};
use crate::ownership::claims::Claims;
use crate::ownership::{self, Journal, People, Record};
use crate::rules;

#[derive(Debug, Default)]
pub struct Checked {
    pub findings: Vec<Finding>,
    /// How to finish or undo an operation that a refusal leaves half done.
    pub way_out: Option<&'static str>,
    /// Whether there was nothing to judge, and no commit that waits on the answer.
    pub is_idle: bool,
    /// Whether some of what is refused was swept in by a person, whom `guard.people` would excuse.
    pub refuses_sweep: bool,
    /// One of the changes, by which to know the commit later.
    pub sample: Option<Change>,
    /// The command with which a person approves what a range was refused for.
    pub approval: Option<String>,
}

impl Checked {
    pub fn refuses(&self) -> bool {
        self.findings.iter().any(Finding::refuses)
    }

    pub fn asks_for_person(&self) -> bool {
        self.findings.iter().any(|finding| finding.refuses() && finding.message.ends_with(NEEDS_A_PERSON))
    }
}

impl Check {
    /// Judges the index, as read against `head`, for the commit that `callers` may be making.
    pub fn staged(&self, repo: &Repo, head: Option<&ObjectId>, staged: &Staged, callers: &Callers) -> Result<Checked> {
        ensure!(
            staged.unmerged.is_empty(),
            "nothing can be committed while conflicts are unresolved: {}; resolve each, and `git add` it",
            group_by_directory(&staged.unmerged, 3).join(", ")
        );
        let changes = &staged.changes;
        let mut journal = Journal::load(repo, changes, self.now)?;
        if repo.has_temporary_index() && (self.in_own_hook || ownership::hooks_installed(repo)) {
            ownership::preview_commit(&mut journal, repo, callers, &self.committer, changes);
        }
        let claims = Claims::load(repo, self.now)?;
        let unfinished = repo.unfinished()?;
        // Under a plain commit that runs guard's hooks, the committer's own staging has been recorded by now.
        let is_watched = self.in_own_hook
            && callers.nearest().is_some_and(|git| git.name == "commit")
            && unfinished.is_none()
            && head.is_some();
        let (own_sweeps, staged_work, written) = (&OnceCell::new(), &OnceCell::new(), &OnceCell::new());
        let subject = Subject::Commit {
            journal: &journal,
            amends: callers.amends(),
            is_watched,
            own_sweeps,
            staged_work,
            written,
        };
        let judge = |carried: &Carried| self.judge(repo, head, changes, subject, &claims, carried);

        // Replaying costs several git processes, which a commit that passes anyway need not pay.
        let is_plain = unfinished.is_none() && repo.commit_being_squashed()?.is_none();
        let plain = is_plain.then(|| judge(&Carried::default())).transpose()?;
        let carried = match head {
            Some(head) if plain.as_ref().is_none_or(|findings| !findings.is_empty()) => {
                Carried::find(repo, head, changes, &journal)?
            }
            _ => Carried::default(),
        };
        let findings = plain.filter(|_| carried.is_empty()).map_or_else(|| judge(&carried), Ok)?;
        let is_idle = changes.is_empty() && unfinished.is_none() && callers.nearest().is_none();
        let is_swept = |path| {
            Change::find(changes, path)
                .and_then(|change| journal.staging_of(change))
                .is_some_and(Record::is_persons_sweep)
        };
        let refuses_sweep = self.people == People::Refuse
            && findings.iter().filter(|found| found.refuses()).flat_map(|found| &found.paths).any(is_swept);
        Ok(Checked {
            findings,
            is_idle,
            refuses_sweep,
            way_out: carried.way_out,
            sample: changes.first().cloned(),
            approval: None,
        })
    }

    /// Judges the index together with the deletions that `git commit -a` would add to it.
    pub fn with_missing_files(&self, repo: &Repo) -> Result<Checked> {
        let mut staged = repo.staged()?;
        let mut missing = repo.missing_files()?;
        missing.retain(|file| Change::find(&staged.changes, &file.path).is_none());
        staged.changes.extend(missing);
        staged.changes.sort_by(|one, other| one.path.cmp(&other.path));
        self.staged(repo, repo.head()?.as_ref(), &staged, &Callers::default())
    }

    /// Judges the net change from `base` to `tip`.
    pub fn range(&self, repo: &Repo, base: &ObjectId, tip: &ObjectId, approvals: &Approvals) -> Result<Checked> {
        // Whoever gives no name is not the branch's author, whose claims may well still be live.
        let is_named = self.committer.agent.as_ref().is_some_and(|agent| !agent.is_derived());
        let claims = if is_named { Claims::load(repo, self.now)? } else { Claims::none() };
        let changes = repo.changes_between(base, tip)?;
        let findings =
            self.judge(repo, Some(base), &changes, Subject::Range { tip, approvals }, &claims, &Carried::default())?;
        let refused: BTreeSet<_> =
            findings.iter().filter(|found| found.refuses()).flat_map(|found| found.paths.clone()).collect();
        let approval =
            (!refused.is_empty()).then(|| approvals::command(&remedy::outline(&Vec::from_iter(refused), &changes)));
        Ok(Checked { findings, approval, is_idle: changes.is_empty(), ..Checked::default() })
    }

    fn judge(
        &self,
        repo: &Repo,
        base: Option<&ObjectId>,
        changes: &[Change],
        subject: Subject,
        claims: &Claims,
        carried: &Carried,
    ) -> Result<Vec<Finding>> {
        let evidence = |policy| CommitEvidence { check: self, repo, policy, base, changes, subject, claims, carried };
        let mut findings = Vec::new();
        for policy in &self.policies {
            rules::judge_commit(&evidence(policy), &mut findings)?;
        }
        if let Subject::Range { approvals, .. } = subject {
            findings = findings.into_iter().flat_map(|finding| approvals.apply(finding)).collect();
        }
        // These warnings are read once the commit is there, when nothing is left to unstage.
        let will_land = self.in_own_hook && !findings.iter().any(Finding::refuses);
        if let Some(policy) = self.policies.first().filter(|_| findings.iter().any(|finding| finding.fix.is_empty())) {
            let (evidence, unfixed) = (evidence(policy), findings.iter_mut().filter(|finding| finding.fix.is_empty()));
            if !will_land {
                let remedy = Remedy::new(&evidence)?;
                unfixed.for_each(|finding| finding.fix = remedy.fix(finding));
            } else if self.people == People::Warn {
                for finding in unfixed {
                    if let Some(fix) = remedy::after_commit(&evidence, &finding.paths) {
                        (finding.fix, finding.hint) = (fix, None);
                    }
                }
            }
        }
        for finding in findings.iter_mut().filter(|_| will_land) {
            finding.message = finding.message.replacen(" would ", " will ", 1);
        }
        findings.sort_by_key(|finding| (!finding.refuses(), finding.rule));
        Ok(findings)
    }
}
