//! Follows the lines through one change of the file on disk.

use std::ops::Range;
use std::rc::Rc;

use anyhow::Result;
use bstr::ByteSlice;
use serde::{Deserialize, Serialize};

use super::align::{cheapest_diff, diff, pairs};
use super::{By, Line, Lines};
use crate::git::Hunk;
use crate::history::records::Authors;

/// What formatters add, drop and exchange, beside white space.
pub const PUNCTUATION: &[u8] = b",;'\"()\\";

pub struct Edit<'a> {
    pub text: &'a [u8],
    pub by: &'a Authors,
    pub manner: Manner,
    /// Lines from elsewhere, which keep their authors if they turn up here.
    pub known: &'a [Run],
}

#[derive(Clone, Copy, PartialEq)]
pub enum Manner {
    /// Someone typed it, or a call's input explains it.
    Written,
    /// Some program of an agent's did it, such as a formatter.
    Generated,
    /// It puts back what was there before, as an undo or a stash does.
    Returned,
}

/// Consecutive lines with the same authors. Single lines are too much alike to be known again, so only all count.
#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub struct Run {
    pub authors: Authors,
    /// Whether the authors removed these lines of HEAD's, and did not add them.
    is_removal: bool,
    length: usize,
    first: u64,
    all: u64,
}

fn digest(lines: &[&[u8]]) -> u64 {
    let mut hasher = blake3::Hasher::new();
    for line in lines {
        hasher.update(line.trim_ascii()).update(b"\n");
    }
    hasher.finalize().as_bytes().first_chunk().copied().map_or(0, u64::from_le_bytes)
}

fn has_words(line: &[u8]) -> bool {
    line.iter().any(|byte| byte.is_ascii_alphanumeric() || !byte.is_ascii())
}

/// Of lines that come with their positions.
fn runs_of<'a>(lines: impl Iterator<Item = (usize, &'a Line)>) -> Vec<Run> {
    let author = |line: &'a Line| line.added.as_ref().or(line.removed.as_ref());
    let lines: Vec<_> = lines.collect();
    let follows = |&(at, one): &(usize, &'a Line), &(next, other): &(usize, &'a Line)| {
        at + 1 == next && one.added.is_some() == other.added.is_some() && author(one) == author(other)
    };
    let run = |lines: &[(usize, &'a Line)]| {
        let (texts, line): (Vec<_>, _) = (lines.iter().map(|(_, line)| &line.text[..]).collect(), lines[0].1);
        let (authors, is_removal) = (Authors::clone(author(line)?), line.added.is_none());
        Some(Run { authors, is_removal, length: texts.len(), first: digest(&texts[..1]), all: digest(&texts) })
    };
    lines.chunk_by(follows).filter_map(run).collect()
}

/// For each line, the run that it is part of.
fn recognised<'a>(lines: &[&[u8]], runs: &[&'a Run], manner: Manner) -> Vec<Option<&'a Run>> {
    let mut found = Vec::new();
    while found.len() < lines.len() && !runs.is_empty() {
        let (rest, first) = (&lines[found.len()..], digest(&lines[found.len()..=found.len()]));
        let fits = |run: &&Run| {
            let is_telling = |lines: &[&[u8]]| manner == Manner::Returned || lines.iter().any(|line| has_words(line));
            run.first == first && rest.get(..run.length).is_some_and(|it| is_telling(it) && digest(it) == run.all)
        };
        let run = runs.iter().copied().filter(fits).rev().max_by_key(|run| run.length);
        found.extend(std::iter::repeat_n(run, run.map_or(1, |run| run.length)));
    }
    found.resize(lines.len(), None);
    found
}

/// Lines on disk, and the new ones that take their place.
struct Piece {
    hunk: Hunk,
    /// Whether these are one author's uncommitted lines, only laid out differently.
    is_layout: bool,
}

/// What an edit did to the work that was there.
pub struct Edited {
    /// What is no longer on disk.
    pub gone: Vec<Run>,
    /// Those of the known runs that turned up.
    pub arrived: Vec<Run>,
    /// Whether it only put single lines in the place of single lines.
    pub is_in_place: bool,
}

