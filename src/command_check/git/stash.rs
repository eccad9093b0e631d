//! Reads `git stash`.

use bstr::ByteSlice;

use super::operation::{Operation, StashPush, Which};
use super::reader::Reader;
use crate::shell;

fn dropping(which: Which) -> Operation {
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
}
