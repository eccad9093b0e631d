//! What git does for a landing: it merges aside, and then moves the branch together with the files.

use std::collections::BTreeMap;
use std::io::{BufRead, BufReader, Write};
use std::os::unix::process::CommandExt;
use std::path::Path;
use std::process::{Child, Command};

use anyhow::{Context, Result, bail, ensure};
use bstr::ByteSlice;

use super::conflicts::{Sides, parse_sides};
use super::replay::ScratchObjects;
use super::{Repo, forget_repository};
use crate::model::{Entry, ObjectId, RepoPath};

/// Its output goes to a ref transaction. Git refuses to replace a file that it does not know to be unchanged.
const SWITCH: &str = r#"
switch() { git -c core.hooksPath=/dev/null read-tree -m -u --no-recurse-submodules "$1" "$2" >&2; }
switch "$@" 2>/dev/null || { git -c core.hooksPath=/dev/null update-index -q --refresh >&2; switch "$@"; } && echo commit"#;

pub struct Merge {
    /// Conflicted files hold markers.
    pub tree: ObjectId,
    /// With the base's file, ours and theirs, where the conflict is only between their lines.
    pub conflicts: BTreeMap<RepoPath, Option<[Entry; 3]>>,
}

/// Git's lock on HEAD and its branch. Dropped, it leaves the branch where it is.
pub struct LockedHead<'a> {
    repo: &'a Repo,
    transaction: Child,
}

impl Repo {
    /// Merges two commits with the project's merge drivers, and touches no file.
    pub fn merge_aside(&self, ours: &ObjectId, theirs: &ObjectId) -> Result<Merge> {
        let git = self.git(["merge-tree", "--write-tree", "-z", "--messages", ours.as_str(), theirs.as_str()]);
        let (is_clean, output) = git.start()?.verdict()?;
        let mut fields = output.split_str("\0");
        let tree = ObjectId::parse(fields.next().unwrap_or_default()).context("git could not merge")?;
        let mut conflicts = BTreeMap::new();
        let original = |path: &[u8]| ScratchObjects::original_path(path, [ours, theirs]);
        for (path, Sides { base, ours, theirs }) in parse_sides(fields.by_ref().take_while(|it| !it.is_empty()))? {
            let files = base.zip(ours).zip(theirs).map(|((base, ours), theirs)| [base, ours, theirs]);
            conflicts.insert(original(path.as_bytes()), files.filter(|all| all.iter().all(|it| it.mode.is_file())));
        }
        // Each message is a count, that many paths, a type and a sentence.
        while let Some(count) = fields.next().and_then(|count| count.to_str().ok()?.parse().ok()) {
            let paths: Vec<_> = fields.by_ref().take(count).collect();
            let (kind, _sentence) = (fields.next().unwrap_or_default(), fields.next());
            if kind.starts_with(b"CONFLICT") && kind != b"CONFLICT (contents)" {
                conflicts.extend(paths.into_iter().map(|path| (original(path), None)));
            }
        }
        ensure!(is_clean || !conflicts.is_empty(), "git found a conflict, and did not say where");
        conflicts.extend(self.merge_drivers(conflicts.keys())?.into_iter().map(|(path, _)| (path, None)));
        Ok(Merge { tree, conflicts })
    }

    /// A commit on no branch, by the user and signed if theirs are.
    pub fn merge_commit(&self, tree: &ObjectId, [ours, theirs]: [&ObjectId; 2], message: Vec<u8>) -> Result<ObjectId> {
        let git = self.git(["commit-tree", tree.as_str(), "-p", ours.as_str(), "-p", theirs.as_str()]);
        ObjectId::parse(git.args(self.config_flag("commit.gpgsign")?.then_some("-S")).input(message).line()?)
    }

    /// Prepares to move the branch that is checked out. `None` if it is no longer at `from`.
    pub fn lock_head(&self, [from, to]: [&ObjectId; 2], reason: &str) -> Result<Option<LockedHead<'_>>> {
        let patience = ["-c", "core.filesRefLockTimeout=5000", "-c", "reftable.lockTimeout=5000"];
        let git = self.git(patience).args(["update-ref", "-m", reason, "--stdin"]);
        let mut locked = LockedHead { repo: self, transaction: git.input([]).outliving_guard().start()?.child };
        let requests = locked.transaction.stdin.as_mut().context("git has no input")?;
        // If git has gone, its answer says so.
        let _ = requests.write_all(format!("start\nupdate HEAD {to} {from}\nprepare\n").as_bytes());
        let answers = BufReader::new(locked.transaction.stdout.as_mut().context("git has no output")?);
        if answers.lines().map_while(Result::ok).any(|line| line == "prepare: ok") {
            return Ok(Some(locked));
        }
        let complaint = locked.complaint()?;
        ensure!(self.head()?.as_ref() != Some(from), "git cannot move the branch: {complaint}");
        Ok(None)
    }

    pub fn remove_worktree(&self, root: &Path) -> Result<()> {
        // Git looks into that worktree with a child, which must not inherit this one's index.
        super::Git::at(self.root(), ["worktree", "remove", "--"])
            .arg(root)
            .without_inherited_repository()
            .outliving_guard()
            .output()
            .map(drop)
    }

    /// Deletes a branch and its settings, if it is still at `tip`.
    pub fn delete_branch(&self, name: &str, tip: &ObjectId) -> Result<()> {
        self.git(["update-ref", "-d", &format!("refs/heads/{name}"), tip.as_str()]).outliving_guard().output()?;
        // Most branches have none.
        let _ =
            self.git(["config", "--local", "--remove-section", &format!("branch.{name}")]).outliving_guard().output();
        Ok(())
    }
}

impl LockedHead<'_> {
    /// Gives the index and the disk what differs between two trees, and then moves the branch. Once begun, it does
    /// both even if guard is killed. The inner error is why git would not replace the files.
    pub fn move_with_files(mut self, [from, to]: [&ObjectId; 2]) -> Result<Result<(), String>> {
        let mut shell = Command::new("sh");
        forget_repository(&mut shell).current_dir(self.repo.root()).process_group(0).env("LC_ALL", "C");
        shell.args(["-c", SWITCH, "guard-land", from.as_str(), to.as_str()]);
        shell.stdout(self.transaction.stdin.take().context("git has no input")?);
        let switched = shell.output().context("cannot run `git read-tree`")?;
        // While this holds the transaction's input, that would not end.
        drop(shell);
        if !switched.status.success() {
            return Ok(Err(switched.stderr.trim().to_str_lossy().replace("error: ", "")));
        }
        let complaint = self.complaint()?;
        if !self.transaction.wait()?.success() {
            bail!("the files were written, but git could not move the branch: {complaint}");
        }
        Ok(Ok(()))
    }

    /// Ends the transaction's input, and returns what git then said.
    fn complaint(&mut self) -> Result<String> {
        drop(self.transaction.stdin.take());
        let said = std::io::read_to_string(self.transaction.stderr.take().context("git has no output")?)?;
        Ok(said.trim().replace("fatal: ", ""))
    }
}

impl Drop for LockedHead<'_> {
    fn drop(&mut self) {
        // Waiting closes the input, which git takes for an abort.
        let _ = self.transaction.wait();
    }
}
