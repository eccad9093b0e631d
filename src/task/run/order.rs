//! A run from start to end: the snapshots on either side, its place in the history, its verdict and its line in the log.

use std::ffi::OsString;
use std::fs::{File, Metadata};
use std::path::Path;

use anyhow::{Context, Result, ensure};
use jiff::{SignedDuration, Timestamp};

use super::{Echo, Job, Run};
use crate::git::{Objects, Repo};
use crate::history::snapshot::{self, Description, Kind, Source, Taken};
use crate::history::{Failure, History};
use crate::hosts::result::Outcome;
use crate::model::{AgentName, ObjectId, text};
use crate::ownership::claims::{self, Claims};
use crate::platform::process::{Ending, Interrupts};
use crate::task::traces::{self, Left, Recording};
use crate::task::verify::{Base, Contract, Task, Verification, is_among};
use crate::{log, policy, review};

/// What `guard run` is asked for.
pub struct Order<'a> {
    pub command: &'a [OsString],
    pub agent: Option<&'a AgentName>,
    pub timeout: SignedDuration,
    pub log: Option<&'a Path>,
    pub task: Option<&'a Path>,
    pub base: Option<&'a str>,
    pub stdin: Option<&'a Path>,
    pub started: Timestamp,
}

/// Whoever watches the run.
pub trait Audience {
    fn progress(&self) -> Box<dyn Fn(usize, usize)>;
    /// Gives the run the streams to which its output is passed on.
    fn while_running(&self, run: impl FnOnce([Echo; 2]) -> Result<Run>) -> Result<Run>;
    fn verify(&self, repo: &Repo, task: &Task, interrupts: &Interrupts) -> Result<Verification>;
    /// The files that hold guard's own output, and the host's log.
    fn own_files(&self) -> Vec<Metadata>;
}

/// A run that is over, with the state on either side of it.
pub struct Finished {
    pub agent: AgentName,
    pub run: Run,
    pub before: Taken,
    pub after: ObjectId,
    /// What a verifier should have left alone.
    pub left: Left,
    /// Why the history does not have it.
    pub unrecorded: Option<anyhow::Error>,
}

