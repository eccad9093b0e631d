//! What existing commits bring is not judged again, and what is slipped in beside it is.

use crate::sandbox::Sandbox;

/// `side` has two commits that no check would pass. With `conflict`, its first also clashes with main in the README.
fn diverged(conflict: bool) -> Sandbox {
    let repo = Sandbox::new();
    repo.sh("git switch -qc side && echo x >> contracts/1.txt && git rm -q src/c.rs && sed -i.old 1d src/a.rs && rm src/a.rs.old");
    repo.sh("echo side >> README.md && git commit -qam one && git rm -qr docs contracts/2.txt && git commit -qm two");
    repo.sh("git switch -q main && echo main >> src/a.rs");
    repo.sh(&format!("{} git commit -qam main && guard init", if conflict { "echo main >> README.md;" } else { "" }));
    repo
}

const RESOLVE: &str = "echo both > README.md && git add -A";

#[test]
fn clean_operations_need_no_ceremony() {
    for operation in [
        "git merge side",
        "git merge --no-commit side && git add -A && git commit",
        "git pull --no-rebase . side",
        "git branch third main~ && git switch third && git commit --allow-empty -m third && git switch main && git merge side third",
        "git merge --squash side && git commit",
        "git cherry-pick main..side",
        "git cherry-pick --edit side",
        "git cherry-pick -n main..side && git commit -m both",
        "git cherry-pick -n side~ && git cherry-pick -n side && git commit -am both",
        "git switch side && git rebase main",
        "git switch side && git rebase --apply main",
        "git switch side && GIT_SEQUENCE_EDITOR='sed -i.old 2s/pick/squash/' git rebase -i main",
        "git switch side && GIT_SEQUENCE_EDITOR='sed -i.old s/^pick/reword/' git rebase -i main",
        "git switch side && GIT_SEQUENCE_EDITOR='sed -i.old 1s/pick/edit/' git rebase -i main && git reset HEAD~ && git add -A && git commit -m split && git rebase --continue",
        "git switch side && git reset --soft HEAD~2 && git commit -m squashed",
        "git switch side && git reset --soft HEAD~ && git reset --soft HEAD~ && git add -A && git commit -m squashed",
        "git switch side && git merge main && git switch main && git cherry-pick -e -m 2 side",
        "git init -q ../lib && touch ../lib/x && git -C ../lib add x && git -C ../lib commit -m x && git pull --no-rebase --allow-unrelated-histories ../lib main",
    ] {
        diverged(false).lands(operation).omits("guard:").omits("warning[");
    }
}

#[test]
fn resolved_conflicts_need_no_ceremony() {
    for (start, finish) in [
        ("git merge side", "git commit"),
        ("git merge side", "git merge --continue"),
        ("git merge --squash side", "git commit"),
        ("git cherry-pick main..side", "git cherry-pick --continue"),
        ("git switch side && git rebase main", "git rebase --continue"),
        ("git switch side && git rebase main", "git commit -m resolved && git rebase --continue"),
    ] {
        let repo = diverged(true);
        repo.exits(1, start);
        repo.lands(&format!("{RESOLVE} && {finish}")).omits("guard:");
    }
    diverged(true).lands("git merge -X ours side");
}

#[test]
fn what_is_slipped_in_is_judged_as_usual() {
    for (start, finish) in [
        ("git merge side", "git commit"),
        ("git merge --squash side", "git commit"),
        ("git cherry-pick side~", "git cherry-pick --continue"),
        ("git switch side && git rebase main", "git rebase --continue"),
    ] {
        let repo = diverged(true);
        repo.exits(1, start);
        repo.sh(&format!("rm src/b.rs && echo more >> contracts/1.txt && {RESOLVE}"));
        repo.refused("unexpected-deletion", finish);
        assert_eq!(repo.flagged("unexpected-deletion", ""), ["src/b.rs"], "{start}");
        assert_eq!(repo.flagged("protected-path", ""), ["contracts/1.txt"], "{start}");
        repo.apply_fixes("");
        // A rebase does not go on over the edit that is now unstaged.
        repo.lands(&format!("git restore contracts && {finish}"));
    }
}

