mod all;

use std::collections::{BTreeMap, BTreeSet};

use anyhow::Result;
use serde::Serialize;

use super::{Context, Report, checking, claim, style};
use crate::git::argv::Method;
use crate::git::{Repo, Status};
use crate::model::{AgentName, ChangeKind, RepoPath, group_by_directory, text};
use crate::ownership::claims::Claims;
use crate::ownership::{self, Declaration, Journal, Owner, Owners};

const PATH_LINES: usize = 10;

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
    #[serde(flatten)]
    owner: Owner,
}

fn owned(status: &Status, owners: &Owners) -> Vec<Owned> {
    let paths: BTreeSet<_> = status.uncommitted.iter().map(|file| &file.path).collect();
    paths.into_iter().map(|path| Owned { path: path.clone(), owner: owners.of(path) }).collect()
}

fn at_work(context: &Context, repo: &Repo) -> Vec<AgentName> {
    ownership::at_work(repo, context.now, false).into_iter().map(|one| one.agent).collect()
}

fn owned_sections(uncommitted: &[Owned]) -> Vec<(String, Vec<String>)> {
    let mut groups: BTreeMap<_, Vec<_>> = BTreeMap::new();
    for Owned { path, owner } in uncommitted {
        groups.entry((owner.agents.is_empty(), owner)).or_default().push(path.clone());
    }
    let title = |owner: &Owner| {
        if owner.agents.is_empty() {
            "Uncommitted, by a person or of unknown origin".to_owned()
        } else {
            format!("Uncommitted, {} work", owner.possessive(None))
        }
    };
    groups.into_iter().map(|((_, owner), paths)| (title(owner), listed(&paths, ""))).collect()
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
        let (uncommitted, at_work) =
            (owned(&status, &Owners::load(&repo, checking::stager(context).in_shell())), at_work(context, &repo));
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
