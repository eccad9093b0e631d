//! Forms of git's commands that agents all but never use. Guard does not work out what one would do. It is judged as
//! the plain commands that reach at least as far, so it passes only where nobody else's work is within its reach.

use anyhow::Result;

use super::operation::Operation;
use super::reader::Reader;
use super::selection::Selection;
use super::settings::is_true;
use crate::git::argv::{GitCommand, Subcommand, Word};
use crate::shell::{self, UNKNOWN};

#[derive(Clone, Copy, PartialEq)]
enum Reach {
    /// Every file that git does not ignore.
    Files,
    IgnoredFiles,
    Stashes,
    Branches,
    /// It may add to any branch of a remote.
    Pushes,
    /// It may replace or delete any branch of a remote.
    ForcedPushes,
}

#[derive(Clone, Copy)]
pub struct Unusual {
    reach: &'static [Reach],
    /// What to do instead.
    pub plain_form: &'static str,
}

impl Unusual {
    pub fn stand_ins(self) -> impl Iterator<Item = GitCommand> {
        let lines = self.reach.iter().flat_map(|reach| match reach {
            Reach::Files => &["reset --hard", "clean -fd :/"][..],
            Reach::IgnoredFiles => &["clean -ffdx :/"],
            Reach::Stashes => &["stash clear"],
            Reach::Branches => &["branch -D ?"],
            Reach::Pushes => &["push ? ?:?"],
            Reach::ForcedPushes => &["push --force ? ?:?"],
        });
        let words = |line: &&str| line.split(' ').map(|word| word.replace('?', UNKNOWN).into()).collect::<Vec<Word>>();
        lines.map(words).filter_map(|words| GitCommand::parse(&words))
    }
}

impl Reader<'_> {
    pub(super) fn unusual(&self, operation: &Operation) -> Result<Option<Unusual>> {
        use Reach::{Branches, Files, ForcedPushes, IgnoredFiles, Pushes, Stashes};
        let options = self.options;
        let names_stash = options.operands.iter().any(|word| {
            let name = word.split(|byte| *byte == b'@').next();
            matches!(name, Some(b"stash" | b"refs/stash"))
        });
        let is_vague = |name: &Word| !shell::is_known(name);
        let discard = "use `git restore` or `git reset`";
        let drop_stash = "use `git stash drop` for each stash that is to go";
        let (reach, plain_form): (&[Reach], _) = match self.command.name.as_str() {
            // The operation already covers every file.
            _ if operation.selection().is_some_and(Selection::is_vague) => {
                (&[], "name each file, with no pathspec magic")
            }
            "read-tree" if options.has("u") => (&[Files], discard),
            "checkout-index" if options.has("force") && !options.has_any(&["prefix", "temp"]) => (&[Files], discard),
            "update-ref" if names_stash => (&[Stashes], drop_stash),
            "update-ref" if !options.has("stdin") && !options.operands.first().is_some_and(is_vague) => {
                return Ok(None);
            }
            "update-ref" | "refs" => (&[Stashes, Branches], "use `git branch` or `git stash` for each ref"),
            "reflog" if !names_stash && !options.has("all") && !options.operands.iter().any(is_vague) => {
                return Ok(None);
            }
            "reflog" if !self.verb_is("expire") => (&[Stashes], drop_stash),
            "reflog" | "gc" | "maintenance" if self.expires_stashes()? => (&[Stashes], drop_stash),
            "push" | "send-pack" => {
                let Some(is_forced) = self.pushes_many()? else { return Ok(None) };
                let plain_form = "push each branch by name, as in `git push origin SOURCE:DESTINATION`";
                (if is_forced { &[ForcedPushes] } else { &[Pushes] }, plain_form)
            }
            _ if self.is_corrected()? => {
                let everything = &[Files, IgnoredFiles, Stashes, Branches, ForcedPushes];
                let has_remote = self.repo.lasting_refs()?.iter().any(|(name, _)| name.starts_with("refs/remotes/"));
                (if has_remote { everything } else { &everything[..4] }, "spell the subcommand correctly")
            }
            _ => return Ok(None),
        };
        Ok(Some(Unusual { reach, plain_form }))
    }

    /// Stashes expire only by an option, or by a setting whose pattern covers their ref.
    fn expires_stashes(&self) -> Result<bool> {
        for (option, key) in [("expire", "reflogExpire"), ("expire-unreachable", "reflogExpireUnreachable")] {
            let keys = ["refs/stash", "refs/*", "*stash", "*"].map(|pattern| format!("gc.{pattern}.{key}"));
            let configured = self.settings.all(&keys.each_ref().map(String::as_str))?.pop();
            if !matches!(self.options.value(option).or(configured.as_deref()), None | Some(b"never" | b"false")) {
                return Ok(true);
            }
        }
        Ok(false)
    }

    /// Whether git would take the subcommand for a typo, and run another in its place.
    fn is_corrected(&self) -> Result<bool> {
        let name = &self.command.name;
        if Subcommand::named(name).is_some() {
            return Ok(false);
        }
        let setting = self.settings.text("help.autocorrect")?;
        let corrects = setting.is_some_and(|value| is_true(value.as_bytes()) && value != "never" && value != "show");
        Ok(corrects && !self.repo.has_subcommand(name)?)
    }
}
