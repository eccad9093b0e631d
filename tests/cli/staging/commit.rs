//! `guard commit`.

use crate::sandbox::Sandbox;

#[track_caller]
fn reason(repo: &Sandbox, arguments: &str) -> String {
    repo.json(1, &format!("guard commit --format json -m work {arguments}"))["reason"].as_str().unwrap().to_owned()
}

#[test]
fn it_commits_exactly_its_paths_and_leaves_others_staging() {
    let repo = Sandbox::guarded("");
    repo.sh("echo 1 >> src/b.rs && git rm -q src/c.rs && GUARD_AGENT=bee git add src/b.rs && echo 2 >> src/b.rs");
    repo.sh("echo 1 | tee -a src/a.rs README.md && git add src/a.rs README.md && git show HEAD:README.md > README.md");
    repo.sh("echo 2 >> src/a.rs && echo new > 'src/[ab].rs' && rm -r docs");
    let report = repo.json(
        0,
        "cd src && guard commit --format json --agent ant -m '#1' -m why a.rs '[ab].rs' ../README.md --delete ../docs",
    );
    assert_eq!(report["commit"], repo.sh("git rev-parse HEAD"));
    assert_eq!(
        repo.sh("git show --name-status --format=%B"),
        "#1\n\nwhy\n\n\nD\tdocs/guide.md\nA\tsrc/[ab].rs\nM\tsrc/a.rs"
    );
    assert_eq!(repo.sh("git status --short"), "MM src/b.rs\nD  src/c.rs");
    assert_eq!(repo.flagged("foreign-change", "--agent ant"), ["src/b.rs"]);
}

#[test]
fn it_makes_a_first_commit_in_any_kind_of_repository() {
    for kind in ["", "--object-format=sha256"] {
        let repo = Sandbox::empty();
        repo.lands(&format!("git init -q {kind} && echo 1 | tee a b && guard commit -m first a"));
        repo.lands("git update-index --split-index && rm a && guard commit -m second b --delete a");
        assert_eq!(repo.sh("git status --short; git ls-files"), "b");
    }
}

#[test]
fn it_checks_with_hooks_off_and_changes_nothing_when_it_refuses() {
    let repo = Sandbox::new();
    repo.sh("git config core.hooksPath /dev/null && echo x >> contracts/1.txt && rm src/b.rs");
    assert_eq!(reason(&repo, "contracts/1.txt"), "findings");
    repo.refused("unexpected-deletion", "guard commit -m tidy src/b.rs");
    assert_eq!(repo.sh("git status --short"), " M contracts/1.txt\n D src/b.rs");
    repo.lands("GUARD_OVERRIDE=countersigned guard commit -m edit contracts/1.txt");
    repo.exits(0, "guard log").says("countersigned");
}

#[test]
fn it_runs_the_repositorys_hooks_and_judges_what_they_stage() {
    let repo = Sandbox::new();
    repo.hook("pre-commit", "echo formatted >> src/a.rs && git add src/a.rs");
    repo.hook("commit-msg", "echo Reviewed >> \"$1\"");
    repo.lands("echo x >> src/a.rs && guard commit -m edit src/a.rs");
    assert_eq!(
        repo.sh("git status --short; git show HEAD:src/a.rs | tail -1; git log -1 --format=%B"),
        "formatted\nedit\nReviewed"
    );
    repo.hook("pre-commit", "git rm -qr --cached contracts");
    repo.refused("protected-path", "echo x >> src/a.rs && guard commit -m edit src/a.rs").omits("editor");
    for name in ["commit-msg", "pre-commit"] {
        repo.sh("rm .git/hooks/*");
        repo.hook(name, "echo the linter objects; exit 1");
        assert_eq!(reason(&repo, "src/a.rs"), "hook");
        repo.exits(1, "guard commit -m edit src/a.rs").says("the linter objects");
    }
    assert_eq!(repo.sh("git status --short"), " M src/a.rs");
}

#[test]
fn it_signs_where_the_repository_does() {
    let repo = Sandbox::new();
    repo.write("../sign", "#!/bin/sh\ncat > /dev/null; printf '\\n[GNUPG:] SIG_CREATED \\n' >&2; echo signature\n");
    repo.sh("chmod +x ../sign && git config gpg.program \"$HOME/sign\" && git config commit.gpgSign true");
    repo.lands("echo x >> src/a.rs && guard commit -m edit src/a.rs");
    repo.exits(0, "git cat-file commit HEAD").says("gpgsig signature");
}

#[test]
fn a_plain_commit_that_arrives_meanwhile_is_not_undone() {
    for moment in ["pre-commit", "commit-msg"] {
        let repo = Sandbox::new();
        repo.hook(
            moment,
            "test -e ~/done && exit; touch ~/done; unset GIT_INDEX_FILE; cd ~/repo; git commit -qm other src/b.rs",
        );
        repo.sh("echo x | tee -a src/a.rs src/b.rs && guard commit -m own src/a.rs");
        assert_eq!(repo.sh("git status --short; git log -2 --name-only --format= | xargs"), "src/a.rs src/b.rs");
    }
}

