//! The history by prompt, and taking back turns with their commits.

use serde_json::Value;

use crate::player::Player;
use crate::sandbox::{Sandbox, project_file};

const COMMIT_A: &str = "echo one >> src/a.rs; git commit -qm one src/a.rs";

fn turn(agent: &Player, prompt: &str, line: &str) {
    agent.prompt(prompt);
    agent.bash(line);
    agent.stop();
}

fn turns(repo: &Sandbox) -> Vec<Value> {
    repo.json(0, "guard history --turns --format json")["turns"].as_array().unwrap().clone()
}

#[test]
fn a_turn_holds_its_subagents_steps_and_its_diff_is_the_net_change() {
    let repo = Sandbox::new();
    let lead = repo.unnamed_agent();
    lead.prompt("first");
    lead.change("src/a.rs", 1);
    lead.write("scratch", "soon gone\n");
    let helper = lead.subagent("helper");
    helper.change("src/b.rs", 2);
    helper.stop();
    lead.bash("rm scratch; git commit -qm a src/a.rs");
    lead.stop();
    turn(&lead, "only a question", "cat README.md");
    turn(&lead, "second", "sed -i 's/changed 1/again/' src/a.rs");
    let [second, first] = &turns(&repo)[..] else { panic!("{:?}", turns(&repo)) };
    assert_eq!((&first["prompt"], first["steps"].as_array().unwrap().len()), (&"first".into(), 4));
    repo.exits(0, "guard history --turns").says("2 files (+2 -2), 1 commit").says("To take the last one back");
    assert_eq!(repo.added(&format!("guard diff {}", first["id"])), "changed 1, changed 2");
    assert_eq!(repo.added(&format!("guard diff {} {}", second["id"], first["id"])), "again, changed 2");
    assert_eq!(repo.added(&format!("guard diff {} -- src/b.rs", first["id"])), "changed 2");
    repo.sh("guard undo --turns 2");
    assert_eq!(repo.sh("git log --format=%s; git status -s"), "start");
}

#[test]
fn going_back_again_goes_further_back() {
    let repo = Sandbox::new();
    let [ant, bee] = ["ant", "bee"].map(|name| repo.agent(name));
    for word in ["one", "two", "three"] {
        turn(&ant, word, &format!("echo {word} >> src/a.rs"));
    }
    turn(&bee, "other", "echo bee >> src/b.rs");
    for left in ["one, two, bee", "one, bee"] {
        turn(&ant, "go back", "guard undo --turns 1");
        assert_eq!(repo.added("git diff"), left);
    }
    repo.exits(2, "guard undo --turns 2 --by ant").says("only 1 turn");
    repo.sh("guard undo --turns 1");
    assert_eq!(repo.added("git diff"), "one");
}

#[test]
fn what_a_commit_held_of_others_is_uncommitted_again_and_still_theirs() {
    let repo = Sandbox::new();
    let [ant, bee] = ["ant", "bee"].map(|name| repo.agent(name));
    turn(&bee, "other", "sed -i '1i bee' src/a.rs");
    repo.sh("echo person > notes; git add notes");
    turn(&ant, "commit it", "echo ant >> src/a.rs; git commit -qm all src/a.rs notes");
    let before = repo.state();
    repo.exits(0, "guard undo --turns 1 --dry-run").says("Would move main");
    assert_eq!(repo.state(), before);
    repo.sh("guard undo --turns 1");
    assert_eq!(repo.sh("git log --format=%s; cat notes"), "start\nperson");
    assert_eq!([repo.added("git diff HEAD src"), repo.added("guard diff --by bee")], ["bee", "bee"]);
    assert!(repo.sh("git reflog -1 main").contains("guard"));
}

#[test]
fn a_persons_stash_that_a_turn_popped_and_committed_stays_on_disk() {
    let repo = Sandbox::new();
    repo.sh("echo person | tee notes >> src/b.rs; git stash -qu");
    turn(
        &repo.agent("bot"),
        "commit it",
        &format!("git stash pop -q; git add notes src/b.rs; git commit -qm all; {COMMIT_A}"),
    );
    repo.sh("guard undo --turns 1");
    assert_eq!(repo.sh("git log --format=%s; git status -s"), "start\n M src/b.rs\n?? notes");
}

