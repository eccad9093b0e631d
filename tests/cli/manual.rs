//! The manual's examples run as written, and its tables leave nothing out.

use std::fs;

use serde_json::Value;

use crate::sandbox::{Sandbox, project_file};

pub fn page(path: &str) -> String {
    fs::read_to_string(project_file(path)).unwrap()
}

/// The first fenced block in this language.
pub fn block(path: &str, language: &str) -> String {
    page(path).split_once(&format!("```{language}\n")).unwrap().1.split_once("```").unwrap().0.to_owned()
}

/// Runs each `$ ` line of a page's transcript, and compares what it prints.
pub fn replay(repo: &Sandbox, path: &str) {
    let transcript = format!("\n{}", block(path, "console").replace("/home/you", repo.home.to_str().unwrap()));
    for exchange in transcript.split("\n$ ").skip(1) {
        let (command, printed) = exchange.split_once('\n').unwrap_or((exchange, ""));
        assert_eq!(repo.run(command).text().trim_end(), printed.trim_end(), "{command}");
    }
}

#[test]
fn the_readme_shows_guards_real_answer() {
    let repo = Sandbox::guarded("");
    assert!(repo.read("guard.toml").starts_with(&block("README.md", "toml")));
    replay(&repo, "README.md");
    assert_eq!(repo.sh("git status --short"), " M src/a.rs");
}

#[test]
fn the_json_example_is_real() {
    replay(&Sandbox::new(), "docs/output.md");
}

#[test]
fn the_sharing_and_override_examples_commit() {
    let repo = Sandbox::guarded("");
    repo.lands(&block("docs/sharing.md", "sh"));
    repo.lands(&format!("git rm -qr contracts && {} -m moved", block("docs/rules.md", "sh").trim()));
}

#[test]
fn every_command_is_in_the_readme() {
    let (help, readme) = (Sandbox::empty().sh("guard --help"), page("README.md"));
    let lines = help.lines().skip_while(|line| *line != "Commands:").skip(1).take_while(|line| !line.is_empty());
    let commands: Vec<_> =
        lines.filter_map(|line| line.split_whitespace().next()).filter(|name| *name != "help").collect();
    assert_eq!(commands[..2], ["check", "init"]);
    for command in &commands[1..] {
        assert!(readme.contains(&format!("`{command}`")), "{command}");
    }
}

#[test]
fn every_rule_and_policy_key_is_documented() {
    let schema: Value = serde_json::from_str(&Sandbox::empty().sh("guard generate schema policy")).unwrap();
    let keys = |table: &Value| table["properties"].as_object().unwrap().keys().cloned().collect::<Vec<_>>();
    for rule in keys(&schema["properties"]["rules"]) {
        assert!((page("docs/rules.md") + &page("docs/commands.md")).contains(&format!("`{rule}`")), "{rule}");
    }
    for table in ["Protect", "Deletions", "Staging", "Agents", "Review"] {
        for key in keys(&schema["definitions"][table]) {
            assert!(page("docs/policy.md").contains(&format!("`{}.{key}`", table.to_lowercase())), "{key}");
            assert!(page("guard.toml.example").contains(&format!("\n{key} = ")), "{key}");
        }
    }
}

#[test]
fn every_page_is_listed_and_every_link_leads_somewhere() {
    let names = fs::read_dir(project_file("docs")).unwrap().map(|entry| entry.unwrap().file_name());
    let pages: Vec<_> = names.map(|name| format!("docs/{}", name.display())).collect();
    for path in &pages {
        assert!(page("README.md").contains(&format!("]({path})")), "{path}");
    }
    for path in pages.iter().map(String::as_str).chain(["README.md"]) {
        let text = page(path);
        let targets = text.split("](").skip(1).filter_map(|rest| rest.split([')', '#']).next());
        for target in targets.filter(|target| !target.is_empty() && !target.contains("://")) {
            assert!(project_file(path).with_file_name(target).exists(), "{path} links to {target}");
        }
    }
}
