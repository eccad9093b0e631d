//! Takes one tool call from its first event to its last, in each worktree that it reaches.

mod between;
mod judge;
mod plan;
mod programs;
mod saving;

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use anyhow::Result;
use jiff::{SignedDuration, Timestamp};

pub use judge::{Judgement, judge};
use plan::Plan;

use crate::command_check::{Caller, HarmEvidence, makers};
use crate::git::Repo;
use crate::history::{self, Call, Ending, Failure, History, Notice, Unsaved};
use crate::hosts::{Event, Payload, ToolCall};
use crate::model::{AgentName, Finding, RepoPath, text};
use crate::ownership::{self, Stager};
use crate::platform::paths::real;
use crate::tool_call::Request;
use crate::{install, log, rules};

/// From guard's start. It leaves the hook time to answer.
const PATIENCE: SignedDuration = SignedDuration::from_secs(16);
/// How long a host may take to start the hook after a tool has finished.
const HOOK_DELAY: Duration = Duration::from_millis(600);

/// The repositories in which guard acts.
#[derive(Clone, Copy, PartialEq)]
pub enum Scope {
    Everywhere,
    /// Those with a policy or guard's git hooks.
    OptedIn,
}

impl Scope {
    fn find(self, directory: &Path) -> Result<Option<Repo>> {
        if self == Self::OptedIn { install::find_for_user(directory) } else { Repo::containing(directory) }
    }

    fn covers(self, repo: &Repo) -> bool {
        self == Self::Everywhere || install::is_opted_in(repo)
    }
}

#[derive(Default)]
pub struct Answer {
    /// Before a call. One that refuses denies it.
    pub findings: Vec<Finding>,
    /// After a call, for the model.
    pub harms: Vec<Finding>,
    pub notices: Vec<Notice>,
    /// Why the history cannot be written, the first time that this agent hears of it.
    pub failures: Vec<String>,
    /// Files that have changed, and that the history could not save.
    pub unsaved: BTreeMap<RepoPath, Unsaved>,
}

/// One of a host's events.
struct Occasion<'a> {
    agent: AgentName,
    caller: Caller,
    scope: Scope,
    /// The worktree of the agent's directory.
    home: Option<&'a Repo>,
    /// Whether the host shows the model the answer.
    can_tell: bool,
}

/// `caller` is who guard's own environment says is calling, and where.
pub fn respond(payload: Payload, caller: Caller, scope: Scope) -> Result<Answer> {
    let Payload { host, event, directory, conversation, agent_type, subagent, reply } = payload;
    // A repository that cannot be opened matters only to what needs it.
    let repo = scope.find(&directory).map(|repo| repo.filter(|repo| !repo.is_bare() && scope.covers(repo)));
    let home = repo.as_ref().ok().and_then(Option::as_ref);
    if let Some(home) = home {
        install::note_call(home, host);
        log::conceal(home);
    }
    let agent = AgentName::at_event(caller.agent.as_ref(), host, conversation.as_deref(), subagent.as_deref());
    let (known, disables_git_hooks) = (Some(agent.clone()).filter(|it| !it.is_uncertain()), host.disables_git_hooks);
    let caller = Caller { agent: known, agent_type, subagent, disables_git_hooks, in_host: true, ..caller };
    let occasion = Occasion { agent, caller, scope, home, can_tell: reply.can_tell() };
    match (&event, &repo) {
        (Event::BeforeTool(call), _) => match judge(&call.request, &occasion.caller, scope) {
            // Guard was not asked into this directory, so its limits must not be felt there.
            Err(_) if scope == Scope::OptedIn && matches!(repo, Ok(None)) => Ok(Answer::default()),
            judged => judged.and_then(|(plan, judgements)| occasion.before(call, &plan, judgements)),
        },
        (Event::AfterTool(call), _) => Ok(occasion.after(call)),
        (Event::Other, _) | (_, Ok(None)) => Ok(Answer::default()),
        (event, Ok(Some(repo))) => occasion.between_calls(repo, event, conversation.as_deref()),
        (_, Err(error)) => anyhow::bail!("{error:#}"),
    }
}

