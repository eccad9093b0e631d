//! Reads objects through git2, or through one `git cat-file` where git2 cannot or, in a partial clone, has none.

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
        let mut slot = self.batch.borrow_mut();
        let batch = slot.take().map_or_else(|| Batch::start(self.git(["cat-file", "--batch-command"])), Ok)?;
        by_git(slot.insert(batch)).with_context(|| format!("cannot read object {id}"))
    }
}
