use std::ffi::OsString;
use std::fs::File;
use std::io;
use std::os::fd::AsFd;
use std::path::{Path, PathBuf};

use anyhow::{Context as _, Result, ensure};
use jiff::{SignedDuration, Timestamp};

use super::context::{Context, Format};
use super::report::Report;
use super::{pager, steps, style, verify};
use crate::git::Repo;
use crate::history::Failure;
use crate::history::History;
use crate::history::snapshot::{self, Description, Kind, Taken};
use crate::hosts::result::Outcome;
use crate::model::{AgentName, ObjectId, text, time};
use crate::ownership::claims::{self, Claims};
use crate::platform::paths::guard_program;
use crate::platform::process::{Ending, Interrupts};
use crate::task::run::{self, Echo, Job, Run};
use crate::task::traces::{self, Left, Recording};
use crate::task::verify::{Base, Contract, Task, Verification, is_among};
use crate::{log, policy, review};

const EXAMPLES: &str = "\
Examples:
  guard run -- claude -p 'Fix the login test' --permission-mode acceptEdits --output-format json
  guard run --agent ui --task task.toml --stdin prompt.md -- codex exec --json -

Outcomes: ok, changed-tree, timeout, quota, api-error, failed, empty-output, cut-off, refused, zero-work.
Only ok exits with 0. With --task, the verdict decides instead.";

#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    /// End the command, and all that it started, after this long
    #[arg(long, value_name = "DURATION", default_value = "30m", value_parser = time::parse_duration)]
    timeout: SignedDuration,
    /// The host's log, searched for a quota message if the run fails or says nothing
    #[arg(long, value_name = "FILE")]
    log: Option<PathBuf>,
    /// A contract to verify afterwards
    #[arg(long, value_name = "TASK.toml")]
    task: Option<PathBuf>,
    /// The state from which the task started, so that a retry answers for the first try too [default: this run's]
    #[arg(long, value_name = "REV|SNAPSHOT", requires = "task")]
    base: Option<String>,
    /// The command's standard input [default: /dev/null]
    #[arg(long, value_name = "FILE")]
    stdin: Option<PathBuf>,
    /// The agent's command line, which no shell reads
    #[arg(last = true, required = true)]
    command: Vec<OsString>,
}

/// A run that is over, with the state on either side of it.
struct Finished {
    agent: AgentName,
    run: Run,
    before: Taken,
    after: ObjectId,
    /// What a verifier should have left alone.
    left: Left,
    /// Why the history does not have it.
    unrecorded: Option<anyhow::Error>,
}

impl Args {
    pub fn run(self, context: &Context) -> Result<Report> {
        let repo = Repo::current()?;
        // Read now, so that the agent cannot loosen them.
        let contract = self.task.as_deref().map(|path| Contract::read(&repo, path)).transpose()?;
        let settings = policy::Settings::of(&repo);
        let policies = settings.readable()?;
        let given_base = self.base.as_deref().map(|revision| Base::resolve(&repo, Some(revision))).transpose()?;
        let agent = self.agent(&repo, context, given_base.as_ref());
        let is_verifier = policies.iter().any(|policy| policy.is_verifier(&agent));
        let mut claims = Claims::load(&repo, context.now)?;

        let interrupts = Interrupts::new()?;
        let (mut finished, own_base) = self.record(&repo, agent, context, &interrupts)?;
        let Finished { agent, run, before, after, .. } = &finished;
        // Without this note, the review gate asks who the author is.
        let _ = review::note_run(&repo, policies, agent, &run.result, [&before.id, after], context.now);
        let base = given_base.unwrap_or(own_base);
        let mut judge = || {
            let Finished { agent, run, before, after, left, .. } = &mut finished;
            if is_verifier {
                let own_files = verify::own_files(&self.log);
                let is_expected = |path: &_| {
                    is_among(&repo, path, &own_files)
                        || contract.iter().flat_map(Contract::files).any(|file| file == path)
                };
                *left = traces::left_different(&repo, agent, [&before.id, after], context.now, is_expected)?;
            }
            weigh(run, left, before.id == *after);
            let Some(contract) = contract.as_ref().filter(|_| !matches!(run.ending, Ending::Interrupted(_))) else {
                return Ok(None);
            };
            // An agent that finished meanwhile has left its changes, but not its claims.
            let mut now = Claims::load(&repo, Timestamp::now())?;
            now.all.append(&mut claims.all);
            let (agent, own_files) = (Some(&*agent), verify::own_files(&self.log));
            let result = Some(&run.result);
            let task =
                Task { contract, base: &base, agent, author: agent, claims: &now, result, report: None, own_files };
            verify::verify_with_progress(&repo, &task, &interrupts).map(Some)
        };
        let verification = judge();
        // The caller must hear how the run ended even if the log cannot.
        let _ = log::append(&repo, self.event(&finished, verification.as_ref().ok().and_then(Option::as_ref)));
        let verification = verification.and_then(|it| finished.run.lost_output.take().map_or(Ok(it), Err));
        let verification = verification.with_context(|| account(&finished.run))?;
        Ok(self.report(&repo, &finished, &base, verification.as_ref(), context.format))
    }

