use proptest::prelude::*;
use proptest::sample::Index;
use proptest::test_runner::RngSeed;

use super::*;

const AGENTS: [&str; 3] = ["ant", "bee", "cat"];

fn author(name: &str) -> Authors {
    let mut authors = if name == "nobody" { Authors::nobody() } else { Authors::default() };
    authors.agents.extend((name != "nobody").then(|| name.parse().unwrap()));
    authors
}

/// A bar ends a line.
fn text(short: &str) -> Vec<u8> {
    short.replace('|', "\n").into_bytes()
}

fn after(head: &str, edits: &[(&str, Manner, &str)]) -> Lines {
    let mut lines = Lines::unchanged(&text(head));
    for &(name, manner, new) in edits {
        lines.edit(&Edit { text: &text(new), by: &author(name), manner, known: &[] }).unwrap();
        assert_eq!((lines.share(&|_| false), lines.share(&|_| true)), (text(head), text(new)));
    }
    lines
}

fn written(head: &str, edits: &[(&str, &str)]) -> Lines {
    after(head, &edits.iter().map(|&(name, new)| (name, Manner::Written, new)).collect::<Vec<_>>())
}

/// The share, or whose lines block it.
fn share(lines: &Lines, name: &str) -> String {
    let is_taken = |by: &Authors| *by == author(name);
    match lines.blockers(&is_taken) {
        blockers if blockers.is_empty() => lines.share(&is_taken).to_str_lossy().replace('\n', "|"),
        blockers => format!("after {}", blockers.possessive(None)),
    }
}

fn shares(lines: &Lines) -> [String; 2] {
    ["ant", "bee"].map(|name| share(lines, name))
}

#[test]
fn changes_that_touch_or_are_added_at_the_same_place_are_separate() {
    assert_eq!(shares(&written("a|b|", &[("ant", "x|b|"), ("bee", "x|y|")])), ["x|b|", "a|y|"]);
    assert_eq!(shares(&written("a|", &[("ant", "a|x|"), ("bee", "a|y|x|")])), ["a|x|", "a|y|"]);
    assert_eq!(shares(&written("a|b|", &[("ant", "a|x|"), ("bee", "a|y|x|")])), ["a|x|", "a|y|b|"]);
    assert_eq!(shares(&written("a", &[("ant", "a|x"), ("bee", "a|x|y")])), ["a|x|", "a|y"]);
}

#[test]
fn blocks_that_end_alike_are_kept_whole() {
    let lines = written("top|", &[("ant", "top|f {|x|}||"), ("bee", "top|f {|x|}||g {|x|}||")]);
    assert_eq!(shares(&lines), ["top|f {|x|}||", "top|g {|x|}||"]);
    let lines = written("top|", &[("ant", "top|#|f|}|"), ("bee", "top|#|g|}|#|f|}|")]);
    assert_eq!(shares(&lines), ["top|#|f|}|", "top|#|g|}|"]);
}

#[test]
fn a_share_waits_for_the_lines_that_it_changed_or_is_inside() {
    assert_eq!(shares(&written("a|", &[("ant", "x|"), ("bee", "y|")])), ["x|", "after ant's"]);
    assert_eq!(shares(&written("a|", &[("ant", "a|x|z|"), ("bee", "a|x|y|z|")])), ["a|x|z|", "after ant's"]);
    assert_eq!(shares(&written("a|", &[("ant", "a|f:| x|"), ("bee", "a|f:| x|| y|")])), ["a|f:| x|", "after ant's"]);
    assert_eq!(shares(&written("", &[("ant", "x|"), ("bee", "x|y|")])), ["x|", "after ant's"]);
    assert_eq!(share(&written("a|", &[("nobody", "x|"), ("bee", "y|")]), "bee"), "after someone's");
}

#[test]
fn a_replacement_across_anothers_removal_waits_for_it() {
    assert_eq!(shares(&written("a|b|c|", &[("ant", "a|c|"), ("bee", "x|y|")])), ["a|c|", "after ant's"]);
    for (beside, own) in [("x|c|", "x|b|c|"), ("a|x|", "a|b|x|"), ("", "b|")] {
        assert_eq!(shares(&written("a|b|c|", &[("ant", "a|c|"), ("bee", beside)])), ["a|c|", own]);
    }
}

