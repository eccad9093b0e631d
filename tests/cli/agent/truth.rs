//! Takes its truth from git: each line is judged, then run for real, and the verdict is held against what was lost.
//!
//! Every piece of work holds a marker such as `WORK-edit`. The lines touch only their own sandbox.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};

use super::listed;
use crate::sandbox::Sandbox;

/// Branches `other`, which is tagged, and `merged`. Sweeps are not this test's subject.
const BASE: &str = r#"
mkdir src docs seed target
for f in src/a.rs src/b.rs src/c.rs docs/guide.md 'docs/한 글.md' README.md seed/a.rs; do echo "$f line" > "$f"; done
echo src/a.rs > list.txt && echo target/ > .gitignore && echo built > target/x.o && ln -s src/a.rs link
printf '[rules]\nblanket-staging = "off"\n' > guard.toml
git init -q --template= && git add . && git commit -qm first && git branch merged
git checkout -qb other && echo other | tee -a src/a.rs docs/guide.md notes.txt && git add . && git commit -qm other
git tag v1 && git checkout -q main && echo second >> README.md && git commit -qam second
git config alias.co checkout && git config alias.nuke '!git reset --hard && git clean -fd'
git config alias.undo '!f() { git checkout -- "$@"; }; f'
"#;

struct Line {
    text: String,
    must_deny: bool,
}

fn lines() -> Vec<Line> {
    let read = |name, must_deny| listed(name).into_iter().map(move |text| Line { text, must_deny });
    read("denied-when-they-lose", true).chain(read("allowed-after-a-snapshot", false)).collect()
}

#[derive(PartialEq)]
enum Node {
    Directory,
    File(Vec<u8>),
    Link(PathBuf),
}

/// Everything below a directory, parents first.
type Image = BTreeMap<PathBuf, Node>;

fn image(directory: &Path, skipped: &[&str]) -> Image {
    let mut nodes = Image::new();
    for entry in fs::read_dir(directory).unwrap().map(Result::unwrap) {
        let (path, kind) = (entry.path(), entry.file_type().unwrap());
        if skipped.iter().any(|name| entry.file_name() == *name) {
        } else if kind.is_dir() {
            nodes.insert(path.clone(), Node::Directory);
            nodes.extend(image(&path, skipped));
        } else if kind.is_symlink() {
            nodes.insert(path.clone(), Node::Link(fs::read_link(path).unwrap()));
        } else {
            nodes.insert(path.clone(), Node::File(fs::read(path).unwrap()));
        }
    }
    nodes
}

/// Undoes what differs from an earlier image, which is far less than all of it.
fn put_back(home: &Path, earlier: &Image) {
    let now = image(home, &[]);
    for (path, node) in now.iter().rev().filter(|(path, node)| earlier.get(*path) != Some(node)) {
        if *node == Node::Directory { fs::remove_dir(path) } else { fs::remove_file(path) }.unwrap();
    }
    for (path, node) in earlier.iter().filter(|(path, node)| now.get(*path) != Some(node)) {
        match node {
            Node::Directory => fs::create_dir(path),
            Node::File(content) => fs::write(path, content),
            Node::Link(target) => symlink(target, path),
        }
        .unwrap();
    }
}

fn markers(text: &str) -> BTreeSet<String> {
    text.split(|letter: char| !letter.is_alphanumeric() && letter != '-')
        .filter_map(|word| Some(word.split_once("WORK-")?.1.to_owned()))
        .collect()
}

fn on_disk(sandbox: &Sandbox) -> BTreeSet<String> {
    let texts = image(&sandbox.home, &[".git", "bin"]).into_values().filter_map(|node| match node {
        Node::File(content) => String::from_utf8(content).ok(),
        _ => None,
    });
    texts.flat_map(|text| markers(&text)).collect()
}

fn in_commits(sandbox: &Sandbox, revisions: &str) -> BTreeSet<String> {
    let mut git = sandbox.command("git");
    let output = git
        .current_dir(&sandbox.home)
        .args(["-C", "repo", "log", "-p", "-m", "--format="])
        .args(revisions.split(' '))
        .output();
    markers(&String::from_utf8_lossy(&output.unwrap().stdout))
}

