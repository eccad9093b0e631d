//! Gemini CLI.

use serde_json::{Value, json};

use super::account::{Account, entries, first_said, items, text};
use super::host::Moment::{AfterTool, BeforeTool, End, Prompt, Start, Stop};
use super::host::{Denial, Host, Tool, UserFile};

inventory::submit!(HOST);

const HOST: Host = Host {
    name: "gemini",
    title: "Gemini CLI",
    rank: 10,
    recognises: |fields| match fields.text("hook_event_name").as_deref() {
        Some("SessionStart" | "SessionEnd") => fields.has_any(&["timestamp"]) && fields.has_any(&["transcript_path"]),
        name => name.is_some_and(|name| name.starts_with("Before") || name.starts_with("After")),
    },
    events: &[
        ("BeforeTool", BeforeTool),
        ("AfterTool", AfterTool),
        ("SessionStart", Start),
        ("BeforeAgent", Prompt),
        ("AfterAgent", Stop),
        ("SessionEnd", End),
    ],
    tools: &[("run_shell_command", Tool::Shell), ("write_file", Tool::Write), ("replace", Tool::Edit)],
    mcp_pattern: "mcp_.*",
    is_mcp_tool: |_, name| name.starts_with("mcp_"),
    earlier_matchers: &["run_shell_command|write_file|replace"],
    in_background: |input, response| {
        let was_moved = |shown: String| shown.starts_with("Command moved to background");
        input.is_true("is_background") || response.text("returnDisplay").is_some_and(was_moved)
    },
    spellings: &[("dir_path", "workdir"), ("allow_multiple", "replace_all")],
    settings_files: &[".gemini/settings.json"],
    user_file: UserFile { variable: "GEMINI_CLI_HOME", under_home: "", file: ".gemini/settings.json" },
    handler: |command, seconds| json!({ "type": "command", "command": command, "timeout": seconds * 1000 }),
    activation: "start a new Gemini CLI session, and trust the folder if it asks",
    project_gap: Some("Gemini CLI does not read the project's hooks in a subdirectory or under `--skip-trust`"),
    markers: &["GEMINI_CLI"],
    // It empties `core.hooksPath`.
    disables_git_hooks: true,

    // It shows any other exit code as a failed hook. But only it would take 0 for a denial, and it always sends the time.
    denial: |fields| {
        let denial = Denial { json: |reason| json!({ "decision": "deny", "reason": reason }), exits_with_zero: true };
        fields.has_any(&["timestamp"]).then_some(denial)
    },
    read_result: note,
    result_openings: &[r#""type":"init""#, r#""response":""#, r#""stats":{"models""#, r#""error":{"type""#],
    ..Host::USUAL
};

/// How the warnings begin when a hook, a loop or a turn limit has ended a run that still reports success.
const STOPS: [&str; 3] = ["loop detected", "agent execution stopped", "maximum session turns"];
/// A hook has sent the agent back to work. That ends a run only if no more work follows.
const BLOCKED: &str = "Agent execution blocked";

/// Gemini CLI with `--output-format json` or `stream-json`.
fn note(account: &mut Account, event: &Value) -> bool {
    let is_known = account.host.is_some();
    match text(&event["type"]) {
        "" if is_summary(event) => {
            account.say(text(&event["response"]));
            for warning in items(&event["warnings"]) {
                note_warning(account, warning.as_str().unwrap_or(text(&warning["message"])));
            }
            note_end(account, event);
        }
        "init" if event["session_id"].is_string() || event["model"].is_string() => account.finished = false,
        "message" if event["role"] == "assistant" && event["content"].is_string() => {
            (account.cut_off, account.limit) = (None, None);
            if std::mem::take(&mut account.message_closed) {
                account.message = None;
            }
            account.say_more(text(&event["content"]));
        }
        "tool_use" if is_known => {
            account.saw_tool(true);
            account.message_closed = true;
            account
                .open_writes
                .extend(HOST.writes_with(text(&event["tool_name"])).then(|| text(&event["tool_id"]).to_owned()));
        }
        "tool_result" if is_known => {
            let was_refused = matches!(text(&event["error"]["type"]), "tool_not_registered" | "policy_violation");
            account.call_ended(text(&event["tool_id"]), was_refused);
        }
        "error" if event["severity"] == "error" => {
            let message = first_said([text(&event["message"])]);
            account.limit = super::quota::quota_message(&message).map(str::to_owned);
            account.cut_off = Some(message);
        }
        "error" if text(&event["message"]).starts_with(BLOCKED) => {
            (account.cut_off, account.message_closed) = (Some(text(&event["message"]).to_owned()), true);
        }
        "error" if event["severity"] == "warning" => note_warning(account, text(&event["message"])),
        "result" if event["status"].is_string() && (is_known || event["stats"].is_object() || has_error(event)) => {
            note_end(account, event);
            if event["status"] != "success" && account.error.is_none() {
                account.error = Some(first_said(account.cut_off.as_deref()));
            }
        }
        _ => return false,
    }
    true
}

fn is_summary(event: &Value) -> bool {
    let stats = &event["stats"];
    event["response"].is_string() || stats["models"].is_object() || stats["tools"].is_object() || has_error(event)
}

fn has_error(event: &Value) -> bool {
    event["error"]["type"].is_string() && event["error"]["message"].is_string()
}

fn note_warning(account: &mut Account, warning: &str) {
    let lowered = warning.to_lowercase();
    if STOPS.iter().any(|stop| lowered.starts_with(stop)) {
        account.cut_off = Some(warning.to_owned());
    }
}

fn note_end(account: &mut Account, event: &Value) {
    let (error, stats) = (&event["error"], &event["stats"]);
    account.finished = true;
    account.error = (!error.is_null()).then(|| first_said([&error["message"], &error["type"], error].map(text)));
    if error["code"] == 429 || error["code"] == "429" || text(&error["type"]).contains("Quota") {
        account.limit = account.error.clone();
    }
    if let Some(calls) = stats["tools"]["totalCalls"].as_u64().or(stats["tool_calls"].as_u64()) {
        account.saw_tool(calls > 0);
    }
    // A tool that was not allowed fails in no time. One that guard denied has at least waited for guard.
    for (name, totals) in entries(&stats["tools"]["byName"]) {
        if HOST.writes_with(name) && totals["success"] == 0 && totals["durationMs"] == 0 {
            account.refused_writes.push(name.clone());
        }
    }
    let by_model = entries(&stats["models"]).filter_map(|(_, totals)| written(totals));
    let read = entries(&stats["models"]).filter_map(|(_, totals)| totals["tokens"]["prompt"].as_u64()).max();
    account.note_usage(
        stats["input_tokens"].as_u64().or(read),
        stats["output_tokens"].as_u64().or(by_model.reduce(u64::saturating_add)),
    );
    note_models(account, &stats["models"]);
}

fn written(totals: &Value) -> Option<u64> {
    totals["tokens"]["candidates"].as_u64().or(totals["output_tokens"].as_u64())
}

fn note_models(account: &mut Account, models: &Value) {
    let count = |totals: &Value, name: &str| totals["roles"]["main"][name].as_u64().unwrap_or_default();
    if entries(models).all(|(_, totals)| totals["roles"].is_null()) {
        // Nothing tells a router's model from the main one, except that it writes less.
        let writers = entries(models).filter(|(_, totals)| written(totals) != Some(0));
        if let Some((model, _)) = writers.max_by_key(|(_, totals)| written(totals)) {
            account.answered_by(model);
        }
        return;
    }
    let mut main: Vec<_> = entries(models).filter(|(_, totals)| count(totals, "totalRequests") > 0).collect();
    main.sort_by_key(|(_, totals)| count(totals, "totalErrors") == 0);
    for (model, _) in main.iter().filter(|(_, totals)| count(totals, "totalRequests") > count(totals, "totalErrors")) {
        account.answered_by(model);
    }
    let troubled = main.iter().map(|&(model, _)| model).find(|&model| Some(model) != account.models.last());
    account.fell_back_from = troubled.filter(|_| !account.models.is_empty()).cloned();
}
