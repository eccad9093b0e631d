//! SIGKILL at random moments, while others go on working. A case makes 24 attempts; `--nocapture` counts the hits.

use std::io::Read;
use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::process::Stdio;
use std::time::{Duration, Instant};
use std::{panic, thread};

use proptest::prelude::*;
use proptest::sample::select;
use rustix::process::{Pid, Signal, kill_process, kill_process_group};

use super::trials::{TRIALS, Trial};
use super::{ALL_IS_WELL, Setting, holds, inhabited};
use crate::sandbox::{Sandbox, seeded};

const ROUNDS: usize = 4;

/// Stops at the first thing that it cannot do, and at the end looks for everything that it was told had been done.
const OTHER_WRITER: &str = r#"
export GUARD_AGENT=writer
subject=$(guard review subject README.md)
mkdir own
for ((n = 1; n < 100000; n++)); do
    echo $n > own/$n
    guard claim own/$n
    guard snapshot >> ~/snapshots
        until mkdir ~/turn 2> /dev/null; do sleep 0.01; done
    guard commit -m "own $n" own/$n || { rmdir ~/turn; exit 1; }
    rmdir ~/turn
    guard review record --subject $subject --task t --stage s --reviewer own-$n --verdict pass --model o3
    echo $n > own/plain
    tries=0; until git add own/plain; do test $((tries += 1)) -lt 100; sleep 0.05; done
    if [ -e ~/stop ]; then break; fi
    sleep 0.1
done > /dev/null 2> >(grep -v 'own hook ran' >&2)
set -x
test $(git ls-tree HEAD own/ | wc -l) = $n
test "$(git diff --cached --name-only own)" = own/plain
test $(git show :own/plain) = $n
test $(guard status --format json | grep -o '"path":"own/[0-9]' | wc -l) = $n
test $(guard review check --task t --stage s --author-model human README.md --format json | grep -o own- | wc -l) = $n
test $(guard snapshot --list --format json | grep -oFf ~/snapshots | sort -u | wc -l) = $n"#;

#[derive(Clone, Copy, Debug)]
pub struct Blow {
    /// As a share of the time that the command takes when left alone.
    moment: f64,
    whole_group: bool,
}

/// How long guard ran, and whether the blow ended it. Returns once all that it started has ended too.
fn run(sandbox: &Sandbox, script: &str, blow: Option<(Blow, Duration)>) -> (Duration, bool) {
    let mut command = sandbox.command("bash");
    command.args(["-c", script]).stdin(Stdio::null()).stdout(Stdio::piped()).stderr(Stdio::null()).process_group(0);
    let mut guard = command.spawn().unwrap();
    let mut lifeline = guard.stdout.take().unwrap();
    lifeline.read_exact(&mut [0]).unwrap();
    let started = Instant::now();
    if let Some((blow, usual)) = blow {
        thread::sleep(usual.mul_f64(blow.moment));
        // Not yet waited for, the process keeps its id. It may have ended, though.
        let _ = if blow.whole_group { kill_process_group } else { kill_process }(Pid::from_child(&guard), Signal::KILL);
    }
    let (status, time) = (guard.wait().unwrap(), started.elapsed());
    lifeline.read_to_end(&mut Vec::new()).unwrap();
    assert!(status.success() || status.signal() == Some(Signal::KILL.as_raw()), "`{script}`: {status}");
    (time, !status.success())
}

/// Returns how many of the blows found guard still running.
pub fn suffer(sandbox: &Sandbox, trial: &Trial, blows: &[Blow]) -> usize {
    let (mut usual, mut kills) = (Duration::ZERO, 0);
    for (round, blow) in std::iter::once(None).chain(blows.iter().copied().map(Some)).enumerate() {
        let name = format!("N=trial{round}");
        let after = format!("`{}` and {blow:?}", trial.command);
        holds(sandbox, &format!("{name}; {}", trial.before), &after);
        // Every descendant inherits descriptor 9, so the pipe closes with the last of them.
        let script = format!("{name}; exec 9>&1; echo; exec {}", trial.command);
        let (time, was_killed) = run(sandbox, &script, blow.map(|blow| (blow, usual)));
        if was_killed {
            kills += 1;
        } else {
            usual = time;
        }
        holds(sandbox, &format!("{name}; {}\n{}", trial.meanwhile, trial.again()), &after);
    }
    kills
}

pub fn blow() -> impl Strategy<Value = Blow> + Clone {
    (0.0..1.0, any::<bool>()).prop_map(|(moment, whole_group)| Blow { moment, whole_group })
}

fn blows() -> impl Strategy<Value = [[Blow; ROUNDS]; TRIALS.len()]> {
    proptest::array::uniform(proptest::array::uniform(blow()))
}

proptest! {
    // Timing decides a case, so a smaller one that also fails would say nothing.
    #![proptest_config(ProptestConfig { max_shrink_iters: 0, ..seeded(2) })]

    #[test]
    #[expect(clippy::print_stderr, reason = "the count is the result of a long run")]
    fn a_kill_at_any_moment_loses_nothing_and_blocks_nobody(
        setting in select(&[Setting::Plain, Setting::SharedHooks, Setting::Reftable][..]),
        blows in blows(),
    ) {
        let sandbox = &inhabited(setting);
        let (kills, writer) = thread::scope(|scope| {
            let writer = scope.spawn(|| sandbox.run(OTHER_WRITER));
            let all = || TRIALS.iter().zip(&blows).map(|(trial, blows)| suffer(sandbox, trial, blows)).collect::<Vec<_>>();
            let kills = panic::catch_unwind(all);
            sandbox.write("../stop", "");
            (kills.unwrap_or_else(|failure| panic::resume_unwind(failure)), writer.join().unwrap())
        });
        prop_assert_eq!(writer.code, Some(0), "the other writer said:\n{}", writer.text());
        holds(sandbox, ALL_IS_WELL, "all the kills");
        eprintln!("kills of commit, claim, snapshot, restore, review record and init: {kills:?}");
        prop_assert!(kills.iter().sum::<usize>() > 0);
    }
}
