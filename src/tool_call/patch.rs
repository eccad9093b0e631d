//! Which files a patch touches.

use bstr::ByteSlice;

use super::touch::{Edit, Effect, Touch};
use crate::model::text;
use crate::shell::{self, Directory};

/// The format of Codex's `apply_patch`.
pub fn envelope(text: &[u8], directory: &Directory) -> Vec<Touch> {
    let mut touches: Vec<Touch> = Vec::new();
    for line in text.lines() {
        let Some((header, path)) = line.trim().strip_prefix(b"*** ").and_then(|rest| rest.split_once_str(": ")) else {
            match (touches.last_mut().map(|touch| &mut touch.effect), line) {
                (Some(Effect::Edit(Some(Edit::Lines { removed: lines, .. }))), [b'-', line @ ..])
                | (
                    Some(Effect::Edit(Some(Edit::Lines { added: lines, .. })) | Effect::Overwrite(Some(lines))),
                    [b'+', line @ ..],
                ) => lines.extend(line.iter().chain(b"\n")),
                _ => {}
            }
            continue;
        };
        let target = directory.locate(path.trim());
        let effect = match header {
            b"Add File" => Effect::Overwrite(shell::is_known(text).then(Vec::new)),
            b"Update File" => Effect::Edit(Some(Edit::Lines { removed: Vec::new(), added: Vec::new() })),
            b"Delete File" => Effect::Delete,
            b"Move to" => {
                let source = touches.pop().map(|source| Touch { effect: Effect::MoveTo(target.clone()), ..source });
                touches.push(Touch { target, effect: Effect::Overwrite(None) });
                touches.extend(source);
                continue;
            }
            _ => continue,
        };
        touches.push(Touch { target, effect });
    }
    touches
}

/// A unified diff, with `strip` leading directories taken off each name.
pub fn unified(patch: &[u8], strip: usize, reversed: bool, directory: &Directory) -> Vec<Touch> {
    let name = |field: &[u8], strip: usize| {
        let name = text::git_unquoted(field.split_str("\t").next()?)?;
        (name != b"/dev/null").then(|| Some(directory.locate(name.splitn_str(strip + 1, "/").nth(strip)?)))?
    };
    if reversed && !shell::is_known(patch) {
        return vec![Touch { target: directory.locate(shell::UNKNOWN.as_bytes()), effect: Effect::Overwrite(None) }];
    }
    let mut touches = Vec::new();
    let mut previous: &[u8] = b"";
    for line in patch.lines() {
        let pair = |old: &str, new: &str| previous.strip_prefix(old.as_bytes()).zip(line.strip_prefix(new.as_bytes()));
        let names = pair("--- ", "+++ ").map(|(old, new)| (name(old, strip), name(new, strip), false));
        let names = names.or(pair("rename from ", "rename to ").map(|(old, new)| (name(old, 0), name(new, 0), true)));
        if let Some((old, new, is_rename)) = names {
            let (old, new) = if reversed { (new, old) } else { (old, new) };
            let removed = old.filter(|_| is_rename || new.is_none());
            touches.extend(removed.map(|target| Touch { target, effect: Effect::Delete }));
            // A patch applied in reverse takes an edit back, so the file is saved first.
            let effect = if reversed { Effect::Overwrite(None) } else { Effect::Edit(None) };
            touches.extend(new.map(|target| Touch { target, effect }));
        }
        previous = line;
    }
    touches
}
