//! What cannot be checked is exit 2, with its cause.

use proptest::prelude::*;
use proptest::sample::Index;

use super::verdict;
use crate::sandbox::{Sandbox, seeded};

const CONTRACT: &str = "scope = [\"src/\", \"*.md\"]\nmust_change = [\"src/a.rs\"]\nblocker = \"blocker.md\"
[[absent]]\npattern = \"#[0-9a-f]{6}\"\nin = [\"src/\"]\n";
const REPORT: &str = r#"{"status": "done", "changed": [{"path": "src/a.rs", "lines": [101, 102]}]}"#;

fn edited() -> Sandbox {
    let repo = Sandbox::new();
    repo.sh("echo x >> src/a.rs");
    repo.write("../task.toml", CONTRACT);
    repo
}

#[test]
fn a_bad_contract_names_its_line_and_cause() {
    let repo = Sandbox::new();
    for (contract, cause) in [
        ("", "has no check"),
        ("# nothing\nblocker = 'b.md'\nscope = []\nmust_change = []", "has no check"),
        ("\nmust_chnage = ['a']", "task.toml:2: unknown key `must_chnage`; did you mean `must_change`?"),
        ("[[command]]\nrun = 'true'\nscope = ['a']", "task.toml:3: unknown key `scope`"),
        ("scope = 'src/'", "expected a sequence"),
        ("[[absent]]\npattern = '('", "task.toml:2: bad pattern: unclosed group"),
        ("[[present]]\npattern = ''", "matches everything"),
        ("[[absent]]\npattern = \"\\bTODO\"", "single quotes"),
        ("[[absent]]\npattern = 'x'\nin = []", "task.toml:3: this list names no path"),
        ("[[command]]\nrun = ' '", "always passes"),
        ("[[command]]\nrun = 'true'\ntimeout = 'soon'", "is not a duration"),
        ("[[command]]\nrun = 'true'\nfails_without = []", "names no path"),
        ("[[command]]\nrun = 'true'\nfails_with = 'x'", "fails_without, which is missing"),
        ("[[artifact]]\npath = '../report.md'", "outside the repository"),
        ("[[artifact]]\npath = 'docs/'", "must name one file"),
        ("must_change = ['src\\a.rs']", "backslash"),
        ("must_change = ['!src']", "cannot exclude"),
        ("must_change = ['']", "cannot be empty"),
    ] {
        repo.write("../task.toml", contract);
        repo.exits(2, "guard verify ../task.toml").says(cause);
    }
    repo.exits(2, "guard run --task ../task.toml -- touch ran");
    assert!(!repo.dir.join("ran").exists());
}

#[test]
fn a_malformed_report_names_its_cause() {
    let repo = edited();
    for (report, cause) in [
        ("", "one JSON object"),
        ("All done, I think.", "one JSON object"),
        ("{}", "missing field `status`"),
        (r#"{"status": "done""#, "EOF"),
        (r#"{"status": "nearly"}"#, "unknown variant `nearly`"),
        (r#"{"status": "done", "chnaged": []}"#, "unknown field `chnaged`"),
        (r#"{"status": "done", "changed": [1]}"#, "an object with a \"path\""),
        (r#"{"status": "done", "changed": [{"path": ""}]}"#, "cannot be empty"),
        (r#"{"status": "done", "changed": [{"path": "a", "lines": [9, 1]}]}"#, "not a first and a last line"),
        (r#"{"status": "done", "changed": [{"path": "a", "lines": [0, 1]}]}"#, "counted from 1"),
        (r#"{"status": "blocked", "because": [{"kind": "tired", "path": "a"}]}"#, "unknown variant `tired`"),
    ] {
        repo.write("../report.json", report);
        repo.exits(2, "guard verify ../task.toml --report ../report.json").says("report.json").says(cause);
    }
}

#[test]
fn what_is_not_there_is_named() {
    let repo = edited();
    for (command, cause) in [
        ("verify nowhere.toml", "cannot read nowhere.toml"),
        ("verify ../task.toml --base nowhere", "unknown revision `nowhere`"),
        ("verify ../task.toml --result nowhere", "cannot read nowhere"),
        ("verify ../task.toml --report nowhere", "cannot read nowhere"),
        ("verify task.toml -C ..", "not a git repository"),
        ("run -- nowhere", "cannot run `nowhere`"),
        ("run --stdin nowhere -- cat", "cannot read nowhere"),
        ("run --log src -- true", "not a regular file"),
        ("run --timeout 0s -- true", "more than zero"),
    ] {
        let report = repo.json(2, &format!("guard --format json {command}"));
        assert!(report["error"].as_str().unwrap().contains(cause), "{report}");
    }
}

#[test]
fn a_truncated_result_is_cut_off_even_before_it_shows_its_host() {
    let repo = edited();
    repo.write("../out.json", r#"{"uuid": "1", "ty"#);
    assert_eq!(verdict(&repo, "done-despite-error", CONTRACT, "--result ../out.json")["run"]["outcome"], "cut-off");
}

#[test]
fn files_saved_on_windows_mean_the_same_or_say_why_not() {
    let repo = edited();
    let saved = |text: &str| format!("\u{feff}{}\r\n", text.replace('\n', "\r\n"));
    repo.write("../report.json", saved(REPORT));
    let command = "[[command]]\nrun = '''\ncd src\ntest -f a.rs\n'''";
    verdict(&repo, "done", &saved(&format!("{CONTRACT}{command}")), "--report ../report.json");
    repo.write("../out.json", b"\xff\xfe{\0}\0");
    repo.exits(2, "guard verify ../task.toml --result ../out.json").says("not UTF-8");
}

#[test]
fn contracts_and_reports_may_be_one_mebibyte() {
    let repo = edited();
    for (extra, code) in [(0, 0), (1, 2)] {
        let padded = |text: &str| format!("{text}{}", " ".repeat((1 << 20) + extra - text.len()));
        repo.write("../large.toml", padded(CONTRACT));
        repo.write("../large.json", padded(REPORT));
        repo.exits(code, "guard verify ../large.toml");
        repo.exits(code, "guard verify ../task.toml --report ../large.json");
    }
}

#[test]
fn a_line_of_a_result_may_be_64_mebibytes() {
    let repo = edited();
    let verify =
        |length: u32| format!("yes | tr -d '\\n' | head -c {length} | guard verify ../task.toml --result /dev/stdin");
    repo.exits(0, &verify(64 << 20));
    repo.exits(2, &verify((64 << 20) + 1)).says("limit of 64 MiB");
}

#[test]
fn damaged_contracts_and_reports_never_crash_guard() {
    let repo = edited();
    let damage = || prop::collection::vec(any::<(Index, Option<Index>)>(), 0..3);
    let damaged = |text: &str, edits: Vec<(Index, Option<Index>)>| {
        let mut bytes = text.as_bytes().to_vec();
        for (place, insertion) in edits {
            let place = place.index(bytes.len());
            bytes.splice(place..=place, insertion.map(|it| *it.get(b"\"\\[]{}*!./09 \n\0\xff")));
        }
        bytes
    };
    proptest!(seeded(60), |(contract in damage(), report in damage())| {
        repo.write("../task.toml", damaged(CONTRACT, contract));
        repo.write("../report.json", damaged(REPORT, report));
        let outcome = repo.run("guard verify ../task.toml --report ../report.json");
        prop_assert!(matches!(outcome.code, Some(0..=2)) && !outcome.text().contains("has a bug"), "{outcome:?}");
    });
}
