//! Writes guard's own objects and refs. No identity, signing setting or hook has a say in them.

use std::fmt::Write;
use std::os::unix::ffi::OsStrExt;
use std::path::PathBuf;

use anyhow::{Result, ensure};
use bstr::ByteSlice;
use jiff::Timestamp;

use super::Repo;
use crate::model::{ObjectId, text};

const IDENTITY: &str = "guard <guard@localhost>";

/// A commit that guard made.
pub struct OwnCommit {
    pub id: ObjectId,
    pub message: Vec<u8>,
}

impl Repo {
    pub fn store_blob(&self, content: Vec<u8>) -> Result<ObjectId> {
        self.store("blob", content)
    }

    /// Stores each file's bytes as they are.
    pub fn store_files(&self, files: &[PathBuf]) -> Result<Vec<ObjectId>> {
        if files.is_empty() {
            return Ok(Vec::new());
        }
        let lines: String = files.iter().map(|file| text::git_quoted(file.as_os_str().as_bytes()) + "\n").collect();
        let ids = self.git(["hash-object", "-w", "--no-filters", "--stdin-paths"]).input(lines).output()?;
        ensure!(ids.lines().count() == files.len(), "git stored only some of the files");
        ids.lines().map(ObjectId::parse).collect()
    }

    pub fn store_empty_tree(&self) -> Result<ObjectId> {
        self.store("tree", Vec::new())
    }

    pub fn store_commit(
        &self,
        tree: &ObjectId,
        parents: &[ObjectId],
        time: Timestamp,
        message: &str,
    ) -> Result<ObjectId> {
        let mut object = format!("tree {tree}\n");
        for parent in parents {
            writeln!(object, "parent {parent}")?;
        }
        let signature = format!("{IDENTITY} {} +0000", time.as_second());
        writeln!(object, "author {signature}\ncommitter {signature}\n\n{message}")?;
        self.store("commit", object.into())
    }

    fn store(&self, kind: &str, content: Vec<u8>) -> Result<ObjectId> {
        ObjectId::parse(self.git(["hash-object", "-w", "-t", kind, "--stdin"]).input(content).line()?)
    }

    /// `None` for a commit that [`store_commit`](Self::store_commit) did not make.
    pub fn own_commit(&self, id: &ObjectId) -> Result<Option<OwnCommit>> {
        let object = self.object(id)?;
        let (header, message) = object.split_once_str("\n\n").unwrap_or((&object, b""));
        let is_own = header.contains_str(format!("\ncommitter {IDENTITY} "));
        Ok(is_own.then(|| OwnCommit { id: id.clone(), message: message.to_vec() }))
    }

    /// What the refs below `prefix` point at, whether or not those objects can be read.
    pub fn ref_targets(&self, prefix: &str) -> Result<Vec<ObjectId>> {
        self.git(["for-each-ref", "--format=%(objectname)", prefix]).output()?.lines().map(ObjectId::parse).collect()
    }

    pub fn set_ref(&self, name: &str, id: &ObjectId) -> Result<()> {
        self.change_refs(&format!("update {name} {id}\n"))
    }

    pub fn delete_refs(&self, names: impl IntoIterator<Item = String>) -> Result<()> {
        self.change_refs(&names.into_iter().flat_map(|name| ["delete ".into(), name, "\n".into()]).collect::<String>())
    }

    fn change_refs(&self, instructions: &str) -> Result<()> {
        let patience = ["-c", "core.filesRefLockTimeout=5000", "-c", "reftable.lockTimeout=5000"];
        let git = self.git_without_hooks(patience).args(["update-ref", "--stdin"]).outliving_guard();
        git.input(format!("start\n{instructions}commit\n")).output().map(drop)
    }
}
