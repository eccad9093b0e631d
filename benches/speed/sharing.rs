//! What it costs to follow the authors of lines, and to tell agents about each other.

use serde_json::json;

use crate::measure::{Cost, in_turn, once, row};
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
    grows("a `sed` over a colleague's new file", "lines", 1000, sed_over_a_new_file);
    grows("`guard status`", "shared files", 200, status_of_shared_files);
    grows("`guard commit --mine`", "interleaved lines", 2000, commit_of_interleaved_lines);
}

/// Times a case at one size and at ten times that.
fn grows(case: &str, unit: &str, size: usize, play: fn(usize) -> Cost) {
    let [large, small] = in_turn(3, [&mut || play(10 * size), &mut || play(size)]);
    row(&format!("{case}, {} {unit}", 10 * size), large, &format!("{size} {unit}"), small);
}

fn run_line(repository: &Repository, agent: &str, line: &str) -> Cost {
    repository.agent(agent).call("Bash", &json!({"command": line}), || drop(repository.sh(line)))
}

fn sed_over_a_new_file(lines: usize) -> Cost {
    let repository = Repository::checked_out(10);
    run_line(&repository, "ant", &format!("seq -f '%g,user,active' {lines} > users.csv"));
    run_line(&repository, "bee", "sed -i s/active/on/ users.csv")
}

fn status_of_shared_files(files: usize) -> Cost {
    let repository = Repository::checked_out(files);
    run_line(&repository, "ant", "sed -i s/value_3/ant/ package*/*/*");
    run_line(&repository, "bee", "sed -i s/value_9/bee/ package*/*/*");
    once(&mut repository.command("guard", &["status"]), 0)
}

fn commit_of_interleaved_lines(lines: usize) -> Cost {
    let repository = Repository::checked_out(10);
    repository.sh(&format!("seq {lines} > numbers && git add numbers && git commit -qm numbers"));
    run_line(&repository, "ant", "sed -i '1~2s/$/ ant/' numbers");
    run_line(&repository, "bee", "sed -i '2~2s/$/ bee/' numbers");
    once(&mut repository.command("guard", &["commit", "--agent", "bee", "--mine", "-m", "even"]), 0)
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
