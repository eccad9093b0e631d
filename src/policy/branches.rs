//! Which branches `[branches] protect` names.

use anyhow::Result;
use globset::{Glob, GlobSet};

use super::file::PatternList;
use super::{Policy, Source};

impl Source<'_> {
    pub(super) fn branches(&self, list: &PatternList) -> Result<GlobSet> {
        let globs = list.iter().map(|written| {
            let pattern = written.get_ref();
            let bad = |cause: &str| self.error(written, &format!("bad branch pattern {pattern:?}: {cause}"));
            let name = pattern.strip_prefix("refs/heads/").unwrap_or(pattern);
            if name.ends_with('/') {
                return Err(bad("no branch's name ends in a slash; add a star to mean every branch below it"));
            } else if name.is_empty()
                || name.starts_with(['/', '!'])
                || name.contains([' ', '\t', '\n', '\r', '\\', '^', '~', ':'])
            {
                return Err(bad(
                    "no branch could have such a name; write one name or pattern a string, such as \"release/*\"",
                ));
            }
            Glob::new(&String::from_utf8_lossy(&self.case.fold(name.as_bytes())))
                .map_err(|error| bad(&error.kind().to_string()))
        });
        Ok(if list.is_empty() { GlobSet::empty() } else { GlobSet::new(globs.collect::<Result<Vec<_>>>()?)? })
    }
}

impl Policy {
    pub fn protects_any_branch(&self) -> bool {
        !self.branches.is_empty()
    }

    /// By its full name.
    pub fn protects_branch(&self, name: &str) -> bool {
        let folded = name.strip_prefix("refs/heads/").map(|name| self.case.fold(name.as_bytes()));
        folded.is_some_and(|name| self.branches.is_match(&*String::from_utf8_lossy(&name)))
    }
}
