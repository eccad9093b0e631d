//! Times guard in turn with what it is compared to, and prints the ratios as Markdown tables.
//!
//! `cargo bench` runs every group, and `cargo bench -- check review` runs two.

#![expect(clippy::print_stdout, reason = "the tables are the result")]

mod agent;
mod calls;
mod check;
mod checkout;
mod history;
mod hooks;
mod landing;
mod measure;
mod monitor;
mod repository;
mod review;
mod sharing;
mod snapshot;
mod tasks;
mod worktrees;

const GROUPS: &[(&str, fn())] = &[
    ("check", check::run),
    ("hooks", hooks::run),
    ("agent", agent::run),
    ("history", history::run),
    ("strain", history::run_strained),
    ("monitor", monitor::run),
    ("sharing", sharing::run),
    ("snapshot", snapshot::run),
    ("tasks", tasks::run),
    ("checkout", checkout::run),
    ("landing", landing::run),
    ("review", review::run),
    ("worktrees", worktrees::run),
];

fn main() {
    let wanted: Vec<_> = std::env::args().skip(1).filter(|word| !word.starts_with('-')).collect();
    for name in &wanted {
        assert!(GROUPS.iter().any(|(group, _)| group == name), "no group is called {name}");
    }
    for (name, run) in GROUPS.iter().filter(|(name, _)| wanted.is_empty() || wanted.iter().any(|word| word == name)) {
        measure::start_table(name);
        run();
    }
}
