//! Notices in at most three lines. Each states a fact and one thing to do, and none suggests undoing another's work.

use std::collections::BTreeSet;
use std::fmt::{Display, Write};
use std::mem::discriminant;

use crate::history::{Notice, short_name};
use crate::model::{AgentName, RepoPath, text};

const LINES: usize = 3;
const NAMED: usize = 3;
const LONGEST_NAME: usize = 120;

pub fn as_text(mut notices: Vec<Notice>) -> Option<String> {
    notices.sort();
    let mut kinds: Vec<_> = notices.chunk_by(|one, other| discriminant(one) == discriminant(other)).collect();
    let rest = kinds.split_off(kinds.len().min(LINES));
    let mut lines: Vec<_> = kinds.into_iter().map(|kind| format!("guard: {}", sentence(kind))).collect();
    if let (Some(last), count @ 1..) = (lines.last_mut(), rest.iter().map(|kind| kind.len()).sum()) {
        let _ = write!(
            last,
            " ({} did not fit; `guard status --all` shows who is at work.)",
            text::count(count, "more notice")
        );
    }
    (!lines.is_empty()).then(|| lines.join("\n"))
}

/// For notices of one kind.
fn sentence(kind: &[Notice]) -> String {
    let who = listed(
        kind.iter().map(|notice| other(notice).map_or_else(|| "a person or a script".to_owned(), ToString::to_string)),
    );
    let files = listed(kind.iter().flat_map(paths));
    match &kind[kind.len() - 1] {
        Notice::Switched { branch, .. } => {
            let place = if branch.starts_with("refs/") {
                format!("the branch {}", short_name(branch))
            } else {
                "a detached HEAD".into()
            };
            format!("{who} switched this checkout to {place}. Check that your work belongs there before you commit.")
        }
        Notice::Gone { .. } => {
            format!(
                "lines that you wrote in {files} are gone: {who} replaced, undid or stashed them. Read that again before you go on. `guard history FILE` shows your version."
            )
        }
        Notice::Committed { .. } => {
            format!(
                "{who} has committed lines that you wrote in {files}. `guard diff --mine` shows what you have left to commit."
            )
        }
        Notice::Left { root, .. } => format!(
            "your subagent {who} has stopped with {files} uncommitted in {}. Commit that there before you merge or remove it.",
            text::printable(root)
        ),
        Notice::SharesCheckout { .. } => format!(
            "you share this checkout with {who}. When you commit, use `guard commit --mine -m MESSAGE`: it needs no `git add`, and takes only your own lines, even of files that others have edited. To test your work without theirs, use `guard try -- COMMAND`."
        ),
        Notice::SharesFile { .. } => format!(
            "you and {who} both have uncommitted lines in {files}. Leave theirs in place: `guard commit --mine` commits only yours, and with `--line=FILE:NUMBER` also a line of theirs that yours need, such as an import."
        ),
        Notice::Conflict { .. } => format!(
            "your change to {files} will conflict with that of {who}, in another worktree. Mention that in your answer."
        ),
    }
}

fn other(notice: &Notice) -> Option<&AgentName> {
    match notice {
        Notice::Switched { by, .. } | Notice::Gone { by, .. } | Notice::Committed { by, .. } => by.as_ref(),
        Notice::Left { subagent, .. } => Some(subagent),
        Notice::SharesCheckout { with } | Notice::SharesFile { with, .. } | Notice::Conflict { with, .. } => Some(with),
    }
}

fn paths(notice: &Notice) -> &[RepoPath] {
    match notice {
        Notice::Switched { .. } | Notice::SharesCheckout { .. } => &[],
        Notice::Left { paths, .. } => paths,
        Notice::Gone { path, .. }
        | Notice::Committed { path, .. }
        | Notice::SharesFile { path, .. }
        | Notice::Conflict { path, .. } => std::slice::from_ref(path),
    }
}

/// `a`, `a and b`, `a, b, c and 4 more`.
fn listed(items: impl Iterator<Item = impl Display>) -> String {
    let all: BTreeSet<_> = items.map(|item| text::printable(text::abridged(&item.to_string(), LONGEST_NAME))).collect();
    let mut named: Vec<_> = all.iter().take(NAMED).cloned().collect();
    named.extend((all.len() > NAMED).then(|| format!("{} more", all.len() - NAMED)));
    let last = named.pop().unwrap_or_default();
    if named.is_empty() { last } else { format!("{} and {last}", named.join(", ")) }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn any_number_of_notices_fits_three_lines_and_the_rest_is_counted() {
        let agent = |number: usize| format!("agent-{number}").parse::<AgentName>().unwrap();
        let of_one = |number| {
            let path = RepoPath::new(format!("line\nbreak-{number}"));
            [
                Notice::SharesCheckout { with: agent(number) },
                Notice::Gone { by: None, path: path.clone() },
                Notice::Committed { by: Some(agent(number)), path: path.clone() },
                Notice::SharesFile { with: agent(number), path },
            ]
        };
        let told = as_text((0..20).flat_map(of_one).collect()).unwrap();
        assert_eq!(told.lines().count(), 3, "{told}");
        assert!(told.contains("and 17 more") && told.contains("20 more notices"), "{told}");
        assert_eq!(as_text(Vec::new()), None);
    }
}
