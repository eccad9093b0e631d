//! A denial's fix runs as pasted, is itself allowed, clears its finding and loses nothing.

use std::collections::BTreeSet;

use proptest::prelude::*;

use super::DIRTY;
use crate::sandbox::{Sandbox, seeded};

const NAMES: [&str; 12] =
    ["a", "[ab]", "*", "-rf", "b c", "it's", "한글", ":x", "$(y)", "line\nbreak", "back\\slash", "\"q\""];
const LINES: [&str; 9] = [
    "git reset --hard",
    "git checkout -- .",
    "git checkout HEAD -- d",
    "git checkout -f other",
    "git restore -s other .",
    "git clean -fd",
    "git rm -rf d",
    "git stash -u",
    "rm -r d",
];

#[derive(Clone, Copy, Debug)]
enum State {
    Clean,
    Edited,
    Staged,
    StagedAndEdited,
    Untracked,
    Added,
    AddedAndEdited,
}

fn markers(text: &str) -> BTreeSet<&str> {
    text.lines().filter_map(|line| Some(line.split_once("WORK-")?.1)).collect()
}

proptest! {
    #![proptest_config(seeded(40))]

    #[test]
    fn over_awkward_names(
        files in prop::collection::btree_map(
            (prop::sample::select(&["", "d/", "d/[e]/"][..]), prop::sample::select(&NAMES[..])),
            prop::sample::select(&[State::Clean, State::Edited, State::Staged, State::StagedAndEdited, State::Untracked, State::Added, State::AddedAndEdited][..]),
            3..9,
        ),
        line in prop::sample::select(&LINES[..]),
    ) {
        let sandbox = Sandbox::empty();
        let files: Vec<_> = files.into_iter().map(|((directory, name), state)| (format!("{directory}{name}"), state)).collect();
        let write = |version: &str, wanted: fn(State) -> bool| {
            let chosen = files.iter().enumerate().filter(|(_, (_, state))| wanted(*state));
            let text = |(number, (path, _)): (usize, &(String, State))| {
                let text = format!("{version}{number}\n");
                sandbox.write(path, &text);
                text
            };
            chosen.map(text).collect::<String>()
        };
        write("other", |_| true);
        sandbox.sh("git init -q -b other && git add -A && git commit -qm other && git checkout -qb main && git rm -qr .");
        write("base", |state| !matches!(state, State::Untracked | State::Added | State::AddedAndEdited));
        sandbox.sh("git add -A && git commit -qm base");
        let mut work = write("WORK-staged", |state| matches!(state, State::Staged | State::StagedAndEdited | State::Added | State::AddedAndEdited));
        sandbox.sh("git add -A");
        work += &write("WORK-disk", |state| matches!(state, State::Edited | State::StagedAndEdited | State::Untracked | State::AddedAndEdited));

        let changed = || sandbox.sh("git status --porcelain -z -uall").split('\0').map(str::to_owned).collect::<BTreeSet<_>>();
        let (before, findings) = (changed(), sandbox.judged("", line));
        if let Some(finding) = findings.first() {
            sandbox.mends(line);
            let touched = before.difference(&changed()).count();
            prop_assert!(touched <= finding["paths"].as_array().unwrap().len(), "the fix reached other files");
        }
        sandbox.ask_hook(&sandbox.shell_call(line)).is_no_objection();
        sandbox.run(line);
        let left = sandbox.left_anywhere();
        prop_assert!(markers(&work).is_subset(&markers(&left)));
    }
}

#[test]
fn for_thousands_of_files_it_is_short() {
    let many = "mkdir data; for n in $(seq 1500); do echo $n > data/$n-a-long-name-that-makes-any-list-of-them-too-long-to-run-as-one-argument-of-a-shell; done";
    let edited = format!("{many}; git add data; git commit -qm data; for f in data/*; do echo unsaved >> $f; done");
    for (set_up, line) in [(many, "git clean -fd data"), (&edited, "git checkout data"), (&edited, "git stash")] {
        let sandbox = Sandbox::new();
        sandbox.sh(&format!("{set_up}; echo kept > notes.txt"));
        assert!(sandbox.mends(line).len() < 500);
        assert_eq!(sandbox.sh("git status --short"), "?? notes.txt");
        assert!(sandbox.left_anywhere().contains(if set_up == many { "1500\n" } else { "unsaved" }), "{line}");
    }
}

