//! `foreign-change`: another agent's claim or staging is not the caller's to change or commit.
//!
//! Catches editing, moving or deleting a claimed path or a directory around one, and a subagent's `git commit` of
//! what another staged. Allows the claim's holder, a caller with no name, and `git commit FILE`.

use std::collections::BTreeMap;

use anyhow::Result;

use super::{Case, Objection, Rescue};
use crate::agent::git::{self, GitCall, Operation};
use crate::agent::stagers;
use crate::agent::touch::Effect;
use crate::claims::Claims;
use crate::model::{RepoPath, text, time};

pub fn check(case: &Case, _: &mut Rescue) -> Result<Vec<Objection>> {
    let mut objections = claimed(case)?;
    if let Some(call) = case.action.git().filter(|call| call.command.name == "commit") {
        objections.extend(staged_by_others(case, call)?);
    }
    Ok(objections)
}

fn claimed(case: &Case) -> Result<Vec<Objection>> {
    let Case { action, site, caller } = case;
    // Each path, and whether everything below it changes too.
    let touched = action.touches.iter().filter(|touch| !touch.path.is_root());
    let touched = touched.filter(|touch| touch.effect != Effect::Create || !site.repo.exists_on_disk(&touch.path));
    let restored = action.guard(&["restore"]).into_iter().flat_map(|call| &call.paths).map(|path| (path, true));
    let reached: Vec<_> =
        touched.map(|touch| (&touch.path, touch.exact && touch.effect.removes())).chain(restored).collect();
    if caller.agent.is_none() || reached.is_empty() {
        return Ok(Vec::new());
    }
    let claims = Claims::load(&site.repo, caller.now)?;
    let mut by_agent = BTreeMap::new();
    for claim in claims.all.iter().filter(|claim| Some(&claim.agent) != caller.agent.as_ref()) {
        for &(path, is_deep) in &reached {
            let inner = if claims.case.contains(&claim.path, path) {
                path
            } else if is_deep && claims.case.contains(path, &claim.path) && site.repo.exists_on_disk(&claim.path) {
                &claim.path
            } else {
                continue;
            };
            by_agent.entry(&claim.agent).or_insert((claim.until, Vec::new())).1.push(inner.clone());
        }
    }
    let objections = by_agent.into_iter().map(|(agent, (until, paths))| Objection {
        paths,
        message: format!(
            "{} would change what {agent} has claimed for another {}",
            action.label,
            time::rounded(until.duration_since(caller.now))
        ),
        fix: case.guard("status"),
        hint: Some(format!("wait for {agent} to release it, or ask {agent} to make the change")),
    });
    Ok(objections.collect())
}

fn staged_by_others(case: &Case, call: &GitCall) -> Result<Option<Objection>> {
    let Case { site, caller, .. } = case;
    let takes_index = matches!(&call.operation, Operation::Stage { selection, .. } if !selection.is_given)
        || call.options.has("include");
    if !takes_index || call.options.has("only") || !stagers::exist(&site.repo) || git::is_merging(&site.repo) {
        return Ok(None);
    }
    let mut notes = stagers::load(&site.repo, caller.now)?;
    notes.retain(|_, note| caller.subagent.as_ref().map_or(!note.finished, |own| *own != note.subagent));
    if notes.is_empty() {
        return Ok(None);
    }
    let (forecast, declaration) = (site.forecast(&[RepoPath::default()])?, case.declaration()?);
    let is_foreign = |path: &RepoPath| {
        let is_own = forecast.staged_by_line.contains(path)
            || declaration.covers_edit(path)
            || declaration.covers_deletion(path);
        notes.contains_key(path) && !is_own
    };
    let staged = forecast.files.iter().filter(|(_, file)| file.is_staged()).map(|(path, _)| path.clone());
    let (foreign, own): (Vec<_>, Vec<_>) = staged.partition(is_foreign);
    Ok(foreign.first().map(|first| Objection {
        message: format!(
            "{} would also commit {} that another subagent ({}) staged",
            case.action.label,
            text::count(foreign.len(), "file"),
            text::printable(&notes[first].subagent)
        ),
        paths: foreign.clone(),
        fix: case.commit(&own),
        hint: Some("stage them yourself, by name, and commit again".to_owned()),
    }))
}
