//! The commands that findings offer. Each runs from any directory.

use std::collections::HashSet;
use std::path::Path;

use anyhow::Result;
use bstr::ByteSlice;

use super::evidence::CommandEvidence;
use crate::git::Repo;
use crate::model::text::path_word;
use crate::model::{Finding, RepoPath, Rule, cover, text};
use crate::shell;

/// More paths than this are named by their directories, where those hold no other change.
const NAMED_LIMIT: usize = 30;
/// In bytes. A list of paths is cut off here, and the next denial offers the rest.
pub const LONGEST_FIX: usize = 30_000;

pub fn git_in(repo: &Repo, rest: &str) -> String {
    format!("git -C {} {rest}", path_word(repo.root()))
}

/// A commit's message as an argument, or a stand-in where there is none that could be pasted.
pub fn message_word(message: Option<&[u8]>) -> String {
    message.filter(|it| (1..2000).contains(&it.len())).map_or("'Describe the change'".to_owned(), text::shell_word)
}

fn words(paths: &[RepoPath]) -> String {
    paths.iter().map(RepoPath::shell_word).collect::<Vec<_>>().join(" ")
}

/// Git would take `[id].tsx` for a pattern as well as a name.
fn pathspecs(paths: &[RepoPath]) -> String {
    let word = |path: &RepoPath| match path.as_bytes().find_byteset(r"*?[\") {
        Some(_) => text::shell_word([b":(literal)", path.as_bytes()].concat()),
        None => path.shell_word(),
    };
    paths.iter().map(word).collect::<Vec<_>>().join(" ")
}

fn fitting(mut paths: Vec<RepoPath>) -> Vec<RepoPath> {
    let mut length = 0;
    paths.retain(|path| {
        length += path.shell_word().len() + 1;
        length <= LONGEST_FIX
    });
    paths
}

/// What a discard puts in place of a file.
#[derive(Clone, Copy, PartialEq)]
pub enum Replace<'a> {
    WithIndex,
    WithHead,
    /// With the files of this revision, which has them all.
    With(&'a str),
}

