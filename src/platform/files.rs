//! Reading and comparing files that others may be replacing.

use std::fs::{self, File, Metadata};
use std::io::{self, BufReader, Read};
use std::os::unix::fs::MetadataExt;
use std::path::Path;

use rustix::fs::OFlags;

/// What git stores for a file or symlink.
pub fn open(path: &Path, found: &Metadata) -> io::Result<Box<dyn Read>> {
    if found.is_symlink() {
        return Ok(Box::new(io::Cursor::new(fs::read_link(path)?.into_os_string().into_encoded_bytes())));
    }
    // A FIFO or a link may have taken the file's place since it was looked at.
    let flags = OFlags::RDONLY | OFlags::NONBLOCK | OFlags::NOFOLLOW | OFlags::CLOEXEC;
    Ok(Box::new(File::from(rustix::fs::open(path, flags, rustix::fs::Mode::empty())?)))
}

/// Whether both have the same type, permissions and content. What cannot be read is like nothing.
pub fn are_alike(one: &Path, other: &Path) -> bool {
    let read = |path: &Path| {
        let found = path.symlink_metadata().ok()?;
        let content = BufReader::new(open(path, &found).ok()?);
        Some(((found.mode(), found.len()), content.bytes().map(Result::ok)))
    };
    let Some(((shape, mut one), (other_shape, mut other))) = read(one).zip(read(other)) else { return false };
    shape == other_shape && one.all(|byte| byte.is_some() && other.next() == Some(byte)) && other.next().is_none()
}
