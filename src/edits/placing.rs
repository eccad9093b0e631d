//! Puts the pieces of a change into the list of lines as edits, and works out which earlier edits each one needs.

use std::collections::{HashMap, HashSet};
use std::ops::Range;

use super::align::{has_words, indentation, opened_by};
use super::change::moved_lines;
use super::runs::Run;
use super::{Author, EditId, Line, Lines};
use crate::git::Hunk;

/// Lines on disk, and the new ones that take their place.
pub struct Piece {
    pub hunk: Hunk,
    pub role: Role,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Role {
    /// It is the work of whoever made the change.
    Written,
    /// It lays this edit's lines out anew.
    Layout(EditId),
    /// It is the run with this number, come back.
    Arrived(usize),
}

impl Piece {
    pub fn arrival(&self) -> Option<usize> {
        if let Role::Arrived(run) = self.role { Some(run) } else { None }
    }
}

/// Where the lines that are on disk stand in the list.
pub struct Disk {
    positions: Vec<usize>,
    length: usize,
}

impl Disk {
    pub fn of(all: &[Line]) -> Self {
        Self { positions: (0..all.len()).filter(|at| all[*at].is_on_disk()).collect(), length: all.len() }
    }

    pub fn lines<'a>(&self, all: &'a [Line]) -> Vec<&'a Line> {
        self.positions.iter().map(|at| &all[*at]).collect()
    }

    pub fn texts<'a>(&self, all: &'a [Line]) -> Vec<&'a [u8]> {
        self.positions.iter().map(|at| &all[*at].text[..]).collect()
    }

    /// Some lines on disk, with the removed lines among them and on either side.
    pub fn around(&self, lines: &Range<usize>) -> Range<usize> {
        let start = lines.start.checked_sub(1).map_or(0, |before| self.positions[before] + 1);
        start..self.positions.get(lines.end).copied().unwrap_or(self.length)
    }
}

impl<A: Author> Lines<A> {
    /// The edit of each piece. Pieces that make no sense apart are one edit: the two ends of a move, and those that
    /// open a bracket and close it.
    pub(super) fn edits_for(
        &mut self,
        pieces: &[Piece],
        (disk, new): (&Disk, &[&[u8]]),
        by: &A,
        runs: &[&Run<A>],
    ) -> Vec<EditId> {
        let old = disk.texts(&self.all);
        let written: Vec<_> = pieces.iter().filter(|it| it.role == Role::Written).map(|it| it.hunk.clone()).collect();
        let mut begins_edit = beginnings(&written, &old, new).into_iter();
        let (mut edits, mut current) = (Vec::new(), 0);
        for piece in pieces {
            edits.push(match piece.role {
                Role::Layout(edit) => edit,
                Role::Arrived(run) => self.begin_edit(&runs[run].authors),
                Role::Written => {
                    if begins_edit.next() == Some(true) {
                        current = self.begin_edit(by);
                    }
                    current
                }
            });
        }
        edits
    }

    pub(super) fn place(&mut self, pieces: &[Piece], edits: &[EditId], (disk, new): (&Disk, &[&[u8]])) {
        // A new file is its first author's.
        let creation = self.all.iter().map(|line| line.added).min().flatten();
        let ends: Vec<_> = pieces.iter().map(|piece| self.end_of(&piece.hunk, (disk, new))).collect();
        for (piece, &edit) in pieces.iter().zip(edits).filter(|(piece, _)| !matches!(piece.role, Role::Layout(_))) {
            self.note_what_it_changes(edit, &piece.hunk, (disk, new));
            self.edits[edit].needs.extend(creation);
        }
        let mut old = std::mem::take(&mut self.all).into_iter().enumerate().peekable();
        let (mut insertions, mut last_arrival) = (Vec::new(), None);
        for ((Piece { hunk, role }, &edit), end) in pieces.iter().zip(edits).zip(ends) {
            let is_layout = matches!(role, Role::Layout(_));
            while let Some((at, line)) = old.next_if(|(at, _)| *at < end) {
                if hunk.old.is_empty() || at < disk.positions[hunk.old.start] || !line.is_on_disk() {
                    self.all.push(line);
                } else if !is_layout {
                    self.all.push(Line { removed: Some(edit), ..line });
                }
            }
            let start = self.all.len();
            self.all.extend(new[hunk.new.clone()].iter().map(|text| Line { added: Some(edit), ..Line::of_base(text) }));
            // What is written around lines that arrive is not inside them.
            let follows_arrival = *role == Role::Written && last_arrival == Some(hunk.new.start);
            last_arrival = matches!(role, Role::Arrived(_)).then_some(hunk.new.end);
            let is_insertion = hunk.old.is_empty() && !is_layout && !follows_arrival;
            insertions.extend(is_insertion.then_some((edit, start..self.all.len())));
        }
        self.all.extend(old.map(|(_, line)| line));
        for (edit, lines) in insertions {
            self.note_what_it_is_inside(edit, lines);
        }
    }

