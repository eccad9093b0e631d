//! Entries and trees at which git2's own diff would differ from git's.

use crate::sandbox::Sandbox;

const EVERYTHING: &str = "[[protect]]\npaths = ['*']\n";

#[track_caller]
fn agrees_with_git(repo: &Sandbox, expected: &[&str]) {
    let changed = repo.sh("git diff --cached --name-only --no-renames --ignore-submodules=none");
    assert_eq!(changed.lines().collect::<Vec<_>>(), expected);
    repo.write("../policy", EVERYTHING);
    assert_eq!(repo.flagged("protected-path", "--config ../policy"), expected);
}

#[test]
fn files_that_git_is_told_not_to_look_at_are_still_staged() {
    for mark in ["--assume-unchanged", "--skip-worktree"] {
        let repo = Sandbox::new();
        repo.sh(&format!("echo x | tee new >> README.md && git add -A && git update-index {mark} new README.md"));
        agrees_with_git(&repo, &["README.md", "new"]);
    }
}

#[test]
fn changes_of_mode_kind_and_case_count_whatever_the_settings() {
    let repo = Sandbox::new();
    repo.sh("git update-index --add --cacheinfo 160000,$(git rev-parse HEAD),lib && git commit -qm lib");
    repo.sh("git update-index --cacheinfo 160000,$(git rev-parse HEAD),lib --chmod=+x src/a.rs");
    repo.sh("git update-index --cacheinfo 120000,$(git rev-parse :src/b.rs),src/b.rs");
    repo.sh("git update-index --add --cacheinfo 100644,$(git rev-parse :README.md),readme.md");
    repo.sh("git config core.ignoreCase true && git config core.fileMode false && git config core.symlinks false");
    repo.sh("git config diff.ignoreSubmodules all");
    agrees_with_git(&repo, &["lib", "readme.md", "src/a.rs", "src/b.rs"]);
}

#[test]
fn a_mode_that_early_versions_of_git_wrote_is_no_change() {
    let repo = Sandbox::new();
    let tree = repo.sh("git ls-tree HEAD | sed 's/^100644/100640/' | git mktree");
    repo.sh(&format!("git update-ref HEAD $(git commit-tree -m old {tree}) && echo x >> README.md && git add -u"));
    agrees_with_git(&repo, &["README.md"]);
}

#[test]
fn a_split_index_that_has_been_edited_is_not_called_corrupt() {
    let repo = Sandbox::new();
    repo.sh("git config splitIndex.maxPercentChange 100 && git update-index --split-index");
    repo.sh("echo x >> README.md && git add README.md");
    agrees_with_git(&repo, &["README.md"]);
}

#[test]
fn an_ordinary_check_starts_no_git() {
    let repo = Sandbox::guarded("");
    repo.sh("echo x >> src/a.rs && git add src/a.rs && git rm -q src/b.rs");
    repo.exits(0, "PATH=~/bin guard check");
}

#[test]
fn the_checks_own_settings_count_where_only_git_can_find_them() {
    let repo = Sandbox::guarded("");
    repo.sh("echo x >> src/a.rs && git add -A && git config -f ~/work guard.people warn");
    repo.exits(1, "guard check");
    repo.exits(0, "GIT_CONFIG_COUNT=1 GIT_CONFIG_KEY_0=guard.people GIT_CONFIG_VALUE_0=warn guard check");
    repo.sh(
        "git remote add origin ../work && git config --global 'includeIf.hasconfig:remote.*.url:../work.path' ~/work",
    );
    repo.exits(0, "guard check");
}

#[test]
fn a_stale_copy_is_found_where_git2_cannot_read_trees() {
    let repo = Sandbox::new();
    repo.sh("rm -rf .git && git init -q --object-format=sha256 && git add . && git commit -qm start");
    repo.sh("cp src/a.rs ~/stale && echo fix >> src/a.rs && git commit -qam fix && cp ~/stale src/a.rs && git add -u");
    repo.exits(0, "guard check --expect src/a.rs");
    repo.run("guard check").says("silent-revert").says("src/a.rs");
}
