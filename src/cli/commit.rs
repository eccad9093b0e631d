use std::cell::RefCell;
use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};

use anyhow::{Context as _, Result, ensure};
use jiff::Timestamp;

use super::{Context, Report, checking, environment, findings, steps, style, trying};
use crate::arguments::Commit;
use crate::check::Checked;
use crate::checkout::share;
use crate::commit::mine::Mine;
use crate::commit::{self, Aftermath, Order, Outcome, Request};
use crate::commit_check::Check;
use crate::git::{Callers, CommitMark, Repo, Source, Staged, Tree};
use crate::history::{Authors, Skip};
use crate::model::{AgentName, Change, Finding, ObjectId, RepoPath, group_by_directory, text};
use crate::ownership::{self, Authorship, Declaration, Taker};
use crate::task::verify::Contract;

const PATH_LINES: usize = 10;

/// What the command line asks for, and what the latest attempt has made of it.
struct Wish<'a> {
    args: &'a Commit,
    repo: &'a Repo,
    context: &'a Context,
    message: &'a str,
    given: Request,
    declared: Declaration,
    /// The agent whose share is meant.
    owner: Option<&'a AgentName>,
    contract: Option<Contract>,
    borrowed: Vec<(RepoPath, usize)>,
    is_overridden: bool,
    mine: RefCell<Mine>,
    /// Those whose lines may go in too.
    with: RefCell<Vec<AgentName>>,
    /// Why the history could not be read.
    unreadable: RefCell<Option<anyhow::Error>>,
}

pub fn run(args: &Commit, context: &Context) -> Result<Report> {
    let repo = Repo::current()?;
    let mut context = context.clone();
    if let Some(name) = &args.by {
        context.agent = Some(steps::open(&repo)?.context(steps::NO_HISTORY)?.agent_called(name)?);
    }
    let (agent, message) = (context.agent.as_ref(), args.message.join("\n\n"));
    ensure!(!message.trim().is_empty(), "the commit message is empty; give one with -m");
    ensure!(args.test.as_ref().is_none_or(|line| !line.trim().is_empty()), "the command after --test is empty");
    let takes_share = args.mine || args.by.is_some();
    let owner = takes_share.then(|| context.certain_agent("give --agent NAME, or name the files")).transpose()?;
    let contract = args.task.as_deref().map(|path| Contract::read(&repo, path)).transpose()?;
    let (files, deletions) = (repo.path_arguments(&args.files)?, repo.path_arguments(&args.delete)?);
    let declared = Declaration::new(agent, files.clone(), deletions.clone())?.and(Declaration::load(&repo, agent)?);
    let (borrowed_from, numbers): (Vec<_>, Vec<_>) = args.line.iter().cloned().unzip();
    let borrowed = repo.path_arguments(&borrowed_from)?.into_iter().zip(numbers).collect();
    let notice =
        environment::override_reason().map(|reason| checking::log_override(&context, &repo, &reason)).transpose()?;
    let Some(turn) = commit::take_turn(&repo)? else {
        return Ok(stopped("busy", "another `guard commit`, or a hook that it started, has not finished"));
    };
    let wish = Wish {
        args,
        repo: &repo,
        // The queue may have been long: others have written files, and claims and verdicts expire.
        context: &Context { now: Timestamp::now(), ..context.clone() },
        message: &message,
        given: Request { files, deletions, ..Request::default() },
        declared,
        owner,
        contract,
        borrowed,
        is_overridden: notice.is_some(),
        mine: RefCell::default(),
        with: RefCell::new(args.with.clone()),
        unreadable: RefCell::default(),
    };
    let order = Order {
        message: &message,
        test: args.test.as_deref(),
        committer: steps::actor(&context),
        request: &|| wish.request(),
        judge: &|view, head, staged, by_hooks| wish.judge(view, head, staged, by_hooks),
    };
    let (outcome, aftermath) = commit::commit(&repo, &turn, &order)?;
    let report = wish.describe(outcome, &aftermath)?.err(notice.unwrap_or_default());
    if !takes_share {
        return Ok(report);
    }
    let mine = wish.mine.borrow();
    let warning = wish.unreadable.take().map(|error| steps::warning("whose the changes are is unknown", &error));
    Ok(report
        .field("left", mine.left.keys().collect::<Vec<_>>())
        .out(left(&mine.left))
        .err(warning.unwrap_or_default()))
}

