//! Work inside submodules and other repositories within a worktree, which the history of that worktree does not hold.

use anyhow::Result;

use super::whose;
use crate::command_check::fixes::{beside, free_branch, git_in};
use crate::command_check::forecast::File;
use crate::command_check::{CommandEvidence, Worktree};
use crate::git::Repo;
use crate::model::RepoPath;
use crate::model::text::path_word;

#[derive(Clone, Copy, PartialEq)]
pub enum Removal {
    /// Its tracked files are written over.
    Edits,
    /// Its directory is removed. A submodule's commits and stashes are kept elsewhere, and stay.
    Directory,
    /// It goes with a linked worktree, which takes the commits, stashes and histories of its submodules along.
    Worktree,
}

#[derive(Default)]
pub struct AtStake {
    /// From the root of the outer worktree.
    pub paths: Vec<RepoPath>,
    /// The commands that set it aside.
    pub fix: Vec<String>,
}

/// For the repository at `path` in the worktree being judged.
pub fn at_stake(evidence: &CommandEvidence, path: &RepoPath, is_submodule: bool, removal: Removal) -> Result<AtStake> {
    look_inside(evidence, &evidence.worktree.repo, path, is_submodule, removal)
}

/// `top` is the outermost worktree, where what is set aside is kept.
fn look_inside(
    evidence: &CommandEvidence,
    top: &Repo,
    path: &RepoPath,
    is_submodule: bool,
    removal: Removal,
) -> Result<AtStake> {
    let root = evidence.worktree.repo.on_disk(path);
    let name = format!("kept-{}", top.relative(&root).unwrap_or_default()).replace('/', "-");
    let Some(inner) = Repo::rooted_at(&root)? else {
        return Ok(AtStake::default());
    };
    let takes_history = removal != Removal::Edits && inner.common_dir().starts_with(&root);
    let inner = Worktree::new(inner, false);
    let there = CommandEvidence { worktree: &inner, ..*evidence };
    let present = inner.present(&[RepoPath::default()])?;
    let is_lost = |file: &File| {
        file.work_on_disk().or(file.work_in_index()).is_some() && (removal != Removal::Edits || file.is_tracked())
    };
    let lost: Vec<_> = present.files.iter().filter(|(_, file)| is_lost(file)).collect();
    if takes_history || !is_submodule {
        let is_worth_keeping = !lost.is_empty() || takes_history && inner.repo.holds_only_copies()?;
        let aside = beside(top.main_worktree()?.as_ref().unwrap_or(top).root(), &name);
        // An empty directory is how git leaves a submodule that is not checked out.
        let placeholder = is_submodule.then(|| format!("mkdir {}", path_word(&root)));
        let mover =
            if inner.repo.worktree_name().is_some() { git_in(&inner.repo, "worktree move") } else { "mv".into() };
        let fix =
            [format!("{mover} {} {}", path_word(&root), path_word(&aside))].into_iter().chain(placeholder).collect();
        return Ok(if is_worth_keeping { AtStake { paths: vec![path.clone()], fix } } else { AtStake::default() });
    }
    let mut found = AtStake::default();
    let mut files = Vec::new();
    let owners = whose::of_files(&there, &lost, false)?;
    for ((inner_path, file), whose) in lost.into_iter().zip(owners) {
        if file.is_repository {
            let deeper = look_inside(&there, top, inner_path, file.is_tracked(), removal)?;
            found.paths.extend(deeper.paths.iter().filter_map(|deep| path.join(deep.as_bytes())));
            found.fix.extend(deeper.fix);
        } else if !whose.is_empty() || removal == Removal::Worktree {
            found.paths.extend(path.join(inner_path.as_bytes()));
            files.push(inner_path.clone());
        }
    }
    if !files.is_empty() {
        found.fix.push(there.stash(&files, removal != Removal::Edits)?);
    }
    if removal != Removal::Worktree {
        return Ok(found);
    }
    let keep = |keeper: &Repo, revision: &str| {
        let refspec = format!("{revision}:refs/heads/{}", free_branch(keeper, &name)?);
        anyhow::Ok(git_in(
            keeper,
            &format!("fetch -q --no-tags --no-recurse-submodules {} {refspec}", path_word(&root)),
        ))
    };
    if !files.is_empty() {
        found.fix.push(keep(top, "refs/stash")?);
    }
    // `git submodule update` looks for a commit in the main worktree's copy of the submodule.
    let counterpart = top.main_worktree()?.zip(top.relative(&root)).map(|(main, path)| main.on_disk(&path));
    let counterpart = counterpart.filter(|path| path.join(".git").exists()).map(|path| Repo::containing(&path));
    let counterpart = counterpart.transpose()?.flatten();
    if (files.is_empty() || counterpart.is_some())
        && has_unpushed_head(&inner.repo, counterpart.as_ref().unwrap_or(top))?
    {
        found.paths.push(path.clone());
        found.fix.push(keep(counterpart.as_ref().unwrap_or(top), "HEAD")?);
    }
    Ok(found)
}

/// A shallow submodule is fetched by its commit alone, which no remote-tracking ref then records.
fn has_unpushed_head(submodule: &Repo, keeper: &Repo) -> Result<bool> {
    let Some(head) = submodule.head()?.filter(|_| submodule.shallow_hint().is_empty()) else { return Ok(false) };
    let refs = submodule.lasting_refs()?;
    let pushed = refs.iter().filter(|(name, _)| !name.starts_with("refs/heads/")).map(|(_, id)| id);
    let is_fetched = keeper.find_commit(head.as_str())?.is_some();
    Ok(!is_fetched && !submodule.commits_only_in([&head], pushed)?.is_empty())
}
