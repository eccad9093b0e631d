//! A full disk and a git directory that cannot be written.

use std::os::unix::process::CommandExt;

use super::trials::TRIALS;
use super::{ALL_IS_WELL, Setting, holds, inhabited};
use crate::sandbox::Sandbox;

const NOBODY: u32 = 65534;

#[test]
fn a_write_that_fails_is_said_and_can_be_made_good() {
    for setting in [Setting::Plain, Setting::SharedHooks] {
        let sandbox = inhabited(setting);
        for trial in &TRIALS {
            // With the signal ignored, a write past this many KiB fails as on a full disk.
            for limit in [0, 1, 3] {
                let name = format!("N=limit{limit}");
                sandbox.sh(&format!("{name}; {}", trial.before));
                let outcome = sandbox.run(&format!("{name}; trap '' XFSZ; ulimit -f {limit}; {}", trial.command));
                let after = format!("`{}` under ulimit -f {limit} said {}", trial.command, outcome.text());
                let rest = if outcome.code == Some(0) { trial.finally.to_owned() } else { trial.again() };
                assert!(outcome.code == Some(0) && limit > 0 || outcome.stderr.contains("guard: "), "{after}");
                holds(&sandbox, &format!("{name}; {}\n{rest}", trial.meanwhile), &after);
            }
        }
        holds(&sandbox, ALL_IS_WELL, "failing writes");
    }
}

#[test]
#[cfg(target_os = "linux")]
fn an_answer_that_cannot_be_written_is_no_success() {
    let sandbox = inhabited(Setting::Plain);
    for trial in &TRIALS {
        sandbox.exits(2, &format!("N=full; {}\n{} --format json > /dev/full", trial.before, trial.command));
        holds(&sandbox, &format!("N=full; {}\n{}", trial.meanwhile, trial.again()), trial.command);
    }
    holds(&sandbox, ALL_IS_WELL, "unwritable answers");
}

/// The exit code and standard error of a script, run by a user whom modes bind.
fn as_ordinary_user(sandbox: &Sandbox, script: &str) -> (Option<i32>, String) {
    let mut bash = sandbox.command("bash");
    if rustix::process::geteuid().is_root() {
        // The build directory may be out of that user's reach.
        sandbox.sh("cd ~/bin; if [ -L guard ]; then cp guard copy; mv copy guard; fi");
        sandbox.sh(&format!("chown -Rh {NOBODY} ~"));
        bash.uid(NOBODY).gid(NOBODY);
    }
    let output = bash.args(["-ec", script]).output().unwrap();
    (output.status.code(), String::from_utf8_lossy(&output.stderr).into_owned())
}

#[test]
fn a_read_only_git_directory_stops_what_writes_and_nothing_else() {
    let sandbox = inhabited(Setting::Plain);
    let succeeds = |script: &str| {
        let (code, said) = as_ordinary_user(&sandbox, &format!("set -x; N=read-only; {script}"));
        assert_eq!(code, Some(0), "{said}");
    };
    for trial in &TRIALS {
        succeeds(&format!("{}\nchmod -R a-w .git", trial.before));
        let (code, said) = as_ordinary_user(&sandbox, &format!("N=read-only; {}", trial.command));
        assert!(code == Some(2) && said.contains("Permission denied"), "`{}`: {code:?} {said}", trial.command);
        succeeds("guard --agent bystander check; guard status; guard log; guard snapshot --list");
        succeeds("guard review subject; guard review subject src");
        succeeds(&format!("chmod -R u+w .git; {}\n{}", trial.meanwhile, trial.again()));
    }
    succeeds(ALL_IS_WELL);
}

#[test]
fn a_task_is_verified_in_a_read_only_git_directory_and_from_a_commit_with_a_damaged_history() {
    let sandbox = Sandbox::new();
    sandbox.write("../task.toml", "must_change = [\"notes\"]\n");
    let verify = "echo draft > notes; base=$(guard snapshot); echo more >> notes; chmod -R a-w .git
        guard verify ../task.toml --base $base; chmod -R u+w .git; echo junk junk > .git/guard/history/history.db
        guard verify ../task.toml --base $(git rev-parse HEAD)";
    let (code, said) = as_ordinary_user(&sandbox, &format!("set -e; {verify}"));
    assert_eq!(code, Some(0), "{said}");
}

#[test]
fn files_that_cannot_be_read_or_replaced_are_named_and_the_rest_is_done() {
    let sandbox = Sandbox::new();
    sandbox.sh("echo edit | tee README.md src/a.rs docs/guide.md; chmod 0 README.md; chmod a-w docs");
    let (code, said) = as_ordinary_user(&sandbox, "guard snapshot");
    assert!(code == Some(0) && said.contains("unreadable:\n    README.md"), "{said}");
    let (code, said) = as_ordinary_user(&sandbox, "guard restore --from HEAD");
    assert!(code == Some(1) && said.contains("README.md: the file") && said.contains("guide.md: cannot"), "{said}");
    sandbox.sh("chmod u+rw README.md docs");
    assert_eq!(sandbox.sh("grep -rlx edit README.md docs src"), "README.md\ndocs/guide.md");
}
