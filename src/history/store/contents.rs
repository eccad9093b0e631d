//! Files' bytes, cut where their content says so, so that a small change to a large file adds a chunk or two.

use std::collections::HashSet;
use std::io::{Read, Write};
use std::time::Instant;

use anyhow::{Context, Result, ensure};
use fastcdc::v2020::{FastCDC, StreamCDC};
use rusqlite::params;
use zstd::bulk::{Compressor, Decompressor};

use super::{Json, Store};
use crate::git::BlobHasher;
use crate::history::records::Unsaved;
use crate::model::ObjectId;

const SMALLEST_CHUNK: usize = 16 << 10;
const USUAL_CHUNK: usize = 64 << 10;
const LARGEST_CHUNK: usize = 256 << 10;
/// Up to this size a file is hashed before it is cut up, which spares that work where its content is known.
const READ_WHOLE: u64 = 4 << 20;

const DAMAGED: &str = "the history's copy is damaged; `guard history --repair` drops it";

/// Saves files within one transaction.
pub struct Saver<'a> {
    store: &'a Store,
    compressor: Compressor<'static>,
    /// Any id of the repository, which shows its hash function.
    like: ObjectId,
    deadline: Instant,
}

impl Saver<'_> {
    /// Saves the first `size` bytes, unless their id is `needless`.
    pub fn save(
        &mut self,
        source: impl Read,
        size: u64,
        needless: Option<&ObjectId>,
    ) -> Result<Result<ObjectId, Unsaved>> {
        let (mut source, mut hasher) = (source.take(size), BlobHasher::new(&self.like, size));
        let store = self.store;
        let is_wanted = |id: &ObjectId| anyhow::Ok(Some(id) != needless && !store.holds(id)?);
        if size <= READ_WHOLE {
            let mut bytes = Vec::with_capacity(size.try_into()?);
            match source.read_to_end(&mut bytes) {
                Err(_) => return Ok(Err(Unsaved::Unreadable)),
                Ok(_) if source.limit() > 0 => return Ok(Err(Unsaved::BeingWritten)),
                Ok(_) => hasher.update(&bytes),
            }
            let id = hasher.finish();
            if is_wanted(&id)? {
                let cuts = FastCDC::new(&bytes, SMALLEST_CHUNK, USUAL_CHUNK, LARGEST_CHUNK);
                let chunks = cuts.map(|cut| self.chunk(&bytes[cut.offset..][..cut.length]));
                store.add_content(&id, &chunks.collect::<Result<Vec<_>>>()?)?;
            }
            return Ok(Ok(id));
        }
        store.execute("SAVEPOINT content", [])?;
        let (mut chunks, mut failure) = (Vec::new(), None);
        for cut in StreamCDC::new(&mut source, SMALLEST_CHUNK, USUAL_CHUNK, LARGEST_CHUNK) {
            failure = cut.is_err().then_some(Unsaved::Unreadable).or(self.is_late().then_some(Unsaved::NoTime));
            let (Ok(cut), None) = (cut, failure) else { break };
            hasher.update(&cut.data);
            chunks.push(self.chunk(&cut.data)?);
        }
        let saved = failure.or((source.limit() > 0).then_some(Unsaved::BeingWritten)).map_or(Ok(hasher.finish()), Err);
        match &saved {
            Ok(id) if is_wanted(id)? => store.add_content(id, &chunks)?,
            _ => drop(store.execute("ROLLBACK TO content", [])?),
        }
        store.execute("RELEASE content", [])?;
        Ok(saved)
    }

    pub fn save_bytes(&mut self, bytes: &[u8]) -> Result<Result<ObjectId, Unsaved>> {
        self.save(bytes, bytes.len() as u64, None)
    }

    pub fn is_late(&self) -> bool {
        Instant::now() > self.deadline
    }

    /// Stands for content that could not be read.
    pub fn id_of(&self, description: &[u8]) -> ObjectId {
        let mut hasher = BlobHasher::new(&self.like, u64::MAX);
        hasher.update(description);
        hasher.finish()
    }

    fn chunk(&mut self, bytes: &[u8]) -> Result<i64> {
        let counted = "INSERT INTO chunks (hash, uses) VALUES (?, 1)
            ON CONFLICT (hash) DO UPDATE SET uses = uses + 1 RETURNING id, uses";
        let row = self.store.row::<(i64, i64)>(counted, [blake3::hash(bytes).as_bytes()])?;
        let (id, uses) = row.context("a chunk was not stored")?;
        if uses == 1 {
            self.store
                .execute("INSERT INTO chunk_bytes VALUES (?, ?)", params![id, self.compressor.compress(bytes)?])?;
        }
        Ok(id)
    }
}

