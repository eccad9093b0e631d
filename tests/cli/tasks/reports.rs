//! An agent's own account, claim by claim.

use serde_json::{Value, json};

use super::{assert_fails_with, verdict};
use crate::sandbox::Sandbox;

#[track_caller]
fn says(repo: &Sandbox, expected: &str, report: &Value, arguments: &str) -> Value {
    repo.write("../report.json", report.to_string());
    verdict(repo, expected, "scope = ['.']", &format!("--report ../report.json {arguments}"))
}

fn changed(path: &str, lines: Option<[u32; 2]>) -> Value {
    json!({"status": "done", "changed": [{"path": path, "lines": lines}]})
}

#[test]
fn at_least_one_cited_line_must_have_changed() {
    let repo = Sandbox::new();
    repo.sh("sed -i.old -e '10s/.*/fixed/' -e '50,52d' src/a.rs && rm src/a.rs.old src/b.rs && seq 3 > src/new.rs");
    repo.sh("chmod +x README.md");
    let absolute = repo.dir.join("src/a.rs");
    for (path, lines, expected) in [
        ("src/a.rs", Some([10, 10]), "done"),
        ("./src/a.rs", Some([1, 10]), "done"),
        (absolute.to_str().unwrap(), Some([10, 30]), "done"),
        ("src/a.rs", Some([1, 9]), "false-claim"),
        ("src/a.rs", Some([11, 49]), "false-claim"),
        ("src/a.rs", Some([51, 52]), "done"),
        ("src/a.rs", Some([53, 900]), "false-claim"),
        ("src/b.rs", Some([7, 8]), "done"),
        ("src/new.rs", Some([3, 3]), "done"),
        ("src/new.rs", Some([4, 4]), "false-claim"),
        ("README.md", None, "done"),
        ("README.md", Some([1, 10]), "false-claim"),
        ("src/c.rs", None, "false-claim"),
        ("../elsewhere", None, "false-claim"),
    ] {
        says(&repo, expected, &changed(path, lines), "");
    }
}

#[test]
fn files_may_be_listed_as_strings_and_done_has_other_words() {
    let repo = Sandbox::new();
    repo.sh("echo more >> src/a.rs");
    says(&repo, "done", &json!({"status": "Completed", "changed": ["src/a.rs"]}), "");
    says(&repo, "false-claim", &json!({"status": "done", "changed": [{"path": "src/a.rs"}, "src/b.rs"]}), "");
}

#[test]
fn converted_line_endings_are_no_changed_lines() {
    let repo = Sandbox::new();
    repo.sh("git config core.autocrlf true && rm src/a.rs && git checkout src/a.rs && printf 'x\\r\\n' >> src/a.rs");
    says(&repo, "false-claim", &changed("src/a.rs", Some([1, 100])), "");
    says(&repo, "done", &changed("src/a.rs", Some([101, 101])), "");
}

#[test]
fn a_claim_with_nothing_changed_is_no_work() {
    says(&Sandbox::new(), "no-work", &changed("src/a.rs", None), "");
}

#[test]
fn a_cited_commit_is_new_on_this_branch_and_holds_the_work() {
    let repo = Sandbox::new();
    let (old, snapshot) = (repo.sh("git rev-parse HEAD"), repo.sh("guard snapshot"));
    let (base, exported) = (format!("--base {snapshot}"), repo.sh(&format!("guard snapshot --export {snapshot}")));
    let empty = repo.sh("git commit -q --allow-empty -m nothing && git rev-parse HEAD");
    let stray = repo.sh("git commit-tree -p HEAD -m elsewhere HEAD^{tree}");
    let real = repo.sh("echo x >> src/a.rs && git commit -qam work && git rev-parse --short HEAD");
    let cites = |commit: &str| json!({"status": "done", "commit": commit});
    says(&repo, "done", &cites(&real), &base);
    says(&repo, "done", &cites(&real), "");
    for (commit, fault) in [
        ("1a2b3c4", "is not the id"),
        ("HEAD", "is not the id"),
        (&stray, "not in the history"),
        (&exported, "not in the history"),
        (&old, "already has it"),
        (&empty, "holds none"),
    ] {
        assert_fails_with(&says(&repo, "false-claim", &cites(commit), &base), fault);
    }
    repo.sh("echo x >> src/b.rs");
    says(&repo, "false-claim", &cites(&real), "");
    says(&repo, "false-claim", &json!({"status": "done", "commit": real, "changed": [{"path": "src/b.rs"}]}), &base);
}

#[test]
fn each_kind_of_premise_is_tested() {
    let repo = Sandbox::new();
    repo.sh("git switch -qc other && git rm -q src/a.rs && git commit -qm gone && git switch -q main
        echo x >> src/a.rs && git commit -qam edit && ! git merge other
        printf '<<<<<<< ours\\n=======\\n>>>>>>> theirs\\n' > marked
        guard claim --agent other docs migrations/1.sql && guard claim --agent me README.md");
    for (kind, true_of, false_of) in [
        ("conflict", "src/a.rs", "src/b.rs"),
        ("conflict", "marked", "nowhere"),
        ("missing", "design.fig", "docs"),
        ("exists", "src/b.rs", "design.fig"),
        ("claimed", "docs/guide.md", "README.md"),
        ("claimed", "migrations", "src"),
    ] {
        let premises = [true_of, false_of].map(|path| json!({"kind": kind, "path": path}));
        says(&repo, "blocked", &json!({"status": "blocked", "because": premises[..1]}), "--agent me");
        says(&repo, "false-block", &json!({"status": "blocked", "because": premises}), "--agent me");
    }
    says(&repo, "blocked", &json!({"status": "blocked"}), "");
}
