//! Remembers that the history could not be written, so that each agent is told once and `doctor` can say why.

use std::fs;
use std::path::PathBuf;

use crate::git::Repo;
use crate::model::AgentName;

/// Empty files mark who has been told, since even a full disk has room for those.
pub struct Failure {
    /// The second serves where the git directory cannot be written.
    directories: [PathBuf; 2],
}

const CAUSE: &str = "cause";

impl Failure {
    pub fn of(repo: &Repo) -> Self {
        let name = format!("guard-history-failure-{}", hash(repo.common_dir().as_os_str().as_encoded_bytes()));
        Self { directories: [repo.shared_state_dir().join("history-failure"), std::env::temp_dir().join(name)] }
    }

    fn directory(&self) -> Option<&PathBuf> {
        self.directories.iter().find(|directory| fs::create_dir_all(directory).is_ok())
    }

    pub fn note(&self, error: &anyhow::Error) {
        // There may be no room for the cause, and the mark stands without it.
        let _ = self.directory().map(|directory| fs::write(directory.join(CAUSE), format!("{error:#}")));
    }

    /// For when the history has been written again.
    pub fn clear(&self) {
        self.directories.iter().for_each(|directory| drop(fs::remove_dir_all(directory)));
    }

    pub fn cause(&self) -> Option<String> {
        let cause = self.directories.iter().find_map(|directory| fs::read_to_string(directory.join(CAUSE)).ok())?;
        Some(if cause.is_empty() { "the disk may be full".to_owned() } else { cause })
    }

    /// The cause, the first time that it is asked for on behalf of this agent.
    pub fn news_for(&self, agent: &AgentName) -> Option<String> {
        let cause = self.cause()?;
        let mark = self.directory()?.join(hash(agent.as_str().as_bytes()));
        let is_told = fs::File::create_new(mark).is_err_and(|error| error.kind() == std::io::ErrorKind::AlreadyExists);
        (!is_told).then_some(cause)
    }
}

fn hash(bytes: &[u8]) -> String {
    blake3::hash(bytes).to_hex()[..16].to_owned()
}
