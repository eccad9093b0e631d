//! Ignored files come back, or the undo says that they do not.

use crate::sandbox::Sandbox;

fn ignoring(patterns: &str) -> Sandbox {
    let repo = Sandbox::new();
    repo.sh(&format!("printf '%s\\n' {patterns} >> .gitignore; git commit -qam ignore"));
    repo
}

#[test]
fn a_small_one_comes_back_whatever_its_name_and_whatever_changed_it() {
    for script in ["rm config.yml", "echo staging > config.yml", "head -c 2000000 /dev/zero > config.yml"] {
        let repo = ignoring("config.yml");
        repo.sh("echo mine > config.yml");
        let bot = repo.agent("bot");
        bot.denied("loses-work", "echo x > src/a.rs; rm config.yml; git push --force origin main; rm -rf .git");
        assert_eq!(bot.program(script), "");
        repo.sh("guard undo --by bot");
        assert_eq!(repo.read("config.yml"), "mine\n", "{script}");
    }
}

#[test]
fn any_that_a_call_is_seen_to_write_comes_back() {
    for line in ["sed -i s/mine/x/ data/a big", "echo x | tee -a data/a >> big"] {
        let repo = ignoring("data/ big");
        repo.sh("mkdir data; echo mine | tee data/a > big; head -c 2000000 /dev/zero >> big");
        let before = repo.files();
        repo.agent("bot").bash(line);
        repo.sh("guard undo --by bot");
        assert_eq!(repo.files(), before, "{line}");
    }
}

#[test]
fn one_that_was_not_saved_is_named_and_holds_up_neither_the_rest_nor_the_commits() {
    for (script, path) in
        [("rm big", "big"), ("echo x > big", "big"), ("echo x >> data/a", "data/a"), ("rm -r data", "data/a")]
    {
        let repo = ignoring("data/ big");
        let head = repo.sh("mkdir data; echo mine > data/a; head -c 2000000 /dev/zero > big; git rev-parse HEAD");
        let bot = repo.agent("bot");
        bot.prompt("tidy up");
        bot.bash("echo x >> src/a.rs; git commit -qm edit src/a.rs");
        bot.program(script);
        bot.stop();
        repo.exits(1, "guard undo --turns 1").says(&format!("{path}: the history has no copy"));
        assert_eq!(repo.sh("git rev-parse HEAD; git status -s"), head, "{script}");
    }
}

#[test]
fn logs_caches_and_a_persons_changes_trouble_no_undo() {
    let repo = ignoring("'*.log' logs/ data/ a.o");
    repo.sh("mkdir logs target data; echo one | tee run.log logs/dev target/out a.o data/a");
    let bot = repo.agent("bot");
    bot.bash("echo two > run.log; echo x >> src/a.rs");
    repo.sh("echo two >> data/a");
    bot.program("echo three | tee -a run.log logs/dev target/out a.o data/new");
    assert_eq!(repo.story(""), ["bot: M src/a.rs"]);
    repo.sh("guard undo --by bot");
}

#[test]
fn a_file_behind_a_symlink_comes_back_and_the_link_stays_a_link() {
    for script in ["echo KEY=sample > .env", "sed -i s/real/sample/ .env", "rm .env", "rm $(readlink .env)"] {
        let mut repo = ignoring(".env");
        repo.sh("echo KEY=real > .env; git worktree add -q ../side; ln -s $PWD/.env ../side/");
        repo.dir = repo.home.join("side");
        repo.agent("bot").program(script);
        repo.sh("guard undo --by bot; test -L .env");
        assert_eq!(repo.read("../repo/.env"), "KEY=real\n", "{script}");
    }
}
