//! Staging that only the agent hook can attribute.

use serde_json::json;

use crate::sandbox::Sandbox;

/// Gemini CLI's shell runs git like this.
const HOOKS_OFF: &str = "export GEMINI_CLI=1 GIT_CONFIG_COUNT=1 GIT_CONFIG_KEY_0=core.hooksPath GIT_CONFIG_VALUE_0=";

fn event(repo: &Sandbox, agent: &str, name: &str, line: &str) {
    let payload = json!({
        "hook_event_name": name, "session_id": agent, "cwd": repo.dir,
        "tool_name": "run_shell_command", "tool_input": {"command": line},
    });
    let outcome = repo.run_with_input(&format!("{HOOKS_OFF} GUARD_AGENT={agent}; guard hook"), payload.to_string());
    assert_eq!(outcome.code, Some(0), "{}", outcome.text());
}

fn stagers(repo: &Sandbox) -> Vec<String> {
    let status = repo.json(0, "guard status --format json");
    let describe =
        |one: &serde_json::Value| format!("{} {} {}", one["path"], one["how"], one["agent"]).replace('"', "");
    status["staged"].as_array().unwrap().iter().map(describe).collect()
}

#[test]
fn staging_has_an_owner_where_gits_hooks_are_off() {
    for reports_the_end in [true, false] {
        let repo = Sandbox::guarded("");
        repo.sh(&format!("{HOOKS_OFF}; echo x | tee -a README.md src/a.rs && git add README.md"));
        for (agent, line) in [("ant", "cd src && echo new > d.rs && git add d.rs a.rs"), ("bee", "git rm -q src/b.rs")]
        {
            event(&repo, agent, "BeforeTool", line);
            repo.sh(&format!("{HOOKS_OFF}; {line}"));
            if reports_the_end {
                event(&repo, agent, "AfterTool", line);
            }
        }
        assert_eq!(
            stagers(&repo),
            ["README.md unknown null", "src/a.rs named ant", "src/b.rs named bee", "src/d.rs named ant"]
        );
        assert_eq!(repo.flagged("foreign-change", "--agent ant"), ["src/b.rs"]);
    }
}

#[test]
fn a_line_that_never_ran_owns_nothing_once_its_call_has_ended() {
    let repo = Sandbox::guarded("");
    repo.sh("echo x >> src/a.rs");
    for name in ["BeforeTool", "AfterTool"] {
        event(&repo, "ant", name, "git add src/a.rs");
    }
    repo.sh(&format!("{HOOKS_OFF}; git add src/a.rs"));
    assert_eq!(stagers(&repo), ["src/a.rs unknown null"]);
}

#[test]
fn a_foreseen_add_names_a_swept_file_though_git_runs_no_hook_for_it() {
    let repo = Sandbox::guarded("");
    repo.sh("echo x >> src/a.rs && touch -t 202001010000 src/a.rs && GUARD_AGENT=ant git add -A");
    event(&repo, "ant", "BeforeTool", "git add src/a.rs");
    repo.lands("export GUARD_AGENT=ant; git add src/a.rs && git commit -m edit");
}

#[test]
fn hooks_that_cannot_see_git_go_by_what_was_foreseen() {
    let repo = Sandbox::guarded("");
    // Under another name git is no git to guard, as when a sandbox hides the process.
    let hidden = "export GUARD_AGENT=ant; ln -sf \"$(git --exec-path)/git\" ~/bin/vcs; vcs";
    event(&repo, "ant", "BeforeTool", "git rm -q src/b.rs");
    repo.lands(&format!("{hidden} rm -q src/b.rs && vcs commit -m remove"));
}

#[test]
fn a_commit_with_gits_hooks_off_spends_the_declaration() {
    let repo = Sandbox::guarded("");
    let declarations = || repo.json(0, "guard status --format json")["declarations"].as_array().unwrap().len();
    let line = "guard check && git commit -q --amend -m amended";
    repo.sh("echo x >> src/a.rs && git add src/a.rs && git commit -qm edit");
    repo.sh("export GUARD_AGENT=ant; guard expect --delete src/b.rs && git rm -q src/b.rs");
    event(&repo, "ant", "BeforeTool", line);
    assert_eq!(declarations(), 1);
    repo.sh(&format!("{HOOKS_OFF} GUARD_AGENT=ant; {line}"));
    assert_eq!(declarations(), 0);
}