impl Wish<'_> {
    fn authorship(&self) -> Result<Option<Authorship<'_>>> {
        Authorship::load(self.repo, checking::stager(self.context).in_shell(), None)
    }

    fn request(&self) -> Result<Request> {
        let Some(agent) = self.owner else { return Ok(self.given.clone()) };
        // Without a history that can be read, nothing is known to be the caller's.
        if let Some(authorship) = self.authorship().map_err(|error| self.unreadable.replace(Some(error))).ok().flatten()
        {
            let is_reserved = ownership::reserved_by(self.repo, agent, self.context.now)?;
            let is_meant = |path: &RepoPath| is_reserved(path) || self.contract.iter().any(|it| it.names(path));
            let taker = Taker { agent, with: &self.args.with, borrowed: &self.borrowed, is_meant: &is_meant };
            self.with.borrow_mut().extend(authorship.lenders(&self.borrowed)?.agents);
            self.mine.replace(Mine::find(&authorship, &taker, |path| self.given.paths().any(|it| it.contains(path)))?);
        }
        let mine = self.mine.borrow();
        let is_blocked = mine.is_blocked() && !self.args.partial;
        Ok(self.given.clone().and(Request { is_blocked, ..mine.request.clone() }))
    }

    fn judge(
        &self,
        view: &Repo,
        head: Option<&ObjectId>,
        staged: &Staged,
        by_hooks: &[Change],
    ) -> Result<Vec<Finding>> {
        checking::note_if_outside(self.context, self.repo, &CommitMark::new(self.repo, false, staged.changes.first())?);
        if self.is_overridden {
            return Ok(Vec::new());
        }
        let own = &self.mine.borrow().request;
        let mut shares: HashMap<_, _> = own.shares.iter().map(|(path, it)| (path.clone(), it.id.clone())).collect();
        // Own work counts as named and not as declared, so `deletions.max` still applies.
        let mut named: HashSet<_> = own.paths().cloned().collect();
        let whole: HashSet<_> = self.given.files.iter().chain(&own.files).collect();
        // Hooks saw nobody else's lines, so what they wrote is the committer's own.
        for Change { path, new, .. } in by_hooks.iter().filter(|change| !whole.contains(&change.path)) {
            if let Some(entry) = new {
                shares.insert(path.clone(), entry.id.clone());
                named.insert(path.clone());
            }
        }
        let check = Check {
            named,
            shares,
            with: self.with.borrow().clone(),
            message: Some(self.message.into()),
            ..checking::prepare(self.context, view, None, self.declared.clone())?
        };
        Ok(check.staged(view, head, staged, &Callers::default())?.findings)
    }

    fn describe(&self, outcome: Outcome, aftermath: &Aftermath) -> Result<Report> {
        let (repo, context, mine) = (self.repo, self.context, &*self.mine.borrow());
        let (is_committed, has_failed) = (
            matches!(outcome, Outcome::Committed(..)),
            matches!(outcome, Outcome::StoppedByGit | Outcome::TestFailed(_)),
        );
        let mut report = match outcome {
            Outcome::Committed(id, paths, warnings) => {
                // The commit has landed, and its caller must hear so whatever becomes of the journal.
                let _ = mine.keep_stagers(repo, &id).and(ownership::committed(repo, context.agent.as_ref(), &id));
                let line = format!("Committed {} as {}", text::count(paths.len(), "file"), repo.commit(&id)?);
                let report = findings::report(&warnings, context.format, "");
                with_shares(report.field("commit", id).field("paths", paths).out(line), mine, &self.whose())
                    .out(missing_imports(repo, mine))
            }
            Outcome::Refused(findings) => {
                checking::refuse_commit(&Checked { findings, ..Checked::default() }, context, repo)
                    .field("reason", "findings")
            }
            Outcome::StoppedByGit => stopped("hook", "a hook refused, or git could not commit"),
            Outcome::TestFailed(ending) => stopped("test", &format!("the test {ending}")),
            Outcome::StagedIgnored(path) => stopped(
                "hook",
                &format!("a hook staged {path}, which only an uncommitted rule ignores; commit that .gitignore first"),
            ),
            Outcome::StagedReal(path) => stopped(
                "hook",
                &format!(
                    "a hook staged {path} from the real working tree, with everyone's lines; have it find the project with `git rev-parse --show-toplevel`"
                ),
            ),
            Outcome::Blocked if self.borrowed.iter().any(|(path, _)| mine.left.contains_key(path)) => stopped(
                "blocked",
                "--line cannot take part of a block that your lines build on; to commit only the other files, add --partial",
            ),
            Outcome::Blocked => {
                stopped("blocked", "some of your files cannot go in alone; to commit only the others, add --partial")
            }
            Outcome::Empty => stopped("empty", self.why_empty()),
            Outcome::Busy(why) => stopped("busy", &why),
        };
        if let Some(left_out) = &aftermath.left_out {
            if has_failed && aftermath.rewritten.is_empty() {
                let others = self.what_was_left_out();
                report = report
                    .err(others.unwrap_or_else(|error| steps::warning("whose lines it lacked is unknown", &error)));
            }
            report = report.err(trying::describe_ignored(left_out, has_failed && aftermath.rewritten.is_empty()));
        }
        Ok(with_hooks_changes(report, aftermath, is_committed))
    }

    fn whose(&self) -> String {
        self.args.by.as_ref().and(self.owner).map_or("your".to_owned(), |agent| format!("{agent}'s"))
    }

    fn why_empty(&self) -> &'static str {
        let mine = self.mine.borrow();
        if self.given.paths().chain(mine.request.paths()).next().is_some() {
            "these paths are the same as in the last commit"
        } else if self.unreadable.borrow().is_some() {
            "name your files, and have a person run `guard doctor`"
        } else if mine.is_blocked() {
            "none of your lines can go alone"
        } else {
            "the history shows no uncommitted file that is yours"
        }
    }

    /// For a hook or a test that has failed: the uncommitted lines that it did not see, and how to get them in.
    fn what_was_left_out(&self) -> Result<String> {
        let request = self.given.clone().and(self.mine.borrow().request.clone());
        let whole = Tree::default().with(request.paths().map(|path| (path.clone(), Source::Disk)));
        let tree = whole.with(request.shares.into_iter().map(|(path, it)| (path, Source::Stored(Some(it)))));
        let taken: Vec<_> = self.owner.into_iter().cloned().collect();
        let mut others = if let Some(authorship) = self.authorship()? {
            trying::left_out_lines(&authorship, &taken, &tree)?
        } else {
            let files = share::uncommitted(self.repo, &[])?.into_keys();
            BTreeMap::from([(share::nobody(), files.filter(|path| !tree.files.contains_key(path)).collect())])
        };
        for files in others.values_mut() {
            files.retain(|path| !request.deletions.iter().any(|place| place.contains(path)));
        }
        others.retain(|_, files| !files.is_empty());
        if others.is_empty() {
            return Ok(String::new());
        }
        let what = if self.owner.is_some() { &format!("{} lines", self.whose()) } else { "the files that you named" };
        let mut lines = vec![
            format!("That ran on HEAD plus {what} alone, in a private checkout."),
            trying::describe_lines(&others, &taken),
        ];
        let colleagues = others.keys().filter(|name| Some(*name) != self.context.agent.as_ref() && !name.is_nobody());
        let with = trying::with_options(colleagues);
        if !with.is_empty() {
            let by = trying::by_option(self.args.by.as_ref());
            let command =
                self.args.test.as_ref().map_or("COMMAND".to_owned(), |line| text::shell_words(["sh", "-c", line]));
            let command = style::command(text::printable(format!("guard try{by} {with} -- {command}")));
            lines.push(format!("To see whether your work needs those: {command}"));
            lines.push(format!(
                "If it does, commit once they are committed, or take them along: add `{with}` and name their files."
            ));
        }
        Ok(lines.join("\n"))
    }
}

