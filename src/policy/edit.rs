//! Which edits of a policy cannot loosen it. An edit that guard cannot show to be as strict counts as looser.

use std::collections::BTreeMap;

use super::file::{Agents, Deletions, History, PolicyFile, Review, Staging};
use super::{Patterns, Policy, Protection};
use crate::model::RepoPath;

const WILDCARDS: [char; 5] = ['*', '?', '[', '{', '\\'];

impl Policy {
    pub fn only_tightens(&self, earlier: &Self) -> bool {
        self.looser_keys(earlier).is_empty()
    }

    /// The keys under which this protects less than `earlier`.
    pub fn looser_keys(&self, earlier: &Self) -> Vec<String> {
        let (new, old) = (self, earlier);
        // Every key is spelt out, so that a new one does not compile until it has a direction here.
        let PolicyFile {
            protect: _,
            branches,
            deletions: Deletions { allow: _, max, strict },
            staging: Staging { max_unnamed, strict: strict_staging },
            rules,
            agents: Agents { verifiers, notices: _ },
            review: Review { paths: _, quorum, vendors, max_dissent, max_age: _, vendor_of },
            history: History { enabled, keep: _, skip: _, max_size: _, max_age: _, prompts: _ },
            checkout: _,
            retired: _,
        } = &old.written;
        let keeps_branch = |pattern: &toml::Spanned<String>| {
            let name = format!("refs/heads/{}", pattern.get_ref().trim_start_matches("refs/heads/"));
            new.written.branches.protect.contains(pattern)
                || !name.contains(WILDCARDS) && new.protects_branch(&name)
                || new.written.branches.protect.iter().any(|wider| is_below_star(pattern.get_ref(), wider.get_ref()))
        };
        let keys = [
            ("protect", new.keeps_protections_of(old)),
            ("branches.protect", branches.protect.iter().all(keeps_branch)),
            ("deletions.allow", old.deletions.always_expected.includes(&new.deletions.always_expected)),
            ("deletions.max", new.deletions.max <= *max),
            ("deletions.strict", new.deletions.strict >= *strict),
            ("staging.max_unnamed", new.staging.max_unnamed <= *max_unnamed),
            ("staging.strict", new.staging.strict >= *strict_staging),
            ("agents.verifiers", verifiers.iter().flat_map(|name| name.parse()).all(|name| new.is_verifier(&name))),
            ("review.paths", new.review.paths.includes(&old.review.paths)),
            ("review.quorum", new.review.quorum >= *quorum.get_ref()),
            ("review.vendors", new.review.vendors >= *vendors.get_ref()),
            ("review.max_dissent", new.review.max_dissent <= *max_dissent),
            ("review.max_age", new.review.max_age <= old.review.max_age),
            ("review.vendor_of", only_forgets_models(&new.review.vendor_of, vendor_of)),
            ("history.enabled", new.history.enabled >= *enabled),
            ("history.keep", new.history.keep.includes(&old.history.keep)),
            ("history.skip", old.history.skip.includes(&new.history.skip)),
            ("history.max_size", new.history.max_size >= old.history.max_size),
            ("history.max_age", new.history.max_age >= old.history.max_age),
            ("checkout.link", old.checkout_links.includes(&new.checkout_links)),
        ];
        let mut rules: Vec<_> = rules.keys().chain(new.written.rules.keys()).copied().collect();
        rules.sort();
        rules.dedup();
        rules.retain(|&rule| new.severity(rule) < old.severity(rule));
        let keys = keys.into_iter().filter(|(_, is_kept)| !is_kept).map(|(key, _)| key.to_owned());
        keys.chain(rules.iter().map(|rule| format!("rules.{rule}"))).collect()
    }

    /// Entries may be split, merged and reordered.
    fn keeps_protections_of(&self, earlier: &Self) -> bool {
        let is_kept = |old: &Protection| {
            let as_strict = || self.protections.iter().filter(|new| new.allowed.iter().all(|&kind| old.allows(kind)));
            let has_home = |pattern: &String| as_strict().any(|new| new.paths.covers(pattern));
            as_strict().any(|new| new.paths.includes(&old.paths)) || old.paths.positive().all(has_home)
        };
        let is_extension = |new: &Protection| earlier.protections.iter().any(|old| new.paths.includes(&old.paths));
        earlier.protections.iter().all(is_kept)
            && self.protections.iter().all(|new| is_extension(new) || !earlier.is_contradicted_by(&new.paths))
    }

