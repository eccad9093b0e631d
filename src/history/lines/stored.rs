//! The lines without their text, which HEAD's version and the file's own supply.

use std::rc::Rc;

use anyhow::{Context, Result, ensure};
use bstr::{BString, ByteSlice};
use serde::{Deserialize, Serialize};

use super::{By, Line, Lines};
use crate::history::records::Authors;

#[derive(Clone, Serialize, Deserialize)]
pub struct StoredLines {
    authors: Vec<Authors>,
    /// How many lines, who added and who removed them, counted in `authors` from 1, and their order.
    spans: Vec<(usize, usize, usize, u32)>,
    /// The lines that neither version has.
    rewritten: Vec<BString>,
}

impl Lines {
    pub fn stored(&self) -> StoredLines {
        let authors = self.distinct_authors();
        let number =
            |by: &Option<By>| authors.iter().position(|known| Some(known) == by.as_ref()).map_or(0, |at| at + 1);
        let spans = self.0.chunk_by(|a, b| (&a.added, &a.removed, a.order) == (&b.added, &b.removed, b.order));
        let rewritten = self.0.iter().filter(|line| line.added.is_some() && !line.is_on_disk());
        StoredLines {
            spans: spans.map(|it| (it.len(), number(&it[0].added), number(&it[0].removed), it[0].order)).collect(),
            rewritten: rewritten.map(|line| line.text.clone().into()).collect(),
            authors: authors.iter().map(|by| Authors::clone(by)).collect(),
        }
    }
}

impl StoredLines {
    /// Fails unless the two texts have the lines that were counted.
    pub fn with_text(&self, head: &[u8], on_disk: &[u8]) -> Result<Lines> {
        let misfit = "the history's record of a file's lines does not fit the file";
        let authors: Vec<_> = self.authors.iter().cloned().map(Rc::new).collect();
        let by = |number: usize| number.checked_sub(1).map(|at| authors.get(at).cloned().context(misfit)).transpose();
        let (mut head, mut on_disk) = (head.lines_with_terminator(), on_disk.lines_with_terminator());
        let (mut rewritten, mut lines) = (self.rewritten.iter(), Vec::new());
        for &(length, added, removed, order) in &self.spans {
            let (added, removed) = (by(added)?, by(removed)?);
            for _ in 0..length {
                let text = match (&added, &removed) {
                    (None, None) => head.next().filter(|text| on_disk.next() == Some(text)),
                    (None, Some(_)) => head.next(),
                    (Some(_), None) => on_disk.next(),
                    (Some(_), Some(_)) => rewritten.next().map(|text| text.as_slice()),
                };
                lines.push(Line {
                    text: text.context(misfit)?.to_vec(),
                    added: added.clone(),
                    removed: removed.clone(),
                    order,
                });
            }
        }
        ensure!(head.next().is_none() && on_disk.next().is_none(), misfit);
        Ok(Lines(lines))
    }
}
