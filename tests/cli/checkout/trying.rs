//! `guard try`, and `guard verify --agent`.

use serde_json::json;

use super::{app, half_done, leaning, two};

#[test]
fn each_share_is_tried_alone_and_the_repository_gains_nothing() {
    let repo = app();
    let [ant, bee] = half_done(&repo);
    let state = || (repo.working_tree(), repo.sh("git count-objects; git for-each-ref; cksum .git/index"));
    let before = state();
    assert_eq!(repo.exits(0, &bee.shell("guard try -- bash app.sh")).text(), "1\n1\n");
    repo.exits(1, &ant.shell("guard try -- bash app.sh")).says("HEAD plus your lines in 1 file");
    assert_eq!(repo.sh("guard try --head -- bash app.sh; guard try --by be -- bash app.sh"), "1\n1\n1");
    let results = json!([
        {"agent": null, "ok": true, "exit_code": 0},
        {"agent": "ant", "ok": false, "exit_code": 2},
        {"agent": "bee", "ok": true, "exit_code": 0},
    ]);
    assert_eq!(repo.json(1, "guard try --each --format json -- bash app.sh")["results"], results);
    repo.exits(1, "guard try --each -- bash app.sh")
        .says("HEAD  passed\nant   failed (it exited with 2)\nbee   passed");
    assert_eq!(state(), before);
}

#[test]
fn a_failure_names_the_lines_that_were_left_out_and_the_command_that_adds_them() {
    let repo = app();
    let [_, bee] = leaning(&repo);
    let failure = repo.exits(1, &bee.shell("guard try -- bash app.sh"));
    failure.says("ant's uncommitted lines in lib.sh").says("guard try --with ant -- bash app.sh");
    bee.bash("guard try --with ant -- bash app.sh");
    repo.exits(2, "guard try --by cat -- true").says("no agent called cat");
    repo.exits(2, "guard try --by bee --with cat -- true").says("no agent called cat");
}

#[test]
fn a_blocked_share_is_not_tried() {
    let repo = app();
    let [ant, bee] = two(&repo);
    ant.change("src/a.rs", 10);
    bee.edit("src/a.rs", "changed 10", "changed 10 again");
    repo.exits(2, "guard try --by bee -- true").says("add `--with ant`");
    repo.sh("guard try --by bee --with ant -- grep -q again src/a.rs");
    repo.exits(1, "guard try --each -- true").says("bee   blocked");
}

#[test]
fn a_person_tries_the_lines_that_are_no_agents() {
    let repo = app();
    let seen = "cd src && guard try -- sh -c 'grep -hE \"changed|person\" *; test ! -e c.rs'";
    repo.sh("echo person | tee -a src/a.rs src/new.rs && rm src/c.rs");
    assert_eq!(repo.sh(seen), "person\nperson");
    repo.agent("ant").change("src/a.rs", 10);
    assert_eq!(repo.sh(seen), "person\nperson");
    assert_eq!(repo.sh(&seen.replace("try", "try --with ant")), "changed 10\nperson\nperson");
}

#[test]
fn the_command_has_its_input_and_arguments_and_any_failure_is_exit_one() {
    let repo = app();
    assert_eq!(repo.sh("echo in | guard try --head -- sh -c 'cat; echo \"$1\"' sh '$a  b'"), "in\n$a  b");
    for command in ["sh -c 'exit 2'", "no-such-program", "sh -c 'kill -9 $$'"] {
        repo.exits(1, &format!("guard try --head -- {command}"));
    }
    repo.exits(1, "mkdir new && cd new && guard try --head -- true");
}

#[test]
fn a_task_is_judged_without_other_agents_lines_and_with_a_persons() {
    let repo = app();
    half_done(&repo);
    repo.write(
        "../more.toml",
        "[[command]]\nrun = 'bash app.sh > built'\n[[command]]\nrun = 'test -s built -a -e notes'\n",
    );
    repo.sh("touch notes && guard verify ../task.toml --agent bee && guard verify ../more.toml --agent bee");
    repo.write("../prove.toml", "[[command]]\nrun = 'test $(bash app.sh | wc -l) = 2'\nfails_without = ['app.sh']\n");
    repo.sh("guard verify ../prove.toml --agent bee");
    repo.exits(1, "guard verify ../task.toml");

    let repo = app();
    let [_, bee] = leaning(&repo);
    repo.exits(1, "guard verify ../task.toml --agent bee").says("without other agents' lines");
    bee.edit("lib.sh", "echo 2", "echo two");
    repo.exits(1, "guard verify ../task.toml --agent bee").says("lib.sh builds on ant's uncommitted lines");
}

#[test]
fn the_manuals_example_is_real() {
    let repo = app();
    half_done(&repo);
    crate::manual::replay(&repo, "docs/checkout.md");
}

#[test]
fn a_pass_says_that_it_lacked_what_the_agent_probably_generated() {
    let repo = app();
    let [ant, _] = two(&repo);
    ant.change("src/a.rs", 1);
    ant.program("echo 'broken(' >> lib.sh");
    for options in ["--by ant", "--each"] {
        repo.exits(0, &format!("guard try {options} -- bash app.sh")).says("not surely ant's: lib.sh");
    }
}

#[test]
fn an_ignored_file_that_was_built_from_a_colleagues_lines_is_older_than_its_source() {
    let repo = app();
    repo.sh("echo built >> .gitignore; git commit -qm ignore .gitignore; guard try --head -- true");
    let [ant, bee] = two(&repo);
    bee.edit("lib.sh", "one()", "two() { echo 2; }\none()");
    ant.change("src/a.rs", 1);
    let build = "test built -nt lib.sh || cp lib.sh built";
    for _ in 0..2 {
        repo.sh(&format!("rm -f built; {build}"));
        repo.exits(1, &format!("guard try --by ant -- sh -c '{build}; grep two built'"));
    }
}

#[test]
fn git_ignores_there_what_it_ignores_here() {
    let repo = app();
    repo.sh("mkdir -p .git/info; echo local >> .git/info/exclude; touch local");
    assert_eq!(repo.sh("guard try --head -- sh -c 'test -e local && git status -s'"), "");
}
