//! `guard land`.

mod merging;
mod moving;
mod removal;

use serde_json::Value;

use crate::sandbox::Sandbox;

impl Sandbox {
    /// A worktree beside the repository, with one commit.
    fn branch(&self, name: &str, script: &str) {
        self.sh(&format!(
            "git worktree add -q ../{name} && cd ../{name} && {script} && git add -A && git -c core.hooksPath=/dev/null commit -qm {name}"
        ));
    }

    #[track_caller]
    fn land(&self, code: i32, arguments: &str) -> Value {
        self.json(code, &format!("guard land --format json {arguments}"))
    }

    /// Each branch with `landed` or the reason why not, after checking that the target agrees.
    #[track_caller]
    fn outcomes(&self, arguments: &str) -> String {
        let outcome = self.run(&format!("guard land --format json {arguments}"));
        let report: Value = serde_json::from_str(&outcome.stdout).unwrap();
        let rows = report["branches"].as_array().unwrap_or_else(|| panic!("{report}"));
        assert_eq!(outcome.code, Some(rows.iter().any(|row| row["landed"] == false).into()), "{report}");
        let describe = |row: &Value| {
            let name = row["branch"].as_str().unwrap();
            let is_in = self.run(&format!("git merge-base --is-ancestor {name} main")).code == Some(0);
            assert_eq!(is_in, row["landed"] == true && !arguments.contains("--dry-run"), "{row}");
            format!("{name} {}", row["reason"].as_str().unwrap_or("landed"))
        };
        rows.iter().map(describe).collect::<Vec<_>>().join(", ")
    }
}

#[test]
fn the_manuals_example_is_real() {
    let repo = Sandbox::new();
    repo.write("test.sh", "test ! -e uses || grep -q greet lib || { echo greet is not defined; exit 1; }\n");
    repo.sh("echo greet > lib && echo '# Changes' > CHANGELOG.md && git add . && git commit -qm lib");
    for (name, work) in [("docs", "echo more >> README.md"), ("rename", "echo welcome > lib"), ("caller", "touch uses")]
    {
        repo.branch(name, &format!("{work} && echo '- {name}' >> CHANGELOG.md"));
    }
    crate::manual::replay(&repo, "docs/landing.md");
}
