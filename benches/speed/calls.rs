//! Plays an agent as Claude Code runs one: the event before a tool call, the call, the event after.

use std::fs::{self, File};
use std::io::Write;

use serde_json::{Value, json};

use crate::measure::{Cost, once_into};
use crate::repository::Repository;

#[derive(Clone, Copy)]
pub struct Agent<'a> {
    pub repository: &'a Repository,
    pub name: &'a str,
}

impl Repository {
    pub fn agent<'a>(&'a self, name: &'a str) -> Agent<'a> {
        Agent { repository: self, name }
    }
}

impl Agent<'_> {
    pub fn event(self, name: &str, mut fields: Value) -> Cost {
        let [payload, answer] = ["payload.json", "answer.json"].map(|name| self.repository.root.with_file_name(name));
        (fields["hook_event_name"], fields["session_id"]) = (name.into(), self.name.into());
        fs::write(&payload, fields.to_string()).unwrap();
        let mut hook = self.repository.command("guard", &["--agent", self.name, "hook"]);
        once_into(hook.stdin(File::open(payload).unwrap()), File::create(answer).unwrap().into(), 0)
    }

    /// What the repository's last event told the model.
    pub fn told(self) -> String {
        let answer = fs::read(self.repository.root.with_file_name("answer.json")).unwrap();
        let answer: Value = serde_json::from_slice(&answer).unwrap();
        answer["hookSpecificOutput"]["additionalContext"].as_str().unwrap_or_default().to_owned()
    }

    /// Both events, with the tool's `work` between them untimed.
    pub fn call(self, tool: &str, input: &Value, work: impl FnOnce()) -> Cost {
        let fields = json!({"tool_name": tool, "tool_input": input});
        let before = self.event("PreToolUse", fields.clone());
        work();
        before.and(self.event("PostToolUse", fields))
    }

    /// A line that guard cannot see into, which adds to one file.
    pub fn build(self, path: &str) -> Cost {
        let path = self.repository.root.join(path);
        self.call("Bash", &json!({"command": "make"}), || {
            File::options().append(true).create(true).open(&path).unwrap().write_all(b"edit\n").unwrap();
        })
    }

    pub fn edit(self, path: &str, old: &str, new: &str) -> Cost {
        let path = self.repository.root.join(path);
        self.call("Edit", &json!({"file_path": path, "old_string": old, "new_string": new}), || {
            let text = fs::read_to_string(&path).unwrap();
            assert!(text.contains(old), "{} has no `{old}`", path.display());
            fs::write(&path, text.replacen(old, new, 1)).unwrap();
        })
    }
}