impl Order<'_> {
    /// Also returns the snapshot or commit that the task is held to.
    pub fn carry_out(
        &self,
        repo: &Repo,
        audience: &impl Audience,
    ) -> Result<(Finished, ObjectId, Option<Verification>)> {
        // Read now, so that the agent cannot loosen them.
        let contract = self.task.map(|path| Contract::read(repo, path)).transpose()?;
        let settings = policy::Settings::of(repo);
        let policies = settings.readable()?;
        let given_base = self.base.map(|revision| Source::named(repo, revision)).transpose()?;
        let agent = self.agent(repo, given_base.as_ref());
        let is_verifier = policies.iter().any(|policy| policy.is_verifier(&agent));
        let mut claims = Claims::load(repo, self.started)?;

        let interrupts = Interrupts::new()?;
        let (mut finished, own_base) = self.record(repo, agent, audience, &interrupts)?;
        let Finished { agent, run, after, .. } = &finished;
        // Making commits of the two snapshots takes time, which most runs need not spend.
        let as_commit = |source: &Source| source.commit(repo, Objects::Private);
        let ends = || anyhow::Ok([as_commit(&own_base)?, as_commit(&Source::named(repo, after.as_str())?)?]);
        let is_reviewed = policies.iter().any(|policy| !policy.review.paths.written().is_empty());
        let ends = (is_reviewed || is_verifier).then(ends);
        if let Some(Ok(ends)) = &ends {
            // Without this note, the review gate asks who the author is.
            let _ = review::note_run(repo, policies, agent, &run.result, ends.each_ref(), self.started);
        }
        let judge = || {
            let Finished { agent, run, before, after, left, .. } = &mut finished;
            if let Some(ends) = ends.filter(|_| is_verifier).transpose()? {
                let own_files = audience.own_files();
                let is_expected = |path: &_| {
                    is_among(repo, path, &own_files)
                        || contract.iter().flat_map(Contract::files).any(|file| file == path)
                };
                *left = traces::left_different(repo, agent, ends.each_ref(), self.started, is_expected)?;
            }
            weigh(run, left, before.id == *after);
            let Some(contract) = contract.as_ref().filter(|_| !matches!(run.ending, Ending::Interrupted(_))) else {
                return Ok(None);
            };
            // An agent that finished meanwhile has left its changes, but not its claims.
            let mut now = Claims::load(repo, Timestamp::now())?;
            now.all.append(&mut claims.all);
            let (agent, own_files) = (Some(&*agent), audience.own_files());
            let base =
                given_base.as_ref().map_or_else(|| Base::of_this_run(repo, &own_base), |it| Base::of(repo, it))?;
            let result = Some(&run.result);
            let task =
                Task { contract, base: &base, agent, author: agent, claims: &now, result, report: None, own_files };
            audience.verify(repo, &task, &interrupts).map(Some)
        };
        let verification = judge();
        // The caller must hear how the run ended even if the log cannot.
        let _ = log::append(repo, self.event(&finished, verification.as_ref().ok().and_then(Option::as_ref)));
        let verification = verification.and_then(|it| finished.run.lost_output.take().map_or(Ok(it), Err));
        let verification = verification.with_context(|| account(&finished.run))?;
        Ok((finished, given_base.unwrap_or(own_base).id, verification))
    }

    /// With no name given, a retry is the agent whose run took its base.
    fn agent(&self, repo: &Repo, base: Option<&Source>) -> AgentName {
        let first_try = || {
            let (base, task) = (&base?.id, self.task_name());
            // Runs that start from the same state have the same base.
            let runs = log::read(repo)
                .ok()?
                .into_iter()
                .filter(|event| event.run.as_ref().is_some_and(|run| run.snapshot == *base));
            runs.max_by_key(|event| event.run.as_ref().is_some_and(|run| run.task == task))?.agent
        };
        let known = self.agent.cloned().or_else(first_try).or_else(|| base?.snapshot.clone()?.description.agent);
        known.unwrap_or_else(AgentName::for_unnamed_run)
    }

    fn task_name(&self) -> Option<String> {
        self.task.map(|task| task.canonicalize().unwrap_or_else(|_| task.to_owned()).display().to_string())
    }

    pub fn command_line(&self) -> String {
        text::shell_words(self.command.iter().map(|word| word.as_encoded_bytes()))
    }

    /// Runs the command as one call of the history, between two snapshots. Also returns the first as a base.
    fn record(
        &self,
        repo: &Repo,
        agent: AgentName,
        audience: &impl Audience,
        interrupts: &Interrupts,
    ) -> Result<(Finished, Source)> {
        let stdin = self.stdin.map(open_input).transpose()?;
        let take = |kind, when: &str| {
            let reason = format!("{when} running {}", self.command[0].display());
            let description = Description { reason, agent: Some(agent.clone()), time: Timestamp::now() };
            snapshot::take(repo, kind, &description, &[])
        };
        let before = take(Kind::BeforeLoss, "before")?;
        let base = Source::named(repo, before.id.as_str())?;
        let history = History::begin(repo, None).map(|history| history.map(|it| it.with_progress(audience.progress())));
        let recording = history.and_then(|history| Recording::begin(history, &agent, self.command_line()));

        let Self { command, log, timeout, started, .. } = *self;
        let run = audience.while_running(|echo| {
            super::supervise(repo, Job { command, agent: &agent, stdin, log, timeout, started, echo }, interrupts)
        });
        let unrecorded = recording.and_then(|it| it.map_or(Ok(()), |it| it.end(repo, &agent))).err();
        let released = claims::release(repo, &agent, Timestamp::now(), |claim| claim.since >= self.started);
        let run = run?;
        let after = released.and_then(|_| take(Kind::Routine, "after")).with_context(|| account(&run))?.id;
        if let Some(error) = &unrecorded {
            Failure::of(repo).note(error);
        }
        Ok((Finished { agent, run, before, after, left: Left::default(), unrecorded }, base))
    }

    fn event(&self, Finished { agent, run, before, .. }: &Finished, verification: Option<&Verification>) -> log::Event {
        let record = log::Run {
            command: text::abridged(&self.command_line(), 500),
            outcome: run.result.outcome.to_string(),
            verdict: verification.map(|it| it.verdict.to_string()),
            output: run.stdout.display().to_string(),
            snapshot: before.id.clone(),
            task: self.task_name(),
        };
        let verdict = record.verdict.as_ref().map(|verdict| format!(", {verdict}")).unwrap_or_default();
        let summary = format!(
            "{}{verdict}: `{}`, output in {}",
            record.outcome,
            text::abridged(&record.command, 80),
            record.output
        );
        log::Event {
            time: Timestamp::now(),
            kind: log::Kind::Run,
            agent: Some(agent.clone()),
            summary,
            run: Some(record),
        }
    }
}

/// Adds what only the repository shows. An agent that was refused one write may have found another way.
fn weigh(Run { result, .. }: &mut Run, left: &Left, changed_nothing: bool) {
    if !left.paths.is_empty() {
        let files = text::count(left.paths.len(), "file");
        result.fail(
            Outcome::ChangedTree,
            &format!("a verifier must leave the working tree as it found it, and this one changed {files}"),
        );
    } else if !result.refused_writes.is_empty() && changed_nothing {
        let cause = "the host refused the agent's writes, and nothing changed; start it with permission to edit files";
        result.fail(Outcome::Refused, cause);
    }
}

fn open_input(path: &Path) -> Result<File> {
    ensure!(!path.is_dir(), "{} is a directory, and the input must be a file", path.display());
    File::open(path).with_context(|| format!("cannot read {}", path.display()))
}

/// What an error after the run must not lose.
fn account(run: &Run) -> String {
    format!("the run ended as {}, with its output in {}, but then", run.result.outcome, run.stdout.display())
}
