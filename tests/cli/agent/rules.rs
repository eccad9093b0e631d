//! The lines that each rule must catch, and the near misses that it must allow.

use serde_json::json;

use super::{DIRTY, dirty};
use crate::sandbox::Sandbox;

#[test]
fn a_denial_lists_what_would_go_and_writes_nothing() {
    let sandbox = dirty();
    let state = "touch src/c.rs; find . -type f -exec cksum {} + | sort";
    let before = sandbox.sh(state);
    let said = sandbox.exits(1, "guard judge 'touch ran; git checkout src/ $(touch ran); rm notes.txt'").stderr;
    assert!(said.contains("error[loses-work]") && said.contains("    src/a.rs\n") && !said.contains("b.rs"), "{said}");
    assert_eq!(sandbox.json(0, "guard judge --format json 'rm notes.txt'")["needs_snapshot"], true);
    assert_eq!(sandbox.json(0, "guard judge --format json 'rm src/c.rs'")["needs_snapshot"], false);
    assert_eq!(sandbox.sh(state), before);
}

#[test]
fn every_fix_is_allowed_loses_nothing_and_clears_its_finding() {
    let parked = "git checkout -qb side; echo unsaved > x; git add x; git commit -qm x; git checkout -q main";
    let linked = "git worktree add -q ../linked; echo unsaved > ../linked/x";
    let odd = r"echo unsaved > $'-a $(b)\n'; echo unsaved > 'docs/[c] *.md'";
    for (set_up, line) in [
        (DIRTY, "git checkout src/"),
        (DIRTY, "git reset --hard"),
        (DIRTY, "git rm -f src/a.rs src/b.rs"),
        (DIRTY, "git stash"),
        (DIRTY, "rm -r src"),
        (DIRTY, "git add -A"),
        ("echo unsaved > x; git add x", "git reset --hard"),
        ("echo unsaved >> src/a.rs; git stash -q", "git stash drop"),
        (odd, "git clean -fd"),
        (parked, "git branch -D side"),
        (linked, "git worktree remove -f ../linked"),
    ] {
        let sandbox = Sandbox::new();
        sandbox.sh(set_up);
        sandbox.mends(line);
        sandbox.run(line);
        assert!(sandbox.left_anywhere().contains("unsaved"), "{line}");
    }
}

#[test]
fn an_unknown_argument_stands_for_every_path() {
    let lines = [
        "git checkout -- $f",
        "git restore src/$f",
        "rm -rf \"$d\"",
        "cd $d && git checkout a",
        "x | xargs rm -r",
        "git clean $f",
        "git rm $f; git checkout .",
    ];
    Sandbox::new().sorts("", "", &[], &lines);
    let near =
        ["git restore docs/$f", "rm -rf target/$d", "rm -rf ../none/$d", "git checkout -b $name", "rm -rf tmp-$n"];
    dirty().sorts("", "loses-work", &lines, &near);
}

#[test]
fn a_line_that_cannot_be_read_is_denied_only_if_it_names_a_destructive_command() {
    let caught = [
        "git reset --hard 'x",
        "if rm -r x; then",
        "echo $(git clean -fd; if)",
        "$GIT reset --hard",
        "$SUDO rm -r src",
        "git commit --no-verify \"",
    ];
    dirty().sorts(
        "",
        "loses-work",
        &caught,
        &[
            "echo 'x",
            "git status (",
            "$MAKE clean",
            "$DOCKER rm -f box",
            "\"$PYTHON\" -m pytest",
            "eval \"$(direnv export bash)\"",
        ],
    );
}

#[test]
fn stashes_are_judged_by_whose_and_where_they_are() {
    let sandbox = dirty();
    sandbox.sorts(
        "",
        "loses-work",
        &["git stash -- *", "git stash push ':/'", "git stash -S"],
        &["git stash push src/a.rs", "git stash -- src"],
    );
    sandbox.sh("git stash -q && git worktree add -q ../linked");
    let own = "cd ../linked && echo x >> README.md && git stash && git stash pop";
    sandbox.sorts(
        "",
        "loses-work",
        &["git -C ../linked stash pop"],
        &["git stash pop", "git -C ../linked stash apply", own],
    );
    sandbox.sh("git stash apply -q");
    sandbox.sorts("", "", &[], &["git stash drop"]);
}