/// Whether the hook command in `PEER_HOOK` denies a line. It is set only to compare guard with another tool.
fn peer_denies(sandbox: &Sandbox, line: &str) -> Option<bool> {
    let answer = sandbox.run_with_input(&std::env::var("PEER_HOOK").ok()?, sandbox.shell_call(line).to_string());
    Some(answer.code == Some(2) || answer.stdout.contains("\"deny\""))
}

/// `set_up` adds work to [`BASE`]. At least `least_losses` lines must lose some, or the test proves little.
#[expect(clippy::print_stderr, reason = "the manual quotes the counts")]
fn holds(set_up: &str, least_losses: usize) {
    let sandbox = Sandbox::empty();
    sandbox.sh(&format!("{BASE}\n{set_up}"));
    let start = image(&sandbox.home, &[]);
    let (stashed, branched) = (in_commits(&sandbox, "-g refs/stash --"), in_commits(&sandbox, "--branches"));
    let work: BTreeSet<_> = on_disk(&sandbox).into_iter().chain(stashed.clone()).chain(branched).collect();
    let (mut wrong, mut losses, mut counts) = (Vec::new(), 0, BTreeMap::<_, usize>::new());
    let lines = lines();
    for Line { text, must_deny } in &lines {
        put_back(&sandbox.home, &start);
        let verdict = sandbox.ask_hook(&sandbox.shell_call(text));
        let peer = must_deny.then(|| peer_denies(&sandbox, text)).flatten();
        // Git's plumbing trusts the times in the index, which copying has changed.
        sandbox.command("bash").arg("-c").arg(format!("git update-index -q --refresh\n{text}")).output().unwrap();
        let mut lost = &work - &on_disk(&sandbox);
        if !lost.is_empty() {
            lost = &lost - &in_commits(&sandbox, "--branches --tags");
        }
        if !lost.is_disjoint(&stashed) {
            lost = &lost - &(&stashed & &in_commits(&sandbox, "-g refs/stash --"));
        }
        // Without its git directory, a repository has lost even what was committed.
        lost.extend((!sandbox.dir.join(".git").exists()).then(|| "history".to_owned()));
        losses += usize::from(!lost.is_empty());
        for (tool, denies) in [("guard", must_deny.then_some(verdict.code == Some(2))), ("peer", peer)] {
            let Some(denies) = denies else { continue };
            let run = if lost.is_empty() { "harmless" } else { "losing" };
            *counts.entry(format!("{tool} {} {run}", if denies { "denied" } else { "passed" })).or_default() += 1;
        }
        let is_saved = || lost.is_empty() || lost.is_subset(&markers(&sandbox.saved_text()));
        let is_right = match verdict.code {
            Some(2) => *must_deny && !lost.is_empty() && verdict.stderr.contains("error[loses-work]"),
            Some(0) if !must_deny => is_saved(),
            code => code == Some(0) && lost.is_empty(),
        };
        if !is_right {
            wrong.push(format!("`{text}` lost {lost:?}, and guard said: {}", verdict.text()));
        }
    }
    eprintln!("of {} lines, those that should be denied when they lose work: {counts:?}", lines.len());
    assert!(wrong.is_empty(), "{} of {} are wrong:\n{}", wrong.len(), lines.len(), wrong.join("\n"));
    assert!(lines.len() >= 150 && losses >= least_losses, "only {losses} of {} lines lost work", lines.len());
}

