//! Lines that another agent wrote, or a person, in a file that an agent commits.

use std::collections::{BTreeMap, BTreeSet};

use crate::command_check::fixes::message_word;
use crate::commit_check::CommitEvidence;
use crate::history::{Authors, Portion};
use crate::model::{AgentName, Finding, RepoPath, Rule, Severity, text};

pub fn commit(evidence: &CommitEvidence, rule: Rule) -> Vec<Finding> {
    let (Some(agent), Some(staged)) = (evidence.agent(), evidence.staged_work()) else { return Vec::new() };
    let relation = |author: &AgentName| staged.at_work.relation(Some(agent), author);
    let is_kin = |author: &AgentName| relation(author).may_commit();
    let is_allowed = |authors: &Authors| AgentName::cover(&evidence.check.with, authors, is_kin);
    let (mut taken, mut mixed) = (BTreeMap::<_, Tally>::new(), BTreeMap::<_, Tally>::new());
    for change in evidence.own_changes().filter(|change| evidence.claims.against(Some(agent), &change.path).is_none()) {
        let portions: Vec<_> = staged.portions.get(&change.path).into_iter().flatten().flatten().collect();
        let has_own = portions.iter().any(|it| it.authors.are_all(|author| agent.includes(author)));
        for portion in portions.iter().filter(|portion| !is_allowed(&portion.authors)) {
            let authors = &portion.authors;
            let is_at_work = |author: &AgentName| relation(author).is_in_use();
            let colleagues: BTreeSet<_> = authors.agents.iter().filter(|author| is_at_work(author)).collect();
            // A file that is not split by line has one portion, with all who have changed it.
            let is_whole_file = portion.added + portion.removed == 0 && !colleagues.is_empty();
            if !authors.is_probable && (is_whole_file || authors.are_all(is_at_work)) {
                taken.entry(colleagues).or_default().add(&change.path, portion);
            } else if has_own && !authors.agents.iter().any(is_kin) {
                mixed.entry(authors.possessive(None)).or_default().add(&change.path, portion);
            }
        }
    }
    let guard = format!("{}{}", evidence.repo.guard_command(), evidence.agent_option());
    let message = message_word(evidence.check.message.as_deref());
    let mut findings = Vec::new();
    for (agents, tally) in taken {
        let names = agents.iter().map(ToString::to_string).collect::<Vec<_>>().join(" and ");
        let with: String =
            agents.iter().flat_map(|it| [" --with=".to_owned(), text::shell_word(it.as_str())]).collect();
        let found = Finding::of(rule, &tally.paths, |files| {
            format!(
                "this commit would take {} in {files} from {names}, still at work; `guard commit --mine` takes only your own lines",
                tally.what()
            )
        });
        let hint = format!(
            "if a person asked for {names}'s work to go in too, add{with} to the fix; for one line that yours need, add --line=FILE:NUMBER"
        );
        findings.extend(found.map(|it| it.with_fix(format!("{guard} commit --mine -m {message}")).with_hint(hint)));
    }
    for (whose, tally) in mixed {
        let found = Finding::of(rule, &tally.paths, |files| {
            format!(
                "beside your own, this commit takes {} of {whose} work in {files}; say so in your answer",
                tally.what()
            )
        });
        let found = found.map(|it| it.with_hint("next time, `guard commit --mine` takes only your own lines"));
        findings.extend(found.map(|found| Finding { severity: Severity::Warn, ..found }));
    }
    findings
}

#[derive(Default)]
struct Tally {
    paths: Vec<RepoPath>,
    lines: usize,
}

impl Tally {
    fn add(&mut self, path: &RepoPath, portion: &Portion) {
        self.paths.extend((self.paths.last() != Some(path)).then(|| path.clone()));
        self.lines += portion.added.max(portion.removed);
    }

    fn what(&self) -> String {
        if self.lines == 0 { "changes".to_owned() } else { text::count(self.lines, "line") }
    }
}
