//! Claude Code.

use serde_json::Value;

use super::account::{Account, entries, first_said, items, text};
use super::host::Moment::{AfterTool, BeforeTool, End, Interrupt, Prompt, Start, Stop};
use super::host::{Host, Tool, UserFile};

inventory::submit!(HOST);

const HOST: Host = Host {
    name: "claude",
    title: "Claude Code",
    // The others imitate it, so it gets the payloads that none of them claims.
    rank: u8::MAX,
    recognises: |_| true,
    events: &[
        ("PreToolUse", BeforeTool),
        ("PostToolUse", AfterTool),
        ("PostToolUseFailure", AfterTool),
        ("SessionStart", Start),
        ("SubagentStart", Start),
        ("UserPromptSubmit", Prompt),
        ("SubagentStop", Stop),
        ("Stop", Stop),
        ("StopFailure", Stop),
        ("Interrupt", Interrupt),
        ("SessionEnd", End),
    ],
    tools: &[
        ("Bash", Tool::Shell),
        ("Write", Tool::Write),
        ("Edit", Tool::Edit),
        ("MultiEdit", Tool::Edit),
        ("NotebookEdit", Tool::Edit),
        ("PowerShell", Tool::PowerShell),
        ("Monitor", Tool::Monitor),
        ("ExitWorktree", Tool::ExitWorktree),
    ],
    earlier_matchers: &["Bash|Write|Edit|MultiEdit|NotebookEdit", "Bash|Write|Edit|MultiEdit|NotebookEdit|PowerShell"],
    // It also moves a command there that times out, or when a person asks.
    in_background: |input, response| input.is_true("run_in_background") || response.text("backgroundTaskId").is_some(),
    notification_openings: &[
        "<task-notification>",
        "<cross-session-message",
        "<teammate-message",
        "<agent-message",
        "Another Claude session sent a message",
    ],
    spellings: &[("notebook_path", "file_path")],
    settings_files: &[".claude/settings.json", ".claude/settings.local.json"],
    user_file: UserFile { variable: "CLAUDE_CONFIG_DIR", under_home: ".claude", file: "settings.json" },
    activation: "start a new Claude Code session, and trust the folder if it asks; `claude --bare` loads no hooks",
    // Editors set the first in people's terminals too, where taking a person for an agent errs on the side of checking.
    markers: &["CLAUDECODE", "CLAUDE_CODE_CHILD_SESSION"],
    conversation_variables: &["CLAUDE_CODE_SESSION_ID"],
    read_result: note,
    result_openings: &[
        r#""type":"result""#,
        r#""type":"system""#,
        r#""type":"assistant""#,
        r#""type":"rate_limit_event""#,
        r#""session_id":"#,
        r#""is_error":"#,
        r#""num_turns":"#,
        r#""duration_api_ms":"#,
        r#""api_error_status":"#,
        r#""status":"async_launched","agentId""#,
        r#""status":"completed","agentId""#,
    ],
    ..Host::USUAL
};

/// `claude -p` with `--output-format json` or `stream-json`.
fn note(account: &mut Account, event: &Value) -> bool {
    match (text(&event["type"]), text(&event["subtype"])) {
        ("result", subtype) if !subtype.is_empty() || event["is_error"].is_boolean() => note_result(account, event),
        ("assistant", _) if event["message"].is_object() => note_assistant(account, event),
        ("system", "init" | "api_retry") => {}
        // Cursor prints this format too, but keeps its tool calls out of the messages.
        ("tool_call", "started" | "completed") => account.saw_tool(true),
        ("system", "model_refusal_fallback") => {
            account.fell_back(text(&event["original_model"]), text(&event["fallback_model"]));
        }
        ("system", subtype) if subtype.starts_with("hook_") => {}
        ("rate_limit_event", _) => {
            let rejected = event["rate_limit_info"]["status"] == "rejected";
            account.limit = rejected.then(|| "the usage limit was reached".to_owned());
        }
        _ => return false,
    }
    true
}