fn with_hooks_changes(mut report: Report, aftermath: &Aftermath, is_committed: bool) -> Report {
    let Aftermath { rewritten, unwritten, warnings, .. } = aftermath;
    if !rewritten.is_empty() {
        let files = listed(rewritten.iter().collect::<BTreeSet<_>>());
        report = if is_committed {
            report.out(format!("A hook changed these files, on disk too:\n{files}"))
        } else {
            report.err(format!("A hook changed these files, on disk too, so the same command may pass now:\n{files}"))
        };
    }
    for Skip { path, reason, .. } in unwritten {
        report = report.err(format!(
            "{} a hook's change to {path} is not on disk: {}",
            style::doubtful("guard: warning:"),
            text::printable(reason)
        ));
    }
    for error in warnings {
        report =
            report.err(format!("{} {}", style::doubtful("guard: warning:"), text::printable(format!("{error:#}"))));
    }
    report
        .field("changed_by_hooks", rewritten)
        .field("not_carried_back", unwritten.iter().map(|skip| &skip.path).collect::<Vec<_>>())
}

fn stopped(reason: &str, why: &str) -> Report {
    let line = format!("{} {}", style::bad("guard: nothing was committed:"), text::printable(why));
    Report::passed_if(false)
        .field("reason", reason)
        .field("message", why)
        .field("findings", [] as [Finding; 0])
        .err(line)
}

