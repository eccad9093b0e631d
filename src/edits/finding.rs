//! Finds the edits in another version of the file: a new HEAD's, or one that is staged.

use std::collections::HashMap;

use anyhow::Result;
use bstr::ByteSlice;

use super::align::{cheapest_diff, has_words, opened_by, pairs};
use super::share::{Portion, Tally};
use super::{Author, EditId, EditSet, Line, Lines, terminated, text_of};
use crate::git::Hunk;

/// A search may take so many steps for each line. Only text that repeats itself a great deal needs more.
const STEPS_PER_LINE: usize = 16;

/// The edits with which `lines` give exactly `text`, if there are such. `is_likely` says what to try first.
pub(super) fn explain(
    lines: &[Line],
    text: &[&[u8]],
    is_likely: impl Fn(EditId) -> bool,
) -> Option<HashMap<EditId, bool>> {
    struct Guess {
        edit: EditId,
        position: (usize, usize),
        is_second: bool,
    }
    let (mut has, mut guesses) = (HashMap::new(), Vec::new());
    let (mut at, mut matched) = (0, 0);
    for _ in 0..STEPS_PER_LINE * (lines.len() + 64) {
        let line = lines.get(at);
        if let Some(edit) = line.and_then(|line| line.edits().find(|edit| !has.contains_key(edit))) {
            has.insert(edit, is_likely(edit));
            guesses.push(Guess { edit, position: (at, matched), is_second: false });
            continue;
        }
        let state = line.map(|line| (line.added.is_none_or(|it| has[&it]), line.removed.is_some_and(|it| has[&it])));
        match state {
            None if matched == text.len() => return Some(has),
            Some((true, false)) if text.get(matched) == Some(&&lines[at].text[..]) => {
                (at, matched) = (at + 1, matched + 1);
            }
            Some((true, true) | (false, false)) => at += 1,
            _ => {
                while let Some(exhausted) = guesses.pop_if(|guess| guess.is_second) {
                    has.remove(&exhausted.edit);
                }
                let guess = guesses.last_mut()?;
                guess.is_second = true;
                has.insert(guess.edit, !is_likely(guess.edit));
                (at, matched) = guess.position;
            }
        }
    }
    None
}

