//! What the history keeps, where, and for how long.

use crate::sandbox::{Sandbox, project_file};

const IGNORE: &str =
    "printf '%s\\n' .env '*.db' '*.log' results/ data/ node_modules/ cached/ >> .gitignore; git commit -qam ignore";

fn megabytes(repo: &Sandbox) -> usize {
    repo.sh("du -sm .git | cut -f 1").parse().unwrap()
}

#[test]
fn precious_ignored_files_are_kept_privately_and_outside_git() {
    let repo = Sandbox::with_policy("[[protect]]\npaths = [\"data/keys/\"]\n[history]\nkeep = [\"data/fixtures/\"]\n");
    repo.sh(&format!("{IGNORE}; mkdir -p data/fixtures data/keys results"));
    repo.sh("for file in .env src/app.db run.log results/.env data/big data/fixtures/1 data/keys/1; do echo secret $file > $file; done");
    let secret = repo.sh("git hash-object .env");
    repo.agent("bot").program("git clean -qfdx");
    let undo = repo.json(1, "guard undo --by bot --format json");
    assert_eq!(undo["undone"], serde_json::json!([".env", "data/fixtures/1", "data/keys/1", "src/app.db"]));
    assert_eq!([0, 1].map(|at| &undo["skipped"][at]["path"]), ["data/big", "results/.env"]);
    repo.exits(1, &format!("git cat-file -e {secret}"));
    assert_eq!(repo.sh("find .git/guard/history ! -perm 600 ! -perm 700"), "");
}

#[test]
fn other_ignored_paths_are_saved_when_a_call_is_seen_to_destroy_them_but_caches_are_not() {
    for line in ["rm -rf results node_modules cached run.log", "git clean -qfdx", "git clean -qfdX -- results '*.log'"]
    {
        let repo = Sandbox::new();
        repo.sh(&format!("{IGNORE}; mkdir -p results/__pycache__ node_modules cached"));
        repo.sh("echo x | tee results/1.csv results/__pycache__/a node_modules/a cached/CACHEDIR.TAG run.log");
        assert_eq!(repo.agent("bot").bash(line), "");
        assert_eq!(repo.story(""), ["bot: D results/1.csv, D run.log"], "{line}");
        repo.sh("guard undo --by bot; test -f results/1.csv");
        repo.agent("bot").write("run.log", "over");
        assert_eq!(repo.sh("guard undo --by bot > /dev/null; cat run.log"), "x");
    }
}

#[test]
fn an_ignored_path_is_saved_however_git_is_told_to_destroy_it() {
    for (line, lost) in [
        ("git worktree remove side", "results/1.csv"),
        ("git worktree remove \"$(cat ../which)\"", ".env"),
        ("git -C ../side scrub", "results/1.csv"),
        ("git -C ../side drop results", "results/1.csv"),
        ("git -C ../side clean -qfd -e '!results'", "results/1.csv"),
        ("cd ../side/src && git clean -qfdx :/results", "results/1.csv"),
        ("git --git-dir ../side/.git --work-tree ../side clean -qfdx", "results/1.csv"),
    ] {
        let repo = Sandbox::new();
        repo.sh(&format!("{IGNORE}; git worktree add -q ../side; echo ../side > ../which"));
        repo.sh("git config alias.scrub 'clean -qfdx'; git config alias.drop '!rm -r'");
        repo.sh("mkdir ../side/results; echo only | tee ../side/results/1.csv > ../side/.env");
        repo.agent("bot").bash(line);
        repo.sh(&format!("guard restore --from {} {lost}", repo.latest("--all --by bot")));
        assert_eq!(repo.read(lost), "only\n", "{line}");
    }
}

