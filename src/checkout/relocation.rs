//! Turns the ways that lead from a private checkout back to the real working tree towards the checkout itself.
//!
//! Left alone, a workspace's symlink, an editable install or a shared build directory would have the test run the
//! real code, or write there.

use std::borrow::Cow;
use std::ffi::{OsStr, OsString};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::symlink;
use std::path::{Component, Path, PathBuf};
use std::process::Command;
use std::{env, fs, io};

use anyhow::Result;
use regex::bytes::{Captures, Regex};

use super::directory::is_checkout;
use crate::git::forget_repository;
use crate::model::RepoPath;

/// Cargo's settings for where it builds, and the variables that override them.
const CARGO_DIRECTORIES: [(&str, &[&str]); 2] =
    [("target-dir", &["CARGO_TARGET_DIR", "CARGO_BUILD_TARGET_DIR"]), ("build-dir", &["CARGO_BUILD_BUILD_DIR"])];

pub struct Relocation {
    root: PathBuf,
    copy: PathBuf,
    /// The root as a whole path or the start of one, and the character after it.
    mention: Regex,
}

impl Relocation {
    pub fn new(root: &Path, copy: PathBuf) -> Result<Self> {
        let bytes: Vec<_> = root.as_os_str().as_bytes().iter().map(|byte| format!(r"\x{byte:02x}")).collect();
        let mention = Regex::new(&format!(r"(?-u){}([^\w.+@\x80-\xff-]|$)", bytes.concat()))?;
        Ok(Self { root: root.to_owned(), copy, mention })
    }

    pub fn copy(&self) -> &Path {
        &self.copy
    }

    /// Text with the copy in place of the root. Binary content stays as it is.
    pub fn text<'t>(&self, content: &'t [u8]) -> Cow<'t, [u8]> {
        if memchr::memchr(0, content).is_some() {
            return content.into();
        }
        self.mention.replace_all(content, |found: &Captures| {
            // With the root at /app, neither ./app nor /usr/src/app is meant, but -I/app is.
            let before = &content[..found.get_match().start()];
            let is_name = |byte: &&u8| byte.is_ascii_alphanumeric() || b"._-@~})".contains(byte);
            let word = &before[before.len() - before.iter().rev().take_while(is_name).count()..];
            match word {
                [] | [b'-', _] => [self.copy.as_os_str().as_bytes(), &found[1]].concat(),
                _ => found[0].to_vec(),
            }
        })
    }

    /// Where the copy of the symlink at `link` leads.
    pub fn link_target(&self, link: &RepoPath, target: &Path) -> PathBuf {
        if target.is_relative() && link.parent().join(target.as_os_str().as_bytes()).is_some() {
            return target.to_owned();
        }
        self.destination(&self.root.join(link.parent().as_path()).join(target))
    }

    /// The same place, unless that is in the working tree or its parent, of which the copy has its own.
    fn destination(&self, path: &Path) -> PathBuf {
        let resolved = path.ancestors().find_map(|above| {
            let rest = path.strip_prefix(above).ok()?.components().filter(|part| *part != Component::CurDir);
            Some(rest.fold(above.canonicalize().ok()?, |path, part| path.join(part)))
        });
        match resolved {
            Some(place) if self.root.parent() == Some(&place) => self.copy.join(".."),
            Some(place) => place.strip_prefix(&self.root).map_or(path.to_owned(), |inside| self.copy.join(inside)),
            None => path.to_owned(),
        }
    }

    /// What lies beside the project, such as a dependency at `../library`, with where a link to it leads.
    pub fn neighbours(&self) -> impl Iterator<Item = (OsString, PathBuf)> {
        let entries = self.root.parent().and_then(|parent| fs::read_dir(parent).ok()).into_iter().flatten().flatten();
        let others =
            entries.filter(|it| it.path() != self.root && it.file_name() != ".git" && !is_checkout(&it.file_name()));
        others.map(|entry| (entry.file_name(), self.destination(&entry.path())))
    }

    /// Writes the module that turns Python's imports around, into a directory for `PYTHONPATH`.
    pub fn write_python_module(&self, directory: &Path) -> io::Result<()> {
        symlink(&self.root, directory.join("real"))?;
        symlink(&self.copy, directory.join("copy"))?;
        fs::write(directory.join("sitecustomize.py"), include_str!("sitecustomize.py"))
    }

    pub fn word(&self, word: impl AsRef<OsStr>) -> OsString {
        OsStr::from_bytes(&self.text(word.as_ref().as_bytes())).to_owned()
    }

    /// A shell at the top of the checkout, with no arguments yet.
    pub fn shell(&self, python_module: &Path) -> Command {
        let mut shell = Command::new("/bin/sh");
        shell.current_dir(&self.copy).envs(env::vars_os().map(|(name, value)| (name, self.word(value))));
        forget_repository(&mut shell).env("PWD", &self.copy).env_remove("OLDPWD");
        let mut python_path = python_module.as_os_str().to_owned();
        if let Some(rest) = env::var_os("PYTHONPATH").filter(|rest| !rest.is_empty()) {
            python_path.extend([":".into(), self.word(rest)]);
        }
        shell.env("PYTHONPATH", python_path);
        // In a shared directory, cargo would take the checkout's build for an up-to-date one of the real tree.
        let settings = self.cargo_settings();
        for (setting, variables) in CARGO_DIRECTORIES {
            let is_set =
                settings.lines().any(|line| line.trim_start().trim_start_matches("build.").starts_with(setting));
            if is_set || variables.iter().any(|name| env::var_os(name).is_some()) {
                shell.env(variables[0], self.copy.join("target"));
            }
        }
        shell
    }

    fn cargo_settings(&self) -> String {
        let home = env::var_os("CARGO_HOME").map(PathBuf::from).or_else(|| Some(env::home_dir()?.join(".cargo")));
        let directories = self.root.ancestors().map(|directory| directory.join(".cargo")).chain(home);
        let files = directories.filter_map(|directory| fs::read_to_string(directory.join("config.toml")).ok());
        files.collect::<Vec<_>>().join("\n")
    }
}
