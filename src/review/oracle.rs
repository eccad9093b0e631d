//! Holds the gate against a second, naive statement of its rules.

use std::collections::{BTreeMap, BTreeSet};

use jiff::{SignedDuration, Timestamp};
use proptest::prelude::*;
use proptest::sample::select;
use proptest::test_runner::{RngSeed, contextualize_config};

use super::{Decision, Question, ReviewVerdict, Subject, gate};
use crate::policy::{Case, Policy};

const NOW: i64 = 1_800_000_000;
const HOUR: i64 = 3600;
/// Each with its vendor, which is empty where unknown.
const MODELS: [(&str, &str); 8] = [
    ("claude-opus-4-1", "anthropic"),
    ("vertex/claude-haiku-4-5", "anthropic"),
    ("gpt-5", "openai"),
    ("o3", "openai"),
    ("gemini-2.5-pro", "google"),
    ("acme-1", "acme"),
    ("human", "human"),
    ("not-gpt", ""),
];
const AGES: [i64; 9] = [-1, 0, HOUR, HOUR + 1, 4 * HOUR, 4 * HOUR + 1, 24 * HOUR, 24 * HOUR + 1, 999 * HOUR];

#[derive(Clone, Debug)]
#[expect(clippy::struct_excessive_bools, reason = "they vary independently")]
struct Said {
    reviewer: &'static str,
    model: (&'static str, &'static str),
    passed: bool,
    age: i64,
    same_content: bool,
    same_base: bool,
    same_task: bool,
    same_stage: bool,
}

#[derive(Clone, Debug)]
struct Asked {
    author: Option<(&'static str, &'static str)>,
    any_task: bool,
    is_change: bool,
    quorum: usize,
    vendors: usize,
    max_dissent: usize,
    policy_hours: i64,
    environment_hours: Option<i64>,
}

fn mostly() -> impl Strategy<Value = bool> {
    proptest::bool::weighted(0.88)
}

prop_compose! {
    fn said()(
        reviewer in select(&["a", "A", "b", "c", "d", "gemini"][..]),
        model in select(&MODELS[..]),
        age in prop_oneof![0..HOUR, select(&AGES[..])],
        (passed, same_content, same_base, same_task, same_stage) in (mostly(), mostly(), mostly(), mostly(), mostly()),
    ) -> Said {
        Said { reviewer, model, passed, age, same_content, same_base, same_task, same_stage }
    }
}

prop_compose! {
    fn asked()(
        author in proptest::option::weighted(0.95, select(&MODELS[..])),
        (any_task, is_change) in any::<(bool, bool)>(),
        (quorum, vendors, max_dissent) in (1..4_usize, 1..4_usize, 0..3_usize),
        policy_hours in select(&[1, 4, 24, 9999][..]),
        environment_hours in proptest::option::of(select(&[1, 4, 9999][..])),
    ) -> Asked {
        Asked { author, any_task, is_change, quorum, vendors, max_dissent, policy_hours, environment_hours }
    }
}

fn should_open(history: &[Said], asked: &Asked) -> bool {
    let Some((_, author)) = asked.author.filter(|(_, vendor)| !vendor.is_empty()) else { return false };
    let lifetime = HOUR * asked.environment_hours.unwrap_or(asked.policy_hours).min(24);
    let (mut failed, mut passed) = (BTreeSet::new(), BTreeMap::new());
    for said in history.iter().filter(|said| said.same_content && said.same_stage) {
        let (reviewer, vendor) = (said.reviewer.to_lowercase(), said.model.1);
        if !said.passed {
            failed.insert(reviewer);
        } else if (said.same_task || asked.any_task)
            && (said.same_base || !asked.is_change)
            && (0..=lifetime).contains(&said.age)
            && !vendor.is_empty()
            && (vendor != author || vendor == "human")
        {
            passed.insert(reviewer, vendor);
        }
    }
    passed.retain(|reviewer, _| !failed.contains(reviewer));
    failed.len() <= asked.max_dissent
        && passed.len() >= asked.quorum
        && passed.values().collect::<BTreeSet<_>>().len() >= asked.vendors
}

fn subject(same_content: bool, same_base: bool) -> Subject {
    [same_content, same_base].map(|same| if same { "a" } else { "b" }.repeat(32)).concat().parse().unwrap()
}

fn opens(history: &[Said], asked: &Asked) -> bool {
    let Asked { quorum, vendors, max_dissent, policy_hours, .. } = asked;
    let policy = format!(
        "[review]\nquorum = {quorum}\nvendors = {vendors}\nmax_dissent = {max_dissent}\n\
         max_age = '{policy_hours}h'\nvendor_of = {{ 'acme-*' = 'acme' }}"
    );
    let verdict = |said: &Said| ReviewVerdict {
        subject: subject(said.same_content, said.same_base),
        task: if said.same_task { "port" } else { "port.gemini" }.parse().unwrap(),
        stage: if said.same_stage { "commit" } else { "pre-commit" }.parse().unwrap(),
        reviewer: said.reviewer.parse().unwrap(),
        decision: if said.passed { Decision::Pass } else { Decision::Fail },
        model: said.model.0.parse().ok(),
        requested: None,
        time: Timestamp::from_second(NOW - said.age).unwrap(),
    };
    let task = "port".parse().unwrap();
    let question = Question {
        subject: &subject(true, true),
        is_change: asked.is_change,
        task: Some(&task).filter(|_| !asked.any_task),
        stage: "commit",
        authors: &Vec::from_iter(asked.author.map(|(model, _)| model.to_owned())),
        max_age: asked.environment_hours.map(SignedDuration::from_hours),
        now: Timestamp::from_second(NOW).unwrap(),
    };
    let policy = Policy::parse(&policy, "policy", Case::Sensitive).unwrap().review;
    gate::judge(history.iter().map(verdict).collect(), &policy, &question).unwrap().is_open()
}

proptest! {
    #![proptest_config(contextualize_config(ProptestConfig {
        cases: 3000,
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..ProptestConfig::default()
    }))]

    #[test]
    fn the_gate_agrees_with_a_naive_model(history in proptest::collection::vec(said(), 0..10), asked in asked()) {
        prop_assert_eq!(opens(&history, &asked), should_open(&history, &asked));
    }

    #[test]
    fn any_text_may_be_offered_as_a_model_or_subject(one in "[a-z0-9./:@\\[\\] é-]{0,24}", other in "\\PC{0,70}") {
        prop_assert!(super::model::fulfils(&one, &one));
        prop_assert_eq!(super::model::fulfils(&other, "gpt-5"), super::model::fulfils("gpt-5", &other));
        let vendors = super::Vendors::new(&BTreeMap::new()).unwrap();
        prop_assert_eq!(vendors.of(&[&other, "/", &one].concat()), vendors.of(&["cloud/", &one].concat()));
        prop_assert!((other + "z").parse::<Subject>().is_err());
    }
}
