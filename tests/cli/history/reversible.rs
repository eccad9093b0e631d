//! After random work, an undo or a restore takes only what it was asked to, and can itself be taken back exactly.

use std::collections::BTreeSet;

use proptest::prelude::*;
use proptest::sample::{Index, select};
use serde_json::Value;

use crate::sandbox::{Sandbox, seeded};

/// Tracked, converted by git, filtered, untracked, kept though ignored, and out of the history's view.
const PLACES: [&str; 7] = ["README.md", "crlf.txt", "book.nb", "notes", "new/file", ".env", "data/file"];
const SETTING: &str = r"printf '.env\ndata/\n' >> .gitignore; mkdir new data
    printf '*.txt text eol=crlf\n*.nb filter=strip\n' > .gitattributes; git config filter.strip.clean 'sed /^output/d'
    printf 'one\r\ntwo\r\n' > crlf.txt; printf 'cell\noutput\n' > book.nb; git add .; git commit -qm setting
    echo by-person-a > notes; echo by-person-b > .env; echo by-person-c > data/file";
/// `MARK` is a line that nobody else writes.
const FILE_DEEDS: [&str; 8] = [
    "echo MARK >> ONE",
    "echo MARK >> ONE",
    "echo MARK > ONE",
    "sed -i '1i MARK' ONE",
    "rm ONE",
    "mv ONE OTHER",
    "cp ONE OTHER",
    "chmod 700 ONE",
];

const BRANCH_DEEDS: [&str; 15] = [
    "echo MARK >> src/a.rs",
    "echo MARK > MARK; git add MARK",
    "echo MARK >> src/a.rs; git add src/a.rs",
    "git mv -k src/c.rs MARK",
    "echo MARK >> src/a.rs; git commit -qm MARK src/a.rs",
    "echo MARK > MARK; git add MARK; git commit -qm MARK",
    "git rm -qf --ignore-unmatch src/b.rs; git commit -qm MARK --allow-empty",
    "echo MARK >> src/a.rs; git commit -q --amend -m MARK src/a.rs",
    "git reset -q --soft HEAD~",
    "git reset -q HEAD~",
    "git reset -q --soft HEAD~; git commit -qm MARK --allow-empty",
    "git reset -q --keep HEAD~ || true",
    "git rebase -q --autostash side",
    "git merge -q --no-edit side || true",
    "git cherry-pick side || git cherry-pick --abort || true",
];

fn marks_of_others(repo: &Sandbox, place: &str) -> BTreeSet<String> {
    let marks = repo.sh(&format!("grep -rhoE --exclude-dir=.git 'by-(bee|person)-[0-9a-z]+' {place} || true"));
    marks.lines().map(str::to_owned).collect()
}

/// The report of a command that may leave some of its work undone.
#[track_caller]
fn attempt(repo: &Sandbox, command: &str) -> Value {
    let outcome = repo.run(&format!("{command} --format json"));
    assert!(matches!(outcome.code, Some(0 | 1)), "`{command}` said:\n{}", outcome.text());
    serde_json::from_str(&outcome.stdout).unwrap()
}

#[track_caller]
fn take_back(repo: &Sandbox, report: &Value) {
    if let Some(step) = report["step"].as_str() {
        repo.sh(&format!("guard undo {} {step}", if report["branch"].is_object() { "--commits" } else { "" }));
    }
}

proptest! {
    #![proptest_config(ProptestConfig { max_shrink_iters: 16, ..seeded(8) })]

    #[test]
    fn what_leaves_the_disk_is_saved_and_after_an_undo_was_the_agents(
        deeds in prop::collection::vec(
            (select(&["ant", "ant", "bee", "person"][..]), select(&FILE_DEEDS[..]), select(&PLACES[..]), select(&PLACES[..])),
            4..10,
        ),
        restored in any::<Index>(),
    ) {
        let repo = Sandbox::new();
        repo.sh(SETTING);
        repo.agent("ant").program("echo by-ant >> src/a.rs");
        let mut copied = BTreeSet::new();
        for (number, (who, deed, one, other)) in deeds.into_iter().enumerate() {
            // A copy is the agent's to take back, even if someone has destroyed the original since.
            if who == "ant" && deed.starts_with("cp") {
                copied.extend(marks_of_others(&repo, one));
            }
            let line = deed.replace("MARK", &format!("by-{who}-{number}")).replace("ONE", one).replace("OTHER", other);
            let line = format!("mkdir -p new; {line} || true");
            if who == "person" { repo.sh(&line) } else { repo.agent(who).bash(&line) };
        }
        let (before, marks) = (repo.files(), &marks_of_others(&repo, ".") - &copied);
        let report = attempt(&repo, "guard undo --by ant");
        let left = marks_of_others(&repo, ".");
        prop_assert!(marks.is_subset(&left), "{:?} went: {}", marks.difference(&left), report);
        take_back(&repo, &report);
        prop_assert_eq!(&repo.files(), &before, "{}", report);

        let step = restored.get(&repo.steps("")).clone();
        let report = attempt(&repo, &format!("guard restore --from {}", step["id"]));
        take_back(&repo, &report);
        prop_assert_eq!(&repo.files(), &before, "{}", report);
    }

    #[test]
    fn an_undo_with_commits_and_the_undo_of_it_leave_the_branch_the_index_and_every_file(
        turns in prop::collection::vec(prop::collection::vec(select(&BRANCH_DEEDS[..]), 1..3), 1..4),
        meanwhile in select(&["true", "echo person >> src/c.rs", "echo person >> src/c.rs; git add src/c.rs", "sed -i 1d src/a.rs"][..]),
        (which, by_turns) in (any::<Index>(), any::<bool>()),
    ) {
        let repo = Sandbox::with_policy("[rules]\nloses-work = \"off\"\n");
        repo.sh("for n in 1 2 3 4 5 6; do echo $n >> docs/guide.md; git commit -qam $n; done
            git switch -qc side HEAD~; echo side >> README.md; git commit -qam side; git switch -q main");
        let (bot, mut starts) = (repo.agent("bot"), Vec::new());
        for (turn, deeds) in turns.iter().enumerate() {
            starts.push((repo.sh("git rev-parse HEAD"), repo.files()));
            bot.prompt("go");
            bot.write(&format!("turn-{turn}"), "begun\n");
            for (number, deed) in deeds.iter().enumerate() {
                bot.bash(&deed.replace("MARK", &format!("mark-{turn}-{number}")));
            }
            bot.stop();
        }
        repo.sh(meanwhile);
        let (before, first) = (repo.state(), which.index(turns.len()));
        let choice = if by_turns {
            format!("--turns {}", turns.len() - first)
        } else {
            format!("--commits {}", which.get(&repo.steps("--by bot"))["id"])
        };
        let report = attempt(&repo, &format!("guard undo {choice}"));
        if by_turns && meanwhile == "true" {
            prop_assert_eq!(&(repo.sh("git rev-parse HEAD"), repo.files()), &starts[first], "{}", report);
        }
        take_back(&repo, &report);
        prop_assert_eq!(repo.state(), before, "{}", report);
    }
}
