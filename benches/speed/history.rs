//! The two events of one tool call, against one `git status`, and a short history against a long one.

use std::fs::File;
use std::os::unix::fs::FileExt;
use std::thread;
use std::time::Duration;

use serde_json::json;

use crate::measure::{Cost, in_turn, once, row};
use crate::repository::{Repository, file};

fn build(repository: &Repository, path: &str) -> Cost {
    repository.agent("bot").build(path)
}

fn status(repository: &Repository) -> Cost {
    once(&mut repository.command("git", &["status"]), 0)
}

pub fn run() {
    for files in [20_000, 100_000] {
        calls(files);
    }
}

pub fn run_strained() {
    long_history();
    busy_database();
    growing_database();
    held_history();
    stop();
    large_file();
}

fn calls(files: usize) {
    let repository = &Repository::checked_out(files);
    let bot = repository.agent("bot");
    repository.sh("mkdir untracked; head -c 100000000 /dev/urandom | split -b 100000 -a 3 - untracked/");
    bot.build(&file(1));
    // An event that guard has nothing to do for.
    let mut start_up = || bot.call("Unknown", &json!({}), || ());
    let mut reading = || bot.call("Bash", &json!({"command": "grep -rn value package0 | head"}), || ());
    let mut edited = 0;
    let mut editing = || {
        edited += 1;
        bot.edit(&file(100 + edited), "value_1 ", "renamed ")
    };
    let [start_up, reading, editing, building, status] = in_turn(
        21,
        [&mut start_up, &mut reading, &mut editing, &mut || bot.build(&file(1)), &mut || status(repository)],
    );
    for (case, cost) in [("a line that only reads", reading), ("a file tool", editing), ("any other line", building)] {
        let cost = Cost { time: cost.time.saturating_sub(start_up.time), ..cost };
        row(&format!("{case}, {},000 files, less start-up", files / 1000), cost, "`git status`", status);
    }
    let mut writing = || {
        let path = repository.root.join(file(100));
        let content = std::fs::read_to_string(&path).unwrap() + "more\n";
        bot.call("Write", &json!({"file_path": path, "content": content}), || std::fs::write(&path, &content).unwrap())
    };
    let [writing, editing] = in_turn(21, [&mut writing, &mut || bot.edit(&file(101), "renamed ", "renamed again ")]);
    row(&format!("a `Write` over an edited file, {},000 files", files / 1000), writing, "an `Edit`", editing);
    row(&format!("start-up, twice, {},000 files", files / 1000), start_up, "`git status`", status);
}

/// Half of the uncommitted files are edited, and half are new. One changes in each turn.
fn stop() {
    let repository = &Repository::checked_out(20_000);
    let bot = repository.agent("bot");
    bot.call("Bash", &json!({"command": "make"}), || {
        repository
            .sh("for path in $(git ls-files 'package[0-3]/*'); do echo edit >> $path; echo $path > $path.new; done");
    });
    let mut stop = || {
        bot.edit(&file(1), "edit", "edit again");
        bot.event("Stop", json!({}))
    };
    let [own, other] = in_turn(7, [&mut stop, &mut || status(repository)]);
    row("an agent's stop, 20,000 uncommitted files", own, "`git status`", other);
}

/// The database is untracked and not ignored, and one of its pages changes every 5 ms.
fn busy_database() {
    let (busy, quiet) = (Repository::checked_out(1000), Repository::checked_out(1000));
    busy.sh("head -c 100000000 /dev/urandom > data.db");
    let database = File::options().write(true).open(busy.root.join("data.db")).unwrap();
    let [own, other] = thread::scope(|scope| {
        let calls = scope.spawn(|| in_turn(21, [&mut || build(&busy, &file(1)), &mut || build(&quiet, &file(1))]));
        for number in (0u64..).take_while(|_| !calls.is_finished()) {
            database.write_all_at(&number.to_le_bytes().repeat(512), number * 7919 % 24_000 * 4096).unwrap();
            thread::sleep(Duration::from_millis(5));
        }
        calls.join().unwrap()
    });
    row("a call while a server writes a 100 MB database", own, "with no database", other);
}

