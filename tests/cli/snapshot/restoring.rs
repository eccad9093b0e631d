//! What a restore writes, and what it must leave alone.

use serde_json::json;

use super::{DIRTY, IS_BACK, SMALL_HISTORY};
use crate::sandbox::Sandbox;

#[test]
fn discarding_an_edit_can_be_undone() {
    let sandbox = Sandbox::new();
    let report = sandbox.json(0, &format!("{DIRTY}; guard restore --from HEAD --format json"));
    assert_eq!(report["restored"], json!(["src/a.rs", "src/b.rs"]));
    assert_eq!(sandbox.sh("git status -s"), "MM src/b.rs\n?? notes.txt");
    sandbox.sh(&format!("guard restore --from {}; {IS_BACK}", report["snapshot"]));
}

#[test]
fn paths_are_literal_and_relative_to_the_current_directory() {
    let sandbox = Sandbox::new();
    sandbox.sh("for f in README.md src/a.rs src/b.rs docs/guide.md; do echo x >> $f; done");
    sandbox.exits(2, "guard restore --from HEAD src/a.rs 'src/*.rs'").says("does not hold src/*.rs");
    sandbox.exits(2, "guard restore --from nowhere").says("unknown revision");
    sandbox.exits(0, "cd src; guard restore --from HEAD a.rs ../docs/").says("Restored 2 files");
    assert_eq!(sandbox.sh("git diff --name-only"), "README.md\nsrc/b.rs");
    sandbox.exits(0, "guard restore --from HEAD docs").says("Nothing to restore");
}

#[test]
fn never_writes_through_a_symlink() {
    let sandbox = Sandbox::new();
    sandbox.sh("mkdir ~/elsewhere; echo precious > ~/elsewhere/guide.md");
    sandbox.sh("rm -r docs README.md; ln -s ~/elsewhere docs; ln -s ~/elsewhere/guide.md README.md");
    sandbox.exits(1, "guard restore --from HEAD").says("docs/guide.md: docs is no longer a directory");
    assert_eq!(sandbox.read("../elsewhere/guide.md"), "precious\n");
    sandbox.sh("test -L docs; test ! -L README.md; git diff --quiet README.md");
}

#[test]
fn deletes_nothing_that_is_in_its_way() {
    let sandbox = Sandbox::new();
    sandbox.sh("rm -r src/a.rs src/b.rs docs; mkdir src/a.rs src/b.rs; echo work > src/a.rs/new; echo work > docs");
    let report = sandbox.json(1, "guard restore --from HEAD --format json");
    assert_eq!(report["restored"], json!(["src/b.rs"]));
    assert_eq!([0, 1].map(|index| &report["skipped"][index]["path"]), ["docs/guide.md", "src/a.rs"]);
    assert_eq!(sandbox.sh("cat src/a.rs/new docs"), "work\nwork");
}

#[test]
fn saves_an_ignored_or_large_file_before_replacing_it() {
    let sandbox = Sandbox::new();
    let id = sandbox.sh("echo old > .env; guard snapshot");
    sandbox.sh("echo .env > .git/ignored; git config core.excludesFile .git/ignored; echo secret > .env");
    sandbox.write("README.md", vec![0; (20 << 20) + 1]);
    let undo = sandbox.json(0, &format!("guard restore --from {id} --format json"))["snapshot"].clone();
    assert_eq!(sandbox.read(".env"), "old\n");
    sandbox.sh(&format!("guard restore --from {undo}"));
    assert_eq!((sandbox.read(".env").as_str(), sandbox.read("README.md").len()), ("secret\n", (20 << 20) + 1));
}

#[test]
fn leaves_a_file_that_it_cannot_save_first() {
    let sandbox = Sandbox::with_policy(SMALL_HISTORY);
    sandbox.write("README.md", vec![0; (1 << 20) + 1]);
    sandbox
        .exits(1, "guard restore --from HEAD")
        .says("README.md: the file there cannot be saved first: it is too large");
    sandbox.sh("test $(wc -c < README.md) -gt 1000000");
}

#[test]
fn says_what_it_cannot_bring_back_because_it_was_left_out() {
    let sandbox = Sandbox::with_policy(SMALL_HISTORY);
    sandbox.write("README.md", vec![0; (1 << 20) + 1]);
    let restore = format!("guard restore --from {}", sandbox.sh("cp README.md dump; guard snapshot"));
    sandbox.sh("echo later > README.md");
    sandbox.exits(1, &restore).says("README.md: the snapshot left it out: it was too large").omits("dump");
    assert_eq!(sandbox.read("README.md"), "later\n");
    sandbox.exits(1, &format!("git checkout -q .; rm dump; {restore}")).says("did not restore 2 files");
}

