use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use super::*;

/// A bar ends a line.
fn text(short: &str) -> Vec<u8> {
    short.replace('|', "\n").into_bytes()
}

fn short(text: &[u8]) -> String {
    text.to_str_lossy().replace('\n', "|")
}

fn merged(base: &str, ours: &str, theirs: &str) -> Option<String> {
    merge(&text(base), &text(ours), &text(theirs)).unwrap().map(|it| short(&it))
}

fn after(base: &str, changes: &[(&str, Manner, &str)]) -> Lines<String> {
    let mut lines = Lines::unchanged(&text(base));
    for &(name, manner, new) in changes {
        change(&mut lines, name, manner, &text(new));
    }
    lines
}

fn written(base: &str, changes: &[(&str, &str)]) -> Lines<String> {
    after(base, &changes.iter().map(|&(name, new)| (name, Manner::Written, new)).collect::<Vec<_>>())
}

fn share(lines: &Lines<String>, name: &str) -> String {
    share_of(lines, name).map_or_else(|blockers| format!("after {blockers}"), |text| short(&text))
}

fn shares(base: &str, changes: &[(&str, &str)]) -> [String; 2] {
    ["ant", "bee"].map(|name| share(&written(base, changes), name))
}

#[test]
fn edits_that_touch_or_add_at_the_same_place_are_separate() {
    assert_eq!(shares("a|b|", &[("ant", "x|b|"), ("bee", "x|y|")]), ["x|b|", "a|y|"]);
    assert_eq!(shares("a|", &[("ant", "a|x|"), ("bee", "a|y|x|")]), ["a|x|", "a|y|"]);
    assert_eq!(shares("a|b|", &[("ant", "a|x|"), ("bee", "a|y|x|")]), ["a|x|", "a|y|b|"]);
    assert_eq!(shares("a", &[("ant", "a|x"), ("bee", "a|x|y")]), ["a|x", "a|y"]);
    assert_eq!(shares("a|b|c|", &[("ant", "x|b|z|"), ("bee", "x|y|z|")]), ["x|b|z|", "a|y|c|"]);
}

#[test]
fn what_is_appended_follows_a_removed_ending_unless_it_is_indented() {
    assert_eq!(shares("a|b|", &[("ant", "a|"), ("bee", "a|y|")]), ["a|", "a|b|y|"]);
    assert_eq!(shares("f:| a|g|", &[("ant", "f:| a|"), ("bee", "f:| a| y|")]), ["f:| a|", "f:| a| y|g|"]);
}

#[test]
fn blocks_that_end_alike_are_kept_whole() {
    let both = shares("top|", &[("ant", "top|f {|x|}||"), ("bee", "top|f {|x|}||g {|x|}||")]);
    assert_eq!(both, ["top|f {|x|}||", "top|g {|x|}||"]);
    let both = shares("top|", &[("ant", "top|#|f|}|"), ("bee", "top|#|g|}|#|f|}|")]);
    assert_eq!(both, ["top|#|f|}|", "top|#|g|}|"]);
}

#[test]
fn an_edit_needs_those_that_it_changed_spans_or_is_inside() {
    for (base, by_ant, by_bee) in [
        ("a|", "x|", "y|"),
        ("a|", "a|x|z|", "a|x|y|z|"),
        ("a|", "a|x|z|", "a|x|"),
        ("a|", "a|f:| x|", "a|f:| x|| y|"),
        ("", "x|", "x|y|"),
        ("a|b|c|", "a|c|", "x|y|"),
        ("top|f {|b|}|", "top|f {|}|", "top|"),
        ("top|f {|if a {|}|}|", "top|f {|if b {|}|}|", "top|"),
        ("a|b|c|d|", "a|d|", "a|c|d|"),
    ] {
        assert_eq!(shares(base, &[("ant", by_ant), ("bee", by_bee)]), [by_ant, "after ant"], "{by_bee}");
    }
    assert_eq!(share(&written("a|", &[(PERSON, "x|"), ("bee", "y|")]), "bee"), "after nobody");
}

