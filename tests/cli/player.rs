//! Plays an agent as Claude Code runs one: the event before a tool call, the call, and the event after.

use std::path::PathBuf;
use std::sync::atomic::{AtomicUsize, Ordering};

use serde_json::{Value, json};

use crate::sandbox::{Outcome, Sandbox};

static NUMBERS: AtomicUsize = AtomicUsize::new(1);

fn number() -> usize {
    NUMBERS.fetch_add(1, Ordering::Relaxed)
}

#[derive(Clone)]
pub struct Player<'a> {
    sandbox: &'a Sandbox,
    pub dir: PathBuf,
    /// What every payload has.
    fields: Value,
    /// The variables of its shell and its hooks.
    variables: String,
}

impl Sandbox {
    pub fn agent(&self, name: &str) -> Player<'_> {
        let player = self.unnamed_agent();
        Player { variables: format!("{} GUARD_AGENT={name}", player.variables), ..player }
    }

    /// Guard has only its conversation to go by.
    pub fn unnamed_agent(&self) -> Player<'_> {
        let id = format!("conversation-{}", number());
        let variables = format!("CLAUDECODE=1 CLAUDE_CODE_SESSION_ID={id}");
        Player { sandbox: self, dir: self.dir.clone(), fields: json!({"session_id": id}), variables }
    }
}

impl Player<'_> {
    pub fn subagent(&self, id: &str) -> Self {
        let mut subagent = self.clone();
        subagent.fields["agent_id"] = id.into();
        subagent.fields["agent_type"] = "worker".into();
        subagent
    }

    /// A script that runs in its shell, with no event.
    pub fn shell(&self, script: &str) -> String {
        format!("cd '{}'; export {}\n{script}", self.dir.display(), self.variables)
    }

    pub fn payload(&self, event: &str, more: &Value) -> Value {
        let mut payload = json!({"hook_event_name": event, "cwd": self.dir});
        let fields = [&self.fields, more].into_iter().filter_map(Value::as_object).flatten();
        fields.for_each(|(name, value)| payload[name] = value.clone());
        payload
    }

    pub fn event(&self, name: &str, more: &Value) -> Outcome {
        let script = format!("export {}; guard hook", self.variables);
        self.sandbox.run_with_input(&script, self.payload(name, more).to_string())
    }

    pub fn call(tool: &str, input: &Value) -> Value {
        json!({"tool_name": tool, "tool_input": input, "tool_use_id": format!("call-{}", number())})
    }

    /// Sends the event before a call, which must be allowed.
    #[track_caller]
    pub fn begin(&self, tool: &str, input: &Value) -> Value {
        let call = Self::call(tool, input);
        let outcome = self.event("PreToolUse", &call);
        assert_eq!(outcome.code, Some(0), "{input} was denied:\n{}", outcome.text());
        call
    }

    #[track_caller]
    pub fn begin_line(&self, line: &str) -> Value {
        self.begin("Bash", &json!({"command": line}))
    }

    /// Returns what the model is told.
    #[track_caller]
    pub fn end(&self, call: &Value) -> String {
        self.told("PostToolUse", call)
    }

    /// Begins a turn. Returns what the model is told.
    #[track_caller]
    pub fn prompt(&self, prompt: &str) -> String {
        self.told("UserPromptSubmit", &json!({"prompt": prompt}))
    }

    #[track_caller]
    fn told(&self, event: &str, more: &Value) -> String {
        let outcome = self.event(event, more);
        let answer: Value = serde_json::from_str(&outcome.stdout).unwrap_or_else(|_| panic!("{outcome:?}"));
        assert_eq!(outcome.code, Some(0), "{outcome:?}");
        answer["hookSpecificOutput"]["additionalContext"].as_str().unwrap_or_default().to_owned()
    }

    #[track_caller]
    pub fn stop(&self) {
        let name = if self.fields.get("agent_id").is_some() { "SubagentStop" } else { "Stop" };
        assert_eq!(self.event(name, &Value::Null).code, Some(0));
    }

    /// Runs a line that must be allowed and succeed. Returns what the model is told.
    #[track_caller]
    pub fn bash(&self, line: &str) -> String {
        let call = self.begin_line(line);
        self.sandbox.sh(&self.shell(line));
        self.end(&call)
    }

    /// Runs a script inside a program, so that the line names no file.
    #[track_caller]
    pub fn program(&self, script: &str) -> String {
        let call = self.begin_line("make");
        self.sandbox.sh(&self.shell(script));
        self.end(&call)
    }

    #[track_caller]
    pub fn edit(&self, file: &str, old: &str, new: &str) -> String {
        let path = self.dir.join(file);
        let call = self.begin("Edit", &json!({"file_path": path, "old_string": old, "new_string": new}));
        let before = std::fs::read_to_string(&path).unwrap();
        assert!(before.contains(old), "no {old:?} in {file}");
        std::fs::write(path, before.replacen(old, new, 1)).unwrap();
        self.end(&call)
    }

    /// Edits one line of a file that the sandbox began with, so that it reads `changed LINE`.
    #[track_caller]
    pub fn change(&self, file: &str, line: usize) -> String {
        self.edit(file, &format!("{file} {line}\n"), &format!("changed {line}\n"))
    }

    #[track_caller]
    pub fn write(&self, file: &str, content: &str) -> String {
        let path = self.dir.join(file);
        let call = self.begin("Write", &json!({"file_path": path, "content": content}));
        std::fs::create_dir_all(path.parent().unwrap()).unwrap();
        std::fs::write(path, content).unwrap();
        self.end(&call)
    }

    /// Asks about a line without running it.
    #[track_caller]
    pub fn allowed(&self, line: &str) {
        self.end(&self.begin_line(line));
    }

    #[track_caller]
    pub fn denied(&self, rule: &str, line: &str) -> Outcome {
        let outcome = self.event("PreToolUse", &Self::call("Bash", &json!({"command": line})));
        assert_eq!(outcome.code, Some(2), "`{line}` was allowed");
        outcome.says(&format!("error[{rule}]"));
        outcome
    }
}
