//! Commands that must pass, and tests that must also fail without the change.

use std::io;
use std::process::{self, Stdio};
use std::sync::LazyLock;
use std::thread;

use anyhow::Result;
use regex::Regex;

use super::Work;
use super::contract::Command;
use super::places::Places;
use super::scratch::Scratch;
use super::verdict::Check;
use crate::git::forget_repository;
use crate::model::Mode;
use crate::platform::process::{Ending, Group, Interrupts, Tail};

const OUTPUT_LINES: usize = 20;

/// What compilers, loaders and test runners say when no test got to run.
static CANNOT_BUILD: LazyLock<Regex> = LazyLock::new(|| {
    let signs = [
        r"error: could not compile|error: failed to (parse|load) manifest|could not find `Cargo.toml`",
        r"error: no (test|bin|example) target named|error: failed to run custom build command",
        r"Cannot find (module|package)|does not provide an export named|error TS\d+|Failed to (resolve|load) (import|url)",
        r"Test suite failed to run|Missing script:|Could not read package.json",
        r"ModuleNotFoundError|ImportError|errors? during collection|can't open file|file or directory not found",
        r"SyntaxError: invalid syntax|IndentationError|[Ss]yntax error(:| near)|at (wrapSafe|compileSourceTextModule)",
        r"\[(build|setup) failed\]|COMPILATION ERROR|Compilation failed|error CS\d+|cannot load such file",
        r":\d+:\d+: (fatal )?error: |undefined reference to|No rule to make target|sh: \d+: cannot open",
    ];
    Regex::new(&signs.join("|")).expect("the pattern is valid")
});

pub fn check(work: &Work, interrupts: &Interrupts, progress: &dyn Fn(&str)) -> Result<Vec<Check>> {
    let commands = &work.task.contract.commands;
    if commands.is_empty() {
        return Ok(Vec::new());
    }
    // What the commands write is not the task's work.
    work.changes()?;
    interrupts.hold();
    let checks = commands.iter().map(|command| {
        let runner = Runner { work, command, interrupts, progress };
        command.fails_without.as_ref().map_or_else(|| runner.check_in_place(), |places| runner.prove(places))
    });
    let checks = checks.collect();
    interrupts.release();
    interrupts.check().and(checks)
}

struct Runner<'a> {
    work: &'a Work<'a>,
    command: &'a Command,
    interrupts: &'a Interrupts,
    progress: &'a dyn Fn(&str),
}

struct Trial {
    ending: Ending,
    output: Tail,
}

impl Trial {
    fn passed(&self) -> bool {
        self.ending.code() == Some(0)
    }

    fn blame(&self, check: Check, message: impl Into<String>) -> Check {
        Check { output: self.output.last_lines(OUTPUT_LINES), ..check.failed(message) }
    }
}

impl Runner<'_> {
    fn check_in_place(&self) -> Result<Check> {
        let check = Check::new("command", &self.command.run);
        let mut shell = process::Command::new("/bin/sh");
        shell.args(["-c", &self.command.run]).current_dir(self.work.repo.root());
        let trial = self.run(shell, "")?;
        Ok(if trial.passed() { check } else { trial.blame(check, trial.ending.to_string()) })
    }

    fn prove(&self, places: &Places) -> Result<Check> {
        let check = Check::new("command", &self.command.run);
        let fix: Vec<_> = self.work.changes()?.iter().filter(|change| places.covers(&change.path)).collect();
        if fix.is_empty() {
            return Ok(check.failed(format!("cannot fail without {places}: nothing there differs from the base")));
        }
        if let Some(nested) = fix.iter().find(|it| it.old.iter().chain(&it.new).any(|side| side.mode == Mode::Gitlink))
        {
            return Ok(check.failed(format!("cannot be run without {}, a repository of its own", nested.path)));
        }
        (self.progress)("copying the working tree");
        let scratch = Scratch::new(self.work.repo, self.interrupts)?;
        scratch.lay_out(&[])?;
        let with = self.run(scratch.shell(&self.command.run), " in a scratch copy")?;
        if !with.passed() {
            return Ok(with.blame(check, format!("{} in a scratch copy, with the change in place", with.ending)));
        }
        (self.progress)("copying the working tree");
        scratch.lay_out(&fix)?;
        let without = self.run(scratch.shell(&self.command.run), &format!(" without {places}"))?;
        Ok(match self.flaw(&with, &without) {
            Some(flaw) => without.blame(check, format!("proves nothing: with {places} at the base, it {flaw}")),
            None => check,
        })
    }

    /// Why the second trial is no failing test.
    fn flaw(&self, with: &Trial, without: &Trial) -> Option<String> {
        let (usual, said) = (with.output.text(), without.output.text());
        if without.passed() {
            return Some("still passes".to_owned());
        } else if without.ending.was_cut_short() {
            return Some(without.ending.to_string());
        } else if let Some(expected) = &self.command.fails_with {
            return (!expected.is_match(said.as_bytes())).then(|| format!("fails without printing `{expected}`"));
        }
        let is_unbuilt = CANNOT_BUILD.find_iter(&said).any(|sign| !usual.contains(sign.as_str()));
        (is_unbuilt || matches!(without.ending.code(), Some(126 | 127)))
            .then(|| "cannot build or start (if that is the failure to prove, set fails_with)".to_owned())
    }

    fn run(&self, mut shell: process::Command, place: &str) -> Result<Trial> {
        (self.progress)(&format!("running `{}`{place}", self.command.run));
        let (reader, writer) = io::pipe()?;
        forget_repository(&mut shell).stdin(Stdio::null()).stdout(writer.try_clone()?).stderr(writer);
        let group = Group::spawn(shell)?;
        let (mut pipe, mut output) = (group.output(reader), Tail::default());
        let ending = thread::scope(|scope| {
            scope.spawn(|| io::copy(&mut pipe, &mut output));
            group.wait(self.command.timeout, self.interrupts)
        })?;
        self.interrupts.check()?;
        Ok(Trial { ending, output })
    }
}
