//! Everything that a reader of a refusal sees.

use super::ACCIDENT;
use crate::sandbox::Sandbox;

#[test]
fn a_pass_prints_nothing() {
    let repo = Sandbox::new();
    assert_eq!(repo.exits(0, "echo x >> src/a.rs && git add src/a.rs && guard check").text(), "");
}

#[test]
fn a_refusal_is_short_and_coloured_only_on_request() {
    let repo = Sandbox::new();
    repo.sh(ACCIDENT);
    let plain = repo.exits(1, "guard check");
    plain.says("contracts/ (23 files)").says("signed originals").omits("\x1b").omits("GUARD_OVERRIDE");
    assert!(plain.stdout.is_empty() && plain.stderr.lines().count() <= 12, "{}", plain.text());
    repo.exits(1, "CLICOLOR_FORCE=1 guard check").says("\x1b[31m");
}

#[test]
#[cfg(target_os = "linux")]
fn json_quotes_paths_as_git_does() {
    let repo = Sandbox::new();
    repo.sh(r"touch contracts/계약서 contracts/$'a\tb\xff' && git add contracts");
    let finding = &repo.findings(1, "")[0];
    assert_eq!(finding["paths"], serde_json::json!([r#""contracts/a\tb\377""#, "contracts/계약서"]));
    assert_eq!(
        (&finding["rule"], &finding["severity"]),
        (&serde_json::json!("protected-path"), &serde_json::json!("error"))
    );
    repo.exits(1, "guard check").says("contracts/계약서").says(r"$'contracts/a\x09b\xff'");
}

#[test]
fn annotations_keep_names_and_reasons_as_text() {
    let repo = Sandbox::with_policy("[[protect]]\npaths = ['odd/']\nreason = \"100%\\n::notice::x\"");
    repo.write("odd/a,b:c\n::warning::x", "x");
    let output = repo.exits(1, "git add odd && guard check --format github").stdout;
    assert_eq!(output.lines().count(), 1, "{output}");
    assert!(
        output.starts_with(r"::error file=odd/a%2Cb%3Ac\x0a%3A%3Awarning%3A%3Ax,title=protected-path::"),
        "{output}"
    );
    assert!(output.contains("100%25"), "{output}");
}
