use std::fs::{File, Metadata};
use std::io;
use std::os::fd::AsFd;
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::Result;
use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};

use super::{Context, Report, style};
use crate::git::Repo;
use crate::hosts::result;
use crate::model::text;
use crate::ownership::claims::Claims;
use crate::platform::process::Interrupts;
use crate::task::verify::{self, AgentReport, Base, Check, Contract, Task, TaskVerdict, Verification};

const LEFTOVER_LINES: usize = 100;
const LINE_WIDTH: usize = 300;

const EXAMPLES: &str = r#"A contract:
  scope = ["src/screens/"]                 # changes elsewhere fail
  must_change = ["src/screens/home.tsx"]
  [[absent]]
  pattern = "TODO"
  in = ["src/screens/"]
  [[command]]
  run = "npm test"
  fails_without = ["src/screens/"]         # and it must fail without these changes

Examples:
  guard verify task.toml                   Judge the uncommitted work
  guard verify task.toml --base "$before" --result out.json
                                           Judge the work since before=$(guard snapshot), and how the run ended"#;

#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    /// The contract
    #[arg(value_name = "TASK.toml")]
    contract: PathBuf,
    /// The state from which the task started [default: HEAD]
    #[arg(long, value_name = "REV|SNAPSHOT")]
    base: Option<String>,
    /// What the agent's host printed: Claude Code, one of its subagents, Codex or Gemini CLI
    #[arg(long, value_name = "FILE")]
    result: Option<PathBuf>,
    /// The agent's own account, as JSON, to be tested claim by claim
    #[arg(long, value_name = "FILE")]
    report: Option<PathBuf>,
}

impl Args {
    pub fn run(self, context: &Context) -> Result<Report> {
        let repo = Repo::current()?;
        let contract = Contract::read(&repo, &self.contract)?;
        let base = Base::resolve(&repo, self.base.as_deref())?;
        let result = self.result.as_deref().map(result::read_file).transpose()?;
        let account = self.report.as_deref().map(AgentReport::read).transpose()?;
        let task = Task {
            contract: &contract,
            base: &base,
            agent: context.agent.as_ref(),
            // An orchestrator has a name in its environment too.
            author: context.chosen_agent.as_ref(),
            claims: &Claims::load(&repo, context.now)?,
            result: result.as_ref(),
            report: account.as_ref(),
            own_files: own_files(self.result.iter().chain(&self.report)),
        };
        let verification = verify_with_progress(&repo, &task, &Interrupts::new()?)?;
        let report = with_verdict(Report::passed_if(verification.verdict.is_accepted()), &verification);
        Ok(report.field("base", &base.id).field("run", &result).out(as_text(&verification)))
    }
}

/// These files, and those that guard's own output is redirected to.
pub fn own_files(files: impl IntoIterator<Item: AsRef<Path>>) -> Vec<Metadata> {
    let streams = [io::stdout().as_fd().try_clone_to_owned(), io::stderr().as_fd().try_clone_to_owned()];
    let streams = streams.into_iter().flatten().map(|stream| File::from(stream).metadata());
    files.into_iter().map(|path| path.as_ref().metadata()).chain(streams).flatten().collect()
}

/// Draws only on a terminal, and leaves no trace.
pub fn spinner() -> ProgressBar {
    let style = ProgressStyle::with_template("{spinner} {elapsed:>3} {wide_msg}").expect("the template is valid");
    ProgressBar::new_spinner().with_style(style).with_finish(ProgressFinish::AndClear)
}

pub fn show_step(spinner: &ProgressBar, step: &str) {
    spinner.reset_elapsed();
    spinner.set_message(text::printable(step));
    spinner.enable_steady_tick(Duration::from_millis(100));
}

pub fn verify_with_progress(repo: &Repo, task: &Task, interrupts: &Interrupts) -> Result<Verification> {
    let spinner = spinner();
    let mut verification = verify::verify(repo, task, interrupts, &|step| show_step(&spinner, step))?;
    for line in verification.checks.iter_mut().flat_map(|check| &mut check.output) {
        *line = text::abridged(line, LINE_WIDTH);
    }
    Ok(verification)
}

pub fn with_verdict(report: Report, Verification { verdict, checks }: &Verification) -> Report {
    report.field("verdict", verdict).field("next", verdict.next()).field("checks", checks)
}

/// Written so that it can be an agent's next prompt.
pub fn as_text(Verification { verdict, checks }: &Verification) -> String {
    let (meaning, advice) = match verdict {
        TaskVerdict::FalseBlock => ("the reason given for stopping is untrue", "the task can go on"),
        TaskVerdict::Blocked => ("the agent cannot go on", "clear the obstacle, then run the task again"),
        TaskVerdict::NotWritten => ("the answer is in the chat, not on disk", "have the agent write the file"),
        TaskVerdict::NoWork => ("nothing has changed since the base", "there is no work to keep"),
        TaskVerdict::FalseClaim => ("the report disagrees with the repository", "do the work or correct the report"),
        TaskVerdict::Incomplete => ("the contract does not hold yet", "finish what is listed above"),
        TaskVerdict::DoneDespiteError => ("the contract holds, though the run failed", "do not pay for the work again"),
        TaskVerdict::Done => return format!("{} the contract holds", style::good("done:")),
    };
    let label = format!("{verdict}:");
    let label = if verdict.is_accepted() { style::good(label) } else { style::bad(label) };
    let mut lines = vec![format!("{label} {meaning}")];
    lines.extend(checks.iter().filter(|check| !check.ok).flat_map(check_lines));
    lines.push(format!("{} {} ({advice})", style::strong("next:"), verdict.next()));
    lines.join("\n")
}

fn check_lines(check: &Check) -> Vec<String> {
    let subject = match check.subject.trim() {
        "" => String::new(),
        subject => format!(" `{}`", text::printable(text::abridged(subject, LINE_WIDTH))),
    };
    let mut lines = vec![format!("  {}{subject}: {}", style::strong(check.kind), text::printable(&check.message))];
    lines.extend(check.leftovers.iter().take(LEFTOVER_LINES).map(|leftover| format!("    {leftover}")));
    if check.leftovers.len() > LEFTOVER_LINES {
        lines.push("    and more, which --format json lists".to_owned());
    }
    lines.extend(check.output.iter().map(|line| format!("    | {}", text::printable(line.replace('\t', "    ")))));
    lines
}
