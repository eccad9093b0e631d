//! `guard check` without hooks: what the repository alone shows.

mod bad_input;
mod fixes;
mod fixes_at_random;
mod index;
mod manual;
mod output;
mod policy;
mod properties;
mod range;
mod repositories;
mod rules;

use serde_json::Value;

use crate::sandbox::Sandbox;

pub const ACCIDENT: &str = "rm -r contracts && echo more >> src/a.rs && git add -A";

impl Sandbox {
    /// The findings of `guard check` with these arguments, which must end with `code`.
    #[track_caller]
    pub fn findings(&self, code: i32, arguments: &str) -> Vec<Value> {
        self.json(code, &format!("guard check --format json {arguments}"))["findings"].as_array().unwrap().clone()
    }

    #[track_caller]
    pub fn passes(&self, arguments: &str) {
        assert_eq!(self.findings(0, arguments), [] as [Value; 0]);
    }

    /// The sorted paths that a refusal names under `rule`.
    #[track_caller]
    pub fn flagged(&self, rule: &str, arguments: &str) -> Vec<String> {
        let findings = self.findings(1, arguments);
        let of_rule = findings.iter().filter(|finding| finding["rule"] == rule);
        let paths = of_rule.flat_map(|finding| finding["paths"].as_array().unwrap());
        let mut paths: Vec<_> = paths.map(|path| path.as_str().unwrap().to_owned()).collect();
        paths.sort();
        paths
    }

    /// Runs every fix that a refusal prints, last first and from outside the repository.
    #[track_caller]
    pub fn apply_fixes(&self, arguments: &str) {
        for finding in self.findings(1, arguments).iter().rev() {
            self.sh(&format!("cd / && {}", finding["fix"].as_str().unwrap()));
        }
    }
}
