//! A host's settings file, and guard's handlers among other people's.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use serde_json::{Map, Value, json};

use super::json_text::with_member;
use crate::install::files;
use crate::platform::input;

pub struct Settings {
    path: PathBuf,
    text: String,
    /// The file as it was read.
    saved: Value,
    /// Each event's list of handlers, or of groups of them.
    hooks: Map<String, Value>,
    is_versioned: bool,
}

impl Settings {
    /// A missing or blank file has no settings. `is_versioned` says whether the format needs that member.
    pub fn read(path: PathBuf, is_versioned: bool) -> Result<Self> {
        let text = if files::exists(&path) { input::read_text(&path)? } else { String::new() };
        let text = if text.trim().is_empty() { "{}".to_owned() } else { text };
        let untouched = |fault: &str| format!("{} {fault}, and was left untouched", path.display());
        let saved: Map<String, Value> =
            serde_json::from_str(&text).with_context(|| untouched("is not a plain JSON object (no comments)"))?;
        let hooks = saved
            .get("hooks")
            .filter(|hooks| !hooks.is_null())
            .map_or(Some(Map::new()), |hooks| hooks.as_object().cloned());
        let hooks = hooks.with_context(|| untouched("has \"hooks\" that are not an object"))?;
        Ok(Self { path, text, saved: Value::Object(saved), hooks, is_versioned })
    }

    /// The program that guard's handler for this event starts.
    pub fn program_for(&self, event: &str) -> Option<PathBuf> {
        self.hooks.get(event)?.as_array()?.iter().flat_map(handlers).find_map(guard_program)
    }

    /// Adds `entry` to the event's list. A handler that already starts the same program stays as its owner tuned it.
    pub fn put(&mut self, event: &str, entry: Value) -> Result<()> {
        if self.program_for(event) != handlers(&entry).iter().find_map(guard_program) {
            let list = self.hooks.entry(event).or_insert_with(|| json!([])).as_array_mut();
            let list = list
                .with_context(|| format!("{event} in {} is not a list, and was left untouched", self.path.display()))?;
            remove_guard_from(list);
            list.push(entry);
        }
        Ok(())
    }

    /// Says whether guard was there.
    pub fn remove_guard(&mut self) -> bool {
        self.hooks.retain(|_, list| !list.as_array_mut().is_some_and(remove_guard_from));
        self.is_changed()
    }

    fn is_changed(&self) -> bool {
        self.saved["hooks"].as_object().map_or(!self.hooks.is_empty(), |saved| *saved != self.hooks)
    }

    pub fn is_blank(&self) -> bool {
        let is_boilerplate = |name: &String| name == "hooks" || self.is_versioned && name == "version";
        self.hooks.is_empty() && self.saved.as_object().is_some_and(|saved| saved.keys().all(is_boilerplate))
    }

    pub fn switches_hooks_off(&self) -> bool {
        self.saved["disableAllHooks"] == true || self.saved["hooksConfig"]["enabled"] == false
    }

    /// Says whether there was anything to save.
    pub fn save(self) -> Result<bool> {
        if !self.is_changed() {
            return Ok(false);
        }
        let mut text = self.text;
        if self.is_versioned && self.saved.get("version").is_none() {
            text = with_member(&text, "version", Some(&json!(1)));
        }
        let hooks = (!self.hooks.is_empty()).then_some(Value::Object(self.hooks));
        files::save(&self.path, with_member(&text, "hooks", hooks.as_ref()).as_bytes())?;
        Ok(true)
    }
}

/// The members of a group, or else the entry itself.
fn handlers(entry: &Value) -> &[Value] {
    entry["hooks"].as_array().map_or(std::slice::from_ref(entry), Vec::as_slice)
}

fn guard_program(handler: &Value) -> Option<PathBuf> {
    let command = ["command", "bash"].iter().find_map(|field| handler[field].as_str())?;
    match shlex::split(command)?.as_slice() {
        [program, subcommand, ..] if Path::new(program).ends_with("guard") && subcommand == "hook" => {
            Some(program.into())
        }
        _ => None,
    }
}

/// Says whether that emptied the list.
fn remove_guard_from(list: &mut Vec<Value>) -> bool {
    let was_empty = list.is_empty();
    list.retain_mut(|entry| {
        guard_program(entry).is_none()
            && !entry.get_mut("hooks").and_then(Value::as_array_mut).is_some_and(remove_guard_from)
    });
    list.is_empty() && !was_empty
}
