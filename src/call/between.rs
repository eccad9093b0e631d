//! The events between calls: an agent starts, is prompted or stops, or its conversation ends.

use anyhow::Result;

use super::{Answer, Occasion};
use crate::git::Repo;
use crate::history::snapshot::{self, Description, Kind};
use crate::history::{Failure, History};
use crate::hosts::Event;
use crate::model::{AgentName, RepoPath, text};
use crate::ownership;
use crate::policy::Settings;

/// How much of an agent's type a snapshot's description quotes.
const NAME_LIMIT: usize = 80;

impl Occasion<'_> {
    pub(super) fn between_calls(&self, repo: &Repo, event: &Event, conversation: Option<&str>) -> Result<Answer> {
        let mut answer = Answer::default();
        let recorded = History::begin(repo, Some(self.deadline())).and_then(|history| {
            history.iter().try_for_each(|history| self.record_event(history, event, conversation, &mut answer))?;
            Ok(history)
        });
        // The agent is told after its next call. Until then the snapshot below stands in for the history.
        let history = recorded.inspect_err(|error| Failure::of(repo).note(error));
        let (verb, noted) = match event {
            Event::Prompt(_) => return Ok(answer),
            Event::Start => ("started", Ok(())),
            _ => ("stopped", ownership::agent_stopped(repo, &self.stager(), self.caller.now)),
        };
        let Settings { policies, unreadable } = Settings::of(repo);
        if history.is_err() || unreadable.is_some() || policies.iter().any(|policy| policy.history.routine_snapshots) {
            let who = text::abridged(self.caller.agent_type.as_deref().unwrap_or("an agent"), NAME_LIMIT);
            let description = Description {
                reason: format!("{who} {verb}"),
                agent: self.caller.agent.clone(),
                time: self.caller.now,
            };
            let is_in_history =
                |path: &RepoPath| history.iter().flatten().any(|it| it.holds(path).is_ok_and(|holds| holds));
            snapshot::take_as(Kind::Routine, repo, &description, &[], &is_in_history)?;
        }
        noted.map(|()| answer)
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