#[test]
fn an_obstacle_changes_nothing_and_gives_gits_command() {
    let conflict = "git switch -qc side HEAD~; echo side >> src/a.rs; git commit -qam side; git switch -q main";
    for (since, instead) in [
        ("git commit -q --allow-empty -m later", "git revert"),
        ("git update-ref refs/remotes/origin/main HEAD", "git revert"),
        ("git switch -qc next; git commit -q --allow-empty -m later; git switch -q main", "git revert"),
        ("git switch -qc other", "git switch main"),
        ("git switch -q --detach", "git switch main"),
        (&format!("{conflict}; ! git merge side"), "git merge --abort"),
        (&format!("{conflict}; ! git rebase side"), "git rebase --abort"),
    ] {
        let repo = Sandbox::new();
        turn(&repo.agent("bot"), "commit", &format!("{COMMIT_A}; echo draft > notes"));
        repo.sh(since);
        let before = repo.state();
        let report = repo.json(1, "guard undo --turns 1 --format json");
        let command = report["instead"].as_str().unwrap();
        assert!(command.starts_with(instead) && repo.state() == before, "{since}: {report}");
        repo.sh(command);
    }
}

#[test]
fn steps_move_the_branch_only_with_commits_and_an_agent_moves_only_its_own() {
    let repo = Sandbox::new();
    let [ant, bee] = ["ant", "bee"].map(|name| repo.agent(name));
    turn(&ant, "commit", COMMIT_A);
    repo.exits(0, "guard undo --by ant").says("--commits");
    assert_eq!(repo.sh("git log -1 --format=%s; git status -s"), "one");
    for line in ["guard undo --commits --by ant", "guard undo --turns 1 --by an", "guard undo t1"] {
        bee.denied("bypass", line);
    }
    ant.bash("guard undo --commits --by ant");
    assert_eq!(repo.sh("git log -1 --format=%s; git status -s"), "start");
}

#[test]
fn commits_are_dropped_only_if_their_changes_are_gone() {
    for (script, is_dropped) in [
        ("git reset -q --hard HEAD~2", true),
        ("git rebase -q --onto HEAD~2 HEAD~", true),
        ("git commit -q --amend -m reworded", false),
        ("git reset -q --soft HEAD~2; git commit -qm squashed", false),
        ("git reset -q HEAD~2; sed -i 1d src/a.rs; git commit -qam more", false),
        ("git reset -q HEAD~2; echo beside >> src/a.rs; git commit -qam more", false),
        ("git reset -q --hard HEAD~2; echo other >> src/a.rs; git commit -qam other", true),
        ("git branch spare; git reset -q --hard HEAD~2", false),
    ] {
        let repo = Sandbox::new();
        repo.sh(&format!("{COMMIT_A}; echo two >> src/b.rs; git commit -qam two"));
        let before = repo.state();
        let told = repo.agent("bot").program(script);
        assert_eq!(told.contains("--commits"), is_dropped, "{script}: {told}");
        let step = repo.latest("");
        repo.exits(is_dropped.into(), &format!("guard undo {step}"));
        repo.sh(&format!("guard undo --commits {step}"));
        assert_eq!(repo.state(), before, "{script}");
    }
}

#[test]
fn a_prompt_is_cut_kept_privately_and_stays_text() {
    let repo = Sandbox::new();
    let bot = repo.agent("bot");
    turn(&bot, &"é".repeat(5_000_000), "echo one >> src/a.rs");
    turn(&bot, "\u{1b}[2J\u{7}$(touch run)\nt9  forged\0\u{202e}", "echo two >> src/a.rs");
    assert!((100..2000).contains(&turns(&repo)[1]["prompt"].as_str().unwrap().len()));
    for command in ["guard history --turns", "guard undo"] {
        let shown = repo.exits(0, command);
        shown.says("$(touch run)").omits("\u{1b}").omits("\u{7}").omits("\0").omits("\u{202e}").omits("\nt9");
    }
    assert_eq!(repo.sh("find .git -type f -perm -o=r -exec grep -l forged {} + || true"), "");
}

