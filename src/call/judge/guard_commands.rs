//! Guard's own subcommands, and the commands that they run.

use std::path::PathBuf;

use anyhow::Result;

use super::{Judge, exactly};
use crate::arguments::{GuardLine, Judged, Land};
use crate::command_check::action::{Action, GuardCall, Kind};
use crate::model::{RepoPath, text};
use crate::platform::paths;
use crate::shell::{Command, Directory, Instruction, Options};
use crate::tool_call::programs;

impl Judge<'_> {
    pub(super) fn guard(&mut self, command: &Command) -> Result<()> {
        let Some(line) = GuardLine::read(&command.arguments()) else { return self.in_place(command) };
        let none = Vec::new();
        let (named, deleted) = match &line.subcommand {
            Judged::Commit(commit) => (&commit.files, &commit.delete),
            Judged::Expect(expect) => (&expect.paths, &expect.delete),
            Judged::Restore(restore) if restore.dry_run => return Ok(()),
            Judged::Restore(restore) => (&restore.paths, &none),
            Judged::Undo(undo) if undo.dry_run => return Ok(()),
            Judged::Undo(undo) if undo.request(&[], None, self.caller.now).is_none() && !line.is_partly_read => {
                return Ok(());
            }
            Judged::Undo(undo) => (&undo.paths, &none),
            Judged::Forget(forget) if forget.dry_run => return Ok(()),
            Judged::Init { people, .. } if people.people.is_none() && !line.is_partly_read => return Ok(()),
            _ => (&none, &none),
        };
        let word = |path: &PathBuf| path.as_os_str().as_encoded_bytes().to_vec();
        let directory = command.directory.enter(&line.global.directory.as_ref().map_or(b".".to_vec(), word));
        let Some(index) = self.check_of(&paths::real(&directory.path))? else { return Ok(()) };
        if let Some(script) = script_run_by(&line.subcommand) {
            self.in_private_checkout(index, script.as_bytes(), command, &directory)?;
        }
        if matches!(&line.subcommand, Judged::Try(_) | Judged::Land(Land { dry_run: true, .. })) {
            return Ok(());
        }
        let place = |path: &PathBuf| self.checks[index].worktree.repo.relative(&exactly(&directory, &word(path))?);
        let everything = (matches!(line.subcommand, Judged::Restore(_)) && named.is_empty()).then(RepoPath::default);
        let (paths, label) =
            (named.iter().filter_map(place).chain(everything).collect(), format!("`guard {}`", line.name));
        let call = GuardCall { paths, deletions: deleted.iter().filter_map(place).collect(), line, directory };
        let action = Action { kind: Kind::Guard(Box::new(call)), touches: Vec::new(), label, plain_form: None };
        self.act(index, action, command.certain)
    }

    /// The command of `guard run` or `guard review run`. Their other options have no bearing on it, and may be unknown.
    fn in_place(&mut self, launch: &Command) -> Result<()> {
        let words = launch.arguments();
        let Some(dashes) = words.iter().position(|word| word == b"--") else { return Ok(()) };
        let options = Options::parse(&words[..dashes], "C agent format");
        if options.operands.iter().find(|word| *word != b"review").is_none_or(|word| word != b"run") {
            return Ok(());
        }
        let directory = launch.directory.enter(options.value("C").unwrap_or(b"."));
        let script = text::shell_words(&words[dashes + 1..]);
        self.steps(launch.hands_over(script.as_bytes(), &[], directory, &self.caller.shell)?)
    }

    /// The script runs outside the worktree, which it reaches only by absolute paths and through linked ones.
    fn in_private_checkout(
        &mut self,
        index: usize,
        script: &[u8],
        launch: &Command,
        directory: &Directory,
    ) -> Result<()> {
        let (shell, worktree) = (&self.caller.shell, &self.checks[index].worktree);
        let (repo, policies) = (&worktree.repo, worktree.policies()?);
        let is_linked = |path: RepoPath| policies.iter().any(|policy| policy.checkout_links.matches_as(&path, true));
        let mut linked = Vec::new();
        if policies.iter().any(|policy| !policy.checkout_links.written().is_empty()) {
            for step in launch.hands_over(script, &[], directory.clone(), shell)? {
                match step {
                    Instruction::Run(command) => linked.extend(programs::touches(&command)?),
                    Instruction::Redirect(redirection) => linked.push(redirection.into()),
                    _ => {}
                }
            }
            linked.retain(|touch| touch.place(repo).is_some_and(|placed| is_linked(placed.path)));
        }
        let checkout =
            paths::real(&shell.temporary).join("guard-checkout").join(repo.root().file_name().unwrap_or_default());
        let start = checkout.join(repo.relative(&directory.path).unwrap_or_default().as_path());
        self.fresh.push(checkout);
        self.files(&linked, "this command, through a path in `checkout.link`,", false)?;
        self.steps(launch.hands_over(script, &[], Directory::at(&start), shell)?)
    }
}

fn script_run_by(subcommand: &Judged) -> Option<String> {
    match subcommand {
        Judged::Try(trial) => Some(text::shell_words(trial.command.iter().map(|word| word.as_encoded_bytes()))),
        Judged::Commit(commit) => commit.test.clone(),
        Judged::Land(land) => land.test.clone(),
        _ => None,
    }
}
