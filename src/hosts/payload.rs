//! What a host sends to `guard hook`. Fields are read under Claude Code's names, and any host's words are understood.

use std::borrow::Cow;
use std::io::Read;
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use bstr::ByteSlice;

use super::fields::Fields;
use super::host::{Denial, Host, Moment, Tool};
use crate::model::text;
use crate::shell::{Directory, Location};
use crate::tool_call::touch::{Edit, Effect, Touch};
use crate::tool_call::{Request, patch};

const SIZE_LIMIT: usize = 64 << 20;
/// Where a payload names no event, as Copilot's do, the first of these fields that it has tells which it is.
const TELLTALES: [(&[&str], Option<Moment>); 7] = [
    (&["tool_response", "error"], Some(Moment::AfterTool)),
    (&["tool_name"], Some(Moment::BeforeTool)),
    (&["stopReason"], Some(Moment::Stop)),
    (&["reason"], Some(Moment::End)),
    (&["source", "agentName"], Some(Moment::Start)),
    (&["prompt"], Some(Moment::Prompt)),
    (&["session_id", "timestamp"], None),
];

pub struct Payload {
    pub host: &'static Host,
    pub event: Event,
    pub directory: PathBuf,
    /// The root conversation's id, also for a subagent.
    pub conversation: Option<String>,
    pub subagent: Option<String>,
    pub agent_type: Option<String>,
    pub reply: Reply,
}

/// How to answer a payload.
#[derive(Clone)]
pub struct Reply {
    host: &'static Host,
    event: String,
    can_tell: bool,
    /// Whether the host may end the hook before its work is done.
    pub is_hurried: bool,
    pub denial: Option<Denial>,
}

impl Reply {
    /// Whether the host shows the model what [`Self::context`] gives in answer to this event.
    pub fn can_tell(&self) -> bool {
        self.can_tell
    }

    /// The answer that shows the model a text, after a call or with a prompt.
    pub fn context(&self, text: &str) -> serde_json::Value {
        (self.host.context)(self.event.trim(), text)
    }
}

pub struct ToolCall {
    pub request: Request,
    /// The same before and after the call. Gemini CLI and Copilot give none.
    pub id: Option<String>,
    /// How long the tool ran, without the wait for a permission.
    pub duration: Option<Duration>,
    /// The command runs on past the event after the call. If the host only stopped waiting for it, the event before
    /// the call does not say so.
    pub in_background: bool,
}

pub enum Event {
    BeforeTool(ToolCall),
    /// Whether the call succeeded or failed.
    AfterTool(ToolCall),
    /// An agent or subagent starts.
    Start,
    /// With its text, where the host sends one and a person wrote it.
    Prompt(Option<String>),
    /// An agent or subagent has finished its turn, or an error has ended it.
    Stop,
    /// A person has ended the turn. A call that was running gets no event of its own.
    Interrupt,
    /// The conversation is over.
    End,
    /// Another event, a tool that guard does not know, or a prompt that the host wrote itself.
    Other,
}

impl Payload {
    pub fn receive(source: impl Read) -> Result<Vec<u8>> {
        let mut bytes = Vec::new();
        source.take(SIZE_LIMIT as u64 + 1).read_to_end(&mut bytes).context("cannot read the hook payload")?;
        ensure!(bytes.len() <= SIZE_LIMIT, "the hook payload is larger than the limit of 64 MiB");
        Ok(bytes)
    }

