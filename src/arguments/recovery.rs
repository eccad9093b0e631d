//! The arguments of the subcommands that write stored files back, or erase them.

use std::path::PathBuf;

use clap::Args;

#[derive(Args, Default)]
#[command(after_help = "\
Examples:
  guard restore --from k7 notes.txt          Write a file back as it was just before step k7
  guard restore --from 1a2b3c4               Write back every file of a snapshot
  guard restore --from HEAD src/a.rs         Discard an edit, keeping it in a snapshot
  guard restore --from 1a2b3c4 --staged      Write back what was staged then")]
pub struct Restore {
    /// A step from `guard history`, a snapshot from `guard snapshot --list`, or any commit
    #[arg(long, value_name = "STEP|SNAPSHOT|REV")]
    pub from: String,
    /// The files or directories to write back [default: those of the step, or the whole working tree]
    #[arg(value_name = "PATH")]
    pub paths: Vec<PathBuf>,
    /// Write what the index held then, in place of what was on disk
    #[arg(long)]
    pub staged: bool,
    /// Say what would be written, and change nothing
    #[arg(long)]
    pub dry_run: bool,
}

#[derive(Args, Default)]
#[command(after_help = "\
Examples:
  guard forget .env         Erase every version of a file that guard has kept
  guard forget --all        Erase the history, the snapshots, the log and runs' output")]
pub struct Forget {
    /// Files or directories, which need not exist any more
    #[arg(value_name = "PATH", required_unless_present = "all", conflicts_with = "all")]
    pub paths: Vec<PathBuf>,
    /// Everything that guard has recorded in this repository
    #[arg(long)]
    pub all: bool,
    /// Say what would be erased, and change nothing
    #[arg(long)]
    pub dry_run: bool,
}
