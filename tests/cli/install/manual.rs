//! The examples in the pages about installing.

use crate::manual::{blocks, page};
use crate::sandbox::Sandbox;

#[test]
fn init_prints_what_the_page_shows() {
    let repo = Sandbox::empty();
    repo.sh("git init -q");
    // Whatever hosts this machine has stay out of sight.
    let init = r#"ln -s "$(command -v git)" ~/bin/ && PATH=~/bin guard init"#;
    let printed = repo.sh(init).replace(repo.home.to_str().unwrap(), "/home/you");
    assert_eq!(format!("$ guard init\n{printed}\n"), blocks("docs/setup.md", "console")[0]);
}

#[test]
fn the_commands_run_as_written() {
    let repo = Sandbox::new();
    repo.sh("cd && mkdir -p .local/share/{bash-completion/completions,man/man1}");
    for block in blocks("docs/setup.md", "sh")[1..].iter().chain(&blocks("docs/storage.md", "sh")) {
        repo.sh(&format!("guard snapshot; {block}"));
    }
}

#[test]
fn the_versions_named_are_those_that_are_run() {
    let pinned: serde_json::Value = serde_json::from_str(&page("tests/live/package.json")).unwrap();
    for version in pinned["dependencies"].as_object().unwrap().values() {
        assert!(page("docs/setup.md").contains(&format!("| {} |", version.as_str().unwrap())), "{version}");
    }
}
