//! Lefthook installs its hooks again, unasked, whenever its configuration has changed.
//!
//! It keeps to the hooks that are listed in its checksum file, if any are. So guard lists all but its own there.

use std::path::{Path, PathBuf};

use anyhow::Result;
use bstr::ByteSlice;

use crate::git::{Hook, Repo};
use crate::install::files;
use crate::install::hooks::redirect::{RARE, USUAL};
use crate::install::hooks::slot::is_lefthooks;

/// No hook has this name. Its absence shows that `lefthook install` has written the list afresh.
const MARK: &str = "guard";
/// Where guard's script holds this hook, lefthook still gets its turn.
const PASSED_ON: Hook = Hook::PrepareCommitMsg;

/// One line: a checksum, a time, and perhaps a list of hooks.
struct Checksum {
    path: PathBuf,
    start: String,
    hooks: Vec<String>,
}

impl Checksum {
    fn read(repo: &Repo) -> Result<Option<Self>> {
        let path = repo.common_dir().join("info/lefthook.checksum");
        let text = String::from_utf8_lossy(&files::read(&path)?.unwrap_or_default()).into_owned();
        let words: Vec<_> = text.split_whitespace().collect();
        let hooks = words.get(2).into_iter().flat_map(|list| list.split(',')).map(str::to_owned).collect();
        Ok(words.get(..2).map(|start| Self { path, start: start.join(" "), hooks }))
    }

    fn is_marked(&self) -> bool {
        self.hooks.iter().any(|hook| hook == MARK)
    }

    fn save(self) -> Result<()> {
        files::save(
            &self.path,
            format!("{}\n", format!("{} {}", self.start, self.hooks.join(",")).trim_end()).as_bytes(),
        )
    }
}

/// Whether lefthook has installed its hooks since guard last kept it off its own.
pub fn is_unrestrained(repo: &Repo) -> Result<bool> {
    Ok(Checksum::read(repo)?.is_some_and(|checksum| !checksum.is_marked()))
}

/// Keeps lefthook's next sync away from the hooks that guard needs.
pub fn restrain(repo: &Repo) -> Result<()> {
    let Some(mut checksum) = Checksum::read(repo)? else { return Ok(()) };
    if checksum.hooks.is_empty() || has_all_others(&checksum) {
        checksum.hooks = Hook::ALL.map(Hook::name).into_iter().chain(USUAL).chain(RARE).map(str::to_owned).collect();
    }
    checksum.hooks.retain(|name| name != MARK && Hook::NEEDED.iter().all(|hook| hook.name() != name));
    checksum.hooks.push(MARK.to_owned());
    checksum.save()
}

pub fn release(repo: &Repo) -> Result<()> {
    files::remove(&stand_in_path(repo))?;
    let Some(mut checksum) = Checksum::read(repo)?.filter(Checksum::is_marked) else { return Ok(()) };
    // A shorter list is the user's own choice, from `lefthook install HOOK`.
    let was_empty = has_all_others(&checksum);
    checksum.hooks.retain(|name| !was_empty && name != MARK);
    checksum.save()
}

fn has_all_others(checksum: &Checksum) -> bool {
    RARE.iter().all(|name| checksum.hooks.iter().any(|hook| hook == name))
}

fn stand_in_path(repo: &Repo) -> PathBuf {
    repo.shared_state_dir().join(format!("lefthook-{PASSED_ON}"))
}

/// Writes the script that lefthook would install for `hook`, from one of its others. It does nothing unless
/// lefthook is installed and its configuration names that hook.
pub fn stand_in(repo: &Repo, directory: &Path, hook: Hook) -> Result<Option<PathBuf>> {
    let model = files::entries(directory)?.into_iter().find(|path| hook == PASSED_ON && is_lefthooks(path));
    let text = model.map(|model| files::read(&model)).transpose()?.flatten().unwrap_or_default();
    let Some((functions, _)) = text.rsplit_once_str("\ncall_lefthook run ") else { return Ok(None) };
    let condition = format!(
        "#!/bin/sh\n[ -e \"${{0%/*}}/../info/lefthook.checksum\" ] || exit 0\n\
     grep -qs {hook} lefthook*.* .lefthook*.* .config/lefthook*.* || exit 0\n"
    );
    let call = format!("\ncall_lefthook run {hook} \"$@\"\n");
    let path = stand_in_path(repo);
    files::write_script(&path, &[condition.as_bytes(), functions, call.as_bytes()].concat())?;
    Ok(Some(path))
}
