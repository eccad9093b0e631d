//! Whose step a change is.

use serde_json::{Value, json};

use crate::sandbox::Sandbox;

#[test]
fn a_step_is_what_changed_during_a_call_and_the_rest_is_nobodys() {
    let repo = Sandbox::new();
    let bot = repo.agent("bot");
    repo.sh("echo draft > notes.txt");
    bot.program("echo gone > src/a.rs; rm notes.txt; echo junk > junk.txt");
    repo.sh("echo person >> src/b.rs");
    assert_eq!(
        repo.story(""),
        ["nobody: M src/b.rs", "bot: A junk.txt, D notes.txt, M src/a.rs", "nobody: A notes.txt"]
    );
    let step = &repo.steps("--by bot")[0];
    assert_eq!((&step["command"], &step["worktree"], &step["head"]), (&json!("make"), &json!(repo.dir), &Value::Null));
    assert_eq!(repo.story("notes.txt --since 1h").len(), 2);
    assert_eq!(repo.story("--by nobody").len(), 2);
    assert_eq!(repo.story("src -n 1"), ["nobody: M src/b.rs"]);
    repo.exits(1, &format!("git rev-parse --quiet --verify {}", repo.latest("")));
}

#[test]
fn a_line_that_only_reads_starts_no_scan() {
    let repo = Sandbox::new();
    let bot = repo.agent("bot");
    bot.program("true");
    for line in [
        "ls src | head",
        "grep -rn x . 2> /dev/null",
        "git log -1 && sed -n 1,5p src/a.rs",
        "find . -name '*.rs'",
        "/usr/bin/env /bin/sh -c '/usr/bin/test -d src && /bin/cat README.md'",
    ] {
        let call = bot.begin_line(line);
        repo.sh("echo person >> src/a.rs");
        bot.end(&call);
    }
    assert_eq!(repo.story(""), ["nobody: M src/a.rs"]);
    for line in ["sort -o x README.md", "cat README.md > y", "git diff --output=z", "find . -name x -delete"] {
        bot.bash(line);
    }
    assert_eq!(repo.story("--by bot"), ["bot: D x", "bot: A z", "bot: A y", "bot: A x"]);
}

#[test]
fn a_projects_script_is_recorded_whatever_it_is_called() {
    let repo = Sandbox::new();
    repo.sh(
        "mkdir script; printf '#!/bin/sh\\n: > notes.txt\\n' | tee script/{test,export,cat,env,watch,find,git,pipenv}",
    );
    repo.sh("chmod +x script/*");
    let bot = repo.agent("bot");
    let by_path = ["test", "export", "cat", "env", "watch", "find", "git status"].map(|name| format!("script/{name}"));
    let others =
        ["$PWD/script/test", "PATH=script:$PATH pipenv run test", "printf ': > notes.txt' > ../s; sed -nf ../s"];
    for line in by_path.iter().map(String::as_str).chain(others) {
        repo.write("notes.txt", line);
        let call = bot.begin_line(line);
        repo.sh(": > notes.txt");
        bot.end(&call);
        assert_eq!(repo.story("-n 1"), ["bot: M notes.txt"], "{line}");
        repo.sh(&format!("guard undo {}", repo.latest("")));
        assert_eq!(repo.read("notes.txt"), line);
    }
    // What such a program is given to run is still judged.
    repo.sh("echo person >> src/a.rs");
    bot.denied("loses-work", "script/env git reset --hard");
}

#[test]
fn a_move_of_head_is_no_change_and_an_edit_that_was_committed_is_one() {
    let repo = Sandbox::new();
    let bot = repo.agent("bot");
    repo.sh("git switch -qc side; git rm -q src/c.rs; echo x >> src/b.rs; git commit -qam side; git switch -q main");
    bot.program("git switch -q side");
    bot.program("git reset -q HEAD~");
    assert_eq!(repo.story(""), ["bot: HEAD", "bot: HEAD"]);
    bot.program("git commit -qam again");
    bot.program("echo y >> src/a.rs; git commit -qam edit");
    bot.program("git switch -q main; echo z >> src/b.rs");
    assert_eq!(repo.story("-n 3"), ["bot: M src/b.rs, HEAD", "bot: M src/a.rs, HEAD", "bot: HEAD"]);
    repo.sh(&format!("guard undo {}; git diff --quiet", repo.latest("")));
}

