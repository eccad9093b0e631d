//! Files that an undo could destroy or bring back wrong, and secrets that the history could let out.

use crate::sandbox::Sandbox;

#[test]
fn undoing_a_move_from_out_of_view_keeps_the_only_copy() {
    for line in ["mv target/a.csv a.csv", "mv ../outside docs/", "mv -t src target/*", "mv target moved"] {
        for is_seen in [true, false] {
            let repo = Sandbox::new();
            repo.sh("mkdir target ../outside; echo only > target/a.csv; echo copy > ../outside/b.csv");
            repo.sh("touch -d '1 hour ago' target/* ../outside/*");
            let bot = repo.agent("bot");
            let _ = if is_seen { bot.bash(line) } else { bot.program(line) };
            repo.run("guard undo --by bot");
            assert_eq!(repo.sh("grep -rhx --exclude-dir=.git -e only -e copy .. | sort -u"), "copy\nonly", "{line}");
        }
    }
}

#[test]
fn an_ignored_file_that_was_moved_over_another_goes_back_to_its_place() {
    let repo = Sandbox::new();
    repo.sh("echo data/ >> .gitignore; git commit -qam ignore; mkdir data; echo only > data/a.csv");
    let before = repo.files();
    assert_eq!(repo.agent("bot").bash("mv data/a.csv README.md"), "");
    repo.sh("guard undo --by bot");
    assert_eq!(repo.files(), before);
}

#[test]
fn a_converted_file_comes_back_as_its_bytes_were() {
    let rot = "for way in clean smudge; do git config filter.f.$way 'tr a-z n-za-m'; done";
    for setting in [
        &format!("{rot}; echo 'f filter=f' > .gitattributes; printf 'one\\ntwo\\n' > f"),
        "git config filter.f.clean 'sed /^out/d'; echo 'f filter=f' > .gitattributes; printf 'one\\nout\\n' > f",
        "git config core.autocrlf input; printf 'one\\r\\ntwo\\r\\n' > f",
        "git config core.autocrlf true; printf 'one\\ntwo\\n' > f",
        "echo 'f text' > .gitattributes; printf 'one\\r\\ntwo\\n' > f",
        "echo 'f ident' > .gitattributes; printf 'one\\n$Id: old $\\n' > f",
    ] {
        let repo = Sandbox::new();
        repo.sh(&format!("{setting}; touch -d '1 hour ago' f; git add .; git commit -qm f"));
        let (bot, before) = (repo.agent("bot"), repo.read("f"));
        for line in ["rm f", "sed -i s/one/1/ f", "mv f g"] {
            bot.bash(line);
            repo.sh("guard undo --by bot");
            assert_eq!(repo.read("f"), before, "{setting}; {line}");
        }
    }
}

#[test]
fn a_persons_text_with_an_old_time_is_not_undone_as_the_agents() {
    for arrival in ["cp -p ../old/guide.md docs", "mv ../old/guide.md docs", "rm -r docs; mv ../old docs"] {
        let repo = Sandbox::new();
        repo.sh("mkdir ../old; sed 's/md 1$/md X/' docs/guide.md > ../old/guide.md; touch -d 2020-01-01 ../old/*");
        let bot = repo.agent("bot");
        bot.program("true");
        repo.sh(arrival);
        bot.change("docs/guide.md", 5);
        repo.sh("guard undo --by bot");
        assert_eq!(repo.added("git diff"), "docs/guide.md X", "{arrival}");
    }
}

#[test]
fn new_ignored_files_are_seen_under_the_untracked_cache_or_an_uncommitted_rule() {
    for (setting, path) in [
        ("git config core.untrackedCache true; echo .env >> .gitignore; git commit -qam ignore", "empty/deep/.env"),
        ("git config core.untrackedCache true; echo .env >> .gitignore; git commit -qam ignore", "src/.env"),
        ("echo empty/ >> .gitignore", "empty/deep/data"),
        ("echo '*' > empty/.gitignore", "empty/deep/data"),
    ] {
        let repo = Sandbox::new();
        repo.sh(&format!("mkdir -p empty/deep; {setting}; touch -d '1 hour ago' . src empty empty/deep; git status"));
        let bot = repo.agent("bot");
        bot.program("true");
        repo.write(path, "only\n");
        bot.bash(&format!("rm -r {}", path.split('/').next().unwrap()));
        repo.sh("guard undo --by bot");
        assert_eq!(repo.read(path), "only\n", "{setting}");
    }
}

