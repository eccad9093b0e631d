//! Who may read and write guard's state.
//!
//! Like git's own files in a shared repository, state is open to all who can write in the directory around it,
//! whatever the umask. What can quote a command is for its [`Readers`] alone.

use std::fs::{self, File, Permissions};
use std::io::{self, ErrorKind};
use std::os::unix::fs::{MetadataExt, PermissionsExt};
use std::path::Path;

const GROUP: u32 = 0o070;
const OTHERS: u32 = 0o007;
const WRITE: u32 = 0o222;
const SEARCH: u32 = 0o111;

/// Who may read a file that can quote a command, and so a secret.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Readers {
    Owner,
    Group,
}

impl Readers {
    /// For a value of `core.sharedRepository`. Where that lets everyone read, they still may not read this.
    pub fn under(setting: &str) -> Self {
        let is_shared = match u32::from_str_radix(setting, 8) {
            Ok(mode) => matches!(mode, 1 | 2) || mode & 0o040 != 0,
            Err(_) => ["group", "all", "world", "everybody", "true", "yes", "on"].contains(&&*setting.to_lowercase()),
        };
        if is_shared { Self::Group } else { Self::Owner }
    }

    pub fn mode(self) -> u32 {
        if self == Self::Group { 0o660 } else { 0o600 }
    }
}

/// Closes a file that an earlier release left open. Only its owner can, and the next write replaces it anyway.
pub fn conceal(file: &Path, readers: impl FnOnce() -> Readers) {
    let Some(found) = file.symlink_metadata().ok().filter(fs::Metadata::is_file) else { return };
    if found.mode() & (GROUP | OTHERS) != 0 {
        let mode = readers().mode();
        if found.mode() & 0o777 != mode {
            let _ = fs::set_permissions(file, Permissions::from_mode(mode));
        }
    }
}

/// Makes a directory of state, and those above it. One that is there already and is private stays so.
pub fn make_directory(directory: &Path) -> io::Result<()> {
    let Some(parent) = directory.parent() else { return Ok(()) };
    let is_new = match fs::create_dir(directory) {
        Err(error) if error.kind() == ErrorKind::NotFound => {
            make_directory(parent)?;
            return make_directory(directory);
        }
        Err(_) if directory.is_dir() => false,
        made => made.map(|()| true)?,
    };
    let (mode, shared) = (directory.metadata()?.mode(), shared_bits(parent)?);
    if mode & shared != shared && (is_new || mode & (GROUP | OTHERS) != 0) {
        // Another user's directory is for that user to open.
        let _ = fs::set_permissions(directory, Permissions::from_mode(mode | shared));
    }
    Ok(())
}

/// Opens a file to those who can write in its directory.
pub fn share(file: &File, directory: &Path) -> io::Result<()> {
    let (mode, shared) = (file.metadata()?.mode(), shared_bits(directory)? & !SEARCH);
    if mode & shared != shared {
        // Another user's file is for that user to open, and some file systems have no modes.
        let _ = file.set_permissions(Permissions::from_mode(mode | shared));
    }
    Ok(())
}

/// The permissions of the group and of others, for each that can write in the directory.
fn shared_bits(directory: &Path) -> io::Result<u32> {
    const STICKY: u32 = 0o1000;
    let mode = directory.metadata()?.mode();
    // In a directory such as /tmp, what each user makes is that user's own.
    let writers = [GROUP, OTHERS].into_iter().filter(|class| mode & class & WRITE != 0 && mode & STICKY == 0);
    Ok(writers.map(|class| mode & class).sum())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_spelling_of_the_setting_is_read_as_git_reads_it() {
        for shared in ["group", "true", "1", "all", "world", "everybody", "2", "0660", "0640", "Yes"] {
            assert_eq!(Readers::under(shared), Readers::Group, "{shared}");
        }
        for private in ["", "umask", "false", "0", "0600"] {
            assert_eq!(Readers::under(private), Readers::Owner, "{private}");
        }
    }
}
