//! `guard commit` runs the project's hooks, and its test, on the commit alone.

use super::{app, half_done, leaning, two};
use crate::player::Player;
use crate::sandbox::Sandbox;

/// Ant and a person have lines in the file that bee is about to commit, and ant in two others.
fn three_authors(repo: &Sandbox) -> Player<'_> {
    let [ant, bee] = two(repo);
    ant.change("src/a.rs", 10);
    repo.sh("echo person >> src/a.rs");
    ant.change("src/b.rs", 10);
    ant.write("src/new.rs", "changed by ant\n");
    bee.change("src/a.rs", 80);
    bee
}

#[test]
fn a_hook_sees_the_commit_and_the_real_branch_and_cannot_widen_or_wipe_anything() {
    let repo = app();
    let hook =
        "grep -rhE 'changed|person' src > ~/seen; git branch --show-current >> ~/seen; git add -A; git checkout -- .
        git init -q --bare ~/fixture.git; cd $(mktemp -d ~/XXXX) && git init -q && git config a.b c";
    repo.hook("pre-commit", hook);
    repo.sh("guard init");
    let (bee, before) = (three_authors(&repo), repo.working_tree());
    bee.bash("guard commit --mine -m eighty");
    assert_eq!(repo.read("../seen"), "changed 80\nmain\n");
    assert_eq!((repo.lines_added("show"), repo.working_tree()), ("changed 80".into(), before));
    assert_eq!(repo.sh("git config core.bare; git config a.b || git ls-files -v | grep -v ^H || true"), "false");
}

#[test]
fn without_hooks_or_a_test_no_checkout_is_made() {
    let repo = Sandbox::new();
    repo.hook("post-commit", "command -v git-lfs > /dev/null || exit 0 # git lfs \ngit lfs post-commit \"$@\"");
    repo.lands("guard init && echo x >> src/a.rs && TMPDIR=~/missing guard commit -m edit src/a.rs");
}

#[test]
fn a_colleagues_lines_neither_fail_a_hook_nor_get_a_share_past_it() {
    let repo = app();
    repo.hook("pre-commit", "bash app.sh");
    half_done(&repo)[1].bash("guard commit --mine -m twice");

    let repo = app();
    repo.hook("pre-commit", "bash app.sh");
    repo.sh("mkdir dist && touch dist/app");
    let [_, bee] = leaning(&repo);
    let refusal = repo.exits(1, &bee.shell("guard commit --mine -m two"));
    refusal.says("ant's uncommitted lines in lib.sh").says("guard try --with ant --").says("build output dist");
    bee.bash("guard commit --mine --with ant lib.sh -m two");
    assert_eq!(repo.sh("git status -s"), "");
}

#[test]
fn what_a_hook_formats_or_generates_is_the_committers_edit() {
    let repo = app();
    repo.hook(
        "pre-commit",
        "sed -i 's/n=/n = /' src/a.rs; grep 'n = ' src/a.rs > index.txt; git add src/a.rs index.txt",
    );
    let [ant, bee] = two(&repo);
    ant.edit("src/a.rs", "src/a.rs 10\n", "let n=1\n");
    bee.edit("src/a.rs", "src/a.rs 11\n", "let n=2\n");
    repo.sh(&ant.shell("git add src/a.rs"));
    bee.bash("guard commit --mine -m two");
    assert_eq!(repo.lines_added("show"), "let n = 2\nlet n = 2");
    assert_eq!(repo.lines_added("diff HEAD"), "let n=1");
    ant.bash("guard commit --mine -m one");
    assert_eq!(repo.sh("git status -s; cat index.txt"), "let n = 1\nlet n = 2");
}

#[test]
fn a_hook_that_formats_and_fails_passes_the_second_time() {
    let repo = app();
    repo.hook("pre-commit", "! grep -q 'n=' src/a.rs || { sed -i 's/n=/n = /' src/a.rs; exit 1; }");
    let [ant, bee] = two(&repo);
    ant.edit("src/a.rs", "src/a.rs 10\n", "let n=1\n");
    bee.edit("src/a.rs", "src/a.rs 80\n", "let n=2\n");
    repo.exits(1, &bee.shell("guard commit --mine -m two")).says("may pass now");
    bee.bash("guard commit --mine -m two");
    assert_eq!((repo.lines_added("show"), repo.lines_added("diff HEAD")), ("let n = 2".into(), "let n=1".into()));
}

