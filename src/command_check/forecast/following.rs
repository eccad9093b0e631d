//! What each action does to a forecast.

use anyhow::Result;

use super::stashes::{self, StashEntry};
use super::{Content, File, Forecast, Replacement};
use crate::arguments::Judged;
use crate::command_check::action::Action;
use crate::command_check::git::{Operation, Overwrite, StashPush};
use crate::git::Repo;
use crate::model::{Entry, Mode, RepoPath};
use crate::tool_call::touch::{Effect, Placed};

impl Forecast {
    pub fn follow(&mut self, repo: &Repo, action: &Action) -> Result<()> {
        let stages = matches!(action.operation(), Some(Operation::Edit { stages: true, .. }));
        for touch in action.plain_touches().iter().filter(|touch| touch.exact) {
            self.follow_touch(repo, touch, stages)?;
        }
        if let Some(call) = action.guard_if(|it| matches!(it, Judged::Commit(_))) {
            let is_named = |path: &RepoPath| call.paths.iter().chain(&call.deletions).any(|named| named.contains(path));
            self.stage(self.files.keys().filter(|path| is_named(path)).cloned().collect());
            self.commit(is_named);
        } else if let Some(call) = action.guard_if(|it| matches!(it, Judged::Restore(_))) {
            let restored = self
                .files
                .iter_mut()
                .filter(|(path, file)| file.in_head && call.paths.iter().any(|named| named.contains(path)));
            restored.for_each(|(_, file)| file.disk = Some(Content::Committed));
        }
        match action.operation() {
            Some(Operation::Overwrite(overwrite)) => self.follow_overwrite(repo, overwrite)?,
            Some(Operation::Clean(clean)) => {
                self.cleaned(repo, clean)?.iter().for_each(|path| self.file(path).disk = None);
            }
            Some(Operation::Remove { selection, from_disk, .. }) if selection.is_known => {
                for touch in &action.touches {
                    self.files.entry(touch.path.clone()).or_insert_with(|| File::clean(true));
                }
                for (path, file) in
                    self.files.iter_mut().filter(|(path, file)| file.is_tracked() && selection.matches(path))
                {
                    file.index = None;
                    file.disk.take_if(|_| *from_disk);
                    self.staged_by_line.insert(path.clone());
                }
            }
            Some(Operation::Stage { staging, selection, commits }) => {
                self.stage(self.staged_by(staging.as_ref()));
                let named = self.files.keys().filter(|path| selection.names(path));
                self.staged_by_line.extend(named.cloned());
                let includes_index = action.git().is_some_and(|call| call.options.has("include"));
                if *commits {
                    self.commit(|path| includes_index || selection.is_known && selection.matches(path));
                }
            }
            Some(Operation::StashPush(push)) => self.follow_stash_push(repo, push)?,
            Some(Operation::StashTake { which, applies, drops }) => {
                let mut stashes = self.stashes(repo)?;
                self.files.extend(stashes::take(repo, &mut stashes, *which, *applies, *drops)?);
                self.stashes = Some(stashes);
            }
            _ => {}
        }
        Ok(())
    }

    fn file(&mut self, path: &RepoPath) -> &mut File {
        self.files.entry(path.clone()).or_default()
    }

    fn leave_to_line(&mut self, file: &File) {
        self.moved_by_line.extend(file.work_on_disk().into_iter().chain(file.work_in_index()).cloned());
    }

    fn stage(&mut self, paths: Vec<RepoPath>) {
        for path in paths {
            let file = self.file(&path);
            (file.index, file.conflicted) = (file.disk.clone(), false);
            let file = file.clone();
            self.leave_to_line(&file);
            self.staged_by_line.insert(path);
        }
    }

    fn commit(&mut self, includes: impl Fn(&RepoPath) -> bool) {
        for (_, file) in self.files.iter_mut().filter(|(path, file)| file.is_staged() && includes(path)) {
            self.moved_by_line.extend(file.work_in_index().cloned());
            let committed = File::clean(file.is_tracked());
            *file = if file.disk == file.index { committed } else { File { disk: file.disk.take(), ..committed } };
        }
    }

    fn follow_overwrite(&mut self, repo: &Repo, overwrite: &Overwrite) -> Result<()> {
        for (path, replacement) in self.overwritten(repo, overwrite)? {
            let content = match replacement {
                Replacement::Nothing => None,
                Replacement::Content(content) => Some(content),
                Replacement::Entry(_) => Some(Content::Written),
            };
            let file = self.file(&path);
            if overwrite.index {
                // Without paths the command moves HEAD too, so the index matches it.
                file.index = if overwrite.selection.is_given {
                    content.clone()
                } else {
                    content.as_ref().map(|_| Content::Committed)
                };
                file.in_head = if overwrite.selection.is_given { file.in_head } else { content.is_some() };
            }
            if overwrite.disk {
                file.disk = if overwrite.index { file.index.clone() } else { content };
            }
        }
        Ok(())
    }

    fn follow_stash_push(&mut self, repo: &Repo, push: &StashPush) -> Result<()> {
        let taken = self.stashed(push);
        for (path, file) in &taken {
            self.leave_to_line(file);
            let kept = File { disk: file.index.clone(), ..file.clone() };
            *self.file(path) = if push.staged { File::clean(file.in_head) } else { kept };
        }
        let new = (!taken.is_empty()).then(|| StashEntry::made_of(taken));
        self.stashes = Some(new.into_iter().chain(self.stashes(repo)?).collect());
        Ok(())
    }

    fn follow_touch(&mut self, repo: &Repo, touch: &Placed, stages: bool) -> Result<()> {
        self.track(repo, &touch.path)?;
        let destination = touch.destination(repo);
        let reached: Vec<_> = self.below(&touch.path).map(|(path, _)| path.clone()).collect();
        for path in reached {
            let file = self.file(&path);
            let before = file.disk.take();
            file.disk = match (&touch.effect, &before) {
                (effect, _) if effect.removes() => None,
                (Effect::SetMode { .. }, _)
                | (Effect::Create, Some(_))
                | (Effect::Edit(_), Some(Content::Work { .. })) => before.clone(),
                _ => Some(Content::Written),
            };
            let mut changed = vec![path.clone()];
            if let Some(moved) =
                destination.as_ref().and_then(|to| to.join(&path.as_bytes()[touch.path.as_bytes().len()..]))
            {
                self.file(&moved).disk =
                    before.map(|content| if content == Content::Committed { Content::Written } else { content });
                changed.push(moved);
            }
            if stages {
                self.stage(changed);
            }
        }
        Ok(())
    }

    /// Adds a path that has been as in HEAD so far, unless git ignores it.
    fn track(&mut self, repo: &Repo, path: &RepoPath) -> Result<()> {
        if self.files.contains_key(path) || path.is_root() || RepoPath::new(".git").contains(path) {
            return Ok(());
        }
        match repo.entry_in_head(path)? {
            Some(Entry { mode: Mode::Directory, .. }) => {
                for inner in repo.files_in("HEAD", std::slice::from_ref(path))?.into_keys() {
                    self.files.entry(inner).or_insert_with(|| File::clean(true));
                }
            }
            Some(_) => *self.file(path) = File::clean(true),
            None if repo.on_disk(path).exists() || repo.is_ignored(path)? => {}
            None => *self.file(path) = File::default(),
        }
        Ok(())
    }
}
