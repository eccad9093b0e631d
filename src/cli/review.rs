mod running;

use std::path::PathBuf;

use anyhow::{Context as _, Result, ensure};
use clap::Subcommand;

use super::check::Range;
use super::{Context, Report, environment, style};
use crate::git::Repo;
use crate::hosts::result::{self, RunResult};
use crate::model::{Change, text};
use crate::policy;
use crate::review::{self, COMMIT_STAGE, Decision, Gate, Name, Question, Recorded, ReviewVerdict, Subject, Vendors};

const VERDICT_LINES: usize = 20;

const EXAMPLES: &str = "\
Examples:
  guard review run --reviewer first -- gemini --output-format json
  guard review run --reviewer second --requested gpt-5 --by bot -- codex exec --json --model gpt-5 -
  guard review check --author-model claude-opus-4-1";

#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    #[command(subcommand)]
    action: Action,
}

#[derive(Subcommand)]
enum Action {
    /// Have a command review the change, and record its verdict
    Run(running::Args),
    /// Print the digest of the staged change, of these files, or of a branch
    Subject(Content),
    /// Record one reviewer's verdict on a subject
    Record(Record),
    /// Say whether the gate is open, and if not, why
    Check(Check),
}

#[derive(clap::Args)]
struct Content {
    /// Files or directories, as they are on disk [default: the staged change]
    #[arg(value_name = "PATH")]
    paths: Vec<PathBuf>,
    /// A whole branch: the net change from the merge base of A and B to B
    #[arg(long, value_name = "A..B", conflicts_with = "paths")]
    range: Option<String>,
}

#[derive(clap::Args)]
struct Step {
    /// The task that the content belongs to
    #[arg(long, value_name = "SLUG", default_value = "default")]
    task: Name,
    /// The step under review; commits need `commit`
    #[arg(long, default_value = COMMIT_STAGE)]
    stage: Name,
}

#[derive(clap::Args)]
struct Record {
    /// What `guard review subject` printed before the review began
    #[arg(long, value_name = "DIGEST")]
    subject: Subject,
    #[command(flatten)]
    step: Step,
    /// Who reviewed; each reviewer counts once
    #[arg(long, value_name = "NAME")]
    reviewer: Name,
    /// A pass expires, and a fail stands for that content
    #[arg(long, value_enum)]
    verdict: Decision,
    /// The model that answered, or `human`
    #[arg(long, required_unless_present = "result", conflicts_with = "result")]
    model: Option<Name>,
    /// The output of the reviewer's host, which says what model answered
    #[arg(long, value_name = "FILE")]
    result: Option<PathBuf>,
    /// The model that was asked for, so that a fallback is noticed
    #[arg(long, value_name = "MODEL")]
    requested: Option<Name>,
}

#[derive(clap::Args)]
struct Check {
    #[command(flatten)]
    step: Step,
    /// The model that wrote the content, or `human`
    #[arg(long, value_name = "MODEL")]
    author_model: Name,
    /// Use this policy, and not the repository's
    #[arg(long, value_name = "FILE")]
    config: Option<PathBuf>,
    #[command(flatten)]
    content: Content,
}

impl Args {
    pub fn run(self, context: &Context) -> Result<Report> {
        let repo = &Repo::current()?;
        match self.action {
            Action::Subject(files) => {
                files.subject(repo).map(|subject| Report::passed().field("subject", &subject).out(subject))
            }
            Action::Run(args) => args.run(repo, context),
            Action::Record(record) => record.run(repo, context),
            Action::Check(check) => check.run(repo, context),
        }
    }
}

impl Content {
    fn subject(&self, repo: &Repo) -> Result<Subject> {
        Subject::of(&self.changes(repo)?).context("there is no file to review; name at least one")
    }

    fn changes(&self, repo: &Repo) -> Result<Vec<Change>> {
        if let Some(written) = &self.range {
            let range = Range::resolve(repo, written)?;
            let changes = repo.changes_between(&range.base, &range.tip)?;
            ensure!(!changes.is_empty(), "`{written}` changes nothing, so there is nothing to review");
            return Ok(changes);
        } else if self.paths.is_empty() {
            let staged = repo.staged()?;
            ensure!(
                staged.unmerged.is_empty(),
                "the index has unresolved conflicts, so there is no change to review yet; resolve each, and `git add` it"
            );
            ensure!(!staged.changes.is_empty(), "nothing is staged; stage the change, or name the files");
            return Ok(staged.changes);
        }
        let paths = repo.path_arguments(&self.paths)?;
        let files = repo.files_against_head(&paths)?;
        for path in &paths {
            ensure!(files.iter().any(|file| path.contains(&file.path)), "{path} matches no file");
        }
        Ok(files)
    }
}

