//! What has happened to one path since the last scan. It does no I/O.

use jiff::Timestamp;

use crate::history::records::{Authors, Recorded, Version, are_same};

/// What is known of a path, apart from what it holds now.
#[derive(Default)]
pub struct Known {
    pub recorded: Option<Recorded>,
    /// Whether git says that it is as in HEAD.
    pub is_clean: bool,
    /// When the last scan began. `None` at the first.
    pub last_scan: Option<Timestamp>,
    /// Whether that scan did not look at it.
    pub was_hidden: bool,
    /// What that scan's HEAD held.
    pub earlier_head: Option<Version>,
    /// Where a commit made here has changed it since: what HEAD held before that.
    #[expect(clippy::option_option, reason = "HEAD may have held nothing")]
    pub before_commit: Option<Option<Version>>,
    /// Whether HEAD may have moved without the files.
    pub was_reset: bool,
}

/// The state that a path has left.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Before {
    pub version: Option<Version>,
    /// What HEAD held then. The file's uncommitted work was the difference between the two.
    pub head: Option<Version>,
    pub authors: Authors,
    /// Whose work it held that a commit has taken since.
    pub committed: Authors,
    pub arrival: Arrival,
}

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum Arrival {
    /// Someone has changed the file.
    #[default]
    Written,
    /// It was so before guard first saw it.
    Found,
    /// The file is as it was, and only HEAD is not.
    Unchanged,
}

/// `None` where the file and what HEAD holds for it are both as they were.
pub fn compare(known: Known, now: &Recorded) -> Option<Before> {
    let Some(recorded) = known.recorded else { return unrecorded(&known, now) };
    let is_untouched = recorded.stamp == now.stamp;
    let was_unsaved = recorded.version.as_ref().is_some_and(|version| version.unsaved().is_some());
    let has_new_head = recorded.head != now.head;
    let is_committed = recorded.is_uncommitted() && has_new_head;
    // Git may have converted what it committed, and guard may only now have read what was there.
    let is_same = are_same(recorded.version.as_ref(), now.version.as_ref())
        || is_untouched && (known.is_clean && (recorded.is_settled || is_committed) || was_unsaved);
    let arrival = if is_same { Arrival::Unchanged } else { Arrival::Written };
    let (version, authors) = (recorded.version, recorded.authors);
    if is_same && !has_new_head {
        None
    } else if are_same(version.as_ref(), now.head.as_ref()) || is_same && known.is_clean {
        let committed = if is_committed { authors } else { Authors::default() };
        Some(Before { version, head: now.head.clone(), authors: Authors::default(), committed, arrival })
    } else {
        let is_all_committed = known.before_commit.is_some() && !now.is_uncommitted();
        let committed = if is_all_committed { authors.clone() } else { Authors::default() };
        Some(Before { version, head: recorded.head, authors, committed, arrival })
    }
}

