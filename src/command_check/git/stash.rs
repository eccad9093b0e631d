//! Reads `git stash`, and the plumbing that can empty the stash.

use anyhow::Result;
use bstr::ByteSlice;
use jiff::Timestamp;

use super::operation::{Operation, StashPush, Which};
use super::reader::{Reader, text};
use crate::shell;

/// Git reads a date when the command runs. By then one this recent may take any stash, the line's own too.
const RECENT_SECONDS: i64 = 600;

/// Whoever writes `1.sec` means a moment ago, although git knows no such unit and reads a day of the month.
fn means_just_now(date: &[u8]) -> bool {
    let mut words = date.fields_with(|letter| !letter.is_ascii_alphabetic());
    words.any(|word| matches!(word, b"s" | b"sec" | b"secs" | b"min" | b"mins"))
}

pub fn dropping(which: Which) -> Operation {
    Operation::StashTake { which, applies: false, drops: true }
}

/// From `stash@{1}` or `1`.
fn numbered(name: &[u8]) -> Which {
    let digits = name.rsplit_once_str("@{").and_then(|(_, rest)| rest.strip_suffix(b"}")).unwrap_or(name);
    digits.to_str_lossy().parse().map_or(Which::Any, Which::Number)
}

impl Reader<'_> {
    pub(super) fn stash(&self) -> Operation {
        let (options, operands) = (self.options, self.options.operands.as_slice());
        let verb = self.command.args.first().filter(|word| !word.starts_with(b"-"));
        let which = |position: usize| operands.get(position).map_or(Which::Number(0), |name| numbered(name));
        let paths = match verb.map(Vec::as_slice) {
            None => operands,
            Some(b"push") => &operands[1..],
            Some(b"save") => &[],
            Some(b"apply") => return Operation::StashTake { which: which(1), applies: true, drops: false },
            Some(b"pop") => return Operation::StashTake { which: which(1), applies: true, drops: true },
            Some(b"branch") => return Operation::StashTake { which: which(2), applies: true, drops: true },
            Some(b"drop") => return dropping(which(1)),
            Some(b"clear") => return dropping(Which::Any),
            Some(verb) if !shell::is_known(verb) => return Operation::Unforeseeable { untracked: true },
            Some(_) => return Operation::Other,
        };
        Operation::StashPush(StashPush {
            selection: self.select(paths),
            staged: !options.has("keep-index"),
            unstaged: !options.has("staged"),
            untracked: options.has_any(&["include-untracked", "all"]),
        })
    }

    /// The stash list is the log of `refs/stash`.
    pub(super) fn reflog(&self) -> Result<Operation> {
        let is_stash = |log: &&Vec<u8>| {
            matches!(log.split_str("@{").next(), Some(b"stash" | b"refs/stash")) || !shell::is_known(log)
        };
        let logs: Vec<_> = self.options.operands.iter().skip(1).filter(is_stash).collect();
        match logs[..] {
            [] if !self.options.has("all") => Ok(Operation::Other),
            _ if self.verb_is("write") => Ok(Operation::Other),
            _ if self.verb_is("expire") => self.expiry(),
            [entry] => Ok(dropping(numbered(entry))),
            _ => Ok(dropping(Which::Any)),
        }
    }

    /// Stashes expire only by an option, or by a setting whose pattern covers their ref.
    pub(super) fn expiry(&self) -> Result<Operation> {
        let mut latest = None;
        for (option, key) in [("expire", "reflogExpire"), ("expire-unreachable", "reflogExpireUnreachable")] {
            let keys = ["refs/stash", "refs/*", "*stash", "*"].map(|pattern| format!("gc.{pattern}.{key}"));
            let configured = self.settings.all(&keys.each_ref().map(String::as_str))?.pop();
            latest = latest.max(match self.options.value(option).or(configured.as_deref()) {
                None | Some(b"never" | b"false") => None,
                Some(date) if means_just_now(date) => Some(i64::MAX),
                Some(date) => {
                    let time = shell::is_known(date).then(|| self.repo.expiry_meant_by(&text(date)).ok()).flatten();
                    let is_settled = |time: &i64| *time < Timestamp::now().as_second() - RECENT_SECONDS;
                    Some(time.filter(is_settled).unwrap_or(i64::MAX))
                }
            });
        }
        Ok(latest.map_or(Operation::Other, |time| dropping(Which::MadeBy(time))))
    }
}
