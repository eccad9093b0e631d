//! `guard check` against git's own listing of the staged change.

use crate::measure::{in_turn, once, row};
use crate::repository::{Repository, file};

const GIT: &str = "`git diff --cached --name-status`";

pub fn run() {
    for (files, rounds) in [(1_000, 200), (10_000, 100), (100_000, 20), (1_000_000, 5)] {
        let repository = Repository::index_only(files);
        // With no hooks these edits are named by nobody, so the check also searches the history.
        for path in [file(7), file(files / 2)] {
            repository.sh(&format!("git checkout-index {path} && echo edit >> {path} && git add {path}"));
        }
        compare(&repository, &format!("pass, {files} files, no hooks"), rounds, 0);
        repository.sh(&format!("git read-tree -m -i HEAD && guard init && git add {} {}", file(7), file(files / 2)));
        compare(&repository, &format!("pass, {files} files, staged by name"), rounds, 0);
    }
    let repository = Repository::index_only(100_000);
    for deleted in [5_000, 50_000] {
        repository.sh("git read-tree HEAD");
        repository.sh(&format!("git ls-files 'package*' | head -{deleted} | git update-index --force-remove --stdin"));
        compare(&repository, &format!("refuse {deleted} deletions, 100000 files"), 10, 1);
    }
}

fn compare(repository: &Repository, case: &str, rounds: usize, code: i32) {
    let [guard, git] = in_turn(
        rounds,
        [&mut || once(&mut repository.command("guard", &["check"]), code), &mut || {
            once(&mut repository.command("git", &["diff", "--cached", "--name-status"]), 0)
        }],
    );
    row(case, guard, GIT, git);
}
