//! Follows the lines through one change of the file: which edits it takes back, moves or lays out, and which it makes.

use std::collections::{HashMap, HashSet};

use anyhow::Result;
use bstr::ByteSlice;

use super::align::{cheapest_diff, has_words, indentation};
use super::finding::explain;
use super::placing::{Disk, Piece, Role};
use super::runs::{Recogniser, Run};
use super::{Author, EditId, EditSet, Line, Lines, layout, terminated};
use crate::git::Hunk;

/// Past so many lines that their own authors have replaced, those are forgotten. No share has them.
const MOST_REPLACED: usize = 5000;

pub struct Change<'a, A> {
    pub text: &'a [u8],
    pub by: &'a A,
    pub manner: Manner,
    /// Lines from elsewhere, which keep their authors if they turn up here.
    pub known: &'a [Run<A>],
}

#[derive(Clone, Copy, PartialEq)]
pub enum Manner {
    /// Someone typed it, or a call's input explains it.
    Written,
    /// Some program of an agent's did it, such as a formatter.
    Generated,
    /// It puts back what was there before, as an undo or a stash does.
    Returned,
    /// Every line that differs counts as the author's, so that all of the change can be taken back.
    Literal,
}

/// What a change did to the work that was there.
pub struct Edited<A> {
    /// The edits that are gone.
    pub gone: Vec<Run<A>>,
    /// Those of the known runs that turned up.
    pub arrived: Vec<Run<A>>,
    /// Whose lines it changed or removed. Their edits remain, as they were written.
    pub overwritten: Vec<A>,
}

/// An edit that only added one run of lines, all of which a change removes.
struct Lifted<A> {
    edit: EditId,
    run: Run<A>,
    /// Where the run began on disk.
    start: usize,
    /// Whether nothing takes its place, and none of its lines turns up elsewhere.
    is_deleted: bool,
}

impl<A: Author> Lines<A> {
    /// A file whose whole change has one author.
    pub fn all_by(base: &[u8], text: &[u8], by: &A) -> Result<Self> {
        let mut lines = Self::unchanged(base);
        lines.change(&Change { text, by, manner: Manner::Literal, known: &[] })?;
        Ok(lines)
    }

    pub fn change(&mut self, change: &Change<A>) -> Result<Edited<A>> {
        let text = terminated(change.text);
        let new: Vec<_> = text.lines_with_terminator().collect();
        let is_literal = change.manner == Manner::Literal;
        let (mut hunks, mut gone) = (self.diff(&new)?, Vec::new());
        if let Some(reverted) = (!is_literal).then(|| self.reverted_by(&hunks, &new)).filter(|it| it.contains(&true)) {
            let repeated = self.repeated_edits();
            gone = self.runs_of(&|edit| reverted[edit] && !repeated.contains(&edit));
            self.drop_edits(&reverted);
            hunks = self.diff(&new)?;
        }

        let disk = Disk::of(&self.all);
        let (old_lines, old) = (disk.lines(&self.all), disk.texts(&self.all));
        let mut laid_out = Vec::new();
        for hunk in &hunks {
            laid_out.extend(layout::split(hunk, &old_lines, &new, change.manner)?);
        }
        let moved = moved_lines(&hunks, &old, &new);
        let lifted = if is_literal { Vec::new() } else { self.lifted_by(&laid_out, &old_lines, &moved) };
        let known = change.known.iter().filter(|_| !is_literal);
        let runs: Vec<_> = lifted.iter().map(|it| &it.run).chain(known).collect();
        let (recogniser, mut pieces) = (Recogniser::new(&runs, change.manner), Vec::new());
        for piece in laid_out {
            // Lines that stay where they were, with another indent, have not been moved.
            let is_from_elsewhere = |run: usize| lifted.get(run).is_none_or(|it| !piece.hunk.old.contains(&it.start));
            match piece.role {
                Role::Written => pieces.extend(recogniser.split(&piece.hunk, &old, &new, is_from_elsewhere)),
                _ => pieces.push(piece),
            }
        }

        let arrived: HashSet<_> = pieces.iter().filter_map(Piece::arrival).collect();
        let mut dropped = vec![false; self.edits.len()];
        for (run, lifted) in lifted.iter().enumerate() {
            dropped[lifted.edit] = lifted.is_deleted || arrived.contains(&run);
            gone.extend((lifted.is_deleted && !arrived.contains(&run)).then(|| lifted.run.clone()));
        }
        let overwritten = self.overwritten_by(&pieces, &old_lines, &moved, &dropped);
        let arrived = arrived.into_iter().filter(|run| *run >= lifted.len()).map(|run| runs[run].clone()).collect();
        let edits = self.edits_for(&pieces, (&disk, &new), change.by, &runs);
        self.place(&pieces, &edits, (&disk, &new));
        dropped.resize(self.edits.len(), false);
        self.forget_if_crowded();
        self.drop_edits(&dropped);
        Ok(Edited { gone, arrived, overwritten })
    }

