//! The finding for files whose work a command would take, unless that work is the caller's own.

use anyhow::Result;

use super::RULE;
use super::nested::{self, Removal};
use super::whose;
use crate::command_check::CommandEvidence;
use crate::command_check::fixes::Replace;
use crate::command_check::forecast::File;
use crate::command_check::git::GitCall;
use crate::history::Authors;
use crate::model::{Finding, RepoPath, text};

/// A hint that would be longer than this names no files.
const HINT_LIMIT: usize = 600;

pub struct Loss<'a> {
    /// Reads on from the command, as in `would discard uncommitted work`.
    pub deed: &'a str,
    /// As they would be when the command runs. A deletion among them counts only beside some work.
    pub files: Vec<(&'a RepoPath, &'a File)>,
    /// What would become of a repository among them.
    pub removal: Removal,
    pub way_out: WayOut<'a>,
}

#[derive(Clone, Copy, PartialEq)]
pub enum WayOut<'a> {
    Discard(Replace<'a>),
    Stash {
        with_untracked: bool,
    },
    /// No command helps, and this is what to do instead.
    Advice(&'a str),
}

impl WayOut<'_> {
    fn commands(self, evidence: &CommandEvidence, paths: &[RepoPath]) -> Result<Vec<String>> {
        match self {
            Self::Discard(replace) if !paths.is_empty() => evidence.discard(paths, replace),
            Self::Stash { with_untracked } if !paths.is_empty() => Ok(vec![evidence.stash(paths, with_untracked)?]),
            _ => Ok(Vec::new()),
        }
    }
}

/// Where the work is before the line runs, and so when a fix does.
fn origins(files: &[(&RepoPath, &File)]) -> Vec<RepoPath> {
    files.iter().map(|(path, file)| file.work_on_disk().or(file.work_in_index()).unwrap_or(path).clone()).collect()
}

impl Loss<'_> {
    pub fn finding(self, evidence: &CommandEvidence) -> Result<Option<Finding>> {
        let (repositories, mut files): (Vec<_>, Vec<_>) =
            self.files.iter().copied().partition(|(_, file)| file.is_repository);
        let mut inside = nested::AtStake::default();
        for (origin, (_, file)) in origins(&repositories).iter().zip(&repositories) {
            let found = nested::at_stake(evidence, origin, file.is_tracked(), self.removal)?;
            inside.paths.extend(found.paths);
            inside.fix.extend(found.fix);
        }
        if inside.paths.is_empty() && !files.iter().any(|(_, file)| file.has_work()) {
            return Ok(None);
        }
        let policies = evidence.worktree.policies()?;
        let is_skipped =
            |path: &RepoPath| policies.iter().all(|policy| policy.history.enabled && policy.history.skip.matches(path));
        files.retain(|file| !origins(&[*file]).iter().all(is_skipped));
        inside.paths.retain(|path| !is_skipped(path));
        let by_owner = evidence.caller.agent.is_some() && evidence.worktree.owners().has_history;
        let has_work = files.iter().any(|(_, file)| file.has_work());
        files.retain(|(_, file)| file.has_work() || by_owner && has_work);

        let spares_index = self.way_out == WayOut::Discard(Replace::WithIndex);
        let whose = whose::of_files(evidence, &files, spares_index)?;
        let pick = |own: bool| -> Vec<_> {
            files.iter().zip(&whose).filter(|(_, whose)| whose.is_empty() == own).map(|(file, _)| *file).collect()
        };
        let (own, others) = (origins(&pick(true)), pick(false));
        let paths: Vec<_> = others.iter().map(|(path, _)| (*path).clone()).chain(inside.paths).collect();
        if paths.is_empty() {
            return Ok(None);
        }
        let barred = whose.concat();
        let deed = format!("{} in {}{}", self.deed, text::count(paths.len(), "file"), whose::clause(evidence, &barred));
        let found = evidence.finding(RULE, paths, &deed);
        // A fix would take every file that the command may reach, and so those that it spares.
        let is_vague = evidence.action.git().is_some_and(GitCall::hides_its_files);
        let way_out = if is_vague {
            WayOut::Advice("name each file, since guard cannot tell which are meant")
        } else {
            self.way_out
        };
        let for_others = [inside.fix, way_out.commands(evidence, &origins(&others))?].concat();
        Ok(Some(match way_out {
            WayOut::Advice(advice) => found.with_hint(advice),
            way_out if by_owner => {
                let own = way_out.commands(evidence, &own)?;
                let shared = others
                    .iter()
                    .zip(whose.iter().filter(|it| !it.is_empty()))
                    .filter(|(_, it)| has_own_lines(evidence, it));
                let shared: Vec<_> = shared.map(|((path, _), _)| (*path).clone()).collect();
                let mut hint = hint_for_others(evidence, &barred, &for_others, way_out);
                if let (WayOut::Discard(_), Some(agent), [_, ..]) = (way_out, &evidence.caller.agent, &shared[..]) {
                    let undo = evidence
                        .worktree
                        .repo
                        .guard_on(&format!("undo --by={}", text::shell_word(agent.as_str())), &shared);
                    hint = format!("{hint}; to take out only your own lines, run `{undo}`");
                }
                found.with_fix(own.join(" && ")).with_hint(hint)
            }
            way_out => found.with_fix(for_others.join(" && ")).with_hint(match way_out {
                _ if others.is_empty() => "run the fix, which sets that work aside, and try again",
                WayOut::Stash { .. } => {
                    "run the fix, which stashes these files by name, but leave out any that is not yours"
                }
                _ => "run the fix, which keeps a snapshot, but leave out any file that is not yours",
            }),
        }))
    }
}

/// Whether the caller has written in a file that also holds someone else's work.
fn has_own_lines(evidence: &CommandEvidence, barred: &[Authors]) -> bool {
    let is_caller = |agent| evidence.caller.agent.as_ref().is_some_and(|caller| caller.includes(agent));
    barred.iter().any(|authors| authors.is_named && authors.agents.iter().any(is_caller))
        && !whose::is_probably_callers(evidence, barred)
}

fn hint_for_others(evidence: &CommandEvidence, barred: &[Authors], commands: &[String], way_out: WayOut) -> String {
    let command = Some(commands.join(" && ")).filter(|command| (1..HINT_LIMIT).contains(&command.len()));
    let command = command.unwrap_or_else(|| match way_out {
        WayOut::Stash { .. } => evidence.git("stash push -- PATH..."),
        _ => evidence.guard("restore --from HEAD PATH..."),
    });
    let condition = if whose::is_probably_callers(evidence, barred) {
        "if you made these changes"
    } else {
        "if a person asked for these to go too"
    };
    format!("{condition}, run `{command}`, which keeps a copy")
}
