//! Forms that guard does not follow. Each passes only where nobody else's work is within its reach.

use crate::sandbox::Sandbox;

const REMOTE: &str =
    "git clone -q --bare . ../origin.git && git remote add origin ../origin.git && git fetch -q origin";
const TYPO: &str = "git -c help.autocorrect=immediate rset --hard";

/// Asserts that the lines pass until `set_up` has run, and are then denied with a request for a plain form.
#[track_caller]
fn are_denied_after(set_up: &str, lines: &[&str]) -> Sandbox {
    let sandbox = Sandbox::guarded("");
    sandbox.sorts("--agent bot", "", &[], lines);
    sandbox.sh(set_up);
    for line in lines {
        sandbox.advises("--agent bot", line);
        sandbox.run_with_input("guard judge -", *line).says("a form that guard does not follow");
    }
    sandbox
}

#[test]
fn one_that_reaches_files_passes_over_the_callers_own_work_alone() {
    let lines = [
        TYPO,
        "git read-tree -u --reset HEAD",
        "git checkout-index -fa",
        "find src -mtime -1 -type f -delete",
        r"find src \( -name a.rs -o -name x \) -delete",
    ];
    are_denied_after("echo person >> src/a.rs", &lines);
    let sandbox = Sandbox::guarded("");
    let bot = sandbox.agent("bot");
    bot.change("src/a.rs", 10);
    for line in lines {
        bot.allowed(line);
    }
}

#[test]
fn one_that_reaches_the_stash() {
    let lines = [
        TYPO,
        "git reflog expire --expire=2019-01-01 --all",
        "git reflog expire --expire 1.sec stash",
        "git reflog delete 'stash@{0}'",
        "git -c gc.refs/stash.reflogExpire=now gc",
        "git update-ref -d refs/stash",
        "echo delete refs/stash | git update-ref --stdin",
    ];
    are_denied_after("echo person >> src/a.rs && git stash -q", &lines);
    let own = "git stash push src/a.rs && git reflog expire --all --expire now";
    are_denied_after("echo person >> src/a.rs", &[own]);
}

#[test]
fn one_that_reaches_branches() {
    let topic = "git switch -qc topic && echo x > x && git add x && git commit -qm x && git switch -q main";
    are_denied_after(topic, &[TYPO, "cat list | git update-ref --stdin", "x | xargs -n1 git update-ref -d"]);
}

#[test]
fn one_that_may_replace_a_remotes_branches_is_always_denied() {
    let sandbox = are_denied_after(REMOTE, &[TYPO]);
    for line in [
        "git push --mirror",
        "git push --all -f",
        "git push --all --force-with-lease",
        "git push --prune origin 'refs/heads/*:refs/heads/*'",
        "git push origin +:",
        "git -c 'remote.origin.push=+refs/heads/*:refs/heads/*' push origin main",
        "git -c remote.origin.mirror=true push",
    ] {
        assert!(sandbox.advises("", line).contains("each branch by name"), "{line}");
    }
    sandbox.sorts("", "", &[], &["git push --all", "git push origin :", "git -c remote.other.mirror=true push"]);
}

#[test]
fn pathspec_magic_that_guard_does_not_follow_may_select_anything() {
    let sandbox = Sandbox::new();
    sandbox.sorts("", "protected-path", &["git rm ':(icase)CONTRACTS/1.txt'"], &[]);
    let lines =
        ["git checkout -- ':(icase)DOCS'", "git restore ':(glob)docs/**'", "git --glob-pathspecs restore '*.md'"];
    sandbox.sorts("", "", &[], &lines);
    sandbox.sh("echo person >> src/a.rs");
    for line in lines {
        assert!(sandbox.advises("", line).contains("name each file"), "{line}");
    }
}
