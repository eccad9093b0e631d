//! Who is calling: a name that was given, or one derived from the host's conversation.

use crate::git::Repo;
use crate::history::{CallKind, History};
use crate::hosts::names::UNKNOWN;
use crate::hosts::{Host, Shell};
use crate::model::AgentName;

impl AgentName {
    /// The name for one of a host's events.
    pub fn at_event(given: Option<&Self>, host: &Host, conversation: Option<&str>, subagent: Option<&str>) -> Self {
        let main = given.cloned().unwrap_or_else(|| Self::derived(host, conversation));
        subagent.map_or_else(|| main.clone(), |id| main.subagent(id))
    }

    /// The same name, for a process in an agent's shell. Its variables name no subagent, so the running calls must.
    pub fn in_shell(given: Option<Self>, shell: &Shell, repo: impl FnOnce() -> Option<Repo>) -> Option<Self> {
        let Some(host) = shell.host else { return given };
        let main = given.or_else(|| shell.conversation.as_deref().map(|id| Self::derived(host, Some(id))));
        // Editors set some hosts' markers in people's terminals, but never a conversation's id.
        if shell.conversation.is_none() && host.names_conversation_in_shell() {
            return main;
        }
        // Without a history that can be read, no subagent is known, and the caller owns nothing under any name.
        let open = repo().and_then(|repo| History::recorded(&repo, None).ok()??.running_calls().ok());
        let mut calls: Vec<_> = open.into_iter().flatten().collect();
        // A subagent's shell may have the subagent's id in place of the conversation's.
        let is_named = |agent: &Self| {
            agent.as_str().rsplit_once('/').is_some_and(|(_, id)| Some(id) == shell.conversation.as_deref())
        };
        if let Some(call) = calls.iter().find(|call| is_named(&call.agent)) {
            return Some(call.agent.clone());
        }
        calls.retain(|call| {
            let is_of_host = || call.agent.derivation().is_some_and(|(own, _)| own.name == host.name);
            call.kind == CallKind::Program && main.as_ref().map_or_else(is_of_host, |main| main.includes(&call.agent))
        });
        let by_id = shell.call.as_ref().and_then(|id| calls.iter().find(|call| call.key.ends_with(&format!(" {id}"))));
        match (by_id, calls.as_slice()) {
            (Some(call), _) => Some(call.agent.clone()),
            (_, []) => main,
            (_, [first, rest @ ..]) if rest.iter().all(|call| call.agent == first.agent) => Some(first.agent.clone()),
            _ => Some(main.map_or_else(|| Self::derived(host, None), |main| main.subagent(UNKNOWN))),
        }
    }
}