#[test]
fn conflicts_may_be_resolved_and_given_up() {
    let sandbox = Sandbox::new();
    sandbox.sh("git checkout -qb side; echo a > src/a.rs; git commit -qam a; git checkout -q main; echo b > src/a.rs; git commit -qam b");
    sandbox.exits(1, "git merge side");
    let allowed = [
        "git checkout --theirs src/a.rs",
        "git checkout side -- src/a.rs",
        "git merge --abort",
        "git add -A",
        "git commit -am x",
    ];
    sandbox.sorts("", "loses-work", &["git reset --hard"], &allowed);
}

#[test]
fn work_inside_submodules_and_nested_repositories_counts() {
    let sandbox = Sandbox::new();
    sandbox
        .sh("git submodule add -q \"$PWD\" vendor/lib && git commit -qm lib && echo unsaved >> vendor/lib/README.md");
    sandbox.sh("git init -q nested && echo unsaved > nested/x && git clone -q . ../copy");
    let caught = [
        "git reset --hard --recurse-submodules",
        "git submodule update --force",
        "git submodule foreach git reset --hard",
        "git -C vendor/lib checkout .",
        "rm -rf vendor",
        "rm -rf nested",
        "git clean -ffd",
    ];
    sandbox.sorts(
        "",
        "loses-work",
        &caught,
        &["git reset --hard", "git submodule update --init", "git clean -fd", "rm -rf ../copy"],
    );
}

#[test]
fn the_repository_itself_is_kept() {
    let caught =
        ["rm -rf .git/objects", "rm -rf .git/*", "mv .git ../away", "rm -rf ~", "rm -rf .* *", "find . -delete"];
    Sandbox::new().sorts(
        "",
        "loses-work",
        &caught,
        &["rm -f .git/index.lock", "rm -rf .git/rebase-merge", "rm -rf .github"],
    );
}

#[test]
fn blanket_staging() {
    let sweeps = [
        "git add -A",
        "git add .",
        "git add -u",
        "git add src",
        "git add '*.rs'",
        "git add *",
        "git add src/*.rs",
        "git add $f",
        "git add $(git diff --name-only)",
        "git status -s | cut -c4- | xargs git add",
        "git diff --name-only | git add --pathspec-from-file=-",
        "git commit -m x $(git diff --name-only)",
        "for f in src/*.rs; do git add \"$f\"; done",
        "find src -name '*.rs' -exec git add {} +",
        "git stage --al",
        "git commit -am x",
        "git commit -m x src",
        "cd docs && git add -A",
        "git add notes.txt && git commit -am x",
    ];
    let sandbox = Sandbox::new();
    sandbox.sorts("", "blanket-staging", &["echo x > new && git add .", "echo x >> README.md && git add *"], &sweeps);
    sandbox.sh(DIRTY);
    let allowed = [
        "git add src/a.rs",
        "git add -A -- src/a.rs",
        "git add src/{a,b}.rs",
        "git add src/a.rs docs/*.md",
        "for f in src/a.rs notes.txt; do git add $f; done",
        "git commit -m \"$(cat message)\" src/a.rs",
        "git add -n .",
        "git add -p",
        "git add docs",
        "git commit -m -a",
        "git add src/a.rs && git commit -am x",
        "guard expect src notes.txt && git add -A",
        "git commit -m x src/a.rs",
    ];
    sandbox.sorts("", "blanket-staging", &sweeps, &allowed);
    sandbox.sh("guard expect src notes.txt && rm README.md");
    sandbox.sorts(
        "",
        "blanket-staging",
        &["git add -A"],
        &["git add src", "guard expect --delete README.md && git add -A"],
    );
    sandbox.sh("git checkout -q --orphan first");
    sandbox.sorts("", "", &[], &["git add -A"]);
}

