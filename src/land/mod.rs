//! Lands branches on the one that is checked out. Each is merged aside, checked and tested before anything moves.

mod branches;
mod merging;
mod moving;
mod removal;

use anyhow::{Context, Result, bail};
use jiff::SignedDuration;

pub use branches::{Branch, choose};
pub use removal::{Removed, remove};

use crate::checkout::{Access, Checkout, LeftOut, MissingCommit, Trial};
use crate::commit;
use crate::git::Repo;
use crate::history::{Actor, StepId};
use crate::model::{Finding, ObjectId, RepoPath};
use crate::platform::process::Interrupts;
use merging::Merged;
use moving::Moved;

/// How many tips of a target that keeps moving a branch is tried on.
const ATTEMPTS: usize = 8;

/// A change for the check to judge.
pub struct Range<'a> {
    /// The target's tip, whose policy applies.
    pub target: &'a ObjectId,
    pub base: &'a ObjectId,
    pub tip: &'a ObjectId,
    /// False for a merge, which no reviewer can have seen.
    pub needs_review: bool,
}

pub type Judge<'a> = dyn Fn(&Range) -> Result<Vec<Finding>> + 'a;

pub struct Order<'a> {
    /// A shell line that must pass.
    pub test: Option<&'a str>,
    pub is_dry_run: bool,
    pub actor: Actor,
    pub judge: &'a Judge<'a>,
    /// Hears of each slow step as it starts.
    pub progress: &'a dyn Fn(&str),
}

pub struct Landed {
    /// The target's tip afterwards.
    pub commit: ObjectId,
    pub how: How,
    pub kept_both: Vec<RepoPath>,
    pub changed_by_hooks: Vec<RepoPath>,
    pub warnings: Vec<Finding>,
}

#[derive(Clone, Copy, PartialEq)]
pub enum How {
    AlreadyThere,
    FastForward,
    Merge,
}

/// Why a branch has not landed.
pub enum Held {
    Conflict(Vec<RepoPath>),
    Findings(Vec<Finding>),
    Hook(&'static str, Trial),
    Busy(String),
    Test {
        trial: Trial,
        passes_alone: bool,
        kept_both: Vec<RepoPath>,
    },
    TargetFails(Trial),
    /// With why, if that is not files.
    Uncommitted(Vec<RepoPath>, Option<String>),
    /// With why, if that is not uncommitted work.
    InTheWay(Vec<RepoPath>, Option<String>),
}

pub struct Landing<'a> {
    repo: &'a Repo,
    order: &'a Order<'a>,
    /// The full name of the branch that is checked out.
    pub target: String,
    /// Where a dry run would have put the target by now.
    imagined_tip: Option<ObjectId>,
    /// The commit that the test last passed on.
    passing: Option<ObjectId>,
    /// Made when first needed.
    checkout: Option<Checkout<'a>>,
    interrupts: Interrupts,
    pub step: Option<StepId>,
    /// Why the history lacks some of it.
    pub unrecorded: Option<anyhow::Error>,
}

impl<'a> Landing<'a> {
    pub fn begin(repo: &'a Repo, order: &'a Order<'a>) -> Result<Self> {
        repo.require_working_tree()?;
        if let Some(reason) = commit::obstacle(repo)? {
            bail!(reason);
        }
        let target =
            repo.branch()?.context("no branch is checked out here, so there is none to land on; `git switch` to it")?;
        repo.head()?.context("the branch that is checked out has no commit yet")?;
        let interrupts = Interrupts::new()?;
        Ok(Self {
            repo,
            order,
            target,
            imagined_tip: None,
            passing: None,
            checkout: None,
            interrupts,
            step: None,
            unrecorded: None,
        })
    }

    pub fn left_out(&self) -> LeftOut {
        self.checkout.as_ref().map(|checkout| checkout.left_out.clone()).unwrap_or_default()
    }

