//! Finds the lines in another version of the file: a new HEAD's, or one that is staged.

use std::rc::Rc;

use anyhow::Result;
use bstr::ByteSlice;

use super::align::{cheapest_diff, pairs};
use super::edit::Manner;
use super::share::Portion;
use super::{By, Line, Lines, joined};
use crate::git::Hunk;
use crate::history::records::Authors;

/// A line, and whether the other version has it. One that only the other version has is `None`.
struct Found<'a> {
    line: Option<&'a Line>,
    there: Option<&'a [u8]>,
}

impl Lines {
    /// All the lines of both, in order. Of two shares that read the same, it is taken to be the committer's.
    fn find_in<'a>(&'a self, text: &'a [u8], committer: &Authors) -> Result<Vec<Found<'a>>> {
        let other: Vec<_> = text.lines_with_terminator().collect();
        // Nearly always it is somebody's share, and then no diff has to guess between lines that are alike.
        let mut known = self.distinct_authors();
        known.sort_by_key(|by| by.go_beyond(committer));
        let agents = known.iter().map(|one| Box::new(|by: &Authors| by.are_same(one)) as Box<dyn Fn(&Authors) -> bool>);
        let exact = known.iter().map(|one| Box::new(|by: &Authors| *by == **one) as _);
        let mut shares = [Box::new(|_: &Authors| true) as _].into_iter().chain(agents).chain(exact);
        let same: Vec<_> = if let Some(is_taken) = shares.find(|is_taken| self.share(is_taken) == text) {
            (0..self.0.len()).filter(|at| self.0[*at].is_in_share(&is_taken)).zip(0..).collect()
        } else {
            let texts: Vec<_> = self.0.iter().map(|line| &line.text[..]).collect();
            let kind = |at: usize| self.0.get(at).map(|line| (&line.added, &line.removed));
            let cuts = |at: usize| u8::from(at > 0 && kind(at - 1) == kind(at));
            let cost = |hunk: &Hunk| {
                let drops_heads = self.0[hunk.old.clone()].iter().any(|line| !line.is_changed());
                cuts(hunk.old.start) + cuts(hunk.old.end) + 2 * u8::from(drops_heads)
            };
            pairs(&cheapest_diff(&texts, &other, cost)?, texts.len())
        };
        let (mut found, mut next) = (Vec::new(), (0, 0));
        for (own, there) in same.into_iter().chain([(self.0.len(), other.len())]) {
            found.extend(other[next.1..there].iter().map(|text| Found { line: None, there: Some(text) }));
            found.extend(self.0[next.0..own].iter().map(|line| Found { line: Some(line), there: None }));
            found.extend(self.0.get(own).map(|line| Found { line: Some(line), there: Some(other[there]) }));
            next = (own + 1, there + 1);
        }
        Ok(found)
    }

    /// Follows HEAD to a new version, while the disk stays as it is. Returns whose lines that has committed.
    pub fn rebase(&mut self, head: &[u8], committer: &Authors) -> Result<Authors> {
        let nobody: By = Rc::new(Authors::nobody());
        let taken = self.portions_in(head, committer)?.iter().flatten().map(|portion| &portion.authors).collect();
        let mut lines = Vec::new();
        for Found { line, there } in self.find_in(head, committer)? {
            match (line, there) {
                (Some(line), Some(text)) if line.text == text || !line.is_on_disk() => {
                    lines.push(Line { removed: line.removed.clone(), ..Line::of_head(text) });
                }
                (line, text) => {
                    lines.extend(text.map(|text| Line { removed: Some(nobody.clone()), ..Line::of_head(text) }));
                    let stays = line.filter(|line| line.added.is_some() || line.is_on_disk());
                    lines.extend(
                        stays.map(|it| Line { added: it.added.clone().or(Some(nobody.clone())), ..it.clone() }),
                    );
                }
            }
        }
        self.0 = lines;
        for by in self.distinct_authors() {
            self.revive(&|author| *author == by, &by, Manner::Written)?;
        }
        self.forget();
        Ok(taken)
    }

    /// Whose changes another version holds. `None` stands for those of them that are not on disk, if there are any.
    pub fn portions_in(&self, text: &[u8], committer: &Authors) -> Result<Vec<Option<Portion>>> {
        let (mut portions, mut has_unknown) = (Vec::new(), false);
        for Found { line, there } in self.find_in(text, committer)? {
            match (line, there) {
                (Some(line @ Line { added: Some(by), .. }), Some(_)) => Portion::of(&mut portions, by).add(line),
                (Some(Line { added: None, removed: Some(by), .. }), None) => {
                    Portion::of(&mut portions, by).removed += 1;
                }
                (Some(Line { added: None, .. }), None) | (None, _) => has_unknown = true,
                _ => {}
            }
        }
        Ok(portions.into_iter().map(Some).chain(has_unknown.then_some(None)).collect())
    }

    /// Another version of the file, with a share's changes too.
    pub fn with_share(&self, text: &[u8], is_taken: &dyn Fn(&Authors) -> bool) -> Result<Vec<u8>> {
        let takes = |by: &Option<By>| by.as_deref().is_some_and(is_taken);
        let kept =
            self.find_in(text, &Authors::default())?.into_iter().filter_map(|Found { line, there }| match line {
                Some(line) if takes(&line.removed) => None,
                Some(line) if takes(&line.added) => Some(Line::of_head(&line.text)),
                _ => there.map(Line::of_head),
            });
        Ok(joined(kept.collect::<Vec<_>>().iter()))
    }
}
