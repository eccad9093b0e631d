//! Commands that run the project's hooks and tests, in the worktree or in a private checkout.

use super::DIRTY;
use crate::sandbox::Sandbox;

#[test]
fn a_plain_commit_does_not_start_a_tool_that_sets_others_edits_aside() {
    let repo = Sandbox::new();
    repo.write(".git/hooks/pre-commit", "#!/bin/sh\nnpx lint-staged\n");
    repo.sh("chmod +x .git/hooks/pre-commit && guard init && echo person > notes.txt");
    let (ant, bee) = (repo.agent("ant"), repo.agent("bee"));
    let commit = "git add src/a.rs && git commit -m ten";
    ant.change("src/a.rs", 10);
    ant.change("src/b.rs", 10);
    ant.allowed(commit);
    repo.sh("echo person >> README.md");
    ant.denied("loses-work", commit).says("lint-staged").says("    README.md").says("commit --mine -m ten");
    for line in ["git commit --amend --no-edit", "guard commit --mine -m ten", "git commit -m both README.md src/a.rs"]
    {
        ant.allowed(line);
    }
    repo.sh("git checkout README.md");
    bee.allowed("ls");
    ant.denied("loses-work", commit).says("other agents at work");
    bee.stop();
    ant.allowed(commit);
}

#[test]
fn a_command_in_a_private_checkout_reaches_only_linked_and_absolute_paths() {
    let repo = Sandbox::with_policy("[checkout]\nlink = ['data/']\n[[protect]]\npaths = ['data/raw']\n");
    repo.sh(&format!("{DIRTY} && mkdir -p data && echo x > data/raw && git add -f data && git commit -qm data data"));
    let allowed = [
        "guard try -- rm -rf src contracts",
        "guard try -- git reset --hard",
        "guard try --head -- sh -c 'git clean -fdx; rm -rf \"$d\" ../x'",
        "guard commit -m x --test 'git checkout . && rm -r src' src/a.rs",
        "guard land side --test 'git stash'",
    ];
    let caught = [
        "guard try -- rm -rf $PWD/src",
        "guard try -- rm -rf ~",
        "guard try -- git -C ~/repo reset --hard",
        "guard commit -m x --test 'cd ~/repo && git stash' src/a.rs",
        "guard land --all --dry-run --test 'rm -r ~/repo/src'",
    ];
    repo.sorts("--agent bot", "loses-work", &caught, &allowed);
    let linked = ["guard try -- rm data/raw", "cd src && guard try -- sh -c 'echo > ../data/raw'"];
    repo.sorts("--agent bot", "protected-path", &linked, &["guard try -- cp data/raw contracts/1.txt"]);
}

#[test]
fn the_command_of_a_run_or_a_review_is_judged_where_it_runs() {
    let repo = Sandbox::new();
    repo.sh(DIRTY);
    let caught = [
        "guard run -- git reset --hard",
        "guard run --timeout $limit --task $task -- sh -c 'git checkout .'",
        "cd ~ && guard run --agent other -C repo -- rm -r src",
        "guard review run --reviewer one src -- git stash",
    ];
    let allowed = [
        "guard run --task task.toml -- claude -p 'Never run git reset --hard'",
        "guard review run --reviewer one -- gemini",
        "guard review check --author-model gpt-5 -- rm src",
    ];
    repo.sorts("--agent bot", "loses-work", &caught, &allowed);
}

#[test]
fn an_agent_may_land_wherever_it_may_merge() {
    let mut repo = Sandbox::with_policy("[branches]\nprotect = ['main']\n[agents]\nverifiers = ['qa']\n");
    repo.sh("git worktree add -q ../wt");
    repo.sorts("--agent qa", "verifier", &["guard land wt"], &["guard land wt --dry-run", "guard try -- make"]);
    repo.dir = repo.home.join("wt");
    repo.sorts("--agent bot", "", &[], &["guard -C ../repo land wt"]);
}
