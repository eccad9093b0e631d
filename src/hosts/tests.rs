//! The readers against what the real hosts sent.

use std::collections::HashMap;
use std::fs;
use std::path::{Path, PathBuf};

use serde_json::{Value, json};

use super::result::{self, Outcome};
use super::{Event, Host, Payload, Shell, ToolCall};
use crate::shell::Location;
use crate::tool_call::Request;
use crate::tool_call::touch::Effect;

const RECORDED: [&str; 5] = ["claude", "codex", "copilot", "gemini", "opencode"];

fn recorded(host: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("fixtures/payloads").join(host)
}

/// Each payload, with its file's name in lower case.
fn payloads(host: &str) -> Vec<(String, Payload)> {
    let files = fs::read_dir(recorded(host)).unwrap().map(|entry| entry.unwrap().path());
    let read = |path: PathBuf| {
        let name = path.file_name()?.to_str()?.strip_suffix(".json")?.to_lowercase();
        let mut sent: Value = serde_json::from_slice(&fs::read(&path).unwrap()).unwrap();
        if host == "opencode" {
            // The plugin itself is run by the live suite.
            let (input, event) = (&sent["input"], name.split('-').next());
            let arguments = input.get("args").unwrap_or(&sent["output"]["args"]);
            sent = json!({
                "opencode": true, "hook_event_name": event, "cwd": "/repo", "session_id": "s",
                "tool_name": input["tool"], "tool_input": arguments, "tool_use_id": input["callID"],
                "prompt": "", "mcp_server": name.ends_with("-mcp").then_some("notes"),
            });
        }
        Some((name, Payload::parse(sent.to_string().as_bytes(), Path::new("/elsewhere")).unwrap()))
    };
    files.filter_map(read).collect()
}

fn summary(event: &Event) -> String {
    let (moment, call) = match event {
        Event::BeforeTool(call) => ("before", call),
        Event::AfterTool(call) => ("after", call),
        Event::Start => return "start".into(),
        Event::Stop => return "stop".into(),
        Event::Interrupt => return "interrupt".into(),
        Event::End => return "end".into(),
        Event::Prompt(text) => return format!("prompt {}", text.as_deref().unwrap_or("of no person's")),
        Event::Other => return "other".into(),
    };
    match &call.request {
        Request::Shell(_) if call.in_background => format!("{moment} background"),
        Request::Shell(line) if line.starts_with("echo ") => format!("{moment} shell"),
        Request::Program(name) if name.ends_with("save") => format!("{moment} program"),
        Request::RemoveWorktree => format!("{moment} removal"),
        Request::Files(touches) if touches.len() == 1 => {
            assert!(matches!(&touches[0].target, Location::Exactly(path) if path.starts_with("/repo/src")));
            let is_known = matches!(touches[0].effect, Effect::Overwrite(Some(_)) | Effect::Edit(Some(_)));
            format!("{moment} {}", if is_known { "file" } else { "patch" })
        }
        _ => panic!("an unexpected request"),
    }
}

#[test]
fn every_payload_is_read_as_its_file_is_named() {
    for host in RECORDED {
        let payloads = payloads(host);
        assert!(payloads.len() > 10);
        for (name, payload) in payloads {
            let (event, tool) = name.split_once('-').unwrap_or((&name, ""));
            let moment = if event.starts_with("pre") || event.contains("before") { "before" } else { "after" };
            let found = summary(&payload.event);
            let expected = match (event, tool.split('-').next().unwrap()) {
                _ if name.ends_with("-mcp") => format!("{moment} program"),
                _ if name.ends_with("-background") => format!("{moment} background"),
                _ if name.ends_with("-notification") => "other".into(),
                (_, "exitworktree") => format!("{moment} removal"),
                (_, "bash" | "run_shell_command") => format!("{moment} shell"),
                (_, "write" | "write_file" | "create" | "edit" | "replace") => format!("{moment} file"),
                (_, "apply_patch") if found.ends_with("file") => format!("{moment} file"),
                (_, "apply_patch") => format!("{moment} patch"),
                ("sessionstart" | "subagentstart" | "session.created", _) => "start".into(),
                ("stop" | "stopfailure" | "subagentstop" | "agentstop" | "afteragent" | "session.idle", _) => {
                    "stop".into()
                }
                ("userpromptsubmit" | "userpromptsubmitted", "subagent") => "prompt of no person's".into(),
                ("userpromptsubmit" | "userpromptsubmitted" | "beforeagent", _) => {
                    "prompt Carry out the scripted main task.".into()
                }
                ("sessionend", _) => "end".into(),
                _ => "other".into(),
            };
            let directory = if name == "pretooluse-exitworktree" { "/repo/.claude/worktrees/side" } else { "/repo" };
            assert_eq!((payload.host.name, found, payload.directory), (host, expected, directory.into()), "{name}");
            assert!(payload.conversation.is_some(), "{host} {name}");
        }
    }
}

