//! `--host`.

use serde_json::{Value, json};

use crate::sandbox::Sandbox;

const CLAUDE: &str = ".claude/settings.json";

fn parsed(repo: &Sandbox, path: &str) -> Value {
    serde_json::from_str(&repo.read(path)).unwrap()
}

#[test]
fn each_host_gets_its_own_format_and_uninstall_takes_it_away() {
    let nested = |matcher: &str, timeout: u32| json!({"matcher": matcher, "hooks": [{"type": "command", "command": "guard hook", "timeout": timeout}]});
    let claudes = "PreToolUse PostToolUse PostToolUseFailure SessionStart SubagentStart UserPromptSubmit SubagentStop Stop StopFailure SessionEnd";
    let codexs = "PreToolUse PostToolUse SessionStart SubagentStart UserPromptSubmit SubagentStop Stop SessionEnd";
    let expected = [
        (CLAUDE, claudes, nested("Bash|Write|Edit|MultiEdit|NotebookEdit", 120)),
        (".codex/hooks.json", codexs, nested("Bash|apply_patch", 120)),
        (
            ".gemini/settings.json",
            "BeforeTool AfterTool SessionStart BeforeAgent AfterAgent SessionEnd",
            nested("run_shell_command|write_file|replace", 120_000),
        ),
        (
            ".cursor/hooks.json",
            "preToolUse postToolUse postToolUseFailure sessionStart subagentStart beforeSubmitPrompt subagentStop stop sessionEnd",
            json!({"matcher": "Shell|Write|Delete", "command": "guard hook", "timeout": 120}),
        ),
        (
            ".github/hooks/guard.json",
            "preToolUse postToolUse postToolUseFailure sessionStart subagentStart userPromptSubmitted subagentStop agentStop sessionEnd",
            json!({"matcher": "bash|create|edit|apply_patch", "type": "command", "bash": "guard hook", "timeoutSec": 120}),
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
    assert_eq!(repo.read(CLAUDE).matches("\"guard hook").count(), 10);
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
    let only_git = "mkdir -p ~/tools && ln -sf \"$(command -v git)\" ~/tools/ && PATH=~/tools";
    repo.exits(1, &format!("guard init --host claude; {only_git}; ~/bin/guard doctor"))
        .says("a guard that is not there");
    repo.exits(0, &format!("{only_git}; ~/bin/guard init --host claude")).says("do not commit that");
    assert!(
        parsed(&repo, CLAUDE)["hooks"]["Stop"][0]["hooks"][0]["command"].as_str().unwrap().ends_with("/guard hook")
    );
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
