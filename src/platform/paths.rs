//! Where a path or a program's name really leads.

use std::path::{Path, PathBuf};

/// Follows symlinks as far as the path exists. A path that the kernel would refuse stands for itself.
pub fn real(path: &Path) -> PathBuf {
    soft_canonicalize::soft_canonicalize(path).unwrap_or_else(|_| path.to_owned())
}

/// Like [`real`], but a final symlink stands for itself.
pub fn real_parent(path: &Path) -> PathBuf {
    path.parent().zip(path.file_name()).map_or_else(|| real(path), |(parent, name)| real(parent).join(name))
}

/// What a bare name starts, from any directory.
pub fn find_program(name: &str) -> Option<PathBuf> {
    which::which_all_global(name).ok()?.find(|path| path.is_absolute())
}

/// How a printed command starts guard.
pub fn guard_program() -> String {
    // Another program is called guard too, so the name will do only if it leads here.
    let by_name = find_program("guard").and_then(|program| program.canonicalize().ok());
    let own = std::env::current_exe().and_then(|program| program.canonicalize()).ok();
    let program = own.filter(|own| Some(own) != by_name.as_ref()).unwrap_or_else(|| "guard".into());
    crate::model::text::path_word(program)
}