    /// With no name given, a retry is the agent whose run took its base.
    fn agent(&self, repo: &Repo, context: &Context, base: Option<&Base>) -> AgentName {
        let first_try = || {
            let (base, task) = (base?.commit.as_ref()?, self.task_name());
            // Runs that start from the same state have the same base.
            let runs = log::read(repo)
                .ok()?
                .into_iter()
                .filter(|event| event.run.as_ref().is_some_and(|run| run.snapshot == *base));
            runs.max_by_key(|event| event.run.as_ref().is_some_and(|run| run.task == task))?.agent
        };
        let known = context.agent.clone().or_else(first_try).or_else(|| base?.taken_by.clone());
        known.unwrap_or_else(AgentName::for_unnamed_run)
    }

    fn task_name(&self) -> Option<String> {
        self.task.as_ref().map(|task| task.canonicalize().unwrap_or_else(|_| task.clone()).display().to_string())
    }

    fn command_line(&self) -> String {
        text::shell_words(self.command.iter().map(|word| word.as_encoded_bytes()))
    }

    /// Runs the command as one call of the history, between two snapshots. Also returns the first as a base.
    fn record(
        &self,
        repo: &Repo,
        agent: AgentName,
        context: &Context,
        interrupts: &Interrupts,
    ) -> Result<(Finished, Base)> {
        let stdin = self.stdin.as_deref().map(open_input).transpose()?;
        let take = |kind, when: &str| {
            let reason = format!("{when} running {}", self.command[0].display());
            let description = Description { reason, agent: Some(agent.clone()), time: Timestamp::now() };
            snapshot::take_as(kind, repo, &description, &[], &|_| false)
        };
        let before = take(Kind::BeforeLoss, "before")?;
        let base = Base::of_this_run(repo, &before.id)?;
        let history = History::begin(repo, None).map(|history| history.map(|it| it.with_progress(pager::progress())));
        let recording = history.and_then(|history| Recording::begin(history, &agent, self.command_line()));

        let run = self.supervise(repo, &agent, stdin, context, interrupts);
        let unrecorded = recording.and_then(|it| it.map_or(Ok(()), |it| it.end(repo, &agent))).err();
        let released = claims::release(repo, &agent, Timestamp::now(), |claim| claim.since >= context.now);
        let run = run?;
        let after = released.and_then(|_| take(Kind::Routine, "after")).with_context(|| account(&run))?.id;
        if let Some(error) = &unrecorded {
            Failure::of(repo).note(error);
        }
        Ok((Finished { agent, run, before, after, left: Left::default(), unrecorded }, base))
    }

