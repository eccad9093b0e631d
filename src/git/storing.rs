//! Writes guard's own objects. No identity, signing setting or hook has a say in them.

use std::collections::BTreeMap;
use std::fs;
use std::path::Path;

use anyhow::Result;
use bstr::ByteSlice;
use jiff::Timestamp;

use super::replay::ScratchObjects;
use super::{Conversion, Git, Repo, ScratchIndex};
use crate::model::{Entry, Mode, ObjectId, RepoPath};

const IDENTITY: &str = "guard <guard@localhost>";

/// Where new objects go.
#[derive(Clone, Copy)]
pub enum Objects {
    Repository,
    /// Where only this process sees them, and only while it lives.
    Private,
}

/// What a commit holds otherwise than its parent.
pub struct NewCommit<'a> {
    pub parent: Option<&'a ObjectId>,
    /// `None` takes a path out.
    pub entries: BTreeMap<RepoPath, Option<Entry>>,
    /// Each lies below `directory`, and is stored as `git add` would store it.
    pub files: BTreeMap<RepoPath, Mode>,
    pub directory: &'a Path,
    pub time: Timestamp,
    pub message: String,
}

impl Repo {
    pub fn store_blob(&self, content: Vec<u8>) -> Result<ObjectId> {
        self.store_blob_in(Objects::Repository, content)
    }

    pub fn store_blob_in(&self, objects: Objects, content: Vec<u8>) -> Result<ObjectId> {
        ObjectId::parse(self.hash_object(objects)?.arg("--stdin").input(content).line()?)
    }

    pub fn store_commit(&self, objects: Objects, commit: NewCommit) -> Result<ObjectId> {
        let NewCommit { parent, mut entries, files, directory, time, message } = commit;
        let (workspace, paths): (_, Vec<_>) = (self.workspace()?, files.keys().collect());
        let mut plain = Vec::new();
        for (path, conversion) in paths.iter().zip(self.conversions(&paths)?) {
            if matches!(conversion, Conversion::Other { filter: Some(_) }) && files[*path].is_file() {
                // A filter may be a script of the project's, so it has to run at the real root.
                let git = self.hash_object(objects)?.arg("--path").arg(path.as_path());
                let id = ObjectId::parse(git.arg(directory.join(path.as_path())).line()?)?;
                entries.insert((*path).clone(), Some(Entry { mode: files[*path], id }));
            } else {
                plain.push(*path);
            }
        }
        let index = ScratchIndex::empty(self, workspace.path().join("index")).storing_in(self.directory_of(objects)?);
        if let Some(parent) = parent {
            index.git(["read-tree", "--no-sparse-checkout", parent.as_str()]).output()?;
        }
        index.set(entries.iter().map(|(path, entry)| (path, entry.as_ref())))?;
        fs::create_dir_all(directory)?;
        let index = index.of_files_in(directory);
        index.add(plain)?;
        let tree = index.tree()?;

        let parent = parent.map(|parent| format!("parent {parent}\n")).unwrap_or_default();
        let signature = format!("{IDENTITY} {} +0000", time.as_second());
        let object = format!("tree {tree}\n{parent}author {signature}\ncommitter {signature}\n\n{message}\n");
        let git = self.hash_object(objects)?.args(["-t", "commit", "--stdin"]);
        ObjectId::parse(git.input(object).line()?)
    }

    fn hash_object(&self, objects: Objects) -> Result<Git> {
        let git = self.git(["hash-object", "-w"]);
        Ok(self
            .directory_of(objects)?
            .into_iter()
            .fold(git, |git, directory| git.env("GIT_OBJECT_DIRECTORY", directory)))
    }

    /// `None` for the repository's own.
    fn directory_of(&self, objects: Objects) -> Result<Option<&Path>> {
        if let Objects::Repository = objects {
            return Ok(None);
        } else if let Some(private) = self.kept.private_objects.get() {
            return Ok(Some(private.path()));
        }
        let private = ScratchObjects::within(self, self.workspace()?)?;
        if let Some((library, path)) = self.library.as_ref().zip(private.path().to_str()) {
            library.odb()?.add_disk_alternate(path)?;
        }
        // One that is running does not know of them.
        self.kept.cat_file.take();
        Ok(Some(self.kept.private_objects.get_or_init(|| private).path()))
    }

    /// The message of a commit that guard made. `None` for any other.
    pub fn own_commit(&self, id: &ObjectId) -> Result<Option<Vec<u8>>> {
        let object = self.object(id)?;
        let (header, message) = object.split_once_str("\n\n").unwrap_or((&object, b""));
        Ok(header.contains_str(format!("\ncommitter {IDENTITY} ")).then(|| message.to_vec()))
    }

    pub fn delete_refs(&self, names: &[String]) -> Result<()> {
        let patience = ["-c", "core.filesRefLockTimeout=5000", "-c", "reftable.lockTimeout=5000"];
        let git = self.git_without_hooks(patience).args(["update-ref", "--stdin"]).outliving_guard();
        let deletions: Vec<_> = names.iter().map(|name| format!("delete {name}\n")).collect();
        git.input(format!("start\n{}commit\n", deletions.concat())).output().map(drop)
    }
}
