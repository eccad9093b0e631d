mod all;

use std::collections::{BTreeMap, BTreeSet};

use anyhow::Result;
use serde::Serialize;

use super::{Context, Format, Report, checking, claim, steps, style};
use crate::git::argv::Method;
use crate::git::{Repo, Status};
use crate::history::{Authors, Work};
use crate::model::{AgentName, ChangeKind, RepoPath, group_by_directory, text};
use crate::ownership::claims::Claims;
use crate::ownership::{self, AtWork, Authorship, Declaration, Journal};

const PATH_LINES: usize = 10;
const SHARED_LINES: usize = 30;

#[derive(Serialize)]
struct StagedPath<'a> {
    path: &'a RepoPath,
    change: ChangeKind,
    how: Method,
    agent: Option<&'a AgentName>,
    command: Option<&'a str>,
}

#[derive(clap::Args)]
pub struct Args {
    /// Show every worktree on one line, and which of them are heading for a conflict
    #[arg(long)]
    all: bool,
}

/// An uncommitted change, and whose it is.
#[derive(Serialize)]
struct Owned {
    path: RepoPath,
    agents: BTreeSet<AgentName>,
    nobody: bool,
    lines: Vec<Count>,
}

/// One author's lines in a file. Lines that several may have written count for each of them.
#[derive(Serialize)]
struct Count {
    agent: Option<AgentName>,
    added: usize,
    removed: usize,
}

/// Lines are counted in the files that have several authors, or in all.
fn owned(status: &Status, authorship: Option<&Authorship>, counts_all: bool) -> Result<Vec<Owned>> {
    let paths: BTreeSet<_> = status.uncommitted.iter().map(|file| &file.path).collect();
    let known = authorship.map(|it| anyhow::Ok((&it.history, it.calls()?))).transpose()?;
    let mut owners =
        known.as_ref().map(|(history, calls)| history.attributor().authors(calls)).transpose()?.unwrap_or_default();
    let one = |path: &RepoPath| {
        let Authors { agents, nobody, .. } = owners.remove(path).unwrap_or_else(Authors::nobody);
        let counted = known.as_ref().filter(|_| counts_all || agents.len() + usize::from(nobody) > 1);
        let work = counted.map(|(history, calls)| history.attributor().work_in(path, calls)).transpose()?.flatten();
        let mut counts = BTreeMap::<_, (usize, usize)>::new();
        for portion in work.iter().flat_map(Work::portions) {
            for author in portion.authors.agents.into_iter().map(Some).chain(portion.authors.nobody.then_some(None)) {
                let count = counts.entry(author).or_default();
                *count = (count.0 + portion.added, count.1 + portion.removed);
            }
        }
        let lines = counts.into_iter().map(|(agent, (added, removed))| Count { agent, added, removed }).collect();
        Ok(Owned { path: path.clone(), agents, nobody, lines })
    };
    paths.into_iter().map(one).collect()
}

/// `None` where the history cannot be read.
fn at_work(context: &Context, repo: &Repo) -> Option<Vec<AgentName>> {
    Some(AtWork::load(repo, context.now).here()?.into_iter().map(|one| one.agent.clone()).collect())
}

fn owned_sections(uncommitted: &[Owned]) -> Vec<(String, Vec<String>)> {
    let (mut groups, mut shared) = (BTreeMap::<_, Vec<_>>::new(), Vec::new());
    for Owned { path, agents, nobody, lines } in uncommitted {
        let count = |Count { agent, added, removed }: &Count| {
            format!("{} +{added} -{removed}", agent.as_ref().map_or_else(|| "nobody".to_owned(), ToString::to_string))
        };
        let mut owner = Authors::default();
        (owner.agents, owner.nobody) = (agents.clone(), *nobody);
        if lines.len() > 1 && lines.iter().any(|it| it.added + it.removed > 0) {
            shared.push(format!("  {path}: {}", lines.iter().map(count).collect::<Vec<_>>().join(", ")));
        } else if agents.is_empty() {
            groups
                .entry((true, "Uncommitted, by a person or of unknown origin".to_owned()))
                .or_default()
                .push(path.clone());
        } else {
            groups
                .entry((false, format!("Uncommitted, {} work", owner.possessive(None))))
                .or_default()
                .push(path.clone());
        }
    }
    if shared.len() > SHARED_LINES {
        let more = shared.split_off(SHARED_LINES).len();
        shared.push(format!("  and {more} more"));
    }
    let whole = groups.into_iter().map(|((_, title), paths)| (title, listed(&paths, "")));
    whole.chain([("Uncommitted, with lines by several".to_owned(), shared)]).collect()
}

