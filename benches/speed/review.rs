//! The gate as verdicts pile up, and what it costs a commit that needs no review.

use std::fs;

use crate::measure::{Cost, in_turn, once, row};
use crate::repository::{Repository, file};

/// A staged edit that has been passed, among this many verdicts.
fn with_verdicts(count: usize) -> Repository {
    let repository = Repository::checked_out(1000);
    let subject = repository.sh(&format!("echo edit >> {0} && git add {0} && guard review subject", file(1)));
    let verdict = "--task t1 --stage commit --reviewer one --verdict pass --model gpt-5";
    repository.sh(&format!("guard review record --subject {subject} {verdict}"));
    // The others are copies for other content, since recording each would take minutes.
    let ledger = |content: &str| repository.root.join(format!(".git/guard/reviews/{content}.json"));
    let recorded = fs::read_to_string(ledger(&subject[..32])).unwrap();
    for content in (1..count).map(|number| format!("{number:032x}")) {
        fs::write(ledger(&content), recorded.replace(&subject[..32], &content)).unwrap();
    }
    repository
}

fn guard(repository: &Repository, arguments: &str) -> Cost {
    once(&mut repository.command("guard", &arguments.split(' ').collect::<Vec<_>>()), 0)
}

pub fn run() {
    let (few, many) = (with_verdicts(10), with_verdicts(10_000));
    let gate = "review check --task t1 --stage commit --author-model human";
    let [slow, quick] = in_turn(101, [&mut || guard(&many, gate), &mut || guard(&few, gate)]);
    row("gate check, 10,000 verdicts", slow, "10 verdicts", quick);

    many.sh("printf '[review]\\npaths = [\"auth/\"]\\n' >> guard.toml && git commit -qm policy guard.toml");
    few.sh("echo >> guard.toml && git commit -qm policy guard.toml");
    let [gated, plain] = in_turn(101, [&mut || guard(&many, "check"), &mut || guard(&few, "check")]);
    row("check outside `review.paths`", gated, "no `[review]`", plain);
}
