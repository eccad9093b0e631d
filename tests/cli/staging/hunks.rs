//! Picking hunks vouches for what was picked, and not for what someone else has just staged.

use crate::sandbox::Sandbox;

#[test]
fn picking_hunks_takes_no_staging_whose_hook_has_yet_to_run() {
    for pick in [
        "yes | git add -p docs/guide.md && git commit -m b",
        "yes | git add -p && git commit -m b",
        "git diff | git apply --cached && git commit -m b",
        "yes | git commit -p -m b",
    ] {
        let repo = Sandbox::guarded("");
        repo.sh("echo x | tee -a notes.txt src/a.rs docs/guide.md && touch -t 202001010000 notes.txt src/a.rs");
        repo.sh("git -c core.hooksPath=/dev/null add notes.txt src/a.rs");
        let refusal = repo.refused("foreign-change", &format!("export GUARD_AGENT=bee; exec > /dev/null; {pick}"));
        refusal.says("notes.txt").says("src/a.rs").omits("guide.md");
    }
}
