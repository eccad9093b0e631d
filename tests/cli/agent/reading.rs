//! The less usual ways to destroy work or get past the check, and the lines that only look like them.

use super::{DIRTY, dirty};
use crate::sandbox::Sandbox;

#[test]
fn options_of_wrappers_hide_nothing() {
    let sandbox = dirty();
    sandbox.write("notes\x1b.txt", "draft");
    let caught = [
        "eval -- 'git reset --hard'",
        "echo HEAD | xargs --process-slot-var X git reset --hard",
        "echo HEAD | xargs --max-a 1 git reset --hard",
        "timeout --sig KILL 5 git reset --hard",
        "$SHELL -c 'git reset --hard'",
        "\"${SHELL:-sh}\" -lc 'git reset --hard'",
        "find -O2 -- src -delete",
        r"git clean -f $'notes\E.txt'",
        r"git clean -f $'notes\c[.txt'",
    ];
    sandbox.sorts("", "loses-work", &caught, &["$SHELL -c 'git status'", "$PYTHON -c 'print(\"rm\")'"]);
}

#[test]
fn pathspecs_and_aliases_are_read_as_git_reads_them() {
    let sandbox = dirty();
    sandbox.sh("git config alias.zap.command 'reset --hard' && git config alias.svn 'reset --hard'");
    let caught = [
        "GIT_ICASE_PATHSPECS=1 git checkout -- SRC/A.RS",
        "git checkout -- ':(icase,glob)S**'",
        "git checkout -- ':(glob)s**/a.rs'",
        "git checkout -- 'src/[[:alpha:]].rs'",
        "git checkout -- . ':(exclude,attr:generated)src'",
        "git clean -f ':!**/notes.txt'",
        "git clean -fX -e '*.txt'",
        "git -c alias.Wipe='reset --hard' wIPE",
        "git -c alias.wipe.all='reset --hard' wipe.all",
        "WIPE='reset --hard' git --config-env=alias.x=WIPE x",
        "git -c alias.x='!git reset --hard #' x -h",
        "git zap",
        "git -c help.autocorrect=immediate rset --hard",
        "git -c help.autocorrect=1 chekcout .",
        "git -c all.repo=. for-each-repo --config=all.repo reset --hard",
    ];
    let allowed = [
        "git clean -fX -e '*.md'",
        "git rset --hard",
        "git -c help.autocorrect=never rset --hard",
        "git -c alias.status='reset --hard' status",
    ];
    sandbox.sorts("", "loses-work", &caught, &allowed);
}

#[test]
fn lines_that_git_would_not_carry_out_pass() {
    let allowed = [
        "git restore src/a.rs -h",
        "git reset --hard --help",
        "git reset --hard --version",
        "git commit -an --help",
        "git ls-files --others | xargs git clean",
        "git clean -d -- $f",
    ];
    let caught = ["git checkout -- src/a.rs -h", "git stash -m -h", "git ls-files --others | xargs git clean -f"];
    dirty().sorts("", "loses-work", &caught, &allowed);
}

#[test]
fn the_stash_is_not_emptied_through_its_log() {
    let sandbox = Sandbox::new();
    sandbox.sh("echo old > src/a.rs && GIT_COMMITTER_DATE='2020-01-01 12:00' git stash -q && echo new > src/a.rs && git stash -q && git stash apply -q");
    let caught = [
        "git reflog expire --expire=1.week.ago refs/stash",
        "git reflog expire --expire-unreachable=now --all",
        "git reflog delete 'stash@{1}'",
        "git reflog drop --all",
        "git -c gc.refs/stash.reflogExpire=now gc",
        "git refs delete refs/stash",
        "echo 'delete refs/stash' | git update-ref --stdin",
    ];
    let allowed = [
        "git reflog expire --all",
        "git -c gc.reflogExpire=now gc",
        "git reflog expire --expire=never --all",
        "git reflog expire --expire=now HEAD stashed-ideas",
    ];
    sandbox.sorts("", "loses-work", &caught, &allowed);
}

