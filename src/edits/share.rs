//! Some authors' part of a file, and what keeps it from standing alone.

use super::{Author, EditId, Line, Lines, is_mark};

/// The changes that one author has made to a file.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Portion<A> {
    pub authors: A,
    pub added: usize,
    pub removed: usize,
    /// The lines that were added.
    pub text: Vec<u8>,
}

pub(super) struct Tally<'a, A> {
    lines: &'a Lines<A>,
    /// One place for each author.
    portions: Vec<Option<Portion<A>>>,
}

impl<'a, A: Author> Tally<'a, A> {
    pub fn of(lines: &'a Lines<A>) -> Self {
        Self { lines, portions: vec![None; lines.authors.len()] }
    }

    fn portion(&mut self, edit: EditId) -> &mut Portion<A> {
        let empty = || Portion { authors: self.lines.author(edit).clone(), added: 0, removed: 0, text: Vec::new() };
        self.portions[self.lines.edits[edit].by].get_or_insert_with(empty)
    }

    pub fn add(&mut self, edit: EditId, line: &Line) {
        let portion = self.portion(edit);
        if !is_mark(&line.text) {
            portion.added += 1;
            portion.text.extend(&line.text);
        }
    }

    pub fn remove(&mut self, edit: EditId, line: &Line) {
        self.portion(edit).removed += usize::from(!is_mark(&line.text));
    }

    pub fn portions(self) -> Vec<Portion<A>> {
        self.portions.into_iter().flatten().collect()
    }
}

impl<A: Author> Lines<A> {
    /// The base with only the edits whose authors pass the test.
    pub fn share(&self, is_taken: &dyn Fn(&A) -> bool) -> Vec<u8> {
        self.with(&self.edits_by(is_taken))
    }

    /// Whose edits must be committed before a share can be. Empty if it stands alone.
    pub fn blockers(&self, is_taken: &dyn Fn(&A) -> bool) -> Vec<&A> {
        self.authors_of(self.unmet_needs(&self.edits_by(is_taken)).map(|(_, needed)| needed))
    }

    /// Who has changed or removed lines of a share, which holds them as they were written.
    pub fn rewriters(&self, is_taken: &dyn Fn(&A) -> bool) -> Vec<&A> {
        let share = self.edits_by(is_taken);
        let own = self.all.iter().filter(|line| line.added.is_some() && line.is_in(&share));
        self.authors_of(own.filter_map(|line| line.removed))
    }

    /// What each author's share changes.
    pub fn portions(&self) -> Vec<Portion<A>> {
        let mut tally = Tally::of(self);
        for line in &self.all {
            match (line.added, line.removed) {
                (Some(added), Some(removed)) if self.author(added).is_same(self.author(removed)) => {
                    line.edits().for_each(|edit| _ = tally.portion(edit));
                }
                (added, removed) => {
                    if let Some(edit) = added {
                        tally.add(edit, line);
                    }
                    if let Some(edit) = removed {
                        tally.remove(edit, line);
                    }
                }
            }
        }
        tally.portions()
    }
}
