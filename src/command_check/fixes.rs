//! The commands that findings offer. Each runs from any directory.

use std::os::unix::ffi::OsStrExt;

use super::evidence::CommandEvidence;
use crate::model::{Finding, RepoPath, Rule, text};

/// A fix that would name more paths than this lists them instead.
const NAMED_LIMIT: usize = 30;

fn words<'a>(paths: impl IntoIterator<Item = &'a RepoPath>) -> String {
    paths.into_iter().map(RepoPath::shell_word).collect::<Vec<_>>().join(" ")
}

impl CommandEvidence<'_> {
    /// Says what the action does. Unless it is given a better fix, it offers a look at the worktree.
    pub fn finding(&self, rule: Rule, paths: Vec<RepoPath>, deed: &str) -> Finding {
        Finding::new(rule, paths, format!("{} {deed}", self.action.label)).with_fix(self.status())
    }

    pub fn guard(&self, rest: &str) -> String {
        format!("{} {rest}", (self.caller.guard_command)(&self.worktree.repo))
    }

    pub fn git(&self, rest: &str) -> String {
        format!("git -C {} {rest}", text::shell_word(self.worktree.repo.root().as_os_str().as_bytes()))
    }

    pub fn status(&self) -> String {
        self.git("status --short")
    }

    /// A git command followed by paths.
    pub fn git_on(&self, rest: &str, paths: &[RepoPath]) -> String {
        if paths.len() > NAMED_LIMIT { self.status() } else { self.git(&format!("{rest} -- {}", words(paths))) }
    }

    /// Takes edits off the disk, keeping them in a snapshot. `staged` are to be unstaged too.
    pub fn discard(&self, from: &str, paths: &[RepoPath], staged: &[RepoPath]) -> String {
        if paths.len() + staged.len() > NAMED_LIMIT {
            return self.status();
        }
        let save =
            if paths.is_empty() { "snapshot".to_owned() } else { format!("restore --from {from} {}", words(paths)) };
        let unstage = (!staged.is_empty()).then(|| format!(" && {}", self.git_on("reset -q", staged)));
        self.guard(&save) + &unstage.unwrap_or_default()
    }

    /// Deletes files, keeping them in a snapshot.
    pub fn delete(&self, paths: &[RepoPath]) -> String {
        let absolute: Vec<_> = paths.iter().map(|path| self.worktree.repo.on_disk(path)).collect();
        if paths.len() > NAMED_LIMIT || absolute.iter().any(|path| path.is_dir()) {
            return self.status();
        }
        let files = text::shell_words(absolute.iter().map(|path| path.as_os_str().as_bytes()));
        format!("{} && rm -- {files}", self.guard("snapshot"))
    }

    /// Commits just these paths, with the message of the `git commit` being judged.
    pub fn commit(&self, paths: &[RepoPath]) -> String {
        if paths.is_empty() || paths.len() > NAMED_LIMIT {
            return self.status();
        }
        let given = self.action.git().into_iter().flat_map(|call| call.options.occurrences("message")).flatten();
        let message = bstr::join("\n\n", given);
        let is_usable = !message.is_empty() && message.len() < 2000 && crate::shell::is_known(&message);
        let message = if is_usable { text::shell_word(message) } else { "'Describe the change'".to_owned() };
        let word = |path: &RepoPath| {
            format!("{}{}", if self.worktree.repo.exists_on_disk(path) { "" } else { "--delete " }, path.shell_word())
        };
        self.guard(&format!("commit -m {message} {}", paths.iter().map(word).collect::<Vec<_>>().join(" ")))
    }
}
