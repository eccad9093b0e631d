//! The model of edits: which edit added each line of a file, and which removed it. It does no I/O.
//!
//! One list holds every line that the file has had since some base, such as HEAD's version. An edit is one run of
//! lines that one call changed. The file with any set of edits is that list, filtered, and the set makes sense if none
//! of its edits needs one outside it. A share, a diff, an undo and a blame all come down to those two questions.

mod align;
mod borrowing;
mod change;
mod finding;
mod layout;
mod merge;
mod placing;
mod replay;
mod runs;
mod share;
mod stored;
#[cfg(test)]
mod tests;

use std::ops::Range;

use bstr::ByteSlice;

pub use change::{Change, Edited, Manner};
pub use layout::PUNCTUATION;
pub use merge::{is_on_the_way, merge, would_conflict};
pub use replay::{TakenBack, replay, take_back};
pub use runs::Run;
pub use share::Portion;
pub use stored::StoredLines;

/// Whoever made an edit.
pub trait Author: Clone + PartialEq {
    /// The author of something that both have a part in.
    fn joined(&self, other: &Self) -> Self;

    /// Whether a share that has the edits of one always has those of the other.
    fn is_same(&self, other: &Self) -> bool {
        self == other
    }
}

/// A position in [`Lines::edits`].
type EditId = usize;

#[derive(Clone)]
struct Edit {
    /// A position in [`Lines::authors`].
    by: usize,
    /// The edits that it changed, or was written inside.
    needs: Vec<EditId>,
    /// The edit that began the block of new lines to which it belongs.
    block: EditId,
}

#[derive(Clone)]
struct Line {
    /// Always with a line end.
    text: Vec<u8>,
    /// `None` for a line of the base.
    added: Option<EditId>,
    removed: Option<EditId>,
}

impl Line {
    fn of_base(text: &[u8]) -> Self {
        Self { text: text.to_vec(), added: None, removed: None }
    }

    fn edits(&self) -> impl Iterator<Item = EditId> + use<> {
        self.added.into_iter().chain(self.removed)
    }

    fn is_changed(&self) -> bool {
        self.added.is_some() || self.removed.is_some()
    }

    fn is_on_disk(&self) -> bool {
        self.removed.is_none()
    }

    fn is_in(&self, edits: &EditSet) -> bool {
        self.added.is_none_or(|edit| edits[edit]) && !self.removed.is_some_and(|edit| edits[edit])
    }
}

/// Says of each edit whether it is in the set.
type EditSet = Vec<bool>;

#[derive(Clone)]
pub struct Lines<A> {
    all: Vec<Line>,
    edits: Vec<Edit>,
    /// Each of them once.
    authors: Vec<A>,
}

impl<A: Author> Lines<A> {
    pub fn unchanged(base: &[u8]) -> Self {
        let all = terminated(base).lines_with_terminator().map(Line::of_base).collect();
        Self { all, edits: Vec::new(), authors: Vec::new() }
    }

    /// This file under a new name, where the lines of the base are new too.
    pub fn copied_by(mut self, copier: &A) -> Self {
        let copy = self.begin_edit(copier);
        for edit in &mut self.edits[..copy] {
            edit.needs.push(copy);
        }
        for line in &mut self.all {
            line.added = line.added.or(Some(copy));
        }
        self.tidy();
        self
    }

    pub fn authors(&self) -> &[A] {
        &self.authors
    }

    /// For when more has become known of who made the edits.
    pub fn with_authors<E>(mut self, update: impl Fn(A) -> Result<A, E>) -> Result<Self, E> {
        self.authors = self.authors.into_iter().map(update).collect::<Result<_, E>>()?;
        self.tidy();
        Ok(self)
    }

    /// Who added each line that is on disk. `None` stands for a line of the base.
    pub fn adders(&self) -> impl Iterator<Item = Option<&A>> {
        self.on_disk().map(|at| self.all[at].added.map(|edit| self.author(edit)))
    }

    /// The file with exactly these edits.
    fn with(&self, edits: &EditSet) -> Vec<u8> {
        text_of(self.all.iter().filter(|line| line.is_in(edits)).map(|line| &line.text[..]))
    }

