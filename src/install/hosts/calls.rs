//! When each host last called guard in a repository: the modification time of an empty file.

use std::fs::{self, File};
use std::path::PathBuf;

use jiff::Timestamp;

use crate::git::Repo;
use crate::hosts::Host;

fn directory(repo: &Repo) -> PathBuf {
    repo.shared_state_dir().join("last-called")
}

pub fn last_call(repo: &Repo, host: &Host) -> Option<Timestamp> {
    directory(repo).join(host.name).metadata().ok()?.modified().ok()?.try_into().ok()
}

pub fn forget(repo: &Repo) {
    // A time that stays is only out of date.
    let _ = fs::remove_dir_all(directory(repo));
}

/// Only `doctor` reads it, so it is not worth failing for.
pub fn note_call(repo: &Repo, host: &Host) {
    let touch = || File::create(directory(repo).join(host.name));
    let _ = touch().or_else(|_| fs::create_dir_all(directory(repo)).and_then(|()| touch()));
}
