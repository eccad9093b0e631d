//! Lines that have left a file, and keep their author if they turn up again there or in another.

use std::collections::{HashMap, HashSet};

use serde::{Deserialize, Serialize};

use super::align::has_words;
use super::change::Manner;
use super::placing::{Piece, Role};
use super::{Author, EditId, Line, Lines};
use crate::git::Hunk;

/// Consecutive lines of one author. Single lines are too much alike to be known again, so only all of them count.
#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub struct Run<A> {
    pub authors: A,
    /// Whether the author removed these lines of the base, and did not add them.
    is_removal: bool,
    length: usize,
    first: u64,
    all: u64,
    /// The digest of the lines that these replaced, or that replaced these. Neither comes back without the other.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    other_half: Option<u64>,
}

impl<A> Run<A> {
    pub(super) fn of(lines: &[&[u8]], authors: A, is_removal: bool) -> Self {
        Self {
            authors,
            is_removal,
            length: lines.len(),
            first: digest(&lines[..1]),
            all: digest(lines),
            other_half: None,
        }
    }

    /// The same for runs of the same lines.
    pub fn key(&self) -> (u64, bool) {
        (self.all, self.is_removal)
    }
}

fn digest(lines: &[&[u8]]) -> u64 {
    let mut hasher = blake3::Hasher::new();
    for line in lines {
        hasher.update(line.trim_ascii()).update(b"\n");
    }
    hasher.finalize().as_bytes().first_chunk().copied().map_or(0, u64::from_le_bytes)
}

impl<A: Author> Lines<A> {
    /// All the work on disk.
    pub fn runs(&self) -> Vec<Run<A>> {
        self.runs_of(&|_| true)
    }

    /// A run does not remember what its edit needed, so edits that need each other count as the work of them all.
    pub(super) fn runs_of(&self, is_wanted: &dyn Fn(EditId) -> bool) -> Vec<Run<A>> {
        let mut authors: Vec<_> = (0..self.edits.len()).map(|edit| self.author(edit).clone()).collect();
        for (id, edit) in self.edits.iter().enumerate().rev().filter(|(id, _)| is_wanted(*id)) {
            for &needed in edit.needs.iter().filter(|needed| is_wanted(**needed)) {
                authors[needed] = authors[needed].joined(&authors[id]);
            }
        }
        for (id, edit) in self.edits.iter().enumerate() {
            for &needed in edit.needs.iter().filter(|needed| is_wanted(**needed)) {
                authors[id] = authors[id].joined(&authors[needed]);
            }
        }
        let block = |line: &Line| line.edits().next().filter(|edit| is_wanted(*edit)).map(|it| self.edits[it].block);
        let lines: Vec<_> = self.all.iter().filter(|line| line.added.is_none() || line.is_on_disk()).collect();
        let (mut runs, mut previous_block) = (Vec::<Run<A>>::new(), None);
        for run in lines.chunk_by(|one, next| block(one) == block(next) && one.is_on_disk() == next.is_on_disk()) {
            let follows_own_lines = std::mem::replace(&mut previous_block, block(run[0])) == block(run[0]);
            let Some(edit) = run[0].edits().next().filter(|edit| is_wanted(*edit)) else { continue };
            let texts: Vec<_> = run.iter().map(|line| &line.text[..]).collect();
            let mut run = Run::of(&texts, authors[edit].clone(), !run[0].is_on_disk());
            if let Some(replaced) = runs.last_mut().filter(|last| follows_own_lines && last.is_removal) {
                (replaced.other_half, run.other_half) = (Some(run.all), Some(replaced.all));
            }
            runs.push(run);
        }
        runs
    }
}

/// Finds runs again. A run is named by its position in the list that it was given.
pub(super) struct Recogniser<'a, A> {
    runs: &'a [&'a Run<A>],
    by_first_line: HashMap<(u64, bool), Vec<usize>>,
    manner: Manner,
}

