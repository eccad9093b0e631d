//! The snapshots that earlier releases kept in git.

use std::fs;

use super::list;
use crate::sandbox::{Sandbox, project_file};

const OLD_REFS: &str = "git for-each-ref --format='%(objectname)' refs/guard";
const PRUNE: &str = "git reflog expire --expire=now --all; git gc -q --prune=now";

/// Three snapshots. The oldest has every kind of work, on top of a commit that no branch has any more.
fn with_old_snapshots() -> Sandbox {
    let sandbox = Sandbox::empty();
    let sample = project_file("fixtures/formats/snapshots-1-branches/commits.txt");
    sandbox.sh(&format!("git init -q; git fast-import --quiet < '{}'; git reset -q --hard", sample.display()));
    sandbox
}

#[track_caller]
fn holds_them_whole(sandbox: &Sandbox, old_ids: &str) {
    let listed = list(sandbox);
    assert!(old_ids.lines().count() == 3 && old_ids.lines().all(|id| listed.iter().any(|one| one["id"] == id)));
    assert_eq!(sandbox.sh(&format!("{OLD_REFS}; {PRUNE}")), "");
    sandbox.exits(1, "git cat-file --batch-all-objects --batch | grep -a KEY=sample");
    let topic = listed.iter().find(|one| one["reason"] == "on the topic" && one["agent"] == "ann").unwrap();
    sandbox.sh(&format!("rm run.bat old.txt; umask 022; guard restore --from {}", topic["id"]));
    assert_eq!(sandbox.sh("cat topic.txt link key; cat -v run.bat; ./tool"), "committed\nlater\nKEY=sample\none^M\nhi");
    assert_eq!(sandbox.sh("find key -perm 600; find old.txt 2> /dev/null || true"), "key");
    sandbox.sh(&format!("guard restore --from {} --staged plan.txt; grep -x staged plan.txt", topic["id"]));
    let exported = sandbox.sh(&format!("git ls-tree --name-only $(guard snapshot --export {})", topic["id"]));
    assert_eq!(exported, ".gitattributes\nkey\nlink\nplan.txt\nrun.bat\ntool\ntopic.txt");
    sandbox.sh("git fsck --no-dangling");
}

#[test]
fn a_command_or_an_agents_start_moves_them_out_of_git() {
    for first in ["guard snapshot --list", "guard history", r#"guard hook <<< '{"hook_event_name": "SessionStart"}'"#] {
        let sandbox = with_old_snapshots();
        let ids = sandbox.sh(OLD_REFS);
        assert_eq!(sandbox.sh(&format!("{first} > /dev/null; {OLD_REFS}")), "");
        holds_them_whole(&sandbox, &ids);
    }
}

#[test]
fn a_full_disk_at_any_point_loses_none_and_the_next_command_finishes() {
    let sandbox = with_old_snapshots();
    let (ids, history) = (sandbox.sh(OLD_REFS), project_file("fixtures/formats/history-2/history.db"));
    sandbox.write(".git/guard/history/history.db", fs::read(history).unwrap());
    let mut failures = 0;
    for blocks in (0..).step_by(8) {
        let outcome = sandbox.run(&format!("trap '' XFSZ; ulimit -f {blocks}; guard snapshot --list"));
        if outcome.code == Some(0) {
            break;
        }
        failures += 1;
        assert!(outcome.code == Some(2) && blocks < 1000, "{outcome:?}");
    }
    assert!(failures > 5);
    sandbox.exits(0, "guard history --repair; guard history").says("sound").says("D .env");
    holds_them_whole(&sandbox, &ids);
}

#[test]
fn a_kill_at_any_of_its_calls_to_git_loses_none() {
    let sandbox = with_old_snapshots();
    let ids = sandbox.sh(OLD_REFS);
    let git = r#"echo >> ~/calls; [ $(wc -l < ~/calls) != "$FATAL" ] || { kill -9 $PPID; exit 1; }"#;
    sandbox.write("../bin/git", format!("#!/bin/bash\n{git}\nexec $(type -ap git | sed -n 2p) \"$@\"\n"));
    let survives = |call: &u32| {
        sandbox.run(&format!("chmod +x ~/bin/git; : > ~/calls; FATAL={call} guard snapshot --list")).code == Some(0)
    };
    assert!((1..100).find(survives).is_some_and(|calls| calls > 10));
    holds_them_whole(&sandbox, &ids);
}

#[test]
fn one_that_is_damaged_or_newer_stays_and_stops_no_other() {
    let sandbox = with_old_snapshots();
    let damaged = sandbox.sh("id=$(git rev-parse main); git update-ref refs/guard/snapshots/$id $id; echo $id");
    sandbox.exits(0, "guard snapshot --list").says("on the topic").says(&format!("-d refs/guard/snapshots/{damaged}"));
    let label = r#"{"version":2,"first":{"reason":"x","time":"2026-01-01T00:00:00Z","worktree":"/"}}"#;
    let newer = format!(
        "GIT_COMMITTER_NAME=guard GIT_COMMITTER_EMAIL=guard@localhost git commit-tree -m '{label}' main^{{tree}}"
    );
    sandbox.sh(&format!("id=$({newer}); git update-ref refs/guard/snapshots/$id $id"));
    sandbox.exits(2, "guard snapshot --list").says("newer guard");
    assert_eq!(sandbox.sh(OLD_REFS).lines().count(), 2);
}

#[test]
fn one_from_before_the_first_commit_keeps_its_latest_taking_and_what_it_left_out() {
    let sandbox = Sandbox::new();
    let sample = project_file("fixtures/formats/snapshots-1");
    sandbox.sh(&format!("cd '{}'; git -C ~/repo fast-import --quiet < commits.txt", sample.display()));
    sandbox.write(".git/guard/snapshots.json", fs::read(sample.join("snapshots.json")).unwrap());
    let listed = list(&sandbox);
    assert_eq!((&listed[0]["reason"], &listed[0]["agent"]), (&"again".into(), &"ann".into()));
    let restore = format!("{PRUNE}; guard restore --from {}", listed[0]["id"]);
    sandbox.exits(1, &restore).says("nested: the snapshot left it out");
    assert_eq!(sandbox.read("notes.txt"), "draft\r\n");
    assert_eq!(sandbox.sh("find notes.txt -perm 600"), "notes.txt");
}

#[test]
fn forget_says_that_git_still_has_a_copy_until_that_is_pruned() {
    let sandbox = with_old_snapshots();
    let report = sandbox.json(0, "guard forget key --format json");
    sandbox.sh(report["command"].as_str().unwrap());
    sandbox.exits(1, "{ git cat-file --batch-all-objects --batch; cat .git/guard/history/*.db; } | grep -a KEY=sample");
    sandbox.sh(&format!("guard restore --from {}; test ! -e key; ./tool", report["snapshots"][0]));
}
