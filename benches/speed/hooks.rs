//! Everyday git under guard's hooks, against no hooks and against hook managers with one path rule.

use std::fs;

use crate::measure::{Cost, in_turn, is_installed, once, row};
use crate::repository::{Repository, file};

const LEFTHOOK: &str =
    "pre-commit:\n  commands:\n    legal:\n      run: \"! git diff --cached --name-only | grep -q ^legal/\"\n";
const PRE_COMMIT: &str =
    "repos:\n- repo: local\n  hooks:\n  - {id: legal, name: legal, entry: protected, language: fail, files: ^legal/}\n";
const MANAGERS: [(&str, &str, &str); 3] = [
    ("lefthook", "lefthook.yml", LEFTHOOK),
    ("prek", ".pre-commit-config.yaml", PRE_COMMIT),
    ("pre-commit", ".pre-commit-config.yaml", PRE_COMMIT),
];

pub fn run() {
    let (guarded, plain) = pair(1_000);
    compare("add and commit, 1000 files", 60, &guarded, "no hooks", &plain, add_and_commit);
    for (manager, name, settings) in MANAGERS.into_iter().filter(|(manager, ..)| is_installed(manager)) {
        let managed = Repository::checked_out(1_000);
        fs::write(managed.root.join(name), settings).unwrap();
        managed.sh(&format!("git add {name} && git commit -qm hooks && {manager} install"));
        compare("add and commit, 1000 files", 30, &guarded, manager, &managed, add_and_commit);
    }
    compare("`git status` that rewrites the index", 100, &guarded, "no hooks", &plain, |repository| {
        repository.sh(&format!("touch {}", file(3)));
        once(&mut repository.command("git", &["status"]), 0)
    });
    for repository in [&guarded, &plain] {
        repository
            .sh("git switch -qc topic && for n in $(seq 50); do echo $n > $n; git add $n; git commit -qm $n; done");
        repository.sh("git clone -q --bare . ../origin && seq 500 | sed 's|.*|create refs/heads/& HEAD|' | git -C ../origin update-ref --stdin");
    }
    compare("rebase of 50 commits", 10, &guarded, "no hooks", &plain, |repository| {
        once(&mut repository.command("git", &["rebase", "--force-rebase", "main"]), 0)
    });
    compare("fetch of 500 branches", 10, &guarded, "no hooks", &plain, |repository| {
        repository.sh("git for-each-ref --format='delete %(refname)' refs/remotes | git update-ref --stdin");
        once(&mut repository.command("git", &["fetch", "../origin", "refs/heads/*:refs/remotes/origin/*"]), 0)
    });
    let (guarded, plain) = pair(100_000);
    compare("add and commit, 100000 files", 15, &guarded, "no hooks", &plain, add_and_commit);
}

fn pair(files: usize) -> (Repository, Repository) {
    let guarded = Repository::checked_out(files);
    guarded.sh("guard init");
    (guarded, Repository::checked_out(files))
}

fn add_and_commit(repository: &Repository) -> Cost {
    let script = format!("echo edit >> {0} && git add {0} && git commit -m edit", file(7));
    once(&mut repository.command("sh", &["-c", &script]), 0)
}

fn compare(
    case: &str,
    rounds: usize,
    guarded: &Repository,
    against: &str,
    other: &Repository,
    work: fn(&Repository) -> Cost,
) {
    let [own, theirs] = in_turn(rounds, [&mut || work(guarded), &mut || work(other)]);
    row(case, own, against, theirs);
}