#[test]
fn a_step_comes_back_after_its_commit_was_pruned() {
    let repo = Sandbox::with_policy("[history]\nroutine_snapshots = false\n");
    repo.sh("git switch -qc topic; git commit -q --allow-empty -m topic; echo only > notes");
    repo.agent("bot").program("rm notes");
    let (step, commit) = (repo.latest(""), repo.sh("git rev-parse HEAD"));
    repo.sh("git switch -q main; git branch -D topic; git reflog expire --expire=now --all; git gc -q --prune=now");
    repo.exits(1, &format!("git cat-file -e {commit}"));
    for command in [format!("restore --from {step}"), format!("restore --from {step} notes"), format!("undo {step}")] {
        repo.sh(&format!("guard {command}; grep only notes; rm notes"));
    }
}

#[test]
fn making_room_for_rewrites_keeps_the_latest_step_and_fills_no_objects() {
    let repo = Sandbox::with_policy("[history]\nmax_size = '8MiB'\n");
    let bot = repo.agent("bot");
    for _ in 0..7 {
        bot.bash("head -c 2M /dev/urandom > export.bin");
    }
    let before = repo.files();
    bot.bash("rm export.bin");
    repo.sh(&format!("guard undo {}", repo.latest("")));
    assert_eq!(repo.files(), before);
    repo.sh("test $(du -sm .git | cut -f 1) -le 11");
}

#[test]
fn a_commands_secret_is_in_no_commit_and_in_no_file_that_others_can_read() {
    let repo = Sandbox::new();
    repo.sh("echo draft | tee notes > more");
    let bot = repo.agent("bot");
    bot.bash("TOKEN=s3cret rm notes");
    bot.denied("loses-work", "TOKEN=s3cret git clean -fd");
    bot.stop();
    repo.exits(1, "git cat-file --batch-all-objects --batch | grep -a s3cret");
    assert_eq!(repo.sh("find .git -type f -perm -o=r -exec grep -l s3cret {} + || true"), "");
}

#[test]
fn private_files_and_directories_come_back_private() {
    let repo = Sandbox::new();
    repo.sh("mkdir -p keys/open/inner; echo k | tee keys/open/inner/a > keys/b; chmod 700 keys; chmod 750 keys/open/inner; chmod 400 keys/b");
    let modes = || repo.sh("find keys -printf '%p %m\\n' | sort");
    let before = modes();
    repo.agent("bot").program("rm -rf keys");
    let step = repo.latest("");
    for command in ["undo", "restore --from"] {
        repo.sh(&format!("rm -rf keys; umask 022; guard {command} {step}"));
        assert_eq!(modes(), before, "{command}");
    }
}

#[test]
fn a_damaged_copy_is_never_written_and_fails_doctor() {
    let repo = Sandbox::guarded("");
    repo.sh("head -c 100000 /dev/urandom > data");
    repo.agent("bot").program("rm data");
    let store = rusqlite::Connection::open(repo.dir.join(".git/guard/history/history.db")).unwrap();
    let flip =
        "UPDATE chunk_bytes SET bytes = CAST(substr(bytes, 1, 500) || zeroblob(8) || substr(bytes, 509) AS BLOB)";
    assert_ne!(store.execute(flip, []).unwrap(), 0);
    drop(store);
    assert_ne!(repo.run("guard undo --by bot").code, Some(0));
    repo.sh("test ! -e data");
    repo.exits(1, "guard doctor").says("history");
}

