//! Single lines of a colleague's that a share needs, such as an import that both use and one wrote first.

use std::collections::HashSet;
use std::rc::Rc;

use bstr::ByteSlice;

use super::{Line, Lines};
use crate::history::records::Authors;

/// The words that mark an import in common languages, of which the first six can begin one.
const KEYWORDS: [&str; 13] =
    ["import", "from", "use", "using", "include", "require", "as", "pub", "crate", "self", "super", "type", "const"];

fn words(text: &[u8]) -> impl Iterator<Item = &[u8]> {
    text.fields_with(|it| !it.is_alphanumeric() && it != '_')
}

fn is_import(line: &Line) -> bool {
    let first = words(&line.text).find(|word| *word != b"pub");
    first.is_some_and(|first| KEYWORDS[..6].iter().any(|it| it.as_bytes() == first))
        || line.text.contains_str("= require(")
}

impl Lines {
    /// Others' imports of a name that the share's new lines use and none of its own imports has. Each comes with its
    /// number on disk.
    pub fn missing_imports(&self, is_taken: &dyn Fn(&Authors) -> bool) -> Vec<(usize, Vec<u8>)> {
        let (imports, rest): (Vec<_>, Vec<_>) =
            self.0.iter().filter(|it| it.is_in_share(is_taken)).partition(|it| is_import(it));
        let known: HashSet<_> =
            imports.iter().flat_map(|line| words(&line.text)).chain(KEYWORDS.map(str::as_bytes)).collect();
        let used: HashSet<_> =
            rest.iter().filter(|line| line.added.is_some()).flat_map(|line| words(&line.text)).collect();
        let is_missing = |line: &Line| {
            !line.is_in_share(is_taken)
                && is_import(line)
                && words(&line.text).any(|word| used.contains(word) && !known.contains(word))
        };
        let on_disk = (1..).zip(self.0.iter().filter(|line| line.is_on_disk()));
        on_disk
            .filter(|(_, line)| is_missing(line))
            .map(|(number, line)| (number, line.text.trim_ascii().to_vec()))
            .collect()
    }

    /// Counts the line with this number on disk as the borrower's, and so the removal of a line that it alone replaced.
    /// Returns whose it was. `None` if it is no uncommitted line.
    pub fn borrow_line(&mut self, number: usize, borrower: &Authors) -> Option<Authors> {
        let at = (0..self.0.len()).filter(|at| self.0[*at].is_on_disk()).nth(number.checked_sub(1)?)?;
        let (lender, by) = (self.0[at].added.clone()?, Some(Rc::new(borrower.clone())));
        let is_alone = self.0.get(at + 1).is_none_or(|next| next.added.as_ref() != Some(&lender));
        let replaced =
            self.0[..at].iter_mut().rev().take_while(|line| is_alone && line.removed.as_ref() == Some(&lender));
        replaced.for_each(|line| line.removed.clone_from(&by));
        (self.0[at].added, self.0[at].order) = (by, 0);
        Some(Authors::clone(&lender))
    }
}
