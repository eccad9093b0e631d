//! Goes through a file's past versions again, to take some changes out or to say which one wrote each line.

use anyhow::Result;
use bstr::ByteSlice;

use super::align::diff;
use super::change::{Change, Manner};
use super::{Author, Lines, is_mark, line_end, terminated, text_of};

/// The lines after each of `versions` in turn. Lines that leave and come back, as through a stash, keep their author.
pub fn replay<A: Author>(
    base: &[u8],
    versions: impl IntoIterator<Item = Result<(Vec<u8>, A, Manner)>>,
) -> Result<Lines<A>> {
    let (mut lines, mut known) = (Lines::unchanged(base), Vec::new());
    for version in versions {
        let (text, by, manner) = version?;
        let mut gone = lines.change(&Change { text: &text, by: &by, manner, known: &known })?.gone;
        gone.append(&mut known);
        known = gone;
    }
    Ok(lines)
}

#[derive(Clone, Copy, PartialEq)]
enum Fate {
    Goes,
    Stays,
    /// Edits of both kinds left the file together, and came back.
    Unclear,
}

impl Author for Fate {
    fn joined(&self, other: &Self) -> Self {
        if self == other { *self } else { Self::Unclear }
    }
}

#[derive(Debug, PartialEq)]
pub enum TakenBack {
    Whole(Vec<u8>),
    /// Some edit that stays needs one that should go. The text has conflict markers there, and lacks the others.
    InPart(Vec<u8>),
}

/// The last of `versions`, without the changes that led to those which are flagged.
pub fn take_back(base: &[u8], versions: Vec<(Vec<u8>, bool)>) -> Result<TakenBack> {
    let change = |(text, goes)| {
        Ok(if goes { (text, Fate::Goes, Manner::Literal) } else { (text, Fate::Stays, Manner::Written) })
    };
    let lines = replay(base, versions.into_iter().map(change))?;
    let (mut most, mut least) =
        (lines.edits_by(&|fate| *fate != Fate::Goes), lines.edits_by(&|fate| *fate == Fate::Stays));
    // An edit needs only earlier ones, or those of its own change.
    for (id, edit) in lines.edits.iter().enumerate().rev() {
        for needed in &edit.needs {
            most[*needed] |= most[id];
        }
    }
    for (id, edit) in lines.edits.iter().enumerate() {
        least[id] &= edit.needs.iter().all(|needed| least[*needed]);
    }
    let (now, undone) = (lines.with(&most), lines.with(&least));
    Ok(if now == undone { TakenBack::Whole(now) } else { TakenBack::InPart(with_markers(&now, &undone)?) })
}

fn with_markers(now: &[u8], undone: &[u8]) -> Result<Vec<u8>> {
    let [opening, middle, closing] =
        ["<<<<<<< now", "=======", ">>>>>>> undone"].map(|marker| [marker.as_bytes(), line_end(now)].concat());
    let texts = [now, undone].map(terminated);
    let [now, undone] = texts.each_ref().map(|text| text.lines_with_terminator().collect::<Vec<_>>());
    let (mut lines, mut next) = (Vec::new(), 0);
    for hunk in diff(&now, &undone)? {
        lines.extend(&now[next..hunk.old.start]);
        next = hunk.old.end;
        let sides = [&[&opening[..]], &now[hunk.old], &[&middle], &undone[hunk.new], &[&closing]].concat();
        lines.extend(sides.into_iter().filter(|line| !is_mark(line)));
    }
    lines.extend(&now[next..]);
    Ok(text_of(lines))
}
