//! Branches, here and on a remote, and the worktrees that share them.

use serde_json::json;

use crate::sandbox::{Sandbox, project_file};

const TOPIC: &str =
    "git switch -qc topic && echo unique > topic.txt && git add topic.txt && git commit -qm t && git switch -q main";
const REMOTE: &str = "git clone -q --bare . ../origin.git && git remote add origin ../origin.git && git fetch -q origin && git branch -qu origin/main";

#[test]
fn a_branch_is_not_moved_off_commits_that_are_nowhere_else() {
    let lines = [
        "git branch -f topic main",
        "git branch -M topic",
        "git branch -C topic",
        "git checkout -B topic",
        "git switch -C topic",
        "git update-ref refs/heads/topic main",
        "git update-ref refs/heads/topic 0000000000000000000000000000000000000000",
        "echo delete refs/heads/topic | git update-ref --stdin",
        "git refs delete refs/heads/topic",
        "git worktree add -B topic ../wt main",
        "git fetch . +main:topic",
        "git push -f . main:topic",
        "git push . :topic",
        "git branch -f topic \"$(cat id)\"",
    ];
    let sandbox = Sandbox::new();
    sandbox.sh(TOPIC);
    let near = [
        "git branch topic main",
        "git branch -f topic topic",
        "git branch -m topic renamed",
        "git branch -M topic renamed",
        "git branch kept topic && git branch -f topic main",
        "git checkout -B other topic",
        "git fetch . main:topic",
        "git merge --squash topic && git commit -m x && git branch -D topic",
    ];
    sandbox.sorts("", "loses-work", &lines, &near);
    sandbox.sorts("", "loses-work", &["git merge --squash topic && git branch -D topic"], &[]);
    sandbox.mends(lines[0]);
    sandbox.sorts("", "", &[], &lines);
}

#[test]
fn a_tag_is_not_deleted_with_the_only_copy_of_its_commits() {
    let sandbox = Sandbox::new();
    let lines = ["git tag -d v1", "git tag -f v1", "git tag | xargs git tag -d"];
    sandbox.sh(&format!("{TOPIC} && git tag -am one v1 topic"));
    sandbox.sorts("", "", &[], &lines);
    sandbox.sh("git branch -qD topic");
    sandbox.sorts("", "loses-work", &lines, &["git tag -fam again v1 v1"]);
    sandbox.mends(lines[0]);
}

#[test]
fn a_branch_may_go_once_its_changes_are_in_another() {
    let edit = |line: u32, text: &str| {
        format!("sed -i.old '{line}s/.*/{text}/' src/a.rs && rm src/a.rs.old && git commit -qam {line}")
    };
    let work = format!(
        "git switch -qc work && {} && {} && git switch -q main && {}",
        edit(10, "one"),
        edit(50, "two"),
        edit(90, "main")
    );
    let squash = "git merge -q --squash work && git commit -qm squashed";
    for (landing, is_lost) in [
        (squash.to_owned(), false),
        (format!("{squash} && {}", edit(10, "edited again")), false),
        ("git cherry-pick main..work".to_owned(), false),
        ("git cherry-pick work".to_owned(), true),
        (format!("{} && {}", edit(10, " one"), edit(50, "two")), true),
        (format!("{squash} && git switch -q work && {} && git switch -q main", edit(30, "later")), true),
        (
            format!("git config merge.ours.driver true && echo '* merge=ours' > .gitattributes && {}", edit(70, "x")),
            true,
        ),
    ] {
        let sandbox = Sandbox::new();
        sandbox.sh(&format!("{work} && {landing}"));
        let objects = sandbox.sh("git count-objects");
        assert_eq!(sandbox.judged("", "git branch -D work").len(), usize::from(is_lost), "{landing}");
        assert_eq!(sandbox.sh("git count-objects"), objects);
    }
}