impl<'a, A: Author> Recogniser<'a, A> {
    pub fn new(runs: &'a [&'a Run<A>], manner: Manner) -> Self {
        let mut by_first_line = HashMap::<_, Vec<_>>::new();
        let mut seen = HashSet::new();
        for (number, run) in runs.iter().enumerate().filter(|(_, run)| seen.insert((run.key(), run.other_half))) {
            by_first_line.entry((run.first, run.is_removal)).or_default().push(number);
        }
        for numbers in by_first_line.values_mut() {
            numbers.sort_by_key(|number| std::cmp::Reverse(runs[*number].length));
        }
        Self { runs, by_first_line, manner }
    }

    /// Cuts a hunk into the runs that it brings back, and the rest. `may_be_here` can rule a run out.
    pub fn split(&self, hunk: &Hunk, old: &[&[u8]], new: &[&[u8]], may_be_here: impl Fn(usize) -> bool) -> Vec<Piece> {
        let (old, new) = (&old[hunk.old.clone()], &new[hunk.new.clone()]);
        let seen = [self.stretches(old, true, &may_be_here), self.stretches(new, false, &may_be_here)].concat();
        let seen: HashSet<_> = seen.into_iter().filter_map(|(_, run)| Some(self.runs[run?].key())).collect();
        let is_whole = |number: usize| match self.runs[number] {
            Run { other_half: Some(half), is_removal, .. } => seen.contains(&(*half, !is_removal)),
            // Two people may well delete the same lines.
            Run { is_removal, .. } => !is_removal || self.manner == Manner::Returned,
        };
        let may_be_here = |number| may_be_here(number) && is_whole(number);
        let (removed, added) = (self.stretches(old, true, &may_be_here), self.stretches(new, false, &may_be_here));
        let author = |(_, run): &(usize, Option<usize>)| run.map(|run| &self.runs[run].authors);
        let (mut removed, mut added) = (removed.into_iter().peekable(), added.into_iter().peekable());
        let (mut pieces, mut next) = (Vec::new(), (hunk.old.start, hunk.new.start));
        while removed.peek().is_some() || added.peek().is_some() {
            // Each author's new lines follow the lines that they replace.
            let out = removed.next();
            let into = added.next_if(|into| out.as_ref().is_none_or(|out| author(out) == author(into)));
            let length = |stretch: Option<(usize, _)>| stretch.map_or(0, |(length, _)| length);
            let hunk = Hunk { old: next.0..next.0 + length(out), new: next.1..next.1 + length(into) };
            next = (hunk.old.end, hunk.new.end);
            let run = into.or(out).and_then(|(_, run)| run);
            pieces.push(Piece { hunk, role: run.map_or(Role::Written, Role::Arrived) });
        }
        pieces
    }

    /// The length of each stretch of these lines, and which run it is.
    fn stretches(
        &self,
        lines: &[&[u8]],
        is_removal: bool,
        may_be_here: &impl Fn(usize) -> bool,
    ) -> Vec<(usize, Option<usize>)> {
        let (mut stretches, mut rest) = (Vec::<(usize, Option<usize>)>::new(), lines);
        while !rest.is_empty() {
            let fits = |number: &usize| {
                let Run { length, all, .. } = self.runs[*number];
                let is_telling =
                    |lines: &[&[u8]]| self.manner == Manner::Returned || lines.iter().any(|it| has_words(it));
                may_be_here(*number) && rest.get(..*length).is_some_and(|it| is_telling(it) && digest(it) == *all)
            };
            let alike = (!self.runs.is_empty()).then(|| self.by_first_line.get(&(digest(&rest[..1]), is_removal)));
            let run = alike.flatten().into_iter().flatten().copied().find(fits);
            let length = run.map_or(1, |run| self.runs[run].length);
            match stretches.last_mut() {
                Some((unknown, None)) if run.is_none() => *unknown += 1,
                _ => stretches.push((length, run)),
            }
            rest = &rest[length..];
        }
        stretches
    }
}
