//! Runs an agent, keeps what it prints, and says how the run really ended.

pub mod denials;
mod kept;
mod log_file;
mod order;

use std::ffi::OsString;
use std::fs::File;
use std::io::{self, BufReader, ErrorKind, Read, Write};
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::thread;
use std::time::Duration;

use anyhow::{Context, Result};
use jiff::{SignedDuration, Timestamp};

use crate::git::{Repo, forget_repository};
use crate::hosts::result::{self, Outcome, RunResult};
use crate::model::AgentName;
use crate::platform::process::{Ending, Group, Interrupts, Pipe, Tail};
use kept::{KeptFile, RunDirectory};
pub use kept::{directory, mask_output};
use log_file::LogFile;
pub use order::{Audience, Finished, Order};

/// Above these, a host's standard error holds the agent's own work, which may be about quotas.
const LAST_WORDS: usize = 10;

/// Unbuffered, so that output shows at once.
pub type Echo = Box<dyn Write + Send>;

struct Job<'a> {
    pub command: &'a [OsString],
    pub agent: &'a AgentName,
    pub stdin: Option<File>,
    pub log: Option<&'a Path>,
    pub timeout: SignedDuration,
    pub started: Timestamp,
    /// Where standard output and standard error are passed on to.
    pub echo: [Echo; 2],
}

pub struct Run {
    pub result: RunResult,
    pub ending: Ending,
    pub stdout: PathBuf,
    pub stderr: PathBuf,
    /// Why some output was not passed on or kept. The agent is not stopped for that.
    pub lost_output: Option<anyhow::Error>,
}

fn supervise(repo: &Repo, job: Job, interrupts: &Interrupts) -> Result<Run> {
    let (program, arguments) = job.command.split_first().context("no command was given")?;
    let directory = RunDirectory::create(repo, job.started)?;
    let (stdout, stderr) = (directory.path().join("stdout"), directory.path().join("stderr"));
    let (kept_out, kept_err) = (KeptFile::create(&stdout)?, KeptFile::create(&stderr)?);
    let denied = directory.path().join("denied");
    denials::start(&denied)?;
    let log = job.log.map(LogFile::watch).transpose()?;

    let ((out_reader, out_writer), (err_reader, err_writer)) = (io::pipe()?, io::pipe()?);
    let mut command = Command::new(program);
    forget_repository(&mut command)
        .args(arguments)
        .env("GUARD_AGENT", job.agent.as_str())
        .env(denials::VARIABLE, &denied);
    command.stdin(job.stdin.map_or_else(Stdio::null, Stdio::from)).stdout(out_writer).stderr(err_writer);
    interrupts.hold();
    let group = Group::spawn(command)?;

    let [echo_out, echo_err] = job.echo;
    let mut out = Tee { pipe: group.output(out_reader), echo: Ok(echo_out), kept: Ok(kept_out) };
    let mut err = Tee { pipe: group.output(err_reader), echo: Ok(echo_err), kept: Ok(kept_err) };
    let mut complaints = Tail::default();
    let (ending, result) = thread::scope(|scope| {
        let result = scope.spawn(|| result::read(&mut out));
        scope.spawn(|| io::copy(&mut BufReader::with_capacity(64 << 10, &mut err), &mut complaints));
        let ending = group.wait(job.timeout, interrupts);
        // Whoever reads guard's output may never take the rest, and must not make guard deaf to signals.
        interrupts.release();
        (ending, result.join().expect("the reader does not panic"))
    });
    let (ending, mut result) = (ending?, result.context("cannot read the agent's output")?);
    weigh(&mut result, ending, &complaints, log.as_ref())?;
    denials::excuse(&denied, &mut result);
    Ok(Run { result, ending, stdout, stderr, lost_output: out.finish().and(err.finish()).err() })
}

/// Adds what standard output does not show.
fn weigh(result: &mut RunResult, ending: Ending, complaints: &Tail, log: Option<&LogFile>) -> Result<()> {
    if ending.code() != Some(0) {
        let outcome = if matches!(ending, Ending::TimedOut(_)) { Outcome::Timeout } else { Outcome::Failed };
        result.fail(outcome, &format!("the command {ending}"));
    }
    if result.answered {
        return Ok(());
    }
    let fatal = result::read(complaints.text().as_bytes())?;
    if let (Some(_), Outcome::Quota | Outcome::ApiError, Some(cause)) = (fatal.host, fatal.outcome, fatal.cause) {
        result.fail(fatal.outcome, &cause);
    }
    for said in [complaints.last_lines(LAST_WORDS).join("\n"), log.map(LogFile::appended).unwrap_or_default()] {
        if let Some(line) = result::quota_message(&said) {
            result.fail(Outcome::Quota, line);
        }
    }
    Ok(())
}

/// Passes on and keeps what is read through it. A destination that fails gets no more.
struct Tee {
    pipe: Pipe,
    echo: io::Result<Echo>,
    kept: io::Result<KeptFile>,
}

impl Tee {
    fn finish(self) -> Result<()> {
        self.echo.context("cannot pass the agent's output on")?;
        self.kept.map(drop).context("cannot keep the agent's output")
    }
}

impl Read for Tee {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let length = self.pipe.read(buffer)?;
        let bytes = &buffer[..length];
        if let Ok(Err(error)) = self.kept.as_mut().map(|kept| kept.append(bytes)) {
            self.kept = Err(error);
        }
        if let Ok(Err(error)) = self.echo.as_mut().map(|echo| write_patiently(echo, bytes)) {
            self.echo = Err(error);
        }
        Ok(length)
    }
}

/// A pipe that another program has made non-blocking refuses a write when full.
fn write_patiently(echo: &mut Echo, mut bytes: &[u8]) -> io::Result<()> {
    while !bytes.is_empty() {
        match echo.write(bytes) {
            Ok(0) => return Err(ErrorKind::WriteZero.into()),
            Ok(length) => bytes = &bytes[length..],
            Err(error) if error.kind() == ErrorKind::WouldBlock => thread::sleep(Duration::from_millis(1)),
            Err(error) => return Err(error),
        }
    }
    Ok(())
}
