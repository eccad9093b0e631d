//! What each rule refuses, and the near misses that it lets pass.

use super::ACCIDENT;
use crate::sandbox::Sandbox;

#[test]
fn protection_covers_every_kind_of_change_and_naming_does_not_lift_it() {
    for (change, path) in [
        ("echo x >> contracts/1.txt", "contracts/1.txt"),
        ("echo x > contracts/new.txt", "contracts/new.txt"),
        ("chmod +x contracts/1.txt", "contracts/1.txt"),
        ("ln -sf 2.txt contracts/1.txt", "contracts/1.txt"),
        ("mv contracts/1.txt docs/", "contracts/1.txt"),
        ("mv src/a.rs contracts/", "contracts/a.rs"),
        ("rm contracts/1.txt", "contracts/1.txt"),
    ] {
        let repo = Sandbox::new();
        repo.sh(&format!("{change} && git add -A"));
        assert_eq!(repo.flagged("protected-path", "--expect contracts --expect-delete contracts"), [path], "{change}");
    }
}

#[test]
fn an_append_only_directory_lets_a_branch_mend_only_its_own_files() {
    let repo = Sandbox::new();
    repo.sh("echo two > migrations/2.sql && git add migrations");
    repo.passes("");
    repo.sh("git commit -qm two && echo x | tee -a migrations/*.sql && git add migrations");
    assert_eq!(repo.flagged("protected-path", ""), ["migrations/1.sql", "migrations/2.sql"]);
    repo.sh("git update-ref refs/remotes/origin/main HEAD~ && git symbolic-ref refs/remotes/origin/HEAD refs/remotes/origin/main");
    assert_eq!(repo.flagged("protected-path", ""), ["migrations/1.sql"]);
    repo.sh("git update-ref -d refs/remotes/origin/main");
    assert_eq!(repo.flagged("protected-path", "").len(), 2, "a dangling origin/HEAD vouches for nothing");
}

#[test]
fn a_deletion_needs_the_delete_form() {
    let repo = Sandbox::with_policy("[deletions]\nallow = ['*.md']");
    repo.sh("git rm -q src/b.rs src/c.rs README.md");
    assert_eq!(repo.flagged("unexpected-deletion", "--expect src"), ["src/b.rs", "src/c.rs"]);
    assert_eq!(repo.flagged("unexpected-deletion", "--expect-delete src/b.rs"), ["src/c.rs"]);
    assert_eq!(repo.flagged("unexpected-deletion", "--expect-delete src/b").len(), 2, "a prefix is no directory");
    repo.passes("-C src --expect-delete . ");
    repo.passes("--expect-delete \"$PWD/src/\"");
}

#[test]
fn a_rename_is_no_deletion_but_a_rewrite_under_a_new_name_is() {
    let repo = Sandbox::new();
    repo.sh("git mv src/b.rs src/d.rs && echo more >> src/d.rs && git add src/d.rs");
    repo.passes("");
    repo.sh("seq 100 > src/d.rs && git add src/d.rs");
    assert_eq!(repo.flagged("unexpected-deletion", ""), ["src/b.rs"]);
}

#[test]
fn an_emptied_or_missing_index_is_named_as_the_cause() {
    for damage in ["git read-tree --empty", "rm .git/index"] {
        let repo = Sandbox::new();
        repo.sh(damage);
        repo.exits(1, "guard check").says("still on disk");
        repo.apply_fixes("");
        assert_eq!(repo.sh("git status --short"), "");
    }
}

#[test]
fn more_than_twenty_unnamed_paths_are_blanket_staging() {
    let repo = Sandbox::new();
    repo.sh("for n in $(seq 20); do echo $n > src/new$n; done; git add -A");
    repo.passes("");
    repo.sh("echo x >> README.md && git add -A");
    assert_eq!(repo.flagged("blanket-staging", "").len(), 21);
    repo.passes("--expect src --expect README.md");
}

#[test]
fn a_rename_counts_as_one_unnamed_path() {
    let repo = Sandbox::with_policy("[staging]\nmax_unnamed = 3");
    repo.sh("git mv src lib");
    repo.passes("");
}

#[test]
fn a_first_commit_may_be_large_but_not_hold_strays() {
    let repo = Sandbox::empty();
    repo.sh("git init -q && for n in $(seq 30); do echo $n > $n; done; git add .");
    repo.passes("");
    repo.sh("ln -s ../elsewhere link && git add link");
    assert_eq!(repo.flagged("stray-file", ""), ["link"]);
}