impl Store {
    pub fn saver(&self, like: ObjectId, deadline: Instant) -> Result<Saver<'_>> {
        Ok(Saver { store: self, compressor: Compressor::new(1)?, like, deadline })
    }

    pub fn holds(&self, id: &ObjectId) -> Result<bool> {
        Ok(self.row::<(i64,)>("SELECT 1 FROM contents WHERE id = ?", [id])?.is_some())
    }

    fn add_content(&self, id: &ObjectId, chunks: &[i64]) -> Result<()> {
        let sql = "INSERT INTO contents (id, step, chunks) VALUES (?, (SELECT coalesce(max(id), 0) FROM steps), ?)";
        self.execute(sql, params![id, Json(chunks)]).map(drop)
    }

    /// Keeps a content for as long as this step.
    pub fn keep_content(&self, id: &ObjectId, step: i64) -> Result<()> {
        self.execute("UPDATE contents SET step = ?2 WHERE id = ?1 AND step < ?2", params![id, step]).map(drop)
    }

    /// Adds `by` to the number of snapshots and indexes that hold each of these contents.
    pub(super) fn pin<'i>(&self, ids: impl IntoIterator<Item = &'i ObjectId>, by: i8) -> Result<()> {
        let sql = "UPDATE contents SET pins = pins + ? WHERE id = ?";
        ids.into_iter().try_for_each(|id| self.execute(sql, params![by, id]).map(drop))
    }

    /// Fails, perhaps after writing some of it, unless the bytes are those that were saved.
    pub fn write_content(&self, id: &ObjectId, size: u64, out: &mut impl Write) -> Result<()> {
        let mut hasher = BlobHasher::new(id, size);
        self.each_chunk(id, |bytes| {
            hasher.update(bytes);
            Ok(out.write_all(bytes)?)
        })?;
        ensure!(hasher.finish() == *id, DAMAGED);
        Ok(())
    }

    /// For one whose size is not known. It fails once that turns out to be above `limit`.
    pub fn content(&self, id: &ObjectId, limit: usize) -> Result<Vec<u8>> {
        let mut content = Vec::new();
        self.each_chunk(id, |bytes| {
            ensure!(content.len() + bytes.len() <= limit, "it is too large");
            Ok(content.write_all(bytes)?)
        })?;
        ensure!(BlobHasher::id_of(id, &content) == *id, DAMAGED);
        Ok(content)
    }

    fn each_chunk(&self, id: &ObjectId, mut take: impl FnMut(&[u8]) -> Result<()>) -> Result<()> {
        let listed = self.row::<(Json<Vec<i64>>,)>("SELECT chunks FROM contents WHERE id = ?", [id])?;
        let (Json(chunks),) = listed.context("the history no longer holds that content")?;
        let mut decompressor = Decompressor::new()?;
        for chunk in chunks {
            let (bytes,): (Vec<u8>,) =
                self.row("SELECT bytes FROM chunk_bytes WHERE id = ?", [chunk])?.context(DAMAGED)?;
            take(&decompressor.decompress(&bytes, LARGEST_CHUNK).context(DAMAGED)?)?;
        }
        Ok(())
    }

    /// Drops what no step after `step` needs, and no file, index or snapshot holds now.
    pub(super) fn drop_contents_up_to(&self, step: i64) -> Result<()> {
        let unused = "DELETE FROM contents WHERE step <= ? AND pins = 0
            AND NOT EXISTS (SELECT 1 FROM files WHERE content = contents.id) RETURNING chunks";
        self.drop_contents(unused, [step])
    }

    /// Drops every content but these, and those that a snapshot or an index holds.
    pub fn keep_only_contents(&self, kept: &HashSet<&ObjectId>) -> Result<()> {
        let all = self.column::<ObjectId>("SELECT id FROM contents WHERE pins = 0", [])?;
        all.iter().filter(|id| !kept.contains(id)).try_for_each(|id| self.drop_content(id))
    }

    fn drop_content(&self, id: &ObjectId) -> Result<()> {
        self.drop_contents("DELETE FROM contents WHERE id = ? RETURNING chunks", [id])
    }

    /// Reads every chunk, and returns the contents that have one which is not as it was saved.
    pub(super) fn damaged_contents(&self) -> Result<Vec<ObjectId>> {
        let (mut decompressor, mut sound) = (Decompressor::new()?, HashSet::new());
        for (id, hash) in self.rows::<(i64, Vec<u8>)>("SELECT id, hash FROM chunks", [])? {
            let stored = self.row::<(Vec<u8>,)>("SELECT bytes FROM chunk_bytes WHERE id = ?", [id])?;
            let bytes = stored.and_then(|(bytes,)| decompressor.decompress(&bytes, LARGEST_CHUNK).ok());
            sound.extend(bytes.is_some_and(|bytes| hash == blake3::hash(&bytes).as_bytes()).then_some(id));
        }
        let all = self.rows::<(ObjectId, Json<Vec<i64>>)>("SELECT id, chunks FROM contents", [])?.into_iter();
        Ok(all.filter(|(_, Json(chunks))| chunks.iter().any(|it| !sound.contains(it))).map(|(id, _)| id).collect())
    }

    /// Drops them, so that a file which still holds one is saved anew.
    pub fn drop_damaged(&self, contents: &[ObjectId]) -> Result<()> {
        if !contents.is_empty() {
            self.erase_versions(&|_, id| contents.contains(id), Unsaved::Damaged)?;
        }
        contents.iter().try_for_each(|id| self.drop_content(id))
    }

    /// `deletion` returns the chunks of the contents that it deletes.
    fn drop_contents(&self, deletion: &str, parameters: impl rusqlite::Params) -> Result<()> {
        for chunk in
            self.rows::<(Json<Vec<i64>>,)>(deletion, parameters)?.into_iter().flat_map(|(Json(chunks),)| chunks)
        {
            self.execute("UPDATE chunks SET uses = uses - 1 WHERE id = ?", [chunk])?;
            if self.execute("DELETE FROM chunks WHERE id = ? AND uses = 0", [chunk])? > 0 {
                self.execute("DELETE FROM chunk_bytes WHERE id = ?", [chunk])?;
            }
        }
        Ok(())
    }
}
