//! Several agents in one file.

use serde_json::json;

use crate::player::Player;
use crate::sandbox::Sandbox;

/// Ant changes line 10 of `src/a.rs`, and bee line 11.
fn side_by_side(repo: &Sandbox) -> [Player<'_>; 2] {
    [("ant", 10), ("bee", 11)].map(|(name, line)| {
        let agent = repo.agent(name);
        agent.change("src/a.rs", line);
        agent
    })
}

#[test]
fn lines_keep_their_authors_through_whatever_happens_to_the_file() {
    for script in [
        "git stash -q; guard status; git stash pop -q",
        "git stash -q; guard status; echo later >> src/a.rs; git commit -qam later; guard status; git stash pop -q",
        "git commit -qam both; guard status; git reset -q HEAD~",
        "guard undo --by ant; guard undo $(guard history | grep -om 1 '^k[0-9]*')",
        "git switch -qc topic; git add src/a.rs",
        "cp src/a.rs ~/copy; git checkout src/a.rs; guard status; cp ~/copy src/a.rs",
    ] {
        let repo = Sandbox::new();
        side_by_side(&repo);
        repo.sh(script);
        let shares = ["ant", "bee"].map(|name| repo.added(&format!("guard diff --by {name}")));
        assert_eq!(shares, ["changed 10", "changed 11"], "{script}");
    }
}

#[test]
fn a_share_is_committed_as_git_would_store_it_and_the_disk_stays() {
    for (setting, committed) in [
        ("printf 'a\\nb\\nc' > f", "ant\nb\nc"),
        ("printf 'a\\r\\nb\\r\\nc\\r\\n' > f", "ant\r\nb\r\nc\r\n"),
        ("printf 'a\\r\\nb\\r\\nc\\r\\n' > f; git config core.autocrlf true", "ant\nb\nc\n"),
        ("printf 'a\\nb\\nc\\n' > f; chmod +x f", "ant\nb\nc\n"),
    ] {
        let repo = Sandbox::new();
        repo.sh(&format!("{setting}; git add f; git commit -qm f; guard init"));
        let [ant, bee] = ["ant", "bee"].map(|name| repo.agent(name));
        ant.bash("sed -i s/^a/ant/ f");
        bee.bash("sed -i s/^c/cee/ f");
        let files = repo.files();
        ant.bash("guard commit --mine -m ant");
        assert_eq!(repo.exits(0, "git show HEAD:f").stdout, committed, "{setting}");
        assert_eq!(repo.sh("git show --summary --format="), "", "{setting}");
        bee.bash("guard commit --mine -m bee");
        assert_eq!((repo.sh("git status -s"), repo.files()), (String::new(), files), "{setting}");
    }
}

#[test]
fn a_blocked_share_waits_for_the_first_author_or_takes_it_along() {
    for line in [
        "sed -i 's/changed 10/rewritten/' src/a.rs",
        "echo bee >> new.txt",
        "sed -i 's/^    body/&\\n    more/' src/b.rs",
        "git mv src/a.rs src/moved.rs",
    ] {
        for way_out in ["guard commit --agent ant --mine -m ant; guard commit", "guard commit --with ant"] {
            let repo = Sandbox::guarded("");
            let [ant, bee] = ["ant", "bee"].map(|name| repo.agent(name));
            ant.bash("sed -i 's/src.a.rs 10$/changed 10/' src/a.rs; echo ant > new.txt; printf 'def f():\\n    body\\n' >> src/b.rs");
            bee.bash(line);
            repo.exits(1, "guard commit --agent bee --mine -m bee").says("--with ant");
            let files = repo.files();
            repo.lands(&format!("{way_out} --agent bee --mine -m bee"));
            assert_eq!((repo.added("guard diff --by bee"), repo.files()), (String::new(), files), "{line}");
        }
    }
}

#[test]
fn a_commit_of_a_working_colleagues_lines_is_refused_and_the_fix_takes_only_the_callers() {
    let repo = Sandbox::guarded("");
    let [ant, bee] = side_by_side(&repo);
    let report = repo.json(1, &bee.shell("git add src/a.rs; guard check --format json"));
    repo.refused("foreign-change", &bee.shell("git commit -m x")).says("from ant");
    repo.lands(&bee.shell(report["findings"][0]["fix"].as_str().unwrap()));
    assert_eq!([repo.added("git show"), repo.added("git diff --cached")], ["changed 11", ""]);

    bee.change("src/a.rs", 50);
    repo.refused("foreign-change", &bee.shell("git commit --amend -m x src/a.rs"));
    ant.stop();
    repo.lands(&bee.shell("git commit -m x src/a.rs")).says("warning[foreign-change]").says("1 line of ant's");
}