#[test]
fn a_forced_push_needs_a_lease() {
    let sandbox = Sandbox::new();
    sandbox.sh(REMOTE);
    let caught = [
        "git push -f",
        "git push --force origin main",
        "git push origin +main",
        "git push -uf origin HEAD",
        "git push origin main --force-with-lease --force",
        "git push --force-with-lease origin +main",
        "git -c remote.origin.push=+refs/heads/main:refs/heads/main push",
    ];
    let allowed = [
        "git push",
        "git push origin main",
        "git push --force-with-lease",
        "git push --force-with-lease=main:main origin main",
        "git push -fn origin main",
        "git push -f --no-force",
        "git push -o -f origin main",
        "git push --follow-tags",
    ];
    sandbox.sorts("", "loses-work", &caught, &allowed);
    sandbox.sorts("", "loses-work", &["git push -f origin \"$b\"", "git tag v1 && git push -f origin tag v1"], &[]);
    for line in ["git worktree add ../new && cd ../new && git push -f", "git switch -c new && git push -f"] {
        assert!(sandbox.advises("", line).contains("--force-if-includes"));
    }
    for (number, line) in caught.iter().enumerate() {
        sandbox.sh(&format!("git commit -q --amend -m {number}"));
        sandbox.runs_fix("", line);
        assert_eq!(sandbox.sh("git -C ../origin.git log -1 --format=%s"), number.to_string(), "{line}");
    }
    sandbox.sh("git clone -q ../origin.git ../peer && git -C ../peer commit -q --allow-empty -m peer && git -C ../peer push -q && git fetch -q");
    assert_ne!(sandbox.run(sandbox.judged("", "git push -f")[0]["fix"].as_str().unwrap()).code, Some(0));
    assert_eq!(sandbox.sh("git -C ../origin.git log -1 --format=%s"), "peer");
}

#[test]
fn a_lease_that_a_fetch_renews_does_not_drop_a_peers_commit() {
    let sandbox = Sandbox::new();
    sandbox.sh(&format!("{REMOTE} && git commit -q --amend -m reworded"));
    let leases = [
        "git push --force-with-lease",
        "git push --force-with-lease=main origin HEAD",
        "git push --force-with-lease origin $b",
    ];
    let safe = [
        "git push --force-with-lease --force-if-includes",
        "git fetch && git -c push.useForceIfIncludes=true push --force-with-lease",
        "git push --force-with-lease=main:$(cat id)",
        "git pull --rebase && git push --force-with-lease",
        "git rebase origin/main && git push --force-with-lease",
    ];
    let other_fetch = "git fetch origin other && git push --force-with-lease";
    sandbox.sorts(
        "",
        "loses-work",
        &["git fetch && git push --force-with-lease"],
        &[&leases[..], &safe, &[other_fetch]].concat(),
    );
    sandbox.sh("git clone -q ../origin.git ../peer && cd ../peer && echo x > x && git add x && git commit -qm peer && git push -q");
    sandbox.sh("git fetch -q");
    sandbox.sorts("", "loses-work", &leases, &safe);
    sandbox.sh("git reset -q --hard origin/main && git commit -q --amend -m again");
    sandbox.sorts("", "", &[], &leases);
}

#[test]
fn a_remote_branch_is_not_deleted_with_the_only_copy_of_its_commits() {
    let sandbox = Sandbox::new();
    sandbox.sh(&format!("{TOPIC} && git branch merged && git tag v1 && {REMOTE}"));
    let lines = [
        "git push origin --delete topic",
        "git push -qd origin topic",
        "git push origin :topic",
        "git push origin :refs/heads/topic",
    ];
    let both = ["git branch -D topic && git push origin :topic", "git push origin :topic && git branch -D topic"];
    sandbox.sorts("", "loses-work", &both, &lines);
    sandbox.sh("git branch -qD topic merged");
    sandbox.sorts(
        "",
        "loses-work",
        &lines,
        &["git push origin :merged", "git push -d origin v1", "git push -nd origin topic"],
    );
    sandbox.exits(1, "guard judge 'git push origin :topic'").says("going by the last fetch");
    sandbox.mends(lines[0]);
    sandbox.sh("git -C ../origin.git branch unseen main");
    sandbox.mends("git push origin :unseen");
}