impl CommandEvidence<'_> {
    /// Says what the action does.
    pub fn finding(&self, rule: Rule, paths: Vec<RepoPath>, deed: &str) -> Finding {
        Finding::new(rule, paths, format!("{} {deed}", self.action.label))
    }

    pub fn guard(&self, rest: &str) -> String {
        format!("{} {rest}", self.worktree.repo.guard_command())
    }

    pub fn git(&self, rest: &str) -> String {
        git_in(&self.worktree.repo, rest)
    }

    /// A git command followed by paths. `None` where there are none, or too many to check by eye.
    pub fn git_naming(&self, rest: &str, paths: &[RepoPath]) -> Option<String> {
        (1..=NAMED_LIMIT).contains(&paths.len()).then(|| self.git(&format!("{rest} -- {}", pathspecs(paths))))
    }

    /// The message of the `git commit` being judged, as one word.
    pub fn message(&self) -> String {
        let given = self.action.git().into_iter().flat_map(|call| call.options.occurrences("message")).flatten();
        let message = bstr::join("\n\n", given);
        message_word(Some(&message[..]).filter(|message| shell::is_known(message)))
    }

    /// Files and directories that hold these changes and no others.
    fn briefly(&self, paths: &[RepoPath], may_be_root: bool) -> Result<Vec<RepoPath>> {
        if paths.len() <= NAMED_LIMIT {
            return Ok(paths.to_vec());
        }
        let (present, root) = (self.worktree.present(&[RepoPath::default()])?, RepoPath::default());
        let wanted: HashSet<_> = paths.iter().collect();
        let others = present.files.keys().filter(|path| !wanted.contains(path));
        Ok(fitting(cover(paths, others.chain((!may_be_root).then_some(&root)))))
    }

    pub fn stash(&self, paths: &[RepoPath], with_untracked: bool) -> Result<String> {
        let untracked = if with_untracked { " -u" } else { "" };
        Ok(self.git(&format!("stash push{untracked} -- {}", pathspecs(&self.briefly(paths, false)?))))
    }

    /// Takes the work in these files out of the worktree, and keeps it in a snapshot.
    pub fn discard(&self, paths: &[RepoPath], replace: Replace) -> Result<Vec<String>> {
        let present = self.worktree.present(paths)?;
        let (mut restored, mut staged, mut deleted) = (Vec::new(), Vec::new(), Vec::new());
        for (path, file) in paths.iter().filter_map(|path| present.files.get_key_value(path)) {
            let is_restored = match replace {
                Replace::WithIndex => file.is_tracked(),
                Replace::With(_) if paths.len() <= NAMED_LIMIT => true,
                _ => file.in_head,
            };
            restored.extend(is_restored.then(|| path.clone()));
            deleted.extend((!is_restored && file.disk.is_some()).then(|| path.clone()));
            staged.extend((file.is_staged() && replace != Replace::WithIndex).then(|| path.clone()));
        }
        let from = match replace {
            Replace::With(revision) if paths.len() <= NAMED_LIMIT => revision.to_owned(),
            Replace::WithIndex if restored.iter().any(|path| present.files[path].is_staged()) => {
                format!("\"$({})\" --staged", self.guard("snapshot"))
            }
            _ => "HEAD".to_owned(),
        };
        let destroyed = self.briefly(&deleted, true)?;
        let mut commands = Vec::new();
        if !destroyed.is_empty() || restored.is_empty() && !staged.is_empty() {
            commands.push(self.guard(format!("snapshot {}", words(&destroyed)).trim_end()));
        }
        if !restored.is_empty() {
            commands.push(self.guard(&format!("restore --from {from} {}", words(&self.briefly(&restored, true)?))));
        }
        if !staged.is_empty() {
            commands.push(self.git(&format!("reset -q -- {}", pathspecs(&self.briefly(&staged, true)?))));
        }
        let root = path_word(self.worktree.repo.root());
        if destroyed.iter().any(|path| !present.files.contains_key(path)) {
            let listing = format!("git ls-files -z --others --exclude-standard -- {}", pathspecs(&destroyed));
            commands.push(format!("(cd {root} && {listing} | xargs -0 rm -f --)"));
        } else if !destroyed.is_empty() {
            commands.push(format!("(cd {root} && rm -- {})", words(&destroyed)));
        }
        Ok(commands)
    }

    /// Commits just these paths, with the message of the `git commit` being judged. Empty if no command can.
    pub fn commit(&self, paths: &[RepoPath]) -> String {
        if paths.is_empty() || fitting(paths.to_vec()).len() < paths.len() {
            return String::new();
        }
        let message = self.message();
        let word = |path: &RepoPath| {
            format!("{}{}", if self.worktree.repo.exists_on_disk(path) { "" } else { "--delete " }, path.shell_word())
        };
        self.guard(&format!("commit -m {message} {}", paths.iter().map(word).collect::<Vec<_>>().join(" ")))
    }
}

/// A name for a new branch, made from `wish`, that no ref has or is in the way of.
pub fn free_branch(repo: &Repo, wish: &str) -> Result<String> {
    let plain: String =
        wish.chars().take(60).map(|letter| if letter.is_alphanumeric() { letter } else { '-' }).collect();
    let plain = Some(plain.trim_matches('-')).filter(|plain| !plain.is_empty()).unwrap_or("work");
    let refs = repo.lasting_refs()?;
    let is_free = |name: &String| !refs.iter().any(|(known, _)| known.split('/').any(|part| part == name));
    let mut names =
        std::iter::once(plain.to_owned()).chain((2..=refs.len() * 9 + 2).map(|number| format!("{plain}-{number}")));
    Ok(names.find(is_free).unwrap_or_default())
}

/// Makes a worktree beside this one, on a new branch.
pub fn new_worktree(repo: &Repo, wish: &str) -> Result<String> {
    let branch = free_branch(repo, wish)?;
    Ok(git_in(repo, &format!("worktree add -b {branch} {}", path_word(beside(repo.root(), &branch)))))
}

/// A path that is free, next to a directory.
pub fn beside(directory: &Path, suffix: &str) -> std::path::PathBuf {
    let mut name = directory.as_os_str().to_owned();
    name.push(format!("-{suffix}"));
    while Path::new(&name).symlink_metadata().is_ok() {
        name.push("_");
    }
    name.into()
}
