use anyhow::{Context as _, Result, bail};

use super::{Context, Format, Report, checking, environment, style};
use crate::arguments::CheckScope;
use crate::check::Checked;
use crate::commit_check::{Approvals, Check};
use crate::git::{Callers, Repo};
use crate::model::{ObjectId, text};
use crate::ownership::{self, Declaration};
use crate::policy;

#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  guard check
  guard check --expect src/ --expect-delete src/old.rs
  guard check --range origin/main..HEAD --format github")]
pub struct Args {
    #[command(flatten)]
    scope: CheckScope,
}

impl Args {
    pub fn run(self, context: &Context) -> Result<Report> {
        let repo = Repo::current()?;
        let checked = self.scope.judge(context, &repo)?;
        let subject = if self.scope.range.is_some() { "these commits" } else { "the staged change" };
        let report = checking::report(&checked, context, &format!("refused {subject}"));
        let is_watched = context.format == Format::Text && std::io::IsTerminal::is_terminal(&std::io::stdout());
        Ok(if checked.is_idle {
            report.field("judged_nothing", true).err(format!(
                "{} {}",
                style::doubtful("guard:"),
                self.nothing_to_judge()
            ))
        } else if is_watched && !checked.refuses() {
            report.out(format!("{} passed {subject}", style::good("guard:")))
        } else if self.scope.range.is_none() {
            checking::mention_override_if_needed(report, &checked, context)
        } else {
            report
        })
    }

    /// A fresh checkout has nothing staged, so whoever writes a CI job without `--range` must hear of it.
    fn nothing_to_judge(&self) -> String {
        match &self.scope.range {
            Some(range) => format!("`{}` changes nothing, so nothing was judged", text::printable(range)),
            None => "nothing is staged, so nothing was judged; to judge a branch, add --range origin/main..HEAD".into(),
        }
    }
}

impl CheckScope {
    pub fn judge(&self, context: &Context, repo: &Repo) -> Result<Checked> {
        match &self.range {
            Some(range) => self.judge_range(context, repo, range),
            None => self.judge_index(context, repo),
        }
    }

    fn judge_index(&self, context: &Context, repo: &Repo) -> Result<Checked> {
        // A hook manager may be running this as part of a commit.
        let callers = Callers::of_commit(repo);
        if repo.is_in_private_commit() {
            return Ok(Checked::default());
        }
        let in_commit = callers.find(&["commit"]).is_some();
        let hooks_follow = in_commit && ownership::hooks_installed(repo);
        if let Some(reason) = environment::override_reason().filter(|_| in_commit) {
            if !hooks_follow {
                checking::log_override(context, repo, &reason)?;
            }
            return Ok(Checked::default());
        }
        let mut checked = checking::judge_index(repo, &callers, &self.prepare(context, repo, None)?)?;
        if hooks_follow && !checked.refuses() && self.config.is_none() {
            checked.findings.clear();
        }
        Ok(checked)
    }

    fn judge_range(&self, context: &Context, repo: &Repo, range: &str) -> Result<Checked> {
        let range = Range::resolve(repo, range)?;
        let approvals = if self.trust_trailers {
            Approvals::in_range(repo, &range.start, &range.tip)?
        } else {
            Approvals::default()
        };
        self.prepare(context, repo, Some(&range.start))?.range(repo, &range.base, &range.tip, &approvals)
    }

    pub fn prepare(&self, context: &Context, repo: &Repo, policy_commit: Option<&ObjectId>) -> Result<Check> {
        let policy = match (&self.config, policy_commit) {
            (Some(file), _) => Some(policy::from_file(repo, file)?),
            (None, Some(commit)) => Some(policy::at_commit(repo, commit)?),
            (None, None) => None,
        };
        let (paths, deletions) = (repo.path_arguments(&self.expect)?, repo.path_arguments(&self.expect_delete)?);
        let config = self.config.as_deref().map(std::path::absolute).transpose()?;
        let options = (paths.iter().map(|path| format!(" --expect {}", path.shell_word())))
            .chain(deletions.iter().map(|path| format!(" --expect-delete {}", path.shell_word())))
            .chain(self.trust_trailers.then(|| " --trust-trailers".to_owned()))
            .chain(config.map(|file| format!(" --config {}", text::path_word(file))))
            .collect();
        let mut declared = Declaration::new(context.agent.as_ref(), paths, deletions)?;
        if policy_commit.is_none() {
            declared = declared.and(Declaration::load(repo, context.agent.as_ref())?);
        }
        let check = checking::prepare(context, repo, policy.map(|policy| vec![policy]), declared)?;
        Ok(Check { from_repository: self.config.is_none(), exhaustive: !self.expect.is_empty(), options, ..check })
    }
}

/// `A..B`, where either side defaults to HEAD, and three dots mean the same.
pub struct Range {
    pub start: ObjectId,
    pub base: ObjectId,
    pub tip: ObjectId,
}

impl Range {
    pub fn resolve(repo: &Repo, range: &str) -> Result<Self> {
        let sides = range.split_once("...").or(range.split_once("..")).filter(|sides| *sides != ("", ""));
        let Some((start, tip)) = sides else { bail!("`{range}` is no range; write it like main..HEAD") };
        let resolve = |side: &str| repo.resolve_commit(if side.is_empty() { "HEAD" } else { side });
        let (start, tip) = (resolve(start)?, resolve(tip)?);
        let base = repo.merge_base(&start, &tip)?;
        let base =
            base.with_context(|| format!("the two sides of `{range}` share no history{}", repo.shallow_hint()))?;
        Ok(Self { start, base, tip })
    }
}
