//! `guard status --all`.

use serde_json::Value;

use crate::sandbox::Sandbox;

const EDIT: &str = r#"edit() { sed "$2s/.*/$3/" $1 > ~/edited && cat ~/edited > $1; }"#;

fn conflicts(repo: &Sandbox) -> Vec<String> {
    let names = |list: &Value| {
        list.as_array()
            .unwrap()
            .iter()
            .map(|one| one.as_str().unwrap().replace(&format!("{}/", repo.home.display()), ""))
            .collect::<Vec<_>>()
            .join(" ")
    };
    let status = repo.json(0, "guard status --all --format json");
    status["conflicts"]
        .as_array()
        .unwrap()
        .iter()
        .map(|one| format!("{}: {}", names(&one["worktrees"]), names(&one["paths"])))
        .collect()
}

#[test]
fn it_finds_the_conflicts_that_git_would_and_changes_nothing() {
    for (one, two, expected) in [
        ("edit src/a.rs 10 one", "edit src/a.rs 10 two", "src/a.rs"),
        ("edit src/a.rs 10 one && git commit -qam one", "edit src/a.rs 10 two && git add src/a.rs", "src/a.rs"),
        ("edit src/a.rs 10 one", "edit src/a.rs 90 two", ""),
        ("edit src/a.rs 10 same", "edit src/a.rs 10 same", ""),
        ("edit src/a.rs 10 one", "rm src/a.rs", "src/a.rs"),
        ("edit src/a.rs 10 one", "mv src/a.rs src/z.rs", ""),
        ("edit src/a.rs 10 one", "mv src/a.rs src/z.rs && edit src/z.rs 10 two", "src/z.rs"),
        ("echo one > 'new \"file\"'", "echo two > 'new \"file\"' && git add . && git commit -qm new", "new \"file\""),
        ("echo one > new", "mkdir new && echo two > new/file", "new"),
        ("ln -s a link", "ln -s b link", "link"),
        ("echo one > mine", "echo two > yours && git rm -q --cached README.md", ""),
    ] {
        let repo = Sandbox::new();
        repo.sh(&format!(
            "{EDIT}; git worktree add -q ../one && git worktree add -q ../two; cd ../one; {one}; cd ../two; {two}"
        ));
        let state = || repo.sh("find ~ -type f -exec cksum {} + | sort");
        let before = state();
        let expected = Vec::from_iter((!expected.is_empty()).then(|| format!("one two: {expected}")));
        assert_eq!(conflicts(&repo), expected, "{one} / {two}");
        assert_eq!(state(), before);
    }
}

#[test]
fn a_merged_branch_conflicts_only_by_its_uncommitted_work() {
    let repo = Sandbox::new();
    repo.sh(&format!(
        "{EDIT}; for name in one two; do git worktree add -q ../$name; (cd ../$name; edit src/a.rs 10 $name; git commit -qam $name); done
        git merge -q one && git merge -q -X ours two && echo one >> ../one/README.md && echo two >> ../two/src/b.rs"
    ));
    assert_eq!(conflicts(&repo), [""; 0]);
    repo.sh("echo two >> ../two/README.md");
    assert_eq!(conflicts(&repo), ["one two: README.md"]);
}

#[test]
fn it_works_where_only_git_can_read_the_repository() {
    let repo = Sandbox::new();
    repo.sh("rm -rf .git && git init -q --object-format=sha256 && git add . && git commit -qm start");
    repo.sh(&format!("{EDIT}; git worktree add -q ../one && edit src/a.rs 10 main && git commit -qam main && edit ../one/src/a.rs 10 one"));
    assert_eq!(conflicts(&repo), ["repo one: src/a.rs"]);
}

#[test]
fn an_odd_worktree_is_shown_as_such_and_stops_no_other() {
    let repo = Sandbox::new();
    repo.sh("for name in locked missing unborn rebasing broken pages; do git worktree add -q ../$name; done
        git worktree lock ../locked; rm -r ../missing; git -C ../unborn switch -q --orphan new; echo bad > .git/worktrees/broken/index
        (cd ../pages && git switch -q --orphan site && echo site > README.md && git add . && git commit -qm site)
        (cd ../rebasing && git commit -q --allow-empty -m x && ! git rebase -q --exec false HEAD~)
        echo one >> src/a.rs; echo two >> ../locked/src/a.rs");
    let screen = repo.sh("guard status --all | tr -s ' '");
    for line in [
        " . 1 file\n",
        " locked 1 file, locked\n",
        " missing missing\n",
        " unborn unborn\n",
        " pages -\n",
        " rebasing 1 commit to land, rebase under way\n",
        " broken unreadable\n",
        "\nbroken: ",
        "\n src/a.rs: ., locked",
    ] {
        assert!(screen.contains(line), "{line}\n{screen}");
    }
    assert_eq!(conflicts(&repo), ["repo locked: src/a.rs"]);
}
