//! Steps, `guard history`, `guard undo` and `guard restore --from STEP`.

mod accidents;
mod bad_input;
mod hosts;
mod keeping;
mod owners;
mod properties;
mod steps;
mod telling;
mod undoing;

use serde_json::Value;

use crate::sandbox::Sandbox;

impl Sandbox {
    #[track_caller]
    fn steps(&self, arguments: &str) -> Vec<Value> {
        self.json(0, &format!("guard history --format json {arguments}"))["steps"].as_array().unwrap().clone()
    }

    /// Each step as `AGENT+ALSO: M path, D path`, the latest first.
    #[track_caller]
    fn story(&self, arguments: &str) -> Vec<String> {
        let word = |value: &Value| value.as_str().unwrap_or("nobody").to_owned();
        let line = |step: &Value| {
            let agents: Vec<_> =
                [&step["agent"]].into_iter().chain(step["also"].as_array().unwrap()).map(word).collect();
            let change = |it: &Value| format!("{} {}", word(&it["change"])[..1].to_uppercase(), word(&it["path"]));
            let changes = step["changes"].as_array().unwrap().iter().map(change);
            let changes: Vec<_> = changes.chain(step["head"].is_object().then(|| "HEAD".to_owned())).collect();
            format!("{}: {}", agents.join("+"), changes.join(", "))
        };
        self.steps(arguments).iter().map(line).collect()
    }

    #[track_caller]
    fn latest(&self, arguments: &str) -> String {
        self.steps(arguments)[0]["id"].as_str().unwrap().to_owned()
    }
}
