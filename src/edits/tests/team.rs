//! Three agents and a person at work in one file of code. Every line that says something has a name of its own, and
//! every change keeps the brackets balanced, so a result can be judged without knowing which of two equal lines is whose.

use std::collections::{BTreeMap, BTreeSet};

use proptest::prelude::*;
use proptest::sample::{Index, select};
use proptest::test_runner::{RngSeed, TestRunner};

use super::*;

const AGENTS: [&str; 3] = ["ant", "bee", "cat"];

#[derive(Clone, Copy, Debug, PartialEq)]
enum Deed {
    Import,
    Function,
    Statement,
    Branch,
    Reword,
    Cut,
    CutFunction,
    Move,
    Format,
    Commit,
}

struct Code {
    lines: Vec<String>,
    names: usize,
}

impl Code {
    fn new() -> Self {
        let mut code = Self { lines: Vec::new(), names: 0 };
        for deed in [Deed::Import, Deed::Import, Deed::Function, Deed::Function, Deed::Function] {
            code.change("base", deed, |length| length - 1);
        }
        code
    }

    fn text(&self) -> Vec<u8> {
        self.lines.iter().flat_map(|line| line.bytes().chain([b'\n'])).collect()
    }

    fn change(&mut self, who: &str, deed: Deed, pick: impl Fn(usize) -> usize) {
        self.names += 1;
        let (name, lines) = (format!("{who}_{}_", self.names), &mut self.lines);
        let starting = |starts: &[&str]| -> Vec<_> {
            (0..lines.len()).filter(|at| starts.iter().any(|start| lines[*at].starts_with(start))).collect()
        };
        let places = match deed {
            Deed::Import => [0].into_iter().chain(starting(&["use "]).iter().map(|at| at + 1)).collect(),
            Deed::Function => starting(&["#["]).iter().map(|at| at - 1).chain([lines.len()]).collect(),
            Deed::Statement | Deed::Branch => starting(&["    let ", "    if ", "    Ok("]),
            Deed::Reword => starting(&["    let ", "    if ", "fn "]),
            Deed::Cut => starting(&["    let ", "use "]),
            Deed::CutFunction | Deed::Move => starting(&["#["]),
            Deed::Format | Deed::Commit => vec![0],
        };
        let Some(&at) = (!places.is_empty()).then(|| &places[pick(places.len())]) else { return };
        let end = |is_last: fn(&String) -> bool| at + lines[at..].iter().position(is_last).unwrap() + 1;
        let statement = |name: &str| format!("    let {name} = call(alpha, beta);");
        let branch = |name: &str| format!("    if {name} {{\n        return Ok(());\n    }}");
        let (old, new) = match deed {
            Deed::Import => (at..at, format!("use lib::{name};")),
            Deed::Function => {
                let body = [statement(&format!("{name}a")), branch(&format!("{name}b"))].join("\n");
                (at..at, format!("\n#[inline]\nfn {name}() {{\n{body}\n    Ok(())\n}}"))
            }
            Deed::Statement => (at..at, statement(&name)),
            Deed::Branch => (at..at, branch(&name)),
            Deed::Reword => (at..at + 1, lines[at].replace(names_in(lines[at].as_bytes())[0], &name)),
            Deed::Cut => (at..end(|line| line.ends_with(';')), String::new()),
            Deed::CutFunction => (at - 1..end(|line| line == "}"), String::new()),
            Deed::Move => {
                let end = end(|line| line == "}");
                return lines[at - 1..].rotate_left(end - at + 1);
            }
            Deed::Format => {
                let imports = lines.iter().take_while(|line| line.starts_with("use ")).count();
                lines[..imports].sort();
                let (narrow, wide) = ("call(\n        alpha,\n        beta,\n    )", "call(alpha, beta)");
                let (from, to) = if pick(2) == 0 { (narrow, wide) } else { (wide, narrow) };
                (0..lines.len(), lines.join("\n").replacen(from, to, 2))
            }
            Deed::Commit => return,
        };
        lines.splice(old, new.lines().map(str::to_owned));
    }
}

fn names_in(text: &[u8]) -> Vec<&str> {
    let words = text.to_str().unwrap().split(|it: char| !it.is_alphanumeric() && it != '_');
    words.filter(|word| word.contains('_')).collect()
}

fn names(text: &[u8]) -> BTreeSet<String> {
    names_in(text).into_iter().map(str::to_owned).collect()
}

#[track_caller]
fn assert_is_code(text: &[u8]) {
    let shown = text.as_bstr().to_string();
    assert_eq!(names_in(text).len(), names(text).len(), "a name comes twice:\n{shown}");
    let mut depth = 0;
    for line in text.lines().filter(|line| !line.is_empty()) {
        depth += align::opened_by(line).min(0);
        assert_eq!(align::indentation(line).map(usize::cast_signed), Some(depth * 4), "a line is astray:\n{shown}");
        depth += align::opened_by(line).max(0);
    }
    assert_eq!(depth, 0, "a bracket is left open:\n{shown}");
}

