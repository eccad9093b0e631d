//! Tells apart the edits that several file tools made to one file between two scans. It does no I/O.

use anyhow::Result;
use bstr::ByteSlice;

use crate::git::{Hunk, hunks};
use crate::history::records::Words;

/// The texts that the file would have held had the edits come one after another, apart from the last. `None` unless
/// the difference falls into one stretch for each edit, which has just that edit's words.
pub fn versions_between(before: &[u8], after: &[u8], edits: &[Words]) -> Result<Option<Vec<Vec<u8>>>> {
    let [old, new] = [before, after].map(|text| text.lines_with_terminator().collect::<Vec<_>>());
    // Two edits may well add lines at the same place.
    let pieces = hunks(before, after)?.into_iter().flat_map(|hunk| {
        if hunk.old.is_empty() {
            hunk.new.map(|line| Hunk { old: hunk.old.clone(), new: line..line + 1 }).collect()
        } else {
            vec![hunk]
        }
    });
    let (mut waiting, mut sum, mut versions) = (edits.to_vec(), Words::default(), Vec::new());
    for Hunk { old: removed, new: added } in pieces {
        sum = sum.and(Words::between(&old[removed.clone()].concat(), &new[added.clone()].concat()));
        if let Some(edit) = waiting.iter().position(|words| *words == sum) {
            waiting.swap_remove(edit);
            sum = Words::default();
            versions.push([&new[..added.end], &old[removed.end..]].concat().concat());
        }
    }
    versions.pop();
    Ok((waiting.is_empty() && sum == Words::default()).then_some(versions))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn between(before: &str, after: &str, edits: [(&str, &str); 2]) -> Option<Vec<Vec<u8>>> {
        let words = edits.map(|(old, new)| Words::between(old.as_bytes(), new.as_bytes()));
        versions_between(before.as_bytes(), after.as_bytes(), &words).unwrap()
    }

    #[test]
    fn edits_are_told_apart_unless_their_lines_are_mixed() {
        assert_eq!(between("a\nb\nc\n", "x\nb\nz\n", [("c", "z"), ("a", "x")]), Some(vec![b"x\nb\nc\n".into()]));
        assert_eq!(between("a\n", "a\ny\nx\n", [("a", "a\nx"), ("a", "a\ny")]), Some(vec![b"a\ny\n".into()]));
        assert_eq!(between("a b\n", "x y\n", [("a", "x"), ("b", "y")]), None);
        assert_eq!(between("a\nb\nc\n", "x\nb\nz\nperson\n", [("a", "x"), ("c", "z")]), None);
    }
}
