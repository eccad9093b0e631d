use std::ffi::OsString;
use std::fs::File;
use std::io;
use std::os::fd::AsFd;
use std::path::{Path, PathBuf};

use anyhow::{Context as _, Result, anyhow, ensure};
use jiff::{SignedDuration, Timestamp};

use super::{Context, Format, Report, style, verify};
use crate::git::Repo;
use crate::history::snapshot::{self, Description, Taken};
use crate::hosts::result::{Outcome, RunResult};
use crate::model::{AgentName, text, time};
use crate::ownership::claims::{self, Claims};
use crate::platform::process::{Ending, Interrupts};
use crate::task::run::{self, Echo, Job, Run};
use crate::task::verify::{Base, Contract, Task, Verification};

const EXAMPLES: &str = "\
Examples:
  guard run -- claude -p 'Fix the login test' --permission-mode acceptEdits --output-format json
  guard run --agent ui --task task.toml --stdin prompt.md -- codex exec --json -

Outcomes: ok, timeout, quota, api-error, failed, empty-output, cut-off, refused, zero-work.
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
    /// A contract to verify afterwards, against the state before the run
    #[arg(long, value_name = "TASK.toml")]
    task: Option<PathBuf>,
    /// The command's standard input [default: /dev/null]
    #[arg(long, value_name = "FILE")]
    stdin: Option<PathBuf>,
    /// The agent's command line, which no shell reads
    #[arg(last = true, required = true)]
    command: Vec<OsString>,
}

impl Args {
    pub fn run(self, context: &Context) -> Result<Report> {
        let repo = Repo::current()?;
        // Read now, so that the agent cannot loosen it.
        let contract = self.task.as_deref().map(|path| Contract::read(&repo, path)).transpose()?;
        let stdin = self.stdin.as_deref().map(open_input).transpose()?;
        let unnamed = || format!("run-{}", std::process::id()).parse().map_err(|cause| anyhow!("{cause}"));
        let agent: AgentName = context.agent.clone().map_or_else(unnamed, Ok)?;
        let earlier_claims = Claims::load(&repo, context.now)?;
        let reason = format!("before running {}", self.command[0].display());
        let snapshot = snapshot::take(&repo, &Description { reason, agent: Some(agent.clone()), time: context.now })?;
        let base = contract.as_ref().map(|_| Base::resolve(&repo, Some(snapshot.id.as_str()))).transpose()?;

        let interrupts = Interrupts::new()?;
        let run = self.supervise(&repo, &agent, stdin, context, &interrupts);
        let released = claims::release(&repo, &agent, Timestamp::now(), |claim| claim.since >= context.now);
        let mut run = run?;
        released.with_context(|| account(&run))?;
        weigh_refusals(&repo, &agent, &snapshot, &mut run.result).with_context(|| account(&run))?;

        let mut verification = None;
        if let Some((contract, base)) = contract.zip(base).filter(|_| !matches!(run.ending, Ending::Interrupted(_))) {
            // An agent that finished meanwhile has left its changes, but not its claims.
            let mut claims = Claims::load(&repo, Timestamp::now())?;
            claims.all.extend(earlier_claims.all);
            let task = Task {
                contract: &contract,
                base: &base,
                agent: Some(&agent),
                claims: &claims,
                result: Some(&run.result),
                report: None,
                own_files: verify::own_files(&self.log),
            };
            verification =
                Some(verify::verify_with_progress(&repo, &task, &interrupts).with_context(|| account(&run))?);
        }
        match run.lost_output.take() {
            Some(error) => Err(error.context(account(&run))),
            None => Ok(report(&run, &agent, &snapshot, verification.as_ref())),
        }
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
}

/// An agent that was refused one write may have found another way, so the repository decides.
fn weigh_refusals(repo: &Repo, agent: &AgentName, before: &Taken, result: &mut RunResult) -> Result<()> {
    let description = Description { reason: "after a run".into(), agent: Some(agent.clone()), time: Timestamp::now() };
    if !result.refused_writes.is_empty() && snapshot::take(repo, &description)?.id == before.id {
        let cause = "the host refused the agent's writes, and nothing changed; start it with permission to edit files";
        result.fail(Outcome::Refused, cause);
    }
    Ok(())
}

fn open_input(path: &Path) -> Result<File> {
    ensure!(!path.is_dir(), "{} is a directory", path.display());
    File::open(path).with_context(|| format!("cannot read {}", path.display()))
}

/// What an error after the run must not lose.
fn account(run: &Run) -> String {
    format!("the run ended as {}, with its output in {}, but then", run.result.outcome, run.stdout.display())
}

/// Standard output is the agent's, so the text goes to standard error.
fn report(run: &Run, agent: &AgentName, snapshot: &Taken, verification: Option<&Verification>) -> Report {
    let Run { result, ending, stdout, stderr, .. } = run;
    let report = Report::passed_if(verification.map_or(result.outcome == Outcome::Ok, |it| it.verdict.is_accepted()));
    let report =
        report.field("outcome", result.outcome).field("cause", &result.cause).field("exit_code", ending.code());
    let report = report.field("output", stdout.to_string_lossy()).field("stderr", stderr.to_string_lossy());
    let report = report.field("agent", agent).field("snapshot", &snapshot.id).field("left_out", &snapshot.left_out);
    let report = report.field("host", result.host).field("models", &result.models);
    let report = report.field("fell_back_from", &result.fell_back_from);
    let report = report.err(super::snapshot::left_out_warning(&snapshot.left_out));
    let kept = text::printable(stdout.parent().unwrap_or(stdout).as_os_str().as_encoded_bytes());
    let traces = format!("  output: {kept}/\n  snapshot before the run: {}", snapshot.id.short());
    match (verification, &result.cause) {
        (Some(verification), _) => {
            let report = verify::with_verdict(report, verification).err(verify::as_text(verification));
            if verification.verdict.is_accepted() { report } else { report.err(traces) }
        }
        (None, Some(cause)) => {
            let label = style::bad(format!("guard: {}:", result.outcome));
            report.err(format!("{label} {}", text::printable(cause))).err(traces)
        }
        (None, None) => report,
    }
}
