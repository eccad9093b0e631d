//! Reads objects through git2, or through one `git cat-file` where git2 cannot or, in a partial clone, has none.

use std::io::{BufRead, BufReader, Read, Write};
use std::process::{Child, ChildStdout};

use anyhow::{Context, Result};

use super::Repo;
use crate::model::ObjectId;

pub(super) struct Batch {
    child: Child,
    answers: BufReader<ChildStdout>,
}

impl Batch {
    fn start(repo: &Repo) -> Result<Self> {
        let mut child = repo.git(["cat-file", "--batch-command"]).input([]).start()?.child;
        let answers = BufReader::new(child.stdout.take().context("git cat-file has no output")?);
        Ok(Self { child, answers })
    }

    /// Sends one request, and returns the size from the answer's header.
    fn ask(&mut self, request: &str, id: &ObjectId) -> Result<usize> {
        let requests = self.child.stdin.as_mut().context("git cat-file has no input")?;
        requests.write_all(format!("{request} {id}\n").as_bytes())?;
        let mut header = String::new();
        self.answers.read_line(&mut header)?;
        header.split_whitespace().nth(2).and_then(|size| size.parse().ok()).context("it is missing or corrupt")
    }

    fn read(&mut self, id: &ObjectId) -> Result<Vec<u8>> {
        let mut content = vec![0; self.ask("contents", id)? + 1];
        self.answers.read_exact(&mut content)?;
        content.pop();
        Ok(content)
    }
}

impl Drop for Batch {
    fn drop(&mut self) {
        // Waiting closes the requests, which ends it.
        let _ = self.child.wait();
    }
}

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
        let batch = match slot.take() {
            Some(batch) => batch,
            None => Batch::start(self)?,
        };
        by_git(slot.insert(batch)).with_context(|| format!("cannot read object {id}"))
    }
}
