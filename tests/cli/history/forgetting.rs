//! `guard forget`.

use crate::sandbox::Sandbox;

const SECRET: &str = "k3y-51d0c7";

/// The secret is in a prompt, a command, a denial, a snapshot, a run's output and two versions of `keys/token`, which is gone.
fn leak() -> Sandbox {
    let repo = Sandbox::new();
    let bot = repo.agent("bot");
    bot.prompt(&format!("use {SECRET}"));
    bot.bash(&format!("mkdir keys; echo {SECRET} > keys/token"));
    repo.sh("echo more >> keys/token; guard snapshot; guard run -- cat keys/token");
    bot.denied("loses-work", &format!("TOKEN={SECRET} git clean -fd keys/token"));
    bot.stop();
    repo.sh("rm -r keys; echo draft > notes");
    bot.prompt("tidy up");
    bot.program("rm notes");
    repo
}

fn is_stored(repo: &Sandbox) -> bool {
    let everything = "git cat-file --batch-all-objects --batch; find .git -type f -exec cat {} +";
    repo.run(&format!("{{ {everything}; }} | grep -a {SECRET}")).code == Some(0)
}

#[test]
fn the_secret_is_gone_at_once() {
    for (what, keeps_the_rest) in [("keys/token", true), ("keys", true), ("--all", false)] {
        let repo = leak();
        let story = repo.story("");
        repo.sh(&format!("guard forget --dry-run {what}"));
        assert!(is_stored(&repo) && repo.story("") == story);
        assert!(repo.json(0, &format!("guard forget {what} --format json"))["command"].is_null());
        assert!(!is_stored(&repo), "{what}: {}", repo.run(&format!("grep -rl {SECRET} .git")).stdout);
        repo.run("guard undo --by bot");
        assert_eq!(repo.sh("git status -s"), if keeps_the_rest { "?? notes" } else { "" });
        repo.agent("bot").change("src/a.rs", 1);
        repo.sh("guard undo --by bot; git diff --quiet; git fsck");
    }
}

#[test]
fn it_erases_copies_and_what_was_staged_and_keeps_the_rest_of_each_snapshot() {
    let repo = Sandbox::new();
    let bot = repo.agent("bot");
    repo.sh(&format!("echo KEY={SECRET} | tee key copy > staged; git add staged; rm staged; echo thesis > draft"));
    bot.program("true");
    let id = repo.sh(&format!("guard snapshot -m {SECRET}"));
    bot.program("rm key copy draft; git reset -q; git gc -q --prune=now");
    bot.bash(&format!("echo {SECRET} | wc -c > length"));
    let report = repo.json(0, "guard forget key --format json");
    assert_eq!(
        (&report["copies"], &report["snapshots"][0]),
        (&serde_json::json!(["copy", "staged"]), &id.as_str().into())
    );
    assert!(!is_stored(&repo));
    repo.sh(&format!("guard restore --from {id}; grep -x thesis draft; test ! -e key; test ! -e copy"));
    repo.exits(1, &format!("guard restore --from {id} copy")).says("erased by `guard forget`");
    repo.exits(1, &format!("guard restore --from {id} --staged staged"));
    repo.exits(0, "guard history --repair").says("sound");
}

#[test]
fn a_file_that_the_history_never_held_leaves_runs_output_too() {
    let repo = Sandbox::new();
    let run = repo.json(
        0,
        &format!("mkdir target; echo KEY={SECRET} > target/key; guard run --format json -- cat target/key README.md"),
    );
    repo.sh("guard forget target/key");
    assert!(!is_stored(&repo));
    repo.sh(&format!("grep 'README.md 1' {}", run["output"]));
}

#[test]
fn it_says_where_the_content_still_is_and_leaves_the_disk_alone() {
    let repo = Sandbox::new();
    let bot = repo.agent("bot");
    bot.bash(&format!("echo {SECRET} > token; cp token copy"));
    let before = repo.state();
    repo.exits(0, "guard forget token").says("copy").says("still on disk");
    assert_eq!(repo.state(), before);
    bot.program("rm copy token");
    repo.sh(&format!("guard undo {}", repo.latest("")));
    assert_eq!(repo.state(), before);
}

#[test]
fn it_needs_a_person_and_something_to_forget() {
    let repo = Sandbox::new();
    for line in ["guard forget notes", "cd src && guard -C .. forget --all", "sh -c 'guard forget --all'"] {
        repo.agent("bot").denied("bypass", line);
    }
    for arguments in ["", "--all notes", "../outside"] {
        repo.exits(2, &format!("guard forget {arguments}"));
    }
}

#[test]
fn it_erases_a_part_that_had_another_name_and_names_the_files_that_quote_it() {
    let repo = Sandbox::new();
    let bot = repo.agent("bot");
    for line in [&format!("echo KEY={SECRET} > draft"), "echo OTHER=value-2 >> draft", "mv draft key"] {
        bot.bash(line);
    }
    bot.bash(&format!("echo 'let key = {SECRET};' >> src/a.rs"));
    bot.bash("rm key; git checkout src/a.rs");
    repo.exits(0, "guard forget kye").says("nothing is stored at kye");
    let report = repo.json(1, "guard forget key --format json");
    assert_eq!(
        (&report["copies"], &report["quoted_in"]),
        (&["draft"].as_slice().into(), &["src/a.rs"].as_slice().into())
    );
    repo.sh(&format!("guard forget src/a.rs; guard history --patch > ~/all; ! grep {SECRET} ~/all"));
}
