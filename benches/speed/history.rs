//! The two events of one tool call, against one `git status`, and a short history against a long one.

use std::fs::{self, File};
use std::time::Duration;

use serde_json::{Value, json};

use crate::measure::{Cost, in_turn, once, row};
use crate::repository::{Repository, file};

fn event(repository: &Repository, name: &str, tool: &str, input: &Value) -> Cost {
    let payload = repository.root.with_file_name("payload.json");
    let event = json!({"hook_event_name": name, "session_id": "s", "tool_name": tool, "tool_input": input});
    fs::write(&payload, event.to_string()).unwrap();
    once(repository.command("guard", &["--agent", "bot", "hook"]).stdin(File::open(payload).unwrap()), 0)
}

/// Both events, with the tool's `work` between them untimed.
fn call(repository: &Repository, tool: &str, input: &Value, work: impl FnOnce()) -> Cost {
    let before = event(repository, "PreToolUse", tool, input);
    work();
    before.and(event(repository, "PostToolUse", tool, input))
}

fn append(repository: &Repository, path: &str) {
    let path = repository.root.join(path);
    fs::write(&path, fs::read_to_string(&path).unwrap_or_default() + "edit\n").unwrap();
}

fn build(repository: &Repository, path: &str) -> Cost {
    call(repository, "Bash", &json!({"command": "make"}), || append(repository, path))
}

pub fn run() {
    for files in [20_000, 100_000] {
        calls(files);
    }
    long_history();
    let repository = Repository::checked_out(1000);
    build(&repository, "small");
    let small = build(&repository, "small");
    repository.sh("head -c 1000000000 /dev/urandom > large");
    row("a line after which 1 GB is saved", build(&repository, "small"), "one that saves a line", small);
    call(&repository, "Bash", &json!({"command": "make"}), || drop(repository.sh("rm large")));
    let undo = once(&mut repository.command("guard", &["undo", "--by", "bot", "--", "large"]), 0);
    row("undoing the deletion of 1 GB", undo, "`cp`", once(&mut repository.command("cp", &["large", "../copy"]), 0));
}

fn calls(files: usize) {
    let repository = &Repository::checked_out(files);
    repository.sh("mkdir untracked; head -c 100000000 /dev/urandom | split -b 100000 -a 3 - untracked/");
    build(repository, &file(1));
    // An event that guard has nothing to do for.
    let mut start_up = || call(repository, "Unknown", &json!({}), || ());
    let mut reading = || call(repository, "Bash", &json!({"command": "grep -rn value package0 | head"}), || ());
    let mut edited = 0;
    let mut editing = || {
        edited += 1;
        let path = repository.root.join(file(100 + edited));
        let input = json!({"file_path": path, "old_string": "value_1 ", "new_string": "renamed "});
        call(repository, "Edit", &input, || {
            fs::write(&path, fs::read_to_string(&path).unwrap().replace("value_1 ", "renamed ")).unwrap();
        })
    };
    let mut building = || build(repository, &file(1));
    let mut status = || once(&mut repository.command("git", &["status"]), 0);
    let [start_up, reading, editing, building, status] =
        in_turn(21, [&mut start_up, &mut reading, &mut editing, &mut building, &mut status]);
    for (case, cost) in [("a line that only reads", reading), ("a file tool", editing), ("any other line", building)] {
        let cost = Cost { time: cost.time.saturating_sub(start_up.time), ..cost };
        row(&format!("{case}, {},000 files, less start-up", files / 1000), cost, "`git status`", status);
    }
    row(&format!("start-up, twice, {},000 files", files / 1000), start_up, "`git status`", status);
}

/// Real calls would take an hour to make so many steps, so the first one is copied in the store.
fn with_steps(count: u32) -> Repository {
    let repository = Repository::checked_out(1000);
    build(&repository, &file(1));
    let store = rusqlite::Connection::open(repository.root.join(".git/guard/history/history.db")).unwrap();
    let copies = format!(
        "WITH RECURSIVE numbers(n) AS (SELECT 2 UNION ALL SELECT n + 1 FROM numbers WHERE n < {count})
        INSERT INTO steps SELECT n, worktree, time, json_array(-n), record FROM numbers, steps WHERE id = 1;
        INSERT INTO step_agents SELECT 'bot', id FROM steps WHERE id > 1;
        INSERT INTO changes (step, path, record) SELECT steps.id, CAST('old/' || (steps.id % 500) AS BLOB), changes.record
            FROM steps, changes WHERE steps.id > 1 AND changes.id = 1;
        INSERT INTO owners SELECT 1, printf('%040d', steps.id), owners.path, owners.time, owners.record
            FROM steps, (SELECT * FROM owners LIMIT 1) AS owners;"
    );
    store.execute_batch(&copies).unwrap();
    std::thread::sleep(Duration::from_millis(100));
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
