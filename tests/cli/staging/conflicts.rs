//! Conflicts that are committed unresolved, or resolved by throwing one side away.

use crate::sandbox::Sandbox;

/// Both branches change line 10 of `src/a.rs`, and each changes another line as well.
fn conflicting() -> Sandbox {
    let repo = Sandbox::new();
    let edit = |name: &str, line: u8| {
        format!("sed -e 10s/.*/{name}/ -e {line}s/.*/clean/ src/a.rs > x && mv x src/a.rs && git commit -qam {name}")
    };
    repo.sh(&format!(
        "git switch -qc side && {} && git switch -q main && {} && guard init",
        edit("side", 80),
        edit("main", 40)
    ));
    repo
}

const RESOLVE: &str = "grep -v '^[<=>|]\\{7\\}' src/a.rs > x && mv x src/a.rs && git add src/a.rs";
const STASH: &str =
    "git checkout -q HEAD~ && git checkout side -- src/a.rs && git stash -q && git switch -q main && ! git stash pop";

#[test]
fn markers_of_a_conflict_are_refused_however_it_arose_and_is_committed() {
    for (start, finish) in [
        ("! git merge side", "git add src/a.rs && git commit --no-edit"),
        ("! git merge side", "git commit -a --no-edit --no-verify"),
        ("! git -c merge.conflictStyle=diff3 merge --squash side", "git add src/a.rs && git commit --no-edit"),
        ("! git cherry-pick side", "git add src/a.rs && git cherry-pick --continue"),
        ("! git rebase side", "git add src/a.rs && git rebase --continue"),
        (
            "! git merge side",
            "grep -v '^[<>]' src/a.rs > x && mv x src/a.rs && git add src/a.rs && git commit --no-edit",
        ),
        (
            "mkdir -p .git/info; echo '* conflict-marker-size=12' > .git/info/attributes; ! git merge side",
            "git commit -a --no-edit",
        ),
        (STASH, "git add src/a.rs && git commit -m popped"),
        (STASH, "guard commit -m popped src/a.rs"),
        (STASH, "git reset -q && git commit -m popped src/a.rs"),
    ] {
        let repo = conflicting();
        repo.sh(start);
        repo.refused("conflict-markers", finish).says("src/a.rs:1");
        repo.lands(&format!("{RESOLVE} && git commit -m resolved")).omits("warning[");
    }
}

#[test]
fn no_fix_drops_a_side_of_the_half_resolved_file() {
    let repo = conflicting();
    repo.sh("! git merge side; echo note >> src/a.rs && git add src/a.rs");
    repo.exits(1, "guard check").says("resolve it").omits("fix:");
}

#[test]
fn markers_in_a_file_that_did_not_conflict_only_warn_and_only_when_new() {
    let repo = conflicting();
    repo.lands(&format!("! git merge side; {RESOLVE} && git commit -m resolved"));
    let sample = r"printf '<<<<<<< a\nx\n=======\ny\n>>>>>>> b\n'";
    repo.lands(&format!("{sample} >> src/a.rs && git commit -m sample src/a.rs")).says("warning[conflict-markers]");
    repo.exits(0, "guard check --range HEAD~..").says("warning[conflict-markers]");
    repo.lands("echo more >> src/a.rs && git commit -m more src/a.rs").omits("warning[");
    repo.lands("git mv src/a.rs src/z.rs && git commit -m move").omits("warning[");
    repo.lands(r"printf 'Title\n=======\n>>>>>>> quoted\n' >> README.md && git commit -m prose README.md")
        .omits("warning[");
}

#[test]
fn taking_one_side_whole_warns_and_the_fix_brings_the_conflict_back() {
    for start in ["git merge side", "git cherry-pick side", "git rebase side", "git merge --squash side"] {
        for side in ["--ours", "--theirs"] {
            let repo = conflicting();
            repo.sh(&format!("! {start}; git checkout -q {side} src/a.rs && git add src/a.rs"));
            let findings = repo.findings(0, "");
            let [finding] = &findings[..] else { panic!("{start} {side}: {findings:?}") };
            assert_eq!((&finding["rule"], &finding["paths"][0]), (&"silent-revert".into(), &"src/a.rs".into()));
            repo.passes("--expect src/a.rs");
            repo.sh(&format!("(cd / && {}) && {RESOLVE}", finding["fix"].as_str().unwrap()));
            repo.passes("");
            assert_eq!(repo.read("src/a.rs").matches("clean").count(), 2);
        }
    }
}

#[test]
fn taking_one_side_is_silent_where_the_other_changed_only_what_conflicted() {
    let repo = Sandbox::new();
    repo.sh("git switch -qc side && echo side >> src/a.rs && git commit -qam side && git switch -q main");
    repo.sh("echo main >> src/a.rs && git commit -qam main; ! git merge side; git checkout -q --ours src/a.rs && git add src/a.rs");
    repo.passes("");
}
