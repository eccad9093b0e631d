//! `guard judge` and `guard hook`.

mod accidents;
mod bad_input;
mod branches;
mod checkouts;
mod fixes;
mod hosts;
mod losses;
mod manual;
mod owners;
mod reading;
mod rules;
mod saving;
mod truth;
mod unusual;

use serde_json::{Value, json};

use crate::sandbox::{Outcome, Sandbox, project_file};

const DIRTY: &str = "echo unsaved >> src/a.rs && echo staged >> src/b.rs && git add src/b.rs && echo draft > notes.txt";

fn dirty() -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.sh(DIRTY);
    sandbox
}

/// The lines of a file in `fixtures/commands`.
fn listed(name: &str) -> Vec<String> {
    let text =
        std::fs::read_to_string(project_file(&format!("fixtures/commands/{name}.txt"))).unwrap().replace("⏎\n", "⏎");
    text.lines().filter(|line| !line.starts_with('#')).map(|line| line.replace('⏎', "\n")).collect()
}

impl Sandbox {
    fn ask_hook(&self, payload: &Value) -> Outcome {
        self.run_with_input("guard hook", payload.to_string())
    }

    /// A payload of Claude Code.
    fn tool_call(&self, tool: &str, input: Value) -> Value {
        let mut payload =
            json!({"hook_event_name": "PreToolUse", "session_id": "s1", "cwd": self.dir, "tool_name": tool});
        payload["tool_input"] = input;
        payload
    }

    fn shell_call(&self, line: &str) -> Value {
        self.tool_call("Bash", json!({"command": line}))
    }

    /// The findings for a line. `options` go to `guard judge`.
    #[track_caller]
    fn judged(&self, options: &str, line: &str) -> Vec<Value> {
        let outcome = self.run_with_input(&format!("guard judge --format json {options} -"), line);
        let report: Value = serde_json::from_str(&outcome.stdout).unwrap();
        let findings = report["findings"].as_array().unwrap_or_else(|| panic!("`{line}`: {report}")).clone();
        assert_eq!(outcome.code, Some(findings.iter().any(|finding| finding["severity"] == "error").into()));
        findings
    }

    /// Runs the fixes of a line's denial from another directory, once the hook has allowed them, and returns them.
    #[track_caller]
    fn runs_fix(&self, options: &str, line: &str) -> String {
        let findings = self.judged(options, line);
        assert!(!findings.is_empty(), "`{line}` is allowed");
        let fixes: Vec<_> = findings.iter().map(|finding| finding["fix"].as_str().unwrap()).collect();
        assert!(!fixes.contains(&""), "`{line}` has no fix");
        let fix = format!("cd ~/bin && {}", fixes.join(" && "));
        self.run_with_input(&format!("guard {options} hook"), self.shell_call(&fix).to_string()).is_no_objection();
        self.sh(&fix);
        fix
    }

    /// Asserts that a line is denied with advice, and no command is offered as a fix. Returns the advice.
    #[track_caller]
    fn advises(&self, options: &str, line: &str) -> String {
        let findings = self.judged(options, line);
        assert!(!findings.is_empty() && findings.iter().all(|finding| finding["fix"] == ""), "`{line}`: {findings:?}");
        findings[0]["hint"].as_str().unwrap().to_owned()
    }

    /// All that the history holds of files that are not ignored, as patches.
    fn saved_text(&self) -> String {
        self.run("guard history --all --patch --limit 0").stdout
    }

    /// The text of the files on disk, in git and in each snapshot. It leaves the worktree as the oldest snapshot has it.
    fn left_anywhere(&self) -> String {
        let files = "grep -rhI '' --exclude-dir=.git .";
        let snapshots = format!(
            "for id in $(guard snapshot --list | cut -d' ' -f1); do guard restore --from $id; {files}; guard restore --staged --from $id; {files}; done"
        );
        self.run(&format!("set +e; git log -p -m --all --reflog; git diff --cached; {files}; {snapshots}")).stdout
    }

    /// Like [`runs_fix`](Self::runs_fix), and asserts that the line is then allowed.
    #[track_caller]
    fn mends(&self, line: &str) -> String {
        let fix = self.runs_fix("", line);
        assert_eq!(self.judged("", line), [] as [Value; 0], "`{line}` after `{fix}`");
        fix
    }

    /// Asserts that `rule` denies each of `caught`, and that nothing objects to any of `allowed`.
    #[track_caller]
    fn sorts(&self, options: &str, rule: &str, caught: &[&str], allowed: &[&str]) {
        let is_caught = |line: &&&str| self.judged(options, line).iter().any(|finding| finding["rule"] == rule);
        let missed: Vec<_> = caught.iter().filter(|line| !is_caught(line)).collect();
        let alarms: Vec<_> = allowed.iter().filter(|line| !self.judged(options, line).is_empty()).collect();
        assert!(missed.is_empty() && alarms.is_empty(), "missed: {missed:#?}\nfalse alarms: {alarms:#?}");
    }
}

impl Outcome {
    #[track_caller]
    fn is_denial(&self) -> &Self {
        assert!(self.code == Some(2) && self.stdout.is_empty() && !self.stderr.is_empty(), "{self:?}");
        self
    }

    #[track_caller]
    fn is_no_objection(&self) -> &Self {
        assert!(self.code == Some(0) && self.stdout == "{}\n", "{self:?}");
        self
    }
}