impl Lines {
    /// All the work on disk.
    pub fn runs(&self) -> Vec<Run> {
        let lines = self.0.iter().filter(|line| line.added.is_none() || line.is_on_disk());
        runs_of(lines.enumerate().filter(|(_, line)| line.is_changed()))
    }

    pub fn edit(&mut self, edit: &Edit) -> Result<Edited> {
        let (by, new): (By, Vec<_>) = (Rc::new(edit.by.clone()), edit.text.lines_with_terminator().collect());
        let on_disk: Vec<_> = (0..self.0.len()).filter(|at| self.0[*at].is_on_disk()).collect();
        let old: Vec<_> = on_disk.iter().map(|at| &self.0[*at]).collect();
        let texts: Vec<_> = old.iter().map(|line| &line.text[..]).collect();
        let mut pieces = Vec::new();
        for hunk in cheapest_diff(&texts, &new, |hunk| self.cost(&on_disk, hunk, &new, &by))? {
            pieces.extend(split(hunk, &old, &new, edit.manner)?);
        }
        let replacing = pieces.iter().filter(|piece| !piece.is_layout && !drops_repetition(&piece.hunk, &texts, &new));
        let replaced = replacing.flat_map(|piece| piece.hunk.old.clone());
        let gone = runs_of(replaced.map(|at| (at, old[at])).filter(|(_, line)| line.added.is_some()));
        let is_in_place = pieces.iter().all(|piece| piece.hunk.old.len() == 1 && piece.hunk.new.len() == 1);
        let mut edited = Edited { gone, is_in_place, arrived: Vec::new() };
        let known = |is_removal| edited.gone.iter().chain(edit.known).filter(move |run| run.is_removal == is_removal);
        let (additions, removals): (Vec<_>, Vec<_>) = (known(false).collect(), known(true).collect());

        let order = self.0.iter().map(|line| line.order).max().unwrap_or(0) + 1;
        let (mut lines, mut next, mut fresh) = (Vec::new(), 0, vec![by.clone()]);
        for Piece { hunk, is_layout } in &pieces {
            let end = self.end_of(&on_disk, &hunk.old, &by).max(next);
            let (replaced, added) = (&old[hunk.old.clone()], &new[hunk.new.clone()]);
            let mut removers = recognised(&texts[hunk.old.clone()], &removals, edit.manner).into_iter();
            let mut author = |run: Option<&Run>| {
                let Some(run) = run else { return by.clone() };
                if edited.arrived.last() != Some(run) {
                    edited.arrived.push(run.clone());
                    fresh.push(Rc::new(run.authors.clone()));
                }
                fresh[fresh.len() - 1].clone()
            };
            for (at, line) in self.0.iter().enumerate().take(end).skip(next) {
                if hunk.old.is_empty() || at < on_disk[hunk.old.start] || !line.is_on_disk() {
                    lines.push(line.clone());
                    continue;
                }
                let remover = removers.next().flatten();
                if line.added.is_none() || !is_layout && edit.manner != Manner::Returned {
                    lines.push(Line { removed: Some(author(remover)), ..line.clone() });
                }
            }
            next = end;
            let model =
                is_layout.then(|| replaced.first().copied().or_else(|| neighbour(&old, hunk.old.start))).flatten();
            // A rewrite of one's own line is as old as that line.
            let own = replaced.iter().filter(|line| line.added.as_ref().is_some_and(|it| it.are_same(&by)));
            let order = own.map(|line| line.order).min().unwrap_or(order);
            for (text, run) in added.iter().zip(recognised(added, &additions, edit.manner)) {
                lines.push(match model {
                    Some(line) => Line { text: text.to_vec(), ..line.clone() },
                    None => Line { text: text.to_vec(), added: Some(author(run)), removed: None, order },
                });
            }
        }
        lines.extend(self.0.drain(next..));
        self.0 = lines;
        edited.gone.retain(|run| !edited.arrived.contains(run));
        edited.arrived.retain(|run| edit.known.contains(run));
        edited.gone.extend(self.revive(&|author| fresh.iter().any(|it| Rc::ptr_eq(it, author)), &by, edit.manner)?);
        self.hand_over(&by);
        self.pair_up();
        self.forget();
        Ok(edited)
    }