#[test]
fn it_says_why_it_made_no_commit() {
    let repo = Sandbox::new();
    assert_eq!(reason(&repo, "src/a.rs"), "empty");
    repo.sh("mkdir target && touch target/built");
    for (arguments, cause) in [
        ("src", "is a directory"),
        (".", "root"),
        ("typo.rs", "neither on disk"),
        ("target/built", "ignored"),
        ("--delete src", "still on disk"),
        ("--delete typo.rs", "not in the last commit"),
    ] {
        repo.exits(2, &format!("guard commit -m work {arguments}")).says(cause);
    }
    repo.sh("git switch -qc side && git commit -q --allow-empty -m side && git switch -q main");
    repo.sh("git merge -q --no-ff --no-commit side && echo x >> src/a.rs");
    assert_eq!(reason(&repo, "src/a.rs"), "busy");
}

#[test]
fn a_killed_commit_blocks_nobody_and_loses_no_staging() {
    let repo = Sandbox::new();
    repo.hook(
        "pre-commit",
        "test -e ~/started && exit; touch ~/started; while test ! -e ~/killed; do sleep 0.01; done",
    );
    repo.sh("echo x | tee -a src/a.rs src/b.rs src/c.rs && git add src/b.rs");
    repo.sh(
        "guard commit -m killed src/a.rs & while test ! -e ~/started; do sleep 0.01; done; kill -9 $!; touch ~/killed",
    );
    repo.lands("guard commit -m next src/c.rs");
    assert_eq!(repo.sh("git status --short; find .git -name '*.lock'"), " M src/a.rs\nM  src/b.rs");
}

#[test]
fn eight_writers_land_two_hundred_commits_and_mix_none() {
    let repo = Sandbox::guarded("");
    repo.sh("for agent in $(seq 8); do
        for n in $(seq 25); do echo $n > $agent-$n; guard commit --agent $agent -m $agent-$n $agent-$n; done &
    done; wait");
    let log = repo.sh("git log --name-only --format=%s --min-parents=1");
    let words: Vec<_> = log.split_whitespace().collect();
    assert_eq!(words.len(), 400);
    assert!(words.chunks(2).all(|pair| pair[0] == pair[1]));
    assert_eq!(repo.sh("git status --short"), "");
}

#[test]
fn it_stays_out_of_a_stopped_rebase_whose_abort_would_drop_the_commit() {
    for (stop, name) in [
        ("git rebase --force-rebase --exec false main~", "rebase"),
        ("git rebase --apply main", "rebase"),
        ("git format-patch -1 --stdout main | git am", "am"),
    ] {
        let repo = Sandbox::new();
        repo.sh("echo main > README.md && git commit -qam main && git switch -qc side HEAD~");
        repo.sh(&format!("echo side > README.md && git commit -qam side && ! {stop}"));
        repo.exits(1, "echo x >> src/a.rs && guard commit -m x src/a.rs").says(&format!("git {name} --continue"));
    }
}

#[test]
fn it_commits_where_a_sandbox_has_mounted_an_empty_git_directory_inside_the_real_one() {
    Sandbox::guarded("").lands("mkdir .git/.git && echo x >> src/a.rs && guard commit -m edit src/a.rs");
}

#[test]
fn it_makes_no_commit_that_the_next_step_of_a_bisection_would_leave_behind() {
    let repo = Sandbox::new();
    repo.lands("git bisect start && echo x >> src/b.rs && guard commit -m 'still on the branch' src/b.rs");
    repo.sh("git commit -q --allow-empty -m last && git bisect bad && git bisect good HEAD~2");
    repo.exits(1, "echo x >> src/a.rs && guard commit -m x src/a.rs").says("git bisect reset");
    repo.lands("git bisect reset && guard commit -m x src/a.rs");
}

#[test]
fn the_git_of_a_killed_commit_does_not_write_over_the_next_ones_message() {
    let repo = Sandbox::new();
    // The first commit's hook kills guard, and lets its git go on once the second has written a message.
    repo.hook(
        "pre-commit",
        "[ ! -e ~/killed ] || exit 0; kill -9 $VICTIM; touch ~/killed
        for n in $(seq 20); do [ -e ~/written ] || sleep 0.05; done",
    );
    repo.hook("commit-msg", "touch ~/written; sleep 0.3");
    repo.sh("echo x >> src/a.rs; echo x >> src/b.rs");
    repo.run("sh -c 'VICTIM=$$ exec guard commit -m killed src/a.rs' > /dev/null 2>&1");
    repo.lands("test -e ~/killed && guard commit -m second src/b.rs");
    assert_eq!(repo.sh("git log -1 --format=%s"), "second");
}

#[test]
fn a_job_that_a_hook_leaves_running_holds_up_no_later_commit() {
    let repo = Sandbox::new();
    repo.hook("post-commit", "while [ -e ~/repo ]; do sleep 0.1; done > /dev/null 2>&1 & echo $! >> ~/jobs");
    repo.sh("for n in 1 2; do echo x >> src/a.rs; guard commit -m $n src/a.rs; done");
    // The jobs last as long as the sandbox, and `kill` fails for one that has ended.
    assert_eq!(repo.sh("for job in $(cat ~/jobs); do kill $job; echo running; done"), "running\nrunning");
}
