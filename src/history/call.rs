//! One tool call, and whether it names a file or explains a change to one.

use std::collections::BTreeMap;

use bstr::ByteSlice;
use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use crate::model::{AgentName, RepoPath};

#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub struct Call {
    /// The same at both of its events.
    pub key: String,
    pub agent: AgentName,
    /// The shell line, or what to call a file tool's work.
    pub command: String,
    pub kind: CallKind,
    /// Files and directories that it is seen to destroy or write, which are recorded even if ignored.
    pub endangered: Vec<RepoPath>,
    /// The scripts that it runs and the patches that it applies.
    #[serde(default)]
    pub scripts: Vec<RepoPath>,
    pub started: Timestamp,
}

#[derive(Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum CallKind {
    Shell {
        applies_stash: bool,
    },
    Files(BTreeMap<RepoPath, Expected>),
    /// A `guard run`, for as long as its process lives.
    Run,
}

/// What a file tool's input says that a path will hold.
#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Expected {
    Anything,
    Nothing,
    Lines(Lines),
}

/// A digest of the lines of a text, in any order, so that a patch can be applied to it without the text. Hosts
/// mend line endings, blank lines and byte-order marks as they write, so those do not count.
#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
pub struct Lines(u64);

impl Lines {
    pub fn of(text: &[u8]) -> Self {
        let lines = text.lines().map(|line| line.strip_prefix("\u{feff}".as_bytes()).unwrap_or(line).trim_ascii_end());
        let digest = |line| blake3::hash(line).as_bytes().first_chunk().copied().map_or(0, u64::from_le_bytes);
        Self(lines.filter(|line| !line.is_empty()).map(digest).fold(0, u64::wrapping_add))
    }

    pub fn patched(self, removed: &[u8], added: &[u8]) -> Self {
        Self(self.0.wrapping_sub(Self::of(removed).0).wrapping_add(Self::of(added).0))
    }
}

/// A shell line or a script, ready to be searched for files' names.
pub struct Names(Vec<u8>);

impl Names {
    pub fn in_line(line: &str) -> Self {
        Self(line.bytes().filter(|byte| *byte != b'\\').collect())
    }

    /// A patch puts a directory of its own before each name.
    pub fn in_script(text: &[u8]) -> Self {
        Self::in_line(&text.replace("--- a/", "").replace("+++ b/", "").to_str_lossy())
    }

    /// Whether the line holds the file's name as a word, after no directory that the file is not in.
    pub fn include(&self, root: &[u8], path: &RepoPath) -> bool {
        let is_in_name = |byte: &u8| byte.is_ascii_alphanumeric() || b"_-.+@~#".contains(byte) || !byte.is_ascii();
        let full = [root, b"/", path.as_bytes()].concat();
        let Some((directory, name)) = full.rsplit_once_str("/") else { return false };
        self.0.find_iter(name).any(|start| {
            let (before, after) = (&self.0[..start], &self.0[start + name.len()..]);
            let is_word = !before.last().is_some_and(is_in_name)
                && !after.first().is_some_and(|next| is_in_name(next) || *next == b'/');
            let lead = before.rsplit(|byte| !is_in_name(byte) && !b"/$".contains(byte)).next().unwrap_or_default();
            let written = lead.rsplit_str("/").filter(|part| !matches!(*part, [] | b"."));
            let written = written.take_while(|part| !matches!(*part, b".." | b"~" | [b'$', ..]));
            // The first part may be the end of a name with a space in it.
            is_word
                && written.zip(directory.rsplit_str("/")).all(|(part, real)| real.rsplit_str(" ").next() == Some(part))
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_line_names_a_file_by_its_name_and_not_by_a_part_or_a_namesake() {
        let names = |line: &&str, path| Names::in_line(line).include(b"/home/me/repo", &RepoPath::new(path));
        let naming =
            ["rm src/a.rs", "cd src;rm a.rs", "x>./src/a.rs", "f(\"a.rs\")", "rm $D/a.rs", "rm ../repo/src/a.rs"];
        assert_eq!(naming.iter().find(|line| !names(line, "src/a.rs")), None);
        let others = ["rm data.rs", "rm a.rs.bak", "rm lib/a.rs", "rm -r src", "rm src/*.rs", "cp x /tmp/src/a.rs"];
        assert_eq!(others.iter().find(|line| names(line, "src/a.rs")), None);
        assert!([r"rm my\ notes/to\ do", "rm 'my notes/to do'"].iter().all(|line| names(line, "my notes/to do")));
    }
}
