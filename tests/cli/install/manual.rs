//! The examples in the pages about installing.

use crate::manual::page;
use crate::sandbox::Sandbox;

fn blocks(path: &str, language: &str) -> Vec<String> {
    let text = page(path);
    let starts = text.split(&format!("```{language}\n")).skip(1).map(str::to_owned).collect::<Vec<_>>();
    starts.iter().map(|rest| rest.split_once("```").unwrap().0.to_owned()).collect()
}

#[test]
fn init_prints_what_the_pages_show() {
    let (fresh, hooked) = (Sandbox::empty(), Sandbox::new());
    fresh.sh("git init -q");
    hooked.noting_hook(".git/hooks/pre-commit", "mine");
    for (repo, path) in [(fresh, "docs/install.md"), (hooked, "docs/hook-managers.md")] {
        let printed = repo.sh("guard init").replace(repo.home.to_str().unwrap(), "/home/you");
        assert_eq!(format!("$ guard init\n{printed}\n"), blocks(path, "console")[0]);
    }
}

#[test]
fn the_commands_run_as_written() {
    let repo = Sandbox::new();
    repo.sh("cd && mkdir -p .local/share/{bash-completion/completions,man/man1} .zfunc .config/fish/completions");
    for block in blocks("docs/agent-hosts.md", "sh").iter().chain(&blocks("docs/install.md", "sh")[1..]) {
        repo.sh(&format!("guard snapshot; {block}"));
    }
}

#[test]
fn the_versions_named_are_those_that_are_run() {
    let pinned: serde_json::Value = serde_json::from_str(&page("tests/live/package.json")).unwrap();
    for version in pinned["dependencies"].as_object().unwrap().values() {
        assert!(page("docs/agent-hosts.md").contains(&format!("| {} |", version.as_str().unwrap())), "{version}");
    }
}
