//! Which branches `--all` takes, and what `--remove` may delete.

use crate::sandbox::Sandbox;

#[test]
fn all_leaves_protected_locked_and_fresh_worktrees_alone() {
    let repo = Sandbox::with_policy("[branches]\nprotect = ['release']\n");
    for name in ["ant", "release", "locked"] {
        repo.branch(name, &format!("touch {name}.txt"));
    }
    repo.sh("git worktree lock ../locked && git worktree add -q ../fresh");
    assert_eq!(repo.land(0, "--all --remove")["branches"].as_array().unwrap().len(), 1);
    assert_eq!(
        repo.sh("ls *.txt; git branch --format='%(refname:short)' | xargs"),
        "ant.txt\nfresh locked main release"
    );
    repo.exits(0, "guard land --all").says("Nothing to land");
    repo.exits(1, "guard land release locked --remove").says("not removed: it is protected").says("worktree is locked");
    repo.sh("test -d ../release -a -d ../locked -a -e locked.txt");
}

#[test]
fn a_branch_is_held_while_there_is_work_in_its_worktree() {
    let repo = Sandbox::guarded("");
    for name in ["ant", "bee", "cat"] {
        repo.branch(name, &format!("touch {name}.txt"));
    }
    repo.sh("touch ../ant/draft; cd ../cat; ! git rebase -q --force-rebase --exec false HEAD~");
    let mut bee = repo.agent("bee");
    bee.dir = repo.home.join("bee");
    bee.bash("touch gone && rm gone");
    assert_eq!(repo.outcomes("--all --remove"), "ant uncommitted, bee uncommitted, cat uncommitted");
    repo.exits(1, "guard land bee").says("bee is at work there");
    bee.stop();
    assert_eq!(repo.outcomes("bee"), "bee landed");
}

#[test]
fn ignored_files_are_saved_first_and_an_undo_brings_the_branch_back() {
    for policy in ["", "[history]\nenabled = false\n"] {
        let repo = Sandbox::with_policy(policy);
        repo.sh("mkdir -p .git/info && printf '.env\\nnotes/\\n' > .git/info/exclude");
        repo.branch("ant", "echo ant >> src/a.rs && mkdir target notes && echo KEY | tee .env notes/plan target/built");
        let tip = repo.sh("git rev-parse ant");
        let report = repo.land(0, "ant --remove");
        repo.sh(&format!("test ! -e ../ant && guard restore --from {} .env notes", report["branches"][0]["snapshot"]));
        assert_eq!(repo.sh("cat .env notes/plan; git branch"), "KEY\nKEY\n* main");
        if policy.is_empty() {
            assert_eq!(repo.sh(&format!("guard undo --commits {} >&2; git rev-parse ant", report["step"])), tip);
        }
    }
}

#[test]
fn what_arrives_on_the_branch_during_the_test_is_not_removed() {
    for late in [
        "git commit -qm late --allow-empty",
        "touch draft",
        "git init -q notes/inner && git -C notes/inner commit -qm x --allow-empty",
        "git update-index --assume-unchanged README.md && echo edit >> README.md",
        "git worktree add -q target/inner",
    ] {
        let repo = Sandbox::new();
        repo.branch("ant", "echo notes/ >> .gitignore");
        repo.exits(1, &format!("guard land ant --remove --test 'cd ~/ant && {late}'"))
            .says("landed")
            .says("not removed");
        repo.sh("test -d ../ant && git rev-parse --verify ant");
    }
}

#[test]
fn the_default_branch_is_neither_taken_by_all_nor_removed() {
    for name in ["main", "trunk"] {
        let repo = Sandbox::new();
        repo.sh("git branch -m integration; git update-ref refs/remotes/origin/trunk HEAD");
        repo.sh("git symbolic-ref refs/remotes/origin/HEAD refs/remotes/origin/trunk");
        repo.branch(name, "touch hotfix");
        repo.exits(0, "guard land --all --remove").says("Nothing to land");
        repo.exits(1, &format!("guard land {name} --remove")).says("not removed: it is the default branch");
    }
}

#[test]
fn a_name_like_build_output_does_not_make_work_disposable() {
    let repo = Sandbox::new();
    repo.sh(
        "mkdir build; touch build/deploy; printf '.env\\n.venv/\\n' >> .gitignore; git add .; git commit -qm build",
    );
    repo.branch("ant", "touch ant.txt; echo KEY > build/.env; git clone -q . .venv/src/clean; git init -q target/made");
    repo.branch("bee", "touch bee.txt; git clone -q . .venv/src/lib; echo fix >> .venv/src/lib/README.md");
    let report = repo.land(1, "--all --remove");
    repo.sh(&format!("guard restore --from {} build/.env; grep KEY build/.env", report["branches"][0]["snapshot"]));
    repo.sh("test ! -e ../ant; grep fix ../bee/.venv/src/lib/README.md");
}
