//! Commands that must pass, and tests that must also fail without the change.

use std::process;
use std::sync::LazyLock;

use anyhow::Result;
use regex::Regex;

use super::contract::Command;
use super::places::Places;
use super::verdict::Check;
use super::{Work, others};
use crate::checkout::share;
use crate::checkout::{Access, Checkout, LeftOut, Trial};
use crate::git::{Source, Tree, forget_repository};
use crate::model::{Mode, group_by_directory};
use crate::platform::process::Interrupts;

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
    let own = others::without(work)?;
    if let Some(why) = own.as_ref().and_then(others::obstacle) {
        let why = format!("cannot be run alone: {why}");
        return Ok(commands.iter().map(|command| Check::new("command", &command.run).failed(&why)).collect());
    }
    let mut runner = Runner { work, interrupts, progress, own: own.map(|own| own.tree), checkout: None };
    let check = |command: &Command| match &command.fails_without {
        Some(places) => runner.prove(command, places),
        None => runner.check(command),
    };
    commands.iter().map(check).collect()
}

struct Runner<'a> {
    work: &'a Work<'a>,
    interrupts: &'a Interrupts,
    progress: &'a dyn Fn(&str),
    /// What to run the commands on, if that is not the working tree.
    own: Option<Tree>,
    /// One for all plain commands, since each may need what an earlier one built.
    checkout: Option<Checkout<'a>>,
}

fn blame(trial: &Trial, check: Check, message: impl Into<String>) -> Check {
    Check { output: trial.output.last_lines(OUTPUT_LINES), ..check.failed(message) }
}

fn lacking(LeftOut { output, data }: &LeftOut) -> String {
    let paths = group_by_directory(&[&output[..], data].concat(), 5);
    if paths.is_empty() { String::new() } else { format!("; it lacks the ignored {}", paths.join(", ")) }
}

impl Runner<'_> {
    fn check(&mut self, command: &Command) -> Result<Check> {
        let check = Check::new("command", &command.run);
        if let (Some(tree), None) = (&self.own, &self.checkout) {
            (self.progress)("updating the private checkout");
            let checkout = self.checkout.insert(Checkout::open(self.work.repo)?);
            checkout.fill(&checkout.store(tree)?, Access::Separate)?;
        }
        (self.progress)(&format!("running `{}`", command.run));
        let (trial, place) = if let Some(checkout) = &self.checkout {
            let place = format!(" in a private checkout, without other agents' lines{}", lacking(&checkout.left_out));
            (checkout.test(&command.run, command.timeout, self.interrupts)?, place)
        } else {
            let mut shell = process::Command::new("/bin/sh");
            forget_repository(&mut shell).args(["-c", &command.run]).current_dir(self.work.repo.root());
            (Trial::of(shell, command.timeout, self.interrupts)?, String::new())
        };
        Ok(if trial.passed() { check } else { blame(&trial, check, format!("{}{place}", trial.ending)) })
    }

    fn prove(&self, command: &Command, places: &Places) -> Result<Check> {
        let (repo, check) = (self.work.repo, Check::new("command", &command.run));
        let fix: Vec<_> = self.work.changes()?.iter().filter(|change| places.covers(&change.path)).collect();
        if fix.is_empty() {
            return Ok(check.failed(format!("cannot fail without {places}: nothing there differs from the base")));
        }
        if let Some(nested) = fix.iter().find(|it| it.old.iter().chain(&it.new).any(|side| side.mode == Mode::Gitlink))
        {
            return Ok(check.failed(format!("cannot be run without {}, a repository of its own", nested.path)));
        }
        let mut checkout = Checkout::open(repo)?;
        let fixed = checkout.store(&self.own.clone().map_or_else(|| share::everything(repo), Ok)?)?;
        let mut unfixed = Tree::of(Some(fixed.clone()));
        for change in fix {
            // Git does not hold what a snapshot does.
            let old = change.old.as_ref().map(|old| anyhow::Ok(Source::Text(old.mode, repo.blob(&old.id)?)));
            unfixed.files.insert(change.path.clone(), old.transpose()?.unwrap_or(Source::Stored(None)));
        }
        let unfixed = checkout.store(&unfixed)?;
        let mut run = |tree, place: &str| {
            (self.progress)("updating the private checkout");
            checkout.fill(tree, Access::Separate)?;
            (self.progress)(&format!("running `{}` {place}", command.run));
            anyhow::Ok((checkout.test(&command.run, command.timeout, self.interrupts)?, lacking(&checkout.left_out)))
        };
        let (with, lacking) = run(&fixed, "in a private checkout")?;
        if !with.passed() {
            let why = format!("{} in a private checkout, with the change in place{lacking}", with.ending);
            return Ok(blame(&with, check, why));
        }
        let (without, _) = run(&unfixed, &format!("without {places}"))?;
        Ok(match flaw(command, &with, &without) {
            Some(flaw) => blame(&without, check, format!("proves nothing: with {places} at the base, it {flaw}")),
            None => check,
        })
    }
}

/// Why the second trial is no failing test.
fn flaw(command: &Command, with: &Trial, without: &Trial) -> Option<String> {
    let (usual, said) = (with.output.text(), without.output.text());
    if without.passed() {
        return Some("still passes".to_owned());
    } else if without.ending.was_cut_short() {
        return Some(without.ending.to_string());
    } else if let Some(expected) = &command.fails_with {
        return (!expected.is_match(said.as_bytes())).then(|| format!("fails without printing `{expected}`"));
    }
    let is_unbuilt = CANNOT_BUILD.find_iter(&said).any(|sign| !usual.contains(sign.as_str()));
    (is_unbuilt || matches!(without.ending.code(), Some(126 | 127)))
        .then(|| "cannot build or start (if that is the failure to prove, set fails_with)".to_owned())
}