#[test]
fn a_moved_file_stays_where_it_is_if_its_old_name_has_been_taken() {
    for (old, moves) in [
        ("notes", &["mv notes new"][..]),
        ("notes", &["mv notes between", "mv between new", "echo more >> new"]),
        ("data/ignored", &["mv data/ignored README.md"]),
        ("drafts/one", &["mv drafts new"]),
    ] {
        let repo = Sandbox::new();
        repo.sh(&format!("echo data/ >> .gitignore; git commit -qam ignore; mkdir data drafts; echo precious > {old}"));
        let bot = repo.agent("bot");
        for line in moves {
            bot.bash(line);
        }
        repo.sh(&format!("echo another > {}", old.replace("drafts/one", "drafts")));
        let before = repo.files();
        repo.exits(1, "guard undo --by bot").says(&format!("moved here from {old}"));
        assert_eq!(repo.files(), before, "{moves:?}");
    }
}

#[test]
fn a_converted_file_that_differs_only_in_its_mode_comes_back_and_goes_again() {
    let repo = Sandbox::new();
    repo.sh("echo '*.sh eol=crlf' > .gitattributes; printf 'run\\r\\n' > go.sh; git add .; git commit -qm script");
    repo.sh("chmod +x go.sh");
    repo.agent("bot").bash("rm go.sh");
    let undo = repo.json(0, "guard undo --by bot --format json");
    repo.sh(&format!("test -x go.sh; guard undo {}; test ! -e go.sh", undo["step"]));
}

#[test]
fn a_persons_new_files_that_an_agent_took_out_of_a_stash_stay() {
    for is_in_script in [false, true] {
        let repo = Sandbox::new();
        let bot = repo.agent("bot");
        repo.sh("mkdir drafts; echo one > drafts/one; echo two > notes; git mv src/b.rs renamed");
        let before = repo.files();
        bot.program("true");
        repo.sh("git stash -qu");
        let _ = if is_in_script { bot.program("git stash pop -q") } else { bot.bash("git stash pop -q") };
        repo.sh("guard undo --by bot; test -e drafts/one -a -e notes");
        assert!(is_in_script || repo.files() == before);
    }
}

#[test]
fn an_ignored_file_that_came_into_view_with_its_directory_stays() {
    let repo = Sandbox::new();
    repo.sh("echo /src/local >> .gitignore; git commit -qam ignore; echo precious > src/local");
    repo.agent("bot").bash("git mv src lib");
    repo.sh("guard undo --by bot");
    assert_eq!(repo.sh("cat */local; ls src/*.rs | wc -l"), "precious\n3");
}

#[test]
fn a_persons_file_that_an_agent_put_over_another_goes_back() {
    for line in ["mv notes README.md", "cp notes README.md"] {
        let repo = Sandbox::new();
        repo.sh("echo precious > notes");
        let before = repo.files();
        repo.agent("bot").bash(line);
        repo.sh("guard undo --by bot");
        assert_eq!(repo.files(), before, "{line}");
    }
}

#[test]
fn a_file_from_out_of_view_that_was_moved_over_another_stays_unless_it_is_no_only_copy() {
    for (lines, stays) in [
        (&["mv ~/download README.md"][..], true),
        (&["make -v > /dev/null; echo new > ~/made; mv ~/made README.md"], false),
        (&["cp README.md ~/backup", "echo bot >> README.md", "mv ~/backup README.md"], false),
    ] {
        let repo = Sandbox::new();
        repo.sh("echo precious > ~/download; echo person >> README.md");
        let (bot, before) = (repo.agent("bot"), repo.read("README.md"));
        // File times are coarse, and the download must be older than the last scan.
        bot.program("sleep 0.1");
        for line in lines {
            bot.bash(line);
        }
        assert_eq!(repo.sh("guard undo --by bot").contains("only copy"), stays, "{lines:?}");
        assert_eq!(repo.read("README.md"), if stays { "precious\n" } else { &before });
    }
}

#[test]
fn a_moved_file_stays_where_it_is_if_only_its_removal_was_committed() {
    let repo = Sandbox::new();
    repo.sh("echo precious >> src/a.rs");
    repo.agent("bot").bash("mv src/a.rs new");
    repo.sh("git commit -qm removal src/a.rs");
    repo.exits(0, "guard undo --by bot").says("moved here from src/a.rs");
    assert!(repo.read("new").contains("precious"));
}
