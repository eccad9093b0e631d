use anyhow::Result;
use bytesize::ByteSize;
use jiff::SignedDuration;

use super::{Context, Report, environment, style};
use crate::git::Repo;
use crate::install::{self, Diagnosis, Issue, Surroundings};
use crate::model::{text, time};
use crate::platform::paths::find_program;

#[derive(clap::Args)]
pub struct Args {}

impl Args {
    #[expect(clippy::unused_self, reason = "every subcommand is run alike")]
    pub fn run(self, context: &Context) -> Result<Report> {
        let repo = Repo::current()?;
        let mut diagnosis = install::diagnose_fully(&repo, &surroundings(&repo), context.now)?;
        if environment::override_reason().is_some() {
            diagnosis.fail(Issue::new("GUARD_OVERRIDE is set, so every commit passes", "unset GUARD_OVERRIDE"));
        }
        let calls = diagnosis.hosts.iter().filter_map(|one| {
            let age = time::rounded(context.now.duration_since(one.last_called?).max(SignedDuration::ZERO));
            Some(format!("{} last called guard {age} ago.", one.host.title))
        });
        let stored =
            diagnosis.stored_bytes.map(|bytes| format!("Guard stores {} for this repository.", ByteSize(bytes)));
        let report = calls.chain(stored).fold(Report::passed_if(diagnosis.problems.is_empty()), Report::out);
        Ok(tell(report.field("hosts", &diagnosis.hosts).field("stored_bytes", diagnosis.stored_bytes), &diagnosis))
    }
}

pub fn surroundings(repo: &Repo) -> Surroundings {
    Surroundings {
        init: format!("{} init", repo.guard_command()),
        guard_on_path: find_program("guard"),
        user_settings: environment::user_settings,
    }
}

/// Lists the issues, and ends with the verdict.
pub fn tell(report: Report, diagnosis: &Diagnosis) -> Report {
    let block = |label: &str, issue: &Issue| {
        let (message, fix) = (text::printable_lines(&issue.message), text::printable_lines(&issue.fix));
        format!("{label} {message}\n  {} {}", style::strong("fix:"), style::command(fix))
    };
    let problems = diagnosis.problems.iter().map(|issue| block(&style::bad("problem:"), issue));
    let warnings = diagnosis.warnings.iter().map(|issue| block(&style::doubtful("warning:"), issue));
    let verdict = match (diagnosis.problems.is_empty(), diagnosis.worktrees) {
        (false, _) => style::bad("Guard is not in force."),
        (true, 1) => style::good("Guard is in force: every commit here is checked."),
        (true, count) => style::good(format!("Guard is in force: every commit in all {count} worktrees is checked.")),
    };
    let report = problems.chain(warnings).fold(report, Report::out).out(verdict);
    report
        .field("worktrees", diagnosis.worktrees)
        .field("problems", &diagnosis.problems)
        .field("warnings", &diagnosis.warnings)
}
