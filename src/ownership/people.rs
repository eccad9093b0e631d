//! What one clone's git configuration allows a person: a caller with no agent name or host marker.

use anyhow::{Result, bail};

use crate::git::Repo;
use crate::model::text;

/// How the commit check treats what a person did not name.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum People {
    /// Sweeps pass in silence, and deletions, reverts and stray files only warn.
    Warn,
    /// As it treats an agent's. This is the default.
    Refuse,
}

impl People {
    pub const KEY: &str = "guard.people";
    pub const ALL: [Self; 2] = [Self::Warn, Self::Refuse];

    pub fn name(self) -> &'static str {
        match self {
            Self::Warn => "warn",
            Self::Refuse => "refuse",
        }
    }

    pub fn named(name: &[u8]) -> Option<Self> {
        Self::ALL.into_iter().find(|people| name.eq_ignore_ascii_case(people.name().as_bytes()))
    }

    pub fn of(repo: &Repo) -> Result<Self> {
        let Some(value) = repo.config_text(Self::KEY)? else { return Ok(Self::Refuse) };
        let Some(people) = Self::named(&value) else {
            bail!(
                "git's setting {} is `{}`, and must be `warn` or `refuse`; set it with `guard init --people warn`",
                Self::KEY,
                text::printable(&value)
            );
        };
        Ok(people)
    }
}
