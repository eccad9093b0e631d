//! Guard is killed, or cannot write, in the middle of each command that changes something.

mod history;
mod kills;
mod trials;
mod writes;

use crate::sandbox::Sandbox;

/// Someone's staged and unstaged work, their claim, snapshot and verdict, and a hook of their own.
const BYSTANDER: &str = r#"
mkdir -p $HOOKS; printf '#!/bin/sh\necho own hook ran >&2\n' > $HOOKS/pre-commit; chmod +x $HOOKS/pre-commit
mkdir .claude; echo '{"model": "own"}' > .claude/settings.json
guard init --host claude
echo staged >> src/c.rs; git add src/c.rs; echo unstaged >> src/c.rs
guard --agent bystander claim src/c.rs
guard snapshot > ~/first-snapshot
guard review record --subject $(guard review subject README.md) --task t --stage s --reviewer first --verdict fail --model o3"#;

/// Nothing of the bystander's is lost, all state can be read, and git finds nothing wrong or in its way. A lock in a
/// temporary directory that is never used again is in nobody's.
const ALL_IS_WELL: &str = r#"
test "$(git show :src/c.rs | tail -n 1) $(tail -n 1 src/c.rs)" = 'staged unstaged'
guard status | grep bystander
guard snapshot --list --format json | grep $(cat ~/first-snapshot)
guard review check --task t --stage s --author-model human README.md 2>&1 | grep 'fail by first (o3) counts'
guard log
guard doctor
test -z "$(find .git -name '*.lock' ! -path '*/guard/scratch/*' ! -path '*/guard/commits/*')"
git fsck --strict --no-dangling"#;

/// A repository, as one kind of user has it.
#[derive(Clone, Copy, Debug)]
enum Setting {
    Plain,
    /// Installing has to edit git's configuration.
    SharedHooks,
    /// Every ref is behind one lock.
    Reftable,
}

fn inhabited(setting: Setting) -> Sandbox {
    let sandbox = Sandbox::new();
    let prepare = match setting {
        Setting::Plain => "HOOKS=.git/hooks",
        Setting::SharedHooks => "HOOKS=~/hooks; git config --global core.hooksPath $HOOKS",
        // Before git 2.46 this is the plain setting again.
        Setting::Reftable if !sandbox.run("git refs -h").text().contains("migrate") => "HOOKS=.git/hooks",
        Setting::Reftable => "HOOKS=.git/hooks; git refs migrate --ref-format=reftable",
    };
    sandbox.sh(&format!("rm -r .git/logs; {prepare}; {BYSTANDER}"));
    sandbox
}

/// Runs a script, and on failure shows the line that failed.
#[track_caller]
fn holds(sandbox: &Sandbox, script: &str, after: &str) {
    let outcome = sandbox.run(&format!("set -x; {script}"));
    assert_eq!(outcome.code, Some(0), "after {after}:\n{}", outcome.text());
}
