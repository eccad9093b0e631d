//! The commands that a finding offers. They name directories where they can, so that they stay short.

use std::collections::{BTreeSet, HashMap, HashSet};

use anyhow::Result;

use super::evidence::{CommitEvidence, Subject};
use crate::model::{Finding, RepoPath};

/// Up to this many paths are spelt out, which reads best and touches least.
const FEW: usize = 4;

/// Beyond this many characters, a less plain form is worth it if it is shorter.
const SHORT_ENOUGH: usize = 100;

/// Beyond this many, a fix is unfit to paste and may be too long to run, so it has guard find the paths again.
const LONGEST: usize = 1000;

pub struct Remedy {
    command: String,
    /// What the command needs to repeat the check.
    options: String,
    /// Every path that `guard unstage` could touch, and whether it is a deletion.
    staged: HashMap<RepoPath, bool>,
}

impl Remedy {
    pub fn new(evidence: &CommitEvidence) -> Result<Self> {
        let mut staged = HashMap::new();
        let option = match (evidence.subject, evidence.base) {
            (Subject::Range { tip }, Some(base)) => format!(" --range {}..{}", base.short(), tip.short()),
            // The commit's index is gone when the fix runs, and the real one may hold more or less.
            _ if evidence.repo.has_temporary_index() => {
                let real = evidence.repo.with_index(evidence.repo.git_dir().join("index"))?;
                let changes = real.staged_without_renames(evidence.base)?;
                staged.extend(changes.into_iter().map(|change| (change.path, change.new.is_none())));
                " --missing".to_owned()
            }
            _ => String::new(),
        };
        staged.extend(evidence.changes.iter().map(|change| (change.path.clone(), change.removes_path())));
        staged.extend(evidence.carried.dropped.iter().map(|change| (change.path.clone(), change.old.is_none())));
        let command = format!("{} unstage{option}", (evidence.check.guard_command)(evidence.repo));
        Ok(Self { command, options: evidence.agent_option() + &evidence.check.options, staged })
    }

    pub fn fix(&self, Finding { rule, paths, .. }: &Finding) -> String {
        let listing = self.unstage(paths);
        let is_short = listing.len() <= self.command.len() + LONGEST || paths.len() <= FEW;
        if is_short { listing } else { format!("{} --rule {rule}{}", self.command, self.options) }
    }

    /// The shortest command that unstages these paths and no others.
    pub fn unstage(&self, paths: &[RepoPath]) -> String {
        let chosen: HashSet<_> = paths.iter().collect();
        let others: Vec<_> = self.staged.keys().filter(|path| !chosen.contains(path)).collect();
        let mut forms = vec![cover(paths, others.iter().copied().chain([&RepoPath::default()])).join(" ")];
        if forms[0].len() > SHORT_ENOUGH {
            if paths.iter().all(|path| self.staged.get(path) == Some(&true)) {
                let other_deletions = others.iter().copied().filter(|path| self.staged[*path]);
                forms.push(format!("--deleted {}", cover(paths, other_deletions).join(" ")));
            }
            let spared = cover(&others.into_iter().cloned().collect::<Vec<_>>(), paths);
            forms.push(spared.iter().fold(".".to_owned(), |form, word| format!("{form} --except {word}")));
        }
        format!("{} {}", self.command, forms.into_iter().min_by_key(String::len).unwrap_or_default())
    }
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
    let chosen: HashSet<_> = paths.iter().collect();
    let root = RepoPath::default();
    let others = evidence.changes.iter().map(|change| &change.path).filter(|path| !chosen.contains(path));
    let mut words = cover(paths, others.chain([&root]));
    if words.len() > FEW {
        words = vec!["PATH...".to_owned()];
    }
    let (lead, flag) = if evidence.is_range() {
        ("add".to_owned(), ["--expect ", "--expect-delete "][declaration as usize])
    } else {
        (
            format!("{}{} expect", (evidence.check.guard_command)(evidence.repo), evidence.agent_option()),
            ["", "--delete "][declaration as usize],
        )
    };
    words.iter().fold(lead, |command, word| format!("{command} {flag}{word}"))
}

/// Shell words for files and directories that hold all of `paths` and none of `others`.
fn cover<'a>(paths: &[RepoPath], others: impl IntoIterator<Item = &'a RepoPath>) -> Vec<String> {
    if paths.len() <= FEW {
        return paths.iter().map(RepoPath::shell_word).collect();
    }
    let taken: HashSet<_> = others.into_iter().flat_map(RepoPath::containers).collect();
    let mut sizes: HashMap<&[u8], usize> = HashMap::new();
    paths.iter().flat_map(RepoPath::containers).for_each(|container| *sizes.entry(container).or_default() += 1);
    let place = |path: &'_ RepoPath| {
        let widest = path.containers().find(|container| !taken.contains(container))?;
        // The deepest directory that holds the same paths leaves least room for what is staged later.
        path.containers().filter(|container| sizes[container] == sizes[widest]).last().map(RepoPath::new)
    };
    let places: BTreeSet<_> = paths.iter().map(|path| place(path).unwrap_or_else(|| path.clone())).collect();
    places.iter().map(RepoPath::shell_word).collect()
}