    pub fn land(&mut self, branch: &Branch) -> Result<Result<Landed, Held>> {
        if let Some(held) = branch.unfinished_work(self.order.actor.agent.as_ref())? {
            return Ok(Err(held));
        }
        for _ in 0..ATTEMPTS {
            let head = self.repo.head()?.context("HEAD names no commit")?;
            let tip = self.imagined_tip.clone().unwrap_or(head.clone());
            let lacks_submodule = |error: anyhow::Error| {
                let missing = error.downcast::<MissingCommit>()?;
                anyhow::Ok(Err(Held::InTheWay(vec![missing.submodule.clone()], Some(missing.to_string()))))
            };
            let landed = match self.try_aside(branch, &tip).or_else(lacks_submodule)? {
                Ok(landed) if landed.how != How::AlreadyThere => landed,
                // On a newer tip it may pass.
                Err(Held::Test { .. } | Held::TargetFails(_)) if self.repo.head()? != Some(head.clone()) => continue,
                outcome => return Ok(outcome),
            };
            match self.move_target(branch, &head, &landed)? {
                Moved::Done => return Ok(Ok(landed)),
                Moved::Held(why) => return Ok(Err(why)),
                Moved::TooLate => {}
            }
        }
        Ok(Err(Held::Busy("other commits kept arriving".to_owned())))
    }

    /// Everything but the move.
    fn try_aside(&mut self, branch: &Branch, tip: &ObjectId) -> Result<Result<Landed, Held>> {
        let base = self.repo.merge_base(tip, &branch.tip)?.context("the branch shares no history with the target")?;
        if base == branch.tip {
            let (kept_both, changed_by_hooks, warnings) = Default::default();
            return Ok(Ok(Landed {
                commit: tip.clone(),
                how: How::AlreadyThere,
                kept_both,
                changed_by_hooks,
                warnings,
            }));
        }
        (self.order.progress)(&format!("merging {}", branch.name));
        let mut merged = match Merged::of(self.repo, tip, &base, branch, self.order.test.is_some())? {
            Ok(merged) => merged,
            Err(paths) => return Ok(Err(Held::Conflict(paths))),
        };
        let mut warnings =
            (self.order.judge)(&Range { target: tip, base: &base, tip: &branch.tip, needs_review: true })?;
        if warnings.iter().any(Finding::refuses) {
            return Ok(Err(Held::Findings(warnings)));
        }
        if let Some(held) = self.run_hooks(branch, &mut merged)? {
            return Ok(Err(held));
        }
        let (commit, how) = merged.commit(self.repo, tip, branch)?;
        // Hooks may have changed more, and git follows the target's renames.
        if how == How::Merge {
            warnings = (self.order.judge)(&Range { target: tip, base: tip, tip: &commit, needs_review: false })?;
            if warnings.iter().any(Finding::refuses) {
                return Ok(Err(Held::Findings(warnings)));
            }
        }
        let Merged { kept_both, changed_by_hooks, .. } = merged;
        let Some(trial) = self.failure_on(&commit, &format!("the merge of {}", branch.name))? else {
            return Ok(Ok(Landed { commit, how, kept_both, changed_by_hooks, warnings }));
        };
        if let Some(trial) = self.failure_on(tip, "the target alone")? {
            return Ok(Err(Held::TargetFails(trial)));
        }
        let passes_alone = how == How::Merge && self.test(&branch.tip, &format!("{} alone", branch.name))?.is_none();
        Ok(Err(Held::Test { trial, passes_alone, kept_both }))
    }

    fn fill(&mut self, tree: &ObjectId, access: Access) -> Result<(&Checkout<'a>, &Interrupts)> {
        let checkout = self.checkout.take().map_or_else(|| Checkout::open(self.repo), Ok)?;
        let checkout = self.checkout.insert(checkout);
        checkout.fill(tree, access)?;
        Ok((checkout, &self.interrupts))
    }

    /// For a commit that is, or may become, the target's tip.
    fn failure_on(&mut self, commit: &ObjectId, what: &str) -> Result<Option<Trial>> {
        if self.passing.as_ref() == Some(commit) {
            return Ok(None);
        }
        let failure = self.test(commit, what)?;
        if failure.is_none() {
            self.passing = Some(commit.clone());
        }
        Ok(failure)
    }

    /// `None` if it passes, or there is no test.
    fn test(&mut self, commit: &ObjectId, what: &str) -> Result<Option<Trial>> {
        let Some(line) = self.order.test else { return Ok(None) };
        (self.order.progress)(&format!("testing {what}"));
        let (checkout, interrupts) = self.fill(commit, Access::SeparateAt(commit))?;
        Ok(Some(checkout.test(line, SignedDuration::MAX, interrupts)?).filter(|trial| !trial.passed()))
    }
}