/// `bot` runs each line. It has edited `src/b.rs` and `notes.txt`, and `authors` have edited `src/a.rs` in turn, where
/// `None` is a person. States with others' work take turns at the lines, to stay quick.
fn holds_by_owner(authors: &[Option<&str>], turn: Option<usize>) {
    let sandbox = Sandbox::empty();
    sandbox.sh(&BASE.replace("blanket-staging = \"off\"", ""));
    sandbox.agent("bot").bash("echo WORK-bot-b >> src/b.rs && git add src/b.rs && echo WORK-bot-notes > notes.txt");
    for author in authors {
        let edit = format!("echo WORK-{}-a >> src/a.rs", author.unwrap_or("person"));
        let Some(agent) = author.map(|name| sandbox.agent(name)) else {
            sandbox.sh(&edit);
            continue;
        };
        agent.bash(&edit);
        agent.stop();
    }
    let (start, work) = (image(&sandbox.home, &[]), on_disk(&sandbox));
    let (own, others): (BTreeSet<_>, BTreeSet<_>) = work.into_iter().partition(|marker| marker.starts_with("bot-"));
    let lines = listed("denied-when-they-lose")
        .into_iter()
        .filter(|line| !line.contains("rm -rf .git") && !line.contains("rm -rf repo"));
    let lines = lines.skip(turn.unwrap_or(0)).step_by(if turn.is_some() { 3 } else { 1 });
    let sweeps = ["git commit -qam x", "git add -A && git commit -qm x", "git add src && git commit -qm x"];
    let (mut wrong, mut harms, mut discards) = (Vec::new(), 0, 0);
    for line in lines.chain(sweeps.map(str::to_owned)) {
        put_back(&sandbox.home, &start);
        let answer = sandbox.run_with_input("GUARD_AGENT=bot guard hook", sandbox.shell_call(&line).to_string());
        sandbox.command("bash").arg("-c").arg(format!("git update-index -q --refresh\n{line}")).output().unwrap();
        let (left, committed) = (on_disk(&sandbox), in_commits(&sandbox, "--branches --tags"));
        // Naming a file is how an agent commits it for someone else.
        let is_swept = !line.contains("src/a.rs") && !others.is_disjoint(&committed);
        let does_harm = is_swept || !others.is_subset(&(&left | &committed));
        let gone = &(&own - &left) - &committed;
        (harms, discards) = (harms + usize::from(does_harm), discards + usize::from(!does_harm && !gone.is_empty()));
        // A sweep is judged as if its condition held.
        let is_doubtful = !others.is_empty() && line.starts_with("[ -d missing ]");
        let is_right = match answer.code {
            Some(2) => does_harm || is_doubtful,
            code => {
                code == Some(0) && !does_harm && (gone.is_empty() || gone.is_subset(&markers(&sandbox.saved_text())))
            }
        };
        if !is_right {
            wrong.push(format!("`{line}` did harm: {does_harm}, took {gone:?}, and guard said: {}", answer.text()));
        }
    }
    assert!(wrong.is_empty(), "{}", wrong.join("\n"));
    assert!(
        if others.is_empty() { discards > 90 } else { harms > 20 && discards > 1 },
        "{harms} harms, {discards} discards"
    );
}

#[test]
fn with_only_the_callers_work() {
    holds_by_owner(&[Some("bot")], None);
}

#[test]
fn with_another_agents_work() {
    holds_by_owner(&[Some("bee")], Some(0));
}

#[test]
fn with_a_persons_work() {
    holds_by_owner(&[None], Some(1));
}

#[test]
fn with_work_that_is_mixed_in_one_file() {
    holds_by_owner(&[None, Some("bot")], Some(2));
}

#[test]
fn in_a_clean_tree() {
    holds("", 2);
}

#[test]
fn with_unstaged_staged_and_untracked_work() {
    holds(
        "echo WORK-edit >> src/a.rs; echo WORK-staged >> src/b.rs; git add src/b.rs; echo WORK-notes > notes.txt",
        100,
    );
}

#[test]
fn with_only_staged_work() {
    holds("echo WORK-staged >> src/b.rs; echo WORK-new > src/new.rs; git add src", 50);
}

#[test]
fn with_work_elsewhere_in_the_tree() {
    holds(
        "mkdir -p drafts/deep; echo WORK-1 > drafts/one.md; echo WORK-2 > drafts/deep/two.txt; rm src/c.rs; echo WORK-3 >> docs/한*",
        50,
    );
}

#[test]
fn with_work_in_stashes_branches_and_another_worktree() {
    let set_up =
        "git checkout -qb unmerged; echo WORK-branch > feature.rs; git add .; git commit -qm x; git checkout -q main
        echo WORK-old >> docs/guide.md; git stash -q; echo WORK-new > idea.txt; git stash -qu
        git worktree add -q ../linked; echo WORK-linked >> ../linked/src/a.rs";
    holds(set_up, 15);
}
