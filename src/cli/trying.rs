//! `guard try`, and what to say when something has failed in a private checkout.

use std::collections::{BTreeMap, BTreeSet};
use std::env;
use std::io::{self, Write};

use anyhow::{Context as _, Result, bail};
use serde_json::json;

use super::{Context, Format, Report, checking, style};
use crate::arguments::Try;
use crate::checkout::share::{self, Shares};
use crate::checkout::{Access, Checkout, LeftOut};
use crate::git::{Repo, Source, Tree};
use crate::history::Authors;
use crate::model::{AgentName, RepoPath, group_by_directory, text};
use crate::ownership::{self, Authorship};
use crate::platform::process::{Ending, Interrupts};

const NO_HISTORY: &str = "no history is kept here, so guard knows no authors; `guard init --host HOST` starts one";
const PATHS_NAMED: usize = 4;

/// One tree to run the command on.
struct Subject {
    /// `None` for HEAD.
    author: Option<AgentName>,
    shares: Shares,
}

pub fn run(args: &Try, context: &Context) -> Result<Report> {
    let repo = Repo::current()?;
    repo.require_working_tree()?;
    let authorship =
        if args.head { None } else { Authorship::load(&repo, checking::stager(context).in_shell(), None)? };
    let (subjects, taken) = choose(args, context, &repo, authorship.as_ref())?;
    let here = env::current_dir().ok().and_then(|here| repo.relative(&here)).unwrap_or_default();
    let (mut checkout, interrupts, mut endings) = (Checkout::open(&repo)?, Interrupts::new()?, Vec::new());
    // All are read first, so that each is as it was at one moment.
    let trees: Vec<_> = subjects.iter().map(|subject| checkout.store(&subject.shares.tree)).collect::<Result<_>>()?;
    for (subject, tree) in subjects.iter().zip(trees) {
        if !subject.shares.blocked.is_empty() {
            endings.push(None);
            continue;
        }
        checkout.fill(&tree, Access::Separate)?;
        if args.each {
            writeln!(anstream::stderr(), "{}", style::strong(format!("== {}", subject.name())))?;
        }
        let mut command = checkout.program(&args.command, &here);
        if context.format == Format::Json {
            command.stdout(io::stderr());
        }
        endings.push(Some(checkout.run(command, &interrupts)?));
    }

    let code = |ending: &Option<Ending>| ending.and_then(Ending::code);
    let result = |(subject, ending): (&Subject, _)| json!({"agent": subject.author, "ok": code(ending) == Some(0), "exit_code": code(ending)});
    let has_passed = endings.iter().all(|ending| code(ending) == Some(0));
    let results: Vec<_> = subjects.iter().zip(&endings).map(result).collect();
    let mut report = Report::passed_if(has_passed).field("results", results);
    if args.each {
        report = report.out(table(&subjects, &endings));
    } else if !has_passed || !args.head && subjects[0].shares.tree.files.is_empty() {
        report = report.err(subjects[0].summary(context, &taken));
    }
    if !has_passed && let Some(authorship) = authorship.as_ref().filter(|_| !args.each) {
        let others = left_out_lines(authorship, &taken, &subjects[0].shares.tree)?;
        let words = text::shell_words(args.command.iter().map(|word| word.as_encoded_bytes()));
        let by = by_option(args.by.as_ref());
        let with = with_options(args.with.iter().chain(others.keys().filter(|name| !taken.contains(name))));
        let retry = format!(
            "If it needs those, try with them: {}",
            style::command(text::printable(format!("guard try{by} {with} -- {words}")))
        );
        report = report.err(describe_lines(&others, &taken)).err(if with.is_empty() { String::new() } else { retry });
    } else {
        report = subjects.iter().map(Subject::doubt).fold(report, Report::err);
    }
    Ok(report
        .field("left_out", [&checkout.left_out.output[..], &checkout.left_out.data].concat())
        .err(describe_ignored(&checkout.left_out, !has_passed)))
}

/// The trees, and whose lines the first one holds.
fn choose(
    args: &Try,
    context: &Context,
    repo: &Repo,
    authorship: Option<&Authorship>,
) -> Result<(Vec<Subject>, Vec<AgentName>)> {
    let whole = |author, tree| Subject { author, shares: Shares { tree, ..Shares::default() } };
    let is_person = !checking::stager(context).is_agent();
    let authorship = match authorship {
        _ if args.head => return Ok((vec![whole(None, Tree::of(repo.head()?))], Vec::new())),
        None if is_person && args.by.is_none() && args.with.is_empty() && !args.each => {
            return Ok((vec![whole(Some(share::nobody()), share::everything(repo)?)], vec![share::nobody()]));
        }
        other => other.context(NO_HISTORY)?,
    };
    let subject = |authors: &[AgentName]| {
        let shares = Shares::of(authorship, authors, &ownership::reserved_by(repo, &authors[0], context.now)?)?;
        anyhow::Ok(Subject { author: Some(authors[0].clone()), shares })
    };
    if args.each {
        let mut subjects = vec![whole(None, Tree::of(repo.head()?))];
        // A subagent's work is its parent's once it has stopped.
        let owner =
            |name: AgentName| name.lineage().find(|it| authorship.at_work.may_include(it)).unwrap_or(name.root());
        let agents = share::files_by_author(authorship)?.into_keys().filter(|name| !name.is_nobody());
        for agent in agents.map(owner).collect::<BTreeSet<_>>() {
            subjects.push(subject(&[agent])?);
        }
        return Ok((subjects, Vec::new()));
    }
    let called =
        |name: &AgentName| if name.is_nobody() { Ok(name.clone()) } else { authorship.history.agent_called(name) };
    let first = match &args.by {
        Some(name) => called(name)?,
        None if is_person => share::nobody(),
        None => context.certain_agent("give --by AGENT")?.clone(),
    };
    let authors: Vec<_> = [Ok(first)].into_iter().chain(args.with.iter().map(called)).collect::<Result<_>>()?;
    let subject = subject(&authors)?;
    if !subject.shares.blocked.is_empty() {
        bail!("this share cannot be tried alone: {}", subject.obstacle());
    }
    Ok((vec![subject], authors))
}

