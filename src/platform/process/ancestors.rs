//! The processes that guard runs under.

use std::path::PathBuf;

pub struct Process {
    parent: u32,
    /// Read only for programs whose name starts with `git`.
    pub arguments: Vec<Vec<u8>>,
    pub directory: Option<PathBuf>,
}

impl Process {
    /// The parent first.
    pub fn ancestors() -> impl Iterator<Item = Self> {
        // A sandbox may number its processes otherwise than the `/proc` that it shows.
        let own = if cfg!(target_os = "linux") { Self::read("self") } else { None };
        let parent = own.map_or_else(std::os::unix::process::parent_id, |own| own.parent);
        std::iter::successors(Self::read(&parent.to_string()), |process| Self::read(&process.parent.to_string()))
    }

    /// Sysinfo's start-up costs more than a whole check, so Linux reads `/proc` directly.
    #[cfg(target_os = "linux")]
    fn read(pid: &str) -> Option<Self> {
        use bstr::ByteSlice;
        use std::io::Read;
        // The fields that matter come first, and one read is enough for them.
        let mut stat = [0; 128];
        let length = std::fs::File::open(format!("/proc/{pid}/stat")).ok()?.read(&mut stat).ok()?;
        let (name, rest) = stat[..length].rsplit_once_str(")")?;
        let parent = rest.fields().nth(1)?.to_str().ok()?.parse().ok()?;
        if !name.contains_str("(git") {
            return Some(Self { parent, arguments: Vec::new(), directory: None });
        }
        let line = std::fs::read(format!("/proc/{pid}/cmdline")).ok()?;
        Some(Self {
            parent,
            arguments: line.strip_suffix(b"\0").unwrap_or(&line).split_str("\0").map(<[u8]>::to_vec).collect(),
            directory: std::fs::read_link(format!("/proc/{pid}/cwd")).ok(),
        })
    }

    #[cfg(not(target_os = "linux"))]
    fn read(pid: &str) -> Option<Self> {
        use sysinfo::{Pid, ProcessRefreshKind, ProcessesToUpdate, System, UpdateKind};
        let (pid, mut system) = (Pid::from_u32(pid.parse().ok()?), System::new());
        let wanted = ProcessRefreshKind::nothing().with_cmd(UpdateKind::Always).with_cwd(UpdateKind::Always);
        system.refresh_processes_specifics(ProcessesToUpdate::Some(&[pid]), false, wanted);
        let process = system.process(pid)?;
        Some(Self {
            parent: process.parent().map_or(0, Pid::as_u32),
            arguments: process.cmd().iter().map(|word| word.as_encoded_bytes().to_vec()).collect(),
            directory: process.cwd().map(PathBuf::from),
        })
    }
}
