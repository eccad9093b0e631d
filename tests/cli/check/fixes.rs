//! A fix runs as pasted from anywhere, clears its finding and destroys nothing.

use super::ACCIDENT;
use crate::sandbox::Sandbox;

#[test]
fn the_accident_is_repaired_and_the_edit_kept() {
    let repo = Sandbox::new();
    repo.sh(ACCIDENT);
    repo.apply_fixes("");
    repo.passes("");
    assert_eq!(repo.sh("git status --short"), " M src/a.rs");
}

#[test]
fn a_file_that_is_back_on_disk_is_not_overwritten() {
    let repo = Sandbox::new();
    repo.sh("git rm -q src/b.rs docs/guide.md && echo rewritten > src/b.rs && echo 'now a file' > docs");
    repo.apply_fixes("");
    assert_eq!(repo.sh("cat src/b.rs docs"), "rewritten\nnow a file");
}

#[test]
fn content_that_only_the_index_held_is_kept() {
    let repo = Sandbox::new();
    repo.sh("echo first > contracts/1.txt && git add contracts && echo second > contracts/1.txt");
    let snapshot = repo.json(0, "guard unstage --format json contracts")["snapshot"].clone();
    assert_eq!(repo.sh(&format!("git show {snapshot}^2:contracts/1.txt && cat contracts/1.txt")), "first\nsecond");
}

#[test]
fn a_move_into_protection_is_undone_on_both_sides() {
    let repo = Sandbox::new();
    repo.sh("git mv src/a.rs contracts/");
    repo.apply_fixes("");
    assert_eq!(repo.sh("git status --short"), "?? contracts/a.rs");
}

#[test]
fn a_fix_for_thousands_of_files_is_short_and_spares_the_rest() {
    let repo = Sandbox::new();
    repo.sh("for d in $(seq 40); do mkdir -p big/$d; for f in $(seq 50); do echo $d $f > big/$d/$f; done; done");
    repo.sh(
        "git add big && git commit -qm big && rm big/*/[1-4]* && for f in big/*/9; do echo x >> $f; done && git add -A",
    );
    repo.exits(1, "guard check --expect big").says("unstage --deleted big\n");
    repo.apply_fixes("--expect big");
    assert_eq!(repo.sh("git status --short | cut -c1-2 | uniq -c | xargs"), "40 M");
}

#[test]
fn odd_names_stay_names() {
    let repo = Sandbox::new();
    let names = r#"'$(touch pwned)' "it's" ' -x ' ./--help './:(top)x' '*' $'new\nline' $'\xff\xfe' $'\e[31m' 계약서"#;
    repo.sh(&format!("for name in {names}; do echo \"$name\" > \"$name\"; done; git add -A && git commit -qm odd"));
    for batch in ["1:4", "5:4", "9:4"] {
        repo.sh(&format!("set -- {names}; rm -- \"${{@:{batch}}}\"; git add -A"));
        assert!(!repo.exits(1, "guard check").text().contains('\x1b'));
        repo.apply_fixes("");
        assert_eq!(repo.sh("git status --short"), "");
    }
}

#[test]
fn the_fix_works_where_guard_is_not_on_the_path() {
    let repo = Sandbox::new();
    repo.sh("git rm -qr contracts && mv ../bin/guard ../elsewhere");
    let report = repo.json(1, "PATH=$(dirname \"$(command -v git)\") ../elsewhere check --format json");
    repo.sh(report["findings"][0]["fix"].as_str().unwrap());
    assert_eq!(repo.sh("git status --short"), "");
}
