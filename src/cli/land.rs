use anyhow::{Context as _, Result, ensure};
use serde_json::{Value, json};

use super::{Context, Report, findings, steps, style, trying, verify};
use crate::arguments::{CheckScope, Land};
use crate::checkout::Trial;
use crate::commit_check::{Approvals, Check};
use crate::git::Repo;
use crate::history::short_name;
use crate::land::{self, Branch, Held, How, Landed, Landing, Order, Range, Removed};
use crate::model::{Finding, RepoPath, text};

const OUTPUT_LINES: usize = 20;
const LINE_WIDTH: usize = 300;

/// What became of one branch.
struct Row<'a> {
    branch: &'a Branch,
    outcome: Result<Landed, Held>,
    removal: Option<Result<Removed>>,
}

/// What the messages are about.
struct Setting<'a> {
    args: &'a Land,
    target: String,
}

pub fn run(args: &Land, context: &Context) -> Result<Report> {
    let repo = Repo::current()?;
    ensure!(args.test.as_ref().is_none_or(|line| !line.trim().is_empty()), "the command after --test is empty");
    let spinner = verify::spinner();
    let order = Order {
        test: args.test.as_deref(),
        is_dry_run: args.dry_run,
        actor: steps::actor(context),
        judge: &|range| judge(args, context, &repo, range),
        progress: &|step| verify::show_step(&spinner, step),
    };
    let mut landing = Landing::begin(&repo, &order)?;
    let branches = land::choose(&repo, &landing.target, &args.branches)?;
    let mut rows = Vec::new();
    let failure = land_all(&repo, &mut landing, &branches, &mut rows).err();
    for row in rows.iter_mut().filter(|row| args.remove && !args.dry_run && row.outcome.is_ok()) {
        verify::show_step(&spinner, &format!("removing {}", row.branch.name));
        row.removal = Some(land::remove(&landing, row.branch));
    }
    spinner.finish_and_clear();

    let setting = Setting { args, target: short_name(&landing.target) };
    let is_all_done = rows.iter().all(|row| row.outcome.is_ok() && !matches!(row.removal, Some(Err(_))));
    let mut report = failure.as_ref().map_or_else(|| Report::passed_if(is_all_done), Report::failed);
    for row in &rows {
        report = report.err(setting.details(row));
    }
    let has_failed =
        rows.iter().any(|row| matches!(row.outcome, Err(Held::Test { .. } | Held::TargetFails(_) | Held::Hook(..))));
    report = report.err(trying::describe_ignored(&landing.left_out(), has_failed));
    if let Some(error) = &landing.unrecorded {
        report = report.err(steps::warning("this landing is not in the history", error));
    }
    if branches.is_empty() {
        report = report.out("Nothing to land: no other worktree has a branch with commits of its own.");
    }
    if let Some(step) = landing.step {
        report = report.out(format!(
            "This is step {step}. To take it back: {}",
            style::command(format!("guard undo --commits {step}"))
        ));
    }
    let width = rows.iter().map(|row| text::printable(&row.branch.name).chars().count()).max().unwrap_or_default();
    for row in &rows {
        report = report.out(format!("{:width$}  {}", text::printable(&row.branch.name), setting.summary(row)));
    }
    Ok(report
        .field("step", landing.step)
        .field("branches", rows.iter().map(|row| setting.as_json(row)).collect::<Vec<_>>()))
}

/// After an error, `rows` has what was done until then.
fn land_all<'b>(repo: &Repo, landing: &mut Landing, branches: &'b [Branch], rows: &mut Vec<Row<'b>>) -> Result<()> {
    let mut land = |branch: &'b Branch| {
        let mut outcome = landing.land(branch).with_context(|| format!("cannot land {}", branch.name))?;
        if let Err(Held::Findings(all)) = &mut outcome {
            for finding in all {
                fit_to_branch(finding, repo, branch);
            }
        }
        anyhow::Ok(Row { branch, outcome, removal: None })
    };
    for branch in branches {
        rows.push(land(branch)?);
    }
    // A branch that passed has mended the target for those before it.
    let has_passed = |row: &Row| row.outcome.as_ref().is_ok_and(|landed| landed.how != How::AlreadyThere);
    let last = rows.iter().rposition(has_passed).unwrap_or_default();
    for row in rows[..last].iter_mut().filter(|row| matches!(row.outcome, Err(Held::TargetFails(_)))) {
        *row = land(row.branch)?;
    }
    Ok(())
}

