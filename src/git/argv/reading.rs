//! Which git commands only read. It takes no repository to tell.

use super::command::GitCommand;
use super::options::{Options, Word};
use super::subcommands::{Risk, Subcommand, is_among};

impl GitCommand {
    /// False for a subcommand that guard does not know. See also [`printed_to`](Self::printed_to).
    pub fn reads_only(&self) -> bool {
        let Some(subcommand) = Subcommand::named(&self.name) else { return false };
        let options = self.options();
        let verb = options.operands.first();
        let verb_is = |verbs| verb.is_some_and(|verb| is_among(verb, verbs));
        let lists = || {
            let filters = ["list", "contains", "no-contains", "merged", "no-merged", "points-at", "verify", "n"];
            verb.is_none() || options.has_any(&filters)
        };
        // These stop reading options at a word that may itself be followed by `-h`.
        let asks_for_help = if subcommand.options.is_empty() || self.is(&["config", "submodule"]) {
            self.args.first().is_some_and(|word| is_among(word, "-h --help"))
        } else {
            options.asks_for_help
        };
        asks_for_help
            || options.has_any(&["dry-run", "show-current-patch"])
            || match self.name.as_str() {
                "commit" => options.has_any(&["short", "porcelain", "long"]),
                "branch" => {
                    lists() && !options.has_any(&["delete", "D", "delete-merged", "set-upstream-to", "unset-upstream"])
                }
                "tag" => lists(),
                "stash" => self.args.first().is_some_and(|verb| is_among(verb, "list show create")),
                "worktree" | "hook" | "sparse-checkout" => verb_is("list check-rules"),
                "refs" | "commit-graph" | "multi-pack-index" => verb_is("list exists verify"),
                "remote" => verb.is_none() || verb_is("show get-url"),
                "notes" => verb.is_none() || verb_is("list show get-ref"),
                "submodule" => verb.is_none() || verb_is("status summary"),
                "reflog" => !verb_is("expire delete drop write"),
                "rerere" => verb_is("status diff remaining"),
                "bisect" => verb_is("log view visualize terms"),
                "lfs" => verb_is("ls-files status env version"),
                "merge-file" => options.has_any(&["stdout", "object-id"]),
                "interpret-trailers" => !options.has_any(&["trailer", "in-place"]),
                "hash-object" => !options.has("w") || options.value("t") != Some(b"commit"),
                "symbolic-ref" => options.operands.len() < 2 && !options.has("delete"),
                "apply" => options.has_any(&["check", "stat", "numstat", "summary"]) && !options.has("apply"),
                "config" => options.setting_changed().is_none() && !options.has("edit") && !verb_is("edit"),
                _ => subcommand.risk == Risk::Reads,
            }
    }

    /// The files that it is told to write its output over.
    pub fn printed_to(&self) -> Vec<Word> {
        let prints_diffs = self.is(&["stash", "reflog"])
            || Subcommand::named(&self.name).is_some_and(|known| known.risk == Risk::Reads);
        let is_output = |word: &Word| word == b"--output" || word.starts_with(b"--output=");
        let table = match self.name.as_str() {
            "archive" => "o,output= prefix= format= remote=",
            "fast-export" => "export-marks=",
            "read-tree" => "index-output=",
            // Options of the diff machinery, which many subcommands take, cannot be abbreviated.
            _ if prints_diffs && self.args.iter().any(is_output) => "output=",
            _ => "",
        };
        let options = Options::parse(table, &self.args);
        let named = ["output", "export-marks", "index-output"].into_iter().filter_map(|name| options.value(name));
        let own = self.options();
        let operands = match (self.name.as_str(), own.operands.as_slice()) {
            ("bundle", [verb, file, ..]) if verb == b"create" => std::slice::from_ref(file),
            ("merge-file", [file, ..]) if !self.reads_only() => std::slice::from_ref(file),
            ("interpret-trailers", files) if own.has("in-place") => files,
            _ => &[],
        };
        named.map(<[u8]>::to_vec).chain(operands.iter().cloned()).filter(|file| file != b"-").collect()
    }
}

impl Options {
    /// The key or section that `git config` would change, and the value that it would get.
    pub fn setting_changed(&self) -> Option<(&Word, Option<&Word>)> {
        let reads = ["get", "get-all", "get-regexp", "get-urlmatch", "list", "get-color", "get-colorbool"];
        match self.operands.as_slice() {
            _ if self.has_any(&reads) => None,
            [verb, ..] if is_among(verb, "get list") => None,
            [verb, key, rest @ ..] if is_among(verb, "set unset rename-section remove-section") => {
                Some((key, rest.first()))
            }
            [key, ..] if self.has_any(&["unset", "unset-all", "remove-section"]) => Some((key, None)),
            [key, value, ..] => Some((key, Some(value))),
            _ => None,
        }
    }
}