#[test]
fn with_prompts_off_a_turn_has_none() {
    let repo = Sandbox::with_policy("[history]\nprompts = false\n");
    turn(&repo.agent("bot"), "confidential", "echo one >> src/a.rs");
    assert_eq!(turns(&repo)[0]["prompt"], Value::Null);
    repo.exits(1, "grep -r confidential .git");
}

#[test]
fn a_name_may_be_shortened_and_a_time_alone_only_shows() {
    let repo = Sandbox::new();
    for (name, line) in [("ant", 10), ("antelope", 20), ("bee-1", 30), ("bee-2", 40), ("cat", 50)] {
        repo.agent(name).change("src/a.rs", line);
    }
    let before = repo.state();
    repo.exits(0, "guard undo --since 10m").says("Nothing has been changed").says("--by antelope --since");
    repo.exits(2, "guard undo --by bee").says("bee-1 or bee-2");
    for wrong in ["--turns 0", "t99", "--turns 1 --by dog"] {
        repo.exits(2, &format!("guard undo {wrong}"));
    }
    repo.sh(&format!("guard restore --dry-run --from {}", repo.latest("")));
    assert_eq!(repo.state(), before);
    repo.sh("guard undo --by ant; guard undo --by c --since 10m");
    assert_eq!(repo.added("git diff"), "changed 20, changed 30, changed 40");
}

#[test]
fn an_undo_says_that_a_persons_commit_of_the_turn_stays() {
    let repo = Sandbox::new();
    repo.agent("bot").change("src/a.rs", 10);
    repo.sh("git commit -qam kept");
    repo.exits(0, "guard undo --turns 1").says("The commit stays");
    assert_eq!(repo.sh("git log -1 --format=%s; git status -s"), "kept\n M src/a.rs");
}

#[test]
fn what_a_turn_staged_goes_with_it_and_comes_back_with_it() {
    for commit in ["true", COMMIT_A] {
        let repo = Sandbox::guarded("");
        let bot = repo.agent("bot");
        repo.sh("echo person >> README.md; git add README.md");
        let line =
            "echo two | tee -a new README.md >> src/a.rs; git add new src/a.rs; git rm -q src/b.rs; git mv src/c.rs d
            git rm -qr docs; echo file > docs; git add docs";
        turn(&bot, "stage it", &format!("{commit}; {line}"));
        let before = repo.state();
        let undo = repo.json(0, "guard undo --turns 1 --format json");
        assert_eq!(repo.sh("git status -s"), "M  README.md", "{commit}");
        let again = repo.json(0, &format!("guard undo --commits {} --format json", undo["step"]));
        assert_eq!(repo.state(), before, "{commit}");
        repo.sh(&format!("guard undo --commits {}", again["step"]));
        assert_eq!(repo.sh("git status -s"), "M  README.md", "{commit}");
    }
}

#[test]
fn undoing_steps_leaves_the_index_and_says_so() {
    let repo = Sandbox::new();
    let bot = repo.agent("bot");
    bot.bash("echo one >> src/a.rs");
    repo.exits(0, "guard undo --by bot").omits("staged");
    bot.bash("echo two >> src/a.rs; git add src/a.rs");
    repo.exits(0, "guard undo --by bot").says("still staged");
    assert_eq!(repo.sh("git status -s"), "MM src/a.rs");
}

