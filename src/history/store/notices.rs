//! The notices that wait for each agent, and the subjects of those that it has had.

use anyhow::Result;
use rusqlite::params;

use super::{Json, Store};
use crate::history::records::Notice;
use crate::model::AgentName;

impl Store {
    /// False if the agent has had this one.
    pub fn leave_notice(&self, agent: &AgentName, notice: &Notice) -> Result<bool> {
        // Only the latest switch is true, even if it leads back to a branch that the agent has heard of.
        let conflict = if matches!(notice, Notice::Switched { .. }) { "REPLACE" } else { "IGNORE" };
        let sql = &format!("INSERT OR {conflict} INTO notices VALUES (?, ?, ?)");
        Ok(self.execute(sql, params![agent, notice.subject(), Json(notice)])? > 0)
    }

    pub fn has_had(&self, agent: &AgentName, notice: &Notice) -> Result<bool> {
        let sql = "SELECT 1 FROM notices WHERE agent = ? AND subject = ?";
        Ok(self.row::<(i64,)>(sql, params![agent, notice.subject()])?.is_some())
    }

    pub fn waiting_notices(&self, agent: &AgentName) -> Result<Vec<Notice>> {
        let rows = self.column("SELECT record FROM notices WHERE agent = ? AND record NOT NULL", [agent])?;
        Ok(rows.into_iter().map(|Json(notice)| notice).collect())
    }

    /// As if it had never been left, so that it can come again.
    pub fn withdraw_notice(&self, agent: &AgentName, notice: &Notice) -> Result<()> {
        self.execute("DELETE FROM notices WHERE agent = ? AND subject = ?", params![agent, notice.subject()]).map(drop)
    }

    pub fn mark_told(&self, agent: &AgentName) -> Result<()> {
        self.execute("UPDATE notices SET record = NULL WHERE agent = ? AND record NOT NULL", [agent]).map(drop)
    }
}
