//! Listing, repeats and pruning.

use super::{SMALL_HISTORY, list};
use crate::sandbox::Sandbox;

/// Adds snapshots of a clean tree, one a second from so many hours ago.
fn plant(sandbox: &Sandbox, count: u32, hours: i64, kind: &str) {
    sandbox.sh("guard snapshot");
    let start = (jiff::Timestamp::now() - jiff::SignedDuration::from_hours(hours)).as_microsecond();
    let store = rusqlite::Connection::open(sandbox.dir.join(".git/guard/history/history.db")).unwrap();
    let copies = format!(
        "WITH RECURSIVE numbers(n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM numbers WHERE n < {count})
        INSERT INTO snapshots SELECT printf('%040d', n), json_quote('{kind}'), {start} + n * 1000000,
            json_set(record, '$.reason', 'old ' || n, '$.kind', '{kind}'), manifest FROM numbers, snapshots;
        UPDATE contents SET pins = pins + {count} - 1; DELETE FROM snapshots WHERE record ->> 'reason' = 'on request'"
    );
    store.execute_batch(&copies).unwrap();
}

#[test]
fn an_identical_state_is_stored_once_and_listed_with_its_latest_taking() {
    let sandbox = Sandbox::new();
    let first = sandbox.json(0, "echo x > new; guard snapshot --format json");
    let staged = sandbox.json(0, "git add new; guard snapshot --format json");
    let again = sandbox.json(0, "git reset -q; guard snapshot --format json --agent ann -m $'again\\e[2J'");
    assert_eq!([&first["new"], &staged["new"], &again["new"]], [true, true, false]);
    let listed = list(&sandbox);
    assert_eq!(listed.iter().map(|one| &one["id"]).collect::<Vec<_>>(), [&first["snapshot"], &staged["snapshot"]]);
    sandbox.exits(0, "guard snapshot --list").says("again\\x1b[2J, by ann");
}

#[test]
fn concurrent_snapshots_of_one_state_agree() {
    let sandbox = Sandbox::new();
    let ids = sandbox.sh("echo x > new; { for n in {1..8}; do guard snapshot & done; wait; } | uniq -c");
    assert_eq!(ids.trim(), format!("8 {}", list(&sandbox)[0]["id"].as_str().unwrap()));
}

#[test]
fn the_latest_500_are_kept() {
    let sandbox = Sandbox::new();
    plant(&sandbox, 499, 29 * 24, "asked");
    for oldest in ["old 1", "old 2"] {
        sandbox.sh("echo x >> new; guard snapshot");
        let listed = list(&sandbox);
        assert_eq!((listed.len(), listed[499]["reason"].as_str()), (500, Some(oldest)));
    }
}

#[test]
fn after_30_days_only_the_latest_20_are_kept() {
    let sandbox = Sandbox::new();
    plant(&sandbox, 25, 30 * 24 + 1, "asked");
    sandbox.sh("guard snapshot");
    let listed = list(&sandbox);
    assert_eq!((listed.len(), listed[19]["reason"].as_str()), (20, Some("old 7")));
}

#[test]
fn those_of_runs_push_out_none_that_was_asked_for() {
    let sandbox = Sandbox::new();
    plant(&sandbox, 25, 31 * 24, "asked");
    sandbox.sh("guard run -- sh -c 'echo x | tee new'");
    assert_eq!(list(&sandbox).len(), 27);
}

#[test]
fn it_is_not_dropped_to_make_room_and_pushes_out_no_step() {
    let sandbox = Sandbox::with_policy(SMALL_HISTORY);
    let bot = sandbox.agent("bot");
    let take =
        |name: &str| sandbox.sh(&format!("head -c 900000 /dev/urandom | tee ~/{name} > data; guard snapshot; rm data"));
    let ids = ["one", "two", "three"].map(|name| (name, take(name)));
    bot.change("src/a.rs", 1);
    bot.change("src/a.rs", 2);
    sandbox.sh("guard undo --by bot; git diff --quiet");
    for _ in 0..4 {
        bot.program("head -c 900000 /dev/urandom > data");
    }
    sandbox.exits(0, "guard history src/a.rs").says("No such step");
    for (name, id) in ids {
        sandbox.sh(&format!("guard restore --from {id} data; cmp data ~/{name}"));
    }
}

#[test]
fn the_start_of_an_id_will_do_unless_it_is_a_branch_too() {
    let sandbox = Sandbox::new();
    let id = sandbox.sh("echo draft > notes; guard snapshot; rm notes");
    sandbox.sh(&format!("guard restore --from {0}; test -e notes; git branch {0}", &id[..5]));
    sandbox.exits(2, &format!("guard restore --from {}", &id[..5])).says("give more of the id");
}