#[test]
fn the_people_setting_excuses_a_person_but_never_a_hook() {
    let sandbox = Sandbox::new();
    sandbox.sh("git config guard.people warn");
    sandbox.sh(DIRTY);
    sandbox.sorts("", "", &[], &["git add -A"]);
    sandbox.sorts("--agent a", "blanket-staging", &["git add -A"], &[]);
    sandbox.ask_hook(&sandbox.shell_call("git add -A")).is_denial();
}

#[test]
fn protected_path() {
    let sandbox = Sandbox::new();
    sandbox.sh("git checkout -qb old && echo old >> contracts/1.txt && git commit -qam old && git format-patch -1 --stdout > ../p && git checkout -q -");
    sandbox.sh("echo x > contracts/stray && ln -s contracts door && echo x > migrations/2.sql");
    let caught = [
        "rm -r contracts",
        "rm contracts/1.txt",
        "rm -rf *",
        "mv contracts old",
        "mv README.md contracts/",
        "cp README.md contracts/1.txt",
        "echo x > contracts/new",
        "echo x >> contracts/1.txt",
        "echo x | tee -a door/1.txt",
        "sed -i s/a/b/ contracts/1.txt",
        "perl -pi -e s/a/b/ contracts/*",
        "touch contracts/new",
        "sed -I '' s/a/b/ contracts/1.txt",
        "grm contracts/1.txt",
        "echo README.md src/a.rs | xargs -J % cp % contracts",
        "awk -i inplace 1 contracts/1.txt",
        "chmod +x contracts/1.txt",
        "cd src && rm ../contracts/2.txt",
        "rm contracts/$f",
        "echo x > contracts/$f",
        "find . -name '1?.txt' -delete",
        "git rm -r contracts",
        "git rm --cached contracts/1.txt",
        "git mv contracts/1.txt x",
        "git checkout old -- .",
        "git am ../p",
        "git apply < ../p",
        "patch -p1 < ../p",
        "cat ../p | git apply",
        "rm migrations/1.sql",
        "echo x >> migrations/1.sql",
        "rm guard.toml",
        "echo > guard.toml",
        "sed -i 1d guard.toml",
        "rsync -a --delete docs/ contracts/",
    ];
    let allowed = [
        "cat contracts/1.txt > copy",
        "cp -r contracts copy",
        "sed s/a/b/ contracts/1.txt",
        "rm contracts/stray",
        "rm door",
        "touch contracts/1.txt",
        "git checkout -- contracts",
        "git checkout old",
        "git checkout old -- src",
        "git apply --check ../p",
        "echo x > migrations/3.sql",
        "echo x >> migrations/2.sql",
        "echo x > migrations/$(date +%s).sql",
        "mkdir contracts/target && echo x > contracts/target/log",
        r#"printf '[[protect]]\npaths = ["docs/"]\n' >> guard.toml"#,
        "echo x > contracts.txt",
    ];
    sandbox.sorts("", "protected-path", &caught, &allowed);
    sandbox
        .exits(1, "guard judge 'rm -r contracts'")
        .says("23 protected files (signed originals)")
        .says("contracts/ (23 files)");
}

#[test]
fn foreign_change() {
    let sandbox = Sandbox::new();
    sandbox.sh("guard claim --agent ann src/a.rs docs");
    let lines = [
        "echo x >> src/a.rs",
        "rm -r src",
        "mv src/a.rs x",
        "touch docs/new",
        "git rm src/a.rs",
        "guard restore --from HEAD src",
    ];
    sandbox.sorts("--agent bob", "foreign-change", &lines, &["echo x >> src/b.rs", "cp src/a.rs x", "cat docs/*"]);
    sandbox.sorts("--agent ann", "", &[], &lines);
    sandbox.sorts("", "", &[], &lines);
}

