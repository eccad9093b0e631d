//! Proving in a private checkout that a test fails without the fix.

use std::fs;

use serde_json::Value;

use super::assert_fails_with;
use crate::sandbox::Sandbox;

fn fixed() -> Sandbox {
    let repo = Sandbox::new();
    repo.sh("echo fix >> src/a.rs && mkdir target");
    repo
}

/// Also asserts that no byte of the repository has changed.
#[track_caller]
fn prove(repo: &Sandbox, expected: &str, command: &str, extra: &str) -> Value {
    repo.write("../task.toml", format!("[[command]]\nrun = '''{command} '''\nfails_without = ['src/']\n{extra}"));
    let state = "find ~/repo . -type f -exec cksum {} + | sort";
    let before = repo.sh(state);
    let verify = "mkdir -p ~/tmp && TMPDIR=~/tmp PROJECT=$PWD guard verify ~/task.toml --format json";
    let report = repo.json((expected != "done").into(), &format!("[ ! -f ~/env ] || . ~/env; {verify}"));
    assert_eq!(report["verdict"], expected, "{report:#}");
    assert_eq!(repo.sh(state), before);
    report
}

#[test]
fn a_test_must_pass_with_the_fix_and_fail_without() {
    let repo = fixed();
    prove(&repo, "done", "grep -qx fix src/a.rs", "");
    assert_fails_with(&prove(&repo, "incomplete", "test -f src/a.rs", ""), "still passes");
    assert_fails_with(&prove(&repo, "incomplete", "false", ""), "with the change in place");
    repo.sh("git checkout -q src && echo x >> README.md");
    assert_fails_with(&prove(&repo, "incomplete", "true", ""), "nothing there differs");
}

#[test]
fn every_kind_of_change_is_undone_and_nothing_else() {
    let repo = fixed();
    repo.sh("mkdir src/dir && touch src/dir/kept && git add src/dir && git commit -qm dir
        rm -r src/b.rs src/c.rs src/dir && chmod +x src/a.rs && mkdir -p src/new/deep src/c.rs
        touch src/new/deep/file src/c.rs/file new-test && ln -s ~/repo/docs src/dir");
    let expected = "fails_with = '^kept a.rs b.rs c.rs dir$'";
    let command = "grep -q fix src/a.rs || { test -f new-test -a ! -x src/a.rs && git diff --quiet HEAD src &&
        echo $(ls src/dir) $(ls src); exit 1; }";
    prove(&repo, "done", command, expected);
}

#[test]
fn a_copy_that_cannot_build_or_finish_is_no_failing_test() {
    let repo = fixed();
    repo.sh("echo true > src/test.sh && chmod +x src/test.sh");
    let unbuilt = "grep -q fix src/a.rs || { echo 'error: could not compile `a`'; exit 101; }";
    let coloured = r"grep -q fix src/a.rs || { printf '\033[31merror\033[0m: could not compile'; exit 101; }";
    for command in [unbuilt, coloured, "src/test.sh", "sh src/test.sh"] {
        assert_fails_with(&prove(&repo, "incomplete", command, ""), "cannot build or start");
    }
    assert_fails_with(&prove(&repo, "incomplete", "grep -q fix src/a.rs || kill -s KILL $$", ""), "SIGKILL");
    let hangs = "grep -q fix src/a.rs || sleep 60";
    assert_fails_with(&prove(&repo, "incomplete", hangs, "timeout = '1s'"), "at the base, it timed out");
    prove(&repo, "done", "echo 'test of ImportError'; grep -q fix src/a.rs", "");
    prove(&repo, "done", unbuilt, "fails_with = 'could not compile'");
    assert_fails_with(&prove(&repo, "incomplete", unbuilt, "fails_with = 'assertion'"), "without printing");
}

#[test]
fn the_first_trial_leaves_nothing_for_the_second() {
    let repo = fixed();
    prove(&repo, "incomplete", "mkdir docs/once && chmod 500 docs", "");
    prove(&repo, "done", "test -e dist || { grep -q fix src/a.rs && mkdir dist; }", "");
}