#[test]
fn undoing_an_agent_takes_out_what_a_colleagues_commit_left_and_nothing_that_is_committed() {
    for line in ["echo bee >> src/a.rs", "sed -i 's/changed 10/bee/' src/a.rs", "sed -i /changed.11/d src/a.rs"] {
        let repo = Sandbox::new();
        let [ant, bee] = side_by_side(&repo);
        bee.bash("guard commit --mine -m first");
        repo.sh("sed -i '50i person' src/a.rs");
        bee.bash(line);
        ant.bash("guard commit --mine -m second");
        repo.exits(0, "guard undo --by bee").says("committed since");
        assert_eq!(repo.sh("git diff --numstat"), "1\t0\tsrc/a.rs", "{line}");
        assert_eq!(repo.added("git diff"), "person", "{line}");
    }
}

#[test]
fn a_removal_is_a_colleagues_work_too() {
    let repo = Sandbox::guarded("");
    let [ant, bee] = ["ant", "bee"].map(|name| repo.agent(name));
    ant.bash("sed -i 3d src/a.rs");
    bee.change("src/a.rs", 50);
    repo.refused("foreign-change", &bee.shell("guard commit -m x src/a.rs"));
}

#[test]
fn a_parent_commits_its_subagents_lines_once_they_have_stopped() {
    let repo = Sandbox::guarded("");
    let lead = repo.unnamed_agent();
    let [done, busy] = ["done", "busy"].map(|id| lead.subagent(id));
    lead.change("src/a.rs", 1);
    done.change("src/a.rs", 20);
    busy.change("src/a.rs", 40);
    done.stop();
    lead.bash("guard commit --mine -m x");
    assert_eq!(repo.added("git show"), "changed 1, changed 20");
}

#[test]
fn a_task_adds_what_is_probably_the_callers_and_nothing_of_anyone_elses() {
    let repo = Sandbox::guarded("");
    let [ant, _] = side_by_side(&repo);
    repo.write("../task.toml", "scope = ['src/']\nmust_change = ['src/a.rs']");
    repo.sh("echo person >> src/c.rs");
    ant.program("echo generated | tee src/lock >> README.md; sed -i '1i header' src/c.rs");
    ant.bash("guard commit --mine --task ../task.toml -m task");
    assert_eq!(repo.added("git show"), "changed 10, header, generated");
    assert_eq!(repo.sh("git diff --name-only"), "README.md\nsrc/a.rs\nsrc/c.rs");
}

#[test]
fn status_counts_each_authors_lines_and_each_diff_applies_to_head() {
    let repo = Sandbox::new();
    let [ant, _] = side_by_side(&repo);
    repo.sh("printf 'person\\nagain\\n' >> src/a.rs");
    ant.bash("rm src/b.rs; printf 'a\\0b' > 'odd näme'; chmod +x src/c.rs");
    let status = repo.json(0, "guard status --format json");
    let file = status["uncommitted"].as_array().unwrap().iter().find(|file| file["path"] == "src/a.rs").unwrap();
    for (agent, added, removed) in [(Some("ant"), 1, 1), (Some("bee"), 1, 1), (None, 2, 0)] {
        let count = json!({"agent": agent, "added": added, "removed": removed});
        assert!(file["lines"].as_array().unwrap().contains(&count), "{file}");
    }
    repo.exits(0, "guard diff").says("ant").says("bee").says("+person");
    assert_eq!(repo.added("guard diff --by nobody"), "person, again");
    repo.sh(&ant.shell("git clone -q . ../clean; cd src; guard diff --mine | git -C ~/clean apply --index"));
    ant.bash("guard commit --mine -m ant");
    assert_eq!(repo.sh("git -C ../clean write-tree"), repo.sh("git rev-parse HEAD^{tree}"));
}

