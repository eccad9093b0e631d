//! `guard land` against plain merges.

use crate::checkout::guard;
use crate::measure::{in_turn, once, row};
use crate::repository::{Repository, file};

pub fn run() {
    let repository = Repository::checked_out(20_000);
    let branches: Vec<_> = (0..10).map(|number| format!("branch{number}")).collect();
    for (number, branch) in branches.iter().enumerate() {
        let path = file(number * 1999);
        repository.sh(&format!("git switch -qc {branch} main && echo edit >> {path} && git commit -qm Edit {path}"));
    }
    repository.sh("git switch -q main && git tag start && mkdir ../tmp");
    let mut args = vec!["land", "--test", "true"];
    args.extend(branches.iter().map(String::as_str));
    // The round that warms up makes the checkout.
    let mut landing = || {
        repository.sh("git reset -q --hard start");
        once(&mut guard(&repository, &args), 0)
    };
    let line = format!("for branch in {}; do git merge -q --no-edit $branch; git status; done", branches.join(" "));
    let mut merging = || {
        repository.sh("git reset -q --hard start");
        once(&mut repository.command("sh", &["-ec", &line]), 0)
    };
    let [own, other] = in_turn(5, [&mut landing, &mut merging]);
    row("ten branches with a test of `true`, 20,000 files", own, "ten `git merge` and `git status`", other);
}
