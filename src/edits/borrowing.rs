//! Single lines of a colleague's that a share needs, such as an import that both use and one wrote first.

use std::collections::HashSet;

use bstr::ByteSlice;

use super::{Author, Line, Lines};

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

impl<A: Author> Lines<A> {
    /// Others' imports of a name that the share's new lines use and none of its own imports has. Each comes with its
    /// number on disk.
    pub fn missing_imports(&self, is_taken: &dyn Fn(&A) -> bool) -> Vec<(usize, Vec<u8>)> {
        let share = self.edits_by(is_taken);
        let (imports, rest): (Vec<_>, Vec<_>) =
            self.all.iter().filter(|it| it.is_in(&share)).partition(|it| is_import(it));
        let known: HashSet<_> =
            imports.iter().flat_map(|line| words(&line.text)).chain(KEYWORDS.map(str::as_bytes)).collect();
        let used: HashSet<_> =
            rest.iter().filter(|line| line.added.is_some()).flat_map(|line| words(&line.text)).collect();
        let is_missing = |line: &Line| {
            !line.is_in(&share)
                && is_import(line)
                && words(&line.text).any(|word| used.contains(word) && !known.contains(word))
        };
        let on_disk = (1..).zip(self.on_disk().map(|at| &self.all[at]));
        on_disk
            .filter(|(_, line)| is_missing(line))
            .map(|(number, line)| (number, line.text.trim_ascii().to_vec()))
            .collect()
    }

    /// Makes the line with this number on disk an edit of the borrower's, with any lines that it alone replaced.
    /// Returns whose it was. `None` if it is no uncommitted line.
    pub fn borrow_line(&mut self, number: usize, borrower: &A) -> Option<A> {
        let at = self.on_disk().nth(number.checked_sub(1)?)?;
        let (lent, own) = (self.all[at].added?, self.begin_edit(borrower));
        if self.all.get(at + 1).is_none_or(|next| next.added != Some(lent)) {
            // The line may have been reworded several times, and only what the base has there counts.
            let block = self.edits[lent].block;
            let is_replaced = |line: &&mut Line| line.removed.is_some_and(|edit| self.edits[edit].block == block);
            let replaced = self.all[..at].iter_mut().rev().take_while(is_replaced);
            replaced.filter(|line| line.added.is_none()).for_each(|line| line.removed = Some(own));
        }
        self.all[at].added = Some(own);
        let lender = self.author(lent).clone();
        self.tidy();
        Some(lender)
    }
}
