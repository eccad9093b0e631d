//! The real hook managers. `.ci/run` installs them, and runs these tests with `--include-ignored`.

use super::EDIT;
use crate::sandbox::{Sandbox, project_file};

struct Manager {
    /// The project's files, whose hooks add their own names to `~/ran`.
    files: Vec<(String, String)>,
    install: String,
}

const EARLY: &[&str] = &["pre-commit"];
const ALL: &[&str] = &["pre-commit", "prepare-commit-msg", "post-commit"];

fn husky(hooks: &[&str]) -> Manager {
    let files = hooks.iter().map(|hook| (format!(".husky/{hook}"), format!("echo {hook} >> ~/ran\nexit 0\n")));
    Manager { files: files.collect(), install: "husky".into() }
}

fn lefthook(hooks: &[&str]) -> Manager {
    let entry = |hook| format!("{hook}:\n  commands:\n    note:\n      run: echo {hook} >> ~/ran\n");
    let config = hooks.iter().map(entry).collect();
    Manager { files: vec![("lefthook.yml".into(), config)], install: "lefthook install".into() }
}

fn pre_commit(tool: &str, hooks: &[&str]) -> Manager {
    let entry = |hook| {
        let run = format!("entry: sh -c 'echo {hook} >> ~/ran', language: system, always_run: true");
        format!("  - {{id: {hook}, name: note, {run}, pass_filenames: false, stages: [{hook}]}}\n")
    };
    let config = format!("repos:\n- repo: local\n  hooks:\n{}", hooks.iter().map(entry).collect::<String>());
    let install = format!("{tool} install -t {}", hooks.join(" -t "));
    Manager { files: vec![(".pre-commit-config.yaml".into(), config)], install }
}

impl Manager {
    fn project(&self) -> Sandbox {
        let repo = Sandbox::new();
        for (path, text) in &self.files {
            repo.write(path, text);
        }
        repo.sh("git add . && git commit -qm hooks");
        repo
    }

    /// In either order, both run, through the manager's next install and guard's removal.
    fn coexists(&self, hooks: &[&str]) {
        let install = &self.install;
        for order in [format!("{install} && guard init"), format!("guard init && {install}")] {
            let repo = self.project();
            for step in [&order, install, "guard init", install] {
                repo.sh(step);
                assert!(repo.is_in_force(), "after `{step}` in `{order}`");
            }
            repo.assert_guarded();
            assert_runs(&repo, hooks);
            repo.sh("guard uninstall");
            assert_runs(&repo, hooks);
            assert_eq!(repo.sh("git status --short"), "");
            // A manager's hook holds that manager's own path, which may lie in a checkout called guard.
            let mentions = repo.sh("grep -rhs guard .git/hooks* .husky || true");
            assert!(!mentions.replace(env!("CARGO_MANIFEST_DIR"), "").contains("guard"), "{mentions}");
        }
    }
}

#[track_caller]
fn assert_runs(repo: &Sandbox, hooks: &[&str]) {
    repo.ran();
    repo.lands(EDIT);
    assert_eq!(repo.ran(), hooks.join(" "));
}

#[test]
#[ignore = "needs husky on PATH"]
fn husky_coexists() {
    husky(EARLY).coexists(EARLY);
    husky(ALL).coexists(ALL);
}

#[test]
#[ignore = "needs pre-commit on PATH"]
fn pre_commit_coexists() {
    pre_commit("pre-commit", ALL).coexists(ALL);
}

#[test]
#[ignore = "needs prek on PATH"]
fn prek_coexists() {
    pre_commit("prek", EARLY).coexists(EARLY);
    pre_commit("prek", ALL).coexists(ALL);
}

#[test]
#[ignore = "needs lefthook on PATH"]
fn lefthook_coexists() {
    lefthook(EARLY).coexists(EARLY);
}

#[test]
#[ignore = "needs lefthook on PATH"]
fn lefthook_on_guards_hooks_gives_way_before_the_next_commit() {
    let repo = lefthook(ALL).project();
    repo.sh("lefthook install && guard init");
    repo.assert_guarded();
    assert_runs(&repo, ALL);
    for commit in
        ["rm -r contracts && git commit -anm tidy", "git rm -qr contracts && lefthook install && git commit -m tidy"]
    {
        repo.sh("lefthook install");
        repo.refused("protected-path", commit);
        repo.sh("git restore --staged --worktree contracts");
    }
    repo.assert_guarded();
    assert_runs(&repo, ALL);
    repo.sh("guard uninstall");
    assert_runs(&repo, ALL);
    assert_eq!(repo.sh("ls -d .git/hooks* .git/hooks/*.old 2> /dev/null || true"), ".git/hooks");
}

#[test]
#[ignore = "needs husky on PATH"]
fn husky_adopted_later_is_noticed_and_then_every_worktree_is_guarded() {
    let repo = Sandbox::new();
    repo.sh("guard init && husky");
    assert!(!repo.is_in_force());
    repo.sh("guard init && git worktree add -q ../wt");
    assert!(repo.is_in_force());
    repo.sh("cd ../wt && husky");
    assert!(repo.is_in_force());
    repo.write("../.config/husky/init.sh", "export HUSKY=0\n");
    assert!(repo.is_in_force());
}

#[test]
#[ignore = "needs pre-commit and prek on PATH"]
fn a_forced_install_is_noticed_and_an_uninstall_survived() {
    for tool in ["pre-commit", "prek"] {
        let repo = pre_commit(tool, ALL).project();
        repo.sh(&format!("guard init && {tool} install -f -t prepare-commit-msg"));
        repo.is_in_force();
        repo.sh(&format!("guard init && {tool} uninstall -t prepare-commit-msg"));
        assert!(repo.is_in_force());
    }
}

#[test]
#[ignore = "needs pre-commit and prek on PATH"]
fn the_published_hook_sees_a_commit_that_only_deletes() {
    for tool in ["pre-commit", "prek"] {
        let repo = Sandbox::new();
        let manifest = project_file(".pre-commit-hooks.yaml");
        repo.sh(&format!(
            "git init -q ~/up && cd ~/up && cp '{}' . && git add . && git commit -qm a && git tag v1",
            manifest.display()
        ));
        let config =
            format!("repos:\n- {{repo: {}/up, rev: v1, hooks: [{{id: guard-system}}]}}\n", repo.home.display());
        repo.write(".pre-commit-config.yaml", config);
        repo.lands(&format!("{tool} install && git add .pre-commit-config.yaml && git commit -qm hooks"));
        repo.refused("protected-path", "git rm -qr contracts && git commit -m tidy");
    }
}

#[test]
#[ignore = "needs lefthook on PATH"]
fn lefthook_syncing_itself_displaces_nothing_and_runs_its_new_hooks() {
    for order in
        ["lefthook install && guard init", "guard init && lefthook install && echo >> README.md && git add README.md"]
    {
        let repo = lefthook(EARLY).project();
        repo.sh(order);
        repo.write("lefthook.yml", &lefthook(ALL).files[0].1);
        // The sync comes in the very commit that must be refused, and only for a file with another time.
        repo.sh("touch -t 202001010000 lefthook.yml");
        repo.refused("protected-path", "git rm -qr contracts && git commit -m tidy");
        repo.sh("git restore --staged --worktree contracts README.md");
        repo.assert_guarded();
        assert_runs(&repo, ALL);
        repo.sh("guard uninstall && test $(wc -w < .git/info/lefthook.checksum) = 2");
    }
}