type Moves = Vec<(&'static str, Deed, Index)>;

/// Plays seeded games, and returns how many of the attempts in all of them succeeded, in percent.
fn percent_done(cases: u32, play: impl Fn(Moves) -> Vec<bool>) -> usize {
    use Deed::*;
    let deeds =
        vec![Import, Function, Statement, Branch, Reword, Cut, CutFunction, Move, Format, Commit, Commit, Commit];
    let who = select(vec!["ant", "ant", "bee", "bee", "cat", "cat", PERSON]);
    let cases = std::env::var("PROPTEST_CASES").map_or(cases, |given| given.parse().unwrap());
    let config = ProptestConfig { cases, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default() };
    let attempts = std::cell::RefCell::new(Vec::new());
    let games = prop::collection::vec((who, select(deeds), any::<Index>()), 2..14);
    let outcome = TestRunner::new(config).run(&games, |moves| {
        attempts.borrow_mut().extend(play(moves));
        Ok(())
    });
    outcome.unwrap_or_else(|failure| panic!("{failure}"));
    let attempts = attempts.into_inner();
    100 * attempts.iter().filter(|is_done| **is_done).count() / attempts.len()
}

/// Who put each name into the file, and who took it out.
#[derive(Default)]
struct Ledger {
    adders: BTreeMap<String, &'static str>,
    removers: BTreeMap<String, &'static str>,
}

impl Ledger {
    fn note(&mut self, who: &'static str, before: &[u8], after: &[u8]) {
        let (before, after) = (names(before), names(after));
        self.adders.extend((&after - &before).into_iter().map(|name| (name, who)));
        self.removers.extend((&before - &after).into_iter().map(|name| (name, who)));
    }

    fn by(list: &BTreeMap<String, &str>, who: &str) -> BTreeSet<String> {
        list.iter().filter(|(_, by)| **by == who).map(|(name, _)| name.clone()).collect()
    }
}

#[test]
fn a_share_is_code_with_all_of_its_authors_changes_and_nobody_elses() {
    let percent = percent_done(2000, |moves| {
        let (mut code, mut ledger, mut attempts) = (Code::new(), Ledger::default(), Vec::new());
        let (mut lines, mut head) = (Lines::unchanged(&code.text()), code.text());
        for (who, deed, place) in moves {
            let before = code.text();
            code.change(who, deed, |length| place.index(length));
            ledger.note(who, &before, &code.text());
            let manner = if deed == Deed::Format && who != PERSON { Manner::Generated } else { Manner::Written };
            change(&mut lines, who, manner, &code.text());
            for agent in AGENTS.into_iter().filter(|agent| lines.authors().iter().any(|it| it == agent)) {
                let share = share_of(&lines, agent);
                attempts.push(share.is_ok());
                let Ok(share) = share else { continue };
                assert_is_code(&share);
                let (old, new, on_disk) = (names(&head), names(&share), names(&code.text()));
                let [added, removed] = [&ledger.adders, &ledger.removers].map(|list| Ledger::by(list, agent));
                assert!((&new - &old).is_subset(&added) && (&old - &new).is_subset(&removed), "{agent} takes others'");
                assert!((&added & &on_disk).is_subset(&new) && removed.is_disjoint(&new), "{agent} lacks its own");
            }
            if let (Deed::Commit, Ok(share)) = (deed, share_of(&lines, who)) {
                commit(&mut lines, who, &share);
                assert!(!lines.authors().iter().any(|it| it == who), "{who} has work left");
                head = share;
            }
        }
        attempts
    });
    assert!(percent >= 70, "only {percent}% of the shares stood alone");
}

#[test]
fn an_undo_is_code_without_one_authors_changes_and_with_everyone_elses() {
    let percent = percent_done(2000, |moves| {
        let (mut code, mut ledger, mut versions) = (Code::new(), Ledger::default(), Vec::new());
        let base = code.text();
        for (who, deed, place) in moves {
            let before = code.text();
            code.change(who, deed, |length| place.index(length));
            ledger.note(who, &before, &code.text());
            versions.pop_if(|(_, goes)| *goes == (who == "ant"));
            versions.push((code.text(), who == "ant"));
        }
        if versions.iter().all(|(_, goes)| !goes) {
            return Vec::new();
        }
        let TakenBack::Whole(undone) = take_back(&base, versions).unwrap() else { return vec![false] };
        assert_is_code(&undone);
        let (before, after) = (names(&code.text()), names(&undone));
        let [added, removed] = [&ledger.adders, &ledger.removers].map(|list| Ledger::by(list, "ant"));
        assert!((&before - &after).is_subset(&added) && (&after - &before).is_subset(&removed), "others' work changed");
        // A line stays out if its author has since taken out the whole block.
        assert!(added.is_disjoint(&after) && (&removed & &names(&base)).is_subset(&after), "some of ant's work stays");
        vec![true]
    });
    assert!(percent >= 60, "only {percent}% of the undos had no conflict");
}
