//! Git's subcommands: their options, and which of them only read.

use super::command::GitCommand;
use super::options::{Options, Word};

/// Subcommands that can change something, each with its options in the notation of [`Options`].
const WRITERS: &[&str] = &[
    "add stage: n,dry-run v,verbose i,interactive p,patch auto-advance U,unified= inter-hunk-context= e,edit \
        f,force u,update renormalize N,intent-to-add A,all ignore-removal refresh ignore-errors ignore-missing \
        sparse chmod= warn-embedded-repo pathspec-from-file= pathspec-file-nul",
    "rm: n,dry-run q,quiet cached f,force r, ignore-unmatch sparse pathspec-from-file= pathspec-file-nul",
    "mv: v,verbose n,dry-run f,force k, sparse",
    "commit: q,quiet v,verbose F,file= author= date= m,message= c,reedit-message= C,reuse-message= fixup= squash= \
        reset-author trailer= s,signoff t,template= e,edit cleanup= status S,gpg-sign? a,all i,include interactive \
        p,patch U,unified= inter-hunk-context= o,only n,no-verify dry-run short branch ahead-behind porcelain long \
        z,null amend no-post-rewrite u,untracked-files? pathspec-from-file= pathspec-file-nul allow-empty \
        allow-empty-message",
    "reset: q,quiet no-refresh mixed soft hard merge keep recurse-submodules? p,patch auto-advance U,unified= \
        inter-hunk-context= N,intent-to-add pathspec-from-file= pathspec-file-nul",
    "cherry-pick revert: quit continue abort skip cleanup= n,no-commit e,edit r, s,signoff m,mainline= \
        rerere-autoupdate strategy= X,strategy-option= S,gpg-sign? x, ff allow-empty allow-empty-message \
        keep-redundant-commits empty= reference",
    "merge: n, stat summary compact-summary log? squash commit e,edit cleanup= ff ff-only rerere-autoupdate \
        verify-signatures s,strategy= X,strategy-option= m,message= F,file= into-name= v,verbose q,quiet abort quit \
        continue allow-unrelated-histories progress S,gpg-sign? autostash overwrite-ignore signoff no-verify",
    "checkout: b,= B,= l, guess overlay auto-advance q,quiet recurse-submodules? progress m,merge conflict= \
        d,detach t,track? f,force orphan= overwrite-ignore ignore-other-worktrees 2,ours 3,theirs p,patch U,unified= \
        inter-hunk-context= ignore-skip-worktree-bits pathspec-from-file= pathspec-file-nul",
    "switch: c,create= C,force-create= guess discard-changes q,quiet recurse-submodules? progress m,merge \
        conflict= d,detach t,track? f,force orphan= overwrite-ignore ignore-other-worktrees",
    "restore: s,source= S,staged W,worktree ignore-unmerged overlay q,quiet recurse-submodules? progress m,merge \
        conflict= 2,ours 3,theirs p,patch U,unified= inter-hunk-context= ignore-skip-worktree-bits \
        pathspec-from-file= pathspec-file-nul",
    "clean: q,quiet n,dry-run f,force i,interactive d, e,exclude= x, X,",
    "stash: k,keep-index S,staged p,patch q,quiet u,include-untracked a,all m,message= index pathspec-from-file= \
        pathspec-file-nul",
    "branch: v,verbose q,quiet t,track? u,set-upstream-to= unset-upstream color? r,remotes contains= no-contains= \
        abbrev? a,all d,delete D, m,move M, omit-empty c,copy C, l,list show-current create-reflog edit-description \
        f,force merged= no-merged= column? sort= points-at= i,ignore-case recurse-submodules format=",
    "tag: l,list n,? d,delete v,verify a,annotate m,message= F,file= trailer= e,edit s,sign cleanup= \
        u,local-user= f,force create-reflog column? contains= no-contains= merged= no-merged= sort= points-at= \
        format=",
    "read-tree: index-output= empty v,verbose m, trivial aggressive reset prefix= u, exclude-per-directory= i, \
        n,dry-run no-sparse-checkout recurse-submodules? q,quiet",
    "checkout-index: a,all ignore-skip-worktree-bits f,force q,quiet n,no-create u,index z, stdin temp prefix= \
        stage=",
    "worktree: f,force b,= B,= reason= expire= n,dry-run",
    "submodule: f,force all q,quiet recursive reference= depth= j,jobs=",
    "config: global system local worktree f,file= blob= get get-all get-regexp get-urlmatch replace-all add unset \
        unset-all rename-section remove-section l,list e,edit get-color get-colorbool t,type= default= comment= \
        value=",
    "apply am: exclude= include= p,= stat numstat summary check index cached apply 3,3way C,= whitespace= \
        R,reverse directory= abort skip continue quit show-current-patch? no-verify n,",
    "rebase pull: onto= no-verify verify-signatures s,strategy= X,strategy-option= x,exec= continue skip abort \
        quit show-current-patch",
    "push: repo= all branches mirror d,delete n,dry-run o,push-option= no-verify v,verbose receive-pack= exec=",
    "update-ref update-index symbolic-ref reflog: d, m,= stdin force-remove all expire= n,dry-run w, delete",
    "bisect clone commit-tree fetch gc init notes remote: ",
];
/// These change neither the index, nor refs, nor tracked files.
const READERS: &str = "annotate archive blame bugreport bundle cat-file check-attr check-ignore check-mailmap \
    check-ref-format cherry count-objects describe diff diff-files diff-index diff-tree difftool fast-export \
    for-each-ref format-patch fsck grep hash-object help interpret-trailers last-modified log ls-files ls-remote \
    ls-tree merge-base merge-tree name-rev patch-id range-diff repo request-pull rev-list rev-parse shortlog show \
    show-branch show-ref status stripspace var verify-commit verify-pack verify-tag version whatchanged write-tree";