    /// How badly a hunk that could as well lie elsewhere cuts into what others have done.
    fn cost(&self, on_disk: &[usize], hunk: &Hunk, new: &[&[u8]], by: &By) -> u8 {
        let author = |at: usize| self.0[*on_disk.get(at)?].added.as_ref();
        let cuts = |at: usize| {
            let pair = at.checked_sub(1).and_then(author).zip(author(at));
            pair.is_some_and(|(one, other)| one.are_same(other) && !one.are_same(by))
        };
        if hunk.old.is_empty() {
            let removed = &self.0[self.gap(on_disk, hunk.old.start)];
            let added = || new[hunk.new.clone()].iter().copied();
            let puts_back = removed.iter().map(|line| &line.text[..]).eq(added());
            return if puts_back { 0 } else { 1 + u8::from(cuts(hunk.old.start)) };
        }
        let is_own = |at| author(at).is_some_and(|author| author.are_same(by));
        let is_mixed = hunk.old.clone().any(|at| author(at).is_some() != author(hunk.old.start).is_some());
        u8::from(!hunk.old.clone().all(is_own))
            + u8::from(is_mixed)
            + u8::from(cuts(hunk.old.start))
            + u8::from(cuts(hunk.old.end))
    }

    /// The removed lines just before the line that is at this position on disk.
    fn gap(&self, on_disk: &[usize], at: usize) -> Range<usize> {
        at.checked_sub(1).map_or(0, |before| on_disk[before] + 1)..on_disk.get(at).copied().unwrap_or(self.0.len())
    }

    /// Where the lines go that replace these. They never part another's line from what that line replaced.
    fn end_of(&self, on_disk: &[usize], old: &Range<usize>, by: &By) -> usize {
        if !old.is_empty() {
            return on_disk[old.end - 1] + 1;
        }
        let gap = self.gap(on_disk, old.start);
        let follower = self.0.get(gap.end).and_then(|line| line.added.as_ref()).filter(|it| !it.are_same(by));
        let is_replaced = |at: &usize| self.0[*at].removed.as_ref().zip(follower).is_some_and(|(a, b)| a.are_same(b));
        gap.clone().find(is_replaced).unwrap_or(gap.end)
    }

    /// A new line where the same one was removed is that line again. Returns the removals that are undone.
    pub(super) fn revive(&mut self, is_new: &dyn Fn(&By) -> bool, by: &By, manner: Manner) -> Result<Vec<Run>> {
        let mut undone = Vec::new();
        for region in self.regions().into_iter().rev() {
            let lines = &self.0[region.clone()];
            let is_fresh = |line: &Line| line.is_on_disk() && line.added.as_ref().is_some_and(is_new);
            let positions = |test: &dyn Fn(&Line) -> bool| (0..lines.len()).filter(|at| test(&lines[*at])).collect();
            let (removed, added): (Vec<_>, Vec<_>) = (positions(&|line| !line.is_on_disk()), positions(&is_fresh));
            if removed.is_empty() || added.is_empty() {
                continue;
            }
            let texts = |positions: &[usize]| positions.iter().map(|at| &lines[*at].text).collect::<Vec<_>>();
            let mut same = pairs(&diff(&texts(&removed), &texts(&added))?, removed.len());
            // One agent's new code may well hold a line that another has just removed.
            let is_whole = same.len() == removed.len() && removed.iter().any(|at| has_words(&lines[*at].text));
            let is_own = |at: usize| lines[at].removed.as_ref().is_some_and(|it| it.are_same(by) || it.nobody);
            same.retain(|(at, _)| is_whole || manner != Manner::Written || is_own(removed[*at]));
            if same.is_empty() {
                continue;
            }
            let same: Vec<_> = same.into_iter().map(|(one, other)| (removed[one], added[other])).collect();
            let restored = same.iter().map(|(at, _)| (*at, &lines[*at])).filter(|(_, line)| line.added.is_none());
            undone.extend(runs_of(restored));
            let merged = interleaved(lines, &same);
            self.0.splice(region, merged);
        }
        Ok(undone)
    }