impl Subject {
    fn name(&self) -> String {
        self.author.as_ref().map_or("HEAD".to_owned(), AgentName::to_string)
    }

    fn summary(&self, context: &Context, authors: &[AgentName]) -> String {
        let whose: Vec<_> = authors.iter().map(|name| possessive(name, context.agent.as_ref())).collect();
        let (whose, files) = (whose.join(" and "), self.shares.tree.files.len());
        let tree = match (&self.author, files) {
            (None, _) => "HEAD alone".to_owned(),
            (_, 0) => format!("HEAD alone, because none of the uncommitted lines are known to be {whose} work"),
            _ => format!("HEAD plus {whose} lines in {}", text::count(files, "file")),
        };
        format!("{} this ran in a private checkout of {tree}.", style::strong("guard:"))
    }

    /// Names the files that it lacks although they are probably its author's. Empty where there are none.
    fn doubt(&self) -> String {
        let (author, files) = (self.author.as_slice(), &self.shares.doubtful);
        let left_out = author.iter().filter(|_| !files.is_empty()).map(|name| (name.clone(), files.clone()));
        describe_lines(&left_out.collect(), author)
    }

    fn obstacle(&self) -> String {
        let first: Authors = self.shares.blocked.values().collect();
        let names: Vec<_> = first.agents.iter().cloned().chain(first.nobody.then(share::nobody)).collect();
        let files = few(self.shares.blocked.keys());
        format!("it builds on {} uncommitted lines in {files}; add `{}`", first.possessive(None), with_options(&names))
    }
}

fn table(subjects: &[Subject], endings: &[Option<Ending>]) -> String {
    let width = subjects.iter().map(|subject| subject.name().chars().count()).max().unwrap_or_default();
    let row = |(subject, ending): (&Subject, &Option<Ending>)| {
        let result = match ending {
            Some(ending) if ending.code() == Some(0) => style::good("passed"),
            Some(ending) => format!("{} (it {ending})", style::bad("failed")),
            None => format!("{} ({})", style::doubtful("blocked"), subject.obstacle()),
        };
        format!("{:width$}  {result}", subject.name())
    };
    subjects.iter().zip(endings).map(row).collect::<Vec<_>>().join("\n")
}

fn possessive(name: &AgentName, reader: Option<&AgentName>) -> String {
    match name {
        _ if Some(name) == reader => "your".to_owned(),
        _ if name.is_nobody() => "a person's".to_owned(),
        _ => format!("{name}'s"),
    }
}

pub fn few<'a>(paths: impl IntoIterator<Item = &'a RepoPath>) -> String {
    group_by_directory(&paths.into_iter().cloned().collect::<Vec<_>>(), PATHS_NAMED).join(", ")
}

/// With a space before it, or empty.
pub fn by_option(name: Option<&AgentName>) -> String {
    name.map(|name| format!(" --by {}", text::shell_word(name.as_str()))).unwrap_or_default()
}

pub fn with_options<'a>(names: impl IntoIterator<Item = &'a AgentName>) -> String {
    let option = |name: &AgentName| format!("--with {}", text::printable(text::shell_word(name.as_str())));
    names.into_iter().map(option).collect::<Vec<_>>().join(" ")
}

pub type FilesByAuthor = BTreeMap<AgentName, BTreeSet<RepoPath>>;

/// The uncommitted lines that a tree with the shares of `taken` lacks.
pub fn left_out_lines(authorship: &Authorship, taken: &[AgentName], tree: &Tree) -> Result<FilesByAuthor> {
    let mut all = share::files_by_author(authorship)?;
    for (name, files) in &mut all {
        let is_taken = taken.iter().any(|taker| taker.includes(name));
        files.retain(|path| tree.files.get(path).is_none_or(|source| !is_taken && !matches!(source, Source::Disk)));
    }
    all.retain(|_, files| !files.is_empty());
    Ok(all)
}

pub fn describe_lines(left_out: &FilesByAuthor, taken: &[AgentName]) -> String {
    let line = |(name, files): (&AgentName, &BTreeSet<RepoPath>)| {
        let whose = possessive(name, None);
        if taken.contains(name) {
            format!("Left out, since they are not named and not surely {whose}: {}", few(files))
        } else {
            format!("Left out: {whose} uncommitted lines in {}", few(files))
        }
    };
    left_out.iter().map(line).collect::<Vec<_>>().join("\n")
}

/// Missing output is worth a word only after a failure.
pub fn describe_ignored(LeftOut { output, data }: &LeftOut, has_failed: bool) -> String {
    let mut lines = Vec::new();
    if has_failed && !output.is_empty() {
        lines.push(format!(
            "Left out: the ignored build output {}. If that is needed, have the command build it.",
            few(output)
        ));
    }
    if !data.is_empty() {
        lines.push(format!(
            "Left out of the private checkout, as too large or unreadable: {}. To link to it instead, list it under checkout.link in guard.toml.",
            few(data)
        ));
    }
    lines.join("\n")
}