#[test]
fn of_two_running_scripts_that_name_a_file_the_one_that_spells_the_new_lines_wrote_them() {
    let repo = Sandbox::guarded("");
    let script = |word: &str| format!(r#"perl -e 'open F, ">>", "src/a.rs"; print F "\n{word}\n"'; make"#);
    let [ant, bee] = ["ant", "bee"].map(|name| repo.agent(name));
    let slow = ant.begin_line(&script("first"));
    repo.sh("echo first >> src/a.rs");
    let quick = bee.begin_line(&script("second"));
    repo.sh("echo second >> src/a.rs");
    bee.end(&quick);
    ant.end(&slow);
    repo.sh("guard --agent bee commit --mine -m second");
    assert_eq!(repo.sh("git show --format= | grep '^+[a-z]'"), "+second");
}

#[test]
fn a_commit_that_lacks_a_colleagues_import_gives_the_command_that_takes_that_line_alone() {
    let repo = Sandbox::guarded("");
    repo.sh("printf 'import os\\n\\none\\n\\ntwo\\n' > 'my app.py'; git add 'my app.py'; git commit -qm app");
    let [ant, bee] = ["ant", "bee"].map(|name| repo.agent(name));
    ant.edit("my app.py", "import os\n\none\n", "import os\nimport abc\nimport re\n\none\nre.ant(abc)\n");
    bee.edit("my app.py", "two\n", "two\nre.bee()\n");
    let files = repo.files();

    let said = repo.lands(&bee.shell("guard commit --mine -m bee")).says("my app.py:3: import re").text();
    repo.lands(&bee.shell(said.split_once("commit them too: ").unwrap().1));
    assert_eq!(repo.added("git show"), "import re");
    assert_eq!(repo.added("guard diff --by ant"), "import abc, re.ant(abc)");
    repo.lands(&ant.shell("guard commit --mine -m ant")).omits("seem to need");
    assert_eq!((repo.sh("git status -s"), repo.files()), (String::new(), files));
}

#[test]
fn an_agent_that_borrows_part_of_the_block_it_wrote_in_hears_why_that_is_no_use() {
    let repo = Sandbox::guarded("");
    let [ant, bee] = ["ant", "bee"].map(|name| repo.agent(name));
    ant.edit("src/a.rs", "a.rs 10\n", "a.rs 10\nUnreleased\nby ant\n");
    bee.edit("src/a.rs", "Unreleased\n", "Unreleased\nby bee\n");
    repo.exits(1, &bee.shell("guard commit --mine -m x")).omits("--line");
    let refusal = repo.exits(1, &bee.shell("guard commit --mine --line src/a.rs:11 -m x"));
    refusal.says("--line cannot take part of a block").says("--with ant");
}

#[test]
fn a_borrowed_line_must_be_an_uncommitted_one() {
    let repo = Sandbox::guarded("");
    let [_, bee] = side_by_side(&repo);
    let before = repo.state();
    for line in ["src/a.rs:9", "src/a.rs:0", "src/a.rs:9999", "src/b.rs:1", "missing:1", "src/a.rs", "src/a.rs:ten"] {
        let file = line.split(':').next().unwrap();
        repo.exits(2, &bee.shell(&format!("guard commit --mine --line {line} -m x"))).says(file);
        assert_eq!(repo.state(), before, "{line}");
    }
    repo.lands(&bee.shell("cd src; guard commit --mine --line a.rs:10 -m x"));
    assert_eq!(repo.added("git show"), "changed 10, changed 11");
}

#[test]
fn a_history_that_cannot_be_read_is_not_said_to_show_no_work() {
    let repo = Sandbox::guarded("");
    let [ant, _] = side_by_side(&repo);
    repo.sh("seq 2000 > .git/guard/history/history.db");
    repo.exits(1, &ant.shell("guard commit --mine -m x")).says("history.db").omits("shows no");
}

#[test]
fn a_share_is_not_taken_for_a_colleagues_work_that_looks_the_same() {
    for (by_ant, by_bee, ants_patch) in [
        ("chmod +x src/a.rs", "echo bee >> src/a.rs", "new mode 100755"),
        ("sed -i '10a same' src/a.rs", "sed -i '10a same' src/a.rs", "+same"),
        ("echo same >> src/a.rs", "echo same >> src/a.rs", "+same"),
    ] {
        let repo = Sandbox::guarded("");
        let [ant, bee] = ["ant", "bee"].map(|name| repo.agent(name));
        ant.bash(by_ant);
        bee.bash(by_bee);
        bee.bash("guard commit --mine -m bee");
        assert_eq!(repo.sh("git show --format= --numstat --summary"), "1\t0\tsrc/a.rs", "{by_ant}");
        ant.bash("guard commit --mine -m ant");
        repo.exits(0, "git show").says(ants_patch);
        assert_eq!(repo.sh("git status -s"), "", "{by_ant}");
    }
}

#[test]
fn a_call_that_a_scan_cuts_in_two_is_all_its_agents() {
    let repo = Sandbox::new();
    let (ant, bee) = (repo.agent("ant"), repo.agent("bee"));
    bee.write("one", "by bee\n");
    let call = ant.begin_line("echo 'the same new line' | tee one two");
    repo.sh("echo 'the same new line' > one && guard status && echo 'the same new line' > two");
    ant.end(&call);
    repo.sh("guard --agent ant commit --mine --partial -m two; git cat-file -e HEAD:two");
}

#[test]
fn lines_that_a_call_moves_keep_their_author_though_a_scan_cuts_it_in_two() {
    let repo = Sandbox::new();
    let (ant, bee) = (repo.agent("ant"), repo.agent("bee"));
    bee.write("one", "a first line by bee\nand a second one\n");
    let call = ant.begin_line("cat one >> src/a.rs && sed -i /e/d one");
    repo.sh("cat one >> src/a.rs && guard status && sed -i /e/d one");
    ant.end(&call);
    repo.run("guard diff --by bee -- src/a.rs").says("+a first line by bee");
}

#[test]
fn a_line_that_a_person_has_only_staged_stays_staged() {
    let repo = Sandbox::guarded("");
    repo.sh("sed -i '1i only staged' src/a.rs; git add src/a.rs; sed -i 1d src/a.rs");
    let ant = repo.agent("ant");
    ant.change("src/a.rs", 10);
    ant.change("src/b.rs", 10);
    repo.sh("git add src/b.rs");
    ant.edit("src/b.rs", "changed 10", "changed again");
    repo.lands("guard commit --by ant -m x");
    assert_eq!(repo.added("git show"), "changed 10, changed again");
    assert_eq!(repo.sh("git diff --cached --numstat"), "1\t0\tsrc/a.rs");
    repo.lands("git commit -qm mine");
}

#[test]
fn a_share_holds_what_the_agent_changed_only_in_the_index() {
    let repo = Sandbox::guarded("");
    let ant = repo.agent("ant");
    repo.sh("git config core.fileMode false; git rm -q --cached docs/guide.md");
    ant.bash(
        "git rm -q --cached README.md; echo README.md >> .gitignore; git update-index --chmod=+x src/a.rs src/b.rs",
    );
    ant.change("src/a.rs", 1);
    ant.bash("git rm -q src/c.rs; echo anew > src/c.rs");
    repo.lands(&ant.shell("guard commit --mine -m x"));
    assert_eq!(
        repo.sh("git show --format= --raw | cut -d ' ' -f 2,5; git status -s; ls README.md"),
        "100644 M\t.gitignore\n000000 D\tREADME.md\n100755 M\tsrc/a.rs\n100755 M\tsrc/b.rs\n100644 M\tsrc/c.rs\n\
         D  docs/guide.md\n?? docs/\nREADME.md"
    );
}

#[test]
fn a_file_that_git_tracks_is_committed_although_a_rule_ignores_it() {
    let repo = Sandbox::guarded("");
    repo.sh("echo docs/ >> .gitignore; git commit -qm ignore .gitignore");
    let ant = repo.agent("ant");
    ant.change("docs/guide.md", 1);
    ant.bash("echo forced > docs/new.md; git add -f docs/new.md; echo ignored > docs/other.md");
    repo.lands(&ant.shell("guard commit --mine -m x"));
    assert_eq!(repo.added("git show"), "changed 1, forced");
    repo.lands("echo more >> docs/guide.md; guard commit -m y docs/guide.md");
}

#[test]
fn an_agents_lines_are_undone_after_a_colleagues_commit_whatever_the_line_ends() {
    let repo = Sandbox::guarded("");
    repo.sh("echo '*.rs text eol=crlf' > .gitattributes; git add .gitattributes; git commit -qm crlf");
    repo.sh("rm src/a.rs; git checkout -q src/a.rs");
    repo.agent("bee").bash(r"sed -i '1i bee\r' src/a.rs");
    repo.agent("ant").bash(r"printf 'ant\r\n' >> src/a.rs");
    repo.sh("guard commit --by ant -m a; guard undo --by bee; git diff --exit-code");
}

#[test]
fn a_person_who_commits_an_agents_lines_is_not_told_that_they_are_theirs() {
    let repo = Sandbox::guarded("");
    side_by_side(&repo);
    repo.lands("guard commit --by ant -m x").says("only ant's lines");
}

#[test]
fn an_edit_does_not_take_back_what_was_done_in_the_index() {
    let repo = Sandbox::guarded("");
    let [ant, bee] = ["ant", "bee"].map(|name| repo.agent(name));
    repo.sh("git rm -q --cached README.md; echo README.md >> .gitignore");
    bee.bash("git update-index --chmod=+x src/a.rs");
    ant.bash(
        "echo SECRET | tee -a README.md src/a.rs src/b.rs > run; git add --chmod=+x run; git rm -q --cached src/b.rs",
    );
    repo.lands(&ant.shell("guard commit --mine -m x"));
    assert_eq!(
        repo.sh("git show --format= --raw | cut -d ' ' -f 2,5; git diff --cached --raw | cut -d ' ' -f 2,5"),
        "100755 A\trun\n100644 M\tsrc/a.rs\n000000 D\tsrc/b.rs\n000000 D\tREADME.md\n100755 M\tsrc/a.rs"
    );
}