#[test]
fn a_build_is_stale_for_sources_and_fresh_for_dependencies() {
    let repo = fixed();
    repo.sh("touch -t 200101010000 target/dependency && touch -t 200201010000 target/built && cp src/a.rs target/a");
    let command = "test target/built -nt target/dependency || exit 127
        if test src/a.rs -nt target/a; then cp src/a.rs target/a; fi; grep -q fix target/a";
    // Only some trials end within the tick of the file system's clock in which the next one's sources are written.
    for _ in 0..10 {
        prove(&repo, "done", command, "");
    }
}

#[test]
fn no_link_variable_or_recorded_path_leads_back_to_the_real_tree() {
    let repo = fixed();
    repo.sh("ln -s ../src target/relative && ln -s ~/repo/src target/absolute && ln -s ../../repo/src target/around
        ln -s ~/repo ~/alias && ln -s ~/alias/src target/aliased && ln -s ~ target/parent && echo ~/repo/src > target/a.pth");
    let literal = format!("{}/src", repo.dir.display());
    let links = ["target/relative", "target/absolute", "target/around", "target/aliased", "target/parent/repo/src"];
    for way in links.into_iter().chain(["../alias/src", "$PROJECT/src", "$(cat target/a.pth)", &literal]) {
        prove(&repo, "done", &format!("touch {way}/written && grep -q fix {way}/a.rs"), "");
    }
}

#[test]
fn what_lies_beside_the_project_is_found() {
    let repo = fixed();
    repo.sh("mkdir ~/repo2 && touch ~/repo2/lib && echo ~/repo2/lib > target/path && ln -s ../../repo2 target/link");
    prove(&repo, "done", "cat ../repo2/lib target/link/lib $(cat target/path) && grep -q fix src/a.rs", "");
}

#[test]
fn dependencies_and_builds_that_are_linked_in_are_copied() {
    let mut repo = fixed();
    repo.sh("git worktree add -q ../linked && echo fix >> ../linked/src/a.rs && touch target/dependency
        mkdir ~/cache && touch ~/cache/CACHEDIR.TAG && ln -s . ~/cache/loop
        ln -s ../repo/target ../linked/vendor && ln -s ~/cache ../linked/target");
    repo.dir = repo.home.join("linked");
    prove(&repo, "done", "test -f vendor/dependency && touch vendor/new target/new && grep -q fix src/a.rs", "");
    assert!(!repo.home.join("cache/new").exists());
}

#[test]
fn git_in_the_copy_has_the_history_and_cannot_reach_the_real_repository() {
    let mut repo = fixed();
    let command = "git log --format=%s | grep -q start && git ls-files | grep -q README || exit 127
        grep -q fix src/a.rs; found=$?; git add -A; git stash; git tag made; git push origin made; git gc -q; exit $found";
    prove(&repo, "done", command, "");
    repo.sh("git worktree add -q ../linked && echo fix >> ../linked/src/a.rs");
    repo.dir = repo.home.join("linked");
    repo.write("../env", "export GIT_DIR=$(git rev-parse --absolute-git-dir)");
    prove(&repo, "done", command, "");
}

#[test]
fn submodules_are_copied_and_other_worktrees_are_not() {
    let repo = fixed();
    repo.sh("git clone -q . ../library && git submodule -q add ../library lib && git commit -qm lib
        git worktree add -q target/other");
    prove(&repo, "done", "test -f lib/README.md -a ! -e lib/.git -a ! -e target/other && grep -q fix src/a.rs", "");
}

#[test]
fn a_cargo_project_is_rebuilt_and_its_shared_build_directory_left_alone() {
    let repo = Sandbox::empty();
    let toolchain = fs::canonicalize(env!("CARGO")).unwrap().with_file_name("");
    let environment = format!("export PATH='{}':$PATH CARGO_TARGET_DIR=~/shared", toolchain.display());
    repo.write("../env", environment);
    repo.write("Cargo.toml", "[package]\nname = 'sum'\nedition = '2021'\n");
    repo.write("src/main.rs", "fn main() { assert_eq!(2 - 2, 4); }");
    repo.sh("git init -q && git add . && git commit -qm start");
    repo.write("src/main.rs", "fn main() { assert_eq!(2 + 2, 4); }");
    repo.sh(". ~/env && cargo run -q --offline");
    prove(&repo, "done", "cargo run -q --offline", "");
    repo.sh("~/shared/debug/sum");
}
