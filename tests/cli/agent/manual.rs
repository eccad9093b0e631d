//! The examples of the pages on commands and the policy are real.

use crate::manual::{block, replay};
use crate::sandbox::Sandbox;

#[test]
fn the_denial_is_what_guard_prints() {
    replay(&Sandbox::new(), "docs/commands.md");
}

#[test]
fn the_policies_keep_agents_off_main() {
    for page in ["docs/commands.md", "docs/policy.md"] {
        let sandbox = Sandbox::new();
        sandbox.write("guard.toml", block(page, "toml"));
        sandbox.sorts("--agent bot", "protected-branch", &["git commit -m x"], &["git switch -c x && git commit -m x"]);
    }
}
