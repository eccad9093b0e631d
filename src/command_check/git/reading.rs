//! Which git commands only read. It takes no repository to tell.

use super::options;
use crate::git::argv::{GitCommand, Options, Word};

/// These change neither the index, nor refs, nor tracked files.
const READERS: &str = "annotate archive blame bugreport bundle cat-file check-attr check-ignore check-mailmap \
    check-ref-format cherry count-objects describe diff diff-files diff-index diff-tree difftool fast-export \
    for-each-ref format-patch fsck grep hash-object help interpret-trailers last-modified log ls-files ls-remote \
    ls-tree merge-base merge-tree name-rev patch-id range-diff repo request-pull rev-list rev-parse shortlog show \
    show-branch show-ref status stripspace var verify-commit verify-pack verify-tag version whatchanged write-tree";
const WRITERS: &str = "add am apply bisect branch checkout checkout-index cherry-pick clean clone commit commit-tree \
    config fetch gc init merge mv notes pull push read-tree rebase reflog remote reset restore revert rm stage stash \
    submodule switch symbolic-ref tag update-index update-ref worktree";

fn is_among(name: &[u8], list: &str) -> bool {
    list.split(' ').any(|known| known.as_bytes() == name)
}

/// An alias cannot replace one of these.
pub fn is_builtin(command: &GitCommand) -> bool {
    is_among(command.name.as_bytes(), READERS) || is_among(command.name.as_bytes(), WRITERS)
}

pub fn reads_only(command: &GitCommand) -> bool {
    if is_among(command.name.as_bytes(), READERS) {
        return true;
    }
    let options = options(command);
    let verb = options.operands.first();
    let verb_is = |verbs| verb.is_some_and(|verb| is_among(verb, verbs));
    let lists = || {
        let filters = ["list", "contains", "no-contains", "merged", "no-merged", "points-at", "verify", "n"];
        verb.is_none() || options.has_any(&filters)
    };
    let asks_for_help = command.args.first().is_some_and(|word| word == b"-h" || word == b"--help");
    asks_for_help
        || options.has_any(&["dry-run", "show-current-patch"])
        || match command.name.as_str() {
            "commit" => options.has_any(&["short", "porcelain", "long"]),
            "branch" => lists() && !options.has_any(&["delete", "D", "set-upstream-to", "unset-upstream"]),
            "tag" => lists(),
            "stash" => command.args.first().is_some_and(|verb| is_among(verb, "list show create")),
            "worktree" | "sparse-checkout" => verb_is("list"),
            "remote" => verb.is_none() || verb_is("show get-url"),
            "notes" => verb.is_none() || verb_is("list show"),
            "submodule" => verb.is_none() || verb_is("status summary"),
            "reflog" => !verb_is("expire delete drop write"),
            "bisect" => verb_is("log view visualize terms"),
            "lfs" => verb_is("ls-files status env version"),
            "symbolic-ref" => options.operands.len() < 2 && !options.has_any(&["d", "delete"]),
            "apply" => options.has_any(&["check", "stat", "numstat", "summary"]) && !options.has("apply"),
            "config" => setting_changed(&options).is_none() && !options.has("edit") && !verb_is("edit"),
            _ => false,
        }
}

/// The key or section that `git config` would change, and the value that it would get.
pub fn setting_changed(options: &Options) -> Option<(&Word, Option<&Word>)> {
    let reads = ["get", "get-all", "get-regexp", "get-urlmatch", "list", "get-color", "get-colorbool"];
    match options.operands.as_slice() {
        _ if options.has_any(&reads) => None,
        [verb, ..] if is_among(verb, "get list") => None,
        [verb, key, rest @ ..] if is_among(verb, "set unset rename-section remove-section") => {
            Some((key, rest.first()))
        }
        [key, ..] if options.has_any(&["unset", "unset-all", "remove-section"]) => Some((key, None)),
        [key, value, ..] => Some((key, Some(value))),
        _ => None,
    }
}
