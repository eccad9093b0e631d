//! Whether another process is using a file.

use std::fs::{self, File};
use std::io;
use std::path::Path;
use std::process::{Command, Stdio};

use rustix::process::{FlockType, fcntl_getlk};

/// A lock shows even where its holder does not, as in a container. Closing the file drops this process's own.
pub fn is_locked(path: &Path) -> io::Result<bool> {
    Ok(fcntl_getlk(File::open(path)?, &FlockType::WriteLock.into())?.is_some())
}

/// Of the processes that this user may look into.
pub fn is_open(path: &Path) -> io::Result<bool> {
    let path = path.canonicalize()?;
    if !cfg!(target_os = "linux") {
        let holders = Command::new("/usr/sbin/lsof").args(["-t", "--"]).arg(path).stderr(Stdio::null()).output()?;
        return Ok(!holders.stdout.is_empty());
    }
    let descriptors =
        fs::read_dir("/proc")?.flatten().filter_map(|process| fs::read_dir(process.path().join("fd")).ok());
    Ok(descriptors.flatten().flatten().any(|descriptor| descriptor.path().read_link().is_ok_and(|file| file == path)))
}