#[test]
fn a_changed_heading_and_a_later_wrapping_block_nothing() {
    assert_eq!(shares(&written("f:| x|", &[("ant", "g:| x|"), ("bee", "g:| y| x|")])), ["g:| x|", "f:| y| x|"]);
    assert_eq!(shares(&written("a|", &[("bee", "a|y|"), ("ant", "a|x|y|z|")])), ["a|x|z|", "a|y|"]);
}

#[test]
fn a_removed_line_is_remembered_only_under_another_agents_rewrite() {
    for remover in ["nobody", "ant", "bee"] {
        assert_eq!(share(&written("a|", &[("ant", "a|x|key|"), (remover, "a|x|")]), "ant"), "a|x|");
    }
    assert_eq!(share(&written("a|b|", &[("ant", "x|b|"), ("nobody", "y|b|")]), "ant"), "a|b|");
    let lines = written("a|", &[("ant", "x|"), ("bee", "y|"), ("bee", "x|")]);
    assert_eq!(lines.authors(), author("ant"));
}

#[test]
fn a_formatter_leaves_lines_with_their_authors() {
    let first = ("ant", Manner::Written, "a|f(x,y)|b|");
    for (formatted, own) in [("a|f(x, y)|B|", "a|f(x, y)|b|"), ("a|f(| x,| y,|)|b|", "a|f(| x,| y,|)|b|")] {
        assert_eq!(share(&after("a|b|", &[first, ("bee", Manner::Generated, formatted)]), "ant"), own);
    }
    assert_eq!(shares(&written("a|", &[("ant", "x|a|"), ("bee", " x| a|")])), [" x|a|", " a|"]);
}

#[test]
fn moved_and_returning_lines_keep_their_authors() {
    let mut lines = written("a|b|c|d|", &[("ant", "x|a|b|c|"), ("bee", "a|b|c|x|")]);
    assert_eq!(lines.authors(), author("ant"));
    let known = lines.runs();
    lines = Lines::unchanged(&text("new|a|b|c|d|"));
    let (text, by) = (&text("new|y|a|b|c|x|"), &author("nobody"));
    lines.edit(&Edit { text, by, manner: Manner::Returned, known: &known }).unwrap();
    assert_eq!([share(&lines, "ant"), share(&lines, "nobody")], ["new|a|b|c|x|", "new|y|a|b|c|d|"]);
}

#[test]
fn a_commit_that_is_taken_back_is_nobodys() {
    let mut lines = written("a|p|b|", &[("ant", "a|p|b|x|")]);
    lines.rebase(&text("a|b|"), &Authors::default()).unwrap();
    assert_eq!([share(&lines, "ant"), share(&lines, "nobody")], ["a|b|x|", "a|p|b|"]);
}

#[test]
fn a_staged_version_gains_a_committed_share() {
    let lines = written("a|b|", &[("ant", "x|b|"), ("bee", "x|y|"), ("ant", "x|y|z|")]);
    assert_eq!(lines.with_share(&text("old|x|b|"), &|by| *by == author("bee")).unwrap(), text("old|x|y|"));
}