impl Record {
    fn run(self, repo: &Repo, context: &Context) -> Result<Report> {
        let run = self.result.as_deref().map(result::read_file).transpose()?;
        if let Some(run) = run.as_ref().filter(|run| !run.answered && self.verdict == Decision::Pass) {
            let cause = run.cause.as_deref().unwrap_or_default();
            let message = format!("the run ended as {} ({cause}), so it cannot pass anything", run.outcome);
            return Ok(not_recorded(Report::passed(), &message).field("outcome", run.outcome));
        }
        let verdict = ReviewVerdict {
            subject: self.subject,
            task: self.step.task,
            stage: self.step.stage,
            reviewer: self.reviewer,
            decision: self.verdict,
            model: self.model,
            requested: self.requested,
            time: context.now,
        };
        record(Report::passed(), repo, verdict, run.as_ref())
    }
}

/// The reviewer's `run` says which models were asked for and answered, where the verdict does not.
fn record(report: Report, repo: &Repo, mut verdict: ReviewVerdict, run: Option<&RunResult>) -> Result<Report> {
    verdict.requested = verdict.requested.or_else(|| run?.fell_back_from.as_ref()?.parse().ok());
    verdict.model = verdict.model.or_else(|| answering_model(run?, verdict.requested.as_ref()));
    let known = Vendors::new(&policy::in_force(repo)?[0].review.vendor_of)?;
    let vendor = verdict.model.as_ref().and_then(|model| known.of(model.as_str()));
    if review::record(repo, &verdict)? == Recorded::FailStands && verdict.decision == Decision::Pass {
        return Ok(not_recorded(report, &format!("{} has failed this content, and a fail stands", verdict.reviewer)));
    }
    Ok(recorded(report, &verdict, vendor))
}

/// Codex names a model only when it has put one in the place of the requested one.
fn answering_model(run: &RunResult, requested: Option<&Name>) -> Option<Name> {
    match run.models.last() {
        Some(model) => model.parse().ok(),
        None => requested.filter(|_| run.omits_model() && run.answered).cloned(),
    }
}

fn not_recorded(report: Report, reason: &str) -> Report {
    let line = format!("{} {}", style::bad("guard: not recorded:"), text::printable(reason));
    report.refusing().field("reason", reason).err(line)
}

fn recorded(report: Report, verdict: &ReviewVerdict, vendor: Option<&str>) -> Report {
    let report = report
        .field("subject", &verdict.subject)
        .field("reviewer", &verdict.reviewer)
        .field("verdict", verdict.decision)
        .field("model", &verdict.model)
        .field("vendor", vendor)
        .field("requested", &verdict.requested)
        .field("fallback", verdict.is_fallback())
        .out(format!("Recorded a {verdict}."));
    let doubt = match (&verdict.model, vendor) {
        (None, _) => {
            "the result does not name its model; for Codex give --requested, and otherwise `guard review record --model`"
        }
        (Some(_), None) => "its model is of no known vendor; correct it, or add it to review.vendor_of",
        (Some(_), Some(_)) => return report,
    };
    match verdict.decision {
        Decision::Pass => {
            report.err(format!("{} this pass will not count: {doubt}", style::doubtful("guard: warning:")))
        }
        Decision::Fail => report,
    }
}

impl Check {
    fn run(self, repo: &Repo, context: &Context) -> Result<Report> {
        let policies = match (&self.config, &self.content.range) {
            (Some(file), _) => vec![policy::from_file(repo, file)?],
            // A branch must not set the terms of its own review.
            (None, Some(range)) => vec![policy::at_commit(repo, &Range::resolve(repo, range)?.start)?],
            (None, None) => policy::in_force(repo)?,
        };
        let question = Question {
            subject: &self.content.subject(repo)?,
            is_change: self.content.paths.is_empty() || self.step.stage.as_str() == COMMIT_STAGE,
            task: Some(&self.step.task),
            stage: self.step.stage.as_str(),
            authors: &[self.author_model.as_str().to_owned()],
            max_age: review::parse_max_age(environment::review_max_age().as_deref())?,
            now: context.now,
        };
        let gates = policies.iter().map(|policy| review::check(repo, &policy.review, &question));
        let gates = gates.collect::<Result<Vec<_>>>()?;
        let strictest = gates.iter().min_by_key(|gate| (gate.is_open(), gate.max_age)).context("there is no policy")?;
        Ok(describe(strictest, question.subject))
    }
}

fn describe(gate: &Gate, subject: &Subject) -> Report {
    let report = Report::passed_if(gate.is_open())
        .field("subject", subject)
        .field("missing", &gate.missing)
        .field("passes", gate.passes)
        .field("vendors", &gate.vendors)
        .field("fails", gate.fails)
        .field("max_age_seconds", gate.max_age.as_secs())
        .field("verdicts", &gate.verdicts);
    let mut verdicts: Vec<_> = gate.verdicts.iter().take(VERDICT_LINES).map(|one| format!("    {one}")).collect();
    if gate.verdicts.len() > VERDICT_LINES {
        verdicts.push(format!("    and {} more", gate.verdicts.len() - VERDICT_LINES));
    }
    if gate.is_open() {
        return report.out(style::good("The review gate is open.")).out(verdicts.join("\n"));
    }
    let missing: Vec<_> = gate.missing.iter().map(|line| format!("  {}", text::printable(line))).collect();
    report.err(style::bad("guard: the review gate is shut")).err(missing.join("\n")).err(verdicts.join("\n"))
}
