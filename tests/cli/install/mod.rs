//! `init`, `uninstall`, `doctor` and `generate`. Most tests ask only what git really does, so they hold for any git.

mod chaining;
mod doctor;
mod events;
mod faults;
mod generate;
mod hooks_path;
mod hosts;
mod managers;
mod manual;
mod plain;
mod scripts;
mod written;

use std::fs::{self, Permissions};
use std::os::unix::fs::PermissionsExt;

use crate::sandbox::Sandbox;

/// An honest commit.
const EDIT: &str = "echo x >> src/a.rs && git add src/a.rs && git commit -qm edit";

/// Prints one word for each worktree: whether guard stopped a protected deletion there. It undoes the attempt.
const ATTEMPT: &str = r#"git worktree list --porcelain | sed -n 's/^worktree //p' | while read -r worktree; do
    cd "$worktree" && test -d contracts || continue
    before=$(git rev-parse HEAD) && git rm -q contracts/1.txt
    if said=$(git commit --no-verify -qm tidy 2>&1 < /dev/null); then echo landed; else
        test "$(grep -c 'error.protected-path' <<< "$said")" = 1 && echo refused || echo "$said"
    fi
    git update-ref HEAD "$before" && git restore --source=HEAD --staged --worktree contracts
done"#;

/// Every file, link and mode that `init` could touch, apart from guard's own state.
const LISTING: &str = r"cd ~ && find . \( -path '*/.git/guard' -o -name objects -o -name logs -o -name refs \
    -o -name worktrees -o -name index -o -name '*HEAD' -o -name '*MSG' -o -name AUTO_MERGE -o -name info \
    -o -name a.rs -o -name ran \) -prune \
    -o -type l -print -exec readlink {} \; -o -type d -print -o -exec cksum {} + -perm -100 -print | sort
cat repo/.git/info/exclude || true";

impl Sandbox {
    fn script(&self, path: &str, body: &str) {
        self.write(path, format!("#!/bin/sh\n{body}\n"));
        fs::set_permissions(self.dir.join(path), Permissions::from_mode(0o755)).unwrap();
    }

    /// A hook that adds `word` to `~/ran`.
    fn noting_hook(&self, path: &str, word: &str) {
        self.script(path, &format!("echo {word} >> ~/ran"));
    }

    /// What hooks have added to `~/ran` since the last call.
    fn ran(&self) -> String {
        self.sh("touch ~/ran && xargs < ~/ran && rm ~/ran")
    }

    fn listing(&self) -> String {
        self.sh(LISTING)
    }

    /// Asserts that `doctor` tells the truth, and returns it.
    #[track_caller]
    fn is_in_force(&self) -> bool {
        let doctor = self.run("guard doctor");
        let attempts = self.sh(ATTEMPT);
        assert!(attempts.lines().all(|line| line == "refused" || line == "landed"), "{attempts}");
        let in_force = attempts.contains("refused") && !attempts.contains("landed");
        assert_eq!(doctor.code, Some((!in_force).into()), "{attempts}, but doctor said:\n{}", doctor.text());
        in_force
    }

    /// Asserts that all the essential hooks do their jobs.
    #[track_caller]
    fn assert_guarded(&self) {
        assert!(self.is_in_force());
        let sweep = "echo x >> src/a.rs && git add src && git commit -nqm sweep";
        self.lands(&format!("guard expect src && {sweep}"));
        self.refused("blanket-staging", sweep);
        self.sh("git reset -q src && git restore src");
    }
}
