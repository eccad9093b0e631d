use std::cell::RefCell;
use std::collections::BTreeMap;

use anyhow::{Result, ensure};
use jiff::Timestamp;

use super::{Context, Report, checking, environment, findings, steps, style};
use crate::arguments::Commit;
use crate::check::Checked;
use crate::commit::mine::Mine;
use crate::commit::{self, Outcome, Request};
use crate::commit_check::Check;
use crate::git::{Callers, CommitMark, Repo, Staged};
use crate::history::Authors;
use crate::model::{AgentName, Finding, ObjectId, RepoPath, group_by_directory, text};
use crate::ownership::{self, Authorship, Declaration, Taker};
use crate::task::verify::Contract;

const PATH_LINES: usize = 10;

pub fn run(args: &Commit, context: &Context) -> Result<Report> {
    let repo = Repo::current()?;
    let agent = context.agent.as_ref();
    let message = args.message.join("\n\n");
    ensure!(!message.trim().is_empty(), "the commit message is empty; give one with -m");
    let caller = args.mine.then(|| context.certain_agent("give --agent NAME, or name the files")).transpose()?;
    let contract = args.task.as_deref().map(|path| Contract::read(&repo, path)).transpose()?;
    let (files, deletions) = (repo.path_arguments(&args.files)?, repo.path_arguments(&args.delete)?);
    let declared = Declaration::new(agent, files.clone(), deletions.clone())?.and(Declaration::load(&repo, agent)?);
    let (borrowed_from, numbers): (Vec<_>, Vec<_>) = args.line.iter().cloned().unzip();
    let borrowed: Vec<_> = repo.path_arguments(&borrowed_from)?.into_iter().zip(numbers).collect();
    let given = Request { files, deletions, ..Request::default() };
    let notice =
        environment::override_reason().map(|reason| checking::log_override(context, &repo, &reason)).transpose()?;
    let Some(turn) = commit::take_turn(&repo)? else {
        return Ok(stopped("busy", "another `guard commit`, or a hook that it started, has not finished"));
    };
    // The queue may have been long: others have written files, and claims and verdicts expire.
    let context = &Context { now: Timestamp::now(), ..context.clone() };
    let (mine, with) = (RefCell::new(Mine::default()), RefCell::new(args.with.clone()));
    let unreadable = RefCell::new(None);
    let request = || {
        // Without a history that can be read, nothing is known to be the caller's.
        let load = |agent| {
            let loaded = Authorship::load(&repo, checking::stager(context).in_shell(), None);
            Some((agent, loaded.map_err(|error| unreadable.replace(Some(error))).ok()??))
        };
        if let Some((agent, authorship)) = caller.and_then(load) {
            let is_reserved = ownership::reserved_by(&repo, agent, context.now)?;
            let is_meant = |path: &RepoPath| is_reserved(path) || contract.iter().any(|it| it.names(path));
            let taker = Taker { agent, with: &args.with, borrowed: &borrowed, is_meant: &is_meant };
            with.borrow_mut().extend(authorship.lenders(&borrowed)?.agents);
            mine.replace(Mine::find(&authorship, &taker, |path| given.paths().any(|it| it.contains(path)))?);
        }
        Ok(given.clone().and(mine.borrow().request.clone()))
    };
    let judge = |view: &Repo, head: Option<&ObjectId>, staged: &Staged| {
        checking::note_if_outside(context, &repo, &CommitMark::new(&repo, false, staged.changes.first())?);
        if notice.is_some() {
            return Ok(Vec::new());
        }
        let check = Check {
            // Own work counts as named and not as declared, so `deletions.max` still applies.
            named: mine.borrow().request.paths().cloned().collect(),
            with: with.borrow().clone(),
            shares: mine
                .borrow()
                .request
                .shares
                .iter()
                .map(|(path, it)| (path.clone(), it.committed.id.clone()))
                .collect(),
            message: Some(message.clone().into_bytes()),
            ..checking::prepare(context, view, None, declared.clone())?
        };
        Ok(check.staged(view, head, staged, &Callers::default())?.findings)
    };
    let (outcome, mine) = (commit::commit(&repo, &turn, &message, &request, &judge)?, mine.into_inner());
    let report = match outcome {
        Outcome::Committed(id, paths, warnings) => {
            // The commit has landed, and its caller must hear so whatever becomes of the journal.
            let _ = mine.keep_stagers(&repo, &id).and(ownership::committed(&repo, agent, &id));
            let line = format!("Committed {} as {}", text::count(paths.len(), "file"), repo.commit(&id)?);
            let report = findings::report(&warnings, context.format, "").err(notice.unwrap_or_default());
            with_shares(report.field("commit", id).field("paths", paths).out(line), &mine)
                .out(missing_imports(&repo, &mine))
        }
        Outcome::Refused(findings) => {
            checking::refuse_commit(&Checked { findings, ..Checked::default() }, context, &repo)
                .field("reason", "findings")
        }
        Outcome::StoppedByGit => stopped("hook", "a hook refused, or git could not commit"),
        Outcome::ShareReplaced(path) => {
            stopped("hook", &format!("a hook staged all of {path}, which holds someone else's lines too"))
        }
        Outcome::Empty if given.paths().chain(mine.request.paths()).next().is_none() => {
            let is_blocked = mine.left.values().any(|first| !first.is_empty());
            stopped(
                "empty",
                if unreadable.borrow().is_some() {
                    "name your files, and have a person run `guard doctor`"
                } else if is_blocked {
                    "none of your lines can go alone"
                } else {
                    "the history shows no uncommitted file that is yours"
                },
            )
        }
        Outcome::Empty => stopped("empty", "these paths are the same as in the last commit"),
        Outcome::Busy(why) => stopped("busy", &why),
    };
    Ok(if args.mine {
        let warning = unreadable.take().map(|error| steps::warning("whose the changes are is unknown", &error));
        report
            .field("left", mine.left.keys().collect::<Vec<_>>())
            .out(left(&mine.left))
            .err(warning.unwrap_or_default())
    } else {
        report
    })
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

fn with_shares(mut report: Report, Mine { request, rewritten, .. }: &Mine) -> Report {
    if !request.shares.is_empty() {
        report = report.out("Of these it took only your lines. The others are still on disk, uncommitted:");
        report = report.out(listed(request.shares.keys()));
    }
    if !rewritten.is_empty() {
        let whose = rewritten.values().collect::<Authors>().possessive(None);
        report =
            report.out(format!("It holds lines as you wrote them, which are not on disk after {whose} change to:"));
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
