//! The gate as verdicts pile up, and what it costs a commit that needs no review.

use crate::measure::{Cost, in_turn, once, row};
use crate::repository::{Repository, file};

const RECORD: &str = "guard review record --stage commit --verdict pass --model gpt-5";

/// A staged edit that has been passed, among this many verdicts: one for each subject, and five subjects to a task.
fn with_verdicts(count: usize) -> Repository {
    let repository = Repository::checked_out(1000);
    repository.sh(&format!("echo edit >> {0} && git add {0}", file(1)));
    repository.sh(&format!(
        "for n in $(seq 2 {count}); do {RECORD} --reviewer r$n --task t$((n / 5)) --subject $(printf %032d $n $n); done
        {RECORD} --reviewer one --task t1 --subject $(guard review subject)"
    ));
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
