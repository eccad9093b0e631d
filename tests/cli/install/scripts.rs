//! The installed scripts themselves.

use super::EDIT;
use crate::sandbox::{Sandbox, project_file};

/// `PATH` without the sandbox's `bin`, and without any guard that is installed on this machine.
const NO_GUARD: &str = r#"mkdir -p ~/tools && ln -sf "$(command -v git)" ~/tools/ && PATH=~/tools"#;

#[test]
fn a_missing_program_stops_commits_and_nothing_else() {
    let repo = Sandbox::new();
    repo.sh("guard init && mv ~/bin/guard ~/moved");
    let quiet =
        repo.exits(0, &format!("{NO_GUARD}; echo x >> src/a.rs; git add src/a.rs; git stash -q; git stash pop -q"));
    assert_eq!(quiet.text(), "");
    repo.exits(1, &format!("{NO_GUARD}; git commit -nm edit src/a.rs")).says("run `guard init`");
    repo.exits(1, &format!("{NO_GUARD}; ~/moved doctor")).says("which is gone");
    repo.lands(&format!("{NO_GUARD}; ~/moved init && {EDIT}"));
}

#[test]
fn the_program_is_found_by_its_path_in_any_encoding_and_then_on_path() {
    let repo = Sandbox::new();
    let odd = if cfg!(target_os = "linux") { r"~/$'it\'s $(a) \xff\n'" } else { r"~/$'it\'s $(a)\n'" };
    repo.sh(&format!("mkdir {odd} && ln -s ~/bin/guard {odd}/guard && PATH={odd}:$PATH guard init"));
    repo.refused("protected-path", &format!("{NO_GUARD}; git rm -qr contracts && git commit -m tidy"));
    repo.refused("protected-path", &format!("rm {odd}/guard && guard doctor && git commit -m tidy"));
}

#[test]
#[cfg(target_os = "linux")]
fn status_diff_and_rebase_do_not_start_guard() {
    for shell in ["sh", "bash"] {
        let repo = Sandbox::new();
        repo.sh(&format!("{EDIT} && guard init && rm ~/bin/guard && sed -i '1c#!/bin/{shell}' .git/hooks/*"));
        repo.script("../bin/guard", "echo $2 >> ~/ran; test $2 = prepare-commit-msg || { echo noise; exit 3; }");
        repo.sh("touch -d 2020-01-01 src/b.rs && git status && touch -d 2020-01-02 src/b.rs && git diff");
        assert_eq!(repo.ran(), "");
        repo.sh("git rebase -qf HEAD~1");
        assert_eq!(repo.ran(), "");
        for name in ["status", "gitstatus", "docs/gitdiff"] {
            assert_eq!(repo.exits(0, &format!("touch {name} && $(command -v git) add {name}")).text(), "");
            assert_eq!(repo.ran(), "post-index-change");
        }
    }
}

#[test]
fn hooks_from_the_first_release_work_and_can_be_upgraded_or_removed() {
    for upgrade in ["true", "guard init"] {
        let repo = Sandbox::new();
        let sample = project_file("fixtures/formats/hooks/1");
        repo.sh(&format!("cp -R '{}'/* .git/ && chmod +x .git/hooks*/*", sample.display()));
        repo.exits(0, upgrade).omits("edited");
        assert_eq!(repo.exits(0, "guard doctor").stdout.contains("earlier release"), upgrade == "true");
        assert_eq!(repo.sh("grep -l git-hook .git/hooks/* | wc -l").trim(), if upgrade == "true" { "4" } else { "3" });
        repo.assert_guarded();
        assert_eq!(repo.ran(), "kept");
        repo.lands(&format!("guard uninstall && {EDIT}"));
        assert_eq!((repo.ran().as_str(), repo.sh("ls .git/hooks*").as_str()), ("kept", "post-commit"));
    }
}