    /// Each edit of the set that needs one outside it, with that one.
    fn unmet_needs<'a>(&'a self, edits: &'a EditSet) -> impl Iterator<Item = (EditId, EditId)> {
        let inside = self.edits.iter().enumerate().filter(|(id, _)| edits[*id]);
        inside.flat_map(|(id, edit)| edit.needs.iter().map(move |needed| (id, *needed))).filter(|(_, it)| !edits[*it])
    }

    fn edits_by(&self, is_taken: &dyn Fn(&A) -> bool) -> EditSet {
        let taken: Vec<_> = self.authors.iter().map(is_taken).collect();
        self.edits.iter().map(|edit| taken[edit.by]).collect()
    }

    fn author(&self, edit: EditId) -> &A {
        &self.authors[self.edits[edit].by]
    }

    /// Each of them once.
    fn authors_of(&self, edits: impl IntoIterator<Item = EditId>) -> Vec<&A> {
        let numbers: std::collections::BTreeSet<_> = edits.into_iter().map(|edit| self.edits[edit].by).collect();
        numbers.into_iter().map(|number| &self.authors[number]).collect()
    }

    fn begin_edit(&mut self, author: &A) -> EditId {
        let id = self.edits.len();
        self.edits.push(Edit { by: number_of(author, &mut self.authors), needs: Vec::new(), block: id });
        id
    }

    /// The positions of the file's own lines, so without the mark of a missing line end.
    fn on_disk(&self) -> impl Iterator<Item = usize> {
        (0..self.all.len()).filter(|at| self.all[*at].is_on_disk() && !is_mark(&self.all[*at].text))
    }

    /// Each stretch of changed lines between two that no edit has touched.
    fn regions(&self) -> Vec<Range<usize>> {
        let (mut regions, mut start) = (Vec::new(), 0);
        for stretch in self.all.chunk_by(|one, next| one.is_changed() == next.is_changed()) {
            regions.extend(stretch[0].is_changed().then_some(start..start + stretch.len()));
            start += stretch.len();
        }
        regions
    }

    /// Makes it as if these edits had never been made.
    fn drop_edits(&mut self, dropped: &EditSet) {
        self.all.retain(|line| !line.added.is_some_and(|edit| dropped[edit]));
        for line in &mut self.all {
            line.removed = line.removed.filter(|edit| !dropped[*edit]);
        }
        self.tidy();
    }

    /// Forgets the edits that have no line left, and the authors that have no edit left.
    fn tidy(&mut self) {
        let mut new_ids = vec![None; self.edits.len()];
        self.all.iter().flat_map(Line::edits).for_each(|edit| new_ids[edit] = Some(0));
        new_ids.iter_mut().flatten().enumerate().for_each(|(number, id)| *id = number);
        for line in &mut self.all {
            line.added = line.added.and_then(|edit| new_ids[edit]);
            line.removed = line.removed.and_then(|edit| new_ids[edit]);
        }
        let (old_edits, old_authors) = (std::mem::take(&mut self.edits), std::mem::take(&mut self.authors));
        let mut new_numbers = vec![None; old_authors.len()];
        for (edit, id) in old_edits.iter().zip(&new_ids) {
            let Some(id) = *id else { continue };
            let by = *new_numbers[edit.by].get_or_insert_with(|| number_of(&old_authors[edit.by], &mut self.authors));
            let mut needs: Vec<_> = edit.needs.iter().filter_map(|needed| new_ids[*needed]).collect();
            needs.retain(|needed| *needed != id);
            needs.sort_unstable();
            needs.dedup();
            // Without the edit that began it, a block falls into those that were begun inside it.
            let mut hosts = edit.needs.iter().filter(|needed| old_edits[**needed].block == edit.block);
            let host = hosts.find_map(|needed| self.edits.get(new_ids[*needed]?));
            let block = new_ids[edit.block].or(host.map(|host| host.block)).unwrap_or(id);
            self.edits.push(Edit { by, needs, block });
        }
    }
}

/// Adds the author if it is new.
fn number_of<A: Author>(author: &A, authors: &mut Vec<A>) -> usize {
    authors.iter().rposition(|known| known == author).unwrap_or_else(|| {
        authors.push(author.clone());
        authors.len() - 1
    })
}

/// Gives a last line its end, and puts a mark after it that says so. Appending to such a file then changes no line.
fn terminated(text: &[u8]) -> Vec<u8> {
    if text.is_empty() || text.ends_with(b"\n") {
        return text.to_vec();
    }
    let end = line_end(text);
    [text, end, b"\0", end].concat()
}

fn line_end(text: &[u8]) -> &'static [u8] {
    if text.contains_str("\r\n") { b"\r\n" } else { b"\n" }
}

/// No text has a NUL of its own.
fn is_mark(line: &[u8]) -> bool {
    line.starts_with(b"\0")
}

/// The reverse of [`terminated`]. A mark that other lines now follow means nothing.
fn text_of<'a>(lines: impl IntoIterator<Item = &'a [u8]>) -> Vec<u8> {
    let (mut text, mut added_end) = (Vec::new(), None);
    for line in lines {
        added_end = line.strip_prefix(b"\0");
        text.extend_from_slice(if added_end.is_some() { b"" } else { line });
    }
    let cut = added_end.map_or(0, |end| if text.ends_with(end) { end.len() } else { 1 });
    text.truncate(text.len().saturating_sub(cut));
    text
}
