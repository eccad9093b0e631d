//! Which models wrote a change, as far as `guard run` saw it.
//!
//! A run counts by the content that it left and not by its agent's name, so a reviewer's run or a later edit by someone
//! else cannot pass for the author's.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::Result;
use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use crate::git::Repo;
use crate::history::History;
use crate::hosts::result::RunResult;
use crate::model::{AgentName, Change, Entry, ObjectId, RepoPath};
use crate::platform::store::{StateFile, Stored};
use crate::policy::Policy;

const RUNS_KEPT: usize = 200;

/// What one run alone did to paths that need review.
#[derive(Clone, PartialEq, Serialize, Deserialize)]
struct Run {
    /// Empty where its host named none.
    models: BTreeSet<String>,
    edits: BTreeMap<RepoPath, Edit>,
}

#[derive(Clone, PartialEq, Serialize, Deserialize)]
struct Edit {
    before: Option<Entry>,
    after: Option<Entry>,
}

/// Oldest first. Losing it only means that the gate asks who the author is.
impl Stored for Vec<Run> {
    const VERSION: u32 = 1;
    const DURABLE: bool = false;
}

fn file(repo: &Repo) -> StateFile<Vec<Run>> {
    StateFile::at(repo.shared_state_dir().join("reviews/authors.json"))
}

/// For a run between two snapshots, the first taken at `started`.
pub fn note_run(
    repo: &Repo,
    policies: &[Policy],
    agent: &AgentName,
    result: &RunResult,
    [before, after]: [&ObjectId; 2],
    started: Timestamp,
) -> Result<()> {
    if before == after || policies.iter().all(|policy| policy.review.paths.written().is_empty()) {
        return Ok(());
    }
    // Only the history can tell whether someone else changed a file meanwhile.
    let Some(history) = History::current(repo, None)? else { return Ok(()) };
    let changed = history.recorder().changed_since(Some(before), started)?;
    let is_noted = |Change { path, .. }: &Change| {
        policies.iter().any(|policy| policy.review.paths.matches(path))
            && changed.get(path).is_some_and(|steps| steps.iter().all(|(_, by)| by.are_all(|it| agent.includes(it))))
    };
    let noted = repo.changes_without_renames(before, after)?.into_iter().filter(is_noted);
    let edits = noted.map(|change| (change.path, Edit { before: change.old, after: change.new })).collect();
    let given_up = result.fell_back_from.iter().filter(|_| !result.models.is_empty());
    let run = Run { models: result.models.iter().chain(given_up).cloned().collect(), edits };
    file(repo).update_or_reset(|runs| {
        runs.extend((!run.edits.is_empty()).then_some(run));
        runs.drain(..runs.len().saturating_sub(RUNS_KEPT));
        Ok(())
    })
}

/// Every model that had a hand in these changes. Empty unless runs with known models account for all of them.
pub fn authors_of(repo: &Repo, changes: &[&Change]) -> Result<Vec<String>> {
    let runs = file(repo).load_or_reset()?;
    let models: Option<Vec<_>> = changes.iter().map(|change| trace(&runs, change)).collect();
    Ok(models.into_iter().flatten().flatten().collect::<BTreeSet<_>>().into_iter().cloned().collect())
}

/// Follows the content back to what it replaces, through every run that left one of its versions.
fn trace<'a>(runs: &'a [Run], change: &'a Change) -> Option<BTreeSet<&'a String>> {
    let (mut models, mut versions, mut followed) = (BTreeSet::new(), vec![&change.new], 0);
    while let Some(&version) = versions.get(followed) {
        followed += 1;
        if *version == change.old {
            continue;
        }
        let edits = runs.iter().filter_map(|run| Some((run, run.edits.get(&change.path)?)));
        let makers: Vec<_> = edits.filter(|(_, edit)| edit.after == *version).collect();
        if makers.is_empty() || makers.iter().any(|(run, _)| run.models.is_empty()) {
            return None;
        }
        for (run, edit) in makers {
            models.extend(&run.models);
            if !versions.contains(&&edit.before) {
                versions.push(&edit.before);
            }
        }
    }
    versions.contains(&&change.old).then_some(models)
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The authors of a change from version 1 to version 3. A run is its model and two versions, of which 0 is no file.
    fn authors(runs: &[(&str, u8, u8)]) -> Option<String> {
        let path = RepoPath::new("a");
        let version = |number| Entry::parse(if number == 0 { "0" } else { "100644" }, format!("{number:040}")).unwrap();
        let run = |&(models, before, after): &(&str, u8, u8)| Run {
            models: models.split_whitespace().map(str::to_owned).collect(),
            edits: [(path.clone(), Edit { before: version(before), after: version(after) })].into(),
        };
        let change = Change { path: path.clone(), old: version(1), new: version(3), rename: None };
        let runs: Vec<_> = runs.iter().map(run).collect();
        trace(&runs, &change).map(|models| models.into_iter().map(String::as_str).collect())
    }

    #[test]
    fn every_run_on_the_way_is_an_author_and_no_other() {
        assert_eq!(authors(&[("a", 1, 3), ("b", 1, 2), ("c", 3, 4), ("d", 0, 1)]).unwrap(), "a");
        assert_eq!(authors(&[("a", 1, 0), ("b c", 0, 3)]).unwrap(), "abc");
        assert_eq!(authors(&[("a", 1, 3), ("b", 1, 3)]).unwrap(), "ab");
    }

    #[test]
    fn a_gap_or_a_nameless_model_leaves_the_author_unknown() {
        for runs in [
            &[][..],
            &[("a", 1, 2)],
            &[("a", 2, 3)],
            &[("a", 1, 2), ("", 2, 3)],
            &[("a", 3, 2), ("a", 2, 3)],
            &[("a", 1, 3), ("b", 2, 3)],
        ] {
            assert_eq!(authors(runs), None, "{runs:?}");
        }
    }
}