#[test]
fn leaves_a_file_that_someone_writes_to_meanwhile() {
    let sandbox = Sandbox::new();
    // With submodules, a snapshot's last act is a `git status` of its own.
    let git =
        r#"[[ "$1 $*" != status*submodules=none* ]] || echo more >> src/a.rs; exec $(type -ap git | sed -n 2p) "$@""#;
    sandbox.write("../bin/git", format!("#!/bin/bash\n{git}\n"));
    let restore = "chmod +x ~/bin/git; touch .gitmodules; echo x >> src/a.rs; guard restore --from HEAD";
    sandbox.exits(1, restore).says("src/a.rs: someone changed it meanwhile");
    sandbox.sh("grep -x more src/a.rs");
}

#[test]
fn once_git_has_pruned_its_commit_it_names_the_files_that_only_that_held() {
    let sandbox = Sandbox::new();
    sandbox.sh("git switch -qc topic; echo committed > topic.txt; git add .; git commit -qm topic");
    let id = sandbox.sh(&format!("{DIRTY}; guard snapshot"));
    sandbox.sh("git reset -q --hard main; git clean -qfd; git reflog expire --expire=now --all; git gc -q --prune=now");
    let report = sandbox.json(1, &format!("rm README.md; guard restore --from {id} --format json"));
    assert_eq!(report["skipped"], json!([{"path": "topic.txt", "reason": "git has pruned the commit that held it"}]));
    sandbox.sh(&format!("{IS_BACK}; git diff --quiet README.md"));
    sandbox.exits(2, &format!("guard snapshot --export {id}")).says("pruned topic.txt");
}

#[test]
fn what_was_staged_comes_back_as_a_checkout_would_write_it() {
    let sandbox = Sandbox::new();
    sandbox.sh("echo '*.bat eol=crlf' > .gitattributes; git add .; git commit -qm bat; echo new > untracked");
    let id = sandbox.sh("echo staged > a.bat; git add a.bat; rm a.bat; guard snapshot");
    sandbox.sh(&format!("git reset -q; git gc -q --prune=now; guard restore --from {id} --staged"));
    assert_eq!(sandbox.sh("cat -v a.bat; git status -s"), "staged^M\n?? a.bat\n?? untracked");
    sandbox.exits(2, &format!("guard restore --from {id} --staged untracked")).says("does not hold untracked");
    sandbox.exits(2, &format!("guard restore --from {id}^2")).says("--staged");
    sandbox.exits(2, "guard restore --from HEAD --staged").says("is a commit");
}

#[test]
fn a_commits_files_are_converted_as_by_a_checkout() {
    let sandbox = Sandbox::new();
    sandbox.sh("echo '*.bat eol=crlf' > .gitattributes; echo one > a.bat; git add .; git commit -qm bat");
    sandbox.sh("echo edit > a.bat; chmod 700 a.bat; guard restore --from HEAD");
    assert_eq!(sandbox.read("a.bat"), "one\r\n");
    assert_eq!(sandbox.sh("find a.bat -perm 600"), "a.bat");
}

#[test]
fn unchanged_lfs_files_are_not_stored_again_and_still_come_back() {
    let sandbox = Sandbox::new();
    sandbox.sh("git config filter.lfs.clean 'sed s/content/pointer-/'; echo '*.psd filter=lfs' > .gitattributes");
    sandbox.sh("git config filter.lfs.smudge 'sed s/pointer-/content/'; echo content > a.psd");
    let id = sandbox.sh("git add .; git commit -qm art; guard snapshot");
    sandbox.exits(1, "git cat-file -e $(git hash-object --no-filters a.psd)");
    sandbox.sh(&format!("rm a.psd; guard restore --from {id}"));
    assert_eq!(sandbox.read("a.psd"), "content\n");
}

#[test]
fn a_tree_cannot_lead_it_out_of_the_working_tree() {
    let sandbox = Sandbox::new();
    let inner = sandbox.sh(r#"printf "100644 blob $(echo x | git hash-object -w --stdin)\tplanted\n" | git mktree"#);
    let tree = format!(r"$(printf '40000 tree {inner}\t%s\n' .. .git | git mktree)");
    sandbox.exits(1, &format!("guard restore --from $(git commit-tree -m odd {tree})")).says("did not restore 2");
    sandbox.sh("test ! -e ../planted; test ! -e .git/planted");
}
