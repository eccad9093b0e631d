use std::ffi::OsString;
use std::fs::{File, Metadata};
use std::io;
use std::os::fd::AsFd;
use std::path::PathBuf;

use anyhow::Result;
use jiff::SignedDuration;

use super::context::{Context, Format};
use super::report::Report;
use super::{pager, steps, style, verify};
use crate::git::Repo;
use crate::hosts::result::Outcome;
use crate::model::{AgentName, ObjectId, text, time};
use crate::platform::paths::guard_program;
use crate::platform::process::Interrupts;
use crate::task::run::{Audience, Echo, Finished, Order, Run};
use crate::task::traces::Left;
use crate::task::verify::{Task, Verification};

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

impl Args {
    pub fn run(self, context: &Context) -> Result<Report> {
        let repo = Repo::current()?;
        let order = self.order(context);
        let (finished, base, verification) =
            order.carry_out(&repo, &Terminal { order: &order, echoes: context.format != Format::Json })?;
        Ok(self.report(&repo, &finished, &base, verification.as_ref(), context))
    }

    fn order<'a>(&'a self, context: &'a Context) -> Order<'a> {
        Order {
            command: &self.command,
            agent: context.agent.as_ref(),
            timeout: self.timeout,
            log: self.log.as_deref(),
            task: self.task.as_deref(),
            base: self.base.as_deref(),
            stdin: self.stdin.as_deref(),
            started: context.now,
        }
    }

    /// This run again, held to the same base.
    fn retry(&self, agent: &AgentName, base: &ObjectId, context: &Context) -> String {
        let path = |flag: &str, path: &Option<PathBuf>| {
            path.as_ref().map(|path| format!(" --{flag} {}", text::path_word(path)))
        };
        let here = std::env::current_dir().unwrap_or_default();
        let options: String = [
            Some(format!(" -C {}", text::path_word(here))),
            Some(format!(" --agent={}", text::shell_word(agent.as_str()))),
            (context.format == Format::Json).then(|| " --format json".to_owned()),
            path("task", &self.task),
            Some(format!(" --base {}", base.short())),
            Some(format!(" --timeout {}s", self.timeout.as_secs().max(1))),
            path("log", &self.log),
            path("stdin", &self.stdin),
        ]
        .into_iter()
        .flatten()
        .collect();
        format!("{} run{options} -- {}", guard_program(), self.order(context).command_line())
    }

    /// Standard output is the agent's, so the text goes to standard error.
    fn report(
        &self,
        repo: &Repo,
        finished: &Finished,
        base: &ObjectId,
        verification: Option<&Verification>,
        context: &Context,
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
            .field("host", result.host)
            .field("models", &result.models)
            .field("fell_back_from", &result.fell_back_from);
        report = super::snapshot::with_left_out(report, &before.left_out);
        if let Some(error) = unrecorded {
            report = report.err(steps::warning("this run is not in the history", error));
        }
        if let Some(verification) = verification {
            report = verify::with_verdict(report, verification).field("base", base).err(verify::as_text(verification));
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
            let retry = self.retry(agent, base, context);
            report = report.err(format!("  retry: {}", style::command(&retry))).field("retry", retry);
        }
        report
    }
}

pub struct Terminal<'a> {
    pub order: &'a Order<'a>,
    /// Whether the command's output is passed on.
    pub echoes: bool,
}

impl Audience for Terminal<'_> {
    fn progress(&self) -> Box<dyn Fn(usize, usize)> {
        pager::progress()
    }

    fn while_running(&self, run: impl FnOnce([Echo; 2]) -> Result<Run>) -> Result<Run> {
        let spinner = verify::spinner();
        if !self.echoes {
            verify::show_step(&spinner, &format!("running {}", self.order.command[0].display()));
            return run([Box::new(io::sink()), Box::new(io::sink())]);
        }
        // `Stdout` would hold back an unfinished line.
        run([Box::new(File::from(io::stdout().as_fd().try_clone_to_owned()?)), Box::new(io::stderr())])
    }

    fn verify(&self, repo: &Repo, task: &Task, interrupts: &Interrupts) -> Result<Verification> {
        verify::verify_with_progress(repo, task, interrupts)
    }

    fn own_files(&self) -> Vec<Metadata> {
        verify::own_files(self.order.log)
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