#[test]
fn a_hooks_change_never_replaces_someone_elses_line_or_file() {
    let repo = app();
    repo.hook("pre-commit", "sed -i 's/a.rs 10$/hook/' src/a.rs; echo hook > src/new.rs; git add src");
    let (bee, before) = (three_authors(&repo), repo.working_tree());
    let report = repo.json(0, &bee.shell("guard commit --mine -m eighty --format json"));
    assert_eq!(report["not_carried_back"], serde_json::json!(["src/a.rs", "src/new.rs"]));
    assert_eq!(repo.working_tree(), before);
}

#[test]
fn nothing_comes_back_from_a_hook_that_was_killed_or_only_reset() {
    for hook in ["echo half > src/a.rs; kill -9 $$", "git reset -q --hard; exit 1", "git stash -q; exit 1"] {
        let repo = app();
        repo.hook("pre-commit", hook);
        repo.sh("echo x >> src/a.rs && echo new > new.txt");
        let before = repo.working_tree();
        repo.exits(1, "guard commit -m edit src/a.rs new.txt");
        assert_eq!(repo.working_tree(), before, "{hook}");
    }
}

#[test]
fn a_hook_that_nobody_has_committed_yet_still_runs() {
    let repo = app();
    repo.write("hooks/pre-commit", "#!/bin/sh\necho the linter objects; exit 1\n");
    repo.sh("chmod +x hooks/pre-commit && git config core.hooksPath hooks && echo x >> src/a.rs");
    repo.exits(1, "guard commit -m edit src/a.rs").says("the linter objects");
}

#[test]
fn a_hook_cannot_stage_a_secret_that_only_an_uncommitted_rule_ignores() {
    let repo = app();
    repo.hook("pre-commit", "git add -A");
    repo.sh("echo key > secret && echo secret >> .gitignore && echo x >> src/a.rs");
    repo.exits(1, "guard commit -m edit src/a.rs").says("a hook staged secret");
}

