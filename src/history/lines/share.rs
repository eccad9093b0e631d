//! One author's part of a file, and what keeps it from standing alone.

use super::{By, Line, Lines};
use crate::history::records::Authors;

/// The changes that the same authors have made to a file.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Portion {
    pub authors: Authors,
    pub added: usize,
    pub removed: usize,
    /// The lines that were added.
    pub text: Vec<u8>,
}

impl Portion {
    pub(super) fn of<'a>(portions: &'a mut Vec<Self>, authors: &Authors) -> &'a mut Self {
        let at = portions.iter().position(|portion| portion.authors == *authors).unwrap_or_else(|| {
            portions.push(Self { authors: authors.clone(), ..Self::default() });
            portions.len() - 1
        });
        &mut portions[at]
    }

    pub(super) fn add(&mut self, line: &Line) {
        self.added += 1;
        self.text.extend(&line.text);
    }
}

impl Line {
    pub(super) fn is_in_share(&self, is_taken: &dyn Fn(&Authors) -> bool) -> bool {
        self.added.as_deref().is_none_or(is_taken) && !self.removed.as_deref().is_some_and(is_taken)
    }

    /// `None` for a blank line.
    fn indentation(&self) -> Option<usize> {
        self.text.iter().position(|byte| !byte.is_ascii_whitespace())
    }
}

impl Lines {
    /// HEAD's version with only the changes whose authors pass the test.
    pub fn share(&self, is_taken: &dyn Fn(&Authors) -> bool) -> Vec<u8> {
        self.text_of(|line| line.is_in_share(is_taken))
    }

    /// What each author's share changes, in the order of their first lines.
    pub fn portions(&self) -> Vec<Portion> {
        let mut portions = Vec::new();
        for line in &self.0 {
            if let Some(by) = &line.added {
                Portion::of(&mut portions, by).add(line);
            }
            if let Some(by) = &line.removed {
                Portion::of(&mut portions, by).removed += 1;
            }
        }
        portions
    }

    /// Who has rewritten lines of a share, which holds them as they were written.
    pub fn rewriters(&self, is_taken: &dyn Fn(&Authors) -> bool) -> Authors {
        let own = self.0.iter().filter(|line| line.added.is_some() && line.is_in_share(is_taken));
        own.filter_map(|line| line.removed.as_deref()).collect()
    }

    /// Whose lines must be committed before a share can be. Empty if it stands alone.
    pub fn blockers(&self, is_taken: &dyn Fn(&Authors) -> bool) -> Authors {
        let takes = |by: &Option<By>| by.as_deref().is_some_and(is_taken);
        let is_others = |line: &&Line| line.added.is_some() && !takes(&line.added);
        let mut blockers: Vec<_> = self.0.iter().filter(is_others).filter(|line| takes(&line.removed)).collect();
        if self.0.iter().all(|line| line.added.is_some()) {
            // A new file is its first author's.
            let first = self.0.iter().filter(|line| takes(&line.added)).map(|line| line.order).min();
            blockers.extend(self.0.iter().filter(is_others).filter(|line| Some(line.order) <= first));
        }
        for region in self.regions() {
            let added: Vec<_> = self.0[region.clone()].iter().filter(|line| line.added.is_some()).collect();
            let is_alike = |one: &&Line, next: &&Line| match (&one.added, &next.added) {
                (Some(by), Some(other)) if !is_taken(by) && !is_taken(other) => by.are_same(other),
                (by, other) => takes(by) == takes(other),
            };
            let blocks: Vec<_> = added.chunk_by(is_alike).collect();
            for (at, own) in blocks.iter().enumerate().skip(1).filter(|(_, block)| takes(&block[0].added)) {
                let replaced = self.0[region.clone()].iter().filter(|line| {
                    line.removed.as_ref().zip(blocks[at - 1][0].added.as_ref()).is_some_and(|(a, b)| a.are_same(b))
                });
                let inside = is_inside(blocks[at - 1], replaced.count(), own, blocks.get(at + 1).copied());
                blockers.extend(inside.then_some(blocks[at - 1][0]));
            }
        }
        let adders = blockers.into_iter().filter_map(|line| line.added.as_deref());
        adders.chain(self.removers_amid(is_taken)).collect()
    }

    /// Who removed lines from among those that a share then replaced as one. Nothing says where in it they would go.
    fn removers_amid(&self, is_taken: &dyn Fn(&Authors) -> bool) -> Vec<&Authors> {
        let mut removers = Vec::new();
        for (at, _) in self.0.iter().enumerate().filter(|(_, line)| line.added.as_deref().is_some_and(is_taken)) {
            let before = self.0[..at].iter().rev().take_while(|line| line.added.is_none());
            let before: Vec<_> = before.map_while(|line| line.removed.as_deref()).collect();
            removers.extend(before.into_iter().rev().skip_while(|by| !is_taken(by)).filter(|by| !is_taken(by)));
        }
        removers
    }
}

/// Whether `own` was written inside the block `before` it, which took the place of so many lines.
fn is_inside(before: &[&Line], replaced: usize, own: &[&Line], after: Option<&[&Line]>) -> bool {
    let order = own.iter().map(|line| line.order).min();
    let was_there = |line: Option<&&Line>| line.is_some_and(|line| Some(line.order) < order);
    let depth = |block: &[&Line]| block.iter().find_map(|line| line.indentation());
    if !was_there(before.last()) || depth(before).is_none() {
        return false;
    }
    let goes_on = after.is_some_and(|after| {
        let is_same = before[0].added.as_ref().zip(after[0].added.as_ref()).is_some_and(|(a, b)| a.are_same(b));
        is_same && was_there(after.first()) && depth(after).is_some()
    });
    // Lines that only changed are no new block.
    goes_on || before.len() > replaced && depth(own) > depth(before)
}
