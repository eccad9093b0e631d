use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use super::*;
use crate::git::{Git, Repo};
use crate::model::{ChangeKind, RepoPath};

fn parse(line: &str) -> Option<GitCommand> {
    GitCommand::from_arguments(&shlex::bytes::split(line.as_bytes()).unwrap())
}

#[test]
fn global_options_are_not_the_subcommand() {
    let command = parse("/usr/bin/git -C add -c a.b=c --git-dir x --work-tree=y --no-pager rm f").unwrap();
    assert_eq!(
        (command.name.as_str(), &command.directories[0][..], &command.args[0][..]),
        ("rm", &b"add"[..], &b"f"[..])
    );
    assert_eq!(parse("git-add .").unwrap().name, "add");
    assert_eq!([parse("git --version"), parse("git -C"), parse("gitk add")], [None, None, None]);
}

#[test]
fn options_are_read_as_git_reads_them() {
    for (arguments, all, operands) in [
        ("-am -a", true, 0),
        ("-ma", false, 0),
        ("-m -a", false, 0),
        ("--mess -a f", false, 1),
        ("f --all", true, 1),
        ("-a --no-all", false, 0),
        ("-Sa", false, 0),
        ("-S -a", true, 0),
        ("-- -a", false, 1),
        ("--al", false, 0),
    ] {
        let options = parse(&format!("git commit {arguments}")).unwrap().options();
        assert_eq!((options.has("all"), options.operands.len()), (all, operands), "{arguments}");
    }
    let skips_hooks = |arguments| parse(&format!("git commit {arguments}")).unwrap().options().has("no-verify");
    assert_eq!(["--no-veri", "-qn", "-n --verify", "--no-ver"].map(skips_hooks), [true, true, false, false]);
}

#[test]
fn every_subcommand_of_git_is_in_the_table() {
    let git = |args: &[&str]| String::from_utf8(Git::at(&std::env::temp_dir(), args).output().unwrap()).unwrap();
    let version: Vec<u32> = git(&["version"]).split([' ', '.']).filter_map(|part| part.trim().parse().ok()).collect();
    let listed = git(&["--list-cmds=builtins"]);
    let missing: Vec<_> = listed.lines().filter(|name| Subcommand::named(name).is_none()).collect();
    // An older git has helpers that are gone now, and a newer one has subcommands that count as unknown.
    assert!(missing.iter().all(|name| name.contains("--")) || version[..2] > [2, 56][..], "{missing:?}");
    assert!(!parse("git brand-new --dry-run").unwrap().reads_only());
}

#[test]
fn taking_a_file_from_a_commit_names_it() {
    let directory = tempfile::tempdir().unwrap();
    Git::at(directory.path(), ["init"]).without_inherited_repository().output().unwrap();
    let repo = Repo::containing(directory.path()).unwrap().unwrap();
    for (line, method) in [
        ("checkout old -- a/m", Some(Method::Named)),
        ("restore --staged --source old a/m", Some(Method::Named)),
        ("reset old -- a/m", Some(Method::Named)),
        ("checkout old -- a", Some(Method::Unknown)),
        ("checkout old -- a/n", None),
        ("checkout -- a/m", None),
        ("checkout a/n a/m", None),
        ("restore --source old a/m", None),
    ] {
        let staging = Staging::of(&parse(&format!("git {line}")).unwrap(), &repo, &RepoPath::default());
        assert_eq!(
            staging.and_then(|staging| staging.method(&RepoPath::new("a/m"), ChangeKind::Modify)),
            method,
            "{line}"
        );
    }
}

#[test]
fn no_command_line_makes_the_reader_panic() {
    let directory = tempfile::tempdir().unwrap();
    Git::at(directory.path(), ["init"]).without_inherited_repository().output().unwrap();
    let repo = Repo::containing(directory.path()).unwrap().unwrap();
    let pieces =
        "- -- no- = : ( ) , / .. ! * [ ] \\ { a m A all glob icase top exclude é \0".split(' ').collect::<Vec<_>>();
    let word = prop_oneof![
        4 => prop::collection::vec(prop::sample::select(pieces), 0..7).prop_map(|pieces| pieces.concat().into_bytes()),
        1 => prop::collection::vec(any::<u8>(), 0..9),
    ];
    let name = prop::sample::select(&["add", "rm", "commit", "reset", "-C"][..]);
    let config = ProptestConfig {
        cases: 2000,
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..ProptestConfig::default()
    };
    proptest!(config, |(name in name, words in prop::collection::vec(word, 0..6))| {
        if let Some(command) = GitCommand::parse(&[vec![name.into()], words].concat()) {
            prop_assert!(!command.to_string().contains(char::is_control));
            if let Some(staging) = Staging::of(&command, &repo, &RepoPath::new("a")) {
                staging.method(&RepoPath::new("a/m"), ChangeKind::Delete);
            }
        }
    });
}
