//! What one file would hold without some of its changes.

use anyhow::{Result, bail};
use bstr::ByteSlice;

use super::Undoer;
use crate::edits::{self, TakenBack};
use crate::git::Conversion;
use crate::history::records::{Place, StepChange, Version, Versions, are_same};
use crate::history::write::Wanted;
use crate::model::RepoPath;

/// A file without some changes.
pub struct Without {
    pub wanted: Wanted,
    /// Whether it has conflict markers, where later changes need some of those that go.
    pub has_conflict: bool,
}

/// Changes that follow straight on each other. They count as one, since a scan may have caught the file half written.
#[derive(Clone, Copy)]
struct Span<'a> {
    before: Option<&'a Version>,
    after: Option<&'a Version>,
}

impl Undoer<'_> {
    /// The changes come the latest first. An error says why the result is unclear.
    pub(super) fn without(&self, path: &RepoPath, now: Option<&Version>, changes: &[&StepChange]) -> Result<Without> {
        let follows = |later: &&StepChange, earlier: &&StepChange| {
            are_same(later.record.before.as_ref(), earlier.record.after.as_ref())
        };
        let spans = changes
            .chunk_by(follows)
            .map(|run| Span { before: run[run.len() - 1].record.before.as_ref(), after: run[0].record.after.as_ref() });
        let (mut spans, mut present) = (spans.filter(|it| !are_same(it.before, it.after)).peekable(), now);
        // What nobody has changed since goes back whole, and need not be text.
        while let Some(span) = spans.next_if(|it| are_same(present, it.after) || are_same(present, it.before)) {
            present = span.before;
        }
        let mut spans: Vec<_> = spans.collect();
        spans.reverse();
        match (present, &spans[..]) {
            (_, []) => Ok(Without { wanted: Wanted::of(present.cloned()), has_conflict: false }),
            (None, [Span { before: None, .. }, ..]) => Ok(Without { wanted: Wanted::Nothing, has_conflict: false }),
            (None, _) => bail!("it has been deleted since"),
            _ if spans.last().is_some_and(|span| span.after.is_none()) => {
                bail!("another file has been put there since")
            }
            (Some(present), _) => self.by_line(path, present, &spans),
        }
    }

    /// HEAD's text and the wanted one. `None` for no file, and for one that is not followed by line.
    pub(super) fn wanted_texts(&self, file: Versions, wanted: &Wanted) -> Result<Option<[Vec<u8>; 2]>> {
        match wanted {
            Wanted::Nothing => Ok(None),
            Wanted::Version(version) => self.history.texts(Versions { now: Some(version), ..file }),
            Wanted::Merged(text, _) => {
                let Some([head, _]) = self.history.texts(Versions { now: None, ..file })? else { return Ok(None) };
                Ok(self.history.with_gits_line_ends(file.path, text.clone(), &head)?.map(|text| [head, text]))
            }
        }
    }

    /// For spans that others' changes lie on top of, the oldest first.
    fn by_line(&self, path: &RepoPath, present: &Version, spans: &[Span]) -> Result<Without> {
        let ours = self.text_like(path, present, None)?;
        let text =
            |version: Option<&Version>| version.map_or(Ok(Vec::new()), |it| self.text_like(path, it, Some(&ours)));
        let mut versions = Vec::new();
        for span in spans {
            versions.extend([(text(span.before)?, false), (text(span.after)?, true)]);
        }
        versions.push((ours.clone(), false));
        let (result, has_conflict) = match edits::take_back(&text(spans[0].before)?, versions)? {
            TakenBack::Whole(text) => (text, false),
            TakenBack::InPart(text) => (text, true),
        };
        let like = spans.iter().rev().fold(present, |like, span| span.mode_before(like));
        let wanted = match spans[0].before {
            None if result.is_empty() => Wanted::Nothing,
            None if !has_conflict => bail!("it has been changed since it was added"),
            // Its own bytes come back, whatever line ends it has.
            Some(before)
                if text(Some(before))? == result
                    && like.mode == before.mode
                    && like.permissions() == before.permissions() =>
            {
                Wanted::Version(before.clone())
            }
            _ if result == ours && std::ptr::eq(like, present) => Wanted::Version(present.clone()),
            _ => Wanted::Merged(result, like.clone()),
        };
        Ok(Without { wanted, has_conflict })
    }

    /// Git may call a file unchanged with either kind of line end, so a version that only git has gets those of `like`.
    fn text_like(&self, path: &RepoPath, version: &Version, like: Option<&[u8]>) -> Result<Vec<u8>> {
        let Some(text) = self.history.text(path, version)?.filter(|text| version.mode.is_file() && !text.contains(&0))
        else {
            bail!("it has changed since, and is no text that could be merged")
        };
        let Some(like) = like.filter(|like| version.place == Place::Git && like.contains(&b'\n')) else {
            return Ok(text);
        };
        Ok(
            match (
                self.history.conversion(path)? == Conversion::LineEndings,
                like.contains_str("\r\n"),
                text.contains_str("\r\n"),
            ) {
                (true, false, true) => self.history.repo.blob(&version.id)?,
                (true, true, false) => text.replace("\n", "\r\n"),
                _ => text,
            },
        )
    }
}

impl<'a> Span<'a> {
    /// The version whose mode and permissions a file gets that now has those of `present`.
    fn mode_before(self, present: &'a Version) -> &'a Version {
        let Some((before, after)) = self.before.zip(self.after) else { return present };
        let has_changed = before.mode != after.mode
            || before.permissions().zip(after.permissions()).is_some_and(|(one, other)| one != other);
        // Git does not say what permissions a file had while it was as in HEAD.
        let may_have = after.permissions().is_none() && before.permissions().is_some() && present.mode == after.mode;
        if has_changed || may_have { before } else { present }
    }
}
