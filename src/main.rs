//! Stops the accidents of coding agents that share one git repository. `docs/architecture.md` has the map.

mod arguments;
mod call;
mod check;
mod checkout;
mod cli;
mod command_check;
mod commit;
mod commit_check;
mod edits;
mod git;
mod history;
mod hosts;
mod install;
mod land;
mod log;
mod model;
mod ownership;
mod platform;
mod policy;
mod review;
mod rules;
mod shell;
mod task;
mod tool_call;

fn main() -> std::process::ExitCode {
    cli::main()
}
