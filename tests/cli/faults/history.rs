//! SIGKILL in a hook, an undo and an eviction, while seven other agents go on working.

use std::{panic, thread};

use proptest::prelude::*;

use super::holds;
use super::kills::{blow, suffer};
use super::trials::Trial;
use crate::sandbox::{Sandbox, seeded};

/// `event NAME` prints a payload for the line in `$LINE`.
const EVENT: &str = r#"#!/bin/sh
printf '{"hook_event_name": "%s", "session_id": "%s", "tool_name": "Bash", "tool_input": {"command": "%s"}}' "$1" "$GUARD_AGENT" "$LINE"
"#;

const TRIALS: [Trial; 3] = [
    Trial {
        before: r#"export GUARD_AGENT=victim LINE="rm notes"; echo $N > notes
            event PreToolUse | guard hook; rm notes; event PostToolUse > ~/after"#,
        command: "guard --agent victim hook < ~/after",
        meanwhile: "guard history notes | grep 'D notes'",
        finally: "eval $(guard history notes | sed -n 's/.*back: //p'); grep -x $N notes",
    },
    Trial {
        before: r#"export GUARD_AGENT=$N LINE="tee -a $(echo undone{1..20})"; for file in undone{1..20}; do echo $N > $file; done
            event PreToolUse | guard hook; for file in undone*; do echo gone$N > $file; done; event PostToolUse | guard hook"#,
        command: "guard undo --by $N",
        meanwhile: "test $(cat undone* | grep -cx -e $N -e gone$N) = 20",
        finally: "test $(cat undone* | grep -cx $N) = 20",
    },
    // Each version is a fifth of the budget, so older ones must go.
    Trial {
        before: r#"export GUARD_AGENT=victim LINE="fill >> data"; head -c 1500000 /dev/urandom > data; cksum data > ~/sum
            event PreToolUse | guard hook; head -c 1500000 /dev/urandom > data; event PostToolUse > ~/after"#,
        command: "guard --agent victim hook < ~/after",
        meanwhile: "guard history data | grep 'M data'",
        finally: "eval $(guard history data | sed -n 's/.*back: //p'); cksum data | cmp - ~/sum",
    },
];

/// It may be told of harm, since the trials write files while its calls are open.
const OTHER_AGENT: &str = r#"
export LINE="count >> $GUARD_AGENT.txt"
for ((n = 1; n < 100000; n++)); do
    test "$(event PreToolUse | guard hook)" = {}
    echo $n >> $GUARD_AGENT.txt
    told=$(event PostToolUse | guard hook)
    [[ $told != *'cannot write'* ]] || exit
    if [ -e ~/stop ]; then break; fi
    sleep 1
done
guard history $GUARD_AGENT.txt
guard status --format json | grep -o "\"path\":\"$GUARD_AGENT.txt[^}]*" | tee /dev/stderr | grep -F "\"path\":\"$GUARD_AGENT.txt\",\"agents\":[\"$GUARD_AGENT\"],\"nobody\":false" > /dev/null
test $(wc -l < $GUARD_AGENT.txt) = $n"#;

/// The turn makes two commits, of which the first also holds a person's edit. Someone has staged another file.
const REWIND: Trial = Trial {
    before: r#"git commit -q --allow-empty -m $N README.md; git rev-parse HEAD > ~/head; echo $N >> README.md
        echo $N >> src/c.rs; git add src/c.rs
        export GUARD_AGENT=$N LINE="sh release"; event PreToolUse | guard hook
        mkdir made; for file in made/{1..20}; do echo $N > $file; done; git add made; git commit -qm one made README.md
        echo $N >> src/a.rs; git commit -qm two src/a.rs; git rev-parse HEAD > ~/made
        event PostToolUse | guard hook; event Stop | guard hook
        guard history --turns | grep -om 1 '^t[0-9]*' > ~/turn"#,
    command: "guard undo $(< ~/turn)",
    meanwhile: r"git rev-parse HEAD | grep -f ~/head -f ~/made; git reflog --format=%H main | grep -f ~/made
        grep -x $N README.md; git show :src/c.rs | grep -x $N",
    finally: r#"git rev-parse HEAD | cmp - ~/head; grep -x $N README.md
        test "$(git status -s | tr -d '\n')" = ' M README.mdM  src/c.rs'; rm -df made"#,
};

proptest! {
    // Timing decides a case, so a smaller one that also fails would say nothing.
    #![proptest_config(ProptestConfig { max_shrink_iters: 0, ..seeded(1) })]

    #[test]
    #[expect(clippy::print_stderr, reason = "the count is the result of a long run")]
    fn a_kill_in_the_history_loses_no_file_and_leaves_it_readable(blows in proptest::array::uniform3(proptest::array::uniform4(blow()))) {
        let sandbox = &Sandbox::with_policy("[history]\nmax_size = \"8MiB\"\n");
        sandbox.write("../bin/event", EVENT);
        sandbox.sh("chmod +x ~/bin/event; guard init");
        let (kills, others) = thread::scope(|scope| {
            let work = |number| scope.spawn(move || sandbox.run(&format!("export GUARD_AGENT=other{number};  {OTHER_AGENT}")));
            let others: Vec<_> = (1..=7).map(work).collect();
            let all = || TRIALS.iter().zip(&blows).map(|(trial, blows)| suffer(sandbox, trial, blows)).collect::<Vec<_>>();
            let kills = panic::catch_unwind(all);
            sandbox.write("../stop", "");
            let others: Vec<_> = others.into_iter().map(|other| other.join().unwrap()).collect();
            (kills.unwrap_or_else(|failure| panic::resume_unwind(failure)), others)
        });
        for other in others {
            prop_assert_eq!(other.code, Some(0), "another agent said:\n{}", other.text());
        }
        holds(sandbox, "guard doctor; git fsck --no-dangling; test ! -e .git/index.lock", "all the kills");
        eprintln!("kills of a hook, an undo and an eviction: {kills:?}");
        prop_assert!(kills.iter().sum::<usize>() > 0);
    }

    #[test]
    fn an_undo_that_moves_a_branch_can_be_killed_and_given_again(blows in proptest::array::uniform12(blow())) {
        let sandbox = &Sandbox::new();
        sandbox.write("../bin/event", EVENT);
        sandbox.sh("chmod +x ~/bin/event");
        prop_assert!(suffer(sandbox, &REWIND, &blows) > 0);
        holds(sandbox, "git fsck --no-dangling; guard history --repair | grep sound", "all the kills");
    }
}
