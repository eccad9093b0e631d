//! Keeps the store within its budget. The oldest steps go first, and what files hold now, and whose they are, stays.

use anyhow::Result;
use jiff::Timestamp;

use super::{Store, Time};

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

    /// Drops steps from before `time` until the store has no more than `size` bytes.
    pub fn shrink(&self, size: u64, time: Timestamp) -> Result<()> {
        let mut count = 1;
        while self.size()? > size && self.drop_oldest(count, time)? {
            // Steps differ in size a millionfold, so begin with few.
            count += count / 4 + 1;
        }
        Ok(())
    }

    pub fn drop_older_than(&self, time: Timestamp) -> Result<()> {
        let mut count = 1;
        while self.drop_oldest(count, time)? {
            count = 1000.min(count * 8);
        }
        self.execute("DELETE FROM owners WHERE time < ?", [Time(time)])?;
        self.execute("DELETE FROM agents WHERE seen < ?", [Time(time)]).map(drop)
    }

    /// Drops up to `count` steps from before `time`. False if there were none.
    fn drop_oldest(&self, count: u32, time: Timestamp) -> Result<bool> {
        let oldest = self.rows::<(i64, Time)>("SELECT id, time FROM steps ORDER BY id LIMIT ?", [count])?;
        let Some(&(last, _)) = oldest.iter().take_while(|(_, taken)| taken.0 < time).last() else { return Ok(false) };
        self.execute("DELETE FROM changes WHERE step <= ?", [last])?;
        self.execute("DELETE FROM step_agents WHERE step <= ?", [last])?;
        self.execute("DELETE FROM steps WHERE id <= ?", [last])?;
        self.drop_contents_up_to(last).map(|()| true)
    }
}
