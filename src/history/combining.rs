//! Combines two changes to one file that git holds.

use anyhow::Result;

use crate::edits::merge;
use crate::git::Repo;
use crate::model::{Change, Entry};

/// Another version, such as what someone has staged, with the change made to it too. `None` if they clash.
#[expect(clippy::option_option, reason = "an index may hold nothing at a path")]
pub fn with_change(repo: &Repo, change: &Change, other: Option<&Entry>) -> Result<Option<Option<Entry>>> {
    if other == change.old.as_ref() || other == change.new.as_ref() {
        return Ok(Some(change.new.clone()));
    }
    let (Some(old), Some(new), Some(other)) = (&change.old, &change.new, other) else { return Ok(None) };
    if ![old, new, other].iter().all(|entry| entry.mode.is_file()) {
        return Ok(None);
    }
    let Some(text) = merge(&repo.blob(&old.id)?, &repo.blob(&new.id)?, &repo.blob(&other.id)?)? else {
        return Ok(None);
    };
    let mode = if new.mode == old.mode { other.mode } else { new.mode };
    Ok(Some(Some(Entry { mode, id: repo.store_blob(text)? })))
}
