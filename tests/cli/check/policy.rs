//! Which policy applies, and how it is read.

use crate::sandbox::{POLICY, Sandbox, project_file};

#[test]
fn a_change_cannot_loosen_its_own_check() {
    for loosen in [": > guard.toml", "rm guard.toml", "printf '[rules]\\nprotected-path = \"off\"' >> guard.toml"] {
        let repo = Sandbox::new();
        repo.sh(&format!("{loosen} && echo x >> contracts/1.txt && git add contracts"));
        assert_eq!(repo.flagged("protected-path", ""), ["contracts/1.txt"]);
        repo.sh("git add -A");
        assert_eq!(repo.flagged("protected-path", ""), ["contracts/1.txt", "guard.toml"]);
    }
}

#[test]
fn an_uncommitted_stricter_policy_applies_at_once() {
    let repo = Sandbox::new();
    repo.write("guard.toml", format!("{POLICY}[[protect]]\npaths = ['docs/']"));
    repo.sh("echo x | tee -a docs/guide.md contracts/1.txt && git add docs contracts");
    assert_eq!(repo.flagged("protected-path", ""), ["contracts/1.txt", "docs/guide.md"]);
}

#[test]
fn only_edits_that_add_protection_pass() {
    let repo = Sandbox::new();
    for (policy, code) in [
        (format!("# why\n{}", POLICY.replace('"', "'")), 0),
        (format!("{POLICY}[[protect]]\npaths = ['docs/']"), 0),
        (POLICY.replace("\"contracts/\"", "'contracts/', '*.pem'"), 0),
        (format!("{POLICY}[deletions]\nmax = 20"), 0),
        (format!("{POLICY}[deletions]\nmax = 21"), 1),
        (POLICY.replace("\"contracts/\"", "'contracts/', '!contracts/1.txt'"), 1),
        (POLICY.replace("\"add\"", "'add', 'delete'"), 1),
        (POLICY.replace("contracts/", "contract/"), 1),
    ] {
        repo.write("guard.toml", &policy);
        repo.sh("git add guard.toml");
        assert_eq!(repo.run("guard check").code, Some(code), "{policy}");
    }
}

#[test]
fn a_linked_worktree_without_a_policy_uses_the_main_ones() {
    let mut repo = Sandbox::new();
    repo.sh("git rm -q --cached guard.toml && git commit -qm untrack && git worktree add -q ../linked");
    repo.dir = repo.home.join("linked");
    repo.sh("echo x >> contracts/1.txt && git add contracts");
    assert_eq!(repo.flagged("protected-path", ""), ["contracts/1.txt"]);
}

#[test]
fn config_replaces_the_repositorys_policy() {
    let repo = Sandbox::new();
    repo.write("../own.toml", "[[protect]]\npaths = ['docs/']");
    repo.sh("echo broken >> guard.toml && echo x | tee -a docs/guide.md contracts/1.txt && git add -A");
    assert_eq!(repo.flagged("protected-path", "--config ../own.toml"), ["docs/guide.md"]);
}

#[test]
fn a_policy_means_the_same_however_an_editor_saved_it() {
    let utf16: Vec<_> = format!("\u{feff}{POLICY}").encode_utf16().flat_map(u16::to_le_bytes).collect();
    let repo = Sandbox::new();
    repo.sh("echo x >> contracts/1.txt && git add contracts");
    let texts =
        [POLICY.replace('\n', "\r\n"), format!("\u{feff}{POLICY}"), POLICY.replace("\"contracts/", "\"./contracts/")];
    for saved in texts.map(String::into_bytes).into_iter().chain([utf16]) {
        repo.write("../saved.toml", saved);
        assert_eq!(repo.flagged("protected-path", "--config ../saved.toml"), ["contracts/1.txt"]);
    }
}

#[test]
fn matching_follows_ignore_case_and_either_unicode_form() {
    let repo = Sandbox::with_policy("[[protect]]\npaths = ['caf\u{e9}/', '*.PEM']");
    repo.write("cafe\u{301}/menu", "x");
    repo.sh("echo x > key.pem && git add -A && git config core.ignoreCase false");
    assert_eq!(repo.flagged("protected-path", "").len(), 1);
    repo.sh("git config core.ignoreCase true");
    assert_eq!(repo.flagged("protected-path", "").len(), 2);
}

#[test]
fn the_example_policy_loads() {
    let repo = Sandbox::new();
    repo.sh("echo x > LICENSE && git add LICENSE");
    let config = format!("--config '{}'", project_file("guard.toml.example").display());
    assert_eq!(repo.flagged("protected-path", &config), ["LICENSE"]);
}

#[test]
fn braces_offer_choices() {
    let repo = Sandbox::with_policy("[[protect]]\npaths = ['{docs,src}/*.{md, txt}', '{{name}}/']");
    for (path, code) in [("docs/a.md", 1), ("src/a.txt", 1), ("{{name}}/a", 1), ("src/new.rs", 0), ("name/a", 0)] {
        repo.write(path, "x");
        repo.exits(code, &format!("git reset -q && git add '{path}' && guard check"));
    }
}

#[test]
fn an_absolute_pattern_is_an_error_that_can_be_mended() {
    let repo = Sandbox::new();
    let policy = |pattern: &str| repo.write("guard.toml", format!("{POLICY}[[protect]]\npaths = ['{pattern}']"));
    for pattern in [repo.dir.join("docs").to_str().unwrap(), "~/repo/docs/", "/Users/ann/repo/docs/"] {
        policy(pattern);
        repo.exits(2, "guard check").says("guard.toml:9").says("absolute path");
    }
    repo.sh("git commit -qam absolute");
    policy("/var/cache/");
    repo.exits(0, "guard check");
}
