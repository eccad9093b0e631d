//! The processes that guard runs under.

use std::path::PathBuf;

use bstr::ByteSlice;

pub struct Process {
    pub id: u32,
    parent: u32,
    /// Read only for programs whose name starts with `git`.
    pub arguments: Vec<Vec<u8>>,
    pub directory: Option<PathBuf>,
}

impl Process {
    /// The parent first.
    pub fn ancestors() -> impl Iterator<Item = Self> {
        std::iter::successors(system::read(system::parent_id()), |process| system::read(process.parent))
    }

    /// `None` if it has ended.
    pub fn with_id(id: u32) -> Option<Self> {
        system::read(id)
    }

    /// A variable as the process was started with it.
    pub fn variable(&self, name: &str) -> Option<Vec<u8>> {
        let value = |entry: &Vec<u8>| Some(entry.strip_prefix(name.as_bytes())?.strip_prefix(b"=")?.to_vec());
        system::environment(self.id)?.iter().find_map(value)
    }

    /// The names of the variables that each ancestor started with, as far up as they can be read.
    pub fn ancestors_variables() -> impl Iterator<Item = Vec<String>> {
        let name = |entry: &Vec<u8>| Some(entry.split_once_str("=")?.0.to_str_lossy().into_owned());
        Self::ancestors()
            .map_while(move |process| Some(system::environment(process.id)?.iter().filter_map(name).collect()))
    }
}

/// Sysinfo's start-up costs more than a whole check, so Linux reads `/proc` directly.
#[cfg(target_os = "linux")]
mod system {
    use std::fs::{self, File};
    use std::io::Read;

    use bstr::ByteSlice;

    use super::Process;

    /// Whether it is git, and its parent.
    fn status(path: &str) -> Option<(bool, u32)> {
        // The fields that matter come first, and one read is enough for them.
        let mut stat = [0; 128];
        let length = File::open(path).ok()?.read(&mut stat).ok()?;
        let (name, rest) = stat[..length].rsplit_once_str(")")?;
        Some((name.contains_str("(git"), rest.fields().nth(1)?.to_str().ok()?.parse().ok()?))
    }

    fn words(id: u32, file: &str) -> Option<Vec<Vec<u8>>> {
        let line = fs::read(format!("/proc/{id}/{file}")).ok()?;
        Some(line.strip_suffix(b"\0").unwrap_or(&line).split_str("\0").map(<[u8]>::to_vec).collect())
    }

    /// A sandbox may number its processes otherwise than the `/proc` that it shows.
    pub fn parent_id() -> u32 {
        status("/proc/self/stat").map_or(0, |(_, parent)| parent)
    }

    pub fn read(id: u32) -> Option<Process> {
        let (is_git, parent) = status(&format!("/proc/{id}/stat"))?;
        let arguments = if is_git { words(id, "cmdline")? } else { Vec::new() };
        let directory = is_git.then(|| fs::read_link(format!("/proc/{id}/cwd")).ok()).flatten();
        Some(Process { id, parent, arguments, directory })
    }

    pub fn environment(id: u32) -> Option<Vec<Vec<u8>>> {
        words(id, "environ")
    }
}

#[cfg(not(target_os = "linux"))]
mod system {
    use std::ffi::OsString;
    pub use std::os::unix::process::parent_id;
    use std::path::PathBuf;
    use std::process::Command;

    use sysinfo::{Pid, ProcessRefreshKind, ProcessesToUpdate, System, UpdateKind};

    use super::Process;

    fn look<T>(id: u32, wanted: ProcessRefreshKind, take: impl FnOnce(&sysinfo::Process) -> T) -> Option<T> {
        let (id, mut system) = (Pid::from_u32(Some(id).filter(|&id| id > 0)?), System::new().ok()?);
        system.refresh_processes_specifics(ProcessesToUpdate::Some(&[id]), false, wanted);
        system.process(id).map(take)
    }

    fn bytes(words: &[OsString]) -> Vec<Vec<u8>> {
        words.iter().map(|word| word.as_encoded_bytes().to_vec()).collect()
    }

    pub fn read(id: u32) -> Option<Process> {
        let wanted = ProcessRefreshKind::nothing().with_cmd(UpdateKind::Always).with_cwd(UpdateKind::Always);
        look(id, wanted, |process| {
            let is_git = process.name().as_encoded_bytes().starts_with(b"git");
            let mut arguments = if is_git { bytes(process.cmd()) } else { Vec::new() };
            // For each empty argument that sysinfo skips, it takes a variable from the environment that follows.
            if arguments.last().is_some_and(|last| last.contains(&b'='))
                && let Ok(listed) = Command::new("/bin/ps").args(["-ww", "-o", "args=", "-p", &id.to_string()]).output()
                && listed.status.success()
            {
                arguments = super::with_empty_words(&arguments, &listed.stdout);
            }
            let (parent, directory) = (process.parent().map_or(0, Pid::as_u32), process.cwd().map(PathBuf::from));
            Process { id, parent, arguments, directory }
        })
    }

    pub fn environment(id: u32) -> Option<Vec<Vec<u8>>> {
        let wanted = ProcessRefreshKind::nothing().with_environ(UpdateKind::Always);
        look(id, wanted, |process| bytes(process.environ())).filter(|entries| !entries.is_empty())
    }
}

/// Puts empty arguments back among `words`, from the line that `ps` prints. That escapes much, but keeps every space.
#[cfg(any(test, not(target_os = "linux")))]
fn with_empty_words(words: &[Vec<u8>], line: &[u8]) -> Vec<Vec<u8>> {
    let mut pieces = line.trim_end_with(|end| end == '\n').split_str(" ").peekable();
    let mut restored = Vec::new();
    for word in words {
        while !word.starts_with(b" ") && pieces.next_if(|piece| piece.is_empty()).is_some() {
            restored.push(Vec::new());
        }
        restored.extend(pieces.nth(word.find_iter(" ").count()).map(|_| word.clone()));
    }
    restored.resize(words.len(), Vec::new());
    restored
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn empty_arguments_are_put_back_and_variables_dropped() {
        for (read, line, real) in [
            ("git|commit|-m|a.rs|HOME=/h", "git commit -m  a.rs\n", "git|commit|-m||a.rs"),
            ("git|commit|-m|HOME=/h", "git commit -m\n", "git|commit|-m|"),
            ("git|-C|-m|a  b\nc|x|A=1|B=2", "git -C   -m a  b\\012c x\n", "git|-C|||-m|a  b\nc|x"),
            ("git|commit|--author=a b", "git commit --author=a b\n", "git|commit|--author=a b"),
        ] {
            let words: Vec<_> = read.split('|').map(Vec::from).collect();
            assert_eq!(bstr::join("|", with_empty_words(&words, line.as_bytes())).as_bstr(), real);
        }
    }
}
