//! `--host`.

use serde_json::{Value, json};

use crate::sandbox::{Sandbox, project_file};

const CLAUDE: &str = ".claude/settings.json";
const LOCAL: &str = ".claude/settings.local.json";
const COMMAND: &str = r#"env "$(command -v guard >/dev/null || git config guard.directory)"guard hook"#;
const ONLY_GIT: &str = r#"mkdir -p ~/tools && ln -sf "$(command -v git)" /usr/bin/env ~/tools/ && PATH=~/tools"#;

fn parsed(repo: &Sandbox, path: &str) -> Value {
    serde_json::from_str(&repo.read(path)).unwrap()
}

#[test]
fn each_host_gets_its_own_format_and_uninstall_takes_it_away() {
    let nested = |matcher: &str, timeout: u32| json!({"matcher": matcher, "hooks": [{"type": "command", "command": COMMAND, "timeout": timeout}]});
    let claudes = "PreToolUse PostToolUse PostToolUseFailure SessionStart SubagentStart UserPromptSubmit SubagentStop Stop StopFailure Interrupt SessionEnd";
    let codexs =
        "PreToolUse PostToolUse SessionStart SubagentStart UserPromptSubmit SubagentStop Stop Interrupt SessionEnd";
    let expected = [
        (
            CLAUDE,
            claudes,
            nested("Bash|Write|Edit|MultiEdit|NotebookEdit|PowerShell|Monitor|ExitWorktree|mcp__.*", 120),
        ),
        (".codex/hooks.json", codexs, nested("Bash|apply_patch|mcp__.*", 120)),
        (
            ".gemini/settings.json",
            "BeforeTool AfterTool SessionStart BeforeAgent AfterAgent SessionEnd",
            nested("run_shell_command|write_file|replace|mcp_.*", 120_000),
        ),
        (
            ".cursor/hooks.json",
            "preToolUse postToolUse postToolUseFailure sessionStart subagentStart beforeSubmitPrompt subagentStop stop sessionEnd",
            json!({"matcher": "Shell|Write|Delete|MCP:.*", "command": COMMAND, "timeout": 120}),
        ),
        (
            ".github/hooks/guard.json",
            "preToolUse postToolUse postToolUseFailure sessionStart subagentStart userPromptSubmitted subagentStop agentStop sessionEnd",
            json!({"matcher": "bash|create|edit|apply_patch|powershell|str_replace_editor|.*-.*", "type": "command", "bash": COMMAND, "timeoutSec": 120}),
        ),
    ];
    let repo = Sandbox::new();
    let before = repo.listing();
    repo.sh("cd src && guard init --host claude --host codex,gemini,cursor,copilot && guard doctor");
    for (file, events, before_tool) in expected {
        let settings = parsed(&repo, file);
        let hooks = settings["hooks"].as_object().unwrap();
        assert_eq!(settings["version"] == 1, before_tool["hooks"].is_null(), "{file}");
        assert_eq!(hooks.keys().collect::<Vec<_>>(), events.split(' ').collect::<Vec<_>>());
        assert_eq!(hooks.values().next(), Some(&json!([before_tool])));
    }
    repo.sh("guard uninstall");
    assert_eq!(repo.listing(), before);
}

#[test]
fn other_settings_keep_their_text() {
    let repo = Sandbox::new();
    for original in [
        "{}\n",
        "// mine\n{}",
        "{ \"a\": 1 }",
        "{\n  /* mine */\n  \"a\": 1\n}\n",
        "{\"z\":1.50,\"a\":[\"\\u00e9\",12345678901234567890123]}",
        "{\r\n\t\"z\": [1, 2],\r\n\t\"a\": {\"hooks\": \"guard hook\"}\r\n}\r\n",
    ] {
        repo.write(CLAUDE, original);
        repo.sh("guard init --host claude");
        let registered = repo.read(CLAUDE);
        assert!(registered.starts_with(original.trim_end().strip_suffix('}').unwrap().trim_end()), "{registered}");
        repo.exits(0, "guard init --host claude").says("Already installed");
        repo.sh("guard uninstall");
        assert_eq!(repo.read(CLAUDE), original);
    }
}

