//! `codex exec --json`.

use serde_json::Value;

use super::account::{Account, first_said, text};
use super::quota_message;

pub fn note(account: &mut Account, event: &Value) -> bool {
    match text(&event["type"]) {
        "thread.started" | "turn.started" => account.finished = false,
        "item.started" | "item.updated" | "item.completed" => note_item(account, &event["item"]),
        "turn.completed" => {
            (account.finished, account.error, account.limit) = (true, None, None);
            account.output_tokens = event["usage"]["output_tokens"].as_u64();
            account.saw_tool(false);
        }
        "turn.failed" => account.error = Some(first_said([text(&event["error"]["message"])])),
        // These include notices of reconnecting, so only `turn.failed` is final.
        "error" if account.host.is_some() => account.limit = quota_message(text(&event["message"])).map(str::to_owned),
        _ => return false,
    }
    true
}

fn note_item(account: &mut Account, item: &Value) {
    match text(&item["type"]) {
        "agent_message" => account.say(text(&item["text"])),
        "error" => {
            let reroute = text(&item["message"]).strip_prefix("model rerouted: ");
            if let Some((from, to)) = reroute.and_then(|models| models.split_once(" -> ")) {
                account.fell_back(from, to.split_whitespace().next().unwrap_or_default());
            }
        }
        "reasoning" | "todo_list" | "" => {}
        _ => account.saw_tool(true),
    }
}
