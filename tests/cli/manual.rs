//! The manual's examples run as written, and its tables leave nothing out.

use std::collections::BTreeSet;
use std::fs;

use regex::Regex;
use serde_json::{Value, json};

use crate::sandbox::{Sandbox, project_file};

pub fn page(path: &str) -> String {
    fs::read_to_string(project_file(path)).unwrap()
}

/// Each fenced block after its language, of a page or, as `PAGE#Heading`, of its part from that heading on.
pub fn fenced(place: &str) -> Vec<(String, String)> {
    let (path, heading) = place.split_once('#').unwrap_or((place, ""));
    let page = page(path);
    let blocks = page.split_once(&format!("# {heading}")).unwrap().1.split("```").skip(1).step_by(2);
    blocks.map(|block| block.split_once('\n').unwrap()).map(|(language, body)| (language.into(), body.into())).collect()
}

pub fn blocks(place: &str, language: &str) -> Vec<String> {
    fenced(place).into_iter().filter(|(found, _)| found == language).map(|(_, body)| body).collect()
}

pub fn block(place: &str, language: &str) -> String {
    blocks(place, language).remove(0)
}

/// Runs each `$ ` line of a transcript, and compares what it prints.
pub fn play(repo: &Sandbox, transcript: &str) {
    for exchange in format!("\n{}", transcript.replace("/home/you", repo.home.to_str().unwrap())).split("\n$ ").skip(1)
    {
        let (command, printed) = exchange.split_once('\n').unwrap_or((exchange, ""));
        assert_eq!(without_commit_ids(&repo.run(command).text()), without_commit_ids(printed), "{command}");
    }
}

/// Commits get other ids in every run.
fn without_commit_ids(text: &str) -> String {
    Regex::new(r"\b[0-9a-f]{10}\b").unwrap().replace_all(text.trim_end(), "COMMIT").into_owned()
}

/// Plays the first transcript.
pub fn replay(repo: &Sandbox, place: &str) {
    play(repo, &block(place, "console"));
}

#[test]
fn the_readme_shows_guards_real_answer() {
    let repo = Sandbox::guarded("");
    assert!(repo.read("guard.toml").starts_with(&block("README.md", "toml")));
    replay(&repo, "README.md");
    assert_eq!(repo.sh("git status --short"), " M src/a.rs");
}

#[test]
fn the_readme_commits_one_of_two_agents_lines() {
    let repo = Sandbox::guarded("");
    repo.sh("echo '# Changes' > CHANGELOG.md; git add CHANGELOG.md; git commit -qm changelog");
    repo.agent("ant").bash("echo '- Cache' >> CHANGELOG.md");
    repo.agent("bee").bash("echo '- Retry' >> CHANGELOG.md");
    replay(&repo, "README.md#Two agents");
    assert_eq!(repo.sh("git show HEAD:CHANGELOG.md"), "# Changes\n- Retry");
    assert_eq!(repo.read("CHANGELOG.md"), "# Changes\n- Cache\n- Retry\n");
}

#[test]
fn the_readme_is_enough_to_commit_as_usual_and_take_a_prompt_back() {
    let repo = Sandbox::new();
    repo.sh("guard init --host claude --people warn");
    repo.lands("git add -A && git commit -m 'Set up guard'");
    repo.lands("echo mine >> src/b.rs && git commit -am mine");
    let agent = repo.unnamed_agent();
    agent.event("UserPromptSubmit", &json!({"prompt": "use the new client"}));
    agent.bash("echo client >> src/a.rs && git commit -qam client");
    agent.stop();
    repo.exits(0, &format!("echo later >> README.md; {}", block("README.md#Going back", "sh").replace(":42", ":101")))
        .says("use the new client");
    assert_eq!(repo.sh("git log -1 --format=%s; git status --short"), "mine\n M README.md");
}

#[test]
fn dropped_commits_come_back_as_shown() {
    let repo = Sandbox::new();
    let fixed = repo.sh("echo fix >> src/a.rs; git commit -qam 'Fix the login'; git rev-parse HEAD");
    repo.agent("bot").bash("git reset --hard HEAD~1");
    replay(&repo, "docs/recovery.md#An agent dropped");
    assert_eq!(repo.sh("git rev-parse HEAD; git status --short"), fixed);
}

#[test]
fn the_recipes_for_snapshots_and_for_erasing_run() {
    let repo = Sandbox::new();
    repo.agent("bot").bash("echo KEY=1 > .env; echo edit >> src/a.rs");
    repo.sh(&block("docs/recovery.md", "sh"));
    repo.sh(&block("docs/storage.md", "sh"));
    repo.exits(1, "grep -r KEY=1 .git");
}

#[test]
fn one_agents_changes_are_undone_as_shown() {
    let repo = Sandbox::new();
    repo.sh("echo .env >> .gitignore; git commit -qam ignore; echo KEY=1 > .env");
    let bot = repo.agent("bot");
    repo.agent("ann").change("src/a.rs", 1);
    let wanted = repo.read("src/a.rs");
    let call = bot.begin_line("python3 scripts/regen.py");
    repo.sh("head -n 50 src/a.rs > cut; mv cut src/a.rs; echo generated > .env");
    bot.end(&call);
    replay(&repo, "docs/recovery.md#Two agents");
    assert_eq!([repo.read("src/a.rs"), repo.read(".env")], [wanted, "KEY=1\n".to_owned()]);
}

#[test]
fn the_json_example_is_real() {
    replay(&Sandbox::new(), "docs/reference.md");
}

#[test]
fn the_sharing_and_override_examples_commit() {
    let repo = Sandbox::guarded("");
    repo.lands(&block("docs/sharing.md", "sh"));
    repo.lands(&format!("git rm -qr contracts && {} -m moved", block("docs/rules.md", "sh").trim()));
}