#[test]
fn other_handlers_stay_even_in_guards_group() {
    let repo = Sandbox::new();
    let lint = json!({"type": "command", "command": "lifeguard hook"});
    let old = json!({"type": "command", "command": "/gone/guard hook"});
    let with = |handlers: Value| json!({"hooks": {"Notification": [], "PreToolUse": [{"hooks": handlers}]}, "a": 1});
    repo.write(CLAUDE, with(json!([old, lint])).to_string());
    repo.sh("guard init --host claude");
    assert_eq!(repo.read(CLAUDE).matches("\"guard hook").count(), 11);
    assert!(!repo.read(CLAUDE).contains("/gone"));
    repo.sh("guard uninstall");
    assert_eq!(parsed(&repo, CLAUDE).to_string(), with(json!([lint])).to_string());
}

#[test]
fn a_symlink_and_a_private_mode_are_kept() {
    let repo = Sandbox::new();
    repo.sh("mkdir .claude && echo {} > real.json && chmod 600 real.json && ln -s ../real.json .claude/settings.json");
    repo.sh("guard init --host claude && grep -q guard real.json");
    assert_eq!(repo.sh("ls -l real.json | cut -c 1-10"), "-rw-------");
}

#[test]
fn settings_that_make_no_sense_stop_init_before_it_changes_anything() {
    let repo = Sandbox::new();
    let deep = "[".repeat(100_000);
    let huge = format!("{}{{}}", " ".repeat((1 << 20) - 1));
    for text in ["{\"a\": 1,}", "[]", "{\"hooks\": []}", "{\"hooks\": {\"Stop\": 1}}", &deep, &huge] {
        repo.write(CLAUDE, text);
        repo.exits(2, "guard init --host codex,claude").says(CLAUDE);
        assert_eq!(repo.read(CLAUDE), text);
        repo.sh("test ! -e .codex && rmdir .git/hooks && mkdir .git/hooks && guard uninstall");
    }
    repo.write(CLAUDE, &huge[1..]);
    repo.sh("guard init --host claude");
}

#[test]
fn a_guard_that_is_not_on_path_is_named_in_full() {
    let repo = Sandbox::new();
    repo.exits(0, &format!("guard init --host claude; {ONLY_GIT}; ~/bin/guard doctor"));
    repo.exits(1, &format!("git config guard.directory /gone/; {ONLY_GIT}; ~/bin/guard doctor"))
        .says("a guard that is not there");
    repo.exits(0, &format!("{ONLY_GIT}; ~/bin/guard init --host claude")).says("do not commit that");
    assert!(
        parsed(&repo, CLAUDE)["hooks"]["Stop"][0]["hooks"][0]["command"].as_str().unwrap().ends_with("/guard hook")
    );
}

#[test]
fn a_host_whose_path_lacks_guard_still_reaches_it_from_a_subdirectory() {
    let repo = Sandbox::new();
    repo.sh("guard init --host claude && echo person >> src/a.rs");
    assert_eq!(parsed(&repo, LOCAL), parsed(&repo, CLAUDE));
    assert_eq!(repo.sh("git status --short -uall"), " M src/a.rs\n?? .claude/settings.json");
    let payload =
        json!({"hook_event_name": "PreToolUse", "tool_name": "Bash", "tool_input": {"command": "git reset --hard"}});
    let denied = repo.run_with_input(&format!("{ONLY_GIT}; cd docs; /bin/sh -c '{COMMAND}'"), payload.to_string());
    assert_eq!(denied.says("loses-work").code, Some(2));
}

#[test]
fn a_clone_gets_its_local_settings_from_a_plain_init() {
    let repo = Sandbox::new();
    repo.sh("guard init --host claude && git add .claude && git commit -qm connect");
    repo.exits(0, &format!("rm {LOCAL} && guard doctor")).says("not judged in a subdirectory");
    repo.sh("git clone -q . ../clone && guard -C ../clone init");
    assert_eq!(parsed(&repo, &format!("../clone/{LOCAL}")), parsed(&repo, CLAUDE));
    assert_eq!(repo.sh("git -C ../clone status --short"), "");
}