    /// `here` stands in where the payload names no directory.
    pub fn parse(bytes: &[u8], here: &Path) -> Result<Self> {
        let (json, ..) = encoding_rs::UTF_8.decode(bytes);
        let fields = parse(&json).context("the hook payload is not a JSON object")?;
        let host = Host::all().into_iter().find(|host| (host.recognises)(&fields)).context("no host fits")?;
        let workspace = || fields.list("workspace_roots")?.into_iter().next();
        let mut directory = here.join(fields.text("cwd").or_else(workspace).unwrap_or_default());
        let moment = moment(&fields)?;
        let event = match moment {
            Some(Moment::BeforeTool) => call(host, &fields, &mut directory)?.map_or(Event::Other, Event::BeforeTool),
            // Input that makes no sense was denied before the call, so nothing ran.
            Some(Moment::AfterTool) => {
                call(host, &fields, &mut directory).ok().flatten().map_or(Event::Other, Event::AfterTool)
            }
            Some(Moment::Start) => Event::Start,
            Some(Moment::Prompt) => prompt(host, &fields)?,
            Some(Moment::Stop) => Event::Stop,
            Some(Moment::Interrupt) => Event::Interrupt,
            Some(Moment::End) => Event::End,
            None => Event::Other,
        };
        let [conversation, subagent, agent_type, event_name] =
            ["session_id", "agent_id", "agent_type", "hook_event_name"].map(|name| fields.text(name));
        let is_placed = directory.is_absolute() || !matches!(event, Event::BeforeTool(_));
        ensure!(is_placed, "the hook payload names no directory, and guard's own is gone");
        let can_tell =
            moment == Some(Moment::AfterTool) || moment == Some(Moment::Prompt) && host.shows_context_with_prompt;
        let (is_hurried, denial) = (moment.is_some_and(Moment::is_hurried), (host.denial)(&fields));
        let reply = Reply { host, event: event_name.unwrap_or_default(), can_tell, is_hurried, denial };
        Ok(Self { host, event, directory, conversation, subagent, agent_type, reply })
    }

    /// An event between calls concerns every root of a workspace. This is the same event in each of the other roots.
    pub fn in_other_roots(&self, bytes: &[u8]) -> Result<Vec<Self>> {
        if matches!(self.event, Event::BeforeTool(_) | Event::AfterTool(_) | Event::Other) {
            return Ok(Vec::new());
        }
        let roots = parse(&encoding_rs::UTF_8.decode(bytes).0)?.list("workspace_roots").unwrap_or_default();
        let others = roots.into_iter().map(PathBuf::from).filter(|root| *root != self.directory);
        others.map(|directory| Ok(Self { directory, ..Self::parse(bytes, &self.directory)? })).collect()
    }
}

fn parse(json: &str) -> serde_json::Result<Fields<'_>> {
    let mut fields: Fields = serde_json::from_str(json)?;
    Host::all().iter().flat_map(|host| host.spellings).for_each(|(own, usual)| fields.respell(own, usual));
    Ok(fields)
}

fn look_up<T: Copy + 'static>(table: fn(&Host) -> &'static [(&'static str, T)], name: &str) -> Option<T> {
    let mut entries = Host::all().into_iter().flat_map(table);
    entries.find(|(known, _)| known.eq_ignore_ascii_case(name.trim())).map(|(_, meaning)| *meaning)
}

fn moment(fields: &Fields) -> Result<Option<Moment>> {
    let Some(name) = fields.text("hook_event_name") else {
        let told = TELLTALES.iter().find(|(names, _)| names.iter().any(|name| fields.raw(name).is_some()));
        return told.map(|(_, moment)| *moment).context("the hook payload names no event and no tool");
    };
    // Guard does not register for this event of Cursor's, but a person may have.
    let is_shell = name.trim().eq_ignore_ascii_case("beforeShellExecution");
    Ok(look_up(|host| host.events, &name).or(is_shell.then_some(Moment::BeforeTool)))
}

fn prompt(host: &Host, fields: &Fields) -> Result<Event> {
    ensure!(
        host.plugin.is_none() || fields.has_any(&["prompt"]),
        "the plugin is from an earlier release; run `guard init`, and start {} again",
        host.title
    );
    let text = fields.text("prompt");
    let opens_with = |opening: &&str| text.as_ref().is_some_and(|text| text.starts_with(opening));
    let is_hosts_own = matches!(fields.text("source").as_deref(), Some("system" | "poll_event"));
    if is_hosts_own || host.notification_openings.iter().any(opens_with) {
        // It can come in the middle of a turn, and does not begin another.
        return Ok(Event::Other);
    }
    // A subagent's task was written by its parent.
    Ok(Event::Prompt(text.filter(|_| fields.text("agent_id").is_none())))
}

/// `None` for a tool that is no concern of guard's.
fn call(host: &Host, fields: &Fields, directory: &mut PathBuf) -> Result<Option<ToolCall>> {
    let Some(request) = request(host, fields, directory)? else { return Ok(None) };
    let in_background = matches!(request, Request::Shell(_) | Request::Opaque(_)) && in_background(host, fields);
    let duration =
        fields.raw("duration_ms").and_then(|time| Duration::try_from_secs_f64(time.parse::<f64>().ok()? / 1e3).ok());
    Ok(Some(ToolCall { request, id: fields.text("tool_use_id"), duration, in_background }))
}

fn in_background(host: &Host, fields: &Fields) -> bool {
    let tool = fields.text("tool_name").and_then(|name| look_up(|host| host.tools, &name));
    // There is no response before the call, and some hosts' response is plain text.
    let (input, response) = (input(fields), parse(fields.raw("tool_response").unwrap_or_default()).unwrap_or_default());
    matches!(tool, Some(Tool::Monitor)) || parse(&input).is_ok_and(|input| (host.in_background)(&input, &response))
}

/// Copilot may send the arguments as JSON in a string, and a patch as the string itself.
fn input<'a>(fields: &Fields<'a>) -> Cow<'a, str> {
    fields.text("tool_input").map_or_else(|| fields.raw("tool_input").unwrap_or_default().into(), Cow::Owned)
}