#[test]
fn a_large_file_is_saved_before_it_goes() {
    let sandbox = Sandbox::new();
    let make = "head -c 26000000 /dev/zero > dump.bin";
    let back = "guard restore --from $(guard snapshot --list | head -1 | cut -d' ' -f1) dump.bin && test -s dump.bin";
    sandbox.sh(&format!(
        "{make} && {}",
        sandbox.sh(&format!("{make}; guard judge 'git clean -fd' 2>&1 | sed -n 's/^  fix: //p'"))
    ));
    sandbox.sh(&format!("test ! -e dump.bin && {back} && echo more >> dump.bin"));
    sandbox.ask_hook(&sandbox.shell_call("rm \"$F\"")).is_no_objection();
    sandbox
        .sh("rm dump.bin && $(guard history dump.bin | sed -n 's/^To take .*: //p') && tail -c5 dump.bin | grep more");
}

#[test]
fn work_in_a_repository_within_the_worktree_is_set_aside() {
    let submodule = "git clone -q . ../lib && git submodule -q add ../lib lib && git commit -qm lib";
    let edited = format!("{submodule} && echo unsaved >> lib/README.md");
    let linked = format!(
        "{submodule} && git worktree add -q ../wt && cd ../wt && git submodule -q update --init && echo unsaved >> lib/README.md"
    );
    let nested = "git init -q nested && echo unsaved > nested/x";
    for (set_up, line) in [
        (edited.as_str(), "git reset --hard --recurse-submodules"),
        (&edited, "git submodule update --force"),
        (&edited, "git submodule deinit -f lib"),
        (&edited, "git rm -f lib"),
        (&linked, "git worktree remove --force ../wt"),
        (&format!("{linked} && git -C lib commit -qam x && git commit -qam x"), "git worktree remove --force ../wt"),
        (nested, "git clean -ffd"),
        (
            "git worktree add -q --detach ../wt && cd ../wt && echo unsaved > x && git add x && git commit -qm x",
            "git worktree remove ../wt",
        ),
    ] {
        let sandbox = Sandbox::new();
        sandbox.sh(set_up);
        sandbox.mends(line);
        sandbox.sh(line);
        sandbox.sh("git log -p -m --all | grep -q unsaved || git --git-dir=.git/modules/lib --work-tree=. log -p -m --all | grep -q unsaved || grep -q unsaved ../repo-kept-*/x");
    }
}

#[test]
fn a_fix_goes_by_where_the_work_is_before_the_line() {
    for line in ["git mv src/a.rs moved.rs && git reset --hard", "mv notes.txt moved.txt && git clean -f moved.txt"] {
        let sandbox = Sandbox::new();
        sandbox.sh(DIRTY);
        sandbox.mends(line);
    }
}

#[test]
fn the_fix_for_a_sweeping_amend_makes_no_commit_of_its_own() {
    for line in ["git commit -a --amend --no-edit", "git commit -a -s -F message"] {
        let repo = Sandbox::guarded("");
        let ant = repo.agent("ant");
        ant.bash("echo one >> src/a.rs; git commit -qm one src/a.rs; echo two >> src/a.rs");
        repo.sh("echo person >> README.md");
        ant.bash(ant.denied("blanket-staging", line).says("without -a").fix());
        assert_eq!(repo.sh("git log -1 --format=%s; git diff --cached --name-only"), "one\nsrc/a.rs");
    }
}

#[test]
fn the_fix_for_a_sweep_in_a_merge_stages_what_conflicted() {
    let repo = Sandbox::guarded("");
    repo.sh("git switch -qc up; echo up >> src/a.rs; git commit -qm up src/a.rs; git switch -q main");
    repo.sh("echo own >> src/a.rs; git commit -qm own src/a.rs");
    let ant = repo.agent("ant");
    ant.bash("git merge -q up || echo resolved > src/a.rs");
    repo.sh("echo person >> README.md");
    ant.bash(ant.denied("blanket-staging", "git add -A && git commit --no-edit").fix());
    assert_eq!(repo.sh("git status -s"), " M README.md\nM  src/a.rs");
}

#[test]
fn a_nested_worktree_that_is_set_aside_still_works() {
    let repo = Sandbox::guarded("");
    repo.sh("git worktree add -q .worktrees/w; cd .worktrees/w; echo work > new; git add new");
    let ant = repo.agent("ant");
    ant.bash("touch own");
    let denial = ant.denied("loses-work", "git clean -ffd").text();
    repo.sh(denial.split("run `").nth(1).unwrap_or_else(|| panic!("{denial}")).split('`').next().unwrap());
    assert_eq!(repo.sh("git worktree prune; git -C ../*kept* status -s"), "A  new");
}
