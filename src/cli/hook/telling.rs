//! What the hook says, to a model or to whoever reads its warnings.

use std::collections::BTreeMap;

use super::notices;
use crate::call::Answer;
use crate::cli::{findings, judge, style};
use crate::history::Unsaved;
use crate::model::{Finding, RepoPath, group_by_directory, text};

const PATH_LINES: usize = 8;
/// More would not fit in what a host shows its model.
const HARMS_TOLD: usize = 4;

pub enum Message {
    /// With warnings, which no model sees.
    Pass(String),
    Tell(String),
    Deny(String),
}

impl Message {
    pub fn of(answer: Answer) -> Self {
        let found = findings::as_text(&answer.findings);
        if answer.findings.iter().any(Finding::refuses) {
            return Self::Deny(format!("{}\n{found}", style::bad(format!("guard: {}", judge::HEADLINE))));
        }
        let warnings = unsaved(&answer.unsaved).into_iter().chain((!found.is_empty()).then_some(found));
        let told =
            notices::as_text(answer.notices).into_iter().chain(answer.failures.iter().map(|cause| failure(cause)));
        let told: Vec<_> = told.chain(harm(&answer.harms)).collect();
        if told.is_empty() {
            Self::Pass(warnings.collect::<Vec<_>>().join("\n"))
        } else {
            Self::Tell(warnings.chain(told).collect::<Vec<_>>().join("\n\n"))
        }
    }
}

/// Each way back stands last, on a line of its own, where a model can copy it.
fn harm(harms: &[Finding]) -> Option<String> {
    let mut lines = vec!["guard: that call did something that you may not have meant.".to_owned()];
    let (harms, untold) = harms.split_at(harms.len().min(HARMS_TOLD));
    if !untold.is_empty() {
        lines.push(format!("It did {} more than these; `guard history` shows all its changes.", untold.len()));
    }
    for (at, harm) in harms.iter().enumerate() {
        lines.push(format!("error[{}]: {}", harm.rule, text::printable(&harm.message)));
        lines.extend(group_by_directory(&harm.paths, PATH_LINES).iter().map(|group| format!("    {group}")));
        if harms[at + 1..].iter().all(|later| later.fix != harm.fix) {
            let lead = text::printable(harm.hint.as_deref().unwrap_or("To mend that"));
            lines.push(format!("{lead}:\n    {}", text::printable(&harm.fix)));
        }
    }
    (!harms.is_empty()).then(|| lines.join("\n"))
}

fn unsaved(files: &BTreeMap<RepoPath, Unsaved>) -> Vec<String> {
    let mut by_reason = BTreeMap::<_, Vec<_>>::new();
    for (path, why) in files {
        by_reason.entry(why).or_default().push(path.clone());
    }
    let warning = |(why, paths): (&Unsaved, Vec<_>)| {
        let paths = group_by_directory(&paths, PATH_LINES).join("\n    ");
        format!("guard: warning: the history could not save what is {}:\n    {paths}", why.describe())
    };
    by_reason.into_iter().map(warning).collect()
}

fn failure(cause: &str) -> String {
    format!(
        "guard cannot write its history of the working tree: {}\nUntil that is mended, what a command destroys cannot be \
         undone, and guard treats your own changes as someone else's. You can go on. Tell a person to run `guard doctor`.",
        text::printable(cause)
    )
}
