//! Every kind of repository gives the same verdicts.

use crate::sandbox::Sandbox;

/// Enters the repository that `setup` leaves in `../other`, or stays.
fn same_verdicts(setup: &str) {
    let mut repo = Sandbox::new();
    repo.sh(&format!("echo fix >> src/c.rs && git commit -qam fix && {setup}"));
    if repo.home.join("other").exists() {
        repo.dir = repo.home.join("other");
    }
    repo.sh("echo more >> src/a.rs && git add src/a.rs && echo draft > src/draft && git add -N src/draft");
    repo.passes("--expect src/a.rs");
    repo.sh("git rm -qf src/draft src/b.rs && git rm -q --cached --sparse contracts/1.txt");
    assert_eq!(repo.flagged("unexpected-deletion", "-C src"), ["contracts/1.txt", "src/b.rs"]);
    assert_eq!(repo.flagged("protected-path", ""), ["contracts/1.txt"]);
    repo.apply_fixes("");
    repo.passes("");
}

#[test]
fn split_index() {
    same_verdicts("git update-index --split-index");
}

#[test]
fn sparse_index() {
    same_verdicts("git sparse-checkout set --sparse-index src");
}

#[test]
fn index_version_4_without_a_checksum() {
    same_verdicts("git config feature.manyFiles true && git update-index --index-version 4");
}

#[test]
fn large_index() {
    same_verdicts("mkdir big && (cd big && seq 5000 | xargs touch) && git add big && git commit -qm big");
}

#[test]
fn sha256() {
    same_verdicts("rm -rf .git && git init -q --object-format=sha256 && git add . && git commit -qm start");
}

/// A git without reftable ignores the variable.
#[test]
fn reftable() {
    same_verdicts("GIT_DEFAULT_REF_FORMAT=reftable git clone -q . ../other");
}

#[test]
fn linked_worktree() {
    same_verdicts("git worktree add -q ../other");
}

#[test]
fn worktree_of_a_bare_repository() {
    same_verdicts("git clone -q --bare . ../bare.git && git -C ../bare.git worktree add -q ../other main");
}

#[test]
fn shallow_clone() {
    same_verdicts("git clone -q --depth 1 \"file://$PWD\" ../other");
}

#[test]
fn partial_clone() {
    same_verdicts("git config uploadpack.allowFilter true && git clone -q --filter=tree:0 \"file://$PWD\" ../other");
}

#[test]
fn submodule() {
    same_verdicts(
        "git init -q ../outer && git -C ../outer submodule -q add ../repo inner && ln -s outer/inner ../other",
    );
}

#[test]
fn settings_that_change_how_git_prints_a_diff() {
    same_verdicts("git config diff.renames copies && git config diff.relative true && git config diff.external false");
}

#[test]
fn a_repository_given_by_the_environment() {
    let repo = Sandbox::new();
    repo.sh("git rm -qr contracts && mv .git ../apart");
    repo.exits(1, "GIT_DIR=../apart guard check").says("protected-path");
    repo.exits(1, "cd src && GIT_DIR=$HOME/apart GIT_WORK_TREE=$HOME/repo guard check").says("protected-path");
}

#[test]
fn a_removed_submodule_is_a_deletion_even_where_diffs_ignore_it() {
    let repo = Sandbox::new();
    repo.sh("git clone -q . ../library && git submodule -q add ../library library && git commit -qm library");
    repo.sh("git config diff.ignoreSubmodules all && git rm -q --cached library && git update-index --split-index");
    assert_eq!(repo.flagged("unexpected-deletion", ""), ["library"]);
}

#[test]
fn a_treeless_clone_needs_no_remote_for_an_ordinary_edit() {
    let mut repo = Sandbox::new();
    repo.sh("echo fix >> src/a.rs && git commit -qam fix && git config uploadpack.allowFilter true");
    repo.sh("git clone -q --filter=tree:0 \"file://$PWD\" ../other && git -C ../other remote set-url origin ~/gone");
    repo.dir = repo.home.join("other");
    repo.sh("echo more >> src/a.rs && git add src/a.rs");
    repo.passes("");
    repo.sh("git rm -q contracts/1.txt");
    assert_eq!(repo.flagged("protected-path", ""), ["contracts/1.txt"]);
}
