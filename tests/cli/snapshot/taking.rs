//! What a snapshot holds, and in which repositories it can be taken.

use serde_json::json;

use super::{DIRTY, EXPORTED, IS_BACK, SMALL_HISTORY, round_trip};
use crate::sandbox::Sandbox;

#[test]
fn its_export_is_what_git_add_would_make() {
    let sandbox = Sandbox::new();
    sandbox.sh(&format!("{DIRTY}; rm README.md; chmod +x src/c.rs; mkdir target; echo x > target/out"));
    sandbox.sh("rm -r docs migrations/1.sql; ln -s src docs; mkdir migrations/1.sql; echo x > migrations/1.sql/x");
    sandbox.sh(r"printf '*.bat text\n*.up filter=up\n' > .gitattributes; printf 'a\r\n' > a.bat; echo x > a.up");
    sandbox.sh("echo 'tr a-z A-Z' > up.sh; git config filter.up.clean 'sh ./up.sh'");
    let tree = sandbox.sh(&format!("git rev-parse {EXPORTED}^{{tree}}"));
    assert_eq!(tree, sandbox.sh("git add -A; git write-tree"));
}

#[test]
fn touches_no_file_index_ref_object_or_hook() {
    let sandbox = Sandbox::new();
    sandbox.sh(&format!("{DIRTY}; git update-index --split-index; touch src/c.rs"));
    for hook in ["post-index-change", "reference-transaction", "post-checkout"] {
        sandbox.write(&format!(".git/hooks/{hook}"), "#!/bin/sh\ntouch ~/fired\n");
    }
    sandbox.sh("chmod +x .git/hooks/*");
    let state = "find . -type f ! -path '*/guard/*' -exec cksum {} + | sort";
    let before = sandbox.sh(state);
    sandbox.sh("id=$(guard snapshot); guard restore --from HEAD; guard restore --from $id; test ! -e ~/fired");
    assert_eq!(sandbox.sh(state), before);
    assert_eq!(sandbox.sh("ls .git/guard/scratch"), "");
}

#[test]
fn keeps_content_that_only_the_index_has() {
    let sandbox = Sandbox::new();
    let id = sandbox.sh("echo staged > src/a.rs; git add src/a.rs; echo later > src/a.rs; guard snapshot");
    sandbox.sh(&format!("git reset -q --hard; git gc -q --prune=now; guard restore --from {id} --staged src/a.rs"));
    assert_eq!(sandbox.read("src/a.rs"), "staged\n");
}

#[test]
fn in_a_conflict_it_holds_the_disk_and_our_side_as_staged() {
    let sandbox = Sandbox::new();
    sandbox.sh("git switch -qc side; echo theirs > src/a.rs; echo kept > src/b.rs; git commit -qam side");
    sandbox.sh("git switch -q main; echo ours > src/a.rs; git rm -q src/b.rs; git commit -qam main");
    sandbox.exits(1, "git merge side");
    let id = sandbox.sh("echo resolved > src/a.rs; echo new > new; git add -N new; guard snapshot");
    assert_eq!(sandbox.sh("git ls-files -u | wc -l").trim(), "5");
    sandbox.sh(&format!("git reset -q --hard; guard restore --from {id}"));
    assert_eq!(sandbox.sh("cat src/a.rs src/b.rs new"), "resolved\nkept\nnew");
    sandbox.sh(&format!("guard restore --from {id} --staged src/a.rs; grep -x ours src/a.rs"));
}

#[test]
fn sees_edits_that_git_was_told_not_to_look_at() {
    let sandbox = Sandbox::new();
    sandbox.sh("git update-index --assume-unchanged src/a.rs; git update-index --skip-worktree src/b.rs");
    let id = sandbox.sh("echo one > src/a.rs; echo two > src/b.rs; guard snapshot --export $(guard snapshot)");
    assert_eq!(sandbox.sh(&format!("git show {id}:src/a.rs {id}:src/b.rs")), "one\ntwo");
}

#[test]
fn sees_an_edit_made_in_the_instant_that_the_index_was_written() {
    let sandbox = Sandbox::new();
    sandbox.sh("git config core.trustctime false; echo one > f; touch -t 202001010000 f; git add f");
    let id = sandbox.sh("echo two > f; touch -t 202001010000 f .git/index; guard snapshot --export $(guard snapshot)");
    assert_eq!(sandbox.sh(&format!("git show {id}:f")), "two");
}

