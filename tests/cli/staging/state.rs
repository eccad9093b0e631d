//! The journal, declarations, claims and the log when they are old, damaged or from the future.

use proptest::prelude::*;

use crate::sandbox::{Sandbox, project_file, seeded};

const FILES: [&str; 4] = ["journal.json", "declarations.json", "claims.json", "log.json"];

fn with_samples() -> Sandbox {
    let repo = Sandbox::guarded("");
    repo.sh("rm src/b.rs src/c.rs && git add -A");
    for name in FILES {
        repo.write(
            &format!(".git/guard/{name}"),
            std::fs::read(project_file("fixtures/formats/v1").join(name)).unwrap(),
        );
    }
    repo
}

#[test]
fn the_first_formats_open_whole() {
    let repo = with_samples();
    let shown = repo.exits(0, "guard status && guard log");
    shown.says("by ant\n  deleted   src/b.rs").says("by bee, with `git add -A`\n  deleted   src/c.rs");
    shown
        .says("docs: bee, for another")
        .says("ant may change src and delete old")
        .says("[ant] commit: protected-path")
        .says("moved out");
}

#[test]
fn state_from_a_newer_guard_is_an_error_and_stays_untouched() {
    for name in FILES {
        let (repo, path, future) = (Sandbox::guarded(""), format!(".git/guard/{name}"), r#"{"version":99,"data":7}"#);
        repo.write(&path, future);
        repo.exits(2, "guard status && guard log").says("upgrade guard");
        repo.run("set +e; git rm -qr contracts; git commit -m tidy; guard expect src; guard claim --agent ant src; guard release --repair");
        assert_eq!(repo.read(&path), future);
    }
}

#[test]
fn a_lost_journal_makes_paths_unknown_and_never_fails_git() {
    for damage in ["rm journal.json", ": > journal.json", "echo '{\"version\":1,\"data\":[' > journal.json"] {
        let repo = Sandbox::guarded("");
        repo.sh(&format!("git rm -q src/b.rs && cd .git/guard && {damage}"));
        repo.refused("unexpected-deletion", "git commit -m tidy");
        assert_eq!(repo.exits(0, "git rm -q src/c.rs").text(), "");
        assert_eq!(repo.flagged("unexpected-deletion", ""), ["src/b.rs"]);
    }
}

#[test]
fn damaged_claims_stop_commits_until_repaired() {
    let repo = Sandbox::guarded("");
    repo.write(".git/guard/claims.json", "{");
    repo.exits(1, "echo x >> src/a.rs && git commit -m edit src/a.rs").says("guard release --repair");
    repo.exits(2, "guard claim --agent ant src").says("guard release --repair");
    repo.lands("guard release --repair && git commit -m edit src/a.rs");
}

#[test]
fn the_journal_and_the_log_do_not_grow_with_age() {
    let repo = Sandbox::guarded("");
    let size_after = |from: usize| {
        repo.sh(&format!(
            "export GUARD_AGENT=ant; for n in $(seq {from} {}); do touch $n; git add $n; git commit -qm $n; done",
            from + 21
        ));
        repo.read(".git/guard/journal.json").len()
    };
    assert_eq!(size_after(10), size_after(40));
    repo.sh("GUARD_OVERRIDE=kept git commit -q --allow-empty -m x && git rm -qr contracts");
    repo.sh("for n in $(seq 205); do guard git-hook pre-commit --confirm 2> /dev/null || true; done");
    assert_eq!(repo.sh("guard log | wc -l | xargs; guard log | grep -c kept"), "201\n1");
}

proptest! {
    #![proptest_config(seeded(24))]

    #[test]
    fn garbled_state_never_crashes_guard(name in prop::sample::select(&FILES[..]), edits in prop::collection::vec(any::<(prop::sample::Index, u8)>(), 1..3)) {
        let repo = with_samples();
        let mut bytes = repo.read(&format!(".git/guard/{name}")).into_bytes();
        for (index, byte) in edits {
            *index.get_mut(&mut bytes) = byte % 128;
        }
        repo.write(&format!(".git/guard/{name}"), bytes);
        repo.exits(0, "for command in check status log; do guard $command || test $? -le 2; done").omits("panicked");
    }
}

#[test]
fn the_hooks_go_on_working_after_all_state_is_removed() {
    let repo = Sandbox::guarded("");
    repo.refused("unexpected-deletion", "git rm -q src/b.rs && rm -r .git/guard && git commit -m tidy");
    repo.lands("git reset -q --hard && git rm -q src/b.rs && git commit -m tidy");
    repo.refused("blanket-staging", "rm -r .git/guard && echo x >> src/a.rs && git commit -am edit");
    repo.refused("blanket-staging", "git add -A && git commit -m edit");
}

#[test]
fn a_journal_with_foreseen_commands_and_marked_commits_opens_whole() {
    let repo = Sandbox::new();
    repo.sh("git rm -q src/b.rs src/c.rs && mkdir .git/guard");
    repo.sh(&format!("cp '{}'/* .git/guard/", project_file("fixtures/formats/journal-1-foresight").display()));
    let shown = repo.exits(0, "guard status");
    shown.says("by ant/a1\n  deleted   src/b.rs").says("by bee\n  deleted   src/c.rs");
    // Its commit is not on this branch, so it may have been made.
    shown.omits("may change docs").says("cat may change src");
}

#[test]
fn the_hooks_that_ask_for_a_confirmation_work() {
    let repo = Sandbox::new();
    repo.sh(&format!(
        "cp '{}'/* .git/hooks/ && chmod +x .git/hooks/*",
        project_file("fixtures/formats/hooks/2").display()
    ));
    repo.lands("git rm -q src/b.rs && git commit -m named");
    repo.refused("blanket-staging", "echo x >> src/a.rs && git commit -am swept");
    repo.refused("protected-path", "git rm -q contracts/1.txt && GUARD_AGENT=ant git hook run pre-commit");
}
