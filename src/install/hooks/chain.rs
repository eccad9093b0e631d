//! Keeps a hook that guard displaces running, and puts it back.
//!
//! It moves to a sibling of the hooks directory, among symlinks to its old neighbours. So it keeps its name,
//! and finds what it used to find from `dirname $0` or through a relative symlink.

use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};

use super::slot::{Occupant, Slot, is_lefthooks};
use crate::git::{Hook, Repo};
use crate::install::account::{Account, shown};
use crate::install::files::{self, directory_of};
use crate::install::script::{self, Condition, Next, Script};
use crate::platform::files::are_alike;

const SUFFIX: &str = ".before-guard";

/// Writes guard's script into the slot. `otherwise` runs after it if no hook was displaced. Says whether that changed
/// anything.
pub fn take(
    repo: &Repo,
    slot: &Slot,
    hook: Hook,
    program: &Path,
    otherwise: Option<Next>,
    account: &mut Account,
) -> Result<bool> {
    let kept = match &slot.occupant {
        Occupant::Nobody => None,
        Occupant::Guard(script) => {
            save_edits(repo, &slot.path, script, account)?;
            script.kept().map(Path::to_owned)
        }
        _ => {
            let kept = keep(&slot.path)?;
            account.did(format!("kept the {hook} hook as {}, which runs after guard", shown(repo, &kept)));
            Some(kept.strip_prefix(repo.common_dir())?.to_owned())
        }
    };
    if let Some(kept) = &kept {
        link_neighbours(directory_of(&slot.path), directory_of(&repo.common_dir().join(kept)))?;
    }
    files::write_script(&slot.path, &script::render(hook, program, kept.map(Next::Kept).or(otherwise).as_ref()))
}

/// Replaces guard's script at `path` with what it displaced, if anything.
pub fn give_back(repo: &Repo, path: &Path, script: &Script, account: &mut Account) -> Result<()> {
    save_edits(repo, path, script, account)?;
    match script.kept().map(|kept| repo.common_dir().join(kept)).filter(|kept| files::exists(kept)) {
        // Lefthook has written its script again, and made a backup of guard's.
        Some(kept) if is_lefthooks(&kept) && kept.file_name() != path.file_name() => {
            files::remove(path).and_then(|_| files::remove(&kept)).map(drop)
        }
        Some(kept) => restore(repo, &kept, path, account),
        None => files::remove(path).map(drop),
    }
}

fn restore(repo: &Repo, kept: &Path, path: &Path, account: &mut Account) -> Result<()> {
    files::rename(kept, path)?;
    account.did(format!("put back {}", shown(repo, path)));
    Ok(())
}

/// Empties the siblings of a hooks directory in which guard has no script any more.
pub fn clear_siblings(repo: &Repo, directory: &Path, account: &mut Account) -> Result<()> {
    let prefix = files::with_suffix(directory, SUFFIX);
    let is_sibling =
        |path: &PathBuf| path.as_os_str().as_encoded_bytes().starts_with(prefix.as_os_str().as_encoded_bytes());
    for sibling in files::entries(directory_of(directory))?.into_iter().filter(is_sibling) {
        files::remove(&sibling.join(files::DRAFT))?;
        for kept in files::entries(&sibling)? {
            let home = directory.join(kept.file_name().unwrap_or_default());
            if is_neighbour_link(directory, &kept) || are_alike(&kept, &home) {
                files::remove(&kept)?;
            } else if !files::exists(&home) {
                restore(repo, &kept, &home, account)?;
            } else if is_lefthooks(&kept) {
                files::remove(&kept)?;
            } else {
                account.note(format!("left {}, as another hook has taken its place", shown(repo, &kept)));
            }
        }
        files::remove_if_empty(&sibling);
    }
    Ok(())
}

/// Copies rather than moves, so that the slot is never empty. An earlier copy of another hook stays where it is.
fn keep(path: &Path) -> Result<PathBuf> {
    let (directory, name) = (directory_of(path), path.file_name().unwrap_or_default());
    let is_free = |kept: &Path| !files::exists(kept) || is_neighbour_link(directory, kept) || are_alike(kept, path);
    let kept = first_of(&files::with_suffix(directory, SUFFIX), |sibling| is_free(&sibling.join(name))).join(name);
    files::copy(path, &kept)?;
    Ok(kept)
}

pub fn save_edits(repo: &Repo, path: &Path, script: &Script, account: &mut Account) -> Result<()> {
    if script.condition != Condition::Intact {
        let saved = repo.shared_state_dir().join("edited").join(path.file_name().unwrap_or_default());
        let saved = first_of(&saved, |saved| !files::exists(saved) || are_alike(saved, path));
        files::copy(path, &saved)?;
        account.note(format!("{} had been edited; that version is in {}", shown(repo, path), shown(repo, &saved)));
    }
    Ok(())
}

/// The first of `path`, `path.2`, `path.3` and so on that suits.
fn first_of(path: &Path, suits: impl Fn(&Path) -> bool) -> PathBuf {
    let (mut candidate, mut number) = (path.to_owned(), 1);
    while !suits(&candidate) {
        number += 1;
        candidate = files::with_suffix(path, &format!(".{number}"));
    }
    candidate
}

fn link_neighbours(directory: &Path, sibling: &Path) -> Result<()> {
    for neighbour in files::entries(directory)?.iter().filter(|path| !path.ends_with(files::DRAFT)) {
        let link = sibling.join(neighbour.file_name().unwrap_or_default());
        // A link to guard's script under a hook's name could stand in for a kept hook, and run for ever.
        let is_guards = |hook: &Hook| {
            link.ends_with(hook.name()) && Slot::find(directory, hook.name()).is_ok_and(|slot| slot.is_guards())
        };
        if sibling.is_dir() && !files::exists(&link) && !Hook::ALL.iter().any(is_guards) {
            symlink(neighbour_target(directory, &link), &link)
                .with_context(|| format!("cannot write {}", link.display()))?;
        }
    }
    Ok(())
}

fn neighbour_target(directory: &Path, link: &Path) -> PathBuf {
    Path::new("..").join(directory.file_name().unwrap_or_default()).join(link.file_name().unwrap_or_default())
}

fn is_neighbour_link(directory: &Path, path: &Path) -> bool {
    path.read_link().is_ok_and(|target| target == neighbour_target(directory, path))
}
