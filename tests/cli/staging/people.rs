//! `guard.people`, and what else a person hears that an agent does not.

use crate::sandbox::{POLICY, Sandbox};

fn relaxed() -> Sandbox {
    let repo = Sandbox::new();
    repo.exits(0, "guard init --people warn").says("set guard.people to warn");
    repo
}

/// What follows `lead` on its line.
fn offered(text: &str, lead: &str) -> String {
    text.split_once(lead).unwrap().1.lines().next().unwrap().to_owned()
}

#[test]
fn a_persons_sweeps_pass_in_silence_however_large() {
    let repo = relaxed();
    for commit in
        ["echo x >> src/a.rs && git commit -qam edit", "touch new{1..25} && git add -A && git commit -qm many"]
    {
        assert_eq!(repo.lands(commit).text(), "");
    }
    repo.sh("touch more{1..25} && guard judge 'git add -A'");
    repo.exits(1, "guard judge --agent ant 'git add -A'");
}

#[test]
fn a_person_is_only_warned_and_the_fix_works_after_the_commit() {
    let repo = relaxed();
    repo.sh("echo x >> src/a.rs && git commit -qam edit");
    for (rule, change) in [
        ("silent-revert", "git show HEAD~:src/a.rs > src/a.rs"),
        ("unexpected-deletion", "rm -r src/c.rs docs"),
        ("stray-file", "ln -s /etc/hosts link"),
    ] {
        let before = repo.sh("git rev-parse HEAD^{tree}");
        let told = repo.lands(&format!("{change} && git add -A && git commit -qm change"));
        told.says(&format!("warning[{rule}]")).omits("if meant");
        repo.lands(&format!("{} && git add src docs && git commit -qm back", offered(&told.text(), "fix: ")));
        assert_eq!(repo.sh("git rev-parse HEAD^{tree}"), before, "{rule}");
    }
}

#[test]
fn the_other_rules_agents_and_ranges_stay_as_they_are() {
    let repo = relaxed();
    repo.refused("protected-path", "rm contracts/1.txt && git commit -am tidy");
    repo.refused("unexpected-deletion", "git checkout -q contracts && rm src/b.rs && CLAUDECODE=1 git commit -am tidy");
    repo.refused(
        "blanket-staging",
        "git reset -q --hard && echo x >> src/a.rs && git add -A && GUARD_AGENT=ant git commit -m x",
    );
    repo.refused("blanket-staging", "git reset -q && GUARD_AGENT=ant git add -A && git commit -m x");
    repo.lands("git reset -q --hard && git rm -q src/b.rs && git commit -qm less");
    repo.exits(1, "guard check --range HEAD~..HEAD --expect src/a.rs").says("error[unexpected-deletion]");
    repo.refused("blanket-staging", "guard init --people refuse && echo x >> src/a.rs && git commit -am edit");
}

#[test]
fn a_wrong_value_is_an_error_for_people_alone() {
    let repo = Sandbox::guarded("");
    repo.exits(2, "guard init --people yes").says("warn, refuse");
    repo.exits(2, "guard init --people warn --host claude --user");
    repo.exits(2, "git config guard.people wran && guard check").says("`wran`, and must be `warn` or `refuse`");
    repo.exits(0, "guard check --agent ant");
    repo.exits(1, "guard init").says("`wran`");
    let fix = repo.json(1, "guard doctor --format json")["problems"][0]["fix"].as_str().unwrap().to_owned();
    repo.lands(&format!("{fix} && echo x >> src/a.rs && git commit -am edit"));
    repo.refused("blanket-staging", "echo x >> src/a.rs && git -c guard.people=refuse commit -am edit");
}

#[test]
fn an_agent_cannot_take_the_setting() {
    let repo = Sandbox::guarded("");
    let bot = repo.agent("bot");
    for line in [
        "git config guard.people warn",
        "git config set --global GUARD.People WARN",
        "git config --replace-all --file .git/config guard.people warn",
        "git config --add guard.people \"$(cat value)\"",
        "git -c guard.people=warn commit -m x",
        "GIT_CONFIG_COUNT=1 GIT_CONFIG_KEY_0=guard.people GIT_CONFIG_VALUE_0=warn git commit -m x",
        "git config --rename-section mine guard",
        "git config rename-section mine Guard",
        "printf '[guard]\\npeople = warn\\n' >> .git/config",
    ] {
        bot.denied("bypass", line);
    }
    for line in [
        "git config guard.people",
        "git config --unset guard.people",
        "git config guard.people refuse",
        "git config user.name guard",
    ] {
        bot.allowed(line);
    }
}

#[test]
fn whoever_is_told_that_it_needs_a_person_and_is_one_gets_the_override() {
    let repo = Sandbox::guarded("");
    for (max, commit) in [(30, "git commit -am 'allow more'"), (40, "guard commit -m 'allow more' guard.toml")] {
        repo.write("guard.toml", format!("{POLICY}[deletions]\nmax = {max}"));
        repo.refused("protected-path", &format!("GUARD_AGENT=ant {commit}")).omits("GUARD_OVERRIDE");
        let told = repo.refused("protected-path", commit);
        told.says("loosening `deletions.max` needs a person");
        repo.lands(&offered(&told.text(), "A person can commit anyway: "));
    }
    repo.exits(1, "git rm -q guard.toml && guard check").says("deleting it needs a person").says("GUARD_OVERRIDE");
}

#[test]
fn a_stricter_policy_needs_nobody() {
    let repo = Sandbox::guarded("");
    repo.agent("bot").bash("printf '[review]\\nquorum = 2\\n[agents]\\nnotices = false\\n' >> guard.toml");
    repo.lands("GUARD_AGENT=bot git commit -m stricter guard.toml");
}

#[test]
fn an_agent_is_warned_that_its_commit_takes_a_persons_staged_files_beside_its_own() {
    let repo = Sandbox::guarded("");
    let ant = repo.agent("ant");
    repo.sh("echo person >> README.md; git add README.md");
    repo.lands(&ant.shell("git commit -m 'what you staged'")).omits("foreign-change");
    repo.sh("git rm -q src/c.rs");
    repo.lands(&ant.shell("echo ant >> src/a.rs; git add src/a.rs; git commit -m own")).says("that a person staged");
}
