//! An agent is free with its own work, and with nobody else's.

use super::listed;
use crate::sandbox::Sandbox;

const BOT: &str = "--agent bot";

/// `src/a.rs` and `scratch.py` are bot's, `src/b.rs` is bee's, and `README.md` is a person's.
fn shared() -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.agent("bot").bash("echo bot >> src/a.rs && echo bot > scratch.py");
    sandbox.agent("bee").bash("echo bee >> src/b.rs");
    sandbox.sh("echo person >> README.md");
    sandbox
}

#[test]
fn the_lines_that_agents_run_on_their_own_work_are_allowed() {
    let sandbox = Sandbox::new();
    sandbox.sh("git branch merged && git clone -q --bare . ../origin.git && git remote add origin ../origin.git && git fetch -q origin && guard init");
    for line in [
        "git switch -qc work && echo one >> README.md && git commit -qm one README.md && git push -qu origin work",
        "echo two >> README.md && git commit -qm two README.md",
        "echo idea >> docs/guide.md",
        "git stash -q",
        "echo edit >> src/a.rs && echo staged >> src/b.rs && git add src/b.rs",
        "mkdir probes target && echo x > probes/one.py && echo x > scratch.py && echo x > src/new.rs && echo x > target/out",
    ] {
        sandbox.agent("bot").bash(line);
    }
    let lines = listed("own-work");
    assert!(lines.len() > 240);
    sandbox.sorts(BOT, "", &[], &lines.iter().map(String::as_str).collect::<Vec<_>>());
}

#[test]
fn a_denial_says_whose_work_it_is_and_its_fix_takes_only_the_callers() {
    for (line, left) in
        [("git reset --hard", "?? scratch.py"), ("git stash -u", ""), ("rm -r src README.md", "?? scratch.py")]
    {
        let sandbox = shared();
        let finding = &sandbox.judged(BOT, line)[0];
        assert_eq!(finding["paths"], serde_json::json!(["README.md", "src/b.rs"]));
        assert!(finding["message"].as_str().unwrap().ends_with("it is bee's and someone else's"), "{finding}");
        sandbox.runs_fix(BOT, line);
        assert_eq!(sandbox.sh("git status --short"), format!(" M README.md\n M src/b.rs\n{left}").trim_end());
        sandbox.advises(BOT, line);
        sandbox.sh("grep person README.md && grep bee src/b.rs");
        sandbox.sh(finding["hint"].as_str().unwrap().split('`').nth(1).unwrap());
        sandbox.sorts(BOT, "", &[], &[line]);
    }
}

#[test]
fn a_denial_calls_the_callers_share_of_a_file_its_own() {
    let sandbox = Sandbox::guarded("");
    let ant = sandbox.agent("ant");
    ant.bash("echo ant >> src/a.rs");
    sandbox.agent("bee").bash("echo bee >> src/a.rs");
    ant.denied("loses-work", "git checkout src/a.rs").says("it is your own and bee's");
    ant.denied("blanket-staging", "git add -A").says("with your own and bee's work");
}

#[test]
fn own_work_is_only_what_nobody_else_has_touched() {
    let sandbox = shared();
    let own = ["git checkout src/a.rs", "git clean -fd", "mv src/a.rs x && git clean -f x"];
    sandbox.sorts(
        BOT,
        "loses-work",
        &["git checkout src/b.rs", "git restore README.md", "git stash", "rm -rf $d"],
        &own,
    );
    for caller in ["--agent bee", "--agent bo", "--agent bot/1", ""] {
        sandbox.sorts(caller, "loses-work", &own, &[]);
    }
    sandbox.sh("echo person | tee -a src/a.rs >> scratch.py");
    sandbox.sorts(BOT, "loses-work", &own, &[]);
}

#[test]
fn a_staged_version_that_is_not_on_disk_belongs_to_whoever_wrote_it() {
    let sandbox = Sandbox::new();
    sandbox.agent("bee").bash("echo bee >> src/a.rs && git add src/a.rs");
    sandbox.agent("bee").bash("git show HEAD:src/a.rs > src/a.rs");
    sandbox.agent("bot").bash("echo bot >> src/a.rs && echo bot >> src/b.rs && git add src/b.rs");
    sandbox.agent("bot").bash("echo again >> src/b.rs");
    sandbox.sorts(
        BOT,
        "loses-work",
        &["git checkout HEAD -- src/a.rs"],
        &["git checkout -- src/a.rs", "git checkout HEAD -- src/b.rs"],
    );
}

#[test]
fn what_changed_during_a_build_must_be_named_by_the_command() {
    let sandbox = Sandbox::new();
    sandbox.write("../bin/build", "echo made >> src/a.rs; echo made > made.txt");
    sandbox.agent("bot").bash("sh ../bin/build");
    let sweeping = [
        "git reset --hard",
        "git checkout src/*.rs",
        "cat src/a.rs; git checkout src",
        "git stash",
        "git clean -f",
        "rm -r src",
    ];
    sandbox.sorts(
        BOT,
        "loses-work",
        &sweeping,
        &["git checkout src/a.rs", "cd src && git restore a.rs", "git clean -f made.txt", "rm -rf src/a.rs"],
    );
    sandbox.exits(1, "guard --agent bot judge 'git stash'").says("may be a person's").says("stash push -- src/a.rs");
}