/// The database is ignored, and a server that has it open adds a row before each call.
fn growing_database() {
    let (busy, quiet) = (Repository::checked_out(1000), Repository::checked_out(1000));
    busy.sh("echo 'data.db*' >> .gitignore && git add .gitignore && git commit -qm ignore");
    let server = rusqlite::Connection::open(busy.root.join("data.db")).unwrap();
    server.execute_batch("PRAGMA journal_mode = WAL; PRAGMA synchronous = OFF; CREATE TABLE t (x)").unwrap();
    // One large row would raise this process's size, from which every later child's is counted.
    let grow = || server.execute_batch("INSERT INTO t VALUES (randomblob(100000))").unwrap();
    (0..1000).for_each(|_| grow());
    let mut after_growth = || {
        grow();
        build(&busy, &file(1))
    };
    let [own, other] = in_turn(21, [&mut after_growth, &mut || build(&quiet, &file(1))]);
    row("a call after an ignored 100 MB database has grown", own, "with no database", other);
}

/// The lock is the one that a long save holds.
fn held_history() {
    let (held, free) = (Repository::checked_out(1000), Repository::checked_out(1000));
    let read = |repository: &Repository| repository.agent("bot").call("Bash", &json!({"command": "ls"}), || ());
    for repository in [&held, &free] {
        build(repository, &file(1));
    }
    let saver = rusqlite::Connection::open(held.root.join(".git/guard/history/history.db")).unwrap();
    saver.execute_batch("BEGIN EXCLUSIVE").unwrap();
    let [own, other] = in_turn(21, [&mut || read(&held), &mut || read(&free)]);
    row("a line that only reads, while another call saves", own, "while none does", other);
}

/// Real calls would take an hour to make so many steps, so the first one is copied in the store, ten to a turn.
fn with_steps(count: u32) -> Repository {
    let repository = Repository::checked_out(1000);
    build(&repository, &file(1));
    let store = rusqlite::Connection::open(repository.root.join(".git/guard/history/history.db")).unwrap();
    let copies = format!(
        "WITH RECURSIVE numbers(n) AS (SELECT 2 UNION ALL SELECT n + 1 FROM numbers WHERE n < {count})
        INSERT INTO steps (id, worktree, time, calls, record)
            SELECT n, worktree, time, json_array(-n), record FROM numbers, steps WHERE id = 1;
        INSERT INTO turns (id, agent, time, is_open, has_prompt) SELECT 1 + id / 10, 'bot', time, 0, 0 FROM steps WHERE id % 10 = 0;
        INSERT INTO step_agents (agent, step, turn) SELECT 'bot', id, 1 + id / 10 FROM steps WHERE id > 1;
        INSERT INTO changes (step, path, record) SELECT steps.id, CAST('old/' || (steps.id % 500) AS BLOB), changes.record
            FROM steps, changes WHERE steps.id > 1 AND changes.id = 1;
        INSERT INTO works (worktree, content, path, head, step, authors, detail)
            SELECT work.worktree, printf('%040d', steps.id), path, head, steps.id, authors, detail
            FROM steps, (SELECT * FROM works LIMIT 1) AS work;"
    );
    store.execute_batch(&copies).unwrap();
    let works: u32 = store.query_row("SELECT count(*) FROM works", [], |row| row.get(0)).unwrap();
    assert!(works >= count, "the first step left no version of a file to copy");
    thread::sleep(Duration::from_millis(100));
    repository
}

fn long_history() {
    let (long, short) = (with_steps(100_000), with_steps(1000));
    let history = |repository: &Repository| once(&mut repository.command("guard", &["history", &file(1)]), 0);
    let undo = |repository: &Repository| {
        build(repository, &file(2));
        let step = repository.sh("guard history -n 1 | head -n 1 | cut -d ' ' -f 1");
        once(&mut repository.command("guard", &["undo", &step]), 0)
    };
    let compare = |case: &str, run: &dyn Fn(&Repository) -> Cost| {
        let [own, other] = in_turn(21, [&mut || run(&long), &mut || run(&short)]);
        row(&format!("{case}, 100,000 steps"), own, "1,000 steps", other);
    };
    compare("a call", &|repository| build(repository, &file(1)));
    compare("`guard history PATH`", &history);
    compare("`guard undo STEP`", &undo);
}

fn large_file() {
    let repository = Repository::checked_out(1000);
    build(&repository, "small");
    let small = build(&repository, "small");
    repository.sh("head -c 1000000000 /dev/urandom > large");
    row("a line after which 1 GB is saved", build(&repository, "small"), "one that saves a line", small);
    repository.agent("bot").call("Bash", &json!({"command": "make"}), || drop(repository.sh("rm large")));
    let undo = once(&mut repository.command("guard", &["undo", "--by", "bot", "--", "large"]), 0);
    row("undoing the deletion of 1 GB", undo, "`cp`", once(&mut repository.command("cp", &["large", "../copy"]), 0));
}
