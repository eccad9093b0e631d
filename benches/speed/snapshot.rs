//! A snapshot of a few new edits, against `git status`.

use crate::measure::{in_turn, once, row};
use crate::repository::{Repository, file};

pub fn run() {
    let repository = Repository::checked_out(100_000);
    let [staged, one, other] = [10, 50_000, 90_000].map(file);
    repository.sh(&format!("echo staged >> {staged} && git add {staged}"));
    let edit = format!("echo edit | tee -a {one} {other} notes.txt");
    // With this attribute git may convert any file, so guard has to find those that it does.
    for (case, setting) in [("", "true"), (", `* text=auto`", "echo '* text=auto' > .gitattributes")] {
        repository.sh(setting);
        let mut snapshot = || {
            repository.sh(&format!("{edit} && git add {one}"));
            once(&mut repository.command("guard", &["snapshot"]), 0)
        };
        let mut status = || once(&mut repository.command("git", &["status"]), 0);
        let [snapshot, status] = in_turn(9, [&mut snapshot, &mut status]);
        row(&format!("snapshot of a few edits, 100,000 files{case}"), snapshot, "`git status`", status);
    }
}
