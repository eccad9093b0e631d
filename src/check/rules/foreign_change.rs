//! The commit would take another agent's work: a path that it claimed or staged, or its last commit.

use std::collections::BTreeMap;

use anyhow::Result;

use super::{Evidence, Violation};
use crate::check::evidence::Subject;
use crate::model::{text, time};

const HINT: &str = "skip the fix, and commit only your own files: `guard commit -m MESSAGE FILE...`";

pub fn find(evidence: &Evidence) -> Result<Vec<Violation>> {
    let (mut claimed, mut staged) = (BTreeMap::<_, Vec<_>>::new(), BTreeMap::<_, Vec<_>>::new());
    for change in evidence.own_changes() {
        if let Some(claim) = evidence.claims.against(evidence.agent(), &change.path) {
            claimed.entry((&claim.agent, claim.until)).or_default().push(change);
        } else if let Some(stager) = evidence.record(change).and_then(|record| record.by.agent.as_ref())
            && Some(stager) != evidence.agent()
            && !evidence.is_declared(change)
        {
            staged.entry(stager).or_default().push(change);
        }
    }
    let claimed = claimed.into_iter().filter_map(|((holder, until), changes)| {
        let left = time::rounded(until.duration_since(evidence.check.now));
        let found = Violation::of(changes, |files| format!("{holder} holds a claim on {files} for another {left}"))?;
        Some(found.with_hint(format!("ask {holder} to run `guard release`")))
    });
    let staged = staged.into_iter().filter_map(|(stager, changes)| {
        Some(
            Violation::of(changes, |files| format!("{stager} staged {files} that this commit would take"))?
                .with_hint(HINT),
        )
    });
    Ok(claimed.chain(staged).chain(foreign_amend(evidence)?).collect())
}

fn foreign_amend(evidence: &Evidence) -> Result<Option<Violation>> {
    let (Subject::Commit { journal, amends: true }, Some(head), Some(agent)) =
        (evidence.subject, evidence.base, evidence.agent())
    else {
        return Ok(None);
    };
    let Some(maker) = journal.maker_of(head).filter(|maker| *maker != agent) else { return Ok(None) };
    Ok(Some(Violation {
        paths: Vec::new(),
        message: format!(
            "{maker} made the commit that this would amend, {}; make a new one",
            evidence.repo.commit(head)?
        ),
        fix: Some(format!("git -C {} commit", text::shell_word(evidence.repo.root().as_os_str().as_encoded_bytes()))),
        hint: None,
    }))
}