/// As `guard check --range` does.
fn judge(args: &Land, context: &Context, repo: &Repo, range: &Range) -> Result<Vec<Finding>> {
    let scope =
        CheckScope { expect: args.expect.clone(), expect_delete: args.expect_delete.clone(), ..Default::default() };
    // What is declared for one branch must not hold another back.
    let check = Check {
        named: repo.paths_between(range.base, range.tip)?.into_iter().collect(),
        exhaustive: false,
        gates_range: range.needs_review,
        ..scope.prepare(context, repo, Some(range.target))?
    };
    Ok(check.range(repo, range.base, range.tip, &Approvals::default())?.findings)
}

/// A range's fix runs only where the branch is checked out.
fn fit_to_branch(finding: &mut Finding, repo: &Repo, branch: &Branch) {
    let there = branch.worktree.as_ref().filter(|_| finding.fix.contains(branch.tip.short()));
    let fix = there.map(|worktree| finding.fix.replacen(&repo.guard_command(), &worktree.guard_command(), 1));
    finding.fix = fix.unwrap_or_default();
}

impl Held {
    fn reason(&self) -> &'static str {
        match self {
            Self::Conflict(_) => "conflict",
            Self::Findings(_) => "findings",
            Self::Hook(..) => "hook",
            Self::Busy(_) => "busy",
            Self::Test { .. } => "test",
            Self::TargetFails(_) => "target-fails",
            Self::Uncommitted(..) => "uncommitted",
            Self::InTheWay(..) => "in-the-way",
        }
    }

    fn paths(&self) -> Vec<RepoPath> {
        match self {
            Self::Conflict(paths) | Self::Uncommitted(paths, _) | Self::InTheWay(paths, _) => paths.clone(),
            Self::Findings(all) => {
                all.iter().filter(|found| found.refuses()).flat_map(|found| found.paths.clone()).collect()
            }
            _ => Vec::new(),
        }
    }

    fn output(&self) -> Vec<String> {
        let (Self::Hook(_, Trial { output, .. })
        | Self::Test { trial: Trial { output, .. }, .. }
        | Self::TargetFails(Trial { output, .. })) = self
        else {
            return Vec::new();
        };
        output.last_lines(OUTPUT_LINES).iter().map(|line| text::abridged(line, LINE_WIDTH)).collect()
    }
}

impl Row<'_> {
    fn findings(&self) -> &[Finding] {
        match &self.outcome {
            Ok(Landed { warnings: all, .. }) | Err(Held::Findings(all)) => all,
            Err(_) => &[],
        }
    }

    fn kept_both(&self) -> &[RepoPath] {
        match &self.outcome {
            Ok(Landed { kept_both, .. }) | Err(Held::Test { kept_both, .. }) => kept_both,
            Err(_) => &[],
        }
    }
}