    fn supervise(
        &self,
        repo: &Repo,
        agent: &AgentName,
        stdin: Option<File>,
        context: &Context,
        interrupts: &Interrupts,
    ) -> Result<Run> {
        let spinner = verify::spinner();
        let echo: [Echo; 2] = if context.format == Format::Json {
            verify::show_step(&spinner, &format!("running {}", self.command[0].display()));
            [Box::new(io::sink()), Box::new(io::sink())]
        } else {
            // `Stdout` would hold back an unfinished line.
            [Box::new(File::from(io::stdout().as_fd().try_clone_to_owned()?)), Box::new(io::stderr())]
        };
        let (command, log, timeout) = (&self.command, self.log.as_deref(), self.timeout);
        run::supervise(repo, Job { command, agent, stdin, log, timeout, started: context.now, echo }, interrupts)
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

    /// This run again, held to the same base.
    fn retry(&self, agent: &AgentName, base: &Base, format: Format) -> String {
        let path = |flag: &str, path: &Option<PathBuf>| {
            path.as_ref().map(|path| format!(" --{flag} {}", text::path_word(path)))
        };
        let here = std::env::current_dir().unwrap_or_default();
        let options: String = [
            Some(format!(" -C {}", text::path_word(here))),
            Some(format!(" --agent={}", text::shell_word(agent.as_str()))),
            (format == Format::Json).then(|| " --format json".to_owned()),
            path("task", &self.task),
            base.commit.as_ref().map(|commit| format!(" --base {}", commit.short())),
            Some(format!(" --timeout {}s", self.timeout.as_secs().max(1))),
            path("log", &self.log),
            path("stdin", &self.stdin),
        ]
        .into_iter()
        .flatten()
        .collect();
        format!("{} run{options} -- {}", guard_program(), self.command_line())
    }

    /// Standard output is the agent's, so the text goes to standard error.
    fn report(
        &self,
        repo: &Repo,
        finished: &Finished,
        base: &Base,
        verification: Option<&Verification>,
        format: Format,
    ) -> Report {
        let Finished { agent, run: Run { result, ending, stdout, stderr, .. }, before, after, left, unrecorded } =
            finished;
        let is_passed = verification.map_or(result.outcome == Outcome::Ok, |it| it.verdict.is_accepted());
        let mut report = Report::passed_if(is_passed)
            .field("outcome", result.outcome)
            .field("cause", &result.cause)
            .field("exit_code", ending.code())
            .field("output", stdout.to_string_lossy())
            .field("stderr", stderr.to_string_lossy())
            .field("agent", agent)
            .field("snapshot", &before.id)
            .field("end_snapshot", after)
            .field("left_out", &before.left_out)
            .field("host", result.host)
            .field("models", &result.models)
            .field("fell_back_from", &result.fell_back_from)
            .err(super::snapshot::left_out_warning(&before.left_out));
        if let Some(error) = unrecorded {
            report = report.err(steps::warning("this run is not in the history", error));
        }
        if let Some(verification) = verification {
            report = verify::with_verdict(report, verification)
                .field("base", &base.commit)
                .err(verify::as_text(verification));
        } else if let Some(cause) = &result.cause {
            report =
                report.err(format!("{} {}", style::bad(format!("guard: {}:", result.outcome)), text::printable(cause)));
        }
        if !left.paths.is_empty() {
            let undo = undo(repo, left, &before.id);
            report = report.field("changed", &left.paths).err(steps::listed(&left.paths));
            report = report.err(format!("  undo: {}", style::command(&undo))).field("undo", undo);
        }
        if !is_passed {
            let kept = steps::shown(stdout.parent().unwrap_or(stdout));
            report = report.err(format!("  output: {kept}/\n  snapshot before the run: {}", before.id.short()));
        }
        if verification.is_some() && !is_passed {
            let retry = self.retry(agent, base, format);
            report = report.err(format!("  retry: {}", style::command(&retry))).field("retry", retry);
        }
        report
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

/// By the history where it has the steps, and else from the snapshot.
fn undo(repo: &Repo, Left { paths, steps: ids }: &Left, before: &ObjectId) -> String {
    let how = if ids.is_empty() {
        format!("restore --from {}", before.short())
    } else {
        format!("undo {}", ids.iter().map(ToString::to_string).collect::<Vec<_>>().join(" "))
    };
    repo.guard_on(&how, paths)
}

fn open_input(path: &Path) -> Result<File> {
    ensure!(!path.is_dir(), "{} is a directory, and the input must be a file", path.display());
    File::open(path).with_context(|| format!("cannot read {}", path.display()))
}

/// What an error after the run must not lose.
fn account(run: &Run) -> String {
    format!("the run ended as {}, with its output in {}, but then", run.result.outcome, run.stdout.display())
}
