//! Work in places that `git status` does not show, and lines whose files guard cannot tell.

use serde_json::json;

use crate::sandbox::Sandbox;

const UNPUSHED: &str = "make() { git init -q $1 && echo only > $1/l && git -C $1 add l && git -C $1 commit -qm only; }";

#[test]
fn a_copied_or_renamed_worktree_is_judged_by_its_own_files() {
    for relocate in ["cp -Rp", "mv"] {
        let mut repo = Sandbox::guarded("");
        repo.sh(&format!("git worktree add -q ../wt && {relocate} ../wt ../new && echo person >> ../new/src/a.rs"));
        repo.dir = repo.home.join("new/src");
        let bot = repo.agent("bot");
        bot.denied("loses-work", "git reset --hard").says("a.rs");
        bot.bash("echo x >> b.rs && git add b.rs");
        repo.lands(&bot.shell("git commit -m b"));
        repo.lands("guard commit -m a a.rs");
        assert_eq!(repo.sh("git status --short"), "");
    }
}

#[test]
fn a_repository_in_an_ignored_directory_is_not_removed_with_its_work() {
    let repo = Sandbox::new();
    repo.sh(&format!("{UNPUSHED}; echo deps/ >> .gitignore && git commit -qam deps && make deps/group/lib"));
    repo.sh(&format!("{UNPUSHED}; git clone -q . deps/copy && make target/tmp/fixture && mkdir deps/plain"));
    let caught = [
        "rm -rf deps",
        "rm -rf deps/group",
        "rm -rf deps/*",
        "mv deps old && rm -rf old",
        "git clean -ffdx",
        "git clean -ffdX",
        "git clean -ffx deps",
    ];
    let allowed = [
        "rm -rf target deps/plain deps/copy",
        "git clean -fdx",
        "git clean -ffd",
        "git clean -ffdx -e deps",
        "git clean -ffdx src",
        "mv deps/group ../kept && rm -rf deps",
    ];
    repo.sorts("", "loses-work", &caught, &allowed);
    repo.sh(&format!("{UNPUSHED}; echo inner > deps/copy/.git/info/exclude && make deps/copy/inner"));
    repo.mends("rm -rf deps");
    assert_eq!(repo.sh("rm -rf deps && cat ../repo-kept-*/l"), "only\nonly");
}

#[test]
fn a_worktree_does_not_take_an_ignored_repository_along() {
    let repo = Sandbox::new();
    repo.sh(&format!("{UNPUSHED}; git worktree add -q ../wt && make ../wt/target/lib"));
    repo.sorts("", "loses-work", &["git worktree remove ../wt", "git worktree remove -f ../wt", "rm -rf ../wt"], &[]);
    repo.mends("git worktree remove ../wt");
}

#[test]
fn a_fix_takes_no_file_that_the_line_may_have_spared() {
    let repo = Sandbox::guarded("");
    let bot = repo.agent("bot");
    repo.sh("echo person >> src/a.rs && echo person > notes.txt");
    bot.change("docs/guide.md", 2);
    bot.write("result.txt", "mine\n");
    for line in [
        "git diff --name-only | grep -vx docs/guide.md | xargs git restore --",
        "git checkout -- $(git diff --name-only | grep -v docs)",
        "git ls-files --others | grep -v result | xargs git clean -f --",
        "git diff --name-only | grep -v docs | xargs git rm -f --",
        "printf 'n\\ny\\n' | git restore -p",
    ] {
        for options in ["", "--agent bot"] {
            assert!(repo.advises(options, line).contains("name each file"), "{line}");
        }
    }
}

#[test]
fn a_submodules_work_is_saved_before_an_unknown_path_goes() {
    let repo = Sandbox::new();
    repo.sh("git clone -q . ../lib && git submodule -q add ../lib lib && git commit -qm lib && guard init");
    repo.sh("echo person > lib/notes.txt && echo lib/notes.txt > ../list");
    repo.agent("bot").bash("rm \"$(cat ../list)\"");
    assert_eq!(repo.sh("guard -C lib undo --by bot > /dev/null && cat lib/notes.txt"), "person");
}

#[test]
fn a_worktree_whose_edits_were_committed_elsewhere_may_go() {
    let repo = Sandbox::new();
    let lines = ["git worktree remove --force ../wt", "rm -rf ../wt"];
    repo.sh("git worktree add -q ../wt && cd ../wt && echo x | tee new >> src/a.rs && git add new");
    repo.sh("git -C ../wt diff HEAD | git apply --index");
    repo.sorts("", "loses-work", &lines, &[]);
    repo.sh("git commit -qm carried && echo later >> src/a.rs && git commit -qam later");
    repo.sorts("", "loses-work", &[], &lines);
    repo.sh("echo more >> ../wt/new");
    repo.sorts("", "loses-work", &lines, &[]);
    repo.sh("git -C ../wt add new && cp new ../wt/new");
    repo.sorts("", "loses-work", &lines[..1], &[]);
}

#[test]
fn the_users_hook_is_not_felt_in_a_repository_that_git_will_not_open_unless_it_opted_in() {
    let mut repo = Sandbox::new();
    let own = repo.dir.clone();
    repo.sh("git init -q ../other && git -C ../other config core.repositoryFormatVersion 99");
    let other = repo.home.join("other");
    let ask = |repo: &Sandbox, file: std::path::PathBuf| {
        let call = repo.tool_call("Write", json!({"file_path": file, "content": "x"}));
        repo.run_with_input("guard hook --user", call.to_string())
    };
    for directory in [&own, &other] {
        repo.dir.clone_from(directory);
        ask(&repo, other.join("new.txt")).is_no_objection();
        ask(&repo, own.join("contracts/1.txt")).is_denial().says("protected-path");
    }
    repo.write("guard.toml", "");
    ask(&repo, other.join("new.txt")).is_denial();
}
