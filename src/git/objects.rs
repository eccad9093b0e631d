//! Reads objects through git2, or through one `git cat-file` where git2 cannot or, in a partial clone, has none.

use std::fs;

use anyhow::{Context, Result};

use super::Repo;
use super::batch::Batch;
use crate::model::ObjectId;

impl Repo {
    pub fn blob(&self, id: &ObjectId) -> Result<Vec<u8>> {
        self.object(id)
    }

    pub fn blob_size(&self, id: &ObjectId) -> Result<usize> {
        self.look_up(id, |odb, oid| Ok(odb.read_header(oid)?.0), |batch| batch.ask("info", id))
    }

    /// For what only history can tell. A partial clone that cannot fetch it has no more history than a shallow one.
    pub fn unless_unfetched<T>(&self, read: Result<T>) -> Result<Option<T>> {
        let is_promise = |file: fs::DirEntry| file.path().extension().is_some_and(|extension| extension == "promisor");
        match read {
            Err(_) if fs::read_dir(self.common_dir().join("objects/pack"))?.flatten().any(is_promise) => Ok(None),
            other => other.map(Some),
        }
    }

    pub(super) fn object(&self, id: &ObjectId) -> Result<Vec<u8>> {
        self.look_up(id, |odb, oid| Ok(odb.read(oid)?.data().to_vec()), |batch| batch.read(id))
    }

    fn look_up<T>(
        &self,
        id: &ObjectId,
        by_library: impl FnOnce(git2::Odb, git2::Oid) -> Result<T, git2::Error>,
        by_git: impl FnOnce(&mut Batch) -> Result<T>,
    ) -> Result<T> {
        if let Some(Ok(found)) = self.library.as_ref().map(|library| by_library(library.odb()?, id.as_str().parse()?)) {
            return Ok(found);
        }
        let mut slot = self.kept.cat_file.borrow_mut();
        let mut batch = slot.take().map_or_else(|| Batch::start(self.git(["cat-file", "--batch-command"])), Ok)?;
        // After a failure git may have ended, so the next request starts another.
        let found = by_git(&mut batch).with_context(|| format!("cannot read object {id}"))?;
        *slot = Some(batch);
        Ok(found)
    }
}
