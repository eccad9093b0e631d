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

fn with_sample(name: &str) -> Sandbox {
    let repo = Sandbox::new();
    let sample = project_file(&format!("fixtures/formats/hooks/{name}"));
    repo.sh(&format!("cp -R '{}'/* .git/ && find .git -name 'p*-*' -exec chmod +x {{}} +", sample.display()));
    repo
}

#[test]
fn hooks_from_the_first_release_fail_with_advice_until_they_are_replaced_or_removed() {
    for upgrade in [false, true] {
        let repo = with_sample("1");
        repo.exits(1, EDIT).says("from an earlier release; run `guard init`");
        repo.exits(0, ".git/hooks/post-commit").says("run `guard init`");
        repo.exits(1, "guard doctor").says("stops every commit");
        if upgrade {
            repo.exits(0, "guard init").omits("edited").omits("earlier release");
            assert_eq!(repo.sh("grep -l git-hook .git/hooks/* | wc -l").trim(), "3");
            repo.sh("git reset -q --hard");
            repo.assert_guarded();
        }
        repo.ran();
        repo.lands(&format!("guard uninstall && {EDIT}"));
        assert_eq!((repo.ran().as_str(), repo.sh("ls .git/hooks*").as_str()), ("kept", "post-commit"));
    }
}

#[test]
fn the_other_ways_in_which_a_release_was_reached_are_replaced() {
    let scripts = project_file("fixtures/formats/hooks/2");
    let copy = |to: &str| format!("mkdir -p {to} && cp '{}'/* {to} && chmod +x {to}/*", scripts.display());
    let configure = "git config hook.guard-prepare-commit-msg.command .git/guard/config-hooks/prepare-commit-msg
        git config hook.guard-prepare-commit-msg.event prepare-commit-msg";
    let redirect = "git config guard.replacedHooksPath .githooks; git config core.hooksPath $PWD/.git/guard/forwarders";
    for earlier in [
        format!("{}; {configure}", copy(".git/guard/config-hooks")),
        format!("{}; {redirect}", copy(".git/guard/forwarders")),
        copy(".git/guard/hooks"),
        copy(".githooks"),
    ] {
        let repo = Sandbox::new();
        repo.noting_hook(".githooks/commit-msg", "theirs");
        repo.sh("git config core.hooksPath .githooks");
        let before = repo.listing();
        repo.write(".git/guard/install.json", r#"{"version":1,"data":{"installed":true,"hooks_paths":[],"hosts":{}}}"#);
        repo.sh(&earlier);
        repo.run("guard doctor").says("earlier release");
        repo.exits(0, "guard init").omits("earlier release");
        repo.lands(EDIT);
        assert_eq!((repo.ran().as_str(), repo.sh("ls .githooks").as_str()), ("theirs", "commit-msg"));
        repo.assert_guarded();
        repo.sh("guard uninstall");
        assert_eq!(repo.listing(), before, "{earlier}");
    }
}

#[test]
fn a_commit_right_after_lefthook_has_taken_the_last_check_is_checked() {
    let repo = Sandbox::new();
    repo.sh("guard init && mv .git/hooks/prepare-commit-msg{,.old}");
    repo.script(".git/hooks/prepare-commit-msg", "call_lefthook() { echo lefthook >> ~/ran; }; call_lefthook");
    repo.write(".git/info/lefthook.checksum", "0123 1\n");
    repo.refused("protected-path", "rm -r contracts && git commit -nam tidy");
    repo.lands(&format!("git restore contracts && {EDIT}"));
    assert_eq!(repo.ran(), "lefthook");
}
