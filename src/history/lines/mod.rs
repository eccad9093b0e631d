//! Who added each uncommitted line of a file, and who removed each of HEAD's. It does no I/O.
//!
//! One list holds every line, each with who added it and who removed it. HEAD's version, the file on disk and every
//! agent's share are all that list, filtered.

mod align;
mod borrowing;
mod edit;
mod rebase;
mod share;
mod stored;
#[cfg(test)]
mod tests;

use std::ops::Range;
use std::rc::Rc;

use anyhow::Result;
use bstr::ByteSlice;

pub use edit::{Edit, Edited, Manner, PUNCTUATION, Run};
pub use share::Portion;
pub use stored::StoredLines;

use super::records::Authors;

/// Most lines have the authors of their neighbours.
type By = Rc<Authors>;

#[derive(Clone)]
struct Line {
    text: Vec<u8>,
    /// `None` for one of HEAD's.
    added: Option<By>,
    /// A line that has both is one agent's, which another has rewritten.
    removed: Option<By>,
    /// Of two added lines, the one with the lower number was there first.
    order: u32,
}

impl Line {
    fn of_head(text: &[u8]) -> Self {
        Self { text: text.to_vec(), added: None, removed: None, order: 0 }
    }

    fn is_changed(&self) -> bool {
        self.added.is_some() || self.removed.is_some()
    }

    fn is_on_disk(&self) -> bool {
        self.removed.is_none()
    }
}

#[derive(Clone, Default)]
pub struct Lines(Vec<Line>);

impl Lines {
    /// A file that is as in HEAD.
    pub fn unchanged(head: &[u8]) -> Self {
        Self(head.lines_with_terminator().map(Line::of_head).collect())
    }

    /// A file whose whole change has the same authors.
    pub fn all_by(head: &[u8], text: &[u8], authors: &Authors) -> Result<Self> {
        let mut lines = Self::unchanged(head);
        lines.edit(&Edit { text, by: authors, manner: Manner::Written, known: &[] })?;
        Ok(lines)
    }

    /// This file under a new name, where the lines that were HEAD's are new too.
    pub fn copied_by(&self, authors: &Authors) -> Self {
        let by = Rc::new(authors.clone());
        let copy = |line: &Line| Line { added: line.added.clone().or(Some(by.clone())), order: 0, ..line.clone() };
        Self(self.0.iter().filter(|line| line.is_on_disk()).map(copy).collect())
    }

    /// Of all its lines together.
    pub fn authors(&self) -> Authors {
        self.distinct_authors().iter().map(Rc::as_ref).collect()
    }

    /// Whether the authors say as much as the lines do.
    pub fn has_one_author(&self) -> bool {
        self.distinct_authors().len() <= 1
    }

    fn distinct_authors(&self) -> Vec<By> {
        let mut distinct = Vec::new();
        for by in self.0.iter().flat_map(|line| line.added.iter().chain(&line.removed)) {
            if !distinct.contains(by) {
                distinct.push(by.clone());
            }
        }
        distinct
    }

    /// For when more has become known of the calls that made the lines.
    pub fn with_authors(mut self, update: impl Fn(Authors) -> Result<Authors>) -> Result<Self> {
        let updated = |by: By| Ok((Rc::new(update(Authors::clone(&by))?), by));
        let table = self.distinct_authors().into_iter().map(updated).collect::<Result<Vec<_>>>()?;
        for by in self.0.iter_mut().flat_map(|line| line.added.iter_mut().chain(&mut line.removed)) {
            if let Some((new, _)) = table.iter().find(|(_, old)| old == by) {
                *by = new.clone();
            }
        }
        self.forget();
        Ok(self)
    }

    /// Each stretch of changed lines between two that are as in HEAD.
    fn regions(&self) -> Vec<Range<usize>> {
        let mut start = 0;
        let stretches = self.0.chunk_by(|one, next| one.is_changed() == next.is_changed()).map(|stretch| {
            start += stretch.len();
            (stretch[0].is_changed(), start - stretch.len()..start)
        });
        stretches.filter_map(|(is_changed, range)| is_changed.then_some(range)).collect()
    }

    /// An uncommitted line that was removed is remembered only while another agent's rewrite of it stands.
    fn forget(&mut self) {
        for region in self.regions().into_iter().rev() {
            if !self.0[region.clone()].iter().any(|line| line.added.is_some() && !line.is_on_disk()) {
                continue;
            }
            let mut lines: Vec<_> = self.0.drain(region.clone()).collect();
            // From the last, since a rewrite follows what it replaces, and may itself have been rewritten.
            for at in (0..lines.len()).rev() {
                let Line { added: Some(added), removed: Some(removed), .. } = &lines[at] else { continue };
                let is_by = |line: &Line| line.added.as_ref().is_some_and(|by| by.are_same(removed));
                let is_another_agents = !removed.possible_agents().is_subset(&added.possible_agents());
                if !is_another_agents || !lines.iter().any(is_by) {
                    lines.remove(at);
                }
            }
            self.0.splice(region.start..region.start, lines);
        }
    }

    /// The lines that pass the test. One that was the last gets a line end if others now follow it.
    fn text_of(&self, is_kept: impl Fn(&Line) -> bool) -> Vec<u8> {
        joined(self.0.iter().filter(|line| is_kept(line)))
    }
}

fn joined<'a>(lines: impl Iterator<Item = &'a Line>) -> Vec<u8> {
    let mut text = Vec::new();
    for line in lines {
        text.extend(text.last().is_some_and(|last| *last != b'\n').then_some(b'\n'));
        text.extend(&line.text);
    }
    text
}
