//! `guard snapshot` and `guard restore`.

mod catalogue;
mod exactness;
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
