//! Patterns that must be absent or present. Each file is read once, however many patterns it concerns.

mod scan;

use std::slice;

use anyhow::Result;

use super::contract::Search;
use super::verdict::Check;
use super::{Work, is_among, others};
use crate::checkout::share::Shares;
use crate::checkout::{Access, Checkout};
use crate::git::Repo;
use crate::model::{RepoPath, text};
use scan::{Tally, scan};

pub fn check(work: &Work) -> Result<Vec<Check>> {
    let (repo, searches) = (work.repo, &work.task.contract.searches);
    if searches.is_empty() {
        return Ok(Vec::new());
    }
    // A contract holds its own patterns, and a result may quote them.
    let mut skipped = work.task.own_files.clone();
    skipped.extend(work.task.contract.source.metadata());
    let own = others::without(work)?;
    let mut checkout = own.as_ref().map(|_| Checkout::open(repo)).transpose()?;
    let (root, files) = if let Some((own, checkout)) = own.as_ref().zip(checkout.as_mut()) {
        checkout.fill(&checkout.store(&own.tree)?, Access::Separate)?;
        let files = checkout.git.files()?.into_iter().map(|(path, _)| path);
        (checkout.root(), files.filter(|path| !is_among(repo, path, &skipped)).collect())
    } else {
        (repo.root(), repo.project_files()?)
    };

    let judge = |(search, mut tally): (&Search, Tally)| {
        let check = Check::new(if search.wanted { "present" } else { "absent" }, &search.pattern);
        let is_blocked = |own: &&Shares| own.blocked.keys().any(|path| search.within.covers(path));
        if let Some(why) = own.as_ref().filter(is_blocked).and_then(others::obstacle) {
            return Ok(check.failed(format!("cannot be checked alone: {why}")));
        }
        for place in search.within.0.iter().filter(|place| place.is_plain()) {
            if !files.iter().any(|file| place.covers(file) && (own.is_some() || repo.is_file_on_disk(file))) {
                // What git does not ignore there is another agent's.
                let is_searched = own.is_none() || repo.is_ignored(&place.path)?;
                let ignored = if is_searched { everything_at(repo, &place.path) } else { Vec::new() };
                let ignored = scan(repo.root(), &ignored, slice::from_ref(search), &skipped)?;
                // One misspelt path among several must not go unsearched in silence.
                let Some(found) = ignored.into_iter().find(|found| found.files > 0) else {
                    return Ok(check.failed(format!("cannot be checked: {} matches no file", place.written)));
                };
                tally.add(found);
            }
        }
        Ok(conclude(check, search, tally))
    };
    searches.iter().zip(scan(root, &files, searches, &skipped)?).map(judge).collect()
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