fn is_among(name: &[u8], list: &str) -> bool {
    list.split(' ').any(|known| known.as_bytes() == name)
}

impl GitCommand {
    fn table(&self) -> Option<&'static str> {
        let mut rows = WRITERS.iter().filter_map(|row| row.split_once(": "));
        rows.find(|(names, _)| is_among(self.name.as_bytes(), names)).map(|(_, options)| options)
    }

    pub fn options(&self) -> Options {
        Options::parse(self.table().unwrap_or_default(), &self.args)
    }

    /// An alias cannot replace one of these.
    pub fn is_builtin(&self) -> bool {
        is_among(self.name.as_bytes(), READERS) || self.table().is_some()
    }

    pub fn reads_only(&self) -> bool {
        if is_among(self.name.as_bytes(), READERS) {
            return true;
        }
        let options = self.options();
        let verb = options.operands.first();
        let verb_is = |verbs| verb.is_some_and(|verb| is_among(verb, verbs));
        let lists = || {
            let filters = ["list", "contains", "no-contains", "merged", "no-merged", "points-at", "verify", "n"];
            verb.is_none() || options.has_any(&filters)
        };
        let asks_for_help = self.args.first().is_some_and(|word| word == b"-h" || word == b"--help");
        asks_for_help
            || options.has_any(&["dry-run", "show-current-patch"])
            || match self.name.as_str() {
                "commit" => options.has_any(&["short", "porcelain", "long"]),
                "branch" => lists() && !options.has_any(&["delete", "D", "set-upstream-to", "unset-upstream"]),
                "tag" => lists(),
                "stash" => self.args.first().is_some_and(|verb| is_among(verb, "list show create")),
                "worktree" | "sparse-checkout" => verb_is("list"),
                "remote" => verb.is_none() || verb_is("show get-url"),
                "notes" => verb.is_none() || verb_is("list show"),
                "submodule" => verb.is_none() || verb_is("status summary"),
                "reflog" => !verb_is("expire delete drop write"),
                "bisect" => verb_is("log view visualize terms"),
                "lfs" => verb_is("ls-files status env version"),
                "symbolic-ref" => options.operands.len() < 2 && !options.has_any(&["d", "delete"]),
                "apply" => options.has_any(&["check", "stat", "numstat", "summary"]) && !options.has("apply"),
                "config" => options.setting_changed().is_none() && !options.has("edit") && !verb_is("edit"),
                _ => false,
            }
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
