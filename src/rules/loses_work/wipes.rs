//! Removing the root, the home directory or a directory above the repository, which the history would not outlive.

use anyhow::Result;
use regex::{NoExpand, Regex};

use super::RULE;
use crate::command_check::CommandEvidence;
use crate::command_check::action::Wipe;
use crate::command_check::fixes::LONGEST_FIX;
use crate::model::text::path_word;
use crate::model::{Finding, RepoPath, text};

pub fn finding(evidence: &CommandEvidence, wipe: &Wipe) -> Result<Finding> {
    let place = text::printable(wipe.directory.as_os_str().as_encoded_bytes());
    if wipe.if_empty.is_empty() {
        let found = evidence.finding(
            RULE,
            Vec::new(),
            &format!("would delete everything in {place}, which nothing could bring back"),
        );
        return Ok(found.with_hint("name the files or directories that are to go, or ask a person"));
    }
    let names: Vec<_> = wipe.if_empty.iter().map(|name| format!("${name}")).collect();
    let verb = if names.len() > 1 { "are" } else { "is" };
    let deed = format!("would delete everything in {place} if {} {verb} empty", names.join(" and "));
    let found = evidence.finding(RULE, Vec::new(), &deed);
    // With work at stake, a removal of an unknown path is denied however the variable is guarded.
    let present = evidence.worktree.present(&[RepoPath::default()])?;
    if present.files.values().any(|file| file.has_work() && (file.is_tracked() || file.is_repository))
        || evidence.worktree.line.len() > LONGEST_FIX
    {
        return Ok(found.with_hint(
            "write the literal path in place of the variable, since there is uncommitted work that it could reach",
        ));
    }
    let mut line = evidence.worktree.line.trim().to_owned();
    for name in &wipe.if_empty {
        let (uses, guarded) = (Regex::new(&format!(r"\$(?:{name}\b|\{{{name}\}})"))?, format!("${{{name}:?}}"));
        line = if uses.is_match(&line) {
            uses.replace_all(&line, NoExpand(&guarded)).into_owned()
        } else {
            format!(": \"{guarded}\"; {line}")
        };
    }
    // The variable belongs to the agent's own shell, so no new shell may run the line.
    let is_simple =
        !line.contains([';', '#', '|']) && !line.replace("&&", "").contains('&') && text::printable(&line) == line;
    let line = if is_simple { line } else { format!("eval {}", text::shell_word(&line)) };
    let fix = format!("cd {} && {line}", path_word(&evidence.caller.shell.directory));
    Ok(found.with_fix(fix).with_hint("run the fix, which is the same line but stops if the variable is empty"))
}