    /// Where in the list a hunk's new lines go.
    fn end_of(&self, hunk: &Hunk, (disk, new): (&Disk, &[&[u8]])) -> usize {
        let old = &hunk.old;
        if !old.is_empty() {
            return disk.positions[old.end - 1] + 1;
        }
        // New lines go on from the line above, unless that is blank. They never part a line from what it replaced.
        let removed = disk.around(old);
        let follows_blank = removed.start > 0 && indentation(&self.all[removed.start - 1].text).is_none();
        let is_replaced = self.all.get(removed.end).is_some_and(|next| next.added.is_some());
        // What is appended to a file stays last, unless its indent ties it to the line above.
        let is_appended = removed.end == self.all.len() && indentation(new[hunk.new.start]) == Some(0);
        if follows_blank && !is_replaced || is_appended { removed.end } else { removed.start }
    }

    /// An edit needs those whose lines it removes, whose removals it spans, and whose removed lines it writes again.
    fn note_what_it_changes(&mut self, id: EditId, hunk: &Hunk, (disk, new): (&Disk, &[&[u8]])) {
        let replaced = &disk.positions[hunk.old.clone()];
        let span = replaced.first().zip(replaced.last()).map_or(0..0, |(first, last)| *first..*last + 1);
        let added: HashSet<_> = new[hunk.new.clone()].iter().copied().filter(|line| has_words(line)).collect();
        for at in disk.around(&hunk.old) {
            let line = &self.all[at];
            match (line.added, line.removed) {
                (Some(changed), None) => self.join_block(id, changed),
                (_, Some(remover)) if span.contains(&at) || added.contains(&line.text[..]) => {
                    self.edits[id].needs.push(remover);
                }
                _ => {}
            }
        }
    }

    /// New lines are inside a block that goes on after them, and inside a new one that they follow at a deeper indent.
    pub(super) fn note_what_it_is_inside(&mut self, id: EditId, lines: Range<usize>) {
        let mut above = self.all[..lines.start].iter().rev().skip_while(|line| !line.is_on_disk()).peekable();
        let Some(previous) = above.peek().and_then(|line| line.added) else { return };
        let block_of = |line: &Line| line.added.map(|edit| self.edits[edit].block);
        let block = Some(self.edits[previous].block);
        let goes_on = self.all[lines.end..].iter().find(|line| line.is_on_disk()).and_then(block_of) == block;
        let is_deeper = || {
            let is_of_block = |line: &&Line| line.edits().any(|edit| Some(self.edits[edit].block) == block);
            let (mut growth, mut outermost) = (0, None);
            for line in above.take_while(is_of_block) {
                growth += isize::from(line.is_on_disk()) - isize::from(line.added.is_none());
                outermost = indentation(&line.text).filter(|_| line.is_on_disk()).or(outermost);
            }
            let own = self.all[lines].iter().find_map(|line| indentation(&line.text));
            // Lines that only changed are no new block.
            growth > 0 && outermost.is_some() && own > outermost
        };
        if goes_on || is_deeper() {
            self.join_block(id, previous);
        }
    }

    pub(super) fn join_block(&mut self, id: EditId, needed: EditId) {
        let block = self.edits[needed].block;
        let edit = &mut self.edits[id];
        if edit.needs.last() != Some(&needed) {
            edit.needs.extend([block, needed]);
        }
        if edit.block == id {
            edit.block = block;
        }
    }
}

/// Which of a change's hunks begin an edit.
fn beginnings(hunks: &[Hunk], old: &[&[u8]], new: &[&[u8]]) -> Vec<bool> {
    let moved = moved_lines(hunks, old, new);
    let moved_by = |hunk: &Hunk| {
        let lines = old[hunk.old.clone()].iter().chain(&new[hunk.new.clone()]);
        lines.filter_map(|line| moved.get(line).copied())
    };
    let last_hunk_of: HashMap<_, _> =
        hunks.iter().enumerate().flat_map(|(at, hunk)| moved_by(hunk).map(move |line| (line, at))).collect();
    let opened = |lines: &[&[u8]]| lines.iter().map(|line| opened_by(line)).sum::<isize>();
    let (mut begins, mut open, mut reach) = (Vec::new(), 0, None);
    for (at, hunk) in hunks.iter().enumerate() {
        begins.push(open == 0 && reach < Some(at));
        open += opened(&new[hunk.new.clone()]) - opened(&old[hunk.old.clone()]);
        reach = reach.max(moved_by(hunk).map(|line| last_hunk_of[line]).max());
    }
    begins
}
