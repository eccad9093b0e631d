//! Each command that changes something, with what must hold wherever it stops. `$N` differs in every trial.

#[derive(Debug)]
pub struct Trial {
    pub before: &'static str,
    pub command: &'static str,
    /// Holds whether the command did all, some or none of its work.
    pub meanwhile: &'static str,
    /// Holds once the command has been given again.
    pub finally: &'static str,
}

pub const TRIALS: [Trial; 6] = [
    Trial {
        before: "echo $N > one; echo $N > two",
        command: "guard commit -m $N one two",
        meanwhile: r#"test "$(cat one two | uniq)" = $N
            test "$(git show HEAD:one)" = "$(git show HEAD:two)"
            git diff --cached --quiet -- one two"#,
        finally: r#"test "$(git show HEAD:one HEAD:two :one :two | uniq)" = $N
            test $(git log --format=%s | grep -cx $N) = 1"#,
    },
    Trial {
        before: "",
        command: "guard --agent victim claim claimed/$N/a claimed/$N/b",
        meanwhile: r#"status=$(guard status --format json)
            test $(grep -o "claimed/$N/" <<< "$status" | wc -l) -ne 1"#,
        finally: "guard --agent other claim claimed/$N/b 2>&1 | grep victim; guard --agent victim release",
    },
    Trial {
        before: "echo $N > notes",
        command: "guard snapshot",
        meanwhile: "grep -x $N notes; guard snapshot --list",
        finally: "test $(git show $(guard snapshot --export $(guard snapshot)):notes) = $N",
    },
    Trial {
        before: "for file in contracts/*; do echo $N > $file; done",
        command: "guard restore --from HEAD contracts",
        meanwhile: r#"test $(ls -A contracts | wc -l) = 23
            for file in $(git --no-optional-locks status -s contracts | cut -c 4-); do test "$(cat $file)" = $N; done
            if [ $(cat contracts/* | grep -cx $N) != 23 ]; then
                latest=$(guard snapshot --list | grep 'before restoring' | head -n 4 | cut -c -10)
                git grep -q -w $N $(for id in $latest; do guard snapshot --export $id; done) -- contracts
            fi"#,
        finally: r#"test -z "$(git --no-optional-locks status -s contracts)"
            commits=$(for id in $(guard snapshot --list | grep 'before restoring' | head -n 4 | cut -c -10); do guard snapshot --export $id; done)
            saved=$(git grep -lw $N $commits -- contracts)
            test $(cut -d : -f 2 <<< "$saved" | sort -u | wc -l) = 23"#,
    },
    Trial {
        before: "guard review subject README.md > ~/subject",
        command: "guard review record --subject $(< ~/subject) --task t --stage s --reviewer $N --verdict pass --model o3",
        meanwhile: "guard review check --task t --stage s --author-model human README.md 2>&1 | grep 'fail by first'",
        finally: "guard review check --task t --stage s --author-model human README.md --format json | grep -w $N",
    },
    Trial {
        // Git fails if a hook goes in the instant between finding and starting it, so nobody commits meanwhile.
        before: "until mkdir ~/turn; do sleep 0.01; done 2> /dev/null; trap 'rmdir ~/turn' EXIT; guard uninstall",
        command: "guard init --host claude",
        meanwhile: "GUARD_OVERRIDE=trial git hook run pre-commit 2>&1 | grep 'own hook ran'
            grep own .claude/settings.json",
        finally: "guard doctor; grep own .claude/settings.json
            GUARD_OVERRIDE=trial git hook run pre-commit 2>&1 | grep -c 'own hook ran' | grep -x 1",
    },
];

impl Trial {
    /// Gives the command again, which finishes the job or finds it done.
    pub fn again(&self) -> String {
        format!("said=$({} 2>&1) || grep 'same as in the last commit' <<< \"$said\"\n{}", self.command, self.finally)
    }
}
