//! What gets past the hooks, and what does not.

use crate::sandbox::Sandbox;

#[test]
fn no_form_of_commit_gets_the_accident_past() {
    let repo = Sandbox::guarded("");
    repo.sh("rm -r contracts");
    for commit in [
        "git commit -am tidy",
        "git commit -m tidy contracts",
        "git add -A && git commit -nm tidy",
        "git commit -n --amend --no-edit",
    ] {
        let refusal = repo.refused("protected-path", commit);
        assert_eq!(refusal.stderr.matches("commit refused").count(), 1);
        refusal.omits("GUARD_OVERRIDE");
    }
    assert_eq!(repo.sh("guard log | grep -c 'refusal.*protected-path contracts/'"), "4");
}

#[test]
fn the_fix_for_commit_all_puts_the_files_back() {
    let repo = Sandbox::guarded("");
    let refusal = repo.refused("protected-path", "rm -r contracts && git commit -am tidy");
    repo.sh(refusal.fix());
    assert_eq!(repo.sh("git status --short"), "");
}

#[test]
fn staging_during_the_pre_commit_hook_is_caught() {
    let repo = Sandbox::new();
    repo.hook("pre-commit", "git rm -qr contracts");
    repo.refused("protected-path", "guard init && echo x >> src/a.rs && git add src/a.rs && git commit -m edit");
}

#[test]
fn a_warning_is_printed_once() {
    let repo = Sandbox::new();
    repo.hook("pre-commit", "guard check");
    repo.sh("guard init");
    for commit in [
        ": > src/a.rs && git commit -m a src/a.rs",
        ": > src/b.rs && git commit -nm b src/b.rs",
        ": > src/c.rs && guard commit -m c src/c.rs",
    ] {
        assert_eq!(repo.lands(commit).text().matches("gutted-file").count(), 1, "{commit}");
    }
}

#[test]
fn an_override_needs_a_reason_is_logged_once_and_outlasts_a_broken_policy() {
    let repo = Sandbox::guarded("");
    repo.refused("protected-path", "git rm -qr contracts && GUARD_OVERRIDE=' ' git commit -m tidy");
    repo.exits(1, "GUARD_OVERRIDE=reason guard check");
    repo.exits(1, "echo broken >> guard.toml && git commit -m tidy").says("guard.toml:");
    repo.lands(r"GUARD_OVERRIDE=$'moved out\e[2J' git commit -m tidy");
    assert_eq!(repo.sh(r"guard log | grep -cF 'override  moved out\x1b'"), "1");
}

#[test]
fn a_commit_in_another_repository_from_a_hook_is_judged_on_its_own() {
    let repo = Sandbox::new();
    repo.sh("git clone -q . ../other && guard -C ../other init");
    repo.hook("pre-commit", "cd ../other && unset GIT_INDEX_FILE && echo 1 >> README.md && git add README.md && echo 2 >> README.md && git add -A");
    repo.sh("git commit -q --allow-empty -m outer");
    assert_eq!(repo.flagged("blanket-staging", "-C ../other"), ["README.md"]);
}

#[test]
fn a_program_that_is_not_guard_passes_no_commit() {
    for content in ["", "\n", "\0\0\0\0", "#!/bin/sh\n"] {
        let repo = Sandbox::guarded("");
        repo.sh("git rm -q contracts/1.txt && rm ../bin/guard");
        repo.write("../bin/guard", content);
        let outcome = repo.run("chmod +x ../bin/guard && git commit -nm tidy");
        assert_eq!((outcome.code, repo.sh("git rev-list --count HEAD").as_str()), (Some(1), "1"), "{content:?}");
    }
}

#[test]
fn any_commit_that_lands_spends_a_declaration_and_one_that_does_not_leaves_it() {
    const SWEEP: &str = "echo $RANDOM >> src/a.rs && git add -A && git commit -m sweep";
    let repo = Sandbox::new();
    repo.sh("git switch -qc side && git commit -q --allow-empty -m side && git switch -q main && guard init");

    for commit in [
        "git merge --no-ff side",
        "git commit --amend -m again",
        "git commit --allow-empty -m x && git reset -q --hard HEAD~",
    ] {
        repo.sh(&format!("git reset -q --hard && guard expect src && {commit}"));
        repo.refused("blanket-staging", SWEEP);
    }
    repo.sh(
        "guard expect src && ! git commit -m '' && echo x >> README.md && guard commit --agent bee -m other README.md",
    );
    repo.lands(SWEEP);
    repo.refused("blanket-staging", SWEEP);
}

#[test]
fn an_agents_merge_commit_is_its_own() {
    let repo = Sandbox::new();
    repo.sh("git switch -qc side && git commit -q --allow-empty -m side && git switch -q main && guard init");
    repo.lands("GUARD_AGENT=bee git merge --no-ff side");
    repo.refused("foreign-change", "GUARD_AGENT=ant git commit --amend -m taken").says("bee made");
}

#[test]
fn the_hooks_work_where_there_is_no_proc() {
    let repo = Sandbox::new();
    repo.sh("git switch -qc side && git rm -q contracts/1.txt && git commit -qm old && guard init");
    repo.sh("for hook in .git/hooks/*; do sed 's|/proc|/none|g' $hook > ~/hook && cat ~/hook > $hook; done");
    assert_eq!(repo.lands("git rm -q src/b.rs && git status -s > /dev/null && git commit -qm named").text(), "");
    assert_eq!(repo.lands("GIT_COMMITTER_NAME=Other git rebase -qf main").text(), "");
    repo.refused("blanket-staging", "echo x >> src/a.rs && git add -A && git commit -m swept");
}