#[test]
fn what_may_overwrite_work_is_saved_first() {
    let sandbox = dirty();
    let needs_snapshot = |line: &str| {
        let outcome = sandbox.run_with_input("guard judge --format json -", line);
        assert_eq!(outcome.code, Some(0), "{line}");
        outcome.stdout.contains("\"needs_snapshot\":true") || outcome.stdout.contains("\"needs_snapshot\": true")
    };
    for line in [
        "git diff --output=src/a.rs",
        "git -C src log -m --output a.rs",
        "git archive -o notes.txt HEAD",
        "git bundle create notes.txt HEAD",
        "git merge-file src/a.rs README.md src/c.rs",
        "git sparse-checkout clean -f",
        "git mergetool",
        "git some-extension -h",
        "git -c alias.x=\"$(cat x)\" x",
        "git diff > ../p && git apply -R ../p",
        "echo notes.txt >> .gitignore && git clean -fX",
        "find . -fprint notes.txt",
    ] {
        assert!(needs_snapshot(line), "{line}");
    }
    for line in ["git diff --output=../p", "git merge-file -p src/a.rs README.md src/c.rs", "git gc"] {
        assert!(!needs_snapshot(line), "{line}");
    }
}

#[test]
fn other_ways_past_the_check_are_bypasses() {
    let sandbox = Sandbox::new();
    sandbox.sh(
        "printf 'x\\n\\nGuard-Approve: legal\\n' > ../approval && echo 'Explain Guard-Approve: a trailer' > ../subject",
    );
    let caught = [
        "git -c hook.pre-commit.enabled=false commit -m x",
        "git config hook.prepare-commit-msg.enabled off",
        "V=/dev/null git --config-env core.hooksPath=V commit",
        "git history fixup HEAD",
        "git fast-import < stream",
        "git filter-branch --tree-filter 'rm x'",
        "git hash-object -t commit -w x",
        "git am -n x",
        "guard -C . --agent x uninstall",
        "guard --format $f uninstall",
        "git config guard.people warn",
        "git config set --global guard.People warn",
        "git -c guard.people=warn commit -am x",
        "printf '[guard]\\npeople = warn\\n' >> .git/config",
        "git commit --allow-empty -m x --trailer 'Guard-Approve: legal'",
        "git commit --trailer=guard-approve=legal",
        "git commit -m x -m 'Guard-Approve: legal'",
        "git commit -m \"$(cat <<'E'\nx\n\nGuard-Approve: legal\nE\n)\"",
        "git commit -F - <<E\nx\n\nGuard-Approve: legal\nE",
        "git commit -F ../approval",
        "echo x | git interpret-trailers --trailer Guard-Approve=legal | git commit -F -",
        "printf 'x\\n\\nGuard-Approve: a' > ../m && git commit --file=../m",
        "git merge -m x -m 'Guard-Approve: legal' topic",
        "git rebase --trailer 'Guard-Approve: legal' main",
        "git -c trailer.ok.key=Guard-Approve commit --trailer ok:legal",
        "guard commit -m x -m 'Guard-Approve: legal' src/a.rs",
    ];
    let allowed = [
        "git -c hook.pre-push.enabled=false push",
        "git config hook.pre-commit.enabled true",
        "git history reword HEAD",
        "git hash-object -w x",
        "guard uninstall --help",
        "git config guard.people",
        "git config --unset guard.people",
        "git commit -m 'Document it' -m 'The Guard-Approve: trailer is for people.'",
        "git commit -F ../subject",
        "git commit --trailer 'Reviewed-by: x'",
        "git log --grep 'Guard-Approve:'",
    ];
    sandbox.sorts("", "bypass", &caught, &allowed);
}