#[test]
fn a_changed_heading_a_later_wrapping_and_a_removal_beside_block_nothing() {
    assert_eq!(shares("f:| x|", &[("ant", "g:| x|"), ("bee", "g:| y| x|")]), ["g:| x|", "f:| y| x|"]);
    assert_eq!(shares("a|", &[("bee", "a|y|"), ("ant", "a|x|y|z|")]), ["a|x|z|", "a|y|"]);
    for (beside, own) in [("x|c|", "x|b|c|"), ("a|x|", "a|b|x|")] {
        assert_eq!(shares("a|b|c|", &[("ant", "a|c|"), ("bee", beside)]), ["a|c|", own]);
    }
}

#[test]
fn a_line_that_a_person_removed_or_reworded_blocks_its_edit() {
    for persons in ["a|x|", "a|x|reworded|"] {
        assert_eq!(share(&written("a|", &[("ant", "a|x|key|"), (PERSON, persons)]), "ant"), "after nobody");
    }
    assert_eq!(share(&written("a|", &[("ant", "a|x|key|"), ("ant", "a|x|")]), "ant"), "a|x|");
}

#[test]
fn an_edit_is_gone_once_the_text_is_back() {
    assert_eq!(written("a|", &[("ant", "x|"), ("bee", "y|"), ("bee", "x|")]).authors(), ["ant"]);
    assert_eq!(written("a|b|c|", &[("ant", "x|b|c|"), ("bee", "a|b|y|")]).authors(), ["bee"]);
    assert_eq!(written("a|f {|}|", &[("ant", "a|f {|x|}|"), ("bee", "a|")]).authors(), ["bee"]);
    // Half of a wrapping is no edit of its own.
    assert_eq!(shares("a|b|", &[("ant", "if {|a|b|}|"), ("bee", "if {|a|}|b|")])[0], "if {|a|b|}|");
}

#[test]
fn layout_leaves_lines_with_their_authors() {
    let first = ("ant", Manner::Written, "a|f('x',y)|b|");
    for (manner, formatted, own) in [
        (Manner::Generated, "a|f('x', y)|B|", "a|f('x', y)|b|"),
        (Manner::Generated, "a|(f(| 'x',| y,|))|b|", "a|(f(| 'x',| y,|))|b|"),
        (Manner::Written, "a|f(\"x\", y);|b|", "a|f(\"x\", y);|b|"),
        (Manner::Written, "a\r|f('x',y)\r|b\r|", "after nobody"),
    ] {
        assert_eq!(share(&after("a|b|", &[first, (PERSON, manner, formatted)]), "ant"), own);
    }
    assert_eq!(shares("a|", &[("ant", "x|a|"), ("bee", " x| a|")]), [" x|a|", " a|"]);
}

#[test]
fn a_comma_or_an_indent_goes_with_the_line_that_needs_it() {
    assert_eq!(shares("{|a|}|", &[("ant", "{|a,|b|}|"), ("bee", "{|a,|b,|c|}|")]), ["{|a,|b|}|", "after ant"]);
    assert_eq!(shares("a|", &[("ant", "a|x|"), ("bee", "a|if y:| x|")]), ["a|x|", "after ant"]);
}

#[test]
fn moved_and_returning_lines_keep_their_authors() {
    let lines = written("a|b|c|d|", &[("ant", "x|a|b|c|"), ("bee", "a|b|c|x|")]);
    assert_eq!(lines.authors(), ["ant"]);
    let popped = |stashed: Lines<String>, base: &str, new: &str| {
        let (mut lines, by) = (Lines::unchanged(&text(base)), &PERSON.to_owned());
        lines.change(&Change { text: &text(new), by, manner: Manner::Returned, known: &stashed.runs() }).unwrap();
        ["ant", "bee", PERSON].map(|name| share(&lines, name))
    };
    assert_eq!(popped(lines, "n|a|b|c|d|", "n|y|a|b|c|x|"), ["n|a|b|c|x|", "n|a|b|c|d|", "n|y|a|b|c|d|"]);
    let side_by_side = written("a|b|", &[("ant", "x|b|"), ("bee", "x|y|")]);
    assert_eq!(popped(side_by_side, "n|a|b|", "n|x|y|"), ["n|x|b|", "n|a|y|", "n|a|b|"]);
    let entangled = written("a|b|", &[("ant", "x|b|"), ("bee", "y|b|")]);
    assert_eq!(popped(entangled, "n|a|b|", "n|y|b|"), ["n|a|b|"; 3]);
}

