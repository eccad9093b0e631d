use std::env;
use std::ffi::OsString;
use std::io::{self, Read};
use std::path::PathBuf;

use anyhow::{Context as _, Result};
use bstr::ByteSlice;

use super::report::Exit;
use super::{Context, Report, environment, findings};
use crate::call::{self, Scope};
use crate::command_check::Caller;
use crate::model::Finding;
use crate::platform::process::Deadline;
use crate::shell::Start;
use crate::tool_call::Request;

/// More than the longest line, so that a longer one is seen to be too long.
const INPUT_LIMIT: u64 = 2 << 20;

pub const HEADLINE: &str = "this command is denied";

const EXAMPLES: &str = "\
Examples:
  guard judge 'git checkout src/'    Exit 1 if that would discard an edit
  guard judge - < script.sh          Read the command line from standard input";

#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    /// The command line, as one argument, or - to read it from standard input
    #[arg(value_name = "COMMAND LINE")]
    line: OsString,
    /// The host's name for this kind of agent, as `[agents] verifiers` lists it
    #[arg(long, value_name = "TYPE")]
    agent_type: Option<String>,
}

impl Args {
    pub fn run(self, context: &Context) -> Result<Report> {
        let mut line = self.line.into_encoded_bytes();
        if line == b"-" {
            line.clear();
            io::stdin().take(INPUT_LIMIT).read_to_end(&mut line).context("cannot read the command line")?;
        }
        let here = env::current_dir().context("cannot read the current directory")?;
        let caller = Caller { agent_type: self.agent_type, ..caller(context, here) };
        let request = Request::Shell(line.to_str_lossy().into_owned());
        let (found, needs_snapshot) = Deadline::start(Exit::CouldNotCheck as i32)?.meet(move || {
            let (plan, judgements) = call::judge(&request, &caller, Scope::Everywhere)?;
            let (mut found, mut destroys_work) = (Vec::new(), false);
            for judgement in judgements {
                destroys_work |= !plan.work_destroyed_in(&judgement.repo)?.is_empty();
                found.extend(judgement.findings);
            }
            let is_denied = found.iter().any(Finding::refuses);
            Ok((found, destroys_work && !is_denied))
        })?;
        Ok(findings::report(&found, context.format, HEADLINE).field("needs_snapshot", needs_snapshot))
    }
}

/// A caller of whom no host has told anything.
pub fn caller(context: &Context, directory: PathBuf) -> Caller {
    Caller {
        agent: context.agent.clone(),
        agent_type: None,
        subagent: None,
        in_host: environment::is_in_agent_host(),
        disables_git_hooks: environment::host_shell()
            .and_then(|shell| shell.host)
            .is_some_and(|host| host.disables_git_hooks),
        shell: Start { directory, home: env::home_dir(), temporary: env::temp_dir() },
        now: context.now,
    }
}
