//! `guard claim` and `guard release`.

use crate::sandbox::{Sandbox, project_file};

#[test]
fn overlapping_claims_are_refused_whole() {
    let repo = Sandbox::new();
    repo.sh("guard claim --agent bee src/a.rs docs && git worktree add -q ../linked");
    for paths in ["src", "docs/guide.md", "README.md docs/new/", "-C ../linked/src a.rs"] {
        repo.exits(1, &format!("guard claim --agent ant {paths}")).says("bee");
    }
    repo.sh("guard claim --agent cat README.md src/a.rs.bak doc && guard claim --agent bee docs/guide.md");
    repo.exits(1, "git config core.ignoreCase true && guard claim --agent ant DOCS");
}

#[test]
fn a_claim_binds_everyone_else_at_commit_until_released_or_expired() {
    let repo = Sandbox::guarded("");
    repo.sh("guard claim --agent bee src && echo x | tee -a src/a.rs docs/guide.md");
    repo.refused("foreign-change", "git commit -m edit src/a.rs").says("bee holds a claim");
    repo.refused("foreign-change", "guard commit --agent ant -m edit src/a.rs");
    repo.refused("unexpected-change", "GUARD_AGENT=bee git commit -m edit docs/guide.md");
    repo.exits(0, "guard release --agent ant src && guard release --agent bee src/a.rs")
        .says("still under bee's claim on src");
    repo.lands("guard release --agent bee src && git commit -m edit src/a.rs");
    repo.lands("guard claim --agent bee docs --for 1ms && git commit -m edit docs/guide.md");
}

#[test]
fn of_many_who_claim_one_path_at_once_exactly_one_gets_it() {
    let repo = Sandbox::new();
    let race =
        "for n in $(seq 12); do (guard claim --agent $n own$n; guard claim --agent $n src) & done 2>/dev/null; wait";
    assert_eq!(repo.sh(race).matches("holds src").count(), 1);
    assert_eq!(repo.json(0, "guard status --format json")["claims"].as_array().unwrap().len(), 13);
}

#[test]
fn bad_claims_are_errors() {
    let repo = Sandbox::new();
    repo.exits(2, "guard claim src").says("GUARD_AGENT");
    for arguments in [".", "../elsewhere", "src --for 0s", "src --for soon", "src --for=-1h", "src --for 9999999d"] {
        repo.json(2, &format!("guard claim --agent ant --format json {arguments}"));
    }
}

#[test]
fn a_claim_ends_with_its_worktree() {
    for (fate, code) in [
        ("git worktree remove ../linked", 0),
        ("rm -r ../linked", 0),
        (
            "git worktree remove ../linked && git worktree add -q ../linked && guard -C ../linked claim --agent cat docs",
            0,
        ),
        ("git worktree move ../linked ../moved", 1),
        ("git worktree lock ../linked && rm -r ../linked", 1),
        ("guard claim --agent bee src && git worktree remove ../linked", 1),
    ] {
        let repo = Sandbox::new();
        repo.exits(
            1,
            "git worktree add -q ../linked && guard -C ../linked claim --agent bee src; guard claim --agent ant src",
        );
        repo.sh(fate);
        assert_eq!(repo.run("guard claim --agent ant src").code, Some(code), "{fate}");
    }
}

#[test]
fn a_stored_claim_without_a_worktree_outlives_them_all() {
    let repo = Sandbox::new();
    let sample = project_file("fixtures/formats/claims-1-worktree/claims.json");
    repo.sh("git worktree add -q ../linked && guard -C ../linked claim --agent bee docs");
    repo.exits(0, &format!("cp '{}' .git/guard/ && guard status", sample.display())).says("bee").says("cat");
    repo.exits(0, "git worktree remove ../linked && guard status").omits("bee").says("cat");
}
