//! Someone else's commits, and the branch that another agent is working on.

use std::cell::OnceCell;

use anyhow::Result;
use jiff::Timestamp;

use crate::command_check::CommandEvidence;
use crate::command_check::fixes::{beside, free_branch, git_in, new_worktree};
use crate::command_check::git::{GitCall, Head};
use crate::commit_check::{CommitEvidence, Subject};
use crate::git::{Commit, Repo};
use crate::model::text::path_word;
use crate::model::{AgentName, Finding, RepoPath, Rule, text};
use crate::ownership::{AtWork, Journal};
use crate::shell;

/// Tells an agent's own commits from those of others.
struct Makers<'a> {
    repo: &'a Repo,
    journal: &'a Journal,
    agent: &'a AgentName,
    now: Timestamp,
    own_emails: OnceCell<Vec<String>>,
}

impl Makers<'_> {
    /// Who made the commit, if the agent must leave it alone.
    fn other_maker(&self, commit: &Commit) -> Result<Option<String>> {
        let maker = self.journal.maker_of(self.repo, commit)?;
        if let Some(maker) = maker {
            let relation = AtWork::load(self.repo, self.now).relation(Some(self.agent), maker);
            if relation.may_commit() || relation.is_in_use() {
                return Ok(relation.is_in_use().then(|| maker.to_string()));
            }
        }
        let own = self.own_emails.get_or_init(|| self.repo.own_emails());
        let is_own = own.is_empty() || own.contains(&commit.author_email);
        Ok((!is_own).then(|| format!("another author, {},", commit.author_email)))
    }
}

fn amend_message(maker: &str, commit: &Commit) -> String {
    format!("{maker} made the commit that this would amend, {commit}; make a new one")
}

pub fn commit(evidence: &CommitEvidence, rule: Rule) -> Result<Option<Finding>> {
    let (Subject::Commit { journal, amends: true, .. }, Some(head), Some(agent)) =
        (evidence.subject, evidence.base, evidence.agent())
    else {
        return Ok(None);
    };
    let (repo, head) = (evidence.repo, evidence.repo.commit(head)?);
    // In an amend, git tells its hooks the old author as if it were the caller.
    let own_emails = OnceCell::from(Vec::from_iter(repo.email_of("GIT_COMMITTER_IDENT")));
    let makers = Makers { repo, journal, agent, now: evidence.check.now, own_emails };
    // Names that were given need no history to keep their commits apart.
    let is_rival = |maker: &&AgentName| !agent.is_kin(maker) && !agent.is_derived() && !maker.is_derived();
    let maker = match journal.maker_of(repo, &head)?.filter(is_rival) {
        Some(maker) => Some(maker.to_string()),
        None => makers.other_maker(&head)?,
    };
    Ok(maker.map(|maker| Finding::new(rule, Vec::new(), amend_message(&maker, &head)).with_fix(git_in(repo, "commit"))))
}

pub fn command(evidence: &CommandEvidence, call: &GitCall, rule: Rule) -> Result<Option<Finding>> {
    let (repo, now) = (&evidence.worktree.repo, evidence.caller.now);
    let Some(agent) = &evidence.caller.agent else { return Ok(None) };
    if let Some(target) = &call.refs.switch {
        return switch(evidence, agent, target, rule);
    }
    let amends = call.command.name == "commit" && call.options.has("amend") && !call.options.has("dry-run");
    let dropped = if amends { Vec::from_iter(call.head.commit.clone()) } else { evidence.commits_left_by_reset()? };
    let Some(tip) = call.head.commit.as_ref().filter(|_| !dropped.is_empty()) else { return Ok(None) };
    let journal = Journal::load(repo, &[], now)?;
    let makers = Makers { repo, journal: &journal, agent, now, own_emails: OnceCell::new() };
    for id in &dropped {
        let commit = repo.commit(id)?;
        let Some(maker) = makers.other_maker(&commit)? else { continue };
        return Ok(Some(if amends {
            let forecast = evidence.worktree.forecast(&[RepoPath::default()])?;
            let staged: Vec<_> =
                forecast.files.iter().filter(|(_, file)| file.is_staged()).map(|(path, _)| path.clone()).collect();
            Finding::new(rule, Vec::new(), amend_message(&maker, &commit)).with_fix(evidence.commit(&staged))
        } else {
            let deed =
                format!("would leave a commit that {maker} made on no branch: {commit}; keep it on a branch first");
            let fix = evidence.git(&format!("branch {} {}", free_branch(repo, "kept")?, tip.short()));
            evidence.finding(rule, Vec::new(), &deed).with_fix(fix)
        }));
    }
    Ok(None)
}

fn switch(evidence: &CommandEvidence, agent: &AgentName, target: &Head, rule: Rule) -> Result<Option<Finding>> {
    let repo = &evidence.worktree.repo;
    let at_work = AtWork::load(repo, evidence.caller.now);
    let others = at_work.here().map(|here| {
        let others = here.into_iter().filter(|other| other.has_changed_files && !agent.is_kin(&other.agent));
        others.map(|other| other.agent.to_string()).collect::<Vec<_>>().join(" and ")
    });
    let (whom, hint) = match others {
        Some(names) if names.is_empty() => return Ok(None),
        Some(names) => (format!("{names}, still at work here"), "wait until they have stopped"),
        None => (
            "whoever is at work here, which the history cannot tell now".to_owned(),
            "ask a person to run `guard doctor`",
        ),
    };
    let name = target
        .branch
        .as_deref()
        .and_then(|name| name.strip_prefix("refs/heads/"))
        .filter(|name| shell::is_known(name.as_bytes()));
    let place = |suffix: &str| path_word(beside(repo.root(), &suffix.replace('/', "-")));
    let fix = match (name, &target.commit) {
        (Some(name), _) if repo.branch_tip(name)?.is_some() => {
            git_in(repo, &format!("worktree add {} {}", place(name), text::shell_word(name)))
        }
        (Some(name), Some(start)) => {
            git_in(repo, &format!("worktree add -b {} {} {}", text::shell_word(name), place(name), start.short()))
        }
        (None, Some(start)) => {
            git_in(repo, &format!("worktree add --detach {} {}", place(start.short()), start.short()))
        }
        (_, None) => new_worktree(repo, name.unwrap_or(agent.as_str()))?,
    };
    let deed = format!("would change the branch under {whom}; use a worktree of your own");
    Ok(Some(evidence.finding(rule, Vec::new(), &deed).with_fix(fix).with_hint(hint)))
}
