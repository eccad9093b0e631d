//! Finds the worktree that a git command works on, and follows its aliases.

use std::ffi::OsStr;
use std::path::PathBuf;

use anyhow::{Result, ensure};

use super::{Judge, exactly};
use crate::command_check::action::{Action, Kind};
use crate::command_check::git::{GitCall, Head, Setting, Settings, is_true};
use crate::git::argv::{GitCommand, Subcommand, Word};
use crate::model::text;
use crate::platform::paths;
use crate::shell::{self, Command, Directory};
use crate::tool_call::touch::{Effect, Touch};

const ALIAS_LIMIT: usize = 32;
const LABEL_WORDS: usize = 80;

impl Judge<'_> {
    pub fn git(&mut self, mut command: GitCommand, mut launch: Command, depth: usize) -> Result<()> {
        for directory in std::mem::take(&mut command.directories) {
            launch.directory = launch.directory.enter(&directory);
        }
        self.plan.add_arguments(&launch, &self.spelling);
        if !command.reads_only() {
            self.plan.enter(&launch.directory.path);
            self.put_back_links(|_| true);
        }
        let is_on = |name: &str| launch.environment.get(name).is_some_and(|value| is_true(value));
        command.pathspec_mode = command.pathspec_mode.with_variables(is_on);
        let overwrite = |file: &Word| Touch { target: launch.directory.locate(file), effect: Effect::Overwrite(None) };
        let printed: Vec<_> = command.printed_to().iter().map(overwrite).collect();
        self.files(&printed, &label(&command), launch.certain)?;
        if command.reads_only() && Subcommand::is_fixed(&command.name) {
            return Ok(());
        } else if !shell::is_known(command.name.as_bytes()) {
            return self.plain(Kind::Unread(command.to_string()), &launch.directory, "this command".to_owned());
        }
        let directory = launch.directory.clone();
        self.note_creations(&command, &directory);
        // A worktree that the line has only just made holds no work, but a push from it reaches the same remotes.
        let here = paths::real(&directory.path);
        let linked = self.linked.iter().find(|(root, ..)| command.name == "push" && here.starts_with(root)).cloned();
        let Some(index) = self.worktree_of(&command, &mut launch)?.or(linked.as_ref().map(|(_, index, _)| *index))
        else {
            return Ok(());
        };
        let from_line = [self.settings.clone(), Setting::passed_to(&command, &launch)].concat();
        let repo = &self.checks[index].worktree.repo;
        let settings = Settings::new(repo, from_line.clone());
        ensure!(
            depth < ALIAS_LIMIT,
            "the git alias `{}` leads in a circle; `git config --get-regexp ^alias` lists the aliases",
            text::printable(&command.name)
        );
        if let Some(alias) = settings.alias(&command.name)? {
            return self.follow_alias(index, &alias, command, launch, depth + 1);
        } else if command.reads_only() {
            return Ok(());
        } else if let Some(script) = submodule_script(&command) {
            return self.in_each_submodule(index, &script, &launch);
        }
        for script in scripts_run_by(&command) {
            let root = Directory::at(self.checks[index].worktree.repo.root());
            self.steps(launch.hands_over(&script, &[], root, &self.caller.shell)?)?;
        }
        if let Some((root, head)) = new_worktree(&command, &directory) {
            self.linked.push((root.clone(), index, head));
            self.fresh.push(root.clone());
            self.checks[index].new_worktrees.push(root);
        }
        let (label, certain) = (label(&command), launch.certain && linked.is_none());
        let head = linked.map_or_else(|| self.checks[index].worktree.head(), |(.., head)| Ok(head))?;
        let repo = &self.checks[index].worktree.repo;
        let settings = Settings::new(repo, from_line);
        let call = GitCall::new(repo, command, launch.clone(), &settings, head.clone())?;
        let plain_form = call.unusual.map(|unusual| unusual.plain_form).or(self.plain_form);
        let action = |call: GitCall| {
            let touches = call.touches(repo)?;
            anyhow::Ok(Action { touches, kind: Kind::Git(Box::new(call)), label: label.clone(), plain_form })
        };
        let mut stand_ins = Vec::new();
        for command in call.unusual.iter().flat_map(|unusual| unusual.stand_ins()) {
            stand_ins.push(action(GitCall::new(repo, command, launch.clone(), &settings, head.clone())?)?);
        }
        let own = action(call)?;
        // What stands in for the command is not sure to happen, so later commands must not count on it.
        stand_ins.into_iter().try_for_each(|action| self.act(index, action, false))?;
        self.act(index, own, certain)
    }

    fn note_creations(&mut self, command: &GitCommand, directory: &Directory) {
        let options = command.options();
        let last = options.operands.last().and_then(|word| exactly(directory, word));
        let created = match command.name.as_str() {
            "init" if options.operands.is_empty() => exactly(directory, b"."),
            "init" | "clone" => last,
            "config" => {
                let setting =
                    |(key, value): (&Word, Option<&Word>)| Some(Setting { key: key.clone(), value: value?.clone() });
                return self.settings.extend(options.setting_changed().and_then(setting));
            }
            _ => None,
        };
        self.fresh.extend(created.filter(|root| !root.join(".git").exists()));
    }

    /// Moves `launch` into the worktree where options or variables name one.
    fn worktree_of(&mut self, command: &GitCommand, launch: &mut Command) -> Result<Option<usize>> {
        let named = |option: &Option<Word>, variable| {
            option.as_ref().or(launch.environment.get(variable)).and_then(|word| exactly(&launch.directory, word))
        };
        let here = paths::real(&launch.directory.path);
        let is_made = self.made.iter().any(|made| made.starts_with(&here));
        let place = match (named(&command.work_tree, "GIT_WORK_TREE"), named(&command.git_dir, "GIT_DIR")) {
            (Some(work_tree), _) => work_tree,
            // With a git directory alone, git takes the current directory for the worktree.
            (None, Some(git_dir)) if self.check_of(&here)?.is_none() => git_dir,
            _ if !here.is_dir() && !is_made && launch.directory.known => return Ok(None),
            _ => here.clone(),
        };
        launch.directory.path = if here.starts_with(&place) { &here } else { &place }.as_path().into();
        self.check_of(&place)
    }

    fn follow_alias(
        &mut self,
        index: usize,
        alias: &[u8],
        command: GitCommand,
        launch: Command,
        depth: usize,
    ) -> Result<()> {
        if let Some(script) = alias.strip_prefix(b"!") {
            let root = Directory::at(self.checks[index].worktree.repo.root());
            self.settings.extend(Setting::passed_to(&command, &launch));
            let line = [script, b" ", text::shell_words(&command.args).as_bytes()].concat();
            return self.steps(launch.hands_over(&line, &command.args, root, &self.caller.shell)?);
        }
        let words = [shlex::bytes::split(alias).unwrap_or_default(), command.args].concat();
        let Some(mut inner) = GitCommand::parse(&words) else { return Ok(()) };
        inner.settings.splice(..0, command.settings);
        let inner = GitCommand {
            settings_from_variables: command.settings_from_variables,
            git_dir: command.git_dir,
            work_tree: command.work_tree,
            pathspec_mode: command.pathspec_mode,
            ..inner
        };
        self.git(inner, launch, depth)
    }

    fn in_each_submodule(&mut self, index: usize, script: &[u8], launch: &Command) -> Result<()> {
        let repo = &self.checks[index].worktree.repo;
        let changed = repo.uncommitted(&[])?.into_iter().filter(|found| found.is_repository && found.index.is_some());
        for root in changed.map(|found| repo.on_disk(&found.path)).collect::<Vec<_>>() {
            self.steps(launch.hands_over(script, &[], Directory::at(&root), &self.caller.shell)?)?;
        }
        Ok(())
    }
}