impl Occasion<'_> {
    fn deadline(&self) -> Instant {
        let left = PATIENCE - Timestamp::now().duration_since(self.caller.now);
        Instant::now() + Duration::try_from(left).unwrap_or(Duration::ZERO)
    }

    fn stager(&self) -> Stager {
        Stager { agent: self.caller.agent.clone(), in_host: true, subagent: self.caller.subagent.clone() }
    }

    /// Hosts that give no id may run several calls at once, which their inputs then tell apart.
    fn key(&self, call: &ToolCall) -> String {
        format!("{} {}", self.agent.as_str(), call.id.clone().unwrap_or_else(|| plan::digest(&call.request)))
    }

    /// The rules have judged the plan. What it would destroy is saved, and the call is opened.
    fn before(&self, call: &ToolCall, plan: &Plan, mut judgements: Vec<Judgement>) -> Result<Answer> {
        judgements.retain(|judgement| self.scope.covers(&judgement.repo));
        let mut found: Vec<_> =
            judgements.iter().flat_map(|it| it.findings.iter().map(|found| (&it.repo, found.clone()))).collect();
        let mut answer = Answer::default();
        let others = if self.denies(&found) { Vec::new() } else { self.other_worktrees(&plan.places, &plan.destroys)? };
        let reached: Vec<_> = self.home.into_iter().chain(&others).collect();
        if !found.iter().any(|(_, finding)| finding.refuses()) {
            let objections = self.save(call, plan, &reached, &mut answer.unsaved);
            found.extend(objections.inspect_err(|_| self.abandon(call, &reached))?);
            self.denies(&found);
        }
        if found.iter().any(|(_, finding)| finding.refuses()) {
            self.abandon(call, &reached);
        } else {
            for judgement in &judgements {
                self.foresee(&call.request, judgement);
            }
        }
        Ok(Answer { findings: found.into_iter().map(|(_, finding)| finding).collect(), ..answer })
    }

    /// Logs a denial too, if the git directory can be written.
    fn denies(&self, found: &[(&Repo, Finding)]) -> bool {
        let Some((repo, first)) = found.iter().find(|(_, finding)| finding.refuses()) else { return false };
        let (agent, summary) = (self.caller.agent.clone(), format!("{}: {}", first.rule, first.message));
        let _ = log::append(
            repo,
            log::Event { time: self.caller.now, kind: log::Kind::Refusal, agent, summary, run: None },
        );
        true
    }

    /// A call that cannot be closed stays open, which only makes others' changes count as shared for a while.
    fn abandon(&self, call: &ToolCall, reached: &[&Repo]) {
        for repo in reached {
            let history = History::current(repo, Some(self.deadline()));
            let _ = history
                .map(|it| it.map(|it| it.recorder().abandon_call(&self.key(call), &self.agent, self.caller.now)));
        }
    }

    /// Notes what an allowed call is about to do. What goes unnoted is of unknown origin, which lets less through, so
    /// none of this is worth stranding an agent for, as in a sandbox where the git directory is read-only.
    fn foresee(&self, request: &Request, Judgement { repo, git_commands, new_worktrees, .. }: &Judgement) {
        if let Request::Shell(line) = request {
            let _ = ownership::line_begins(repo, &self.stager(), line, git_commands, self.caller.now);
        }
        if self.caller.disables_git_hooks {
            let _ = ownership::line_commits_unseen(repo, &self.stager(), git_commands);
        }
        let _ = makers::note(repo, self.caller.agent.as_ref(), new_worktrees, self.caller.now);
    }

    /// The scan says what changed, and the rules judge the harm.
    fn after(&self, call: &ToolCall) -> Answer {
        let (mut answer, mut places) = (Answer::default(), BTreeSet::new());
        let is_known = self.home.is_some_and(|home| self.end_in(home, call, &mut places, &mut answer));
        // With no history here to say where the call was opened, only its line can.
        if !is_known && let Ok(plan) = judge::plan_only(&call.request, &self.caller, self.scope) {
            places.extend(plan.places);
        }
        match self.other_worktrees(&places, &BTreeSet::new()) {
            Ok(others) => others.iter().for_each(|repo| _ = self.end_in(repo, call, &mut BTreeSet::new(), &mut answer)),
            Err(error) => answer.failures.push(format!("{error:#}")),
        }
        answer
    }

    /// Adds the roots of the other worktrees in which the call is open. False where there is no history to tell.
    fn end_in(&self, repo: &Repo, call: &ToolCall, places: &mut BTreeSet<PathBuf>, answer: &mut Answer) -> bool {
        let (key, failure) = (self.key(call), Failure::of(repo));
        let mut end = || {
            if self.has_nothing_to_end(repo, call) {
                return Ok(true);
            }
            let Some(history) = History::recorded(repo, Some(self.deadline()))? else { return Ok(false) };
            let awaited = history.awaited(&key)?;
            let elsewhere = awaited
                .iter()
                .flat_map(|(call, _)| &call.plan.elsewhere)
                .filter_map(|it| text::git_unquoted(it.as_bytes()));
            places.extend(elsewhere.map(|root| RepoPath::new(root).as_path().to_owned()));
            places.extend(awaited.iter().map(|(_, root)| root.clone()).filter(|root| root.exists()));
            match awaited.iter().find(|(_, root)| root == repo.root()) {
                Some((opened, _)) => {
                    self.record(&history, opened, call, answer)?;
                    failure.clear();
                }
                None if awaited.iter().any(|(_, root)| !root.exists()) => {
                    history.recorder().end_call_in_removed_worktree(&key)?;
                }
                None => {}
            }
            anyhow::Ok(true)
        };
        let has_history = end().inspect_err(|error| failure.note(error)).unwrap_or(false);
        if let Request::Shell(line) = &call.request {
            // What goes unrecorded is of unknown origin, which lets less through.
            let _ = ownership::line_ended(repo, &self.stager(), line, self.caller.now);
        }
        answer.failures.extend(failure.news_for(&self.agent));
        has_history
    }

    /// Whether the call is known never to have been opened, without waiting for the history.
    fn has_nothing_to_end(&self, repo: &Repo, call: &ToolCall) -> bool {
        let awaited =
            || History::recorded(repo, Some(Instant::now()))?.map(|it| it.awaited(&self.key(call))).transpose();
        match awaited() {
            Ok(calls) => calls.is_some_and(|calls| calls.is_empty()),
            Err(error) => {
                let plan = || judge::plan_only(&call.request, &self.caller, self.scope);
                history::is_busy(&error) && plan().is_ok_and(|plan| !plan.may_write)
            }
        }
    }

    fn record(&self, history: &History, opened: &Call, call: &ToolCall, answer: &mut Answer) -> Result<()> {
        let began = call.duration.and_then(|time| self.caller.now.checked_sub(time.saturating_add(HOOK_DELAY)).ok());
        let ending = if call.in_background { Ending::RunsOn } else { Ending::Finished(began) };
        let (steps, scanned) = history.recorder().end_call(&opened.key, ending)?;
        answer.unsaved.extend(scanned.unsaved.into_iter().filter(|(path, _)| scanned.newly_unsaved.contains(path)));
        for step in steps.iter().filter(|step| step.is_here && step.involves(&opened.agent)) {
            let (changes, policies) = (&step.changes(), history.policies()?);
            for harm in rules::judge_harm(&HarmEvidence { history, policies, call: opened, step, changes })? {
                let (agent, summary) = (Some(opened.agent.clone()), format!("{}: {}", harm.rule, harm.message));
                // The agent must hear of it even if the log cannot be written.
                let _ = log::append(
                    history.repo,
                    log::Event { time: step.time, kind: log::Kind::Harm, agent, summary, run: None },
                );
                answer.harms.push(harm);
            }
        }
        if self.can_tell {
            answer.notices.extend(history.notices().take(&self.agent)?);
        }
        Ok(())
    }

    /// The worktrees around `places`, and those of the same repository that lie inside `destroyed`, without the home.
    fn other_worktrees(&self, places: &BTreeSet<PathBuf>, destroyed: &BTreeSet<PathBuf>) -> Result<Vec<Repo>> {
        let root_above = |path: &Path| path.ancestors().find(|above| above.join(".git").exists()).map(Path::to_owned);
        let directories: BTreeSet<_> =
            places.iter().filter_map(|path| if path.is_dir() { Some(&**path) } else { path.parent() }).collect();
        let mut roots: BTreeSet<_> = directories.into_iter().filter_map(root_above).collect();
        if let Some(home) = self.home {
            if destroyed.iter().any(|path| path.is_dir()) && home.common_dir().join("worktrees").exists() {
                let others = home.worktrees()?.into_iter().map(|worktree| real(&worktree.root));
                roots.extend(others.filter(|root| destroyed.iter().any(|path| root.starts_with(path))));
            }
            roots.remove(home.root());
        }
        let is_kin = |repo: &Repo| self.home.is_some_and(|home| repo.common_dir().starts_with(home.common_dir()));
        // One that cannot be opened has been denied whatever guard could see it destroy.
        let others = roots.iter().filter_map(|root| self.scope.find(root).ok()?);
        Ok(others.filter(|repo| !repo.is_bare() && (is_kin(repo) || install::is_opted_in(repo))).collect())
    }
}
