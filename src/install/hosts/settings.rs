//! A host's settings file, and guard's handlers among other people's. Everything else keeps its text.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use jsonc_parser::ParseOptions;
use jsonc_parser::cst::{CstArray, CstInputValue, CstNode, CstObject, CstObjectProp, CstRootNode};
use serde_json::{Value, json};

use super::FINDER;
use crate::install::files;
use crate::platform::input;

/// What hosts would not read is not edited.
const SYNTAX: ParseOptions = ParseOptions {
    allow_comments: true,
    allow_loose_object_property_names: false,
    allow_trailing_commas: false,
    allow_missing_commas: false,
    allow_single_quoted_strings: false,
    allow_hexadecimal_numbers: false,
    allow_unary_plus_numbers: false,
    allow_bare_decimal_point_numbers: false,
    allow_non_finite_numbers: false,
    allow_extended_string_escapes: false,
};

const COMMAND_FIELDS: [&str; 2] = ["command", "bash"];

pub struct Settings {
    path: PathBuf,
    /// The file as it was read.
    saved: String,
    root: CstRootNode,
    top: CstObject,
    is_versioned: bool,
}

impl Settings {
    /// A missing or blank file has no settings. `is_versioned` says whether the format needs that member.
    pub fn read(path: PathBuf, is_versioned: bool) -> Result<Self> {
        let text = if files::is_absent(&path) { String::new() } else { input::read_text(&path)? };
        let saved =
            if matches!(&*text.split_whitespace().collect::<String>(), "" | "{}") { "{}\n".to_owned() } else { text };
        let untouched = |fault: &str| format!("{} {fault}, and was left untouched", path.display());
        let root = CstRootNode::parse(&saved, &SYNTAX).with_context(|| untouched("is not valid JSON"))?;
        let top = root.object_value_or_create().with_context(|| untouched("is not a JSON object"))?;
        let hooks = value(member(&top, "hooks").and_then(|hooks| hooks.value()).as_ref());
        ensure!(hooks.is_null() || hooks.is_object(), untouched("has \"hooks\" that are not an object"));
        Ok(Self { path, saved, root, top, is_versioned })
    }

    /// Each event's list of handlers, or of groups of them.
    fn hooks(&self) -> Option<CstObject> {
        member(&self.top, "hooks")?.object_value()
    }

    fn list(&self, event: &str) -> Option<CstArray> {
        member(&self.hooks()?, event)?.array_value()
    }

    /// The program that guard's handler for this event starts.
    pub fn program_for(&self, event: &str) -> Option<PathBuf> {
        self.list(event)?.elements().iter().find_map(|entry| guard_program(&value(Some(entry))))
    }

    /// The entries for this event that start guard.
    fn entries_of_guard(&self, event: &str) -> Vec<CstNode> {
        let entries = self.list(event).into_iter().flat_map(|list| list.elements());
        entries.filter(|entry| guard_program(&value(Some(entry))).is_some()).collect()
    }

