//! Ordinary commands that take or spoil someone else's work without looking as if they did.

use serde_json::json;

use crate::player::Player;
use crate::sandbox::Sandbox;

const SIDE: &str =
    "git switch -qc side && echo side >> src/a.rs && echo side >> src/c.rs && git commit -qm side src/[ac].rs
    git switch -q main && echo main >> src/a.rs && git commit -qm main src/a.rs";

fn begin_merge(repo: &Sandbox, agent: &Player) {
    let call = agent.begin_line("git merge side");
    repo.exits(1, &agent.shell("git merge side"));
    agent.end(&call);
}

#[test]
fn a_list_that_the_shell_makes_takes_only_the_callers_work() {
    let repo = Sandbox::guarded("");
    let bot = repo.agent("bot");
    bot.change("src/a.rs", 10);
    repo.sh("echo person > notes.txt");
    bot.allowed("git add src/*.rs $(git diff --name-only)");
    bot.denied("blanket-staging", "git add $(git ls-files -mo)").says("notes.txt").says("add -- src/a.rs");
    repo.sh("rm docs/guide.md");
    for line in ["git add $(git diff --name-only)", "git ls-files --deleted | xargs git rm"] {
        bot.denied("blanket-staging", line).says("docs/guide.md");
    }
}

#[test]
fn an_ignored_file_is_forced_in_only_if_it_is_the_callers_or_declared() {
    let repo = Sandbox::guarded("");
    repo.sh("printf 'env/\\n*.local\\n' >> .gitignore && mkdir env && echo KEY | tee env/test > a.local");
    repo.sh("echo x > env/sample && git add -f env/sample && git commit -qm sample");
    let bot = repo.agent("bot");
    for line in
        ["git add -f env/test", "git add --force env", "git add -f a.local", "git add -fA", "git add -f '*.local'"]
    {
        bot.denied("foreign-change", line).says("git ignores");
    }
    bot.write("own.local", "mine\n");
    bot.write("env/own", "mine\n");
    for line in [
        "git add -f own.local env/own",
        "git add -f env/sample src/a.rs",
        "guard expect env/test && git add -f env/test",
    ] {
        bot.allowed(line);
    }
}

#[test]
fn git_does_not_fall_through_a_former_worktree() {
    for (place, death) in [
        (".claude/worktrees/w", "rm $w/.git && git worktree prune"),
        (".claude/worktrees/w", "git worktree remove $w && mkdir -p $w/src"),
        ("elsewhere", "rm $w/.git"),
    ] {
        let mut repo = Sandbox::guarded("");
        repo.sh(&format!("w={place}; git worktree add -q $w && mkdir scratch"));
        let lines = [format!("cd {place} && git merge other"), format!("guard -C {place}/src commit -m x a.rs")];
        let lines = lines.each_ref().map(String::as_str);
        repo.sorts("--agent bot", "", &[], &lines);
        repo.sh(&format!("w={place}; {death}"));
        repo.sorts(
            "--agent bot",
            "wrong-worktree",
            &lines,
            &["cd scratch && git merge other", "cd src && git merge other"],
        );
        repo.dir = repo.dir.join(place);
        repo.sorts("--agent bot", "wrong-worktree", &["git commit -m x"], &["git status", "git worktree prune"]);
    }
}

#[test]
fn not_even_a_person_sweeps_in_a_nested_worktree() {
    let repo = Sandbox::guarded("");
    repo.sh("git config guard.people warn && git worktree add -q trees/one");
    repo.refused("stray-file", "git add -A && git commit -m all").says("nested worktree");
}

#[test]
fn a_colleagues_half_done_merge_is_theirs_to_end() {
    let repo = Sandbox::guarded("");
    repo.sh(SIDE);
    let (ant, bee) = (repo.agent("ant"), repo.agent("bee"));
    begin_merge(&repo, &ant);
    let endings =
        ["git merge --abort", "git merge --continue", "git commit -m x", "git reset --merge", "git merge --quit"];
    for line in endings {
        bee.denied("foreign-change", line).says("half-done merge").says("ant");
        ant.allowed(line);
    }
    ant.stop();
    bee.allowed("git merge --abort");
}

#[test]
fn a_merge_is_not_forgotten_in_passing() {
    let repo = Sandbox::guarded("");
    repo.sh(SIDE);
    let bot = repo.agent("bot");
    begin_merge(&repo, &bot);
    bot.bash("echo both > src/a.rs && git add src/a.rs");
    for line in ["git checkout main", "git checkout -b other", "git reset", "git stash && git stash pop"] {
        bot.denied("loses-work", line).says("forget the half-done merge");
    }
    for line in [
        "git commit -m x && git checkout side",
        "git merge --abort; git reset",
        "git reset -- src/c.rs",
        "git checkout side -- src/a.rs",
    ] {
        bot.allowed(line);
    }
}

