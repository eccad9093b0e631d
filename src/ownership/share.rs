//! An agent's share of each uncommitted file: HEAD's version with that agent's changes alone.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::{Context, Result};
use jiff::Timestamp;

use super::Declaration;
use super::claims::Claims;
use super::renames::keep_renames_whole;
use super::work::Authorship;
use crate::git::Repo;
use crate::history::{Authors, Work};
use crate::model::{AgentName, RepoPath};

/// Whose changes a share holds.
pub struct Taker<'a> {
    pub agent: &'a AgentName,
    /// Others whose lines may go in beside the agent's.
    pub with: &'a [AgentName],
    /// Single lines of others' that go in too, by their numbers on disk.
    pub borrowed: &'a [(RepoPath, usize)],
    /// Whether the agent has claimed or declared a path, so that what is probably its own there counts too.
    pub is_meant: &'a dyn Fn(&RepoPath) -> bool,
}

/// Says whether the agent has claimed or declared a path.
pub fn reserved_by(repo: &Repo, agent: &AgentName, now: Timestamp) -> Result<impl Fn(&RepoPath) -> bool + use<>> {
    let (claims, declared, agent) = (Claims::load(repo, now)?, Declaration::load(repo, Some(agent))?, agent.clone());
    Ok(move |path: &RepoPath| claims.is_own(Some(&agent), path) || declared.covers(path))
}

pub enum Share {
    /// The file as it is on disk, or its deletion.
    Whole,
    Part(Box<Part>),
    /// These authors' lines must be committed first.
    Blocked(Authors),
    /// The agent's programs may have changed the file, and nothing says that they did.
    Doubtful,
}

pub struct Part {
    /// As git stores it.
    pub text: Vec<u8>,
    /// Whether it takes the mode that the file has on disk.
    pub has_mode: bool,
    /// Who has rewritten or moved some of its lines, which are then not on disk.
    pub rewriters: Authors,
    pub work: Work,
    included: Vec<Authors>,
}

impl Part {
    pub fn takes(&self, authors: &Authors) -> bool {
        self.included.contains(authors)
    }
}

impl AgentName {
    /// Where an option takes an agent, this name stands for a person.
    pub fn is_nobody(&self) -> bool {
        self.as_str() == "nobody"
    }

    /// Whether all of some work is by these agents or their subagents.
    pub fn cover(names: &[Self], authors: &Authors, is_own: impl Fn(&Self) -> bool) -> bool {
        let is_listed = |agent: &Self| is_own(agent) || names.iter().any(|name| name.includes(agent));
        (!authors.nobody || names.iter().any(Self::is_nobody)) && authors.agents.iter().all(is_listed)
    }
}