#[test]
fn init_offers_the_hosts_that_it_finds_and_names_one_next_step() {
    let repo = Sandbox::new();
    repo.script("../bin/codex", "");
    let init = format!("mkdir -p ~/.claude; {ONLY_GIT}:~/bin; guard init");
    let told = repo.sh(&init);
    assert_eq!(told.matches("next:").count(), 1, "{told}");
    let offered = told.split_once("next: found Claude Code, Codex; to connect, run: ").unwrap().1;
    let told = repo.sh(offered);
    assert_eq!(told.matches("next:").count(), 1, "{told}");
    repo.lands(told.split_once("next: commit what was written: ").unwrap().1);
    repo.exits(0, &init).says("Already installed").omits("found");
}

#[test]
#[cfg(target_os = "linux")]
fn on_a_terminal_the_first_init_asks() {
    let repo = Sandbox::new();
    repo.script("../bin/codex", "");
    let init = format!(
        "mkdir -p ~/.claude; script=$(command -v script); {ONLY_GIT}:~/bin; SHELL=/bin/sh $script -qec 'guard init' /dev/null"
    );
    repo.run_with_input(&init, "\nwhat\nn\nY\n").says("Connect Claude Code").says("Connect Codex").omits("note:");
    assert_eq!(repo.sh("test -d .claude; test ! -e .codex; git config guard.people"), "warn");
    repo.run(&init).omits("[Y/n]").says("found Codex");
}

#[test]
fn doctor_notices_a_registration_that_is_gone_or_off() {
    let repo = Sandbox::new();
    repo.sh("guard init --host claude && git worktree add -q ../wt");
    repo.exits(0, "guard doctor").says("missing from").says("commit .claude/settings.json");
    let mut settings = parsed(&repo, CLAUDE);
    settings["disableAllHooks"] = true.into();
    for (text, complaint) in
        [(settings.to_string(), "switches hooks off"), ("{".into(), "JSON"), ("{}".into(), "--host claude")]
    {
        repo.write(CLAUDE, text);
        repo.exits(1, "guard doctor").says(complaint);
    }
}

#[test]
fn uninstall_hands_no_edit_to_another_worktree() {
    let repo = Sandbox::new();
    repo.sh("guard init --host claude && git add .claude/settings.json && git commit -qm register");
    repo.sh("git worktree add -q ../wt && guard -C ../wt init --host codex && guard uninstall");
    assert_eq!(repo.sh("git -C ../wt status --short"), "");
    assert_eq!(repo.sh("git status --short"), " D .claude/settings.json");
}

/// Checks that `doctor` makes these complaints about a release's registrations, and that `init` ends them.
fn is_warned_of_and_upgraded(sample: &str, complaints: &[&str]) {
    let (repo, fresh) = (Sandbox::new(), Sandbox::new());
    let files = [
        ("claude", CLAUDE),
        ("codex", ".codex/hooks.json"),
        ("gemini", ".gemini/settings.json"),
        ("cursor", ".cursor/hooks.json"),
        ("copilot", ".github/hooks/guard.json"),
        ("opencode", ".opencode/plugins/guard.js"),
    ];
    repo.sh("guard init");
    let mut registered = Vec::new();
    for entry in std::fs::read_dir(project_file(&format!("fixtures/formats/{sample}"))).unwrap() {
        let path = entry.unwrap().path();
        let found = files.into_iter().find(|(host, _)| path.file_stem().unwrap() == *host);
        repo.write(found.map_or(".git/guard/install.json", |(_, file)| file), std::fs::read(path).unwrap());
        registered.extend(found);
    }
    for complaint in complaints {
        repo.exits(0, "guard doctor").says(complaint).omits("your own matcher");
    }
    repo.sh("guard init --host codex && guard init");
    for (host, file) in registered {
        fresh.sh(&format!("guard init --host {host}"));
        if host == "opencode" {
            assert_eq!(repo.read(file), fresh.read(file));
        } else {
            assert_eq!(parsed(&repo, file), parsed(&fresh, file));
        }
    }
    repo.exits(0, "guard doctor").omits("lacks");
}

#[test]
fn a_registration_from_the_first_release_is_warned_of_and_upgraded() {
    is_warned_of_and_upgraded("hosts-1", &["lacks PostToolUse, PostToolUseFailure", "lacks AfterTool"]);
}

