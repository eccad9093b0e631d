//! What is merged, checked and tested aside.

use serde_json::json;

use crate::sandbox::Sandbox;

fn with_entries() -> Sandbox {
    let repo = Sandbox::guarded("");
    for name in ["ant", "bee", "cat"] {
        repo.branch(name, &format!("sed -i '1a - {name}' README.md && sed -i 's/a.rs 5$/same/' src/a.rs"));
    }
    repo
}

#[test]
fn edits_at_one_place_are_both_kept_but_only_with_a_test() {
    let repo = with_entries();
    assert_eq!(repo.outcomes("ant bee"), "ant landed, bee conflict");
    assert_eq!(repo.sh("git rev-parse main"), repo.sh("git rev-parse ant"));
    let report = repo.land(0, "--all --test true");
    assert_eq!(report["branches"][0]["kept_both"], json!(["README.md"]));
    assert_eq!(repo.sh("grep ^- README.md; grep -c same src/a.rs; git status -s"), "- ant\n- bee\n- cat\n1");
    assert_eq!(
        repo.sh("git log -1 --format='%s by %an, after %P'"),
        repo.sh("echo \"Merge branch 'cat' by Test, after\" $(git rev-parse main^ cat)")
    );
}

#[test]
fn a_true_conflict_is_held_and_the_rest_lands() {
    for (ours, theirs, path) in [
        ("sed -i 's/rs 10$/ant/' src/a.rs", "sed -i 's/rs 10$/bee/' src/a.rs", "src/a.rs"),
        ("echo ant >> src/a.rs", "git rm -q src/a.rs", "src/a.rs"),
        ("echo ant > new", "echo bee > new", "new"),
        ("echo ant > new", "mkdir new && echo bee > new/file", "new"),
        ("echo ant >> docs/guide.md", "echo bee >> docs/guide.md", "docs/guide.md"),
    ] {
        let repo = Sandbox::new();
        repo.sh("echo '*.md merge=binary' > .gitattributes && git add . && git commit -qm attributes");
        repo.branch("ant", ours);
        repo.branch("bee", theirs);
        repo.branch("cat", "echo cat >> src/c.rs");
        assert_eq!(repo.outcomes("ant bee cat --test true"), "ant landed, bee conflict, cat landed", "{theirs}");
        assert_eq!(repo.land(1, "bee --test true")["branches"][0]["paths"], json!([path]));
        assert_eq!(repo.sh("git status -s; test ! -e .git/MERGE_HEAD"), "");
    }
}

#[test]
fn the_projects_merge_drivers_and_signing_are_used() {
    let repo = with_entries();
    repo.write("../sign", "#!/bin/sh\ncat > /dev/null; printf '\\n[GNUPG:] SIG_CREATED \\n' >&2; echo signature\n");
    repo.sh("echo 'README.md merge=union' > .gitattributes && guard commit -m union .gitattributes
        chmod +x ../sign && git config gpg.program \"$HOME/sign\" && git config commit.gpgSign true");
    assert_eq!(repo.outcomes("ant bee"), "ant landed, bee landed");
    repo.exits(0, "git cat-file commit HEAD").says("gpgsig signature");
}

#[test]
fn a_failing_test_says_who_is_to_blame() {
    let repo = Sandbox::new();
    repo.sh("echo 'one() { :; }' > lib.sh && git add lib.sh && git commit -qm lib");
    repo.branch("rename", "sed -i s/one/first/ lib.sh");
    repo.branch("caller", "echo '. ./lib.sh; one' > more.sh");
    repo.branch("broken", "echo false > broken.sh");
    let test = "--test 'for file in *.sh; do bash $file || exit; done'";
    assert_eq!(repo.outcomes(&format!("rename caller broken {test}")), "rename landed, caller test, broken test");
    let held = repo.exits(1, &format!("guard land caller broken {test}"));
    held.says("caller  held: the test passes on it alone").says("one: command not found").says("run `git merge main`");
    held.says("broken  held: the test fails on it, even alone");
    assert_eq!(repo.outcomes("caller --test false"), "caller target-fails");
    assert_eq!(repo.outcomes("broken --test 'test -e broken.sh && git diff --quiet HEAD'"), "broken landed");
}

#[test]
fn the_check_judges_each_branch_under_the_targets_policy() {
    let repo = Sandbox::new();
    repo.branch("ant", "git rm -qr contracts guard.toml");
    assert_eq!(repo.outcomes("ant --test true"), "ant findings");
    repo.exits(1, "guard land ant").says("error[protected-path]");

    let repo = Sandbox::with_policy("[review]\npaths = ['src/']\n");
    repo.branch("ant", "echo ant >> src/a.rs");
    repo.exits(1, "guard land ant").says("error[review-required]");
    let review = "guard review record --subject $(guard review subject --range main..ant) --task t --stage commit \
        --reviewer ann --verdict pass --model gpt-5";
    repo.lands(&format!("export GUARD_MODEL=claude-opus-4; {review}; guard land ant"));
}