#[test]
fn hooks_run_aside_in_a_linked_worktree_and_in_a_submodule() {
    let repo = app();
    repo.hook("pre-commit", "git diff --quiet && test ! -e stray && git branch --show-current > ~/seen");
    repo.sh("git clone -q . ../library && git submodule -q add ../library lib && git commit -qnm lib
        git worktree add -q ../side && cp .git/hooks/pre-commit .git/modules/lib/hooks/");
    for (place, branch) in [("../side", "side\n"), ("lib", "main\n")] {
        repo.sh(&format!("cd {place} && echo x | tee -a src/a.rs src/b.rs stray && guard commit -m edit src/a.rs"));
        assert_eq!(repo.sh(&format!("git -C {place} status -s")), " M src/b.rs\n?? stray");
        assert_eq!(repo.read("../seen"), branch);
    }
}

#[test]
fn guard_in_a_hook_does_not_take_the_checkout_for_the_working_tree() {
    let repo = app();
    repo.hook("pre-commit", "guard status; guard history; guard check");
    let bee = three_authors(&repo);
    bee.bash("guard commit --mine -m eighty");
    assert_eq!(repo.sh("guard diff --by ant | grep -c ^+changed"), "3");
    repo.exits(0, "guard history").omits("deleted");
}

#[test]
fn a_commit_waits_for_its_test_which_sees_what_the_hooks_staged() {
    let repo = app();
    repo.hook("pre-commit", "echo staged >> README.md && git add README.md && echo unstaged >> docs/guide.md");
    repo.hook("commit-msg", "test ! -e litter && echo Reviewed >> \"$1\"");
    leaning(&repo);
    assert_eq!(repo.json(1, "guard commit --by bee --test 'bash app.sh' -m two --format json")["reason"], "test");
    repo.sh("git checkout -q README.md docs");
    let test = "bash app.sh && grep staged README.md && ! grep unstaged docs/guide.md && touch litter && git tag made
        echo other > ~/repo/../message; cp ~/message $HOME/repo/.git/COMMIT_EDITMSG";
    repo.lands(&format!("guard commit --by an --test '{test}' -m define"));
    assert_eq!(
        repo.sh("git log -1 --format=%B; git tag; git status -s"),
        "define\nReviewed\n\n M app.sh\n M docs/guide.md"
    );
    repo.exits(2, "guard commit --by cat -m nothing").says("no agent called cat");
}

#[test]
fn a_commit_that_arrives_during_the_test_is_tested_too() {
    let repo = app();
    repo.write(
        "../other",
        "cd ~/repo; test -e ~/done || { touch ~/done; echo 'exit 1' > lib.sh; git commit -qm breaks lib.sh; }",
    );
    repo.exits(1, "echo x >> src/a.rs && guard commit --test 'sh ~/other; bash app.sh' -m edit src/a.rs");
    assert_eq!(repo.sh("git log -1 --format=%s"), "breaks");
}

#[test]
fn a_blocked_file_stops_the_whole_commit_unless_a_part_is_asked_for() {
    let repo = app();
    let [ant, bee] = two(&repo);
    ant.change("src/a.rs", 10);
    bee.edit("src/a.rs", "changed 10", "changed 10 again");
    bee.change("src/b.rs", 10);
    let report = repo.json(1, &bee.shell("guard commit --mine -m both --format json"));
    assert_eq!((&report["reason"], &report["left"]), (&"blocked".into(), &serde_json::json!(["src/a.rs"])));
    bee.bash("guard commit --mine --partial -m rest");
    assert_eq!(repo.sh("git status -s"), " M src/a.rs");
}

#[test]
fn the_automatic_gc_still_runs_and_keeps_what_is_staged() {
    let repo = app();
    repo.sh("git config maintenance.auto true; git config gc.auto 1000; git config gc.autoPackLimit 1
        git config maintenance.strategy gc; git config gc.autoDetach false
        echo precious > wip.txt && git add wip.txt && echo later > wip.txt && git repack -q
        echo more >> README.md && git -c gc.auto=0 commit -qm more README.md && git repack -q
        find .git/objects -type f -exec touch -t 202001010000 {} +");
    repo.lands("echo x >> src/a.rs && guard commit -m edit src/a.rs");
    assert_eq!(repo.sh("git show :wip.txt; ls .git/objects/pack/*.pack | wc -l"), "precious\n1");
}

#[test]
fn git_takes_the_committed_files_for_unchanged_and_keeps_modes_that_it_ignores() {
    let repo = app();
    repo.sh("echo x >> src/c.rs && guard commit -m edit src/c.rs && git diff-index --quiet HEAD");
    repo.sh("git config core.fileMode false && chmod 755 src/*");
    let [ant, bee] = two(&repo);
    ant.change("src/a.rs", 10);
    bee.change("src/a.rs", 80);
    ant.bash("guard commit --mine -m ten");
    assert_eq!(repo.sh("git show --summary --format="), "");
}

#[test]
fn a_hook_that_updates_submodules_leaves_the_real_ones_alone() {
    let repo = app();
    repo.sh("git config --global protocol.file.allow always; git clone -q . ../lib");
    repo.sh("git submodule -q add ../lib 'my lib'; git commit -qm lib; cd 'my lib'; echo staged > new; git add new");
    repo.hook("pre-commit", "git submodule update --init");
    let state = "cd 'my lib'; git status -sb; git rev-parse --show-toplevel";
    let before = repo.sh(state);
    repo.lands("echo x >> src/a.rs; guard commit -m x src/a.rs");
    assert_eq!(repo.sh(state), before);
}

#[test]
fn a_hook_that_finds_its_way_to_the_real_tree_cannot_commit_others_lines() {
    let repo = app();
    repo.write("tidy", "#!/bin/sh\ncd \"$(dirname \"$(readlink -f \"$0\")\")\" && git add src/a.rs\n");
    repo.sh("chmod +x tidy; git add tidy; git commit -qm tidy; ln -s ../../tidy .git/hooks/pre-commit");
    let bee = three_authors(&repo);
    repo.exits(1, &bee.shell("guard commit --mine -m x")).says("src/a.rs from the real working tree");
    assert_eq!(repo.sh("git log -1 --format=%s"), "tidy");
}

#[test]
fn what_a_hook_amends_is_not_left_staged_as_a_revert() {
    let repo = app();
    repo.hook(
        "post-commit",
        "[ -n \"$AMENDING\" ] || { echo 2 >> README.md; AMENDING=1 git commit -qa --amend --no-edit; }",
    );
    repo.lands("echo x >> src/a.rs; guard commit -m x src/a.rs");
    assert_eq!((repo.lines_added("show"), repo.sh("git status -s")), ("2\nx".to_owned(), String::new()));
}