#[test]
fn a_commit_that_is_taken_back_is_nobodys_and_edits_of_it_need_it() {
    for (by_ant, own) in [("a|p|q|b|x|", "a|b|x|"), ("a|p|x|q|b|", "after nobody"), ("a|x|q|b|", "after nobody")] {
        let mut lines = written("a|p|q|b|", &[("ant", by_ant)]);
        commit(&mut lines, PERSON, &text("a|b|"));
        assert_eq!([share(&lines, "ant"), share(&lines, PERSON)], [own, "a|p|q|b|"]);
    }
}

#[test]
fn a_line_that_was_committed_in_another_form_is_not_committed_again() {
    let mut lines = written("a|b|", &[("ant", "a|x=1|b|")]);
    commit(&mut lines, "ant", &text("a|x = 1|b|"));
    assert_eq!(share(&lines, "ant"), "after nobody");
}

#[test]
fn a_staged_version_gains_a_committed_share() {
    let lines = written("a|b|", &[("ant", "x|b|"), ("bee", "x|y|"), ("ant", "x|y|z|")]);
    assert_eq!(lines.with_share(&text("old|x|b|"), &|by| by == "bee").unwrap(), text("old|x|y|"));
}

#[test]
fn an_import_that_a_colleague_wrote_first_is_missed_and_can_be_borrowed() {
    let (ant, bee) = ("import os|import re|import abc|from m import a, b|x|re.ant(abc, b)|y|", "bee".to_owned());
    let mut lines =
        written("import os|from m import a|x|y|", &[("ant", ant), ("bee", &format!("{ant}re.bee(b, os)|"))]);
    let missing =
        |lines: &Lines<String>| lines.missing_imports(&|by| by == "bee").into_iter().map(|it| it.0).collect::<Vec<_>>();
    assert_eq!(missing(&lines), [2, 4]);
    assert_eq!([0, 1, 99].map(|number| lines.borrow_line(number, &bee)), [None, None, None]);
    assert_eq!(lines.borrow_line(2, &bee).as_deref(), Some("ant"));
    assert_eq!(
        (missing(&lines), share(&lines, "bee")),
        (vec![4], "import os|from m import a|import re|x|y|re.bee(b, os)|".into())
    );

    let mut lines = written("use a::b;|x|", &[("ant", "use a::{b, c};|x|"), ("bee", "use a::{b, c};|x|c();|")]);
    lines.borrow_line(1, &bee);
    assert_eq!(share(&lines, "bee"), "use a::{b, c};|x|c();|");
}

#[test]
fn an_undo_follows_its_lines_and_marks_what_a_later_edit_needs() {
    let undone = |base: &str, own: &str, later: &str| match take_back(
        &text(base),
        vec![(text(own), true), (text(later), false)],
    )
    .unwrap()
    {
        TakenBack::Whole(text) => short(&text),
        TakenBack::InPart(text) => format!("in part: {}", short(&text)),
    };
    assert_eq!(undone("a|b|c|", "x|a|b|c|", "a|b|c|x|"), "a|b|c|");
    assert_eq!(undone("a|b|c|", "a|c|", "a|y|c|"), "a|y|b|c|");
    assert_eq!(undone("a|b|", "f(x,y)|b|", "f(x, y);|B|"), "a|B|");
    assert_eq!(undone("a|b|c|", "x|b|z|", "y|b|z|"), "in part: <<<<<<< now|y|=======|a|>>>>>>> undone|b|c|");
}

#[test]
fn an_undo_of_an_overwrite_brings_back_what_that_took_out() {
    let versions = [("x|b|c|", true), ("x|b|y|", false), ("x|b|c|", true)].map(|(it, goes)| (text(it), goes));
    assert_eq!(take_back(&text("a|b|c|"), versions.into()).unwrap(), TakenBack::Whole(text("a|b|y|")));
}

