//! Each part of a contract, and which verdict wins.

use serde_json::json;

use super::{assert_fails_with, failure, result, verdict};
use crate::sandbox::Sandbox;

const CHANGE_A: &str = "must_change = ['src/a.rs']\n";
const ARTIFACT: &str = "blocker = 'blocker.md'\n[[artifact]]\npath = 'report.md'\nmatches = ['^## Findings$']\n";
const NO_TODO: &str = "[[absent]]\npattern = 'TODO$'\nin = ['src/']\n";

#[test]
fn every_kind_of_change_outside_the_scope_is_listed() {
    let repo = Sandbox::new();
    repo.sh("echo x >> src/a.rs && mkdir target && echo x > target/ignored");
    verdict(&repo, "done", "scope = ['./src']", "");
    repo.sh("mkdir -p lib/src src2 && touch lib/src/x src2/x $'odd\\x01' && chmod +x README.md
        git mv docs/guide.md src/ && git init -q nested
        git update-index --assume-unchanged guard.toml && echo >> guard.toml");
    let report = verdict(&repo, "incomplete", "scope = ['src/']", "");
    let strays = ["README.md", "docs/guide.md", "guard.toml", "lib/src/x", "nested", r#""odd\001""#, "src2/x"];
    assert_eq!(failure(&report)["leftovers"], json!(strays));
}

#[test]
fn paths_may_hold_wildcards_exclusions_and_brackets() {
    let repo = Sandbox::new();
    repo.sh("echo x >> src/a.rs && mkdir -p 'app/[id]' && touch 'app/[id]/page.tsx' docs/README.md");
    verdict(&repo, "done", "scope = ['*.rs', 'app/[id]/', 'docs/**']\nmust_change = ['src/*.rs']", "");
    verdict(&repo, "incomplete", "scope = ['.', '!src/a.rs']", "");
    verdict(&repo, "incomplete", "must_change = ['README.md']", "");
    verdict(&repo, "incomplete", "scope = []\nmust_change = ['src/a.rs']", "");
}

#[test]
fn another_agents_claim_excuses_a_change_and_is_not_this_agents_work() {
    let repo = Sandbox::new();
    let contract = format!("scope = ['src/']\n{CHANGE_A}");
    repo.sh("guard claim --agent writer docs && echo x >> docs/guide.md");
    verdict(&repo, "no-work", &contract, "--agent coder");
    verdict(&repo, "no-work", CHANGE_A, "--agent coder");
    verdict(&repo, "incomplete", CHANGE_A, "");
    repo.sh("echo x >> src/a.rs");
    verdict(&repo, "done", &contract, "--agent coder");
    verdict(&repo, "incomplete", &contract, "--agent writer");
}

#[test]
fn the_orchestrators_files_are_no_part_of_the_work() {
    let repo = Sandbox::new();
    repo.write("task.toml", "scope = ['src/']\n[[present]]\npattern = 'Done'\n");
    repo.sh(&format!("cp {} out.json", result("ok/claude.json")));
    let verify = "guard verify task.toml --result out.json > verdict.txt";
    repo.exits(1, verify);
    assert!(repo.read("verdict.txt").starts_with("no-work"));
    repo.sh("echo Done >> src/a.rs");
    repo.exits(0, verify);
    repo.sh("git add task.toml && git commit -qm task && echo >> task.toml");
    repo.exits(1, verify);
}

#[test]
fn only_what_differs_from_the_base_has_changed() {
    let repo = Sandbox::new();
    repo.sh("echo x >> src/a.rs && git add src/a.rs && git show HEAD:src/a.rs > src/a.rs");
    verdict(&repo, "no-work", CHANGE_A, "");
    repo.sh("echo earlier | tee -a src/a.rs > untracked.txt");
    let base = format!("--base {}", repo.sh("guard snapshot"));
    verdict(&repo, "no-work", CHANGE_A, &base);
    repo.sh("echo x >> src/a.rs && git commit -qm work src/a.rs");
    verdict(&repo, "done", &format!("scope = ['src/']\n{CHANGE_A}"), &base);
    verdict(&repo, "done", CHANGE_A, "--base HEAD~1");
}

#[test]
fn what_a_snapshot_left_out_changes_only_when_written() {
    let repo = Sandbox::new();
    repo.sh("head -c 22000000 /dev/zero > dump && git init -q nested && touch nested/file");
    let base = format!("--base {}", repo.sh("guard snapshot"));
    verdict(&repo, "done", "scope = ['src/']", &base);
    repo.sh("rm dump && echo x > nested/file");
    let report = verdict(&repo, "incomplete", "scope = ['src/']", &base);
    assert_eq!(failure(&report)["leftovers"], json!(["dump", "nested"]));
}

#[test]
fn an_artifact_exists_says_something_matches_and_is_new() {
    let repo = Sandbox::new();
    repo.sh("echo x >> src/a.rs");
    for (script, fault) in [
        ("true", "does not exist"),
        ("mkdir report.md", "is not a regular file"),
        ("rmdir report.md && printf '\\xef\\xbb\\xbf \\r\\n' > report.md", "is blank"),
        ("echo 'No ## Findings' > report.md", "does not match"),
        ("echo '## Findings' > report.md && git add report.md && git commit -qm old && touch report.md", "not written"),
    ] {
        repo.sh(script);
        assert_fails_with(&verdict(&repo, "incomplete", ARTIFACT, ""), fault);
    }
    repo.sh("chmod +x report.md");
    assert_fails_with(&verdict(&repo, "incomplete", ARTIFACT, ""), "not written");
    repo.write("report.md", "\u{feff}## Findings\r\nNone.\r\n");
    verdict(&repo, "done", ARTIFACT, "");
}

#[test]
fn an_ignored_artifact_is_new_if_written_since_the_base_was_last_taken() {
    let repo = Sandbox::new();
    let contract = "[[artifact]]\npath = 'target/report.md'";
    repo.sh("mkdir target && echo old > target/report.md && touch -t 200101010000 target/report.md");
    verdict(&repo, "no-work", contract, "");
    let base = format!("--base {}", repo.sh("guard snapshot"));
    verdict(&repo, "no-work", "must_change = ['target/report.md']", &base);
    repo.sh("echo new > target/report.md");
    verdict(&repo, "done", "must_change = ['target/report.md']", &base);
    verdict(&repo, "done", contract, "");
    verdict(&repo, "done-despite-error", contract, &format!("{base} --result {}", result("cut-off/codex.jsonl")));
    repo.sh("guard snapshot");
    verdict(&repo, "no-work", contract, &base);
}

#[test]
fn a_file_in_a_submodule_is_not_new_for_being_checked_out_later() {
    let repo = Sandbox::new();
    let contract = "must_change = ['lib/README.md']";
    repo.sh(
        "git clone -q . ../library && git submodule -q add ../library lib && git commit -qm lib && touch lib/README.md",
    );
    verdict(&repo, "no-work", contract, "");
    repo.sh("echo x >> lib/README.md");
    verdict(&repo, "done", contract, "");
}

#[test]
fn only_a_message_that_holds_the_artifact_makes_it_not_written() {
    let repo = Sandbox::new();
    let bare = "[[artifact]]\npath = 'report.md'";
    for (message, contract, expected) in [
        ("I wrote report.md.", ARTIFACT, "no-work"),
        ("I wrote report.md.", bare, "no-work"),
        ("# Audit\n\n## Summary\nFine.", ARTIFACT, "no-work"),
        ("# Audit\n\n## Summary\nFine.", bare, "not-written"),
        ("Here it is:\n## Findings\nNone.", ARTIFACT, "not-written"),
    ] {
        repo.write("../out.txt", message);
        verdict(&repo, expected, contract, "--result ../out.txt");
    }
}

#[test]
fn a_new_blocker_file_blocks_and_an_old_one_does_not() {
    let repo = Sandbox::new();
    let contract = format!("scope = ['src/']\n{ARTIFACT}[[command]]\nrun = 'touch ../ran'");
    repo.sh("echo 'No access.' > blocker.md");
    let base = format!("--base {}", repo.sh("guard snapshot"));
    repo.sh("echo '## Findings' > report.md");
    let report = verdict(&repo, "blocked", &contract, "");
    assert_eq!((&report["next"], &failure(&report)["output"]), (&json!("unblock"), &json!(["No access."])));
    assert!(!repo.home.join("ran").exists());
    verdict(&repo, "done", &contract, &base);
}

#[test]
fn leftovers_are_found_in_every_kind_of_text_file() {
    let repo = Sandbox::new();
    repo.sh(
        "echo TODO | tee -a src/b.rs >> README.md && rm src/c.rs && ln -s ../README.md src/link && mkfifo src/pipe",
    );
    repo.write("src/target/ignored", "TODO");
    repo.write("src/image.png", b"\x89PNG\0TODO\n");
    repo.write("src/crlf", "one\r\nTODO\r\n");
    repo.write("src/latin1", b"caf\xe9 TODO");
    repo.write("src/nul", "\0\nTODO");
    repo.write("src/utf16", b"\xff\xfe\n\0T\0O\0D\0O\0");
    repo.write("src/very-long", format!("{}TODO\n", format!("{:999}\n", "").repeat(9000)));
    let leftovers =
        ["b.rs:101", "crlf:2", "latin1:1", "nul:2", "utf16:2", "very-long:9001"].map(|it| format!("src/{it}"));
    assert_eq!(failure(&verdict(&repo, "incomplete", NO_TODO, ""))["leftovers"], json!(leftovers));
}

#[test]
fn a_flood_of_leftovers_is_counted_and_cut() {
    let repo = Sandbox::new();
    repo.write("src/a.rs", "TODO\n".repeat(10_001));
    let report = verdict(&repo, "incomplete", NO_TODO, "");
    assert_fails_with(&report, "10001 lines");
    assert_eq!(failure(&report)["leftovers"].as_array().unwrap().len(), 10_000);
    repo.exits(1, "guard verify ../task.toml").says("src/a.rs:100\n    and more");
}

#[test]
fn a_pattern_spans_lines_only_if_it_asks_to() {
    let repo = Sandbox::new();
    repo.write("src/a.rs", "start\nlet\nx\n");
    verdict(&repo, "done", "[[absent]]\npattern = 'let\\s+x'", "");
    let report = verdict(&repo, "incomplete", "[[absent]]\npattern = 'let\\nx'", "");
    assert_eq!(failure(&report)["leftovers"], json!(["src/a.rs:2"]));
}

#[test]
fn a_pattern_with_no_file_to_search_fails() {
    let repo = Sandbox::new();
    repo.sh("rm docs/guide.md && mkdir target && echo built > target/out");
    for within in ["'scr/'", "'*.py'", "'docs/'", "'src/', 'scr/'", "'src/', '!*.rs'"] {
        let contract = format!("[[absent]]\npattern = 'TODO'\nin = [{within}]");
        assert_fails_with(&verdict(&repo, "incomplete", &contract, ""), "matches no file");
    }
    verdict(&repo, "done", "[[present]]\npattern = 'built'\nin = ['target/']", "");
    verdict(&repo, "incomplete", "[[present]]\npattern = 'built'", "");
    let both = "[[present]]\npattern = 'built'\nin = ['target/']\n[[absent]]\npattern = 'built'";
    verdict(&repo, "done", both, "");
}

#[test]
fn commands_run_at_the_root_with_no_input_and_a_time_limit() {
    let repo = Sandbox::new();
    repo.write("../task.toml", "scope = ['src/']\n[[command]]\nrun = '! read x && test -d src && touch built'");
    assert_eq!(repo.run_with_input("cd docs && guard verify ../../task.toml", "line\n").code, Some(0));
    let noisy = r#"[[command]]
        run = "seq 100000; printf '\\033[31mbroken\\033[0m' >&2; exit 3""#;
    let report = verdict(&repo, "incomplete", noisy, "");
    assert_fails_with(&report, "exited with 3");
    assert_eq!(failure(&report)["output"].as_array().unwrap()[18..], [json!("100000"), json!("broken")]);
    let report = verdict(&repo, "incomplete", "[[command]]\nrun = 'sleep 60'\ntimeout = '100ms'", "");
    assert_fails_with(&report, "timed out after 100ms");
}

#[test]
fn a_failed_run_is_forgiven_only_if_it_changed_something() {
    let repo = Sandbox::new();
    let failed = format!("--result {}", result("quota/codex.jsonl"));
    verdict(&repo, "done", NO_TODO, "");
    verdict(&repo, "no-work", NO_TODO, &failed);
    repo.sh("echo x >> src/a.rs");
    assert_eq!(verdict(&repo, "done-despite-error", NO_TODO, &failed)["run"]["outcome"], "quota");
}

#[test]
fn verifying_writes_nothing() {
    let repo = Sandbox::new();
    repo.sh("echo x >> src/a.rs && echo new > src/new.rs && touch src/b.rs");
    let state = "find . -type f -exec cksum {} + | sort";
    let before = repo.sh(state);
    verdict(&repo, "done", &format!("scope = ['src/']\n{CHANGE_A}{NO_TODO}"), "");
    assert_eq!(repo.sh(state), before);
}

#[test]
fn new_and_unusual_repositories_can_be_verified() {
    let contract = format!("{CHANGE_A}{NO_TODO}[[command]]\nrun = 'grep fix src/a.rs'\nfails_without = ['src']");
    let start = "git add . && git commit -qm start";
    for setup in [
        "git init -q".to_owned(),
        format!("git init -q --object-format=sha256 && {start}"),
        format!("git init -q && {start} && git update-index --split-index && git checkout -q --detach"),
    ] {
        let repo = Sandbox::empty();
        repo.write("src/a.rs", "bug\n");
        repo.sh(&format!("{setup} && echo fix > src/a.rs"));
        verdict(&repo, "done", &contract, "");
    }
}
