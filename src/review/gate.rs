//! Which verdicts count, and whether they are enough.

use std::collections::{BTreeSet, HashSet};
use std::fmt;

use anyhow::Result;
use jiff::{SignedDuration, Timestamp};
use serde::Serialize;

use super::model::is_human;
use super::{Decision, Name, ReviewVerdict, Subject, Vendors};
use crate::model::{text, time};
use crate::policy::ReviewPolicy;

/// No setting makes a pass last longer.
const LONGEST_AGE: SignedDuration = SignedDuration::from_hours(24);

/// What the gate is asked.
pub struct Question<'a> {
    pub subject: &'a Subject,
    /// Whether a pass must also have been given against the same earlier content.
    pub is_change: bool,
    /// `None` for any task.
    pub task: Option<&'a Name>,
    pub stage: &'a str,
    /// The models that wrote it. Empty where that is not known.
    pub authors: &'a [String],
    /// Takes the place of the policy's `max_age`.
    pub max_age: Option<SignedDuration>,
    pub now: Timestamp,
}

pub struct Gate {
    /// What keeps it shut, a sentence each.
    pub missing: Vec<String>,
    pub verdicts: Vec<Judged>,
    pub passes: usize,
    pub vendors: BTreeSet<String>,
    pub fails: usize,
    pub max_age: SignedDuration,
}

#[derive(Serialize)]
pub struct Judged {
    #[serde(flatten)]
    pub verdict: ReviewVerdict,
    pub vendor: Option<String>,
    pub fallback: bool,
    pub counts: bool,
    /// Why it does not count.
    pub reason: Option<String>,
}

impl Gate {
    pub fn is_open(&self) -> bool {
        self.missing.is_empty()
    }
}

/// `verdicts` are in the order in which they were recorded.
pub fn judge(verdicts: Vec<ReviewVerdict>, policy: &ReviewPolicy, question: &Question) -> Result<Gate> {
    let known = Vendors::new(&policy.vendor_of)?;
    let judge = Judge {
        question,
        author_vendors: question.authors.iter().filter_map(|model| known.of(model)).collect(),
        max_age: question.max_age.unwrap_or(policy.max_age).min(LONGEST_AGE),
    };
    let mut judged: Vec<_> = verdicts.into_iter().map(|verdict| judge.weigh(verdict, &known)).collect();
    count_each_reviewer_once(&mut judged);

    let counted = |decision| judged.iter().filter(move |one| one.counts && one.verdict.decision == decision);
    let (passes, fails) = (counted(Decision::Pass).count(), counted(Decision::Fail).count());
    let vendors: BTreeSet<_> = counted(Decision::Pass).filter_map(|one| one.vendor.clone()).collect();
    let mut missing = Vec::from_iter(judge.doubt_about_author(&known));
    if fails > policy.max_dissent {
        let (fails, allowed) = (text::count(fails, "reviewer"), policy.max_dissent);
        missing.push(format!("{fails} failed this content and {allowed} may; a fail stands until the content changes"));
    }
    if passes < policy.quorum {
        let own = judge.author_vendors.iter().copied().collect::<Vec<_>>().join(" and ");
        let other = (!own.is_empty() && !judge.author_is_human()).then_some(own);
        let other = other.map(|vendors| format!(", from a vendor other than {}", text::printable(vendors)));
        let needed = text::count(policy.quorum, "reviewer");
        missing.push(format!("it needs a pass by {needed}{}, and has {passes}", other.unwrap_or_default()));
    }
    if vendors.len() < policy.vendors && policy.vendors > 1 {
        missing.push(format!("it needs passes from {} vendors, and has them from {}", policy.vendors, vendors.len()));
    }
    Ok(Gate { missing, verdicts: judged, passes, vendors, fails, max_age: judge.max_age })
}

/// A reviewer's fail counts, or else their latest good pass.
fn count_each_reviewer_once(judged: &mut [Judged]) {
    let mut counted = HashSet::new();
    for decision in [Decision::Fail, Decision::Pass] {
        for one in judged.iter_mut().rev().filter(|one| one.counts && one.verdict.decision == decision) {
            if !counted.insert(one.verdict.reviewer_key()) {
                (one.counts, one.reason) = (false, Some("another verdict of this reviewer counts".to_owned()));
            }
        }
    }
}

struct Judge<'a> {
    question: &'a Question<'a>,
    author_vendors: BTreeSet<&'a str>,
    max_age: SignedDuration,
}

impl Judge<'_> {
    fn author_is_human(&self) -> bool {
        matches!(self.question.authors, [only] if is_human(only))
    }

    /// Without the author's vendor, any reviewer might share it.
    fn doubt_about_author(&self, known: &Vendors) -> Option<String> {
        if self.question.authors.is_empty() {
            return Some("the author is not known; set GUARD_MODEL to the author's model, or to human".to_owned());
        }
        let model = text::printable(self.question.authors.iter().find(|model| known.of(model).is_none())?);
        Some(format!("the author's model {model} is of no known vendor; correct it, or add it to review.vendor_of"))
    }

    fn weigh(&self, verdict: ReviewVerdict, known: &Vendors) -> Judged {
        let vendor = verdict.model.as_ref().and_then(|model| known.of(model.as_str()));
        let reason = self.irrelevance(&verdict).or_else(|| match verdict.decision {
            Decision::Fail => None,
            Decision::Pass => self.other_work(&verdict).or(self.bias(&verdict, vendor)).or(self.staleness(&verdict)),
        });
        let (vendor, fallback) = (vendor.map(str::to_owned), verdict.is_fallback());
        Judged { verdict, vendor, fallback, counts: reason.is_none(), reason }
    }

    fn irrelevance(&self, verdict: &ReviewVerdict) -> Option<String> {
        if verdict.subject.content() != self.question.subject.content() {
            return Some("it is about other content".to_owned());
        }
        (verdict.stage.as_str() != self.question.stage).then(|| format!("it is for the stage {}", verdict.stage))
    }

    /// Only a pass is held to these, or renaming the task or rebasing would shed a fail.
    fn other_work(&self, pass: &ReviewVerdict) -> Option<String> {
        if self.question.task.is_some_and(|task| *task != pass.task) {
            return Some(format!("it is for the task {}", pass.task));
        }
        (self.question.is_change && pass.subject != *self.question.subject)
            .then(|| "these files have changed in HEAD since, so this is another change".to_owned())
    }

    fn bias(&self, pass: &ReviewVerdict, vendor: Option<&str>) -> Option<String> {
        let Some(model) = &pass.model else { return Some("its result does not name the model".to_owned()) };
        let Some(vendor) = vendor else { return Some("its model is of no known vendor".to_owned()) };
        if !self.author_vendors.contains(vendor) || self.author_is_human() && is_human(model.as_str()) {
            return None;
        }
        let vendor = text::printable(vendor);
        Some(if pass.is_fallback() {
            format!("it fell back to the author's own vendor, {vendor}; order another review")
        } else {
            format!("{vendor} is the author's own vendor")
        })
    }

    fn staleness(&self, pass: &ReviewVerdict) -> Option<String> {
        let age = self.question.now.duration_since(pass.time);
        if age.is_negative() {
            return Some(format!("it is dated in the future, {:.0}", pass.time));
        }
        (age > self.max_age)
            .then(|| format!("it expired: it is {} old, and a pass lasts {:#}", time::rounded(age), self.max_age))
    }
}

impl fmt::Display for Judged {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.reason {
            Some(reason) => write!(formatter, "{} does not count: {reason}", self.verdict),
            None => write!(formatter, "{} counts", self.verdict),
        }
    }
}
