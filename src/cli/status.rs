mod all;
mod owners;
mod table;
mod watch;

use std::collections::{BTreeMap, BTreeSet};

use anyhow::Result;
use serde::Serialize;

use super::context::viewer;
use super::{Context, Format, Report, claim, steps, style};
use crate::git::Repo;
use crate::git::argv::Method;
use crate::history::Viewer;
use crate::model::{AgentName, ChangeKind, RepoPath, group_by_directory, text};
use crate::ownership::claims::Claims;
use crate::ownership::{self, Declaration, Journal};
use owners::{Count, Owned, Owners};
use table::Line;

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
    /// Show every worktree, and which of them are heading for a conflict
    #[arg(long)]
    all: bool,
    /// Redraw as things change, with the latest denials, harm and steps beneath
    #[arg(long)]
    watch: bool,
}

/// Who wants the status, and how fresh.
struct Asked<'a> {
    context: &'a Context,
    /// Whether to bring the history up to date first. Agents' calls wait for that, and their own scans do the same.
    scans: bool,
    viewer: &'a Viewer,
}

impl Asked<'_> {
    fn is_json(&self) -> bool {
        self.context.format == Format::Json
    }
}

/// A line for the files of each author, and one for each file that has lines by several.
fn owned_lines(uncommitted: &[Owned]) -> Vec<String> {
    let name = |agent: Option<&AgentName>| agent.map_or_else(|| "nobody".to_owned(), |it| style::agent(it, it));
    let count = |Count { agent, added, removed }: &Count| format!("{} +{added} -{removed}", name(agent.as_ref()));
    let (mut whole, mut shared) = (BTreeMap::<_, Vec<_>>::new(), Vec::new());
    for Owned { path, agents, nobody, lines } in uncommitted {
        if lines.len() > 1 && lines.iter().any(|it| it.added + it.removed > 0) {
            shared.push(format!("  {path}: {}", lines.iter().map(count).collect::<Vec<_>>().join(", ")));
        } else {
            whole.entry((*nobody || agents.is_empty(), agents)).or_default().push(path.clone());
        }
    }
    if shared.len() > SHARED_LINES {
        let more = shared.split_off(SHARED_LINES).len();
        shared.push(format!("  and {more} more"));
    }
    let line = |((nobody, agents), paths): ((bool, &BTreeSet<AgentName>), Vec<_>)| {
        let names = agents.iter().map(|agent| name(Some(agent)));
        let names: Vec<_> = names.chain(nobody.then(|| "a person, or of unknown origin".to_owned())).collect();
        format!("  by {}: {}", names.join(" or "), group_by_directory(&paths, PATH_LINES).join(", "))
    };
    whole.into_iter().map(line).chain(shared).collect()
}

impl Args {
    pub fn run(self, context: &Context) -> Result<Report> {
        let (repo, viewer) = (&Repo::current()?, &viewer());
        let look = |asked: &Asked| if self.all { all::look(asked, repo) } else { look_here(asked, repo) };
        if self.watch {
            return watch::run(context, repo, viewer, look);
        }
        // A second scan of every worktree is worth it only for the JSON, which lists each file's owners.
        look(&Asked { context, viewer, scans: !self.all || context.format == Format::Json })
    }
}

fn look_here(asked: &Asked, repo: &Repo) -> Result<Report> {
    let context = asked.context;
    let index = repo.staged()?;
    let journal = Journal::load(repo, &index.changes, context.now)?;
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
    let claims = Claims::load(repo, context.now)?.all;
    let declarations = Declaration::all(repo)?;
    let missing = repo.missing_below(&[RepoPath::default()])?;

    let declared = |declaration: &Declaration| format!("  {} may {declaration}", who(declaration.agent.as_ref()));
    let status = owners::uncommitted_work(repo)?;
    let owners = Owners::of(repo, &status, asked);
    let unknown = owners.as_ref().err().map(|error| steps::warning("who is at work, and on what, is unknown", error));
    let owners = owners.unwrap_or_else(|_| Owners::unknown(&status));
    let mut sections = vec![("Uncommitted".to_owned(), owned_lines(&owners.uncommitted))];
    sections.extend(staged_sections(&staged));
    sections.extend([
        ("In conflict".to_owned(), listed(&index.unmerged, "")),
        ("Claims".to_owned(), claims.iter().map(|held| claim::describe(held, context.now)).collect()),
        ("Declared for the next commit".to_owned(), declarations.iter().map(declared).collect()),
        ("Tracked, but missing from disk".to_owned(), listed(&missing, "")),
    ]);
    sections.retain(|(_, lines)| !lines.is_empty());
    let agents: Vec<_> = owners.agents.iter().map(|agent| Line::of(agent, context.now)).collect();
    let mut blocks = vec![table::render(&agents)];
    blocks.extend(sections.iter().map(|(title, lines)| format!("{}\n{}", style::strong(title), lines.join("\n"))));
    if owners.at_work_elsewhere > 0 {
        let agents = text::count(owners.at_work_elsewhere, "agent");
        blocks.push(format!("{agents} at work in other worktrees; see `guard status --all`."));
    }
    blocks.retain(|block| !block.is_empty());
    let hooks_installed = ownership::hooks_installed(repo);
    Ok(Report::passed()
        .out(if blocks.is_empty() {
            "Nothing is uncommitted, claimed or declared, and no agent is at work.".into()
        } else {
            blocks.join("\n\n")
        })
        .out(if hooks_installed { "" } else { "\nWho stages what is not recorded until `guard init` has run." })
        .err(unknown.unwrap_or_default())
        .field("agents", &owners.agents)
        .field("uncommitted", &owners.uncommitted)
        .field("at_work", owners.at_work())
        .field("staged", staged)
        .field("conflicted", &index.unmerged)
        .field("claims", claims)
        .field("declarations", declarations)
        .field("missing", missing)
        .field("hooks_installed", hooks_installed))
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