    /// Entries are independent, so a `!` in a new one lifts nothing. Its author expects it to, and should hear so.
    fn is_contradicted_by(&self, entry: &Patterns) -> bool {
        entry.written().iter().filter_map(|pattern| pattern.strip_prefix('!')).any(|negated| {
            let path = RepoPath::default().join(negated.as_bytes()).unwrap_or_default();
            self.protections.iter().any(|protection| protection.paths.matches_as(&path, true))
        })
    }
}

impl Patterns {
    /// Whether this surely matches every path that `other` does.
    fn includes(&self, other: &Self) -> bool {
        only_widens(self.written(), other.written()) || other.positive().all(|pattern| self.covers(pattern))
    }

    fn positive(&self) -> impl Iterator<Item = &String> {
        self.written().iter().filter(|pattern| !is_negation(pattern))
    }

    /// Whether this surely matches every path that one pattern does.
    fn covers(&self, pattern: &str) -> bool {
        let mut after_last_negation = self.written().iter().rev().take_while(|own| !is_negation(own));
        if after_last_negation.any(|own| ["*", "**", pattern, pattern.trim_end_matches('/')].contains(&own.as_str())) {
            return true;
        }
        // A pattern with a slash before its end starts at the root, and stays below its plain start.
        let is_anchored = pattern.trim_end_matches('/').contains('/');
        let parts: Vec<_> = pattern.split('/').filter(|part| !matches!(*part, "" | ".")).collect();
        let plain = parts.iter().take_while(|part| !part.contains(WILDCARDS) && !part.ends_with(' ')).count();
        let start = RepoPath::new(parts[..plain].join("/"));
        let may_be_file = plain == parts.len() && !pattern.ends_with('/');
        is_anchored && plain > 0 && self.matches_as(&start, true) && (!may_be_file || self.matches(&start))
    }
}

fn is_negation(pattern: &str) -> bool {
    pattern.starts_with('!')
}

/// Whether `new` is `old` with patterns added and negations taken out, in the same order.
fn only_widens(new: &[String], old: &[String]) -> bool {
    // Whether what has been read of `new` widens the first so many of `old`.
    let mut fits: Vec<_> = (0..=old.len()).map(|end| old[..end].iter().all(|pattern| is_negation(pattern))).collect();
    for pattern in new {
        let mut next = vec![fits[0] && !is_negation(pattern)];
        for (index, earlier) in old.iter().enumerate() {
            let (is_added, is_taken_out) = (!is_negation(pattern), is_negation(earlier));
            next.push(fits[index] && pattern == earlier || fits[index + 1] && is_added || next[index] && is_taken_out);
        }
        fits = next;
    }
    fits[old.len()]
}

fn plain_start(pattern: &str) -> &str {
    pattern.split(WILDCARDS).next().unwrap_or_default()
}

/// Whether `wider` is a plain start and a star, and `pattern` starts the same.
fn is_below_star(pattern: &str, wider: &str) -> bool {
    let [pattern, wider] = [pattern, wider].map(|name| name.strip_prefix("refs/heads/").unwrap_or(name));
    wider.strip_suffix('*').is_some_and(|start| plain_start(pattern).starts_with(start))
}

