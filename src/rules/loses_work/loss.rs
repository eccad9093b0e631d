//! The finding for files whose work a command would take.

use anyhow::Result;

use super::RULE;
use super::nested::{self, Fate};
use crate::command_check::CommandEvidence;
use crate::command_check::fixes::Replace;
use crate::command_check::forecast::File;
use crate::model::{Finding, RepoPath, text};

pub struct Loss<'a> {
    /// Reads on from the command, as in `would discard uncommitted work`.
    pub deed: &'a str,
    /// As they would be when the command runs.
    pub files: Vec<(&'a RepoPath, &'a File)>,
    /// What would become of a repository among them.
    pub fate: Fate,
    pub way_out: WayOut<'a>,
}

#[derive(Clone, Copy)]
pub enum WayOut<'a> {
    Discard(Replace<'a>),
    Stash {
        with_untracked: bool,
    },
    /// No command helps, and this is what to do instead.
    Advice(&'a str),
}

impl Loss<'_> {
    pub fn finding(self, evidence: &CommandEvidence) -> Result<Option<Finding>> {
        let (mut paths, mut commands, mut origins) = (Vec::new(), Vec::new(), Vec::new());
        for (path, file) in self.files {
            // The line may have moved the work here, and the fix runs before the line.
            let origin = file.work_on_disk().or(file.work_in_index()).unwrap_or(path);
            if file.is_repository {
                let inside = nested::at_stake(evidence, origin, file.is_tracked(), self.fate)?;
                paths.extend(inside.paths);
                commands.extend(inside.fix);
            } else {
                paths.push(path.clone());
                origins.push(origin.clone());
            }
        }
        if paths.is_empty() {
            return Ok(None);
        }
        let hint = match self.way_out {
            WayOut::Discard(replace) if !origins.is_empty() => {
                commands.extend(evidence.discard(&origins, replace)?);
                "run the fix, which keeps a snapshot, but leave out any file that is not yours"
            }
            WayOut::Stash { with_untracked } if !origins.is_empty() => {
                commands.push(evidence.stash(&origins, with_untracked)?);
                "run the fix, which stashes these files by name, but leave out any that is not yours"
            }
            WayOut::Advice(advice) => {
                commands.clear();
                advice
            }
            _ => "run the fix, which sets that work aside, and try again",
        };
        let deed = format!("{} in {}", self.deed, text::count(paths.len(), "file"));
        Ok(Some(evidence.finding(RULE, paths, &deed).with_fix(evidence.in_turn(&commands)).with_hint(hint)))
    }
}
