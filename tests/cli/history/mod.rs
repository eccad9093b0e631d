//! Steps, `guard history`, `guard undo` and `guard restore --from STEP`.

mod accidents;
mod bad_input;
mod blame;
mod calls;
mod databases;
mod edits;
mod forgetting;
mod formats;
mod hosts;
mod ignored;
mod keeping;
mod lines;
mod losses;
mod merges;
mod notices;
mod owners;
mod privacy;
mod properties;
mod reversible;
mod scanning;
mod steps;
mod telling;
mod turns;
mod undoing;
mod unstaging;

use serde_json::Value;

use crate::sandbox::Sandbox;

impl Sandbox {
    /// The lines that a command's patch adds, as `one, two`.
    #[track_caller]
    fn added(&self, command: &str) -> String {
        let patch = self.sh(command);
        let lines = patch.lines().filter(|line| !line.starts_with("+++")).filter_map(|line| line.strip_prefix('+'));
        lines.collect::<Vec<_>>().join(", ")
    }

    /// The permissions and a checksum of every file, ignored or not.
    fn files(&self) -> String {
        self.sh("find . -name .git -prune -o -type f -printf '%p %m\\n' -exec cksum {} + | sort")
    }

    /// The branch, the index and every file.
    fn state(&self) -> String {
        format!("{}\n{}", self.sh("git rev-parse HEAD --symbolic-full-name HEAD; git ls-files -s"), self.files())
    }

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
