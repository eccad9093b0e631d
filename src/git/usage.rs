//! The space that objects take.

use anyhow::Result;
use bstr::ByteSlice;

use super::Repo;

impl Repo {
    /// The bytes on disk of the objects that refs below `prefix` reach, and no other ref or index does.
    #[allow(dead_code)]
    pub fn bytes_kept_only_by(&self, prefix: &str) -> Result<u64> {
        let (own, excluded) = (format!("--glob={prefix}*"), format!("--exclude={prefix}*"));
        let commits = self.git(["rev-list", "--boundary", &own, "--not", &excluded, "--all"]).output()?;
        if commits.is_empty() {
            return Ok(0);
        }
        // `--not` would still count content that was committed later, so two walks are compared. Neither need go
        // below the oldest commit on which those refs stand.
        let oldest = commits.lines().rev().find_map(|line| line.strip_prefix(b"-"));
        let limit: Vec<_> =
            oldest.into_iter().flat_map(|id| ["", "^{tree}"].map(|part| format!("^{}{part}", id.as_bstr()))).collect();
        let usage = |refs: &[&str]| {
            let walk = self.git(["rev-list", "--disk-usage", "--objects", "--missing=allow-any", "--indexed-objects"]);
            anyhow::Ok(walk.args(refs).args(&limit).line()?.to_str()?.parse::<u64>()?)
        };
        Ok(usage(&["--all"])?.saturating_sub(usage(&[&excluded, "--all"])?))
    }
}
