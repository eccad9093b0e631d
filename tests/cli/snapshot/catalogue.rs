//! Listing, repeats, pruning and the stored format.

use serde_json::Value;

use crate::sandbox::{Sandbox, project_file};

fn list(sandbox: &Sandbox) -> Vec<Value> {
    sandbox.json(0, "guard snapshot --list --format json")["snapshots"].as_array().unwrap().clone()
}

/// Adds snapshots of the empty tree as another guard would have, one a second from `start`.
fn plant(sandbox: &Sandbox, count: i64, start: jiff::Timestamp, version: u32) {
    plant_of_kind(sandbox, count, start, version, None);
}

fn plant_of_kind(sandbox: &Sandbox, count: i64, start: jiff::Timestamp, version: u32, kind: Option<&str>) {
    let commit = |number: i64| {
        let time = start + jiff::SignedDuration::from_secs(number);
        let mut first = serde_json::json!({"reason": format!("old {number}"), "time": time, "worktree": "/"});
        first.as_object_mut().unwrap().extend(kind.map(|kind| ("kind".to_owned(), kind.into())));
        let label = serde_json::json!({"version": version, "state": time, "first": first});
        let header = format!("reset refs/x\ncommit refs/x\nmark :{number}\ncommitter guard <guard@localhost> 0 +0000");
        format!("{header}\ndata <<END\nguard snapshot: old\n\n{label}\nEND\n\nget-mark :{number}\n")
    };
    let import = "git fast-import --quiet | sed 's,.*,create refs/guard/snapshots/& &,' > ~/refs
        git update-ref --stdin < ~/refs; git update-ref -d refs/x";
    let outcome = sandbox.run_with_input(import, (1..=count).map(commit).collect::<String>());
    assert_eq!(outcome.code, Some(0), "{outcome:?}");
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
    plant(&sandbox, 499, jiff::Timestamp::now() - jiff::SignedDuration::from_hours(29 * 24), 1);
    for oldest in ["old 1", "old 2"] {
        sandbox.sh("echo x >> new; guard snapshot");
        let listed = list(&sandbox);
        assert_eq!((listed.len(), listed[499]["reason"].as_str()), (500, Some(oldest)));
    }
}

#[test]
fn after_30_days_only_the_latest_20_are_kept() {
    let sandbox = Sandbox::new();
    plant(&sandbox, 25, jiff::Timestamp::now() - jiff::SignedDuration::from_hours(30 * 24 + 1), 1);
    sandbox.sh("guard snapshot");
    let listed = list(&sandbox);
    assert_eq!((listed.len(), listed[19]["reason"].as_str()), (20, Some("old 7")));
}

#[test]
fn damage_to_the_record_of_repeats_loses_no_snapshot() {
    let sandbox = Sandbox::new();
    let id = sandbox.sh("guard snapshot");
    sandbox.write(".git/guard/snapshots.json", "{\"version\":1,\"da");
    assert_eq!(list(&sandbox)[0]["id"], id);
    assert_eq!(sandbox.sh("guard snapshot"), id);
}

#[test]
fn a_newer_format_is_an_error_and_is_left_alone() {
    let sandbox = Sandbox::new();
    plant(&sandbox, 1, jiff::Timestamp::UNIX_EPOCH, 2);
    let refs = sandbox.sh("git for-each-ref refs/guard");
    for command in ["snapshot", "snapshot --list", &format!("restore --from {}", &refs[..40])] {
        sandbox.exits(2, &format!("guard {command}")).says("newer guard");
    }
    assert_eq!(sandbox.sh("git for-each-ref refs/guard"), refs);
}

#[test]
fn format_1_still_opens() {
    let sandbox = Sandbox::new();
    let sample = project_file("fixtures/formats/snapshots-1");
    sandbox.sh(&format!("cd '{}'; git -C ~/repo fast-import --quiet < commits.txt", sample.display()));
    sandbox.write(".git/guard/snapshots.json", std::fs::read(sample.join("snapshots.json")).unwrap());
    let listed = list(&sandbox);
    assert_eq!((&listed[0]["reason"], &listed[0]["agent"]), (&"again".into(), &"ann".into()));
    sandbox.exits(1, &format!("guard restore --from {}", listed[0]["id"])).says("nested: the snapshot left it out");
    assert_eq!(sandbox.read("notes.txt"), "draft\r\n");
    assert_eq!(sandbox.sh("find notes.txt -perm 600"), "notes.txt");
}

#[test]
fn routine_snapshots_push_out_none_that_matters_more() {
    let sandbox = Sandbox::new();
    let stop = r#"guard hook <<< '{"hook_event_name": "Stop"}'"#;
    let asked = sandbox.sh(&format!("echo plan > plan.txt; guard snapshot; {stop} > /dev/null"));
    sandbox.sh(&format!("echo draft > notes.txt; {stop}"));
    let only_copy = list(&sandbox)[0]["id"].clone();
    sandbox.sh(&format!("rm notes.txt; echo 1 >> src/a.rs; {stop}"));
    let routine = list(&sandbox)[0]["id"].clone();
    plant_of_kind(&sandbox, 500, jiff::Timestamp::now(), 1, Some("routine"));
    sandbox.sh(&format!("echo 2 >> src/a.rs; {stop}"));
    let is_kept = |id: &Value| list(&sandbox).iter().any(|snapshot| snapshot["id"] == *id);
    assert_eq!([asked.into(), only_copy, routine].each_ref().map(is_kept), [true, true, false]);
}

#[test]
fn a_damaged_snapshot_stops_no_other() {
    let sandbox = Sandbox::new();
    let first = sandbox.sh("echo first > notes.txt; guard snapshot");
    let second = sandbox.sh("echo second > notes.txt; guard snapshot");
    sandbox.sh(&format!("rm -f .git/objects/{}/{}; echo third > notes.txt; guard snapshot", &first[..2], &first[2..]));
    sandbox.exits(0, "guard snapshot --list").says(&second[..10]).says(&format!("-d refs/guard/snapshots/{first}"));
    assert_eq!(sandbox.sh(&format!("guard restore --from {second} notes.txt > /dev/null; cat notes.txt")), "second");
}