fn listed<'a>(paths: impl IntoIterator<Item = &'a RepoPath>) -> String {
    format!("    {}", group_by_directory(&paths.into_iter().cloned().collect::<Vec<_>>(), PATH_LINES).join("\n    "))
}

fn with_shares(mut report: Report, Mine { request, rewritten, .. }: &Mine, whose: &str) -> Report {
    if !request.shares.is_empty() {
        report = report.out(format!("Of these it took only {whose} lines. The others are still on disk, uncommitted:"));
        report = report.out(listed(request.shares.keys()));
    }
    if !rewritten.is_empty() {
        let rewriters = rewritten.values().collect::<Authors>().possessive(None);
        report = report
            .out(format!("It holds lines as they were written, which are not on disk after {rewriters} change to:"));
        report = report.out(listed(rewritten.keys()));
    }
    report.field("shares", request.shares.keys().collect::<Vec<_>>())
}

/// Empty where there are none.
fn missing_imports(repo: &Repo, mine: &Mine) -> String {
    let (mut lines, mut options) = (Vec::new(), Vec::new());
    for (path, number, line) in mine.missing_imports.iter().take(PATH_LINES) {
        lines.push(format!("    {path}:{number}: {}", text::printable(line)));
        options.push(format!("--line={}:{number}", steps::argument(repo, path)));
    }
    if lines.is_empty() {
        return String::new();
    }
    let command = style::command(format!("guard commit --mine {} -m 'Add imports'", options.join(" ")));
    format!(
        "Your lines seem to need these, which someone else wrote and has not committed:\n{}\nIf so, commit them too: {command}",
        lines.join("\n")
    )
}

/// The files that a share leaves out, by why.
pub fn left(files: &BTreeMap<RepoPath, Authors>) -> String {
    let mut groups = BTreeMap::<_, Vec<_>>::new();
    for (path, first) in files {
        let names = first.agents.iter().map(AgentName::as_str).chain(first.nobody.then_some("nobody"));
        let with: Vec<_> = names.map(|name| format!("--with {}", text::printable(text::shell_word(name)))).collect();
        let why = if with.is_empty() {
            "Left, because it is not sure that the changes are yours; name the files to commit them:".to_owned()
        } else {
            format!(
                "Left, because your lines build on, or cannot be told from, {} uncommitted work. Try again once that is committed, or add `{}` to take those too:",
                first.possessive(None),
                with.join(" ")
            )
        };
        groups.entry(why).or_default().push(path);
    }
    groups.into_iter().map(|(why, paths)| format!("{why}\n{}", listed(paths))).collect::<Vec<_>>().join("\n")
}
