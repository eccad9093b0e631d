//! `guard status --all` against `git status` in each worktree in turn.

use crate::measure::{in_turn, once, row};
use crate::repository::{Repository, file};

const WORKTREES: usize = 20;

pub fn run() {
    let repository = Repository::checked_out(10_000);
    // Each has a commit, an edit and a new file of its own. Every fifth also edits one shared file, and so conflicts.
    for number in 1..WORKTREES {
        let (committed, edited) = (file(number * 500), file(if number % 5 == 0 { 1 } else { number * 500 + 1 }));
        repository.sh(&format!(
            "git worktree add -q ../w{number} && cd ../w{number} && echo {number} >> {committed} && git commit -qam own
            echo {number} | tee -a {edited} > notes{number}.txt"
        ));
    }
    let each = "for worktree in . ../w*; do git -C $worktree status; done";
    repository.sh(&format!("sleep 1; {each}; guard init; guard status --all | grep ': w10, w15, w5'"));
    let mut guard = || once(&mut repository.command("guard", &["status", "--all"]), 0);
    let [own, other] = in_turn(9, [&mut guard, &mut || once(&mut repository.command("sh", &["-c", each]), 0)]);
    row("`guard status --all`, 20 worktrees of 10,000 files", own, "`git status` in each", other);
}
