//! The project's files that `init` writes.

use crate::sandbox::{Sandbox, project_file};

const SWEEP: &str = "git add -A && git commit -m 'Set up guard'";

fn without_policy() -> Sandbox {
    let repo = Sandbox::new();
    repo.sh("git rm -q guard.toml && git commit -qm 'no policy'");
    repo
}

#[test]
fn anyone_may_sweep_them_in() {
    let repo = without_policy();
    repo.sh("git config core.autocrlf true && guard init && guard init --host claude,opencode");
    repo.agent("bot").allowed("git add -A");
    repo.lands(SWEEP);
    assert_eq!(
        repo.sh("git show --name-only --format= | xargs"),
        ".claude/settings.json .opencode/plugins/guard.js guard.toml"
    );
}

#[test]
fn one_that_was_changed_since_must_be_named() {
    let repo = without_policy();
    repo.sh("guard init --host claude");
    repo.sh("echo '# mine' >> guard.toml");
    repo.agent("bot").denied("blanket-staging", "git add -A").says("1 file");
    repo.refused("blanket-staging", SWEEP).says("guard.toml").omits("settings.json");
}

#[test]
fn uncommitted_work_in_a_file_that_init_added_to_is_not_excused() {
    let repo = Sandbox::new();
    repo.write(".claude/settings.json", r#"{"env": {"KEY": "private"}}"#);
    repo.sh("guard init --host claude");
    repo.agent("bot").denied("blanket-staging", "git add -A");
    repo.refused("blanket-staging", SWEEP);
    repo.sh(
        "git reset -q && guard uninstall && git add .claude && git commit -qm settings && guard init --host claude",
    );
    repo.lands(SWEEP);
}

#[test]
fn init_says_which_git_ignores() {
    let repo = Sandbox::new();
    let told = repo.sh("echo '.claude/*' >> .gitignore && git commit -qam ignore && guard init --host claude");
    assert!(told.contains("git ignores .claude/settings.json"), "{told}");
    let add = told.split_once("to share it, run ").unwrap().1.lines().next().unwrap();
    repo.lands(&format!("{add} && git commit -m share"));
}

#[test]
fn the_stored_record_of_them_opens() {
    let repo = without_policy();
    let sample = project_file("fixtures/formats/written-1/install.json");
    repo.sh(&format!("guard init && : > guard.toml && cp '{}' .git/guard/", sample.display()));
    repo.lands(SWEEP);
}