#[test]
fn what_cannot_be_saved_is_not_destroyed_until_that_is_declared() {
    let repo = Sandbox::with_policy("[history]\nmax_size = \"4 MiB\"\nskip = [\"*.tmp\"]\n");
    repo.sh(&format!(
        "{IGNORE}; mkdir results; for n in 1 2 3 4 5; do head -c 1000000 /dev/urandom > results/$n; done"
    ));
    repo.sh("head -c 3000000 /dev/zero > run.log; dd if=/dev/null of=huge.tmp bs=1048576 seek=8192");
    let bot = repo.agent("bot");
    bot.change("src/a.rs", 1);
    bot.denied("loses-work", "rm run.log").says("over half of history.max_size");
    bot.denied("loses-work", "git clean -fdx 'results/*'");
    for harmless in ["git clean -dx", "git clean -fdx 'src/*.o'", "cd src && git clean -fdx '*.o'"] {
        bot.allowed(harmless);
    }
    let denial = bot.denied("loses-work", "rm -r results").stderr;
    repo.sh(&bot.shell(denial.split('`').nth(1).unwrap()));
    bot.bash("rm -r results huge.tmp");
    assert_eq!(repo.story(""), ["bot: M src/a.rs"]);
}

#[test]
fn a_small_change_to_a_large_file_costs_little_space_in_steps_or_routine_snapshots() {
    let repo = Sandbox::new();
    repo.sh("head -c 8000000 /dev/urandom > big.bin");
    let bot = repo.agent("bot");
    let first = repo.sh("cksum big.bin");
    for _ in 0..4 {
        bot.program("{ echo more; cat big.bin; } > ../new; mv ../new big.bin");
        bot.stop();
    }
    assert!(megabytes(&repo) <= 11, "{} MB", megabytes(&repo));
    assert_eq!(repo.sh("guard undo --by bot > /dev/null; cksum big.bin"), first);
}

#[test]
fn making_room_drops_the_oldest_steps_and_keeps_what_exists_and_whose_it_is() {
    let repo = Sandbox::with_policy("[history]\nmax_size = \"4MiB\"\n");
    let [ant, bee] = ["ant", "bee"].map(|name| repo.agent(name));
    ant.write("plan.txt", "first\n");
    for _ in 0..7 {
        bee.program("head -c 1000000 /dev/urandom > data.bin");
    }
    assert!(megabytes(&repo) <= 5 && repo.story("--by ant").is_empty() && repo.story("--by bee").len() >= 2);
    assert_eq!(repo.owner_of("plan.txt"), "ant");
    bee.program("rm plan.txt");
    assert_eq!(repo.sh(&format!("guard undo {} > /dev/null; cat plan.txt", repo.latest(""))), "first");
}

#[test]
fn steps_go_when_they_are_too_old() {
    let repo = Sandbox::with_policy("[history]\nmax_age = \"1s\"\n");
    repo.agent("bot").change("src/a.rs", 1);
    assert_eq!((repo.sh("sleep 1.1"), repo.story("").len()), (String::new(), 0));
}

#[test]
fn it_can_be_switched_off_but_not_by_an_uncommitted_edit() {
    let repo = Sandbox::new();
    repo.sh("printf '[history]\\nenabled = false\\n' >> guard.toml");
    repo.agent("bot").change("src/a.rs", 1);
    repo.sh("git commit -qm off guard.toml");
    assert_eq!(repo.agent("bot").program("rm -r contracts"), "");
    assert_eq!(repo.story("--by bot"), ["bot: M src/a.rs"]);
    repo.exits(2, "guard undo --by bot").says("switched off");
}

#[test]
fn an_unchanged_file_is_not_read_again() {
    let repo = Sandbox::new();
    repo.sh("echo '*.rs filter=count' > .gitattributes; git add .; git commit -qm attributes");
    repo.sh("git config filter.count.clean 'echo %f >> ~/read; cat'; touch -t 202001010000 src/*; echo x > notes; sleep 0.1");
    let bot = repo.agent("bot");
    bot.program("true");
    repo.sh("rm ~/read");
    bot.program("true");
    repo.sh("test ! -e ~/read");
}

#[test]
fn format_1_still_opens() {
    let repo = Sandbox::empty();
    let sample = project_file("fixtures/formats/history-1");
    repo.sh(&format!(
        "git init -q; mkdir -p .git/guard/history; cp '{}/history.db' .git/guard/history",
        sample.display()
    ));
    repo.sh("chmod 600 .git/guard/history/*; printf 'first\\nant\\n' > plan.txt");
    assert_eq!(repo.story("--by bee"), ["bee: D .env"]);
    assert_eq!(repo.owner_of("plan.txt"), "ant, nobody");
    assert_eq!(
        repo.sh("{ guard undo --by bee; guard undo --by ant; } > /dev/null; cat .env plan.txt"),
        "KEY=sample\nfirst"
    );
}