fn subcommands(help: &str) -> Vec<&str> {
    let lists = help
        .split("\n\n")
        .filter(|part| ["Commands:", "The ", "Other commands:"].iter().any(|it| part.starts_with(it)));
    let lines = lists.flat_map(|list| list.lines().skip(1));
    lines.filter_map(|line| line.split_whitespace().next()).filter(|name| *name != "help").collect()
}

/// The paths of the pages in `docs/`.
fn pages() -> Vec<String> {
    let names = fs::read_dir(project_file("docs")).unwrap().map(|entry| entry.unwrap().file_name());
    names.map(|name| format!("docs/{}", name.display())).collect()
}

#[test]
fn every_command_is_in_the_readme() {
    let (help, readme) = (Sandbox::empty().sh("guard --help"), page("README.md"));
    let commands = subcommands(&help);
    assert_eq!(commands[..2], ["check", "init"]);
    for command in commands {
        assert!(readme.contains(&format!("`{command}`")), "{command}");
    }
}

#[test]
fn every_flag_is_on_a_page_that_names_its_command() {
    let (sandbox, pages) = (Sandbox::empty(), pages().iter().map(|path| page(path)).collect::<Vec<_>>());
    let flags = |help: &str| -> BTreeSet<String> {
        let options = help.lines().map(str::trim_start).filter(|line| line.starts_with('-'));
        options.filter_map(|line| line.split([' ', '[']).find(|word| word.starts_with("--"))).map(Into::into).collect()
    };
    let global = flags(&sandbox.sh("guard -h"));
    let (mut commands, mut missing) = (vec!["guard".to_owned()], Vec::new());
    while let Some(command) = commands.pop() {
        let help = sandbox.sh(&format!("{command} -h"));
        commands.extend(subcommands(&help).iter().map(|name| format!("{command} {name}")));
        let is_own = |flag: &String| {
            if command == "guard" { flag != "--help" && flag != "--version" } else { !global.contains(flag) }
        };
        for flag in flags(&help).into_iter().filter(is_own) {
            let is_documented = pages.iter().any(|page| page.contains(&command) && page.contains(&flag));
            missing.extend((!is_documented).then(|| format!("{command} {flag}")));
        }
    }
    assert_eq!(missing, [""; 0]);
}

#[test]
fn each_folder_imports_only_those_below_it_in_the_architecture() {
    let page = page("docs/architecture.md");
    let rows = page.lines().skip_while(|line| !line.starts_with("|-")).skip(1).take_while(|line| !line.is_empty());
    let layers: Vec<_> = rows.map(|row| row.split('`').nth(1).unwrap().trim_end_matches('/')).collect();
    let source = project_file("src");
    let mut unread = vec![source.clone()];
    while let Some(path) = unread.pop() {
        if path.is_dir() {
            unread.extend(fs::read_dir(path).unwrap().map(|entry| entry.unwrap().path()));
            continue;
        }
        let folder = path.strip_prefix(&source).unwrap().iter().next().unwrap().to_str().unwrap();
        if folder == "main.rs" {
            continue;
        }
        let own = layers.iter().position(|layer| *layer == folder.trim_end_matches(".rs")).expect(folder);
        let text = fs::read_to_string(&path).unwrap();
        for import in text.split("crate::").skip(1) {
            let imports = import
                .strip_prefix('{')
                .map_or(vec![import], |list| list.split('}').take(1).flat_map(|it| it.split(", ")).collect());
            for name in imports
                .iter()
                .filter_map(|it| it.split(|letter: char| !letter.is_alphanumeric() && letter != '_').next())
            {
                assert!(layers[own..].contains(&name), "{} imports `crate::{name}`", path.display());
            }
        }
    }
}

#[test]
fn every_rule_and_policy_key_is_documented() {
    let schema: Value = serde_json::from_str(&Sandbox::empty().sh("guard generate schema policy")).unwrap();
    let keys = |table: &Value| table["properties"].as_object().unwrap().keys().cloned().collect::<Vec<_>>();
    for rule in keys(&schema["properties"]["rules"]) {
        assert!((page("docs/rules.md") + &page("docs/commands.md")).contains(&format!("`{rule}`")), "{rule}");
    }
    for table in ["Protect", "Branches", "Deletions", "Staging", "Agents", "Review", "History"] {
        for key in keys(&schema["definitions"][table]) {
            assert!(page("docs/policy.md").contains(&format!("`{}.{key}`", table.to_lowercase())), "{key}");
            assert!(page("guard.toml.example").contains(&format!("\n{key} = ")), "{key}");
        }
    }
}

#[test]
fn every_page_is_listed_and_every_link_leads_somewhere() {
    let pages = pages();
    for path in &pages {
        assert!(page("README.md").contains(&format!("]({path})")), "{path}");
    }
    for path in pages.iter().map(String::as_str).chain(["README.md"]) {
        let text = page(path);
        let links = text.split("](").skip(1).filter_map(|rest| rest.split(')').next());
        for link in links.filter(|link| !link.contains("://")) {
            let (file, anchor) = link.split_once('#').unwrap_or((link, ""));
            let target = if file.is_empty() { project_file(path) } else { project_file(path).with_file_name(file) };
            let has_heading = || {
                let text = fs::read_to_string(&target).unwrap().to_lowercase().replace(['`', '\'', ','], "");
                text.lines().any(|line| {
                    line.starts_with('#') && line.trim_start_matches(['#', ' ']).replace(' ', "-") == anchor
                })
            };
            assert!(target.exists() && (anchor.is_empty() || has_heading()), "{path} links to {link}");
        }
    }
}
