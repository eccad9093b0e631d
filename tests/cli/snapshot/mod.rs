//! `guard snapshot` and `guard restore`.

mod catalogue;
mod exactness;
mod importing;
mod restoring;
mod taking;

use crate::sandbox::Sandbox;

const DIRTY: &str = "echo unsaved >> src/a.rs; echo staged >> src/b.rs; git add src/b.rs; echo draft > notes.txt";
const WIPE: &str = "git reset -q --hard; git clean -qfd; git gc -q --prune=now";
const IS_BACK: &str = "grep -qx unsaved src/a.rs; grep -qx staged src/b.rs; grep -qx draft notes.txt";

/// Takes a snapshot of one unstaged, one staged and one untracked file, destroys them and gets them back.
#[track_caller]
fn round_trip(sandbox: &Sandbox) {
    sandbox.sh(&format!("{DIRTY}; id=$(guard snapshot); {WIPE}; guard restore --from $id; {IS_BACK}; git fsck"));
}

/// Makes files of more than 1 MiB too large to save.
const SMALL_HISTORY: &str = "[history]\nmax_size = \"2 MiB\"\n";
/// Takes a snapshot, and stands for the commit that is made of it.
const EXPORTED: &str = "$(guard snapshot --export $(guard snapshot))";

fn list(sandbox: &Sandbox) -> Vec<serde_json::Value> {
    sandbox.json(0, "guard snapshot --list --format json")["snapshots"].as_array().unwrap().clone()
}
