//! The shell scripts that guard installs. Each says what it starts, so that it can be judged and undone alone.

use std::ffi::OsString;
use std::os::unix::ffi::{OsStrExt, OsStringExt};
use std::path::{Path, PathBuf};

use bstr::ByteSlice;
use sha2::{Digest, Sha256};

use crate::git::Hook;
use crate::hosts::Host;

/// Finds the git directory from any worktree, wherever the repository has been moved.
const COMMON_DIR: &str = "$(git rev-parse --git-common-dir)";

const FIND: &str = r#"[ -x "$guard_program" ] && [ -s "$guard_program" ] || guard_program=$(command -v guard)"#;
/// Of the values that are not guard's, git prints the one that wins.
const FIND_CONFIGURED: &str = "\nguard_hooks=$(git config --type=path --get core.hooksPath '!guard/forwarders$') ||";
/// Lefthook gives that name to what it displaces. Git writes the index before it looks for the commit's hooks.
const IF_DISPLACED: &str = r#"# If lefthook has displaced the last check, guard puts it back under any command.
[ ! -e "${0%/*}/prepare-commit-msg.old" ] || guard_parent=
"#;
const TITLE: &str = "\n# Written by `guard init` for ";
const SEAL: &str = "# The end of guard's hook; nothing below it runs. ";

/// The hook that runs after guard.
#[derive(Clone, Debug, PartialEq)]
pub enum Next {
    /// One that guard moved aside, from the common git directory.
    Kept(PathBuf),
    /// One that stays at this path.
    Forwarded(PathBuf),
    /// The one that git would run at that moment, but for guard's redirection.
    Configured,
}

pub fn render(hook: Hook, program: &Path, next: Option<&Next>) -> Vec<u8> {
    // With a hook to follow, guard still goes first: that hook could unstage what the commit already holds.
    let (start, stdin) = if next.is_some() { ("", " </dev/null") } else { ("exec ", "") };
    let observing =
        format!("{FIND}\n[ -z \"$guard_program\" ] || {start}\"$guard_program\" git-hook {hook} \"$@\"{stdin}");
    let body = match hook {
        Hook::PreCommit if next.is_none() => only_for_agents() + &refusing(hook),
        Hook::PreCommit => refusing(hook),
        // What a rebase commits by itself is only carried over. For anything else it starts `git commit`.
        Hook::PrepareCommitMsg => unless_parent_is("rebase*", "", &refusing(hook)),
        Hook::PostIndexChange => unless_parent_is(
            "status* | diff* | commit* | rebase*",
            IF_DISPLACED,
            &format!("{observing} >/dev/null 2>&1"),
        ),
    };
    sealed(hook.name(), &[b"guard_program=", &quoted(program)[..], b"\n", body.as_bytes()].concat(), next)
}

/// A script that only passes a hook on, if there is one to follow.
pub fn render_without_guard(name: &str, next: Option<&Next>) -> Vec<u8> {
    sealed(name, b"", next)
}

/// A shell runs an empty or wiped file as a script that succeeds, so exit code 0 alone is no pass.
fn refusing(hook: Hook) -> String {
    let confirmation = Hook::CONFIRMATION;
    format!(
        r#"{FIND}
guard_answer=
[ -z "$guard_program" ] || guard_answer=$("$guard_program" git-hook {hook} --confirm "$@" </dev/null) || exit
[ "$guard_answer" = {confirmation} ] || {{
    echo 'guard: cannot check this commit, because the guard program is gone or damaged.' >&2
    echo '  fix: install guard again and run `guard init`, or `guard uninstall` to remove its hooks' >&2
    exit 2
}}
"#
    )
}

/// With no other hook to go ahead of, the early check only keeps a commit that will be refused from writing over the
/// message of another agent's. A `.legacy` script goes ahead of a hook manager.
fn only_for_agents() -> String {
    let markers: String = Host::all_markers().flat_map(|name| ["$", name]).collect();
    format!("case $0 in *.legacy) ;; *) [ -n \"$GUARD_AGENT{markers}\" ] || exit 0 ;; esac\n")
}