#[test]
fn a_registration_from_the_second_release_is_warned_of_and_upgraded() {
    let complaints = [
        "settings.json lacks Interrupt, Monitor, ExitWorktree, mcp__.*, so",
        ".codex/hooks.json lacks Interrupt, mcp__.*",
        "lacks mcp_.*",
        "lacks MCP:.*",
        "lacks str_replace_editor, .*-.*",
        "lacks the latest plugin",
    ];
    is_warned_of_and_upgraded("hosts-2", &complaints);
}

#[test]
fn a_registration_from_the_third_release_is_warned_of_and_upgraded() {
    let complaints = ["lacks Interrupt, so", "lacks str_replace_editor, so", "not judged in a subdirectory"];
    is_warned_of_and_upgraded("hosts-3", &complaints);
}

#[test]
fn doctor_says_what_a_persons_own_matcher_leaves_out_and_init_keeps_it() {
    let repo = Sandbox::new();
    repo.sh("guard init --host codex");
    let (file, guard) = (".codex/hooks.json", json!({"command": COMMAND}));
    let mut settings = parsed(&repo, file);
    for (entry, left_out) in [
        (json!({"matcher": "^(Bash)$", "hooks": [guard]}), Some("`|apply_patch|mcp__.*`")),
        (json!({"matcher": "Bash|apply_patch", "hooks": [guard, {"command": "lint"}]}), Some("`|mcp__.*`")),
        (json!({"matcher": "^(?:mcp__.*|Bash|apply_patch|other)$", "hooks": [guard]}), None),
        (json!({"matcher": "*", "hooks": [guard]}), None),
        (json!({"hooks": [guard]}), None),
    ] {
        settings["hooks"]["PostToolUse"] = json!([entry]);
        repo.write(file, settings.to_string());
        let outcome = repo.exits(0, "guard init --host codex > /dev/null && guard doctor");
        match left_out {
            Some(tools) => outcome.says("your own matcher").says(tools),
            None => outcome.omits("lacks"),
        };
        assert_eq!(parsed(&repo, file), settings);
    }
}

#[test]
fn comments_among_the_hooks_and_a_tuned_handler_are_kept() {
    let repo = Sandbox::new();
    let lint = "{\n  \"hooks\": {\n    // the linter\n    \"Stop\": [\n      /* fast */ {\"hooks\": [{\"command\": \"lint\"}]}\n    ]\n  }\n}\n";
    repo.write(CLAUDE, lint);
    repo.sh("guard init --host claude && guard doctor && grep 'the linter' .claude/settings.json && guard uninstall");
    assert_eq!(repo.read(CLAUDE), lint);
    let tuned = json!([{"matcher": "Bash", "hooks": [{"command": COMMAND, "timeout": 5}]}]);
    repo.write(CLAUDE, json!({"hooks": {"PreToolUse": tuned}}).to_string());
    repo.sh("guard init --host claude");
    assert_eq!(parsed(&repo, CLAUDE)["hooks"]["PreToolUse"], tuned);
}

#[test]
fn the_first_commit_is_the_one_that_init_prints() {
    for (start, committed) in [
        ("git commit -q --allow-empty -m start", ".claude/settings.json .opencode/plugins/guard.js guard.toml"),
        ("echo .claude/ > .git/info/exclude", ".opencode/plugins/guard.js guard.toml"),
    ] {
        let repo = Sandbox::empty();
        let told =
            repo.sh(&format!("git init -q && {start} && mkdir sub && cd sub && guard init --host claude,opencode"));
        repo.lands(told.split_once("commit what was written: ").unwrap().1);
        assert_eq!(repo.sh("git ls-files | xargs"), committed);
    }
}

