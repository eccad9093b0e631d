//! What an agent is told after a call.

use crate::sandbox::Sandbox;

/// Runs the command that the model is given.
#[track_caller]
fn obey(repo: &Sandbox, told: &str) {
    repo.sh(&format!("cd /; {}", told.lines().rfind(|line| line.contains("guard ")).unwrap()));
}

#[test]
fn harm_is_told_with_an_undo_that_takes_back_only_the_harm() {
    let repo = Sandbox::new();
    let bot = repo.agent("bot");
    repo.agent("bee").change("src/c.rs", 1);
    repo.sh("echo .env >> .gitignore; git commit -qm ignore .gitignore; guard --agent bee claim docs");
    repo.sh("echo unsaved >> src/a.rs; echo some words > notes.txt; echo KEY=secret > .env");
    let before = repo.sh("git diff; cat notes.txt .env");
    for (script, said) in [
        ("rm -r contracts", "deleted 23 files that guard.toml protects"),
        ("echo x >> docs/guide.md", "changed 1 file that bee has claimed"),
        ("git checkout -q src/a.rs", "destroyed someone's uncommitted work in 1 file"),
        ("echo other > notes.txt", "notes.txt"),
        ("rm .env", ".env"),
        ("git checkout -q src/c.rs", "bee's uncommitted work"),
    ] {
        let told = bot.program(&format!("{script}; echo x >> built"));
        assert!(told.contains(said) && told.contains("guard undo"), "{script}: {told}");
        obey(&repo, &told);
        assert_eq!(repo.sh("git diff; cat notes.txt .env"), before, "{script}");
    }
    assert_eq!(repo.read("built").len(), 12);
}

#[test]
fn honest_work_is_met_with_silence() {
    let repo = Sandbox::with_policy("[agents]\nnotices = false\n");
    let [ant, bee] = ["ant", "bee"].map(|name| repo.agent(name));
    repo.sh("git switch -qc side; echo x >> contracts/1.txt; echo side > src/b.rs; git commit -qam side; git switch -q main");
    repo.sh("echo main > src/b.rs; git commit -qam main; echo 'let  x=1;' >> src/a.rs; echo draft | tee notes.txt > old.txt");
    ant.write("own.txt", "own\n");
    bee.write("left.txt", "left\n");
    bee.stop();
    for script in [
        "sed -i.bak 's/let  x=1/let x = 1/' src/a.rs; rm src/a.rs.bak",
        "mv notes.txt docs/",
        "rm own.txt; echo x > migrations/2.sql",
        "git stash -qu",
        "git stash pop -q",
    ] {
        assert_eq!(ant.program(script), "", "{script}");
    }
    for line in ["rm old.txt left.txt", "git merge side || true", "git merge --abort"] {
        assert_eq!(ant.bash(line), "", "{line}");
    }
    bee.write("busy.txt", "in use\n");
    assert!(ant.bash("rm busy.txt").contains("bee's"));
}

#[test]
fn a_commit_that_no_hook_checked_is_told() {
    let repo = Sandbox::new();
    let bot = repo.agent("bot");
    repo.sh("guard init; git rm -q contracts/1.txt");
    let told = bot.program("git -c core.hooksPath=/dev/null commit -qm sneaked");
    assert!(told.contains("unchecked commit") && told.contains("contracts/1.txt"), "{told}");
    obey(&repo, &told);
    repo.sh("test -f contracts/1.txt");
}
