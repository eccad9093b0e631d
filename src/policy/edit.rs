//! Which edits of a policy cannot loosen it.

use super::Policy;
use super::file::{Branches, PolicyFile, Protect};
use crate::model::RepoPath;

impl Policy {
    /// Whether this is `earlier`, or `earlier` with more protection and nothing else changed.
    pub fn only_tightens(&self, earlier: &Self) -> bool {
        let (new, old) = (&self.written.protect, &earlier.written.protect);
        let rest =
            |policy: &Self| PolicyFile { protect: Vec::new(), branches: Branches::default(), ..policy.written.clone() };
        rest(self) == rest(earlier)
            && earlier.written.branches.protect.iter().all(|branch| self.written.branches.protect.contains(branch))
            && old.iter().all(|old| new.iter().any(|new| extends(new, old)))
            && new.iter().all(|new| old.iter().any(|old| extends(new, old)) || !earlier.is_contradicted_by(new))
    }

    /// Entries are independent, so a `!` in a new one lifts nothing. Its author expects it to, and should hear so.
    fn is_contradicted_by(&self, entry: &Protect) -> bool {
        entry.paths.iter().filter_map(|pattern| pattern.get_ref().strip_prefix('!')).any(|negated| {
            let path = RepoPath::default().join(negated.as_bytes()).unwrap_or_default();
            self.protections.iter().any(|protection| protection.paths.matches_as(&path, true))
        })
    }
}

fn extends(new: &Protect, old: &Protect) -> bool {
    let mut kept = old.paths.iter().peekable();
    let gains_no_negation =
        new.paths.iter().all(|pattern| kept.next_if_eq(&pattern).is_some() || !pattern.get_ref().starts_with('!'));
    let reordered_only = || {
        let has_negation = new.paths.iter().any(|pattern| pattern.get_ref().starts_with('!'));
        !has_negation && old.paths.iter().all(|pattern| new.paths.contains(pattern))
    };
    new.allow == old.allow
        && new.reason == old.reason
        && (gains_no_negation && kept.next().is_none() || reordered_only())
}
