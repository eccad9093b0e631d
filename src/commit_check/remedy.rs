//! The commands that a finding offers. They name directories where they can, so that they stay short.

use std::borrow::Cow;
use std::collections::{BTreeMap, BTreeSet};

use anyhow::Result;

use super::carried::{Carried, Origin};
use super::evidence::{CommitEvidence, Subject};
use crate::model::{Change, FEW, Finding, RepoPath, cover, text};

/// Beyond this many characters, a less plain form is worth it if it is shorter.
const SHORT_ENOUGH: usize = 100;

/// Beyond this many, a fix is unfit to paste and may be too long to run, so it has guard find the paths again.
const LONGEST: usize = 1000;

pub struct Remedy<'a> {
    command: String,
    carried: &'a Carried,
    /// What the command needs to repeat the check.
    options: String,
    /// Every path that `guard unstage` could touch, and whether it is a deletion.
    staged: BTreeMap<Cow<'a, RepoPath>, bool>,
}

impl<'a> Remedy<'a> {
    pub fn new(evidence: &CommitEvidence<'a>) -> Result<Self> {
        let mut staged = Vec::new();
        let option = match (evidence.subject, evidence.base) {
            (Subject::Range { tip, .. }, Some(base)) => format!(" --range {}..{}", base.short(), tip.short()),
            // The commit's index is gone when the fix runs, and the real one may hold more or less.
            _ if evidence.repo.has_temporary_index() => {
                let real = evidence.repo.with_index(evidence.repo.git_dir().join("index"))?;
                let changes = real.staged_without_renames(evidence.base)?;
                staged.extend(changes.into_iter().map(|change| (Cow::Owned(change.path), change.new.is_none())));
                " --missing".to_owned()
            }
            _ => String::new(),
        };
        staged.extend(evidence.changes.iter().map(|change| (Cow::Borrowed(&change.path), change.removes_path())));
        staged
            .extend(evidence.carried.dropped.iter().map(|change| (Cow::Borrowed(&change.path), change.old.is_none())));
        let command = format!("{} unstage{option}", evidence.repo.guard_command());
        Ok(Self {
            command,
            carried: evidence.carried,
            options: evidence.agent_option() + &evidence.check.options,
            staged: staged.into_iter().collect(),
        })
    }

    /// Empty where there is nothing that it could unstage without harm.
    pub fn fix(&self, Finding { rule, paths, .. }: &Finding) -> String {
        // Unstaging a resolved conflict would leave the operation to be concluded with one side of it dropped.
        let (conflicted, paths): (Vec<_>, Vec<_>) =
            paths.iter().cloned().partition(|path| self.carried.origin_of(path) == Some(Origin::Conflicted));
        if paths.is_empty() {
            return String::new();
        }
        let listing = self.unstage(&paths);
        let is_short = listing.len() <= self.command.len() + LONGEST || paths.len() <= FEW;
        if is_short || !conflicted.is_empty() {
            listing
        } else {
            format!("{} --rule {rule}{}", self.command, self.options)
        }
    }

    /// The shortest command that unstages these paths and no others.
    fn unstage(&self, paths: &[RepoPath]) -> String {
        let others = besides(paths, self.staged.keys().map(AsRef::as_ref));
        let mut forms = vec![words(paths, others.iter().copied().chain([&RepoPath::default()])).join(" ")];
        if forms[0].len() > SHORT_ENOUGH {
            if paths.iter().all(|path| self.staged.get(path) == Some(&true)) {
                let other_deletions = others.iter().copied().filter(|path| self.staged[*path]);
                forms.push(format!("--deleted {}", words(paths, other_deletions).join(" ")));
            }
            let spared = words(&others.into_iter().cloned().collect::<Vec<_>>(), paths);
            forms.push(spared.iter().fold(".".to_owned(), |form, word| format!("{form} --except {word}")));
        }
        format!("{} {}", self.command, forms.into_iter().min_by_key(String::len).unwrap_or_default())
    }
}

/// The fix for a warning that is read once the commit has landed, when nothing is left to unstage. `None` where no
/// short command does it.
pub fn after_commit(evidence: &CommitEvidence, paths: &[RepoPath]) -> Option<String> {
    let (repo, base) = (evidence.repo, evidence.base.filter(|_| evidence.carried.is_empty())?);
    let is_new = |path| Change::find(evidence.changes, path).is_some_and(|change| change.old.is_none());
    let command = if paths.iter().any(is_new) {
        format!("git -C {} --literal-pathspecs rm --cached --force --", text::path_word(repo.root()))
    } else {
        format!("{} restore --from {}", repo.guard_command(), base.short())
    };
    // Naming a directory that is still there would write over the other files in it.
    let widest = |path: &RepoPath| {
        let gone = path.directories().map(RepoPath::new).filter(|directory| !repo.exists_on_disk(directory));
        gone.min().unwrap_or_else(|| path.clone()).shell_word()
    };
    let words = Vec::from_iter(paths.iter().map(widest).collect::<BTreeSet<_>>()).join(" ");
    (words.len() <= LONGEST).then(|| format!("{command} {words}"))
}

#[derive(Clone, Copy)]
pub enum Declare {
    Edits,
    Deletions,
}

impl Declare {
    /// Tells a finding how to lift it.
    pub fn as_hint(self, evidence: &CommitEvidence, finding: Finding) -> Finding {
        let hint = declare(evidence, self, &finding.paths);
        finding.with_hint(hint)
    }
}

/// How to declare these paths, in outline where they are many.
fn declare(evidence: &CommitEvidence, declaration: Declare, paths: &[RepoPath]) -> String {
    let others = besides(paths, evidence.changes.iter().map(|change| &change.path));
    let mut words = words(paths, others.into_iter().chain([&RepoPath::default()]));
    if words.len() > FEW {
        words = vec!["PATH...".to_owned()];
    }
    let (lead, flag) = if evidence.is_range() {
        ("add".to_owned(), ["--expect ", "--expect-delete "][declaration as usize])
    } else {
        (
            format!("{}{} expect", evidence.repo.guard_command(), evidence.agent_option()),
            ["", "--delete "][declaration as usize],
        )
    };
    words.iter().fold(lead, |command, word| format!("{command} {flag}{word}"))
}

/// Few files and directories that hold all of `paths`, and where they can, no other of the changes.
pub fn outline(paths: &[RepoPath], changes: &[Change]) -> Vec<RepoPath> {
    let (others, root) = (besides(paths, changes.iter().map(|change| &change.path)).into_iter(), RepoPath::default());
    let is_short =
        |places: &Vec<RepoPath>| places.iter().map(|place| place.as_bytes().len() + 30).sum::<usize>() <= 2 * LONGEST;
    let mut outlines = [cover(paths, others.chain([&root])), cover(paths, [&root])].into_iter();
    outlines.find(is_short).unwrap_or_else(|| cover(paths, []))
}

/// Those of `all`, which is sorted, that are not among `paths`.
fn besides<'a>(paths: &[RepoPath], all: impl Iterator<Item = &'a RepoPath>) -> Vec<&'a RepoPath> {
    let mut paths = Vec::from_iter(paths);
    paths.sort();
    let mut paths = paths.into_iter().peekable();
    let is_other = |path: &&RepoPath| {
        while paths.next_if(|next| next < path).is_some() {}
        paths.peek() != Some(path)
    };
    all.filter(is_other).collect()
}

fn words<'a>(paths: &[RepoPath], others: impl IntoIterator<Item = &'a RepoPath>) -> Vec<String> {
    cover(paths, others).iter().map(RepoPath::shell_word).collect()
}
