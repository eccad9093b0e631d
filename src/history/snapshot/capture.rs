//! Turns the index and the working tree into trees, writing nothing but objects.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use anyhow::Result;

use super::extras::{Details, Extras, Omission};
use super::files::{self, Saved};
use super::memory::{Memory, Read};
use crate::git::{PathQuery, Repo, ScratchIndex, Survey};
use crate::history::placing::{is_in_nested_repository, workspace};
use crate::model::{ObjectId, RepoPath};

pub struct State {
    pub head: Option<ObjectId>,
    pub working_tree: ObjectId,
    pub index_tree: ObjectId,
    pub extras_tree: Option<ObjectId>,
    pub extras: Extras,
    /// The paths on disk that git does not call unchanged.
    pub edited: BTreeSet<RepoPath>,
    pub read: BTreeMap<RepoPath, Read>,
}

pub fn capture(
    repo: &Repo,
    at_stake: &[RepoPath],
    memory: &Memory,
    is_in_history: &dyn Fn(&RepoPath) -> bool,
) -> Result<State> {
    let workspace = workspace(repo)?;
    let head = repo.head()?;
    let index = ScratchIndex::copy(repo, workspace.path().join("index"))?;
    let (mut survey, converted) = index.survey_during(|| index.converted_files(memory.conversions()))?;
    let index_tree = index.write_tree()?;

    let at_stake: BTreeSet<_> = at_stake.iter().cloned().collect();
    for path in at_stake.iter().filter(|path| repo.is_file_on_disk(path)) {
        if is_in_nested_repository(repo, path) { &mut survey.repositories } else { &mut survey.present }
            .insert(path.clone());
    }
    let converted = converted?;
    let mut saved =
        files::save(repo, survey.present.union(&converted), &at_stake, memory, is_in_history, workspace.path())?;
    for path in &survey.repositories {
        saved.leave_out(path, Omission::Repository);
    }
    let working_tree = write_working_tree(repo, &index, &survey, &saved)?;

    let Saved { entries: mut exact, permissions, mut left_out, stamps, .. } = saved;
    let in_tree = PathQuery::new(exact.keys()).advance(repo, &working_tree)?;
    let in_tree: HashMap<_, _> = in_tree.into_iter().map(|(path, entry)| (path.clone(), entry)).collect();
    let read = exact.iter().filter_map(|(path, exact)| {
        let added = in_tree.get(path)?.clone()?;
        Some((path.clone(), Read { stamp: stamps.get(path).copied(), exact: exact.clone(), added }))
    });
    let read = read.collect();
    exact.retain(|path, entry| in_tree.get(path).and_then(Option::as_ref) != Some(entry));
    left_out.sort_by(|one, other| one.path.cmp(&other.path));
    let extras = Extras {
        exact,
        conflicts: survey.conflicts.into_iter().map(|line| (line.stage, line.path, line.entry)).collect(),
        details: Details { left_out, intent_to_add: survey.intent_to_add, permissions },
    };
    let extras_tree = extras.write_tree(repo, workspace.path())?;
    Ok(State { head, working_tree, index_tree, extras_tree, extras, edited: survey.present, read })
}

fn write_working_tree(repo: &Repo, index: &ScratchIndex, survey: &Survey, saved: &Saved) -> Result<ObjectId> {
    let recalled = survey.present.iter().filter_map(|path| Some((path, Some(saved.added.get(path)?))));
    index.set(survey.missing.iter().map(|path| (path, None)).chain(recalled))?;
    let is_submodule = |path: &RepoPath| repo.on_disk(path).join(".git").exists();
    let stored = survey.present.iter().filter(|path| saved.entries.contains_key(*path) || is_submodule(path));
    let stored = stored.filter(|path| !saved.added.contains_key(*path));
    if index.add(stored.clone()).is_err() {
        // A broken filter, or a file that changed as git read it, is no reason to save nothing.
        index.set(stored.filter_map(|path| Some((path, Some(saved.entries.get(path)?)))))?;
    }
    index.write_tree()
}
