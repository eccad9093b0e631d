//! The protocol of `guard hook`: a payload comes in, and the host gets its kind of answer, in time.

mod notices;
mod telling;

use std::io::{self, IsTerminal};

use anyhow::{Result, ensure};

use super::report::Exit;
use super::{Context, Report, environment, judge};
use crate::call::{self, Scope};
use crate::hosts::{Event, Payload, Reply};
use crate::model::text;
use crate::platform::process::{Deadline, outliving_run};
use crate::task::run::denials;
use telling::Message;

/// Every host takes this for "no opinion". Claude Code would take an `allow` for the user's approval.
const NO_OPINION: &str = "{}";

#[derive(clap::Args)]
#[command(after_help = "Answers in the host's own protocol. `guard init --host HOST` registers it.")]
pub struct Args {
    /// Act only in repositories that have a guard.toml or guard's git hooks
    #[arg(long)]
    user: bool,
    /// This is the process that outlives a hook which its host ends early
    #[arg(long, hide = true)]
    outliving: bool,
}

impl Args {
    #[expect(clippy::unnecessary_wraps, reason = "every subcommand has this signature")]
    pub fn run(self, context: &Context) -> Result<Report> {
        // Gemini CLI lets JSON on standard output override the exit code, so `--format` must not add any.
        Ok(self.answer(context.clone()).unwrap_or_else(|error| Report::failed(&error)).verbatim())
    }

    fn answer(self, context: Context) -> Result<Report> {
        ensure!(!io::stdin().is_terminal(), "`guard hook` reads a host's payload; to try a command, use `guard judge`");
        let deadline = Deadline::start(Exit::CouldNotCheck as i32)?;
        let (payload, bytes) = deadline.meet(|| {
            let bytes = Payload::receive(io::stdin())?;
            let payload = Payload::parse(&bytes, &std::env::current_dir().unwrap_or_default())?;
            Ok((payload, bytes))
        })?;
        // Only a tool call can be denied. At a stop, exit code 2 would force the agent into another turn.
        let (may_deny, call) = match &payload.event {
            Event::BeforeTool(call) => (true, call.id.clone()),
            _ => (false, None),
        };
        if !may_deny {
            deadline.fail_open();
        }
        let reply = payload.reply.clone();
        let answer = deadline.meet(move || {
            if payload.reply.is_hurried && !self.outliving {
                // Saving a large tree takes longer than the host waits.
                return outliving_run(&self.outliving_arguments(&context), &bytes).map(Message::Pass);
            }
            let respond = |payload: Payload, scope| {
                let caller = judge::caller(&context, payload.directory.clone());
                call::respond(payload, caller, scope)
            };
            let others = payload.in_other_roots(&bytes)?;
            drop(bytes);
            let answer = respond(payload, if self.user { Scope::OptedIn } else { Scope::Everywhere });
            // A failure in one root must not keep the event from the others.
            let in_others: Vec<_> = others.into_iter().map(|other| respond(other, Scope::OptedIn)).collect();
            in_others.into_iter().try_for_each(|answer| answer.map(drop))?;
            answer.map(Message::of)
        });
        Ok(match answer {
            Ok(Message::Tell(text)) if reply.can_tell() => Report::passed().out(reply.context(&plain(&text))),
            Ok(Message::Pass(warnings) | Message::Tell(warnings)) => Report::passed().out(NO_OPINION).err(warnings),
            Ok(Message::Deny(reason)) => denial(&reply, call, &reason),
            Err(error) if may_deny => denial(&reply, call, &Report::explain(&error)),
            Err(error) => {
                Report::passed().out(NO_OPINION).err(text::printable_lines(format!("guard: warning: {error:#}")))
            }
        })
    }

    fn outliving_arguments<'a>(&self, context: &'a Context) -> Vec<&'a str> {
        let agent = context.agent.iter().flat_map(|agent| ["--agent", agent.as_str()]);
        ["hook", "--outliving"].into_iter().chain(self.user.then_some("--user")).chain(agent).collect()
    }
}

fn denial(reply: &Reply, call: Option<String>, reason: &str) -> Report {
    if let Some((list, call)) = environment::run_denials().zip(call) {
        denials::note(&list, &call);
    }
    let Some(denial) = reply.denial else { return Report::new(Exit::CouldNotCheck).err(reason) };
    let exit = if denial.exits_with_zero { Exit::Passed } else { Exit::CouldNotCheck };
    Report::new(exit).out((denial.json)(&plain(reason))).err(reason)
}

fn plain(coloured: &str) -> String {
    anstream::adapter::strip_str(coloured).to_string()
}