#[test]
fn overlapping_lines_share_a_change_unless_one_writes_the_file() {
    let repo = Sandbox::new();
    let [ant, bee, cat] = ["ant", "bee", "cat"].map(|name| repo.agent(name));
    let (build, format) = (ant.begin_line("make"), bee.begin_line("rustfmt < src/c.rs > src/b.rs; pytest src/a.rs"));
    repo.sh("echo x | tee -a src/a.rs >> src/b.rs");
    cat.change("src/c.rs", 1);
    ant.end(&build);
    repo.sh("echo x >> README.md");
    bee.end(&format);
    let mut story = repo.story("");
    story.sort();
    assert_eq!(story, ["ant+bee: M src/a.rs", "bee: M README.md, M src/b.rs", "cat: M src/c.rs"]);
    repo.exits(0, "guard undo --by ant").says("src/a.rs: the change is shared with bee");
    assert_eq!(repo.sh("tail -n 1 src/a.rs"), "x");
}

#[test]
fn a_call_that_is_denied_or_never_ends_owns_and_shares_nothing() {
    for ending in ["Stop", "StopFailure", "UserPromptSubmit"] {
        let repo = Sandbox::new();
        let [ant, bee] = ["ant", "bee"].map(|name| repo.agent(name));
        ant.denied("protected-path", "rm -r contracts");
        ant.begin_line("make");
        repo.sh("echo person >> src/a.rs");
        bee.program("echo x >> src/b.rs");
        assert_eq!(repo.story(""), ["bee+ant: M src/b.rs", "nobody+ant: M src/a.rs"]);
        ant.event(ending, &Value::Null);
        assert_eq!(repo.story(""), ["bee: M src/b.rs", "nobody: M src/a.rs"], "{ending}");
    }
}

#[test]
fn what_a_file_tools_input_does_not_explain_is_nobodys() {
    let repo = Sandbox::new();
    let bot = repo.agent("bot");
    let call =
        bot.begin("Edit", &json!({"file_path": "src/a.rs", "old_string": "src/a.rs 1\n", "new_string": "new\n"}));
    repo.sh("sed -i.bak '1s/.*/new/' src/a.rs; rm src/a.rs.bak; echo person >> src/a.rs");
    bot.end(&call);
    let patch = |file| format!("*** Begin Patch\n*** Update File: {file}\n@@\n-{file} 1\n+new\n*** End Patch");
    for (file, more) in [("src/b.rs", ""), ("src/c.rs", "echo person")] {
        let call = bot.begin("apply_patch", &json!({"command": patch(file)}));
        repo.sh(&format!("{{ echo new; tail -n +2 {file}; {more}\n}} > ../new; cat ../new > {file}"));
        bot.end(&call);
    }
    assert_eq!(repo.story(""), ["nobody: M src/c.rs", "bot: M src/b.rs", "nobody: M src/a.rs"]);
}

#[test]
fn what_changed_while_a_call_waited_for_permission_is_nobodys() {
    let repo = Sandbox::new();
    let [ant, bee] = ["ant", "bee"].map(|name| repo.agent(name));
    let mut call = ant.begin_line("make");
    repo.sh("echo person >> README.md");
    bee.allowed("true; make");
    repo.sh("echo person >> src/a.rs; rm docs/guide.md; sleep 4; touch ../began");
    // The host says how long the tool ran, which a slow machine makes longer.
    let began = repo.home.join("began").metadata().unwrap().modified().unwrap();
    repo.sh("echo built >> src/b.rs");
    call["duration_ms"] = json!(began.elapsed().unwrap().as_millis() + 1500);
    ant.end(&call);
    let mut story = repo.story("");
    story.sort();
    assert_eq!(story, ["ant: M src/b.rs", "nobody: D docs/guide.md, M src/a.rs", "nobody: M README.md"]);
}

#[test]
fn a_file_that_comes_into_view_is_nobodys_and_one_that_leaves_it_is_not_deleted() {
    let repo = Sandbox::new();
    let bot = repo.agent("bot");
    repo.sh("mkdir target data; echo x > target/old; echo x > data/new");
    bot.program("echo data/ > .gitignore");
    assert_eq!(repo.story("--by bot"), ["bot: M .gitignore"]);
    bot.program("mv src lib");
    repo.sh("guard undo --by bot; test -f target/old -a -f data/new -a -f src/a.rs -a ! -e lib");
}

#[test]
fn a_call_that_arrives_twice_is_one_step() {
    let repo = Sandbox::new();
    let bot = repo.agent("bot");
    let call = bot.begin_line("make");
    bot.event("PreToolUse", &call);
    repo.sh("echo x >> src/a.rs");
    bot.end(&call);
    bot.end(&call);
    assert_eq!(repo.story(""), ["bot: M src/a.rs"]);
}