fn request(host: &Host, fields: &Fields, directory: &mut PathBuf) -> Result<Option<Request>> {
    let name = match fields.text("tool_name") {
        None if fields.has_any(&["command"]) => return Ok(Some(Request::Shell(line(fields, directory)?))),
        name => name.context("the hook payload names no tool")?,
    };
    if (host.is_mcp_tool)(fields, &name) {
        return Ok(Some(Request::Program(name)));
    }
    let input = input(fields);
    let arguments = || parse(&input).with_context(|| format!("the input of {name} is not a JSON object"));
    let Some(tool) = look_up(|host| host.tools, &name) else { return Ok(None) };
    let effect: fn(&Fields) -> Effect = match tool {
        Tool::Monitor if arguments()?.raw("command").is_none() => return Ok(None),
        Tool::Shell | Tool::Monitor => return Ok(Some(Request::Shell(line(&arguments()?, directory)?))),
        Tool::PowerShell => return Ok(Some(Request::Opaque(line(&arguments()?, directory)?))),
        Tool::ExitWorktree => {
            let removes = arguments()?.text("action").as_deref() != Some("keep");
            return Ok(removes.then_some(Request::RemoveWorktree));
        }
        Tool::Write => write,
        Tool::Editor => match arguments()?.text("command").as_deref() {
            Some("view") => return Ok(None),
            Some("create") => write,
            _ => edit,
        },
        Tool::Delete => |_| Effect::Delete,
        Tool::Edit if !input.trim_start().starts_with("*** Begin Patch") => edit,
        Tool::Edit | Tool::Patch => {
            let text = arguments().map_or_else(|_| fields.text("tool_input"), |all| all.text("command"));
            let text = text.with_context(|| format!("the input of {name} holds no patch"))?;
            return Ok(Some(Request::Files(patch::envelope(text.as_bytes(), &Directory::at(directory)))));
        }
    };
    let arguments = arguments()?;
    let path = arguments.text("file_path").with_context(|| format!("the input of {name} names no file"))?;
    let target = Location::Exactly(directory.join(path));
    Ok(Some(Request::Files(vec![Touch { target, effect: effect(&arguments) }])))
}

fn write(arguments: &Fields) -> Effect {
    Effect::Overwrite(arguments.bytes("content"))
}

fn edit(arguments: &Fields) -> Effect {
    let everywhere = arguments.is_true("replace_all");
    let texts = arguments.bytes("old_string").zip(arguments.bytes("new_string"));
    Effect::Edit(texts.map(|(old, new)| Edit::Replace { old, new, everywhere }))
}

/// Also moves `directory` to where the line is to run.
fn line(arguments: &Fields, directory: &mut PathBuf) -> Result<String> {
    directory.extend(arguments.text("workdir").or_else(|| arguments.text("cwd")));
    let line = arguments.bytes("command").map(|line| line.to_str_lossy().into_owned());
    let line = line.or_else(|| arguments.list("command").map(text::shell_words));
    line.context("the hook payload holds no command")
}
