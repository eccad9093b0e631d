//! Snapshots, which keep their contents whatever becomes of the steps.

use anyhow::{Context, Result};
use jiff::{SignedDuration, Timestamp};
use rusqlite::params;

use super::{Json, Packed, Store, Time};
use crate::history::records::{Manifest, Snapshot, SnapshotKind};
use crate::model::ObjectId;

/// Of each kind.
const ALWAYS_KEPT: usize = 20;
const MOST_KEPT: usize = 500;
const KEPT_FOR: SignedDuration = SignedDuration::from_hours(30 * 24);

impl Store {
    /// Those whose ids begin so, the latest first.
    pub fn snapshots(&self, start: &str) -> Result<Vec<(ObjectId, Snapshot)>> {
        let rows = self.rows("SELECT id, record FROM snapshots WHERE id LIKE ? || '%' ORDER BY time DESC", [start])?;
        Ok(rows.into_iter().map(|(id, Json(snapshot))| (id, snapshot)).collect())
    }

    pub fn manifest(&self, id: &ObjectId) -> Result<Manifest> {
        let row = self.row("SELECT manifest FROM snapshots WHERE id = ?", [id])?;
        row.map(|(Packed(manifest),)| manifest).with_context(|| format!("snapshot {} is gone", id.short()))
    }

    /// Takes the place of one with the same id. Says whether there was none.
    pub fn put_snapshot(&self, id: &ObjectId, snapshot: &Snapshot, manifest: &Manifest) -> Result<bool> {
        let earlier = self.snapshots(id.as_str())?.pop();
        let kind = earlier.as_ref().map_or(snapshot.kind, |(_, earlier)| earlier.kind.max(snapshot.kind));
        if earlier.is_some() {
            self.drop_snapshot(id)?;
        }
        let (time, record) = (Time(snapshot.description.time), Json(Snapshot { kind, ..snapshot.clone() }));
        self.execute(
            "INSERT INTO snapshots VALUES (?, ?, ?, ?, ?)",
            params![id, Json(kind), time, record, Packed(manifest)],
        )?;
        self.pin(needed_by(manifest), 1)?;
        Ok(earlier.is_none())
    }

    /// `kept` has just been taken, and stays even if the clock is wrong.
    pub fn drop_old_snapshots(&self, kind: SnapshotKind, kept: &ObjectId, now: Timestamp) -> Result<()> {
        let sql = "SELECT id, time FROM snapshots WHERE kind = ? AND id != ? ORDER BY time DESC";
        let others = self.rows::<(ObjectId, Time)>(sql, params![Json(kind), kept])?;
        let recent = others.partition_point(|(_, Time(time))| now.duration_since(*time) <= KEPT_FOR);
        let old = others.get(recent.clamp(ALWAYS_KEPT - 1, MOST_KEPT - 1)..).unwrap_or_default();
        old.iter().try_for_each(|(id, _)| self.drop_snapshot(id))?;
        let before_any_step = self.row("SELECT coalesce(min(id) - 1, 0) FROM steps", [])?;
        self.drop_contents_up_to(before_any_step.map_or(0, |(step,)| step))
    }

    fn drop_snapshot(&self, id: &ObjectId) -> Result<()> {
        self.pin(needed_by(&self.manifest(id)?), -1)?;
        self.execute("DELETE FROM snapshots WHERE id = ?", [id]).map(drop)
    }
}

fn needed_by(manifest: &Manifest) -> impl Iterator<Item = &ObjectId> {
    manifest.contents().map(|(_, id)| id).chain(&manifest.listing)
}