    /// From the disk to the new lines.
    fn diff(&self, new: &[&[u8]]) -> Result<Vec<Hunk>> {
        let disk = Disk::of(&self.all);
        let old = disk.lines(&self.all);
        let block = |at: usize| Some(self.edits[old.get(at)?.added?].block);
        let cuts = |at: usize| u8::from(at > 0 && block(at).is_some() && block(at - 1) == block(at));
        let cost = |hunk: &Hunk| {
            if hunk.old.is_empty() {
                let removed = self.all[disk.around(&hunk.old)].iter().map(|line| &line.text[..]);
                let puts_back = removed.eq(new[hunk.new.clone()].iter().copied());
                return if puts_back { 0 } else { 1 + cuts(hunk.old.start) };
            }
            let is_mixed = hunk.old.clone().any(|at| block(at) != block(hunk.old.start));
            u8::from(is_mixed) + cuts(hunk.old.start) + cuts(hunk.old.end)
        };
        cheapest_diff(&disk.texts(&self.all), new, cost)
    }

    /// The edits of which the text is back as it was before them.
    fn reverted_by(&self, hunks: &[Hunk], new: &[&[u8]]) -> EditSet {
        if let Some(stays) = explain(&self.all, new, |_| true) {
            return (0..self.edits.len()).map(|edit| !stays[&edit]).collect();
        }
        let disk = Disk::of(&self.all);
        let moved = moved_lines(hunks, &disk.texts(&self.all), new);
        let (mut lines_left, mut groups) = (self.sizes(), Vec::new());
        for hunk in hunks {
            let lines = &self.all[disk.around(&hunk.old)];
            let Some(stays) = explain(lines, &new[hunk.new.clone()], |_| true) else {
                for (edit, size) in put_back_among(lines, &new[hunk.new.clone()], &moved) {
                    lines_left[edit] -= size;
                }
                continue;
            };
            let unmoved = lines.iter().filter(|line| !line.is_on_disk() || !moved.contains(&line.text[..]));
            unmoved.flat_map(Line::edits).filter(|edit| !stays[edit]).for_each(|edit| lines_left[edit] -= 1);
            groups.push(stays.into_iter().filter_map(|(edit, stays)| (!stays).then_some(edit)).collect::<Vec<_>>());
        }
        // An edit may lie in several hunks, and the edits that explain one hunk go together or not at all.
        let mut reverted: EditSet = lines_left.into_iter().map(|left| left == 0).collect();
        let mut count = usize::MAX;
        while groups.len() < count {
            count = groups.len();
            groups.retain(|group| {
                let goes = group.iter().all(|edit| reverted[*edit]);
                for edit in group {
                    reverted[*edit] &= goes;
                }
                goes
            });
        }
        reverted
    }

    /// The edits that only repeat the line beside them, as when two agents have added the same import.
    fn repeated_edits(&self) -> HashSet<EditId> {
        let lines = Disk::of(&self.all).lines(&self.all);
        let twins = lines.windows(2).filter(|pair| pair[0].text == pair[1].text && has_words(&pair[0].text));
        let sizes = self.sizes();
        twins.flatten().filter_map(|line| line.added).filter(|edit| sizes[*edit] == 1).collect()
    }

    /// How many lines each edit has added and removed.
    fn sizes(&self) -> Vec<usize> {
        let mut sizes = vec![0; self.edits.len()];
        self.all.iter().flat_map(Line::edits).for_each(|edit| sizes[edit] += 1);
        sizes
    }

