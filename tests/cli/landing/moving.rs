//! How the target and its files move, whatever else is going on.

use crate::sandbox::Sandbox;

fn with_three() -> Sandbox {
    let repo = Sandbox::guarded("");
    for (name, file) in [("ant", "a"), ("bee", "b"), ("cat", "c")] {
        repo.branch(name, &format!("sed -i 's/rs 10$/{name}/' src/{file}.rs"));
    }
    repo
}

#[test]
fn uncommitted_and_staged_lines_stay_with_their_authors_and_out_of_the_test() {
    let repo = with_three();
    let dan = repo.agent("dan");
    dan.change("src/a.rs", 11);
    dan.bash("git add src/a.rs");
    repo.sh("echo person | tee -a src/a.rs src/b.rs && touch src/c.rs");
    assert_eq!(repo.outcomes("--all --test '! grep -rE \"person|changed\" src'"), "ant landed, bee landed, cat landed");
    assert_eq!(repo.sh("grep -chE 'ant|bee|cat' src/*"), "1\n1\n1");
    assert_eq!(repo.sh("git diff --cached --shortstat"), " 1 file changed, 1 insertion(+), 1 deletion(-)");
    assert_eq!(repo.lines_added("diff"), "person\nperson");
    dan.bash("guard commit --mine -m eleven");
    assert_eq!(repo.lines_added("show"), "changed 11");
}

#[test]
fn nothing_uncommitted_or_ignored_is_replaced() {
    for (on_branch, here) in [
        ("sed -i 's/rs 10$/ant/' src/a.rs", "sed -i 's/rs 10$/person/' src/a.rs"),
        (
            "sed -i 's/rs 10$/ant/' src/a.rs",
            "sed -i 's/rs 10$/person/' src/a.rs; git add src; git show HEAD:src/a.rs > src/a.rs",
        ),
        ("echo ant >> src/a.rs", "rm src/a.rs"),
        ("git mv src/a.rs src/z.rs", "echo person >> src/a.rs"),
        ("echo ant > new", "echo person > new"),
        ("mkdir target && echo ant > target/a && git add -f target", "mkdir target && echo person > target/a"),
        ("echo ant > target", "mkdir target && echo person > target/a"),
        ("mkdir notes && echo ant > notes/a", "echo notes >> .gitignore && echo person > notes"),
    ] {
        let repo = Sandbox::new();
        repo.branch("ant", &format!("echo ant >> src/b.rs && {on_branch}"));
        repo.sh(here);
        let state = || (repo.working_tree(), repo.sh("git ls-files -s"));
        let before = state();
        assert_eq!(repo.outcomes("ant"), "ant in-the-way", "{here}");
        assert_eq!(state(), before, "{here}");
    }
}

#[test]
fn one_undo_takes_back_a_landing_of_several_branches() {
    let repo = with_three();
    let before = repo.sh("git rev-parse main");
    repo.sh("echo person >> src/a.rs");
    let step = repo.land(0, "--all --test true")["step"].clone();
    repo.sh(&format!("guard undo --commits {step}"));
    assert_eq!((repo.sh("git rev-parse main"), repo.lines_added("diff HEAD")), (before, "person".into()));
}

#[test]
fn a_commit_that_arrives_during_the_test_is_merged_and_tested_too() {
    let repo = with_three();
    repo.write("../once", "cd ~/repo; test -e late || { touch late; guard commit -m late late; }");
    repo.write("../always", "cd ~/repo; git commit -qm more --allow-empty");
    assert_eq!(repo.outcomes("ant --test 'sh ~/once; ! { test -e late && grep ant src/a.rs; }'"), "ant test");
    repo.sh("git reset -q --hard HEAD~");
    assert_eq!(repo.outcomes("ant --test 'sh ~/once; git rev-parse HEAD > ~/tested'"), "ant landed");
    assert_eq!(repo.sh("test -e late && git rev-parse HEAD"), repo.sh("cat ~/tested"));
    assert_eq!(repo.outcomes("bee --test 'sh ~/always'"), "bee busy");
    assert_eq!(repo.outcomes("bee --test 'git -C ~/repo switch -qc other'"), "bee busy");
    assert_eq!(repo.sh("git rev-parse other; git status -s"), repo.sh("git rev-parse main"));
}

/// Each commit that the target has been at since the first must be among those that the test passed on.
#[track_caller]
fn assert_only_tested(repo: &Sandbox) {
    assert_eq!(repo.sh("touch ~/tested; git reflog main --format=%H | head -n -1 | grep -vxFf ~/tested || true"), "");
}

const NOTING: &str = "--test 'git rev-parse HEAD >> ~/tested'";

#[test]
fn landings_at_the_same_time_each_test_what_they_land() {
    let repo = with_three();
    repo.sh(&format!("for name in ant bee cat; do guard land $name {NOTING} & jobs=\"$jobs $!\"; done; for job in $jobs; do wait $job; done"));
    assert_only_tested(&repo);
    assert_eq!(repo.sh("git status -s; grep -chE 'ant|bee|cat' src/*"), "1\n1\n1");
}

/// Guard is killed as it starts its first git command, its second, and so on to the last.
#[test]
fn a_killed_landing_leaves_a_tested_target_and_the_next_finishes_it() {
    let repo = with_three();
    repo.write("../killer/git", "#!/bin/sh\necho >> ~/started\n[ $(wc -l < ~/started) != $LAST ] || kill -9 $VICTIM\nPATH=${PATH#*:} exec git \"$@\"\n");
    repo.sh("chmod +x ../killer/git; echo x >> README.md; guard commit -m x README.md; git tag start; git rev-parse HEAD > ~/tested");
    for last in 1.. {
        repo.sh("git reset -q --hard start; git rev-parse HEAD >> ~/tested; : > ~/started; echo person >> src/a.rs");
        let killed = repo.run(&format!("PATH=~/killer:$PATH LAST={last} VICTIM=$$ exec guard land ant {NOTING}"));
        assert_only_tested(&repo);
        assert_eq!(repo.outcomes(&format!("ant {NOTING}")), "ant landed", "{last}");
        assert_eq!(
            repo.sh("git diff --cached; git diff --shortstat; grep -c ant src/a.rs"),
            " 1 file changed, 1 insertion(+)\n1",
            "{last}"
        );
        if killed.code == Some(0) {
            assert!(last > 10);
            break;
        }
    }
}

#[test]
fn an_undo_takes_the_landed_lines_out_of_what_is_staged() {
    let repo = Sandbox::guarded("");
    repo.branch("ant", "sed -i '1s/.*/landed/' src/a.rs");
    repo.sh("echo mine >> src/a.rs; git add src/a.rs");
    let undo = repo.json(0, &format!("guard undo --format json --commits {}", repo.land(0, "ant")["step"]));
    assert_eq!((repo.lines_added("diff --cached"), repo.sh("git diff")), ("mine".to_owned(), String::new()));
    repo.sh(&format!("guard undo --commits {}; grep -x landed src/a.rs", undo["step"]));
    assert_eq!(
        (repo.sh("git diff --cached --numstat"), repo.sh("git diff")),
        ("1\t0\tsrc/a.rs".to_owned(), String::new())
    );
}

#[test]
fn nobody_is_told_to_commit_an_ignored_file_that_is_in_the_way() {
    let repo = Sandbox::new();
    repo.branch("ant", "mkdir target; touch target/key; git add -f target/key");
    repo.exits(1, "mkdir target; echo KEY > target/key; guard land ant").says("move it away");
}
