//! Staging that the journal does not know of, or no longer knows of.

use crate::sandbox::Sandbox;

/// As `git add` is for the moment before its hook has run.
const ADD_UNSEEN: &str = "git -c core.hooksPath=/dev/null add";

#[test]
fn an_agent_does_not_commit_what_nobody_was_seen_to_stage() {
    let repo = Sandbox::guarded("");
    repo.sh(&format!("echo x | tee -a src/[ab].rs && touch -t 202001010000 src/a.rs && {ADD_UNSEEN} src/a.rs"));
    let work =
        "git add src/b.rs && echo x >> src/c.rs && git add src/c.rs && git reset -q src/c.rs && git checkout src/c.rs";
    let refusal = repo.refused("foreign-change", &format!("export GUARD_AGENT=bee; {work} && git commit -m b"));
    refusal.says("did not see you stage").says("src/a.rs").omits("src/b.rs");
    repo.lands("export GUARD_AGENT=bee; git add src/a.rs && git commit -m both");
    repo.lands(&format!(
        "echo y >> src/a.rs && {ADD_UNSEEN} src/a.rs && git commit -m 'a person, with an editor that runs no hooks'"
    ));
}

#[test]
fn eight_agents_with_plain_git_never_take_each_others_files() {
    let repo = Sandbox::guarded("");
    // Whoever finds another's file staged commits their own by name, so that the index empties again.
    repo.sh("set +e; for agent in $(seq 8); do (
        export GUARD_AGENT=$agent GIT_AUTHOR_NAME=$agent
        for n in $(seq 12); do
            echo $n > $agent-$n
            git add $agent-$n && { git commit -qm $agent ||
                for try in $(seq 20); do git commit -qm $agent -- $agent-$n && break; sleep 0.0$agent; done; }
            sleep 0.0$((RANDOM % 10))
        done
    ) 2> /dev/null & done; wait");
    let log = repo.sh("git log --name-only --format=#%an --min-parents=1");
    let commits: Vec<Vec<_>> = log.split('#').skip(1).map(|commit| commit.split_whitespace().collect()).collect();
    assert!(!commits.is_empty());
    for commit in commits {
        assert!(commit[1..].iter().all(|file| file.starts_with(commit[0])), "{commit:?}");
    }
}

#[test]
fn after_damage_to_the_journal_everything_is_staged_again() {
    for later in ["true", "git add src/b.rs", "git restore src/c.rs"] {
        let repo = Sandbox::guarded("");
        repo.sh(
            "echo x >> src/a.rs && touch -t 202001010000 src/a.rs && git add -A && echo { > .git/guard/journal.json",
        );
        let commit = format!("echo x >> src/b.rs && {later} && git commit -m edit");
        repo.refused("blanket-staging", &commit).says("the journal was damaged").says("src/a.rs");
        repo.lands("git add src/a.rs && git commit -m edit");
        repo.lands(&format!("echo x >> src/c.rs && {ADD_UNSEEN} src/c.rs && git commit -m 'as before the damage'"));
    }
}

#[test]
fn naming_the_files_of_a_refused_sweep_is_enough() {
    let repo = Sandbox::guarded("");
    repo.sh("echo x | tee -a src/[ab].rs && touch -t 202001010000 src/[ab].rs");
    repo.refused("blanket-staging", "git add -A && git commit -m edit");
    repo.refused("blanket-staging", "git add src/a.rs && git commit -m edit").omits("src/a.rs");
    repo.lands("git add src/b.rs && git commit -m edit");
}

#[test]
fn an_agents_honest_staging_is_always_seen() {
    for work in [
        "git checkout HEAD~ -- src/a.rs",
        "git restore --source HEAD~ --staged --worktree src/a.rs",
        "git reset -q HEAD~ -- src/a.rs",
        "echo y >> src/b.rs && git diff | git apply --cached",
        "echo y >> src/b.rs && git add src/b.rs && git stash -q && git stash pop -q --index",
        "echo y >> src/b.rs && git add src/b.rs && git switch -qc other",
        "git update-index --chmod=+x src/b.rs",
        "git reset -q --soft HEAD~",
        "git revert -n HEAD",
        "git checkout -q --orphan fresh && git rm -qr --cached contracts",
        "git clone -q . ../library && git submodule -q add ../library library && git commit -qm add && git rm -q library",
        "guard uninstall && echo y >> src/b.rs && git add src/b.rs && guard init",
    ] {
        let repo = Sandbox::guarded("");
        repo.lands(&format!(
            "export GUARD_AGENT=ant; echo x >> src/a.rs && git commit -qm a src/a.rs && {work} && git commit -m work"
        ));
    }
}

#[test]
fn what_is_unstaged_just_after_git_has_fixed_the_tree_is_not_committed_unseen() {
    for meanwhile in
        ["git reset -q src/a.rs", "git reset -q", "git update-index --split-index && git reset -q src/a.rs"]
    {
        let repo = Sandbox::guarded("");
        repo.sh("echo x | tee -a src/[ab].rs && GUARD_AGENT=ant git add src/a.rs && GUARD_AGENT=bee git add src/b.rs");
        repo.sh("mv ~/bin/guard ~/real");
        repo.write(
            "../bin/guard",
            format!("#!/bin/sh\n[ $2 != prepare-commit-msg ] || {{ {meanwhile}; }}\nexec ~/real \"$@\"\n"),
        );
        repo.exits(1, "chmod +x ~/bin/guard && GUARD_AGENT=bee git commit -nm b").says("commit again");
    }
}

#[test]
fn an_agents_refused_commit_leaves_the_message_of_another_alone() {
    let repo = Sandbox::guarded("");
    for agent in ["GUARD_AGENT=ant", "CLAUDECODE=1"] {
        repo.refused(
            "protected-path",
            &format!("echo x >> contracts/1.txt && {agent} git commit -m refused contracts/1.txt"),
        );
        assert_eq!(repo.read(".git/COMMIT_EDITMSG"), "start\n");
    }
}
