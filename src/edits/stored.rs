//! The lines without their text, which the base and the file on disk supply.

use anyhow::{Context, Result, ensure};
use bstr::{BString, ByteSlice};
use serde::{Deserialize, Serialize};

use super::{Author, Edit, EditId, Line, Lines, line_end, terminated};

const MISFIT: &str = "the history's record of a file's lines does not fit the file";

/// How many lines, and what added and what removed them.
type Span = (usize, Option<EditId>, Option<EditId>);

#[derive(Clone, Serialize, Deserialize)]
pub struct StoredLines<A> {
    authors: Vec<A>,
    /// The lines that neither version has.
    rewritten: Vec<BString>,
    #[serde(flatten)]
    shape: Shape,
}

#[derive(Clone, Serialize, Deserialize)]
#[serde(untagged)]
enum Shape {
    /// Each edit's author, block and needs.
    Edits { edits: Vec<(usize, EditId, Vec<EditId>)>, spans: Vec<Span> },
    /// Format 2 of the history had no edits. A span has its two authors, counted from 1, and when it was added.
    Authors { spans: Vec<(usize, usize, usize, u32)> },
}

impl<A: Author> Lines<A> {
    pub fn stored(&self) -> StoredLines<A> {
        let spans = self.all.chunk_by(|one, next| (one.added, one.removed) == (next.added, next.removed));
        let spans = spans.map(|lines| (lines.len(), lines[0].added, lines[0].removed)).collect();
        let edits = self.edits.iter().map(|edit| (edit.by, edit.block, edit.needs.clone())).collect();
        let rewritten = self.all.iter().filter(|line| line.added.is_some() && !line.is_on_disk());
        let rewritten = rewritten.map(|line| line.text.clone().into()).collect();
        StoredLines { authors: self.authors.clone(), rewritten, shape: Shape::Edits { edits, spans } }
    }

    /// Each author's lines in one region become an edit. `all` has authors where it should have edits.
    fn from_authors(all: Vec<Line>, authors: Vec<A>, ages: &[u32]) -> Self {
        let mut lines = Self { all, edits: Vec::new(), authors };
        for region in lines.regions() {
            let mut edits = vec![None; lines.authors.len()];
            for at in region.clone() {
                let [added, removed] = [lines.all[at].added, lines.all[at].removed].map(|author| {
                    let by = author?;
                    Some(*edits[by].get_or_insert_with(|| lines.begin_edit(&lines.authors[by].clone())))
                });
                (lines.all[at].added, lines.all[at].removed) = (added, removed);
                added.zip(removed).into_iter().for_each(|(added, removed)| lines.edits[removed].needs.push(added));
            }
            for at in region.clone().skip(1).filter(|at| ages[*at] > ages[at - 1]) {
                let Some(edit) = lines.all[at].added else { continue };
                let length = lines.all[at..].iter().take_while(|line| line.added == Some(edit)).count();
                lines.note_what_it_is_inside(edit, at..at + length);
            }
        }
        let is_new_file = lines.all.iter().all(|line| line.added.is_some());
        let creation = (0..ages.len()).min_by_key(|at| ages[*at]).and_then(|at| lines.all[at].added);
        lines.edits.iter_mut().for_each(|edit| edit.needs.extend(creation.filter(|_| is_new_file)));
        lines
    }

    /// Format 2 left a last line without its end.
    fn terminate(&mut self, base: &[u8], on_disk: &[u8]) {
        let [in_base, is_on_disk] = [base, on_disk].map(|text| !text.is_empty() && !text.ends_with(b"\n"));
        for line in self.all.iter_mut().filter(|line| !line.text.ends_with(b"\n")) {
            line.text.extend(line_end(if line.added.is_none() { base } else { on_disk }));
        }
        let last_edit = self.all.iter().rev().find_map(|line| line.edits().last());
        let mark = Line::of_base(&[b"\0", line_end(if in_base { base } else { on_disk })].concat());
        let (added, removed) = (last_edit.filter(|_| !in_base), last_edit.filter(|_| !is_on_disk));
        self.all.extend((in_base || is_on_disk).then_some(Line { added, removed, ..mark }));
    }
}

impl<A: Author> StoredLines<A> {
    /// Fails unless the two texts have the lines that were counted.
    pub fn with_text(self, base: &[u8], on_disk: &[u8]) -> Result<Lines<A>> {
        match &self.shape {
            Shape::Edits { edits, spans } => {
                let edit = |(by, block, needs): &(usize, EditId, Vec<EditId>)| {
                    ensure!(
                        *by < self.authors.len() && needs.iter().chain([block]).all(|it| *it < edits.len()),
                        MISFIT
                    );
                    Ok(Edit { by: *by, needs: needs.clone(), block: *block })
                };
                let all = self.lines(spans, edits.len(), &terminated(base), &terminated(on_disk))?;
                Ok(Lines { all, edits: edits.iter().map(edit).collect::<Result<_>>()?, authors: self.authors })
            }
            Shape::Authors { spans } => {
                let ages: Vec<_> = spans.iter().flat_map(|span| std::iter::repeat_n(span.3, span.0)).collect();
                let spans: Vec<_> = spans.iter().map(|it| (it.0, it.1.checked_sub(1), it.2.checked_sub(1))).collect();
                let all = self.lines(&spans, self.authors.len(), base, on_disk)?;
                let mut lines = Lines::from_authors(all, self.authors, &ages);
                lines.terminate(base, on_disk);
                lines.tidy();
                Ok(lines)
            }
        }
    }

    fn lines(&self, spans: &[Span], edits: usize, base: &[u8], on_disk: &[u8]) -> Result<Vec<Line>> {
        let (mut base, mut on_disk) = (base.lines_with_terminator(), on_disk.lines_with_terminator());
        let (mut rewritten, mut lines) = (self.rewritten.iter(), Vec::new());
        for &(length, added, removed) in spans {
            ensure!(added.max(removed).is_none_or(|edit| edit < edits), MISFIT);
            for _ in 0..length {
                let text = match (added, removed) {
                    (None, None) => base.next().filter(|text| on_disk.next() == Some(text)),
                    (None, Some(_)) => base.next(),
                    (Some(_), None) => on_disk.next(),
                    (Some(_), Some(_)) => rewritten.next().map(|text| text.as_slice()),
                };
                lines.push(Line { text: text.context(MISFIT)?.to_vec(), added, removed });
            }
        }
        ensure!(base.next().is_none() && on_disk.next().is_none(), MISFIT);
        Ok(lines)
    }
}
