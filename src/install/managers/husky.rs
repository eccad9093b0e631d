//! Husky rewrites its stubs in `.husky/_` at every install, so guard goes into the scripts that they run.

use std::path::{Path, PathBuf};

use anyhow::Result;
use bstr::ByteSlice;

use crate::git::{Hook, Repo};
use crate::install::account::{Account, shown};
use crate::install::hooks::relay;
use crate::install::script::{Condition, Script};
use crate::install::{files, written};

/// What husky sets `core.hooksPath` to, unless told otherwise.
pub const STUBS: &str = ".husky/_";
/// Husky has no stub for `post-index-change`, and leaves guard's script of that name alone.
pub const HOOK: Hook = Hook::PrepareCommitMsg;

pub fn is_used_in(root: &Path) -> bool {
    root.join(".husky").is_dir()
}

/// The project's script that the stub for `hook` runs.
pub fn script(stubs: &Path, hook: Hook) -> PathBuf {
    stubs.with_file_name(hook.name())
}

/// Puts guard's line first, since what follows may exit or restage.
pub fn add_line(repo: &Repo, script: &Path, hook: Hook, account: &mut Account) -> Result<()> {
    let before = files::read(script)?.unwrap_or_default();
    // Husky 8 had git run these scripts directly, so guard's whole script may stand here.
    let is_guards = Script::parse(&before).is_some_and(|script| script.condition == Condition::Intact);
    let others = if is_guards { Vec::new() } else { without_line(&before) };
    let start = others.lines_with_terminator().next().filter(|line| line.starts_with(b"#!") && line.ends_with(b"\n"));
    let (shebang, rest) = others.split_at(start.map_or(0, <[u8]>::len));
    let line = format!("{} {}\n", relay::line(hook, " \"$@\""), relay::MARK);
    let after = [shebang, line.as_bytes(), rest].concat();
    if after != before {
        let saved = written::save(repo, script, &after, account)?;
        account.did(format!("added a line to {}", shown(repo, script)));
        account.note("the lines in husky's scripts can be committed; they do nothing where `guard init` has not run");
        account.to_commit.extend(saved);
    }
    Ok(())
}

/// Says whether the script had it.
pub fn remove_line(script: &Path) -> Result<bool> {
    let before = files::read(script)?.unwrap_or_default();
    let after = without_line(&before);
    if after == before {
        return Ok(false);
    }
    if after.is_empty() { files::remove(script) } else { files::save(script, &after).map(|()| true) }
}

fn without_line(text: &[u8]) -> Vec<u8> {
    bstr::concat(text.lines_with_terminator().filter(|line| !line.trim_end().ends_with(relay::MARK.as_bytes())))
}
