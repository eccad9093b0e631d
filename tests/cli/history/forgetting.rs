//! `guard forget`.

use crate::sandbox::Sandbox;

const SECRET: &str = "k3y-51d0c7";

/// The secret is in a prompt, a command, a denial, a snapshot and two versions of `keys/token`, which is gone.
fn leak() -> Sandbox {
    let repo = Sandbox::new();
    let bot = repo.agent("bot");
    bot.prompt(&format!("use {SECRET}"));
    bot.bash(&format!("mkdir keys; echo {SECRET} > keys/token"));
    repo.sh("echo more >> keys/token; git add keys; guard snapshot; git reset -q");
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
fn the_secret_is_gone_once_the_printed_command_has_run() {
    for (what, keeps_the_rest) in [("keys/token", true), ("keys", true), ("--all", false)] {
        let repo = leak();
        let (story, finish) = (repo.story(""), repo.json(0, &format!("guard forget --dry-run {what} --format json")));
        repo.sh(finish["command"].as_str().unwrap());
        assert!(is_stored(&repo) && repo.story("") == story);
        repo.sh(&format!("guard forget {what}; {}", finish["command"].as_str().unwrap()));
        assert!(!is_stored(&repo), "{what}: {}", repo.run(&format!("grep -rl {SECRET} .git")).stdout);
        repo.run("guard undo --by bot");
        assert_eq!(repo.sh("git status -s"), if keeps_the_rest { "?? notes" } else { "" });
        repo.agent("bot").change("src/a.rs", 1);
        repo.sh("guard undo --by bot; git diff --quiet; git fsck");
    }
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
