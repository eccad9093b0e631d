//! Everyday git under guard's hooks, against no hooks and against hook managers with one path rule.

use std::fs;

use crate::measure::{Cost, in_turn, is_installed, is_native, once, row};
use crate::repository::{Repository, file};

const EVERYDAY: &str = "add and commit, 1000 files";
const LEFTHOOK: &str =
    "pre-commit:\n  commands:\n    legal:\n      run: \"! git diff --cached --name-only | grep -q ^legal/\"\n";
const PRE_COMMIT: &str =
    "repos:\n- repo: local\n  hooks:\n  - {id: legal, name: legal, entry: protected, language: fail, files: ^legal/}\n";

pub fn run() {
    let (guarded, plain) = pair(1_000);
    compare(EVERYDAY, 60, &guarded, "no hooks", &plain, add_and_commit);
    compare("the same, as a named agent", 60, &guarded, "no hooks", &plain, |repository| {
        once(repository.command("sh", &["-c", &edit_and_commit()]).env("GUARD_AGENT", "ant"), 0)
    });
    if is_native("prek") {
        compare(
            EVERYDAY,
            60,
            &guarded,
            "prek",
            &managed("prek", ".pre-commit-config.yaml", PRE_COMMIT),
            add_and_commit,
        );
    }
    if is_native("lefthook") {
        compare(EVERYDAY, 40, &guarded, "lefthook", &managed("lefthook", "lefthook.yml", LEFTHOOK), add_and_commit);
        // Told where it is, its hook does not start it once more just to find it.
        let tuned = managed("lefthook", "lefthook.yml", &format!("lefthook: lefthook\n{LEFTHOOK}"));
        compare(EVERYDAY, 40, &guarded, "lefthook, with its `lefthook:` setting", &tuned, add_and_commit);
    }
    if is_installed("pre-commit") {
        compare(
            EVERYDAY,
            10,
            &guarded,
            "pre-commit",
            &managed("pre-commit", ".pre-commit-config.yaml", PRE_COMMIT),
            add_and_commit,
        );
    }
    compare("`git status` that rewrites the index", 100, &guarded, "no hooks", &plain, |repository| {
        repository.sh(&format!("touch {}", file(3)));
        once(&mut repository.command("git", &["status"]), 0)
    });
    // Git starts a shell for each hook, whatever it holds, so this is the least that guard's hooks could cost.
    let empty = Repository::checked_out(1_000);
    empty.sh("for hook in .git/hooks/post-index-change .git/hooks/prepare-commit-msg; do echo '#!/bin/sh' > $hook; chmod +x $hook; done");
    for repository in [&guarded, &plain, &empty] {
        repository
            .sh("git switch -qc topic && for n in $(seq 50); do echo $n > $n; git add $n; git commit -qm $n; done");
        repository.sh("git clone -q --bare . ../origin && seq 500 | sed 's|.*|create refs/heads/& HEAD|' | git -C ../origin update-ref --stdin");
    }
    let rebase =
        |repository: &Repository| once(&mut repository.command("git", &["rebase", "--force-rebase", "main"]), 0);
    let [own, none, least] = in_turn(10, [&mut || rebase(&guarded), &mut || rebase(&plain), &mut || rebase(&empty)]);
    row("rebase of 50 commits", own, "no hooks", none);
    row("the same, with two empty hooks in place of guard's", least, "no hooks", none);
    compare("fetch of 500 branches", 5, &guarded, "no hooks", &plain, |repository| {
        repository.sh("git for-each-ref --format='delete %(refname)' refs/remotes | git update-ref --stdin");
        once(&mut repository.command("git", &["fetch", "../origin", "refs/heads/*:refs/remotes/origin/*"]), 0)
    });
    let (guarded, plain) = pair(100_000);
    compare("add and commit, 100000 files", 7, &guarded, "no hooks", &plain, add_and_commit);
}

fn pair(files: usize) -> (Repository, Repository) {
    let guarded = Repository::checked_out(files);
    guarded.sh("guard init");
    (guarded, Repository::checked_out(files))
}

fn managed(manager: &str, name: &str, settings: &str) -> Repository {
    let repository = Repository::checked_out(1_000);
    fs::write(repository.root.join(name), settings).unwrap();
    repository.sh(&format!("git add {name} && git commit -qm hooks && {manager} install"));
    repository
}

fn edit_and_commit() -> String {
    format!("echo edit >> {0} && git add {0} && git commit -m edit", file(7))
}

fn add_and_commit(repository: &Repository) -> Cost {
    once(&mut repository.command("sh", &["-c", &edit_and_commit()]), 0)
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
