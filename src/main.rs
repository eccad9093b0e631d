//! Stops the accidents of coding agents that share one git repository. `docs/architecture.md` has the map.

mod agent;
mod check;
mod claims;
mod cli;
mod commit;
mod git;
mod input;
mod install;
mod intent;
mod log;
mod model;
mod policy;
mod process;
mod review;
mod run_result;
mod shell;
mod snapshot;
mod store;
mod supervise;
mod unstage;
mod verify;

fn main() -> std::process::ExitCode {
    cli::main()
}