#[test]
fn says_which_files_are_too_large() {
    let sandbox = Sandbox::with_policy(SMALL_HISTORY);
    sandbox.write("fits", vec![0; 1 << 20]);
    sandbox.write("large", vec![0; (1 << 20) + 1]);
    sandbox.exits(0, "guard snapshot").says("max_size:\n    large\n").omits("fits");
    let report = sandbox.json(0, "guard snapshot --format json");
    assert_eq!(report["left_out"], json!([{"path": "large", "reason": "too-large"}]));
    assert_eq!(sandbox.sh(&format!("git diff --name-only HEAD {EXPORTED}")), "fits");
    sandbox.exits(1, "guard snapshot fits large").says("large");
}

#[test]
fn says_that_nested_repositories_and_edited_submodules_are_left_out() {
    let sandbox = Sandbox::new();
    sandbox.sh("git clone -q . ~/library; git submodule -q add ~/library sub; git commit -qm sub");
    assert_eq!(sandbox.json(0, "guard snapshot --format json")["left_out"], json!([]));
    sandbox.sh("git init -q unborn; echo x > unborn/x; git -C sub commit -qm next --allow-empty; echo x > sub/new");
    let report = sandbox.json(0, "guard snapshot --format json");
    let left_out = ["sub", "unborn"].map(|path| json!({"path": path, "reason": "repository"}));
    assert_eq!(report["left_out"], json!(left_out));
    assert_eq!(sandbox.sh(&format!("git rev-parse {EXPORTED}:sub")), sandbox.sh("git -C sub rev-parse @"));
    round_trip(&sandbox);
}

#[test]
fn odd_files_do_not_stop_it() {
    let sandbox = Sandbox::new();
    sandbox.sh("echo '*.bad filter=broken' > .gitattributes; echo saved > x.bad; echo x > 'git~1'; mkfifo pipe");
    sandbox.sh("git config filter.broken.clean false; git config filter.broken.required true");
    let outcome = sandbox.exits(0, "guard snapshot");
    outcome.says("git cannot store:\n    git~1");
    let id = outcome.stdout.trim();
    assert_eq!(sandbox.sh(&format!("rm x.bad; guard restore --from {id} x.bad > /dev/null; cat x.bad")), "saved");
    // Without its filter, the commit could hold a secret in plain text.
    sandbox.exits(2, &format!("guard snapshot --export {id}")).says("filter");
}

#[test]
fn files_that_come_and_go_do_not_stop_it() {
    let sandbox = Sandbox::new();
    let churn = "while [ ! -e ~/stop ]; do touch t{1..40}; rm t{1..40}; done & trap 'touch ~/stop; wait' EXIT";
    sandbox.sh(&format!("{churn}; for n in {{1..8}}; do echo $n > n; test $(git show {EXPORTED}:n) = $n; done"));
}

#[test]
fn needs_no_commit_identity_signature_or_index_lock() {
    let sandbox = Sandbox::empty();
    sandbox.sh("rm ~/.gitconfig; git init -q; guard snapshot; touch .git/index.lock");
    sandbox.sh("git config user.useConfigOnly true; git config commit.gpgSign true; git config gpg.program false");
    sandbox.sh("echo draft > notes; id=$(guard snapshot); rm notes; guard restore --from $id; test -e .git/index.lock");
    assert_eq!(sandbox.read("notes"), "draft\n");
}

#[test]
fn works_in_every_repository_format() {
    for (options, setting) in [
        ("--object-format=sha256", "true"),
        ("--ref-format=reftable", "true"),
        ("", "git update-index --split-index"),
        ("", "git config feature.manyFiles true; git update-index --index-version 4; git status"),
        ("", "git config status.showUntrackedFiles no; git config core.ignoreStat true"),
    ] {
        let sandbox = Sandbox::new();
        if sandbox.begins_anew(options) {
            sandbox.sh(&format!("git add .; git commit -qm start; {setting}"));
            round_trip(&sandbox);
        }
    }
}

#[test]
fn a_sparse_checkout_stays_sparse() {
    for index in ["--sparse-index", "--no-sparse-index"] {
        let sandbox = Sandbox::new();
        sandbox.sh(&format!("git sparse-checkout set {index} src"));
        round_trip(&sandbox);
        let id = sandbox.sh(
            "test ! -e contracts; mkdir docs; echo outside > docs/guide.md; guard snapshot --export $(guard snapshot)",
        );
        let changed = sandbox.sh(&format!("git diff --name-only HEAD {id}"));
        assert_eq!(changed, "docs/guide.md\nnotes.txt\nsrc/a.rs\nsrc/b.rs");
    }
}