#[test]
fn a_merge_keeps_edits_that_touch_or_add_at_one_place_and_none_that_overlap() {
    assert_eq!(merged("a|b|c|", "A|b|c|", "a|B|c|").as_deref(), Some("A|B|c|"));
    assert_eq!(merged("a|b|", "a|x|b|", "a|y|b|").as_deref(), Some("a|x|y|b|"));
    assert_eq!(merged("a|b|", "a|c|", "a|c|").as_deref(), Some("a|c|"));
    assert_eq!(merged("a", "a|x", "a|y").as_deref(), Some("a|x|y"));
    assert_eq!(merged("a|b|c|", "a|x|c|", "a|y|c|"), None);
    assert_eq!(merged("a|b|c|", "a|b|x|c|", "a|"), None);
}

#[test]
fn a_merge_keeps_a_new_line_in_its_block_and_has_it_once() {
    assert_eq!(merged("f| a|", "f| a||g| b|", "f| a| c|").as_deref(), Some("f| a| c||g| b|"));
    assert_eq!(merged("f| a|", "F| A|", "f| a| c|").as_deref(), Some("F| A| c|"));
    assert_eq!(merged("f| a|g| b|", "f| a|", "f| a|g| b| c|"), None);
    assert_eq!(merged("f| a|", "f| A|g| b|", "f| a| c|"), None);
    assert_eq!(merged("a|", "a|x|y|", "a|x|").as_deref(), Some("a|x|y|"));
    assert_eq!(merged("a|", "a|y|", "a|x|y|").as_deref(), Some("a|x|y|"));
    assert_eq!(merged("f| a|", "f| a|g| b| c|", "f| a| c|").as_deref(), Some("f| a| c|g| b| c|"));
    assert_eq!(merged("a||f|", "a||@|f|", "a||g| b||f|").as_deref(), Some("a||g| b||@|f|"));
    assert_eq!(merged("a|", "a|#|f|", "a|#|g|").as_deref(), Some("a|#|f|#|g|"));
}

#[test]
fn lines_of_format_2_keep_their_authors_and_what_blocks_them() {
    let opened = |spans: &str, rewritten: &str, base, on_disk| {
        let json = format!(r#"{{"authors": ["ant", "bee"], "spans": {spans}, "rewritten": [{rewritten}]}}"#);
        let stored: StoredLines<String> = serde_json::from_str(&json).unwrap();
        let lines = stored.with_text(&text(base), &text(on_disk)).unwrap();
        assert_eq!([short(&lines.share(&|_| false)), short(&lines.share(&|_| true))], [base, on_disk]);
        ["ant", "bee"].map(|name| share(&lines, name))
    };
    assert_eq!(opened("[[1,0,1,0],[1,1,0,1],[1,0,2,0],[1,2,0,2]]", "", "a|b", "x|y"), ["x|b", "a|y"]);
    assert_eq!(opened("[[1,0,1,0],[1,1,2,1],[1,2,0,2]]", "[120,10]", "a|", "y|"), ["x|", "after ant"]);
    assert_eq!(opened("[[1,0,0,0],[1,1,0,1],[1,2,0,2],[1,1,0,1]]", "", "a|", "a|x|y|z|"), ["a|x|z|", "after ant"]);
    assert_eq!(opened("[[1,1,0,1],[1,2,0,2]]", "", "", "x|y"), ["x|", "after ant"]);
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 2000, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn any_change_and_any_new_base_leave_both_versions_whole(
        versions in prop::collection::vec(("[ab ,{}\r\n\n]{0,14}", 0..3usize, 0..5usize), 1..8),
    ) {
        let mut lines = Lines::unchanged(b"");
        for (text, who, how) in versions {
            let name = ["ant", "bee", PERSON][who];
            if let Some(manner) = [Manner::Written, Manner::Generated, Manner::Returned, Manner::Literal].get(how) {
                change(&mut lines, name, *manner, text.as_bytes());
            } else {
                commit(&mut lines, name, text.as_bytes());
                prop_assert_eq!(lines.share(&|_| false), text.as_bytes());
            }
        }
    }
}
