use std::path::PathBuf;

use anyhow::Result;
use serde_json::json;

use super::snapshot::description;
use super::{Context, Report, style};
use crate::git::Repo;
use crate::history::snapshot::{self, Restored};
use crate::model::{RepoPath, group_by_directory, text};

const PATH_LINES: usize = 10;

const EXAMPLES: &str = "\
Examples:
  guard restore --from 1a2b3c4               Write back every file of a snapshot
  guard restore --from HEAD src/a.rs         Discard an edit, keeping it in a snapshot
  guard restore --from 1a2b3c4^2 src/a.rs    Write back what was staged then";

#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    /// A snapshot from `guard snapshot --list`, or any commit
    #[arg(long, value_name = "SNAPSHOT|REV")]
    from: String,
    /// The files or directories to write back [default: the whole working tree]
    #[arg(value_name = "PATH")]
    paths: Vec<PathBuf>,
}

impl Args {
    pub fn run(self, context: &Context) -> Result<Report> {
        let repo = Repo::current()?;
        let source = snapshot::resolve(&repo, &self.from)?;
        let paths = if self.paths.is_empty() { vec![RepoPath::default()] } else { repo.path_arguments(&self.paths)? };
        let description = description(context, format!("before restoring from {}", source.commit.short()));
        let restored = snapshot::restore(&repo, &source, &paths, &description)?;
        let skipped: Vec<_> = restored.skipped.iter().map(|(path, why)| json!({"path": path, "reason": why})).collect();
        Ok(Report::passed_if(skipped.is_empty())
            .field("from", &source.commit)
            .field("snapshot", &restored.undo.id)
            .field("restored", &restored.written)
            .field("skipped", skipped)
            .out(summary(&restored, source.commit.short()))
            .err(complaint(&restored)))
    }
}

fn summary(Restored { undo, written, skipped }: &Restored, from: &str) -> String {
    if written.is_empty() {
        return if skipped.is_empty() {
            format!("Nothing to restore: the files are as in {from}.")
        } else {
            String::new()
        };
    }
    let mut lines = vec![format!("Restored {} from {from}:", text::count(written.len(), "file"))];
    lines.extend(group_by_directory(written, PATH_LINES).iter().map(|line| format!("    {line}")));
    lines.push(format!("What was there before is in snapshot {}.", undo.id.short()));
    lines.join("\n")
}

fn complaint(Restored { skipped, .. }: &Restored) -> String {
    if skipped.is_empty() {
        return String::new();
    }
    let mut lines = vec![style::bad(format!("guard: did not restore {}", text::count(skipped.len(), "file")))];
    lines.extend(skipped.iter().take(PATH_LINES).map(|(path, why)| format!("    {path}: {}", text::printable(why))));
    if skipped.len() > PATH_LINES {
        lines.push(format!("    and {} more", skipped.len() - PATH_LINES));
    }
    lines.join("\n")
}
