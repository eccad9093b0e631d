//! Commands that guard suggests. An agent is never offered one that the hook would deny it.

use std::env;

use super::{Context, judge, style};
use crate::call::{self, Scope};
use crate::model::Finding;
use crate::tool_call::Request;

/// The command as it is printed, for the caller or for a person to run.
pub fn offered(command: &str, context: &Context) -> String {
    let is_allowed = || {
        let caller = judge::caller(context, env::current_dir()?);
        let (_, judgements) = call::judge(&Request::Shell(command.to_owned()), &caller, Scope::Everywhere)?;
        anyhow::Ok(!judgements.iter().flat_map(|judgement| &judgement.findings).any(Finding::refuses))
    };
    // The hook denies what it cannot judge.
    let is_callers = context.agent.is_none() || is_allowed().is_ok_and(|is_allowed| is_allowed);
    format!("{}{}", if is_callers { "" } else { "ask a person to run " }, style::command(command))
}