#[test]
fn a_rebase_drops_only_the_commits_that_it_leaves_out_in_however_many_calls() {
    let resolve = "sed -i '/^[<=>]/d' src/a.rs; git add src/a.rs; GIT_EDITOR=true git rebase --continue";
    for more in ["true", "echo two >> src/b.rs; git commit -qam two"] {
        for (end, is_dropped) in [(resolve, false), ("git rebase --abort", false), ("git rebase --skip", true)] {
            for lines in [vec!["! git rebase side", end], vec![&format!("! git rebase side; {end}")]] {
                let repo = Sandbox::new();
                repo.sh("git switch -qc side; echo side >> src/a.rs; git commit -qam side; git switch -q main");
                repo.sh(&format!("{COMMIT_A}; {more}"));
                let (bot, before) = (repo.agent("bot"), repo.state());
                bot.prompt("rebase");
                let told: String = lines.iter().map(|line| bot.program(line)).collect();
                bot.stop();
                assert_eq!(told.contains("dropped"), is_dropped, "{more}, {lines:?}: {told}");
                if is_dropped {
                    assert!(told.contains("1 commit") && told.contains("\"one\""), "{told}");
                    repo.exits(0, "guard history").says("dropping 1 commit");
                    if lines.len() > 1 {
                        let rebased = repo.state();
                        repo.exits(1, &format!("guard undo --commits {}", repo.latest(""))).says("git cherry-pick");
                        assert_eq!(repo.state(), rebased);
                    }
                }
                if !end.ends_with("abort") {
                    repo.sh("guard undo --turns 1");
                }
                assert_eq!(repo.state(), before, "{more}, {lines:?}");
            }
        }
    }
}

#[test]
fn an_agent_is_sent_to_a_person_for_an_undo_that_it_would_be_denied() {
    for (policy, is_denied) in [("", false), ("[branches]\nprotect = [\"main\"]\n", true)] {
        let repo = Sandbox::with_policy(policy);
        repo.sh(COMMIT_A);
        let bot = repo.agent("bot");
        bot.prompt("go");
        bot.program("git reset -q --hard HEAD~");
        bot.stop();
        bot.prompt("take that back");
        for command in ["guard history", "guard history --turns", "guard undo", "guard undo k1"] {
            let said = repo.run(&bot.shell(command)).text();
            assert_eq!(said.contains("ask a person to run guard undo"), is_denied, "{command}: {said}");
            repo.run(command).says("guard undo").omits("ask a person");
        }
    }
}

#[test]
fn a_commit_that_someone_else_makes_during_a_call_is_not_the_turns() {
    let edit = "echo theirs >> README.md";
    for (before, during, commit, own) in [
        ("true", edit, "git commit", "true"),
        ("true", edit, "git commit", "git commit -qm own src/a.rs"),
        (edit, "true", "guard commit --agent other", "true"),
    ] {
        let repo = Sandbox::guarded("");
        let bot = repo.agent("bot");
        bot.prompt("go");
        bot.change("src/a.rs", 10);
        repo.sh(before);
        let tests = bot.begin_line(&format!("make test; {own}"));
        repo.sh(&format!("{during}; {commit} -m theirs README.md"));
        repo.sh(&bot.shell(own));
        bot.end(&tests);
        bot.stop();
        repo.sh("guard undo --turns 1");
        assert_eq!(repo.sh("git log -1 --format=%s; git status -s"), "theirs", "{commit}");
    }
}

#[test]
fn the_first_format_of_commits_from_outside_still_opens() {
    let repo = Sandbox::new();
    let (bot, head) = (repo.agent("bot"), repo.sh("git rev-parse HEAD"));
    let tests = bot.begin_line("make test");
    let sample = std::fs::read_to_string(project_file("fixtures/formats/outside-1/outside-commits.json")).unwrap();
    repo.write(".git/guard/outside-commits.json", sample.replace(&"1".repeat(40), &head));
    repo.sh("git rm -q README.md; git commit -qm theirs");
    bot.end(&tests);
    assert_eq!(repo.story(""), ["nobody: D README.md, HEAD"]);
}

