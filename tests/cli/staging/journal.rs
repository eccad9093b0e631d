//! Intent, as learnt from plain git.

use crate::sandbox::Sandbox;

#[test]
fn every_sweep_is_refused_and_quoted() {
    let repo = Sandbox::guarded("");
    repo.sh("git config alias.everything 'add -A' && git config alias.scripted '!git add .' && echo x | tee -a src/a.rs src/b.rs");
    for (sweep, quoted) in [
        ("git add -A", "git add -A"),
        ("git add --al", "git add --al"),
        ("git add -vu", "git add -vu"),
        ("git stage .", "git stage ."),
        ("git add src/", "git add src/"),
        ("git add '*.rs'", "git add '*.rs'"),
        ("git add ':!docs'", "git add ':!docs'"),
        ("git -C docs add :/", "git add :/"),
        ("(cd src && git add .)", "git add ."),
        ("git add \"$PWD\"", "git add /"),
        ("git everything", "git add -A"),
        ("git scripted", "git add ."),
        ("git add -A && git status && git diff && git add -p < /dev/null", "git add -A"),
        ("git add -A && git stash && git stash pop --index", "git add -A"),
    ] {
        repo.refused("blanket-staging", &format!("{sweep} && git commit -m edit")).says(&format!("`{quoted}"));
        repo.sh("git reset -q");
    }
    for commit in ["-am edit", "-m edit --all", "-m edit src", "-m edit -i .", "-nam edit"] {
        repo.refused("blanket-staging", &format!("git commit {commit}")).says("`git commit");
    }
}

#[test]
fn every_way_of_naming_passes_in_silence() {
    let repo = Sandbox::guarded("[staging]\nmax_unnamed = 0");
    repo.sh("git rm -q README.md && git commit -qm first && mkdir -p app/app && touch app/app/x app/y 'src/[id].rs'");
    for work in [
        "git add app/app/x app/y 'src/[id].rs' && git commit",
        "git add src/a.rs && git commit",
        "git add -A -- src/a.rs && git commit",
        "cd docs && git add ../src/a.rs && git commit",
        "git -C src add ./a.rs && git commit",
        "git add \"$PWD/src/a.rs\" && git commit",
        "git add ':(top,literal)src/a.rs' && git commit",
        "echo src/a.rs > ../list && git add --pathspec-from-file ../list && git commit",
        "yes | git add -p > /dev/null && git commit",
        "cd src && yes | git add -p a.rs > /dev/null && git commit",
        "yes | git commit > /dev/null -p",
        "git commit src/a.rs",
        "cd src && git commit a.rs",
        "git add src/a.rs && git add -A && git commit -a",
        "git add -A && git reset -q && git add src/a.rs && git commit",
        "git add src/a.rs && git commit --amend",
        "git rm -q src/c.rs && git stash -q && git stash pop -q --index && git commit",
        "rm src/b.rs && git add src/b.rs && git commit",
        "git rm -qr --cached docs && git commit",
        "git mv app library && git commit",
        "git mv library/y library/app src && git commit",
        "rm src/y && git commit src/y",
    ] {
        assert_eq!(repo.lands(&format!("echo $RANDOM >> src/a.rs; {work} -qm work")).stderr, "", "{work}");
    }
}

#[test]
fn naming_one_path_does_not_vouch_for_its_neighbours() {
    let repo = Sandbox::guarded("");
    repo.sh("echo x >> src/a.rs && rm src/b.rs && git add -A && git mv README.md src && git rm -q src/c.rs");
    assert_eq!(repo.flagged("blanket-staging", ""), ["src/a.rs", "src/b.rs"]);
    assert_eq!(repo.flagged("unexpected-deletion", ""), ["src/b.rs"]);
}

#[test]
fn a_name_vouches_only_for_the_content_that_it_staged() {
    let repo = Sandbox::guarded("");
    repo.refused(
        "blanket-staging",
        "echo 1 >> src/a.rs && git add src/a.rs && echo 2 >> src/a.rs && git commit -am edit",
    );
    repo.sh("git reset -q --hard && git rm -q src/b.rs && git reset -q --hard");
    repo.refused("unexpected-deletion", "rm src/b.rs && git add -A && git commit -m tidy");
}

#[test]
fn plumbing_and_streams_name_nothing() {
    let repo = Sandbox::guarded("");
    for removal in [
        "git update-index --force-remove src/b.rs",
        "echo src/b.rs | git rm -q --pathspec-from-file=-",
        "git rm -q '*/b.rs'",
    ] {
        repo.refused("unexpected-deletion", &format!("{removal} && git commit -m tidy"));
        repo.sh("git reset -q --hard");
    }
}

#[test]
fn naming_is_not_enough_above_the_maximum_or_when_strict() {
    for policy in ["[deletions]\nmax = 2", "[deletions]\nstrict = true"] {
        let repo = Sandbox::guarded(policy);
        let refusal = repo.refused("unexpected-deletion", "git rm -qr src && git commit -m tidy");
        repo.lands(&format!("{} && git commit -m tidy", refusal.stderr.split("if meant: ").nth(1).unwrap().trim()));
    }
    Sandbox::guarded("[deletions]\nmax = 3").lands("git rm -qr src && git commit -m tidy");
}

