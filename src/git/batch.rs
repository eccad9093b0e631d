//! One `git cat-file` or `git check-ignore` that answers many requests.

use std::io::{BufRead, BufReader, Read, Write};
use std::process::{Child, ChildStdout};

use anyhow::{Context, Result};

use super::Git;
use crate::model::ObjectId;

pub(super) struct Batch {
    child: Child,
    answers: BufReader<ChildStdout>,
}

impl Batch {
    pub fn start(git: Git) -> Result<Self> {
        let mut child = git.env("GIT_FLUSH", "1").input([]).start()?.child;
        let answers = BufReader::new(child.stdout.take().context("git has no output")?);
        Ok(Self { child, answers })
    }

    pub fn send(&mut self, request: &[u8]) -> Result<()> {
        Ok(self.child.stdin.as_mut().context("git has no input")?.write_all(request)?)
    }

    /// The next of the answer's fields, each of which ends in a zero byte.
    pub fn field(&mut self) -> Result<Vec<u8>> {
        let mut field = Vec::new();
        self.answers.read_until(0, &mut field)?;
        field.pop_if(|last| *last == 0).context("git gave no answer")?;
        Ok(field)
    }

    /// Sends one request, and returns the size from the answer's header.
    pub fn ask(&mut self, request: &str, id: &ObjectId) -> Result<usize> {
        self.send(format!("{request} {id}\n").as_bytes())?;
        let mut header = String::new();
        self.answers.read_line(&mut header)?;
        header.split_whitespace().nth(2).and_then(|size| size.parse().ok()).context("it is missing or corrupt")
    }

    pub fn read(&mut self, id: &ObjectId) -> Result<Vec<u8>> {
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
