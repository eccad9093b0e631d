//! Every snapshot restores exactly, whatever git would convert and whatever became of the files.

use std::collections::BTreeMap;
use std::ffi::OsStr;
use std::fs::{self, Permissions};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::{MetadataExt, PermissionsExt, symlink};
use std::path::{Path, PathBuf};

use bstr::BString;
use proptest::collection::vec;
use proptest::prelude::*;
use proptest::sample::select;

use crate::sandbox::{Sandbox, seeded};

const PATHS: &[&[u8]] = &[
    b"a.txt",
    b"b.txt",
    b"d",
    b"d/e.txt",
    b"d/e/f",
    b"-x *.txt",
    b"\"line\nbreak\r",
    "한글.txt".as_bytes(),
    #[cfg(target_os = "linux")]
    b"\xff.txt",
];
const CONTENTS: &[&[u8]] = &[b"", b"a\nb\n", b"a\r\nb\r\n", b"a\r\nB\nc\r", b"$Id$ $Id: 1 $\n", b"\0\xff\r\n", b"Abc"];
const SETTINGS: &[&str] = &[
    "true",
    "git config core.autocrlf true",
    "git config core.autocrlf input",
    "echo '* text=auto' > .gitattributes",
    "echo '*.txt text eol=crlf ident' > .gitattributes",
    "git config filter.lossy.clean 'tr a-z A-Z'; echo '*.txt filter=lossy' > .git/info/attributes",
];

#[derive(Clone, Debug)]
enum Content {
    File(&'static [u8], u32),
    Symlink(&'static str),
    Gone,
}

#[derive(Clone, Debug)]
enum Step {
    Put(&'static [u8], Content),
    Git(&'static str),
}

fn content() -> impl Strategy<Value = Content> {
    prop_oneof![
        6 => (select(CONTENTS), select(&[0o644, 0o755][..])).prop_map(|(bytes, mode)| Content::File(bytes, mode)),
        1 => select(&["a.txt", "d", "../nowhere"][..]).prop_map(Content::Symlink),
        1 => Just(Content::Gone),
    ]
}

fn step() -> impl Strategy<Value = Step> {
    let commands =
        &["git add -A", "git add -A; git commit -qm x --allow-empty", "git add -N .", "git read-tree --empty"];
    prop_oneof![
        4 => (select(PATHS), content()).prop_map(|(path, content)| Step::Put(path, content)),
        1 => select(&commands[..]).prop_map(Step::Git),
    ]
}

fn put(path: &Path, content: &Content) {
    if let Some(above) = path.ancestors().skip(1).filter(|above| above.is_symlink() || above.is_file()).last() {
        fs::remove_file(above).unwrap();
    }
    let _ = fs::remove_file(path).or_else(|_| fs::remove_dir_all(path));
    fs::create_dir_all(path.parent().unwrap()).unwrap();
    match content {
        Content::File(bytes, mode) => {
            fs::write(path, bytes).unwrap();
            fs::set_permissions(path, Permissions::from_mode(*mode)).unwrap();
        }
        Content::Symlink(target) => symlink(target, path).unwrap(),
        Content::Gone => {}
    }
}

/// Each file's type, permissions and bytes.
fn files_in(directory: &Path) -> BTreeMap<PathBuf, (u32, BString)> {
    let mut files = BTreeMap::new();
    for entry in fs::read_dir(directory).unwrap().map(Result::unwrap).filter(|entry| entry.file_name() != ".git") {
        let (path, found) = (entry.path(), entry.metadata().unwrap());
        if found.is_dir() {
            files.extend(files_in(&path));
        } else {
            let target = fs::read_link(&path).map(|target| target.as_os_str().as_bytes().to_vec());
            files.insert(path.clone(), (found.mode(), target.or_else(|_| fs::read(&path)).unwrap().into()));
        }
    }
    files
}

proptest! {
    #![proptest_config(seeded(32))]

    #[test]
    fn every_snapshot_restores_exactly(
        settings in (select(SETTINGS), select(SETTINGS)),
        work in vec(step(), 1..20),
        damage in vec(proptest::option::weighted(0.8, content()), PATHS.len() + 1),
    ) {
        let sandbox = Sandbox::empty();
        let guard = |command: &str| sandbox.sh(&format!("umask 022; guard {command}"));
        sandbox.sh(&format!("umask 022; git init -q --template=; mkdir .git/info; {}", settings.0));
        for step in &work {
            match step {
                Step::Put(path, content) => put(&sandbox.dir.join(OsStr::from_bytes(path)), content),
                Step::Git(command) => drop(sandbox.sh(command)),
            }
        }
        let before = files_in(&sandbox.dir);
        let id = guard("snapshot");

        for (path, content) in before.keys().zip(&damage).filter(|(path, _)| !path.ends_with(".gitattributes")) {
            if let Some(content) = content {
                put(path, content);
            }
        }
        sandbox.sh(&format!("umask 022; {}; git add -A; git gc -q --prune=now", settings.1));
        let mut expected = files_in(&sandbox.dir);
        expected.extend(before);
        guard(&format!("restore --from {id}"));
        prop_assert_eq!(files_in(&sandbox.dir), expected);
    }
}

#[test]
fn unusual_permissions_and_encodings_come_back() {
    let sandbox = Sandbox::new();
    sandbox.write("wide.utf16", b"\xfe\xff\0a\0\n");
    sandbox.sh("echo '*.utf16 working-tree-encoding=UTF-16' > .gitattributes; git add .; git commit -qm wide");
    sandbox.sh("echo key > secret; chmod 600 secret; echo x >> src/a.rs; chmod 444 src/a.rs");
    let before = files_in(&sandbox.dir);
    sandbox.sh("id=$(guard snapshot); rm secret wide.utf16; chmod 644 src/a.rs; guard restore --from $id");
    assert_eq!(files_in(&sandbox.dir), before);
}

#[test]
fn a_converted_file_that_git_calls_unchanged_is_exact_too() {
    let sandbox = Sandbox::new();
    sandbox.sh(r"echo '* text=auto' > .gitattributes; printf 'old\r\n' > file; git add .; git commit -qm text");
    sandbox.sh("id=$(guard snapshot); rm file; git checkout -q file; guard restore --from $id");
    assert_eq!(sandbox.read("file"), "old\r\n");
}