#[test]
fn own_work_does_not_excuse_undoing_anothers_deletion() {
    let sandbox = Sandbox::new();
    sandbox.agent("bot").bash("echo bot >> src/a.rs && rm src/b.rs");
    sandbox.sorts(BOT, "", &[], &["git reset --hard", "git stash"]);
    sandbox.agent("bee").bash("rm src/c.rs");
    sandbox.sorts(BOT, "loses-work", &["git reset --hard", "git stash"], &["git checkout src/c.rs"]);
}

#[test]
fn a_stash_may_be_dropped_by_the_agent_that_made_it_of_its_own_work() {
    let edit = "echo work >> src/a.rs";
    let build = "echo work | tee -a \"src/$(ls src | head -n 1)\"";
    for (author, change, stasher, stash, is_allowed) in [
        ("bot", edit, "bot", "git stash -q", true),
        ("bot", build, "bot", "git stash push -q src/a.rs", true),
        ("bot", build, "bot", "git stash push -q src", false),
        ("bee", edit, "bot", "git stash push -q src/a.rs", false),
        ("bot", edit, "bee", "git stash push -q src/a.rs", false),
    ] {
        let sandbox = Sandbox::new();
        sandbox.agent(author).bash(change);
        sandbox.agent(stasher).bash(stash);
        assert_eq!(sandbox.judged(BOT, "git stash drop").is_empty(), is_allowed, "{author} {change} {stasher} {stash}");
    }
}

#[test]
fn own_work_in_a_submodule_or_a_linked_worktree_may_go_too() {
    let sandbox = Sandbox::new();
    sandbox.sh(
        "git worktree add -q ../wt && git clone -q . ../lib && git submodule -q add ../lib lib && git commit -qm lib",
    );
    sandbox.agent("bot").bash("echo bot >> lib/README.md && echo bot >> ../wt/README.md");
    let lines =
        ["git submodule update --force", "git reset --hard --recurse-submodules", "git worktree remove -f ../wt"];
    sandbox.sorts(BOT, "", &[], &lines);
    sandbox.sorts("--agent bee", "loses-work", &lines, &[]);
}

#[test]
fn without_a_history_nothing_is_the_callers_own() {
    for spoil in [
        "printf '[history]\\nenabled = false\\n' >> guard.toml && git commit -qm off guard.toml",
        "rm -r .git/guard",
        "find .git/guard -type f -exec cp README.md {} \\;",
    ] {
        let sandbox = shared();
        sandbox.sh(spoil);
        let said = sandbox.exits(1, "guard --agent bot judge 'git checkout src'");
        said.says("uncommitted work in 2 files\n").says("restore --from HEAD src/a.rs src/b.rs");
    }
}

#[test]
fn skipped_paths_may_go_and_a_verifier_stays_barred() {
    let sandbox = Sandbox::with_policy("[history]\nskip = [\"out/\"]\n[agents]\nverifiers = [\"qa\"]\n");
    sandbox.sh("mkdir out && echo x > out/log");
    sandbox.sorts(BOT, "", &[], &["git clean -fd"]);
    sandbox.agent("qa").bash("echo probe >> src/a.rs");
    for caller in ["--agent qa", "--agent qa/1"] {
        sandbox.sorts(caller, "verifier", &["git checkout src/a.rs", "git stash"], &[]);
    }
    sandbox.sorts("--agent qa", "", &[], &["guard undo --by qa"]);
    sandbox.write("guard.toml", sandbox.read("guard.toml").replace("[history]", "[history]\nenabled = false"));
    sandbox.sorts(BOT, "loses-work", &["git clean -fd"], &[]);
}

#[test]
fn an_agent_may_undo_only_its_own_steps() {
    let sandbox = shared();
    let step = |agent: &str| {
        let steps = sandbox.json(0, &format!("guard history --by {agent} --format json"));
        steps["steps"][0]["id"].as_str().unwrap().to_owned()
    };
    let (own, other) = (format!("guard undo {}", step("bot")), format!("guard undo {}", step("bee")));
    let both = format!("{own} {}", step("bee"));
    let caught = [
        &other,
        &both,
        "guard undo --by bee",
        "guard --agent bee undo --by bee",
        "guard undo $step",
        "guard undo --by \"$who\"",
    ];
    let allowed = [
        &own,
        &format!("{own} -- \"$f\""),
        &format!("{other} --dry-run"),
        "guard undo",
        "guard undo --by bot/1 --since 1h",
    ];
    sandbox.sorts(BOT, "bypass", &caught, &allowed);
    sandbox.sorts("", "", &[], &[&other]);
}

#[test]
fn the_way_off_a_protected_branch_is_a_worktree_where_others_are_at_work() {
    let sandbox = Sandbox::with_policy("[branches]\nprotect = [\"main\"]\n");
    sandbox.agent("bee").bash("echo bee >> src/b.rs");
    assert!(sandbox.runs_fix(BOT, "git commit --allow-empty -m x").contains("worktree add"));
    assert_eq!(
        sandbox.sh("git branch --show-current; git -C ../repo-bot-work branch --show-current"),
        "main\nbot-work"
    );
}
