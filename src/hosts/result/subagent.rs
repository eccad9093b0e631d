//! The result of Claude Code's Agent tool: structured, as a notification, or as text that ends in `<usage>`.

use serde_json::Value;

use super::excerpt::Excerpt;
use crate::hosts::account::{Account, first_said, items, text};
use crate::hosts::claude::{TERMINATED, note_answer, words};

pub fn note(account: &mut Account, event: &Value) -> bool {
    let is_result = |value: &&Value| {
        let has_own_field = ["agentId", "totalToolUseCount", "resolvedModel"].iter().any(|name| !value[name].is_null());
        value["status"] == "async_launched" || (value["status"].is_string() && has_own_field)
    };
    if let Some(result) = [event, &event["tool_response"], &event["tool_use_result"]].into_iter().find(is_result) {
        note_status(account, text(&result["status"]), &words(&result["content"]));
        account.used_tools = result["totalToolUseCount"].as_u64().map(|count| count > 0);
        account.output_tokens = result["totalTokens"].as_u64();
        for model in [&result["resolvedModel"]].into_iter().chain(items(&result["modelsUsed"])) {
            account.answered_by(text(model));
        }
    } else if event["type"] == "system" && event["subtype"] == "task_notification" {
        // A notification need not carry the answer, so its silence is no empty output.
        let status = text(&event["status"]);
        note_status(account, status, event["summary"].as_str().unwrap_or(status));
        account.used_tools = event["usage"]["tool_uses"].as_u64().map(|count| count > 0);
        account.output_tokens = event["usage"]["total_tokens"].as_u64();
    } else if event["hook_event_name"] == "PostToolUseFailure" {
        note_status(account, "failed", text(&event["error"]));
    } else {
        return false;
    }
    true
}

fn note_status(account: &mut Account, status: &str, answer: &str) {
    account.host = Some("claude-subagent");
    account.finished = true;
    (account.error, account.cut_off) = (None, None);
    note_answer(account, answer);
    match status {
        "completed" => {}
        "failed" | "error" => account.error = Some(first_said([answer])),
        "async_launched" => account.cut_off = Some("the subagent was only launched, in the background".to_owned()),
        _ => account.cut_off = Some(format!("the subagent's status is {status}")),
    }
}

/// Takes output with no event in it, which is a subagent's text or in no known format.
pub fn note_text(account: &mut Account, output: &Excerpt) {
    let (head, tail) = (output.head(), output.tail());
    let head = head.trim_start();
    if let Some(usage) = usage_block(&tail) {
        let answer = head.rsplit_once("<usage>").map_or(head, |(answer, _)| answer).trim_end();
        // The host's own last line, which is there even when the subagent said nothing.
        let last_line = answer.rfind('\n').map_or(0, |end| end + 1);
        let answer = if answer[last_line..].starts_with("agentId: ") { &answer[..last_line] } else { answer };
        note_status(account, "completed", answer);
        account.finished = usage.contains("</usage>");
        let number = |name: &str| {
            let (_, rest) = usage.split_once(&format!("{name}:"))?;
            rest.trim_start().split(|digit: char| !digit.is_ascii_digit()).next()?.parse::<u64>().ok()
        };
        account.used_tools = number("tool_uses").map(|count| count > 0);
        account.output_tokens = number("subagent_tokens").or_else(|| number("total_tokens"));
    } else if head.lines().take(1).chain(tail.trim_end().lines().last()).any(|line| line.contains(TERMINATED)) {
        note_status(account, "failed", head);
    } else if head.starts_with("Async agent launched") {
        note_status(account, "async_launched", head);
    } else {
        account.finished = true;
        account.say(head);
    }
}

/// What follows a final `<usage>`, whole or truncated.
fn usage_block(tail: &str) -> Option<&str> {
    let block = tail.rsplit_once("<usage>")?.1.trim();
    let names = ["subagent_tokens", "total_tokens", "tool_uses", "duration_ms"];
    let is_last = block.split_once("</usage>").is_none_or(|(_, after)| after.is_empty());
    (is_last && names.iter().any(|name| block.starts_with(name) || name.starts_with(block))).then_some(block)
}