#[test]
fn a_commit_keeps_its_message_when_another_begins() {
    for second in ["GUARD_AGENT=bee git commit -m second src/b.rs", "git commit --no-verify -m second src/b.rs"] {
        let repo = Sandbox::new();
        let hook = "#!/bin/sh\nmkdir ~/linting || exit 0\nuntil [ -e ~/go ]; do sleep 0.05; done\n";
        repo.write(".git/hooks/commit-msg", hook);
        repo.sh(
            "chmod +x .git/hooks/commit-msg && guard init && echo x | tee -a src/a.rs >> src/b.rs && git add src/a.rs",
        );
        let first = "git commit -qm first & until [ -e ~/linting ] || ! kill -0 $!; do sleep 0.05; done";
        repo.exits(0, &format!("{first}; {second} || true; touch ~/go; wait")).says("another commit is under way");
        assert_eq!(repo.sh("git log -1 --format=%s -- src/a.rs"), "first");
        repo.lands(second);
    }
}

#[test]
fn a_guard_commit_gives_way_to_a_persons_and_each_keeps_its_message() {
    let repo = Sandbox::guarded("");
    repo.sh("echo x | tee -a src/a.rs >> src/b.rs
        guard commit -m agent src/a.rs --test \"touch ~/testing; until [ -e ~/go ]; do sleep 0.05; done\" &
        until [ -e ~/testing ] || ! kill -0 $!; do sleep 0.05; done
        git commit -qm person src/b.rs || true; touch ~/go; wait $!");
    assert_eq!(repo.sh("git log -2 --format=%s --name-only"), "agent\n\nsrc/a.rs\nperson\n\nsrc/b.rs");
}

#[test]
fn without_its_history_guard_lets_an_agent_commit_only_through_guard() {
    let repo = Sandbox::guarded("");
    let bot = repo.agent("bot");
    bot.change("src/a.rs", 10);
    repo.sh("head -c 9000 /dev/urandom > .git/guard/history/history.db");
    repo.refused("foreign-change", &bot.shell("git commit -m ten src/a.rs"))
        .says("cannot read its history")
        .omits("fix:");
    repo.lands(&bot.shell("guard commit -m ten src/a.rs"));
    repo.lands("echo x >> src/b.rs && git commit -m person src/b.rs");
}

#[test]
fn the_fix_for_a_write_through_a_link_gives_the_worktree_its_own() {
    for (line, is_copied) in [("rm -rf target/", false), ("echo x > target/dep", true), ("rm target/dep", true)] {
        let mut repo = Sandbox::guarded("");
        repo.sh("mkdir target && echo dep > target/dep && git worktree add -q ../wt && ln -s $PWD/target ../wt/");
        repo.dir = repo.home.join("wt");
        repo.runs_fix("--agent bot", line);
        repo.sorts("--agent bot", "", &[], &[line]);
        assert_eq!(repo.dir.join("target/dep").exists(), is_copied);
        assert_eq!(repo.sh(&format!("{line}; cat ../repo/target/dep")), "dep");
    }
}

#[test]
fn a_submodules_commit_that_is_kept_from_a_worktree_can_be_checked_out() {
    let repo = Sandbox::new();
    repo.sh(
        "git clone -q . ../lib && git submodule -q add ../lib lib && git commit -qm lib && git worktree add -q ../wt",
    );
    repo.sh("cd ../wt && git submodule -q update --init && git -C lib commit -q --allow-empty -m two && git commit -qam bump");
    repo.mends("git worktree remove --force ../wt");
    assert_eq!(repo.sh("git merge -q wt && git worktree remove -f ../wt && git submodule -q update && git -C lib log -1 --format=%s"), "two");
}

#[test]
fn the_report_of_a_large_harm_fits_in_what_a_host_shows() {
    let repo = Sandbox::new();
    repo.sh("for n in $(seq 600); do echo x > a-file-with-a-long-name-$n; done; git add . && git commit -qm many && guard init");
    repo.sh("for file in a-file-*; do echo person >> $file; done");
    let told = repo.agent("bot").program("git checkout -q .");
    assert!(told.len() < 2000, "{told}");
    repo.sh(told.lines().last().unwrap());
    assert_eq!(repo.sh("cat a-file-* | grep -c person"), "600");
}

#[test]
fn a_denial_with_no_command_to_offer_prints_no_fix() {
    let repo = Sandbox::new();
    for line in ["rm -r contracts", "git commit -n", "rm -rf .git", "rm -rf ~"] {
        repo.run_with_input("guard judge -", line).says("if meant:").omits("fix:");
        assert_eq!(repo.judged("", line)[0]["fix"], json!(""));
    }
}
