//! Runs commands in turn, so that the machine's mood falls on all alike, and keeps the medians.

use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

use wait4::Wait4;

#[derive(Clone, Copy)]
pub struct Cost {
    pub time: Duration,
    /// The peak resident size of the largest process, children included.
    pub bytes: u64,
}

impl Cost {
    /// Of this and then another.
    pub fn and(self, next: Self) -> Self {
        Self { time: self.time + next.time, bytes: self.bytes.max(next.bytes) }
    }
}

/// One run, with its output discarded. Another exit code means that the wrong thing was measured.
pub fn once(command: &mut Command, expected_code: i32) -> Cost {
    once_into(command, Stdio::null(), expected_code)
}

/// Like [`once`], and keeps the output.
pub fn once_into(command: &mut Command, output: Stdio, expected_code: i32) -> Cost {
    let started = Instant::now();
    let usage = command.stdout(output).stderr(Stdio::null()).spawn().unwrap().wait4().unwrap();
    let time = started.elapsed();
    assert_eq!(usage.status.code(), Some(expected_code), "{command:?}");
    Cost { time, bytes: usage.rusage.maxrss }
}

/// The median cost of each contender over `rounds` rounds, after one to warm up.
pub fn in_turn<const N: usize>(rounds: usize, mut contenders: [&mut dyn FnMut() -> Cost; N]) -> [Cost; N] {
    let rounds: Vec<_> = (0..=rounds).map(|_| contenders.each_mut().map(|run| run())).skip(1).collect();
    std::array::from_fn(|index| Cost {
        time: median(rounds.iter().map(|round| round[index].time).collect()),
        bytes: median(rounds.iter().map(|round| round[index].bytes).collect()),
    })
}

fn median<T: Ord + Copy>(mut values: Vec<T>) -> T {
    values.sort_unstable();
    values[values.len() / 2]
}

pub fn start_table(group: &str) {
    println!("\n### {group}\n\n| case | time | against | time | ratio | memory, both |\n|---|--:|---|--:|--:|--:|");
}

pub fn row(case: &str, cost: Cost, against: &str, baseline: Cost) {
    let milliseconds = |cost: Cost| cost.time.as_secs_f64() * 1000.0;
    let (own, other) = (milliseconds(cost), milliseconds(baseline));
    let (memory, other_memory) = (cost.bytes.div_ceil(1_000_000), baseline.bytes.div_ceil(1_000_000));
    println!(
        "| {case} | {own:.1} ms | {against} | {other:.1} ms | {:.2} | {memory} / {other_memory} MB |",
        own / other
    );
}

pub fn not_measured(reason: &str) {
    println!("| not measured | | {reason} | | | |");
}

/// Whether another tool is on `PATH`. Says so in the table if it is not.
pub fn is_installed(program: &str) -> bool {
    let found = which::which(program).is_ok();
    if !found {
        not_measured(&format!("{program} is not on `PATH`"));
    }
    found
}

/// Like [`is_installed`], for a compiled tool. The launchers in its Python and Node packages take longer than it does.
pub fn is_native(program: &str) -> bool {
    let is_launcher = which::which(program).is_ok_and(|path| std::fs::read(path).unwrap().starts_with(b"#!"));
    if is_launcher {
        not_measured(&format!("{program} on `PATH` is a launcher; put its own binary first"));
    }
    !is_launcher && is_installed(program)
}