#[test]
fn opencodes_plugin_is_written_repaired_and_removed_but_a_strangers_is_left() {
    let (repo, plugin) = (Sandbox::new(), ".opencode/plugins/guard.js");
    let before = repo.listing();
    repo.sh("guard init --host opencode");
    assert!(repo.read(plugin).contains(r#"const command = ["guard","hook"];"#));
    repo.exits(0, &format!("echo '// old' >> {plugin} && guard doctor")).says("lacks the latest plugin");
    repo.exits(0, "guard init --host opencode && guard doctor").omits("lacks");
    repo.sh("guard uninstall");
    assert_eq!(repo.listing(), before);
    repo.write(plugin, "export const guard = 1;\n");
    repo.exits(2, "guard init --host opencode").says("is not guard's plugin");
    repo.sh(&format!("guard uninstall && grep 'guard = 1' {plugin}"));
}

#[test]
fn the_users_settings_are_registered_from_anywhere_and_put_back() {
    let repo = Sandbox::new();
    let mine = "{\n  \"model\": \"x\" // mine\n}\n";
    repo.write("../.claude/settings.json", mine);
    let moved = "export CODEX_HOME=~/elsewhere; cd /";
    repo.sh(&format!("{moved}; guard init --user --host claude,codex,gemini,cursor,copilot,opencode"));
    let registered = "cd ~ && grep -rlE 'hook.{1,3}--user' .c* .gemini elsewhere | LC_ALL=C sort | xargs";
    let files = ".claude/settings.json .config/opencode/plugins/guard.js .copilot/hooks/guard.json .cursor/hooks.json \
        .gemini/settings.json elsewhere/hooks.json";
    assert_eq!(repo.sh(registered), files);
    repo.exits(0, "guard init --user --host claude").says("Already installed");
    assert_eq!(repo.sh("git status --short; ls .git/hooks"), "");
    repo.exits(0, "guard init && guard doctor").says("Cursor has never").omits("missing");
    repo.sh(&format!("guard uninstall && {moved}; guard uninstall --user"));
    assert_eq!((repo.sh(registered), repo.read("../.claude/settings.json")), (String::new(), mine.into()));
    repo.exits(2, "guard init --user").says("--host");
    repo.exits(2, "HOME= guard init --user --host claude").says("HOME is not set");
}

#[test]
fn the_users_hook_acts_only_where_guard_is_wanted() {
    let repo = Sandbox::new();
    repo.sh("echo x >> src/a.rs && git init -q ../plain && cd ../plain && echo draft > notes.txt");
    let ask = |code, event, line: &str| {
        let payload =
            json!({"hook_event_name": event, "session_id": "s", "tool_name": "Bash", "tool_input": {"command": line}});
        let outcome = repo.run_with_input("cd ../plain && guard hook --user", payload.to_string());
        assert_eq!(outcome.code, Some(code), "{event} {line}: {}", outcome.text());
    };
    for event in ["SessionStart", "PreToolUse", "PostToolUse", "Stop", "SessionEnd"] {
        ask(0, event, "git clean -f");
    }
    ask(0, "PreToolUse", &"$(".repeat(100));
    assert_eq!(repo.sh("cd ../plain && git for-each-ref && find .git -name guard"), "");
    ask(2, "PreToolUse", "git -C ../repo reset --hard");
    repo.sh("cd ../plain && touch guard.toml");
    ask(2, "PreToolUse", "git clean -f");
    repo.sh("cd ../plain && guard init && rm guard.toml");
    ask(2, "PreToolUse", "git clean -f");
}

#[test]
fn doctor_says_when_each_host_last_called() {
    let repo = Sandbox::new();
    repo.exits(0, "guard init --host claude,codex").omits("never");
    repo.exits(0, "guard doctor").says("Claude Code has never").says("`/hooks`");
    repo.run_with_input("cd src && guard hook", r#"{"hook_event_name": "UserPromptSubmit", "turn_id": "t"}"#);
    repo.exits(0, "guard doctor").says("Codex last called guard").says("Claude Code has never").omits("Codex has");
    let hosts = &repo.json(0, "guard doctor --format json")["hosts"];
    assert!(hosts[0]["name"] == "codex" && hosts[0]["last_called"].is_string() && hosts[1]["last_called"].is_null());
    repo.write("../.claude/settings.json", r#"{"disableAllHooks": true}"#);
    repo.exits(1, "guard doctor").says("switches hooks off");
    repo.write(LOCAL, r#"{"disableAllHooks": false}"#);
    repo.sh("guard doctor");
}
