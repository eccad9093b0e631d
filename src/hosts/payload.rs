//! The hook payloads of Claude Code, Codex, Gemini CLI, Cursor and Copilot, told apart by their fields.

use std::collections::HashMap;
use std::ffi::OsStr;
use std::io::Read;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use bstr::{BString, ByteSlice};
use serde::Deserialize;
use serde_json::value::RawValue;

use crate::model::text;
use crate::shell::{Directory, Location};
use crate::tool_call::touch::{Edit, Effect, Touch};
use crate::tool_call::{Request, patch};

const SIZE_LIMIT: usize = 64 << 20;

pub struct Payload {
    pub event: Event,
    pub directory: PathBuf,
    pub agent_type: Option<String>,
    pub subagent: Option<String>,
    /// Gemini CLI empties `core.hooksPath` in its shell.
    pub disables_git_hooks: bool,
}

pub enum Event {
    BeforeTool(Request),
    /// An agent or subagent starts.
    Start,
    Stop,
    /// Another event, or a tool that guard does not know.
    Other,
}

/// A JSON object whose values are parsed only on demand, so that no unknown field can do harm.
#[derive(Deserialize)]
struct Fields<'a>(#[serde(borrow)] HashMap<String, &'a RawValue>);

impl<'a> Fields<'a> {
    fn raw(&self, names: &[&str]) -> Option<&'a str> {
        names.iter().filter_map(|name| self.0.get(*name)).map(|value| value.get()).find(|value| *value != "null")
    }

    /// Bytes, because JavaScript hosts write half a surrogate pair where they cut a string short.
    fn bytes(&self, names: &[&str]) -> Option<Vec<u8>> {
        let strings = names.iter().filter_map(|name| self.raw(&[name])).filter(|value| value.starts_with('"'));
        strings.filter_map(|value| serde_json::from_str::<BString>(value).ok()).map(Vec::from).next()
    }

    fn text(&self, names: &[&str]) -> Option<String> {
        let texts = names.iter().filter_map(|name| Some(self.bytes(&[name])?.to_str_lossy().into_owned()));
        texts.into_iter().find(|text| !text.is_empty())
    }

    fn list(&self, name: &str) -> Option<Vec<String>> {
        serde_json::from_str(self.raw(&[name]).filter(|list| list.len() < 2 << 20)?).ok()
    }
}

/// `here` stands in where the payload names no directory.
pub fn read(source: impl Read, here: &Path) -> Result<Payload> {
    let mut bytes = Vec::new();
    source.take(SIZE_LIMIT as u64 + 1).read_to_end(&mut bytes).context("cannot read the hook payload")?;
    ensure!(bytes.len() <= SIZE_LIMIT, "the hook payload is larger than the limit of 64 MiB");
    let (json, ..) = encoding_rs::UTF_8.decode(&bytes);
    let fields: Fields = serde_json::from_str(&json).context("the hook payload is not a JSON object")?;
    let workspace = || fields.list("workspace_roots")?.into_iter().next();
    let mut directory = here.join(fields.text(&["cwd"]).or_else(workspace).unwrap_or_default());
    let name = event_name(&fields).context("the hook payload names no event and no tool")?;
    let event = match name.trim().to_lowercase().as_str() {
        "pretooluse" | "beforetool" => tool(&fields, &mut directory)?.map_or(Event::Other, Event::BeforeTool),
        "beforeshellexecution" => Event::BeforeTool(shell(&fields, &mut directory)?),
        "sessionstart" | "subagentstart" => Event::Start,
        "stop" | "stopfailure" | "subagentstop" | "agentstop" | "afteragent" | "sessionend" => Event::Stop,
        _ => Event::Other,
    };
    Ok(Payload {
        event,
        directory,
        agent_type: fields.text(&["agent_type", "subagent_type", "agentType", "agentName"]),
        subagent: fields.text(&["agent_id", "subagent_id", "agentId"]),
        disables_git_hooks: name == "BeforeTool",
    })
}

/// Copilot's payloads name no event, so their fields must tell.
fn event_name(fields: &Fields) -> Option<String> {
    const TELLTALES: [(&[&str], &str); 5] = [
        (&["toolResult", "tool_result", "tool_response", "error"], "other"),
        (&["toolName", "tool_name"], "preToolUse"),
        (&["stopReason", "reason"], "stop"),
        (&["source", "agentName"], "sessionStart"),
        (&["sessionId", "session_id", "timestamp"], "other"),
    ];
    let told = || TELLTALES.iter().find(|(names, _)| fields.raw(names).is_some()).map(|(_, event)| (*event).to_owned());
    fields.text(&["hook_event_name"]).or_else(told)
}

fn tool(fields: &Fields, directory: &mut PathBuf) -> Result<Option<Request>> {
    const INPUT: [&str; 2] = ["tool_input", "toolArgs"];
    let name = fields.text(&["tool_name", "toolName"]).context("the hook payload names no tool")?;
    // Copilot may send the arguments as JSON in a string, and a patch as the string itself.
    let unwrapped = fields.text(&INPUT);
    let input = unwrapped.as_deref().or(fields.raw(&INPUT)).unwrap_or_default();
    let arguments =
        || serde_json::from_str::<Fields>(input).with_context(|| format!("the input of {name} is not a JSON object"));
    let effect: fn(&Fields) -> Effect = match name.trim().to_lowercase().as_str() {
        "bash" | "shell" | "powershell" | "run_shell_command" => return shell(&arguments()?, directory).map(Some),
        "edit" if input.trim_start().starts_with("*** Begin Patch") => {
            return Ok(Some(patched(input.as_bytes(), directory)));
        }
        "apply_patch" => {
            let text = arguments().map_or_else(|_| unwrapped.clone(), |all| all.text(&["command", "input", "patch"]));
            return Ok(Some(patched(text.context("the input of apply_patch holds no patch")?.as_bytes(), directory)));
        }
        "write" | "write_file" | "create" => |all| Effect::Overwrite(all.bytes(&["content", "contents", "file_text"])),
        "edit" | "multiedit" | "notebookedit" | "replace" => edit,
        "delete" => |_| Effect::Delete,
        _ => return Ok(None),
    };
    let arguments = arguments()?;
    let path = arguments.text(&["file_path", "notebook_path", "path"]);
    let path = path.with_context(|| format!("the input of {name} names no file"))?;
    let target = Location::Exactly(directory.join(OsStr::from_bytes(path.as_bytes())));
    Ok(Some(Request::Files(vec![Touch { target, effect: effect(&arguments) }])))
}

fn patched(text: &[u8], directory: &Path) -> Request {
    Request::Files(patch::envelope(text, &Directory::at(directory)))
}

fn edit(arguments: &Fields) -> Effect {
    let everywhere = arguments.raw(&["replace_all", "allow_multiple"]) == Some("true");
    let texts = arguments.bytes(&["old_string", "old_str"]).zip(arguments.bytes(&["new_string", "new_str"]));
    Effect::Edit(texts.map(|(old, new)| Edit::Replace { old, new, everywhere }))
}

fn shell(arguments: &Fields, directory: &mut PathBuf) -> Result<Request> {
    directory.extend(arguments.text(&["dir_path", "working_directory", "workdir", "cwd"]));
    let line = arguments.bytes(&["command"]).map(|line| line.to_str_lossy().into_owned());
    let line = line.or_else(|| arguments.list("command").map(text::shell_words));
    line.map(Request::Shell).context("the hook payload holds no command")
}