#[test]
fn the_hooks_run_on_the_result_and_what_they_stage_is_checked_and_tested() {
    let repo = Sandbox::new();
    repo.branch("ant", "echo n=1 >> src/a.rs");
    repo.branch("bee", "echo TODO >> src/b.rs");
    repo.branch("cat", "touch tidy");
    let hook = "! git diff --cached | grep TODO || exit; sed -i 's/n=/n = /' src/a.rs; git add src; test ! -e tidy || git rm -qr contracts";
    repo.hook("pre-commit", hook);
    repo.hook("commit-msg", "printf '\\nReviewed\\n' >> \"$1\"");
    repo.sh("guard init && echo TODO >> src/c.rs");
    assert_eq!(repo.outcomes("--all --test 'grep \"n = 1\" src/a.rs'"), "ant landed, bee hook, cat findings");
    assert_eq!(repo.sh("tail -1 src/a.rs; git status -s; git log -1 --format=%b"), "n = 1\n M src/c.rs\nReviewed");
}

#[test]
fn a_dry_run_tries_each_branch_on_those_before_it_and_changes_nothing() {
    let repo = with_entries();
    let state = || (repo.working_tree(), repo.sh("git for-each-ref; git worktree list"));
    let before = state();
    assert_eq!(repo.outcomes("--all --dry-run --remove"), "ant landed, bee conflict, cat conflict");
    assert_eq!(
        repo.outcomes("--all --dry-run --test '! grep -A1 bee README.md | grep cat'"),
        "ant landed, bee landed, cat test"
    );
    assert_eq!(state(), before);
}

#[test]
fn what_cannot_be_landed_at_all_is_an_error_that_changes_nothing() {
    let repo = with_entries();
    repo.sh("git branch pages $(git commit-tree -m pages HEAD^{tree})");
    let before = repo.sh("git rev-parse main");
    for (line, cause) in [
        ("guard land ant typo", "no branch called typo"),
        ("guard land ant ant~1", "no branch called ant~1"),
        ("guard land ant pages", "pages shares no history with main"),
        ("guard land ant main", "checked out here"),
        ("guard land ant --test ' '", "is empty"),
        ("git merge -q --no-ff --no-commit bee; guard land ant", "half done"),
        ("git merge --abort; git switch -q --detach; guard land ant", "no branch is checked out"),
    ] {
        repo.exits(2, line).says(cause);
        assert_eq!(repo.sh("git rev-parse main"), before);
    }
}

/// The branch `tidy` deletes more files than may go undeclared.
fn with_large_deletion() -> Sandbox {
    let repo = Sandbox::guarded("");
    repo.sh(
        "mkdir old && (cd old && touch $(seq 21)) && git add old && git -c core.hooksPath=/dev/null commit -qm old",
    );
    repo.branch("tidy", "git rm -qr old && echo more >> src/a.rs");
    repo
}

#[test]
fn a_large_deletion_lands_once_it_is_declared_as_the_hint_says() {
    let repo = with_large_deletion();
    assert_eq!(repo.land(1, "tidy")["branches"][0]["findings"][0]["hint"], "add --expect-delete old");
    assert_eq!(repo.outcomes("tidy --expect-delete docs"), "tidy findings");
    repo.branch("small", "git rm -q src/b.rs");
    assert_eq!(repo.outcomes("tidy small --expect-delete old --expect README.md"), "tidy landed, small landed");
}

#[test]
fn the_fix_for_a_refused_branch_runs_in_its_worktree() {
    let repo = with_large_deletion();
    let finding = &repo.land(1, "tidy")["branches"][0]["findings"][0];
    repo.sh(finding["fix"].as_str().unwrap());
    repo.sh("git -C ../tidy -c core.hooksPath=/dev/null commit -qm 'Keep the old files'");
    assert_eq!(repo.outcomes("tidy"), "tidy landed");
}

#[test]
fn an_edit_that_follows_a_rename_into_a_protected_directory_is_held() {
    let repo = Sandbox::new();
    repo.branch("ant", "echo clause >> docs/guide.md");
    repo.sh("git mv docs/guide.md contracts/; git commit -qm signed");
    assert_eq!(repo.outcomes("ant"), "ant findings");
}

#[test]
fn a_branch_is_tried_again_once_a_later_one_has_mended_the_target() {
    let repo = Sandbox::new();
    repo.branch("ant", "touch ant.txt");
    repo.branch("zed", "touch mended");
    assert_eq!(repo.outcomes("--all --test 'test -e mended'"), "ant landed, zed landed");
}

#[test]
fn a_submodules_commit_that_is_not_here_holds_only_its_branch() {
    let repo = Sandbox::new();
    repo.sh("git config --global protocol.file.allow always; git clone -q . ../lib");
    repo.sh("git submodule -q add ../lib lib; git commit -qm lib");
    repo.branch("ant", "git submodule -q update --init && git -C lib commit -qm more --allow-empty");
    repo.branch("bee", "touch bee.txt");
    assert_eq!(repo.outcomes("--all --test true"), "ant in-the-way, bee landed");
    repo.exits(1, "guard land ant --test true").says("the submodule lib lacks the commit");
    repo.sh("git -C lib fetch -q ../../ant/lib");
    assert_eq!(repo.outcomes("ant --test true"), "ant landed");
}

#[test]
fn what_a_hook_does_to_a_landing_is_told() {
    let repo = Sandbox::new();
    repo.branch("ant", "echo 'x ' > new");
    repo.branch("bee", "touch bee.txt");
    repo.hook("pre-commit", "sed -i 's/ $//' new; git add new");
    repo.exits(0, "guard land ant").says("with a hook's changes in new");
    repo.hook("commit-msg", "exit 1");
    repo.exits(1, "guard land bee").says("with a message that the hook accepts");
}
