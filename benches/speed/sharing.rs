//! What it costs to follow the authors of lines, and to tell agents about each other.

use crate::measure::{Cost, in_turn, row};
use crate::repository::{Repository, file};

const AGENTS: u32 = 20;

#[derive(Clone, Copy, PartialEq)]
enum Notices {
    On,
    Off,
}

pub fn run() {
    many_edits();
    notices();
}

/// Makes this many edits of a long file, and returns what makes the next. Two agents take turns, each time at a new line.
fn after_edits(count: usize) -> impl FnMut() -> Cost {
    let repository = Repository::checked_out(1000);
    repository.sh("seq -f 'let value_%g = 0;' 0 9999 > long.rs && git add long.rs && git commit -qm long");
    let mut done = 0;
    let mut edit = move || {
        done += 1;
        let line = done * 7919 % 10_000;
        let agent = repository.agent(["ant", "bee"][done % 2]);
        agent.edit("long.rs", &format!("value_{line} = 0"), &format!("value_{line} = {done}"))
    };
    for _ in 0..count {
        edit();
    }
    edit
}

fn many_edits() {
    let [late, early] = in_turn(15, [&mut after_edits(1000), &mut after_edits(10)]);
    row("an edit of a 10,000-line file, after 1,000 edits", late, "after 10", early);
}

/// Returns what plays a round, in which every agent edits one more file, and gives the mean cost of a call.
fn crowd(notices: Notices) -> impl FnMut() -> Cost {
    let repository = Repository::checked_out(1000);
    let gives_notices = notices == Notices::On;
    repository.sh(&format!("printf '[agents]\\nnotices = {gives_notices}\\n' >> guard.toml && git commit -qam policy"));
    let mut round = 0;
    move || {
        round += 1;
        let mut longest = 0;
        let calls = (0..AGENTS).map(|number| {
            let name = format!("agent{number}");
            let agent = repository.agent(&name);
            let cost = agent.edit(&file(round), &format!("value_{} ", number * 3), &format!("{name} "));
            longest = longest.max(agent.told().lines().count());
            cost
        });
        let all = calls.reduce(Cost::and).unwrap();
        assert!(longest <= 3, "an agent was told {longest} lines");
        assert_eq!(longest > 0, gives_notices);
        Cost { time: all.time / AGENTS, ..all }
    }
}

fn notices() {
    let [on, off] = in_turn(11, [&mut crowd(Notices::On), &mut crowd(Notices::Off)]);
    row("an edit of a file that 20 agents share", on, "with notices off", off);
}