    /// Those of `tools` that no matcher of guard's for this event lists. None if guard is not registered for it.
    pub fn unmatched<'a>(&self, event: &str, tools: impl Iterator<Item = &'a str>) -> Vec<&'a str> {
        let entries: Vec<_> = self.entries_of_guard(event).iter().map(|entry| value(Some(entry))).collect();
        let is_matched = |tool| entries.iter().any(|entry| lists(entry["matcher"].as_str().unwrap_or_default(), tool));
        tools.filter(|tool| !entries.is_empty() && !is_matched(tool)).collect()
    }

    /// Guard's matchers for this event that are among the `earlier` ones, and that no other handler shares.
    pub fn outdated_matchers(&self, event: &str, earlier: &[&str]) -> Vec<CstObjectProp> {
        let is_outdated = |entry: &CstNode| {
            let written = value(Some(entry));
            let is_alone = written["hooks"].as_array().is_none_or(|group| group.len() == 1);
            is_alone && earlier.iter().any(|matcher| written["matcher"] == *matcher)
        };
        let outdated = self.entries_of_guard(event).into_iter().filter(is_outdated);
        outdated.filter_map(|entry| member(&entry.as_object()?, "matcher")).collect()
    }

    /// Adds `entry` to the event's list. A handler that already starts the same program stays as its owner tuned it,
    /// unless it still has one of the `earlier` matchers, or lacks only the way to find guard.
    pub fn put(&mut self, event: &str, entry: &Value, earlier: &[&str]) -> Result<()> {
        if self.program_for(event) == guard_program(entry) {
            if let Some(latest) = entry["matcher"].as_str() {
                self.outdated_matchers(event, earlier).iter().for_each(|matcher| matcher.set_value(latest.into()));
            }
            if let Some(latest) = command(entry.pointer("/hooks/0").unwrap_or(entry)) {
                self.entries_of_guard(event).iter().for_each(|written| add_finder(written, latest));
            }
            return Ok(());
        }
        if self.is_versioned && member(&self.top, "version").is_none() {
            self.set("version", &json!(1))?;
        }
        let Some(hooks) = self.hooks() else { return self.set("hooks", &json!({ event: [entry] })) };
        let list = member(&hooks, event).map_or_else(|| hooks.array_value_or_create(event), |list| list.array_value());
        let list =
            list.with_context(|| format!("{event} in {} is not a list, and was left untouched", self.path.display()))?;
        remove_guard_from(&list);
        list.append(input_value(entry));
        Ok(())
    }

    fn set(&mut self, name: &str, value: &Value) -> Result<()> {
        let before = self.top.to_string();
        // Appending would spread the members of a one-line file over many.
        if member(&self.top, name).is_none() && !before.contains('\n') && !self.top.properties().is_empty() {
            let (members, end) = before.split_at(before[..before.len() - 1].trim_end().len());
            let text = self.root.to_string().replace(&before, &format!("{members},\"{name}\": null{end}"));
            self.root = CstRootNode::parse(&text, &SYNTAX)?;
            self.top = self.root.object_value_or_set();
        }
        let member = member(&self.top, name).unwrap_or_else(|| self.top.append(name, CstInputValue::Null));
        member.set_value(input_value(value));
        Ok(())
    }

    pub fn remove_guard(&self) {
        let Some(hooks) = self.hooks().filter(|hooks| !hooks.properties().is_empty()) else { return };
        let is_emptied = |event: &CstObjectProp| event.array_value().as_ref().is_some_and(remove_guard_from);
        hooks.properties().into_iter().filter(is_emptied).for_each(CstObjectProp::remove);
        if hooks.properties().is_empty() {
            member(&self.top, "hooks").into_iter().for_each(CstObjectProp::remove);
        }
    }

    pub fn is_blank(&self) -> bool {
        let text: String = self.root.to_string().split_whitespace().collect();
        text == "{}" || self.is_versioned && text == r#"{"version":1}"#
    }

    /// `None` where the file does not say.
    pub fn enables_hooks(&self) -> Option<bool> {
        let all = self.top.to_serde_value().unwrap_or_default();
        all["disableAllHooks"].as_bool().map(|off| !off).or(all["hooksConfig"]["enabled"].as_bool())
    }

    pub fn changed_text(&self) -> Option<String> {
        Some(self.root.to_string()).filter(|text| *text != self.saved)
    }
}

/// Hosts differ in their regular expressions, so a matcher is read only as a list of alternatives.
fn lists(matcher: &str, tool: &str) -> bool {
    let mut alternatives = matcher.split(['|', ',']).map(|one| one.trim_matches(['^', '$', '(', ')', '?', ':', ' ']));
    matcher.is_empty() || alternatives.any(|one| [tool, "*", ".*", ".+"].contains(&one))
}

/// Of two with one name, hosts read the last.
fn member(object: &CstObject, name: &str) -> Option<CstObjectProp> {
    object.properties().into_iter().rfind(|member| member.decoded_name().as_deref() == Some(name))
}

fn value(node: Option<&CstNode>) -> Value {
    node.and_then(CstNode::to_serde_value).unwrap_or_default()
}

fn input_value(value: &Value) -> CstInputValue {
    match value {
        Value::String(text) => text.as_str().into(),
        Value::Array(items) => CstInputValue::Array(items.iter().map(input_value).collect()),
        Value::Object(all) => {
            CstInputValue::Object(all.iter().map(|(name, one)| (name.clone(), input_value(one))).collect())
        }
        literal => CstInputValue::Number(literal.to_string()),
    }
}

fn command(handler: &Value) -> Option<&str> {
    COMMAND_FIELDS.iter().find_map(|field| handler[field].as_str())
}

/// Makes `latest` the command of a handler, or of any in a group, that has it without the finder.
fn add_finder(entry: &CstNode, latest: &str) {
    let Some(entry) = entry.as_object() else { return };
    if let Some(group) = member(&entry, "hooks").and_then(|group| group.array_value()) {
        group.elements().iter().for_each(|handler| add_finder(handler, latest));
    }
    for field in COMMAND_FIELDS.iter().filter_map(|field| member(&entry, field)) {
        if latest.strip_prefix(FINDER).is_some_and(|bare| value(field.value().as_ref()) == bare) {
            field.set_value(latest.into());
        }
    }
}

/// The guard that a handler, or any in a group, starts.
fn guard_program(entry: &Value) -> Option<PathBuf> {
    if let Some(handlers) = entry["hooks"].as_array() {
        return handlers.iter().find_map(guard_program);
    }
    match shlex::split(command(entry)?.trim_start_matches(FINDER))?.as_slice() {
        [program, subcommand, ..] if Path::new(program).ends_with("guard") && subcommand == "hook" => {
            Some(program.into())
        }
        _ => None,
    }
}

/// Says whether that emptied the list.
fn remove_guard_from(list: &CstArray) -> bool {
    let entries = list.elements();
    for entry in &entries {
        let group = entry.as_object().and_then(|group| member(&group, "hooks")?.array_value());
        if group.map_or_else(|| guard_program(&value(Some(entry))).is_some(), |group| remove_guard_from(&group)) {
            entry.clone().remove();
        }
    }
    list.elements().is_empty() && !entries.is_empty()
}
