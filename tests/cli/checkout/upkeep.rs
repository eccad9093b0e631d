//! What a private checkout holds, how it is kept up to date, and when it goes.

use super::app;
use crate::sandbox::Sandbox;

fn with_ignored_files() -> Sandbox {
    let repo = app();
    repo.sh("mkdir -p ~/tmp node_modules/dep target dist data && echo KEY=1 > .env
        echo dep > node_modules/dep/index.js && echo real | tee target/built dist/app data/small && sleep 0.05");
    repo
}

fn tried(script: &str) -> String {
    format!("TMPDIR=~/tmp guard try -- sh -ec '{script}'")
}

const CONTENTS: &str = "find . -name .git -prune -o -type f -exec cksum {} + | grep -v -e target -e dist | sort";

#[test]
fn it_is_private_and_holds_ignored_files_but_no_build_output() {
    let repo = with_ignored_files();
    let seen = repo.sh(&tried("cat .env node_modules/dep/* target/* data/*; test ! -e dist; basename $PWD"));
    assert_eq!(seen, "KEY=1\ndep\nreal\nreal\nrepo");
    assert_eq!(repo.sh("stat -c %a ~/tmp/*"), "700");
    repo.sh(&tried("mkdir dist src/__pycache__; echo own > target/built"));
    repo.sh("echo newer > target/built");
    assert_eq!(repo.sh(&tried("test ! -e dist -a ! -e src/__pycache__; cat target/built")), "own");
}

#[test]
fn only_what_differs_is_written_again() {
    let repo = with_ignored_files();
    let times = tried("find src .env node_modules -type f -printf \"%p %i %C@\\n\" | sort");
    repo.sh("echo edit | tee -a src/a.rs src/b.rs");
    let before = repo.sh(&times);
    repo.sh("echo more >> src/b.rs && touch -r .env ~/time && echo KEY=2 > .env && touch -r ~/time .env");
    let after = repo.sh(&times);
    let changed = before.lines().zip(after.lines()).filter(|(before, after)| before != after);
    assert_eq!(changed.map(|(line, _)| line.split(' ').next().unwrap()).collect::<Vec<_>>(), [".env", "src/b.rs"]);
}

#[test]
fn any_damage_is_repaired_and_none_reaches_the_real_tree() {
    let repo = with_ignored_files();
    let (expected, before) = (repo.sh(CONTENTS), repo.working_tree());
    for damage in [
        "echo KEY=2 > .env; rm -r node_modules/dep/* src; touch stray docs/stray node_modules/stray",
        "cp -p src/a.rs ../a; sed -i s/1/2/ src/a.rs; touch -r ../a src/a.rs",
        "mv src ../moved; ln -s ../moved src; rm README.md; mkdir -p README.md/deep; mkfifo pipe",
        "rm -r node_modules docs; ln -s $HOME/repo/node_modules $HOME/repo/docs .",
        "chmod 000 src; chmod 500 node_modules/dep; git init -q docs",
        "cd ..; rm -rf repo; ln -s $HOME/repo repo",
        "echo junk | tee ../../index ../../copied",
        "touch ../../index.lock",
        "rm -r ../../../objects ../../index",
    ] {
        repo.sh(&tried(damage));
        assert_eq!(repo.sh(&tried(CONTENTS)), expected, "{damage}");
        assert_eq!(repo.working_tree(), before, "{damage}");
    }
}

#[test]
fn a_checkout_that_cannot_be_made_or_is_deleted_meanwhile_is_an_error() {
    let repo = with_ignored_files();
    repo.exits(2, "TMPDIR=~/missing guard try -- true").says("TMPDIR moves it");
    repo.exits(2, &tried("rm -rf ~/tmp/*")).says("deleted while it was in use");
    repo.sh("head -c 3000000 /dev/zero > node_modules/large");
    repo.exits(2, &format!("trap '' XFSZ; ulimit -f 1000; {}", tried("true"))).says("cannot copy");
    repo.sh(&tried("test $(wc -c < node_modules/large) = 3000000"));
}

#[test]
fn data_that_is_too_large_is_named_and_can_be_linked() {
    let repo = with_ignored_files();
    repo.sh("truncate -s 2G data/large");
    repo.exits(0, &tried("test -e data/small -a ! -e data/large")).says("data/large").says("checkout.link");
    repo.sh("printf '[checkout]\\nlink = [\"data/large\", \"dist/\"]\\n' >> guard.toml");
    assert_eq!(
        repo.exits(0, &tried("test -L data/large -a -s data/large -a ! -L data/small; cat dist/app")).text(),
        "real\n"
    );
}

#[test]
fn what_a_worktree_borrows_through_symlinks_is_copied() {
    let repo = with_ignored_files();
    repo.sh("git worktree add -q ../side && ln -s $PWD/node_modules $PWD/.env ../side/");
    let before = repo.working_tree();
    repo.sh(&format!("cd ../side && {}", tried("grep -q KEY .env; echo x > .env; rm node_modules/dep/index.js")));
    assert_eq!(repo.working_tree(), before);
}

#[test]
fn a_submodule_is_at_the_commit_that_the_tree_records() {
    let repo = with_ignored_files();
    repo.sh("git clone -q . ../library && git submodule -q add ../library lib && git commit -qm lib
        cd lib && echo newer > README.md && git commit -qam newer && echo own > .env");
    assert_eq!(repo.sh(&tried("cat lib/README.md lib/.env")), "newer\nown");
    assert_eq!(repo.sh("TMPDIR=~/tmp guard try --head -- head -1 lib/README.md"), "README.md 1");
}

#[test]
fn callers_at_the_same_time_each_get_their_own() {
    let repo = with_ignored_files();
    let meet = |own, other| {
        tried(&format!("touch {own} ~/{own}; until test -e ~/{other}; do sleep 0.01; done; test ! -e {other}"))
    };
    repo.sh(&format!("{} & {}; wait $!", meet("one", "two"), meet("two", "one")));
    repo.sh(&tried("true"));
    assert_eq!(repo.sh("ls ~/tmp | wc -l"), "2");
}

#[test]
fn it_goes_when_idle_and_with_its_worktree() {
    let repo = with_ignored_files();
    repo.sh(&format!("git worktree add -q ../side && cd ../side && {}", tried("touch target")));
    repo.sh(&format!("git worktree remove ../side && {}", tried("touch target/own")));
    assert_eq!(repo.sh("ls ~/tmp | wc -l"), "1");
    repo.sh(&format!("touch -d '4 days ago' ~/tmp/* && {}", tried("test ! -e target/own")));
}

#[test]
fn forgetting_and_uninstalling_remove_it_wherever_it_is() {
    let repo = with_ignored_files();
    for command in ["guard forget .env", "guard uninstall"] {
        repo.sh(&format!("guard init && {} && {command}", tried("true")));
        assert_eq!(repo.sh("ls ~/tmp"), "", "{command}");
    }
}
