//! What the hook says of the history, to a model or to whoever reads its warnings.

use std::collections::BTreeMap;

use crate::cli::steps::command_on;
use crate::git::Repo;
use crate::history::Unsaved;
use crate::model::{RepoPath, group_by_directory, text};
use crate::recorder::Harm;

const PATH_LINES: usize = 8;

pub fn harm(repo: &Repo, harms: &[Harm]) -> Option<String> {
    let mut lines = vec!["guard: that call did something that you may not have meant.".to_owned()];

    let mut by_step = BTreeMap::<_, Vec<_>>::new();
    for harm in harms {
        lines.push(format!("It {}:", text::printable(&harm.deed)));
        lines.extend(group_by_directory(&harm.paths, PATH_LINES).iter().map(|group| format!("    {group}")));
        match &harm.committed_after {
            Some(before) => {
                let restore = command_on(repo, &format!("restore --from {}", before.short()), &harm.paths);
                lines.push(format!("Tell a person about that commit. This writes the files back:\n    {restore}"));
            }
            None => by_step.entry((harm.step, &harm.shared_with)).or_default().extend(harm.paths.iter().cloned()),
        }
    }
    for ((step, others), paths) in by_step {
        let lead = match others.first() {
            Some(other) => format!("A command of {other}'s was running too, and may have done it. Ask a person to run"),
            None => "Unless you were asked to do exactly that, take it back now with".to_owned(),
        };
        lines.push(format!("{lead}:\n    {}", command_on(repo, &format!("undo {step}"), &paths)));
    }
    (!harms.is_empty()).then(|| lines.join("\n"))
}

pub fn unsaved(files: &BTreeMap<RepoPath, Unsaved>) -> Vec<String> {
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

pub fn failure(cause: &str) -> String {
    format!(
        "guard cannot write its history of the working tree: {}\nUntil that is mended, what a command destroys cannot be \
         undone, and guard treats your own changes as someone else's. You can go on. Tell a person to run `guard doctor`.",
        text::printable(cause)
    )
}