fn note_assistant(account: &mut Account, event: &Value) {
    if !event["parent_tool_use_id"].is_null() {
        return account.saw_tool(true);
    }
    let message = &event["message"];
    let words = words(&message["content"]);
    account.saw_tool(items(&message["content"]).iter().any(|block| text(&block["type"]).ends_with("tool_use")));
    account.answered_by(text(&message["model"]));
    account.finished = false;
    let aborted = event["aborted"] == true || message["aborted"] == true;
    account.cut_off = aborted.then(|| "the last message was aborted".to_owned());
    let error = event["error"].as_str().or(message["error"].as_str());
    account.error = error.map(|error| first_said([&words, error]));
    match error {
        Some("rate_limit" | "billing_error") => account.limit = account.error.clone(),
        Some(_) => {}
        None => account.limit = None,
    }
    if !words.is_empty() {
        account.say(&words);
    }
}

fn note_result(account: &mut Account, event: &Value) {
    account.finished = true;
    account.note_usage(event["usage"]["input_tokens"].as_u64(), event["usage"]["output_tokens"].as_u64());
    let refused = items(&event["permission_denials"]).iter().filter(|call| HOST.writes_with(text(&call["tool_name"])));
    account.refused_writes = refused.map(|call| text(&call["tool_use_id"]).to_owned()).collect();
    let (answer, structured) = (text(&event["result"]), &event["structured_output"]);
    let (subtype, reason, stop) =
        (text(&event["subtype"]), text(&event["terminal_reason"]), text(&event["stop_reason"]));
    let oddity = [(subtype, "success"), (reason, "completed")]
        .into_iter()
        .find_map(|(said, usual)| Some(said).filter(|_| !said.is_empty() && said != usual));
    let oddity = oddity.or(Some(stop).filter(|_| matches!(stop, "tool_deferred" | "refusal")));
    if event["is_error"] == true || oddity.is_some() {
        let errors = items(&event["errors"]).iter().map(text).collect::<Vec<_>>().join("; ");
        let own_words = if event["is_error"] == true { answer } else { "" };
        account.error = Some(first_said([&errors, own_words, oddity.unwrap_or_default()]));
    } else if answer.trim().is_empty() && !structured.is_null() {
        account.say(&structured.to_string());
    } else {
        note_answer(account, answer);
    }
    if account.message.is_none() {
        account.say(answer);
    }
    if event["api_error_status"] == 429 {
        account.limit = Some("the API answered 429".to_owned());
    }
    if stop == "max_tokens" {
        account.cut_off = Some("the answer reached the model's output limit".to_owned());
    }
    if account.models.is_empty() {
        note_main_model(account, &event["modelUsage"]);
    }
}

/// The totals include subagents and internal calls. The main model is the one whose output equals the main
/// loop's, or else the one that wrote most.
fn note_main_model(account: &mut Account, usage: &Value) {
    let main = entries(usage).max_by_key(|(_, totals)| {
        let written = totals["outputTokens"].as_u64();
        (written.is_some() && written == account.output_tokens, written)
    });
    if let Some((model, _)) = main {
        account.answered_by(model);
    }
}

/// Takes the text of a run that is said to have succeeded. Some failures show nowhere else.
pub fn note_answer(account: &mut Account, answer: &str) {
    account.say(answer);
    // The host's own notices stand at either end. A model may use their words too.
    let (first, last) =
        (answer.trim().lines().next().unwrap_or_default(), answer.trim().lines().last().unwrap_or_default());
    if first.starts_with("API Error:") || first.contains(TERMINATED) || last.contains(TERMINATED) {
        account.error = Some(answer.to_owned());
    } else if last.trim_end_matches(|end: char| !end.is_alphabetic()).ends_with("above may be incomplete") {
        account.cut_off = Some("the answer says that it may be incomplete".to_owned());
    }
}

pub const TERMINATED: &str = "Agent terminated early due to an API error";

/// The text of a message's content.
pub fn words(content: &Value) -> String {
    let blocks = items(content).iter().filter_map(|block| block["text"].as_str());
    blocks.chain(content.as_str()).collect::<Vec<_>>().join("\n")
}