type Deed = (usize, Index, usize, Vec<Option<&'static str>>);

/// Who, where, how many lines go, and which come. `None` is a line that says whose it is.
fn deeds(agents: usize) -> impl Strategy<Value = Vec<Deed>> {
    let line = prop_oneof![3 => Just(None), 1 => prop::sample::select(vec!["}", "", "  return"]).prop_map(Some)];
    prop::collection::vec((0..agents, any::<Index>(), 0..3usize, prop::collection::vec(line, 0..4)), 1..10)
}

const HEAD: &str = "one {|  return|}||two {|  body|}||three|four|";

fn played(deeds: &[Deed]) -> (Lines, Vec<u8>) {
    let (mut lines, mut on_disk) = (Lines::unchanged(&text(HEAD)), text(HEAD));
    for (number, (agent, at, removed, added)) in deeds.iter().enumerate() {
        let mut all: Vec<_> = on_disk.lines().map(|line| line.to_str_lossy().into_owned()).collect();
        let (name, start) = (AGENTS[*agent], at.index(all.len() + 1));
        let new = added.iter().enumerate().map(|(n, line)| line.map_or(format!("{name} {number} {n}"), str::to_owned));
        all.splice(start..all.len().min(start + removed), new);
        on_disk = all.iter().flat_map(|line| line.bytes().chain([b'\n'])).collect();
        lines.edit(&Edit { text: &on_disk, by: &author(name), manner: Manner::Written, known: &[] }).unwrap();
        lines = lines.stored().with_text(&text(HEAD), &on_disk).unwrap();
    }
    (lines, on_disk)
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn committing_every_share_gives_the_file_on_disk(deeds in deeds(3), order in Just(AGENTS).prop_shuffle()) {
        let (mut lines, on_disk) = played(&deeds);
        let mut head = text(HEAD);
        for _ in 0..AGENTS.len() {
            let left: Vec<_> = order.iter().map(|name| author(name)).filter(|it| !it.go_beyond(&lines.authors())).collect();
            // Shares that block each other go in together.
            let free = left.iter().find(|own| lines.blockers(&|by| by == *own).is_empty());
            head = lines.share(&|by| free.map_or(left.contains(by), |own| by == own));
            lines.rebase(&head, &Authors::default()).unwrap();
            lines = lines.stored().with_text(&head, &on_disk).unwrap();
        }
        prop_assert_eq!(head.as_bstr(), on_disk.as_bstr());
    }

    #[test]
    fn no_share_holds_anothers_line_or_lacks_one_of_its_own(deeds in deeds(3)) {
        let (lines, on_disk) = played(&deeds);
        for name in AGENTS {
            let share = lines.share(&|by| *by == author(name));
            let is_by = |line: &[u8], name: &str| line.starts_with(name.as_bytes());
            prop_assert!(!share.lines().any(|line| AGENTS.iter().any(|other| *other != name && is_by(line, other))));
            prop_assert!(on_disk.lines().filter(|line| is_by(line, name)).all(|own| share.lines().any(|it| it == own)));
        }
    }

    #[test]
    fn an_agent_that_works_alone_gets_the_whole_file(deeds in deeds(1)) {
        let ((lines, on_disk), is_own) = (played(&deeds), |by: &Authors| *by == author("ant"));
        prop_assert_eq!(lines.share(&is_own), on_disk);
        prop_assert!(lines.blockers(&is_own).is_empty());
    }

    #[test]
    fn any_edit_and_any_new_head_leave_both_versions_whole(
        versions in prop::collection::vec(("[ab ,\n]{0,14}", 0..4usize, 0..4usize), 1..8),
    ) {
        let (mut lines, mut head, mut on_disk) = (Lines::default(), Vec::new(), Vec::new());
        for (text, who, how) in versions {
            let (text, by, known) = (text.into_bytes(), author(AGENTS.get(who).unwrap_or(&"nobody")), lines.runs());
            if let Some(&manner) = [Manner::Written, Manner::Generated, Manner::Returned].get(how) {
                lines.edit(&Edit { text: &text, by: &by, manner, known: &known }).unwrap();
                on_disk = text;
            } else {
                lines.rebase(&text, &Authors::default()).unwrap();
                head = text;
            }
            lines = lines.stored().with_text(&head, &on_disk).unwrap();
            prop_assert_eq!((&lines.share(&|_| false), &lines.share(&|_| true)), (&head, &on_disk));
        }
    }
}

#[test]
fn an_import_that_a_colleague_wrote_first_is_missed_and_can_be_borrowed() {
    let ant = "import os|import re|import abc|from m import a, b|x|re.ant(abc, b)|y|";
    let mut lines =
        written("import os|from m import a|x|y|", &[("ant", ant), ("bee", &format!("{ant}re.bee(b, os)|"))]);
    let missing = |lines: &Lines| {
        lines.missing_imports(&|by| *by == author("bee")).into_iter().map(|it| it.0).collect::<Vec<_>>()
    };
    assert_eq!(missing(&lines), [2, 4]);
    assert_eq!([0, 1, 99].map(|number| lines.borrow_line(number, &author("bee"))), [None, None, None]);
    assert_eq!(lines.borrow_line(2, &author("bee")), Some(author("ant")));
    assert_eq!(
        (missing(&lines), share(&lines, "bee")),
        (vec![4], "import os|from m import a|import re|x|y|re.bee(b, os)|".into())
    );

    let mut lines = written("use a::b;|x|", &[("ant", "use a::{b, c};|x|"), ("bee", "use a::{b, c};|x|c();|")]);
    lines.borrow_line(1, &author("bee"));
    assert_eq!(share(&lines, "bee"), "use a::{b, c};|x|c();|");
}