/// A line of either version.
enum Found<'a> {
    InBoth(&'a Line),
    OnlyHere(&'a Line),
    OnlyThere(&'a [u8]),
}

impl<A: Author> Lines<A> {
    /// All the lines of both in order, and the edits of which the other version has some or all. Of two edits that
    /// read the same, it is taken to have the committer's.
    fn find_in<'a>(&'a self, text: &'a [u8], is_committer: &dyn Fn(&A) -> bool) -> Result<(Vec<Found<'a>>, EditSet)> {
        let (other, likely): (Vec<_>, _) = (text.lines_with_terminator().collect(), self.edits_by(is_committer));
        let (same, taken) = match explain(&self.all, &other, |edit| likely[edit]) {
            Some(has) => {
                let taken: EditSet = (0..self.edits.len()).map(|edit| has[&edit]).collect();
                ((0..self.all.len()).filter(|at| self.all[*at].is_in(&taken)).zip(0..).collect(), taken)
            }
            None => self.guess_at(&other)?,
        };
        let (mut found, mut next) = (Vec::new(), (0, 0));
        for (own, there) in same.into_iter().chain([(self.all.len(), other.len())]) {
            found.extend(other[next.1..there].iter().map(|text| Found::OnlyThere(text)));
            found.extend(self.all[next.0..own].iter().map(Found::OnlyHere));
            found.extend(self.all.get(own).map(Found::InBoth));
            next = (own + 1, there + 1);
        }
        Ok((found, taken))
    }

    /// For a version that has part of an edit, or changes of its own.
    fn guess_at(&self, other: &[&[u8]]) -> Result<(Vec<(usize, usize)>, EditSet)> {
        let texts: Vec<_> = self.all.iter().map(|line| &line.text[..]).collect();
        let kind = |at: usize| self.all.get(at).map(|line| (line.added, line.removed));
        let cuts = |at: usize| u8::from(at > 0 && kind(at - 1) == kind(at));
        let cost = |hunk: &Hunk| {
            let drops_base = self.all[hunk.old.clone()].iter().any(|line| !line.is_changed());
            cuts(hunk.old.start) + cuts(hunk.old.end) + 2 * u8::from(drops_base)
        };
        let same = pairs(&cheapest_diff(&texts, other, cost)?, texts.len());
        let mut is_there = vec![false; texts.len()];
        for (at, _) in &same {
            is_there[*at] = true;
        }
        // An edit that adds lines is known by those, and any other by what it removes.
        let (mut adds, mut removes) = (vec![None; self.edits.len()], vec![false; self.edits.len()]);
        for (line, is_there) in self.all.iter().zip(is_there).filter(|(line, _)| has_words(&line.text)) {
            if let Some(edit) = line.added {
                *adds[edit].get_or_insert(false) |= is_there;
            } else if let Some(edit) = line.removed {
                removes[edit] |= !is_there;
            }
        }
        let mut taken: EditSet = adds.into_iter().zip(removes).map(|(adds, removes)| adds.unwrap_or(removes)).collect();
        for line in self.all.iter().rev() {
            if let (Some(added), Some(removed)) = (line.added, line.removed) {
                taken[added] |= taken[removed];
            }
        }
        Ok((same, taken))
    }

    /// Takes another version for the base, while the disk stays as it is. Returns whose edits that has committed.
    ///
    /// Where the new base differs from the disk in some other way, that is an edit by `nobody`. Nothing says how the
    /// edits beside it fit the new base, so they need it.
    pub fn rebase(&mut self, base: &[u8], is_committer: &dyn Fn(&A) -> bool, nobody: &A) -> Result<Vec<A>> {
        let text = terminated(base);
        let (found, taken) = self.find_in(&text, is_committer)?;
        let (committed, unexplained) =
            (self.authors_of((0..taken.len()).filter(|edit| taken[*edit])), self.edits.len());
        let committed = committed.into_iter().cloned().collect();
        let rebased = found.into_iter().filter_map(|found| match found {
            Found::InBoth(line) => Some(Line { added: None, ..line.clone() }),
            Found::OnlyHere(line) if line.removed.is_some_and(|edit| taken[edit]) => None,
            Found::OnlyHere(line) => Some(Line { added: line.added.or(Some(unexplained)), ..line.clone() }),
            Found::OnlyThere(text) => Some(Line { removed: Some(unexplained), ..Line::of_base(text) }),
        });
        let before = self.brackets();
        self.all = rebased.collect();
        self.begin_edit(nobody);
        // An edit of which a diff has given some bracket to the base is not whole any more.
        let after = self.brackets();
        for edit in (0..unexplained).filter(|edit| after[*edit] != 0 && after[*edit] != before[*edit]) {
            self.edits[edit].by = super::number_of(&self.author(edit).joined(nobody), &mut self.authors);
        }
        for region in self.regions() {
            let edits: Vec<_> = self.all[region.clone()].iter().flat_map(Line::edits).collect();
            if edits.contains(&unexplained) {
                let own = self.begin_edit(nobody);
                for edit in edits {
                    self.edits[edit].needs.push(own);
                }
                let marks = self.all[region].iter_mut().flat_map(|line| [&mut line.added, &mut line.removed]);
                marks.filter(|edit| **edit == Some(unexplained)).for_each(|edit| *edit = Some(own));
            }
        }
        self.tidy();
        Ok(committed)
    }

    /// How many more brackets each edit opens than it closes.
    fn brackets(&self) -> Vec<isize> {
        let mut opened = vec![0; self.edits.len()];
        for line in &self.all {
            line.added.into_iter().for_each(|edit| opened[edit] += opened_by(&line.text));
            line.removed.into_iter().for_each(|edit| opened[edit] -= opened_by(&line.text));
        }
        opened
    }

    /// Whose changes another version holds. `None` stands for those of them that no edit has made, if there are any.
    pub fn portions_in(&self, text: &[u8], is_committer: &dyn Fn(&A) -> bool) -> Result<Vec<Option<Portion<A>>>> {
        let (text, mut tally, mut has_unknown) = (terminated(text), Tally::of(self), false);
        for found in self.find_in(&text, is_committer)?.0 {
            match found {
                Found::InBoth(line @ Line { added: Some(edit), .. }) => tally.add(*edit, line),
                Found::OnlyHere(line @ Line { added: None, removed: Some(edit), .. }) => tally.remove(*edit, line),
                Found::OnlyHere(Line { added: None, .. }) | Found::OnlyThere(_) => has_unknown = true,
                _ => {}
            }
        }
        Ok(tally.portions().into_iter().map(Some).chain(has_unknown.then_some(None)).collect())
    }

    /// Another version of the file, with a share's edits too.
    pub fn with_share(&self, text: &[u8], is_taken: &dyn Fn(&A) -> bool) -> Result<Vec<u8>> {
        let (text, share) = (terminated(text), self.edits_by(is_taken));
        let has = |edit: Option<EditId>| edit.is_some_and(|edit| share[edit]);
        let kept = self.find_in(&text, &|_| false)?.0.into_iter().filter_map(|found| match found {
            Found::InBoth(line) => (!has(line.removed)).then_some(&line.text[..]),
            Found::OnlyHere(line) => (has(line.added) && !has(line.removed)).then_some(&line.text[..]),
            Found::OnlyThere(text) => Some(text),
        });
        Ok(text_of(kept))
    }
}
