mod authors;
mod bad_input;
mod contracts;
mod fails_without;
mod reports;
mod run;
mod scenarios;
mod signals;

use serde_json::Value;

use crate::sandbox::{Sandbox, project_file};

/// Writes the contract beside the repository, and asserts the verdict and its exit code.
#[track_caller]
fn verdict(repo: &Sandbox, expected: &str, contract: &str, arguments: &str) -> Value {
    repo.write("../task.toml", contract);
    let code = i32::from(!expected.starts_with("done"));
    let report = repo.json(code, &format!("guard verify ../task.toml --format json {arguments}"));
    assert_eq!(report["verdict"], expected, "{report:#}");
    report
}

/// The first check that failed.
#[track_caller]
fn failure(report: &Value) -> &Value {
    report["checks"].as_array().unwrap().iter().find(|check| check["ok"] == false).unwrap()
}

#[track_caller]
fn assert_fails_with(report: &Value, words: &str) {
    assert!(failure(report)["message"].as_str().unwrap().contains(words), "no {words:?} in {report:#}");
}

/// A sample of `fixtures/results/`, as a shell word.
fn result(name: &str) -> String {
    shlex::try_quote(project_file("fixtures/results").join(name).to_str().unwrap()).unwrap().into_owned()
}