#[test]
fn a_policy_with_a_retired_key_opens_and_excuses_no_sweep() {
    let repo = Sandbox::guarded("[staging]\nagents_only = true");
    repo.refused("blanket-staging", "git config guard.agentsOnly true && echo x >> src/a.rs && git commit -am edit");
    repo.lands("git commit -m edit src/a.rs");
}

#[test]
fn a_declaration_is_one_agents_in_one_worktree_for_one_commit() {
    let repo = Sandbox::guarded("");
    repo.sh("git worktree add -q ../linked && guard expect --agent ant src && guard expect --agent ant --delete docs");
    let sweep = "echo $RANDOM >> src/a.rs && rm -rf docs && git commit -am edit";
    repo.refused("blanket-staging", &format!("export GUARD_AGENT=bee; {sweep}"));
    repo.exits(1, &format!("export GUARD_AGENT=ant; cd ../linked; {sweep}"));
    repo.lands(&format!("export GUARD_AGENT=ant; {sweep}"));
    repo.refused("blanket-staging", &format!("export GUARD_AGENT=ant; {sweep}"));
    repo.refused("blanket-staging", &format!("guard expect src && guard expect --clear && {sweep}"));
}

#[test]
fn the_first_to_stage_a_path_owns_it_unless_it_swept() {
    let repo = Sandbox::guarded("");
    repo.sh("echo x >> src/b.rs && GUARD_AGENT=bee git add src/b.rs && echo x >> src/a.rs && GUARD_AGENT=ant git add src/a.rs src/b.rs");
    assert_eq!(repo.flagged("foreign-change", "--agent ant"), ["src/b.rs"]);
    assert_eq!(repo.flagged("foreign-change", ""), ["src/a.rs", "src/b.rs"]);
    repo.refused("foreign-change", "GUARD_AGENT=ant git commit -m both").says("bee staged").says("guard commit");
    repo.lands("GUARD_AGENT=ant git commit -m own src/a.rs");
    repo.lands("export GUARD_AGENT=ant; guard expect src/b.rs && git commit -m adopted");
    repo.sh("echo y >> src/a.rs && GUARD_AGENT=bee git add -A");
    repo.lands("export GUARD_AGENT=ant; echo y >> src/c.rs && git add src/a.rs src/c.rs && git commit -m own");
}

#[test]
fn only_its_maker_or_a_person_amends_an_agents_commit() {
    let repo = Sandbox::guarded("");
    repo.sh("echo x >> src/b.rs && guard commit --agent bee -m 'By bee' src/b.rs");
    repo.refused("foreign-change", "GUARD_AGENT=ant git commit --am -m taken").says("By bee");
    repo.lands("GUARD_AGENT=bee git commit --amend -m reworded");
    repo.refused("foreign-change", "GUARD_AGENT=ant git commit --amend -m taken");
    repo.lands("git commit --amend -m 'by a person'");
}

#[test]
fn a_formatter_changes_neither_owner_nor_intent() {
    let repo = Sandbox::new();
    repo.hook(
        "pre-commit",
        "for file in $(git diff --cached --name-only); do echo formatted >> $file; git add $file; done",
    );
    repo.sh("guard init");
    repo.lands("echo x >> src/a.rs && git add src/a.rs && git commit -m named");
    repo.lands("echo x >> src/b.rs && git commit -m named src/b.rs && git reset -q");
    // The formatter alone, as under a manager that keeps the pre-commit slot.
    repo.hook(
        "pre-commit",
        "for file in $(git diff --cached --name-only); do echo formatted >> $file; git add $file; done",
    );
    repo.refused("blanket-staging", "echo x >> src/a.rs && git add -A && git commit -m swept");
    repo.refused(
        "foreign-change",
        "git reset -q && GUARD_AGENT=bee git add src/a.rs && GUARD_AGENT=ant git commit -m taken",
    );
    repo.hook("pre-commit", "echo formatted >> src/a.rs; git add -u");
    repo.lands("GUARD_AGENT=bee git commit -m own");
}

#[test]
fn status_shows_who_staged_what_and_how() {
    let repo = Sandbox::guarded("");
    repo.sh("echo x >> src/a.rs && GUARD_AGENT=ant git add src/a.rs && rm src/b.rs && GUARD_AGENT=bee git add -u");
    repo.sh("rm README.md && guard claim --agent ant docs --for 30m && guard expect --agent bee --delete src/b.rs");
    let status = repo.exits(0, "guard status");
    status
        .says("Staged by name, by ant\n  modified  src/a.rs")
        .says("Swept in by bee, with `git add -u`\n  deleted   src/b.rs");
    status.says("docs: ant, for another").says("bee may delete src/b.rs").says("missing from disk\n  README.md");
    let report = repo.json(0, "guard status --format json");
    assert_eq!((&report["staged"][1]["how"], &report["missing"][0]), (&"swept".into(), &"README.md".into()));
}