#[test]
fn only_expect_and_claims_make_other_changes_unexpected() {
    let repo = Sandbox::new();
    repo.sh("echo x | tee -a src/a.rs docs/guide.md && rm src/b.rs && git add -A");
    repo.passes("--expect-delete src/b.rs");
    assert_eq!(repo.flagged("unexpected-change", "--expect src/a.rs --expect-delete src/b.rs"), ["docs/guide.md"]);
    repo.sh("guard claim --agent ant src");
    assert_eq!(repo.flagged("unexpected-change", "--agent ant --expect-delete src/b.rs"), ["docs/guide.md"]);
    repo.sh("guard expect --agent ant docs --delete src/b.rs");
    repo.passes("--agent ant");
}

#[test]
fn a_stale_copy_is_a_silent_revert_for_twenty_commits() {
    let repo = Sandbox::new();
    repo.sh("cp src/a.rs ../stale && echo fix >> src/a.rs && git commit -qam 'Fix the parser'");
    repo.sh("for n in $(seq 19); do git commit -q --allow-empty -m $n; done; cp ../stale src/a.rs && git add src");
    assert_eq!(repo.flagged("silent-revert", ""), ["src/a.rs"]);
    repo.exits(1, "guard check").says("Fix the parser").says(&repo.sh("git rev-parse --short=10 HEAD~19"));
    repo.passes("--expect src/a.rs");
    repo.sh("git commit -q --allow-empty --only -m 20");
    repo.passes("");
}

#[test]
fn strays_are_unlisted_repositories_and_links_that_lead_out() {
    let repo = Sandbox::new();
    repo.sh("git clone -q . ../library && git submodule -q add ../library vendor/library");
    repo.sh("ln -s ../README.md docs/inside && ln -s ../../x docs/outside && ln -sf /etc/hostname src/c.rs");
    repo.sh("git worktree add -q agents/one && git add -A 2>/dev/null");
    assert_eq!(repo.flagged("stray-file", ""), ["agents/one", "docs/outside", "src/c.rs"]);
    repo.passes("--expect agents --expect docs --expect src --expect vendor --expect .gitmodules");
    repo.sh("git commit -qm meant && ln -sfn ../../y docs/outside && git -C agents/one commit -q --allow-empty -m on");
    repo.sh("git add -A");
    repo.passes("");
}

#[test]
fn a_gutted_file_warns() {
    let repo = Sandbox::new();
    let warns = |content: &str| {
        repo.sh(&format!("(git show HEAD:src/a.rs | {content}) > src/a.rs && git add src/a.rs"));
        repo.findings(0, "").iter().any(|finding| finding["rule"] == "gutted-file" && finding["severity"] == "warn")
    };
    assert!(warns("head -10") && warns("head -0"));
    assert!(!warns("head -11") && !warns("tr -d '\\n'"));
    for placeholder in
        ["// ... rest of the code unchanged", "# ... existing code ...", "<!-- Other methods remain the same -->"]
    {
        assert!(warns(&format!("head -40; echo '{placeholder}'")), "{placeholder}");
        assert!(!warns(&format!("head -60; echo '{placeholder}'")), "{placeholder}");
    }
    assert!(!warns("head -40; echo 'call(first, ...rest);'"));
}

#[test]
fn any_rule_can_warn_refuse_or_be_off() {
    let repo =
        Sandbox::with_policy("[rules]\nprotected-path = 'warn'\nunexpected-deletion = 'off'\nblanket-staging = 'off'");
    repo.sh(ACCIDENT);
    repo.exits(0, "guard check").says("warning[protected-path]").omits("unexpected-deletion");
    let repo = Sandbox::with_policy("[rules]\ngutted-file = 'error'");
    repo.sh(": > src/a.rs && git add src");
    assert_eq!(repo.flagged("gutted-file", ""), ["src/a.rs"]);
}

#[test]
fn a_check_writes_nothing() {
    let repo = Sandbox::new();
    repo.sh("git switch -qc side && sed -i.old 1d src/a.rs && git commit -qam side && git switch -q main");
    repo.sh("echo x >> src/a.rs && git commit -qam main && git merge -q --no-commit side && git rm -qr contracts && touch src/*");
    let state = || repo.sh("find . -type f -exec cksum {} + | sort");
    let before = state();
    repo.exits(1, "guard check");
    assert_eq!(state(), before);
}

#[test]
fn a_directory_pattern_protects_a_submodule() {
    let repo = Sandbox::with_policy("[[protect]]\npaths = ['library/']");
    repo.sh("git clone -q . ../library && git submodule -q add ../library library && git commit -qm library");
    repo.sh("git -C library commit -q --allow-empty -m on && git add library");
    assert_eq!(repo.flagged("protected-path", ""), ["library"]);
    repo.sh("git rm -qf library");
    assert_eq!(repo.flagged("protected-path", ""), ["library"]);
}