#[test]
fn protected_branch() {
    let sandbox = Sandbox::with_policy("[branches]\nprotect = [\"main\", \"release/*\"]\n");
    sandbox.sh(&format!("git commit -q --allow-empty -m second && git branch release/1/rc && {TOPIC} && {REMOTE}"));
    let anywhere = [
        "git push origin HEAD:main",
        "git push origin topic:refs/heads/release/2",
        "git push origin --delete release/1/rc",
        "git push --all",
        "git push origin :",
        "git -c push.default=matching push",
        "git -c remote.origin.push=HEAD:main push",
        "git push . topic:main",
        "git branch -d release/1/rc",
        "git branch -m release/1/rc old",
        "git branch -f release/1/rc topic",
        "git update-ref refs/heads/main topic",
        "git switch main && git commit -m x",
    ];
    let on_main = [
        "git commit -m x",
        "git commit --amend",
        "guard commit -m x src/a.rs",
        "git cherry-pick topic",
        "git revert HEAD",
        "git reset HEAD~",
        "git reset --soft topic",
        "git rebase -i HEAD~",
        "git push",
        "git push origin HEAD",
        "git push origin $(git branch --show-current)",
    ];
    let allowed = [
        "git merge topic",
        "git merge --squash topic && git commit -m x",
        "git pull --rebase",
        "git rebase origin/main",
        "git reset",
        "git reset --hard",
        "git reset HEAD~ -- src/a.rs",
        "git fetch origin main:main",
        "git push origin topic",
        "git push origin main:topic",
        "git push --tags",
        "git push -n",
        "git branch release/3",
        "git switch -c work && git commit -m x && git push -u origin HEAD && git reset HEAD~",
        "git checkout work || git checkout -b work; git commit -m x",
    ];
    sandbox.sorts("--agent bot", "protected-branch", &[&anywhere[..], &on_main].concat(), &allowed);
    sandbox.sorts("", "", &[], &on_main);
    sandbox.sh("git switch -q topic && git branch -qu origin/main");
    let upstream = "git -c push.default=upstream push";
    sandbox.sorts(
        "--agent bot",
        "protected-branch",
        &[&anywhere[..], &[upstream]].concat(),
        &["git commit -m x", "git push", on_main[10]],
    );
    sandbox.sh("git config push.default upstream && git commit -q --amend -m reworded");
    sandbox.runs_fix("--agent bot", "git push origin +topic");
    assert_eq!(
        sandbox.sh("cd ../origin.git; git show -s --format=%s main; git show -s --format=%s topic"),
        "second\nreworded"
    );
    sandbox.runs_fix("--agent bot", anywhere[0]);
    sandbox.runs_fix("--agent bot", "git branch -f release/1/rc topic");
    sandbox.sh("git switch -q main && git config --unset push.default");
    sandbox.runs_fix("--agent bot", "git commit -m x");
    sandbox.sorts("--agent bot", "", &[], &["git commit -m x", "git push -u origin HEAD"]);
}

#[test]
fn an_agents_commit_on_a_protected_branch_is_refused() {
    let sandbox = Sandbox::with_policy("[branches]\nprotect = [\"refs/heads/main\"]\n");
    sandbox.sh(&format!("{TOPIC} && guard init && echo x >> src/a.rs"));
    sandbox.refused("protected-branch", "guard --agent bot commit -m x src/a.rs");
    sandbox.lands("GUARD_AGENT=bot git merge --no-ff topic");
    sandbox.lands("CLAUDECODE=1 git commit -m 'a bare marker' src/a.rs");
    sandbox.refused(
        "protected-branch",
        "echo y >> src/a.rs && export GUARD_AGENT=bot && git add src/a.rs && git commit -nm x",
    );
    sandbox.sh(sandbox.json(1, "guard --agent bot check --format json")["findings"][0]["fix"].as_str().unwrap());
    sandbox.lands("GUARD_AGENT=bot git commit -m x");
}

