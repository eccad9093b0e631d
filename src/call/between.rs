//! The events between calls: an agent starts, is prompted or stops, or its conversation ends.

use std::time::{Duration, Instant};

use anyhow::Result;

use super::{Answer, Occasion};
use crate::git::Repo;
use crate::history::{Call, CallKind, Ending, Failure, History, snapshot};
use crate::hosts::Event;
use crate::model::AgentName;
use crate::ownership;

const TIME_TO_IMPORT: Duration = Duration::from_secs(3);

impl Occasion<'_> {
    pub(super) fn between_calls(&self, repo: &Repo, event: &Event, conversation: Option<&str>) -> Result<Answer> {
        let mut answer = Answer::default();
        let recorded = History::begin(repo, Some(self.deadline())).and_then(|history| {
            history.iter().try_for_each(|history| self.record_event(history, event, conversation, &mut answer))
        });
        if let Err(error) = recorded {
            // The agent is told after its next call.
            Failure::of(repo).note(&error);
        }
        // What is not moved out of git in this time waits for the next event, or for a command that needs it.
        let _ = snapshot::import(repo, Some(self.deadline().min(Instant::now() + TIME_TO_IMPORT)));
        if !matches!(event, Event::Prompt(_) | Event::Start) {
            ownership::agent_stopped(repo, &self.stager(), self.caller.now)?;
        }
        Ok(answer)
    }

    fn record_event(
        &self,
        history: &History,
        event: &Event,
        conversation: Option<&str>,
        answer: &mut Answer,
    ) -> Result<()> {
        let (agent, now) = (&self.agent, self.caller.now);
        let is_in_conversation = |other: &AgentName| other.lineage().any(|one| one.is_same_agent(agent));
        if matches!(event, Event::Interrupt | Event::End) {
            // No event will follow for the calls that were cut short, and what they did until then is theirs. Without a
            // terminal, Claude Code tells of an interrupt only by ending the conversation.
            let is_cut_short = |call: &Call| {
                is_in_conversation(&call.agent) && matches!(call.kind, CallKind::Program | CallKind::Files)
            };
            for call in history.running_calls()?.into_iter().filter(is_cut_short) {
                history.recorder().end_call(&call.key, Ending::Finished(None))?;
            }
        }
        match event {
            Event::Start => {}
            Event::End => history.recorder().stop(now, is_in_conversation)?,
            // Subagents may run on in the background.
            _ => history.recorder().stop(now, |other| other.is_same_agent(agent))?,
        }
        if let (Event::Prompt(prompt), None) = (event, agent.parent()) {
            history.recorder().begin_turn(agent, conversation, prompt.as_deref())?;
        }
        history.recorder().catch_up()?;
        match event {
            Event::Prompt(_) if self.can_tell => answer.notices = history.notices().take(agent)?,
            Event::Stop => history.notices().report_to_parent(agent)?,
            Event::End => history.recorder().end_conversation(now, is_in_conversation)?,
            _ => {}
        }
        Ok(())
    }
}
