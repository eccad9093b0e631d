//! opencode. It has plugins in place of hooks, and `opencode.js` makes payloads of their arguments.

use serde_json::Value;

use super::account::{Account, first_said, text};
use super::host::Moment::{AfterTool, BeforeTool, Prompt, Start, Stop};
use super::host::{Host, Tool, UserFile};

inventory::submit!(HOST);

const HOST: Host = Host {
    name: "opencode",
    title: "opencode",
    rank: 20,
    recognises: |fields| fields.has_any(&["opencode"]),
    events: &[
        ("tool.execute.before", BeforeTool),
        ("tool.execute.after", AfterTool),
        ("session.created", Start),
        ("chat.message", Prompt),
        ("session.idle", Stop),
    ],
    tools: &[
        ("bash", Tool::Shell),
        ("write", Tool::Write),
        ("edit", Tool::Edit),
        ("multiedit", Tool::Edit),
        ("apply_patch", Tool::Patch),
    ],
    // Their names have no mark, so the plugin says whose they are.
    is_mcp_tool: |fields, _| fields.text("mcp_server").is_some(),
    spellings: &[
        ("filePath", "file_path"),
        ("oldString", "old_string"),
        ("newString", "new_string"),
        ("replaceAll", "replace_all"),
        ("patchText", "command"),
    ],
    settings_files: &[".opencode/plugins/guard.js"],
    user_file: UserFile { variable: "XDG_CONFIG_HOME", under_home: ".config", file: "opencode/plugins/guard.js" },
    plugin: Some(include_str!("opencode.js")),
    activation: "start opencode again; `opencode --pure` loads no plugins",
    markers: &["OPENCODE"],
    conversation_variables: &["GUARD_OPENCODE_SESSION"],
    call_variable: Some("GUARD_OPENCODE_CALL"),
    read_result: note,
    result_openings: &[r#""type":"step_start""#, r#""type":"error","timestamp""#],
    ..Host::USUAL
};

/// `opencode run --format json`.
fn note(account: &mut Account, event: &Value) -> bool {
    let (part, error) = (&event["part"], &event["error"]);
    match text(&event["type"]) {
        _ if !event["sessionID"].is_string() => return false,
        "step_start" => (account.finished, account.error, account.limit, account.cut_off) = (false, None, None, None),
        "text" => account.say(text(&part["text"])),
        "tool_use" => {
            account.saw_tool(true);
            if HOST.writes_with(text(&part["tool"])) && text(&part["state"]["error"]).contains("rejected permission") {
                account.refused_writes.push(text(&part["callID"]).to_owned());
            }
        }
        "step_finish" => {
            let reason = text(&part["reason"]);
            account.finished = reason != "tool-calls";
            let is_cut = matches!(reason, "length" | "content-filter" | "error");
            account.cut_off = is_cut.then(|| format!("the model stopped early: {reason}"));
            account.saw_tool(false);
        }
        "error" => {
            account.error = Some(first_said([text(&error["data"]["message"]), text(&error["name"])]));
            account.limit = account.error.clone().filter(|_| error["data"]["statusCode"] == 429);
        }
        "reasoning" => {}
        _ => return false,
    }
    account.omits_model = true;
    true
}