/// A path with no record was as in HEAD, or out of view.
fn unrecorded(known: &Known, now: &Recorded) -> Option<Before> {
    let seen = |version: &Option<Version>| match version {
        None if known.was_hidden => Arrival::Found,
        _ => Arrival::Written,
    };
    let (earlier, head) = (&known.earlier_head, &now.head);
    let is_old = |time| earlier.is_some() && now.stamp.is_some_and(|stamp| stamp.predates(time));
    let (version, arrival) = match (known.last_scan, &known.before_commit) {
        (None, _) => (head, Arrival::Found),
        (_, Some(before)) => (before, seen(before)),
        _ if earlier == head => (head, seen(head)),
        (Some(time), _) if is_old(time) || are_same(earlier.as_ref(), now.version.as_ref()) => {
            (&now.version, Arrival::Unchanged)
        }
        _ if known.was_reset => (earlier, Arrival::Written),
        _ => (head, Arrival::Written),
    };
    let is_same = are_same(version.as_ref(), now.version.as_ref());
    let arrival = if is_same && arrival != Arrival::Found { Arrival::Unchanged } else { arrival };
    // What a reset has made uncommitted is nobody's.
    let is_taken_back = known.was_reset && known.before_commit.is_none() && version != head && !is_same;
    let authors = if is_taken_back { Authors::nobody() } else { Authors::default() };
    let before = Before { version: version.clone(), head: version.clone(), authors, arrival, ..Before::default() };
    (!is_same || now.is_uncommitted()).then_some(before)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::history::records::Place;
    use crate::model::{Mode, ObjectId};

    /// A digit stands for a content, and 0 for no file.
    fn version(digit: u8) -> Option<Version> {
        let id = ObjectId::parse(digit.to_string().repeat(40)).unwrap();
        (digit > 0).then_some(Version { id, mode: Mode::File, place: Place::Git })
    }

    fn file(on_disk: u8, head: u8) -> Recorded {
        Recorded { version: version(on_disk), head: version(head), ..Recorded::default() }
    }

    fn ants() -> Authors {
        let mut authors = Authors::default();
        authors.agents.insert("ant".parse().unwrap());
        authors
    }

    fn edited(on_disk: u8, head: u8) -> Known {
        Known { recorded: Some(Recorded { authors: ants(), ..file(on_disk, head) }), ..clean(head) }
    }

    fn clean(head: u8) -> Known {
        Known { last_scan: Some(Timestamp::UNIX_EPOCH), earlier_head: version(head), ..Known::default() }
    }

    fn before(on_disk: u8, head: u8, arrival: Arrival) -> Before {
        Before { version: version(on_disk), head: version(head), arrival, ..Before::default() }
    }

    #[test]
    fn an_edit_starts_from_the_record_or_else_from_head() {
        assert_eq!(compare(edited(2, 1), &file(2, 1)), None);
        assert_eq!(compare(clean(1), &file(1, 1)), None);
        assert_eq!(compare(clean(1), &file(2, 1)), Some(before(1, 1, Arrival::Written)));
        let found = compare(edited(2, 1), &file(0, 1));
        assert_eq!(found, Some(Before { authors: ants(), ..before(2, 1, Arrival::Written) }));
    }

    #[test]
    fn what_was_out_of_view_was_not_written() {
        assert_eq!(compare(Known::default(), &file(2, 1)), Some(before(1, 1, Arrival::Found)));
        assert_eq!(compare(Known { was_hidden: true, ..clean(0) }, &file(2, 0)), Some(before(0, 0, Arrival::Found)));
    }

    #[test]
    fn a_commit_spends_work_and_a_share_of_it_does_not() {
        for (on_disk, arrival) in [(2, Arrival::Unchanged), (3, Arrival::Written)] {
            let found = compare(edited(2, 1), &file(on_disk, 2));
            assert_eq!(found, Some(Before { committed: ants(), ..before(2, 2, arrival) }));
        }
        let found = compare(edited(2, 1), &file(2, 3));
        assert_eq!(found, Some(Before { authors: ants(), ..before(2, 1, Arrival::Unchanged) }));
    }

    #[test]
    fn a_file_that_follows_head_has_not_changed_unless_it_was_committed_from_here() {
        assert_eq!(compare(clean(1), &file(2, 2)), None);
        assert_eq!(compare(clean(1), &file(3, 2)), Some(before(2, 2, Arrival::Written)));
        let committed = Known { before_commit: Some(version(1)), ..clean(1) };
        assert_eq!(compare(committed, &file(2, 2)), Some(before(1, 1, Arrival::Written)));
    }

    #[test]
    fn a_reset_leaves_files_as_they_were_and_their_work_to_nobody() {
        let reset = || Known { was_reset: true, ..clean(2) };
        assert_eq!(compare(reset(), &file(2, 1)), Some(before(2, 2, Arrival::Unchanged)));
        let found = compare(reset(), &file(3, 1));
        assert_eq!(found, Some(Before { authors: Authors::nobody(), ..before(2, 2, Arrival::Written) }));
    }
}