/// Spares starting guard under the git commands that fire hooks most.
fn unless_parent_is(ignored: &str, exception: &str, body: &str) -> String {
    let body = body.trim_end().replace('\n', "\n    ");
    format!(
        r#"# Where /proc shows it, the parent's command line reads as one word, such as `gitrebase-i`.
guard_parent=
# Some sandboxes show another namespace's /proc, in which the same number is another process.
[ ! "/proc/$$" -ef /proc/self ] || read -r guard_parent 2>/dev/null <"/proc/$PPID/cmdline"
guard_parent=${{guard_parent#/*/git-core/}}
{exception}case ${{guard_parent#*git}} in
{ignored}) ;;
*)
    {body}
    ;;
esac
"#
    )
}

fn sealed(name: &str, body: &[u8], next: Option<&Next>) -> Vec<u8> {
    let mut text = format!("#!/bin/sh{TITLE}{name}\n# `guard uninstall` puts back what was here.\n").into_bytes();
    text.extend(body);
    if let Some(next) = next {
        text.extend(match next {
            Next::Kept(path) => [format!("guard_next=\"{COMMON_DIR}\"/").into_bytes(), quoted(path)].concat(),
            Next::Forwarded(path) => [b"guard_next=".to_vec(), quoted(path)].concat(),
            Next::Configured => {
                format!("{FIND_CONFIGURED}\n    guard_hooks={COMMON_DIR}/hooks\nguard_next=$guard_hooks/{name}").into()
            }
        });
        text.extend(b"\n[ ! -x \"$guard_next\" ] || exec \"$guard_next\" \"$@\"\n");
    }
    text.extend(b"exit 0\n");
    text.extend(seal(&text).into_bytes());
    text
}

fn seal(text: &[u8]) -> String {
    format!("{SEAL}{}\n", hex::encode(&Sha256::digest(text)[..4]))
}

/// One word of POSIX sh, which has no `$'…'`.
fn quoted(path: &Path) -> Vec<u8> {
    [b"'", &path.as_os_str().as_bytes().replace("'", r"'\''")[..], b"'"].concat()
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Condition {
    Intact,
    /// Something added lines at the end, which never run.
    Extended,
    Edited,
}

/// A script that this or an earlier guard wrote.
#[derive(Debug, PartialEq)]
pub struct Script {
    /// The git hook that it was written for.
    pub name: String,
    pub program: Option<PathBuf>,
    pub next: Option<Next>,
    pub condition: Condition,
}

impl Script {
    pub fn parse(text: &[u8]) -> Option<Self> {
        let name = text.split_once_str(TITLE)?.1.lines().next()?.to_str_lossy().into_owned();
        let value = |variable: &str| shlex::bytes::Shlex::new(text.split_once_str(&format!("\n{variable}="))?.1).next();
        let path = |bytes: &[u8]| PathBuf::from(OsString::from_vec(bytes.to_vec()));
        let next = value("guard_next").map(|word| match word.strip_prefix(format!("{COMMON_DIR}/").as_bytes()) {
            Some(kept) => Next::Kept(path(kept)),
            None if text.contains_str(FIND_CONFIGURED) => Next::Configured,
            None => Next::Forwarded(path(&word)),
        });
        let (sealed, rest) = text.split_at(text.rfind(SEAL).unwrap_or_default());
        let condition = match rest.strip_prefix(seal(sealed).as_bytes()) {
            Some(added) if added.trim().is_empty() => Condition::Intact,
            Some(_) => Condition::Extended,
            None => Condition::Edited,
        };
        Some(Self { name, program: value("guard_program").as_deref().map(path), next, condition })
    }

    /// The hook that this one displaced, from the common git directory.
    pub fn kept(&self) -> Option<&Path> {
        match &self.next {
            Some(Next::Kept(path)) => Some(path),
            _ => None,
        }
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    fn any_path() -> impl Strategy<Value = PathBuf> {
        prop::collection::vec(1..=u8::MAX, 1..40).prop_map(|bytes| OsString::from_vec(bytes).into())
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default() })]

        #[test]
        fn any_path_reads_back(program in any_path(), other in any_path(), kept: bool, hook in 0..Hook::ALL.len()) {
            let hook = Hook::ALL[hook];
            let next = Some(if kept { Next::Kept(other) } else { Next::Forwarded(other) });
            let script = Script::parse(&render(hook, &program, next.as_ref()));
            let expected = Script { name: hook.name().into(), program: Some(program), next, condition: Condition::Intact };
            prop_assert_eq!(script, Some(expected));
        }

        #[test]
        fn no_changed_byte_goes_unnoticed(at: prop::sample::Index, flip in 1..=u8::MAX) {
            let mut text = render(Hook::PrepareCommitMsg, Path::new("/bin/guard"), Some(&Next::Kept("a/b".into())));
            *at.get_mut(&mut text) ^= flip;
            prop_assert!(Script::parse(&text).is_none_or(|script| script.condition == Condition::Edited));
        }
    }
}