#[test]
fn a_subagent_keeps_its_parents_conversation() {
    for host in ["claude", "codex", "copilot"] {
        let all: HashMap<_, _> = payloads(host).into_iter().collect();
        let outer =
            ["agent", "spawn_agent", "task"].iter().find_map(|tool| all.get(&format!("pretooluse-{tool}-subagent")));
        let (outer, inner) = (outer.unwrap(), &all["pretooluse-bash-subagent"]);
        assert!(outer.subagent.is_none() && inner.subagent.is_some() && inner.agent_type.is_some());
        for payload in [inner, &all["subagentstart"], &all["subagentstop"]] {
            assert_eq!((&payload.conversation, &payload.subagent), (&outer.conversation, &inner.subagent), "{host}");
        }
    }
}

#[test]
fn a_call_has_its_id_and_duration() {
    let (_, after) = payloads("claude").into_iter().find(|(name, _)| name == "posttooluse-bash").unwrap();
    let Event::AfterTool(call) = after.event else { panic!("not after a call") };
    assert_eq!((call.id.as_deref(), call.duration.map(|time| time.as_millis())), (Some("call_1"), Some(131)));
}

fn shell_variables(host: &str) -> HashMap<String, String> {
    let text = fs::read_to_string(recorded(host).join("shell-env.txt")).unwrap();
    text.lines().filter_map(|line| line.split_once('=')).map(|(name, value)| (name.into(), value.into())).collect()
}

#[test]
fn a_shell_names_the_host_and_conversation_of_its_payloads() {
    for host in RECORDED {
        let variables = shell_variables(host);
        let shell = Shell::find(|name| variables.get(name).cloned(), std::iter::empty).unwrap();
        assert_eq!(shell.host.map(|host| host.name), Some(host));
        let start = payloads(host).into_iter().find(|(name, _)| name == "sessionstart").filter(|_| host != "gemini");
        assert_eq!(shell.conversation, start.and_then(|(_, payload)| payload.conversation), "{host}");
    }
    assert!(Shell::find(|_| None, std::iter::empty).is_none());
}

#[test]
fn of_two_hosts_the_one_that_was_started_last_owns_the_shell() {
    for (outer, inner) in [("claude", "codex"), ("codex", "claude"), ("gemini", "copilot")] {
        let mut variables = shell_variables(outer);
        let above: Vec<_> = variables.keys().cloned().collect();
        variables.extend(shell_variables(inner));
        let ancestors = || [variables.keys().cloned().collect(), above].into_iter();
        assert_eq!(Shell::find(|name| variables.get(name).cloned(), ancestors).unwrap().host.unwrap().name, inner);
    }
}

#[test]
fn every_result_has_its_outcome() {
    for host in RECORDED {
        let read = |name: &str| result::read(&*fs::read(recorded(host).join(name)).unwrap()).unwrap();
        let good = read("result.stdout");
        assert_eq!((good.outcome, good.host, &*good.message), (Outcome::Ok, Some(host), "Done."));
        assert_eq!(good.models.is_empty(), good.omits_model(), "{host}");
        let bad = read(if host == "gemini" { "result-api-error.stderr" } else { "result-api-error.stdout" });
        assert_eq!((bad.outcome, bad.host), (Outcome::ApiError, Some(host)));
        assert!(bad.cause.unwrap().contains("the scripted model is out of order"), "{host}");
    }
}

#[test]
fn refused_writes_are_found() {
    for host in ["claude", "copilot", "gemini", "opencode"] {
        let refused = |name| result::read_file(&recorded(host).join(name)).unwrap().refused_writes;
        assert!(!refused("result-refused.stdout").is_empty() && refused("result.stdout").is_empty(), "{host}");
    }
}

#[test]
fn every_host_is_described_in_full() {
    let all = Host::all();
    assert!(all.windows(2).all(|pair| pair[0].rank < pair[1].rank));
    for host in all {
        let texts = [host.name, host.title, host.activation, host.user_file.file];
        let lengths = [host.events.len(), host.tools.len(), host.settings_files.len(), host.markers.len()];
        assert!(!texts.contains(&"") && !lengths.contains(&0), "{}", host.name);
    }
}