impl Args {
    pub fn run(self, context: &Context) -> Result<Report> {
        let repo = Repo::current()?;
        if self.all {
            return all::run(context, &repo);
        }
        let index = repo.staged()?;
        let journal = Journal::load(&repo, &index.changes, context.now)?;
        let staged = index.changes.iter().map(|change| {
            let record = journal.staging_of(change);
            StagedPath {
                path: &change.path,
                change: change.kind(),
                how: record.map_or(Method::Unknown, |record| record.method),
                agent: record.and_then(|record| record.by.agent.as_ref()),
                command: record.map(|record| record.command.as_str()),
            }
        });
        let staged: Vec<_> = staged.collect();
        let claims = Claims::load(&repo, context.now)?.all;
        let declarations = Declaration::all(&repo)?;
        let missing = repo.missing_below(&[RepoPath::default()])?;

        let declared = |declaration: &Declaration| format!("  {} may {declaration}", who(declaration.agent.as_ref()));
        let status = repo.status(&[], false)?;
        let authorship = Authorship::load(&repo, checking::stager(context).in_shell(), None);
        let unknown =
            authorship.as_ref().err().map(|error| steps::warning("who is at work, and on what, is unknown", error));
        let uncommitted = owned(&status, authorship.ok().flatten().as_ref(), context.format == Format::Json)?;
        let at_work = at_work(context, &repo).unwrap_or_default();
        let mut sections = vec![("At work".to_owned(), at_work.iter().map(|agent| format!("  {agent}")).collect())];
        sections.extend(owned_sections(&uncommitted).into_iter().chain(staged_sections(&staged)));
        sections.extend([
            ("In conflict".to_owned(), listed(&index.unmerged, "")),
            ("Claims".to_owned(), claims.iter().map(|held| claim::describe(held, context.now)).collect()),
            ("Declared for the next commit".to_owned(), declarations.iter().map(declared).collect()),
            ("Tracked, but missing from disk".to_owned(), listed(&missing, "")),
        ]);
        sections.retain(|(_, lines)| !lines.is_empty());
        let sections: Vec<_> =
            sections.iter().map(|(title, lines)| format!("{}\n{}", style::strong(title), lines.join("\n"))).collect();
        let hooks_installed = ownership::hooks_installed(&repo);
        Ok(Report::passed()
            .out(if sections.is_empty() {
                "Nothing is uncommitted, claimed or declared, and no agent is at work.".into()
            } else {
                sections.join("\n\n")
            })
            .out(if hooks_installed { "" } else { "\nWho stages what is not recorded until `guard init` has run." })
            .err(unknown.unwrap_or_default())
            .field("uncommitted", uncommitted)
            .field("at_work", at_work)
            .field("staged", staged)
            .field("conflicted", &index.unmerged)
            .field("claims", claims)
            .field("declarations", declarations)
            .field("missing", missing)
            .field("hooks_installed", hooks_installed))
    }
}

fn staged_sections(staged: &[StagedPath]) -> Vec<(String, Vec<String>)> {
    let mut groups: BTreeMap<String, BTreeMap<ChangeKind, Vec<RepoPath>>> = BTreeMap::new();
    for item in staged {
        let title = match (item.how, item.command.map(text::printable)) {
            (Method::Named, _) => format!("Staged by name, by {}", who(item.agent)),
            (Method::Swept, Some(command)) => format!("Swept in by {}, with `{command}`", who(item.agent)),
            (_, Some(command)) => format!("Staged by {}, seen at `{command}`", who(item.agent)),
            (_, None) => "Staged, but not known how or by whom".to_owned(),
        };
        groups.entry(title).or_default().entry(item.change).or_default().push(item.path.clone());
    }
    let lines = |kinds: BTreeMap<ChangeKind, Vec<RepoPath>>| {
        kinds.iter().flat_map(|(kind, paths)| listed(paths, &format!("{:<10}", kind.past_tense()))).collect()
    };
    groups.into_iter().map(|(title, kinds)| (title, lines(kinds))).collect()
}

fn listed(paths: &[RepoPath], label: &str) -> Vec<String> {
    group_by_directory(paths, PATH_LINES).iter().map(|group| format!("  {label}{group}")).collect()
}

fn who(agent: Option<&AgentName>) -> String {
    agent.map_or_else(|| "someone unnamed".to_owned(), AgentName::to_string)
}
