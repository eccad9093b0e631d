//! Whether what guard has stored can be read.

use std::path::Path;

use anyhow::Result;
use jiff::Timestamp;

use super::diagnosis::{Diagnosis, Issue};
use crate::git::Repo;
use crate::history::Failure;
use crate::history::History;
use crate::install::files;
use crate::log;
use crate::model::text;
use crate::ownership::claims::Claims;
use crate::ownership::{Declaration, Journal};
use crate::platform::store::{self, Damaged};

pub fn diagnose(worktrees: &[Repo], now: Timestamp, diagnosis: &mut Diagnosis) -> Result<()> {
    let repo = &worktrees[0];
    let shared = repo.shared_state_dir();
    let mut directories = vec![shared.join("reviews"), shared.join("reviews/tasks"), shared];
    directories.extend(worktrees.iter().map(Repo::worktree_state_dir));
    let mut outcomes = Vec::new();
    for directory in directories {
        let paths = files::entries(&directory)?;
        outcomes.extend(
            paths
                .iter()
                .filter(|path| path.extension().is_some_and(|end| end == "json"))
                .map(|path| store::examine(path)),
        );
    }
    // Only their own readers know whether the data in these makes sense.
    outcomes.extend([Claims::load(repo, now).map(drop), log::read(repo).map(drop)]);
    for worktree in worktrees {
        outcomes.push(Declaration::all(worktree).map(drop));
        match Journal::load(worktree, &[], now) {
            Ok(journal) if journal.was_damaged => {
                diagnosis.fail(set_aside(&worktree.worktree_state_dir().join("journal.json")));
            }
            other => outcomes.push(other.map(drop)),
        }
    }
    for error in outcomes.into_iter().filter_map(Result::err) {
        diagnosis.fail(match error.downcast_ref::<Damaged>() {
            Some(damaged) => set_aside(damaged.path()),
            None => Issue::new(format!("{error:#}"), "make that file readable, or upgrade guard if it is too new"),
        });
    }
    let failure = History::check(repo).err().map(|error| format!("{error:#}")).or_else(|| Failure::of(repo).cause());
    if let Some(cause) = failure {
        let fix = "if the disk is full, make room; then run `guard history --repair`";
        diagnosis.fail(Issue::new(format!("the history cannot be written, so nothing can be undone: {cause}"), fix));
    }
    Ok(())
}

fn set_aside(path: &Path) -> Issue {
    let aside = path.with_extension("damaged");
    let fix = text::shell_words([b"mv", path.as_os_str().as_encoded_bytes(), aside.as_os_str().as_encoded_bytes()]);
    Issue::new(format!("{} is damaged, so guard no longer knows what it recorded there", path.display()), fix)
}
