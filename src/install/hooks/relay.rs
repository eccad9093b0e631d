//! Scripts in guard's own directory, for a line in someone else's file to call.
//!
//! The line names no path of this machine and does nothing where `guard init` has not run, so it can be committed.

use std::path::PathBuf;

use bstr::ByteSlice;

use crate::git::{Hook, Repo};
use crate::install::script::COMMON_DIR;

pub const MARK: &str = "# added by guard init";

pub fn directory(repo: &Repo) -> PathBuf {
    repo.shared_state_dir().join("hooks")
}

pub fn script(repo: &Repo, hook: Hook) -> PathBuf {
    directory(repo).join(hook.name())
}

/// The shell line that calls the script, with `arguments` after its name.
pub fn line(hook: Hook, arguments: &str) -> String {
    format!(
        r#"guard_hook="{COMMON_DIR}/guard/hooks/{hook}"; [ ! -e "$guard_hook" ] || "$guard_hook"{arguments} || exit"#
    )
}

/// Whether a script or a configuration holds that line, outside a comment and before any plain `exit` or `exec`.
pub fn is_called_in(text: &[u8], hook: Hook) -> bool {
    let lines = text.lines().take_while(|line| !matches!(line.split_str(" ").next(), Some(b"exit" | b"exec")));
    lines
        .filter(|line| !line.trim_start().starts_with(b"#"))
        .any(|line| line.contains_str(format!("/guard/hooks/{hook}")))
}