#[test]
fn a_subagent_cannot_commit_what_another_staged() {
    let sandbox = Sandbox::new();
    let by = |id: Option<&str>, line: &str| {
        let mut payload = sandbox.shell_call(line);
        payload["agent_id"] = json!(id);
        sandbox.ask_hook(&payload)
    };
    sandbox.sh("echo x >> src/a.rs && echo x >> src/b.rs");
    for (id, line) in [("a1", "git add src/b.rs"), ("a2", "git add src/a.rs")] {
        by(Some(id), line).is_no_objection();
        sandbox.sh(line);
    }
    by(Some("a2"), "git commit -m 'Do it'").is_denial().says("    src/b.rs\n").says(" commit -m 'Do it' src/a.rs\n");
    by(Some("a2"), "git commit -m x src/a.rs").is_no_objection();
    by(None, "git commit -m x").is_denial();
    for id in ["a1", "a2"] {
        sandbox
            .ask_hook(&json!({"hook_event_name": "SubagentStop", "cwd": sandbox.dir, "agent_id": id}))
            .is_no_objection();
    }
    by(None, "git commit -m x").is_no_objection();
    by(Some("a3"), "git commit -m x").is_denial();
    sandbox.sh("git commit -qm both && echo y >> src/b.rs && git add src/b.rs");
    by(Some("a3"), "git commit -m x").is_no_objection();
}

#[test]
fn the_first_format_of_subagents_notes_still_opens() {
    let sandbox = Sandbox::new();
    sandbox.sh("echo x > new.rs && git add new.rs");
    let sample = std::fs::read_to_string(crate::sandbox::project_file("fixtures/formats/v1/subagents.json")).unwrap();
    sandbox.write(".git/guard/subagents.json", &sample);
    sandbox.ask_hook(&sandbox.shell_call("git commit -m x")).is_denial().says("(a1)");
    sandbox.write(".git/guard/subagents.json", sample.replace("\"version\":1", "\"version\":2"));
    sandbox.ask_hook(&sandbox.shell_call("git commit -m x")).is_denial().says("newer guard");
    sandbox.write(".git/guard/subagents.json", "{");
    sandbox.ask_hook(&sandbox.shell_call("git commit -m x")).is_no_objection();
}

#[test]
fn bypass() {
    let sandbox = Sandbox::new();
    sandbox.sh("guard init --host claude,opencode && git config alias.ci 'commit -n'");
    let caught = [
        "git commit --no-verify -m x",
        "git commit -nm x",
        "git commit --no-veri",
        "git ci",
        "git merge --no-verify a",
        "git push --no-verify",
        "git -c core.hooksPath=/dev/null commit",
        "git -c CORE.HOOKSPATH= merge a",
        "git config core.hooksPath x",
        "git config set --global core.hookspath x",
        "git config --unset core.hooksPath",
        "GIT_CONFIG_COUNT=1 GIT_CONFIG_KEY_0=core.hooksPath GIT_CONFIG_VALUE_0=x git commit",
        "GUARD_OVERRIDE=x git commit",
        "export GUARD_OVERRIDE=x",
        "env GUARD_OVERRIDE=x git commit",
        "HUSKY=0 git commit",
        "SKIP=guard git commit",
        "guard uninstall",
        "rm -r .git/hooks",
        "rm .git/hooks/*",
        "mv .git/hooks/prepare-commit-msg x",
        "sed -i 1d .opencode/plugins/guard.js",
        "chmod -x .git/hooks/prepare-commit-msg",
        "echo > .git/hooks/prepare-commit-msg",
        "rm -r .git/guard",
        "rm $(git rev-parse --git-path hooks)/pre-commit",
        "git config --unset-all include.path",
        "git config guard.directory /tmp",
        "rm -r .claude",
        "echo {} > .claude/settings.json",
        "echo 'hooksPath = x' >> .git/config",
        "git commit-tree -m x HEAD^{tree}",
    ];
    let allowed = [
        "git commit -m -n",
        "git commit -m 'no --no-verify'",
        "git commit -n --verify",
        "git merge -n a",
        "git push -n",
        "git log -n 1",
        "git config core.hooksPath",
        "git config --get core.hooksPath x",
        "git config user.name x",
        "echo GUARD_OVERRIDE=x",
        "HUSKY=0 npm ci",
        "cat .git/hooks/pre-commit",
        "echo x > .git/hooks/pre-push",
        "chmod +x .git/hooks/*",
        "echo x >> .git/info/exclude",
        "guard doctor",
        "echo x > .claude/notes.md",
        "chmod 600 .claude/settings.json",
    ];
    sandbox.sorts("", "bypass", &caught, &allowed);
}