impl Setting<'_> {
    fn cause(&self, held: &Held) -> String {
        let (target, files) = (&self.target, trying::few(&held.paths()));
        match held {
            Held::Conflict(_) => format!("it conflicts with {target} in {files}"),
            Held::Findings(_) => format!("the check refuses {}", if files.is_empty() { "it" } else { &files }),
            Held::Hook(name, trial) => format!("the {name} hook {}", trial.ending),
            Held::Test { passes_alone: true, .. } => {
                format!("the test passes on it alone, and fails once it is merged with {target}")
            }
            Held::Test { .. } => "the test fails on it, even alone".to_owned(),
            Held::TargetFails(_) => format!("the test fails on {target}, even without it"),
            Held::Busy(why) | Held::Uncommitted(_, Some(why)) | Held::InTheWay(_, Some(why)) => text::printable(why),
            Held::Uncommitted(..) => format!("its worktree has uncommitted work in {files}"),
            Held::InTheWay(..) => format!("it would overwrite uncommitted or ignored work here, in {files}"),
        }
    }

    /// Written so that it can be the next prompt of the branch's agent.
    fn advice(&self, branch: &Branch, held: &Held) -> String {
        let merge = format!("`git merge {}`", text::shell_word(&self.target));
        let there = match &branch.worktree {
            Some(worktree) => format!("In {}", steps::shown(worktree.root())),
            None => format!("On {}", branch.name),
        };
        let test = self.args.test.as_deref().unwrap_or_default();
        match held {
            Held::Conflict(_) if self.args.test.is_none() => {
                format!(
                    "{there}, run {merge}, resolve the conflicts and commit. Or add --test COMMAND, with which edits that only touch are both kept."
                )
            }
            Held::Conflict(_) => format!("{there}, run {merge}, resolve the conflicts and commit."),
            Held::Test { passes_alone: true, .. } => format!("{there}, run {merge}, make `{test}` pass, and commit."),
            Held::Test { .. } => format!("{there}, make `{test}` pass, and commit."),
            Held::Hook(name, _) if name.ends_with("-msg") => {
                format!("It refused the merge's message. {there}, run {merge} with a message that the hook accepts.")
            }
            Held::Hook(..) => format!("{there}, run {merge}, mend what the hook objects to, and commit."),
            Held::TargetFails(_) => format!("Make `{test}` pass on {} first.", self.target),
            Held::Uncommitted(..) => "Land it once the work there is finished and committed.".to_owned(),
            Held::InTheWay(_, None) => "First commit that work, or move it away if git ignores it.".to_owned(),
            Held::Findings(_) => {
                format!(
                    "{there}, mend what follows, and commit. Only a person may merge what cannot be declared, with git."
                )
            }
            Held::Busy(_) | Held::InTheWay(..) => String::new(),
        }
    }

    /// Empty where the summary says all.
    fn details(&self, row: &Row) -> String {
        let name = text::printable(&row.branch.name);
        let mut lines = Vec::new();
        if let Err(held) = &row.outcome {
            lines.push(format!("{} {}", style::bad(format!("guard: {name} is held:")), self.cause(held)));
            lines.extend(
                held.output().iter().map(|line| format!("  | {}", text::printable(line.replace('\t', "    ")))),
            );
            if !row.kept_both().is_empty() {
                lines.push(format!("  That merge kept the edits of both sides in {}.", trying::few(row.kept_both())));
            }
            lines.push(format!("  {}", text::printable(self.advice(row.branch, held))));
        } else if !row.findings().is_empty() {
            lines.push(style::doubtful(format!("guard: on {name}:")));
        }
        lines.push(findings::as_text(row.findings()));
        lines.retain(|line| !line.trim().is_empty());
        lines.iter().flat_map(|line| [line.as_str(), "\n"]).chain(lines.first().map(|_| "\n")).collect()
    }

    fn summary(&self, row: &Row) -> String {
        let landed = match &row.outcome {
            Ok(landed) => landed,
            Err(held) => return format!("{}: {}", style::bad("held"), self.cause(held)),
        };
        let mut line = match landed.how {
            How::AlreadyThere => format!("{} in {}", style::good("already"), self.target),
            _ if self.args.dry_run => style::good("would land"),
            How::FastForward => format!("{} by fast-forward", style::good("landed")),
            How::Merge => format!("{} by a merge", style::good("landed")),
        };
        if !landed.kept_both.is_empty() {
            line = format!("{line}, with both sides' edits in {}", trying::few(&landed.kept_both));
        }
        if !landed.changed_by_hooks.is_empty() {
            line = format!("{line}, with a hook's changes in {}", trying::few(&landed.changed_by_hooks));
        }
        match &row.removal {
            None => line,
            Some(Ok(Removed { snapshot: None })) => line + "; removed",
            Some(Ok(Removed { snapshot: Some(id) })) => {
                format!("{line}; removed, with its ignored files in snapshot {id}")
            }
            Some(Err(why)) => format!("{line}; {}: {}", style::bad("not removed"), text::printable(format!("{why:#}"))),
        }
    }

    fn as_json(&self, row: &Row) -> Value {
        let mut object = json!({
            "branch": row.branch.name,
            "landed": row.outcome.is_ok(),
            "kept_both": row.kept_both(),
            "findings": row.findings(),
            "removed": matches!(row.removal, Some(Ok(_))),
        });
        match &row.outcome {
            Ok(landed) => object["commit"] = json!((!self.args.dry_run).then_some(&landed.commit)),
            Err(held) => {
                object["reason"] = json!(held.reason());
                object["paths"] = json!(held.paths());
                object["message"] =
                    json!(format!("{}. {}", self.cause(held), self.advice(row.branch, held)).trim_end());
                object["output"] = json!(held.output());
            }
        }
        match &row.removal {
            Some(Ok(Removed { snapshot })) => object["snapshot"] = json!(snapshot),
            Some(Err(why)) => object["message"] = json!(format!("not removed: {why:#}")),
            None => {}
        }
        object
    }
}
