//! Saves what an allowed call is about to destroy, and objects where that cannot be done.

use std::collections::{BTreeMap, HashSet};

use anyhow::Result;

use super::telling;
use crate::cli::context::{Context, guard_command};
use crate::cli::snapshot::description;
use crate::command_check::Judgement;
use crate::git::Repo;
use crate::history::{History, snapshot};
use crate::model::{Finding, RepoPath, text};
use crate::ownership::Declaration;
use crate::recorder::{self, Failure, Missed, Reached};
use crate::tool_call::Request;
use crate::{policy, rules};

/// How much of a command or a name a snapshot's description quotes.
pub const REASON_LIMIT: usize = 80;

#[derive(Default)]
pub struct Saved<'a> {
    pub objections: Vec<(&'a Repo, Finding)>,
    pub warnings: Vec<String>,
}

/// `begun` says what the history missed in each worktree as it opened the call.
pub fn save_first<'a>(
    context: &Context,
    request: &Request,
    begun: &'a [(Reached, Result<Missed>)],
    judgements: &'a [Judgement],
) -> Result<Saved<'a>> {
    let (mut saved, mut doomed) = (Saved::default(), BTreeMap::new());
    for (repo, missed) in begun {
        match missed {
            Ok(missed) => {
                let reasons = missed.endangered.iter().map(|(path, why)| (path.clone(), why.describe()));
                doomed.insert(repo.root(), (&**repo, reasons.collect::<BTreeMap<_, _>>()));
                saved.warnings.extend(telling::unsaved(&missed.changed));
            }
            Err(error) => Failure::of(repo).note(error),
        }
    }
    for judgement in judgements {
        let left_out = take_snapshot(context, judgement, request)?;
        let (_, unsaved) = doomed.entry(judgement.repo.root()).or_insert((&judgement.repo, BTreeMap::new()));
        // What the snapshot was to hold is for the snapshot to miss.
        let needed: HashSet<_> = judgement.to_save.iter().flatten().flat_map(RepoPath::containers).collect();
        unsaved.retain(|path, _| !needed.contains(path.as_bytes()));
        unsaved.extend(left_out);
    }
    for (repo, unsaved) in doomed.into_values() {
        saved.objections.extend(cannot_be_saved(context, repo, unsaved)?.map(|finding| (repo, finding)));
    }
    Ok(saved)
}

/// Takes the snapshot that a judgement asks for. Returns the files that neither it nor the history holds, and why.
fn take_snapshot(context: &Context, judgement: &Judgement, request: &Request) -> Result<Vec<(RepoPath, &'static str)>> {
    let Some(needed) = &judgement.to_save else { return Ok(Vec::new()) };
    let reason = match request {
        Request::Shell(line) | Request::Opaque(line) => {
            format!("before `{}`", text::abridged(line.trim(), REASON_LIMIT))
        }
        Request::Files(_) | Request::Program(_) | Request::RemoveWorktree => {
            "before a file was replaced or deleted".to_owned()
        }
    };
    let taken = snapshot::take_including(&judgement.repo, &description(context, reason), needed)?;
    let mut unsaved = taken.unsaved(needed);
    if !unsaved.is_empty()
        && let Ok(Some(history)) = History::current(&judgement.repo, Some(recorder::deadline(context.now)))
    {
        unsaved.retain(|left| !history.holds(&left.path) && !history.skips(&left.path));
    }
    Ok(unsaved.into_iter().map(|left| (left.path.clone(), left.reason.describe())).collect())
}

/// Nothing may be destroyed on the strength of a copy that does not hold it, unless that was declared.
fn cannot_be_saved(context: &Context, repo: &Repo, mut unsaved: BTreeMap<RepoPath, &str>) -> Result<Option<Finding>> {
    if unsaved.is_empty() {
        return Ok(None);
    }
    let Some(severity) = rules::severity(&policy::in_force(repo)?, rules::LOSES_WORK) else { return Ok(None) };
    let declared = Declaration::load(repo, context.agent.as_ref())?;
    unsaved.retain(|path, _| !declared.covers_deletion(path));
    let Some((first, why)) = unsaved.first_key_value() else { return Ok(None) };
    let place =
        first.containers().map(RepoPath::new).filter(|place| unsaved.keys().all(|path| place.contains(path))).last();
    let place = place.filter(|place| !place.is_root()).map_or("PATH".to_owned(), |place| place.shell_word());
    let guard = guard_command(repo);
    let finding = Finding::of(rules::LOSES_WORK, unsaved.keys(), |files| {
        format!("this would destroy {files} that guard cannot save first: it is {why}")
    });
    let hint = format!("if nobody needs it, declare that with `{guard} expect --delete {place}`, and try again");
    Ok(finding.map(|finding| Finding { severity, ..finding }.with_fix(format!("{guard} status")).with_hint(hint)))
}
