//! Guard against git's own answers, over random repositories, staging and patterns.

use std::collections::BTreeSet;

use proptest::prelude::*;
use proptest::sample::select;

use crate::sandbox::{Sandbox, seeded};

/// Few names, so that files and directories collide.
fn path() -> impl Strategy<Value = String> {
    prop::collection::vec(select(&["a", "b", "a.x", "a-b", "B", "한 글", "[c]"][..]), 1..4)
        .prop_map(|parts| parts.join("/"))
}

/// Shell lines that change the working tree or the index. Contents that share a number look like renames.
fn step() -> impl Strategy<Value = String> {
    prop_oneof![
        4 => (path(), 1..5, 0..30).prop_map(|(path, family, extra)| format!("put '{path}' {family} {extra}")),
        2 => path().prop_map(|path| format!("rm -rf '{path}'")),
        2 => (path(), path()).prop_map(|(from, to)| format!("mv '{from}' '{to}'")),
        1 => path().prop_map(|path| format!("test -f '{path}' && chmod +x '{path}'")),
        1 => path().prop_map(|path| format!("rm -f '{path}'; ln -s nowhere '{path}'")),
        1 => path().prop_map(|path| format!("git add -N '{path}'")),
        1 => path().prop_map(|path| format!("git rm -rf --cached '{path}'")),
        2 => Just("git add -A".to_owned()),
    ]
}

const PUT: &str = r#"put() { rm -rf "$1"; mkdir -p "$(dirname "$1")" && { seq ${2}00 ${2}30; seq $3; } > "$1"; }"#;

fn random_repository(policy: &str, history: &[String], staging: &[String]) -> Sandbox {
    let repo = Sandbox::empty();
    repo.write("guard.toml", policy);
    let (history, staging) = (history.join("\n"), staging.join("\n"));
    repo.sh(&format!("set +e; {PUT}\ngit init -q\n{history}\ngit add -A; git commit -qm start\n{staging}\ntrue"));
    repo
}

fn lines(text: &str) -> BTreeSet<String> {
    text.split(['\0', '\n']).filter(|line| !line.is_empty()).map(str::to_owned).collect()
}

fn flagged(repo: &Sandbox, rule: &str, arguments: &str) -> BTreeSet<String> {
    let refuses = repo.run(&format!("guard check {arguments}")).code != Some(0);
    if refuses { repo.flagged(rule, arguments).into_iter().collect() } else { BTreeSet::new() }
}

fn pattern() -> impl Strategy<Value = String> {
    let part = select(&["a", "b", "*", "**", "*.x", "a*", "?", "[ab]", "[!a]", r"\[c]", "a-?", "한*", "{a}"][..]);
    (select(&["", "", "!"][..]), select(&["", "/"][..]), prop::collection::vec(part, 1..4), select(&["", "", "/"][..]))
        .prop_map(|(negation, anchor, parts, end)| format!("{negation}{anchor}{}{end}", parts.join("/")))
}

proptest! {
    #![proptest_config(seeded(24))]

    /// A split index is read by git's plumbing, and a plain one through git2.
    #[test]
    fn both_readers_agree_with_git(history in prop::collection::vec(step(), 4..14), staging in prop::collection::vec(step(), 2..12)) {
        let repo = random_repository("[[protect]]\npaths = ['*']", &history, &staging);
        let changed = lines(&repo.sh("git diff --cached --name-only -z --no-renames"));
        let deleted = lines(&repo.sh("git diff --cached --name-only -z -M --diff-filter=D"));
        for format in ["--no-split-index", "--index-version 4", "-q --refresh; git write-tree", "--split-index"] {
            repo.sh(&format!("git update-index {format}"));
            prop_assert_eq!(&flagged(&repo, "protected-path", ""), &changed);
            prop_assert_eq!(&flagged(&repo, "unexpected-deletion", ""), &deleted);
        }
    }

    #[test]
    fn patterns_agree_with_check_ignore(lists in prop::collection::vec(prop::collection::vec(pattern(), 1..4), 4), paths in prop::collection::vec(path(), 30)) {
        let puts: Vec<_> = paths.iter().map(|path| format!("put '{path}' 1 0")).chain(["git add -A".into()]).collect();
        let repo = random_repository("", &[], &puts);
        for patterns in lists {
            repo.write("../patterns", patterns.join("\n"));
            repo.write("../policy", format!("[[protect]]\npaths = ['{}']", patterns.join("', '")));
            let ignored = repo.run("git diff --cached --name-only -z | git -c core.excludesFile=../patterns check-ignore -z --stdin --no-index");
            prop_assert_eq!(flagged(&repo, "protected-path", "--config ../policy"), lines(&ignored.stdout), "{:?}", patterns);
        }
    }

    #[test]
    fn fixes_clear_their_findings_and_lose_no_content(
        protected in select(&["a", "b/", "*.x", "/a/*"][..]),
        limit in 0..6,
        history in prop::collection::vec(step(), 6..20),
        staging in prop::collection::vec(step(), 4..16),
    ) {
        let policy = format!("[[protect]]\npaths = ['{protected}']\n[staging]\nmax_unnamed = {limit}");
        let repo = random_repository(&policy, &history, &staging);
        let on_disk = "find . -name .git -prune -o -type f -exec cksum {} + -o -type l -print";
        let staged = "git diff --cached --raw --no-abbrev --no-renames --diff-filter=d | cut -d' ' -f4";
        let (files, blobs) = (lines(&repo.sh(on_disk)), lines(&repo.sh(staged)));
        if repo.run("guard check").code != Some(0) {
            repo.apply_fixes("");
        }
        repo.findings(0, "");
        prop_assert!(files.is_subset(&lines(&repo.sh(on_disk))));
        let kept = repo.sh("export GIT_INDEX_FILE=../all; git rev-list --objects --all; git add -A; git ls-files -s; unset GIT_INDEX_FILE; git ls-files -s");
        prop_assert!(blobs.iter().all(|blob| kept.contains(blob)));
    }
}
