//! Keeps the store within its budget. The oldest steps go first, and what files hold now, and whose they are, stays.

use anyhow::Result;
use jiff::{SignedDuration, Timestamp};

use super::{Store, Time};

const DAY: i64 = 24 * 60 * 60;

impl Store {
    /// In bytes, without what has been freed.
    pub fn size(&self) -> Result<u64> {
        let pragma = |name| anyhow::Ok(self.row::<(u32,)>(name, [])?.map_or(0, |(number,)| u64::from(number)));
        Ok((pragma("PRAGMA page_count")? - pragma("PRAGMA freelist_count")?) * pragma("PRAGMA page_size")?)
    }

    /// The size of the content that cannot be dropped, because files hold it now.
    pub fn size_in_use(&self) -> Result<u64> {
        let sql =
            "SELECT coalesce(sum(size), 0) FROM (SELECT DISTINCT content, size FROM files WHERE content NOT NULL)";
        Ok(self.row::<(i64,)>(sql, [])?.map_or(0, |(size,)| size.unsigned_abs()))
    }

    /// What they take beside what files hold now.
    pub fn size_of_snapshots(&self) -> Result<u64> {
        let sql = "SELECT (SELECT coalesce(sum(length(manifest)), 0) FROM snapshots) + coalesce(sum(length(bytes)), 0)
            FROM chunk_bytes WHERE id IN (SELECT value FROM contents, json_each(chunks)
                WHERE pins > 0 AND NOT EXISTS (SELECT 1 FROM files WHERE content = contents.id))";
        Ok(self.row::<(i64,)>(sql, [])?.map_or(0, |(size,)| size.unsigned_abs()))
    }

    /// The id of the last step that is older than `time`, as are all before it. Less than any if there is none.
    pub fn last_step_before(&self, time: Timestamp) -> Result<i64> {
        let latest = "SELECT coalesce(max(id), 0) FROM steps";
        let later = (time < Timestamp::MAX)
            .then(|| self.row::<(i64,)>("SELECT id FROM steps WHERE time >= ? ORDER BY id", [Time(time)]));
        let later = later.transpose()?.flatten().map(|(id,)| id - 1);
        later.map_or_else(|| Ok(self.row::<(i64,)>(latest, [])?.map_or(0, |(id,)| id)), Ok)
    }

    /// Drops steps up to the id `last` until the store has no more than `size` bytes.
    pub fn shrink(&self, size: u64, last: i64) -> Result<()> {
        if self.size()? <= size {
            return Ok(());
        }
        // Snapshots are not dropped to make room, so they must not push the steps out either.
        let (size, mut count) = (size + self.size_of_snapshots()?, 1);
        while self.size()? > size && self.drop_oldest(count, last)? {
            // Steps differ in size a millionfold, so begin with few.
            count += count / 4 + 1;
        }
        Ok(())
    }

    /// Only the days on which guard was used count, so neither a holiday nor a wrong clock empties the history.
    pub fn drop_what_is_older(&self, age: SignedDuration, now: Timestamp) -> Result<()> {
        let (today, days) = (now.as_second() / DAY, age.as_secs() / DAY);
        self.execute("INSERT OR IGNORE INTO days VALUES (?)", [today])?;
        let mut time = now.checked_sub(age).unwrap_or(Timestamp::MIN);
        if days > 0 {
            let first = self.row::<(i64,)>(
                "SELECT day FROM days WHERE day <= ? ORDER BY day DESC LIMIT 1 OFFSET ?",
                [today, days],
            )?;
            let Some((first,)) = first else { return Ok(()) };
            time = time.min(Timestamp::from_second(first * DAY)?);
        }
        let last = self.last_step_before(time)?;
        while self.drop_oldest(1000, last)? {}
        self.execute("DELETE FROM notices WHERE agent IN (SELECT name FROM agents WHERE seen < ?)", [Time(time)])?;
        self.execute("DELETE FROM agents WHERE seen < ?", [Time(time)]).map(drop)
    }

    /// Drops up to `count` steps, up to the id `last`. False if there were none.
    fn drop_oldest(&self, count: u32, last: i64) -> Result<bool> {
        let oldest = self.rows::<(i64,)>("SELECT id FROM steps WHERE id <= ? ORDER BY id LIMIT ?", (last, count))?;
        let Some(&(last,)) = oldest.last() else { return Ok(false) };
        let turns = self.rows::<(Option<i64>,)>("DELETE FROM step_agents WHERE step <= ? RETURNING turn", [last])?;
        for turn in turns.into_iter().filter_map(|(turn,)| turn).collect::<std::collections::BTreeSet<_>>() {
            self.execute(
                "DELETE FROM turns WHERE id = ?1 AND NOT EXISTS (SELECT 1 FROM step_agents WHERE turn = ?1)",
                [turn],
            )?;
        }
        for sql in [
            "DELETE FROM changes WHERE step <= ?",
            "DELETE FROM steps WHERE id <= ?",
            "DELETE FROM losses WHERE step <= ?",
            "DELETE FROM works WHERE step <= ? AND NOT EXISTS (SELECT 1 FROM files WHERE files.worktree = works.worktree
                AND files.path = works.path AND coalesce(record ->> '$.version.id', 'deleted') = works.content)",
        ] {
            self.execute(sql, [last])?;
        }
        self.drop_contents_up_to(last).map(|()| true)
    }
}