/// A model of no known vendor can pass nothing, so only forgetting one is stricter. It must not then fall to another
/// vendor's pattern, which could make it independent of its own author.
fn only_forgets_models(new: &BTreeMap<String, String>, old: &BTreeMap<String, String>) -> bool {
    let may_overlap = |one: &str, other: &str| {
        let [one, other] = [one, other].map(|pattern| plain_start(pattern).trim().to_lowercase());
        one.starts_with(&other) || other.starts_with(&one)
    };
    let mut forgotten = old.iter().filter(|(pattern, _)| !new.contains_key(*pattern));
    new.iter().all(|(pattern, vendor)| old.get(pattern) == Some(vendor))
        && forgotten.all(|(gone, its)| new.iter().all(|(kept, vendor)| vendor == its || !may_overlap(gone, kept)))
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;
    use crate::policy::Case;

    fn looser(new: &str, old: &str) -> String {
        let [new, old] = [new, old].map(|text| Policy::parse(text, "policy", Case::Sensitive).unwrap());
        new.looser_keys(&old).join(" ")
    }

    #[test]
    fn each_key_passes_only_in_its_stricter_direction() {
        for (key, mild, strict) in [
            ("branches.protect", "['main']", "['dev', 'main']"),
            ("branches.protect", "['release/1', 'release/2.*']", "['release/*']"),
            ("deletions.allow", "['*.snap', 'tmp/']", "['tmp/']"),
            ("deletions.allow", "['tmp/*']", "['tmp/*', '!tmp/keep']"),
            ("deletions.max", "20", "5"),
            ("deletions.strict", "false", "true"),
            ("staging.max_unnamed", "20", "0"),
            ("staging.strict", "false", "true"),
            ("rules.gutted-file", "'warn'", "'error'"),
            ("rules.bypass", "'off'", "'warn'"),
            ("agents.verifiers", "['qa']", "['reviewer', 'QA']"),
            ("review.paths", "['src/auth/*.rs']", "['src/']"),
            ("review.quorum", "1", "2"),
            ("review.vendors", "1", "2"),
            ("review.max_dissent", "1", "0"),
            ("review.max_age", "'4h'", "'90m'"),
            ("review.vendor_of", "{ 'a-*' = 'a', 'b-*' = 'b' }", "{ 'a-*' = 'a' }"),
            ("history.enabled", "false", "true"),
            ("history.keep", "[]", "['data/']"),
            ("history.skip", "['out/']", "['/out/big/']"),
            ("history.max_size", "'900MiB'", "'1GiB'"),
            ("history.max_age", "'36h'", "'2d'"),
            ("checkout.link", "['data/', 'models/']", "['data/']"),
        ] {
            let [mild, strict] = [mild, strict].map(|value| format!("{key} = {value}"));
            assert_eq!([looser(&strict, &mild), looser(&mild, &strict)], ["", key], "{strict}");
        }
    }

    #[test]
    fn what_protects_nothing_may_change_either_way() {
        let reason = |reason| format!("protect = [{{ paths = ['a'], reason = '{reason}' }}]");
        let quiet = "agents.notices = false\nhistory = { prompts = false }";
        for (one, other) in [(quiet, ""), (&reason("old"), &reason("new")), ("rules.bypass = 'error'", "")] {
            assert_eq!([looser(one, other), looser(other, one)], ["", ""], "{one}");
        }
    }

    #[test]
    fn a_rule_is_compared_with_its_default() {
        assert_eq!(looser("", "rules.gutted-file = 'error'"), "rules.gutted-file");
        assert_eq!(looser("rules.bypass = 'warn'", ""), "rules.bypass");
    }

    #[test]
    fn a_model_may_not_fall_to_another_vendor() {
        let old = "review.vendor_of = { 'acme-*' = 'acme', 'acme-lab-*' = 'lab' }";
        assert_eq!(looser("review.vendor_of = { 'acme-*' = 'acme' }", old), "review.vendor_of");
    }

    #[test]
    fn protections_may_be_rearranged_and_widened() {
        for (new, old, is_looser) in [
            ("{ paths = ['a/'] }, { paths = ['b/'] }", "{ paths = ['b/', 'a/'] }", false),
            ("{ paths = ['b/', 'a/'] }", "{ paths = ['a/'] }, { paths = ['b/'], allow = ['add'] }", false),
            ("{ paths = ['a/*'] }", "{ paths = ['a/*', '!a/README'] }", false),
            ("{ paths = ['a/'] }", "{ paths = ['a/b', '/a/c/*.sql'] }", false),
            ("{ paths = ['b/', 'a/'], allow = ['add'] }", "{ paths = ['a/'] }", true),
            ("{ paths = ['/a/'] }", "{ paths = ['a/'] }", true),
            ("{ paths = ['a/'] }", "{ paths = ['/a'] }", true),
            ("{ paths = ['a/*', '!a/b'] }", "{ paths = ['!a/b', 'a/*'] }", true),
            ("{ paths = ['a/'] }, { paths = ['b/', '!a/x'] }", "{ paths = ['a/'] }", true),
        ] {
            assert_eq!(
                !looser(&format!("protect = [{new}]"), &format!("protect = [{old}]")).is_empty(),
                is_looser,
                "{new}"
            );
        }
    }

    proptest! {
        #![proptest_config(ProptestConfig {
            cases: 500, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default()
        })]

        #[test]
        fn a_list_that_includes_another_matches_all_that_it_does(
            lists in prop::array::uniform2(prop::collection::vec("!?/?[ab*](/[ab*])?/?", 0..4)),
        ) {
            let [wide, narrow] = lists.map(|list| Patterns::new(list, Case::Sensitive).unwrap());
            for path in "a b c a/a a/b a/c b/a b/b c/a a/a/a a/b/c b/a/b c/a/b".split(' ').map(RepoPath::new) {
                prop_assert!(!wide.includes(&narrow) || !narrow.matches(&path) || wide.matches(&path), "{path}");
            }
        }
    }
}
