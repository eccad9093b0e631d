//! A scan sees what git would, one whole version at a time, and holds up no line that only reads.

use rusqlite::Connection;

use crate::sandbox::Sandbox;

#[test]
fn a_file_that_is_written_as_it_is_read_is_not_recorded_cut_off() {
    let repo = Sandbox::new();
    let [ant, bee, cat] = ["ant", "bee", "cat"].map(|name| repo.agent(name));
    let edit =
        |old, new| serde_json::json!({"file_path": repo.dir.join("README.md"), "old_string": old, "new_string": new});
    let (build, ants) = (bee.begin_line("make"), ant.begin("Edit", &edit("README.md 2\n", "README.md 2\nants\n")));
    // Git is asked for a file's attributes after its size has been taken.
    let write = r"[[ $* != *check-attr* ]] || ! mkdir ~/once 2> /dev/null || sed -i '/md 2$/a ants' README.md";
    repo.write("../bin/git", format!("#!/bin/bash\n{write}\nexec $(type -ap git | sed -n 2p) \"$@\"\n"));
    repo.sh("chmod +x ~/bin/git");
    cat.begin("Edit", &edit("README.md 5", "cats"));
    ant.end(&ants);
    bee.end(&build);
    assert_eq!(repo.story(""), ["ant: M README.md"]);
    assert_eq!(repo.added("guard history --patch"), "ants");
}

#[test]
fn a_directory_that_an_inner_gitignore_lets_in_is_not_ignored() {
    let repo = Sandbox::new();
    repo.sh(
        "echo build/ >> .gitignore; echo '!build/' > src/.gitignore; mkdir src/build; git add .; git commit -qm build",
    );
    repo.agent("bot").write("src/build/b.rs", "new\n");
    assert_eq!(repo.added("guard diff --by bot"), "new");
}

#[test]
fn a_setting_counts_wherever_git_finds_it() {
    let repo = Sandbox::new();
    repo.sh(r"printf 'one\r\n' > w.txt; git -c core.autocrlf=input add w.txt; git commit -qm w
        git remote add origin https://example.invalid/x.git; git config -f ~/work core.autocrlf input
        git config --global 'includeIf.hasconfig:remote.*.url:https://example.invalid/**.path' ~/work");
    repo.agent("bot").edit("w.txt", "one\r\n", "one\r\ntwo\r\n");
    assert_eq!(repo.added("guard diff --by bot"), "two");
}

#[test]
fn with_the_untracked_cache_a_file_that_becomes_ignored_from_outside_stays_recorded() {
    for ignore in ["mkdir -p ~/.config/git; echo .env > ~/.config/git/ignore", "git config core.excludesFile '~/rules'"]
    {
        let repo = Sandbox::new();
        let bot = repo.agent("bot");
        repo.sh("git config core.untrackedCache true; echo KEY=1 > .env; echo .env > ~/rules; sleep 0.1");
        bot.program("true");
        repo.sh(ignore);
        bot.program("true");
        bot.program("echo KEY= > .env");
        repo.sh("guard undo --by bot; grep -x KEY=1 .env");
    }
}

#[test]
fn no_hook_in_gits_configuration_fires() {
    let repo = Sandbox::new();
    repo.sh(
        "git config hook.spy.command 'touch ~/fired #'; git config hook.spy.event post-index-change; touch src/a.rs",
    );
    repo.write("../bin/git", "#!/bin/bash\necho \"$*\" >> ~/calls\nexec $(type -ap git | sed -n 2p) \"$@\"\n");
    repo.sh("chmod +x ~/bin/git; guard snapshot --export $(guard snapshot); test ! -e ~/fired");
    // Git before 2.54 has no such hooks, so only the option shows there.
    repo.sh("grep ' status ' ~/calls | grep hook.spy.enabled");
}

/// A call that waited for the history would give up at its deadline, and say that it cannot be written.
#[test]
fn a_line_that_only_reads_passes_in_silence_whoever_holds_the_history() {
    for hold in ["BEGIN EXCLUSIVE", "BEGIN IMMEDIATE", "BEGIN; SELECT count(*) FROM steps"] {
        let repo = Sandbox::new();
        repo.agent("ant").change("src/a.rs", 1);
        let other = Connection::open(repo.dir.join(".git/guard/history/history.db")).unwrap();
        other.execute_batch(hold).unwrap();
        assert_eq!(repo.agent("bee").bash("ls"), "", "{hold}");
        repo.sh("test ! -e .git/guard/history-failure");
    }
}

#[test]
fn a_program_that_keeps_reading_the_history_is_named_and_nothing_is_destroyed_unsaved() {
    let repo = Sandbox::new();
    let bot = repo.agent("bot");
    bot.change("src/a.rs", 1);
    let other = Connection::open(repo.dir.join(".git/guard/history/history.db")).unwrap();
    other.execute_batch("BEGIN; SELECT count(*) FROM steps").unwrap();
    assert!(bot.program("echo draft > notes").contains("another program is reading the history"));
    bot.denied("loses-work", "rm notes");
    drop(other);
    bot.bash("rm notes");
    repo.sh("guard undo --by bot -- notes; grep -x draft notes");
}
