//! A call against `git status`, where git's own file monitor serves both.

use crate::measure::{in_turn, not_measured, once, row};
use crate::repository::{Repository, file};

/// Stops the monitor, which would outlive the benchmark.
struct Monitored(Repository);

impl Drop for Monitored {
    fn drop(&mut self) {
        once(&mut self.0.command("git", &["fsmonitor--daemon", "stop"]), 0);
    }
}

pub fn run() {
    for files in [20_000, 100_000] {
        let repository = Repository::checked_out(files);
        if !repository.sh("git version --build-options").contains("fsmonitor--daemon") {
            return not_measured("the git on `PATH` has no file monitor");
        }
        repository
            .sh("git config core.fsmonitor true; git config core.untrackedCache true; git fsmonitor--daemon start");
        let Monitored(repository) = &Monitored(repository);
        repository.sh("git status; git status");
        let mut status = || once(&mut repository.command("git", &["status"]), 0);
        let [own, other] = in_turn(21, [&mut || repository.agent("bot").build(&file(1)), &mut status]);
        row(&format!("any other line, {},000 files, `core.fsmonitor`", files / 1000), own, "`git status`", other);
    }
}