#[test]
fn a_merge_that_drops_incoming_work_is_refused_until_mended_or_declared() {
    let repo = diverged(false);
    repo.refused("silent-revert", "git merge -s ours side").says("git merge --abort");
    repo.apply_fixes("");
    repo.lands("git commit");
    assert_eq!(repo.sh("git status --short; git diff --name-only side"), "src/a.rs");

    let repo = diverged(false);
    repo.refused("silent-revert", "git merge --no-commit side && git checkout HEAD -- docs && git commit")
        .says("docs/guide.md");
    repo.lands("guard expect docs && git commit");
}

#[test]
fn a_revert_may_delete_but_must_respect_protection() {
    let repo = Sandbox::new();
    repo.sh("mkdir new && for n in $(seq 30); do echo $n > new/$n; done && echo x >> src/a.rs && git add -A && git commit -qm many");
    repo.sh("echo two > migrations/2.sql && git add -A && git commit -qm two && guard init");
    for revert in ["git revert --no-edit HEAD~", "git revert --edit HEAD~", "git revert -n HEAD~ && git commit -m undo"]
    {
        repo.lands(revert).omits("guard:");
        repo.sh("git reset -q --hard HEAD~");
    }
    repo.refused("protected-path", "git revert --no-edit HEAD").says("git reset --merge");
    assert_eq!(repo.sh("git reset --merge && git status --short"), "");
}

#[test]
fn a_commit_that_was_thrown_away_vouches_for_nothing() {
    for (hooks, reset) in [("guard init", "--hard"), ("guard init", "--mixed"), ("true", "--hard")] {
        let repo = Sandbox::new();
        repo.sh(&format!("git rm -qr contracts && git commit -qm oops && {hooks} && git reset -q {reset} HEAD~"));
        repo.sh("rm -rf contracts && git add -A");
        assert_eq!(repo.flagged("protected-path", "").len(), 23);
    }
}

#[test]
fn a_squash_ends_with_the_next_commit() {
    let repo = diverged(false);
    repo.sh("git switch -q side && git reset --soft HEAD~ && git commit -q --allow-empty --only -m other");
    repo.refused("protected-path", "git commit -m rest");
}

#[test]
fn a_squash_onto_a_main_that_has_moved_is_a_silent_revert() {
    let repo = Sandbox::guarded("");
    repo.sh("git switch -qc work && git rm -q src/c.rs && git commit -qm mine && git switch -q main");
    repo.sh("echo x | tee -a src/b.rs > new && git add src/b.rs new && git commit -qm theirs");
    repo.sh("git switch -q work && git reset -q --soft main");
    assert_eq!(repo.flagged("silent-revert", ""), ["src/b.rs"]);
    assert_eq!(repo.flagged("unexpected-deletion", ""), ["new"]);
}

#[test]
fn a_hard_reset_that_the_hooks_did_not_see_vouches_for_no_protected_path() {
    let repo = Sandbox::new();
    repo.sh("git rm -qr contracts && git commit -qm oops && git reset -q --hard HEAD~ && guard init");
    repo.refused("protected-path", "git rm -qr contracts && git commit -m again");
}

#[test]
fn a_stash_or_a_snapshot_is_no_commit_that_was_checked() {
    for save in ["guard snapshot --export $(guard snapshot)", "git stash create"] {
        for bring_back in ["git cherry-pick -m 1", "git merge --no-ff", "git merge --squash"] {
            let repo = Sandbox::guarded("");
            let work = repo.sh(&format!("rm -r contracts && {save} && git reset -q --hard"));
            repo.refused("protected-path", &format!("{bring_back} {work} && git commit -m back"));
        }
    }
}