#[test]
fn an_undo_leaves_nobody_elses_commit_without_a_branch() {
    for merge in ["git merge -q side", "git merge -q --no-ff -m merged side"] {
        let repo = Sandbox::new();
        repo.sh(&format!("git switch -qc side; {COMMIT_A}; git switch -q main"));
        turn(&repo.agent("bot"), "merge it", &format!("{merge} && git branch -qd side"));
        let report = repo.json(1, "guard undo --turns 1 --format json");
        repo.sh(&format!("{}; guard undo --turns 1", report["instead"].as_str().unwrap()));
        assert_eq!(repo.sh("git log -1 --format=%s; git log --format=%s --branches --not main"), "start\none");
    }
}

#[test]
fn an_interrupt_ends_the_running_call_and_its_turn() {
    for event in ["Interrupt", "SessionEnd"] {
        let repo = Sandbox::guarded("");
        let bot = repo.agent("bot");
        turn(&bot, "good work", "echo good >> src/c.rs");
        bot.prompt("bad work");
        bot.begin_line("sed -i s/src/wreck/ src/b.rs && npm test");
        repo.sh("sed -i s/src/wreck/ src/b.rs");
        bot.event(event, &Value::Null);
        assert_eq!(repo.sh("guard undo --turns 1 > /dev/null && git status -s"), " M src/c.rs");
    }
}

#[test]
fn commits_stay_that_are_pushed_without_a_trace_or_built_on_in_a_detached_worktree() {
    let detached = "git worktree add -q --detach ../side; git -C ../side commit -q --allow-empty -m later";
    for (by_agent, by_person) in
        [("git push -q origin fix", "true"), ("true", "git push -qu origin fix"), ("true", detached)]
    {
        let repo = Sandbox::new();
        repo.sh("git clone -q --bare . ../origin.git; git remote add -t main origin ../origin.git; git switch -qc fix");
        let bot = repo.agent("bot");
        bot.prompt("fix it");
        bot.bash(COMMIT_A);
        bot.bash(by_agent);
        repo.sh(by_person);
        repo.exits(1, "guard undo --turns 1").says("git revert");
    }
}

#[test]
fn a_turn_goes_back_in_a_sparse_checkout_after_a_reset_by_checkout_and_with_its_intent_to_add() {
    for (setting, line) in [
        ("git sparse-checkout set src", "git merge -q other"),
        ("git update-ref refs/remotes/origin/main other", "git checkout -q -B main origin/main"),
        ("true", "echo new > new; git add -N new"),
    ] {
        let repo = Sandbox::new();
        repo.sh("git switch -qc other; echo more | tee -a src/a.rs >> docs/guide.md; git commit -qam other");
        repo.sh(&format!("git switch -q main; {setting}"));
        let before = repo.files();
        turn(&repo.agent("bot"), "go", line);
        repo.sh("guard undo --turns 1");
        assert_eq!((repo.sh("git log --format=%s; git status -s"), repo.files()), ("start".into(), before), "{line}");
    }
}

#[test]
fn a_turn_whose_changes_were_stashed_is_still_the_last_once_they_are_back() {
    let repo = Sandbox::new();
    let bot = repo.agent("bot");
    turn(&bot, "first", "echo good >> src/a.rs; git commit -qm good src/a.rs");
    turn(&bot, "second", "echo bad >> src/b.rs");
    repo.exits(0, "git stash -q; guard undo --turns 1").says("Nothing to undo");
    repo.exits(0, "git stash pop -q; guard undo --turns 1").says("bot's \"second\"");
    assert_eq!(repo.sh("git log -1 --format=%s; git status -s"), "good");
}

#[test]
fn a_formatter_that_runs_on_an_agents_work_does_not_make_its_turn_the_last() {
    let repo = Sandbox::new();
    repo.hook("pre-commit", "sed -i s/ant/ANT/ src/a.rs; git add src/a.rs");
    turn(&repo.agent("ant"), "first", "echo ant >> src/a.rs");
    turn(&repo.agent("bee"), "second", "echo bee >> src/b.rs");
    repo.sh("guard commit --by ant -m a; guard undo --turns 1");
    assert_eq!(repo.sh("git status -s"), "");
    repo.sh("guard undo --turns 1; ! grep -i ant src/a.rs");
}
