//! Commits under guard's hooks, and agents that share a worktree.

mod access;
mod carried;
mod claims;
mod commit;
mod conflicts;
mod foresight;
mod hunks;
mod journal;
mod last_check;
mod own_work;
mod people;
mod state;
mod status;
mod unseen;
mod worktrees;

use crate::sandbox::Sandbox;

impl Sandbox {
    /// Like [`Sandbox::with_policy`], after `guard init`.
    pub fn guarded(extra_policy: &str) -> Self {
        let repo = Self::with_policy(extra_policy);
        repo.sh("guard init");
        repo
    }

    /// Installs a hook of the repository's own. Call it before `guard init`.
    pub fn hook(&self, name: &str, script: &str) {
        self.write(&format!(".git/hooks/{name}"), format!("#!/bin/sh\n{script}\n"));
        self.sh(&format!("chmod +x .git/hooks/{name}"));
    }
}