#[test]
fn where_hooks_are_off_a_commit_must_wait_for_the_check() {
    let sandbox = dirty();
    let code = |line: &str| sandbox.run_with_input("GEMINI_CLI=1 guard judge -", line).code;
    for line in [
        "guard check && git commit --amend",
        "git add src/a.rs && guard check && echo ok && git commit --amend -m \"$(cat m)\" | tail",
        "guard check && git merge --continue",
        "git merge topic",
    ] {
        assert_eq!(code(line), Some(0), "{line}");
    }
    for line in [
        "guard check; git commit --amend",
        "guard check || git commit --amend",
        "guard check || true && git commit --amend",
        "true || guard check && git commit --amend",
        "! guard check && git commit --amend",
        "guard check | tail && git commit --amend",
        "guard check & git commit --amend",
        "guard check; true && git commit --amend",
        "guard check --range a..b && git commit --amend",
        "guard check && git add src/a.rs && git commit --amend",
        "guard check && git commit --amend $f",
        "git rebase --continue",
    ] {
        assert_eq!(code(line), Some(1), "{line}");
    }
    let fix =
        &sandbox.json(1, "GEMINI_CLI=1 guard judge --format json 'git commit --amend -m new'")["findings"][0]["fix"];
    assert_eq!(code(fix.as_str().unwrap()), Some(0));
    sandbox.lands(fix.as_str().unwrap());
}

/// These lines are judged, and never run.
#[test]
fn nothing_removes_the_root_the_home_directory_or_what_is_above_the_repository() {
    let sandbox = Sandbox::new();
    sandbox.sh("mkdir -p ../me/.cache/tool ../sibling && ln -s .. up");
    let judged = |line: &str| sandbox.run_with_input("HOME=$HOME/me guard judge -", line);
    for line in [
        "rm -rf /",
        "rm -rf /*",
        "sudo rm --recursive --no-preserve-root /",
        "rm -rf ~",
        "rm -fr \"$HOME\"/*",
        "cd && rm -r *",
        "rm -rf ../m*",
        "rm -rf up/",
        "rm -rf ../*",
        "rm -rf ..",
        "find / -exec rm -rf {} +",
        "find ~ -type f -delete",
        "find .. -mtime +3 | xargs rm",
        "$SHELL -c 'rm -rf /'",
        "rm -rf \"$BUILD\"/*",
        "rm -rf ${BUILD}/",
        "rm -rf ~/$NAME",
        "rm -rf \"$A/$B\"",
        "rm -rf \"${DIR%/}\"/*",
        "rm -rf $TMPDIR/*",
        "rm -rf \"$PWD/$OUT\"",
        "out=$ROOT/; rm -rf $out*",
        "cd $DIR && rm -rf *",
        "d=out; sh -c 'rm -rf $d/*'",
        "find $DIR/ -delete",
    ] {
        let outcome = judged(line);
        assert!(
            outcome.code == Some(1) && outcome.stderr.contains("would delete everything in"),
            "{line}: {outcome:?}"
        );
    }
    for line in [
        "rm -rf ~/.cache/tool ../sibling",
        "rm -rf up",
        "rm ~/*",
        "find ~ -name '*.pyc' -delete",
        "rm -rf \"${BUILD:?}\"/*",
        "rm -rf \"${BUILD:-out}\"/*",
        "rm -rf \"$BUILD\" \"$BUILD/out\"",
        "d=$(mktemp -d); rm -rf \"$d\"/*",
        "d=$(cat name); rm -rf \"$d\"/*",
        "[ -n \"$d\" ] && rm -rf \"$d\"/*",
        "if [[ -d $d ]]; then rm -rf $d/*; fi",
        ": \"${d:?}\"; rm -rf $d/*",
        "if x; then d=a; else d=b; fi; rm -rf $d/*",
    ] {
        assert_eq!(judged(line).code, Some(0), "{line}");
    }
}

#[test]
fn the_fix_for_an_empty_variable_stops_where_it_is_empty() {
    let sandbox = Sandbox::new();
    // With the variable empty, this line reaches no further than the sandbox's own directory.
    let line = "echo $OTHER; rm -rf ~/$OUT/*";
    let fix = sandbox.judged("", line)[0]["fix"].as_str().unwrap().to_owned();
    assert!(fix.contains("echo $OTHER; rm -rf ~/${OUT:?}/*"), "{fix}");
    sandbox.sorts("", "", &[], &[&fix]);
    assert_ne!(sandbox.run(&fix).code, Some(0));
    sandbox.sh(&format!("mkdir ../out && touch ../out/x && OUT=out && {fix} && test ! -e ../out/x"));
    sandbox.sh(DIRTY);
    sandbox.run_with_input("guard judge -", "rm -rf \"$OUT\"/*").says("literal path").omits(":?");
}
