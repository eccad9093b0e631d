//! The options of the subcommands that can destroy work, in the notation of [`Options`].

use crate::git::argv::{GitCommand, Options};

const CHECKOUT: &str = "b,= B,= l, guess overlay auto-advance q,quiet recurse-submodules? progress m,merge conflict= \
    d,detach t,track? f,force orphan= overwrite-ignore ignore-other-worktrees 2,ours 3,theirs p,patch U,unified= \
    inter-hunk-context= ignore-skip-worktree-bits pathspec-from-file= pathspec-file-nul";
const SWITCH: &str = "c,create= C,force-create= guess discard-changes q,quiet recurse-submodules? progress m,merge \
    conflict= d,detach t,track? f,force orphan= overwrite-ignore ignore-other-worktrees";
const RESTORE: &str = "s,source= S,staged W,worktree ignore-unmerged overlay q,quiet recurse-submodules? progress \
    m,merge conflict= 2,ours 3,theirs p,patch U,unified= inter-hunk-context= ignore-skip-worktree-bits \
    pathspec-from-file= pathspec-file-nul";
const CLEAN: &str = "q,quiet n,dry-run f,force i,interactive d, e,exclude= x, X,";
const STASH: &str = "k,keep-index S,staged p,patch q,quiet u,include-untracked a,all m,message= index \
    pathspec-from-file= pathspec-file-nul";
const BRANCH: &str = "v,verbose q,quiet t,track? u,set-upstream-to= unset-upstream color? r,remotes contains= \
    no-contains= abbrev? a,all d,delete D, m,move M, omit-empty c,copy C, l,list show-current create-reflog \
    edit-description f,force merged= no-merged= column? sort= points-at= i,ignore-evidence recurse-submodules format=";
const TAG: &str = "l,list n,? d,delete v,verify a,annotate m,message= F,file= trailer= e,edit s,sign cleanup= \
    u,local-user= f,force create-reflog column? contains= no-contains= merged= no-merged= sort= points-at= format=";
const READ_TREE: &str = "index-output= empty v,verbose m, trivial aggressive reset prefix= u, \
    exclude-per-directory= i, n,dry-run no-sparse-checkout recurse-submodules? q,quiet";
const CHECKOUT_INDEX: &str = "a,all ignore-skip-worktree-bits f,force q,quiet n,no-create u,index z, stdin temp \
    prefix= stage=";
const WORKTREE: &str = "f,force b,= B,= reason= expire= n,dry-run";
const SUBMODULE: &str = "f,force all q,quiet recursive reference= depth= j,jobs=";
const CONFIG: &str = "global system local worktree f,file= blob= get get-all get-regexp get-urlmatch replace-all add \
    unset unset-all rename-section remove-section l,list e,edit get-color get-colorbool t,type= default= comment= value=";
const APPLY: &str = "exclude= include= p,= stat numstat summary check index cached apply 3,3way C,= whitespace= \
    R,reverse directory= abort skip continue quit show-current-patch? no-verify n,";
const REBASE: &str = "onto= no-verify verify-signatures s,strategy= X,strategy-option= x,exec= continue skip abort quit \
    show-current-patch";
const PUSH: &str =
    "repo= all branches mirror d,delete n,dry-run o,push-option= no-verify v,verbose receive-pack= exec=";
const PLUMBING: &str = "d, m,= stdin force-remove all expire= n,dry-run w, delete";

pub fn options(command: &GitCommand) -> Options {
    let table = match command.name.as_str() {
        "checkout" => CHECKOUT,
        "switch" => SWITCH,
        "restore" => RESTORE,
        "clean" => CLEAN,
        "stash" => STASH,
        "branch" => BRANCH,
        "tag" => TAG,
        "read-tree" => READ_TREE,
        "checkout-index" => CHECKOUT_INDEX,
        "worktree" => WORKTREE,
        "submodule" => SUBMODULE,
        "config" => CONFIG,
        "apply" | "am" => APPLY,
        "rebase" | "pull" => REBASE,
        "push" => PUSH,
        "update-ref" | "update-index" | "symbolic-ref" | "reflog" => PLUMBING,
        _ => return command.options(),
    };
    Options::parse(table, &command.args)
}