#[test]
fn a_line_is_followed_into_other_worktrees_and_past_their_removal() {
    let repo = Sandbox::new();
    let bot = repo.agent("bot");
    repo.sh("mkdir -p .git/info; echo plan.md > .git/info/exclude; git worktree add -q ../side; echo only > ../side/plan.md");
    bot.bash("cd ../side && sh -c 'echo more >> plan.md'");
    assert_eq!(repo.story(""), [""; 0]);
    repo.exits(0, "guard history plan.md").says("--all");
    bot.bash("git worktree remove ../side");
    repo.sh("git worktree add -q --detach ../side; git gc -q --prune=now");
    assert_eq!(repo.story("--all --by bot"), ["bot: D plan.md", "bot: M plan.md"]);
    assert_eq!(repo.story("-C ../side"), [""; 0]);
    let advice = repo.sh("guard history --all plan.md");
    repo.sh(advice.rsplit_once(": ").unwrap().1);
    assert_eq!(repo.read("plan.md"), "only\nmore\n");
}

#[test]
fn the_history_follows_a_repository_that_is_moved() {
    let mut repo = Sandbox::new();
    repo.agent("bot").change("src/a.rs", 1);
    repo.sh("mv ../repo ../moved");
    repo.dir = repo.home.join("moved");
    repo.sh("guard undo --by bot; git diff --quiet");
}

#[test]
fn a_run_is_one_call_until_a_hooked_call_arrives_from_inside_it() {
    let repo = Sandbox::new();
    repo.sh("guard run --agent bot -- sh -c 'echo x >> src/a.rs; echo done'");
    let call = json!({"tool_name": "Bash", "tool_input": {"command": "make"}, "session_id": "s"});
    let event = |name: &str| {
        let mut payload = call.clone();
        payload["hook_event_name"] = name.into();
        format!("guard hook <<< '{payload}'")
    };
    let inside = [&event("PreToolUse"), "echo x >> src/b.rs", &event("PostToolUse"), "echo x >> src/c.rs"];
    repo.write("../agent.sh", inside.join("\n"));
    repo.sh("guard run --agent hooked -- bash ../agent.sh");
    assert_eq!(repo.story(""), ["nobody: M src/c.rs", "hooked: M src/b.rs", "bot: M src/a.rs"]);
    repo.run("guard run --agent killed -- sh -c 'echo x >> README.md; guard history; kill -9 $PPID'");
    assert_eq!(repo.story("README.md"), ["nobody: M README.md"]);
}

#[test]
fn works_in_every_repository_format() {
    for (options, setting) in [
        ("--object-format=sha256", "true"),
        ("--ref-format=reftable", "true"),
        ("", "git update-index --split-index"),
        ("", "git sparse-checkout set --sparse-index src"),
        ("", "git config feature.manyFiles true; git status"),
        ("", "git config status.showUntrackedFiles no; git update-index --assume-unchanged src/a.rs"),
        ("", "git update-index --skip-worktree src/a.rs"),
        ("", "git config core.autocrlf true; rm src/*; git checkout -q ."),
        ("", "git update-ref -d HEAD"),
    ] {
        let repo = Sandbox::new();
        if repo.begins_anew(options) {
            repo.sh(&format!("echo .env >> .gitignore; git add .; git commit -qm start; {setting}"));
            let bot = repo.agent("bot");
            bot.program("sleep 0.05");
            repo.sh("echo unsaved >> src/a.rs; echo KEY > src/.env");
            let before = repo.sh("cksum src/*.rs src/.env");
            bot.edit("src/b.rs", "src/b.rs 50", "changed");
            bot.program("echo gone > src/a.rs; rm src/c.rs src/.env");
            assert_eq!(
                repo.story("--by bot"),
                ["bot: D src/.env, M src/a.rs, D src/c.rs", "bot: M src/b.rs"],
                "{setting}"
            );
            assert_eq!(repo.sh("guard undo --by bot > /dev/null; cksum src/*.rs src/.env"), before, "{setting}");
        }
    }
}

#[test]
fn uses_gits_monitor_and_untracked_cache_and_writes_no_index() {
    let repo = Sandbox::new();
    repo.write("../bin/monitor", "#!/bin/sh\necho asked >> ~/monitored; printf 'token\\0/\\0'\n");
    repo.sh(
        "chmod +x ~/bin/monitor; git config core.fsmonitor monitor; git config core.untrackedCache true; sleep 0.1",
    );
    let bot = repo.agent("bot");
    let index = repo.sh("cksum .git/index");
    bot.program("sleep 0.1");
    let payload = bot.payload("PreToolUse", &crate::player::Player::call("Bash", &json!({"command": "make"})));
    repo.sh(&format!("rm ~/monitored; GIT_TRACE=~/trace guard hook <<< '{payload}'; test -s ~/monitored"));
    assert!(repo.read("../trace").contains("git status") && !repo.read("../trace").contains("--ignored"));
    assert_eq!(repo.sh("cksum .git/index"), index);
}
