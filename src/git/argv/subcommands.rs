//! Every subcommand of git 2.56: what it can do to work, whether it makes commits, and the options that guard reads.

use Commits::{Checked, Never, Replayed, Unchecked};
use Risk::{Destroys, Keeps, Reads};

/// The worst that a subcommand does with any of its options, leaving aside a file that it is told to print to.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Risk {
    /// Changes neither the index, nor refs, nor tracked files.
    Reads,
    /// Leaves uncommitted work, stashes and branches' commits where they are.
    Keeps,
    Destroys,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Commits {
    Never,
    /// Runs the hooks that check a commit.
    Checked,
    /// Runs none of them, and commits what another commit or a patch holds.
    Replayed,
    /// Runs none of them, and can commit anything.
    Unchecked,
}

#[derive(Clone, Copy)]
pub struct Subcommand {
    pub risk: Risk,
    pub commits: Commits,
    /// In the notation of [`Options`](super::Options).
    pub options: &'static str,
}

#[rustfmt::skip]
const TABLE: &[(&str, Risk, Commits, &str)] = &[
    ("annotate archive blame bugreport bundle cat-file check-attr check-ignore check-mailmap check-ref-format \
        cherry column count-objects describe diagnose diff diff-files diff-index diff-pairs diff-tree difftool \
        fast-export fmt-merge-msg for-each-ref format-patch format-rev fsck fsck-objects get-tar-commit-id grep help \
        last-modified log ls-files ls-remote ls-tree merge-base merge-tree name-rev pack-redundant patch-id pickaxe \
        range-diff repo request-pull rev-list rev-parse shortlog show show-branch show-index show-ref status \
        stripspace upload-archive upload-archive--writer upload-pack url-parse var verify-commit verify-pack \
        verify-tag version whatchanged write-tree", Reads, Never, ""),
    ("hash-object", Reads, Never, "t,= w, path="),
    ("interpret-trailers", Reads, Never, "in-place trailer= where= if-exists= if-missing="),
    ("backfill clone commit-graph credential credential-cache credential-cache--daemon credential-store daemon \
        difftool--helper fetch-pack fsmonitor--daemon gui--askpass gui--askyesno http-backend http-fetch \
        imap-send index-pack init init-db instaweb merge-ours mktag mktree multi-pack-index notes \
        pack-objects pack-refs prune prune-packed remote remote-ext remote-fd remote-ftp remote-ftps remote-http \
        remote-https repack replace send-email sh-i18n--envsubst unpack-file unpack-objects update-server-info \
        web--browse", Keeps, Never, ""),
    ("add stage", Keeps, Never, "n,dry-run v,verbose i,interactive p,patch auto-advance U,unified= \
        inter-hunk-context= e,edit f,force u,update renormalize N,intent-to-add A,all ignore-removal refresh \
        ignore-errors ignore-missing sparse chmod= warn-embedded-repo pathspec-from-file= pathspec-file-nul \
        resolved"),
    ("config", Keeps, Never, "global system local worktree f,file= blob= get get-all get-regexp get-urlmatch \
        replace-all add unset unset-all rename-section remove-section l,list e,edit get-color get-colorbool t,type= \
        default= comment= value="),
    ("symbolic-ref", Keeps, Never, "d,delete m,="),
    ("tag", Keeps, Never, "l,list n,? d,delete v,verify a,annotate m,message= F,file= trailer= e,edit s,sign \
        cleanup= u,local-user= f,force create-reflog column? contains= no-contains= merged= no-merged= sort= \
        points-at= format="),
    ("commit", Keeps, Checked, "q,quiet v,verbose F,file= author= date= m,message= c,reedit-message= \
        C,reuse-message= fixup= squash= reset-author trailer= s,signoff t,template= e,edit cleanup= status \
        S,gpg-sign? a,all i,include interactive p,patch U,unified= inter-hunk-context= o,only n,no-verify dry-run \
        short branch ahead-behind porcelain long z,null amend no-post-rewrite u,untracked-files? pathspec-from-file= \
        pathspec-file-nul allow-empty allow-empty-message"),
    ("commit-tree", Keeps, Unchecked, ""),
    ("replay", Keeps, Replayed, "onto= advance= revert= ref= ref-action="),
    ("apply", Destroys, Never, "exclude= include= p,= stat numstat summary check index cached apply 3,3way C,= \
        whitespace= R,reverse directory="),
    ("branch", Destroys, Never, "v,verbose q,quiet t,track? u,set-upstream-to= unset-upstream color? r,remotes \
        contains= no-contains= abbrev? a,all d,delete D, m,move M, omit-empty c,copy C, l,list show-current \
        create-reflog edit-description f,force merged= no-merged= column? sort= points-at= i,ignore-case \
        recurse-submodules format= delete-merged= forked= dry-run"),
    ("checkout", Destroys, Never, "b,= B,= l, guess overlay auto-advance q,quiet recurse-submodules? progress \
        m,merge conflict= d,detach t,track? f,force orphan= overwrite-ignore ignore-other-worktrees 2,ours 3,theirs \
        p,patch U,unified= inter-hunk-context= ignore-skip-worktree-bits pathspec-from-file= pathspec-file-nul"),
    ("checkout-index", Destroys, Never, "a,all ignore-skip-worktree-bits f,force q,quiet n,no-create u,index z, \
        stdin temp prefix= stage="),
    ("clean", Destroys, Never, "q,quiet n,dry-run f,force i,interactive d, e,exclude= x, X,"),
    ("fetch", Destroys, Never, "f,force dry-run all multiple j,jobs= o,server-option= depth= deepen= \
        shallow-since= shallow-exclude= refmap= upload-pack= filter= negotiation-tip="),
    ("for-each-repo gc maintenance", Destroys, Never, ""),
    ("merge-file", Destroys, Never, "p,stdout object-id L,= diff-algorithm= marker-size="),
    ("mv", Destroys, Never, "v,verbose n,dry-run f,force k, sparse"),
    ("push send-pack", Destroys, Never, "v,verbose q,quiet repo= all branches mirror d,delete tags n,dry-run \
        porcelain f,force force-with-lease? force-if-includes recurse-submodules= thin receive-pack= exec= \
        u,set-upstream progress prune no-verify follow-tags signed? atomic o,push-option= 4,ipv4 6,ipv6"),
    ("read-tree", Destroys, Never, "index-output= empty v,verbose m, trivial aggressive reset prefix= u, \
        exclude-per-directory= i, n,dry-run no-sparse-checkout recurse-submodules? q,quiet"),
    ("reflog", Destroys, Never, "all expire= expire-unreachable= n,dry-run"),
    ("refs", Destroys, Never, "message= dry-run"),
    ("reset", Destroys, Never, "q,quiet no-refresh mixed soft hard merge keep recurse-submodules? p,patch \
        auto-advance U,unified= inter-hunk-context= N,intent-to-add pathspec-from-file= pathspec-file-nul"),
    ("restore", Destroys, Never, "s,source= S,staged W,worktree ignore-unmerged overlay q,quiet \
        recurse-submodules? progress m,merge conflict= 2,ours 3,theirs p,patch U,unified= inter-hunk-context= \
        ignore-skip-worktree-bits pathspec-from-file= pathspec-file-nul"),
    ("rm", Destroys, Never, "n,dry-run q,quiet cached f,force r, ignore-unmatch sparse pathspec-from-file= \
        pathspec-file-nul"),
    ("sparse-checkout", Destroys, Never, "f,force n,dry-run"),
    ("stash", Destroys, Never, "k,keep-index S,staged p,patch q,quiet u,include-untracked a,all m,message= index \
        pathspec-from-file= pathspec-file-nul"),
    ("submodule submodule--helper", Destroys, Never, "f,force all q,quiet recursive reference= depth= j,jobs="),
    ("switch", Destroys, Never, "c,create= C,force-create= guess discard-changes q,quiet recurse-submodules? \
        progress m,merge conflict= d,detach t,track? f,force orphan= overwrite-ignore ignore-other-worktrees"),
    ("update-index", Destroys, Never, "stdin force-remove"),
    ("update-ref", Destroys, Never, "d, m,= z, stdin no-deref"),
    ("worktree", Destroys, Never, "f,force b,= B,= reason= expire= n,dry-run"),
    ("bisect checkout--worker hook http-push mailinfo mailsplit merge-index merge-octopus merge-one-file \
        merge-recursive merge-recursive-ours merge-recursive-theirs merge-resolve merge-subtree mergetool \
        receive-pack rerere shell", Destroys, Never, ""),
    ("cherry-pick revert", Destroys, Checked, "quit continue abort skip cleanup= n,no-commit e,edit r, s,signoff \
        m,mainline= rerere-autoupdate strategy= X,strategy-option= S,gpg-sign? x, ff allow-empty allow-empty-message \
        keep-redundant-commits empty= reference"),
    ("merge", Destroys, Checked, "n, stat summary compact-summary log? squash commit e,edit cleanup= ff ff-only \
        rerere-autoupdate verify-signatures s,strategy= X,strategy-option= m,message= F,file= into-name= v,verbose \
        q,quiet abort quit continue allow-unrelated-histories progress S,gpg-sign? autostash overwrite-ignore \
        signoff no-verify"),
    ("pull", Destroys, Checked, "no-verify verify-signatures dry-run f,force r,rebase? s,strategy= \
        X,strategy-option= S,gpg-sign? o,server-option= depth="),
    ("rebase", Destroys, Checked, "onto= no-verify verify-signatures s,strategy= X,strategy-option= x,exec= \
        continue skip abort quit show-current-patch i,interactive root S,gpg-sign? trailer= whitespace= empty="),
    ("citool gui", Destroys, Checked, ""),
    ("am", Destroys, Replayed, "exclude= include= p,= C,= 3,3way whitespace= directory= abort skip continue quit \
        show-current-patch? n,no-verify S,gpg-sign? patch-format= resolvemsg="),
    ("history", Destroys, Replayed, "n,dry-run update-refs= empty="),
    ("archimport cvsexportcommit cvsimport cvsserver lfs p4 subtree svn", Destroys, Replayed, ""),
    ("fast-import filter-branch quiltimport", Destroys, Unchecked, ""),
];

/// An alias takes the place of these where git is too old to have them, lacks their package or has deprecated them.
const REPLACEABLE: &str = "archimport backfill citool cvsexportcommit cvsimport cvsserver diff-pairs format-rev gui \
    history last-modified lfs p4 pack-redundant refs replay repo send-email subtree svn url-parse whatchanged";

pub(super) fn is_among(name: impl AsRef<[u8]>, list: &str) -> bool {
    list.split(' ').any(|known| known.as_bytes() == name.as_ref())
}

impl Subcommand {
    pub fn named(name: &str) -> Option<Self> {
        let row = TABLE.iter().find(|(names, ..)| is_among(name, names));
        row.map(|&(_, risk, commits, options)| Self { risk, commits, options })
    }

    /// Whether the name means this subcommand in every git, whatever its aliases.
    pub fn is_fixed(name: &str) -> bool {
        Self::named(name).is_some() && !is_among(name, REPLACEABLE)
    }
}
