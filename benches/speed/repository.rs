//! Generated repositories in a sealed environment.

use std::fs;
use std::io::{BufWriter, Write};
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use tempfile::TempDir;

const HISTORY: usize = 30;
const DISTINCT_CONTENTS: usize = 1000;
const POLICY: &str = "[[protect]]\npaths = [\"legal/\", \"/LICENSE\"]\n";
const GIT_CONFIG: &str =
    "[user]\nname = Bench\nemail = bench@example.com\n[gc]\nauto = 0\n[maintenance]\nauto = false\n";

pub struct Repository {
    home: TempDir,
    pub root: PathBuf,
}

/// The path of the file with this number: 50 files to a directory, and 50 directories to a package.
pub fn file(number: usize) -> String {
    format!("package{}/module{}/file{number}.rs", number / 2500, number / 50 % 50)
}

impl Repository {
    /// `files` tracked files of 60 lines, a policy and 30 commits on `main`, checked out.
    pub fn checked_out(files: usize) -> Self {
        let repository = Self::index_only(files);
        // Git rereads files that are as new as the index, which no real working tree has many of.
        repository.sh("git reset -q --hard && sleep 1 && git update-index -q --refresh --force-write-index");
        repository
    }

    /// Like [`checked_out`](Self::checked_out), with only the policy on disk.
    pub fn index_only(files: usize) -> Self {
        let home = TempDir::new().unwrap();
        let root = home.path().join("repo");
        fs::create_dir(&root).unwrap();
        fs::write(home.path().join(".gitconfig"), GIT_CONFIG).unwrap();
        let repository = Self { home, root };
        repository.sh("git init -q -b main");
        let mut import = repository.command("git", &["fast-import", "--quiet"]).stdin(Stdio::piped()).spawn().unwrap();
        write_history(&mut BufWriter::new(import.stdin.take().unwrap()), files).unwrap();
        assert!(import.wait().unwrap().success());
        // Packed as a clone is. An import leaves the newest trees at the end of long delta chains.
        repository.sh("git repack -adfq && git read-tree HEAD && git checkout-index -u guard.toml");
        repository
    }

    /// A program at the root, with the guard under test first on `PATH`.
    pub fn command(&self, program: &str, args: &[&str]) -> Command {
        let bin = Path::new(env!("CARGO_BIN_EXE_guard")).parent().unwrap();
        let path = std::env::join_paths(
            [bin.to_owned()].into_iter().chain(std::env::split_paths(&std::env::var_os("PATH").unwrap())),
        );
        let path = path.unwrap();
        // Found here, so that no contender is timed searching `PATH` or forking for it.
        let found = std::env::split_paths(&path).map(|bin| bin.join(program)).find(|candidate| candidate.is_file());
        let mut command = Command::new(found.unwrap());
        command.args(args).current_dir(&self.root).env_clear().stdin(Stdio::null());
        command.env("PATH", path).env("HOME", self.home.path()).env("GIT_CONFIG_NOSYSTEM", "1");
        command
    }

    /// Runs a script that must succeed, and returns its trimmed output.
    pub fn sh(&self, script: &str) -> String {
        let output = self.command("sh", &["-ec", script]).output().unwrap();
        assert!(output.status.success(), "`{script}` said: {}", String::from_utf8_lossy(&output.stderr));
        String::from_utf8_lossy(&output.stdout).trim().to_owned()
    }
}

fn write_history(out: &mut impl Write, files: usize) -> std::io::Result<()> {
    let data = |text: &str| format!("data {}\n{text}\n", text.len());
    let content =
        |seed: usize| (0..60).map(|line| format!("let value_{line} = {seed};\n")).collect::<Vec<_>>().concat();
    let commit = |number: usize| {
        format!(
            "commit refs/heads/main\ncommitter Bench <bench@example.com> {} +0000\n{}",
            1_700_000_000 + number,
            data("Change")
        )
    };
    for mark in 1..=DISTINCT_CONTENTS {
        write!(out, "blob\nmark :{mark}\n{}", data(&content(mark)))?;
    }
    write!(out, "{}M 100644 inline guard.toml\n{}", commit(0), data(POLICY))?;
    for number in 0..files {
        writeln!(out, "M 100644 :{} {}", number % DISTINCT_CONTENTS + 1, file(number))?;
    }
    for number in 1..HISTORY {
        let edited = file(number * 7919 % files);
        write!(out, "{}M 100644 inline {edited}\n{}", commit(number), data(&content(DISTINCT_CONTENTS + number)))?;
    }
    out.flush()
}