/// The fields by which each host is known.
fn sent_by(host: &str, event: &str, mut fields: Value) -> Payload {
    let mark = match host {
        "codex" => "turn_id",
        "copilot" => "sessionId",
        "cursor" => "cursor_version",
        "opencode" => "opencode",
        _ => "session_id",
    };
    (fields[mark], fields["hook_event_name"]) = ("x".into(), event.into());
    let payload = Payload::parse(fields.to_string().as_bytes(), Path::new("/repo")).unwrap();
    assert_eq!(payload.host.name, host);
    payload
}

fn call_of(payload: Payload) -> Option<ToolCall> {
    match payload.event {
        Event::BeforeTool(call) | Event::AfterTool(call) => Some(call),
        _ => None,
    }
}

#[test]
fn a_command_that_the_host_stops_waiting_for_is_in_the_background() {
    let copilots = |text: &str| json!({"textResultForLlm": text});
    for (host, event, tool, response, runs_on) in [
        ("claude", "PostToolUse", "Bash", json!({"backgroundTaskId": "b1", "timedOutAfterMs": 1000}), true),
        ("claude", "PostToolUse", "Bash", json!({"stdout": "backgroundTaskId"}), false),
        ("claude", "PreToolUse", "Monitor", Value::Null, true),
        ("gemini", "AfterTool", "run_shell_command", json!({"returnDisplay": "Command moved to background"}), true),
        ("copilot", "postToolUse", "bash", copilots("a\n<command with shellId: 0 is still running after 30>"), true),
        ("copilot", "postToolUse", "bash", copilots("<command >\n<shellId: 0 completed with exit code 0>"), false),
        ("codex", "PostToolUse", "Bash", json!("plain text"), false),
    ] {
        let fields = json!({"tool_name": tool, "tool_input": {"command": "make"}, "tool_response": response});
        assert_eq!(call_of(sent_by(host, event, fields)).unwrap().in_background, runs_on, "{host} {response}");
    }
    let in_a_string = json!({"toolName": "bash", "toolArgs": r#"{"command": "make", "mode": "async"}"#});
    assert!(call_of(sent_by("copilot", "preToolUse", in_a_string)).unwrap().in_background);
}

#[test]
fn a_tool_is_told_from_those_that_look_like_it() {
    let request = |host, event, tool: &str, input: Value, server: Option<&str>| {
        let fields = json!({"tool_name": tool, "tool_input": input, "mcp_server": server});
        call_of(sent_by(host, event, fields)).map(|call| call.request)
    };
    let is_program = |request, tool| matches!(request, Some(Request::Program(name)) if name == tool);
    assert!(is_program(request("cursor", "preToolUse", "MCP:save", json!("{}"), None), "MCP:save"));
    assert!(is_program(
        request("opencode", "tool.execute.before", "write_file", json!({}), Some("write")),
        "write_file"
    ));
    assert!(request("gemini", "BeforeTool", "read_mcp_resource", json!({}), None).is_none());
    for (tool, input) in [
        ("ExitWorktree", json!({"action": "keep"})),
        ("Monitor", json!({"ws": {}})),
        ("TodoWrite", json!({})),
        ("AskUserQuestion", json!({})),
    ] {
        assert!(request("claude", "PreToolUse", tool, input, None).is_none(), "{tool}");
    }
}

#[test]
fn a_prompt_of_ten_megabytes_is_read_whole() {
    let text = "a \"line\"\n".repeat(1_200_000);
    let payload = sent_by("claude", "UserPromptSubmit", json!({"prompt": text}));
    assert!(matches!(payload.event, Event::Prompt(Some(read)) if read == text));
}

#[test]
fn an_answer_that_the_model_will_not_see_is_known() {
    let call = json!({"tool_name": "Shell", "tool_input": {"command": "make"}});
    let mut failed = call.clone();
    failed["failure_type"] = "error".into();
    for (host, event, fields, can_tell) in [
        ("cursor", "postToolUse", call.clone(), true),
        ("cursor", "postToolUseFailure", failed, true),
        ("cursor", "beforeSubmitPrompt", json!({"prompt": "go"}), false),
        ("opencode", "chat.message", json!({"prompt": ""}), true),
        ("claude", "PreToolUse", call, false),
        ("claude", "Stop", json!({}), false),
    ] {
        assert_eq!(sent_by(host, event, fields).reply.can_tell(), can_tell, "{host} {event}");
    }
    let reply = sent_by("gemini", "BeforeAgent", json!({"prompt": "go"})).reply;
    let context = json!({"hookSpecificOutput": {"hookEventName": "BeforeAgent", "additionalContext": "news"}});
    assert_eq!((reply.can_tell(), reply.context("news")), (true, context));
}
