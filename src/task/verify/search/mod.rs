//! Patterns that must be absent or present. Each file is read once, however many patterns it concerns.

mod scan;

use std::slice;

use anyhow::Result;

use super::Work;
use super::contract::Search;
use super::verdict::Check;
use crate::git::Repo;
use crate::model::{RepoPath, text};
use scan::{Tally, scan};

pub fn check(work: &Work) -> Result<Vec<Check>> {
    let (repo, searches) = (work.repo, &work.task.contract.searches);
    if searches.is_empty() {
        return Ok(Vec::new());
    }
    let files = repo.project_files()?;
    // A contract holds its own patterns, and a result may quote them.
    let mut skipped = work.task.own_files.clone();
    skipped.extend(work.task.contract.source.metadata());

    let judge = |(search, mut tally): (&Search, Tally)| {
        let check = Check::new(if search.wanted { "present" } else { "absent" }, &search.pattern);
        for place in search.within.0.iter().filter(|place| place.is_plain()) {
            if !files.iter().any(|file| place.covers(file) && repo.is_file_on_disk(file)) {
                let ignored = scan(repo.root(), &everything_at(repo, &place.path), slice::from_ref(search), &skipped)?;
                // One misspelt path among several must not go unsearched in silence.
                let Some(found) = ignored.into_iter().find(|found| found.files > 0) else {
                    return Ok(check.failed(format!("cannot be checked: {} matches no file", place.written)));
                };
                tally.add(found);
            }
        }
        Ok(conclude(check, search, tally))
    };
    searches.iter().zip(scan(repo.root(), &files, searches, &skipped)?).map(judge).collect()
}

fn everything_at(repo: &Repo, path: &RepoPath) -> Vec<RepoPath> {
    let mut walk = ignore::WalkBuilder::new(repo.on_disk(path));
    walk.standard_filters(false).filter_entry(|entry| entry.file_name() != ".git");
    walk.build().flatten().filter_map(|entry| repo.relative(entry.path())).collect()
}

fn conclude(check: Check, search: &Search, tally: Tally) -> Check {
    if tally.files == 0 {
        check.failed(format!("cannot be checked: {} matches no file", search.within))
    } else if search.wanted && tally.lines == 0 {
        check.failed(format!("is nowhere in {} ({})", search.within, text::count(tally.files, "file")))
    } else if !search.wanted && tally.lines > 0 {
        Check { leftovers: tally.first, ..check.failed(format!("is still on {}", text::count(tally.lines, "line"))) }
    } else {
        check
    }
}