    /// Several authors' replacements that came back as one hunk each follow the lines that they replaced again.
    fn pair_up(&mut self) {
        let is_same =
            |one: &Option<By>, other: &Option<By>| one.as_ref().zip(other.as_ref()).is_some_and(|(a, b)| a.are_same(b));
        for region in self.regions() {
            let lines = &self.0[region.clone()];
            let (old, new) = lines.split_at(lines.iter().take_while(|line| line.added.is_none()).count());
            let old: Vec<_> = old.chunk_by(|one, next| is_same(&one.removed, &next.removed)).collect();
            let new: Vec<_> = new.chunk_by(|one, next| is_same(&one.added, &next.added)).collect();
            let pairs = || old.iter().zip(&new);
            if old.len() > 1
                && old.len() == new.len()
                && pairs().all(|(old, new)| is_same(&old[0].removed, &new[0].added))
            {
                let paired: Vec<_> = pairs().flat_map(|(old, new)| old.iter().chain(*new)).cloned().collect();
                self.0.splice(region, paired);
            }
        }
    }

    /// Where a person has rewritten an agent's replacement of HEAD's lines, removing those is no longer the agent's.
    fn hand_over(&mut self, by: &By) {
        for region in self.regions().into_iter().filter(|_| by.possible_agents().is_empty()) {
            let lines = &mut self.0[region];
            let adders = |is_on_disk: bool| -> Vec<By> {
                lines.iter().filter(|line| line.is_on_disk() == is_on_disk).filter_map(|it| it.added.clone()).collect()
            };
            let (mut rewritten, standing) = (adders(false), adders(true));
            rewritten.retain(|author| standing.contains(by) && !standing.iter().any(|it| it.are_same(author)));
            for line in lines.iter_mut().filter(|line| line.added.is_none()) {
                if line.removed.as_ref().is_some_and(|remover| rewritten.iter().any(|it| it.are_same(remover))) {
                    line.removed = Some(by.clone());
                }
            }
        }
    }
}

/// Makes each pair of a removed and an added line one line, and keeps the order of both kinds.
fn interleaved(lines: &[Line], same: &[(usize, usize)]) -> Vec<Line> {
    let (mut merged, mut done) = (Vec::new(), (0, 0));
    for &(removed, added) in same.iter().chain([&(lines.len(), lines.len())]) {
        let is_due = |at: &usize| if lines[*at].is_on_disk() { done.1..added } else { done.0..removed }.contains(at);
        merged.extend((done.0.min(done.1)..removed.max(added)).filter(is_due).map(|at| lines[at].clone()));
        merged.extend(lines.get(removed).map(|line| Line { removed: None, ..line.clone() }));
        done = (removed + 1, added + 1);
    }
    merged
}

/// Whether it only removes copies of the line beside it, as when two agents have added the same import.
fn drops_repetition(hunk: &Hunk, old: &[&[u8]], new: &[&[u8]]) -> bool {
    let mut beside = new.iter().take(hunk.new.start + 1).skip(hunk.new.start.saturating_sub(1));
    hunk.new.is_empty() && beside.any(|kept| has_words(kept) && old[hunk.old.clone()].iter().all(|line| line == kept))
}

/// The uncommitted line that blank lines added here belong with.
fn neighbour<'a>(old: &[&'a Line], at: usize) -> Option<&'a Line> {
    let around = [old.get(at), at.checked_sub(1).and_then(|before| old.get(before))];
    around.into_iter().flatten().copied().filter(|line| line.added.is_some()).max_by_key(|line| line.order)
}

