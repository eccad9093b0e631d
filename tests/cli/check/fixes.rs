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
    assert_eq!(repo.sh(&format!("cat contracts/1.txt && guard restore --from {snapshot} --staged contracts > /dev/null && cat contracts/1.txt")), "second\nfirst");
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
#[cfg(target_os = "linux")]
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

#[test]
fn a_move_out_of_protection_is_undone_on_both_sides_and_leaves_no_copy_staged() {
    let repo = Sandbox::new();
    repo.sh("git mv contracts/1.txt docs/one.txt");
    repo.apply_fixes("");
    assert_eq!(repo.sh("git status --short"), "?? docs/one.txt");
}

#[test]
fn an_edit_that_git_was_told_not_to_look_at_is_kept_and_stays_hidden() {
    for (flag, tag) in [("--skip-worktree", "S"), ("--assume-unchanged", "h")] {
        let repo = Sandbox::new();
        let hide = format!("git update-index {flag} contracts/1.txt && echo local > contracts/1.txt");
        repo.sh(&format!("git switch -qc work && echo x >> contracts/1.txt && git commit -qam x && {hide}"));
        repo.apply_fixes("--range main..work");
        assert_eq!(
            repo.sh("cat contracts/1.txt; git ls-files -v contracts/1.txt"),
            format!("local\n{tag} contracts/1.txt")
        );

        repo.sh(&format!("echo staged > README.md && git add README.md && git update-index {flag} README.md"));
        let snapshot =
            repo.json(0, "echo local > README.md && guard unstage --format json README.md")["snapshot"].clone();
        assert_eq!(
            repo.sh(&format!("guard restore --from {snapshot} --staged README.md > /dev/null && cat README.md")),
            "staged"
        );
    }
}

#[test]
fn a_file_that_someone_writes_meanwhile_is_kept() {
    for (before, options) in
        [("git rm -q src/a.rs src/c.rs", ""), ("echo x | tee -a src/[ac].rs && git commit -qam x", "--range HEAD~..")]
    {
        let repo = Sandbox::new();
        repo.sh(&format!("{before} && mkdir -p .git/info && echo 'src/a.rs filter=peer' > .git/info/attributes"));
        repo.sh(r#"git config filter.peer.smudge 'echo new > "$HOME/repo/src/c.rs"; cat'"#);
        repo.sh(&format!("guard unstage {options} src"));
        assert_eq!(repo.sh("cat src/c.rs; tail -1 src/a.rs"), "new\nsrc/a.rs 100");
    }
}

#[test]
fn a_fix_that_cannot_write_the_index_finishes_when_it_is_run_again() {
    let repo = Sandbox::new();
    repo.sh("git rm -q docs/guide.md && touch .git/index.lock");
    repo.exits(2, "guard unstage docs").says("index.lock").says("run this again");
    assert_eq!(repo.sh("rm .git/index.lock && guard unstage docs > /dev/null && git status --short"), "");
}

#[test]
fn a_fix_for_files_that_share_no_directory_has_guard_find_them_again() {
    let repo = Sandbox::with_policy("[[protect]]\npaths = ['*.pem']");
    repo.sh(
        "mkdir data && for n in $(seq -f %050g 60); do echo $n | tee data/$n.pem > data/$n.txt; done; git add data",
    );
    repo.exits(1, "cd data && guard check --expect .").says("unstage --rule protected-path --expect data\n");
    repo.apply_fixes("--expect data");
    assert_eq!(repo.sh("git diff --cached --name-only | cut -d. -f2 | uniq -c | xargs"), "60 txt");

    repo.sh("git add data && git commit -qm data && guard init && rm data/*.pem && guard expect data");
    repo.sh("git rm -q data/*[1-9].txt && guard expect --delete data");
    let refusal = repo.refused("protected-path", "git commit -am tidy");
    repo.sh(refusal.says("--missing --rule").fix());
    assert_eq!(repo.sh("git status --short | cut -c1-2 | uniq -c | xargs"), "54 D");
}

#[test]
fn no_fix_takes_a_side_out_of_a_resolved_conflict() {
    let repo = Sandbox::with_policy("[review]\npaths = ['src/']");
    repo.sh("git switch -qc side && echo side >> src/a.rs && git commit -qam side && git switch -q main");
    repo.sh(
        "echo main >> src/a.rs && git commit -qam main && ! git merge side; echo both > src/a.rs && git add src/a.rs",
    );
    repo.exits(1, "guard check").says("error[review-required]").omits("fix:");
}

#[test]
fn a_warning_does_not_say_would_of_what_lands() {
    let repo = Sandbox::guarded("");
    repo.lands("git config guard.people warn && rm docs/guide.md && git commit -am tidy").says("will be deleted");
}