#[test]
fn outlives_its_worktree() {
    let sandbox = Sandbox::new();
    let id = sandbox.sh(&format!("git worktree add -q ../side; cd ../side; {DIRTY}; guard snapshot"));
    sandbox.sh("git worktree remove --force ../side; git reflog expire --expire=now --all; git gc -q --prune=now");
    sandbox.exits(0, "guard snapshot --list").says(&id[..10]).says("/side");
    sandbox.sh(&format!("guard restore --from {id}; {IS_BACK}"));
}

#[test]
fn needs_a_working_tree_and_a_sound_index() {
    let sandbox = Sandbox::new();
    sandbox.exits(2, "git clone -q --bare . ~/bare; guard -C ~/bare snapshot").says("not in a working tree");
    sandbox.exits(2, "echo junk > .git/index; guard snapshot").says("index");
}

#[test]
fn holds_an_ignored_or_skipped_file_only_if_it_is_named() {
    let sandbox = Sandbox::with_policy("[history]\nskip = [\"dump\"]\n");
    sandbox.sh(r"printf '.env\ndata/\n' >> .gitignore; git commit -qam ignore; mkdir target data");
    sandbox.agent("bot").program("echo x | tee .env dump target/out data/a");
    let changed = |names: &str| {
        sandbox.sh(&format!("git diff --name-only HEAD $(guard snapshot --export $(guard snapshot {names}))"))
    };
    assert_eq!(changed(""), "");
    assert_eq!(changed(".env dump target/out data"), ".env\ndata/a\ndump\ntarget/out");
    sandbox.exits(0, "guard snapshot").says("history.skip").says("    dump");
}

#[test]
fn it_begins_no_history_and_works_where_that_is_switched_off() {
    for policy in ["", "[history]\nenabled = false\n"] {
        let sandbox = Sandbox::with_policy(policy);
        sandbox.sh("echo .env >> .gitignore; git commit -qam ignore; echo KEY=k3y-51d0c7 > .env");
        round_trip(&sandbox);
        sandbox.exits(0, "guard history").says("no history yet");
        sandbox.exits(1, "grep -r k3y-51d0c7 .git");
    }
}

#[test]
fn a_day_of_runs_checks_and_restores_adds_nothing_to_git() {
    let sandbox = Sandbox::with_policy("[review]\npaths = [\"docs/\"]\n");
    sandbox.write("../task.toml", "must_change = [\"src/a.rs\"]\n");
    let (in_git, bot) = ("git for-each-ref; git cat-file --batch-all-objects --batch-check", sandbox.agent("bot"));
    let before = sandbox.sh(in_git);
    bot.prompt("one");
    bot.write("notes.txt", "draft\n");
    bot.bash("rm notes.txt; echo x > src/b.rs; echo plan > plan.txt; guard diff --mine; guard status --all");
    bot.stop();
    sandbox
        .sh("base=$(guard snapshot); guard run --task ../task.toml -- sh -c 'echo x | tee -a src/a.rs docs/guide.md'
        guard verify ../task.toml --base $base; guard restore --from $base; guard undo --by bot; guard diff");
    assert_eq!(sandbox.sh(in_git), before);
    assert_eq!(sandbox.sh("ls .git/guard/scratch"), "");
}

#[test]
fn a_named_directory_is_held_with_its_ignored_files_which_no_export_has() {
    let sandbox = Sandbox::new();
    sandbox.sh("echo .env >> .gitignore; mkdir -p app/target; echo KEY=1 | tee .env app/.env app/main app/target/out");
    let id = sandbox.sh("guard snapshot app && rm -r app .env");
    sandbox.sh(&format!("guard restore --from {id}"));
    assert_eq!(sandbox.sh("find app .env -type f 2> /dev/null | sort; true"), "app/.env\napp/main");
    assert_eq!(sandbox.sh(&format!("git ls-tree -r --name-only $(guard snapshot --export {id}) app")), "app/main");
}

#[test]
fn a_misspelt_path_is_not_said_to_be_held() {
    let sandbox = Sandbox::new();
    sandbox.exits(2, "guard snapshot dump.bn").says("dump.bn");
    sandbox.sh("git rm -q README.md; rm -r docs; echo x > new; git add new; rm new; guard snapshot README.md docs new");
}

#[test]
fn it_fails_for_a_named_cache_and_for_an_ignored_repository_in_a_named_directory() {
    let sandbox = Sandbox::new();
    sandbox.sh("echo vendor >> .gitignore; mkdir target; touch target/out; git init -q docs/vendor/lib");
    sandbox.exits(1, "guard snapshot target").says("    target");
    sandbox.exits(1, "guard snapshot docs").says("docs/vendor/lib");
}
