//! `guard claim` and `guard release`.

use crate::sandbox::Sandbox;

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