impl Authorship<'_> {
    /// For each of the files in which the agent may have a part.
    pub fn shares(
        &self,
        taker: &Taker,
        paths: impl IntoIterator<Item = RepoPath>,
    ) -> Result<BTreeMap<RepoPath, Share>> {
        let calls = self.calls()?;
        let (mut owners, paths) = (self.history.attributor().authors(&calls)?, BTreeSet::from_iter(paths));
        owners.retain(|path, _| paths.contains(path));
        let (mut shares, mut renamed) = (BTreeMap::new(), Vec::new());
        self.history.learn_conversions(owners.iter().filter(|(_, owner)| owner.are_several()).map(|(path, _)| path))?;
        for path in paths {
            let numbers: Vec<_> =
                taker.borrowed.iter().filter(|(file, _)| *file == path).map(|(_, number)| *number).collect();
            let has_part =
                |owner: &&Authors| !numbers.is_empty() || owner.agents.iter().any(|it| taker.agent.includes(it));
            let Some(owner) = owners.get(&path).filter(has_part) else { continue };
            let is_alone = self.at_work.is_own(Some(taker.agent), owner);
            let mut work = if is_alone {
                Some(Work::whole(owner.clone()))
            } else {
                self.history.attributor().work_in(&path, &calls)?
            };
            if let Some(lines) = work.as_mut().and_then(|work| work.lines.as_mut()) {
                for number in numbers {
                    lines.borrow_line(number, &Authors::written_by(taker.agent));
                }
            }
            let Some((share, old_name)) = work
                .map(|work| (work.renamed_from.clone(), work))
                .and_then(|(from, work)| Some((self.share_of(taker, &path, work)?, from.map(|(path, _)| path))))
            else {
                continue;
            };
            match (share, old_name) {
                (Share::Part(part), Some(old_name)) => renamed.push((old_name, Share::Part(part))),
                (Share::Blocked(by), Some(old_name)) => {
                    renamed.push((old_name, Share::Blocked(by.clone())));
                    shares.insert(path, Share::Blocked(by));
                }
                (share, _) => drop(shares.insert(path, share)),
            }
        }
        shares.extend(renamed);
        let may_take = |authors: &Authors| AgentName::cover(taker.with, authors, |_| false);
        keep_renames_whole(&self.history, &owners, may_take, &mut shares)?;
        Ok(shares)
    }

    /// Whose the lines are that a share borrows.
    pub fn lenders(&self, borrowed: &[(RepoPath, usize)]) -> Result<Authors> {
        let (calls, mut all) = (self.calls()?, Authors::default());
        for (path, number) in borrowed {
            let lines = self.history.attributor().work_in(path, &calls)?.and_then(|work| work.lines);
            let lender = lines.and_then(|mut lines| lines.borrow_line(*number, &Authors::nobody()));
            all = all.and(&lender.with_context(|| {
                format!("line {number} of {path} is no uncommitted line. If it has just been committed, try again without it; else `guard diff` shows those that are")
            })?);
        }
        Ok(all)
    }

    /// Every author's part of these files, whether or not it could be committed alone. The agents' come first.
    pub fn by_author<'p>(
        &self,
        paths: impl Iterator<Item = &'p RepoPath> + Clone,
    ) -> Result<Vec<(Authors, BTreeMap<RepoPath, Share>)>> {
        let (calls, mut all) = (self.calls()?, BTreeMap::<_, (Authors, BTreeMap<_, _>)>::new());
        self.history.learn_conversions(paths.clone())?;
        for path in paths {
            let work =
                self.history.attributor().work_in(path, &calls)?.unwrap_or_else(|| Work::whole(Authors::nobody()));
            let authors: Vec<_> = work.portions().into_iter().map(|portion| portion.authors).collect();
            for author in &authors {
                let included: Vec<_> = authors.iter().filter(|other| other.are_same(author)).cloned().collect();
                let has_mode = included.contains(&work.of_file);
                let text = work
                    .lines
                    .as_ref()
                    .filter(|_| included.len() < authors.len())
                    .map(|it| it.share(&|by| included.contains(by)));
                let old_name = work.renamed_from.as_ref().filter(|_| text.is_some() && !has_mode).map(|(name, _)| name);
                let part = |text| {
                    Share::Part(Box::new(Part {
                        text,
                        has_mode,
                        rewriters: Authors::default(),
                        work: work.clone(),
                        included,
                    }))
                };
                let key = (author.agents.is_empty(), author.agents.clone(), author.nobody);
                let (_, shares) = all.entry(key).or_insert_with(|| (author.clone(), BTreeMap::new()));
                shares.insert(old_name.unwrap_or(path).clone(), text.map_or(Share::Whole, part));
            }
        }
        Ok(all.into_values().collect())
    }

    fn share_of(&self, taker: &Taker, path: &RepoPath, work: Work) -> Option<Share> {
        let is_own = |authors: &Authors| self.at_work.is_own(Some(taker.agent), authors);
        let all: Vec<_> = work.portions().into_iter().map(|portion| portion.authors).collect();
        let involves = |authors: &&Authors| authors.agents.iter().any(|agent| taker.agent.includes(agent));
        all.iter().find(involves)?;
        let is_sure = all.iter().any(|it| is_own(it) && it.is_named) || is_own(&work.authors) && work.authors.is_named;
        let is_allowed = |authors: &&Authors| {
            let is_own_agent = |agent: &AgentName| self.at_work.relation(Some(taker.agent), agent).may_take();
            AgentName::cover(taker.with, authors, is_own_agent)
        };
        let included: Vec<_> = all.iter().filter(is_allowed).cloned().collect();
        let others = || {
            let mut others: Authors = all.iter().filter(|authors| !included.contains(authors)).collect();
            others.agents.remove(taker.agent);
            others
        };
        if !included.iter().any(|authors| involves(&authors)) {
            // A file that only appeared while several agents' programs ran blocks none of them.
            let is_written = all.iter().any(|it| involves(&it) && it.is_named);
            return Some(if others().is_empty() || !is_written { Share::Doubtful } else { Share::Blocked(others()) });
        } else if !is_sure && !(taker.is_meant)(path) && !included.iter().any(|it| involves(&it) && it.is_named) {
            return Some(Share::Doubtful);
        } else if included.len() == all.len() {
            return Some(Share::Whole);
        }
        let is_included = |authors: &Authors| included.contains(authors);
        let has_renamed = work.renamed_from.is_some() && is_included(&work.of_file);
        let Some(lines) = work.lines.as_ref().filter(|_| !has_renamed) else { return Some(Share::Blocked(others())) };
        // A line that a person has removed or reworded is never committed.
        let rewriters = lines.rewriters(&is_included);
        let persons = rewriters.iter().copied().filter(|by| by.nobody);
        let blockers: Authors = lines.blockers(&is_included).into_iter().chain(persons).collect();
        if !blockers.is_empty() {
            return Some(Share::Blocked(blockers));
        }
        let mover = work.renamed_from.as_ref().map(|_| &work.of_file);
        let (text, rewriters) = (lines.share(&is_included), rewriters.into_iter().chain(mover).collect());
        Some(Share::Part(Box::new(Part { text, has_mode: is_included(&work.of_file), rewriters, work, included })))
    }
}