/// Tells the parts of a hunk that only lay uncommitted lines out anew from those that change something.
fn split(hunk: Hunk, old: &[&Line], new: &[&[u8]], manner: Manner) -> Result<Vec<Piece>> {
    let squeezed = |text: &[u8]| -> Vec<u8> {
        let is_layout =
            |byte: &u8| byte.is_ascii_whitespace() || manner == Manner::Generated && PUNCTUATION.contains(byte);
        text.iter().copied().filter(|byte| !is_layout(byte)).collect()
    };
    let after: Vec<_> = new[hunk.new.clone()].iter().map(|text| squeezed(text)).collect();
    if hunk.old.is_empty() {
        let is_blank = manner == Manner::Generated && new[hunk.new.clone()].iter().all(|it| it.trim_ascii().is_empty());
        return Ok(vec![Piece { is_layout: is_blank && neighbour(old, hunk.old.start).is_some(), hunk }]);
    } else if old[hunk.old.clone()].iter().all(|line| line.added.is_none()) || after.is_empty() {
        return Ok(vec![Piece { hunk, is_layout: false }]);
    }
    let before: Vec<_> = old[hunk.old.clone()].iter().map(|line| squeezed(&line.text)).collect();
    let mut parts = equal_parts(&before, &after);
    if parts.is_empty() {
        let changed = diff(&before, &after)?;
        // A blank line says nothing about which line it was.
        let same = pairs(&changed, before.len()).into_iter().filter(|(at, _)| !before[*at].is_empty());
        let mut next = (0, 0);
        for (one, other) in same.chain([(before.len(), after.len())]) {
            let between = equal_parts(&before[next.0..one], &after[next.1..other]);
            parts.extend(between.iter().map(|part| shifted(part, next)));
            parts.extend((one < before.len()).then(|| Hunk { old: one..one + 1, new: other..other + 1 }));
            next = (one + 1, other + 1);
        }
    }
    let (mut pieces, mut next) = (Vec::new(), (hunk.old.start, hunk.new.start));
    for part in parts.iter().map(|part| shifted(part, (hunk.old.start, hunk.new.start))) {
        let lines = &old[part.old.clone()];
        let is_alike =
            |line: &&Line| line.added.as_ref().zip(lines[0].added.as_ref()).is_some_and(|(a, b)| a.are_same(b));
        if !lines.is_empty() && lines.iter().all(is_alike) {
            pieces.push(Piece {
                hunk: Hunk { old: next.0..part.old.start, new: next.1..part.new.start },
                is_layout: false,
            });
            next = (part.old.end, part.new.end);
            pieces.push(Piece { hunk: part, is_layout: true });
        }
    }
    pieces.push(Piece { hunk: Hunk { old: next.0..hunk.old.end, new: next.1..hunk.new.end }, is_layout: false });
    pieces.retain(|piece| !piece.hunk.old.is_empty() || !piece.hunk.new.is_empty());
    Ok(pieces)
}

fn shifted(hunk: &Hunk, (old, new): (usize, usize)) -> Hunk {
    Hunk { old: hunk.old.start + old..hunk.old.end + old, new: hunk.new.start + new..hunk.new.end + new }
}

/// Cuts two lists that spell the same text, in different lines, wherever both have a line's end. Empty if they differ.
fn equal_parts(before: &[Vec<u8>], after: &[Vec<u8>]) -> Vec<Hunk> {
    let mut parts = Vec::new();
    if before.concat() != after.concat() {
        return parts;
    }
    let (mut start, mut at, mut lead) = ((0, 0), (0, 0), 0);
    while at.0 < before.len() || at.1 < after.len() {
        if at.0 < before.len() && (lead <= 0 || at.1 == after.len()) {
            (lead, at.0) = (lead + before[at.0].len().cast_signed(), at.0 + 1);
        } else {
            (lead, at.1) = (lead - after[at.1].len().cast_signed(), at.1 + 1);
        }
        let is_whole = |lines: &[Vec<u8>], at: usize| lines.get(at).is_none_or(|next| !next.is_empty());
        if lead == 0 && is_whole(before, at.0) {
            // What is left of no substance, such as a closing bracket, goes with the lines before it.
            while !is_whole(after, at.1) {
                at.1 += 1;
            }
            parts.push(Hunk { old: start.0..at.0, new: start.1..at.1 });
            start = at;
        }
    }
    parts
}
