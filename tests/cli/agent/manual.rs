//! The examples of the pages on commands and the policy are real.

use crate::manual::{block, replay};
use crate::sandbox::Sandbox;

#[test]
fn the_denial_is_what_guard_prints() {
    replay(&Sandbox::new(), "docs/commands.md");
}

#[test]
fn the_policy_keeps_agents_off_main() {
    let sandbox = Sandbox::new();
    sandbox.write("guard.toml", block("docs/policy.md", "toml"));
    sandbox.sorts("--agent bot", "protected-branch", &["git commit -m x"], &["git switch -c x && git commit -m x"]);
}