#[test]
fn the_list_of_protected_branches_may_only_grow_and_must_make_sense() {
    let sandbox = Sandbox::with_policy("[branches]\nprotect = [\"main\"]\n");
    let policy = sandbox.read("guard.toml");
    for (list, code) in
        [("\"main\", \"next\"", 0), ("\"next\"", 1), ("\"main\", \"release/\"", 2), ("\"main, next\"", 2)]
    {
        sandbox.write("guard.toml", policy.replace("\"main\"", list));
        sandbox.exits(code, "git add guard.toml && guard check");
    }
}

#[test]
fn wrong_worktree() {
    let mut sandbox = Sandbox::new();
    sandbox.sh("git worktree add -q ../wt && git worktree add -q ../peer && echo x >> README.md");
    let caught = [
        "echo x > ../repo/new",
        "cd ../repo && sed -i s/a/b/ src/a.rs",
        "rm ../peer/src/a.rs",
        "rm -rf ../peer",
        "cp src/a.rs ../repo/src/",
        "mv ../repo/src/a.rs x",
        "git -C ../repo add README.md",
        "git -C ../repo commit -m x",
        "git -C ../repo checkout src",
        "git -C ../peer clean -f",
        "git -C ../peer stash",
        "git -C ../repo switch -c x",
        "git -C ../repo cherry-pick wt",
        "git --work-tree=../repo --git-dir=../repo/.git rm src/a.rs",
        "guard -C ../repo commit -m x README.md",
    ];
    let allowed = [
        "echo x > new",
        "cp ../repo/README.md .",
        "git -C ../repo diff > ../patch",
        "git -C ../repo merge wt",
        "git -C ../repo merge --squash wt && git -C ../repo commit -m x",
        "git -C ../repo pull",
        "git -C ../repo fetch",
        "git -C ../repo branch x",
        "git -C ../repo worktree add .trees/x && echo x > ../repo/.trees/x/a",
        "git worktree remove ../peer",
        "echo x >> ../repo/.git/description",
        "guard -C ../repo expect README.md && git -C ../repo commit -m x README.md",
    ];
    sandbox.sorts("--agent bot", "", &[], &["echo x > ../wt/new"]);
    sandbox.dir = sandbox.home.join("wt");
    sandbox.sorts("--agent bot", "wrong-worktree", &caught, &allowed);
    sandbox.sorts("", "", &[], &caught[..3]);
    let write = sandbox.tool_call("Write", json!({"file_path": sandbox.home.join("repo/src/a.rs"), "content": ""}));
    let ask = |agent: &str, payload: &serde_json::Value| {
        sandbox.run_with_input(&format!("guard --agent {agent} hook"), payload.to_string())
    };
    ask("bot", &write).is_denial().says(&format!("{}/src/a.rs", sandbox.dir.display()));
    sandbox.advises("--agent bot", caught[0]);
    sandbox.sh("guard --agent bot -C ../repo expect src/a.rs");
    ask("bot", &write).is_no_objection();

    for line in ["git worktree add -q ../own", "git worktree add -q ../peer"] {
        ask("bot", &sandbox.shell_call(line)).is_no_objection();
        sandbox.run(line);
    }
    sandbox.sorts("--agent bot", "wrong-worktree", &["echo x > ../peer/new"], &["echo x > ../own/new"]);
    sandbox.sorts("--agent other", "wrong-worktree", &["echo x > ../own/new"], &[]);

    let sample = std::fs::read_to_string(project_file("fixtures/formats/commands-1/worktree-makers.json")).unwrap();
    sandbox
        .write("../repo/.git/guard/worktree-makers.json", sample.replace("/home/you", sandbox.home.to_str().unwrap()));
    sandbox.sorts("--agent ant", "wrong-worktree", &["echo x > ../peer/new"], &[]);
    sandbox.sh("TZ=UTC touch -t 202601020304.06 ../repo/.git/worktrees/peer/commondir");
    sandbox.sorts("--agent ant", "", &[], &["echo x > ../peer/new"]);
}
