//! Makes files aside, from wherever their bytes are, and then moves them into the working tree. Undo, restore and
//! unstage all write through this.

use std::collections::{BTreeMap, HashMap};
use std::fs::{self, File, Permissions};
use std::io::Write;
use std::os::unix::fs::{OpenOptionsExt, PermissionsExt, symlink};
use std::path::PathBuf;

use anyhow::{Context, Result, bail};
use bstr::ByteSlice;
use tempfile::TempDir;

use super::{Skip, Written};
use crate::git::Repo;
use crate::history::placing;
use crate::history::records::{Place, PrivateDirectories, Version};
use crate::history::stamp::Stamp;
use crate::history::store::Store;
use crate::model::{Entry, Mode, ObjectId, RepoPath};
use crate::platform::files::are_alike;

pub enum Content<'a> {
    Bytes(Vec<u8>),
    /// With its size.
    InHistory(&'a Store, ObjectId, u64),
    /// Exactly the blob's bytes.
    Blob(ObjectId),
    /// The blob, converted as a checkout would.
    CheckedOut(ObjectId),
}

/// What a path is to hold.
pub struct Draft<'a> {
    pub content: Content<'a>,
    pub mode: Mode,
    /// Without them, it gets those of the file that it replaces.
    pub permissions: Option<u32>,
    pub directories: PrivateDirectories,
    /// The symlink through which it was reached.
    pub link: Option<RepoPath>,
}

impl<'a> Draft<'a> {
    pub fn new(content: Content<'a>, mode: Mode) -> Self {
        Self { content, mode, permissions: None, directories: PrivateDirectories::default(), link: None }
    }

    /// With the mode, permissions and place of this version.
    pub fn like(content: Content<'a>, version: &Version) -> Self {
        let mut draft = Self::new(content, version.mode);
        if let Place::Store { permissions, directories, link, .. } = version.place.clone() {
            (draft.permissions, draft.directories, draft.link) = (Some(permissions), directories, link);
        }
        draft
    }

    /// One that only git holds is converted as a checkout would.
    pub(in crate::history) fn of(store: &'a Store, version: &Version) -> Self {
        match version.stored() {
            Some((id, size)) => Self::like(Content::InHistory(store, id.clone(), size), version),
            None => Self::like(Content::CheckedOut(version.id.clone()), version),
        }
    }

    pub fn checked_out(entry: &Entry) -> Self {
        Self::new(Content::CheckedOut(entry.id.clone()), entry.mode)
    }
}

pub struct Drafts<'a> {
    repo: &'a Repo,
    workspace: TempDir,
    files: BTreeMap<RepoPath, Draft<'a>>,
    /// Why git could not check a file out.
    failures: HashMap<RepoPath, String>,
}

impl<'a> Drafts<'a> {
    /// Has git check out its own files at once, under the attributes of `commit`.
    pub fn new(repo: &'a Repo, files: BTreeMap<RepoPath, Draft<'a>>, commit: Option<&ObjectId>) -> Result<Self> {
        let (workspace, mut entries, mut failures) = (repo.workspace()?, BTreeMap::new(), HashMap::new());
        for (path, Draft { content, mode, .. }) in &files {
            let Content::CheckedOut(id) = content else { continue };
            if *mode == Mode::Gitlink || repo.has_object(id)? {
                entries.insert(path, Entry { mode: *mode, id: id.clone() });
            } else {
                failures.insert(path.clone(), "git no longer has the commit that held it".to_owned());
            }
        }
        failures.extend(repo.check_out(&entries, commit, workspace.path())?);
        Ok(Self { repo, workspace, files, failures })
    }

    /// Whether the file on disk is already what it is to be.
    pub fn is_in_place(&self, path: &RepoPath) -> Result<bool> {
        Ok(are_alike(&self.make(path)?, &self.repo.on_disk(path)))
    }

    /// `saved` is the file that was there when it was saved.
    pub fn put(&self, path: &RepoPath, saved: Option<&Stamp>) -> Result<()> {
        let Draft { directories, link, .. } = &self.files[path];
        placing::put(self.repo, &self.make(path)?, path, saved, directories, link.as_ref())
    }

    /// Puts in place the drafts of these paths and deletes the others, each only if it still has its stamp. `progress`
    /// is told how many are done.
    pub fn place(&self, saved: BTreeMap<RepoPath, Option<Stamp>>, progress: impl Fn(usize)) -> Written {
        // Deletions come first, since a file may be in a directory's way, or the other way round.
        let (files, deletions): (Vec<_>, Vec<_>) =
            saved.into_iter().partition(|(path, _)| self.files.contains_key(path));
        let mut written = Written::default();
        for (done, (path, stamp)) in deletions.into_iter().chain(files).enumerate() {
            progress(done);
            let placed = if self.files.contains_key(&path) {
                self.put(&path, stamp.as_ref())
            } else {
                placing::remove(self.repo, &path, stamp.as_ref())
            };
            match placed {
                Ok(()) => written.paths.push(path),
                Err(error) => written.skipped.push(Skip::failure(&path, format!("{error:#}"))),
            }
        }
        written.paths.sort();
        written
    }

    /// Makes them all, and returns the directory below which they lie.
    pub fn make_all(&self) -> Result<PathBuf> {
        for path in self.files.keys() {
            self.make(path).with_context(|| format!("cannot write {path}"))?;
        }
        Ok(self.workspace.path().join("files"))
    }

    fn make(&self, path: &RepoPath) -> Result<PathBuf> {
        let Draft { content, mode, permissions, .. } = &self.files[path];
        let draft = self.workspace.path().join("files").join(path.as_path());
        if let Some(why) = self.failures.get(path) {
            bail!("{why}");
        } else if draft.symlink_metadata().is_err() {
            fs::create_dir_all(draft.parent().context("a draft has no directory")?)?;
            let write = |mut out: &mut dyn Write| match content {
                Content::Bytes(bytes) => Ok(out.write_all(bytes)?),
                Content::InHistory(store, id, size) => store.write_content(id, *size, &mut out),
                Content::Blob(id) => Ok(out.write_all(&self.repo.blob(id)?)?),
                Content::CheckedOut(_) => bail!("git did not check it out"),
            };
            if *mode == Mode::Symlink {
                let mut target = Vec::new();
                write(&mut target)?;
                symlink(target.to_path()?, &draft)?;
            } else {
                // Half a file must never be taken for the draft.
                let part = self.workspace.path().join(blake3::hash(path.as_bytes()).to_hex().as_str());
                let bits = if *mode == Mode::Executable { 0o777 } else { 0o666 };
                write(&mut File::options().write(true).create(true).truncate(true).mode(bits).open(&part)?)?;
                fs::rename(part, &draft)?;
            }
        }
        let kept = || placing::permissions_in_place_of(&self.repo.on_disk(path), *mode);
        if let Some(bits) = permissions.or_else(kept).filter(|_| mode.is_file()) {
            fs::set_permissions(&draft, Permissions::from_mode(bits & 0o777))?;
        }
        Ok(draft)
    }
}