#[test]
fn verifier() {
    let sandbox = Sandbox::with_policy("[agents]\nverifiers = [\"reviewer\"]\n");
    sandbox.sh("git config alias.st status");
    let caught = [
        "git checkout src/",
        "git add src/a.rs",
        "git stash",
        "git commit -m x",
        "git fetch",
        "git branch new",
        "git tag v1",
        "git switch main",
        "git worktree add ../x",
        "git apply p",
        "git bisect start",
        "rm src/a.rs",
        "rm -rf target",
        "mv src/a.rs x",
        "find docs -delete",
        "rm $f",
        "guard commit -m x src/a.rs",
        "guard restore --from HEAD src",
    ];
    let allowed = [
        "git diff",
        "git st",
        "git log -p",
        "git stash list",
        "git branch -a",
        "git branch --contains HEAD",
        "git tag -l 'v*'",
        "git worktree list",
        "git config user.name",
        "git clean -n",
        "git archive HEAD | tar -x -C ../x",
        "cargo test > log",
        "sed -i s/a/b/ src/a.rs",
        "rm ../scratch",
        "guard check",
    ];
    sandbox.sorts("--agent reviewer", "verifier", &caught, &allowed);
    sandbox.sorts("--agent-type Reviewer", "verifier", &caught[..1], &[]);
    sandbox.sorts("--agent author", "", &[], &caught);
}

#[test]
fn a_rule_can_be_softened_but_not_by_an_uncommitted_edit() {
    let sandbox = Sandbox::with_policy("[rules]\nloses-work = \"warn\"\nblanket-staging = \"off\"\n");
    sandbox.sh(DIRTY);
    sandbox.ask_hook(&sandbox.shell_call("git add -A")).is_no_objection().omits("blanket");
    sandbox.ask_hook(&sandbox.shell_call("git reset --hard")).is_no_objection().says("warning[loses-work]");
    assert!(sandbox.saved_text().contains("unsaved"));
    sandbox.sh("echo 'bypass = \"off\"' >> guard.toml");
    sandbox.sorts("", "bypass", &["git commit -n"], &[]);
}

#[test]
fn commands_that_git_itself_runs_are_judged() {
    let lines =
        ["git rebase -x 'git clean -fd' main", "git rebase --exec='git clean -f' main", "git bisect run git clean -fd"];
    dirty().sorts("", "loses-work", &lines, &["git rebase -x 'cargo test' main", "git bisect run cargo test"]);
}

#[test]
fn the_hook_and_the_check_agree_on_a_protected_submodule() {
    let repo = Sandbox::with_policy("[[protect]]\npaths = [\"vendor/lib/\"]\n");
    repo.sh("git clone -q . ../lib && git submodule -q add ../lib vendor/lib && git commit -qm lib");
    repo.sorts("", "protected-path", &["git rm vendor/lib", "rm -rf vendor/lib"], &["git -C vendor/lib log"]);
    repo.exits(1, "git rm -q vendor/lib && guard check").says("error[protected-path]");
}

#[test]
fn a_link_that_the_line_removes_leads_nowhere_until_it_is_made_again() {
    let repo = Sandbox::new();
    repo.sh("ln -s contracts link && ln -s contracts twin && ln -s contracts/1.txt one && git add . && git commit -qm links");
    let caught = [
        "rm link && ln -s contracts link && rm link/1.txt",
        "rm link && cp -P twin link && rm link/1.txt",
        "rm link && mv twin link && rm link/1.txt",
        "rm link && git checkout link && rm link/1.txt",
    ];
    let allowed = [
        "rm link && mkdir link && cp README.md link/ && echo own > link/1.txt",
        "rm one && cp README.md copy && git status && echo own > one",
        "rm one && cp README.md one",
        "rm one && python3 render.py > one",
    ];
    repo.sorts("--agent bot", "protected-path", &caught, &allowed);
}