    fn lifted_by(&self, pieces: &[Piece], old: &[&Line], moved: &HashSet<&[u8]>) -> Vec<Lifted<A>> {
        let (sizes, mut lifted) = (self.sizes(), Vec::new());
        for Piece { hunk, .. } in pieces.iter().filter(|piece| piece.role == Role::Written) {
            let mut start = hunk.old.start;
            for lines in old[hunk.old.clone()].chunk_by(|one, next| one.added == next.added) {
                if let Some(edit) = lines[0].added.filter(|edit| sizes[*edit] == lines.len()) {
                    let texts: Vec<_> = lines.iter().map(|line| &line.text[..]).collect();
                    let is_deleted = hunk.new.is_empty() && !texts.iter().any(|text| moved.contains(text));
                    let run = Run::of(&texts, self.author(edit).clone(), false);
                    lifted.push(Lifted { edit, run, start, is_deleted });
                }
                start += lines.len();
            }
        }
        // Indented lines that move along with the code around them stay behind in a share that lacks the move.
        let texts = |it: &Lifted<A>| old[it.start..][..sizes[it.edit]].iter().map(|line| &line.text[..]);
        if !moved.is_subset(&lifted.iter().flat_map(texts).collect()) {
            lifted.retain(|it| it.is_deleted || texts(it).find_map(indentation) == Some(0));
        }
        lifted
    }

    fn overwritten_by(&self, pieces: &[Piece], old: &[&Line], moved: &HashSet<&[u8]>, dropped: &EditSet) -> Vec<A> {
        let replacing = pieces.iter().filter(|piece| !matches!(piece.role, Role::Layout(_)));
        let lost = replacing.flat_map(|piece| &old[piece.hunk.old.clone()]);
        let lost = lost.filter(|line| has_words(&line.text) && !moved.contains(&line.text[..]));
        self.authors_of(lost.filter_map(|line| line.added).filter(|edit| !dropped[*edit]))
            .into_iter()
            .cloned()
            .collect()
    }

    fn forget_if_crowded(&mut self) {
        let is_replaced = |line: &Line| {
            line.added.zip(line.removed).is_some_and(|(added, removed)| self.edits[added].by == self.edits[removed].by)
        };
        if self.all.iter().filter(|line| is_replaced(line)).count() > MOST_REPLACED {
            self.all = self.all.iter().filter(|line| !is_replaced(line)).cloned().collect();
        }
    }
}

/// For a hunk that changes more than edits explain: the edits whose removed lines it puts back and whose added lines it
/// takes out, each with how many lines it has there.
fn put_back_among(lines: &[Line], new: &[&[u8]], moved: &HashSet<&[u8]>) -> HashMap<EditId, usize> {
    let (new, mut sizes): (HashSet<_>, HashMap<_, _>) = (new.iter().copied().collect(), HashMap::new());
    let mut telling = HashSet::new();
    for line in lines {
        let (edit, is_reverted) = match (line.added, line.removed) {
            (_, Some(edit)) => (edit, new.contains(&line.text[..])),
            (Some(edit), None) => (edit, !moved.contains(&line.text[..])),
            (None, None) => continue,
        };
        *sizes.entry(edit).or_default() += usize::from(is_reverted);
        telling.extend((!line.is_on_disk() && has_words(&line.text)).then_some(edit));
    }
    sizes.retain(|edit, _| telling.contains(edit));
    sizes
}

/// The lines that the hunks take from their only place and put in another.
pub(super) fn moved_lines<'n>(hunks: &[Hunk], old: &[&[u8]], new: &[&'n [u8]]) -> HashSet<&'n [u8]> {
    let mut counts: HashMap<_, _> = hunks.iter().flat_map(|hunk| &old[hunk.old.clone()]).map(|it| (*it, 0)).collect();
    for line in old {
        counts.entry(line).and_modify(|count| *count += 1);
    }
    let added = hunks.iter().flat_map(|hunk| &new[hunk.new.clone()]).copied();
    added.filter(|line| counts.get(line) == Some(&1) && has_words(line)).collect()
}