fn label(command: &GitCommand) -> String {
    let args = command.args.iter().take(LABEL_WORDS).map(|word| shell::shown(word)).collect();
    format!("`{}`", GitCommand { name: command.name.clone(), args, ..GitCommand::default() })
}

/// Git makes a worktree only where nothing is, or in an empty directory.
fn new_worktree(command: &GitCommand, directory: &Directory) -> Option<(PathBuf, Head)> {
    let options = (command.name == "worktree").then(|| command.options())?;
    let [verb, root, start @ ..] = options.operands.as_slice() else { return None };
    let is_free = |root: &PathBuf| !root.is_file() && shell::entries(root).is_some_and(|entries| entries.is_empty());
    let root = exactly(directory, root).filter(|root| verb == b"add" && is_free(root))?;
    let named = options.value("b").or(options.value("B")).or(start.first().map(Vec::as_slice));
    let branch =
        format!("refs/heads/{}", String::from_utf8_lossy(named.or(root.file_name().map(OsStr::as_encoded_bytes))?));
    Some((root, Head { branch: Some(branch), commit: None, is_switched: true }))
}

/// The command of `git submodule foreach`.
fn submodule_script(command: &GitCommand) -> Option<Word> {
    let start = command.args.iter().position(|word| word == b"foreach").filter(|_| command.name == "submodule")?;
    let words: Vec<_> = command.args[start + 1..].iter().skip_while(|word| word.starts_with(b"-")).collect();
    Some(if let [script] = words[..] { script.clone() } else { text::shell_words(words).into_bytes() })
}

/// What `git rebase --exec` and `git bisect run` hand to a shell.
fn scripts_run_by(command: &GitCommand) -> Vec<Word> {
    match (command.name.as_str(), command.args.split_first()) {
        ("rebase", _) => command.options().occurrences("exec").flatten().map(<[u8]>::to_vec).collect(),
        ("bisect", Some((verb, words))) if verb == b"run" => vec![text::shell_words(words).into_bytes()],
        _ => Vec::new(),
    }
}
